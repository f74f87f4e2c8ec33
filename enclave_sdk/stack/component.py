"""An enclave as a ComponentResource, for any Pulumi program."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime.rpc import UNKNOWN

from enclave_sdk.cluster.inventory import key_of, list_objects
from enclave_sdk.cluster.kinds import Kind
from enclave_sdk.cluster.readiness import Progress, quiet
from enclave_sdk.model import Blueprint, Secret, labels
from enclave_sdk.model.labels import Manifest, annotation
from enclave_sdk.sizing.tuned import with_tuned_file
from enclave_sdk.stack.changes import compare, in_stages
from enclave_sdk.stack.deferred import outputs_in, substitute
from enclave_sdk.stack.guards import Consent
from enclave_sdk.stack.proposal import Proposal
from enclave_sdk.stack.resources import as_applied, make_provider, register, register_base
from enclave_sdk.stack.rollout import DEFAULT_TIMEOUT, changing, cluster_of, finish
from enclave_sdk.stack.site import Site
from enclave_sdk.stack.target import Target, check_home, choose_target

__all__ = ["EnclaveComponent"]

_DEFERRED = "Placement is deferred until the cluster exists."
_PLACEHOLDER = "not-known-until-the-update"


class EnclaveComponent(pulumi.ComponentResource):
    """Plans, deploys and waits for an enclave. Whatever depends on it starts once its pods are ready.

    `kubeconfig` is a path, text or a mapping. Without it the cluster is that of the caller's kubernetes
    provider, or of the stack's `kubernetes:` configuration, or of KUBECONFIG. `discard` names the volumes
    or chains that may be lost, and `take_over` allows an enclave that another stack made.
    """

    namespace: pulumi.Output[str]
    endpoints: pulumi.Output[dict[str, dict[str, str]]]
    """`host:port` inside the cluster, by service and port name."""
    placement: pulumi.Output[dict[str, str | None]]
    """The node planned for each workload."""
    outputs: pulumi.Output[dict[str, str]]
    """What the blueprint reports, such as a chain's genesis time."""

    def __init__(
        self,
        name: str,
        blueprint: Blueprint,
        *,
        kubeconfig: pulumi.Input[Any] | None = None,
        context: pulumi.Input[str] | None = None,
        wait: bool = True,
        timeout: float = DEFAULT_TIMEOUT,
        discard: Sequence[str] = (),
        take_over: bool = False,
        rebalance: bool = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("enclave-sdk:index:Enclave", name, None, opts)
        self._prefix, self._timeout = name, timeout if wait else None
        self._consent, self._rebalance = Consent(discard, take_over), rebalance
        target = choose_target(kubeconfig, context, self.get_provider("kubernetes:core/v1:Namespace"))
        # A task rather than an `apply`, which would not run in a preview whose inputs are unknown.
        result = pulumi.Output.from_input(self._deploy(blueprint, target))
        # Depending on a component means depending on the children that it has by then. This one is the last.
        ready = pulumi.Stash(f"{name}/ready", pulumi.ResourceOptions(parent=self), input=result.apply(bool))
        values = pulumi.Output.all(result, ready.urn).apply(lambda both: both[0])
        self.namespace, self.endpoints = values["namespace"], values["endpoints"]
        self.placement, self.outputs = values["placement"], values["outputs"]
        self.register_outputs({"namespace": self.namespace})

    async def _deploy(self, blueprint: Blueprint, target: Target) -> Any:
        blueprint, needs, all_known = await _resolve(blueprint)
        blueprint = with_tuned_file(blueprint, Path.cwd())  # Pulumi runs a program in its own folder.
        if await target.is_known():
            site = await asyncio.to_thread(Site.survey, await target.connect(), blueprint)
        else:
            site = Site.offline(blueprint, None)
        # An unknown value makes every pod look restarted, so only the update itself can judge a loss.
        consent = self._consent if all_known else replace(self._consent, discard=["*"])
        owner = f"pulumi up --stack {pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
        proposal = Proposal.make(
            blueprint,
            site,
            owner=owner,
            component=await self.urn.future(),
            consent=consent,
            rebalance=self._rebalance,
        )
        proposal = proposal.with_files()
        child = pulumi.ResourceOptions(parent=self)
        await check_home(f"{self._prefix}/home", blueprint.name, site, child)
        for notice in proposal.notices if site.cluster else [_DEFERRED]:
            pulumi.log.info(notice, self)
        after_cluster = child.merge(pulumi.ResourceOptions(depends_on=list(await target.resources())))
        access = (
            (site.cluster.access.kubeconfig, site.cluster.access.context) if site.cluster else (UNKNOWN, None)
        )
        provider = make_provider(self._prefix, *access, after_cluster)
        opts = child.merge(pulumi.ResourceOptions(provider=provider, depends_on=list(needs)))
        if pulumi.runtime.is_dry_run():
            opts = register_base(self._prefix, proposal.base, opts)
            previewed = (
                proposal.objects.values() if all_known else map(_with_unknowns, proposal.objects.values())
            )
            resources = [register(self._prefix, manifest, opts) for manifest in previewed]
        else:
            resources = await self._roll_out(proposal, opts)
            await asyncio.to_thread(finish, proposal, self._timeout, self._reporter())
        summary = asdict(finish(proposal, None, quiet))
        return pulumi.Output.all(*(each.urn for each in resources)).apply(lambda _: summary)

    async def _roll_out(
        self, proposal: Proposal, opts: pulumi.ResourceOptions
    ) -> list[pulumi.CustomResource]:
        resources = []
        with changing(proposal):
            opts = register_base(self._prefix, proposal.base, opts)
            for stage in in_stages(proposal.objects.values()):
                made = [register(self._prefix, manifest, opts) for manifest in stage]
                held = [await vars(each)["metadata"].future() or {} for each in made]
                if proposal.site.record and proposal.changes:
                    _repair(proposal, stage, held)
                resources += made
        return resources

    def _reporter(self) -> Progress:
        loop, last = asyncio.get_running_loop(), 0.0

        def report(text: str) -> None:
            nonlocal last
            if time.monotonic() - last > 2:
                last = time.monotonic()
                loop.call_soon_threadsafe(lambda: pulumi.log.info(text, self, ephemeral=True))

        return report


def _repair(proposal: Proposal, wanted: list[Manifest], held: list[Manifest]) -> None:
    """Pulumi trusts its state. Apply what it takes to be current, going by the metadata that it `held`."""
    believed = {
        key_of(manifest): manifest
        for manifest, metadata in zip(wanted, held, strict=True)
        if annotation({"metadata": metadata}, labels.DIGEST) == annotation(manifest, labels.DIGEST)
    }
    cluster = cluster_of(proposal)
    left = compare(believed, list_objects(cluster, proposal.site.namespace, map(Kind.of, believed.values())))
    stale = (*left.create, *left.update, *left.repair)
    cluster.concurrently(cluster.apply, [as_applied(believed[key]) for key in stale])


async def _resolve(blueprint: Blueprint) -> tuple[Blueprint, set[pulumi.Resource], bool]:
    """The blueprint with values for Outputs, the resources that they come from, and if all were known."""
    values: dict[int, object] = {}
    needs: set[pulumi.Resource] = set()
    all_known = True
    for output in outputs_in(blueprint):
        known = await output.is_known()
        value = await output.future() if known else _PLACEHOLDER
        if isinstance(value, float) and value.is_integer():
            value = int(value)  # Pulumi carries every number as a float.
        values[id(output)] = (
            Secret(value if isinstance(value, bytes) else str(value)) if await output.is_secret() else value
        )
        needs |= await output.resources()
        all_known &= known
    return substitute(blueprint, lambda output: values[id(output)]), needs, all_known


def _with_unknowns(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_unknowns(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_unknowns(item) for item in value]
    return UNKNOWN if isinstance(value, str) and _PLACEHOLDER in value else value
