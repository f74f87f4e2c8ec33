import itertools
import random
import subprocess
import sys
from collections import Counter

import pytest

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import NodeRule, Placement, Toleration
from enclave_sdk.model.quantities import to_bytes, to_millis
from tests.placement.builders import (
    HOST,
    PREFERRED,
    REQUIRED,
    ZONE,
    Planned,
    enclave,
    nodes,
    pairs,
    pairs_on,
    resident,
    service,
    spread_over,
    term,
)
from tests.placement.cases import RandomCase


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [("2x8cpu/32Gi", [4, 4]), ("3x8cpu/32Gi", [3, 3, 2]), ("1x16cpu/64Gi", [8]), ("9x8cpu/32Gi", [1] * 8)],
)
def test_pairs_are_dealt_round_robin_and_whole(cluster, expected):
    assert pairs_on(Planned(enclave(pairs(8)), cluster).nodes) == expected


def test_dealing_goes_by_what_is_free():
    busy = [
        resident("hog", "node-1", "6500m"),
        resident("done", "node-2", "8") | {"status": {"phase": "Failed"}},
    ]
    assert Planned(enclave(pairs(6)), nodes("2x8cpu/32Gi") + busy).pairs_by_node == [1, 5]


def test_pairs_are_spread_over_zones():
    planned = Planned(enclave(pairs(3)), nodes("6x8cpu/32Gi", zones="aaaabc"))
    assert sorted(load.zone for load in planned.plan.loads if load.pairs) == ["a", "b", "c"]


def test_a_pair_is_split_only_when_no_node_holds_it():
    planned = Planned(enclave(pairs(1)), "2x600m cpu/32Gi")
    assert planned.verdict == "fits"
    assert len(set(planned.nodes.values())) == 2
    assert "Split over nodes" in planned.notices


def test_the_hint_names_the_hostname_label_and_keeps_the_users_affinity():
    cluster = nodes("2x8cpu/32Gi", disk="ssd")
    cluster[0]["metadata"]["labels"][HOST] = "ip-10-0-0-1"
    rules = [NodeRule(key="disk", values=["ssd"]), NodeRule(key="fast", operator="Exists", weight=5)]
    planned = Planned(enclave(pairs(1), node_affinity=rules), cluster)
    affinity = planned.spec("pair-0-el")["affinity"]["nodeAffinity"]
    keys = [each["preference"]["matchExpressions"][0] for each in affinity[PREFERRED]]
    assert [(each["key"], each.get("values")) for each in keys] == [("fast", None), (HOST, ["ip-10-0-0-1"])]
    assert (
        affinity[REQUIRED]
        == planned.rendering.workloads[0].template["spec"]["affinity"]["nodeAffinity"][REQUIRED]
    )
    assert len(planned.rendering.workloads[0].template["spec"]["affinity"]["nodeAffinity"][PREFERRED]) == 1


def test_the_users_preferred_nodes_and_soft_taints_steer_the_plan():
    cluster = nodes("3x8cpu/32Gi")
    cluster[0]["spec"]["taints"] = [{"key": "spot", "effect": "PreferNoSchedule"}]
    assert Planned(enclave(pairs(4)), cluster).pairs_by_node == [0, 2, 2]
    liking = [NodeRule(key=HOST, values=["node-3"], weight=1)]
    assert Planned(enclave(pairs(4), node_affinity=liking), cluster).pairs_by_node == [0, 0, 4]


@pytest.mark.parametrize(
    ("snapshot", "cause"),
    [(None, "not known"), (Snapshot([], unreadable=["Node"]), "no right to list nodes")],
)
def test_without_nodes_there_is_anti_affinity_alone(snapshot, cause):
    planned = Planned(enclave(pairs(2)), snapshot)
    assert (planned.verdict, planned.plan.fits) == ("unplaced", True)
    assert cause in planned.notices
    assert set(planned.spec("pair-0-el")["affinity"]) == {"podAffinity", "podAntiAffinity"}


# Largest first leaves one pod over, whether it goes to the emptiest node or the first with room.
AWKWARD = [service(f"s{number}", cpu) for number, cpu in enumerate([5, 3, 3, 3, 2, 2])]


def test_the_solver_finds_what_dealing_misses():
    planned = Planned(enclave(*AWKWARD), "2x9cpu/8Gi")
    assert [load.ours["cpu"] for load in planned.plan.loads] == [9000, 9000]


def test_running_out_of_time_is_not_called_a_proof():
    planned = Planned(enclave(*AWKWARD, placement=Placement(solver_seconds=0)), "2x9cpu/8Gi")
    assert (planned.verdict, planned.plan.fits) == ("gave-up", False)
    assert "gave up" in planned.refusal


def test_the_solver_keeps_whole_the_pairs_that_dealing_would_split():
    halves = [[service("a", cpu / 2), service("b", cpu / 2)] for cpu in (5, 3, 3, 3, 2, 2)]
    described = enclave(*(pairs(1, f"p{number}", members=each) for number, each in enumerate(halves)))
    assert pairs_on(Planned(described, "2x9cpu/8Gi").nodes) == [3, 3]


def test_the_solver_is_not_imported_when_dealing_succeeds():
    code = "from tests.placement.builders import *; import sys; Planned(enclave(pairs(8)), '2x8cpu/32Gi')\n"
    code += "sys.exit(bool({'highspy', 'kubernetes'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("seed", range(60))
def test_the_verdict_agrees_with_trying_everything(seed):
    chance = random.Random(seed)
    sizes = [(chance.randint(1, 6), chance.randint(1, 6), chance.choice("ab--")) for _ in range(6)]
    room = [(chance.randint(6, 10), chance.randint(6, 10)) for _ in range(3)]

    def holds(where):
        on = [[size for size, node in zip(sizes, where, strict=True) if node == each] for each in range(3)]
        return all(
            sum(s[0] for s in there) <= cpu
            and sum(s[1] for s in there) <= memory
            and not {"a", "b"} <= {s[2] for s in there}
            for there, (cpu, memory) in zip(on, room, strict=True)
        )

    apart = {"affinity": {"podAntiAffinity": {REQUIRED: [term(side="b")]}}}
    services = [
        service(
            f"s{n}", cpu, f"{memory}Gi", spec=apart if side == "a" else None, labels={"side": side.strip("-")}
        )
        for n, (cpu, memory, side) in enumerate(sizes)
    ]
    planned = Planned(enclave(*services), ",".join(f"{cpu}cpu/{memory}Gi" for cpu, memory in room))
    if any(map(holds, itertools.product(range(3), repeat=6))):
        assert holds([int(planned.nodes[f"s{n}"][-1]) - 1 for n in range(6)])
    else:
        assert planned.verdict == "does-not-fit"


@pytest.mark.parametrize("seed", range(2000, 2080))
def test_no_node_is_overfilled_and_a_second_plan_changes_nothing(seed):
    case = RandomCase(seed)
    planned = Planned(case.enclave, case.items)
    if not planned.plan.fits:
        assert planned.plan.problems[-1].remedy
        return
    used = Counter()
    for pod in [*planned.running(), *(each for each in case.items if each["kind"] == "Pod")]:
        for container in pod["spec"]["containers"]:
            used[pod["spec"]["nodeName"], "cpu"] += to_millis(container["resources"]["requests"]["cpu"])
            used[pod["spec"]["nodeName"], "memory"] += to_bytes(container["resources"]["requests"]["memory"])
    assert all(
        used[load.name, r] <= load.allocatable[r] for load in planned.plan.loads for r in ("cpu", "memory")
    )
    for live in ([], planned.running()):
        again = Planned(case.enclave, case.items + live + nodes("1x64cpu/256Gi") * bool(live), after=planned)
        assert (again.nodes, again.objects) == (planned.nodes, planned.objects)


def test_init_containers_sidecars_and_limits_are_summed_as_the_scheduler_does():
    def step(name, side, cpu, **more):
        return {"name": name, "image": "a", "resources": {side: {"cpu": cpu}}, **more}

    steps = [
        step("a", "requests", "1", restartPolicy="Always"),
        step("b", "limits", "3"),
        step("c", "requests", "2"),
    ]
    planned = Planned(enclave(service("app", spec={"initContainers": steps})), "1x8cpu/8Gi")
    assert planned.plan.loads[0].ours["cpu"] == 4000


def test_a_pod_being_resized_holds_the_larger_size():
    status = {
        "conditions": [{"type": "PodResizeInProgress"}],
        "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "3"}}}],
    }
    cluster = [*nodes("1x8cpu/8Gi"), resident("shrinking", "node-1", "1") | {"status": status}]
    assert Planned(enclave(service("app")), cluster).plan.loads[0].others["cpu"] == 3000


def test_a_spread_counts_a_tainted_zone_unless_told_not_to():
    cluster = nodes("3x8cpu/32Gi", zones="abc")
    cluster[2]["spec"]["taints"] = [{"key": "team", "effect": "NoSchedule"}]

    def plan(**policy):
        spec = {"topologySpreadConstraints": [spread_over(ZONE, app="web") | policy]}
        return Planned(
            enclave(*(service(f"w{n}", spec=spec, labels={"app": "web"}) for n in range(4))), cluster
        )

    assert "would pass maxSkew 1" in plan().refusal
    assert Counter(plan(nodeTaintsPolicy="Honor").nodes.values()) == {"node-1": 2, "node-2": 2}


def test_pods_that_wait_for_each_other_in_a_circle_do_not_fit():
    def follower(name, leader):
        spec = {"affinity": {"podAffinity": {REQUIRED: [term(app=leader)]}}}
        return service(name, spec=spec, labels={"app": name})

    assert Planned(enclave(follower("a", "b"), follower("b", "a")), "2x8cpu/8Gi").verdict == "does-not-fit"
    chain = Planned(
        enclave(follower("a", "b"), follower("b", "c"), service("c", labels={"app": "c"})), "2x8cpu/8Gi"
    )
    assert len(set(chain.nodes.values())) == 1


def test_hints_are_pinned_only_where_the_fit_depends_on_them():
    liking = {"node_affinity": [NodeRule(key="disk", operator="Exists", weight=100)]}
    assert not Planned(enclave(pairs(8)), "2x4400m cpu/16Gi").is_pinned("pair-0-el")
    assert not Planned(enclave(pairs(8), **liking), "2x16cpu/64Gi").is_pinned("pair-0-el")
    tight = Planned(enclave(pairs(8), **liking), "2x4400m cpu/16Gi")
    assert REQUIRED in tight.spec("pair-0-el")["affinity"]["nodeAffinity"]
    assert "Pinned" in tight.notices
    declined = Planned(enclave(pairs(8), **liking, placement=Placement(pin=False)), "2x4400m cpu/16Gi")
    assert REQUIRED not in declined.spec("pair-0-el")["affinity"]["nodeAffinity"]
    assert "may find no room" in declined.notices


def test_above_100_nodes_the_plan_says_what_hints_are_worth_and_offers_pinning():
    assert not Planned(enclave(pairs(5)), "100x8cpu/32Gi").notices
    assert "Placement(pin=True)" in Planned(enclave(pairs(5)), "101x8cpu/32Gi").notices
    pinned = Planned(enclave(pairs(5), placement=Placement(pin=True)), "101x8cpu/32Gi")
    assert not pinned.notices
    assert all(REQUIRED in pinned.spec(name)["affinity"]["nodeAffinity"] for name in pinned.nodes)


@pytest.mark.parametrize(
    "spec",
    [
        {"resourceClaims": [{"name": "gpu"}]},
        {"schedulingGates": [{"name": "later"}]},
        {"runtimeClassName": "kata"},
        {"schedulerName": "volcano"},
        {"topologySpreadConstraints": [spread_over(HOST, a="b"), spread_over(HOST, c="d")]},
    ],
)
def test_a_rule_that_cannot_be_judged_is_reported(spec):
    assert "Not judged for app" in Planned(enclave(service("app", spec=spec)), "1x8cpu/8Gi").notices


def test_a_toleration_opens_a_tainted_node():
    cluster = nodes("2x8cpu/32Gi")
    cluster[0]["spec"]["taints"] = [{"key": "team", "value": "a", "effect": "NoSchedule"}]
    shut = Planned(enclave(pairs(2), tolerations=[Toleration(key="team", value="b")]), cluster)
    assert (shut.pairs_by_node, shut.plan.loads[0].excluded) == (
        [0, 2],
        "the taint team=a:NoSchedule is not tolerated",
    )
    assert Planned(enclave(pairs(2), tolerations=[Toleration(key="team")]), cluster).pairs_by_node == [1, 1]
