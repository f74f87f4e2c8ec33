"""Together or apart, whole nodes and gangs, with the examples that show them."""

from pathlib import Path

import pytest

from enclave_sdk.cli.loading import load
from enclave_sdk.cluster.snapshot import Snapshot, read_snapshot
from enclave_sdk.model import Context, EnclaveError, Resources, Volume
from tests.placement.builders import Planned, enclave, nodes, pairs, resident, service

EXAMPLES = Path(__file__).parents[2] / "examples"
GROUP = "scheduling.x-k8s.io/pod-group"


def example(name, cluster=None):
    described = load(EXAMPLES / f"{name}.py").expand(Context(seed=b"seed")).enclave
    return described, read_snapshot(EXAMPLES / "clusters" / f"{cluster or name}.yaml")


def test_the_first_devnet_fits_two_cloud_nodes():
    planned = Planned(*example("devnet", "two_nodes"))
    assert (planned.pairs_by_node, planned.notices) == ([4, 4], "")


def test_the_autoscaled_devnet_needs_three_more_nodes_whether_declared_or_read():
    described, cluster = example("autoscaled_devnet")
    assert "It needs 3 more nodes, the pool allows 4." in Planned(described, cluster).notices
    undeclared = described.replace(placement=described.placement.replace(pools=[]))
    assert "It needs 3 more nodes, the pool default allows 4." in Planned(undeclared, cluster).notices


def test_the_runner_and_the_job_take_two_nodes_unless_forced_together():
    described, cluster = example("runner_and_job")
    assert Planned(described, cluster).nodes == {"runner": "cpu-1", "job": "gpu-1"}
    strict = described.replace(pairs=[described.pairs[0].replace(together="strict")])
    assert Planned(strict, cluster).nodes == {"build": "gpu-1"}
    crowded = Snapshot([*cluster.items, resident("other", "gpu-1", "7520m")])
    assert Planned(described, crowded).plan.fits
    refusal = Planned(strict, crowded).refusal
    assert "On gpu-1: it needs 16.1 CPU, and 16.05 is free" in refusal
    assert 'set together="prefer" on build' in refusal


def test_a_runner_spares_an_untainted_gpu_node_if_there_is_another():
    ci = enclave(pairs(None, members=[service("runner"), service("job", extended={"nvidia.com/gpu": 2})]))
    assert Planned(ci, "1x32cpu/64Gi+nvidia.com/gpu=2,1x2cpu/4Gi").nodes == {
        "job": "node-1",
        "runner": "node-2",
    }
    assert set(Planned(ci, "2x32cpu/64Gi+nvidia.com/gpu=2").nodes.values()) == {"node-1"}


def test_only_a_strict_pair_may_share_a_read_write_once_volume():
    members = [service(name, volumes={"/work": Volume(name="work", size="1Gi")}) for name in "ab"]
    assert Planned(enclave(pairs(1, members=members, together="strict")), "2x2cpu/4Gi").plan.fits
    with pytest.raises(EnclaveError, match="ReadWriteMany"):
        enclave(pairs(1, members=members))


def test_free_members_go_wherever_there_is_room():
    planned = Planned(enclave(pairs(1, together="free")), "3x8cpu/32Gi")
    assert (len(set(planned.nodes.values())), planned.notices) == (3, "")


def test_one_per_node_is_in_the_requests_too():
    planned = Planned(*example("one_per_node"))
    assert planned.pairs_by_node == [1, 1, 1, 1]
    assert all(2 * load.ours["cpu"] > load.allocatable["cpu"] for load in planned.plan.loads)
    assert "Needed: 3 nodes" in Planned(enclave(pairs(3, spread="one-per-node")), "2x64cpu/256Gi").refusal


def test_padding_gives_way_on_uneven_nodes_only_under_kube_scheduler():
    uneven, alone = "1x16cpu/64Gi,1x4cpu/16Gi", pairs(2, spread="one-per-node", together="strict")
    assert "Only affinity keeps pair-1" in Planned(enclave(alone), uneven).notices
    assert "to keep the node to itself" in Planned(enclave(alone, scheduler_name="fluence"), uneven).refusal


def test_padding_never_passes_a_users_limit():
    described = enclave(pairs(1, spread="one-per-node"), overrides={"*": Resources(cpu_limit=1)})
    planned = Planned(described, "2x8cpu/32Gi")
    assert planned.plan.loads[0].ours["cpu"] == 1100
    assert "Only affinity" in planned.notices


def test_a_whole_node_is_vacant_and_taken_in_full():
    others = [resident("web", "node-1", "100m"), resident("agent", "node-2", "300m", daemon=True)]
    planned = Planned(enclave(pairs(1, spread="whole-node"), service("app")), nodes("2x8cpu/32Gi") + others)
    assert [(len(load.workloads), load.ours["cpu"]) for load in planned.plan.loads] == [(1, 100), (3, 7700)]


def test_a_coscheduling_gang_has_a_group_for_each_copy():
    planned = Planned(enclave(pairs(2, gang="coscheduling")), "2x8cpu/32Gi")
    groups = [(each["kind"], each["metadata"]["name"], each["spec"]) for each in planned.objects[6:]]
    assert groups == [("PodGroup", f"pair-{copy}", {"minMember": 3}) for copy in range(2)]
    pod = list(planned.pods())[-1]
    assert (pod["metadata"]["labels"][GROUP], pod["spec"]["schedulerName"]) == (
        "pair-1",
        "scheduler-plugins-scheduler",
    )


def test_a_fluence_gang_is_labelled_and_must_be_alike():
    planned = Planned(enclave(pairs(1, members=[service("a"), service("b")], gang="fluence")), "2x8cpu/32Gi")
    labels = planned.manifests["pair-0-a"]["metadata"]["labels"]
    assert (labels[GROUP], labels["fluence.group-size"], len(planned.objects)) == ("pair-0", "2", 2)
    assert planned.spec("pair-0-a")["schedulerName"] == "fluence"
    assert "sizes a whole gang by one of its pods" in Planned(enclave(pairs(1, gang="fluence")), None).refusal
