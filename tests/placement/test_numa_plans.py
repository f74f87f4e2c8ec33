"""NUMA admission as the planner applies it."""

import copy
from pathlib import Path

import pytest

from enclave_sdk.cli.loading import load
from enclave_sdk.cluster.snapshot import Snapshot, read_snapshot
from enclave_sdk.model import Enclave, EnclaveError, NumaLayout, Patch, Placement, Pool, Resources, Service
from enclave_sdk.model.numa import Pinned
from enclave_sdk.model.quantities import GIB
from enclave_sdk.placement import place
from enclave_sdk.placement.numa import orders
from enclave_sdk.placement.sketch import sketch

EXAMPLES = Path(__file__).parents[2] / "examples"
ONE = read_snapshot(EXAMPLES / "clusters" / "numa_one_machine.yaml").items
TWO = read_snapshot(EXAMPLES / "clusters" / "numa_pinned.yaml").items
NODE, TOPOLOGY = ONE


@pytest.fixture(scope="module")
def example():
    return load(EXAMPLES / "numa_pinned.py")


def enclave(*sizes, cpus=46, numa=(), **fields):
    services = [
        Service(name=f"db{index}", image="db", resources=Resources(dedicated_cpus=cpus, memory=size))
        for index, size in enumerate(sizes)
    ]
    return Enclave(name="numa", services=services, placement=Placement(numa=numa), **fields)


def planned(enclave, items, previous=None):
    return place(sketch(enclave), Snapshot(items), previous or {})


def refusal(plan):
    assert plan.verdict == "does-not-fit"
    return " ".join(map(str, plan.problems))


def stranger(memory, cpu="2", node="metal-1", phase="Running"):
    container = {"name": "c", "resources": {"limits": {"cpu": cpu, "memory": memory}}}
    metadata = {"name": "stranger", "namespace": "x", "uid": "theirs"}
    spec = {"nodeName": node, "containers": [container]}
    return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": phase}}


def running(enclave, plan):
    for manifest in plan.apply(sketch(enclave)):
        name, template = manifest["metadata"]["name"], manifest["spec"]["template"]
        metadata = template["metadata"] | {"name": f"{name}-0", "namespace": "numa", "uid": name}
        spec = template["spec"] | {"nodeName": plan.nodes[name]}
        yield {"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}}


def exporting(*used):
    topology = copy.deepcopy(TOPOLOGY)
    for zone, (cpus, gibibytes) in zip(topology["zones"], used, strict=True):
        for resource, amount in zip(zone["resources"], (cpus, gibibytes * GIB), strict=True):
            resource["available"] = str(int(resource["allocatable"]) - amount)
    return topology


def test_the_example_is_refused_on_one_machine(example):
    for items in (ONE, [NODE]):
        text = refusal(planned(example, items))
        assert "NUMA node 0 has 82.5Gi" in text
        assert "84488Mi" in text


def test_the_example_is_split_and_the_real_scheduler_holds_it_apart(example, sandbox):
    plan = planned(example, TWO)
    assert sorted(plan.nodes.values()) == ["metal-1", "metal-2"]
    box = sandbox(TWO[:1])
    templates = [each["spec"]["template"] for each in plan.apply(sketch(example))]
    named = ({"name": f"db{index}", "namespace": "pinned"} for index in range(2))
    box.add(
        [{"apiVersion": "v1", "kind": "Pod", **t, "metadata": t["metadata"] | next(named)} for t in templates]
    )

    def nodes():
        box.kubectl("wait", "-n", "pinned", "pods", "--all", "--for=jsonpath={.status.conditions[0].type}")
        return sorted(pod["spec"].get("nodeName", "") for pod in box.api.get("/api/v1/pods")["items"])

    assert nodes() == ["", "metal-1"]
    box.add(TWO[1:])
    box.kubectl("wait", "-n", "pinned", "pods", "--all", "--for=condition=PodScheduled")
    assert nodes() == ["metal-1", "metal-2"]


def test_the_reported_cases_from_the_exported_topology():
    assert "NUMA node 0" in refusal(planned(enclave("85Gi", "85Gi"), ONE))
    assert planned(enclave("80Gi", "80Gi"), ONE).verdict == "fits"
    assert planned(enclave("170Gi"), ONE).verdict == "fits"


def test_declared_settings_go_over_the_exported_ones():
    assert "TopologyAffinityError" in refusal(
        planned(enclave("170Gi", numa=[NumaLayout(policy="restricted")]), ONE)
    )
    older = {**TOPOLOGY, "attributes": [], "topologyPolicies": ["SingleNUMANodePodLevel"]}
    assert "single-numa-node" in refusal(planned(enclave("170Gi"), [NODE, older]))


def test_a_small_guaranteed_pod_blocks_one_that_spans():
    assert "cannot span them while NUMA node 0" in refusal(
        planned(enclave("170Gi"), [*ONE, stranger("200Mi", "100m")])
    )
    assert planned(enclave("170Gi"), [*ONE, stranger("200Mi", phase="Failed")]).fits
    assert not planned(enclave("170Gi"), [NODE, exporting((0, 1), (0, 0))]).fits


def test_the_patched_pod_is_judged():
    burstable = {"containers": [{"name": "db1", "resources": {"limits": None}}]}
    patch = Patch(kind="StatefulSet", name="db1", merge={"spec": {"template": {"spec": burstable}}})
    assert planned(enclave("85Gi", "85Gi", patches=[patch]), ONE).fits


@pytest.mark.parametrize("source", ["exported", "lagging", "declared", "state files"])
def test_our_running_pods_are_counted_once(source, example):
    layout = example.placement.numa[0]
    pinned = [Pinned(pod=f"db{n}", resource="memory", amount=80 * GIB, numa_nodes=[n]) for n in range(2)]
    numa = {"declared": [layout], "state files": [layout.replace(pinned=pinned)]}.get(source, [])
    cluster = {"exported": [NODE, exporting((46, 80), (46, 80))], "lagging": ONE}.get(source, [NODE])
    first = planned(enclave("80Gi", "80Gi"), ONE)
    cluster = [*cluster, *running(enclave("80Gi", "80Gi"), first)]
    again = planned(enclave("80Gi", "80Gi", numa=numa), cluster, first.memory)
    assert (again.verdict, again.memory) == ("fits", first.memory)
    assert planned(enclave("82Gi", "82Gi", numa=numa), cluster, first.memory).fits
    assert "NUMA node" in refusal(planned(enclave("85Gi", "85Gi", numa=numa), cluster, first.memory))


def test_a_node_to_be_added_has_the_layout_of_its_like():
    def grown(*sizes):
        return planned(enclave(*sizes).replace(placement=Placement(pools=[Pool(max_nodes=5)])), ONE)

    assert [each.nodes for each in grown(*["85Gi"] * 4).scale_up] == [3]
    assert [each.nodes for each in grown(*["80Gi"] * 4).scale_up] == [1]
    assert "like metal-1" not in refusal(
        planned(enclave("170Gi", numa=[NumaLayout(policy="restricted")]), ONE)
    )


def test_a_pod_is_pinned_if_another_node_would_refuse_it(example):
    busy = [*TWO, stranger("200Mi", "100m", node="metal-1")]
    large = enclave("170Gi", numa=example.placement.numa)
    plan = planned(large, busy)
    affinity = plan.apply(sketch(large))[0]["spec"]["template"]["spec"]["affinity"]["nodeAffinity"]
    (term,) = affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    assert term["matchExpressions"][0]["values"] == ["metal-2"]


def test_giving_up_is_not_called_a_refusal(monkeypatch):
    monkeypatch.setattr(orders, "MAX_STEPS", 50)
    plan = planned(enclave(*(f"{8450 + 41 * n}Mi" for n in range(20)), cpus=2), ONE)
    assert plan.verdict == "gave-up"


def test_what_is_not_judged_is_said(example):
    def notices(items, *layouts):
        return " ".join(planned(enclave("1Gi", numa=layouts), items).notices)

    layout = example.placement.numa[0]
    assert "NUMA" not in notices(ONE)
    assert "On metal-1, the NUMA layout is not known" in notices([NODE])
    assert "matches no node" in notices(ONE, layout.replace(nodes=["gpu-*"]))
    assert "not static" in notices([NODE], layout.replace(static_cpus=False))
    assert "ignores the kubelet's align-by-socket" in notices(
        ONE, NumaLayout(other_options=["align-by-socket"])
    )
    stale = layout.replace(pinned=[Pinned(pod="gone", resource="cpu", amount=2, numa_nodes=[0])])
    assert "count pod gone" in notices([NODE], stale)


def test_a_broken_topology_is_named():
    broken = {**TOPOLOGY, "zones": [{"name": "node-0", "type": "Node", "resources": [{"name": "cpu"}]}]}
    with pytest.raises(EnclaveError, match="NodeResourceTopology metal-1"):
        planned(enclave("1Gi"), [NODE, broken])
