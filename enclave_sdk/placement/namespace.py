"""What the API server adds to a pod as it admits it, and the classes and ranges that it refuses it for."""

from collections.abc import Iterator

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model.base import suggest
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.quantities import parse_quantity
from enclave_sdk.placement.amounts import Amounts, amounts, container_amounts, figure, pod_amounts

Finding = tuple[str, str]
"""A message and its remedy."""

_SETTINGS = {
    ("requests", "cpu"): "cpu",
    ("requests", "memory"): "memory",
    ("limits", "cpu"): "cpu_limit",
    ("limits", "memory"): "memory_limit",
    ("requests", "ephemeral-storage"): "ephemeral_storage",
}
_BUILT_IN_PRIORITIES = ("system-cluster-critical", "system-node-critical")


def setting(side: str, resource: str) -> str:
    """Where a user sets a figure."""
    name = _SETTINGS.get((side, resource))
    return f"Resources({name}=...)" if name else f"{side}.{resource} with a Patch"


def containers_of(spec: Manifest) -> list[Manifest]:
    return [*(spec.get("initContainers") or ()), *spec["containers"]]


class Namespace:
    def __init__(self, snapshot: Snapshot, name: str) -> None:
        self._snapshot = snapshot
        self._ranges = [
            (each["metadata"]["name"], item)
            for each in snapshot.of("LimitRange", name)
            for item in each["spec"].get("limits") or ()
        ]
        self._runtimes = snapshot.named("RuntimeClass")
        self._priorities = snapshot.named("PriorityClass")
        self._default_priority = next(
            (n for n, each in self._priorities.items() if each.get("globalDefault")), None
        )
        self.default_limits: Manifest = {}
        self._default_requests: Manifest = {}
        for _, item in self._ranges:
            if item["type"] == "Container":
                limits = (item.get("max") or {}) | (item.get("default") or {})
                requests = (item.get("min") or {}) | limits | (item.get("defaultRequest") or {})
                self.default_limits = limits | self.default_limits
                self._default_requests = requests | self._default_requests

    def admitted(self, spec: Manifest) -> Manifest:
        if self._default_requests:
            spec = spec | {
                field: list(map(self._defaulted, spec[field]))
                for field in ("initContainers", "containers")
                if field in spec
            }
        if self._default_priority:
            spec = {"priorityClassName": self._default_priority} | spec
        if runtime := self._runtimes.get(spec.get("runtimeClassName", "")):
            scheduling = runtime.get("scheduling") or {}
            spec = spec | {
                "overhead": (runtime.get("overhead") or {}).get("podFixed"),
                "nodeSelector": spec.get("nodeSelector", {}) | scheduling.get("nodeSelector", {}),
                "tolerations": [*spec.get("tolerations", ()), *scheduling.get("tolerations", ())],
            }
        return spec

    def _defaulted(self, container: Manifest) -> Manifest:
        given = container.get("resources") or {}
        limits = given.get("limits") or {}
        requests = self._default_requests | limits | (given.get("requests") or {})
        return container | {"resources": {"requests": requests, "limits": self.default_limits | limits}}

    def refusals(self, spec: Manifest) -> Iterator[Finding]:
        """For a spec that `admitted` gave."""
        for kind, field, known in (
            ("PriorityClass", "priorityClassName", [*self._priorities, *_BUILT_IN_PRIORITIES]),
            ("RuntimeClass", "runtimeClassName", list(self._runtimes)),
        ):
            if (name := spec.get(field)) and name not in known and self._snapshot.knows(kind):
                yield f"There is no {kind} {name!r}.", suggest(name, known)
        if not self._ranges:
            return
        sizes = [(container_amounts(each), container_amounts(each, "limits")) for each in containers_of(spec)]
        for requests, limits in sizes:
            for resource, limit in limits.items():
                if requests[resource] > limit:
                    yield (
                        f"A LimitRange gives it a {resource} limit of {figure(resource, limit)}, "
                        f"below its request of {figure(resource, requests[resource])}.",
                        f"Give it a limit of its own: {setting('limits', resource)}.",
                    )
        whole = [(pod_amounts(spec), pod_amounts(spec, "limits"))]
        for name, item in self._ranges:
            for requests, limits in {"Container": sizes, "Pod": whole}.get(item["type"], []):
                yield from _outside(name, item, requests, limits)

    def claim_refusals(self, size: str) -> Iterator[Finding]:
        wanted = amounts({"storage": size})
        for name, item in self._ranges:
            if item["type"] == "PersistentVolumeClaim":
                for message, _ in _outside(name, item, wanted, wanted):
                    yield message, "Change the volume's size, or the LimitRange."


def _outside(name: str, item: Manifest, requests: Amounts, limits: Amounts) -> Iterator[Finding]:
    rule, each = f"The LimitRange {name!r}", f"for each {item['type']}"
    for resource, least in amounts(item.get("min")).items():
        if (request := requests.get(resource, 0)) < least:
            message = f"{rule} wants {resource} of at least {figure(resource, least)} {each}"
            yield (
                f"{message}, not {figure(resource, request)}.",
                f"Raise it: {setting('requests', resource)}.",
            )
    for resource, most in amounts(item.get("max")).items():
        message = f"{rule} allows {resource} of at most {figure(resource, most)} {each}"
        if (request := requests.get(resource, 0)) > most:
            yield (
                f"{message}, not {figure(resource, request)}.",
                f"Lower it: {setting('requests', resource)}.",
            )
        elif limits.get(resource, most + 1) > most:
            yield f"{message}, and needs a limit within that.", f"Set {setting('limits', resource)}."
    for resource, ratio in (item.get("maxLimitRequestRatio") or {}).items():
        limit, request = limits.get(resource, 0), requests.get(resource, 0)
        if not limit or not request or limit > request * parse_quantity(ratio):
            message = f"{rule} wants a {resource} limit of at most {ratio} times the request {each}."
            yield message, f"Set {setting('limits', resource)}."
