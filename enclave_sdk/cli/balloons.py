"""`enclave balloons`: policy, check and cpus. None of them changes the cluster."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from rich.table import Table
from rich.text import Text

from enclave_sdk.cli.display import console, note, print_json
from enclave_sdk.cli.options import AS_WRITTEN, HERE, Adjustments, File, Json, Nodes, Where, read_nodes
from enclave_sdk.cli.plan_summary import folded
from enclave_sdk.cli.plan_view import problem_lines
from enclave_sdk.cluster.kinds import Kind
from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.text import printable
from enclave_sdk.placement.balloons import (
    Policy,
    Report,
    assigned_cpus,
    balloons_policy,
    check_policy,
    policies_in_force,
    read_policies,
)
from enclave_sdk.render import Rendering
from enclave_sdk.render.documents import to_yaml
from enclave_sdk.stack import api

app = App(name="balloons", help="Write and check policies for the NRI balloons plugin.")

PolicyFile = Annotated[Path | None, Parameter(name="--policy", help="Use this file's, not the cluster's.")]
_TOPOLOGY = Kind("topology.node.k8s.io/v1alpha2", "NodeResourceTopology", namespaced=False)


@app.command
def policy(
    file: File,
    /,
    *,
    cluster: Nodes = None,
    policy_file: PolicyFile = None,
    new: Annotated[bool, Parameter(help="Read no cluster, and print a first policy.")] = False,
    adjust: Adjustments = AS_WRITTEN,
    where: Where = HERE,
) -> None:
    """Print the cluster's policies with the enclave's balloon types put first, for you to apply."""
    rendering, existing = _survey(file, cluster, policy_file, adjust, where, offline=new)
    sys.stdout.write(
        to_yaml([balloons_policy(rendering, each) for each in existing] or [balloons_policy(rendering)])
    )
    verb = "apply" if existing else "create"
    note(f"Nothing was changed. A policy governs whole nodes: read it, then use `kubectl {verb} -f`.")


@app.command
def check(
    file: File,
    /,
    *,
    cluster: Nodes = None,
    policy_file: PolicyFile = None,
    as_json: Json = False,
    adjust: Adjustments = AS_WRITTEN,
    where: Where = HERE,
) -> int:
    """Show which balloon type each container gets, and why. Exits with 1 if something looks mistaken."""
    rendering, existing = _survey(file, cluster, policy_file, adjust, where)
    if not existing:
        raise EnclaveError.of("", "No BalloonsPolicy governs any node.", "See `enclave balloons policy`.")
    reports = [check_policy(each, rendering) for each in existing]
    if as_json:
        print_json([each.as_json() for each in reports])
    else:
        for report in reports:
            _show_report(report)
    return int(any(each.findings for each in reports))


@app.command
def cpus(
    name: Annotated[str | None, Parameter(help="Only balloons that hold this enclave's containers.")] = None,
    /,
    *,
    cluster: Nodes = None,
    as_json: Json = False,
    where: Where = HERE,
) -> None:
    """Show the CPUs that each balloon and container really has, from NodeResourceTopology."""
    topologies = read_nodes(cluster).of(_TOPOLOGY.name) if cluster else where.connect(name).list(_TOPOLOGY)
    namespace = where.namespace or name
    if not (balloons := assigned_cpus(topologies, namespace)):
        message = (
            f"No balloon lists a container of the namespace {namespace!r}."
            if namespace
            else "No node reports a balloon."
        )
        remedy = "The policy needs agent.nodeResourceTopology, and showContainersInNrt to list containers."
        raise EnclaveError.of(_TOPOLOGY.name, message, remedy)
    if as_json:
        print_json([each._asdict() for each in balloons])
        return
    rows = []
    for each in balloons:
        shared = f" (+ idle {each.shared_cpus})" if each.shared_cpus else ""
        rows.append((each.node, each.balloon, each.balloon_cpus + shared))
        rows += (("", f"  {container}", its) for container, its in each.containers.items())
    _show_table(("Node", "Balloon and its containers", "CPUs"), rows)


def _survey(
    file: Path,
    nodes: str | None,
    policies: Path | None,
    adjust: Adjustments,
    where: Where,
    offline: bool = False,
) -> tuple[Rendering, list[Policy]]:
    blueprint, handed = adjust.load(file, where.namespace)
    if policies or offline:
        return api.plan(blueprint, Snapshot([])).rendering, read_policies(policies) if policies else []
    proposal = api.plan(blueprint, read_nodes(nodes) if nodes else where.connect(blueprint.name, handed))
    assert proposal.site.snapshot
    return proposal.rendering, policies_in_force(proposal.site.snapshot)


def _show_report(report: Report) -> None:
    terminal = console()
    alike = defaultdict(list)
    for service, balloon, why in report.matches:
        alike[balloon or "(left alone)", why].append(service)
    terminal.print(Text(printable(f"BalloonsPolicy {report.policy}"), "bold"))
    rows = [(folded(services), *reason) for reason, services in alike.items()]
    _show_table(("Containers", "Balloon type", "Because"), rows)
    for finding in report.findings:
        terminal.print(Text(), *problem_lines(finding, terminal.width), sep="\n", soft_wrap=True)


def _show_table(headings: tuple[str, ...], rows: list[tuple[str, str, str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console().print(table)
