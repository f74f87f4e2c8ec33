"""Waiting for pods, for finality, or for assertoor's verdict."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from enclave_sdk.cluster.access import Unreachable
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.lease import check_free
from enclave_sdk.cluster.readiness import Progress, TimedOut, wait_until_ready
from enclave_sdk.cluster.record import Record
from enclave_sdk.model import EnclaveError, Problem
from enclave_sdk.model.labels import annotation
from enclave_sdk.model.text import printable
from enclave_sdk.operate.chain import read_chain, understanding
from enclave_sdk.operate.forwarding import ask
from enclave_sdk.operate.parts import Part, choose, choose_one, one_per_pod, read_parts

_POLL_SECONDS = 1
_USUAL_LAG = 3  # Finality trails the clock by two epochs, and by three just as one begins.
_PASSED, _FAILED = {"success", "skipped"}, {"failure", "aborted"}


def current(cluster: Cluster, record: Record) -> Record:
    found = Record.read(cluster, record.name, record.namespace)
    if found is None or found.id != record.id:
        raise EnclaveError.of(record.name, "This enclave has been removed.", "`enclave ls` lists the others.")
    return found


def wait_for(cluster: Cluster, parts: Sequence[Part], timeout: float, progress: Progress) -> None:
    wait_until_ready(cluster, [part.workload for part in one_per_pod(parts)], timeout, progress)


def wait_ready(
    cluster: Cluster, record: Record, names: Sequence[str], timeout: float, progress: Progress
) -> None:
    def still_being_applied() -> str | None:
        found = current(cluster, record)
        try:
            check_free(found)
        except EnclaveError as error:
            return error.problems[0].message
        return None

    began = time.monotonic()
    _poll(record, "the running `up`", still_being_applied, timeout, progress)
    parts = choose(read_parts(cluster, record), names)
    if not parts:
        raise EnclaveError.of(record.name, "It has no services yet.", "Run `enclave up` again.")
    stopped = [part.name for part in parts if part.is_stopped]
    if stopped and (names or len(stopped) == sum(not part.is_task for part in parts)):
        raise EnclaveError.of(stopped[0] if names else record.name, "It is stopped.", "Run `enclave start`.")
    wait_for(cluster, parts, max(round(timeout - (time.monotonic() - began), 0), 0), progress)


def wait_finalized(
    cluster: Cluster, record: Record, epoch: int | None, timeout: float, progress: Progress
) -> int:
    reached = 0

    def lacking() -> str | None:
        nonlocal reached
        chain = read_chain(cluster, current(cluster, record), read_parts(cluster, record))
        if chain is None:
            raise EnclaveError.of(record.name, "It has no beacon nodes.", "Wait for `ready` instead.")
        if chain.finalized_epoch is None:
            silent = (f"{each.service}: {each.error}" for each in chain.sampled if each.error)
            return next(silent, "No beacon node is ready.")
        reached = chain.finalized_epoch
        wanted = max(1, (chain.epoch or 0) - _USUAL_LAG) if epoch is None else epoch
        if reached < wanted:
            return f"Epoch {reached} is finalized, and {wanted} is wanted."
        if len({each.finalized_root for each in chain.sampled if each.finalized_epoch == reached}) > 1:
            return f"The beacon nodes have finalized different blocks in epoch {reached}."
        return None

    _poll(record, "finality", lacking, timeout, progress)
    return reached


def wait_assertoor(
    cluster: Cluster, record: Record, service: str, timeout: float, progress: Progress
) -> list[str]:
    """The names of the tests, once none is left to run."""
    workload = choose_one(read_parts(cluster, record), service).workload_name
    seen: list[Any] = []

    def lacking() -> str | None:
        nonlocal seen
        part = choose_one(read_parts(cluster, current(cluster, record), workload), service)
        try:
            with understanding(part):
                answer = ask(cluster, part, "http", "/api/v1/test_runs")["data"]
                loaded = len(ask(cluster, part, "http", "/api/v1/tests")["data"])
                runs = [(int(run["run_id"]), printable(run["name"]), str(run["status"])) for run in answer]
        except EnclaveError as error:
            return str(error)
        EnclaveError.raise_any(_failure(cluster, part, *run) for run in runs if run[2] in _FAILED)
        before, seen = seen, runs
        passed = sum(status in _PASSED for *_, status in runs)
        if not runs:
            return f"It has loaded {loaded} tests, and started none."
        if runs == before:
            _check_loaded(part, loaded)
        # Tests are scheduled one by one at its start, so a list counts only once it has stopped growing.
        return (
            None if passed == len(runs) and runs == before else f"{passed} of {len(runs)} tests have passed."
        )

    _poll(record, "assertoor", lacking, timeout, progress)
    return [name for _, name, _ in sorted(seen)]


def _check_loaded(part: Part, loaded: int) -> None:
    # Imported here, as no other operation needs the Ethereum package.
    from enclave_sdk.ethereum.tools.assertoor import TEST_COUNT

    listed = int(annotation(part.running_pod(), TEST_COUNT) or 0)
    if loaded < listed:
        remedy = f"`enclave logs` of {part.name} says why."
        raise EnclaveError.of(part.name, f"It loaded only {loaded} of its {listed} tests.", remedy)


def _failure(cluster: Cluster, part: Part, run: int, name: str, status: str) -> Problem:
    try:
        with understanding(part):
            tasks = ask(cluster, part, "http", f"/api/v1/test_run/{run}")["data"]["tasks"] or ()
            failed = [
                f"{task['title']}: {task['result_error']}" for task in tasks if task["result"] == "failure"
            ]
    except EnclaveError:
        failed = []
    causes = "".join(f" {printable(each).rstrip('.')}." for each in failed[:5])
    verdict = "failed" if status == "failure" else "was aborted"
    return Problem(part.name, f"The test {name!r} {verdict}.{causes}", "`enclave dump` saves the evidence.")


def _poll(
    record: Record, what: str, lacking: Callable[[], str | None], timeout: float, progress: Progress
) -> None:
    deadline = time.monotonic() + timeout
    while True:
        try:
            state = lacking()
        except Unreachable as error:
            state = error.problems[0].message
        if state is None:
            return
        if time.monotonic() > deadline:
            message = f"Gave up waiting for {what} after {timeout:g} s. {state}"
            raise TimedOut.of(record.name, message, "See `enclave status`, or raise the timeout.")
        progress(f"Waiting for {what}: {state}")
        time.sleep(_POLL_SECONDS)
