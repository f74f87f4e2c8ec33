"""Killed and concurrent runs of the real command."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import platformdirs
import pytest

from enclave_sdk import EnclaveError, down, plan, up
from enclave_sdk.cli.loading import load
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.lease import writing
from enclave_sdk.cluster.record import Record
from tests.stack.support import has_namespace, items, uids

pytestmark = pytest.mark.usefixtures("pulumi_tools")

PROGRAM = """
from enclave_sdk import deploy
from enclave_sdk.ethereum import Consensus, Devnet, Network, Participant

cl = Consensus("lighthouse", image="beacon:{tag}", env={env})
network = Network(preset="minimal", keys_per_node=32)
participants = [Participant(cl=cl, count={count}, supernode=True)]
deploy(Devnet(name="{name}", network=network, participants=participants))
"""


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox("3x64cpu/256Gi")


def write(folder, name, tag="a", count=4):
    path = folder / f"{name}-{tag}.py"
    path.write_text(PROGRAM.format(name=name, tag=tag, count=count, env={tag.upper(): "1"}))
    return path


def start(*arguments):
    command = [sys.executable, "-m", "enclave_sdk", *map(str, arguments), "--yes"]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )


def interrupt(process, rng, stage):
    """Signal the run at a random moment after it reports `stage`, so that a slow start wastes no kill."""
    assert any(line.startswith(stage) for line in process.stdout)
    time.sleep(rng.uniform(0, 1.2))
    how = rng.choice(["interrupt", "kill all", "kill all", "kill only the command"])
    if how == "kill only the command":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT if how == "interrupt" else signal.SIGKILL)
    process.wait()
    if how == "interrupt":
        assert "Traceback" not in process.stdout.read()
    process.stdout.close()
    if how == "kill all" and rng.random() < 0.4:
        shutil.rmtree(platformdirs.user_state_path("enclave-sdk"), ignore_errors=True)


def genesis(box, name):
    return {
        key: each["binaryData"] for key, each in items(box, "configmaps", name, "enclave-sdk/folder").items()
    }


def assert_converged(box, name, program):
    proposal = plan(load(program))
    assert not proposal.changes
    pods = items(box, "pods", name)
    assert {pod[:-2] for pod in pods} == proposal.plan.nodes.keys()
    for pod in pods.values():
        container = pod["spec"]["containers"][0]
        if container["name"].startswith("cl-"):
            variables = {each["name"] for each in container["env"]}
            assert (container["image"], "A" in variables, "B" in variables) == ("beacon:a", True, False)


@pytest.mark.parametrize("seed", range(8))
def test_a_killed_first_up_converges(box, tmp_path, seed):
    name, rng = f"create-{seed}", random.Random(seed)
    program = write(tmp_path, name)
    interrupt(start("up", program), rng, rng.choice(["Making files", "Applying", "Applying"]))
    record, begun = Record.read(Cluster.connect(), name, name), genesis(box, name)
    deployment = up(load(program))
    assert_converged(box, name, program)
    assert begun.items() <= genesis(box, name).items()
    assert record is None or record.outputs == deployment.outputs
    box.kubectl("delete", "namespace", name, "--wait=false")


def test_killed_updates_can_be_taken_back(box, tmp_path):
    before, after = write(tmp_path, "update"), write(tmp_path, "update", "b", count=6)
    up(load(before))
    first = genesis(box, "update"), uids(box, "persistentvolumeclaims", "update")
    for seed in range(8, 16):
        interrupt(start("up", after), random.Random(seed), "Applying")
        up(load(before), discard=["pair-*"])
        assert_converged(box, "update", before)
        assert (genesis(box, "update"), uids(box, "persistentvolumeclaims", "update")) == first


@pytest.mark.parametrize("seed", range(16, 20))
def test_a_killed_down_is_finished_by_the_next_run(box, tmp_path, seed):
    name = f"remove-{seed}"
    program = write(tmp_path, name, count=2)
    up(load(program))
    interrupt(start("down", name), random.Random(seed), "Removing")
    if seed % 2:
        up(load(program))
        assert_converged(box, name, program)
    else:
        down(name)
        assert not has_namespace(box, name)


def test_two_ups_at_once_leave_one_sound_enclave(box, tmp_path):
    program = write(tmp_path, "race")
    runs = [start("up", program) for _ in range(2)]
    said = [run.communicate()[0] for run in runs]
    assert 0 in [run.returncode for run in runs], said
    assert "Traceback" not in "".join(said)
    assert_converged(box, "race", program)


def test_a_run_that_planned_on_an_old_record_or_meets_a_live_one_stops(box, tmp_path):
    cluster, blueprint = Cluster.connect(), load(write(tmp_path, "lease", count=2))
    up(blueprint)
    read = Record.read(cluster, "lease", "lease")
    with writing(cluster, read):
        for attempt in (lambda: up(blueprint), lambda: down("lease")):
            with pytest.raises(EnclaveError, match=f"Process {os.getpid()} on .* is changing"):
                attempt()
    with pytest.raises(EnclaveError, match="Another run changed"), writing(cluster, read):
        pass
    up(blueprint)
