"""Carrying out a proposal on local state. Pulumi sees only the objects that change."""

from concurrent.futures import ThreadPoolExecutor

import pulumi

from enclave_sdk.cluster.inventory import key_of
from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.stack.engine import Engine
from enclave_sdk.stack.proposal import Proposal
from enclave_sdk.stack.resources import make_provider, register, resource_name, type_token
from enclave_sdk.stack.rollout import changing, cluster_of
from enclave_sdk.stack.state import PROJECT, STACK, LocalState

_PROVIDER = "cluster"


def update(proposal: Proposal, state: LocalState, progress: Progress) -> Proposal:
    """Returns the proposal with its files made."""
    cluster = cluster_of(proposal)
    if not proposal.site.record:
        # Nobody else can know a new enclave's state, so Pulumi prepares it while the files are made.
        state = state.started(cluster, proposal.site.namespace)
        try:
            with ThreadPoolExecutor(1) as pool:
                starting = pool.submit(Engine, state, progress)
                proposal = proposal.with_files()
            engine = starting.result()
        except BaseException:
            state.delete()
            raise
        with changing(proposal):
            _apply(proposal, engine, state)
        return proposal
    with changing(proposal):
        state.await_engine()
        state = LocalState(state.folder)
        if not state.checkpoint:
            state = state.started(cluster, proposal.site.namespace)
        _apply(proposal, Engine(state, progress), state)
    return proposal


def _apply(proposal: Proposal, engine: Engine, state: LocalState) -> None:
    untrue = state.untrue(proposal)
    if untrue:
        engine.forget(untrue)
    pending = [each for key, each in proposal.objects.items() if key in untrue or not state.has(each)]
    base = [*filter(None, [proposal.namespace]), proposal.record.handle()]
    dropped = state.entries.keys() - proposal.objects.keys() - set(map(key_of, base)) - untrue
    targets = None
    if len(pending) + len(dropped) < len(proposal.objects) / 2:
        targets = [
            _urn("pulumi:providers:kubernetes", _PROVIDER),
            *(state.entries[key]["urn"] for key in dropped),
        ]
        targets += (
            _urn(type_token(each), resource_name(proposal.basis.name, each)) for each in (*base, *pending)
        )
    access = cluster_of(proposal).access

    def program() -> None:
        provider = make_provider(_PROVIDER, access.kubeconfig, access.context, pulumi.ResourceOptions())
        objects = pending if targets else proposal.objects.values()
        opts = pulumi.ResourceOptions(provider=provider)
        register(proposal.basis.name, proposal.namespace, proposal.record.handle(), objects, opts)

    engine.up(program, targets, len(pending) + len(dropped))


def _urn(token: str, name: str) -> str:
    return f"urn:pulumi:{STACK}::{PROJECT}::{token}::{name}"
