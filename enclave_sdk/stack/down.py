"""Removing an enclave. The cluster says what is ours, whatever the state does."""

import re
from collections.abc import Iterator, Set
from contextlib import nullcontext, suppress

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.inventory import (
    Key,
    is_terminating,
    key_of,
    list_anything,
    list_objects,
    read_namespace,
    remove,
    wait_out_namespace,
)
from enclave_sdk.cluster.lease import writing
from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.cluster.record import Record
from enclave_sdk.model import EnclaveError, labels
from enclave_sdk.model.labels import Manifest, label
from enclave_sdk.stack.state import LocalState

# What control planes and service meshes put in every namespace.
_TRUST_BUNDLE = re.compile(r".*\b(ca-root|root-ca|service-ca)\b.*")
_ACCOUNT_SECRETS = ("kubernetes.io/service-account-token", "kubernetes.io/dockercfg")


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
            _destroy(
                cluster,
                state,
                {key_of(own)} if own else _ours(cluster, name, namespace, record).keys(),
                progress,
            )
        progress("Waiting until everything is gone")
        if own and not strangers:
            wait_out_namespace(cluster, namespace)
        elif not _sweep(cluster, name, namespace, record) and not record and not own:
            return f"There is no enclave {name} on {cluster}."
    kept = f" Its namespace stays, because others have objects in it: {', '.join(strangers[:5])}."
    return f"Removed {name}.{kept if strangers else ''}"


def _sweep(cluster: Cluster, name: str, namespace: str, record: Record | None) -> bool:
    """Whether there was anything to remove. The record goes last, so that a killed run can be repeated."""
    ours = _ours(cluster, name, namespace, record).values()
    remove(cluster, [each for each in ours if not label(each, labels.RECORD)])
    remove(cluster, [each for each in ours if label(each, labels.RECORD)])
    return bool(ours)


def _ours(cluster: Cluster, name: str, namespace: str, record: Record | None) -> dict[Key, Manifest]:
    of = [*kinds.RENDERED, *(record.extra_kinds if record else ())]
    return list_objects(cluster, namespace, of, f"{labels.ENCLAVE}={name}")


def _strangers(cluster: Cluster, name: str, namespace: str) -> Iterator[str]:
    for kind, manifest in list_anything(cluster, namespace, f"{labels.ENCLAVE}!={name}"):
        found = manifest["metadata"]["name"]
        if not (
            manifest["metadata"].get("ownerReferences")
            or (kind, found) == ("ServiceAccount", "default")
            or (kind == "ConfigMap" and _TRUST_BUNDLE.fullmatch(found))
            or (kind == "Secret" and manifest.get("type") in _ACCOUNT_SECRETS)
        ):
            yield f"{kind} {found}"


def _destroy(cluster: Cluster, state: LocalState, doomed: Set[Key], progress: Progress) -> None:
    """Pulumi deletes by name, so it is shown only what is known to be ours."""
    from enclave_sdk.stack.engine import Engine

    state.await_engine()
    # It would use the credentials that the state names, which may lead elsewhere by now.
    if state.reaches(cluster):
        # What a failed destroy leaves is swept up afterwards.
        with state.narrowed(aside=(), forgotten=state.entries.keys() - doomed), suppress(EnclaveError):
            Engine(state, progress).destroy(len(doomed))
