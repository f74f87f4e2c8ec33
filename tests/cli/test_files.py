"""What `enclave plan | render | up` make of a user's program."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from enclave_sdk.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
GOOD = "from enclave_sdk import *\ndeploy(Enclave(name='e', services=[Service(name='a', image='x:1'{})]))\n"


@pytest.fixture
def run(capfd, tmp_path):
    def run(program, command="plan", *options):
        path = tmp_path / "program.py"
        path.write_bytes(program if isinstance(program, bytes) else program.encode())
        return main([command, str(path), *(options or ("--cluster", "2x4cpu/16Gi"))]), *capfd.readouterr()

    return run


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_every_example_plans_and_renders_with_no_pulumi(example, capfd, monkeypatch):
    monkeypatch.setenv("PATH", "")
    own = EXAMPLES / "clusters" / f"{example.stem}.yaml"
    cluster = ["--cluster", str(own if own.exists() else EXAMPLES / "clusters" / "two_nodes.yaml")]
    assert main(["plan", str(example), "--json", *cluster]) == 0
    planned = json.loads(capfd.readouterr().out)["placement"]
    assert main(["render", str(example), *cluster]) == 0
    objects = yaml.load_all(capfd.readouterr().out, yaml.CSafeLoader)
    assert {
        each["metadata"]["name"] for each in objects if each["kind"] in ("StatefulSet", "Job")
    } == planned.keys()


@pytest.mark.parametrize(
    ("program", "said"),
    [
        (GOOD.format(", prots={}, size='big'"), "2 problems"),
        ("x = 1\ny = (", "program.py:2: SyntaxError"),
        ("import os\nos.environ['NO_SUCH_VARIABLE']", "program.py:2: KeyError"),
        ("x = 1", "calls `deploy` 0 times"),
        ("raise SystemExit", "calls `deploy` 0 times"),
        (GOOD.format("") + "raise SystemExit('Set TOKEN.')", "program.py:3: SystemExit: Set TOKEN."),
        (GOOD.format("") * 2, "calls `deploy` 2 times"),
        ("from enclave_sdk import deploy\ndeploy('e')", "A str cannot be deployed"),
        (GOOD.format("").strip() + ".endpoints", "only inside a Pulumi program"),
    ],
)
def test_a_faulty_program_gets_a_message(run, program, said):
    code, out, err = run(program)
    assert (code, out) == (1, "")
    assert said in err


@pytest.mark.parametrize(
    "program",
    [
        "import pulumi_kubernetes as k\nk.core.v1.ConfigMap('c')\n" + GOOD.format(""),
        GOOD.format("") + "import pulumi_kubernetes as k\nk.core.v1.ConfigMap('c')\n",
        "import pulumi\n" + GOOD.format(", args=[pulumi.Output.from_input('a')]"),
    ],
)
def test_a_program_that_needs_pulumi_is_sent_there(tmp_path, program):
    (tmp_path / "program.py").write_text(program)
    command = [sys.executable, "-m", "enclave_sdk", "plan", "program.py", "--cluster", "1x4cpu/8Gi"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("Run this file with `pulumi up`, or keep only the enclave in it.\n")


def test_a_program_runs_in_its_own_folder_and_its_prints_stay_out_of_the_yaml(run, tmp_path):
    (tmp_path / "app.conf").write_text("from a file")
    (tmp_path / "neighbour_module.py").write_text(
        "from pathlib import Path\nFILES = {'/a': Path('app.conf')}"
    )
    folder = "Folder(name='f', make=lambda: {'a': FILES['/a'].read_bytes()})"
    program = "from neighbour_module import FILES\nprint('chatter: [')\n"
    program += GOOD.format(f", files=FILES | {{'/b': {folder}}}")
    code, out, err = run(
        b"\xef\xbb\xbf" + program.replace("\n", "\r\n").encode(), "render", "--name", "other"
    )
    assert code == 0
    found = {each["kind"]: each for each in yaml.safe_load_all(out)}
    assert list(found["ConfigMap"]["data"].values()) == ["from a file"]
    assert found["Namespace"]["metadata"]["name"] == "other"
    assert "chatter" in err
    assert "Secrets in the clear" in err


def test_a_program_may_be_written_as_a_script(run, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["enclave", "plan", "program.py"])
    program = "import argparse, sys\nargparse.ArgumentParser().parse_args()\n"
    code, out, _ = run(
        program + GOOD.format(", size='huge'") + "sys.exit(0)", "plan", "--cluster", "1x1cpu/1Gi"
    )
    assert (code, "It does not fit." in out) == (1, True)
    assert sys.argv == ["enclave", "plan", "program.py"]


@pytest.mark.parametrize("nodes", ["2x4cpus/16Gi", "2 x 4 CPU / 16GiB"])
def test_nodes_are_described_as_people_type_them(run, nodes):
    assert "It fits, on 1 of 2 nodes." in run(GOOD.format(""), "plan", "--cluster", nodes)[1]


def test_what_does_not_fit_is_refused_until_it_is_scaled_down(run):
    program = GOOD.format(", size='huge'")
    for command in ("plan", "render"):
        code, out, err = run(program, command, "--cluster", "1x2cpu/8Gi")
        assert code == 1
        assert "16Gi" in out + err
        assert "kind:" not in out
    assert run(program, "plan", "--cluster", "1x2cpu/8Gi", "--scale", "0.5")[0] == 0


def test_an_unreachable_cluster_is_a_message(run, tmp_path):
    assert "no file at" in run(GOOD.format(""), "up", "--yes")[2]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{closed.getsockname()[1]}"
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": server}}],
            "users": [{"name": "u", "user": {"token": "hunter2"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        code, _, err = run(GOOD.format(""), "up", "--yes", "--kubeconfig", str(tmp_path / "config"))
    assert code == 1
    assert f"c ({server}) cannot be reached" in err

    (tmp_path / "config").write_text("users:\n- token: hunter2: [")
    code, _, err = run(GOOD.format(""), "plan", "--kubeconfig", str(tmp_path / "config"))
    assert (code, "hunter2" in err, "kubectl config view" in err) == (1, False, True)


def test_up_asks_first_and_rehearse_shows_where_pods_land(run, sandbox, pulumi_tools):
    box = sandbox("1x4cpu/8Gi")
    code, _, err = run(GOOD.format(""), "up", "--no-wait")
    assert (code, "Pass --yes" in err) == (1, True)

    code, out, err = run(GOOD.format(""), "rehearse", "--copy")
    assert code == 0
    assert "node-1: a\n  1 of 1 pods are on their planned node." in out
    assert "No container runs here" in err
    assert not box.api.get("/api/v1/namespaces/e")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("placement=Placement(pools=[Pool(max_nodes=2, cpu=16, memory='64Gi')])", "no autoscaler"),
        ("scheduler_name='volcano', scale=0.1", "no scheduler named volcano"),
    ],
    ids=["autoscaler", "scheduler"],
)
def test_rehearse_does_not_wait_for_what_a_sandbox_lacks(run, kubernetes_tools, pulumi_tools, settings, said):
    program = GOOD.format(", size='huge'").replace("]))", f"], {settings}))")
    code, out, err = run(program, "rehearse", "--cluster", "1x2cpu/8Gi")
    assert (code, "e is applied" in out, said in err) == (0, True, True)
