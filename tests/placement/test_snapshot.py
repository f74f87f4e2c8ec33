import json

import pytest
import yaml

from enclave_sdk.cluster.snapshot import Snapshot, read_snapshot
from enclave_sdk.model import EnclaveError
from tests.placement.builders import Planned, enclave, item, nodes, pairs, resident, storage_class
from tests.placement.cases import RandomCase

ITEMS = [*nodes("2x8cpu/32Gi"), resident("web", "node-1", "1")]
LIST = {"apiVersion": "v1", "kind": "List", "items": ITEMS}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [json.dumps(LIST, indent=4), json.dumps(ITEMS), yaml.safe_dump(LIST), yaml.safe_dump_all([*ITEMS, None])],
    ids=["json", "array", "yaml", "documents"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (path := tmp_path / "cluster").write_text(text, encoding, newline="\r\n")
    assert read_snapshot(path).items == ITEMS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no nodes"),
        (json.dumps(LIST)[:-20], "EOF"),
        ("NAME     STATUS\nnode-1   Ready\n", "plain text"),
        ("items:\n- kind: Node\n  metadata: [", "line 4"),
        ("items:\n- metadata: {name: a}", "no kind"),
        (json.dumps(ITEMS[2]), "no nodes"),
        ("kind: pod\nmetadata: {name: a}", "'pod' is not a kind"),
        ("kind: Node\nmetadata: {name: a, labels: {gpu: true}}", "needs quotes"),
        (yaml.safe_dump({"apiVersion": "v1", "items": ITEMS[2:]}) + yaml.safe_dump(LIST), "several lists"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (path := tmp_path / "cluster").write_text(text)
    with pytest.raises(EnclaveError, match=f"{cause}.*kubectl get nodes,pods"):
        read_snapshot(path)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (item("Node", "a", status={"allocatable": {"cpu": "lots"}}), "Node a .*'lots' is not a quantity"),
        (item("Node", "a"), "Node a .*it has no 'status'"),
        (item("Pod", "b"), "Pod b .*it has no 'spec'"),
        (item("StorageClass", "c"), "StorageClass c .*it has no 'provisioner'"),
        (item("PersistentVolume", "d"), "PersistentVolume d .*it has no 'spec'"),
    ],
)
def test_a_broken_object_is_named(tmp_path, broken, cause):
    (path := tmp_path / "cluster").write_text(json.dumps([*ITEMS, broken]))
    with pytest.raises(EnclaveError, match=cause):
        Planned(enclave(pairs(1)), read_snapshot(path))


def test_unknown_differs_from_none_even_after_redaction():
    for snapshot, has_storage in (
        (Snapshot(ITEMS), True),
        (Snapshot(ITEMS, listed=["StorageClass"]), False),
        (Snapshot(ITEMS, listed=["StorageClass"], unreadable=["StorageClass"]), True),
        (Snapshot([storage_class(default=False)]), False),
        (Snapshot([storage_class()]), True),
    ):
        assert snapshot.has_storage == Snapshot(snapshot.redacted()).has_storage == has_storage


def test_a_saved_snapshot_of_a_cluster_with_no_csi_driver_is_read(tmp_path):
    live = Snapshot(
        [*nodes("1x4cpu/16Gi"), storage_class(), item("CSINode", "node-1", spec={"drivers": None})]
    )
    (path := tmp_path / "cluster").write_text(json.dumps(live.redacted()))
    assert Planned(enclave(pairs(1)), read_snapshot(path)).verdict == "fits"


def test_redaction_drops_what_the_planner_does_not_read():
    private = [item(kind, "a", "b", data={"status": "hunter2"}) for kind in ("Secret", "ConfigMap")]
    assert "hunter2" not in json.dumps(
        Snapshot([*private, storage_class(parameters={"key": "hunter2"})]).redacted()
    )


@pytest.mark.parametrize("seed", range(3000, 3030))
def test_redaction_keeps_all_that_the_planner_reads(seed):
    case = RandomCase(seed)
    whole, redacted = (
        Planned(case.enclave, items) for items in (case.items, Snapshot(case.items).redacted())
    )
    assert (redacted.verdict, redacted.objects) == (whole.verdict, whole.objects)
