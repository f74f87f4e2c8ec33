"""Where an enclave lives, and what is there now."""

from dataclasses import dataclass, field, replace
from typing import Self

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster, Forbidden
from enclave_sdk.cluster.inventory import Key, is_terminating, list_objects, read_namespace
from enclave_sdk.cluster.record import Record
from enclave_sdk.cluster.snapshot import Snapshot, take_snapshot
from enclave_sdk.model import Blueprint, labels
from enclave_sdk.model.labels import Manifest, label


@dataclass(frozen=True)
class Site:
    namespace: str
    snapshot: Snapshot | None = None
    cluster: Cluster | None = None
    """None when planning offline."""
    record: Record | None = None
    namespace_object: Manifest | None = None
    objects: dict[Key, Manifest] = field(default_factory=dict)
    """Everything in the namespace, ours or not, of the kinds that the enclave uses."""
    known_id: str | None = None

    @classmethod
    def offline(cls, blueprint: Blueprint, snapshot: Snapshot | None) -> Self:
        return cls(blueprint.namespace or blueprint.name, snapshot)

    @classmethod
    def survey(cls, cluster: Cluster, blueprint: Blueprint) -> Self:
        namespace = blueprint.namespace or blueprint.name
        try:
            record = Record.read(cluster, blueprint.name, namespace)
        except Forbidden:
            # Someone confined to one namespace has it in their context.
            if blueprint.namespace or not cluster.access.namespace:
                raise
            namespace = cluster.access.namespace
            record = Record.read(cluster, blueprint.name, namespace)
        snapshot = take_snapshot(cluster, namespace)
        found = read_namespace(cluster, namespace)
        if found is None or is_terminating(found):
            return cls(namespace, snapshot, cluster)
        objects = list_objects(cluster, namespace, [*kinds.RENDERED, *(record.extra_kinds if record else ())])
        return cls(namespace, snapshot, cluster, record, found, objects)

    def recognising(self, enclave: str) -> Self:
        """If the snapshot shows the enclave running, its pods are its own and not in its way."""
        for pod in self.snapshot.of("Pod") if self.snapshot else ():
            if label(pod, labels.ENCLAVE) == enclave and pod["metadata"].get("namespace") == self.namespace:
                return replace(self, known_id=label(pod, labels.ID))
        return self

    def new_record(self, enclave: str, owner: str) -> Record:
        record = Record(enclave, self.namespace, owner)
        return replace(record, id=self.known_id) if self.known_id else record

    def owns_namespace(self, enclave: str) -> bool:
        return self.namespace_object is None or label(self.namespace_object, labels.ENCLAVE) == enclave

    def ours(self) -> dict[Key, Manifest]:
        """The enclave's objects, less its record."""
        return objects_of(self.record, self.objects) if self.record else {}


def objects_of(record: Record, objects: dict[Key, Manifest]) -> dict[Key, Manifest]:
    # Controllers copy labels onto what they make, such as an Ingress's certificate.
    return {
        key: manifest
        for key, manifest in objects.items()
        if label(manifest, labels.ENCLAVE) == record.name
        and not label(manifest, labels.RECORD)
        and not manifest["metadata"].get("ownerReferences")
    }
