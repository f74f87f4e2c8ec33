"""Says "a node each" in CPU requests too, for schedulers that ignore affinity.

One pod of the pair, its anchor, asks for more than half of the largest node, so no node holds two anchors.
For a whole node, it then grows to take all that is left there.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from enclave_sdk.placement.amounts import figure
from enclave_sdk.placement.board import Board, Puzzle
from enclave_sdk.placement.history import History, is_task
from enclave_sdk.placement.manifests import can_be_padded
from enclave_sdk.placement.pods import Pod
from enclave_sdk.placement.words import some_of

Resize = Callable[[Pod, int], None]


def exclusive_groups(pods: Sequence[Pod]) -> list[list[Pod]]:
    groups: dict[str, list[Pod]] = defaultdict(list)
    for pod in pods:
        if pod.spread != "prefer":
            groups[pod.group].append(pod)
    return list(groups.values())


def is_outgrown(group: list[Pod], history: History) -> bool:
    """Whether what it was padded to no longer suits it: its node is gone, or its members have grown."""
    if not (anchor := next((pod for pod in group if pod.cpu), None)) or all(map(history.is_settled, group)):
        return False
    if not (home := history.home_of(anchor.name)):
        return history.hints[anchor.name].node is not None
    there = [pod for pod in group if pod.spread == "whole-node" or history.home_of(pod.name) is home]
    return sum(pod.requests.get("cpu", 0) for pod in there) > home.free().get("cpu", 0)


def anchors(pods: Sequence[Pod], history: History) -> list[Pod]:
    """One pod of each exclusive group that is new, or was padded to suit a node that it no longer has."""
    chosen = []
    for group in exclusive_groups(pods):
        if not any(pod.cpu for pod in group) and not all(map(history.is_settled, group)):
            fit = [pod for pod in group if can_be_padded(pod.spec)]
            chosen += sorted(fit, key=lambda pod: (is_task(pod), -pod.requests.get("cpu", 0)))[:1]
    return chosen


def over_half(puzzle: Puzzle, pods: Sequence[Pod]) -> dict[Pod, int]:
    return {pod: _over_half_of(cpu, pod) for pod, cpu in _largest_node(puzzle, pods).items()}


def _largest_node(puzzle: Puzzle, pods: Sequence[Pod]) -> dict[Pod, int]:
    largest: dict[int, int] = {}
    for pod in pods:
        if (kind := puzzle.eligible.kind(pod)) not in largest:
            largest[kind] = max(
                (node.allocatable.get("cpu", 0) for node in puzzle.eligible.of(pod)), default=0
            )
    return {pod: largest[puzzle.eligible.kind(pod)] for pod in pods}


def _step(pod: Pod) -> int:
    """Fluence rounds requests up to whole cores."""
    return 1000 if pod.spec.get("schedulerName") == "fluence" else 100


def _over_half_of(cpu: int, pod: Pod) -> int:
    return (cpu // 2 // _step(pod) + 1) * _step(pod)


def fill(board: Board, pods: Sequence[Pod], resize: Resize) -> None:
    """Grows placed anchors into what their nodes have left. Like nodes give like sizes, so any will do."""

    def most(pod: Pod) -> int:
        return pod.requests.get("cpu", 0) + board.free[board.where[pod]].get("cpu", 0)

    def likeness(pod: Pod) -> tuple[int, int]:
        node = board.where[pod]
        return node.allocatable.get("cpu", 0), sum(
            p.requests.get("cpu", 0) for p in board.pods[node] if p is not pod
        )

    whole: dict[tuple[int, int], list[int]] = defaultdict(list)
    for pod in pods:
        if pod.spread == "whole-node":
            whole[likeness(pod)].append(most(pod))
    least = {key: min(sizes) for key, sizes in whole.items()}
    for pod in pods:
        node = board.where[pod]
        if pod.spread == "whole-node":
            cpu = least[likeness(pod)] // 1000 * 1000 if _step(pod) == 1000 else least[likeness(pod)]
        else:
            cpu = pod.cpu or _over_half_of(node.allocatable.get("cpu", 0), pod)
        if pod.cpu < cpu <= most(pod):
            board.remove(pod)
            resize(pod, cpu)
            board.add(pod, node)


def notices(puzzle: Puzzle) -> Iterator[str]:
    groups = exclusive_groups(puzzle.pods)
    biggest = [max(group, key=lambda pod: pod.requests.get("cpu", 0)) for group in groups]
    if raised := [pod for pod in puzzle.moving if pod.cpu]:
        sizes = some_of(figure("cpu", pod.requests["cpu"]) for pod in raised)
        names = some_of(pod.name for pod in raised)
        yield f"To keep a node each, CPU requests are raised to {sizes}: {names}."
    largest = _largest_node(puzzle, biggest)
    if weak := [pod.group for pod in biggest if 2 * pod.requests.get("cpu", 0) <= largest[pod]]:
        yield (
            f"Only affinity keeps {some_of(weak)} to a node each. To hold under a scheduler that ignores it, "
            "one container needs no CPU limit, and room to request over half of the largest eligible node."
        )
    if loose := [group[0].group for group in groups if len(group) > 1 and group[0].has_other_scheduler]:
        yield (
            f"If the scheduler ignores affinity, requests keep one pod each of {some_of(loose)} apart, "
            'and their partners may land anywhere. together="strict" holds the whole pair.'
        )
