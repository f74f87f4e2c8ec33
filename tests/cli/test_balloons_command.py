"""`enclave balloons`, against the plugin's real CRD on a real API server."""

import json
from pathlib import Path

import pytest

from enclave_sdk.cli import main
from enclave_sdk.cluster.snapshot import read_snapshot
from enclave_sdk.model import Balloon, Enclave, EnclaveError, Pair, Placement, Service
from enclave_sdk.placement.balloons import balloons_policy

EXAMPLES = Path(__file__).parents[2] / "examples"
EXAMPLE, CLUSTER = EXAMPLES / "inference_balloons.py", EXAMPLES / "clusters" / "inference_balloons.yaml"


@pytest.fixture
def run(capsys):
    def run(*arguments):
        code = main(["balloons", *map(str, arguments)])
        output = capsys.readouterr()
        return code, output.out, output.err

    return run


@pytest.fixture(scope="module")
def cluster(module_sandbox, shared_data):
    box = module_sandbox(read_snapshot(CLUSTER).of("Node"))
    box.kubectl("create", "-f", str(shared_data / "crds"))
    box.kubectl("wait", "--for=condition=Established", "crd", "--all")
    return box


def test_check_shows_each_containers_type_and_both_mistakes(run):
    code, output, _ = run("check", EXAMPLE, "--policy", CLUSTER)
    assert code == 1
    assert ["replica-{0,1}-server", "serving", "name", "In", "server"] in map(str.split, output.splitlines())
    assert "Write pod/labels/app.kubernetes.io/name." in output
    assert "ORed" in output


def test_cpus_shows_what_was_assigned(run):
    code, output, _ = run("cpus", "docs", "--cluster", CLUSTER)
    rows = [line.split() for line in output.splitlines()[1:]]
    assert (code, rows) == (
        0,
        [["xeon-1", "serving[0]", "4-7,36-39"], ["docs/summary-0/server", "4-7,36-39"]],
    )
    assert "showContainersInNrt" in run("cpus", "inference", "--cluster", CLUSTER)[2]


def test_no_policy_is_printed_that_could_replace_an_unseen_one(run):
    code, output, errors = run("policy", EXAMPLE, "--cluster", "1x64cpu/256Gi")
    assert (code, output) == (1, "")
    assert "--new" in errors


def test_the_real_crd_accepts_every_setting(cluster):
    settings = {"min_cpus": 2, "max_cpus": 4, "hide_hyperthreads": True, "share_idle_cpus": "numa"}
    kinds = ("container", "pair", "node")
    balloons = [
        Balloon(name=per, services=[per], per=per, options={"pinMemory": True}, **settings) for per in kinds
    ]
    pair = Pair(name="p", members=[Service(name=per, image="x") for per in kinds], count=3)
    policy = balloons_policy(Enclave(name="all", pairs=[pair], placement=Placement(balloons=balloons)))
    trial = ("create", "--dry-run=server", "--validate=strict", "-o", "json", "-f", "-")
    stored = json.loads(cluster.kubectl(*trial, input=json.dumps(policy)))
    for kept, written in zip(stored["spec"]["balloonTypes"], policy["spec"]["balloonTypes"], strict=True):
        assert kept | written == kept
    policy["spec"]["balloonTypes"][0]["maxCpus"] = 4
    with pytest.raises(EnclaveError, match="maxCpus"):
        cluster.kubectl(*trial, input=json.dumps(policy))


def test_a_clusters_own_policy_is_merged_and_only_the_user_applies_it(cluster, run):
    def live():
        return cluster.api.get("/apis/config.nri/v1alpha1/namespaces/kube-system/balloonspolicies/default")

    assert "kubectl create" in run("policy", EXAMPLE)[2]
    assert not live()
    snapshot = read_snapshot(CLUSTER)
    for theirs in (*snapshot.of("BalloonsPolicy"), *snapshot.of("NodeResourceTopology")):
        cluster.kubectl("create", "-f", "-", input=json.dumps(theirs))
    before = live()
    code, printed, _ = run("policy", EXAMPLE)
    assert (code, live()) == (0, before)
    cluster.kubectl("apply", "--validate=strict", "-f", "-", input=printed)
    ours, *rest = live()["spec"]["balloonTypes"]
    assert (ours["name"], rest) == ("inference.inference.models", before["spec"]["balloonTypes"])
    (report,) = json.loads(run("check", EXAMPLE, "--json")[1])
    assert [match["balloon"] for match in report["matches"]] == [ours["name"], "serving"] * 2
    applied = live()["spec"]
    cluster.kubectl("apply", "-f", "-", input=run("policy", EXAMPLE)[1])
    assert live()["spec"] == applied
    assert "4-7,36-39" in run("cpus")[1]
    cluster.kubectl(
        "patch",
        "balloonspolicy",
        "default",
        "-n",
        "kube-system",
        "--type=merge",
        "-p",
        '{"spec": {"pinMemory": false}}',
    )
    with pytest.raises(EnclaveError, match="has been modified"):
        cluster.kubectl("apply", "-f", "-", input=printed)
