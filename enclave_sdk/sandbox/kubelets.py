"""Stand-ins for the nodes' kubelets: they report on bound pods and finish deletions, and run nothing."""

import threading
from concurrent.futures import ThreadPoolExecutor

from enclave_sdk.sandbox.api import CONFLICT, INVALID, NOT_FOUND, STRATEGIC, Api, Object
from enclave_sdk.sandbox.statuses import Verdict, status_of

STAND_IN = "sandbox.enclave-sdk/stand-in"
"""Annotates the copy of a pod from another cluster. No verdict is asked for it."""


def is_ready(node: Object) -> bool:
    conditions = node.get("status", {}).get("conditions", [])
    return all(each["status"] == "True" for each in conditions if each["type"] == "Ready")


def is_finished(pod: Object) -> bool:
    return pod.get("status", {}).get("phase") in {"Succeeded", "Failed"}


def path_of(pod: Object) -> str:
    return "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])


def remove(api: Api, pod: Object) -> None:
    options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
    api.call("DELETE", path_of(pod), options, allow=(NOT_FOUND, CONFLICT))


class Kubelets:
    def __init__(self, api: Api, verdict: Verdict | None) -> None:
        self._api = api
        self._verdict = verdict
        self._lock = threading.Lock()
        self._pods: dict[str, Object] = {}
        self._silent_nodes: set[str] = set()
        # A pod always takes the same lane, so that its updates stay in order.
        self._lanes = [ThreadPoolExecutor(1) for _ in range(8)]
        api.watch("/api/v1/nodes", self.on_node)
        api.watch("/api/v1/pods", self._on_pod, selector="spec.nodeName!=")
        api.watch("/api/v1/namespaces", self._on_dying_namespace, selector="status.phase=Terminating")

    def judge_by(self, verdict: Verdict | None) -> None:
        """Use `verdict` from now on, for the pods that already run too."""
        with self._lock:
            self._verdict = verdict
            for pod in self._pods.values():
                self._schedule(pod)

    def on_node(self, node: Object, gone: bool) -> None:
        name = node["metadata"]["name"]
        with self._lock:
            if not gone and not is_ready(node):
                self._silent_nodes.add(name)
            elif name in self._silent_nodes:
                self._silent_nodes.remove(name)
                for pod in self._pods.values():
                    if pod["spec"]["nodeName"] == name:
                        self._schedule(pod)

    def close(self) -> None:
        for lane in self._lanes:
            lane.shutdown(wait=False, cancel_futures=True)

    def _on_pod(self, pod: Object, gone: bool) -> None:
        metadata = pod["metadata"]
        with self._lock:
            before = self._pods.pop(metadata["uid"], None)
            if not gone:
                self._pods[metadata["uid"]] = pod
                # The generation counts changes of the spec, and the start of a deletion.
                if not before or before["metadata"].get("generation") != metadata.get("generation"):
                    self._schedule(pod)

    def _on_dying_namespace(self, namespace: Object, gone: bool) -> None:
        # The namespace controller starts after 5 s, and needs a second round for what is slow to go.
        if not gone and "conditions" not in namespace["status"]:
            for kind in ("pods", "persistentvolumeclaims"):
                self._api.call("DELETE", f"/api/v1/namespaces/{namespace['metadata']['name']}/{kind}")

    def _schedule(self, pod: Object) -> None:
        if pod["spec"]["nodeName"] not in self._silent_nodes:
            lane = self._lanes[hash(pod["metadata"]["uid"]) % len(self._lanes)]
            lane.submit(self._api.attempt, self._tend, pod)

    def _tend(self, pod: Object) -> None:
        metadata = pod["metadata"]
        if "deletionTimestamp" in metadata:
            remove(self._api, pod)
        elif not is_finished(pod):
            judge = None if STAND_IN in metadata.get("annotations", {}) else self._verdict
            status = status_of(pod, judge(pod) if judge else None)
            # With the uid, the server refuses the patch if another pod has taken the name since.
            patch = {"metadata": {"uid": metadata["uid"]}, "status": status}
            path = f"{path_of(pod)}/status"
            self._api.call("PATCH", path, patch, content=STRATEGIC, allow=(NOT_FOUND, CONFLICT, INVALID))
