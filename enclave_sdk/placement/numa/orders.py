"""Whether a set of pods is admitted in every order of arrival."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from enclave_sdk.placement.numa.demand import Demand, whole
from enclave_sdk.placement.numa.machine import Free, Machine, members, within
from enclave_sdk.placement.numa.managers import Rejection, admit

MAX_STEPS = 20_000
"""Arrivals tried on one node before giving up. Wider machines get fewer, since each costs more."""

Counts = tuple[int, ...]
"""How many pods of each kind have arrived."""


class Failure(NamedTuple):
    order: tuple[int, ...]
    """Kinds of pod, as they arrive. The last is refused, and no shorter order fails."""
    rejection: Rejection


Outcome = Failure | Literal["admitted", "gave up"]


class Crowd(NamedTuple):
    """Pods by kind. Those of one kind are interchangeable, which keeps the search small."""

    kinds: tuple[Demand, ...]
    counts: Counts

    @classmethod
    def of(cls, demands: Iterable[Demand]) -> "Crowd":
        counted = Counter(sorted(filter(None, demands)))
        return cls(tuple(counted), tuple(counted.values()))


@lru_cache(maxsize=4096)
def every_order(machine: Machine, free: Free, crowd: Crowd) -> Outcome:
    return search(machine, free, crowd, lambda arrived: True)


def search(machine: Machine, start: Free, crowd: Crowd, possible: Callable[[Counts], bool]) -> Outcome:
    """Try every order, leaving out the sets of pods that are not `possible` on this node."""
    if _always_room(machine, start, crowd):
        return "admitted"
    nobody = (0,) * len(crowd.kinds)
    waiting: deque[tuple[Free, Counts, tuple[int, ...]]] = deque([(start, nobody, ())])
    seen = {(start, nobody)}
    steps = MAX_STEPS * 8 // (machine.everything + 5)
    while waiting:
        free, arrived, order = waiting.popleft()
        for kind, demand in enumerate(crowd.kinds):
            after = (*arrived[:kind], arrived[kind] + 1, *arrived[kind + 1 :])
            if after[kind] > crowd.counts[kind] or not possible(after):
                continue
            if (steps := steps - 1) < 0:
                return "gave up"
            verdict = admit(machine, free, demand)
            if isinstance(verdict, Rejection):
                return Failure((*order, kind), verdict)
            if (verdict.free, after) not in seen:
                seen.add((verdict.free, after))
                waiting.append((verdict.free, after, (*order, kind)))
    return "admitted"


def _always_room(machine: Machine, free: Free, crowd: Crowd) -> bool:
    """True if all the pods together are too small to leave every NUMA node short for the largest."""
    if not crowd.kinds:
        return True
    if not all(_is_plain(machine, demand) for demand in crowd.kinds):
        return False
    asks = [(ask, count) for demand, count in zip(*crowd, strict=True) for ask in demand]
    cpus = sum(ask.cpus * count for ask, count in asks)
    memory = sum(ask.plain_memory * count for ask, count in asks)
    pods = [whole(demand) for demand in crowd.kinds]
    if machine.full_pcpus_only and cpus > sum(n - n % machine.threads_per_core for n in free.cpus):
        return False
    cpus_to_fill = _to_fill(free.cpus, max(pod.cpus for pod in pods))
    memory_to_fill = _to_fill(free.memory[0], max(pod.plain_memory for pod in pods))
    for index, group in enumerate(free.groups):
        if len(members(group)) > 1:
            memory_to_fill[index] = 0
    return not any(
        within(by_cpus, cpus_to_fill) <= cpus
        and within(machine.everything ^ by_cpus, memory_to_fill) <= memory
        for by_cpus in range(machine.everything + 1)
    )


def _to_fill(free: Sequence[int], largest: int) -> list[int]:
    return [max(amount - largest + 1, 0) for amount in free]


def _is_plain(machine: Machine, demand: Demand) -> bool:
    """Whether one NUMA node with room is all that the pod needs."""
    step = machine.threads_per_core if machine.full_pcpus_only else 1
    reuses_unevenly = any(ask.ends for ask in demand) and len({ask[:2] for ask in demand}) > 1
    return not reuses_unevenly and all(len(ask.memory) == 1 and ask.cpus % step == 0 for ask in demand)
