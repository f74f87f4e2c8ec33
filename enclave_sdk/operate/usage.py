"""What containers use: from the metrics API, or else the kubelets, or else their own cgroups."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.quantities import parse_quantity, to_bytes
from enclave_sdk.operate.commands import capture
from enclave_sdk.operate.parts import Part

_EVERY_SECONDS = 5
# Built-ins alone, so that any image with a shell will do. The files of cgroup v2, then those of v1.
_READ_CGROUP = """
read -r now rest </proc/uptime; echo "uptime $now"; cd /sys/fs/cgroup
v1='memory/memory.usage_in_bytes memory/memory.stat cpuacct/cpuacct.usage'
for file in memory.current memory.stat cpu.stat $v1
do [ -r $file ] && while read -r line; do echo "$file $line"; done <$file; done; true
"""


@dataclass(frozen=True)
class Usage:
    millicores: float
    """The mean."""
    memory: int
    """The largest working set, in bytes."""
    source: str


_Reading = tuple[float | None, int]
_Source = Callable[[list[Part]], Iterator[tuple[Part, _Reading]]]


def measure(cluster: Cluster, parts: list[Part], seconds: float, progress: Progress) -> dict[str, Usage]:
    """By service. Each is measured by the first source that knows it, and left out if none does."""
    sources: dict[str, _Source] = {
        "metrics API": lambda asked: _from_metrics(cluster, asked),
        "kubelet": lambda asked: _from_kubelets(cluster, asked),
        "cgroup": _Cgroups(cluster).read,
    }
    readings: dict[Part, list[_Reading]] = defaultdict(list)
    served: dict[str, list[Part]] = {}
    for name, source in sources.items():
        asked = [part for part in parts if part.is_running and part not in readings]
        first = dict(source(asked)) if asked else {}
        served[name] = list(first)
        readings |= {part: [reading] for part, reading in first.items()}
    deadline = time.monotonic() + seconds
    while readings and (left := deadline - time.monotonic()) > 0:
        progress(f"Measuring: {left:.0f} s left")
        time.sleep(min(left, _EVERY_SECONDS))
        for name, asked in served.items():
            for part, reading in sources[name](asked) if asked else ():
                readings[part].append(reading)
    return {
        part.name: Usage(fmean(rates), max(memory for _, memory in readings[part]), name)
        for name, asked in served.items()
        for part in asked
        if (rates := [rate for rate, _ in readings[part] if rate is not None])
    }


def _by_container(parts: list[Part]) -> dict[tuple[str, str], Part]:
    return {(part.running_pod()["metadata"]["name"], part.container): part for part in parts}


def _from_metrics(cluster: Cluster, parts: list[Part]) -> Iterator[tuple[Part, _Reading]]:
    wanted, namespace = _by_container(parts), parts[0].workload["metadata"]["namespace"]
    with suppress(EnclaveError):
        for pod in cluster.call("GET", f"/apis/metrics.k8s.io/v1beta1/namespaces/{namespace}/pods")["items"]:
            for each in pod["containers"]:
                if part := wanted.get((pod["metadata"]["name"], each["name"])):
                    used = each["usage"]
                    yield part, (float(parse_quantity(used["cpu"])) * 1000, to_bytes(used["memory"]))


def _from_kubelets(cluster: Cluster, parts: list[Part]) -> Iterator[tuple[Part, _Reading]]:
    wanted = _by_container(parts)
    uids = {part.running_pod()["metadata"]["uid"] for part in parts}

    def read(node: str | None) -> list[tuple[Part, _Reading]]:
        try:
            path = f"{kinds.NODE.path(name=node)}/proxy/stats/summary"
            pods = cluster.call("GET", path, {"only_cpu_and_memory": "true"}).get("pods") or ()
        except EnclaveError:
            return []
        return [
            (part, (each["cpu"]["usageNanoCores"] / 1e6, each["memory"]["workingSetBytes"]))
            for pod in pods
            if pod["podRef"]["uid"] in uids
            for each in pod.get("containers") or ()
            if (part := wanted.get((pod["podRef"]["name"], each["name"])))
            and "usageNanoCores" in each.get("cpu", {})
            and each.get("memory", {}).get("workingSetBytes")
        ]

    for found in cluster.concurrently(read, {part.node for part in parts}):
        yield from found


class _Cgroups:
    """A cgroup counts CPU time, so a rate needs the reading before."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._before: dict[Part, tuple[float, float]] = {}

    def read(self, parts: list[Part]) -> Iterator[tuple[Part, _Reading]]:
        found = self._cluster.concurrently(self._read_one, parts)
        return ((part, reading) for part, reading in zip(parts, found, strict=True) if reading)

    def _read_one(self, part: Part) -> _Reading | None:
        try:
            now, used, memory = read_cgroup(capture(self._cluster, part, ["sh", "-c", _READ_CGROUP]).text)
        except (EnclaveError, KeyError, ValueError):
            return None
        then, earlier = self._before.get(part, (now, used))
        self._before[part] = now, used
        return 1000 * (used - earlier) / (now - then) if now > then and used >= earlier else None, memory


def read_cgroup(text: str) -> tuple[float, float, int]:
    """The clock and the CPU time in seconds, and the working set as the kubelet counts it."""
    values = dict(line.rpartition(" ")[::2] for line in text.splitlines())
    if "memory.current" in values:
        used = int(values["cpu.stat usage_usec"]) / 1e6
        memory = int(values["memory.current"]) - int(values["memory.stat inactive_file"])
    else:
        used = int(values["cpuacct/cpuacct.usage"]) / 1e9
        memory = int(values["memory/memory.usage_in_bytes"]) - int(
            values["memory/memory.stat total_inactive_file"]
        )
    return float(values["uptime"]), used, max(memory, 0)
