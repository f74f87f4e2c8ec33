"""The sandbox: a real control plane, with stand-ins for everything that would run on nodes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from enclave_sdk.sandbox import copies, kubelets, volumes
from enclave_sdk.sandbox.api import MERGE, NOT_FOUND, STRATEGIC, Object
from enclave_sdk.sandbox.control_plane import ControlPlane
from enclave_sdk.sandbox.loader import Loader
from enclave_sdk.sandbox.spec import nodes_from_spec
from enclave_sdk.sandbox.statuses import Verdict, timestamp

NOTICE = (
    "This is a sandbox: Kubernetes' real API server and scheduler, with simulated nodes. "
    "No container runs here, so a pod that is ready has only been accepted and placed."
)

_CONTROLLERS = [
    f"{name}-controller"
    for name in (
        *("statefulset", "job", "deployment", "replicaset", "ttl-after-finished", "disruption"),
        *("namespace", "garbage-collector", "pod-garbage-collector", "taint-eviction"),
        *("serviceaccount", "resourcequota", "clusterrole-aggregation", "ephemeral-volume"),
        *("persistentvolume-binder", "persistentvolume-protection", "persistentvolumeclaim-protection"),
    )
]
_API_SERVER_FLAGS = (
    "--endpoint-reconciler-type=none",  # It would refuse a loopback address.
    "--disable-admission-plugins=TaintNodesByCondition",  # No controller here would lift the taint.
)
_UNREACHABLE = "node.kubernetes.io/unreachable"


class Sandbox:
    """A cluster that exists while its `with` block runs. No container runs in it.

    Args:
        nodes: A spec such as "2x4cpu/16Gi", or the items of a cluster snapshot.
        storage: Whether to add a default StorageClass, if `nodes` brings no class of its own.
        verdict: Decides each bound pod's status. By default every pod is healthy.
        scheduler: Fields of a KubeSchedulerConfiguration, such as `profiles`.
        api_server_flags: Further flags for kube-apiserver.
        controllers: Further controllers to run, such as "endpoints-controller".
    """

    def __init__(
        self,
        nodes: str | Iterable[Object] = "2x4cpu/16Gi",
        *,
        storage: bool = True,
        verdict: Verdict | None = None,
        scheduler: Mapping[str, Any] | None = None,
        api_server_flags: Sequence[str] = (),
        controllers: Sequence[str] = (),
    ) -> None:
        self._objects = nodes_from_spec(nodes) if isinstance(nodes, str) else copies.worth_copying(nodes)
        if storage and not any(item["kind"] == "StorageClass" for item in self._objects):
            self._objects.append(volumes.DEFAULT_CLASS)
        self._verdict = verdict
        self._plane = ControlPlane(
            controllers=[*_CONTROLLERS, *controllers],
            api_server_flags=[*_API_SERVER_FLAGS, *api_server_flags],
            controller_flags=["--pvclaimbinder-sync-period=5s"],  # How long a copied claim may stay unbound.
            scheduler=scheduler,
        )

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            self.api = undo.enter_context(self._plane).api
            self._kubelets = kubelets.Kubelets(self.api, self._verdict)
            undo.callback(self._kubelets.close)
            undo.callback(self.api.close)
            volumes.Provisioner(self.api)
            self.add(self._objects)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    @property
    def kubeconfig(self) -> Path:
        """An administrator's kubeconfig. The servers' logs are in the same folder."""
        return self._plane.kubeconfig

    @property
    def verdict(self) -> Verdict | None:
        """Setting it judges the pods that already run anew."""
        return self._verdict

    @verdict.setter
    def verdict(self, verdict: Verdict | None) -> None:
        self._verdict = verdict
        self._kubelets.judge_by(verdict)

    def kubectl(self, *arguments: str | Path, input: str | None = None) -> str:
        """What kubectl prints when run against the sandbox. Raises EnclaveError if it fails."""
        return self._plane.kubectl(*arguments, input=input)

    def add(self, objects: Iterable[Object]) -> None:
        """Create or update `objects`, and their namespaces. A pod with a `nodeName` becomes a stand-in."""
        Loader(self._plane).load(list(objects))

    def remove_node(self, name: str) -> None:
        """Delete a node and its pods, as when a cloud takes the machine away."""
        self.api.call("DELETE", f"/api/v1/nodes/{name}")
        for pod in self._pods_on(name):
            kubelets.remove(self.api, pod)

    def set_node_ready(self, name: str, ready: bool) -> None:
        """Cut a node off, or bring it back. Meanwhile its pods neither start nor finish deleting."""
        path = f"/api/v1/nodes/{name}"
        taints = self.api.call("GET", path)["spec"].get("taints", [])
        taints = [
            each for each in taints if each["key"] not in {_UNREACHABLE, "node.kubernetes.io/not-ready"}
        ]
        if not ready:
            taints += [{"key": _UNREACHABLE, "effect": effect} for effect in ("NoSchedule", "NoExecute")]
        self.api.call("PATCH", path, {"spec": {"taints": taints}}, content=MERGE)
        node = self._set_ready(path, "True" if ready else "Unknown")
        self._kubelets.on_node(node, gone=False)  # Without waiting for the watch.
        if not ready:
            for pod in self._pods_on(name):
                self._set_ready(kubelets.path_of(pod), "False", allow=(NOT_FOUND,))

    def kubeconfig_for(self, namespace: str, service_account: str) -> Path:
        """A kubeconfig with only the rights of a service account, which is created if need be."""
        self.add([{"kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": service_account}}])
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        token = self.api.call("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]
        return self._plane.write_kubeconfig(f"{namespace}.{service_account}.kubeconfig", token)

    def _pods_on(self, node: str) -> list[Object]:
        return list(self.api.get(f"/api/v1/pods?fieldSelector=spec.nodeName={node}")["items"])

    def _set_ready(self, path: str, status: str, allow: tuple[int, ...] = ()) -> Object:
        patch = {
            "status": {"conditions": [{"type": "Ready", "status": status, "lastTransitionTime": timestamp()}]}
        }
        return self.api.call("PATCH", f"{path}/status", patch, content=STRATEGIC, allow=allow)
