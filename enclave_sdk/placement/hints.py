"""What the plan writes into a pod, and how it is remembered. A changed hint restarts its pod."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from enclave_sdk.model import EnclaveError

_VERSION = 1


class Hint(NamedTuple):
    """With the pod's own rendering, this alone decides what is written, whatever the cluster's size."""

    node: str | None = None
    hostname: str | None = None
    """The node's label, which need not be its name."""
    slot: str | None = None
    """Shared by the pods that are planned onto one node, so that they do not repel each other."""
    pin: Literal["needed", "asked"] | None = None
    """Why the node is required: a preference could leave some pod without room, or the user said so."""
    guarded: bool = False
    """Never beside a guarded pod of another slot, because the kubelet might refuse it there."""
    cpu: int = 0
    """Millicores that the pod requests in all, to keep others off its node. 0 leaves its requests alone."""
    turn: int = 0
    """Counts the times that it was restarted to bring it back to the same planned node."""


def remember(hints: Mapping[str, Hint]) -> dict[str, Any]:
    alike: dict[Hint, list[str]] = defaultdict(list)
    for name, hint in sorted(hints.items()):
        alike[hint].append(name)
    groups = [
        {field: value for field, value in hint._asdict().items() if value} | {"workloads": names}
        for hint, names in alike.items()
    ]
    return {"version": _VERSION, "hints": groups}


def recall(memory: Mapping[str, Any]) -> dict[str, Hint]:
    if memory.get("version", _VERSION) > _VERSION:
        raise EnclaveError.of("placement", "A newer release placed this enclave.", "Upgrade enclave-sdk.")
    hints: dict[str, Hint] = {}
    for group in memory.get("hints", ()):
        hint = Hint(**{field: group[field] for field in Hint._fields if field in group})
        hints |= dict.fromkeys(group["workloads"], hint)
    return hints
