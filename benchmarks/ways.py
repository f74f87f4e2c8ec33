"""The ways to deploy the same objects. Each step ends when every pod is ready, or the namespace is gone."""

import json
import shutil
import sys
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import ENCLAVE, run
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.readiness import wait_until_ready
from enclave_sdk.model import labels
from enclave_sdk.model.labels import Manifest
from enclave_sdk.render.documents import to_yaml
from enclave_sdk.sandbox import Sandbox, binaries, helm

NAME = "bench"


@dataclass(frozen=True)
class Version:
    """One state of the devnet: as a user's program, and as the objects that it renders to."""

    program: Path
    objects: list[Manifest]


class Way(ABC):
    def __init__(self, box: Sandbox, folder: Path) -> None:
        self.folder = folder
        self.cluster = Cluster.connect(box.kubeconfig)
        self.kubectl = binaries.install(*binaries.KUBERNETES) / "kubectl"
        self.env = {"KUBECONFIG": str(box.kubeconfig), "XDG_STATE_HOME": str(folder / "state")}

    @abstractmethod
    def up(self, version: Version) -> float: ...

    def down(self) -> float:
        return run(self.kubectl, "delete", "namespace", NAME, env=self.env).seconds

    def until_ready(self, version: Version, *command: str | Path) -> float:
        """Tools that do not wait get our own watch, and are not charged for starting it."""
        began = time.perf_counter()
        run(*command, env=self.env)
        wait_until_ready(
            self.cluster, [each for each in version.objects if each["kind"] == "StatefulSet"], 600
        )
        return time.perf_counter() - began


class EnclaveUp(Way):
    def up(self, version: Version) -> float:
        return run(ENCLAVE, "up", version.program, "--yes", env=self.env).seconds

    def down(self) -> float:
        return run(ENCLAVE, "down", NAME, "--yes", env=self.env).seconds


class EnclaveUpCold(EnclaveUp):
    def __init__(self, box: Sandbox, folder: Path) -> None:
        super().__init__(box, folder)
        self.env["XDG_CACHE_HOME"] = str(folder / "cache")


class Kubectl(Way):
    def up(self, version: Version) -> float:
        path = self.folder / "objects.yaml"
        path.write_text(to_yaml(version.objects))
        return self.until_ready(version, self.kubectl, "apply", "--server-side", "-f", path)


class Helm(Way):
    """A release holds 1 MiB, so genesis and keys are applied beforehand, at no charge."""

    def up(self, version: Version) -> float:
        outside = [
            each
            for each in version.objects
            if each["kind"] == "Namespace" or labels.label(each, labels.FOLDER)
        ]
        for manifest in outside:
            self.cluster.apply(manifest)
        chart = self.folder / "chart"
        (chart / "templates").mkdir(parents=True, exist_ok=True)
        (chart / "Chart.yaml").write_text(f"apiVersion: v2\nname: {NAME}\nversion: 1.0.0\n")
        (chart / "templates" / "all.yaml").write_text(
            to_yaml(each for each in version.objects if each not in outside)
        )
        return self.until_ready(version, helm(), "upgrade", "--install", NAME, chart, "--namespace", NAME)


class Component(Way):
    def __init__(self, box: Sandbox, folder: Path) -> None:
        super().__init__(box, folder)
        self.env |= {
            "PULUMI_BACKEND_URL": folder.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": NAME,
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_PYTHON_CMD": sys.executable,
            "PULUMI_STACK": NAME,
        }
        (folder / "Pulumi.yaml").write_text(f"name: {NAME}\nruntime: python\n")
        self.pulumi("stack", "init", NAME, "--no-select")

    def pulumi(self, *arguments: str) -> float:
        return run("pulumi", "--non-interactive", *arguments, env=self.env, cwd=self.folder).seconds

    def up(self, version: Version) -> float:
        shutil.copy(version.program, self.folder / "__main__.py")
        return self.pulumi("up", "--yes")

    def down(self) -> float:
        return self.pulumi("destroy", "--yes")


class PlainPulumi(Component):
    def up(self, version: Version) -> float:
        shutil.copy(Path(__file__).with_name("plain_program.py"), self.folder / "__main__.py")
        (self.folder / "objects.json").write_text(json.dumps(version.objects))
        return self.pulumi("up", "--yes")


WAYS: dict[str, type[Way]] = {
    "enclave": EnclaveUp,
    "enclave-cold": EnclaveUpCold,
    "component": Component,
    "kubectl": Kubectl,
    "helm": Helm,
    "plain": PlainPulumi,
}
