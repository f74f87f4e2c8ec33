"""A machine as the kubelet's managers see it: what it has, and what is left."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, Self

from enclave_sdk.model.numa import NumaLayout

Mask = int
"""A set of NUMA nodes, one bit each."""
Amounts = tuple[int, ...]
"""One figure for each NUMA node."""


@cache
def members(mask: Mask) -> tuple[int, ...]:
    return tuple(index for index in range(mask.bit_length()) if mask >> index & 1)


def mask_of(indices: Iterable[int]) -> Mask:
    return sum(1 << index for index in set(indices))


def within(mask: Mask, amounts: Sequence[int]) -> int:
    return sum(amounts[index] for index in members(mask))


def drawn(amounts: Sequence[int], order: Iterable[int], wanted: int) -> Amounts:
    """What remains after taking `wanted` from the NUMA nodes in `order`, emptying each in turn."""
    left = list(amounts)
    for index in order:
        taken = min(left[index], wanted)
        left[index] -= taken
        wanted -= taken
    return tuple(left)


class Free(NamedTuple):
    """What is not pinned."""

    cpus: Amounts
    memory: tuple[Amounts, ...]
    """In the order of the machine's `resources`."""
    groups: tuple[Mask, ...]
    """The mask of the memory pinned on each NUMA node, or 0. Until it empties, it serves that mask alone."""

    def grouped(self, mask: Mask) -> Self:
        groups = tuple(mask if mask >> index & 1 else group for index, group in enumerate(self.groups))
        return self._replace(groups=groups)


class Machine(NamedTuple):
    """A layout as plain values, so that like machines share their verdicts."""

    policy: str
    scope: str
    static_cpus: bool
    static_memory: bool
    full_pcpus_only: bool
    threads_per_core: int
    cpus: Amounts
    """Reserved ones included."""
    resources: tuple[str, ...]
    empty: Free

    @classmethod
    def of(cls, layout: NumaLayout) -> Self:
        sizes = [node.allocatable for node in layout.numa_nodes]
        resources = tuple(dict.fromkeys(name for each in sizes for name in each))
        empty = Free(
            tuple(node.cpus - node.reserved_cpus for node in layout.numa_nodes),
            tuple(tuple(each.get(name, 0) for each in sizes) for name in resources),
            (0,) * len(sizes),
        )
        cpus = tuple(node.cpus for node in layout.numa_nodes)
        settings = layout.policy, layout.scope, layout.static_cpus, layout.static_memory
        return cls(*settings, layout.full_pcpus_only, layout.threads_per_core, cpus, resources, empty)

    @property
    def everything(self) -> Mask:
        return (1 << len(self.cpus)) - 1
