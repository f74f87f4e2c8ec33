"""When a preferred node is not enough.

A hint is worth 200 points to kube-scheduler, and the resource scores differ by 150 at most, so alone it wins.
Other scores can outweigh it. That matters only if a pod that strays could take the last room of another.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from enclave_sdk.placement.amounts import Amounts, raise_to
from enclave_sdk.placement.board import Board
from enclave_sdk.placement.pods import Pod, scoring_terms
from enclave_sdk.placement.selectors import HOSTNAME, pod_term
from enclave_sdk.placement.site import Node

ALWAYS_SCORED = 100
"""The scheduler stops looking once it has found this many nodes that fit, or more in a very large cluster."""
SAMPLED = f"above {ALWAYS_SCORED} nodes the scheduler scores only a sample of them"


def loose_pods(board: Board, mixed: set[Node], leaving: Mapping[Node, Amounts]) -> dict[Pod, str]:
    """Those whose hint may lose, each with the reason. `mixed` nodes hold pods of several slots."""
    puzzle = board.puzzle
    terms = {pod_term(t, puzzle.site.namespace, p.labels) for p in puzzle.pods for t in scoring_terms(p.spec)}
    swayed = puzzle.swayed.union(
        *(puzzle.index.select(t.selector) for t in terms if puzzle.site.reaches_us(t))
    )
    crowded = {n for n, held in leaving.items() if any(v > board.free[n].get(r, 0) for r, v in held.items())}
    by_kind: dict[int, str | None] = {}
    loose = {}
    for pod in puzzle.moving:
        node, eligible = board.where[pod], puzzle.eligible.of(pod)
        if len(eligible) < 2:
            continue
        if (kind := puzzle.eligible.kind(pod)) not in by_kind:
            by_kind[kind] = _among([each for each in eligible if not each.new])
        if pod.rules.affinity or pod.spec.get("topologySpreadConstraints"):
            loose[pod] = "their affinity or spread rules depend on which pod comes first"
        elif pod.rules.preferences or pod in swayed or any(scoring_terms(pod.spec)):
            loose[pod] = "other preferred rules compete with the hint"
        elif any(each.effect == "PreferNoSchedule" and not pod.rules.tolerates(each) for each in node.taints):
            loose[pod] = "their nodes have a PreferNoSchedule taint"
        elif node in mixed:
            loose[pod] = "their nodes hold pods that were planned for another"
        elif node in crowded:
            loose[pod] = "their nodes have room only once other pods have stopped"
        elif reason := by_kind[kind]:
            loose[pod] = reason
    return loose


def _among(nodes: list[Node]) -> str | None:
    if len(nodes) > ALWAYS_SCORED:
        return SAMPLED
    if len({(node.zone is None, HOSTNAME in node.labels) for node in nodes}) > 1:
        return "the scheduler favours the nodes that lack a zone or hostname label"
    return None


def could_strand(board: Board) -> bool:
    """False only if each pod finds a node wherever the scheduler puts all the others."""
    puzzle = board.puzzle
    start, moving = Board(puzzle), puzzle.moving
    if any(pod.rules.affinity or len(pod.rules.spreads) > 1 for pod in moving) or {*puzzle.repelling_keys} - {
        HOSTNAME
    }:
        return True
    kinds: dict[object, list[Pod]] = defaultdict(list)
    for pod in moving:
        kinds[puzzle.eligible.kind(pod), pod.rules.spreads].append(pod)
    for alike in kinds.values():
        pod = alike[0]
        largest: Amounts = {}
        for each in alike:
            raise_to(largest, each.requests)
        roomy = [
            node for node in puzzle.eligible.of(pod) if not node.new and not start.shortage(largest, node)
        ]
        choosy = bool(puzzle.repelling or pod.rules.ports or any(each.governed for each in alike))
        for nodes in _must_have_room(start, pod, roomy):
            if choosy:
                # Any one pod may close a node to it.
                if sum(not start.pods[node] for node in nodes) < len(moving):
                    return True
            elif len(nodes) < len(moving) and _could_fill(start, nodes, largest, moving, alike):
                return True
    return False


def _must_have_room(start: Board, pod: Pod, nodes: list[Node]) -> Iterator[list[Node]]:
    """Under a spread constraint, any one domain may be all that is open to a pod."""
    if not pod.rules.spreads:
        yield nodes
        return
    ((spread, tally),) = start.puzzle.tallies.spreads[pod]
    by_domain: dict[object, list[Node]] = {domain: [] for domain in tally.start}
    for node in nodes:
        for domain in tally.domains(node):
            by_domain[domain].append(node)
    yield from by_domain.values() if len(by_domain) >= spread.min_domains else [[]]


def _could_fill(
    start: Board, nodes: list[Node], need: Amounts, pods: Sequence[Pod], alike: list[Pod]
) -> bool:
    """Whether the other pods could leave less than `need` on every node.

    A pod is weighed by its largest share of any resource. Closing a node takes more weight than its
    smallest share of slack, so if all the pods weigh less than that, summed over nodes, one stays open.
    """
    slack = [{name: start.free[node][name] - need[name] for name in need if need[name]} for node in nodes]
    scale = {name: sum(each[name] for each in slack) + 1 for name in need if need[name]}

    def weight(pod: Pod) -> float:
        return max(pod.requests.get(name, 0) / total for name, total in scale.items())

    closing = sum(min(each[name] / total for name, total in scale.items()) for each in slack)
    return not nodes or sum(map(weight, pods)) - min(map(weight, alike)) > closing
