"""A pod as the scheduler reads it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

from enclave_sdk.model.labels import Manifest
from enclave_sdk.placement import selectors
from enclave_sdk.placement.amounts import Amounts
from enclave_sdk.placement.selectors import (
    PREFERRED,
    REQUIRED,
    Labels,
    PodTerm,
    Selector,
    Spread,
    Tolerance,
    matches,
)
from enclave_sdk.render import Workload

_ANY_ADDRESS = ("", "0.0.0.0")


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str

    def clashes(self, other: "HostPort") -> bool:
        everywhere = self.address in _ANY_ADDRESS or other.address in _ANY_ADDRESS
        return self[:2] == other[:2] and (everywhere or self.address == other.address)


def host_ports(spec: Manifest) -> frozenset[HostPort]:
    sidecars = [each for each in spec.get("initContainers") or () if each.get("restartPolicy") == "Always"]
    source = "containerPort" if spec.get("hostNetwork") else "hostPort"
    return frozenset(
        HostPort(port[source], port.get("protocol") or "TCP", port.get("hostIP") or "")
        for container in (*sidecars, *(spec.get("containers") or ()))
        for port in container.get("ports") or ()
        if port.get(source)
    )


class Rules(NamedTuple):
    """Where a pod may go, apart from its size and its volumes."""

    nodes: tuple[Selector, ...]
    """A node must match one of them."""
    tolerances: frozenset[Tolerance]
    ports: frozenset[HostPort]
    affinity: tuple[PodTerm, ...]
    anti_affinity: tuple[PodTerm, ...]
    spreads: tuple[Spread, ...]
    preferences: tuple[tuple[int, Selector], ...]
    """Preferred node affinity, by weight."""

    def selects(self, labels: Labels) -> bool:
        return any(matches(selector, labels) for selector in self.nodes)

    def tolerates(self, taint: selectors.Taint) -> bool:
        return any(tolerance.covers(taint) for tolerance in self.tolerances)


def rules_of(spec: Manifest, namespace: str, labels: Labels) -> Rules:
    affinity = spec.get("affinity") or {}
    for_nodes = affinity.get("nodeAffinity") or {}
    selector = selectors.equal_to(spec.get("nodeSelector"))

    def required(kind: str) -> tuple[PodTerm, ...]:
        terms = (affinity.get(kind) or {}).get(REQUIRED) or ()
        return tuple(selectors.pod_term(term, namespace, labels) for term in terms)

    return Rules(
        tuple(selector | term for term in selectors.node_terms(for_nodes.get(REQUIRED))),
        selectors.tolerances(spec.get("tolerations")),
        host_ports(spec),
        required("podAffinity"),
        required("podAntiAffinity"),
        tuple(
            selectors.spread(each, namespace, labels)
            for each in spec.get("topologySpreadConstraints") or ()
            if each.get("whenUnsatisfiable") != "ScheduleAnyway"
        ),
        tuple(
            (each["weight"], selectors.node_term(each["preference"]))
            for each in for_nodes.get(PREFERRED) or ()
        ),
    )


def scoring_terms(spec: Manifest) -> Iterator[Manifest]:
    """The terms by which a pod raises or lowers its node's score for the pods that they select."""
    affinity = spec.get("affinity") or {}
    for kind in ("podAffinity", "podAntiAffinity"):
        yield from (each["podAffinityTerm"] for each in (affinity.get(kind) or {}).get(PREFERRED) or ())
    yield from (affinity.get("podAffinity") or {}).get(REQUIRED) or ()


class Hold(NamedTuple):
    """A claim whose volume is only within reach of some nodes."""

    claim: str
    nodes: tuple[Selector, ...]
    bound: bool


@dataclass(eq=False, slots=True)
class Pod:
    """One of the enclave's pods."""

    workload: Workload
    name: str
    labels: Labels
    spec: Manifest
    """As the API server would admit it, before any hint."""
    requests: Amounts
    rules: Rules
    pair: str | None
    spread: str
    cpu: int = 0
    """What its CPU request is raised to, to keep other pods off its node."""
    holds: tuple[Hold, ...] = ()
    governed: bool = False
    """A kubelet may refuse it."""
    rank: int = 0
    """Its required affinity is met by pods of lower rank."""
    repelled: frozenset[tuple[str, str]] = frozenset()
    """The domains, as label and value, that anti-affinity with pods outside the enclave closes to it."""

    @property
    def group(self) -> str:
        return self.pair or self.name

    @property
    def has_other_scheduler(self) -> bool:
        return bool(self.spec.get("schedulerName", "default-scheduler") != "default-scheduler")

    @property
    def field(self) -> str:
        instances = self.workload.instances
        return instances[0].field if len(instances) == 1 else instances[0].field.partition(".members.")[0]


class _Labelled(Protocol):
    @property
    def labels(self) -> Labels: ...


_T = TypeVar("_T", bound=_Labelled)


class LabelIndex(Generic[_T]):
    """Finds what a selector matches without trying everything, so that a term per pair stays cheap."""

    def __init__(self, items: Iterable[_T]) -> None:
        self._items = list(items)
        self._by_key: dict[str, dict[str, list[_T]]] = {}

    def select(self, selector: Selector) -> list[_T]:
        shortlists = [
            [self._by_value(each.key).get(value, []) for value in sorted(each.values)]
            for each in selector
            if each.operator == "In"
        ]
        shortest = min(shortlists, key=lambda lists: sum(map(len, lists)), default=[self._items])
        return [item for items in shortest for item in items if matches(selector, item.labels)]

    def _by_value(self, key: str) -> dict[str, list[_T]]:
        if key not in self._by_key:
            found = self._by_key[key] = defaultdict(list)
            for item in self._items:
                if key in item.labels:
                    found[item.labels[key]].append(item)
        return self._by_key[key]
