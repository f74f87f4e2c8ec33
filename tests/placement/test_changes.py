"""A hint is part of the pod's template, so a changed manifest is a restart."""

import pytest

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import Enclave, EnclaveError, Placement, Pool, Task
from enclave_sdk.placement import place
from tests.placement.builders import (
    HOST,
    NAMESPACE,
    Planned,
    bound_claim,
    enclave,
    item,
    nodes,
    pairs,
    pairs_on,
    resident,
    service,
)

THREE = nodes("3x8cpu/32Gi")


@pytest.fixture
def first():
    return Planned(enclave(pairs(9)), THREE)


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(
    ("count", "cluster"),
    [(12, THREE), (5, THREE), (9, nodes("150x8cpu/32Gi")), (9, [*THREE, resident("new", "node-1", "4")])],
    ids=["growing", "shrinking", "more nodes", "other pods"],
)
def test_untouched_workloads_stay_identical(first, count, cluster, live):
    later = Planned(enclave(pairs(count)), cluster + first.running() * live, after=first)
    assert later.verdict == "fits"
    assert not later.changed_since(first)


def test_growth_fills_the_emptiest_nodes(first):
    assert (
        Planned(enclave(pairs(12)), nodes("4x8cpu/32Gi") + first.running(), after=first).pairs_by_node
        == [3] * 4
    )


def test_own_pods_are_counted_once_and_removed_ones_are_freed():
    full = nodes("2x4400m cpu/16Gi")
    first = Planned(enclave(pairs(8)), full)
    assert Planned(enclave(pairs(8)), full + first.running(), after=first).verdict == "fits"
    swapped = Planned(enclave(pairs(7), pairs(1, "other")), full + first.running(), after=first)
    assert swapped.nodes["other-0-el"] == first.nodes["pair-7-el"]
    assert swapped.is_pinned("other-0-el") or "Hints may lose" in swapped.notices


def test_a_pod_that_strayed_is_counted_where_it_runs(first):
    later = Planned(enclave(pairs(9)), THREE + first.running({"pair-0-el": "node-3"}), after=first)
    assert later.nodes["pair-0-el"] == "node-3"
    assert [load.ours["cpu"] for load in later.plan.loads] == [2800, 3300, 3800]
    assert not later.changed_since(first)


def test_running_pods_stay_on_a_cordoned_or_overfull_node(first):
    cluster = [*nodes("3x8cpu/32Gi"), resident("hog", "node-2", "8")]
    cluster[0]["spec"]["unschedulable"] = True
    later = Planned(enclave(pairs(10)), cluster + first.running(), after=first)
    assert (later.pairs_by_node, later.changed_since(first)) == ([3, 3, 4], set())


def test_a_lost_node_is_planned_around(first):
    lost = {name for name, node in first.nodes.items() if node == "node-3"}
    later = Planned(enclave(pairs(9)), THREE[:2] + first.running(dict.fromkeys(lost)), after=first)
    assert later.changed_since(first) == lost
    assert pairs_on(later.nodes) == [5, 4]
    assert "9 pods will move" in later.notices


def test_a_resized_member_stays_with_its_pair_or_moves_alone():
    def sized(cpu):
        return enclave(pairs(1, members=[service("el", cpu), service("cl", 1)]))

    cluster = nodes("1x4cpu/8Gi,1x3500m cpu/8Gi")
    first = Planned(sized(1), cluster)
    assert Planned(sized(3), cluster + first.running(), after=first).nodes == first.nodes
    moved = Planned(sized(3.5), cluster + first.running(), after=first)
    assert (moved.nodes["pair-0-el"], moved.changed_since(first)) == ("node-2", {"pair-0-el"})


def test_a_new_selector_moves_a_running_pod(first):
    later = Planned(enclave(pairs(9), node_selector={HOST: "node-1"}), THREE + first.running(), after=first)
    assert later.verdict == "does-not-fit"


def test_containers_that_a_webhook_added_count_and_change_nothing(first):
    live = first.running()
    proxy = {"name": "proxy", "resources": {"requests": {"cpu": "1"}}}
    live[0]["spec"]["containers"] = [*live[0]["spec"]["containers"], proxy]
    later = Planned(enclave(pairs(9)), THREE + live, after=first)
    assert (later.plan.loads[0].ours["cpu"], later.changed_since(first)) == (4300, set())


def test_rebalancing_happens_on_request_and_moves_few(first):
    cluster = nodes("4x8cpu/32Gi") + first.running()
    even = Planned(enclave(pairs(9)), cluster, after=first, rebalance=True)
    assert pairs_on(even.nodes) == [3, 2, 2, 2]
    assert len(even.changed_since(first)) == 6


def test_rebalancing_brings_a_stray_back(first):
    cluster = THREE + first.running({"pair-0-el": "node-3"})
    even = Planned(enclave(pairs(9)), cluster, after=first, rebalance=True)
    assert pairs_on(even.nodes) == [3, 3, 3]
    assert "pair-0-el" in even.changed_since(first)
    assert not Planned(enclave(pairs(9)), THREE + even.running(), after=even).changed_since(even)


def test_a_bound_volume_holds_its_pod():
    described = enclave(service("db", volumes={"/data": "1Gi"}))
    claim = bound_claim("db-data", HOST, "node-3")
    assert Planned(described, THREE + claim, rebalance=True).nodes == {"db": "node-3"}
    assert "delete the claim db-data and lose its data" in Planned(described, THREE[:2] + claim).refusal


@pytest.mark.parametrize("evidence", ["job", "pod"])
def test_a_finished_task_holds_no_room_and_keeps_its_hint(evidence):
    task = service("setup", 7, kind=Task)
    first = Planned(Enclave(name="test", tasks=[task]), THREE)
    done = {"conditions": [{"type": "Complete", "status": "True"}]}
    seen = {
        "job": first.manifests["setup"] | {"status": done},
        "pod": first.running()[0] | {"status": {"phase": "Succeeded"}},
    }
    described = Enclave(
        name="test", tasks=[task], services=[service("app", 7)], placement=Placement(pin=True)
    )
    later = Planned(described, [THREE[1], seen[evidence]], after=first)
    assert (later.nodes, later.changed_since(first)) == ({"app": "node-2", "setup": None}, set())


def test_a_task_that_never_started_leaves_a_lost_node():
    described = Enclave(name="test", tasks=[service("setup", kind=Task)])
    first = Planned(described, THREE)
    waiting = item("Job", "setup", NAMESPACE, spec=first.manifests["setup"]["spec"])
    assert Planned(described, [THREE[1], waiting], after=first).changed_since(first) == {"setup"}
    assert not Planned(described, [THREE[1]], after=first).changed_since(first)


def test_hints_outlive_the_right_to_list_nodes_and_the_other_way_round(first):
    blind = Planned(enclave(pairs(10)), Snapshot([], unreadable=["Node"]), after=first)
    assert (blind.verdict, blind.changed_since(first)) == ("unplaced", set())
    live = blind.running({name: "node-1" for name, node in blind.nodes.items() if node is None})
    assert not Planned(enclave(pairs(10)), THREE + live, after=blind).changed_since(blind)


@pytest.mark.parametrize("arrived", [True, False])
def test_nodes_that_the_autoscaler_delivers_change_nothing(arrived):
    def growing(count):
        return enclave(pairs(count), placement=Placement(pools=[Pool(max_nodes=6)]))

    first = Planned(growing(8), "2x4cpu/16Gi")
    overflow = {
        name: "node-3" if arrived else None for name, node in first.nodes.items() if node == "new-pool-1"
    }
    cluster = nodes("3x4cpu/16Gi") + first.running(overflow)
    later = Planned(growing(9), cluster, after=first)
    assert (later.verdict, later.changed_since(first)) == ("fits", set())
    assert later.plan.hints["pair-8-el"].slot == later.plan.hints["pair-7-el"].slot


@pytest.mark.parametrize("spread", ["one-per-node", "whole-node"])
def test_padded_requests_do_not_follow_the_cluster(spread):
    first = Planned(enclave(pairs(2, spread=spread)), THREE)
    cluster = nodes("3x8cpu/32Gi,1x32cpu/64Gi") + first.running()
    later = Planned(enclave(pairs(4, spread=spread)), cluster, after=first)
    assert (later.pairs_by_node, later.changed_since(first)) == ([1, 1, 1, 1], set())


def test_a_member_can_grow_on_a_whole_node():
    def sized(cpu):
        return enclave(pairs(1, members=[service("el", 2), service("cl", cpu)], spread="whole-node"))

    first = Planned(sized(0.5), THREE)
    later = Planned(sized(1), THREE + first.running(), after=first)
    assert (later.nodes, later.plan.loads[0].ours["cpu"]) == (first.nodes, 8000)


def test_pinning_can_be_taken_back(first):
    pinned = Planned(enclave(pairs(9), placement=Placement(pin=True)), THREE + first.running(), after=first)
    assert all(map(pinned.is_pinned, pinned.nodes))
    assert not Planned(enclave(pairs(9)), THREE + pinned.running(), after=pinned).changed_since(first)


def test_the_memory_of_this_release_is_still_read():
    hint = {"node": "node-2", "hostname": "node-2", "slot": "node-2", "pin": "needed", "workloads": ["app"]}
    stored = {"version": 1, "hints": [hint]}
    rendering = Planned(enclave(service("app")), THREE).rendering
    assert place(rendering, Snapshot(THREE), stored).memory == stored
    with pytest.raises(EnclaveError, match="newer release"):
        place(rendering, Snapshot(THREE), {"version": 2})
