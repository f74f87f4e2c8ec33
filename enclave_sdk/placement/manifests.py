"""Writes hints into workloads. The rendering is never altered, and users' own rules are kept."""

from collections import Counter
from collections.abc import Iterator

from enclave_sdk.model import labels
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.quantities import format_cpu
from enclave_sdk.placement.amounts import container_amounts, pod_amounts
from enclave_sdk.placement.hints import Hint
from enclave_sdk.placement.selectors import HOSTNAME, PREFERRED, REQUIRED, ZONE
from enclave_sdk.render import Rendering, Workload

SLOT = f"{labels.PREFIX}slot"
GUARDED = f"{labels.PREFIX}guarded"
POD_GROUP = "scheduling.x-k8s.io/pod-group"
GANG_SCHEDULERS = {"coscheduling": "scheduler-plugins-scheduler", "fluence": "fluence"}

_NOT_EVICTED = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}


def spread_of(workload: Workload) -> str:
    return (workload.pair or workload.instances[0].service).spread


def gang_size(workload: Workload) -> int:
    pair = workload.pair
    return 0 if not (pair and pair.gang) else 1 if pair.together == "strict" else len(pair.members)


def unhinted(workload: Workload) -> Manifest:
    """The pod's template with what follows from the model alone: whole nodes, and gangs."""
    metadata, spec = workload.template["metadata"], workload.template["spec"]
    own = metadata["labels"]
    if spread_of(workload) != "prefer":
        group = labels.PAIR if workload.pair else labels.WORKLOAD
        if spread_of(workload) == "whole-node":
            rivals = [_other(group, own[group])]
        else:
            rivals = [_has(labels.PAIR), *([_other(group, own[group])] if workload.pair else [])]
        spec = _with(spec, "podAntiAffinity", REQUIRED, _term(own, rivals))
        if not workload.pair:
            # Services that each want a node repel one another too.
            alone = f"{labels.PREFIX}alone"
            metadata = metadata | {"labels": own | {alone: "true"}}
            spec = _with(spec, "podAntiAffinity", REQUIRED, _term(own, [_has(alone)]))
    if workload.pair and workload.pair.gang:
        metadata = metadata | {"labels": metadata["labels"] | _gang_labels(workload)}
        spec = {"schedulerName": GANG_SCHEDULERS[workload.pair.gang]} | spec
    return {"metadata": metadata, "spec": spec}


def placed(workload: Workload, hint: Hint) -> Manifest:
    template = unhinted(workload)
    metadata, spec = dict(template["metadata"]), padded(template["spec"], hint.cpu)
    own = metadata["labels"] = dict(metadata["labels"])
    if hint.node:
        spec = _towards(spec, hint)
    if hint.slot:
        own[SLOT] = hint.slot
        spec = _prefer(spec, "podAntiAffinity", 100, _term(own, [_has(SLOT), _other(SLOT, hint.slot)]))
    elif workload.pair_copy:
        rivals = [_has(labels.PAIR), _other(labels.PAIR, workload.pair_copy)]
        spec = _prefer(spec, "podAntiAffinity", 20, _term(own, rivals))
        spec = _prefer(spec, "podAntiAffinity", 5, _term(own, rivals, ZONE))
    if workload.pair and workload.pair.together == "prefer" and not hint.node:
        partners = [{"key": labels.PAIR, "operator": "In", "values": [workload.pair_copy]}]
        spec = _prefer(spec, "podAffinity", 100, _term(own, partners))
    if hint.guarded and hint.slot:
        own[GUARDED] = "true"
        spec = _with(spec, "podAntiAffinity", REQUIRED, _term(own, [_has(GUARDED), _other(SLOT, hint.slot)]))
    if _is_stateful(workload):
        metadata["annotations"] = _NOT_EVICTED | metadata.get("annotations", {})
    if hint.turn:
        metadata["annotations"] = metadata.get("annotations", {}) | {f"{labels.PREFIX}turn": str(hint.turn)}
    manifest = workload.manifest
    if gang_size(workload):
        outer = manifest["metadata"]
        manifest = manifest | {"metadata": outer | {"labels": outer["labels"] | _gang_labels(workload)}}
    return manifest | {"spec": manifest["spec"] | {"template": {"metadata": metadata, "spec": spec}}}


def gang_objects(rendering: Rendering) -> Iterator[Manifest]:
    """Fluence makes its own PodGroups, from the labels."""
    gangs = Counter(
        each.pair_copy for each in rendering.workloads if each.pair and each.pair.gang == "coscheduling"
    )
    for name, members in gangs.items():
        spec = {"minMember": members}
        yield rendering.identity.manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", str(name), spec=spec)


def can_be_padded(spec: Manifest) -> bool:
    return "resources" not in spec and not all(map(_has_cpu_limit, spec["containers"]))


def padded(spec: Manifest, cpu: int) -> Manifest:
    """`spec`, with one container that has no CPU limit asking for more, until the pod requests `cpu`."""
    if not cpu or not can_be_padded(spec) or pod_amounts(spec).get("cpu", 0) >= cpu:
        return spec
    sidecars = [each for each in spec.get("initContainers", ()) if each.get("restartPolicy") == "Always"]
    missing = cpu - pod_amounts(spec | {"initContainers": sidecars}).get("cpu", 0)
    chosen = next(each for each in spec["containers"] if not _has_cpu_limit(each))
    resources = chosen.get("resources", {})
    request = {"cpu": format_cpu(container_amounts(chosen).get("cpu", 0) + missing)}
    larger = chosen | {"resources": resources | {"requests": resources.get("requests", {}) | request}}
    return spec | {"containers": [larger if each is chosen else each for each in spec["containers"]]}


def _has_cpu_limit(container: Manifest) -> bool:
    return "cpu" in container_amounts(container, "limits")


def _is_stateful(workload: Workload) -> bool:
    volumes = workload.template["spec"].get("volumes", ())
    replicates = labels.REPLICATES in workload.manifest["metadata"].get("annotations", ())
    return replicates or any("persistentVolumeClaim" in volume for volume in volumes)


def _gang_labels(workload: Workload) -> dict[str, str]:
    assert workload.pair and workload.pair_copy
    if workload.pair.gang == "fluence":
        return {POD_GROUP: workload.pair_copy, "fluence.group-size": str(gang_size(workload))}
    return {POD_GROUP: workload.pair_copy}


def _towards(spec: Manifest, hint: Hint) -> Manifest:
    field, key = ("matchExpressions", HOSTNAME) if hint.hostname else ("matchFields", "metadata.name")
    test = {"key": key, "operator": "In", "values": [hint.hostname or hint.node]}
    if not hint.pin:
        return _with(spec, "nodeAffinity", PREFERRED, {"weight": 100, "preference": {field: [test]}})
    if constraints := spec.get("topologySpreadConstraints"):
        spec = spec | {"topologySpreadConstraints": list(map(_for_one_node, constraints))}
    affinity = spec.get("affinity", {})
    own = affinity.get("nodeAffinity", {})
    # Terms are alternatives, so the node has to be required in each.
    terms = own.get(REQUIRED, {}).get("nodeSelectorTerms", [{}])
    narrowed = {"nodeSelectorTerms": [term | {field: [*term.get(field, ()), test]} for term in terms]}
    return spec | {"affinity": affinity | {"nodeAffinity": own | {REQUIRED: narrowed}}}


def _for_one_node(constraint: Manifest) -> Manifest:
    """A pin leaves a pod one domain, which minDomains would turn against it. The plan has met the rule."""
    if constraint.get("nodeAffinityPolicy") == "Ignore":
        return constraint
    return {field: value for field, value in constraint.items() if field != "minDomains"}


def _has(key: str) -> Manifest:
    return {"key": key, "operator": "Exists"}


def _other(key: str, value: str) -> Manifest:
    return {"key": key, "operator": "NotIn", "values": [value]}


def _term(own: dict[str, str], expressions: list[Manifest], topology: str = HOSTNAME) -> Manifest:
    selector = {"matchLabels": {labels.ID: own[labels.ID]}, "matchExpressions": expressions}
    return {"labelSelector": selector, "topologyKey": topology}


def _prefer(spec: Manifest, kind: str, weight: int, term: Manifest) -> Manifest:
    return _with(spec, kind, PREFERRED, {"weight": weight, "podAffinityTerm": term})


def _with(spec: Manifest, kind: str, strength: str, rule: Manifest) -> Manifest:
    affinity = spec.get("affinity", {})
    rules = affinity.get(kind, {})
    return spec | {"affinity": affinity | {kind: rules | {strength: [*rules.get(strength, ()), rule]}}}
