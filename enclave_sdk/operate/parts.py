"""An enclave's services as the cluster holds them, and which of them a name means."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.diagnosis import container_statuses, is_ready
from enclave_sdk.cluster.inventory import list_objects
from enclave_sdk.cluster.record import Record
from enclave_sdk.model import EnclaveError, Problem, labels
from enclave_sdk.model.base import suggest
from enclave_sdk.model.labels import Manifest, annotation, label
from enclave_sdk.model.text import natural


@dataclass(frozen=True, eq=False)
class Part:
    """One service or task. The members of a strict pair share their workload and pod."""

    name: str
    container: str
    workload: Manifest
    """Its StatefulSet or Job."""
    pod: Manifest | None
    ports: dict[str, Manifest]
    """As its Service lists them, by name."""

    @property
    def workload_name(self) -> str:
        return str(self.workload["metadata"]["name"])

    @property
    def is_task(self) -> bool:
        return bool(self.workload["kind"] == "Job")

    @property
    def is_stopped(self) -> bool:
        return bool(self.workload["spec"].get("replicas") == 0)

    @property
    def is_ready(self) -> bool:
        return self.pod is not None and is_ready(self.pod)

    @property
    def is_running(self) -> bool:
        return "running" in self.status.get("state", {})

    @property
    def node(self) -> str | None:
        return self.pod["spec"].get("nodeName") if self.pod else None

    @property
    def status(self) -> Manifest:
        """Its container's, or empty."""
        return next((each for each in self.statuses if each["name"] == self.container), {})

    @property
    def statuses(self) -> list[Manifest]:
        """Those of its init steps and its container, in the order in which they run."""
        found = container_statuses(self.pod or {})
        if not annotation(self.workload, labels.MEMBERS):
            return found
        steps = (f"{self.container}-enclave-", f"{self.container}-init-")
        return [each for each in found if each["name"] == self.container or each["name"].startswith(steps)]

    def running_pod(self) -> Manifest:
        if not (self.pod and self.is_running):
            remedy = "Start it with `enclave start`." if self.is_stopped else "`enclave status` says why."
            raise EnclaveError.of(self.name, "It is not running.", remedy)
        return self.pod

    def port_number(self, port: str | int) -> int:
        """A TCP port, by its name or number."""
        if str(port).isdecimal() and 0 < int(port) < 65536:
            return int(port)
        if str(port) not in self.tcp_ports:
            remedy = suggest(str(port), self.tcp_ports) if self.tcp_ports else "Give the port's number."
            raise EnclaveError.of(self.name, f"It has no TCP port {port!r}.", remedy)
        return self.tcp_ports[str(port)]

    @property
    def tcp_ports(self) -> dict[str, int]:
        return {name: port["port"] for name, port in self.ports.items() if port["protocol"] == "TCP"}


def selector(record: Record) -> str:
    return f"{labels.ID}={record.id}"


def read_parts(cluster: Cluster, record: Record, workload: str | None = None) -> list[Part]:
    """Four API calls, for the whole enclave or for one workload."""
    only = f",{labels.WORKLOAD}={workload}" if workload else ""
    wanted = (*kinds.WORKLOADS, kinds.POD, kinds.SERVICE)
    objects = list_objects(cluster, record.namespace, wanted, selector(record) + only)
    pods = [each for each in objects.values() if each["kind"] == "Pod"]
    # Of a task's tries, the latest counts.
    pods.sort(key=lambda pod: pod["metadata"]["creationTimestamp"])
    pod_of = {label(pod, labels.WORKLOAD): pod for pod in pods}
    parts = []
    for (kind, name), manifest in objects.items():
        for member, container in _members(manifest) if kind in ("StatefulSet", "Job") else ():
            ports = objects.get(("Service", member), {}).get("spec", {}).get("ports", ())
            parts.append(Part(member, container, manifest, pod_of.get(name), {p["name"]: p for p in ports}))
    return sorted(parts, key=lambda part: natural(part.name))


def _members(workload: Manifest) -> Iterator[Sequence[str]]:
    if shared := annotation(workload, labels.MEMBERS):
        yield from (member.split("=") for member in shared.split(","))
    else:
        yield workload["metadata"]["name"], workload["spec"]["template"]["spec"]["containers"][0]["name"]


def choose(parts: list[Part], patterns: Sequence[str]) -> list[Part]:
    """By service, pair or member name, with * as a wildcard. No pattern means all."""
    by_name = {part.name: part for part in parts}
    chosen: dict[Part, None] = {}
    problems = []
    for pattern in patterns:
        found = [by_name[pattern]] if pattern in by_name else [p for p in parts if _answers_to(p, pattern)]
        chosen |= dict.fromkeys(found)
        if not found:
            problems.append(Problem("service", f"Nothing is named {pattern!r}.", suggest(pattern, by_name)))
    EnclaveError.raise_any(problems)
    return list(chosen) if patterns else parts


def choose_one(parts: list[Part], pattern: str) -> Part:
    found = choose(parts, [pattern])
    if len(found) > 1:
        names = ", ".join(part.name for part in found[:6]) + (", ..." if len(found) > 6 else "")
        raise EnclaveError.of("service", f"{pattern!r} means {len(found)} services.", f"Name one: {names}")
    return found[0]


def _answers_to(part: Part, pattern: str) -> bool:
    names = (part.name, part.container, label(part.workload, labels.PAIR))
    return any(name and fnmatchcase(name, pattern) for name in names)


def one_per_pod(parts: Iterable[Part]) -> list[Part]:
    return list({part.workload_name: part for part in parts}.values())
