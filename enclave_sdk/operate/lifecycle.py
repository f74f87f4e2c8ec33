"""Stopping, starting and restarting services, with consent for whatever that could destroy."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import FIELD_MANAGER, Cluster, Forbidden
from enclave_sdk.cluster.diagnosis import condition, is_stranded
from enclave_sdk.cluster.lease import check_free
from enclave_sdk.cluster.readiness import Progress, TimedOut
from enclave_sdk.cluster.record import Record
from enclave_sdk.model import EnclaveError, Loss, Problem
from enclave_sdk.model.labels import Manifest
from enclave_sdk.operate.parts import Part, choose, one_per_pod, read_parts, selector
from enclave_sdk.operate.pulling import pull_again
from enclave_sdk.operate.waiting import current, wait_for
from enclave_sdk.stack.changes import replica_losses
from enclave_sdk.stack.guards import Consent

_WHY_FORCE = (
    "The pod may still be running there, and a second copy could corrupt its data or get a validator slashed."
)


@dataclass(frozen=True)
class Lifecycle:
    """Each operation returns the services that it touched, with any that share their pods."""

    cluster: Cluster
    record: Record
    timeout: float | None
    """None returns without waiting."""
    progress: Progress

    def stop(self, names: Sequence[str], discard: Sequence[str]) -> list[str]:
        everything, chosen = self._choose(names)
        stopping = [part for part in chosen if not part.is_stopped]
        EnclaveError.raise_any(Consent(discard).refusals(_losses(everything, stopping)))
        self._scale(stopping, 0)
        if self.timeout is not None:
            self._wait_until_gone(chosen, self.timeout)
        return [part.name for part in stopping]

    def start(self, names: Sequence[str]) -> list[str]:
        _, chosen = self._choose(names)
        starting = [part for part in chosen if part.is_stopped and (names or not _defined_as_stopped(part))]
        self._scale(starting, 1)
        if self.timeout is not None:
            wanted = {*starting, *(part for part in chosen if not part.is_stopped)}
            running = {part.name for part in wanted}
            fresh = [part for part in read_parts(self.cluster, self.record) if part.name in running]
            wait_for(self.cluster, fresh, self.timeout, self.progress)
        return [part.name for part in starting]

    def restart(
        self, names: Sequence[str], discard: Sequence[str], force: bool, pull: bool, notice: Progress
    ) -> list[str]:
        restarting, stranded = self._restartable(names, discard, force)
        if pull:
            self.progress("Pulling images")
            pull_again(self.cluster, [part for part in restarting if part not in stranded], notice)
            # A pull can take minutes, in which the other holders of some data may have gone.
            restarting, stranded = self._restartable(names, discard, force)
        # Only a pod that no kubelet will ever confirm as gone is dropped without that confirmation.
        pods = [(part.pod, 0 if part in stranded else None) for part in one_per_pod(restarting) if part.pod]
        self.cluster.concurrently(lambda pod: self.cluster.delete(*pod), pods)
        if self.timeout is not None:
            wait_for(self.cluster, restarting, self.timeout, self.progress)
        return [part.name for part in restarting]

    def _restartable(
        self, names: Sequence[str], discard: Sequence[str], force: bool
    ) -> tuple[list[Part], set[Part]]:
        """The services, and those of them that are on an unreachable node."""
        everything, chosen = self._choose(names)
        restarting = [part for part in chosen if not part.is_stopped or (force and part.pod)]
        if not restarting:
            raise EnclaveError.of(
                names[0] if names else self.record.name, "It is stopped.", "Run `enclave start`."
            )
        stranded = self._stranded(restarting)
        problems = list(Consent(discard).refusals(_losses(everything, restarting)))
        if not force:
            remedy = "Once you know that the machine is off, pass --force, or force=True in Python."
            problems += (
                Problem(part.name, f"Its node, {part.node}, does not answer. {_WHY_FORCE}", remedy)
                for part in stranded
            )
        EnclaveError.raise_any(problems)
        return restarting, stranded

    def _choose(self, names: Sequence[str]) -> tuple[list[Part], list[Part]]:
        check_free(current(self.cluster, self.record))
        everything = read_parts(self.cluster, self.record)
        named = choose(everything, names)
        workloads = {part.workload_name for part in named if not part.is_task}
        if names and not workloads:
            remedy = "Change it and run `enclave up` to run it again."
            raise EnclaveError.of(named[0].name, "It is a task, which runs once.", remedy)
        return everything, [part for part in everything if part.workload_name in workloads]

    def _scale(self, parts: list[Part], replicas: int) -> None:
        self.cluster.concurrently(
            lambda part: self.cluster.patch(part.workload, {"spec": {"replicas": replicas}}),
            one_per_pod(parts),
        )

    def _stranded(self, parts: list[Part]) -> set[Part]:
        lost = set()
        with suppress(Forbidden):
            nodes = self.cluster.list(kinds.NODE)
            lost = {n["metadata"]["name"] for n in nodes if condition(n, "Ready").get("status") == "Unknown"}
        return {part for part in parts if part.pod and (part.node in lost or is_stranded(part.pod))}

    def _wait_until_gone(self, parts: list[Part], timeout: float) -> None:
        names, deadline = {f"{part.workload_name}-0": part.name for part in parts}, time.monotonic() + timeout
        while True:
            pods = self.cluster.list(kinds.POD, self.record.namespace, selector(self.record))
            left = {names[pod["metadata"]["name"]]: pod for pod in pods if pod["metadata"]["name"] in names}
            if not left:
                return
            remedy = "It stays stopped. If the machine is off, `enclave restart --force` clears the pod away."
            EnclaveError.raise_any(
                Problem(name, "Its node does not answer, so it may still be running.", remedy)
                for name, pod in left.items()
                if is_stranded(pod)
            )
            if time.monotonic() > deadline:
                raise TimedOut.of(
                    min(left), f"It is still shutting down after {timeout:g} s.", "Wait longer."
                )
            self.progress(f"Waiting for pods: {len(left)} still shutting down")
            time.sleep(0.25 + len(pods) / 200)


def _losses(everything: list[Part], stopping: list[Part]) -> Iterator[Loss]:
    """Judged by the pods themselves, since a StatefulSet's status lags behind them."""
    names = {part.workload_name for part in stopping}
    up = [part for part in everything if not part.is_stopped and part.pod and not part.is_task]
    # The ready holders count first. If none is ready, those that run still hold what there is.
    views = ([part for part in up if part.is_ready], [part for part in up if part.is_running])
    found = (loss for view in views for loss in replica_losses([_holding(part) for part in view], names))
    return iter({loss.name: loss for loss in found}.values())


def _holding(part: Part) -> Manifest:
    return part.workload | {"status": {"readyReplicas": 1}}


def _defined_as_stopped(part: Part) -> bool:
    """Whether `up` itself set it to no replicas, which makes it start only by name."""
    return any(
        entry["manager"] == FIELD_MANAGER and "f:replicas" in entry.get("fieldsV1", {}).get("f:spec", {})
        for entry in part.workload["metadata"].get("managedFields", ())
    )
