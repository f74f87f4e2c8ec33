"""Turns objects read from another cluster into ones that an empty cluster accepts. Pure."""

from collections.abc import Iterable, Mapping
from typing import Any

from enclave_sdk.sandbox.api import Object
from enclave_sdk.sandbox.kubelets import STAND_IN, is_finished, is_ready
from enclave_sdk.sandbox.volumes import DRIVER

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
    others = [_copy(item) for item in items if item["kind"] in kinds - {"Pod"}]
    return others + [item for item in items if holds_room(item)]


def is_bound(item: Object) -> bool:
    return item["kind"] == "Pod" and bool(item.get("spec", {}).get("nodeName"))


def holds_room(pod: Object) -> bool:
    return is_bound(pod) and not is_finished(pod)


def portable(item: Object) -> Object:
    """An object that was written by hand is left as it is."""
    return _copy(item) if "uid" in item["metadata"] or item["kind"] == "Node" else item


def _copy(item: Object) -> Object:
    """`item` without what only its own cluster can vouch for, and with what a trimmed snapshot lacks."""
    metadata = _pick(item["metadata"], "name", "namespace", "labels", "annotations")
    copy = {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}
    match item["kind"]:
        case "Node":
            copy |= _node(item)
        case "DaemonSet":
            copy["spec"] = _daemon_set(item["spec"]["template"]["spec"])
        case "PersistentVolume":
            copy["spec"] = _volume(item["spec"], metadata["name"])
        case "PersistentVolumeClaim":  # With this note, the claim would count as having lost its volume.
            metadata["annotations"] = dict(metadata.get("annotations", {}))
            metadata["annotations"].pop("pv.kubernetes.io/bind-completed", None)
    return copy


def _volume(spec: Object, name: str) -> Object:
    copy = _pick(spec, "accessModes", "capacity", "nodeAffinity", "storageClassName", "volumeMode")
    copy["csi"] = {"driver": spec.get("csi", {}).get("driver", DRIVER), "volumeHandle": name}
    if claim := spec.get("claimRef"):
        copy["claimRef"] = _pick(claim, "namespace", "name")
    return copy


def _daemon_set(pod_spec: Object) -> Object:
    """The sandbox runs no controller for it, so it starts no pods."""
    labels = {"stand-in": "true"}
    template = {
        "metadata": {"labels": labels},
        "spec": stand_in({"metadata": {}, "spec": pod_spec}, {})["spec"],
    }
    return {"selector": {"matchLabels": labels}, "template": template}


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
    namespace, name = daemon_set_of(pod) or ("", "")
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"namespace": namespace, "name": name},
        "spec": _daemon_set(pod["spec"] | {"nodeName": None, "affinity": None}),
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
