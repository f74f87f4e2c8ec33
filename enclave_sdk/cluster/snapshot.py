"""What the planner knows of a cluster: its objects by kind, read live or from a file."""

import gc
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from enclave_sdk.cluster.object_files import read_objects
from enclave_sdk.cluster.redaction import AUTOSCALER_STATUS, redact
from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.labels import Manifest

if TYPE_CHECKING:
    from enclave_sdk.cluster.client import Cluster

_COVERAGE = "SnapshotCoverage"
_DEFAULT_CLASS = [f"storageclass.{stage}kubernetes.io/is-default-class" for stage in ("", "beta.")]
_HOW = "Save one with `kubectl get nodes,pods -A -o json > cluster.json`."


class Snapshot:
    """A kind is known if the snapshot holds one of it, or if it was `listed` and there were none."""

    def __init__(
        self,
        items: Iterable[Manifest],
        *,
        listed: Iterable[str] = (),
        unreadable: Iterable[str] = (),
        unserved: Iterable[str] = (),
    ) -> None:
        self._by_kind: dict[str, list[Manifest]] = defaultdict(list)
        for item in items:
            self._by_kind[item["kind"]].append(item)
        coverage = self._by_kind.pop(_COVERAGE, [{}])[0]
        self.unreadable = frozenset((*unreadable, *coverage.get("unreadable", ())))
        """The kinds that we had no right to list."""
        self.unserved = frozenset((*unserved, *coverage.get("unserved", ())))
        """Kinds that an enclave may need, and that the cluster is known to lack."""
        self.known = {*self._by_kind, *listed, *coverage.get("listed", ())} - self.unreadable

    def of(self, kind: str, namespace: str | None = None) -> list[Manifest]:
        items = self._by_kind.get(kind, [])
        if namespace is None:
            return items
        return [item for item in items if item["metadata"].get("namespace", "default") == namespace]

    def named(self, kind: str, namespace: str | None = None) -> dict[str, Manifest]:
        return {item["metadata"]["name"]: item for item in self.of(kind, namespace)}

    def knows(self, kind: str) -> bool:
        """Whether an empty `of(kind)` means that the cluster has none."""
        return kind in self.known

    @property
    def items(self) -> list[Manifest]:
        return [item for items in self._by_kind.values() for item in items]

    @property
    def default_storage_class(self) -> Manifest | None:
        """Of several defaults, Kubernetes takes the newest."""
        defaults = [
            each
            for each in self.of("StorageClass")
            if any((each["metadata"].get("annotations") or {}).get(key) == "true" for key in _DEFAULT_CLASS)
        ]
        return max(defaults, key=lambda each: str(each["metadata"].get("creationTimestamp")), default=None)

    @property
    def has_storage(self) -> bool:
        """False only if the cluster is known to have no default storage class."""
        return self.default_storage_class is not None or not self.knows("StorageClass")

    def redacted(self) -> list[Manifest]:
        """Items that give the same plan, and hold no secret, variable, argument or free-form annotation."""
        coverage = {
            "apiVersion": "enclave-sdk/v1",
            "kind": _COVERAGE,
            "metadata": {"name": "coverage"},
            "listed": sorted(self.known),
            "unreadable": sorted(self.unreadable),
            "unserved": sorted(self.unserved),
        }
        return [*filter(None, map(redact, self.items)), coverage]


_CLUSTER_WIDE = (
    ("v1", "Node"),
    ("v1", "Namespace"),
    ("v1", "PersistentVolume"),
    ("storage.k8s.io/v1", "StorageClass"),
    ("storage.k8s.io/v1", "CSINode"),
    ("storage.k8s.io/v1", "CSIDriver"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
    ("karpenter.sh/v1", "NodePool"),
    ("topology.node.k8s.io/v1alpha2", "NodeResourceTopology"),
)
_IN_ALL_NAMESPACES = (("v1", "Pod"), ("apps/v1", "DaemonSet"), ("config.nri/v1alpha1", "BalloonsPolicy"))
_IN_OUR_NAMESPACE = (
    ("v1", "PersistentVolumeClaim"),
    ("v1", "ResourceQuota"),
    ("v1", "LimitRange"),
    ("batch/v1", "Job"),
)
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


def take_snapshot(cluster: "Cluster", namespace: str | None) -> Snapshot:
    """For an enclave in `namespace`, or with None in any. A kind that we may not list is marked so."""
    from enclave_sdk.cluster.client import Forbidden, NotFound
    from enclave_sdk.cluster.kinds import Kind

    own = namespace or cluster.access.namespace or "default"
    unreadable: set[str] = set()
    unserved: set[str] = set()

    def read(kind: Kind) -> list[Manifest]:
        if kind.name == "PodGroup":
            try:
                cluster.call("GET", kind.path(own), {"limit": 1})
            except NotFound:
                unserved.add(kind.name)
            return []
        if kind.name == "ConfigMap":
            return list(filter(None, [cluster.get(kind, AUTOSCALER_STATUS, "kube-system")]))
        where = namespace if (kind.api_version, kind.name) in _IN_OUR_NAMESPACE else None
        return cluster.list(kind, where, fields=_UNFINISHED if kind.name == "Pod" else "")

    def read_our_own(kind: Kind) -> list[Manifest]:
        if kind.name == "Namespace":
            return list(filter(None, [cluster.get(kind, own)]))
        if (kind.api_version, kind.name) in _IN_OUR_NAMESPACE and not namespace:
            return cluster.list(kind, own)
        return cluster.list(kind, own, fields=_UNFINISHED) if kind.name == "Pod" else []

    def read_permitted(kind: Kind) -> list[Manifest]:
        for attempt in (read, read_our_own):
            try:
                return [{"apiVersion": kind.api_version, "kind": kind.name} | item for item in attempt(kind)]
            except Forbidden:
                unreadable.add(kind.name)
        return []

    kinds = [Kind(*each, namespaced=False) for each in _CLUSTER_WIDE]
    kinds += [Kind(*each) for each in (*_IN_ALL_NAMESPACES, *_IN_OUR_NAMESPACE)]
    kinds += [Kind("v1", "ConfigMap"), Kind("scheduling.x-k8s.io/v1alpha1", "PodGroup")]
    with collector_paused():
        items = [item for found in cluster.concurrently(read_permitted, kinds) for item in found]
    return Snapshot(items, listed=[kind.name for kind in kinds], unreadable=unreadable, unserved=unserved)


_NEEDED = {"Node": "status", "StorageClass": "provisioner"} | dict.fromkeys(
    ("Pod", "DaemonSet", "Job", "PersistentVolume", "PersistentVolumeClaim", "LimitRange"), "spec"
)


def read_snapshot(path: str | Path) -> Snapshot:
    """A file as `kubectl get -o json` or `-o yaml` prints it."""
    with collector_paused():
        snapshot = Snapshot(read_objects(path, "a cluster snapshot", _HOW))
    for kind, field in _NEEDED.items():
        for item in snapshot.of(kind):
            if not item.get(field):
                message = f"{kind} {item['metadata']['name']} cannot be read: it has no {field!r}."
                raise EnclaveError.of(str(path), message, _HOW)
    if not snapshot.knows("Node") and "Node" not in snapshot.unreadable:
        raise EnclaveError.of(str(path), "It holds no nodes.", _HOW)
    return snapshot


@contextmanager
def collector_paused() -> Iterator[None]:
    """A large cluster is millions of objects with no cycles, and searching them takes most of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
