"""What a devnet remembers in its enclave's record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Self

from enclave_sdk.ethereum.roster import Seat
from enclave_sdk.model import EnclaveError

VERSION = 1


@dataclass(frozen=True)
class Memory:
    genesis: str
    """The identity of the genesis, apart from its time."""
    genesis_time: int
    validators: int
    persistent: bool
    last_number: int
    """The highest number that a pair has had. None is given out twice."""
    seats: Sequence[Seat]

    @property
    def tag(self) -> str:
        return sha256(f"{self.genesis} {self.genesis_time}".encode()).hexdigest()[:6]

    def dump(self) -> dict[str, Any]:
        """One short line a pair, so that 10,000 fit in the record."""
        mixes = {mix: index for index, mix in enumerate(dict.fromkeys(seat.clients for seat in self.seats))}
        return {
            "version": VERSION,
            "genesis": self.genesis,
            "genesis_time": self.genesis_time,
            "validators": self.validators,
            "persistent": self.persistent,
            "last_number": self.last_number,
            "clients": list(mixes),
            "pairs": [
                f"{seat.number} {seat.keys.start} {len(seat.keys)} {mixes[seat.clients]} {seat.fingerprint}"
                for seat in self.seats
            ],
        }

    @classmethod
    def load(cls, data: Mapping[str, Any]) -> Self | None:
        if not data:
            return None
        if data.get("version") != VERSION or "genesis" not in data:
            raise EnclaveError.of(
                "name",
                "The running enclave of this name is not a devnet that this release can read.",
                "Upgrade enclave-sdk, or choose another name.",
            )
        seats = []
        for line in data["pairs"]:
            *numbers, fingerprint = line.split()
            number, start, count, mix = map(int, numbers)
            seats.append(Seat(number, range(start, start + count), data["clients"][mix], fingerprint))
        plain = ("genesis", "genesis_time", "validators", "persistent", "last_number")
        return cls(**{name: data[name] for name in plain}, seats=seats)
