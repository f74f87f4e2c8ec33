"""The topology manager: one mask out of those that the CPU and the memory manager each offer."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from enclave_sdk.placement.numa.machine import Mask


class Offer(NamedTuple):
    """The masks in which one manager has room, narrowest first."""

    masks: Sequence[Mask]
    ideal: int
    """The width that would do on an empty machine. Masks of that width are preferred."""

    @property
    def preferred(self) -> set[Mask]:
        return {mask for mask in self.masks if mask.bit_count() == self.ideal}


class Hint(NamedTuple):
    mask: Mask
    """0 leaves the choice to each manager."""
    preferred: bool


@cache
def narrowest_first(everything: Mask) -> tuple[Mask, ...]:
    return tuple(sorted(range(1, everything + 1), key=Mask.bit_count))


def merge(policy: str, everything: Mask, offers: Sequence[Offer]) -> Hint | None:
    """None if the policy refuses."""
    if policy == "none":
        return Hint(0, False)
    single = policy == "single-numa-node"
    if not offers:
        return Hint(0 if single else everything, True)
    agreed = set.intersection(*(offer.preferred for offer in offers))
    if agreed and not (single and offers[0].ideal > 1):
        return Hint(min(agreed), True)
    if policy != "best-effort":
        return None
    overlaps, width = {everything}, 0
    for offer in offers:
        if offer.masks:
            overlaps = {mask & other for mask in overlaps for other in offer.masks} - {0}
            width = max(width, offer.masks[0].bit_count())

    def rank(mask: Mask) -> tuple[bool, int, Mask]:
        return mask.bit_count() > width, abs(mask.bit_count() - width), mask

    return Hint(min(overlaps, key=rank, default=everything), False)
