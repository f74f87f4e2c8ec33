"""The status that a kubelet would report for a pod, healthy or not."""

from collections.abc import Callable
from datetime import UTC, datetime

from enclave_sdk.sandbox.api import Object

Verdict = Callable[[Object], str | Object | None]
"""Decides a bound pod's fate.

None is the healthy outcome: `Running`, or `Succeeded` for a pod that does not restart. The other
words are `NotReady`, `Failed`, `CrashLoopBackOff`, `OOMKilled`, and any reason for which a container
waits, such as `ContainerCreating` or `ImagePullBackOff`. A dict is laid over the healthy status.
"""

_EXITS = {
    "Succeeded": (0, "Completed"),
    "Failed": (1, "Error"),
    "CrashLoopBackOff": (1, "Error"),
    "OOMKilled": (137, "OOMKilled"),
}


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def status_of(pod: Object, verdict: str | Object | None) -> Object:
    spec, now = pod["spec"], timestamp()
    policy = spec["restartPolicy"]
    if not isinstance(verdict, str):
        return status_of(pod, "Running" if policy == "Always" else "Succeeded") | (verdict or {})

    if verdict in {"Succeeded", "Failed"} or (verdict in _EXITS and policy == "Never"):
        phase = "Succeeded" if verdict == "Succeeded" else "Failed"
    else:
        phase = "Running" if verdict in {"Running", "NotReady", *_EXITS} else "Pending"
    finished = phase in {"Succeeded", "Failed"}

    def init_status(container: Object) -> Object:
        is_sidecar = container.get("restartPolicy") == "Always" and not finished
        status = _container(container, "Running" if is_sidecar else "Succeeded", not is_sidecar, now)
        return status | {"ready": True}

    ready = verdict == "Running"
    conditions = {"PodScheduled": True, "Initialized": True, "ContainersReady": ready, "Ready": ready}
    # A loopback address is one that the API server refuses to proxy to, so nothing leaves the machine.
    address = "127." + ".".join(str(byte) for byte in bytes.fromhex(pod["metadata"]["uid"][:6]))
    return {
        "phase": phase,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": pod["status"].get("startTime", now),
        "conditions": [
            {"type": kind, "status": str(holds), "lastTransitionTime": now}
            for kind, holds in conditions.items()
        ],
        "initContainerStatuses": [init_status(container) for container in spec.get("initContainers", [])],
        "containerStatuses": [_container(each, verdict, finished, now) for each in spec["containers"]],
    }


def _container(container: Object, verdict: str, finished: bool, now: str) -> Object:
    running = verdict in {"Running", "NotReady"}
    status = {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": verdict == "Running",
        "started": running,
        "restartCount": 0,
    }
    if running:
        return status | {"state": {"running": {"startedAt": now}}}
    if verdict not in _EXITS:
        waiting = {"reason": verdict}
        if "Image" in verdict:
            waiting["message"] = f'Back-off pulling image "{container["image"]}"'
        return status | {"state": {"waiting": waiting}}
    code, reason = _EXITS[verdict]
    ended = {"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}}
    if finished:
        return status | {"state": ended}
    waiting = {
        "reason": "CrashLoopBackOff",
        "message": f"back-off 1m20s restarting container={container['name']}",
    }
    return status | {"state": {"waiting": waiting}, "lastState": ended, "restartCount": 4}
