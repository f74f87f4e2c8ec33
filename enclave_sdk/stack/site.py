"""Where an enclave lives, and what is there now."""

from dataclasses import dataclass, field, replace
from typing import Self

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster, Forbidden
from enclave_sdk.cluster.inventory import Key, is_terminating, list_objects, read_namespace
from enclave_sdk.cluster.record import Record, find_record
from enclave_sdk.cluster.snapshot import Snapshot, take_snapshot
from enclave_sdk.model import Blueprint, labels
from enclave_sdk.model.labels import Manifest, annotation, label


@dataclass(frozen=True, repr=False)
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
        if not (record or blueprint.namespace) and (record := find_record(cluster, blueprint.name)):
            namespace = record.namespace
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
        """The objects that were rendered for the enclave. Controllers copy labels onto their own."""
        return {
            key: manifest
            for key, manifest in self.objects.items()
            if self.record
            and label(manifest, labels.ENCLAVE) == self.record.name
            and annotation(manifest, labels.DIGEST)
            and not manifest["metadata"].get("ownerReferences")
        }

    def growing_classes(self) -> set[str] | None:
        """The storage classes whose volumes can grow, if the classes are known."""
        if not (self.snapshot and self.snapshot.knows("StorageClass")):
            return None
        return {
            name
            for name, each in self.snapshot.named("StorageClass").items()
            if each.get("allowVolumeExpansion")
        }
