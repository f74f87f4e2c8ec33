"""What our own client does before and after Pulumi applies a proposal."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from enclave_sdk.cluster.client import Cluster, Conflict
from enclave_sdk.cluster.inventory import read_namespace, remove, wait_out_namespace
from enclave_sdk.cluster.lease import writing
from enclave_sdk.cluster.readiness import Progress, wait_until_ready
from enclave_sdk.model import EnclaveError, labels
from enclave_sdk.model.labels import label
from enclave_sdk.stack.proposal import Proposal

DEFAULT_TIMEOUT = 1200.0


@dataclass(frozen=True)
class Deployment:
    """A deployed enclave."""

    name: str
    namespace: str
    placement: dict[str, str | None]
    """Each workload's node: the real one if it was waited for, or else the planned one."""
    endpoints: dict[str, dict[str, str]]
    """`host:port` inside the cluster, by service and port name."""
    outputs: dict[str, str]
    """What the blueprint reports, such as a chain's genesis time."""


def cluster_of(proposal: Proposal) -> Cluster:
    assert proposal.site.cluster, "an offline proposal cannot be carried out"
    return proposal.site.cluster


@contextmanager
def changing(proposal: Proposal) -> Iterator[None]:
    """Store the record and clear the way; then, if the body succeeds, delete what is no longer needed."""
    cluster, changes = cluster_of(proposal), proposal.changes
    _provide_namespace(cluster, proposal)
    with writing(cluster, proposal.record):
        # Dropped workloads stop first: a renamed validator must not run twice, and the plan needs the room.
        first = {*changes.replace, *(key for key in changes.delete if key[0] in ("StatefulSet", "Job"))}
        remove(cluster, [proposal.live[key] for key in first])
        yield
        cluster.concurrently(
            cluster.delete, [proposal.live[key] for key in changes.delete if key not in first]
        )


def _provide_namespace(cluster: Cluster, proposal: Proposal) -> None:
    namespace = proposal.namespace
    if namespace is None or proposal.site.namespace_object:
        return
    name = proposal.site.namespace
    wait_out_namespace(cluster, name)
    with suppress(Conflict):
        cluster.create(namespace)
        return
    found = read_namespace(cluster, name)
    who = "Another run" if found and label(found, labels.ENCLAVE) else "Somebody else"
    raise EnclaveError.of(name, f"{who} has just created this namespace.", "Run this again.")


def finish(proposal: Proposal, timeout: float | None, progress: Progress) -> Deployment:
    """Wait for the pods, unless `timeout` is None."""
    placement: dict[str, str | None] = dict(proposal.plan.nodes)
    if timeout is not None:
        unsure = proposal.plan.verdict != "fits"
        placement |= wait_until_ready(
            cluster_of(proposal), proposal.workloads, timeout, progress, room_is_coming=unsure
        )
    record = proposal.basis
    endpoints = proposal.rendering.endpoints()
    return Deployment(record.name, record.namespace, placement, endpoints, dict(proposal.expansion.outputs))
