"""A pair: services that belong together, in one copy or many."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from pydantic import Field

from enclave_sdk.model.base import Many
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.names import Name
from enclave_sdk.model.service import Service, Spread, Task, name_of
from enclave_sdk.model.settings import PodSettings
from enclave_sdk.model.values import Reference, reference

MAX_PAIRS = 10_000


class Pair(PodSettings):
    """Two or more services that are placed on one node, and apart from other pairs."""

    INDEX: ClassVar[Reference] = reference("index")
    """The number of the copy that a member is in, from 0."""

    name: Name
    members: Many[Service]
    count: int | None = Field(default=None, ge=0, le=MAX_PAIRS)
    """With a count, members are named `{pair}-{index}-{member}`. Without, they keep their own names."""
    together: Literal["prefer", "strict", "free"] = "prefer"
    """On one node if they fit; in one pod, always; or wherever there is room."""
    spread: Spread = "prefer"
    """Apart from other pairs where possible; never on a node with another pair; or alone on its node."""
    gang: Literal["coscheduling", "fluence"] | None = None
    """Have this scheduler bind all members or none."""

    def address(self, member: Service | str, port: str, index: int) -> Reference:
        """`host:port` of a member in one copy."""
        return reference("copy", name_of(member), port, self.name, index)

    def addresses(self, member: Service | str, port: str, *, scheme: str = "") -> Reference:
        """`host:port` of a member in every copy, comma-separated, each after `scheme://` if given."""
        return reference("copies", name_of(member), port, self.name, scheme)

    def _problems(self) -> Iterator[Problem]:
        if len(self.members) < 2:
            yield Problem("members", "A pair needs two or more.", "Add one, or list it under `services`.")
        if self.together == "strict":
            yield from self._shared_pod_problems()
        elif self.gang:
            names = {member.name for member in self.members}
            for member in self.members:
                for partner in names.intersection(member.after):
                    message = f"Waiting for {partner!r} can deadlock a gang."
                    yield Problem(f"members.{member.name}.after", message, "Let the program retry instead.")

    def _shared_pod_problems(self) -> Iterator[Problem]:
        apart = 'or set together="prefer".'
        taken: dict[tuple[int, str], str] = {}
        for member in self.members:
            field = f"members.{member.name}"
            if isinstance(member, Task):
                yield Problem(field, "A task cannot share a pod.", f"Make it an init step, {apart}")
            for name, port in member.listening.items():
                if (other := taken.setdefault((port.number, port.protocol), member.name)) != member.name:
                    message = f"{other!r} listens on {port.number}/{port.protocol} in the same pod."
                    yield Problem(f"{field}.ports.{name}", message, f"Change one of the ports, {apart}")
        for field in ("service_account", "scheduler_name", "priority_class"):
            if len({repr(value) for member in self.members if (value := getattr(member, field))}) > 1:
                yield Problem("members", f"One pod can have only one {field}.", f"Give the same one, {apart}")
        selected: dict[str, str] = {}
        for member in self.members:
            for key, value in member.node_selector.items():
                if selected.setdefault(key, value) != value:
                    message = f"No node has both {key}={selected[key]} and {key}={value}."
                    yield Problem(f"members.{member.name}.node_selector", message, f"Remove one, {apart}")
