"""What has to change for the live objects to become the rendered ones, and what that would cost."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from enclave_sdk.cluster.client import FIELD_MANAGER
from enclave_sdk.cluster.diagnosis import condition
from enclave_sdk.cluster.inventory import Key, is_terminating
from enclave_sdk.cluster.kinds import WORKLOADS, Kind
from enclave_sdk.model import Loss, Problem, labels
from enclave_sdk.model.labels import Manifest, annotation
from enclave_sdk.model.quantities import parse_quantity, to_bytes

CLAIM = "PersistentVolumeClaim"
_FIXED_IN_STATEFUL_SET = ("selector", "serviceName", "podManagementPolicy")


@dataclass
class Changes:
    """Objects by kind and name."""

    create: list[Key] = field(default_factory=list)
    update: list[Key] = field(default_factory=list)
    repair: list[Key] = field(default_factory=list)
    """Rendered as before, and edited by somebody else since."""
    replace: list[Key] = field(default_factory=list)
    """Cannot change in place, so they are deleted first."""
    delete: list[Key] = field(default_factory=list)
    restart: list[str] = field(default_factory=list)
    """The StatefulSets whose pod is replaced."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        counts = (f"{len(keys)} to {verb}" for verb, keys in vars(self).items() if keys)
        return ", ".join(counts) or "none"


def in_stages(manifests: Collection[Manifest]) -> tuple[list[Manifest], list[Manifest]]:
    """What pods read, then the workloads. A pod that started first would keep the old files for good."""
    return (
        [each for each in manifests if Kind.of(each) not in WORKLOADS],
        [each for each in manifests if Kind.of(each) in WORKLOADS],
    )


def compare(wanted: Mapping[Key, Manifest], live: Mapping[Key, Manifest]) -> Changes:
    changes = Changes(delete=sorted(live.keys() - wanted.keys()))
    for key, manifest in wanted.items():
        found = live.get(key)
        if found is None:
            changes.create.append(key)
            continue
        same = annotation(found, labels.DIGEST) == annotation(manifest, labels.DIGEST)
        replaced = _needs_replacing(manifest, found, same)
        if replaced:
            changes.replace.append(key)
        elif not same:
            changes.update.append(key)
        elif key[0] not in (CLAIM, "Job") and not _holds(found, manifest):
            changes.repair.append(key)
        if key[0] == "StatefulSet" and (replaced or _revision(found) != _revision(manifest)):
            changes.restart.append(key[1])
    return changes


def _revision(workload: Manifest) -> str | None:
    return annotation(workload["spec"]["template"], labels.REVISION)


def _needs_replacing(wanted: Manifest, live: Manifest, same: bool) -> bool:
    if is_terminating(live):
        return True
    match wanted["kind"]:
        case "Job":
            return not same or condition(live, "Failed").get("status") == "True"
        case "StatefulSet":
            fixed = any(wanted["spec"].get(name) != live["spec"].get(name) for name in _FIXED_IN_STATEFUL_SET)
            # Keys that move to another pod must not be in use in both.
            gives_up_secrets = bool(_secret_folders(live) - _secret_folders(wanted))
            return (
                fixed
                or gives_up_secrets
                or (_revision(wanted) == _revision(live) and _template_was_edited(wanted, live))
            )
        case "Secret" | "ConfigMap":
            retyped = wanted.get("type", "Opaque") != live.get("type", "Opaque")
            return retyped or (bool(live.get("immutable")) and not same)
    return False


def _secret_folders(workload: Manifest) -> set[str]:
    """The Secrets that its pod mounts whole, as it does the parts of a packed folder."""
    return {
        source["secret"]["name"]
        for volume in workload["spec"]["template"]["spec"].get("volumes", ())
        for source in volume.get("projected", {}).get("sources", ())
        if "secret" in source and "items" not in source["secret"]
    }


def _template_was_edited(wanted: Manifest, live: Manifest) -> bool:
    """Then its pod bears our revision and is not ours. A webhook's changes count as ours."""
    return any(
        entry["manager"] != FIELD_MANAGER and "f:template" in entry.get("fieldsV1", {}).get("f:spec", {})
        for entry in live["metadata"].get("managedFields", ())
    ) and not _holds(live["spec"]["template"], wanted["spec"]["template"])


def _holds(live: object, wanted: object) -> bool:
    """Whether `live` says all that `wanted` does. Defaults and other controllers may have added more."""
    if live == wanted or (live is None and not wanted):
        return True
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(_holds(live.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list) and wanted and isinstance(wanted[0], dict):
        return all(any(_holds(candidate, item) for candidate in live) for item in wanted)
    with suppress(ValueError):
        return parse_quantity(str(live)) == parse_quantity(str(wanted))
    return False


def losses(changes: Changes, live: Mapping[Key, Manifest]) -> Iterator[Loss]:
    for kind, name in changes.delete:
        if kind == CLAIM:
            yield Loss(name, "A volume that is no longer part of the enclave is deleted, with its data.")
    stopping = {*changes.restart, *(name for kind, name in changes.delete if kind == "StatefulSet")}
    yield from replica_losses([each for each in live.values() if each["kind"] == "StatefulSet"], stopping)


def replica_losses(stateful_sets: list[Manifest], stopping: set[str]) -> Iterator[Loss]:
    """The data that only running pods hold, if all of those are among the ones `stopping`."""
    holders = defaultdict(set)
    for each in stateful_sets:
        if each.get("status", {}).get("readyReplicas"):
            for data in filter(None, (annotation(each, labels.REPLICATES) or "").split(",")):
                holders[data].add(each["metadata"]["name"])
    for data, names in sorted(holders.items()):
        if names <= stopping:
            yield Loss(data, f"No volume holds it, and all {len(names)} pods that do would stop at once.")


def claim_problems(
    changes: Changes, wanted: Mapping[Key, Manifest], live: Mapping[Key, Manifest], growing: set[str] | None
) -> Iterator[Problem]:
    """What a volume cannot do in place. `growing` names the storage classes that expand, if known."""
    anew = "Keep it as it was, or give the Volume a new `name` to start with an empty one."
    for key in changes.update:
        if key[0] != CLAIM:
            continue
        new, old, where = wanted[key]["spec"], live[key]["spec"], f"volume {key[1]}"
        size, had = (spec["resources"]["requests"]["storage"] for spec in (new, old))
        storage_class = old.get("storageClassName")
        if (
            new.get("storageClassName", storage_class) != storage_class
            or new["accessModes"] != old["accessModes"]
        ):
            yield Problem(where, "Its storage class and access mode cannot change.", anew)
        elif to_bytes(size) < to_bytes(had):
            yield Problem(where, f"It cannot shrink from {had} to {size}.", anew)
        elif to_bytes(size) > to_bytes(had) and growing is not None and storage_class not in growing:
            yield Problem(
                where, f"The storage class {storage_class!r} does not let it grow from {had}.", anew
            )
