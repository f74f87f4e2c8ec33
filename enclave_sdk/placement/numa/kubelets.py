"""A cluster's kubelets, as the planner consults them."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import EnclaveError, NumaLayout, labels
from enclave_sdk.model.labels import Manifest
from enclave_sdk.placement.admission import Arrival
from enclave_sdk.placement.numa.demand import demand_of
from enclave_sdk.placement.numa.machine import Machine
from enclave_sdk.placement.numa.occupancy import Occupancy, Resident
from enclave_sdk.placement.numa.topology import Topology, numa_zones, read_topology
from enclave_sdk.placement.numa.verdict import predicted
from enclave_sdk.placement.site import is_daemon, is_finished, labels_of
from enclave_sdk.render import Rendering


class Host(NamedTuple):
    """A node whose layout is known."""

    layout: NumaLayout
    machine: Machine
    occupancy: Occupancy
    ours: dict[str, str]
    """The workload of each of the enclave's pods that is there, by UID."""


class Kubelets:
    def __init__(self, rendering: Rendering, snapshot: Snapshot) -> None:
        self._declared, self._id = rendering.enclave.placement.numa, rendering.identity.id
        self._snapshot, self._nodes = snapshot, snapshot.named("Node")
        self._topologies = snapshot.named("NodeResourceTopology")
        self._hosts: dict[tuple[str, bool], Host | None] = {}
        self.gave_up = False
        """Whether some objection was for want of an answer."""

    def governs(self, spec: Manifest) -> bool:
        return bool(demand_of(spec))

    def objection(self, node: str, pods: Sequence[Arrival], new: bool = False) -> str | None:
        if not (host := self.host(node, new)):
            return None
        staying = {pod.name for pod in pods if pod.running}.intersection(host.ours.values())
        free = host.occupancy.without([uid for uid, name in host.ours.items() if name not in staying])
        arriving = {pod.name: demand_of(pod.spec) for pod in pods if pod.name not in staying}
        verdict = predicted(host.machine, free, arriving)
        self.gave_up |= verdict.gave_up
        return None if verdict.admitted else f"{verdict.message} {verdict.remedy}"

    def host(self, node: str, new: bool = False) -> Host | None:
        """With `new`, a node like this one that runs only its DaemonSets."""
        if (node, new) not in self._hosts:
            self._hosts[node, new] = self._host(node, new)
        return self._hosts[node, new]

    def describes(self, layout: NumaLayout, node: str) -> bool:
        has = self._nodes.get(node, {}).get("metadata", {}).get("labels") or {}
        return (
            any(fnmatchcase(node, name) for name in layout.nodes)
            and layout.node_selector.items() <= has.items()
        )

    def _host(self, node: str, new: bool) -> Host | None:
        layout = next((each for each in self._declared if self.describes(each, node)), None)
        if topology := self._exported(node):
            given = {name: getattr(layout, name) for name in layout.model_fields_set} if layout else {}
            layout = topology.layout.replace(**given) if given else topology.layout
        if not (layout and layout.numa_nodes):
            return None
        residents, ours = [], {}
        for pod in sorted(self._pods[node], key=_started):
            if (demand := demand_of(pod["spec"])) and (not new or is_daemon(pod)):
                residents.append(Resident(_uid(pod), demand))
                if (own := labels_of(pod)).get(labels.ID) == self._id:
                    ours[_uid(pod)] = own.get(labels.WORKLOAD, "")
        machine = Machine.of(layout)
        if new:
            return Host(layout, machine, Occupancy(machine, residents), {})
        # One layout may stand for several like machines, and its state files for only one of them.
        pinned = [each for each in layout.pinned if self.node_of.get(each.pod, node) == node]
        return Host(
            layout,
            machine,
            Occupancy(machine, residents, pinned, topology.available if topology else ()),
            ours,
        )

    def _exported(self, node: str) -> Topology | None:
        try:
            return read_topology(self._topologies[node]) if node in self._topologies else None
        except (AttributeError, KeyError, TypeError, ValueError, EnclaveError):
            message = "Its zones lack a name, a capacity, an allocatable or an available amount."
            raise EnclaveError.of(
                f"NodeResourceTopology {node}", message, "Save it again, or leave it out."
            ) from None

    @cached_property
    def node_of(self) -> dict[str, str | None]:
        """By pod UID. None if the pod has finished, and so holds nothing."""
        return {_uid(pod): _held_node(pod) for pod in self._snapshot.of("Pod")}

    @cached_property
    def _pods(self) -> dict[str | None, list[Manifest]]:
        by_node = defaultdict(list)
        for pod in self._snapshot.of("Pod"):
            by_node[_held_node(pod)].append(pod)
        return by_node


def admission(rendering: Rendering, snapshot: Snapshot) -> Kubelets | None:
    """None if no node's layout is known."""
    exported = (each for each in snapshot.of("NodeResourceTopology") if numa_zones(each))
    return Kubelets(rendering, snapshot) if rendering.enclave.placement.numa or any(exported) else None


def _uid(pod: Manifest) -> str:
    metadata = pod["metadata"]
    return str(metadata.get("uid") or f"{metadata.get('namespace')}/{metadata['name']}")


def _started(pod: Manifest) -> str:
    return str(pod["metadata"].get("creationTimestamp", ""))


def _held_node(pod: Manifest) -> str | None:
    return None if is_finished(pod) else pod["spec"].get("nodeName")
