"""Turns a finished board into hints, changing no hint that can stay."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from enclave_sdk.model.layout import shorten
from enclave_sdk.placement.board import Board
from enclave_sdk.placement.firmness import SAMPLED, could_strand, loose_pods
from enclave_sdk.placement.hints import Hint
from enclave_sdk.placement.history import History
from enclave_sdk.placement.numa.demand import demand_of
from enclave_sdk.placement.pods import Pod
from enclave_sdk.placement.selectors import HOSTNAME
from enclave_sdk.placement.site import Node
from enclave_sdk.placement.words import counted, some_of


def repinned(hint: Hint, pin: bool | None) -> Hint:
    if pin and hint.node:
        return hint._replace(pin="asked")
    return hint._replace(pin=None) if pin is False or hint.pin == "asked" else hint


class Hinter:
    def __init__(self, board: Board, history: History, pin: bool | None, rebalance: bool) -> None:
        self._board, self._history, self._pin, self._rebalance = board, history, pin, rebalance
        self._hostnames = Counter(node.labels.get(HOSTNAME) for node in board.puzzle.nodes)
        self._hints: dict[Pod, Hint] = {}
        self._fresh: set[Pod] = set()
        self._mixed: set[Node] = set()
        for node, pods in board.pods.items():
            self._hint_node(node, pods)
        self.notices = list(self._harden())
        self.hints = {
            pod.name: repinned(hint._replace(cpu=pod.cpu), pin) for pod, hint in self._hints.items()
        }

    def _kept(self, pod: Pod, node: Node) -> Hint | None:
        if (old := self._history.hints.get(pod.name)) is None:
            return None
        runs_on = self._history.node_of(pod.name)
        if self._history.may_be_done(pod):
            return old
        if runs_on is node:
            # A pin on any other node would move it.
            return None if old.node not in (None, node.name) and repinned(old, self._pin).pin else old
        if runs_on:
            return None
        awaits_new_node = old.node is None and old.slot is not None and not self._rebalance
        return old if old.node == node.name or awaits_new_node else None

    def _hint_node(self, node: Node, pods: list[Pod]) -> None:
        kept = {pod: hint for pod in pods if (hint := self._kept(pod, node)) is not None}
        hostname = node.labels.get(HOSTNAME)
        if self._hostnames[hostname] > 1:
            hostname = None
        # Newcomers take the slot of those who are there, which is not the node's own if it came by scale-up.
        slots = Counter(hint.slot for hint in kept.values() if hint.slot)
        guarded = [hint.slot for hint in kept.values() if hint.guarded]
        slot = (
            guarded[0]
            if guarded
            else max(slots, key=slots.__getitem__, default=hostname or shorten(node.name))
        )
        if slots.keys() - {slot}:
            self._mixed.add(node)
        fresh = Hint(slot=slot) if node.new else Hint(node.name, hostname, slot)
        self._hints |= kept
        for pod in pods:
            if pod not in kept:
                old = self._history.hints.get(pod.name, Hint())
                # It has strayed, and only a changed template brings it back.
                turn = old.turn + (old.node == node.name)
                self._hints[pod] = fresh._replace(guarded=pod.governed, turn=turn)
                self._fresh.add(pod)

    def _harden(self) -> Iterator[str]:
        board = self._board
        if not self._fresh or self._pin:
            return
        staying = {pod.name: node for pod, node in board.where.items()}
        risks = loose_pods(board, self._mixed, self._history.leaving(staying))
        risks = {pod: why for pod, why in risks.items() if pod in self._fresh and self._hints[pod].node}
        # A pinned pod that an overflowing one displaced could never trigger a scale-up.
        at_stake = bool(risks) and not board.added_nodes() and could_strand(board)
        needed = (risks if at_stake else {}) | dict.fromkeys(
            self._refused_elsewhere(), "a kubelet elsewhere would refuse them"
        )
        for why, names in _by_reason(needed).items():
            if self._pin is False:
                yield f"With pin=False, some pod may find no room: {names} may stray from the plan, as {why}."
            else:
                yield f"Pinned to their nodes, because the fit depends on it and {why}: {names}."
        if self._pin is None:
            self._hints |= {pod: self._hints[pod]._replace(pin="needed") for pod in needed}
        for why, names in _by_reason({pod: why for pod, why in risks.items() if pod not in needed}).items():
            effect = (
                "Many hints will go unseen, and pairs may be split" if why == SAMPLED else "Hints may lose"
            )
            yield (
                f"{effect}, as {why}: {names}. Placement(pin=True) requires the planned nodes, "
                'and together="strict" keeps a pair whole.'
            )

    def _refused_elsewhere(self) -> Iterator[Pod]:
        """Guarded pods of one slot may meet on any node, beside those that carry no guard."""
        board, puzzle = self._board, self._board.puzzle
        unguarded = {
            n: [p for p in pods if p.governed and not self._hints[p].guarded]
            for n, pods in board.pods.items()
        }
        # Pods that ask alike are refused alike, so each node is asked once for each such set.
        refusing: dict[object, list[Node]] = {}
        for node, pods in board.pods.items():
            governed = [pod for pod in pods if pod.governed]
            asked = tuple(sorted(demand_of(pod.spec) for pod in governed))
            for pod in governed:
                if pod in self._fresh and not node.new:
                    if (key := (asked, puzzle.eligible.kind(pod))) not in refusing:
                        refusing[key] = [
                            each
                            for each in puzzle.eligible.of(pod)
                            if puzzle.kubelet_objection(each, list(dict.fromkeys(governed + unguarded[each])))
                        ]
                    if any(each is not node for each in refusing[key]):
                        yield pod


def _by_reason(pods: dict[Pod, str]) -> dict[str, str]:
    names: dict[str, list[str]] = defaultdict(list)
    for pod, why in pods.items():
        names[why].append(pod.name)
    return {why: some_of(some) if len(some) < 5 else counted(len(some), "pod") for why, some in names.items()}
