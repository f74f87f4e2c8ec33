"""Why a pod found no node: each group of nodes with its objection, and needed against available."""

from collections import defaultdict
from collections.abc import Iterator

from enclave_sdk.model import Problem
from enclave_sdk.placement.amounts import figure, show, total_of
from enclave_sdk.placement.board import Board
from enclave_sdk.placement.bounds import shortfall
from enclave_sdk.placement.filters import Objection
from enclave_sdk.placement.pods import Pod
from enclave_sdk.placement.search import Outcome
from enclave_sdk.placement.selectors import describe
from enclave_sdk.placement.site import CORDON, UNHEALTHY, Node
from enclave_sdk.placement.words import counted, some_of

_MOST_PODS = 3
_MOST_GROUPS = 6


def culprits(outcome: Outcome) -> list[Pod]:
    """The pods that were left over, one of each shape, those that no node would take even alone first."""
    start, eligible = outcome.start, outcome.start.puzzle.eligible
    left = outcome.board.unplaced() or outcome.board.skewed() or start.unplaced()
    shapes: dict[object, Pod] = {}
    for pod in left:
        shapes.setdefault((eligible.kind(pod), *pod.requests.items()), pod)
    hopeless = [
        pod for pod in shapes.values() if all(start.lasting_objection(pod, n) for n in eligible.of(pod))
    ]
    return hopeless[:_MOST_PODS] or left[:1]


def refusal(outcome: Outcome) -> Iterator[Problem]:
    board = outcome.board
    for pod in culprits(outcome):
        alone = all(outcome.start.lasting_objection(pod, node) for node in board.puzzle.eligible.of(pod))
        reasons = _reasons(outcome.start if alone else board, pod)
        lead = "No node takes it." if alone else "No node is left for it once the others are placed."
        yield Problem(pod.name, f"{lead} {reasons}".rstrip(), _way_out(pod, board))
    summary = shortfall(outcome.start, may_add_nodes=True)
    if (left := len(board.unplaced())) > 1 or summary:
        found = f"{left} of {counted(len(board.puzzle.pods), 'pod')} found no node."
        yield Problem("placement", f"{found} {summary or ''}".rstrip())


def _way_out(pod: Pod, board: Board) -> str:
    held = [hold.claim for hold in pod.holds if hold.bound]
    if held and not board.puzzle.eligible.of(pod):
        return f"Bring back the node that has its volume, or delete the claim {held[0]} and lose its data."
    return ""


def _reasons(board: Board, pod: Pod) -> str:
    # The members of a whole node come together, so it is their sum that has to fit.
    partners = [p for p in board.unplaced() if p.group == pod.group] if pod.spread == "whole-node" else []
    need = total_of(each.requests for each in partners or [pod])
    groups: dict[Objection, list[Node]] = defaultdict(list)
    for node in board.puzzle.nodes:
        if objection := board.objection(pod, node):
            groups[objection].append(node)
        elif resource := board.shortage(need, node):
            groups[Objection("room", resource)].append(node)
    if not groups:
        return (
            "Its rules cannot hold in every order of arrival."
            if board.puzzle.nodes
            else "There are no nodes."
        )
    sentences = []
    ordered = sorted(
        groups.items(), key=lambda group: (group[0].cause in ("taint", "selector", "volume"), -len(group[1]))
    )
    for objection, nodes in ordered[:_MOST_GROUPS]:
        if objection.cause == "room":
            resource = objection.subject
            free = max(max(board.free[node].get(resource, 0) for node in nodes), 0)
            left = (
                f"{'at most ' * (len(nodes) > 1)}{figure(resource, free)} is free" if free else "none is free"
            )
            kept = " to keep the node to itself" if pod.cpu and resource == "cpu" else ""
            why = f"it needs {show(resource, need[resource])}{kept}, and {left}"
            why = "the limit on pods is reached" if resource == "pods" else why
        else:
            why = explain(objection, pod)
        sentences.append(f"On {some_of((node.name for node in nodes), 2)}: {why.rstrip('.')}.")
    if rest := sum(len(nodes) for _, nodes in ordered[_MOST_GROUPS:]):
        sentences.append(f"Other reasons hold on {counted(rest, 'node')}.")
    return " ".join(sentences)


def explain(objection: Objection, pod: Pod) -> str:
    subject = objection.subject
    match objection.cause:
        case "taint" if subject == CORDON:
            return "cordoned"
        case "taint" if subject.key in UNHEALTHY:
            return "not ready"
        case "taint":
            return f"the taint {subject} is not tolerated"
        case "selector":
            return f"the labels do not match {' or '.join(map(describe, pod.rules.nodes))}"
        case "volume":
            where = " or ".join(map(describe, subject.nodes))
            return f"its volume {subject.claim} {'is' if subject.bound else 'can be made'} only where {where}"
        case "occupied":
            return "it wants a whole node, and other workloads run there"
        case "port":
            return f"host port {subject.number}/{subject.protocol} is taken"
        case "topology":
            return f"the label {subject}, which its rules count by, is missing"
        case "repelled" if subject is None:
            return "anti-affinity keeps it from a pod outside the enclave"
        case "repelled" if pod.spread != "prefer":
            return f'another pair or service is there, and it has spread="{pod.spread}"'
        case "repelled":
            return f"anti-affinity keeps it from another of the enclave's pods, by {subject}"
        case "room":
            return f"there is no {subject}"
        case "affinity":
            return f"no pod that its required affinity names shares the {subject}"
        case "skew":
            return f"the spread over {subject.term.topology} would pass maxSkew {subject.max_skew}"
        case "kubelet":
            return str(subject)
