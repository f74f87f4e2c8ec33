"""The enclave's pods on nodes, as one attempt has put them, and the filters that depend on that."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from enclave_sdk.placement.admission import Admission, Arrival
from enclave_sdk.placement.amounts import Amounts, add
from enclave_sdk.placement.filters import Eligibility, Objection, meet_residents, standing_objection
from enclave_sdk.placement.pods import LabelIndex, Pod
from enclave_sdk.placement.selectors import Spread, matches
from enclave_sdk.placement.site import Node, Site
from enclave_sdk.placement.tallies import Domain, Tallies, Tally


class Puzzle:
    """What all attempts share: the pods, the nodes that exist or could be added, and the rules."""

    def __init__(
        self,
        site: Site,
        new_nodes: Sequence[Node],
        pods: Sequence[Pod],
        settled: Mapping[Pod, Node],
        admission: Admission | None,
    ) -> None:
        self.site, self.pods, self.settled, self.admission = site, pods, settled, admission
        self.nodes = [*site.nodes.values(), *new_nodes]
        self.index = LabelIndex(pods)
        self.swayed = meet_residents(site, pods, self.index)
        self.eligible = Eligibility(self.nodes)
        self.tallies = Tallies(site, self.nodes, pods, self.index)
        self.moving = sorted((pod for pod in pods if pod not in settled), key=lambda pod: pod.rank)
        """The pods that the scheduler has yet to bind."""
        self.repelling = {
            pod: terms for pod in pods if (terms := list(filter(site.reaches_us, pod.rules.anti_affinity)))
        }
        self.repelling_keys = sorted({term.topology for terms in self.repelling.values() for term in terms})

    def repel(self, one: Pod, other: Pod, key: str) -> bool:
        """Whether the two may not share a domain of the node label `key`."""
        for owner, target in ((one, other), (other, one)):
            for term in self.repelling.get(owner, ()):
                if term.topology == key and matches(term.selector, target.labels):
                    return True
        return False

    def kubelet_objection(self, node: Node, pods: Iterable[Pod]) -> str | None:
        arrivals = [Arrival(p.name, p.spec, self.settled.get(p) is node) for p in pods if p.governed]
        if not (self.admission and arrivals):
            return None
        return self.admission.objection(node.like if node.new else node.name, arrivals, node.new)


class Board:
    """Starts with the settled pods, and any that are given."""

    def __init__(self, puzzle: Puzzle, given: Mapping[Pod, Node] | None = None) -> None:
        self.puzzle = puzzle
        self.where: dict[Pod, Node] = {}
        self.free: dict[Node, Amounts] = {node: node.free() for node in puzzle.nodes}
        self.pods: dict[Node, list[Pod]] = {node: [] for node in puzzle.nodes}
        self.pairs: dict[Node, dict[str, int]] = {node: {} for node in puzzle.nodes}
        self.pairs_in_zone: Counter[str | None] = Counter()
        self.counts = {tally: Counter(tally.start) for tally in puzzle.tallies.all}
        self._in_domain: dict[Domain, list[Pod]] = defaultdict(list)
        for pod, node in (*puzzle.settled.items(), *(given or {}).items()):
            self.add(pod, node)

    def moved(self) -> dict[Pod, Node]:
        return {pod: node for pod, node in self.where.items() if pod not in self.puzzle.settled}

    def unplaced(self) -> list[Pod]:
        return [pod for pod in self.puzzle.moving if pod not in self.where]

    def added_nodes(self) -> list[Node]:
        return [node for node, pods in self.pods.items() if node.new and pods]

    def add(self, pod: Pod, node: Node) -> None:
        if node.new and not self.pods[node]:
            for tally, counts in self.counts.items():
                if tally.nodes is not None:
                    counts.update(dict.fromkeys(tally.domains(node), 0))
        self.where[pod] = node
        self.pods[node].append(pod)
        for domain in self._repelling_domains(node):
            self._in_domain[domain].append(pod)
        self._count(pod, node, 1)

    def remove(self, pod: Pod) -> None:
        node = self.where.pop(pod)
        self.pods[node].remove(pod)
        for domain in self._repelling_domains(node):
            self._in_domain[domain].remove(pod)
        self._count(pod, node, -1)

    def _count(self, pod: Pod, node: Node, step: int) -> None:
        add(self.free[node], pod.requests, -step)
        if pod.pair:
            pairs = self.pairs[node]
            before = len(pairs)
            if members := pairs.pop(pod.pair, 0) + step:
                pairs[pod.pair] = members
            self.pairs_in_zone[node.zone] += len(pairs) - before
        for tally in self.puzzle.tallies.counting.get(pod, ()):
            for domain in tally.domains(node):
                self.counts[tally][domain] += step

    def _repelling_domains(self, node: Node) -> list[Domain]:
        return [(key, node.labels[key]) for key in self.puzzle.repelling_keys if key in node.labels]

    def shortage(self, requests: Amounts, node: Node) -> str | None:
        free = self.free[node]
        for resource, amount in requests.items():
            if amount and amount > free.get(resource, 0):
                return resource
        return None

    def lasting_objection(self, pod: Pod, node: Node) -> Objection | None:
        """One that no further pod can lift."""
        if node not in self.puzzle.eligible.of(pod):
            return standing_objection(pod, node)
        for key, value in self._repelling_domains(node):
            if any(self.puzzle.repel(pod, other, key) for other in self._in_domain[key, value]):
                return Objection("repelled", key)
        if resource := self.shortage(pod.requests, node):
            return Objection("room", resource)
        for port in pod.rules.ports:
            if any(port.clashes(taken) for other in self.pods[node] for taken in other.rules.ports):
                return Objection("port", port)
        if pod.governed and (reason := self.puzzle.kubelet_objection(node, [*self.pods[node], pod])):
            return Objection("kubelet", reason)
        return None

    def objection(self, pod: Pod, node: Node, *, skew: bool = True) -> Objection | None:
        """What the scheduler, or then the kubelet, would say if the pod came next."""
        if lasting := self.lasting_objection(pod, node):
            return lasting
        if tally := self.puzzle.tallies.affinity.get(pod):
            counts = self.counts[tally]
            is_first = pod in tally.members and not any(counts.values())
            if not is_first and not all(counts[domain] for domain in tally.domains(node)):
                return Objection("affinity", tally.keys[0])
        for spread, tally in self.puzzle.tallies.spreads.get(pod, ()) if skew else ():
            if self._skew(spread, tally, node) + (pod in tally.members) > spread.max_skew:
                return Objection("skew", spread)
        return None

    def _skew(self, spread: Spread, tally: Tally, node: Node) -> int:
        counts = self.counts[tally]
        lowest = min(counts.values()) if len(counts) >= spread.min_domains else 0
        return counts[tally.keys[0], node.labels[tally.keys[0]]] - lowest

    def skewed(self) -> list[Pod]:
        """Pods that their spread constraints would turn away, were they the last to arrive."""
        return [
            pod
            for pod, spreads in self.puzzle.tallies.spreads.items()
            if pod in self.where and pod not in self.puzzle.settled
            if any(self._skew(each, tally, self.where[pod]) > each.max_skew for each, tally in spreads)
        ]

    def is_sound(self) -> bool:
        """Whether every pod has a node, and all rules hold on a fresh replay."""
        replay = Board(self.puzzle)
        for pod in self.puzzle.moving:
            if pod not in self.where or replay.objection(pod, self.where[pod], skew=False):
                return False
            replay.add(pod, self.where[pod])
        return not replay.skewed()
