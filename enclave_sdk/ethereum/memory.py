"""What a devnet remembers in its enclave's record."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple, Self

from enclave_sdk.ethereum.roster import Seat
from enclave_sdk.model import EnclaveError

VERSION = 1
_MOST_VARIANTS = 256
_PLAIN = ("genesis", "genesis_time", "validators", "persistent", "founders", "last_number")


class Wave(NamedTuple):
    """The clients of one layer that may meet. A change that restarts all of them starts the next."""

    number: int
    variants: Sequence[str]
    """A digest of each way in which they are set up; empty if there are too many to keep."""

    def then(self, variants: Collection[str]) -> "Wave":
        all_restart = bool(self.variants) and set(variants).isdisjoint(self.variants)
        return Wave(self.number + all_restart, sorted(variants) if len(variants) <= _MOST_VARIANTS else [])


@dataclass(frozen=True)
class Memory:
    genesis: str
    """The identity of the genesis, apart from its time."""
    genesis_time: int
    validators: int
    persistent: bool
    founders: int
    """How many pairs there were at genesis."""
    last_number: int
    """The highest number that a pair has had. None is given out twice."""
    waves: Mapping[str, Wave]
    """By role."""
    seats: Sequence[Seat]

    @property
    def tag(self) -> str:
        return sha256(f"{self.genesis} {self.genesis_time}".encode()).hexdigest()[:6]

    def dump(self) -> dict[str, Any]:
        """One short line a pair, so that 10,000 fit in the record."""
        mixes = {mix: index for index, mix in enumerate(dict.fromkeys(seat.clients for seat in self.seats))}
        return {
            "version": VERSION,
            **{name: getattr(self, name) for name in _PLAIN},
            "waves": {role: list(wave) for role, wave in self.waves.items()},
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
        waves = {role: Wave(*wave) for role, wave in data["waves"].items()}
        return cls(**{name: data[name] for name in _PLAIN}, waves=waves, seats=seats)
