"""Kubernetes' selectors, terms and tolerations, as hashable values that can be matched."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from enclave_sdk.model.labels import Manifest

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NAME_FIELD = " name"
"""A node's name is kept among its labels, under a key that no label can have."""

Labels = Mapping[str, str]


class Requirement(NamedTuple):
    key: str
    operator: str
    values: frozenset[str] = frozenset()

    def holds(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        numbers = [int(text) for text in (value or "", *self.values) if re.fullmatch(r"[-+]?[0-9]+", text)]
        if len(self.values) != 1 or len(numbers) != 2:
            return False
        return numbers[0] > numbers[1] if self.operator == "Gt" else numbers[0] < numbers[1]

    def __str__(self) -> str:
        key = "name" if self.key == NAME_FIELD else self.key
        if self.operator == "In" and len(self.values) == 1:
            return f"{key}={min(self.values)}"
        return f"{key} {self.operator} {','.join(sorted(self.values))}".rstrip()


Selector = frozenset[Requirement]
NOTHING: Selector = frozenset([Requirement("", "In")])


def matches(selector: Selector, labels: Labels) -> bool:
    for requirement in selector:  # noqa: SIM110 - the planner's innermost loop; all() takes twice as long.
        if not requirement.holds(labels):
            return False
    return True


def describe(selector: Selector) -> str:
    return " and ".join(sorted(map(str, selector)))


def equal_to(labels: Labels | None) -> Selector:
    return frozenset(Requirement(key, "In", frozenset([value])) for key, value in (labels or {}).items())


def _expressions(expressions: Iterable[Manifest] | None, key: str = "") -> Selector:
    return frozenset(
        Requirement(key or each["key"], each["operator"], frozenset(each.get("values") or ()))
        for each in expressions or ()
    )


def label_selector(selector: Manifest | None) -> Selector:
    if selector is None:
        return NOTHING
    return equal_to(selector.get("matchLabels")) | _expressions(selector.get("matchExpressions"))


def node_term(term: Manifest) -> Selector:
    fields = _expressions(term.get("matchFields"), NAME_FIELD)
    return _expressions(term.get("matchExpressions")) | fields or NOTHING


def node_terms(selector: Manifest | None) -> tuple[Selector, ...]:
    """Alternatives, of which a node must match one."""
    return tuple(map(node_term, selector.get("nodeSelectorTerms") or ())) if selector else (frozenset(),)


class PodTerm(NamedTuple):
    """Some pods, and the node label whose values make the domains that they are counted in."""

    selector: Selector
    topology: str
    namespaces: frozenset[str]
    namespace_selector: Selector | None = None

    def covers(self, namespace: str, namespace_labels: Labels) -> bool:
        if namespace in self.namespaces:
            return True
        return self.namespace_selector is not None and matches(self.namespace_selector, namespace_labels)


def pod_term(term: Manifest, namespace: str, labels: Labels) -> PodTerm:
    """An affinity term or a spread constraint, as it reads for the pod that declares it."""
    selector = label_selector(term.get("labelSelector")) | {
        Requirement(key, operator, frozenset([labels[key]]))
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in term.get(field) or ()
        if key in labels
    }
    named = frozenset(term.get("namespaces") or ())
    if term.get("namespaceSelector") is None:
        return PodTerm(selector, term["topologyKey"], named or frozenset([namespace]))
    return PodTerm(selector, term["topologyKey"], named, label_selector(term["namespaceSelector"]))


class Spread(NamedTuple):
    """A topology spread constraint that is enforced."""

    term: PodTerm
    max_skew: int
    min_domains: int
    honours_affinity: bool
    honours_taints: bool


def spread(constraint: Manifest, namespace: str, labels: Labels) -> Spread:
    return Spread(
        pod_term(constraint, namespace, labels),
        constraint["maxSkew"],
        constraint.get("minDomains") or 1,
        constraint.get("nodeAffinityPolicy") != "Ignore",
        constraint.get("nodeTaintsPolicy") == "Honor",
    )


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Tolerance(NamedTuple):
    """An empty key or effect, and a value of None, match anything."""

    key: str
    value: str | None
    effect: str

    def covers(self, taint: Taint) -> bool:
        return (
            self.key in ("", taint.key)
            and self.effect in ("", taint.effect)
            and self.value in (None, taint.value)
        )


def taints(listed: Iterable[Manifest] | None) -> tuple[Taint, ...]:
    return tuple(Taint(each["key"], each.get("value") or "", each["effect"]) for each in listed or ())


def tolerances(listed: Iterable[Manifest] | None) -> frozenset[Tolerance]:
    return frozenset(
        Tolerance(
            each.get("key") or "",
            None if each.get("operator") == "Exists" else each.get("value") or "",
            each.get("effect") or "",
        )
        for each in listed or ()
    )
