"""A blueprint: anything that expands into an enclave, given what it remembered last time."""

import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field

from enclave_sdk.model.base import Many
from enclave_sdk.model.exposure import Expose
from enclave_sdk.model.names import Name, NamespaceName
from enclave_sdk.model.placement import Placement
from enclave_sdk.model.resources import Resources
from enclave_sdk.model.settings import PodSettings

if TYPE_CHECKING:
    from enclave_sdk.model.enclave import Enclave


@dataclass(frozen=True)
class Context:
    """All that an expansion may depend on, so that the same context always gives the same enclave."""

    seed: bytes = field(repr=False)
    """Random, and fixed for the enclave's life."""
    memory: Mapping[str, Any] = field(default_factory=dict)
    """What the last expansion asked to remember. Empty for a new enclave."""
    now: int = field(default_factory=lambda: int(time.time()))
    has_storage: bool = True
    """False if the cluster is known to have no default storage class."""


class Loss(NamedTuple):
    """Data that a change would discard. It goes ahead only if the user consents to `name`."""

    name: str
    reason: str


@dataclass(frozen=True)
class Expansion:
    enclave: "Enclave"
    memory: Mapping[str, Any] = field(default_factory=dict)
    """JSON data for the next expansion. It is kept in the enclave's record."""
    notices: Sequence[str] = ()
    losses: Sequence[Loss] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)
    """Facts to show and export, never secret. Text, because Pulumi rounds large numbers."""


class Blueprint(PodSettings):
    """The settings that every kind of enclave has. Subclass it, and implement `expand`."""

    name: Name
    namespace: NamespaceName | None = None
    """By default the enclave gets a namespace of its own name. An existing one is used, and never deleted."""
    scale: float = Field(default=1, gt=0, allow_inf_nan=False)
    """Multiplies every derived request: 0.25 for a laptop."""
    overrides: Mapping[str, Resources] = Field(default_factory=dict)
    """Resources by service name, with * as a wildcard. They win over a service's own."""
    tuned: Path | None = None
    """A file of sizes from `enclave tune`. For a program, NAME.tuned.toml beside it is found unasked."""
    placement: Placement = Field(default_factory=Placement)
    expose: Many[Expose] = ()

    @abstractmethod
    def expand(self, context: Context) -> Expansion:
        """Describe the enclave. This must be quick: put costly files in a `Folder`."""

    def settings(self) -> dict[str, Any]:
        """The fields to pass on: `Enclave(**self.settings(), pairs=...)`."""
        return {name: getattr(self, name) for name in Blueprint.model_fields}
