"""Why a pod is not ready, what to do about it, and whether waiting could help."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from enclave_sdk.cluster.scrubbing import Scrubber
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.text import printable

_PULL_FAILURES = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
_PASSING_PULL_FAILURE = re.compile(
    r"timeout|timed out|too ?many ?requests|qps|connection reset|\bEOF\b|\b50[0234] ", re.I
)
_NUMA_REFUSALS = {"UnexpectedAdmissionError", "TopologyAffinityError", "SMTAlignmentError"}
_CREATION_REMEDIES = {
    "quota": "Raise the namespace's ResourceQuota, or lower `scale` or the number of pairs.",
    "PodSecurity": "Run it as a user other than root, or lower the namespace's Pod Security level.",
    "service ?account": "Create the service account, or give a ServiceAccount(...) to have it made.",
}
_LOG_LINES = 12
_FIRST_RUN_SECONDS, _LATER_RUN_SECONDS = 5, 10
_OVERDUE_SECONDS = 30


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
    log: str = ""
    """What the container wrote before it ended."""

    def for_showing(self, scrubber: Scrubber, pod: Manifest | None) -> Self:
        """With only the last lines of the log, and no secret or control code."""
        # The message of a failing probe quotes what its command printed.
        if not (self.log or self.crashed_at or self.reason == "NotReady"):
            return replace(self, message=printable(self.message))
        scrub = scrubber.for_pod(pod)
        lines = map(printable, scrub(self.log).splitlines()[-_LOG_LINES:])
        return replace(self, message=printable(scrub(self.message)), log="\n".join(lines))

    def problem(self, workload: str) -> Problem:
        quoted = "".join(f"\n    | {line}" for line in self.log.splitlines())
        ending = f"{quoted}\n   " if quoted else ""
        return Problem(workload, f"{self.reason}: {self.message}{ending}", self.remedy)


def seconds_since(timestamp: str) -> float:
    return time.time() - datetime.fromisoformat(timestamp).timestamp()


def condition(manifest: Manifest, kind: str) -> Manifest:
    return next(
        (each for each in manifest.get("status", {}).get("conditions") or () if each["type"] == kind), {}
    )


def container_statuses(pod: Manifest) -> list[Manifest]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def container_spec(pod: Manifest, name: str) -> Manifest:
    """From a pod or a pod's template."""
    containers = (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"])
    return next((each for each in containers if each["name"] == name), {})


def last_ending(container: Manifest) -> Manifest:
    """From a container's status: how it last ended, if it ever has."""
    endings = (container.get(when, {}).get("terminated") for when in ("state", "lastState"))
    return next(filter(None, endings), {})


def has_log(container: Manifest, previous: bool) -> bool:
    """From a container's status: whether its current run has a log, or the one before."""
    if previous:
        return bool(container.get("lastState", {}).get("terminated"))
    return "running" in container.get("state", {}) or bool(last_ending(container))


def is_ready(pod: Manifest) -> bool:
    """Without a probe, a crash loop is Ready for a moment at every try, so such a process must stay up."""
    return (
        condition(pod, "Ready").get("status") == "True"
        and "deletionTimestamp" not in pod["metadata"]
        and not any(
            _is_unproven(each) and "readinessProbe" not in container_spec(pod, each["name"])
            for each in container_statuses(pod)
        )
    )


def is_stranded(pod: Manifest) -> bool:
    """Whether its node has stopped answering, as far as the pod alone shows."""
    due = pod["metadata"].get("deletionTimestamp")
    if due and not pod["metadata"].get("finalizers") and seconds_since(due) > _OVERDUE_SECONDS:
        return True
    # The control plane withdraws Ready alone. A kubelet withdraws both conditions, or gives a reason.
    ready = condition(pod, "Ready")
    return (
        ready.get("status") == "False"
        and ready.get("reason") in (None, "NodeNotReady")
        and condition(pod, "ContainersReady").get("status") == "True"
    )


def diagnose_workload(
    controller: Manifest | None, pod: Manifest | None, warnings: Mapping[str, Sequence[Manifest]]
) -> Diagnosis:
    """For a StatefulSet or a Job that is not ready. `warnings` are events, by the uid that they are about."""
    found = diagnose(pod, warnings.get(pod["metadata"]["uid"], ())) if pod else None
    failure = condition(controller or {}, "Failed")
    if failure.get("status") == "True":
        message = f"{failure.get('message')}. {found.message if found else ''}".rstrip()
        remedy = "Correct the task; the next `up` runs it again."
        if found and found.reason == "OOMKilled":
            return replace(found, message=message)
        return Diagnosis("Failed", message, remedy, 0, log=found.log if found else "")
    if not (pod and found):
        return diagnose_absence(warnings.get(controller["metadata"]["uid"], ()) if controller else ())
    if controller and controller["kind"] == "Job" and pod["status"].get("phase") == "Failed":
        return Diagnosis("Retrying", found.message, log=found.log)
    return found


def diagnose_replacement(warnings: Iterable[Manifest]) -> Diagnosis | None:
    """A pod that its kubelet refuses is replaced at once. `warnings` are about all pods of its name."""
    for event in sorted(warnings, key=lambda event: event.get("lastTimestamp") or "", reverse=True):
        reason, at = event.get("reason", ""), event.get("lastTimestamp")
        if (reason in _NUMA_REFUSALS or reason.startswith("OutOf")) and at and seconds_since(at) < 30:
            node = event.get("source", {}).get("host", "Its node")
            return _rejected(reason, f"{node} said: {_sentence(event.get('message', ''))}")
    return None


def diagnose(pod: Manifest, warnings: Sequence[Manifest] = ()) -> Diagnosis:
    """For a pod that is not ready. `warnings` are the events about it."""
    status, node = pod.get("status", {}), pod["spec"].get("nodeName")
    if status.get("phase") == "Failed" and status.get("reason"):
        return _rejected(status["reason"], f"{node} said: {_sentence(status.get('message', ''))}")
    if is_stranded(pod):
        remedy = "Bring the node back. If it is down for good, free the pod with `enclave restart --force`."
        return Diagnosis("NodeLost", f"Its node, {node}, does not answer.", remedy, 60)
    if "deletionTimestamp" in pod["metadata"]:
        remedy = "If its node is down for good, free it with `enclave restart --force`."
        return Diagnosis("Terminating", f"It is shutting down on {node}.", remedy)
    scheduled = condition(pod, "PodScheduled")
    if scheduled.get("status") == "False":
        message = _sentence(scheduled.get("message", "").partition(" preemption: ")[0])
        patience = None if "PersistentVolumeClaim" in message else 15
        remedy = "Run `enclave plan` for the smallest change that fits."
        return Diagnosis("Pending", message, remedy, patience)
    for container in container_statuses(pod):
        if found := _cannot_start(pod, container, warnings) or _keeps_ending(pod, container):
            return found
    missing = _latest(warnings, "FailedMount")
    begun = any("waiting" not in each.get("state", {}) for each in container_statuses(pod))
    if missing and not begun and (missing.endswith("not found") or "non-existent" in missing):
        return Diagnosis("FailedMount", _sentence(missing), "Create it in the enclave's namespace.", 8)
    for step in status.get("initContainerStatuses", ()):
        if "running" in step.get("state", {}) and step["name"].endswith("enclave-wait"):
            return Diagnosis("Waiting", "It starts after services that are not ready yet.")
    if status.get("phase") == "Running":
        if pod["spec"].get("restartPolicy") == "Never":
            return Diagnosis("Running", "It has not finished yet.")
        if any(map(_is_unproven, container_statuses(pod))):
            return Diagnosis("Starting", "It has only just started.")
        probe = _latest(warnings, "Unhealthy")
        message = f"It runs, and its readiness probe fails. {_sentence(probe)}".rstrip()
        return Diagnosis("NotReady", message, "Read its logs with `enclave logs`.")
    return Diagnosis("Starting", "It is being scheduled, pulled or initialised.")


def diagnose_absence(warnings: Iterable[Manifest]) -> Diagnosis:
    """For a workload that has no pod. `warnings` are the events about it."""
    message = _latest(warnings, "FailedCreate")
    if not message:
        return Diagnosis("Starting", "Its pod has not been created yet.")
    remedies = (remedy for cause, remedy in _CREATION_REMEDIES.items() if re.search(cause, message))
    # The default account and a new quota's status arrive a moment after their namespace.
    patience = 60 if 'account "default"' in message or "status unknown" in message else 4
    cause = _sentence(message.partition("error: ")[2] or message)
    return Diagnosis("FailedCreate", cause, next(remedies, "Change what the message names."), patience)


def _latest(warnings: Iterable[Manifest], reason: str, start: str = "") -> str:
    events = [e for e in warnings if e.get("reason") == reason and e.get("message", "").startswith(start)]
    return str(max(events, key=lambda e: e.get("lastTimestamp") or "", default={}).get("message", ""))


def _sentence(text: str) -> str:
    return text.strip() and f"{text.strip().rstrip('.')}."


def _rejected(reason: str, message: str) -> Diagnosis:
    if reason == "UnexpectedAdmissionError" and "device" in message:
        return Diagnosis(reason, message, "Check the device plugin on that node, or cordon the node.", 0)
    if reason in _NUMA_REFUSALS:
        remedy = "No NUMA node has room for it: give `enclave plan` the node's layout for a size that works."
        return Diagnosis(reason, message, remedy, 0)
    return Diagnosis(reason, message, "Raise its requests to what it uses; `enclave tune` measures that.")


def _cannot_start(pod: Manifest, container: Manifest, warnings: Sequence[Manifest]) -> Diagnosis | None:
    waiting = container.get("state", {}).get("waiting", {})
    reason, message = waiting.get("reason", ""), waiting.get("message", "")
    if reason in _PULL_FAILURES:
        image = container_spec(pod, container["name"]).get("image")
        # While it backs off, an older kubelet's status leaves the cause out.
        cause = _latest(warnings, "Failed", f'Failed to pull image "{image}"') or message
        cause = cause.rpartition(f'{image}": ')[2]
        remedy = "Correct the image's name and tag, or set `pull_secrets`."
        patience = 120 if _PASSING_PULL_FAILURE.search(cause) else 2
        return Diagnosis(reason, f"The image {image} cannot be pulled: {_sentence(cause)}", remedy, patience)
    if reason in ("CreateContainerConfigError", "CreateContainerError"):
        # A busy kubelet reports its own delays under these reasons too.
        patience = 120 if re.search("timed out|deadline|reserved", message) else 8
        remedy = "Create what is missing, or correct the service."
        return Diagnosis(reason, _sentence(message), remedy, patience)
    return None


def _is_unproven(container: Manifest) -> bool:
    """Whether its process is so young that it may yet refuse its flags. A simulated node runs none."""
    started = container.get("state", {}).get("running", {}).get("startedAt")
    if not (started and container.get("containerID")):
        return False
    return abs(seconds_since(started)) < (
        _LATER_RUN_SECONDS if last_ending(container) else _FIRST_RUN_SECONDS
    )


def _keeps_ending(pod: Manifest, container: Manifest) -> Diagnosis | None:
    name, ended = container["name"], last_ending(container)
    spec, running = container_spec(pod, name), "running" in container.get("state", {})
    if not ended or (running and not _is_unproven(container)):
        return None
    code, restarts = ended.get("exitCode"), container.get("restartCount", 0)
    is_step = spec in pod["spec"].get("initContainers", ()) and "restartPolicy" not in spec
    if code == 0 and (is_step or pod["spec"].get("restartPolicy") == "Never"):
        return None
    if ended.get("reason") == "OOMKilled":
        limit = spec.get("resources", {}).get("limits", {}).get("memory")
        cause = (
            f"passed its memory limit of {limit}" if limit else "was killed when its node ran out of memory"
        )
        remedy = f"Raise {'memory_limit' if limit else 'its memory request'}, or run `enclave tune`."
        # One kill may be chance, and a restart follows it at once.
        hopeless = not running and (restarts or pod["spec"].get("restartPolicy") == "Never")
        return Diagnosis("OOMKilled", f"The container {name} {cause}.", remedy, 0 if hopeless else None)
    remedy = "Correct its command or files; `enclave logs --previous` shows more."
    if code == 0:
        remedy = "A service must keep running. Make it a Task if it is meant to end."
    return Diagnosis(
        "CrashLoopBackOff",
        f"The container {name} exited with code {code}, after {restarts} restart{'s' * (restarts != 1)}.",
        remedy,
        0 if restarts >= 2 and not running else None,
        ended.get("finishedAt") or "",
        ended.get("message", ""),
    )
