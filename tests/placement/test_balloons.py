from pathlib import Path

import pytest

from enclave_sdk.cli.loading import load
from enclave_sdk.cluster.snapshot import Snapshot, read_snapshot
from enclave_sdk.model import Balloon, Enclave, EnclaveError, Pair, Placement, Resources, Service, Step
from enclave_sdk.placement import place
from enclave_sdk.placement.balloons import Policy, assigned_cpus, balloons_policy, check_policy, read_policies
from enclave_sdk.placement.balloons.expressions import Expression
from enclave_sdk.placement.sketch import sketch

EXAMPLES = Path(__file__).parents[2] / "examples"
CLUSTER = EXAMPLES / "clusters" / "inference_balloons.yaml"
MODEL = Service(name="model", image="m", resources=Resources(cpu=8), labels={"app": "vllm"})
PROXY = Service(name="proxy", image="p")


def enclave(*balloons, name="shop", **fields):
    pair = Pair(name="shard", members=[MODEL, PROXY], count=2, together=fields.pop("together", "prefer"))
    return Enclave(name=name, pairs=[pair], placement=Placement(balloons=balloons), **fields)


def manifest(*types, name="default", **spec):
    metadata = {"name": name, "namespace": "kube-system"}
    return {"kind": "BalloonsPolicy", "metadata": metadata, "spec": {"balloonTypes": list(types), **spec}}


def kind(name, *expressions, **fields):
    tests = [{"key": key, "operator": operator, "values": values} for key, operator, *values in expressions]
    return {"name": name, "matchExpressions": tests, **fields}


def balloons(policy, enclave):
    return [match.balloon for match in check_policy(Policy.of(policy), enclave).matches]


def findings(policy, enclave, nodes=None):
    return [str(each) for each in check_policy(Policy.of(policy), enclave, nodes).findings]


def notices(enclave, items):
    return place(sketch(enclave), Snapshot(items), {}).notices


@pytest.mark.parametrize(
    ("expression", "holds"),
    [
        (("name", "Equals", "db"), True),
        (("name", "Equals", "*"), True),
        (("pod/labels/no", "In", "*"), False),
        (("pod/labels/no", "NotEqual", "x"), True),
        (("pod/labels/no", "MatchesNone", "*"), True),
        (("name", "Matches", "[^a-c]?"), True),
        (("name", "MatchesNot", "d*"), False),
        (("pod/labels/a/b", "Exists"), True),
        (("pod/labels/a/b", "NotExist"), False),
        ((":name:pod/labels/a/b", "In", "x:y", "db:1"), True),
        ((":name:pod/labels/no", "Equals", "db:"), True),
        ((":pod/labels/no:name", "Exists"), True),
        ((":,-name,pod/labels/a/b", "Equals", "db-1"), True),
        (("id", "AlwaysTrue"), True),
    ],
)
def test_expressions(expression, holds):
    key, operator, *values = expression
    assert Expression(key, operator, tuple(values)).holds({"name": "db", "pod/labels/a/b": "1"}) is holds


def test_the_first_rule_that_applies_wins():
    policy = manifest(kind("a", ("name", "In", "model")), kind("b", namespaces=["sh*"]))
    assert balloons(policy, enclave()) == ["a", "b"] * 2
    assert balloons(policy, enclave(namespace="other")) == ["a", "default"] * 2
    assert balloons(policy, enclave(namespace="kube-system")) == ["reserved"] * 4
    key = "balloon.balloons.resource-policy.nri.io"
    assert balloons(policy, enclave(annotations={key: "b", f"{key}/container.proxy": "a"})) == ["b", "a"] * 2
    policy["spec"]["preserve"] = kind("", ("name", "Equals", "model"))
    assert balloons(policy, enclave(annotations={key: "b"})) == [None, "b"] * 2


def test_a_bare_labels_key_is_reported():
    (found,) = findings(manifest(kind("fast", ("labels/app", "In", "vllm"))), enclave())
    assert "shard-0-model and shard-1-model" in found
    assert found.endswith("Write pod/labels/app.")
    assert not findings(manifest(kind("fast", ("pod/labels/app", "In", "vllm"))), enclave())
    assert not findings(
        manifest(kind("fast", ("labels/io.kubernetes.container.name", "In", "model"))), enclave()
    )


def test_expressions_read_as_and_are_reported_with_a_joint_key_that_works():
    both = kind("fast", ("pod/labels/app", "In", "vllm"), ("name", "In", "model", "proxy"))
    (found,) = findings(manifest(both), enclave())
    assert "<name In model,proxy> alone puts shard-0-proxy" in found
    key, operator, values = found.rpartition("<")[2].rstrip(">.").split()
    assert (
        balloons(manifest(kind("fast", (key, operator, *values.split(",")))), enclave())
        == ["fast", "default"] * 2
    )
    assert not findings(manifest(kind("fast", ("name", "In", "model"), ("name", "In", "proxy"))), enclave())


def test_containers_that_would_not_start_are_reported():
    def capped(**limits):
        return manifest(kind("fast", ("name", "In", "model"), **limits))

    assert "holds 4 CPUs" in findings(capped(maxCPUs=4), enclave())[0]
    together, apart = ({"shard-0-model": "a", "shard-1-model": node} for node in "ab")
    assert "asks for 16" in findings(capped(maxCPUs=12, maxBalloons=1), enclave(), together)[0]
    assert not findings(capped(maxCPUs=12, maxBalloons=1), enclave(), apart)
    misspelt = enclave(annotations={"balloon.balloons.resource-policy.nri.io": "fats"})
    assert "Did you mean 'fast'?" in findings(capped(), misspelt)[0]


def test_an_init_step_needs_room_in_its_own_balloon():
    loading = Enclave(name="shop", services=[MODEL.replace(init=[Step(name="load")])])
    policy = manifest(kind("fast", ("name", "In", "model")), kind("default", maxCPUs=4))
    assert balloons(policy, loading) == ["default", "fast"]
    assert "model/init-load will not start with 8" in findings(policy, loading)[0]


@pytest.mark.parametrize("together", ["prefer", "strict"])
def test_a_generated_policy_takes_the_chosen_containers_and_no_others(together):
    ours = enclave(Balloon(name="fast", services=[MODEL]), together=together)
    policy = balloons_policy(ours, Policy.of(manifest(kind("all", ("qosclass", "In", "Burstable")))))
    assert balloons(policy, ours) == ["shop.shop.fast", "all"] * 2
    assert not findings(policy, ours)
    for twin in (enclave(name="other", namespace="shop"), enclave(namespace="other")):
        assert balloons(policy, twin) == ["all"] * 4


def test_merging_keeps_all_that_is_not_this_enclaves():
    theirs = manifest(kind("all"), control={"rdt": {"enable": True}}, reservedResources={"cpu": "2"})
    neighbour = balloons_policy(enclave(Balloon(name="a", services=["*"]), name="next"), Policy.of(theirs))
    before = balloons_policy(enclave(Balloon(name="old", services=["proxy"])), Policy.of(neighbour))
    after = balloons_policy(enclave(Balloon(name="new", services=["shard-1-*"])), Policy.of(before))
    assert [each["name"] for each in after["spec"]["balloonTypes"]] == ["shop.shop.new", "next.next.a", "all"]
    assert after["spec"] | {"balloonTypes": [kind("all")]} == theirs["spec"]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ([], "asks for no balloon"),
        ([("a", "modle")], "Did you mean 'model'"),
        ([("a", "model"), ("b", "shard-0-*")], "also in the balloon 'a'"),
        ([("a", "model"), ("a", "proxy")], "Two balloons"),
    ],
)
def test_badly_declared_balloons(declared, expected):
    with pytest.raises(EnclaveError, match=expected):
        balloons_policy(enclave(*(Balloon(name=name, services=[service]) for name, service in declared)))


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        ([kind("a", ("pods/labels/x", "Exists"))], "knows no key"),
        ([kind("a", ("name", "Equal", "x"))], "Did you mean 'Equals'"),
        ([kind("a", ("name", "Equals", "x", "y"))], "exactly one value"),
        ([kind("a", ("name", "In", 1))], "wrong type"),
        ([kind("a", namespaces="shop")], "wrong type"),
        ([kind("a"), kind("a")], "2 types have this name"),
        ([{}], "has no 'name'"),
    ],
)
def test_policies_that_the_plugin_rejects(types, expected):
    with pytest.raises(EnclaveError, match=expected):
        Policy.of(manifest(*types))


def test_the_example_meets_both_mistakes_and_its_own_policy_serves_it():
    example, items = load(EXAMPLES / "inference_balloons.py"), read_snapshot(CLUSTER).items
    said = " ".join(notices(example, items))
    assert "Write pod/labels/app.kubernetes.io/name." in said
    assert "<name In server> alone puts replica-0-server" in said
    assert "asked for it, and will get the type default" in said
    merged = balloons_policy(example, *read_policies(CLUSTER))
    assert balloons(merged, example) == ["inference.inference.models", "serving"] * 2


def test_a_plan_is_held_against_the_policy_of_its_node():
    node = read_snapshot(CLUSTER).of("Node")[0]
    ours = enclave(Balloon(name="fast", services=[MODEL]))
    right = balloons_policy(ours)
    assert "No BalloonsPolicy was found for xeon-1" in notices(ours, [node])[0]
    assert not notices(ours, [node, right])
    assert "node.xeon-1" in notices(ours, [node, right, manifest(name="node.xeon-1")])[0]
    node["metadata"]["labels"]["config.nri/group"] = "cpu"
    assert "group.cpu" in notices(ours, [node, right, manifest(name="group.cpu")])[0]
    assert "will reject" in notices(ours, [node, manifest(kind("a"), kind("a"), name="group.cpu")])[0]


def test_assigned_cpus_are_read_from_the_topology():
    *_, serving = assigned_cpus(read_snapshot(CLUSTER).of("NodeResourceTopology"))
    assert serving == ("xeon-1", "serving[0]", "4-7,36-39", "", {"docs/summary-0/server": "4-7,36-39"})
