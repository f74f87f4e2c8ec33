"""The search for any fit at all, as an integer program. Its "no" is a proof."""

import math
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from enclave_sdk.placement.board import Board
from enclave_sdk.placement.greedy import Unit, units_of
from enclave_sdk.placement.pods import Pod
from enclave_sdk.placement.program import Program, Row
from enclave_sdk.placement.selectors import Spread, matches
from enclave_sdk.placement.site import Node
from enclave_sdk.placement.tallies import Domain, Tally

_MOST_VARIABLES = 200_000
_MOST_RIVALS = 600


@dataclass(eq=False)
class _Stock:
    """Pods that can stand in for each other, with a variable for how many go to each node."""

    pods: list[Pod]
    on: dict[Node, int] = field(default_factory=dict)


def solve(start: Board, seconds: float, *, may_add_nodes: bool) -> Board | Literal["does-not-fit", "gave-up"]:
    deadline = time.monotonic() + seconds
    nodes = [node for node in start.puzzle.nodes if may_add_nodes or not node.new]
    if not seconds or (rivals := _rivals(start)) is None:
        return "gave-up"
    batches = _batches(start, rivals)
    if sum(len(units[0]) for units in batches) * len(nodes) > _MOST_VARIABLES:
        return "gave-up"
    search = _Search(start, nodes, batches, rivals)
    while not isinstance(values := search.program.solve(deadline), str):
        board = search.board(values)
        if not search.forbid_refusals(board):
            return board if board.is_sound() else "gave-up"
    return "does-not-fit" if values == "infeasible" else "gave-up"


def _rivals(start: Board) -> list[Pod] | None:
    """The unplaced pods that anti-affinity concerns. None if they are too many to compare two by two."""
    puzzle = start.puzzle
    owners = [pod for pod in start.unplaced() if pod in puzzle.repelling]
    if len(owners) > _MOST_RIVALS:
        return None
    selectors = {term.selector for pod in owners for term in puzzle.repelling[pod]}
    concerned = set(owners).union(*map(puzzle.index.select, selectors))
    rivals = [pod for pod in start.unplaced() if pod in concerned]
    return rivals if len(rivals) <= _MOST_RIVALS else None


def _batches(start: Board, rivals: list[Pod]) -> list[list[Unit]]:
    """Units that are alike. Counting them, in place of naming each, spares the solver their symmetry."""
    puzzle, singled_out = start.puzzle, set(rivals)
    # What a kubelet refuses can be told by a count only if its pods are all of one size.
    mixed = len({_sizes(pod) for pod in start.unplaced() if pod.governed}) > 1
    repelled_by_placed = {term.selector for pod in start.where for term in puzzle.repelling.get(pod, ())}

    def shape(pod: Pod) -> Hashable:
        if pod in singled_out or (pod.governed and mixed) or pod.rules.affinity:
            return pod
        counted = tuple(puzzle.tallies.counting.get(pod, ()))
        barred = tuple(matches(selector, pod.labels) for selector in repelled_by_placed)
        size = tuple(pod.requests.items())
        return puzzle.eligible.kind(pod), size, pod.rules.spreads, counted, pod.governed, barred

    alike: dict[Hashable, list[Unit]] = defaultdict(list)
    for unit in units_of(puzzle, start.unplaced()):
        alike[tuple(map(shape, unit))].append(unit)
    return list(alike.values())


class _Search:
    def __init__(self, start: Board, nodes: list[Node], batches: list[list[Unit]], rivals: list[Pod]) -> None:
        self._start, self._puzzle, self._nodes = start, start.puzzle, nodes
        self.program = Program()
        self._batches = [[self._stock(list(pods)) for pods in zip(*units, strict=True)] for units in batches]
        self._stocks = [stock for batch in self._batches for stock in batch]
        self._stock_of = {pod: stock for stock in self._stocks for pod in stock.pods}
        self._pod_count = len(self._puzzle.pods)
        # Fewest new nodes first, then fewest split pairs, then fewest pairs on the fullest node.
        self._split_cost = sum(len(units) for units in batches) + 1
        self._added = {node: self.program.variable(1, cost=self._split_cost**2) for node in nodes if node.new}
        for batch in self._batches:
            self._keep_together(batch)
        self._even_out()
        for node in nodes:
            self._fill(node)
        for key in self._puzzle.repelling_keys:
            self._keep_apart(rivals, key)
        self._lowest: dict[tuple[Tally, int], int] = {}
        for stock in self._stocks:
            if tally := self._puzzle.tallies.affinity.get(stock.pods[0]):
                self._follow(stock, tally)
            for spread, tally in self._puzzle.tallies.spreads.get(stock.pods[0], ()):
                self._spread(stock, spread, tally)

    def _stock(self, pods: list[Pod]) -> _Stock:
        nodes = [node for node in self._nodes if not self._start.lasting_objection(pods[0], node)]
        stock = _Stock(pods, {node: self.program.variable(len(pods)) for node in nodes})
        self.program.require(dict.fromkeys(stock.on.values(), 1), len(pods), len(pods))
        return stock

    def _keep_together(self, batch: list[_Stock]) -> None:
        if len(batch) < 2:
            return
        count, wholes = len(batch[0].pods), []
        for node in batch[0].on:
            if all(node in stock.on for stock in batch):
                wholes.append(self.program.variable(count, cost=-self._split_cost))
                for stock in batch:
                    self.program.require({wholes[-1]: 1, stock.on[node]: -1}, most=0)
        if batch[0].pods[0].spread == "whole-node":
            self.program.require(dict.fromkeys(wholes, 1), least=count)

    def _even_out(self) -> None:
        fullest = self.program.variable(self._pod_count, cost=1)
        firsts = [batch[0] for batch in self._batches if batch[0].pods[0].pair]
        for node in self._nodes:
            row = {stock.on[node]: 1 for stock in firsts if node in stock.on}
            self.program.require(row | {fullest: -1}, most=-len(self._start.pairs[node]))

    def _fill(self, node: Node) -> None:
        here = {stock.on[node]: stock.pods[0] for stock in self._stocks if node in stock.on}
        for resource, free in self._start.free[node].items():
            if row := {x: pod.requests[resource] for x, pod in here.items() if pod.requests.get(resource)}:
                # Small whole numbers keep the solver's tolerance from overfilling a node.
                step = math.gcd(*row.values())
                row = {x: amount // step for x, amount in row.items()}
                if node.new:
                    self.program.require(row | {self._added[node]: -(free // step)}, most=0)
                else:
                    self.program.require(row, most=free // step)
        for port in {port for pod in here.values() for port in pod.rules.ports}:
            # Ports on two different addresses both clash with one on all addresses, but not with each other.
            rivals = {port, *(port._replace(address=any_address) for any_address in ("", "0.0.0.0"))}
            self.program.require({x: 1 for x, pod in here.items() if pod.rules.ports & rivals}, most=1)

    def _by_domain(self, stock: _Stock, key: str) -> dict[Domain, Row]:
        rows: dict[Domain, Row] = defaultdict(dict)
        for node, x in stock.on.items():
            if key in node.labels:
                rows[key, node.labels[key]][x] = 1
        return rows

    def _keep_apart(self, pods: list[Pod], key: str) -> None:
        twins: dict[frozenset[Pod], list[Pod]] = defaultdict(list)
        for pod in pods:
            if foes := frozenset(p for p in pods if p is not pod and self._puzzle.repel(pod, p, key)):
                twins[foes].append(pod)
        present: list[dict[Domain, int]] = []
        for alike in twins.values():
            present.append(defaultdict(lambda: self.program.variable(1)))
            for pod in alike:
                for domain, row in self._by_domain(self._stock_of[pod], key).items():
                    self.program.require(row | {present[-1][domain]: -1}, most=0)
        firsts = [alike[0] for alike in twins.values()]
        for clique in _cliques([{n for n, first in enumerate(firsts) if first in foes} for foes in twins]):
            for domain in dict.fromkeys(domain for number in clique for domain in present[number]):
                self.program.require({present[n][domain]: 1 for n in clique if domain in present[n]}, most=1)

    def _counted(self, tally: Tally, pods: list[Pod]) -> dict[Domain, Row]:
        rows: dict[Domain, Row] = defaultdict(dict)
        for stock in dict.fromkeys(self._stock_of[pod] for pod in pods if pod in self._stock_of):
            for node, x in stock.on.items():
                for domain in tally.domains(node):
                    rows[domain][x] = 1
        return rows

    def _follow(self, stock: _Stock, tally: Tally) -> None:
        pod, there = stock.pods[0], self._start.counts[tally]
        leaders = self._puzzle.tallies.leaders(pod)
        if pod in tally.members and not leaders and not any(there.values()):
            first = next(each for each in self._puzzle.moving if each in tally.members)
            if first is pod:
                return
            leaders = [first]
        counted = self._counted(tally, leaders)
        for key in tally.keys:
            for domain, row in self._by_domain(stock, key).items():
                if not there[domain]:
                    self.program.require(row | dict.fromkeys(counted[domain], -1), most=0)

    def _spread(self, stock: _Stock, spread: Spread, tally: Tally) -> None:
        there, counted = self._start.counts[tally], self._counted(tally, list(tally.members))
        plenty = self._pod_count + max(there.values(), default=0)
        if (tally, spread.min_domains) not in self._lowest:
            lowest = self.program.variable(plenty if len(there) >= spread.min_domains else 0)
            self._lowest[tally, spread.min_domains] = lowest
            for domain, count in there.items():
                self.program.require(counted[domain] | {lowest: -1}, least=-count)
            for node, added in self._added.items():
                for domain in set(tally.domains(node)) - there.keys():
                    self.program.require(counted[domain] | {lowest: -1, added: -plenty}, least=-plenty)
        lowest = self._lowest[tally, spread.min_domains]
        for domain, row in self._by_domain(stock, tally.keys[0]).items():
            used = self.program.variable(1)
            self.program.require(row | {used: -len(stock.pods)}, most=0)
            most = spread.max_skew - there[domain] + plenty
            self.program.require(counted[domain] | {lowest: -1, used: plenty}, most=most)

    def board(self, values: list[int]) -> Board:
        board = Board(self._puzzle, self._start.moved())
        for batch in self._batches:
            left = [{node: values[x] for node, x in stock.on.items() if values[x]} for stock in batch]
            whole = [node for node in left[0] for _ in range(min(each.get(node, 0) for each in left))]
            for stock, counts in zip(batch, left, strict=True):
                for node in whole:
                    counts[node] -= 1
                rest = [node for node, count in counts.items() for _ in range(count)]
                for pod, node in zip(stock.pods, whole + rest, strict=True):
                    board.add(pod, node)
        return board

    def forbid_refusals(self, board: Board) -> bool:
        """Rules out each set of pods that a kubelet refuses, wherever it would. False if there is none."""
        found = False
        for node, pods in board.pods.items():
            culprits = [pod for pod in pods if pod.governed and pod in self._stock_of]
            if not culprits or not self._refuses(node, culprits):
                continue
            found = True
            for pod in list(culprits):
                if len(culprits) > 1 and self._refuses(node, [p for p in culprits if p is not pod]):
                    culprits.remove(pod)
            alike = culprits
            if len({_sizes(pod) for pod in culprits}) == 1:
                alike = [pod for pod in self._stock_of if pod.governed and _sizes(pod) == _sizes(culprits[0])]
            for other in self._nodes:
                if self._refuses(other, culprits):
                    row = {on[other]: 1 for pod in alike if other in (on := self._stock_of[pod].on)}
                    self.program.require(row, most=len(culprits) - 1)
        return found

    def _refuses(self, node: Node, pods: list[Pod]) -> bool:
        return bool(self._puzzle.kubelet_objection(node, [*self._start.pods[node], *pods]))


def _sizes(pod: Pod) -> str:
    fields = ("initContainers", "containers")
    return repr([[(c.get("resources"), c.get("restartPolicy")) for c in pod.spec.get(f, ())] for f in fields])


def _cliques(neighbours: list[set[int]]) -> Iterator[set[int]]:
    """Cliques that cover every edge. One row for a clique bounds far better than one for each edge."""
    uncovered = [set(each) for each in neighbours]
    for vertex, open_edges in enumerate(uncovered):
        while open_edges:
            other = min(open_edges)
            clique, candidates = {vertex, other}, neighbours[vertex] & neighbours[other]
            while candidates:
                clique.add(joiner := min(candidates))
                candidates &= neighbours[joiner]
            for member in clique:
                uncovered[member] -= clique
            yield clique
