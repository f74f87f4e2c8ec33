"""The scheduler's filters whose answer does not depend on where the enclave's other pods go."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

from enclave_sdk.placement.pods import LabelIndex, Pod, rules_of, scoring_terms
from enclave_sdk.placement.selectors import PodTerm, matches, pod_term
from enclave_sdk.placement.site import Node, Site, namespace_of

Cause = Literal[
    "taint",
    "selector",
    "volume",
    "occupied",
    "port",
    "topology",
    "repelled",
    "room",
    "affinity",
    "skew",
    "kubelet",
]


class Objection(NamedTuple):
    """Why a node does not take a pod."""

    cause: Cause
    subject: Any = None


def standing_objection(pod: Pod, node: Node) -> Objection | None:
    rules = pod.rules
    for taint in node.taints:
        if taint.effect != "PreferNoSchedule" and not rules.tolerates(taint):
            return Objection("taint", taint)
    if not rules.selects(node.labels):
        return Objection("selector")
    for hold in pod.holds:
        if not any(matches(selector, node.labels) for selector in hold.nodes):
            return Objection("volume", hold)
    for resource, amount in pod.requests.items():
        if amount and not node.allocatable.get(resource):
            return Objection("room", resource)
    if pod.spread == "whole-node" and not node.is_vacant:
        return Objection("occupied")
    for port in rules.ports:
        if any(map(port.clashes, node.ports)):
            return Objection("port", port)
    for key in _topologies(pod):
        if key not in node.labels:
            return Objection("topology", key)
    if pod.repelled and not pod.repelled.isdisjoint(node.labels.items()):
        return Objection("repelled")
    return None


def _topologies(pod: Pod) -> tuple[str, ...]:
    return tuple(term.topology for term in (*pod.rules.affinity, *(each.term for each in pod.rules.spreads)))


class Eligibility:
    """The nodes that each pod could go to if they were empty. Pods that are alike share one answer."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self._kinds: dict[Hashable, int] = {}
        self._kind_of: dict[Pod, int] = {}
        self._eligible: list[dict[Node, None]] = []
        self._plain: dict[int, bool] = {}

    def kind(self, pod: Pod) -> int:
        if pod not in self._kind_of:
            rules = pod.rules
            key = (
                *(rules.nodes, rules.tolerances, rules.ports, _topologies(pod), pod.repelled),
                tuple(hold.nodes for hold in pod.holds),
                frozenset(name for name, amount in pod.requests.items() if amount),
                pod.spread == "whole-node",
            )
            self._kind_of[pod] = self._kinds.setdefault(key, len(self._kinds))
            if len(self._kinds) > len(self._eligible):
                self._eligible.append({n: None for n in self._nodes if not standing_objection(pod, n)})
        return self._kind_of[pod]

    def of(self, pod: Pod) -> dict[Node, None]:
        """An ordered set."""
        return self._eligible[self.kind(pod)]

    def has_plain_node(self, pod: Pod) -> bool:
        """Whether it could go to a node that has no GPU or the like."""
        kind = self.kind(pod)
        if kind not in self._plain:
            self._plain[kind] = any(not node.accelerated for node in self._eligible[kind])
        return self._plain[kind]


def meet_residents(site: Site, pods: Sequence[Pod], index: LabelIndex[Pod]) -> set[Pod]:
    """Marks the domains that others' pods close to ours. Returns ours whose scores those pods sway."""
    closed: dict[PodTerm, set[tuple[str, str]]] = defaultdict(set)
    swaying: set[PodTerm] = set()
    for labels, manifest, node in site.residents():
        affinity = manifest["spec"].get("affinity") or {}
        if "podAffinity" in affinity or "podAntiAffinity" in affinity:
            spec, namespace = manifest["spec"], namespace_of(manifest)
            for term in rules_of({"affinity": affinity}, namespace, labels).anti_affinity:
                closed[term] |= _domains(term, [node])
            swaying.update(pod_term(term, namespace, labels) for term in scoring_terms(spec))
    for term, domains in closed.items():
        if site.reaches_us(term):
            for pod in index.select(term.selector):
                pod.repelled |= domains
    avoided: dict[PodTerm, set[tuple[str, str]]] = {}
    for pod in pods:
        for term in pod.rules.anti_affinity:
            if term not in avoided:
                avoided[term] = _domains(term, [each.node for each in site.selected_by(term)])
            pod.repelled |= avoided[term]
    return {pod for term in swaying if site.reaches_us(term) for pod in index.select(term.selector)}


def _domains(term: PodTerm, nodes: list[Node]) -> set[tuple[str, str]]:
    return {(term.topology, node.labels[term.topology]) for node in nodes if term.topology in node.labels}
