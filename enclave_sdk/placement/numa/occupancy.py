"""What a machine's running pods hold, from the best account that there is of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from enclave_sdk.model.numa import Pinned
from enclave_sdk.placement.numa.demand import Demand, whole
from enclave_sdk.placement.numa.machine import Amounts, Free, Machine, Mask, drawn, mask_of, members
from enclave_sdk.placement.numa.managers import Admitted, admit

Table = tuple[Amounts, ...]
"""CPUs, then each kind of memory, by NUMA node."""


class Resident(NamedTuple):
    """A Guaranteed pod that is on the node."""

    uid: str
    demand: Demand


class Occupancy:
    """State files are taken at their word. Pods that they lack are admitted again, in the order they came."""

    def __init__(
        self,
        machine: Machine,
        residents: Sequence[Resident] = (),
        pinned: Iterable[Pinned] = (),
        available: Sequence[dict[str, int]] = (),
    ) -> None:
        self._machine, self._free = machine, machine.empty
        self._held: dict[str, list[Table]] = defaultdict(list)
        self._masks: dict[str, list[Mask]] = defaultdict(list)
        recorded: dict[str, set[str]] = defaultdict(set)
        for each in pinned:
            recorded[each.pod].add(each.resource)
            self._take(each.pod, each.resource, each.amount, mask_of(each.numa_nodes))
        for resident in residents:
            if resident.uid not in recorded:
                self._replay(resident)
            elif "cpu" not in recorded[resident.uid]:
                beside_memory = next(iter(self._masks[resident.uid]), machine.everything)
                self._take(resident.uid, "cpu", whole(resident.demand).cpus, beside_memory)
        if len(available) == len(machine.cpus):
            self._observe(available)

    def without(self, leaving: Collection[str] = ()) -> Free:
        """What is free once these pods have gone."""
        returned = [table for uid in leaving for table in self._held.get(uid, ())]
        cpus, *memory = (
            tuple(min(most, sum(parts)) for most, *parts in zip(*rows, strict=True))
            for rows in zip(_table(self._machine.empty), _table(self._free), *returned, strict=True)
        )
        free = Free(cpus, tuple(memory), self._machine.empty.groups)
        for index, (left, most) in enumerate(zip(memory[0], self._machine.empty.memory[0], strict=True)):
            if left < most:
                free = free.grouped(1 << index)
        for uid, masks in self._masks.items():
            for mask in () if uid in leaving else masks:
                free = (
                    free.grouped(mask) if mask.bit_count() > 1 or not free.groups[members(mask)[0]] else free
                )
        return free

    def _become(self, uid: str, free: Free, masks: Iterable[Mask]) -> None:
        rows = zip(_table(self._free), _table(free), strict=True)
        self._held[uid].append(tuple(tuple(map(int.__sub__, before, after)) for before, after in rows))
        self._masks[uid] += masks
        self._free = free

    def _take(self, uid: str, resource: str, amount: int, mask: Mask) -> None:
        machine, free = self._machine, self._free
        order = (*members(mask), *members(machine.everything ^ mask))
        if resource == "cpu":
            if machine.static_cpus:
                self._become(uid, free._replace(cpus=drawn(free.cpus, order, amount)), ())
        elif machine.static_memory and resource in machine.resources:
            memory = list(free.memory)
            row = machine.resources.index(resource)
            memory[row] = drawn(memory[row], order, amount)
            self._become(uid, free._replace(memory=tuple(memory)).grouped(mask), [mask])

    def _replay(self, resident: Resident) -> None:
        running = tuple(ask for ask in resident.demand if not ask.ends)
        if isinstance(verdict := admit(self._machine, self._free, running), Admitted):
            self._become(resident.uid, *verdict)
            return
        # It runs, so pods that have since gone shaped the past. Its share counts all the same.
        ask = whole(running)
        for resource, amount in (("cpu", ask.cpus), *ask.memory):
            self._take(resident.uid, resource, amount, self._machine.everything)

    def _observe(self, available: Sequence[dict[str, int]]) -> None:
        """Take an exporter's figures, unless they lag behind the pods."""
        machine, reckoned = self._machine, _table(self._free)
        managed = (machine.static_cpus, *[machine.static_memory] * len(machine.resources))
        seen = tuple(
            tuple(zone.get(name, 0) for zone in available)
            if on and any(name in z for z in available)
            else row
            for name, on, row in zip(("cpu", *machine.resources), managed, reckoned, strict=True)
        )
        if seen == reckoned or any(sum(a) > sum(b) for a, b in zip(seen, reckoned, strict=True)):
            return
        self._free = self._free._replace(cpus=seen[0], memory=seen[1:])
        for masks in self._masks.values():
            masks[:] = [mask for mask in masks if mask.bit_count() > 1]
        # Groups are not exported. Memory that spans NUMA nodes leaves all but the last without a byte.
        span = 0
        for index, (left, most) in enumerate(zip(seen[1], machine.empty.memory[0], strict=True)):
            if left < most:
                span |= 1 << index
                if left:
                    self._masks[""] += [span] if span.bit_count() > 1 else []
                    span = 0


def _table(free: Free) -> Table:
    return (free.cpus, *free.memory)
