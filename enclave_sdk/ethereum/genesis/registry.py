"""The validators that a chain starts with."""

import struct
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from enclave_sdk.ethereum.genesis import ssz
from enclave_sdk.ethereum.keys import validator_keys
from enclave_sdk.ethereum.network import GWEI, NEVER, Network, ValidatorGroup

MAX_EFFECTIVE_BALANCE = 32 * GWEI
MAX_EFFECTIVE_BALANCE_ELECTRA = 2048 * GWEI
# effective balance, slashed, and the epochs of eligibility, activation, exit and withdrawal
_STANDING = struct.Struct("<Q?4Q")


class Validator(NamedTuple):
    public_key: bytes
    balance: int
    effective_balance: int
    is_active: bool
    encoded: bytes
    root: bytes


def groups(network: Network, validators: int) -> list[ValidatorGroup]:
    """The participants' own validators, then the extra ones."""
    own = ValidatorGroup(
        mnemonic=network.mnemonic,
        count=validators,
        balance=network.validator_balance,
        withdrawal_type=network.withdrawal_type,
        withdrawal_address=network.withdrawal_address,
    )
    return [own, *network.extra_validators]


def is_active(group: ValidatorGroup) -> bool:
    return group.status == "active" and group.balance // GWEI >= MAX_EFFECTIVE_BALANCE


def registry(network: Network, validators: int) -> list[Validator]:
    return [validator for group in groups(network, validators) for validator in _members(network, group)]


def _members(network: Network, group: ValidatorGroup) -> Iterator[Validator]:
    balance = group.balance // GWEI
    compounds = group.withdrawal_type == "0x02" and network.starts_with("electra")
    effective = min(
        balance - balance % GWEI, MAX_EFFECTIVE_BALANCE_ELECTRA if compounds else MAX_EFFECTIVE_BALANCE
    )
    active = is_active(group)
    epochs = (0, 0, 0, 0) if group.status != "active" else (0, 0, NEVER, NEVER) if active else (NEVER,) * 4
    standing = (effective, group.status == "slashed", *epochs)
    encoded_standing = _STANDING.pack(*standing)
    chunks = [value.to_bytes(32, "little") for value in standing]
    stake_root, epochs_root = ssz.merkleize(chunks[:2]), ssz.merkleize(chunks[2:])
    to_address = bytes.fromhex(group.withdrawal_type[2:] + "00" * 11 + group.withdrawal_address[2:])

    for key in validator_keys(group.mnemonic, group.indices):
        credentials = to_address if to_address[0] else b"\0" + sha256(key.withdrawal_public).digest()[1:]
        # The tree of the eight fields, of which only the first two differ within a group.
        identity_root = sha256(sha256(key.public + bytes(16)).digest() + credentials).digest()
        root = sha256(sha256(identity_root + stake_root).digest() + epochs_root).digest()
        yield Validator(
            key.public, balance, effective, active, key.public + credentials + encoded_standing, root
        )
