"""The evidence of what happened in an enclave, as files that only their owner can read."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.diagnosis import container_statuses, has_log
from enclave_sdk.cluster.inventory import list_objects
from enclave_sdk.cluster.record import Record
from enclave_sdk.cluster.scrubbing import Scrub, Scrubber
from enclave_sdk.model import EnclaveError, labels
from enclave_sdk.model.labels import Manifest, label
from enclave_sdk.operate.chain import read_genesis
from enclave_sdk.operate.logs import raw_lines
from enclave_sdk.operate.parts import selector
from enclave_sdk.operate.status import read_status

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def write_dump(cluster: Cluster, record: Record, folder: Path) -> list[str]:
    """Returns what could not be read, which is also listed in missing.txt."""
    claim_folder(folder)
    missing: list[str] = []

    @contextmanager
    def noting(what: str) -> Iterator[None]:
        try:
            yield
        except EnclaveError as error:
            missing.append(f"{what}: {error.problems[0].message}")

    scrubber = Scrubber(cluster, record.namespace, record.id)
    scrub = scrubber.for_pod()
    wanted = {*kinds.RENDERED, kinds.POD, *record.extra_kinds} - {kinds.SECRET}
    objects = list_objects(cluster, record.namespace, wanted, f"{selector(record)},!{labels.FOLDER}")
    pods = {name: pod for (kind, name), pod in objects.items() if kind == "Pod"}
    scrubs = {name: scrubber.for_pod(pod) for name, pod in pods.items()}
    for (kind, name), manifest in objects.items():
        own = scrubs[name] if kind == "Pod" else scrub
        _write_json(folder / "specs" / kind.lower() / f"{name}.json", _trimmed(manifest), own)
    with noting("status"):
        _write_json(folder / "status.json", read_status(cluster, record).as_json(), scrub)
    with noting("events"), _created(folder / "events.txt") as file:
        events = _events(cluster.list(kinds.EVENT, record.namespace), objects.values())
        file.writelines(f"{scrubs.get(name, scrub)(line)}\n".encode() for name, line in events)
    with noting("genesis"):
        write_files(folder / "genesis", read_genesis(cluster, record))

    def save_log(source: tuple[str, str, bool]) -> None:
        name, container, previous = source
        path = Path("logs", name, f"{container}{'.previous' if previous else ''}.log")
        with noting(path.as_posix()), _created(folder / path) as file:
            lines = raw_lines(cluster, pods[name], container, {"previous": previous})
            file.writelines(f"{scrubs[name](line)}\n".encode() for line in lines)

    cluster.concurrently(save_log, [(name, *log) for name, pod in pods.items() for log in _logs_of(pod)])
    if missing:
        write_files(folder, {"missing.txt": "".join(f"{line}\n" for line in sorted(missing)).encode()})
    return sorted(missing)


def claim_folder(folder: Path) -> None:
    """Nothing that is there already is ever overwritten."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise EnclaveError.of(str(folder), "This folder is not empty.", "Name a new one.")
    except OSError as error:
        message = f"It cannot be used as a folder: {error.strerror}."
        raise EnclaveError.of(str(folder), message, "Name another.") from None


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with _created(folder / name) as file:
            file.write(content)


def _created(path: Path) -> IO[bytes]:
    for parent in reversed([each for each in path.parents if not each.exists()]):
        parent.mkdir(mode=0o700, exist_ok=True)
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")


def _write_json(path: Path, value: object, scrub: Scrub) -> None:
    def scrubbed(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: scrubbed(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return list(map(scrubbed, item))
        return scrub(item) if isinstance(item, str) else item

    with _created(path) as file:
        file.write(f"{json.dumps(scrubbed(value), indent=2)}\n".encode())


def _trimmed(manifest: Manifest) -> Manifest:
    manifest["metadata"].pop("managedFields", None)
    manifest["metadata"].get("annotations", {}).pop(_LAST_APPLIED, None)
    return manifest


def _logs_of(pod: Manifest) -> Iterator[tuple[str, bool]]:
    """Each container that has a log, and whether it is the previous one."""
    for each in container_statuses(pod):
        yield from ((each["name"], previous) for previous in (False, True) if has_log(each, previous))


def _events(events: list[Manifest], objects: Iterable[Manifest]) -> Iterator[tuple[str, str]]:
    """About the enclave's objects, or pods that its workloads once had: each one's subject and line."""
    listed = list(objects)
    names = {each["metadata"]["name"] for each in listed}
    workloads = {label(each, labels.WORKLOAD) for each in listed}

    def when(event: Manifest) -> str:
        return str(
            event.get("lastTimestamp") or event.get("eventTime") or event["metadata"]["creationTimestamp"]
        )

    for event in sorted(events, key=when):
        kind, name = (event["involvedObject"].get(field, "") for field in ("kind", "name"))
        if name in names or (kind == "Pod" and name.rpartition("-")[0] in workloads):
            heading = f"{when(event)} {event.get('type')} {kind}/{name} {event.get('reason')}"
            yield name, f"{heading} (x{event.get('count') or 1}): {event.get('message', '')}"
