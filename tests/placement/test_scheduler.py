"""Plans against the real kube-scheduler and the real API server's admission."""

import json
import random
from collections import Counter

import pytest

from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.snapshot import Snapshot, take_snapshot
from enclave_sdk.model import EnclaveError, Placement, Pool, Resources
from tests.placement.builders import (
    HOST,
    NAMESPACE,
    Planned,
    Stage,
    enclave,
    item,
    nodes,
    pairs,
    pairs_on,
    resident,
    service,
    spread_over,
)
from tests.placement.differential import QUICK_RETRIES, compare, never_ends

_IGNORED = [{"name": name} for name in ("NodeAffinity", "InterPodAffinity", "PodTopologySpread")]
# It packs nodes as tightly as it can, so that nothing but requests keeps pods apart.
BLIND = {
    "schedulerName": "blind",
    "plugins": {"multiPoint": {"disabled": [*_IGNORED, {"name": "NodeResourcesBalancedAllocation"}]}},
    "pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}],
}


@pytest.fixture(scope="module")
def stage(module_sandbox):
    profiles = [{"schedulerName": "default-scheduler"}, BLIND]
    scheduler = QUICK_RETRIES | {"profiles": profiles}
    return Stage(module_sandbox([], storage=False, verdict=never_ends, scheduler=scheduler))


def deploy(stage, described, cluster):
    stage.set(cluster)
    planned = Planned(described, cluster)
    stage.arrive(planned.pods(), random.Random(1))
    return planned


@pytest.mark.parametrize(
    ("cluster", "count", "expected"),
    [
        ("2x8cpu/32Gi", 8, [4, 4]),
        ("3x8cpu/32Gi", 8, [3, 3, 2]),
        ("6x8cpu/32Gi", 20, [4, 4, 3, 3, 3, 3]),
        ("1x6600m cpu/24Gi,3x1100m cpu/4Gi", 9, [6, 1, 1, 1]),
    ],
)
def test_every_pod_lands_on_its_planned_node(stage, cluster, count, expected):
    planned = deploy(stage, enclave(pairs(count)), nodes(cluster))
    assert not stage.wait()
    assert stage.landed() == planned.nodes
    assert pairs_on(stage.landed()) == expected
    assert not any(map(planned.is_pinned, planned.nodes))


def test_pins_hold_above_100_nodes(stage):
    planned = deploy(stage, enclave(pairs(10), placement=Placement(pin=True)), nodes("220x8cpu/32Gi"))
    assert not stage.wait()
    assert stage.landed() == planned.nodes


def test_a_pin_does_not_turn_min_domains_against_its_pod(stage):
    spec = {"topologySpreadConstraints": [spread_over(HOST, app="web") | {"minDomains": 2}]}
    services = [service(f"web-{number}", spec=spec, labels={"app": "web"}) for number in range(4)]
    deploy(stage, enclave(*services, placement=Placement(pin=True)), nodes("2x8cpu/32Gi"))
    assert not stage.wait()
    assert Counter(stage.landed().values()) == {"node-1": 2, "node-2": 2}


def test_anti_affinity_alone_spreads_pairs_and_keeps_them_whole(stage):
    stage.set(nodes("4x8cpu/32Gi"))
    stage.arrive(Planned(enclave(pairs(4)), None).pods(), random.Random(1))
    assert not stage.wait()
    assert pairs_on(stage.landed()) == [1, 1, 1, 1]


@pytest.mark.parametrize(("spread", "used"), [("prefer", 1), ("one-per-node", 4), ("whole-node", 4)])
def test_a_node_each_holds_with_the_affinity_plugins_off(stage, spread, used):
    described = enclave(pairs(4, together="strict", spread=spread), scheduler_name="blind")
    deploy(stage, described, nodes("4x16cpu/64Gi"))
    assert not stage.wait()
    assert len(set(stage.landed().values())) == used
    stage.arrive([resident("latecomer", None, "10m", namespace=NAMESPACE, schedulerName="blind")], random)
    assert bool(stage.wait(until_refused=True)) == (spread == "whole-node")


def test_a_strict_pair_waits_whole_for_room(stage):
    cluster = nodes("1x2cpu/8Gi")
    planned = Planned(enclave(pairs(1, together="strict")), cluster)
    stage.set([*cluster, resident("hog", "node-1", "1")])
    stage.arrive(planned.pods(), random)
    assert "Insufficient cpu" in stage.wait(until_refused=True)["pair-0"]
    stage.api.call("DELETE", "/api/v1/namespaces/others/pods/hog", {"gracePeriodSeconds": 0})
    assert not stage.wait()


@pytest.mark.parametrize("together", ["strict", "prefer"])
def test_overflowing_pods_ask_for_nodes_and_run_once_they_come(stage, together):
    described = enclave(pairs(13, together=together), placement=Placement(pools=[Pool(max_nodes=6)]))
    planned = deploy(stage, described, nodes("2x4cpu/16Gi"))
    waiting = stage.wait(until_refused=True)
    assert waiting
    assert all("Insufficient" in reason for reason in waiting.values())
    stage.add(nodes(f"{2 + planned.plan.scale_up[0].nodes}x4cpu/16Gi"))
    assert not stage.wait()
    snapshot = take_snapshot(Cluster.connect(stage.box.kubeconfig), NAMESPACE)
    later = Planned(described, snapshot, after=planned)
    assert (later.verdict, later.nodes, later.changed_since(planned)) == ("fits", stage.landed(), set())


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_random_plans_hold(stage, first):
    tally = Counter()
    assert not {seed: found for seed in range(first, first + 20) if (found := compare(stage, seed, tally))}
    assert tally["fits"] >= 5


def main_container(**fields):
    return {"containers": [{"name": "app", **fields}]}


PODS = [
    service("app"),
    service("app", user=0),
    service("app", "2", "4Gi"),
    service("app", "10m", "16Mi"),
    service("app").replace(resources=Resources(cpu=1, cpu_limit=1, memory="1Gi", memory_limit="1Gi")),
    *(
        service("app", spec=spec)
        for spec in (
            {"hostNetwork": True},
            {"volumes": [{"name": "host", "hostPath": {"path": "/tmp"}}]},
            {"volumes": [{"name": "nfs", "nfs": {"server": "a", "path": "/"}}]},
            {"securityContext": {"seccompProfile": None}},
            {"securityContext": {"sysctls": [{"name": "net.core.somaxconn", "value": "1"}]}},
            {"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_rmem", "value": "1"}]}},
            main_container(ports=[{"containerPort": 80, "hostPort": 80}]),
            main_container(securityContext={"capabilities": {"add": ["NET_ADMIN"]}}),
            main_container(securityContext={"capabilities": {"add": ["CHOWN"]}}),
            main_container(securityContext={"capabilities": {"add": ["NET_BIND_SERVICE"]}}),
            main_container(securityContext={"allowPrivilegeEscalation": True}),
            main_container(livenessProbe={"tcpSocket": {"host": "a", "port": 1}}),
        )
    ),
]
POLICIES = {
    "baseline": ("Namespace", "baseline"),
    "restricted": ("Namespace", "restricted"),
    "default-limit": ("LimitRange", {"type": "Container", "default": {"memory": "512Mi"}}),
    "range": ("LimitRange", {"type": "Container", "min": {"cpu": "50m"}, "max": {"cpu": "1"}}),
    "ratio": ("LimitRange", {"type": "Container", "maxLimitRequestRatio": {"memory": "2"}}),
    "pod-range": ("LimitRange", {"type": "Pod", "max": {"memory": "2Gi"}}),
    "requests": ("ResourceQuota", {"hard": {"cpu": "1", "requests.memory": "2Gi"}}),
    "limits": ("ResourceQuota", {"hard": {"limits.memory": "2Gi"}}),
}


@pytest.mark.parametrize("name", POLICIES)
def test_admission_refuses_the_pods_that_the_plan_refuses(stage, name):
    kind, rule = POLICIES[name]
    stage.set(nodes("1x8cpu/32Gi"))
    if kind == "Namespace":
        policy = item(kind, name, labels={"pod-security.kubernetes.io/enforce": rule})
    else:
        policy = item(kind, name, name, spec={"limits": [rule]} if kind == "LimitRange" else rule)
    stage.box.add([policy, item("ServiceAccount", "default", name)])
    snapshot = take_snapshot(Cluster.connect(stage.box.kubeconfig), name)
    verdicts = set()
    for each in PODS:
        planned = Planned(enclave(each), snapshot, namespace=name)
        try:
            stage.api.call("POST", f"/api/v1/namespaces/{name}/pods?dryRun=All", next(planned.pods()))
            refusal = ""
        except EnclaveError as error:
            refusal = str(error)
        assert planned.plan.fits == (not refusal), (refusal, planned.refusal, each.patches)
        verdicts.add(planned.plan.fits)
    assert verdicts == {True, False}


def test_a_gang_is_refused_until_its_scheduler_is_installed(stage):
    def plan():
        snapshot = take_snapshot(Cluster.connect(stage.box.kubeconfig), NAMESPACE)
        return Planned(enclave(pairs(1, gang="coscheduling")), snapshot)

    stage.set(nodes("1x8cpu/32Gi"))
    assert "no PodGroup kind" in plan().refusal
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "scheduling.x-k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "PodGroup", "plural": "podgroups"},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
    }
    name = "podgroups.scheduling.x-k8s.io"
    stage.box.add([item("CustomResourceDefinition", name, api="apiextensions.k8s.io/v1", spec=spec)])
    assert plan().plan.fits


def test_a_redacted_snapshot_gives_the_same_plan_and_no_secret(stage):
    pod = resident("web", "node-1", "3")
    pod["metadata"]["annotations"] = {"note": "hunter2"}
    pod["spec"]["containers"][0] |= {"env": [{"name": "A", "value": "hunter2"}], "args": ["hunter2"]}
    stage.set([*nodes("2x8cpu/32Gi"), pod])
    snapshot = take_snapshot(Cluster.connect(stage.box.kubeconfig), NAMESPACE)
    saved = json.dumps(snapshot.redacted())
    assert "hunter2" in json.dumps(snapshot.items)
    assert "hunter2" not in saved
    described = enclave(pairs(9))
    assert Planned(described, Snapshot(json.loads(saved))).plan == Planned(described, snapshot).plan


def test_with_rights_in_one_namespace_hints_are_skipped(stage):
    kubeconfig = stage.box.kubeconfig_for("team", "dev")
    stage.box.kubectl(
        "create", "rolebinding", "dev", "-n", "team", "--clusterrole=edit", "--serviceaccount=team:dev"
    )
    snapshot = take_snapshot(Cluster.connect(kubeconfig), "team")
    assert {"Node", "Pod", "StorageClass"} <= snapshot.unreadable
    assert (snapshot.knows("ResourceQuota"), snapshot.has_storage) == (True, True)
    planned = Planned(enclave(pairs(2)), snapshot, namespace="team")
    assert (planned.verdict, "no right to list nodes" in planned.notices) == ("unplaced", True)
