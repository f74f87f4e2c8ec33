"""Cuts objects down to what bears on placement. Only fields that are named here are kept."""

from typing import Any

from enclave_sdk.model.labels import Manifest

AUTOSCALER_STATUS = "cluster-autoscaler-status"


def _fields(names: str = "", **nested: object) -> dict[str, Any]:
    return dict.fromkeys(names.split(), True) | nested


_ANNOTATIONS = _fields(
    "storageclass.kubernetes.io/is-default-class storageclass.beta.kubernetes.io/is-default-class "
    "volume.kubernetes.io/selected-node scheduler.alpha.kubernetes.io/node-selector"
)
_METADATA = _fields(
    "name namespace labels creationTimestamp deletionTimestamp",
    annotations=_ANNOTATIONS,
    ownerReferences=_fields("apiVersion kind name controller"),
)
_CONTAINER = _fields("name resources restartPolicy", ports=_fields("containerPort hostPort hostIP protocol"))
_POD_SPEC = _fields(
    "nodeName nodeSelector affinity tolerations topologySpreadConstraints hostNetwork resources overhead "
    "priority priorityClassName schedulerName runtimeClassName activeDeadlineSeconds",
    containers=_CONTAINER,
    initContainers=_CONTAINER,
    volumes=_fields("name", persistentVolumeClaim=_fields("claimName"), ephemeral={}),
)
_TEMPLATE = _fields(metadata=_fields("labels"), spec=_POD_SPEC)
_CONDITIONS = _fields("type status reason")
_RESIZE = _fields("name resources allocatedResources")
_KEPT: dict[str, dict[str, Any]] = {
    "Node": _fields(
        spec=_fields("taints unschedulable"), status=_fields("allocatable capacity", conditions=_CONDITIONS)
    ),
    "Pod": _fields(
        metadata=_METADATA | _fields("uid"),
        spec=_POD_SPEC,
        status=_fields(
            "phase nominatedNodeName",
            conditions=_CONDITIONS,
            containerStatuses=_RESIZE,
            initContainerStatuses=_RESIZE,
        ),
    ),
    "DaemonSet": _fields(spec=_fields("selector", template=_TEMPLATE)),
    "Job": _fields(spec=_fields(template=_TEMPLATE), status=_fields(conditions=_CONDITIONS)),
    "Namespace": _fields(status=_fields("phase")),
    "PersistentVolume": _fields(
        spec=_fields(
            "accessModes capacity nodeAffinity storageClassName volumeMode",
            claimRef=_fields("namespace name"),
            csi=_fields("driver"),
        ),
        status=_fields("phase"),
    ),
    "PersistentVolumeClaim": _fields(
        spec=_fields("accessModes resources storageClassName volumeMode volumeName"),
        status=_fields("phase capacity"),
    ),
    "StorageClass": _fields(
        "provisioner volumeBindingMode allowVolumeExpansion allowedTopologies reclaimPolicy"
    ),
    "CSINode": _fields(spec=_fields(drivers=_fields("name nodeID allocatable topologyKeys"))),
    "CSIDriver": _fields(spec=_fields("storageCapacity attachRequired")),
    "PriorityClass": _fields("value globalDefault preemptionPolicy"),
    "RuntimeClass": _fields("handler overhead scheduling"),
    "ResourceQuota": _fields("spec status"),
    "LimitRange": _fields("spec"),
    "NodePool": _fields(
        spec=_fields("limits weight", template=_fields(metadata=_fields("labels"), spec=_fields("taints"))),
        status=_fields("resources"),
    ),
    "NodeResourceTopology": _fields("zones attributes topologyPolicies"),
    # Whole, because a policy that is merged from it goes back to the cluster.
    "BalloonsPolicy": _fields("spec", metadata=_METADATA | _fields("resourceVersion")),
    "ConfigMap": _fields(data=_fields("status")),
}


def redact(item: Manifest) -> Manifest | None:
    """None for an object that the planner does not read."""
    kind = item["kind"]
    if kind not in _KEPT or (kind == "ConfigMap" and item["metadata"]["name"] != AUTOSCALER_STATUS):
        return None
    kept: Manifest = _keep(item, _fields("apiVersion kind", metadata=_METADATA) | _KEPT[kind])
    if not kept["metadata"].get("annotations"):
        kept["metadata"].pop("annotations", None)
    return kept


def _keep(value: Any, fields: Any) -> Any:
    if fields is True:
        return value
    if isinstance(value, list):
        return [_keep(each, fields) for each in value]
    return {key: _keep(value[key], inner) for key, inner in fields.items() if value.get(key) is not None}
