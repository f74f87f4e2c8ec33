"""What earlier releases stored: it opens, and nothing in it is replaced."""

import gzip
import json
from pathlib import Path

import platformdirs
import pytest

from enclave_sdk import Cluster, EnclaveError, Service, down, plan, up
from enclave_sdk.cli.loading import load
from enclave_sdk.cluster import record
from tests.stack.support import everything, has_namespace

STORED = sorted((Path(__file__).parents[1] / "formats").glob("release-*/*.json.gz"))


def restore(path, box):
    cluster = Cluster.connect()
    text = gzip.decompress(path.read_bytes()).decode()
    stored = json.loads(
        text.replace("KUBECONFIG_PATH", str(box.kubeconfig)).replace("SERVER_URL", cluster.server)
    )
    for manifest in stored["objects"]:
        # What the first cluster assigned means nothing in this one.
        kept = {
            key: value
            for key, value in manifest["metadata"].items()
            if key in ("name", "namespace", "labels")
        }
        notes = manifest["metadata"].get("annotations", {})
        kept["annotations"] = {key: value for key, value in notes.items() if "kubernetes.io/" not in key}
        spec = manifest.get("spec", {})
        for field in ("clusterIP", "clusterIPs", "volumeName"):
            spec.pop(field, None)
        if manifest["kind"] == "Job":
            del spec["selector"]
            marks = spec["template"]["metadata"]["labels"]
            spec["template"]["metadata"]["labels"] = {
                key: marks[key] for key in marks if "enclave-sdk/" in key
            }
        cluster.apply(manifest | {"metadata": kept, "status": {}} if spec else manifest | {"metadata": kept})
    for name, content in stored["state"].items():
        file = platformdirs.user_state_path("enclave-sdk") / "stacks" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)


@pytest.fixture(scope="module")
def box(module_sandbox, pulumi_tools):
    return module_sandbox("2x8cpu/32Gi")


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_enclave_of_an_earlier_release_is_untouched_and_can_be_changed(box, path):
    restore(path, box)
    blueprint = load(path.with_name(path.name.replace(".json.gz", ".py")))
    assert not plan(blueprint).changes
    up(blueprint)
    before = {
        key: (each["metadata"]["uid"], each.get("data"))
        for key, each in everything(box, blueprint.name).items()
    }

    up(blueprint.replace(services=[Service(name="added", image="added:1")]))
    after = {
        key: (each["metadata"]["uid"], each.get("data"))
        for key, each in everything(box, blueprint.name).items()
    }
    assert after.keys() - before.keys() == {("statefulsets", "added"), ("pods", "added-0")}
    assert {key for key in before if before[key] != after[key]} <= {("secrets", f"{blueprint.name}.record")}
    down(blueprint.name)
    assert not has_namespace(box, blueprint.name)


def test_there_are_stored_enclaves():
    assert len(STORED) >= 2


def test_a_record_of_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(record, "FORMAT", record.FORMAT + 1)
        secret = record.Record("e", "e", "owner").secret()
    with pytest.raises(EnclaveError, match="Upgrade enclave-sdk"):
        record.Record.from_secret(secret)
