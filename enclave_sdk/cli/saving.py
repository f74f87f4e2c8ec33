"""dump, export and snapshot."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from enclave_sdk.cli.display import note, print_json
from enclave_sdk.cli.options import HERE, Where
from enclave_sdk.cli.running import Name, find
from enclave_sdk.cluster.snapshot import take_snapshot
from enclave_sdk.model.names import check_name
from enclave_sdk.model.text import printable

NewFolder = Annotated[
    Path | None, Parameter(help="A new or empty folder. By default one named after the enclave.")
]


def dump(name: Name, folder: NewFolder = None, /, *, where: Where = HERE) -> None:
    """Save status, events, specs, current and previous logs and genesis, without the enclave's secrets."""
    saved = find(name, where).dump(folder)
    if saved.missing:
        note(f"{len(saved.missing)} could not be read; see missing.txt. First: {printable(saved.missing[0])}")
    print(saved.folder)


def export(name: Name, folder: NewFolder = None, /, *, where: Where = HERE) -> None:
    """Save a devnet's genesis and bootnodes, for a node of your own."""
    folder = folder or Path(f"{name}-network")
    bootnodes = find(name, where).export(folder)
    counts = f"{len(bootnodes.enrs)} consensus and {len(bootnodes.enodes)} execution bootnodes"
    note(f"Saved the genesis, with {counts}. They hold pod IPs, which change when a pod is replaced.")
    print(folder)


def snapshot(*, where: Where = HERE) -> None:
    """Print the cluster as JSON for `enclave plan --cluster`, with no secret, variable or argument.

    It holds every namespace's quotas, limits and claims, or only those of --namespace.
    """
    check_name("any", where.namespace)
    taken = take_snapshot(where.connect(), where.namespace)
    if taken.unreadable:
        note(f"You may not list these across the cluster: {', '.join(sorted(taken.unreadable))}.")
    print_json({"apiVersion": "v1", "kind": "List", "items": taken.redacted()})
