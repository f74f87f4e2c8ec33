"""A machine's NUMA nodes, and the kubelet settings by which it pins Guaranteed pods to them."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from enclave_sdk.model.base import Many, Model
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.names import LabelKey, LabelValue
from enclave_sdk.model.quantities import Size, to_bytes

MAX_NUMA_NODES = 8
"""The kubelet's own default limit."""

TopologyPolicy = Literal["none", "best-effort", "restricted", "single-numa-node"]
TopologyScope = Literal["container", "pod"]


class NumaNode(Model):
    """One NUMA node, as `numactl --hardware` shows it, and what the kubelet keeps back there."""

    cpus: NonNegativeInt
    """Hardware threads, reserved ones included."""
    memory: Size | None = None
    """All of it, reserved memory and huge pages included."""
    reserved_cpus: NonNegativeInt = 0
    reserved_memory: Size | None = None
    hugepages: Mapping[str, Size] = Field(default_factory=dict)
    """Such as {"hugepages-1Gi": "16Gi"}."""

    @property
    def allocatable(self) -> dict[str, int]:
        """Bytes for pods, by resource."""
        pages = {name: to_bytes(size) for name, size in self.hugepages.items()}
        kept = to_bytes(self.reserved_memory or 0) + sum(pages.values())
        return {"memory": to_bytes(self.memory or 0) - kept, **pages}

    def _problems(self) -> Iterator[Problem]:
        if self.reserved_cpus > self.cpus:
            yield Problem("reserved_cpus", f"There are only {self.cpus} CPUs.", "Count them in `cpus` too.")
        if self.allocatable["memory"] < 0:
            yield Problem("memory", "It is less than what is set aside.", "Give the NUMA node's total.")
        for name in self.hugepages:
            if not name.startswith("hugepages-"):
                yield Problem(f"hugepages.{name}", "This is no page size.", 'Write it as "hugepages-2Mi".')


class Pinned(Model):
    """CPUs or memory that the kubelet has already given to a pod."""

    pod: str
    """The pod's UID."""
    resource: str
    """cpu, memory, or a size of huge pages."""
    amount: NonNegativeInt
    """CPUs or bytes."""
    numa_nodes: Many[NonNegativeInt] = Field(min_length=1)


class NumaLayout(Model):
    """Describes machines to the planner. What is left out comes from their NodeResourceTopology, if any."""

    nodes: Many[str] = ("*",)
    """The names of the Kubernetes nodes that it describes, with * as a wildcard."""
    node_selector: Mapping[LabelKey, LabelValue] = Field(default_factory=dict)
    """Labels that those nodes must also have."""
    numa_nodes: Many[NumaNode] = Field(default=(), max_length=MAX_NUMA_NODES)
    """In the order of their ids, from 0."""
    policy: TopologyPolicy = "none"
    scope: TopologyScope = "container"
    static_cpus: bool = True
    """Whether `cpuManagerPolicy` is static."""
    static_memory: bool = True
    """Whether `memoryManagerPolicy` is Static."""
    full_pcpus_only: bool = False
    threads_per_core: PositiveInt = 2
    other_options: Many[str] = ()
    """Policy options that are on and that the planner does not model. The plan says so."""
    pinned: Many[Pinned] = ()
    """What is in use, from the kubelet's state files. Running pods that it lacks are added to it."""

    def _problems(self) -> Iterator[Problem]:
        if self.static_memory and self.numa_nodes and not any(each.memory for each in self.numa_nodes):
            yield Problem("numa_nodes", "None has any memory.", "Give `memory`, or set static_memory=False.")
        for index, pinned in enumerate(self.pinned):
            if (last := max(pinned.numa_nodes)) >= len(self.numa_nodes):
                yield Problem(f"pinned[{index}]", f"There is no NUMA node {last}.", "Add it to `numa_nodes`.")
