"""Creates objects in a control plane, in an order that its admission checks accept."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from enclave_sdk.model.errors import EnclaveError, Problem
from enclave_sdk.sandbox import copies
from enclave_sdk.sandbox.api import APPLY, CONFLICT, MERGE, Object
from enclave_sdk.sandbox.control_plane import ControlPlane

_FIRST = {
    *("CustomResourceDefinition", "Node", "StorageClass", "PersistentVolume"),
    *("PriorityClass", "RuntimeClass", "DaemonSet", "ServiceAccount"),
}


class Loader:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane, self._api = plane, plane.api

    def load(self, items: list[Object]) -> None:
        bound = [item for item in items if copies.is_bound(item)]
        rest = [copies.portable(item) for item in items if not copies.is_bound(item)]
        namespaces = {item["metadata"].get("namespace") for item in items} - {None}
        self._each(self._ensure_namespace, [{"metadata": {"name": name}} for name in namespaces])
        self._each(self._apply, [item for item in rest if item["kind"] in _FIRST])
        # Pods that already run are older than the quotas, limit ranges and security levels that follow.
        self._add_stand_ins([pod for pod in bound if copies.holds_room(pod)])
        self._each(self._apply, [item for item in rest if item["kind"] not in {*_FIRST, "Pod"}])
        self._each(self._apply, [item for item in rest if item["kind"] == "Pod"])

    def _add_stand_ins(self, pods: list[Object]) -> None:
        classes = {pod["spec"].get("priorityClassName") or "": pod for pod in pods}
        custom = [pod for name, pod in classes.items() if name and not name.startswith("system-")]
        self._each(self._ensure, map(copies.priority_class_for, custom))
        owned = {owner: pod for pod in pods if (owner := copies.daemon_set_of(pod))}
        uids = {
            owner: self._ensure(copies.daemon_set_for(pod))["metadata"]["uid"] for owner, pod in owned.items()
        }
        self._each(self._apply, (copies.stand_in(pod, uids) for pod in pods))

    def _ensure_namespace(self, namespace: Object) -> None:
        self._ensure(namespace | {"kind": "Namespace"})
        account = f"/api/v1/namespaces/{namespace['metadata']['name']}/serviceaccounts"
        self._api.call("POST", account, {"metadata": {"name": "default"}}, allow=(CONFLICT,))

    def _ensure(self, item: Object) -> Object:
        """Create `item` unless its name is taken, and return what is there."""
        collection = self._collection(item)
        created = self._api.call("POST", collection, item, allow=(CONFLICT,))
        return created or self._api.get(f"{collection}/{item['metadata']['name']}")

    def _apply(self, item: Object) -> None:
        path = f"{self._collection(item)}/{item['metadata']['name']}"
        body = {"apiVersion": "v1"} | item
        if item["kind"] == "Node":  # Only a plain creation takes a node's status along.
            if not self._api.call("POST", "/api/v1/nodes", body, allow=(CONFLICT,)):
                self._api.call("PATCH", path, body, content=MERGE)
                self._api.call("PATCH", f"{path}/status", body, content=MERGE)
            return
        self._api.call("PATCH", f"{path}?fieldManager=sandbox&force=true", body, content=APPLY)
        if item["kind"] == "CustomResourceDefinition":
            spec = item["spec"]
            version = next(each["name"] for each in spec["versions"] if each["served"])
            example = {
                "apiVersion": f"{spec['group']}/{version}",
                "kind": spec["names"]["kind"],
                "metadata": {},
            }
            self._plane.wait_for(path, lambda: self._api.collection(example))
        elif item["kind"] == "ResourceQuota" and item["spec"].get("hard"):  # It binds once it has counted.
            self._plane.wait_for(path, lambda: self._api.get(path).get("status", {}).get("used"))

    def _collection(self, item: Object) -> str:
        if collection := self._api.collection(item):
            return collection
        kind = f"{item['kind']} in {item.get('apiVersion', 'v1')}"
        raise EnclaveError.of(
            "sandbox", f"There is no kind {kind}.", "Check apiVersion, or add its definition."
        )

    @staticmethod
    def _each(action: Callable[[Object], object], items: Iterable[Object]) -> None:
        def attempt(item: Object) -> tuple[Problem, ...]:
            try:
                action(item)
            except EnclaveError as error:
                return error.problems
            return ()

        with ThreadPoolExecutor(8) as pool:
            EnclaveError.raise_any(problem for found in pool.map(attempt, items) for problem in found)
