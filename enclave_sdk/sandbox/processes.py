"""Servers that cannot outlive their parent, however it ends."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from enclave_sdk.model.errors import EnclaveError

# The guard leads the servers' process group. Its input is a pipe that only the parent holds open,
# so it sees the end of the file even when the parent is killed outright.
_GUARD = """
import os, shutil, signal, sys, time
for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
    signal.signal(number, signal.SIG_IGN)
sys.stdin.read()
group = os.getpid()
if os.fork():
    signal.pause()
os.setsid()
os.killpg(group, signal.SIGKILL)
time.sleep(0.2)
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


class Processes:
    """A private folder and a group of servers that work in it.

    The group is not the terminal's, so Ctrl-C reaches only the parent, which can still use the
    servers while it cleans up.
    """

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="enclave-sandbox-"))
        self._servers: dict[str, subprocess.Popen[bytes]] = {}
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARD, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def start(self, name: str, *command: str | Path) -> int:
        """Run `command` in the folder, with its output in `name`.log. Returns its process id."""
        # Settings meant for the user's own cluster or proxy must not steer these servers.
        environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(self.folder), "GOGC": "200"}
        with (self.folder / f"{name}.log").open("ab") as log:
            self._servers[name] = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._guard.pid,
            )
        return self._servers[name].pid

    def check(self) -> None:
        """Raise if a server has stopped, with the end of its log."""
        for name, server in self._servers.items():
            if server.poll() is not None:
                log = (self.folder / f"{name}.log").read_text(errors="replace").splitlines()[-10:]
                raise EnclaveError.of("sandbox", "\n".join([f"{name} stopped. Its last lines:", *log]))

    def close(self) -> None:
        if self._guard.returncode is not None:
            return
        # Their state is about to be deleted, so a graceful stop would only cost time.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        for server in self._servers.values():
            server.wait()
        self._guard.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)
