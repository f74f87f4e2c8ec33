"""EIP-2335 keystores, laid out as each validator client reads them."""

import hashlib
import hmac
import json
from base64 import b64encode
from typing import Literal

from enclave_sdk.ethereum.keys.validators import ValidatorKey, validator_keys

Layout = Literal["raw", "nimbus", "teku", "prysm"]

_PATHS = {
    "raw": ("keys/0x{public}/voting-keystore.json", "secrets/0x{public}"),
    "nimbus": ("keys/0x{public}/keystore.json", "secrets/0x{public}"),
    "teku": ("keys/0x{public}.json", "secrets/0x{public}.txt"),
}
# Each password is 256 random bits, so stretching it would only slow the client's start.
_PBKDF2_ROUNDS = 2


def keystore_files(mnemonic: str, indices: range, layout: Layout, seed: bytes) -> dict[str, bytes]:
    """Keystores and their passwords by relative path. The same arguments always give the same bytes."""
    keys = validator_keys(mnemonic, indices)
    vault = _Vault(seed)
    if layout == "prysm":
        return _prysm_wallet(keys, vault)
    keystore_path, password_path = _PATHS[layout]
    files = {}
    for index, key in zip(indices, keys, strict=True):
        public = key.public.hex()
        details = f'"pubkey":"{public}","path":"m/12381/3600/{index}/0/0"'
        files[keystore_path.format(public=public)] = vault.keystore(key.secret, details)
        files[password_path.format(public=public)] = vault.password
    return files


def _prysm_wallet(keys: list[ValidatorKey], vault: "_Vault") -> dict[str, bytes]:
    accounts = {
        "private_keys": [b64encode(key.secret).decode() for key in keys],
        "public_keys": [b64encode(key.public).decode() for key in keys],
    }
    keystore = vault.keystore(json.dumps(accounts).encode(), '"name":"keystore"')
    return {
        "wallet/direct/accounts/all-accounts.keystore.json": keystore,
        "wallet/keymanageropts.json": b'{"direct_eip_version":"EIP-2335"}',
        "password.txt": vault.password,
    }


class _Vault:
    """Encrypts under one password. Every secret gets its own IV, which is derived from the secret itself."""

    def __init__(self, seed: bytes) -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        self.password = hmac.digest(seed, b"keystore password", "sha256").hex().encode()
        self._iv_key = hmac.digest(seed, b"keystore iv", "sha256")
        salt = hmac.digest(seed, b"keystore salt", "sha256")
        key = hashlib.pbkdf2_hmac("sha256", self.password, salt, _PBKDF2_ROUNDS)
        self._cipher = Cipher(algorithms.AES(key[:16]), modes.CTR(bytes(16))).encryptor()
        self._checksum_key = key[16:]
        self._kdf = f'{{"dklen":32,"c":{_PBKDF2_ROUNDS},"prf":"hmac-sha256","salt":"{salt.hex()}"}}'

    def keystore(self, secret: bytes, details: str) -> bytes:
        """Written as text, since `json.dumps` would take most of the time."""
        fresh = hashlib.blake2s(secret, key=self._iv_key).digest()
        iv, u = fresh[:16], fresh[16:].hex()
        self._cipher.reset_nonce(iv)
        message = self._cipher.update(secret)
        checksum = hashlib.sha256(self._checksum_key + message).hexdigest()
        return (
            f'{{"crypto":{{"kdf":{{"function":"pbkdf2","params":{self._kdf},"message":""}},'
            f'"checksum":{{"function":"sha256","params":{{}},"message":"{checksum}"}},'
            f'"cipher":{{"function":"aes-128-ctr","params":{{"iv":"{iv.hex()}"}},"message":"{message.hex()}"}}}},'
            f'{details},"uuid":"{u[:8]}-{u[8:12]}-4{u[13:16]}-8{u[17:20]}-{u[20:]}","version":4}}'
        ).encode()
