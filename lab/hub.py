"""The first process of the lab's namespaces. When it ends, the kernel ends every other one."""

import os
import shutil
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

from enclave_sdk.sandbox import volumes
from enclave_sdk.sandbox.api import Object
from enclave_sdk.sandbox.control_plane import ControlPlane
from lab import host, network
from lab.node import Node


def start_cluster(plane: ControlPlane, folder: Path, nodes: int) -> None:
    network.start_dns(plane)

    def create_volume(name: str) -> Object:
        (folder / "volumes" / name).mkdir(parents=True, exist_ok=True)
        return {"local": {"path": str(folder / "volumes" / name)}}

    volumes.Provisioner(plane.api, create_volume, lambda name: shutil.rmtree(folder / "volumes" / name, True))
    plane.api.call("POST", volumes.CLASSES, volumes.DEFAULT_CLASS)
    archive = folder / "images.tar"
    with ThreadPoolExecutor(nodes) as pool:
        list(pool.map(lambda number: Node(plane, folder, number).start(nodes, archive), range(1, nodes + 1)))
    archive.unlink()
    (folder / "kubeconfig").symlink_to(plane.kubeconfig)


def supervise(command: list[str]) -> int:
    """Run `command`, and meanwhile collect the orphans that the first process inherits."""
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the command.
    child = os.posix_spawnp(command[0], command, os.environ)
    while True:
        process, status = os.wait()
        if process == child:
            return os.waitstatus_to_exitcode(status)


def main(folder: Path, nodes: int, command: list[str]) -> NoReturn:
    started = time.monotonic()
    tempfile.tempdir = str(folder)
    network.make_hub(folder, nodes)
    with ControlPlane(
        address=network.HUB,
        api_server_flags=["--kubelet-preferred-address-types=InternalIP"],
        controller_flags=["--node-monitor-grace-period=30s"],
    ) as plane:
        start_cluster(plane, folder, nodes)
        host.say(f"{nodes} nodes ready in {time.monotonic() - started:.0f} s; logs are in {plane.folder}")
        if not command:
            host.say(f"run commands in it with `{folder}/enter [COMMAND]`; Ctrl-C ends it")
        os._exit(supervise(command or ["sleep", "inf"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
