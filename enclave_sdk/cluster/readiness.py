"""One watch that waits for all of an enclave's pods, and gives up as soon as waiting cannot help."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.access import Unreachable
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.diagnosis import Diagnosis, condition, diagnose, diagnose_workload, is_ready
from enclave_sdk.cluster.inventory import is_terminating
from enclave_sdk.cluster.scrubbing import Scrubber
from enclave_sdk.model import labels
from enclave_sdk.model.errors import EnclaveError, Problem
from enclave_sdk.model.labels import Manifest, annotation, label

Progress = Callable[[str], None]
_MOST_LISTED = 10


class TimedOut(EnclaveError):
    """What was waited for has not happened, and still may."""


def quiet(_: str) -> None:
    """A `Progress` that shows nothing."""


def warnings_by_uid(cluster: Cluster, namespace: str) -> dict[str, list[Manifest]]:
    """Warning events, by the object that they are about."""
    warnings = defaultdict(list)
    for event in cluster.list(kinds.EVENT, namespace, fields="type=Warning"):
        warnings[event["involvedObject"].get("uid", "")].append(event)
    return warnings


def wait_until_ready(
    cluster: Cluster,
    workloads: Iterable[Manifest],
    timeout: float,
    progress: Progress = quiet,
    *,
    room_is_coming: bool = False,
) -> dict[str, str]:
    """Wait until each StatefulSet's current pod is ready and each Job is complete; return their nodes.

    With `room_is_coming`, a pod that fits no node is waited for: an autoscaler may add one.
    """
    by_name = {
        workload["metadata"]["name"]: workload
        for workload in workloads
        if workload["spec"].get("replicas") != 0
    }
    return _Watch(cluster, by_name, progress, room_is_coming).run(timeout) if by_name else {}


class _Watch:
    def __init__(
        self, cluster: Cluster, workloads: dict[str, Manifest], progress: Progress, room_is_coming: bool
    ) -> None:
        self._cluster, self._workloads, self._progress = cluster, workloads, progress
        self._room_is_coming = room_is_coming
        first = next(iter(workloads.values()))
        self._namespace = first["metadata"]["namespace"]
        self._selector = f"{labels.ID}={label(first, labels.ID)}"
        self._scrubber = Scrubber(cluster, self._namespace, label(first, labels.ID))
        self._pods: dict[str, Manifest] = {}
        self._waiting = set(workloads)
        self._since: dict[tuple[str, str], float] = {}
        self._troubles: dict[str, Diagnosis] = {}

    def run(self, timeout: float) -> dict[str, str]:
        deadline, version = time.monotonic() + timeout, self._list()
        while self._waiting:
            try:
                # Each round of diagnosis lists events and workloads, so large enclaves get fewer.
                version = self._follow(version or self._list(), 1 + len(self._workloads) // 100)
                if self._waiting:
                    self._fail_on(self._hopeless())
            except Unreachable:
                if time.monotonic() > deadline:
                    raise
                version = ""
                time.sleep(1)
            if self._waiting and time.monotonic() > deadline:
                late = Problem(
                    "", f"{len(self._waiting)} not ready after {timeout:g} s.", "Raise the timeout."
                )
                raise TimedOut(*self._problems(sorted(self._waiting & self._troubles.keys())), late)
        return {name: pod["spec"].get("nodeName", "") for name, pod in self._pods.items()}

    def _list(self) -> str:
        listing = self._cluster.call(
            "GET", kinds.POD.path(self._namespace), {"labelSelector": self._selector}
        )
        self._pods, self._waiting = {}, set(self._workloads)
        for pod in listing["items"]:
            self._observe(pod)
        self._settle_jobs()
        return str(listing["metadata"]["resourceVersion"])

    def _follow(self, version: str, seconds: int) -> str:
        """Take in events, and return the version to go on from, or "" if a fresh list is needed."""
        self._report()
        if not self._waiting:
            return version
        for event in self._cluster.watch(kinds.POD, self._namespace, self._selector, version, seconds):
            if event["type"] == "ERROR":
                return ""
            before = len(self._waiting)
            self._observe(event["object"], gone=event["type"] == "DELETED")
            version = event["object"]["metadata"]["resourceVersion"]
            if len(self._waiting) != before:
                self._report()
            if not self._waiting:
                break
        return version

    def _observe(self, pod: Manifest, gone: bool = False) -> None:
        name = label(pod, labels.WORKLOAD) or ""
        if name not in self._workloads:
            return
        is_job = self._workloads[name]["kind"] == "Job"
        if is_job and name not in self._waiting:
            return
        if gone:
            if self._pods.get(name, pod)["metadata"]["uid"] == pod["metadata"]["uid"]:
                self._pods.pop(name, None)
        else:
            self._pods[name] = pod
        done = pod.get("status", {}).get("phase") == "Succeeded" if is_job else is_ready(pod)
        if done and not gone and self._is_current(name, pod):
            self._waiting.discard(name)
        else:
            self._waiting.add(name)
        # A pod that the kubelet refused is replaced at once, before any round of diagnosis would see it.
        if pod.get("status", {}).get("reason") and self._is_current(name, pod):
            self._troubles[name] = diagnose(pod)
            self._fail_on([name] if self._troubles[name].patience == 0 else [])

    def _is_current(self, name: str, pod: Manifest) -> bool:
        return annotation(pod, labels.REVISION) == annotation(
            self._workloads[name]["spec"]["template"], labels.REVISION
        )

    def _settle_jobs(self) -> dict[str, Manifest]:
        """Jobs by name. A Job stays complete after its pod has been cleared away."""
        if not any(self._workloads[name]["kind"] == "Job" for name in self._waiting):
            return {}
        jobs = {
            job["metadata"]["name"]: job
            for job in self._cluster.list(kinds.JOB, self._namespace, self._selector)
        }
        self._waiting -= {
            name for name, job in jobs.items() if condition(job, "Complete").get("status") == "True"
        }
        return jobs

    def _hopeless(self) -> list[str]:
        # A container with no probe becomes ready by staying up, which no event announces.
        for name in self._waiting & self._pods.keys():
            self._observe(self._pods[name])
        controllers = self._settle_jobs()
        warnings = warnings_by_uid(self._cluster, self._namespace)
        if warnings and self._waiting - self._pods.keys():
            listed = self._cluster.list(kinds.STATEFUL_SET, self._namespace, self._selector)
            controllers |= {each["metadata"]["name"]: each for each in listed}
        self._troubles = {
            name: self._diagnose(name, controllers.get(name), warnings) for name in self._waiting
        }
        now = time.monotonic()
        self._since = {(name, cause): self._since.get((name, cause), now) for name, cause in self._causes()}
        starting = any(found.reason in ("Starting", "Replacing") for found in self._troubles.values())
        last_up = max(
            (
                condition(pod, "Ready").get("lastTransitionTime") or ""
                for pod in self._pods.values()
                if is_ready(pod)
            ),
            default="",
        )
        return [
            name
            for (name, _), since in sorted(self._since.items())
            if (found := self._troubles[name]).patience is not None
            and now - since >= found.patience
            and not (found.crashed_at and (starting or found.crashed_at < last_up) and now - since < 120)
            and not (found.reason == "Pending" and self._room_is_coming)
        ]

    def _causes(self) -> Iterable[tuple[str, str]]:
        # The two pull failures alternate, and are one trouble.
        return (
            (name, found.reason.replace("ErrImagePull", "ImagePullBackOff"))
            for name, found in self._troubles.items()
        )

    def _diagnose(
        self, name: str, controller: Manifest | None, warnings: dict[str, list[Manifest]]
    ) -> Diagnosis:
        pod = self._pods.get(name)
        if pod and not self._is_current(name, pod) and not is_terminating(pod):
            # With some feature gates the controller waits for ever for a broken pod to become ready.
            if not is_ready(pod) and self._workloads[name]["kind"] != "Job":
                with suppress(EnclaveError):
                    self._cluster.delete({"apiVersion": "v1", "kind": "Pod", **pod})
            return Diagnosis("Replacing", "Its previous pod is still there.")
        return diagnose_workload(controller, pod, warnings)

    def _report(self) -> None:
        total = len(self._workloads)
        notable = (
            f"; {name}: {found.reason}"
            for name, found in self._troubles.items()
            if name in self._waiting and found.reason != "Starting"
        )
        self._progress(f"Waiting for pods: {total - len(self._waiting)} of {total} ready{next(notable, '')}")

    def _fail_on(self, names: list[str]) -> None:
        EnclaveError.raise_any(self._problems(names))

    def _problems(self, names: list[str]) -> Iterator[Problem]:
        for name in names[:_MOST_LISTED]:
            yield self._troubles[name].for_showing(self._scrubber, self._pods.get(name)).problem(name)
        if len(names) > _MOST_LISTED:
            yield Problem("", f"And {len(names) - _MOST_LISTED} more.", "See `enclave status`.")
