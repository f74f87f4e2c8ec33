"""However its parent ends, a sandbox leaves no process and no file."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.sandbox import Sandbox, binaries

WHOLE_SANDBOX = """
import time
from enclave_sdk.sandbox import Sandbox

with Sandbox("1x4cpu/8Gi") as box:
    try:
        print(box.kubeconfig.parent, flush=True)
        time.sleep(120)
    except KeyboardInterrupt:
        print(box.kubectl("get", "nodes", "--output=name"))
"""
ONE_SERVER = """
import time
from enclave_sdk.sandbox.processes import Processes

processes = Processes()
processes.start("server", "sleep", "120")
print(processes.folder, flush=True)
time.sleep(120)
"""


def living():
    """Each process that has not ended, with its parent."""
    rows = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True).splitlines()
    return {int(pid): int(parent) for pid, parent, state in map(str.split, rows) if state[0] != "Z"}


@pytest.mark.usefixtures("kubernetes_tools")
@pytest.mark.parametrize(
    ("program", "servers", "ending", "last_words"),
    [
        (WHOLE_SANDBOX, 4, signal.SIGINT, "node/node-1"),
        (WHOLE_SANDBOX, 4, signal.SIGKILL, ""),
        (ONE_SERVER, 1, signal.SIGTERM, ""),
        (ONE_SERVER, 1, signal.SIGHUP, ""),
    ],
    ids=["Ctrl-C", "SIGKILL", "SIGTERM", "SIGHUP"],
)
def test_nothing_is_left(program, servers, ending, last_words):
    # A background job inherits SIGINT ignored, unlike a program in a terminal.
    program = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{program}"
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, text=True, process_group=0
    ) as parent:
        folder = Path(parent.stdout.readline().strip())
        children = {pid for pid, its_parent in living().items() if its_parent == parent.pid}
        assert len(children) == servers + 1
        assert folder.stat().st_mode & 0o777 == 0o700
        os.killpg(parent.pid, ending)  # To the whole group, as a terminal sends it.
        assert parent.stdout.read().strip() == last_words

    deadline = time.monotonic() + 30
    while children & set(living()) or folder.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.usefixtures("kubernetes_tools")
def test_a_server_that_fails_to_start_is_quoted_and_cleaned_up(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with (
        pytest.raises(EnclaveError, match="unknown flag: --no-such"),
        Sandbox(api_server_flags=["--no-such"]),
    ):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(EnclaveError, match="`sandbox` extra"):
        binaries.install("etcd")
