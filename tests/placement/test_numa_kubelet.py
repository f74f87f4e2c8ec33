"""The kubelet's rules, on the machine of kubernetes/kubernetes#120733 and on random ones."""

import itertools
import random

import pytest

from enclave_sdk.model import Enclave, EnclaveError, NumaLayout, NumaNode, Resources, Service, Step
from enclave_sdk.model.quantities import GIB, MIB, to_bytes
from enclave_sdk.placement.numa import orders, predict
from enclave_sdk.placement.numa.demand import Ask, demand_of
from enclave_sdk.placement.numa.machine import Machine
from enclave_sdk.placement.numa.managers import Admitted, admit
from enclave_sdk.placement.numa.occupancy import Occupancy, Resident
from enclave_sdk.placement.numa.orders import Crowd, Failure, every_order

POLICIES = ("none", "best-effort", "restricted", "single-numa-node")
SCOPES = ("container", "pod")
REPORTED = NumaLayout(
    numa_nodes=[
        NumaNode(cpus=48, memory="99434803200", reserved_cpus=2, reserved_memory="10340Mi"),
        NumaNode(cpus=48, memory="101409165312"),
    ],
    policy="best-effort",
)


def enclave(*sizes, cpus=46, **fields):
    services = [
        Service(
            name=f"db{index}", image="db", resources=Resources(dedicated_cpus=cpus, memory=size), **fields
        )
        for index, size in enumerate(sizes)
    ]
    return Enclave(name="numa", services=services)


def ask(cpus, gibibytes, role="main"):
    return Ask(int(cpus * 1000), (("memory", gibibytes * GIB),), role)


def arrive(machine, demands):
    free = machine.empty
    for demand in demands:
        if not isinstance(verdict := admit(machine, free, demand), Admitted):
            return verdict.reason
        free = verdict.free
    return free


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("policy", POLICIES)
def test_two_of_85_are_refused_and_two_of_80_pass(policy, scope):
    layout = REPORTED.replace(policy=policy, scope=scope)
    refused = predict(layout, enclave("85Gi", "85Gi"))
    assert (refused.admitted, refused.reason) == (False, "UnexpectedAdmissionError")
    assert refused.order == ("db0", "db1")
    assert "NUMA node 0 has 82.5Gi" in refused.message
    assert refused.largest_memory == "84488Mi"
    assert "84488Mi" in refused.remedy
    assert predict(layout, enclave("84488Mi", "84488Mi")).admitted
    assert not predict(layout, enclave("84489Mi", "84489Mi")).admitted
    assert predict(layout, enclave("80Gi", "80Gi")).admitted


@pytest.mark.parametrize("policy", POLICIES)
def test_one_of_170_passes_unless_the_policy_wants_alignment(policy):
    verdict = predict(REPORTED.replace(policy=policy), enclave("170Gi"))
    if policy in ("none", "best-effort"):
        assert verdict.admitted
    else:
        assert verdict.reason == "TopologyAffinityError"
        assert to_bytes(verdict.largest_memory) == 101409165312 // MIB * MIB


def test_what_is_left_is_what_the_reported_state_files_show():
    machine = Machine.of(REPORTED)
    assert arrive(machine, [(ask(46, 170),)]) == ((0, 48), ((0, 7465582592),), (0b11, 0b11))
    assert arrive(machine, [(ask(46, 85),)]) == ((46, 2), ((88592527360, 10141110272),), (0, 0b10))


def test_one_bad_order_is_enough_to_refuse():
    machine = Machine.of(REPORTED)
    assert arrive(machine, [(ask(2, size),) for size in (80, 75, 15)]) != "UnexpectedAdmissionError"
    assert arrive(machine, [(ask(2, size),) for size in (15, 75, 80)]) == "UnexpectedAdmissionError"
    assert not predict(REPORTED, enclave("80Gi", "75Gi", "15Gi", cpus=2)).admitted
    spanning = predict(REPORTED, enclave("100Gi", "10Gi", cpus=2))
    assert spanning.order == ("db1", "db0")
    assert "cannot span them while NUMA node 0" in spanning.message


def test_pod_scope_wants_one_numa_node_for_all_containers():
    pod = [(ask(30, 10), ask(30, 10))]
    strict = REPORTED.replace(policy="single-numa-node")
    assert arrive(Machine.of(strict), pod).cpus == (16, 18)
    assert arrive(Machine.of(strict.replace(scope="pod")), pod) == "TopologyAffinityError"


def test_a_container_reuses_its_init_steps_share_and_not_a_sidecars():
    machine = Machine.of(REPORTED)
    assert arrive(machine, [(ask(46, 85, "init"), ask(46, 85))]) == arrive(machine, [(ask(46, 85),)])
    assert arrive(machine, [(ask(46, 85, "sidecar"), ask(46, 85))]) == "UnexpectedAdmissionError"


def test_full_pcpus_only_wants_whole_cores():
    layout = REPORTED.replace(full_pcpus_only=True)
    odd = predict(layout, enclave("1Gi", cpus=5))
    assert (odd.reason, odd.largest_cpus) == ("SMTAlignmentError", 4)
    assert predict(layout, enclave("1Gi", cpus=60)).admitted
    # The kubelet counts free cores before it looks at what an init container could hand on.
    assert predict(layout, enclave("1Gi", cpus=60, init=[Step(name="load")])).reason == "SMTAlignmentError"


def test_when_cpus_are_short_the_remedy_is_in_cpus():
    verdict = predict(REPORTED.replace(policy="single-numa-node"), enclave("1Gi", "1Gi", "1Gi", cpus=30))
    assert (verdict.reason, verdict.largest_memory, verdict.largest_cpus) == (
        "TopologyAffinityError",
        None,
        24,
    )


def test_huge_pages_must_be_where_the_memory_is():
    sized = {"cpus": 8, "memory": "32Gi"}
    layout = NumaLayout(numa_nodes=[NumaNode(**sized), NumaNode(**sized, hugepages={"hugepages-1Gi": "8Gi"})])
    machine = Machine.of(layout.replace(policy="single-numa-node"))
    pages = Ask(6000, (("hugepages-1Gi", 2 * GIB), ("memory", GIB)))
    assert arrive(machine, [(pages,)]).cpus == (8, 2)
    assert arrive(machine, [(pages,), (pages,)]) == "TopologyAffinityError"


def test_managers_that_are_off_refuse_nothing():
    assert predict(REPORTED.replace(static_memory=False), enclave("85Gi", "85Gi")).admitted


@pytest.mark.parametrize(
    ("spec", "pinned"),
    [
        ({"containers": [{"resources": {"limits": {"cpu": "2", "memory": "1Gi"}}}]}, True),
        ({"containers": [{"resources": {"requests": {"cpu": "2", "memory": "1Gi"}}}]}, False),
        ({"containers": [{"resources": {"limits": {"cpu": "2"}}}]}, False),
        (
            {"containers": [{"resources": {"limits": {"cpu": 2, "memory": "1Gi"}}}], "initContainers": [{}]},
            False,
        ),
        ({"containers": [{}], "resources": {"limits": {"cpu": "2", "memory": "1Gi"}}}, False),
    ],
)
def test_only_guaranteed_pods_are_pinned(spec, pinned):
    assert demand_of(spec) == ((ask(2, 1),) if pinned else ())


def random_machine(chance):
    nodes = [
        NumaNode(cpus=16, reserved_cpus=chance.choice([0, 1, 2]), memory=f"{chance.choice([24, 32])}Gi")
        for _ in range(chance.choice([1, 2, 2, 3, 4]))
    ]
    settings = {"policy": chance.choice(POLICIES), "scope": chance.choice(SCOPES)}
    return Machine.of(NumaLayout(numa_nodes=nodes, full_pcpus_only=chance.random() < 0.2, **settings))


def random_demand(chance):
    main = [ask(chance.choice([0.5, 2, 2, 4, 10]), chance.choice([1, 2, 6, 14, 36])) for _ in range(2)]
    return chance.choice(
        [main[:1], main[:1], main, [main[0]._replace(role="init"), *main[: chance.randint(1, 2)]]]
    )


def test_the_search_agrees_with_trying_every_permutation():
    outcomes = set()
    for seed in range(600):
        chance = random.Random(seed)
        machine = random_machine(chance)
        demands = [tuple(random_demand(chance)) for _ in range(chance.randint(1, 4))]
        passes = {not isinstance(arrive(machine, order), str) for order in itertools.permutations(demands)}
        crowd = Crowd.of(demands)
        outcome = every_order(machine, machine.empty, crowd)
        assert (outcome == "admitted") == (passes == {True}), seed
        if isinstance(outcome, Failure):
            assert arrive(machine, [crowd.kinds[kind] for kind in outcome.order]) == outcome.rejection.reason
        outcomes.add(frozenset(passes))
    assert len(outcomes) == 3


def test_many_pods_need_no_factorial(monkeypatch):
    monkeypatch.setattr(orders, "MAX_STEPS", 500)
    assert predict(REPORTED, enclave(*["3Gi"] * 47, cpus=2)).admitted
    assert predict(REPORTED, enclave(*(f"{1000 + n}Mi" for n in range(40)), cpus=2)).admitted


def test_giving_up_is_said_as_such(monkeypatch):
    monkeypatch.setattr(orders, "MAX_STEPS", 500)
    verdict = predict(REPORTED, enclave(*(f"{8500 + 37 * n}Mi" for n in range(20)), cpus=2))
    assert (verdict.admitted, verdict.gave_up, verdict.order) == (False, True, ())
    assert verdict.message.startswith("Gave up")


def test_pods_that_leave_give_back_exactly_what_they_took():
    machine = Machine.of(REPORTED)
    occupancy = Occupancy(machine, [Resident("a", (ask(46, 85),)), Resident("b", (ask(4, 10),))])
    assert occupancy.without(["a", "b"]) == machine.empty
    assert occupancy.without(["b"]) == arrive(machine, [(ask(46, 85),)])


def test_an_exporters_figures_show_a_group_and_are_dropped_when_they_lag():
    machine = Machine.of(REPORTED)
    spanned = [{"cpu": 0, "memory": 0}, {"cpu": 48, "memory": 7465582592}]
    assert Occupancy(machine, available=spanned).without() == arrive(machine, [(ask(46, 170),)])
    idle = [{"cpu": 46, "memory": 88592527360}, {"cpu": 48, "memory": 101409165312}]
    lagging = Occupancy(machine, [Resident("a", (ask(46, 85),))], available=idle)
    assert lagging.without() == arrive(machine, [(ask(46, 85),)])


def test_a_layouts_mistakes_are_named():
    with pytest.raises(
        EnclaveError, match=r"reserved_cpus: There are only 4 CPUs(.|\n)*less than what is set"
    ):
        NumaNode(cpus=4, reserved_cpus=8, memory="1Gi", reserved_memory="2Gi")
    with pytest.raises(EnclaveError, match="numa_nodes: It lists no"):
        predict(NumaLayout(), enclave("1Gi"))
