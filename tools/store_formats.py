"""Stores what this release leaves behind, for later releases to open: `python -m tools.store_formats FOLDER`.

FOLDER holds the programs. Run it once, for a new format, and never again for a released one.
"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

from enclave_sdk import Cluster, up
from enclave_sdk.cli.loading import load
from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.inventory import list_objects
from enclave_sdk.model import labels
from enclave_sdk.sandbox import Sandbox
from enclave_sdk.stack.state import PROJECT, STACK, LocalState

NODES = "2x8cpu/32Gi"


def store(program: Path, box: Sandbox) -> None:
    cluster = Cluster.connect(box.kubeconfig)
    name = up(load(program), cluster).name
    objects = [
        cluster.get(kinds.NAMESPACE, name),
        *list_objects(cluster, name, kinds.RENDERED, labels.ENCLAVE).values(),
    ]
    [state] = LocalState.named(name)
    files = {
        path.relative_to(state.folder.parent).as_posix(): path.read_text()
        for path in state.folder.rglob("*")
        if path.suffix in (".json", ".yaml")
    }
    checkpoint = f"{state.folder.name}/.pulumi/stacks/{PROJECT}/{STACK}.json"
    for resource in state.resources:
        # These name files of the machine that ran this.
        resource.pop("sourcePosition", None)
        resource.pop("stackTrace", None)
    files[checkpoint] = json.dumps(state.checkpoint)
    text = json.dumps({"objects": objects, "state": files})
    text = text.replace(str(box.kubeconfig), "KUBECONFIG_PATH").replace(cluster.server, "SERVER_URL")
    program.with_suffix(".json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    with Sandbox(NODES) as sandbox, tempfile.TemporaryDirectory() as state_home:
        os.environ["XDG_STATE_HOME"] = state_home
        for each in sorted(Path(sys.argv[1]).glob("*.py")):
            store(each, sandbox)
