"""Whether a set of pods is admitted in every order of arrival."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from enclave_sdk.placement.numa.demand import Demand, whole
from enclave_sdk.placement.numa.machine import Free, Machine, members, within
from enclave_sdk.placement.numa.managers import Rejection, admit

MAX_STEPS = 50_000
"""Arrivals tried on one node before giving up. Wider machines get fewer, since each costs more."""

Counts = tuple[int, ...]
"""A number of pods for each kind."""


class Failure(NamedTuple):
    order: tuple[int, ...]
    """Kinds of pod, as they arrive. The last is refused."""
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
def every_order(machine: Machine, start: Free, crowd: Crowd) -> Outcome:
    """Depth first, since refusals come when the machine is full. Orders that leave the same are one."""
    if always_room(machine, start, crowd):
        return "admitted"
    waiting: list[tuple[Free, Counts, tuple[int, ...]]] = [(start, crowd.counts, ())]
    seen = set()
    steps = MAX_STEPS * 8 // (machine.everything + 5)
    while waiting:
        free, to_come, order = waiting.pop()
        for kind, demand in enumerate(crowd.kinds):
            if not to_come[kind]:
                continue
            if (steps := steps - 1) < 0:
                return "gave up"
            verdict = admit(machine, free, demand)
            if isinstance(verdict, Rejection):
                return Failure((*order, kind), verdict)
            state = verdict.free, (*to_come[:kind], to_come[kind] - 1, *to_come[kind + 1 :])
            if state not in seen:
                seen.add(state)
                waiting.append((*state, (*order, kind)))
    return "admitted"


def always_room(machine: Machine, free: Free, crowd: Crowd) -> bool:
    """True if, for each pod, all the others together are too small to leave every NUMA node short."""
    if not all(_is_plain(machine, demand) for demand in crowd.kinds):
        return False
    pods = [whole(demand) for demand in crowd.kinds]
    cpus = sum(pod.cpus * count for pod, count in zip(pods, crowd.counts, strict=True))
    memory = sum(pod.plain_memory * count for pod, count in zip(pods, crowd.counts, strict=True))
    whole_cores = sum(count - count % machine.threads_per_core for count in free.cpus)
    # A NUMA node whose memory is part of a span is of no use alone.
    alone = [
        0 if len(members(group)) > 1 else left
        for group, left in zip(free.groups, free.memory[0], strict=True)
    ]
    for pod, demand in zip(pods, crowd.kinds, strict=True):
        if machine.full_pcpus_only and cpus + pod.cpus * any(ask.ends for ask in demand) > whole_cores:
            return False
        cpus_to_fill, memory_to_fill = _to_fill(free.cpus, pod.cpus), _to_fill(alone, pod.plain_memory)
        for short_of_cpus in range(machine.everything + 1):
            if (
                within(short_of_cpus, cpus_to_fill) <= cpus - pod.cpus
                and within(machine.everything ^ short_of_cpus, memory_to_fill) <= memory - pod.plain_memory
            ):
                return False
    return True


def _to_fill(free: Sequence[int], wanted: int) -> list[int]:
    return [max(amount - wanted + 1, 0) for amount in free]


def _is_plain(machine: Machine, demand: Demand) -> bool:
    """Whether one NUMA node with room is all that the pod needs."""
    step = machine.threads_per_core if machine.full_pcpus_only else 1
    reuses_unevenly = any(ask.ends for ask in demand) and len({ask[:2] for ask in demand}) > 1
    return not reuses_unevenly and all(len(ask.memory) == 1 and ask.cpus % step == 0 for ask in demand)
