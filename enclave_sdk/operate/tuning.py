"""From measured use and OOM kills to sizes. A new size restarts a pod, so only a clear gap changes one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.diagnosis import container_spec
from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.quantities import MIB, format_bytes, format_cpu, to_bytes, to_millis
from enclave_sdk.operate.parts import Part
from enclave_sdk.operate.usage import Usage, measure
from enclave_sdk.sizing.tuned import TunedSize, read_tuned, write_tuned

HEADROOM = 1.25
AFTER_KILL = 1.5

_RAISE_ABOVE, _LOWER_BELOW = 1.1, 0.5


@dataclass(frozen=True)
class Resize:
    service: str
    field: str
    """cpu, memory or memory_limit."""
    before: str
    after: str
    reason: str


@dataclass(frozen=True)
class Tuning:
    file: Path
    changes: list[Resize]
    usage: dict[str, Usage]
    """By service."""
    notices: list[str]


@dataclass(frozen=True)
class _Scale:
    """Amounts of one resource."""

    step: int
    """The smallest request, and the smallest gap that matters."""
    read: Callable[[str | float], int]
    write: Callable[[int], str]

    def rounded(self, amount: float) -> int:
        """Up, to one of eight sizes per doubling, so that alike services get alike figures."""
        steps = max(math.ceil(amount / self.step), 1)
        grain = 1 << max(steps.bit_length() - 4, 0)
        return math.ceil(steps / grain) * grain * self.step

    def suited(self, request: int, used: float) -> int:
        target = self.rounded(used * HEADROOM)
        too_small = used > max(request * _RAISE_ABOVE, request + self.step)
        too_large = target < min(request * _LOWER_BELOW, request - 2 * self.step)
        return target if too_small or too_large else request


_SCALES = {"cpu": _Scale(25, to_millis, format_cpu), "memory": _Scale(32 * MIB, to_bytes, format_bytes)}


def tune(
    cluster: Cluster, parts: list[Part], file: Path, seconds: float, write: bool, progress: Progress
) -> Tuning:
    if not 0 < seconds < math.inf:
        raise EnclaveError.of("seconds", "Measuring takes time.", "Give a number above 0.")
    known = read_tuned(file) if file.exists() else {}
    # What a service uses before it is ready says nothing of what it needs.
    usage = measure(cluster, [part for part in parts if part.is_ready], seconds, progress)
    changes: list[Resize] = []
    notices, unmeasured = [], []
    edits: dict[str, dict[str, str]] = {}
    for part in (part for part in parts if part.pod):
        found = list(resizes(part, known.get(part.name, TunedSize()), usage.get(part.name)))
        changes += found
        edits[part.name] = {each.field: each.after for each in found}
        if killed_at := _killed_at(part):
            edits[part.name]["killed_at"] = format_bytes(killed_at)
            if _limits(part).get("memory") and not _own_limit(part):
                notices.append(
                    f"{part.name} was killed at the namespace's default limit: give it a memory_limit."
                )
        elif part.name not in usage and not part.is_task:
            unmeasured.append(part.name)
    if not (usage or any(edits.values())):
        remedy = (
            "Wait until services are ready. With no metrics API or right to read nodes, images need `sh`."
        )
        raise EnclaveError.of("tune", "No service could be measured.", remedy)
    if unmeasured:
        notices.append(f"Not ready, or not measurable, so left as they are: {', '.join(unmeasured[:10])}.")
    if write and any(edits.values()):
        write_tuned(file, edits)
    return Tuning(file, changes, usage, notices)


def resizes(part: Part, tuned: TunedSize, usage: Usage | None) -> Iterator[Resize]:
    """Against the file's figure where it has one, since that is what the next `up` asks for."""
    assert part.pod
    requests = container_spec(part.pod, part.container).get("resources", {}).get("requests", {})
    limits, killed_at = _limits(part), _killed_at(part)
    kill = f"killed for lack of memory at {format_bytes(killed_at)}"
    if _own_limit(part):
        before = max(limits["memory"], tuned.memory_limit or "0", key=to_bytes)
        after = max(to_bytes(before), _SCALES["memory"].rounded(killed_at * AFTER_KILL) if killed_at else 0)
        limits["memory"] = format_bytes(after)
        if after > to_bytes(before):
            yield Resize(part.name, "memory_limit", before, limits["memory"], kill)
    for field, scale in _SCALES.items():
        before = getattr(tuned, field) or requests.get(field, "0")
        after, reason = scale.read(before), ""
        if usage:
            used = usage.millicores if field == "cpu" else usage.memory
            shown = f"{used:.0f}m" if field == "cpu" else f"{used / MIB:.0f}Mi"
            after, reason = scale.suited(after, used), f"uses {shown}"
        # A restarted process starts small, so its use never takes back what a kill has shown.
        worst = max(killed_at, to_bytes(tuned.killed_at or 0)) if field == "memory" else 0
        if worst and after < (floor := scale.rounded(worst * AFTER_KILL)):
            after, reason = (
                (floor, kill) if killed_at else (max(after, min(floor, scale.read(before))), reason)
            )
        if field in limits:
            after = min(after, scale.read(limits[field]))
        if after != scale.read(before) and reason:
            yield Resize(part.name, field, str(before), scale.write(after), reason)


def _limits(part: Part) -> dict[str, str]:
    return dict(container_spec(part.pod or {}, part.container).get("resources", {}).get("limits", {}))


def _own_limit(part: Part) -> bool:
    """As opposed to none, or one that a LimitRange filled in."""
    spec = container_spec(part.workload["spec"]["template"], part.container)
    return "memory" in spec.get("resources", {}).get("limits", {}) and "memory" in _limits(part)


def _killed_at(part: Part) -> int:
    """The limit, or else the request, under which it or an init step ran out of memory. 0 if none did."""
    endings = (
        each.get(when, {}).get("terminated", {}) for each in part.statuses for when in ("state", "lastState")
    )
    if not (part.pod and any(ended.get("reason") == "OOMKilled" for ended in endings)):
        return 0
    resources = container_spec(part.pod, part.container).get("resources", {})
    return to_bytes((resources.get("requests", {}) | resources.get("limits", {})).get("memory", 0))
