"""ResourceQuota. A workload over quota is accepted, and then no pod appears."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from enclave_sdk.cluster.kinds import Kind
from enclave_sdk.model import Problem, labels
from enclave_sdk.model.labels import Manifest
from enclave_sdk.placement.amounts import (
    Amounts,
    add,
    amount,
    container_amounts,
    figure,
    pod_amounts,
    total_of,
)
from enclave_sdk.placement.namespace import containers_of, setting
from enclave_sdk.placement.plan import PlannedVolume
from enclave_sdk.placement.pods import Pod, scoring_terms
from enclave_sdk.placement.selectors import REQUIRED, Requirement
from enclave_sdk.placement.site import Site, is_finished, labels_of
from enclave_sdk.placement.words import some_of
from enclave_sdk.render import Rendering

_MANDATORY = [(side, resource) for side in ("requests", "limits") for resource in ("cpu", "memory")]
_COUNTED = ("pods", "services", "secrets", "configmaps", "persistentvolumeclaims")


def quota_problems(
    site: Site,
    rendering: Rendering,
    pods: Sequence[Pod],
    volumes: Sequence[PlannedVolume],
    known: Collection[str],
) -> Iterator[Problem]:
    """`known` names the workloads of the last run, whose objects the quota counts already."""
    for quota in site.snapshot.of("ResourceQuota", site.namespace):
        field, spec = f"ResourceQuota {quota['metadata']['name']}", quota.get("spec") or {}
        scopes = _scopes(spec)
        covered = [pod for pod in pods if _covers(scopes, pod.spec)]
        need = total_of(_pod_usage(pod.spec) for pod in covered)
        held = _usage_of(site.own, scopes)
        if not scopes:
            objects = [*rendering.supporting, *(each.manifest for each in rendering.workloads)]
            for more, had in (_claim_usage(site, volumes), _object_usage(objects, known)):
                add(need, more)
                add(held, had)
        reported = (quota.get("status") or {}).get("used")
        used = _read(reported) if reported else _usage_of(site.snapshot.of("Pod", site.namespace), scopes)
        for key, most in (hard := _read(spec.get("hard") or {})).items():
            others = max(used.get(key, 0) - held.get(key, 0), 0)
            # A quota that was lowered under what runs stops only growth.
            if need.get(key, 0) > max(most - others, held.get(key, 0)):
                resource = _resource(key)
                message = (
                    f"The enclave needs {figure(resource, need[key])} of {key}. Available: "
                    f"{figure(resource, max(most - others, 0))} of {figure(resource, most)}."
                )
                remedy = (
                    f"Raise the quota to {figure(resource, others + need[key], up=True)}, or ask for less."
                )
                yield Problem(field, message, remedy)
        for side, resource in _MANDATORY:
            if f"{side}.{resource}" in hard and (
                lacking := [pod.field for pod in covered if _lacks(pod.spec, side, resource)]
            ):
                message = f"It makes {side}.{resource} mandatory, which is not set for {some_of(lacking, 2)}."
                yield Problem(
                    field, message, f"Set {setting(side, resource)}; overrides={{'*': ...}} sets all."
                )


def _lacks(spec: Manifest, side: str, resource: str) -> bool:
    return "resources" not in spec and any(
        resource not in container_amounts(c, side) for c in containers_of(spec)
    )


def _read(quantities: Manifest) -> Amounts:
    """Under one spelling of each key. Where a quota has two, the lower holds."""
    read: Amounts = {}
    for key, quantity in quantities.items():
        if key in _COUNTED:
            key = f"count/{key}"
        elif key in ("cpu", "memory", "ephemeral-storage") or key.startswith("hugepages-"):
            key = f"requests.{key}"
        value = amount(_resource(key), quantity)
        read[key] = min(value, read.get(key, value))
    return read


def _resource(key: str) -> str:
    return key.removeprefix("requests.").removeprefix("limits.")


def _pod_usage(spec: Manifest) -> Amounts:
    sides = ("requests", "limits")
    return {"count/pods": 1} | {
        f"{s}.{name}": value for s in sides for name, value in pod_amounts(spec, s).items()
    }


def _usage_of(pods: Iterable[Manifest], scopes: list[Requirement]) -> Amounts:
    return total_of(_pod_usage(p["spec"]) for p in pods if not is_finished(p) and _covers(scopes, p["spec"]))


def _claim_usage(site: Site, volumes: Sequence[PlannedVolume]) -> tuple[Amounts, Amounts]:
    def usage(volume: PlannedVolume, size: str) -> Amounts:
        prefix, stored = f"{volume.storage_class}.storageclass.storage.k8s.io/", amount("storage", size)
        in_class = {f"{prefix}requests.storage": stored, f"{prefix}persistentvolumeclaims": 1}
        return {"requests.storage": stored, "count/persistentvolumeclaims": 1} | in_class

    live = site.snapshot.named("PersistentVolumeClaim", site.namespace)
    held = (usage(v, live[v.name]["spec"]["resources"]["requests"]["storage"]) for v in volumes if v.exists)
    return total_of(usage(volume, volume.size) for volume in volumes), total_of(held)


def _object_usage(objects: list[Manifest], known: Collection[str]) -> tuple[Amounts, Amounts]:
    # The enclave's record is a Secret too.
    need: Amounts = {"count/secrets": 1}
    held = dict(need) if known else {}
    for each in objects:
        if each["kind"] != "PersistentVolumeClaim":
            group = each["apiVersion"].rpartition("/")[0]
            usage = {f"count/{Kind.of(each).plural}.{group}".rstrip("."): 1}
            if each["kind"] == "Service" and (kind := each["spec"].get("type")) in (
                "NodePort",
                "LoadBalancer",
            ):
                usage["services.nodeports"] = len(each["spec"]["ports"])
                usage["services.loadbalancers"] = int(kind == "LoadBalancer")
            add(need, usage)
            workload = labels_of(each).get(labels.WORKLOAD)
            if workload in known if workload else known:
                add(held, usage)
    return need, held


def _scopes(spec: Manifest) -> list[Requirement]:
    selected = (spec.get("scopeSelector") or {}).get("matchExpressions") or ()
    return [
        *(Requirement(scope, "Exists") for scope in spec.get("scopes") or ()),
        *(
            Requirement(each["scopeName"], each["operator"], frozenset(each.get("values") or ()))
            for each in selected
        ),
    ]


def _covers(scopes: list[Requirement], spec: Manifest) -> bool:
    if not scopes:
        return True
    sized = any(pod_amounts(spec).get(resource) for resource in ("cpu", "memory"))
    traits = {
        "NotBestEffort" if sized else "BestEffort": "",
        "Terminating" if spec.get("activeDeadlineSeconds") else "NotTerminating": "",
    }
    if priority := spec.get("priorityClassName"):
        traits["PriorityClass"] = priority
    repelling = ((spec.get("affinity") or {}).get("podAntiAffinity") or {}).get(REQUIRED) or ()
    if any(
        term.get("namespaces") or "namespaceSelector" in term for term in (*scoring_terms(spec), *repelling)
    ):
        traits["CrossNamespacePodAffinity"] = ""
    return all(scope.holds(traits) for scope in scopes)
