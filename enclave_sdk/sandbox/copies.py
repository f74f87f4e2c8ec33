"""Turns objects read from another cluster into ones that an empty cluster accepts. Pure."""

from collections.abc import Iterable, Mapping
from typing import Any

from enclave_sdk.sandbox.api import Object
from enclave_sdk.sandbox.kubelets import STAND_IN, is_finished, is_ready

# What bears on placement. Workloads stay behind: their controllers would double the copied pods.
_COPIED_KINDS = {
    *(
        "Node",
        "Pod",
        "Namespace",
        "DaemonSet",
        "PriorityClass",
        "RuntimeClass",
        "ResourceQuota",
        "LimitRange",
    ),
    *("StorageClass", "PersistentVolume", "PersistentVolumeClaim", "CSINode", "CSIDriver"),
    *("ConfigMap", "CustomResourceDefinition"),
}
_POD_FIELDS = ("nodeName", "nodeSelector", "tolerations", "hostNetwork", "resources", "priorityClassName")
_IMAGE = "stand-in"


def worth_copying(snapshot: Iterable[Object]) -> list[Object]:
    items = list(snapshot)
    custom = {item["spec"]["names"]["kind"] for item in items if item["kind"] == "CustomResourceDefinition"}
    kinds = _COPIED_KINDS | custom
    return [item for item in items if item["kind"] in kinds and (item["kind"] != "Pod" or holds_room(item))]


def is_bound(item: Object) -> bool:
    return item["kind"] == "Pod" and bool(item.get("spec", {}).get("nodeName"))


def holds_room(pod: Object) -> bool:
    return is_bound(pod) and not is_finished(pod)


def portable(item: Object) -> Object:
    """`item` without what only the cluster it was read from can vouch for."""
    if "uid" not in item["metadata"] and item["kind"] != "Node":
        return item
    metadata = _pick(item["metadata"], "name", "namespace", "labels", "annotations")
    copy = {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}
    if item["kind"] == "Node":
        return copy | _node(item)
    if item["kind"] == "PersistentVolume" and (claim := item["spec"].get("claimRef")):
        copy["spec"] = item["spec"] | {"claimRef": _pick(claim, "namespace", "name")}
    if item["kind"] == "PersistentVolumeClaim":  # Or the claim would count as having lost its volume.
        notes = metadata.get("annotations", {})
        metadata["annotations"] = {
            key: notes[key] for key in notes if key != "pv.kubernetes.io/bind-completed"
        }
    return copy


def _node(node: Object) -> Object:
    # Addresses stay behind, so that `kubectl logs` in the sandbox cannot reach the real node.
    status = _pick(node.get("status", {}), "capacity", "allocatable", "nodeInfo")
    size = {"pods": "110"} | status.get("capacity", {}) | status.get("allocatable", {})
    conditions = node.get("status", {}).get("conditions") or [{"type": "Ready", "status": "True"}]
    status |= {
        "capacity": size | status.get("capacity", {}),
        "allocatable": size,
        "conditions": [_pick(each, "type", "status", "reason", "message") for each in conditions],
    }
    spec = _pick(node.get("spec") or {}, "unschedulable", "providerID")
    spec["taints"] = [
        _pick(each, "key", "value", "effect") for each in node.get("spec", {}).get("taints") or []
    ]
    lost = {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}
    if not is_ready(node) and not any(taint["key"] in lost for taint in spec["taints"]):
        spec["taints"].append({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"})
    return {"spec": spec, "status": status}


def stand_in(pod: Object, daemon_sets: Mapping[tuple[str, str], str]) -> Object:
    """A pod that the scheduler cannot tell from `pod`, and that needs no volume, Secret or account.

    `daemon_sets` has the uid of each DaemonSet here, by namespace and name. Other owners are dropped:
    the garbage collector deletes a pod whose owner does not exist.
    """
    spec = pod["spec"]
    metadata = _pick(pod["metadata"], "name", "namespace", "labels") | {"annotations": {STAND_IN: "true"}}
    if owner := daemon_set_of(pod):
        reference = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": owner[1], "controller": True}
        metadata["ownerReferences"] = [reference | {"uid": daemon_sets[owner]}]
    init = [_container(each, f"init-{index}") for index, each in enumerate(spec.get("initContainers") or [])]
    if overhead := spec.get("overhead"):  # Only a RuntimeClass may set it; a first sidecar counts the same.
        init.insert(
            0, _container({"resources": {"requests": overhead}, "restartPolicy": "Always"}, "overhead")
        )
    containers = [_container(each, f"main-{index}") for index, each in enumerate(spec["containers"])]
    rest = {"initContainers": init, "containers": containers, "automountServiceAccountToken": False}
    rest["affinity"] = _without_label_keys(spec.get("affinity"))
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": _pick(spec, *_POD_FIELDS) | rest}


def _without_label_keys(rules: Any) -> Any:
    """The original's API server has merged these keys into the selectors, and a second merge is refused."""
    if isinstance(rules, list):
        return [_without_label_keys(rule) for rule in rules]
    if isinstance(rules, dict):
        merged = ("matchLabelKeys", "mismatchLabelKeys")
        return {key: _without_label_keys(value) for key, value in rules.items() if key not in merged}
    return rules


def _container(container: Object, name: str) -> Object:
    resources = _pick(container.get("resources") or {}, "requests", "limits")
    # An extended resource is only valid with a limit, which a trimmed snapshot may have left out.
    requests = resources.get("requests", {})
    extended = {key: requests[key] for key in requests if "/" in key or key.startswith("hugepages-")}
    resources["limits"] = extended | resources.get("limits", {})
    kept = _pick(container, "name", "image", "ports", "restartPolicy")
    return {"name": name, "image": _IMAGE} | kept | {"resources": resources}


def daemon_set_of(pod: Object) -> tuple[str, str] | None:
    owners = pod["metadata"].get("ownerReferences") or []
    namespace = pod["metadata"].get("namespace", "default")
    return next(((namespace, owner["name"]) for owner in owners if owner["kind"] == "DaemonSet"), None)


def daemon_set_for(pod: Object) -> Object:
    """An owner for `pod`. The sandbox runs no controller for it, so it starts no pods of its own."""
    namespace, name = daemon_set_of(pod) or ("", "")
    labels = {"stand-in": "true"}
    spec = stand_in({"metadata": {}, "spec": pod["spec"]}, {})["spec"]
    template = {"metadata": {"labels": labels}, "spec": spec | {"nodeName": None, "affinity": None}}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }


def priority_class_for(pod: Object) -> Object:
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": pod["spec"]["priorityClassName"]},
        "value": pod["spec"].get("priority", 0),
    }


def _pick(source: Mapping[str, Any], *keys: str) -> Object:
    return {key: source[key] for key in keys if source.get(key) is not None}
