"""Which running pair each listed participant is, so that an edit leaves the others as they are."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple


class Wish(NamedTuple):
    """One pair, as the devnet lists it now."""

    clients: str
    fingerprint: str
    """Of all its settings."""
    number: int | None = None


class Seat(NamedTuple):
    """One pair, as it is remembered."""

    number: int
    keys: range
    clients: str
    fingerprint: str


def match(wishes: Sequence[Wish], seats: Sequence[Seat]) -> list[Seat | None]:
    """The seat of each wish, or None for a newcomer. Surer signs are tried first."""
    found: dict[int, int] = {}
    free = dict.fromkeys(range(len(seats)))

    def pair_up(places: Sequence[int], sign: Callable[[int, Wish | Seat], object]) -> None:
        waiting: dict[object, deque[int]] = defaultdict(deque)
        for old in free:
            waiting[sign(old, seats[old])].append(old)
        for new in places:
            if new not in found and (alike := waiting.get(sign(new, wishes[new]))):
                found[new] = alike.popleft()
                del free[found[new]]

    pair_up([new for new, wish in enumerate(wishes) if wish.number], lambda _, each: each.number)
    unnumbered = [new for new, wish in enumerate(wishes) if not wish.number]
    runs, old_runs = _runs(wishes), _runs(seats)
    pair_up(unnumbered, lambda place, each: (runs if isinstance(each, Wish) else old_runs)[place])
    pair_up(unnumbered, lambda place, each: (place, each.fingerprint))
    pair_up(unnumbered, lambda _, each: each.fingerprint)
    pair_up(unnumbered, lambda place, each: (place, each.clients))
    pair_up(unnumbered, lambda _, each: each.clients)
    # Other clients in the place of a pair that is gone are a swap.
    for new in unnumbered:
        old = found.get(new - 1, len(seats)) + 1 if new else 0
        if new not in found and old in free:
            found[new] = old
            del free[old]
    # Pairs that are alike and listed together take their seats in the old order, with newcomers last.
    for _, run in groupby(unnumbered, key=lambda new: runs[new][:-1]):
        places = list(run)
        found.update(zip(places, sorted(found.pop(new) for new in places if new in found), strict=False))
    return [seats[found[new]] if new in found else None for new in range(len(wishes))]


def _runs(pairs: Sequence[Wish | Seat]) -> list[tuple[str, int, int, int]]:
    """Each pair's fingerprint, how many unbroken runs have it, which of them it is in, and where in that."""
    lengths = [(key, len(list(run))) for key, run in groupby(each.fingerprint for each in pairs)]
    totals, seen = Counter(key for key, _ in lengths), Counter[str]()
    signs: list[tuple[str, int, int, int]] = []
    for key, length in lengths:
        seen[key] += 1
        signs += ((key, totals[key], seen[key], offset) for offset in range(length))
    return signs
