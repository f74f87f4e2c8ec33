"""The cluster's balloons policies, held against a plan."""

from collections import defaultdict
from collections.abc import Mapping

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import EnclaveError
from enclave_sdk.placement.balloons.check import check_policy
from enclave_sdk.placement.balloons.generate import wanted_types
from enclave_sdk.placement.balloons.policy import KIND, Policy, governing
from enclave_sdk.placement.numa.kubelets import Kubelets
from enclave_sdk.placement.words import some_of
from enclave_sdk.render import Rendering


def balloons_notices(rendering: Rendering, snapshot: Snapshot, nodes: Mapping[str, str | None]) -> list[str]:
    """`nodes` gives each workload's planned node. Raises an EnclaveError if a balloon is badly declared."""
    wanted = wanted_types(rendering)
    if not (wanted or snapshot.of(KIND)):
        return []
    obeyed = governing(snapshot, filter(None, nodes.values()))
    policies = {each["metadata"]["name"]: each for each in obeyed.values()}
    governed: dict[str | None, dict[str, str]] = defaultdict(dict)
    for workload, node in nodes.items():
        if node:
            governed[obeyed[node]["metadata"]["name"] if node in obeyed else None][workload] = node
    notices = []
    free = governed.pop(None, {})
    asking = (each for each in rendering.workloads if any(one.name in wanted for one in each.instances))
    if bare := [free[each.name] for each in asking if each.name in free]:
        notices.append(
            f"No {KIND} was found for {some_of(bare, 1)}, so nothing there gets its balloon. "
            "With the NRI balloons plugin installed, apply what `enclave balloons policy` prints."
        )
    kubelets = Kubelets(rendering, snapshot)
    for name, placed in governed.items():
        try:
            notices += map(str, check_policy(Policy.of(policies[str(name)]), rendering, placed).findings)
        except EnclaveError as error:
            notices += (f"The plugin will reject {problem}" for problem in error.problems)
        hosts = {node: kubelets.host(node) for node in dict.fromkeys(placed.values())}
        if both := [node for node, host in hosts.items() if host and host.layout.static_cpus]:
            notices.append(
                f"On {some_of(both, 1)}, both balloons and the kubelet's static CPU manager pin CPUs."
            )
    return notices
