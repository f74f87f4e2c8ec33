"""Finds a node for every pod: by dealing first, by the solver if that fails, and then with new nodes."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, get_args

from enclave_sdk.placement.amounts import total_of
from enclave_sdk.placement.board import Board, Puzzle
from enclave_sdk.placement.bounds import is_hopeless
from enclave_sdk.placement.exact import solve
from enclave_sdk.placement.greedy import Dealer, Manner, Unit, units_of
from enclave_sdk.placement.plan import Verdict
from enclave_sdk.placement.pods import Pod
from enclave_sdk.placement.site import Node

_SECONDS_TO_MEND = 1


class Outcome(NamedTuple):
    verdict: Verdict
    start: Board
    """Before the search: the pods that stay where they were."""
    board: Board
    """If nothing fits, as far as dealing came."""

    @property
    def fits(self) -> bool:
        return self.verdict in ("fits", "scale-up")


def search(puzzle: Puzzle, homes: Mapping[Pod, Node], seconds: float) -> Outcome:
    """A pod stays at its home if that node still takes it."""
    deadline = time.monotonic() + seconds
    start = _at_home(puzzle, homes)
    verdict: Verdict = "does-not-fit"
    can_add = any(node.new for node in puzzle.nodes)
    for adding in (False, True) if can_add else (False,):
        if is_hopeless(start, may_add_nodes=adding):
            verdict = "does-not-fit"
            continue
        left = max(deadline - time.monotonic(), 0) / (2 if can_add and not adding else 1)
        dealt = _best_deal(start, adding)
        found = _mended(start, dealt, left, adding) if dealt else solve(start, left, may_add_nodes=adding)
        if isinstance(found, Board):
            return Outcome("scale-up" if found.added_nodes() else "fits", start, found)
        verdict = found
    return Outcome(verdict, start, _deal(start, "round-robin", can_add))


def rebalanced(puzzle: Puzzle, homes: Mapping[Pod, Node], seconds: float) -> Outcome:
    """As even as a first plan would be, with as many pairs as possible left where they are."""
    fresh = search(puzzle, {}, seconds)
    if not fresh.fits:
        return fresh
    quota = Counter({node: len(pairs) for node, pairs in fresh.board.pairs.items()})
    staying: dict[Pod, Node] = {}
    # Pairs that a volume holds have the first claim on their node.
    for unit in sorted(units_of(puzzle, puzzle.moving), key=lambda unit: not any(pod.holds for pod in unit)):
        home = homes.get(unit[0])
        if home and all(homes.get(pod) is home for pod in unit) and (quota[home] > 0 or not unit[0].pair):
            quota[home] -= bool(unit[0].pair)
            staying |= dict.fromkeys(unit, home)
    gentle = search(puzzle, staying, seconds)
    return gentle if gentle.fits and _cost(gentle.board) <= _cost(fresh.board) else fresh


def _at_home(puzzle: Puzzle, homes: Mapping[Pod, Node]) -> Board:
    board = Board(puzzle)
    for pod in puzzle.moving:
        if pod in homes and not board.objection(pod, homes[pod], skew=False):
            board.add(pod, homes[pod])
    for pod in board.skewed():
        board.remove(pod)
    return board


def _deal(start: Board, manner: Manner, adding: bool) -> Board:
    return Dealer(Board(start.puzzle, start.moved()), manner, may_add_nodes=adding).deal()


def _best_deal(start: Board, adding: bool) -> Board | None:
    best = None
    for manner in get_args(Manner):
        if best and manner == "one-by-one":
            break
        board = _deal(start, manner, adding)
        # Without rules that count pods, what dealing checked one pod at a time holds for them all.
        if board.is_sound() if start.puzzle.tallies.all else not board.unplaced():
            best = min(best or board, board, key=_cost)
            if _cost(best) <= _cost(start):
                break
    return best


def _mended(start: Board, dealt: Board, seconds: float, adding: bool) -> Board:
    """If dealing split a pair that some node could hold, the solver has a moment to do better."""
    split = set(split_pairs(dealt))
    for unit in units_of(start.puzzle, start.unplaced()):
        if unit[0].group in split and len(unit) > 1 and _could_be_whole(start, unit):
            solved = solve(start, min(seconds, _SECONDS_TO_MEND), may_add_nodes=adding)
            return min(dealt, solved, key=_cost) if isinstance(solved, Board) else dealt
    return dealt


def _could_be_whole(start: Board, unit: Unit) -> bool:
    need, eligible = total_of(pod.requests for pod in unit), start.puzzle.eligible
    shared = (node for node in eligible.of(unit[0]) if all(node in eligible.of(pod) for pod in unit))
    return any(not start.shortage(need, node) for node in shared)


def _cost(board: Board) -> tuple[int, int]:
    return len(board.added_nodes()), len(split_pairs(board))


def split_pairs(board: Board) -> list[str]:
    """Those that would rather be together."""
    units = units_of(board.puzzle, board.where)
    return [unit[0].group for unit in units if len({board.where[pod] for pod in unit}) > 1]
