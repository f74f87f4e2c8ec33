"""The CPUs that the plugin has really assigned, as it reports them in NodeResourceTopology."""

from collections.abc import Iterable
from typing import NamedTuple

from enclave_sdk.model.labels import Manifest
from enclave_sdk.placement.numa.topology import attribute


class Assigned(NamedTuple):
    node: str
    balloon: str
    """Such as "fast[0]"."""
    balloon_cpus: str
    shared_cpus: str
    """Idle CPUs that it may run on too."""
    containers: dict[str, str]
    """The CPUs of each `namespace/pod/container`. Only types with showContainersInNrt list any."""


def assigned_cpus(topologies: Iterable[Manifest], namespace: str | None = None) -> list[Assigned]:
    """Every balloon on every node, or those that hold a container of `namespace`."""
    balloons: dict[tuple[str, str], Assigned] = {}
    for topology in topologies:
        node, zones = topology["metadata"]["name"], topology.get("zones") or ()
        for zone in zones:
            if zone.get("type") == "balloon":
                cpus = attribute(zone, "cpuset"), attribute(zone, "shared cpuset")
                balloons[node, zone["name"]] = Assigned(node, zone["name"], *cpus, {})
        for zone in zones:
            if parent := balloons.get((node, zone.get("parent"))):
                parent.containers[zone["name"]] = attribute(zone, "cpuset")
    return [
        each
        for each in balloons.values()
        if namespace is None or any(name.startswith(f"{namespace}/") for name in each.containers)
    ]
