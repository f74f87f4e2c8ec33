"""Deals pairs onto nodes one at a time: round-robin, or packed tight."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

from enclave_sdk.placement.amounts import Amounts, raise_to, total_of
from enclave_sdk.placement.board import Board, Puzzle
from enclave_sdk.placement.pods import Pod
from enclave_sdk.placement.selectors import matches
from enclave_sdk.placement.site import Node, has_accelerator

Unit = list[Pod]
"""Pods that go to one node if they can."""
Manner = Literal["round-robin", "packed", "one-by-one"]
_Key = tuple[float, ...]


def units_of(puzzle: Puzzle, pods: Iterable[Pod]) -> list[Unit]:
    units: dict[Hashable, Unit] = defaultdict(list)
    for pod in pods:
        units[_unit_name(puzzle, pod)].append(pod)
    return list(units.values())


def _unit_name(puzzle: Puzzle, pod: Pod) -> Hashable:
    pair = pod.workload.pair
    if pair is None or pod.spread == "whole-node":
        return pod.group
    if pair.together == "free":
        return pod
    # Room beside a GPU is scarce, so a member that needs none goes to a plain node if there is one.
    return pod.group, pod.spread == "prefer" and puzzle.eligible.has_plain_node(pod)


def reluctance(pod: Pod, node: Node) -> tuple[int, int]:
    """How much the pod's own soft rules speak against a node, in the order that the scheduler weighs them."""
    rules = pod.rules
    shunned = sum(each.effect == "PreferNoSchedule" and not rules.tolerates(each) for each in node.taints)
    return shunned, -sum(weight for weight, selector in rules.preferences if matches(selector, node.labels))


class Dealer:
    def __init__(self, board: Board, manner: Manner, *, may_add_nodes: bool) -> None:
        self.board, self.manner = board, manner
        self._puzzle = board.puzzle
        self._stages = (False, True) if may_add_nodes else (False,)
        self._queues: dict[Hashable, _Queue] = {}
        self._largest: Amounts = {"cpu": 1, "memory": 1}
        for node in self._puzzle.nodes:
            raise_to(self._largest, node.allocatable)
        self._homes = {_unit_name(self._puzzle, pod): node for pod, node in board.where.items()}

    def deal(self) -> Board:
        units = units_of(self._puzzle, self.board.unplaced())
        if self.manner == "one-by-one":
            units = [part for unit in units for part in _parts(unit)]
        for unit in sorted(units, key=self._urgency):
            if not self._place(unit) and len(parts := _parts(unit)) > 1:
                for part in sorted(parts, key=self._urgency):
                    self._place(part)
        return self.board

    def _urgency(self, unit: Unit) -> tuple[int, int, float]:
        """The fewer nodes it may use and the larger it is, the sooner."""
        need = total_of(pod.requests for pod in unit)
        size = max(amount / self._largest.get(resource, 1) for resource, amount in need.items())
        return max(pod.rank for pod in unit), min(len(self._puzzle.eligible.of(pod)) for pod in unit), -size

    def _place(self, unit: Unit) -> bool:
        name = _unit_name(self._puzzle, unit[0])
        if name in self._homes and not self.attempt(unit, self._homes[name]):
            return True
        if name in self._homes and unit[0].spread == "whole-node":
            return False
        eligible = self._puzzle.eligible
        kind = tuple((eligible.kind(pod), pod.rules.preferences) for pod in unit), bool(unit[0].pair)
        for new in self._stages:
            if (kind, new) not in self._queues:
                nodes = [node for node in eligible.of(unit[0]) if node.new == new]
                shared = [node for node in nodes if all(node in eligible.of(pod) for pod in unit[1:])]
                self._queues[kind, new] = _Queue(
                    self, unit, shared, in_order=new or self.manner != "round-robin"
                )
            if node := self._queues[kind, new].seat(unit):
                self._homes.setdefault(name, node)
                return True
        return False

    def attempt(self, unit: Unit, node: Node) -> str | None:
        """Puts all of the unit on the node, or none and gives the cause."""
        for number, pod in enumerate(unit):
            if objection := self.board.objection(pod, node):
                for placed in unit[:number]:
                    self.board.remove(placed)
                return objection.cause
            self.board.add(pod, node)
        return None

    def headroom(self, node: Node) -> float:
        free, largest = self.board.free[node], self._largest
        return min(free.get("cpu", 0) / largest["cpu"], free.get("memory", 0) / largest["memory"])


def _parts(unit: Unit) -> list[Unit]:
    return [unit] if unit[0].spread == "whole-node" else [[pod] for pod in unit]


class _Queue:
    """The nodes for units of one kind, best first. A node only gets worse, so its key is renewed late."""

    def __init__(self, dealer: Dealer, unit: Unit, nodes: Sequence[Node], in_order: bool) -> None:
        self._dealer, self._nodes, self._in_order = dealer, nodes, in_order
        self._is_pair = bool(unit[0].pair)
        self._biases = [self._bias(unit, node) for node in nodes]
        self._heaps: dict[str | None, list[tuple[_Key, int]]] = defaultdict(list)
        self._passed_over = list(range(len(nodes)))
        self._passed_over_by: object = None

    def _bias(self, unit: Unit, node: Node) -> _Key:
        shunned, unwanted = map(sum, zip(*(reluctance(pod, node) for pod in unit), strict=True))
        wasteful = node.accelerated and not any(has_accelerator(pod.requests) for pod in unit)
        is_whole_pair = len(unit) > 1 or len(unit[0].workload.instances) > 1
        if self._in_order:
            return shunned, unwanted, wasteful, 0 if node.new else self._dealer.headroom(node)
        # Spreading whole pairs matters more than sparing a GPU node.
        return shunned, unwanted, wasteful and not is_whole_pair, wasteful

    def _key(self, number: int) -> _Key:
        bias, node = self._biases[number], self._nodes[number]
        if self._in_order:
            return bias
        pairs = len(self._dealer.board.pairs[node]) if self._is_pair else 0
        return *bias[:3], pairs, bias[3], -self._dealer.headroom(node)

    def _push(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            zone = None if self._in_order else self._nodes[number].zone
            heapq.heappush(self._heaps[zone], (self._key(number), number))

    def _pop(self) -> int | None:
        """Between nodes with equally many pairs, the one whose zone has fewer."""
        tops = []
        for zone, heap in self._heaps.items():
            while heap and heap[0][0] != (key := self._key(heap[0][1])):
                heapq.heapreplace(heap, (key, heap[0][1]))
            if heap:
                key, number = heap[0]
                in_zone = self._dealer.board.pairs_in_zone[zone] if self._is_pair else 0
                tops.append((key[:4], in_zone, key[4:], number, heap))
        return heapq.heappop(min(tops)[-1])[1] if tops else None

    def seat(self, unit: Unit) -> Node | None:
        need = total_of(pod.requests for pod in unit)
        # A node that turned one unit away for good would turn away the next of the same shape.
        shape = need, [(pod.spread, pod.governed, len(pod.rules.anti_affinity)) for pod in unit]
        if shape != self._passed_over_by:
            self._push(self._passed_over)
            self._passed_over, self._passed_over_by = [], shape
        again: list[int] = []
        found = None
        while found is None and (number := self._pop()) is not None:
            node = self._nodes[number]
            cause = "room" if self._dealer.board.shortage(need, node) else self._dealer.attempt(unit, node)
            (again if cause in (None, "affinity", "skew") else self._passed_over).append(number)
            found = None if cause else node
        self._push(again)
        return found
