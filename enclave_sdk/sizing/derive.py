"""A request is the profile plus the workload, scaled, unless the user gave a figure or a lower limit."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from enclave_sdk.model import Enclave, EnclaveError, Problem, Profile, Resources, Service
from enclave_sdk.model.layout import Layout
from enclave_sdk.model.quantities import MIB, format_bytes, format_cpu, to_bytes, to_millis
from enclave_sdk.model.resources import stock_profile


@dataclass(frozen=True)
class Sized:
    """One container's resources, spelt as the API server spells them."""

    requests: dict[str, str]
    limits: dict[str, str]
    reasons: dict[str, str]
    """How the cpu and the memory request were each reached."""
    source: str
    """Where the profile's figures come from."""


@dataclass(frozen=True)
class _Dimension:
    unit: str
    floor: int
    read: Callable[[str | float], float]
    write: Callable[[int], str]


_CPU = _Dimension("m", 5, to_millis, format_cpu)
_MEMORY = _Dimension("Mi", 16, lambda size: to_bytes(size) / MIB, lambda size: format_bytes(size * MIB))


def size(service: Service, scale: float = 1, given: Resources | None = None) -> Sized:
    """The resources of one service. `given` takes the place of its own `resources`."""
    profile = service.size if isinstance(service.size, Profile) else stock_profile(service.size)
    given = given or service.resources or _NOTHING_GIVEN
    work = [(unit, count, profile.per[unit]) for unit, count in service.workload.items() if count]
    requests, limits, reasons = {}, {}, {}
    for resource, dimension, base, costs, request, limit in (
        ("cpu", _CPU, profile.cpu, [(u, n, c.millicores) for u, n, c in work], given.cpu, given.cpu_limit),
        (
            "memory",
            _MEMORY,
            profile.memory,
            [(u, n, c.mebibytes) for u, n, c in work],
            given.memory,
            given.memory_limit,
        ),
    ):
        derived, reason = _derive(dimension, profile.name, base, costs, scale)
        if request:
            requests[resource], reasons[resource] = str(request), "given"
        elif limit and derived > dimension.read(limit):
            requests[resource], reasons[resource] = str(limit), f"{reason}, cut to the limit"
        else:
            requests[resource], reasons[resource] = dimension.write(derived), reason
        if limit:
            limits[resource] = str(limit)
    if given.dedicated_cpus:
        if given.memory_limit:
            requests["memory"], reasons["memory"] = given.memory_limit, "equal to the given limit"
        requests["cpu"], reasons["cpu"] = str(given.dedicated_cpus), "dedicated cores"
        limits = dict(requests)
    if given.ephemeral_storage:
        requests["ephemeral-storage"] = given.ephemeral_storage
    extended = {name: str(amount) for name, amount in given.extended.items() if amount}
    return Sized(requests | extended, limits | extended, reasons, profile.source)


def _derive(
    dimension: _Dimension, name: str, base: str | float, costs: list[tuple[str, float, float]], scale: float
) -> tuple[int, str]:
    total = dimension.read(base) + sum(count * cost for _, count, cost in costs)
    terms = [f"{count:g} {unit} x {cost:g}{dimension.unit}" for unit, count, cost in costs if cost]
    reason = " + ".join([f"{name} {base}", *terms])
    if scale != 1:
        reason = f"({reason}) x scale {scale:g}"
    # Rounded first, so that 100 x 0.07 is 7 and not 8.
    amount = math.ceil(round(total * scale, 6))
    if amount < dimension.floor:
        return dimension.floor, f"{reason}, raised to the floor"
    return amount, reason


def size_all(enclave: Enclave, layout: Layout) -> dict[str, Sized]:
    """The resources of every instance, by its name."""
    overrides = overrides_by_instance(enclave, layout)
    sizes: dict[str, Sized] = {}
    by_service: dict[int, Sized] = {}
    problems: list[Problem] = []
    for instance in layout.instances:
        service = instance.service
        if instance.name in overrides:
            try:
                given = Resources(**stated(service, overrides[instance.name]))
                sizes[instance.name] = size(service, enclave.scale, given)
            except EnclaveError as error:
                problems += (found._replace(field=f"overrides.{instance.name}") for found in error.problems)
        else:
            if id(service) not in by_service:
                by_service[id(service)] = size(service, enclave.scale)
            sizes[instance.name] = by_service[id(service)]
    EnclaveError.raise_any(problems)
    return sizes


def overrides_by_instance(enclave: Enclave, layout: Layout) -> dict[str, list[Resources]]:
    overrides: dict[str, list[Resources]] = defaultdict(list)
    # An exact name is applied last, so that it wins over a wildcard.
    for pattern in sorted(enclave.overrides, key=lambda pattern: pattern in layout.by_name):
        for instance in layout.matching(pattern):
            overrides[instance.name].append(enclave.overrides[pattern])
    return overrides


def stated(service: Service, overrides: list[Resources]) -> dict[str, Any]:
    """The fields of `Resources` that the service and its overrides set."""
    layers = filter(None, [service.resources, *overrides])
    return {field: getattr(each, field) for each in layers for field in each.model_fields_set}


_NOTHING_GIVEN = Resources()
