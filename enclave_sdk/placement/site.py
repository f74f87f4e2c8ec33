"""The cluster without the enclave: its nodes, and the pods of others that live on them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import EnclaveError, labels
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.text import natural
from enclave_sdk.placement.amounts import Amounts, add, amounts, live_requests
from enclave_sdk.placement.pods import HostPort, LabelIndex, host_ports
from enclave_sdk.placement.selectors import NAME_FIELD, ZONE, Labels, PodTerm, Taint, taints
from enclave_sdk.render import Rendering

CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
NOT_READY = Taint("node.kubernetes.io/not-ready", "", "NoSchedule")
UNHEALTHY = (NOT_READY.key, "node.kubernetes.io/unreachable")
"""The keys of the taints on a node that is down."""
DEFAULT_POD_LIMIT = 110

_ACCELERATOR = re.compile(r"/.*(gpu|tpu|neuron|gaudi|mig-)|gpu.*/")


def has_accelerator(resources: Amounts) -> bool:
    return any(value and "/" in name and _ACCELERATOR.search(name) for name, value in resources.items())


@dataclass(eq=False)
class Node:
    name: str
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    allocatable: Amounts
    others: Amounts = field(default_factory=dict)
    residents: list[Manifest] = field(default_factory=list)
    pool: str | None = None
    new: bool = False
    capacity: Amounts = field(default_factory=dict)
    like: str = ""
    """The node that a new one is modelled on."""

    def __post_init__(self) -> None:
        self.labels = self.labels | {NAME_FIELD: self.name}
        self.zone = self.labels.get(ZONE)
        self.accelerated = has_accelerator(self.allocatable)

    def host(self, pod: Manifest) -> None:
        self.residents.append(pod)
        add(self.others, live_requests(pod))
        self.others["pods"] = len(self.residents)

    def free(self) -> Amounts:
        return {name: value - self.others.get(name, 0) for name, value in self.allocatable.items()}

    @cached_property
    def ports(self) -> frozenset[HostPort]:
        return frozenset(port for pod in self.residents for port in host_ports(pod["spec"]))

    @cached_property
    def is_vacant(self) -> bool:
        """It runs nothing but what every node runs, and the cluster's own services."""
        return all(is_daemon(pod) or namespace_of(pod) == "kube-system" for pod in self.residents)


class Resident(NamedTuple):
    labels: Labels
    manifest: Manifest
    node: Node


def namespace_of(manifest: Manifest) -> str:
    return manifest["metadata"].get("namespace") or "default"


def labels_of(manifest: Manifest) -> dict[str, str]:
    return manifest["metadata"].get("labels") or {}


def is_daemon(pod: Manifest) -> bool:
    return any(
        owner["kind"] in ("DaemonSet", "Node") for owner in pod["metadata"].get("ownerReferences") or ()
    )


def is_finished(pod: Manifest) -> bool:
    return (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed")


class Site:
    def __init__(self, snapshot: Snapshot, rendering: Rendering) -> None:
        self.snapshot, self.namespace = snapshot, rendering.identity.namespace
        self.nodes: dict[str, Node] = {}
        self.own: list[Manifest] = []
        """The enclave's pods as the cluster has them, finished ones too. No node's load counts them."""
        self._namespaces = {self.namespace: rendering.namespace} | snapshot.named("Namespace")
        self._selected: dict[PodTerm, list[Resident]] = {}
        item: Manifest = {}
        try:
            for item in sorted(snapshot.of("Node"), key=lambda node: natural(node["metadata"]["name"])):
                self.nodes[item["metadata"]["name"]] = _node(item)
            for item in snapshot.of("Pod"):
                self._take_in(item, rendering.identity.id)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            what = f"{item.get('kind')} {item.get('metadata', {}).get('name')}"
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            remedy = "Give the object as kubectl prints it."
            raise EnclaveError.of("snapshot", f"{what} cannot be read: {cause}.", remedy) from None

    def _take_in(self, pod: Manifest, enclave: str) -> None:
        if labels_of(pod).get(labels.ID) == enclave and namespace_of(pod) == self.namespace:
            self.own.append(pod)
        elif not is_finished(pod):
            name = pod["spec"].get("nodeName") or (pod.get("status") or {}).get("nominatedNodeName")
            if node := self.nodes.get(name or ""):
                node.host(pod)

    def namespace_labels(self, name: str) -> dict[str, str]:
        known = labels_of(self._namespaces[name]) if name in self._namespaces else {}
        return known | {"kubernetes.io/metadata.name": name}

    def reaches_us(self, term: PodTerm) -> bool:
        return term.covers(self.namespace, self._own_labels)

    def residents(self) -> Iterator[Resident]:
        for node in self.nodes.values():
            yield from (Resident(labels_of(pod), pod, node) for pod in node.residents)

    def selected_by(self, term: PodTerm) -> list[Resident]:
        if term not in self._selected:
            self._selected[term] = [
                each
                for each in self._index.select(term.selector)
                if term.covers(namespace := namespace_of(each.manifest), self.namespace_labels(namespace))
            ]
        return self._selected[term]

    @cached_property
    def _own_labels(self) -> Labels:
        return self.namespace_labels(self.namespace)

    @cached_property
    def _index(self) -> LabelIndex[Resident]:
        return LabelIndex(self.residents())


def _node(manifest: Manifest) -> Node:
    spec, status = manifest.get("spec") or {}, manifest["status"]
    found = list(taints(spec.get("taints")))
    if spec.get("unschedulable"):
        found.append(CORDON)
    if any(
        each["type"] == "Ready" and each["status"] not in ("True", True)
        for each in status.get("conditions") or ()
    ):
        found.insert(0, NOT_READY)
    allocatable = {"pods": DEFAULT_POD_LIMIT} | amounts(status.get("allocatable") or status["capacity"])
    name, capacity = manifest["metadata"]["name"], allocatable | amounts(status.get("capacity"))
    return Node(name, labels_of(manifest), tuple(dict.fromkeys(found)), allocatable, capacity=capacity)
