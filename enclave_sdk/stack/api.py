"""What the `enclave` command does, as Python calls."""

from collections.abc import Sequence
from dataclasses import replace

from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.lease import check_free
from enclave_sdk.cluster.readiness import Progress, quiet
from enclave_sdk.cluster.record import LOCAL_OWNER, find_record
from enclave_sdk.cluster.snapshot import Snapshot, collector_paused, read_snapshot
from enclave_sdk.model import Blueprint, EnclaveError
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.names import check_name
from enclave_sdk.render.patches import merge
from enclave_sdk.stack.guards import Consent
from enclave_sdk.stack.proposal import Proposal
from enclave_sdk.stack.rollout import DEFAULT_TIMEOUT, Deployment, finish
from enclave_sdk.stack.site import Site
from enclave_sdk.stack.state import LocalState

__all__ = [
    "Cluster",
    "Deployment",
    "Proposal",
    "Snapshot",
    "down",
    "manifests",
    "plan",
    "read_snapshot",
    "up",
]


def plan(
    blueprint: Blueprint,
    cluster: Cluster | Snapshot | None = None,
    *,
    discard: Sequence[str] = (),
    take_over: bool = False,
    rebalance: bool = False,
) -> Proposal:
    """Whether and where it fits, and what would change."""
    with collector_paused():
        if isinstance(cluster, Snapshot):
            site = Site.offline(blueprint, cluster).recognising(blueprint.name)
        else:
            site = Site.survey(cluster or connect_for(blueprint.name), blueprint)
        return Proposal.make(blueprint, site, consent=Consent(discard, take_over), rebalance=rebalance)


def manifests(
    blueprint: Blueprint, snapshot: Snapshot | None = None, notice: Progress = quiet
) -> list[Manifest]:
    """A new enclave as objects for `kubectl apply --server-side`. Its Secrets are in the clear."""
    proposal = Proposal.make(blueprint, Site.offline(blueprint, snapshot), owner="kubectl apply").with_files()
    for text in proposal.notices:
        notice(text)
    namespace, identity = proposal.rendering.namespace, proposal.rendering.identity
    is_new = bool(
        snapshot and snapshot.knows("Namespace") and identity.namespace not in snapshot.named("Namespace")
    )
    if not is_new:
        # It may be somebody's, and our labels would make it ours to delete.
        namespace = merge(namespace, {"metadata": {"labels": dict.fromkeys(identity.labels)}})
    record = replace(proposal.record, own_namespace=is_new)
    # Each call has a new seed. Immutable, the files of a running enclave cannot be swapped for these.
    objects = [
        each | {"immutable": True} if each["kind"] in ("Secret", "ConfigMap") else each
        for each in (record.secret(), *proposal.objects.values())
    ]
    return [namespace, *objects] if is_new or not blueprint.namespace else objects


def up(
    blueprint: Blueprint,
    cluster: Cluster | None = None,
    *,
    wait: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    discard: Sequence[str] = (),
    take_over: bool = False,
    rebalance: bool = False,
    progress: Progress = quiet,
) -> Deployment:
    """Deploy or update through Pulumi, with local state, and wait until every pod is ready."""
    proposal = plan(blueprint, cluster, discard=discard, take_over=take_over, rebalance=rebalance)
    return carry_out(proposal, timeout if wait else None, progress)


def carry_out(proposal: Proposal, timeout: float | None, progress: Progress) -> Deployment:
    EnclaveError.raise_any(proposal.problems)
    state = LocalState.of(proposal.basis.name, proposal.basis.id)
    progress("Making files")
    if proposal.site.record:
        check_free(proposal.site.record)
        proposal = proposal.with_files()
    if not (proposal.site.record and state.is_current(proposal)):
        from enclave_sdk.stack.up import update

        proposal = update(proposal, state, progress)
    return finish(proposal, timeout, progress)


def down(
    name: str,
    cluster: Cluster | None = None,
    *,
    namespace: str | None = None,
    take_over: bool = False,
    progress: Progress = quiet,
) -> str:
    """Remove an enclave and its volumes, and wait until they are gone. Returns what happened, in words."""
    from enclave_sdk.stack.down import remove_enclave

    check_name(name, namespace)
    cluster = cluster or connect_for(name)
    record = find_record(cluster, name, namespace)
    if record:
        EnclaveError.raise_any(Consent(take_over=take_over).check_owner(record, LOCAL_OWNER))
    local = [
        state
        for state in LocalState.named(name)
        if state.about.get("server") == cluster.server and namespace in (None, state.about["namespace"])
    ]
    namespace = record.namespace if record else namespace or (local[0].about["namespace"] if local else name)
    outcome = remove_enclave(cluster, name, namespace, record, progress)
    for state in local:
        if state.about["namespace"] == namespace:
            state.delete()
    return outcome


def forget(name: str) -> int:
    """Delete the local states of this name, for when the cluster is gone. Returns how many there were."""
    check_name(name, None)
    states = LocalState.named(name)
    for state in states:
        state.delete()
    return len(states)


def connect_for(name: str) -> Cluster:
    """The current context's cluster, unless the enclave was made through another context."""
    cluster = Cluster.connect()
    places = [state.about for state in LocalState.named(name) if state.about]
    others = {about["context"] for about in places} & set(cluster.access.contexts) - {cluster.access.context}
    if others and all(about["server"] != cluster.server for about in places):
        there = min(others)
        message = f"It runs on the context {there!r}, and the current one is {cluster.access.context!r}."
        raise EnclaveError.of(name, message, f"Say which you mean: --context {there}.")
    return cluster
