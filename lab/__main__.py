"""`python -m lab [--nodes N] [-- COMMAND]`: runs COMMAND in a new lab, or holds one open."""

import argparse
import fcntl
import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from enclave_sdk.sandbox import binaries
from lab import host, images

# The lab's processes, links and mounts exist only in these namespaces, which die with this process.
_ISOLATED = (
    "setpriv",
    "--pdeathsig=KILL",
    "unshare",
    "--net",
    "--mount",
    "--pid",
    "--mount-proc",
    "--kill-child",
)


def prepare() -> list[images.Image]:
    """Install and build everything, while there is still a network."""
    images.CACHE.mkdir(parents=True, exist_ok=True)
    with (images.CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        host.install_packages()
        binaries.install(host.COREDNS)
        return images.build()


def settings(folder: Path) -> dict[str, str]:
    programs = [binaries.install(*binaries.KUBERNETES), Path(sys.executable).parent]
    return {
        "KUBECONFIG": str(folder / "kubeconfig"),
        "ENCLAVE_LAB": str(folder),
        "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
        "NO_PROXY": "*",
        "UV_NO_SYNC": "1",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
    }


def write_entrance(folder: Path, process: int) -> None:
    namespaces = f"--target={process} --net --mount --pid=/proc/{process}/ns/pid_for_children"
    variables = shlex.join(f"{name}={value}" for name, value in settings(folder).items())
    script = folder / "enter"
    script.write_text(
        '#!/bin/sh\n[ $# -gt 0 ] || set -- "${SHELL:-sh}"\n'
        f'exec nsenter {namespaces} env --chdir="$PWD" {variables} "$@"\n'
    )
    script.chmod(0o700)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m lab", description=__doc__)
    parser.add_argument("--nodes", type=int, default=2, choices=range(1, 10), metavar="N")
    parser.add_argument("command", nargs="*")
    options = parser.parse_args()
    if sys.platform != "linux" or os.geteuid():
        sys.exit("The lab runs real kubelets, so it needs root on Linux.")
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))

    built = prepare()
    with host.workspace() as folder:
        with (folder / "images.tar").open("wb") as archive:
            images.write_archive(built, images.product_names(), archive)
        hub = [sys.executable, "-m", "lab.hub", str(folder), str(options.nodes), *options.command]
        with subprocess.Popen([*_ISOLATED, *hub], env=os.environ | settings(folder)) as lab:
            try:
                write_entrance(folder, lab.pid)
                return lab.wait()
            except KeyboardInterrupt:
                with suppress(subprocess.TimeoutExpired):  # The command has had the Ctrl-C too.
                    lab.wait(10)
                return 130
            finally:
                lab.kill()


if __name__ == "__main__":
    sys.exit(main())
