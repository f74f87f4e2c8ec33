"""The seam for checks that a kubelet makes after the scheduler has chosen its node."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from enclave_sdk.model.labels import Manifest


class Arrival(NamedTuple):
    """One of the enclave's pods."""

    name: str
    """Its workload."""
    spec: Manifest
    running: bool
    """It is on this node already, and stays as it is."""


class Admission(Protocol):
    """The planner keeps governed pods that it put on different nodes apart by a required rule."""

    def governs(self, spec: Manifest) -> bool:
        """Whether any node could turn such a pod away. Other pods are never passed to `objection`."""

    def objection(self, node: str, pods: Sequence[Arrival], new: bool = False) -> str | None:
        """Why the node would refuse one of `pods`, in some order of arrival. None if it takes them all.

        With `new`, the question is about a node like it that is yet to be added.
        """
