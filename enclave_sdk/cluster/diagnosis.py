"""Why a pod is not ready, what to do about it, and whether waiting could help."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from enclave_sdk.model.errors import Problem
from enclave_sdk.model.labels import Manifest

_PULL_FAILURES = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
_PASSING_PULL_FAILURE = re.compile(
    r"timeout|timed out|too ?many ?requests|qps|connection re|EOF|50[0234] ", re.I
)
_NUMA_REFUSALS = {"UnexpectedAdmissionError", "TopologyAffinityError", "SMTAlignmentError"}
_CREATION_REMEDIES = {
    "quota": "Raise the namespace's ResourceQuota, or lower `scale` or the number of pairs.",
    "PodSecurity": "Run it as a user other than root, or lower the namespace's Pod Security level.",
    "service ?account": "Create the service account, or give a ServiceAccount(...) to have it made.",
}


@dataclass(frozen=True)
class Diagnosis:
    reason: str
    """One word, as Kubernetes spells it."""
    message: str
    remedy: str = ""
    patience: float | None = None
    """The seconds after which it will not heal by itself. None if it may."""
    crashed_at: str = ""
    """For a crash loop, the time of the last crash: until what it needs is up, that is to be expected."""

    def problem(self, workload: str) -> Problem:
        return Problem(workload, f"{self.reason}: {self.message}", self.remedy)


def condition(manifest: Manifest, kind: str) -> Manifest:
    return next(
        (each for each in manifest.get("status", {}).get("conditions") or () if each["type"] == kind), {}
    )


def is_ready(pod: Manifest) -> bool:
    return condition(pod, "Ready").get("status") == "True" and "deletionTimestamp" not in pod["metadata"]


def container_statuses(pod: Manifest) -> list[Manifest]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def diagnose(pod: Manifest, warnings: Iterable[Manifest] = ()) -> Diagnosis:
    """For a pod that is not ready. `warnings` are the events about it."""
    status = pod.get("status", {})
    if status.get("phase") == "Failed" and status.get("reason"):
        return _rejected(status["reason"], f"{pod['spec'].get('nodeName')} said: {status.get('message', '')}")
    if "deletionTimestamp" in pod["metadata"]:
        remedy = "If its node is down for good, free it with `enclave restart --force`."
        return Diagnosis("Terminating", f"It is shutting down on {pod['spec'].get('nodeName')}.", remedy)
    scheduled = condition(pod, "PodScheduled")
    if scheduled.get("status") == "False":
        message = scheduled.get("message", "")
        patience = None if "PersistentVolumeClaim" in message else 30
        return Diagnosis(
            "Pending", message, "Run `enclave plan` for the smallest change that fits.", patience
        )
    for container in container_statuses(pod):
        if found := _container_trouble(pod, container):
            return found
    for event in warnings:
        message = event.get("message", "")
        if (
            event["reason"] == "FailedMount"
            and message.endswith("not found")
            and status.get("phase") == "Pending"
        ):
            return Diagnosis("FailedMount", f"{message}.", "Create it in the enclave's namespace.", 20)
    for step in status.get("initContainerStatuses", ()):
        if "running" in step.get("state", {}) and step["name"].endswith("enclave-wait"):
            return Diagnosis("Waiting", "It starts after services that are not ready yet.")
    if status.get("phase") == "Running":
        return Diagnosis(
            "NotReady", "It runs, and its readiness probe fails.", "Read its logs with `enclave logs`."
        )
    return Diagnosis("Starting", "It is being scheduled, pulled or initialised.")


def diagnose_absence(warnings: Iterable[Manifest]) -> Diagnosis:
    """For a workload that has no pod. `warnings` are the events about it."""
    refusals = [event for event in warnings if event["reason"] == "FailedCreate"]
    if not refusals:
        return Diagnosis("Starting", "Its pod has not been created yet.")
    message = max(refusals, key=lambda event: event.get("lastTimestamp") or "")["message"]
    remedies = (remedy for cause, remedy in _CREATION_REMEDIES.items() if re.search(cause, message))
    # The default account and a new quota's status arrive a moment after their namespace.
    patience = 60 if 'account "default"' in message or "status unknown" in message else 4
    cause = message.partition("error: ")[2] or message
    return Diagnosis("FailedCreate", f"{cause}.", next(remedies, "Change what the message names."), patience)


def _rejected(reason: str, message: str) -> Diagnosis:
    if reason in _NUMA_REFUSALS:
        remedy = "No NUMA node has room for it: give `enclave plan` the node's layout for a size that works."
        return Diagnosis(reason, message, remedy, 0)
    return Diagnosis(reason, message, "Raise its requests to what it uses; `enclave tune` measures that.")


def _container_trouble(pod: Manifest, container: Manifest) -> Diagnosis | None:
    name, state = container["name"], container.get("state", {})
    reason, message = (state.get("waiting", {}).get(key, "") for key in ("reason", "message"))
    spec: Manifest = next(
        (
            c
            for c in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"])
            if c["name"] == name
        ),
        {},
    )
    if reason in _PULL_FAILURES:
        remedy = "Correct the image's name and tag, or set `pull_secrets`."
        patience = 120 if _PASSING_PULL_FAILURE.search(message) else 2
        return Diagnosis(
            reason, f"The image {spec.get('image')} cannot be pulled: {message}.", remedy, patience
        )
    if reason == "CreateContainerConfigError":
        return Diagnosis(reason, f"{message}.", "Create what is missing, or correct the service.", 15)
    if container.get("ready") or state.get("terminated", {}).get("exitCode") == 0:
        return None
    ended = state.get("terminated") or container.get("lastState", {}).get("terminated")
    if not ended:
        return None
    if ended.get("reason") == "OOMKilled":
        limit = spec.get("resources", {}).get("limits", {}).get("memory")
        cause = (
            f"passed its memory limit of {limit}" if limit else "was killed when its node ran out of memory"
        )
        remedy = f"Raise {'memory_limit' if limit else 'its memory request'}, or run `enclave tune`."
        return Diagnosis(
            "OOMKilled", f"The container {name} {cause}.", remedy, None if "running" in state else 0
        )
    if "running" in state:
        return None
    restarts = container.get("restartCount", 0)
    lines = "".join(f"\n    | {line}" for line in ended.get("message", "").splitlines()[-12:])
    message = (
        f"The container {name} exited with code {ended.get('exitCode')}, after {restarts} restarts.{lines}"
    )
    remedy = (
        "\n   " if lines else ""
    ) + " Correct its command or files; `enclave logs --previous` shows more."
    return Diagnosis(
        "CrashLoopBackOff",
        message,
        remedy.lstrip(" "),
        0 if restarts >= 2 else None,
        ended.get("finishedAt") or "",
    )
