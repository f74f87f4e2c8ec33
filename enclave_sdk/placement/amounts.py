"""What a pod requests, summed as the scheduler sums it."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.quantities import GIB, MIB, to_bytes, to_millis

Amounts = dict[str, int]
"""By resource name: millicores for `cpu`, bytes or a count for the others."""


def amounts(quantities: Mapping[str, Any] | None) -> Amounts:
    return {name: amount(name, value) for name, value in quantities.items()} if quantities else {}


def amount(resource: str, quantity: str | float) -> int:
    return to_millis(quantity) if resource == "cpu" else to_bytes(quantity)


def add(total: Amounts, more: Mapping[str, int], times: int = 1) -> None:
    for name, value in more.items():
        total[name] = total.get(name, 0) + value * times


def total_of(parts: Iterable[Mapping[str, int]]) -> Amounts:
    total: Amounts = {}
    for part in parts:
        add(total, part)
    return total


def raise_to(total: Amounts, other: Mapping[str, int]) -> None:
    for name, value in other.items():
        if value > total.get(name, 0):
            total[name] = value


def container_amounts(container: Manifest, side: str = "requests") -> Amounts:
    """A limit stands in for a missing request."""
    resources = container.get("resources") or {}
    limits = resources.get("limits") or {}
    return amounts(limits if side == "limits" else limits | (resources.get("requests") or {}))


def pod_amounts(spec: Manifest, side: str = "requests") -> Amounts:
    running: Amounts = {}
    peak: Amounts = {}
    for container in spec.get("initContainers") or ():
        if container.get("restartPolicy") == "Always":
            add(running, container_amounts(container, side))
        else:
            raise_to(peak, total_of([running, container_amounts(container, side)]))
    for container in spec.get("containers") or ():
        add(running, container_amounts(container, side))
    raise_to(running, peak)
    if own := spec.get("resources"):
        running = amounts(own.get("limits")) | running | amounts(own.get(side))
    if overhead := spec.get("overhead"):
        add(running, amounts(overhead))
    return running


def live_requests(pod: Manifest) -> Amounts:
    """While a pod is being resized, each container holds the larger of its old and its new size."""
    spec, status = pod["spec"], pod.get("status") or {}
    resize = [each for each in status.get("conditions") or () if each.get("type", "").startswith("PodResize")]
    if not resize:
        return pod_amounts(spec)
    states = [*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ())]
    held = {state["name"]: state for state in states if state.get("resources")}
    infeasible = any(each.get("reason") == "Infeasible" for each in resize)

    def resized(container: Manifest) -> Manifest:
        if not (state := held.get(container.get("name"))):
            return container
        largest = {} if infeasible else container_amounts(container)
        raise_to(largest, amounts(state["resources"].get("requests")))
        raise_to(largest, amounts(state.get("allocatedResources")))
        requests = {name: f"{value}m" if name == "cpu" else value for name, value in largest.items()}
        return container | {"resources": {"requests": requests}}

    lists = {field: list(map(resized, spec.get(field) or ())) for field in ("containers", "initContainers")}
    return pod_amounts(spec | lists)


def show(resource: str, value: int) -> str:
    """Such as "1.5 CPU", "12.25Gi of memory" or "2 nvidia.com/gpu"."""
    if resource == "cpu":
        return f"{figure(resource, value)} CPU"
    return f"{figure(resource, value)} {'of ' if is_size(resource) else ''}{resource}"


def figure(resource: str, value: int, *, up: bool = False) -> str:
    """Sizes are rounded, upwards if the figure is advice that must be enough."""
    if resource == "cpu":
        return f"{value / 1000:.10g}"
    if not is_size(resource) or not value:
        return str(value)
    unit, suffix = (GIB, "Gi") if value >= GIB else (MIB, "Mi")
    return f"{(math.ceil if up else round)(value * 100 / unit) / 100:.10g}{suffix}"


def is_size(resource: str) -> bool:
    return resource == "memory" or resource.endswith("storage") or resource.startswith("hugepages-")
