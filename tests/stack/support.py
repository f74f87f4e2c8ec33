"""What the stack tests share: reading the cluster, and running plain Pulumi."""

import json
import os
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

KINDS = {
    "statefulsets": "/apis/apps/v1",
    "jobs": "/apis/batch/v1",
    "pods": "/api/v1",
    "services": "/api/v1",
    "configmaps": "/api/v1",
    "secrets": "/api/v1",
    "persistentvolumeclaims": "/api/v1",
}


def items(box, plural, namespace, selector="enclave-sdk/enclave"):
    found = box.api.get(f"{KINDS[plural]}/namespaces/{namespace}/{plural}?labelSelector={selector}")
    return {each["metadata"]["name"]: each for each in found["items"]}


def everything(box, namespace):
    return {(plural, name): each for plural in KINDS for name, each in items(box, plural, namespace).items()}


def uids(box, plural, namespace):
    return {name: each["metadata"]["uid"] for name, each in items(box, plural, namespace).items()}


def changed(before, after):
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def has_namespace(box, name):
    return bool(box.api.get(f"/api/v1/namespaces/{name}"))


def pairs_per_node(box, namespace):
    """How many pairs each node has, most first. Fails if a pair is split."""
    pods = items(box, "pods", namespace, "enclave-sdk/pair").values()
    homes = {(pod["metadata"]["labels"]["enclave-sdk/pair"], pod["spec"]["nodeName"]) for pod in pods}
    assert len(homes) == len({pair for pair, _ in homes})
    return sorted(Counter(node for _, node in homes).values(), reverse=True)


class Project:
    """A Pulumi project with a file backend, driven through the `pulumi` command."""

    def __init__(self, state, folder=None, stack="test"):
        self.state = Path(state)
        self.state.mkdir(exist_ok=True)
        self.folder, self.stack = folder or self.state, stack
        if folder is None:
            (self.folder / "Pulumi.yaml").write_text("name: project\nruntime: python\n")
        self.pulumi("stack", "init", stack, "--no-select")

    def write(self, program):
        (self.folder / "__main__.py").write_text(textwrap.dedent(program))
        return self

    def pulumi(self, *arguments, fails=False):
        environment = os.environ | {
            "PULUMI_BACKEND_URL": self.state.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "test",
            "PULUMI_STACK": self.stack,
            "PULUMI_PYTHON_CMD": sys.executable,
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        command = ["pulumi", "--non-interactive", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=300
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
        return done.stdout + done.stderr if fails else done.stdout

    def up(self, *arguments, **options):
        return self.pulumi("up", "--yes", "--skip-preview", *arguments, **options)

    def destroy(self):
        return self.pulumi("destroy", "--yes", "--skip-preview")

    def outputs(self):
        return json.loads(self.pulumi("stack", "output", "--json"))

    def preview_steps(self):
        return json.loads(self.pulumi("preview", "--json"))["steps"]

    def stored(self):
        return "".join(path.read_text() for path in self.state.glob(".pulumi/**/*") if path.is_file())
