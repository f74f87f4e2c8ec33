"""rehearse and sandbox: a real control plane on loopback, in which no container runs."""

import shlex
import signal
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter

from enclave_sdk.cli.deploying import deploy_and_report, show
from enclave_sdk.cli.display import console, note
from enclave_sdk.cli.options import AS_WRITTEN, HERE, Adjustments, File, Nodes, Where, read_nodes
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.snapshot import Snapshot, take_snapshot
from enclave_sdk.model.labels import ENCLAVE, label
from enclave_sdk.placement.manifests import unhinted
from enclave_sdk.sandbox import NOTICE, Sandbox
from enclave_sdk.stack import api
from enclave_sdk.stack.proposal import Proposal
from enclave_sdk.stack.state import LocalState

_DEFAULT_NODES = "2x8cpu/32Gi"
Copy = Annotated[bool, Parameter(help="Copy the nodes and pods of the cluster that KUBECONFIG selects.")]


def rehearse(
    file: File,
    /,
    *,
    cluster: Nodes = _DEFAULT_NODES,
    copy: Copy = False,
    keep: Annotated[bool, Parameter(help="Leave it running until Ctrl-C, to look around.")] = False,
    adjust: Adjustments = AS_WRITTEN,
    where: Where = HERE,
) -> None:
    """Deploy through Pulumi onto a throwaway control plane, and show where the scheduler puts the pods."""
    blueprint, _ = adjust.load(file, where.namespace)
    snapshot = _nodes(cluster, copy, where, blueprint.namespace or blueprint.name)
    note(NOTICE)
    # If the enclave runs there already, the rehearsal takes its place.
    others = [item for item in snapshot.items if label(item, ENCLAVE) != blueprint.name]
    with Sandbox(others, storage=snapshot.has_storage) as box:
        proposal = api.plan(blueprint, Cluster.connect(box.kubeconfig))
        try:
            show(console(), proposal)
            if lacking := _lacking(proposal):
                note(f"The sandbox runs {lacking}, so some pods stay Pending, and none is waited for.")
            deploy_and_report(proposal, timeout=None if lacking else 120)
            if keep:
                _hold(box)
        finally:
            LocalState.of(blueprint.name, proposal.basis.id).delete()


def sandbox(*, cluster: Nodes = _DEFAULT_NODES, copy: Copy = False, where: Where = HERE) -> None:
    """Run a control plane with simulated nodes until Ctrl-C."""
    snapshot = _nodes(cluster, copy, where, where.namespace)
    note(NOTICE)
    with Sandbox(snapshot.items, storage=snapshot.has_storage) as box:
        _hold(box)


def _nodes(nodes: str | None, copy: bool, where: Where, namespace: str | None) -> Snapshot:
    return take_snapshot(where.connect(), namespace) if copy else read_nodes(nodes or _DEFAULT_NODES)


def _lacking(proposal: Proposal) -> str | None:
    """What would bind some of the pods on a real cluster, and does not run in a sandbox."""
    if proposal.plan.scale_up:
        return "no autoscaler"
    named = {unhinted(each)["spec"].get("schedulerName") for each in proposal.rendering.workloads}
    others = named - {None, "default-scheduler"}
    return f"no scheduler named {min(others)}" if others else None


def _hold(box: Sandbox) -> None:
    print(f"export KUBECONFIG={shlex.quote(str(box.kubeconfig))}", flush=True)
    note("Run that in another terminal. Ctrl-C here removes the sandbox.")
    with suppress(KeyboardInterrupt):
        signal.pause()
