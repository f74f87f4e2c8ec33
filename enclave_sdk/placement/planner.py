"""Deals pairs round-robin over the nodes, by what is free."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import Problem, labels
from enclave_sdk.placement.amounts import add, amounts, pod_amounts, total_of
from enclave_sdk.placement.hints import Hint, recall
from enclave_sdk.placement.plan import NodeLoad, Plan
from enclave_sdk.placement.selectors import HOSTNAME
from enclave_sdk.render import Rendering, Workload


def place(
    rendering: Rendering, snapshot: Snapshot | None, previous: Mapping[str, Any], *, rebalance: bool = False
) -> Plan:
    kept = {} if rebalance else recall(previous)
    nodes: dict[str, str | None] = {each.name: None for each in rendering.workloads}
    hints = {name: kept.get(name, Hint()) for name in nodes}
    if snapshot is None or not snapshot.knows("Node"):
        return Plan("unplaced", nodes, notices=["The nodes are not known: anti-affinity alone."], hints=hints)
    known = snapshot.named("Node")
    loads = {
        n: NodeLoad(n, amounts(node["status"]["allocatable"]), {}, {}, [], []) for n, node in known.items()
    }
    for pod in snapshot.of("Pod"):
        ours = pod["metadata"].get("labels", {}).get(labels.ID) == rendering.identity.id
        if not ours and (load := loads.get(pod["spec"].get("nodeName"))):
            add(load.others, pod_amounts(pod["spec"]) | {"pods": 1})
    units: dict[str, list[Workload]] = defaultdict(list)
    for workload in rendering.workloads:
        units[workload.pair_copy or workload.name].append(workload)
    problems = []
    for name, unit in sorted(units.items(), key=lambda item: hints[item[1][0].name].node is None):
        need = total_of(pod_amounts(each.template["spec"]) | {"pods": 1} for each in unit)
        roomy = [
            each
            for each in loads.values()
            if all(
                v + each.ours.get(r, 0) + each.others.get(r, 0) <= each.allocatable.get(r, 0)
                for r, v in need.items()
            )
        ]
        if not roomy:
            problems.append(Problem(name, "No node has room for it.", "Add a node."))
            continue
        load = min(roomy, key=lambda each: (each.name != hints[unit[0].name].node, len(each.pairs)))
        add(load.ours, need)
        load.pairs.extend(filter(None, [unit[0].pair_copy]))
        hostname = known[load.name]["metadata"].get("labels", {}).get(HOSTNAME)
        for workload in unit:
            load.workloads.append(workload.name)
            nodes[workload.name], hints[workload.name] = load.name, Hint(load.name, hostname, hostname)
    return Plan(
        "does-not-fit" if problems else "fits", nodes, problems, [], list(loads.values()), hints=hints
    )
