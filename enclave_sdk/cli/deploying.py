"""plan, render, up and down."""

import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console

from enclave_sdk.cli.display import confirm, console, note, print_json, showing_progress
from enclave_sdk.cli.options import (
    AS_WRITTEN,
    HERE,
    Adjustments,
    Discard,
    File,
    Json,
    Nodes,
    TakeOver,
    Where,
    Yes,
    read_nodes,
)
from enclave_sdk.cli.plan_summary import folded
from enclave_sdk.cli.plan_view import show_plan
from enclave_sdk.cluster.access import Unreachable
from enclave_sdk.cluster.snapshot import take_snapshot
from enclave_sdk.model import EnclaveError
from enclave_sdk.placement.words import counted
from enclave_sdk.stack import api
from enclave_sdk.stack.proposal import Proposal
from enclave_sdk.stack.rollout import DEFAULT_TIMEOUT, Deployment

Rebalance = Annotated[bool, Parameter(help="Place every pod afresh. Those that move are restarted.")]
_MOST_LISTED = 12


def plan(
    file: File,
    /,
    *,
    cluster: Nodes = None,
    as_json: Json = False,
    html: Annotated[Path | None, Parameter(help="Also write the plan as one page to this file.")] = None,
    explain: Annotated[bool, Parameter(help="Show how each request was reached.")] = False,
    discard: Discard = (),
    rebalance: Rebalance = False,
    take_over: TakeOver = False,
    adjust: Adjustments = AS_WRITTEN,
    where: Where = HERE,
) -> int:
    """Say whether and where it fits, and what would change. Exits with 0 if `up` could go ahead."""
    blueprint, handed = adjust.load(file, where.namespace)
    proposal = api.plan(
        blueprint,
        read_nodes(cluster) if cluster else where.connect(blueprint.name, handed),
        discard=(*discard, *handed.discard),
        take_over=take_over or handed.take_over,
        rebalance=rebalance,
    )
    if html:
        from enclave_sdk.cli.plan_page import plan_html

        html.write_text(plan_html(proposal.shown, proposal.rendering), encoding="utf-8")
    if as_json:
        print_json(proposal.as_json())
        return 1 if proposal.problems else 0
    show(console(), proposal, explain)
    return 0


def render(
    file: File, /, *, cluster: Nodes = None, adjust: Adjustments = AS_WRITTEN, where: Where = HERE
) -> None:
    """Print a new enclave as YAML for `kubectl apply --server-side -f -`. It includes the Secrets."""
    from enclave_sdk.render.documents import to_yaml

    blueprint, handed = adjust.load(file, where.namespace)
    snapshot = read_nodes(cluster) if cluster else None
    if snapshot is None:
        try:
            snapshot = take_snapshot(where.connect(None, handed), blueprint.namespace or blueprint.name)
        except Unreachable as error:
            if where.kubeconfig or where.context:
                raise
            note(f"No cluster was read. {error.problems[0].message}")
    sys.stdout.write(to_yaml(api.manifests(blueprint, snapshot, note)))
    note("The output holds the enclave's Secrets in the clear. Each render is a new enclave, with new ones.")


def up(
    file: File,
    /,
    *,
    yes: Yes = False,
    no_wait: Annotated[bool, Parameter(help="Return once the objects exist.")] = False,
    timeout: Annotated[float, Parameter(help="Seconds to wait for the pods.")] = DEFAULT_TIMEOUT,
    discard: Discard = (),
    rebalance: Rebalance = False,
    take_over: TakeOver = False,
    adjust: Adjustments = AS_WRITTEN,
    where: Where = HERE,
) -> None:
    """Deploy or update an enclave through Pulumi, and wait until it is ready."""
    blueprint, handed = adjust.load(file, where.namespace)
    cluster = where.connect(blueprint.name, handed)

    def propose() -> Proposal:
        consent = (*discard, *handed.discard)
        return api.plan(
            blueprint, cluster, discard=consent, take_over=take_over or handed.take_over, rebalance=rebalance
        )

    proposal = propose()
    show(console(), proposal)
    if proposal.changes and not yes:
        confirm(f"Deploy {blueprint.name} to {cluster}?")
        # The cluster and the clock have moved on while the question was open.
        proposal = propose()
    deploy_and_report(proposal, None if no_wait else timeout)


def down(
    name: Annotated[
        str | None, Parameter(help="The enclave's name. With --older-than, * is a wildcard.")
    ] = None,
    /,
    *,
    older_than: Annotated[
        str | None, Parameter(help="Remove every enclave of at least this age, such as 36h.")
    ] = None,
    yes: Yes = False,
    take_over: TakeOver = False,
    forget: Annotated[
        bool, Parameter(help="Only delete its local state, because its cluster is gone.")
    ] = False,
    where: Where = HERE,
) -> None:
    """Remove an enclave and its volumes, and wait until they are gone."""
    if older_than is not None:
        from enclave_sdk.cli.pruning import remove_older

        if forget:
            raise EnclaveError.of("--forget", "Ages are known only to the cluster.", "Drop --older-than.")
        remove_older("*" if name is None else name, older_than, where, yes=yes, take_over=take_over)
        return
    if name is None:
        raise EnclaveError.of(
            "name", "No enclave is named.", "Name one from `enclave ls`, or give --older-than."
        )
    if forget:
        print(f"Deleted {counted(api.forget(name), 'local state')} of {name}. No cluster was touched.")
        return
    try:
        cluster = where.connect(name)
        if not yes:
            confirm(f"Remove {name} and its volumes from {cluster}?")
        with showing_progress() as progress:
            print(api.down(name, cluster, namespace=where.namespace, take_over=take_over, progress=progress))
    except Unreachable as error:
        problem = error.problems[0]
        remedy = f"{problem.remedy} If the cluster is gone for good: `enclave down {name} --forget`."
        raise EnclaveError(problem._replace(remedy=remedy)) from None


def show(terminal: Console, proposal: Proposal, explain: bool = False) -> None:
    """Show the proposal, and raise if it cannot go ahead."""
    show_plan(terminal, proposal.shown, proposal.rendering, explain)
    if proposal.site.record:
        print(f"\nChanges: {proposal.changes}.")
        if restarted := proposal.changes.restart:
            print(f"Restarts: {folded(restarted)}")
    EnclaveError.raise_any(problem for problem in proposal.problems if problem not in proposal.plan.problems)
    if not proposal.fits:
        raise EnclaveError.of(proposal.basis.name, "It cannot be placed, so nothing was changed.")


def deploy_and_report(proposal: Proposal, timeout: float | None) -> None:
    began = time.monotonic()
    with showing_progress() as progress:
        deployment = api.carry_out(proposal, timeout, progress)
    state, seconds = "applied" if timeout is None else "ready", time.monotonic() - began
    print(f"\n{deployment.name} is {state} in the namespace {deployment.namespace}, after {seconds:.1f} s.")
    if timeout is not None:
        _show_landing(proposal, deployment)
    for key, value in deployment.outputs.items():
        print(f"  {key}: {value}")


def _show_landing(proposal: Proposal, deployment: Deployment) -> None:
    landed: dict[str, dict[str, None]] = defaultdict(dict)
    for workload in proposal.rendering.workloads:
        if node := deployment.placement.get(workload.name):
            landed[node][workload.pair_copy or workload.name] = None
    for node in sorted(landed)[:_MOST_LISTED]:
        print(f"  {node}: {folded(landed[node])}")
    if len(landed) > _MOST_LISTED:
        print(f"  and {len(landed) - _MOST_LISTED} more nodes")
    planned = {name: node for name, node in proposal.plan.nodes.items() if node}
    if planned and proposal.plan.verdict == "fits":
        kept = sum(deployment.placement.get(name) == node for name, node in planned.items())
        print(f"  {kept} of {len(planned)} pods are on their planned node.")
