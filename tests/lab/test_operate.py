"""Operating real containers, as an account that has only `edit` in one namespace."""

import json
import os
import pty
import random
import signal
import socket
import subprocess
import sys
import termios
from contextlib import closing
from urllib.request import urlopen

import pytest
import yaml

from enclave_sdk import Cluster, EnclaveError, RunningEnclave
from enclave_sdk.cli import main
from enclave_sdk.operate.parts import read_parts
from enclave_sdk.operate.usage import measure
from tests.operate.registry import Registry

pytestmark = pytest.mark.lab

NAME, TEAM = "shop", "team-a"
PROGRAM = r'''
from enclave_sdk import *

def shell(name, script, **more):
    more = {"image": "busybox:1.37.0", "size": "tiny", "stop_seconds": 1} | more
    return Service(name=name, command=["sh", "-c", script], **more)

SERVE = "exec httpd -f -p 8080 -h /data"
web = shell(
    "web",
    r"""printf '\033[31m[bold]red\033[0m\033]0;title\007 pw=%s own=%s\n' $PASSWORD $OWN
    echo run >>/data/index.html; echo "run $(wc -l </data/index.html)"; """ + SERVE,
    env={"PASSWORD": GeneratedSecret("db"), "OWN": ExistingSecret("own", "token")},
    ports={"http": 8080, "admin": 9090},
    volumes={"/data": "1Gi"},
    init=[Step.shell("prepare", "echo prepared")],
)
left = shell("left", "echo left; exec nc -ll -p 7000 -e cat", ports={"echo": 7000})
right = shell("right", "echo right; while :; do :; done", resources=Resources(cpu_limit="200m"))
deploy(Enclave(
    name="shop",
    pairs=[Pair(name="shard", members=[left, right], count=1, together="strict")],
    services=[
        web,
        shell("app", "exec sleep 9999", image="localhost:5000/app:dev"),
        shell("assertoor", SERVE, ports={"http": 8080}, volumes={"/data": Scratch()},
              annotations={"ethereum/assertoor-tests": "2"}),
    ],
    tasks=[Task(name="seed", image="busybox:1.37.0", size="tiny", command=["echo", "seeded"])],
    expose=[Expose(service=web, port="http")],
))
'''


@pytest.fixture(scope="module")
def registry(lab):
    with Registry() as server:
        server.first = server.push("one")
        lab.apply("default", *map(server.relay, lab.nodes))
        lab.kubectl("wait", "-n", "default", "--for=condition=Ready", "pod", "--all")
        yield server
        lab.kubectl("delete", "-n", "default", "pod", *(f"registry-{node}" for node in lab.nodes))
        server.shutdown()


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.py"
    # Nodes keep the builds of an earlier run in the same lab.
    path.write_text(PROGRAM.replace("/app:dev", f"/app-{os.getpid()}:dev"))
    return path


@pytest.fixture(scope="module")
def shop(lab, registry, program, pulumi_tools):
    lab.kubectl("create", "namespace", TEAM)
    lab.kubectl("-n", TEAM, "create", "serviceaccount", "dev")
    lab.kubectl(
        "-n", TEAM, "create", "rolebinding", "dev", "--clusterrole=edit", f"--serviceaccount={TEAM}:dev"
    )
    lab.kubectl("-n", TEAM, "create", "secret", "generic", "own", "--from-literal=token=their-own-token")
    config = yaml.safe_load(lab.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": lab.kubectl("-n", TEAM, "create", "token", "dev").strip()}
    config["contexts"][0]["context"]["namespace"] = TEAM
    confined = program.with_name("kubeconfig")
    confined.write_text(yaml.safe_dump(config))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(confined))
        try:
            assert main(["up", str(program), "--yes"]) == 0
            yield RunningEnclave.find(NAME)
            assert main(["down", NAME, "--yes"]) == 0
        finally:
            lab.kubectl("delete", "namespace", TEAM, "--wait=false")


def command(*words):
    return [sys.executable, "-m", "enclave_sdk", *words]


def get(url):
    with urlopen(url, timeout=30) as response:
        return response.read()


def test_ls_and_status_need_no_name_for_the_namespace(shop, lab, capsys):
    lab.eventually(lambda: shop.summary().ready == 5)  # Controllers count a moment after the kubelet.
    assert main(["ls"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:3] == [NAME, TEAM, "5/5"]
    status = shop.status()
    assert {each.name: each.state for each in status.services} == {
        **dict.fromkeys(["app", "assertoor", "shard-0-left", "shard-0-right", "web"], "Ready"),
        "seed": "Completed",
    }
    assert status.ready and status.chain is None and status["web"].node.startswith("node-")


def test_logs_hold_no_secret_and_no_control_code(shop, capsys):
    assert main(["logs", NAME, "web"]) == 0
    assert capsys.readouterr().out == "[bold]red ]0;title  pw=[secret] own=[secret]\nrun 1\n"
    assert main(["logs", NAME, "shard-0", "seed", "web", "--tail", "1", "--init"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "shard-0-left | left",
        "shard-0-right | right",
        "seed | seeded",
        "web/init-prepare | prepared",
        "web | run 1",
    ]
    assert [line.text for line in shop.logs("seed", follow=True)] == ["seeded"]


def test_exec_carries_words_bytes_and_the_exit_code(shop):
    done = shop.exec("web", "sh", "-c", 'echo "$1"; echo bad >&2; exit 7', "sh", "$(HOME) & 'é'")
    assert (done.exit_code, done.text, done.stderr) == (7, "$(HOME) & 'é'\n", b"bad\n")
    data = random.Random(1).randbytes(8 * 2**20)
    assert shop.exec("left", "cat", stdin=data).stdout == data
    assert shop.exec("web", "true", stdin=data).exit_code == 0
    with pytest.raises(EnclaveError, match=r"did not start.*no-such-tool"):
        shop.exec("web", "no-such-tool")
    piped = command("exec", NAME, "web", "-i", "--", "sh", "-c", "wc -c; echo $0; exit 3", "--help")
    ran = subprocess.run(piped, input=b"12345", capture_output=True)
    assert (ran.returncode, ran.stdout) == (3, b"5\n--help\n")


def test_exec_gives_a_terminal_of_the_right_size_and_restores_ours(shop):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (33, 111))
    before = termios.tcgetattr(theirs)
    script = "echo asking; read word; stty size; echo got-$word; exit 4"
    words = command("exec", NAME, "web", "-it", "--", "sh", "-c", script)
    with subprocess.Popen(words, stdin=theirs, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"asking\r\n"
        os.write(ours, b"typed\r")
        assert process.stdout.read().split() == [b"typed", b"33", b"111", b"got-typed"]
    assert process.returncode == 4 and termios.tcgetattr(theirs) == before


def test_only_the_chosen_port_is_exposed(shop, capsys):
    assert main(["endpoints", NAME, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    (exposed,) = (each for each in found if each["exposed"])
    assert (exposed["service"], exposed["port"], exposed["address"]) == ("web", "http", "web.team-a.svc:8080")
    assert get(f"http://{exposed['exposed'][0]['address']}").startswith(b"run\n")


def test_a_forward_answers_a_client_that_has_finished_sending(shop):
    with shop.forward("left") as echo, socket.create_connection(("127.0.0.1", echo.port)) as client:
        client.sendall(b"ping" * 10_000)
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read() == b"ping" * 10_000


def test_a_forward_and_a_followed_log_outlive_the_pod_and_its_data_outlives_a_stop(shop, lab, capsys):
    with (
        subprocess.Popen(
            command("forward", NAME, "web", "http"), stdout=subprocess.PIPE, text=True
        ) as forward,
        closing(shop.logs("web", follow=True, tail=1)) as lines,
    ):
        try:
            address = forward.stdout.readline().split()[0]
            assert address == "127.0.0.1:8080" and get(f"http://{address}") == b"run\n"
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("10.200.0.1", 8080))
            assert next(lines).text == "run 1"
            assert main(["stop", NAME, "web"]) == 0
            assert shop.status()["web"].state == "Stopped"
            assert main(["start", NAME]) == 0
            assert get(f"http://{address}") == b"run\nrun\n"
            later = (line.text for line in lines if not line.step)
            assert "pw=[secret]" in next(later) and next(later) == "run 2"
        finally:
            forward.send_signal(signal.SIGINT)
    assert forward.returncode == 0


def test_restart_picks_up_a_rebuilt_tag(shop, lab, registry, capsys):
    assert shop.status()["app"].digest == registry.first
    second = registry.push("two")
    assert main(["restart", NAME, "app", "left"]) == 0
    assert shop.exec("app", "sh", "-c", "echo $BUILD").text == "two\n"
    assert shop.status()["app"].digest == second
    out, err = capsys.readouterr()
    assert out == "Restarted app, shard-0-left, shard-0-right.\n"
    assert "The node's own copy of busybox:1.37.0 is used" in err
    assert "enclave-pull" not in lab.kubectl("-n", TEAM, "get", "pods")


def test_wait_follows_assertoors_verdict(shop, capsys):
    """The service stands in for assertoor, with answers in the shape of its API."""

    def answer(path, data):
        script = 'mkdir -p /data/api/v1/test_run; cat >"/data/api/v1/$0"'
        shop.exec("assertoor", "sh", "-c", script, path, stdin=json.dumps({"status": "OK", "data": data}))

    def verdict(*statuses, timeout="0"):
        answer("test_runs", [{"run_id": n, "name": f"test {n}", "status": s} for n, s in enumerate(statuses)])
        return main(["wait", NAME, "--for", "assertoor", "--timeout", timeout])

    answer("tests", [{"id": "first"}])
    assert verdict("success", timeout="20") == 1
    assert "It loaded only 1 of its 2 tests" in capsys.readouterr().err
    answer("tests", [{"id": "first"}, {"id": "second"}])
    assert verdict(timeout="1.5") == verdict("success", "running", timeout="1.5") == 124
    assert verdict("success", "skipped", timeout="20") == 0
    assert verdict("aborted") == 1
    answer("test_run/1", {"tasks": [{"title": "Finality", "result": "failure", "result_error": "timed out"}]})
    assert verdict("pending", "failure") == 1
    assert "The test 'test 1' failed. Finality: timed out." in capsys.readouterr().err


def test_tune_measures_with_edit_alone_and_agrees_with_the_kubelet(shop, lab, program, capsys):
    assert main(["tune", str(program), "--seconds", "3", "--json"]) == 0
    tuning = json.loads(capsys.readouterr().out)
    busy = tuning["usage"]["shard-0-right"]
    assert busy["source"] == "cgroup" and 50 < busy["millicores"] < 250
    assert tuning["usage"]["web"]["millicores"] < 25
    assert [(each["service"], each["field"]) for each in tuning["changes"]] == [("shard-0-right", "cpu")]

    admin = Cluster.connect(lab.kubeconfig)
    web = [part for part in read_parts(admin, shop.record) if part.name == "web"]
    usage = lab.eventually(
        lambda: (found := measure(admin, web, 0.1, print)["web"]).source == "kubelet" and found
    )
    assert abs(usage.memory - tuning["usage"]["web"]["memory"]) < 4 * 2**20

    capsys.readouterr()
    assert main(["plan", str(program)]) == 0
    out = capsys.readouterr().out
    assert "shop.tuned.toml sizes 1 of 6 services" in out and "Restarts: shard-0\n" in out
