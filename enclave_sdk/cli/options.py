"""Options that several commands take."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from enclave_sdk.cli.loading import load_program
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.snapshot import Snapshot, read_snapshot
from enclave_sdk.model import Blueprint
from enclave_sdk.stack.api import connect_for
from enclave_sdk.stack.program import Handed

File = Annotated[
    Path, Parameter(help="A Python program that calls `deploy`, or an ethereum-package args file.")
]
Nodes = Annotated[
    str | None,
    Parameter(help="A saved `kubectl get nodes,pods -A -o json`, or sizes such as 2x8cpu/32Gi."),
]
Yes = Annotated[bool, Parameter(alias="-y", help="Do not ask for confirmation.")]
Json = Annotated[bool, Parameter(name="--json", help="Print JSON.")]
Discard = Annotated[
    tuple[str, ...], Parameter(help="Consent to losing this volume or chain. * is a wildcard.")
]
TakeOver = Annotated[bool, Parameter(help="Act on an enclave that another Pulumi stack manages.")]


@Parameter(name="*")
@dataclass(frozen=True)
class Where:
    kubeconfig: Path | None = None
    """By default KUBECONFIG, or else ~/.kube/config."""
    context: str | None = None
    """By default the kubeconfig's current one."""
    namespace: Annotated[str | None, Parameter(alias="-n")] = None
    """By default the enclave's own."""

    def connect(self, enclave: str | None = None, handed: Handed | None = None) -> Cluster:
        """A flag wins over what the program gave to `deploy`."""
        kubeconfig = self.kubeconfig or (handed.kubeconfig if handed else None)
        context = self.context or (handed.context if handed else None)
        if kubeconfig or context or not enclave:
            return Cluster.connect(kubeconfig, context)
        return connect_for(enclave)


@Parameter(name="*")
@dataclass(frozen=True)
class Adjustments:
    name: str | None = None
    """Take this name in place of the file's."""
    scale: float | None = None
    """Multiply every derived request: 0.25 for a laptop."""

    def load(self, file: Path, namespace: str | None = None) -> tuple[Blueprint, Handed]:
        handed = load_program(file)
        given = {"name": self.name, "scale": self.scale, "namespace": namespace}
        changes = {field: value for field, value in given.items() if value is not None}
        return handed.blueprint.replace(**changes) if changes else handed.blueprint, handed


HERE = Where()
AS_WRITTEN = Adjustments()


def read_nodes(nodes: str) -> Snapshot:
    """A snapshot file, or a short description of nodes."""
    if re.search(r"cpus?\s*/", nodes, re.IGNORECASE) and not Path(nodes).exists():
        from enclave_sdk.sandbox import nodes_from_spec

        return Snapshot(nodes_from_spec(nodes))
    return read_snapshot(nodes)
