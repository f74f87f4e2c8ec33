"""A kind of CPU pool, a balloon, that the NRI balloons plugin keeps for chosen services."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from enclave_sdk.model.base import Many, Model, checked
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.names import Name
from enclave_sdk.model.service import Service, name_of


class Balloon(Model):
    """Asks for CPUs that other containers stay off. A balloon grows with its containers' CPU requests."""

    name: Name
    services: Many[Annotated[Service | str, checked(name_of)]] = Field(min_length=1)
    """Services or their names, with * as a wildcard. A pair's member stands for all its copies."""
    per: Literal["container", "pair", "node"] = "container"
    """A balloon for each container, for each pair, or one for all of them on a node."""
    min_cpus: PositiveInt | None = None
    max_cpus: PositiveInt | None = None
    hide_hyperthreads: bool = False
    """Run on one thread of each core in the balloon."""
    share_idle_cpus: Literal["system", "package", "die", "numa", "l2cache", "core"] | None = None
    """Also run on CPUs within this reach that no balloon has."""
    options: Mapping[str, Any] = Field(default_factory=dict)
    """Further fields of the balloon type, as the plugin spells them."""

    def _problems(self) -> Iterator[Problem]:
        if self.min_cpus and self.max_cpus and self.min_cpus > self.max_cpus:
            yield Problem("min_cpus", f"It is above max_cpus, {self.max_cpus}.", "Lower it, or raise that.")
        for field in self.options.keys() & {"name", "matchExpressions", "namespaces"}:
            yield Problem(f"options.{field}", "It follows from `name` and `services`.", "Remove it.")
