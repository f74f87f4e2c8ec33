"""Nodes from a short description such as `1x16cpu/64Gi,3x4cpu/8Gi`."""

import re
from typing import Any

from enclave_sdk.model.errors import EnclaveError, Problem

_NUMBER = r"\d+(?:\.\d+)?"
_GROUP = re.compile(
    rf"(?:(?P<count>[1-9]\d*)[xX])?(?P<cpu>{_NUMBER}m?)(?i:cpus?)/(?P<memory>{_NUMBER}[MGT]i?)B?"
    rf"(?P<more>(?:\+[\w./-]+={_NUMBER}(?:[KMGT]i|[kMGT])?)*)"
)
_REMEDY = "Write COUNTxCORES/MEMORY, as in 2x4cpu/16Gi or 1x16cpu/64Gi+nvidia.com/gpu=2,3x4cpu/8Gi."


def nodes_from_spec(spec: str) -> list[dict[str, Any]]:
    """Ready Node objects named node-1, node-2, ... whose whole stated size is allocatable.

    Groups are separated by commas. `+NAME=QUANTITY` adds a resource, or overrides the default
    110 `pods` and 500Gi of `ephemeral-storage`.
    """
    sizes: list[dict[str, str]] = []
    problems = []
    for group in spec.split(","):
        if not (match := _GROUP.fullmatch("".join(group.split()))):
            problems.append(
                Problem("nodes", f"{group.strip()!r} does not describe a group of nodes.", _REMEDY)
            )
            continue
        size = {"cpu": match["cpu"], "memory": match["memory"], "pods": "110", "ephemeral-storage": "500Gi"}
        size.update(re.findall(r"\+([^=]+)=([^+]+)", match["more"]))
        sizes += [size] * int(match["count"] or 1)
    EnclaveError.raise_any(problems)
    return [_node(f"node-{number}", size) for number, size in enumerate(sizes, start=1)]


def _node(name: str, size: dict[str, str]) -> dict[str, Any]:
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {},
        "status": {
            "capacity": dict(size),
            "allocatable": dict(size),
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }
