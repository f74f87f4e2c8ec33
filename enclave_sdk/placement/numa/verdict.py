"""A refusal in words: who is refused, what each NUMA node has left, and the largest size that works."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from enclave_sdk.model.quantities import GIB, MIB, format_bytes, to_bytes
from enclave_sdk.placement.numa.demand import Ask, Demand
from enclave_sdk.placement.numa.machine import Free, Machine
from enclave_sdk.placement.numa.managers import Rejection
from enclave_sdk.placement.numa.orders import Crowd, Failure, always_room, every_order


@dataclass(frozen=True)
class Prediction:
    """What one kubelet does with a set of pods, in the worst order of arrival."""

    admitted: bool
    gave_up: bool = False
    """There were too many orders to try, and none of those tried failed."""
    order: tuple[str, ...] = ()
    """An order that fails. The last pod is the one refused."""
    reason: str = ""
    """As the pod's status would give it, such as UnexpectedAdmissionError."""
    message: str = ""
    remedy: str = ""
    largest_memory: str | None = None
    """With this much for the refused pod and its like, every order passes."""
    largest_cpus: int | None = None
    """The same, where CPUs are what is short."""


def predicted(machine: Machine, free: Free, pods: Mapping[str, Demand]) -> Prediction:
    crowd = Crowd.of(pods.values())
    outcome = every_order(machine, free, crowd)
    if outcome == "admitted":
        return Prediction(True)
    if not isinstance(outcome, Failure):
        message = f"Gave up: {sum(crowd.counts)} Guaranteed pods can reach the kubelet in too many orders."
        return Prediction(False, True, message=message, remedy="Use fewer different sizes, or more nodes.")
    names = [iter([name for name, its in pods.items() if its == demand]) for demand in crowd.kinds]
    order = tuple(next(names[kind]) for kind in outcome.order)
    rejection, kind = outcome.rejection, outcome.order[-1]
    earlier = ", ".join(order[:-1]) if len(order) <= 4 else f"{len(order) - 1} others"
    when = f" after {earlier}" if earlier else ""
    message = f"The kubelet refuses {order[-1]}{when} ({rejection.reason}): {_why(machine, rejection)}."
    memory, cpus, thorough = _largest(machine, free, crowd, kind, rejection.ask)
    size = "The largest size that works" if thorough else "A size that works"
    each = " each" if crowd.counts[kind] > 1 else ""
    if memory:
        about = "" if (short := _gib(to_bytes(memory))) == memory else f" (about {short})"
        remedy = f"{size} is {memory}{about}{each}."
    elif cpus:
        remedy = f"{size} is {cpus} dedicated CPUs{each}."
    else:
        remedy = "Use more nodes, or drop dedicated_cpus: only Guaranteed pods are pinned."
    return Prediction(False, False, order, rejection.reason, message, remedy, memory, cpus)


def _gib(size: int) -> str:
    """Rounded down, so that the figure is safe to use."""
    return f"{size * 10 // GIB / 10:g}Gi" if size >= GIB else f"{size // MIB}Mi"


def _why(machine: Machine, rejection: Rejection) -> str:
    cause, ask, free = rejection
    if cause == "cores":
        if ask.cpus % machine.threads_per_core:
            return f"full-pcpus-only needs a multiple of {machine.threads_per_core} CPUs, not {ask.cpus}"
        return f"full-pcpus-only finds too few free cores for {ask.cpus} CPUs, besides those of init steps"
    wants_cpus = machine.static_cpus and ask.cpus > 0 and cause != "memory"
    wanted = [(name, size) for name, size in ask.memory if name in machine.resources]
    rows = [(machine.resources.index(name), name, size) for name, size in wanted]
    if cause == "cpus" or not machine.static_memory:
        rows = []

    def listed(cpus: int, size_of: Callable[[int, int], int]) -> str:
        sizes = [_gib(size_of(row, size)) + (f" {name}" if row else "") for row, name, size in rows]
        return " and ".join([f"{cpus} CPUs"] * wants_cpus + sizes)

    def left(index: int) -> str:
        amounts = listed(free.cpus[index], lambda row, _: free.memory[row][index])
        return f"NUMA node {index} has {amounts} free"

    everywhere = ", ".join(map(left, range(len(free.cpus))))
    text = f"it needs {listed(ask.cpus, lambda _, size: size)}; {everywhere}"
    if cause == "alignment":
        reach = "one NUMA node" if machine.policy == "single-numa-node" else "the same, fewest NUMA nodes"
        return f"{text}; the policy {machine.policy} wants all of it on {reach}"
    taken = [index for index, group in enumerate(free.groups) if group not in (0, machine.everything)]
    if rows and taken and all(sum(free.memory[row]) >= size for row, _, size in rows):
        return f"{text}, and memory cannot span them while NUMA node {taken[0]} serves another pod"
    return text


@lru_cache(maxsize=1024)
def _largest(
    machine: Machine, free: Free, crowd: Crowd, kind: int, ask: Ask
) -> tuple[str | None, int | None, bool]:
    shrinker = _Shrinker(machine, free, crowd, kind, ask)
    memory = shrinker.memory()
    return memory, None if memory else shrinker.cpus(), shrinker.thorough


class _Shrinker:
    """Shrinks the refused container in every pod of its kind, until every order passes."""

    def __init__(self, machine: Machine, free: Free, crowd: Crowd, kind: int, rejected: Ask) -> None:
        self._machine, self._free, self._crowd, self._kind = machine, free, crowd, kind
        demand = crowd.kinds[kind]
        self._refused = rejected if rejected in demand else max(demand, key=lambda ask: ask.plain_memory)
        self.thorough = True
        """False once a search has given up. From then on, only sizes that need no search count."""

    def memory(self) -> str | None:
        def works(mebibytes: int) -> bool:
            memory = dict(self._refused.memory) | {"memory": mebibytes * MIB}
            return self._works(self._refused._replace(memory=tuple(memory.items())))

        room = [*self._free.memory[0], sum(self._free.memory[0])]
        shares = (
            size // pods // MIB for size in room for pods in range(1, self._crowd.counts[self._kind] + 1)
        )
        size = _most(works, (self._refused.plain_memory - 1) // MIB, shares)
        return format_bytes(size * MIB) if size else None

    def cpus(self) -> int | None:
        step = self._machine.threads_per_core if self._machine.full_pcpus_only else 1

        def works(cores: int) -> bool:
            return self._works(self._refused._replace(millicores=1000 * step * cores))

        return step * _most(works, (self._refused.cpus - 1) // step, ()) or None

    def _works(self, smaller: Ask) -> bool:
        kinds = list(self._crowd.kinds)
        kinds[self._kind] = tuple(
            smaller._replace(role=ask.role) if ask[:2] == self._refused[:2] else ask
            for ask in kinds[self._kind]
        )
        question = self._machine, self._free, self._crowd._replace(kinds=tuple(kinds))
        if not self.thorough:
            return always_room(*question)
        outcome = every_order(*question)
        self.thorough = outcome != "gave up"
        return outcome == "admitted"


def _most(works: Callable[[int], bool], limit: int, guesses: Iterable[int]) -> int:
    """The largest amount found to work, or 0. Less can fail where more passes, hence the guesses."""
    likely = sorted({guess for guess in guesses if 1 < guess <= limit}, reverse=True)[:8]
    low = next((amount for amount in (*likely, 1) if amount <= limit and works(amount)), 0)
    if not low or low == limit or not works(low + 1):
        return low
    return low + bisect_left(range(low + 1, limit + 1), True, key=lambda amount: not works(amount))
