"""One writer at a time, on any number of machines: writing the record takes a lease on the enclave."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from enclave_sdk.cluster.client import Cluster, Conflict
from enclave_sdk.cluster.record import Record
from enclave_sdk.model import labels
from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.labels import Manifest, annotation

LEASE_SECONDS = 60


def is_running(pid: int, program: str = "") -> bool:
    import psutil

    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.name().startswith(program)
    except psutil.NoSuchProcess:
        return False


def check_free(record: Record) -> None:
    lease = annotation(record.stored, labels.LEASE) if record.stored else None
    if lease:
        host, pid, until = lease.rsplit(" ", 2)
        if int(until) > time.time() and (host != socket.gethostname() or is_running(int(pid))):
            remedy = f"Let it finish. If it has died, its lease ends in {int(until) - int(time.time())} s."
            raise EnclaveError.of(record.name, f"Process {pid} on {host} is changing this enclave.", remedy)


@contextmanager
def writing(cluster: Cluster, record: Record) -> Iterator[None]:
    """Store `record`, provided that nobody else has since it was read, and hold the lease meanwhile."""
    check_free(record)
    try:
        secret = _store(cluster, record)
    except Conflict:
        message = "Another run changed this enclave while this one was planning."
        raise EnclaveError.of(record.name, message, "Let it finish, then run this again.") from None
    stop = threading.Event()

    def renew() -> None:
        while not stop.wait(LEASE_SECONDS / 4):
            with suppress(EnclaveError):
                _set_lease(cluster, secret, _lease())

    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        stop.set()
        renewing.join()
        # The record may be gone, or the cluster; then the lease runs out by itself.
        with suppress(EnclaveError):
            _set_lease(cluster, secret, None)


def _store(cluster: Cluster, record: Record) -> Manifest:
    secret, stored = record.secret(), record.stored
    secret["metadata"]["annotations"] = {labels.LEASE: _lease()}
    if stored and stored.get("immutable"):  # As `enclave render` prints it.
        cluster.delete(stored)
    elif stored:
        secret["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"]
        return cluster.patch(stored, secret)
    return cluster.create(secret)


def _set_lease(cluster: Cluster, secret: Manifest, lease: str | None) -> None:
    # The uid makes this fail on the record of a later enclave with the same name.
    cluster.patch(
        secret, {"metadata": {"uid": secret["metadata"]["uid"], "annotations": {labels.LEASE: lease}}}
    )


def _lease() -> str:
    return f"{socket.gethostname()} {os.getpid()} {int(time.time()) + LEASE_SECONDS}"
