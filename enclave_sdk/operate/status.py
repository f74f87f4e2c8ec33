"""How an enclave is doing, in a number of API calls that does not depend on its size."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.diagnosis import (
    condition,
    container_spec,
    diagnose_replacement,
    diagnose_workload,
    last_ending,
)
from enclave_sdk.cluster.inventory import list_objects
from enclave_sdk.cluster.readiness import warnings_by_uid
from enclave_sdk.cluster.record import Record
from enclave_sdk.cluster.scrubbing import Scrubber
from enclave_sdk.model import labels
from enclave_sdk.model.labels import Manifest, label
from enclave_sdk.operate.chain import ChainStatus, read_chain
from enclave_sdk.operate.parts import Part, read_parts, selector


@dataclass(frozen=True)
class Restart:
    """How a container ended before its latest restart."""

    container: str
    reason: str
    exit_code: int
    at: str | None


@dataclass(frozen=True)
class Trouble:
    message: str
    remedy: str
    log: list[str]
    """The container's last lines, with no known secret."""


@dataclass(frozen=True)
class ServiceStatus:
    name: str
    pair: str | None
    state: str
    """Ready, Completed, Stopped, or the reason why it is none of these."""
    node: str | None
    image: str
    digest: str | None
    """Of the image that runs now."""
    started: str | None
    restarts: int
    """Of its container and init steps, since its pod was created."""
    last_restart: Restart | None
    trouble: Trouble | None


@dataclass(frozen=True)
class Status:
    name: str
    namespace: str
    owner: str
    services: list[ServiceStatus]
    chain: ChainStatus | None
    """For a devnet."""

    @property
    def ready(self) -> bool:
        """Whether all that is not stopped is ready, and there is some."""
        states = {service.state for service in self.services} - {"Stopped"}
        return bool(states) and states <= {"Ready", "Completed"}

    def __getitem__(self, service: str) -> ServiceStatus:
        return {each.name: each for each in self.services}[service]

    def as_json(self) -> dict[str, Any]:
        return {"ready": self.ready} | asdict(self)


@dataclass(frozen=True)
class Summary:
    """One line of `enclave ls`. It counts pods."""

    name: str
    namespace: str
    owner: str
    created: str
    ready: int
    stopped: int
    total: int


def summarise(cluster: Cluster, record: Record) -> Summary:
    assert record.stored
    found = list_objects(cluster, record.namespace, kinds.WORKLOADS, selector(record)).values()
    ready = sum(
        bool(each["status"].get("readyReplicas") or each["status"].get("succeeded")) for each in found
    )
    stopped = sum(each["spec"].get("replicas") == 0 for each in found)
    created = record.stored["metadata"]["creationTimestamp"]
    return Summary(record.name, record.namespace, record.owner, created, ready, stopped, len(found))


def read_status(cluster: Cluster, record: Record, with_chain: bool = True) -> Status:
    parts, warnings = read_parts(cluster, record), warnings_by_uid(cluster, record.namespace)
    scrubber = Scrubber(cluster, record.namespace, record.id)
    by_name = defaultdict(list)
    for event in (event for events in warnings.values() for event in events):
        by_name[event["involvedObject"].get("name")].append(event)
    services = [
        _service_status(part, warnings, by_name[f"{part.workload_name}-0"], scrubber) for part in parts
    ]
    chain = read_chain(cluster, record, parts) if with_chain else None
    return Status(record.name, record.namespace, record.owner, services, chain)


def _service_status(
    part: Part, warnings: Mapping[str, Sequence[Manifest]], earlier: list[Manifest], scrubber: Scrubber
) -> ServiceStatus:
    trouble = None
    if part.is_stopped:
        state = "Stopping" if part.pod else "Stopped"
    elif part.is_task and condition(part.workload, "Complete").get("status") == "True":
        state = "Completed"
    elif part.is_ready:
        state = "Running" if part.is_task else "Ready"
    else:
        found = diagnose_workload(part.workload, part.pod, warnings)
        if not part.status:
            found = diagnose_replacement(earlier) or found
        found = found.for_showing(scrubber, part.pod)
        state, trouble = found.reason, Trouble(found.message, found.remedy, found.log.splitlines())
    return ServiceStatus(
        name=part.name,
        pair=label(part.workload, labels.PAIR),
        state=state,
        node=part.node,
        image=container_spec(part.pod or part.workload["spec"]["template"], part.container).get("image", ""),
        digest=part.status.get("imageID", "").rpartition("@")[2].rpartition("//")[2] or None,
        started=part.status.get("state", {}).get("running", {}).get("startedAt"),
        restarts=sum(each.get("restartCount", 0) for each in part.statuses),
        last_restart=_last_restart(part),
        trouble=trouble,
    )


def _last_restart(part: Part) -> Restart | None:
    restarts = [
        Restart(each["name"], ended.get("reason", "Error"), ended["exitCode"], ended.get("finishedAt"))
        for each in part.statuses
        if each.get("restartCount") and (ended := each["lastState"].get("terminated") or last_ending(each))
    ]
    return max(restarts, key=lambda restart: restart.at or "", default=None)
