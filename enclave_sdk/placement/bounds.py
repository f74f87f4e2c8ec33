"""Quick proofs that pods cannot fit, which spare the solver and make a refusal's figures."""

from collections import defaultdict
from collections.abc import Sequence

from enclave_sdk.placement.amounts import figure, show, total_of
from enclave_sdk.placement.board import Board
from enclave_sdk.placement.pods import Pod
from enclave_sdk.placement.selectors import HOSTNAME
from enclave_sdk.placement.site import Node
from enclave_sdk.placement.words import counted


def shortfall(board: Board, *, may_add_nodes: bool) -> str | None:
    """Needed against available, if the sums alone show that the unplaced pods cannot all fit."""
    eligible, pods = board.puzzle.eligible, board.unplaced()
    kinds: dict[int, list[Pod]] = defaultdict(list)
    for pod in pods:
        kinds[eligible.kind(pod)].append(pod)
    usable = {
        kind: [node for node in eligible.of(alike[0]) if may_add_nodes or not node.new]
        for kind, alike in kinds.items()
    }
    anywhere = list(dict.fromkeys(node for nodes in usable.values() for node in nodes))
    for some, nodes in ((pods, anywhere), *((kinds[kind], usable[kind]) for kind in kinds)):
        if nodes and (found := _too_few_nodes(board, some, nodes) or _too_little(board, some, nodes)):
            return found
    return None


def _too_little(board: Board, pods: Sequence[Pod], nodes: Sequence[Node]) -> str | None:
    need = total_of(pod.requests for pod in pods)
    free = {name: sum(max(board.free[node].get(name, 0), 0) for node in nodes) for name in need}
    if not (short := [name for name in need if need[name] > free[name]]):
        return None
    needed = " and ".join(show(name, need[name]) for name in short)
    available = " and ".join(figure(name, free[name]) for name in short)
    return f"Needed for {counted(len(pods), 'pod')}: {needed}. Available on {_nodes(nodes)}: {available}."


def _too_few_nodes(board: Board, pods: Sequence[Pod], nodes: Sequence[Node]) -> str | None:
    alone = {pod.group for pod in pods if pod.spread != "prefer"}
    # Anti-affinity says nothing of a node that lacks the label.
    if len(alone) <= len(nodes) or any(HOSTNAME not in node.labels for node in nodes):
        return None
    return f"Needed: {len(alone)} nodes, one for each that wants its own. Available: {_nodes(nodes)}."


def _nodes(nodes: Sequence[Node]) -> str:
    new = sum(node.new for node in nodes)
    return counted(len(nodes), "eligible node") + (f", {new} of them yet to be added" if new else "")


def is_hopeless(board: Board, *, may_add_nodes: bool) -> bool:
    """Whether the sums fall short, or some pod fits on no node even by itself."""
    seen = set()
    for pod in board.unplaced():
        shape = board.puzzle.eligible.kind(pod), *pod.requests.items()
        if shape not in seen:
            seen.add(shape)
            if all(board.lasting_objection(pod, n) for n in board.puzzle.nodes if may_add_nodes or not n.new):
                return True
    return shortfall(board, may_add_nodes=may_add_nodes) is not None
