"""Fixtures for tests that run inside the lab: `python -m lab -- pytest -m lab tests/lab`."""

import json
import os
import secrets
import subprocess
import time
from pathlib import Path

import pytest


class Lab:
    """The running lab. Pod IPs, ClusterIPs and `SERVICE.NAMESPACE` names all work from a test."""

    def __init__(self, folder):
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.nodes = [node["metadata"]["name"] for node in self.get("nodes")["items"]]

    def kubectl(self, *arguments, input=None):
        command = [
            "kubectl",
            f"--kubeconfig={self.kubeconfig}",
            f"--cache-dir={self.folder}/kubectl",
            *arguments,
        ]
        done = subprocess.run(command, input=input or "", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def apply(self, namespace, *objects):
        manifest = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("-n", namespace, "apply", "-f", "-", input=json.dumps(manifest))

    def usage(self, namespace):
        """The kubelets' `cpu` and `memory` figures, by pod and container name."""
        summaries = (
            self.kubectl("get", "--raw", f"/api/v1/nodes/{node}/proxy/stats/summary") for node in self.nodes
        )
        return {
            (pod["podRef"]["name"], container["name"]): container
            for summary in summaries
            for pod in json.loads(summary)["pods"]
            if pod["podRef"]["namespace"] == namespace
            for container in pod.get("containers") or []
        }

    def set_link(self, node, up):
        """Pull a node's network cable, or plug it in again. It turns NotReady after 30 s."""
        subprocess.run(["ip", "link", "set", node, "up" if up else "down"], check=True)

    @staticmethod
    def eventually(condition, seconds=60):
        """The first true result of `condition`, which may meanwhile fail to assert or to connect."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                result = condition()
                assert result, f"still false after {seconds} s"
                return result
            except (AssertionError, OSError):
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.5)


@pytest.fixture(scope="module", autouse=True)
def lab():
    if not (folder := os.environ.get("ENCLAVE_LAB")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Not in the lab: run `make e2e`.")
    running = Lab(Path(folder))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(running.kubeconfig))
        yield running


@pytest.fixture
def namespace(lab):
    name = f"test-{secrets.token_hex(3)}"
    lab.kubectl("create", "namespace", name)
    yield name
    lab.kubectl("delete", "namespace", name, "--wait=false")
