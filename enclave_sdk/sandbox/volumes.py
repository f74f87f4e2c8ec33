"""A stand-in for every storage driver: it binds, grows and deletes volumes."""

from collections.abc import Callable

from enclave_sdk.model.quantities import parse_quantity
from enclave_sdk.sandbox.api import CONFLICT, MERGE, NOT_FOUND, Api, Object

DRIVER = "sandbox.enclave-sdk"
DEFAULT_CLASS: Object = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": DRIVER,
    "volumeBindingMode": "WaitForFirstConsumer",
    "allowVolumeExpansion": True,
}
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"

_VOLUMES = "/api/v1/persistentvolumes"
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_HOST, _ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"


def _nothing_behind(name: str) -> Object:
    return {"csi": {"driver": DRIVER, "volumeHandle": name}}


class Provisioner:
    """`create(name)` makes a volume's storage and returns its source; `delete(name)` removes it."""

    def __init__(
        self,
        api: Api,
        create: Callable[[str], Object] = _nothing_behind,
        delete: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._api, self._create, self._delete = api, create, delete
        api.watch("/api/v1/persistentvolumeclaims", self._on_claim)
        api.watch(_VOLUMES, self._on_volume)

    def _on_claim(self, claim: Object, gone: bool) -> None:
        if gone or "deletionTimestamp" in claim["metadata"]:
            return
        annotations = claim["metadata"].get("annotations", {})
        if claim["status"].get("phase") == "Bound":
            self._grow(claim)
        elif "volume.kubernetes.io/storage-provisioner" in annotations and not claim["spec"].get(
            "volumeName"
        ):
            self._provision(claim, annotations.get("volume.kubernetes.io/selected-node"))

    def _provision(self, claim: Object, node: str | None) -> None:
        metadata, spec = claim["metadata"], claim["spec"]
        storage_class = self._api.call("GET", f"{CLASSES}/{spec['storageClassName']}")
        driver, name = storage_class["provisioner"], f"pvc-{metadata['uid']}"
        volume = {
            "metadata": {"name": name, "annotations": {_PROVISIONED_BY: driver}},
            "spec": {
                "capacity": {"storage": spec["resources"]["requests"]["storage"]},
                "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
                "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
                "nodeAffinity": self._reach(driver, node) if node else None,
                **{key: spec[key] for key in ("accessModes", "storageClassName", "volumeMode")},
                **self._create(name),
            },
        }
        self._api.call("POST", _VOLUMES, volume, allow=(CONFLICT,))

    def _reach(self, driver: str, node: str) -> Object:
        """A local disk serves its node; any other is taken for a cloud disk, which serves its zone."""
        labels = self._api.get(f"/api/v1/nodes/{node}").get("metadata", {}).get("labels", {})
        is_local = driver == DRIVER or any(word in driver for word in ("local", "hostpath", "lvm"))
        key = _HOST if is_local or _ZONE not in labels else _ZONE
        rule = {"key": key, "operator": "In", "values": [labels.get(key, node)]}
        return {"required": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}}

    def _grow(self, claim: Object) -> None:
        wanted = claim["spec"]["resources"]["requests"]["storage"]
        if parse_quantity(wanted) > parse_quantity(claim["status"]["capacity"]["storage"]):
            size = {"capacity": {"storage": wanted}}
            status = "/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}/status"
            for path, patch in (
                (f"{_VOLUMES}/{claim['spec']['volumeName']}", {"spec": size}),
                (status.format(**claim["metadata"]), {"status": size}),
            ):
                self._api.call("PATCH", path, patch, content=MERGE, allow=(NOT_FOUND,))

    def _on_volume(self, volume: Object, gone: bool) -> None:
        metadata = volume["metadata"]
        if (
            not gone
            and volume["status"].get("phase") == "Released"
            and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            and _PROVISIONED_BY in metadata.get("annotations", {})
        ):
            self._delete(metadata["name"])
            self._api.call("DELETE", f"{_VOLUMES}/{metadata['name']}", allow=(NOT_FOUND,))
