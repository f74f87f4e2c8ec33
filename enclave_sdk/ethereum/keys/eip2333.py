"""BLS key derivation (EIP-2333) along validators' paths (EIP-2334).

This file is also the program that each core runs, so it imports nothing of the package.
"""

import json
import struct
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256
from itertools import accumulate
from operator import getitem

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from py_arkworks_bls12381 import G1Point

_GROUP_ORDER = 0x73EDA753299D7D483339D80809A1D80553BDA402FFFE5BFEFFFFFFFF00000001
_LAMPORT_CHUNKS = struct.Struct("32s" * 510)


def master_key(seed: bytes) -> int:
    salt, secret = b"BLS-SIG-KEYGEN-SALT-", 0
    while not secret:
        salt = sha256(salt).digest()
        secret = (
            int.from_bytes(HKDF(SHA256(), 48, salt, (48).to_bytes(2)).derive(seed + b"\0")) % _GROUP_ORDER
        )
    return secret


def child_key(parent: int, index: int) -> int:
    lamport_secret = b"".join(
        HKDF(SHA256(), 255 * 32, index.to_bytes(4), None).derive(half.to_bytes(32))
        for half in (parent, parent ^ (2**256 - 1))
    )
    lamport_public = b"".join([sha256(chunk).digest() for chunk in _LAMPORT_CHUNKS.unpack(lamport_secret)])
    return master_key(sha256(lamport_public).digest())


def public_key(secret: int) -> bytes:
    """Adds one stored multiple of the generator per byte, which is much faster than multiplying."""
    points = map(getitem, _generator_multiples(), secret.to_bytes(32, "little"))
    return sum(points, G1Point.identity()).to_compressed_bytes()


@cache
def _generator_multiples() -> list[list[G1Point]]:
    """Row `i` holds `256**i` times the generator, times 0 to 256."""
    rows, step = [], G1Point()
    for _ in range(32):
        rows.append(list(accumulate([step] * 256, initial=G1Point.identity())))
        step = rows[-1][256]
    return rows


def validator_records(seed: bytes, indices: Iterable[int]) -> Iterator[bytes]:
    """For each validator: its signing key, that key's public key, and the public withdrawal key."""
    root = child_key(child_key(master_key(seed), 12381), 3600)
    for index in indices:
        withdrawal = child_key(child_key(root, index), 0)
        signing = child_key(withdrawal, 0)
        yield signing.to_bytes(32) + public_key(signing) + public_key(withdrawal)


if __name__ == "__main__":
    job = json.load(sys.stdin)
    for record in validator_records(bytes.fromhex(job["seed"]), job["indices"]):
        sys.stdout.buffer.write(record)
        sys.stdout.buffer.flush()
