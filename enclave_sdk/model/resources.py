"""How much a service needs: a profile to derive it from, and figures that override it."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from enclave_sdk.model.base import Model, checked, invalid
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.names import LabelKey
from enclave_sdk.model.quantities import Cpu, Size, parse_quantity


class Cost(Model):
    """What one unit of work adds to a profile."""

    millicores: float = Field(default=0, ge=0)
    mebibytes: float = Field(default=0, ge=0)


class Profile(Model):
    """A program's needs when idle, and what each unit of its workload adds."""

    name: str
    cpu: Cpu
    memory: Size
    per: Mapping[str, Cost] = Field(default_factory=dict)
    """By unit, such as "validator key". A service counts its units in `workload`."""
    source: str = "given"
    """Where the figures come from; `enclave plan --explain` shows it."""


_STOCK_SIZES = {
    "tiny": ("50m", "64Mi"),
    "small": ("100m", "256Mi"),
    "medium": ("500m", "1Gi"),
    "large": ("2", "4Gi"),
    "huge": ("4", "16Gi"),
}


@cache
def stock_profile(name: str) -> Profile:
    cpu, memory = _STOCK_SIZES[name]
    return Profile(name=name, cpu=cpu, memory=memory, source="a stock size, not a measurement")


def _sizing(value: object) -> object:
    if isinstance(value, Profile) or (isinstance(value, str) and value in _STOCK_SIZES):
        return value
    raise invalid(f"{value!r} is not a size.", f"Give a Profile, or one of: {', '.join(_STOCK_SIZES)}.")


Sizing = Annotated[Literal["tiny", "small", "medium", "large", "huge"] | Profile, checked(_sizing)]


class Resources(Model):
    """Figures that are used as given, in place of derived ones. No limit is set unless it is given here."""

    cpu: Cpu | None = None
    memory: Size | None = None
    cpu_limit: Cpu | None = None
    memory_limit: Size | None = None
    ephemeral_storage: Size | None = None
    extended: Mapping[LabelKey, NonNegativeInt | Size] = Field(default_factory=dict)
    """Devices and huge pages, such as {"nvidia.com/gpu": 2}."""
    dedicated_cpus: PositiveInt | None = None
    """Whole cores for this service alone. Limits then equal requests, which makes the pod Guaranteed."""

    def _problems(self) -> Iterator[Problem]:
        for field, request, limit in (
            ("cpu", self.cpu, self.cpu_limit),
            ("memory", self.memory, self.memory_limit),
        ):
            if request and limit and parse_quantity(request) > parse_quantity(limit):
                message = f"The request {request} is above the limit {limit}."
                yield Problem(field, message, f"Lower it, or raise {field}_limit.")
        if self.dedicated_cpus and (self.cpu or self.cpu_limit):
            yield Problem("dedicated_cpus", "It sets the CPU request and limit.", "Remove cpu and cpu_limit.")
        if self.dedicated_cpus and self.memory and self.memory_limit not in (None, self.memory):
            yield Problem("memory_limit", "Dedicated CPUs need it equal to the request.", "Remove it.")
        for name in self.extended:
            if "/" not in name and not name.startswith("hugepages-"):
                remedy = 'Give its full name, such as "nvidia.com/gpu".'
                yield Problem(f"extended.{name}", "This is not an extended resource.", remedy)
