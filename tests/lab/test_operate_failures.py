"""On real kubelets, `up` soon fails with the cause and the remedy, and `status` agrees."""

import stat
from base64 import b64decode

import pytest

from enclave_sdk import (
    Enclave,
    EnclaveError,
    ExistingSecret,
    GeneratedSecret,
    Probe,
    Resources,
    RunningEnclave,
    Service,
    TimedOut,
    down,
    up,
)
from enclave_sdk.cli import main

pytestmark = pytest.mark.lab

NAME = "failing"
HOG = "dd if=/dev/zero of=/dev/null bs=40M count=1 && exec httpd -f -p 8080"
CRASH = r"echo starting with $PW; printf '\033[31munknown flag --oops\033[0m\n'; sleep 1; exit 3"


def shell(name, script="exec sleep 9999", **more):
    more = {"image": "busybox:1.37.0", "size": "tiny", "stop_seconds": 0} | more
    return Service(name=name, command=["sh", "-c", script], **more)


BROKEN = {
    "hog": shell("hog", HOG, ports={"http": 8080}, resources=Resources(memory_limit="32Mi")),
    "typo": shell("typo", image="lab.invalid/busybox:3"),
    "crash": shell("crash", CRASH, env={"PW": GeneratedSecret("pw")}),
    "variable": shell("variable", env={"TOKEN": ExistingSecret("absent", "token")}),
    "mount": shell("mount", files={"/token": ExistingSecret("absent", "token")}),
    "slow": shell("slow", ready=Probe.exec("false")),
}
EXPECTED = {
    "hog": ("OOMKilled", "passed its memory limit of 32Mi", "enclave tune"),
    "typo": ("ImagePull", "lab.invalid/busybox:3 cannot be pulled", "Correct the image"),
    "crash": ("CrashLoopBackOff", "exited with code 3", "logs --previous"),
    "variable": ("CreateContainerConfigError", 'secret "absent" not found', "Create"),
    "mount": ("FailedMount", 'secret "absent" not found', "Create"),
}


@pytest.fixture(scope="module")
def failure(lab, pulumi_tools):
    """What the first `up` raised."""
    with pytest.raises(EnclaveError) as raised:
        up(Enclave(name=NAME, services=list(BROKEN.values())), timeout=90)
    yield raised.value
    down(NAME)


@pytest.fixture(scope="module")
def waits(failure):
    """What the readiness watch of `up` raises for each service alone."""
    enclave = RunningEnclave.find(NAME)

    def fail(name):
        with pytest.raises(EnclaveError) as raised:
            enclave.wait_ready(name, timeout=60)
        return raised.value

    return dict(zip(EXPECTED, enclave.cluster.concurrently(fail, EXPECTED), strict=True))


def test_up_does_not_wait_for_its_timeout(failure):
    assert not isinstance(failure, TimedOut)
    assert all(EXPECTED[each.field][1] in each.message for each in failure.problems)


@pytest.mark.parametrize("name", EXPECTED)
def test_the_cause_and_the_remedy_are_named_and_status_agrees(waits, name):
    reason, cause, remedy = EXPECTED[name]
    (problem,) = waits[name].problems
    assert not isinstance(waits[name], TimedOut)
    assert problem.field == name and reason in problem.message and cause in problem.message
    assert remedy in problem.remedy
    status = RunningEnclave.find(NAME).status()[name]
    assert reason in status.state and cause in status.trouble.message and remedy in status.trouble.remedy


def test_a_crash_loop_is_quoted_without_secrets_or_colours(waits, capsys):
    assert "\n    | starting with [secret]\n    | unknown flag --oops\n" in str(waits["crash"])
    assert main(["status", NAME]) == 0
    out = capsys.readouterr().out
    assert "    | unknown flag --oops\n" in out and "(exit 3, " in out and "(OOMKilled, " in out


def test_wait_tells_a_timeout_from_a_failure(waits):
    assert main(["wait", NAME, "slow", "--timeout", "1"]) == 124
    assert main(["wait", NAME, "hog"]) == 1


def test_a_dump_of_the_half_built_enclave_has_the_evidence_and_no_secret(waits, tmp_path):
    enclave, folder = RunningEnclave.find(NAME), tmp_path / "dump"
    assert main(["dump", NAME, str(folder)]) == 0
    files = {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.*")}
    assert "unknown flag" in files["logs/crash-0/crash.previous.log"]
    assert "Pod/mount-0 FailedMount" in files["events.txt"]
    assert "lab.invalid/busybox:3" in files["specs/statefulset/typo.json"]
    assert "starting with [secret]" in files["specs/pod/crash-0.json"]
    password = enclave.cluster.call("GET", f"/api/v1/namespaces/{NAME}/secrets/{NAME}-generated")["data"]
    for encoded in password.values():
        assert not any(encoded in text or b64decode(encoded).decode() in text for text in files.values())
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))} == {0o700, 0o600}
    assert "unknown flag" in list(enclave.logs("crash", previous=True))[-1].text


def test_a_first_crash_is_not_taken_for_readiness(waits):
    enclave = RunningEnclave.find(NAME)
    with pytest.raises(TimedOut):
        enclave.restart("crash", pull=False, timeout=6)


def test_a_corrected_image_and_a_tuned_limit_recover_unaided(waits, tmp_path):
    enclave, file = RunningEnclave.find(NAME), tmp_path / "sizes.toml"
    changes = enclave.tune(file, seconds=0.1).changes
    assert [(each.service, each.field, each.after) for each in changes] == [
        ("hog", "memory_limit", "64Mi"),
        ("hog", "memory", "64Mi"),
    ]
    fixed = [BROKEN["hog"], BROKEN["typo"].replace(image="lab.invalid/busybox:2")]
    up(Enclave(name=NAME, services=fixed, tuned=file), timeout=90)
    assert [(each.state, each.restarts) for each in enclave.status().services] == [("Ready", 0)] * 2
