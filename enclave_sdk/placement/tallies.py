"""Which pods each affinity rule and spread constraint counts, worked out once for all attempts."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from enclave_sdk.cluster.inventory import is_terminating
from enclave_sdk.placement.pods import LabelIndex, Pod
from enclave_sdk.placement.selectors import PodTerm, Spread
from enclave_sdk.placement.site import Node, Site

Domain = tuple[str, str]
"""A node label and its value."""


@dataclass(eq=False)
class Tally:
    keys: tuple[str, ...]
    members: dict[Pod, None]
    """The enclave's pods that it counts."""
    start: Counter[Domain]
    """What it counts of other pods. A spread lists its empty domains too."""
    nodes: set[Node] | None = None
    """A spread counts on these nodes alone."""

    def domains(self, node: Node) -> list[Domain]:
        if self.nodes is not None and node not in self.nodes:
            return []
        return [(key, node.labels[key]) for key in self.keys if key in node.labels]


class Tallies:
    def __init__(
        self, site: Site, nodes: Sequence[Node], pods: Sequence[Pod], index: LabelIndex[Pod]
    ) -> None:
        self._site, self._nodes, self._index = site, nodes, index
        self._made: dict[Hashable, Tally] = {}
        self._counted: dict[Hashable, set[Node]] = {}
        self.affinity = {pod: self._affinity(pod.rules.affinity) for pod in pods if pod.rules.affinity}
        self.spreads = {
            pod: [(each, self._spread(pod, each)) for each in pod.rules.spreads]
            for pod in pods
            if pod.rules.spreads
        }
        self.all = list(self._made.values())
        self.counting: dict[Pod, list[Tally]] = defaultdict(list)
        for tally in self.all:
            for pod in tally.members:
                self.counting[pod].append(tally)
        self._rank()

    def leaders(self, pod: Pod) -> list[Pod]:
        """The enclave's pods that can be there before it, and meet its affinity."""
        return [each for each in self.affinity[pod].members if each.rank < pod.rank]

    def _ours(self, term: PodTerm) -> list[Pod]:
        return self._index.select(term.selector) if self._site.reaches_us(term) else []

    def _affinity(self, terms: tuple[PodTerm, ...]) -> Tally:
        """Only pods that match every term count."""
        if terms not in self._made:
            ours = set.intersection(*(set(self._ours(term)) for term in terms))
            theirs = set.intersection(*({id(each) for each in self._site.selected_by(t)} for t in terms))
            keys = tuple(dict.fromkeys(term.topology for term in terms))
            members = dict.fromkeys(pod for pod in self._ours(terms[0]) if pod in ours)
            tally = self._made[terms] = Tally(keys, members, Counter())
            for each in self._site.selected_by(terms[0]):
                if id(each) in theirs:
                    tally.start.update(tally.domains(each.node))
        return self._made[terms]

    def _spread(self, pod: Pod, spread: Spread) -> Tally:
        rules, term = pod.rules, spread.term
        keys = frozenset(each.term.topology for each in rules.spreads)
        scope = (
            keys,
            rules.nodes if spread.honours_affinity else None,
            rules.tolerances if spread.honours_taints else None,
        )
        if scope not in self._counted:
            self._counted[scope] = {node for node in self._nodes if _counts_on(node, pod, spread, keys)}
        if (term, scope) not in self._made:
            # The scheduler counts nothing for an empty selector.
            members = dict.fromkeys(self._ours(term) if term.selector else ())
            tally = self._made[term, scope] = Tally(
                (term.topology,), members, Counter(), self._counted[scope]
            )
            tally.start.update({d: 0 for node in self._nodes if not node.new for d in tally.domains(node)})
            for each in self._site.selected_by(term) if term.selector else ():
                if not is_terminating(each.manifest):
                    tally.start.update(tally.domains(each.node))
        return self._made[term, scope]

    def _rank(self) -> None:
        """Orders pods so that each follows one that it needs. Those that wait in a circle come last."""
        waiting = dict(self.affinity)
        rank = 0
        while waiting:
            rank += 1
            met = {
                tally
                for tally in set(waiting.values())
                if tally.start or any(each not in waiting for each in tally.members)
            }
            # The first of some pods that select themselves may go anywhere.
            ready = [pod for pod, tally in waiting.items() if tally in met] or [
                pod for pod, tally in waiting.items() if pod in tally.members
            ]
            for pod in ready or list(waiting):
                pod.rank = rank
                del waiting[pod]


def _counts_on(node: Node, pod: Pod, spread: Spread, keys: frozenset[str]) -> bool:
    barring = (taint for taint in node.taints if taint.effect != "PreferNoSchedule")
    return (
        keys <= node.labels.keys()
        and (not spread.honours_affinity or pod.rules.selects(node.labels))
        and (not spread.honours_taints or all(map(pod.rules.tolerates, barring)))
    )
