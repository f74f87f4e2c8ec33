"""A mnemonic's seed (BIP-39) and its execution accounts (BIP-32, BIP-44)."""

import hashlib
import hmac
import unicodedata
from functools import cache
from typing import NamedTuple

_HARDENED = 2**31
_ACCOUNTS_PATH = (_HARDENED + 44, _HARDENED + 60, _HARDENED, 0)
_CURVE_ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141


class Account(NamedTuple):
    address: str
    """With its EIP-55 checksum."""
    private_key: str
    """`0x` and 64 hex digits."""


def keccak(data: bytes) -> bytes:
    from Crypto.Hash import keccak

    return keccak.new(data=data, digest_bits=256).digest()


@cache
def mnemonic_seed(mnemonic: str) -> bytes:
    phrase = " ".join(unicodedata.normalize("NFKD", mnemonic).split())
    return hashlib.pbkdf2_hmac("sha512", phrase.encode(), b"mnemonic", 2048)


def accounts(mnemonic: str, count: int) -> tuple[Account, ...]:
    """The accounts at `m/44'/60'/0'/0/0` and on, as any wallet shows them."""
    return tuple(_account(mnemonic, index) for index in range(count))


@cache
def _account(mnemonic: str, index: int) -> Account:
    secret, _ = _node(mnemonic, (*_ACCOUNTS_PATH, index))
    x, y = _public_point(secret)
    digits = keccak(x.to_bytes(32) + y.to_bytes(32))[12:].hex()
    checks = keccak(digits.encode()).hex()
    address = "".join(d.upper() if check >= "8" else d for d, check in zip(digits, checks, strict=False))
    return Account(f"0x{address}", f"0x{secret:064x}")


@cache
def _node(mnemonic: str, path: tuple[int, ...]) -> tuple[int, bytes]:
    """The secret key and the chain code at `path`."""
    if not path:
        parent, chain_code, data = 0, b"Bitcoin seed", mnemonic_seed(mnemonic)
    else:
        parent, chain_code = _node(mnemonic, path[:-1])
        if path[-1] >= _HARDENED:
            data = parent.to_bytes(33) + path[-1].to_bytes(4)
        else:
            x, y = _public_point(parent)
            data = bytes([2 + y % 2]) + x.to_bytes(32) + path[-1].to_bytes(4)
    digest = hmac.digest(chain_code, data, "sha512")
    return (parent + int.from_bytes(digest[:32])) % _CURVE_ORDER, digest[32:]


@cache
def _public_point(secret: int) -> tuple[int, int]:
    from cryptography.hazmat.primitives.asymmetric import ec

    point = ec.derive_private_key(secret, ec.SECP256K1()).public_key().public_numbers()
    return point.x, point.y
