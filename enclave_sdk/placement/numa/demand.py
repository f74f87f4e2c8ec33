"""What a pod asks of the kubelet's CPU and memory managers."""

from typing import Literal, NamedTuple

from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.quantities import to_bytes, to_millis


class Ask(NamedTuple):
    """One container of a Guaranteed pod."""

    millicores: int
    memory: tuple[tuple[str, int], ...]
    """Bytes of memory and of huge pages, by resource."""
    role: Literal["init", "sidecar", "main"] = "main"

    @property
    def ends(self) -> bool:
        """Whether the containers after it can reuse its share."""
        return self.role == "init"

    @property
    def cpus(self) -> int:
        """Only whole CPUs are pinned."""
        return 0 if self.millicores % 1000 else self.millicores // 1000

    @property
    def plain_memory(self) -> int:
        return dict(self.memory)["memory"]


Demand = tuple[Ask, ...]
"""A pod's containers in the order of their admission. Pods with equal demands are interchangeable."""


def is_guaranteed(spec: Manifest) -> bool:
    for part in (
        [spec] if spec.get("resources") else (*spec["containers"], *(spec.get("initContainers") or ()))
    ):
        if not (limits := (part.get("resources") or {}).get("limits")):
            return False
        requests = _requests(part)
        if not all(
            0 < to_millis(limits.get(name, 0)) == to_millis(requests[name]) for name in ("cpu", "memory")
        ):
            return False
    return True


def demand_of(spec: Manifest) -> Demand:
    """Empty for the pods that the managers leave alone: all but those Guaranteed container by container."""
    if spec.get("resources") or not spec.get("containers") or not is_guaranteed(spec):
        return ()
    first = (
        _ask(each)._replace(role="sidecar" if each.get("restartPolicy") == "Always" else "init")
        for each in spec.get("initContainers") or ()
    )
    return (*first, *map(_ask, spec["containers"]))


def _requests(container: Manifest) -> Manifest:
    resources = container["resources"]
    return {**resources["limits"], **(resources.get("requests") or {})}


def _ask(container: Manifest) -> Ask:
    requests = _requests(container)
    memory = sorted((name, to_bytes(size)) for name, size in requests.items() if is_memory(name))
    return Ask(to_millis(requests["cpu"]), tuple(memory))


def is_memory(resource: str) -> bool:
    return resource == "memory" or resource.startswith("hugepages-")


def whole(demand: Demand) -> Ask:
    """The most that the pod has pinned at any one time, of the resources that its main containers name."""
    names = sorted({name for ask in demand if ask.role == "main" for name, _ in ask.memory})
    memory = tuple((name, _peak(demand, [dict(ask.memory).get(name, 0) for ask in demand])) for name in names)
    return Ask(1000 * _peak(demand, [ask.cpus for ask in demand]), memory)


def _peak(demand: Demand, amounts: list[int]) -> int:
    running = peak = 0
    for ask, amount in zip(demand, amounts, strict=True):
        peak = max(peak, running + amount)
        running += 0 if ask.ends else amount
    return peak
