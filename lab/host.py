"""What the lab needs from the machine, and the two things it leaves there: a folder and cgroups."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

CNI_PLUGINS = Path("/usr/lib/cni")
COREDNS = "coredns>=1.8.4"

_PREFIX = "enclave-lab-"
_CGROUPS = Path("/sys/fs/cgroup")
_PACKAGES = {
    "containerd": "containerd",
    "runc": "runc",
    "g++": "g++",
    "ip": "iproute2",
    "iptables": "iptables",
    "conntrack": "conntrack",
    str(CNI_PLUGINS / "bridge"): "containernetworking-plugins",
}


def run(*command: str | Path, cwd: Path | None = None) -> None:
    """Run `command`, showing only its errors."""
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL)


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


@cache
def _update_apt() -> None:
    run("apt-get", "-qq", "update")


def apt(*arguments: str, cwd: Path | None = None) -> None:
    if not shutil.which("apt-get"):
        sys.exit(f"The lab needs Debian or Ubuntu, to run: apt-get {' '.join(arguments)}")
    _update_apt()
    run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-y", *arguments, cwd=cwd)


def install_packages() -> None:
    if missing := [package for program, package in _PACKAGES.items() if not shutil.which(program)]:
        say(f"installing {', '.join(missing)}")
        apt("install", "--no-install-recommends", *missing)


def _hierarchies() -> list[Path]:
    is_unified = (_CGROUPS / "cgroup.controllers").exists()
    return [_CGROUPS] if is_unified else [path for path in _CGROUPS.iterdir() if not path.is_symlink()]


def make_cgroup(name: str) -> None:
    """Create the cgroup `name`, whose parent exists, in every hierarchy."""
    for hierarchy in _hierarchies():
        group = hierarchy / name
        group.mkdir()
        if hierarchy == _CGROUPS:
            controllers = (group / "cgroup.controllers").read_text().split()
            (group / "cgroup.subtree_control").write_text(" ".join(f"+{each}" for each in controllers))
        elif hierarchy.name == "cpuset":  # A new one has no CPU to run on.
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (group / setting).write_text((group.parent / setting).read_text())


@contextmanager
def workspace() -> Iterator[Path]:
    """A folder for one lab, and a cgroup of the same name. Also clears up after labs that were killed."""
    for script in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/enter"):
        with suppress(BlockingIOError, FileNotFoundError), _locked(script.parent, fcntl.LOCK_NB):
            _remove(script.parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    with _locked(folder):
        try:
            make_cgroup(folder.name)
            yield folder
        finally:
            _remove(folder)


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


def _remove(folder: Path) -> None:
    deadline = time.monotonic() + 30
    for root in (hierarchy / folder.name for hierarchy in _hierarchies()):
        while root.exists() and time.monotonic() < deadline:  # Busy until its last process is gone.
            try:
                for group, _, _ in os.walk(root, topdown=False):
                    Path(group).rmdir()
            except OSError:
                time.sleep(0.1)
    shutil.rmtree(folder)
