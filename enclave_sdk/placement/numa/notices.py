"""What the NUMA check could not judge, or had to assume."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model.labels import Manifest
from enclave_sdk.placement.amounts import pod_amounts
from enclave_sdk.placement.numa.demand import demand_of
from enclave_sdk.placement.numa.kubelets import Kubelets
from enclave_sdk.placement.numa.topology import numa_zones
from enclave_sdk.placement.words import some_of
from enclave_sdk.render import Rendering, Workload

_NEW = "NUMA admission is checked only if the layout of the pool's present nodes is known."


def numa_notices(rendering: Rendering, snapshot: Snapshot, nodes: Mapping[str, str | None]) -> list[str]:
    """`nodes` gives each workload's planned node."""
    kubelets = Kubelets(rendering, snapshot)
    topologies = snapshot.named("NodeResourceTopology")
    known = snapshot.named("Node")
    doubts: dict[str, list[str]] = defaultdict(list)
    for workload in rendering.workloads:
        if (node := nodes.get(workload.name)) and node in known:
            for doubt in _doubts(kubelets, workload, node, topologies.get(node, {})):
                doubts[doubt].append(node)
        elif node and any(ask.cpus for ask in demand_of(workload.template["spec"])):
            doubts[_NEW].append("new nodes")
    notices = [f"On {some_of(where, 1)}, {doubt}" for doubt, where in doubts.items()]
    for index, layout in enumerate(rendering.enclave.placement.numa):
        described = [node for node in known if kubelets.describes(layout, node)]
        if not described:
            notices.append(f"placement.numa[{index}] matches no node. Check its `nodes` and `node_selector`.")
        elif gone := {each.pod for each in layout.pinned} - kubelets.node_of.keys():
            notices.append(
                f"The state files for {some_of(described, 1)} count pod {some_of(sorted(gone), 1)}, "
                "which the cluster does not show. If it has gone, copy them again."
            )
    return notices


def _doubts(kubelets: Kubelets, workload: Workload, node: str, topology: Manifest) -> Iterator[str]:
    spec = workload.template["spec"]
    demand = demand_of(spec)
    dedicated = any(ask.cpus for ask in demand)
    zones = numa_zones(topology).values()
    local = {each["name"] for zone in zones for each in zone.get("resources") or () if "/" in each["name"]}
    devices = sorted(local.intersection(pod_amounts(spec))) if local else []
    if not (demand or devices):
        return
    if not (host := kubelets.host(node)):
        if dedicated and not any(zone.get("type") == "balloon" for zone in topology.get("zones") or ()):
            yield (
                "the NUMA layout is not known, so whether the kubelet admits pods with dedicated CPUs is not "
                "checked. Export NodeResourceTopology, or give Placement(numa=...)."
            )
        return
    if dedicated and not host.layout.static_cpus:
        yield "the kubelet's cpuManagerPolicy is not static, so no CPU there is really dedicated."
    if demand and host.layout.other_options:
        yield f"the NUMA check ignores the kubelet's {', '.join(host.layout.other_options)}."
    if devices and host.layout.policy != "none":
        yield f"the kubelet also aligns {', '.join(devices)} with NUMA nodes, which is not checked."
