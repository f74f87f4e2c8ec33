"""What would stop a pod whatever its node, and the rules that the planner cannot judge."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from enclave_sdk.model import Problem
from enclave_sdk.placement.amounts import container_amounts
from enclave_sdk.placement.namespace import Namespace
from enclave_sdk.placement.plan import PlannedVolume
from enclave_sdk.placement.pods import Pod
from enclave_sdk.placement.security import ENFORCE, violations
from enclave_sdk.placement.site import Site
from enclave_sdk.placement.words import once_each, some_of

_UNJUDGED_FIELDS = {
    "nodeName": "nodeName bypasses the scheduler, and the plan with it.",
    "schedulingGates": "scheduling gates hold a pod until something removes them.",
    "resourceClaims": "devices from resource claims are not modelled.",
}
_INLINE_DISKS = {"awsElasticBlockStore", "gcePersistentDisk", "azureDisk", "iscsi", "rbd"}
_WORTH_MISSING = {"ResourceQuota": "quotas", "LimitRange": "limit ranges", "CSINode": "volume attach limits"}


def pod_problems(
    site: Site, namespace: Namespace, pods: Sequence[Pod], volumes: Sequence[PlannedVolume]
) -> list[Problem]:
    level = site.namespace_labels(site.namespace).get(ENFORCE)
    by_name = {pod.name: pod for pod in pods}
    findings = [(pod, *finding) for pod in pods for finding in namespace.refusals(pod.spec)]
    for volume in volumes:
        findings += ((by_name[volume.workloads[0]], *each) for each in namespace.claim_refusals(volume.size))
    for pod in pods:
        if pod.workload.pair and pod.workload.pair.gang and "PodGroup" in site.snapshot.unserved:
            message = "It is in a gang, and the cluster has no PodGroup kind, so no gang scheduler."
            findings.append((pod, message, 'Install one, or use together="strict" in place of gang.'))
        if forbidden := violations(level, pod.spec):
            message = f"The namespace's Pod Security level, {level}, forbids {some_of(forbidden, 6)}."
            findings.append(
                (pod, message, f"Do without, or use a namespace whose {ENFORCE} label allows it.")
            )
    return once_each([*findings, *_unlike_gangs(pods)])


def _unlike_gangs(pods: Sequence[Pod]) -> Iterator[tuple[Pod, str, str]]:
    gangs: dict[str, list[Pod]] = defaultdict(list)
    for pod in pods:
        if pod.workload.pair and pod.workload.pair.gang == "fluence":
            gangs[pod.group].append(pod)
    for gang in gangs.values():
        if any(pod.requests != gang[0].requests for pod in gang):
            message = "Fluence sizes a whole gang by one of its pods, and these differ."
            yield gang[0], message, 'Give the members the same resources, or set together="strict".'


def unjudged(site: Site, namespace: Namespace, pods: Sequence[Pod]) -> Iterator[str]:
    doubts: dict[str, list[str]] = defaultdict(list)
    for pod in pods:
        for doubt in _doubts(site, namespace, pod):
            doubts[doubt].append(pod.name)
    yield from (f"Not judged for {some_of(names, 2)}: {doubt}" for doubt, names in doubts.items())
    unreadable = site.snapshot.unreadable - (set() if site.nodes else {"CSINode"})
    if hidden := [what for kind, what in _WORTH_MISSING.items() if kind in unreadable]:
        yield f"Not judged, for lack of the right to list them: {some_of(hidden)}."
    notes = (
        site.snapshot.named("Namespace").get(site.namespace, {}).get("metadata", {}).get("annotations") or {}
    )
    if selector := notes.get("scheduler.alpha.kubernetes.io/node-selector"):
        yield f"Not judged: the namespace may add the node selector {selector}. Repeat it in node_selector."


def _doubts(site: Site, namespace: Namespace, pod: Pod) -> Iterator[str]:
    spec, snapshot = pod.spec, site.snapshot
    yield from (doubt for field, doubt in _UNJUDGED_FIELDS.items() if spec.get(field))
    if pod.has_other_scheduler:
        groups = " with its PodGroup kind" if pod.workload.pair and pod.workload.pair.gang else ""
        yield (
            f"the scheduler {spec['schedulerName']} must be installed{groups}, "
            "and the plan holds as far as it follows kube-scheduler's rules."
        )
    if "runtimeClassName" in spec and not snapshot.knows("RuntimeClass"):
        yield "its runtime class, which may add overhead and a node selector, is not in the snapshot."
    if any(not _INLINE_DISKS.isdisjoint(volume) for volume in spec.get("volumes") or ()):
        yield "disks that are named in the pod itself have limits and conflicts of their own."
    if pod.workload.manifest["spec"].get("parallelism", 1) > 1:
        yield "only one pod of a parallel Job is counted."
    if len(pod.rules.spreads) > 1:
        yield "several enforced spread constraints can block each other in some orders of arrival."
    terms = (*pod.rules.affinity, *pod.rules.anti_affinity)
    if any(term.namespace_selector for term in terms) and not snapshot.knows("Namespace"):
        yield "a namespaceSelector needs the namespaces' labels, which are not in the snapshot."
    if (limit := namespace.default_limits.get("memory")) and any(
        "memory" not in container_amounts(each, "limits")
        for each in pod.workload.template["spec"]["containers"]
    ):
        yield f"whether it lives within the LimitRange's default of {limit} of memory. Set memory_limit."
