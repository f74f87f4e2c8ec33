"""Carrying out a proposal on local state. Pulumi sees only the objects that change."""

from concurrent.futures import ThreadPoolExecutor

import pulumi

from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.stack.bulk import register_in_bulk
from enclave_sdk.stack.engine import Engine
from enclave_sdk.stack.proposal import Proposal
from enclave_sdk.stack.resources import make_provider, register_base
from enclave_sdk.stack.rollout import changing, cluster_of
from enclave_sdk.stack.state import LocalState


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
    settled = {key for key, each in proposal.objects.items() if state.has(each)} - untrue
    pending = [each for key, each in proposal.objects.items() if key not in settled]
    access = cluster_of(proposal).access

    def program() -> None:
        provider = make_provider("cluster", access.kubeconfig, access.context, pulumi.ResourceOptions())
        name, opts = proposal.basis.name, pulumi.ResourceOptions(provider=provider)
        opts = register_base(name, proposal.base, opts)
        # As an Output, so that Pulumi waits for it.
        pulumi.Output.from_input(register_in_bulk(name, pending, opts))

    with state.narrowed(aside=settled, forgotten=untrue):
        engine.up(program, len(pending) + len(proposal.changes.delete))
