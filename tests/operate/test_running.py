"""Operating enclaves on a real API server, with simulated nodes."""

import base64
import json
import signal
import subprocess
import sys

import pytest

from enclave_sdk import (
    Cluster,
    Enclave,
    EnclaveError,
    Expose,
    Folder,
    GeneratedSecret,
    Pair,
    Patch,
    Port,
    RunningEnclave,
    Secret,
    Service,
    Task,
    Template,
    TimedOut,
    plan,
    read_snapshot,
    up,
)
from enclave_sdk.cli import main
from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.diagnosis import diagnose
from enclave_sdk.cluster.scrubbing import Scrubber
from enclave_sdk.ethereum import Devnet, Network, Participant
from enclave_sdk.operate import chain
from enclave_sdk.sandbox.statuses import timestamp
from enclave_sdk.stack.api import manifests
from tests.stack.support import Project, changed, has_namespace, items, uids

pytestmark = pytest.mark.usefixtures("pulumi_tools")

WEB = Service(
    name="web",
    image="web:1",
    ports={"http": 8080, "admin": 9090, "gossip": Port.udp(8080)},
    env={"PLAIN": "a-plain-value", "TOKEN": Secret("hunter2-token")},
    files={
        "/app.conf": Template(
            text="user: app\npassword: {{ pw }}\n", variables={"pw": GeneratedSecret("pw")}
        ),
        "/keys": Folder(name="keys", make=lambda: {"secrets/1": b"keystore-password\n"}, secret=True),
    },
    volumes={"/data": "1Gi"},
)
MEMBERS = [Service(name="api", image="api:1"), Service(name="cache", image="cache:1", replicates="sessions")]
SHOP = Enclave(
    name="shop",
    services=[WEB],
    pairs=[Pair(name="shard", members=MEMBERS, count=2)],
    tasks=[Task(name="seed", image="seed:1")],
    expose=[
        Expose(service=WEB, port="http", via="LoadBalancer"),
        Expose(service=WEB, port="http", via="Ingress", host="{service}.example.com", tls_secret="tls"),
    ],
)


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox("2x16cpu/64Gi")


@pytest.fixture(scope="module")
def shop(box, pulumi_tools):
    up(SHOP)
    return RunningEnclave.find("shop")


@pytest.fixture
def verdict(box):
    yield lambda workload, fate: setattr(
        box, "verdict", lambda pod: fate if pod["metadata"]["name"].startswith(workload) else None
    )
    box.verdict = None


def applied(box, blueprint):
    """As `enclave render | kubectl apply` makes it."""
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests(blueprint)})
    box.kubectl("apply", "--server-side", "--field-manager=enclave-sdk", "-f", "-", input=listed)
    return RunningEnclave.find(blueprint.name)


def states(enclave):
    return {each.name: each.state for each in enclave.status().services}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["status", "shpo"], "Did you mean 'shop'?"),
        (["status", "../shop"], "not a"),
        (["logs", "shop", "wbe"], "Did you mean 'web'?"),
        (["logs", "shop", "web", "--previous"], "None of it has restarted"),
        (["logs", "shop", "--since", "10"], "'10' is not a duration"),
        (["exec", "shop", "api", "--", "true"], "Name one: shard-0-api, shard-1-api"),
        (["forward", "shop", "web", "gossip"], "no TCP port 'gossip'"),
        (["forward", "shop", "web", "0.0.0.0:80:http"], "always listens on 127.0.0.1"),
        (["restart", "shop", "seed"], "It is a task"),
        (["export", "shop"], "It has no genesis"),
        (["wait", "shop", "--for", "finalized"], "no beacon nodes"),
        (["down"], "No enclave is named"),
        (["down", "--older-than", "", "--yes"], "not a duration"),
    ],
)
def test_a_mistake_gets_its_remedy(shop, capsys, words, said):
    assert main(words) == 1
    assert said in capsys.readouterr().err


def test_endpoints_show_what_is_exposed_once_it_has_an_address(box, shop):
    def exposed():
        return {e.port: [(way.via, way.address) for way in e.exposed] for e in shop.endpoints("web")}

    ingress = ("Ingress", "https://web.example.com")
    assert exposed() == {"http": [("LoadBalancer", None), ingress], "admin": [], "gossip": []}
    assigned = json.dumps({"status": {"loadBalancer": {"ingress": [{"hostname": "lb.example.com"}]}}})
    box.kubectl("-n", "shop", "patch", "svc", "web-http-loadbalancer", "--subresource=status", "-p", assigned)
    assert exposed()["http"] == [("LoadBalancer", "lb.example.com:8080"), ingress]


def test_the_last_holder_of_data_without_a_volume_needs_consent(box, shop, capsys):
    before = uids(box, "pods", "shop")
    for words in (["stop", "shop"], ["restart", "shop", "cache"]):
        assert main(words) == 1
        assert "--discard sessions" in capsys.readouterr().err
    assert uids(box, "pods", "shop") == before
    assert shop.stop("shard-0") == ["shard-0-api", "shard-0-cache"]
    with pytest.raises(EnclaveError, match="sessions"):
        shop.restart("shard-1-cache")
    with pytest.raises(EnclaveError, match="It is stopped"):
        shop.wait_ready("shard-0")
    assert shop.start() == ["shard-0-api", "shard-0-cache"]
    assert changed(before, uids(box, "pods", "shop")) == {"shard-0-api-0", "shard-0-cache-0"}


def test_up_starts_a_stopped_enclave_on_the_same_volumes_and_secrets(box, shop):
    kept = uids(box, "persistentvolumeclaims", "shop"), uids(box, "secrets", "shop")
    assert main(["stop", "shop", "--discard", "sessions"]) == 0
    assert set(states(shop).values()) == {"Stopped", "Completed"} and shop.summary().stopped == 5
    assert main(["wait", "shop"]) == 1
    up(SHOP)
    assert shop.status().ready and "Stopped" not in states(shop).values()
    assert (uids(box, "persistentvolumeclaims", "shop"), uids(box, "secrets", "shop")) == kept
    assert not plan(SHOP).changes


def test_a_service_that_is_defined_as_stopped_starts_only_by_name(box):
    idle = Service(
        name="idle", image="app:1", patches=[Patch(kind="StatefulSet", merge={"spec": {"replicas": 0}})]
    )
    up(Enclave(name="late", services=[idle, Service(name="busy", image="app:1")]))
    enclave = RunningEnclave.find("late")
    assert enclave.stop() == enclave.start() == ["busy"]
    assert enclave.start("idle") == ["idle"] and set(states(enclave).values()) == {"Ready"}


def test_watch_prints_a_line_for_each_change(shop):
    words = [sys.executable, "-m", "enclave_sdk", "status", "shop", "--watch", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as watch:
        try:
            seen = (
                {each["name"]: each["state"] for each in json.loads(line)["services"]}
                for line in watch.stdout
            )
            assert next(seen)["web"] == "Ready"
            shop.stop("web")
            assert any(each["web"] == "Stopped" for each in seen)
        finally:
            watch.send_signal(signal.SIGINT)
            watch.communicate(timeout=60)
            shop.start()
    assert watch.returncode == 0


def test_a_pod_on_an_unreachable_node_is_freed_only_with_force(box, shop, capsys):
    node, before = shop.status()["shard-0-api"].node, uids(box, "pods", "shop")
    box.set_node_ready(node, False)
    try:
        assert states(shop)["shard-0-api"] == "NodeLost"
        assert main(["restart", "shop", "shard-0-api"]) == 1
        error = capsys.readouterr().err
        assert "slashed" in error and "--force" in error and uids(box, "pods", "shop") == before
        assert main(["restart", "shop", "shard-0-api", "--force"]) == 0
        assert shop.status()["shard-0-api"].node != node
        assert changed(before, uids(box, "pods", "shop")) == {"shard-0-api-0"}
    finally:
        box.set_node_ready(node, True)
    shop.wait_ready(timeout=60)


def test_stop_says_that_a_pod_on_an_unreachable_node_may_still_run(box):
    up(Enclave(name="hasty", services=[Service(name="app", image="app:1", stop_seconds=0)]))
    enclave = RunningEnclave.find("hasty")
    node = enclave.status()["app"].node
    box.set_node_ready(node, False)
    try:
        with pytest.raises(EnclaveError, match="may still be running"):
            enclave.stop()
        with pytest.raises(TimedOut):
            enclave.start(timeout=2)
        enclave.restart(force=True)
        assert enclave.status()["app"].node != node
    finally:
        box.set_node_ready(node, True)


def test_secrets_are_known_whole_by_line_and_by_key(box, shop):
    held = items(box, "secrets", "shop")["web-secrets"]["data"].values()
    (config,) = (text for text in (base64.b64decode(each).decode() for each in held) if "password:" in text)
    scrub = Scrubber(shop.cluster, "shop", shop.record.id).for_pod(
        shop.cluster.get(kinds.POD, "web-0", "shop")
    )
    logged = f"0x{config.split()[-1]} hunter2-token, keystore-password; a-plain-value"
    assert scrub(logged) == "0x[secret] [secret], [secret]; a-plain-value"


def test_a_dump_goes_on_past_what_it_cannot_read_and_overwrites_nothing(shop, tmp_path):
    saved = shop.dump(tmp_path / "dump")
    assert any(line.startswith("logs/web-0/web.log") for line in saved.missing)
    assert json.loads((saved.folder / "status.json").read_text())["name"] == "shop"
    assert not (saved.folder / "specs/secret").exists() and (saved.folder / "specs/pod/web-0.json").exists()
    with pytest.raises(EnclaveError, match="not empty"):
        shop.dump(saved.folder)


def test_a_snapshot_plans_like_the_cluster_and_holds_no_value(shop, tmp_path, capsys):
    assert main(["snapshot", "-n", "shop"]) == 0
    text = capsys.readouterr().out
    assert "a-plain-value" not in text and "web-0" in text and '"Secret"' not in text
    (tmp_path / "cluster.json").write_text(text)
    other = SHOP.replace(name="other")
    assert plan(other, read_snapshot(tmp_path / "cluster.json")).plan.loads == plan(other).plan.loads


def test_a_snapshot_serves_any_namespace_unless_one_is_named(shop, tmp_path, capsys):
    assert main(["snapshot"]) == 0
    (tmp_path / "cluster.json").write_text(capsys.readouterr().out)
    assert [each.exists for each in plan(SHOP, read_snapshot(tmp_path / "cluster.json")).plan.volumes] == [
        True
    ]
    assert main(["snapshot", "-n", "default"]) == 0
    assert "PersistentVolumeClaim" not in {
        each["kind"] for each in json.loads(capsys.readouterr().out)["items"]
    }


def test_what_a_probe_prints_is_quoted_without_secrets(shop):
    pod = shop.cluster.get(kinds.POD, "web-0", "shop") | {"status": {"phase": "Running"}}
    pod["spec"]["nodeSelector"] = {"secret": "a label, not a reference"}
    event = {"reason": "Unhealthy", "message": "Readiness probe failed: bad login app:hunter2-token@db"}
    shown = diagnose(pod, [event]).for_showing(Scrubber(shop.cluster, "shop", shop.record.id), pod)
    assert shown.message.endswith("bad login app:[secret]@db.")


def test_a_wait_may_have_no_limit(shop, capsys):
    assert main(["wait", "shop", "--timeout", "inf"]) == 0
    assert capsys.readouterr().out == "shop is ready.\n"


def test_status_makes_the_same_calls_at_any_size(box, monkeypatch, tmp_path):
    calls, counts = [], []
    call, ask = Cluster.call, chain.ask
    for pairs in (5, 15):
        participants = [Participant(count=pairs, together="strict", supernode=True)]
        network = Network(preset="minimal", keys_per_node=16)
        devnet = applied(
            box, Devnet(name=f"net{pairs}", participants=participants, network=network, scale=0.05)
        )
        devnet.wait_ready(timeout=120)
        with monkeypatch.context() as patch:
            patch.setattr(Cluster, "call", lambda *given: calls.append(given) or call(*given))
            patch.setattr(chain, "ask", lambda *given: calls.append(given) or ask(*given))
            status = devnet.status()
        assert len(status.services) == 3 * pairs and status.chain.beacon_nodes == pairs
        assert len(status.chain.sampled) == 4 and status.chain.finalized_epoch is None
        counts.append(sum(isinstance(given[1], str) for given in calls))
        assert len(calls) - counts[-1] <= 12
        calls.clear()
    assert counts == [6, 6]
    with pytest.raises(TimedOut, match="cl-1-lighthouse-geth"):
        devnet.wait_finalized(timeout=0)
    assert f"MIN_GENESIS_TIME: {devnet.outputs['genesis_time']}" in devnet.genesis()["config.yaml"].decode()


def test_a_refusal_by_the_kubelet_is_explained(box, verdict):
    message = "Pod was rejected: Allocate failed due to not enough cpus available to satisfy request"
    refusal = {"reason": "UnexpectedAdmissionError", "message": message}
    verdict("numa", refusal | {"phase": "Failed", "conditions": [], "containerStatuses": []})
    with pytest.raises(EnclaveError) as raised:
        up(Enclave(name="numa", services=[Service(name="numa", image="app:1")]), timeout=90)
    (problem,) = raised.value.problems
    assert (
        problem.message.startswith("UnexpectedAdmissionError: node-") and "not enough cpus" in problem.message
    )
    assert "NUMA" in problem.remedy
    # Such a pod is replaced at once, so status also goes by the event that a kubelet leaves.
    event = {
        "kind": "Event",
        "apiVersion": "v1",
        "metadata": {"name": "refused", "namespace": "numa"},
        "involvedObject": {"kind": "Pod", "name": "numa-0", "namespace": "numa", "uid": "an-earlier-pod"},
        "lastTimestamp": timestamp(),
    }
    box.api.call("POST", "/api/v1/namespaces/numa/events", event | refusal | {"type": "Warning"})
    enclave = RunningEnclave.find("numa")
    assert {enclave.status()["numa"].state for _ in range(10)} == {"UnexpectedAdmissionError"}


def test_what_planning_could_not_foresee_is_explained(box):
    """A quota and a node selector that the plan never saw, as when the cluster changes under it."""
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "few", "namespace": "tight"}}
    box.add([quota | {"spec": {"hard": {"pods": "0"}}}])
    app = Service(name="app", image="app:1")
    cases = {
        applied(box, Enclave(name="quota", namespace="tight", services=[app])).name: (
            "FailedCreate",
            "exceeded quota: few",
            "ResourceQuota",
        ),
        applied(box, Enclave(name="pending", services=[app], node_selector={"disk": "none"})).name: (
            "Pending",
            "didn't match Pod's node affinity/selector",
            "enclave plan",
        ),
    }

    def check(name):
        enclave, (reason, cause, remedy) = RunningEnclave.find(name), cases[name]
        with pytest.raises(EnclaveError, match=f"{reason}: .*{cause}.*{remedy}") as raised:
            enclave.wait_ready(timeout=90)
        status = enclave.status()["app"]
        assert not isinstance(raised.value, TimedOut)
        assert status.state == reason and cause in status.trouble.message

    Cluster.concurrently(check, cases)


def test_an_enclave_of_plain_pulumi_is_tuned_operated_and_spared(box, tmp_path, capsys):
    project = Project(tmp_path / "project").write(
        "from enclave_sdk import *\n"
        'deploy(Enclave(name="theirs", services=[Service(name="app", image="a:1")]))'
    )
    (project.folder / "theirs.tuned.toml").write_text('format = 1\nservices.app.cpu = "350m"')
    assert "theirs.tuned.toml sizes 1 of 1" in project.up()
    (container,) = items(box, "pods", "theirs")["app-0"]["spec"]["containers"]
    assert container["resources"]["requests"]["cpu"] == "350m"
    assert main(["stop", "theirs"]) == 0 and not items(box, "pods", "theirs")
    project.up()
    assert states(RunningEnclave.find("theirs")) == {"app": "Ready"}
    assert main(["down", "th*", "--older-than", "0s", "--yes"]) == 0
    assert "theirs stays" in capsys.readouterr().err and has_namespace(box, "theirs")


def test_down_removes_only_enclaves_that_are_old_enough(box):
    app = Service(name="app", image="app:1")
    box.add([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "aging"}}])
    up(Enclave(name="old", namespace="aging", services=[app]), wait=False)
    assert main(["down", "--older-than", "1h", "-n", "aging", "--yes"]) == 0
    assert main(["down", "--older-than", "0s", "-n", "aging"]) == 1  # There is no terminal to confirm on.
    assert [each.name for each in RunningEnclave.all(namespace="aging")] == ["old"]
    assert main(["down", "--older-than", "0s", "-n", "aging", "--yes"]) == 0
    assert not RunningEnclave.all(namespace="aging") and RunningEnclave.find("shop")


def test_bash_completes_commands(capsys, tmp_path):
    assert main(["completion", "bash"]) == 0
    (tmp_path / "completion").write_text(capsys.readouterr().out)
    script = """source completion; COMP_WORDS=(enclave sta); COMP_CWORD=1
        COMP_LINE='enclave sta'; COMP_POINT=11
        $(complete -p enclave | sed 's/.*-F \\([^ ]*\\).*/\\1/') enclave sta enclave
        echo "${COMPREPLY[@]}" """
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert set(done.stdout.split()) == {"start", "status"}
