"""A layout, and what is free in it, from a NodeResourceTopology."""

import re
from typing import NamedTuple, get_args

from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.numa import MAX_NUMA_NODES, NumaLayout, NumaNode, TopologyPolicy
from enclave_sdk.model.quantities import to_bytes
from enclave_sdk.placement.numa.demand import is_memory

_OLD_POLICIES = {
    "SingleNUMANode": "single-numa-node",
    "Restricted": "restricted",
    "BestEffort": "best-effort",
}


class Topology(NamedTuple):
    layout: NumaLayout
    available: list[dict[str, int]]
    """CPUs, bytes and devices that are free, for each NUMA node."""


def attribute(holder: Manifest, name: str) -> str:
    return next((str(each["value"]) for each in holder.get("attributes") or () if each["name"] == name), "")


def numa_zones(topology: Manifest) -> dict[int, Manifest]:
    """By id. The balloons plugin writes zones of other types into the same kind of object."""
    named = (
        (re.fullmatch(r"node-(\d+)", str(zone.get("name"))), zone) for zone in topology.get("zones") or ()
    )
    return {int(name[1]): zone for name, zone in named if name and zone.get("type") == "Node"}


def read_topology(topology: Manifest) -> Topology | None:
    """None if it has no NUMA nodes, or more than the planner can judge."""
    zones = [zone for _, zone in sorted(numa_zones(topology).items())]
    if not 0 < len(zones) <= MAX_NUMA_NODES:
        return None
    capacity, allocatable, available = (
        [{each["name"]: to_bytes(each[column]) for each in zone.get("resources") or ()} for zone in zones]
        for column in ("capacity", "allocatable", "available")
    )
    policy, scope = _policy(topology)
    # Exporters learn these sizes from the managers, so a manager that is off leaves them out, or at 0.
    layout = NumaLayout.model_validate(
        {
            "numa_nodes": list(map(_numa_node, capacity, allocatable)),
            "policy": policy,
            "scope": scope,
            "static_cpus": any(zone.get("cpu") for zone in allocatable),
            "static_memory": any(zone.get("memory") for zone in allocatable),
        }
    )
    return Topology(layout, available)


def _numa_node(capacity: dict[str, int], allocatable: dict[str, int]) -> NumaNode:
    cpus = max(capacity.get("cpu", 0), allocatable.get("cpu", 0))
    sizes = {name: size for name, size in allocatable.items() if is_memory(name) and size}
    return NumaNode(
        cpus=cpus,
        reserved_cpus=cpus - allocatable.get("cpu", 0),
        memory=str(sum(sizes.values())) if sizes else None,
        hugepages={name: str(size) for name, size in sizes.items() if name != "memory"},
    )


def _policy(topology: Manifest) -> tuple[str, str]:
    old = "".join(topology.get("topologyPolicies") or ())
    policy = attribute(topology, "topologyManagerPolicy")
    if policy not in get_args(TopologyPolicy):
        policy = next((new for start, new in _OLD_POLICIES.items() if old.startswith(start)), "none")
    scope = attribute(topology, "topologyManagerScope") or ("pod" if old.endswith("PodLevel") else "")
    return policy, "pod" if scope == "pod" else "container"
