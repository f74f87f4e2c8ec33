"""Removing an enclave. The cluster says what is ours, whatever the state does."""

import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.inventory import (
    is_terminating,
    list_objects,
    read_namespace,
    remove,
    wait_out_namespace,
)
from enclave_sdk.cluster.lease import writing
from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.cluster.record import Record
from enclave_sdk.model import EnclaveError, labels
from enclave_sdk.model.labels import label
from enclave_sdk.stack.state import LocalState

# What control planes and service meshes put in every namespace.
_FURNITURE = re.compile(r"(.*-)?(ca-root|root-ca|service-ca).*|.*-(token|dockercfg)-\w{5}")


def remove_enclave(
    cluster: Cluster, name: str, namespace: str, record: Record | None, progress: Progress
) -> str:
    """Without a record, whatever bears the enclave's name is removed. Returns what happened, in words."""
    found = read_namespace(cluster, namespace)
    own = found if found and label(found, labels.ENCLAVE) == name else None
    leaving = bool(own and is_terminating(own))
    strangers = sorted(_strangers(cluster, name, namespace)) if own and not leaving else []
    state = LocalState.of(name, record.id) if record else None
    with writing(cluster, record) if record and not leaving else nullcontext():
        if own and not strangers:
            # Started first, since Kubernetes takes seconds over it.
            cluster.delete(own)
        if state and not strangers:
            _destroy(cluster, state, progress)
        progress("Waiting until everything is gone")
        if own and not strangers:
            wait_out_namespace(cluster, namespace)
        elif not _sweep(cluster, name, namespace, record) and not record and not own:
            return f"There is no enclave {name} on {cluster}."
    kept = f" Its namespace stays, because others have objects in it: {', '.join(strangers[:5])}."
    return f"Removed {name}.{kept if strangers else ''}"


def _sweep(cluster: Cluster, name: str, namespace: str, record: Record | None) -> bool:
    """Whether there was anything to remove. The record goes last, so that a killed run can be repeated."""
    of = [*kinds.RENDERED, *(record.extra_kinds if record else ())]
    ours = list_objects(cluster, namespace, of, f"{labels.ENCLAVE}={name}").values()
    remove(cluster, [each for each in ours if not label(each, labels.RECORD)])
    remove(cluster, [each for each in ours if label(each, labels.RECORD)])
    return bool(ours)


def _strangers(cluster: Cluster, name: str, namespace: str) -> Iterator[str]:
    of = {*kinds.RENDERED, kinds.DEPLOYMENT, kinds.POD} - {kinds.SERVICE_ACCOUNT}
    for (kind, found), manifest in list_objects(cluster, namespace, of, f"{labels.ENCLAVE}!={name}").items():
        if not (manifest["metadata"].get("ownerReferences") or _FURNITURE.fullmatch(found)):
            yield f"{kind} {found}"


def _destroy(cluster: Cluster, state: LocalState, progress: Progress) -> None:
    from enclave_sdk.stack.engine import Engine

    state.await_engine()
    # Pulumi would use the credentials that the state names, which may lead elsewhere by now.
    if state.reaches(cluster):
        # What a failed destroy leaves is swept up afterwards.
        with suppress(EnclaveError):
            Engine(state, progress).destroy()
