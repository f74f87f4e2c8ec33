"""A refusal in words: who is refused, what each NUMA node has left, and the largest size that works."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from enclave_sdk.model.quantities import GIB, MIB, format_bytes, to_bytes
from enclave_sdk.placement.numa.demand import Ask, Demand
from enclave_sdk.placement.numa.machine import Free, Machine, members, within
from enclave_sdk.placement.numa.managers import Rejection
from enclave_sdk.placement.numa.orders import Crowd, Failure, every_order


@dataclass(frozen=True)
class Prediction:
    """What one kubelet does with a set of pods, in the worst order of arrival."""

    admitted: bool
    gave_up: bool = False
    """There were too many orders to try, and none of those tried failed."""
    order: tuple[str, ...] = ()
    """The shortest order that fails. The last pod is the one refused."""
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
    memory, cpus = _largest(machine, free, crowd, kind, rejection)
    each = " each" if crowd.counts[kind] > 1 else ""
    if memory:
        about = "" if (short := _gib(to_bytes(memory))) == memory else f" (about {short})"
        remedy = f"The largest size that works is {memory}{about}{each}."
    elif cpus:
        remedy = f"The most that works is {cpus} dedicated CPUs{each}."
    else:
        remedy = "Use another node, or drop dedicated_cpus: only Guaranteed pods are pinned."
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
        return f"{text}, and memory cannot span NUMA node {taken[0]} while another pod is pinned there"
    return text


def _largest(
    machine: Machine, free: Free, crowd: Crowd, kind: int, rejection: Rejection
) -> tuple[str | None, int | None]:
    """Shrink the refused container in every pod of its kind: its memory, or failing that its CPUs."""
    demand, count = crowd.kinds[kind], crowd.counts[kind]
    refused = rejection.ask if rejection.ask in demand else max(demand, key=lambda ask: ask.plain_memory)

    def works(change: Callable[[Ask], Ask]) -> bool:
        smaller = tuple(change(ask) if ask[:2] == refused[:2] else ask for ask in demand)
        kinds = (*crowd.kinds[:kind], smaller, *crowd.kinds[kind + 1 :])
        return every_order(machine, free, Crowd(kinds, crowd.counts)) == "admitted"

    def with_memory(mebibytes: int) -> bool:
        memory = tuple((dict(refused.memory) | {"memory": mebibytes * MIB}).items())
        return works(lambda ask: ask._replace(memory=memory))

    step = machine.threads_per_core if machine.full_pcpus_only else 1

    def with_cores(cores: int) -> bool:
        return works(lambda ask: ask._replace(millicores=1000 * step * cores))

    shares = (within(m, free.memory[0]) // n // MIB for m in _spans(machine) for n in range(1, count + 1))
    if rejection.cause != "cores" and (size := _most(with_memory, (refused.plain_memory - 1) // MIB, shares)):
        return format_bytes(size * MIB), None
    return None, step * _most(with_cores, (refused.cpus - 1) // step, ()) or None


def _spans(machine: Machine) -> list[int]:
    return [machine.everything, *(1 << index for index in members(machine.everything))]


def _most(works: Callable[[int], bool], limit: int, guesses: Iterable[int]) -> int:
    """The largest amount found to work, or 0. Less can fail where more passes, hence the guesses."""
    likely = sorted({guess for guess in guesses if 1 < guess <= limit}, reverse=True)[:8]
    low = next((amount for amount in (*likely, 1) if amount <= limit and works(amount)), 0)
    if not low or low == limit or not works(low + 1):
        return low
    return low + bisect_left(range(low + 1, limit + 1), True, key=lambda amount: not works(amount))
