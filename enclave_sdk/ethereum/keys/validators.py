"""Validators' keys by index, derived once per mnemonic and then read from the user's cache folder."""

import struct
import threading
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from enclave_sdk.ethereum.keys.wallet import mnemonic_seed

_BLOCK = 64
_RECORD = struct.Struct("32s48s48s")


class ValidatorKey(NamedTuple):
    secret: bytes
    public: bytes
    withdrawal_public: bytes


def prepare(mnemonic: str, indices: range) -> None:
    """Derive the keys that are still missing, all at once and on every core."""
    _keyring(mnemonic).load(indices)


def validator_keys(mnemonic: str, indices: range) -> list[ValidatorKey]:
    """The keys at `m/12381/3600/i/0/0`."""
    keyring = _keyring(mnemonic)
    keyring.load(indices)
    return [keyring.blocks[index // _BLOCK][index % _BLOCK] for index in indices]


def public_keys(mnemonic: str, indices: range) -> list[str]:
    return [f"0x{key.public.hex()}" for key in validator_keys(mnemonic, indices)]


class _Keyring:
    """One mnemonic's keys in blocks of 64. On disk a block is a file that starts with its checksum."""

    def __init__(self, seed: bytes) -> None:
        from platformdirs import user_cache_path

        self.blocks: dict[int, list[ValidatorKey]] = {}
        self._seed = seed
        self._folder = user_cache_path("enclave-sdk") / "validator-keys" / sha256(seed).hexdigest()[:32]
        self._lock = threading.Lock()

    def load(self, indices: range) -> None:
        with self._lock:
            wanted = sorted({index // _BLOCK for index in indices} - self.blocks.keys())
            if missing := [block for block in wanted if not self._read(block)]:
                self._derive(missing)

    def _read(self, block: int) -> bool:
        with suppress(OSError):
            stored = self._path(block).read_bytes()
            if stored[:32] == self._checksum(block, stored[32:]):
                self._hold(block, stored[32:])
        return block in self.blocks

    def _derive(self, blocks: list[int]) -> None:
        from enclave_sdk.ethereum.keys.workers import derive

        indices = [block * _BLOCK + offset for block in blocks for offset in range(_BLOCK)]
        records = b""
        for index, record in zip(indices, derive(self._seed, indices), strict=True):
            records += record
            if (index + 1) % _BLOCK == 0:
                self._hold(index // _BLOCK, records)
                with suppress(OSError):  # Without a cache folder the next run is slower, and no less right.
                    self._write(index // _BLOCK, records)
                records = b""

    def _hold(self, block: int, records: bytes) -> None:
        self.blocks[block] = list(map(ValidatorKey._make, _RECORD.iter_unpack(records)))

    def _write(self, block: int, records: bytes) -> None:
        from tempfile import NamedTemporaryFile

        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with NamedTemporaryFile(dir=self._folder, delete=False) as file:
            file.write(self._checksum(block, records) + records)
        Path(file.name).replace(self._path(block))

    def _path(self, block: int) -> Path:
        return self._folder / str(block * _BLOCK)

    def _checksum(self, block: int, records: bytes) -> bytes:
        """Covers the seed and the position too, so that a file in the wrong place is not believed."""
        return sha256(self._seed + block.to_bytes(8) + records).digest()


@cache
def _keyring(mnemonic: str) -> _Keyring:
    return _Keyring(mnemonic_seed(mnemonic))
