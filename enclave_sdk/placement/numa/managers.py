"""The kubelet's verdict on one arriving pod, by the rules of Kubernetes 1.34."""

from collections import Counter
from functools import lru_cache
from typing import Literal, NamedTuple

from enclave_sdk.placement.numa.demand import Ask, Demand, whole
from enclave_sdk.placement.numa.hints import Hint, Offer, merge, narrowest_first
from enclave_sdk.placement.numa.machine import Amounts, Free, Machine, Mask, drawn, mask_of, members, within

Cause = Literal["alignment", "cores", "cpus", "memory"]


class Rejection(NamedTuple):
    cause: Cause
    ask: Ask
    """The container that was refused, or the whole pod under that scope."""
    free: Free
    """What was left at that moment."""

    @property
    def reason(self) -> str:
        """As the pod's status would give it."""
        named = {"alignment": "TopologyAffinityError", "cores": "SMTAlignmentError"}
        return named.get(self.cause, "UnexpectedAdmissionError")


class Admitted(NamedTuple):
    free: Free
    masks: tuple[Mask, ...]
    """Where its containers' memory went."""


@lru_cache(maxsize=2**16)
def admit(machine: Machine, free: Free, demand: Demand) -> Admitted | Rejection:
    arrival = _Arrival(machine, free)
    try:
        shared = arrival.align(whole(demand)) if machine.scope == "pod" else None
        for ask in demand:
            hint = shared or arrival.align(ask)
            before = arrival.free
            if cause := arrival.pin_cpus(ask, hint) or arrival.pin_memory(ask, hint):
                return Rejection(cause, ask, before)
    except _Unaligned as refusal:
        return Rejection("alignment", refusal.args[0], arrival.free)
    return Admitted(arrival.free, tuple(arrival.masks))


class _Unaligned(Exception):
    """The topology policy refuses an `Ask`."""


class _Arrival:
    """One pod's containers being pinned in turn. Init containers keep their share until the pod starts."""

    def __init__(self, machine: Machine, free: Free) -> None:
        self.machine, self.free = machine, free
        self.masks: list[Mask] = []
        self._all_masks = narrowest_first(machine.everything)
        self._reusable_cpus: Amounts = (0,) * len(machine.cpus)
        self._reusable_memory: Counter[tuple[Mask, int]] = Counter()

    def align(self, ask: Ask) -> Hint:
        machine, offers = self.machine, []
        if machine.policy != "none":
            if machine.static_cpus and ask.cpus:
                offers.append(self._cpu_offer(ask.cpus))
            # With no room anywhere, the memory manager is taken to have no preference, and fails later.
            if machine.static_memory and (offer := self._memory_offer(ask)).masks:
                offers += [offer] * len(ask.memory)
        if hint := merge(machine.policy, machine.everything, offers):
            return hint
        raise _Unaligned(ask)

    def _usable_cpus(self) -> Amounts:
        return tuple(map(sum, zip(self.free.cpus, self._reusable_cpus, strict=True)))

    def _cpu_offer(self, wanted: int) -> Offer:
        usable, total = self._usable_cpus(), self.machine.cpus
        reused = mask_of(index for index, count in enumerate(self._reusable_cpus) if count)
        populated = mask_of(index for index, count in enumerate(total) if count)
        masks = [
            mask for mask in self._all_masks if mask & reused == reused and mask | populated == populated
        ]
        ideal = next((mask for mask in self._all_masks if within(mask, total) >= wanted), populated)
        return Offer([mask for mask in masks if within(mask, usable) >= wanted], ideal.bit_count())

    def pin_cpus(self, ask: Ask, hint: Hint) -> Cause | None:
        if not (self.machine.static_cpus and ask.cpus):
            return None
        step, usable = self.machine.threads_per_core, self._usable_cpus()
        # This check overlooks what init containers hold, so they can crowd out their own pod.
        whole_cores = sum(count - count % step for count in self.free.cpus)
        if self.machine.full_pcpus_only and (ask.cpus % step or ask.cpus > whole_cores):
            return "cores"
        if ask.cpus > sum(usable):
            return "cpus"
        aligned = min(ask.cpus, within(hint.mask, usable))
        left = self._packed(usable, hint.mask, aligned)
        left = self._packed(left, self.machine.everything, ask.cpus - aligned)
        cpus = tuple(map(min, self.free.cpus, left))
        kept = usable if ask.ends else left
        self._reusable_cpus = tuple(held - unused for held, unused in zip(kept, cpus, strict=True))
        self.free = self.free._replace(cpus=cpus)
        return None

    def _packed(self, usable: Amounts, mask: Mask, wanted: int) -> Amounts:
        """Whole NUMA nodes go first, then whole cores, then threads; each from the fullest NUMA node."""
        left = list(usable)
        for index in sorted(members(mask), key=left.__getitem__):
            if left[index] == self.machine.cpus[index] <= wanted:
                wanted, left[index] = wanted - left[index], 0
        step = self.machine.threads_per_core
        for index in sorted(members(mask), key=left.__getitem__):
            taken = min(left[index], wanted) // step * step
            wanted, left[index] = wanted - taken, left[index] - taken
        return drawn(left, sorted(members(mask), key=left.__getitem__), wanted)

    def _wanted(self, ask: Ask) -> list[tuple[int, int]]:
        """Rows of `Free.memory`, with the bytes wanted of each."""
        known = self.machine.resources
        return [(known.index(name), size) for name, size in ask.memory if name in known]

    def _keeps_groups(self, mask: Mask) -> bool:
        return all(self.free.groups[index] in (0, mask) for index in members(mask))

    def _memory_offer(self, ask: Ask) -> Offer:
        wanted, total = self._wanted(ask), self.machine.empty.memory
        large = [m for m in self._all_masks if all(within(m, total[row]) >= size for row, size in wanted)]
        masks = [
            mask
            for mask in large
            if self._keeps_groups(mask)
            and all(
                within(mask, self.free.memory[row]) + self._reusable_memory[mask, row] >= size
                for row, size in wanted
            )
        ]
        return Offer(masks, large[0].bit_count() if large else 0)

    def pin_memory(self, ask: Ask, hint: Hint) -> Cause | None:
        if not self.machine.static_memory:
            return None
        mask, wanted, memory = hint.mask, self._wanted(ask), list(self.free.memory)
        if any(within(mask, memory[row]) < size for row, size in wanted):
            offer = self._memory_offer(ask)
            mask = next((wider for wider in offer.masks if wider & hint.mask == hint.mask), 0)
            if not mask or (hint.preferred and mask.bit_count() != offer.ideal):
                return "memory"
        if mask.bit_count() > 1 and not self._keeps_groups(mask):
            return "memory"
        for row, size in wanted:
            reusable = self._reusable_memory[mask, row]
            memory[row] = drawn(memory[row], members(mask), max(size - reusable, 0))
            self._reusable_memory[mask, row] = max(reusable, size) if ask.ends else max(reusable - size, 0)
        self.free = self.free._replace(memory=tuple(memory)).grouped(mask)
        self.masks.append(mask)
        return None
