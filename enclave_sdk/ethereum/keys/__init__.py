"""Validator keys, their keystores and execution accounts, all from a mnemonic.

Importing this is cheap: the cryptography loads when a key is first needed.
"""

from enclave_sdk.ethereum.keys.keystores import Layout, keystore_files
from enclave_sdk.ethereum.keys.validators import ValidatorKey, prepare, public_keys, validator_keys
from enclave_sdk.ethereum.keys.wallet import Account, accounts

__all__ = [
    "Account",
    "Layout",
    "ValidatorKey",
    "accounts",
    "keystore_files",
    "prepare",
    "public_keys",
    "validator_keys",
]
