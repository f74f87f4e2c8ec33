"""Makes nodes fetch a tag again. Kubernetes has no call for that, so a pod that cannot start asks for it."""

import time

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster, Refused
from enclave_sdk.cluster.diagnosis import condition, container_spec, container_statuses, diagnose, last_ending
from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.text import printable
from enclave_sdk.operate.parts import Part

_PULL_SECONDS = 600
_INHERITED = ("tolerations", "imagePullSecrets", "serviceAccountName", "schedulerName", "runtimeClassName")


def pull_again(cluster: Cluster, parts: list[Part], notice: Progress) -> None:
    """Once for each node and image. If that fails, as for an image loaded by hand, the node's stays."""
    wanted = {
        (part.node, spec["image"]): part
        for part in parts
        if part.pod and part.node and (spec := container_spec(part.pod, part.container))
        if spec.get("imagePullPolicy") == "IfNotPresent" and "@" not in spec["image"]
    }
    failures = cluster.concurrently(lambda part: _pull(cluster, part), wanted.values())
    causes = {image: cause for (_, image), cause in zip(wanted, failures, strict=True) if cause}
    for image, cause in causes.items():
        notice(f"The node's own copy of {image} is used. {printable(cause)}")


def _pull(cluster: Cluster, part: Part) -> str | None:
    """Why it failed, if it did."""
    try:
        created = cluster.create(_puller(part))
    except Refused as error:
        return error.problems[0].message
    name, namespace = created["metadata"]["name"], created["metadata"]["namespace"]
    deadline = time.monotonic() + _PULL_SECONDS
    try:
        while time.monotonic() < deadline and (pod := cluster.get(kinds.POD, name, namespace)):
            status = next(iter(container_statuses(pod)), {})
            waiting = status.get("state", {}).get("waiting", {}).get("reason")
            if status.get("imageID") or last_ending(status) or waiting == "CreateContainerError":
                return None
            refused = pod["status"].get("reason") or condition(pod, "PodScheduled").get("status") == "False"
            if refused or waiting not in (None, "ContainerCreating"):
                return diagnose(pod).message
            if pod["status"].get("phase") in ("Succeeded", "Failed"):
                return None
            time.sleep(0.2)
        return "The pull did not finish."
    finally:
        cluster.delete(created, 0)


def _puller(part: Part) -> Manifest:
    assert part.pod
    spec, owner = part.pod["spec"], part.workload["metadata"]
    own = container_spec(part.pod, part.container)
    container = {
        "name": "pull",
        "image": own["image"],
        "imagePullPolicy": "Always",
        "command": ["/enclave-only-pulls"],
        "securityContext": own.get("securityContext"),
        "resources": {kind: {"cpu": "10m", "memory": "32Mi"} for kind in ("requests", "limits")},
    }
    here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [part.node]}]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "generateName": "enclave-pull-",
            "namespace": owner["namespace"],
            # If this process is killed, the pod still goes with the enclave.
            "ownerReferences": [
                {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": owner["name"], "uid": owner["uid"]}
            ],
        },
        "spec": {field: spec[field] for field in (*_INHERITED, "securityContext") if field in spec}
        | {
            "containers": [container],
            "restartPolicy": "Never",
            "activeDeadlineSeconds": _PULL_SECONDS,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "affinity": {
                "nodeAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [here]}
                }
            },
        },
    }
