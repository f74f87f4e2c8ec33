"""`up` and `down` on local state: changes touch only what they must, and nothing of anybody else's."""

import base64
import json
import random
import shutil
import stat

import platformdirs
import pytest

from enclave_sdk import (
    Cluster,
    Enclave,
    EnclaveError,
    Expose,
    Folder,
    GeneratedSecret,
    Pair,
    Patch,
    Resources,
    RunningEnclave,
    Secret,
    Service,
    ServiceAccount,
    Task,
    Volume,
    down,
    manifests,
    plan,
    up,
)
from enclave_sdk.cli import main
from enclave_sdk.cli.loading import load
from enclave_sdk.ethereum import Contract, Devnet, Network, Participant
from enclave_sdk.render.documents import to_yaml
from enclave_sdk.sandbox import Sandbox, nodes_from_spec
from tests.stack.support import changed, everything, has_namespace, items, pairs_per_node, uids

pytestmark = pytest.mark.usefixtures("pulumi_tools")


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox("3x32cpu/128Gi")


def state_folder():
    return platformdirs.user_state_path("enclave-sdk")


def versions(box, namespace):
    found = everything(box, namespace)
    return {
        key: each["metadata"].get("generation") or each["metadata"]["resourceVersion"]
        for key, each in found.items()
        if key[0] != "pods"
    }


def shop(name, count=2, *, api=None, db=None, **settings):
    database = Service(
        name="db",
        image="db:1",
        ports={"sql": 5432},
        volumes={"/data": "1Gi"},
        env={"PASSWORD": GeneratedSecret("db")},
    ).replace(**db or {})
    server = Service(
        name="api",
        image="api:1",
        ports={"http": 80},
        env={"DB": database.address("sql"), "OLD": "1"},
        files={"/etc/api.conf": "one", "/etc/token": Secret("hunter2-first")},
    ).replace(**api or {})
    return Enclave(name=name, pairs=[Pair(name="shard", members=[server, database], count=count)], **settings)


def single(name, **fields):
    settings = {key: fields.pop(key) for key in ("namespace", "expose") if key in fields}
    return Enclave(
        name=name,
        services=[Service(name="db", **{"image": "db:1", "ports": {"sql": 5432}} | fields)],
        **settings,
    )


def test_eight_pairs_spread_three_three_two_and_a_second_up_needs_no_pulumi(box, monkeypatch):
    enclave = shop("spread", 8, db={"resources": Resources(cpu="1000m", memory="2048Mi")})
    deployment = up(enclave)
    assert pairs_per_node(box, "spread") == [3, 3, 2]
    assert deployment.placement == plan(enclave).plan.nodes
    before = versions(box, "spread"), uids(box, "pods", "spread")

    monkeypatch.setattr("enclave_sdk.stack.engine.find_pulumi", pytest.fail)
    assert up(enclave) == deployment
    assert (versions(box, "spread"), uids(box, "pods", "spread")) == before


def test_each_edit_restarts_only_its_consumers(box):
    up(shop("edits"))
    claims, services = uids(box, "persistentvolumeclaims", "edits"), uids(box, "services", "edits")
    password = items(box, "secrets", "edits")["edits-generated"]["data"]
    api = {}
    for edit in (
        {"image": "api:2"},
        {"env": {"NEW": "1"}},
        {"files": {"/etc/api.conf": "two", "/etc/token": Secret("hunter2-first")}},
        {"files": {"/etc/api.conf": "two", "/etc/token": Secret("hunter2-second")}},
    ):
        api |= edit
        before = uids(box, "pods", "edits")
        assert plan(shop("edits", api=api)).changes.restart == ["shard-0-api", "shard-1-api"]
        up(shop("edits", api=api))
        assert changed(before, uids(box, "pods", "edits")) == {"shard-0-api-0", "shard-1-api-0"}
    container = items(box, "pods", "edits")["shard-0-api-0"]["spec"]["containers"][0]
    assert (container["image"], container["env"]) == ("api:2", [{"name": "NEW", "value": "1"}])
    assert (uids(box, "persistentvolumeclaims", "edits"), uids(box, "services", "edits")) == (
        claims,
        services,
    )
    assert items(box, "secrets", "edits")["edits-generated"]["data"] == password


def test_growing_leaves_the_others_and_shrinking_needs_consent(box):
    up(shop("grows", 9))
    before = uids(box, "pods", "grows")
    up(shop("grows", 12))
    grown = uids(box, "pods", "grows")
    assert len(grown) == 24
    assert before.items() <= grown.items()

    with pytest.raises(EnclaveError, match="--discard shard-11-db-data"):
        up(shop("grows", 11))
    assert uids(box, "pods", "grows") == grown
    up(shop("grows", 11), discard=["shard-11-*"])
    assert changed(grown, uids(box, "pods", "grows")) == {"shard-11-api-0", "shard-11-db-0"}
    assert not [key for key in everything(box, "grows") if key[1].startswith("shard-11")]
    assert not plan(shop("grows", 11)).changes


def test_a_devnet_grows_and_shrinks_with_the_other_pairs_untouched(sandbox):
    box = sandbox("3x16cpu/64Gi")

    def change(*counts, **consent):
        """The pairs whose pods changed."""
        before = uids(box, "pods", "net")
        kinds = zip(("geth", "reth", "besu"), counts, strict=True)
        participants = [Participant(el=el, count=count, supernode=True) for el, count in kinds]
        up(Devnet(name="net", participants=participants, network=Network(keys_per_node=8)), **consent)
        return {int(name.split("-")[1]) for name in changed(before, uids(box, "pods", "net"))}

    def stored():
        parts = items(box, "secrets", "net", "enclave-sdk/folder") | items(
            box, "configmaps", "net", "enclave-sdk/folder"
        )
        return {name: each.get("data") or each["binaryData"] for name, each in parts.items()}

    assert change(4, 1, 4) == set(range(1, 10))
    genesis_and_keys = stored()
    assert change(4, 1, 7) == {10, 11, 12}
    assert change(5, 1, 7) == {13}
    box.add([nodes_from_spec("4x16cpu/64Gi")[-1]])
    assert change(5, 1, 7) == set()
    assert change(5, 0, 7, discard=["*-5-*"]) == {5}
    assert stored() == {name: data for name, data in genesis_and_keys.items() if name != "keys-5.0"}


def test_a_beacon_node_that_hands_its_keys_to_a_validator_client_stops_first(box):
    def devnet(vc):
        participants = [Participant(cl="teku", vc=vc, supernode=True)]
        return Devnet(name="handover", participants=participants, network=Network(keys_per_node=32))

    up(devnet(None))
    changes = plan(devnet("teku")).changes
    assert changes.replace == [("StatefulSet", "cl-1-teku-geth")]
    assert ("StatefulSet", "vc-1-geth-teku") in changes.create


def test_thousands_of_accounts_and_large_contracts_reach_the_cluster(box):
    rng = random.Random(0)
    accounts = {f"0x{rng.randbytes(20).hex()}": 10**27 + 1 for _ in range(5000)}
    code = {
        f"0x{rng.randbytes(20).hex()}": Contract(code=f"0x60{rng.randbytes(20_000).hex()}") for _ in range(10)
    }
    up(Devnet(name="rich", network=Network(prefunded_accounts=accounts, preloaded_contracts=code)))
    stored = json.loads(RunningEnclave.find("rich").genesis()["genesis.json"])["alloc"]
    balances = {key.lower().removeprefix("0x"): int(str(each["balance"]), 0) for key, each in stored.items()}
    assert {balances[address[2:]] for address in accounts} == {10**27 + 1}
    assert balances.keys() >= {address[2:] for address in code}


def test_a_lost_node_is_planned_around(sandbox):
    box = sandbox("3x8cpu/32Gi")
    enclave = shop("moved", 6, db={"volumes": {}})
    placement = up(enclave).placement
    before = uids(box, "pods", "moved")
    box.remove_node("node-2")
    assert "node-2" not in up(enclave).placement.values()
    assert changed(before, uids(box, "pods", "moved")) == {
        f"{name}-0" for name in placement if placement[name] == "node-2"
    }
    up(enclave, rebalance=True)
    assert pairs_per_node(box, "moved") == [3, 3]


def test_a_volume_grows_in_place_and_never_shrinks_or_moves(box):
    up(single("disk", volumes={"/data": "1Gi"}))
    before = uids(box, "persistentvolumeclaims", "disk"), uids(box, "pods", "disk")
    up(single("disk", volumes={"/data": "2Gi"}))
    claim = items(box, "persistentvolumeclaims", "disk")["db-data"]
    assert claim["spec"]["resources"]["requests"] == {"storage": "2Gi"}
    for volumes, said in (
        ({"/data": "1Gi"}, "cannot shrink from 2Gi to 1Gi"),
        ({"/data": Volume(size="2Gi", access="ReadWriteMany")}, "cannot change"),
        ({"/moved": "2Gi"}, "--discard db-data"),
    ):
        with pytest.raises(EnclaveError, match=said):
            up(single("disk", volumes=volumes))
    assert (uids(box, "persistentvolumeclaims", "disk"), uids(box, "pods", "disk")) == before


def test_restarting_every_holder_of_unsaved_data_needs_consent(box):
    def nodes(*images):
        services = [
            Service(name=f"node-{n}", image=image, replicates="chain") for n, image in enumerate(images)
        ]
        return Enclave(name="memory", services=services)

    up(nodes("a:1", "a:1"))
    up(nodes("a:2", "a:1"))
    with pytest.raises(EnclaveError, match="--discard chain"):
        up(nodes("a:3", "a:3"))
    up(nodes("a:3", "a:3"), discard=["chain"])


def test_what_was_deleted_or_edited_by_hand_is_noticed_and_put_right(box):
    up(shop("drift", 3))
    box.kubectl("-n", "drift", "delete", "service", "shard-0-db")
    box.kubectl("-n", "drift", "set", "image", "statefulset/shard-1-api", "api=other:9")
    box.kubectl("-n", "drift", "patch", "configmap", "shard-2-api-files", "-p", '{"data": null}')
    changes = plan(shop("drift", 3)).changes
    assert changes.create == [("Service", "shard-0-db")]
    assert (changes.repair, changes.restart) == ([("ConfigMap", "shard-2-api-files")], ["shard-1-api"])

    up(shop("drift", 3))
    assert not plan(shop("drift", 3)).changes
    assert items(box, "pods", "drift")["shard-1-api-0"]["spec"]["containers"][0]["image"] == "api:1"


def test_a_state_that_missed_an_update_is_not_believed(box, tmp_path):
    """As after a kill between Pulumi's last write to the cluster and its one write to the state."""
    up(shop("behind"))
    shutil.copytree(state_folder(), tmp_path / "old")
    up(shop("behind", 3, api={"image": "api:2", "env": {"ADDED": "1"}}))
    shutil.rmtree(state_folder())
    shutil.copytree(tmp_path / "old", state_folder())

    up(shop("behind"), discard=["shard-2-db-data"])
    pods = items(box, "pods", "behind")
    assert len(pods) == 4
    container = pods["shard-0-api-0"]["spec"]["containers"][0]
    assert (container["image"], [each["name"] for each in container["env"]]) == ("api:1", ["DB", "OLD"])
    assert not [key for key in everything(box, "behind") if key[1].startswith("shard-2")]


def test_lost_state_is_rebuilt_without_a_restart_and_does_not_hinder_down(box):
    up(shop("lost"))
    before = uids(box, "pods", "lost")
    shutil.rmtree(state_folder())
    up(shop("lost"))
    assert uids(box, "pods", "lost") == before

    shutil.rmtree(state_folder())
    assert down("lost") == "Removed lost."
    assert not has_namespace(box, "lost")


def test_down_then_up_at_once_gives_a_new_enclave(box):
    def password():
        up(shop("again", 1))
        return items(box, "secrets", "again")["again-generated"]["data"]

    first = password()
    down("again")
    assert not has_namespace(box, "again")
    assert not list(state_folder().glob("stacks/*"))
    assert password() != first


def test_a_task_runs_once_again_when_changed_and_again_after_failing(box):
    def tasks(*args):
        return Enclave(name="tasks", tasks=[Task(name="seed", image="seed:1", args=args, retries=0)])

    up(tasks("a"))
    first = uids(box, "jobs", "tasks")
    up(tasks("a"))
    assert uids(box, "jobs", "tasks") == first
    box.verdict = lambda pod: "Failed" if pod["metadata"]["namespace"] == "tasks" else None
    try:
        with pytest.raises(EnclaveError, match=r"seed: Failed.*exited with code 1"):
            up(tasks("b"))
    finally:
        box.verdict = None
    failed = uids(box, "jobs", "tasks")
    up(tasks("b"))
    assert len({first["seed"], failed["seed"], uids(box, "jobs", "tasks")["seed"]}) == 3


def test_a_field_that_cannot_change_is_replaced_even_without_state(box):
    up(single("fixed"))
    shutil.rmtree(state_folder())
    up(single("fixed", patches=[Patch(kind="StatefulSet", merge={"spec": {"serviceName": "other"}})]))
    assert items(box, "statefulsets", "fixed")["db"]["spec"]["serviceName"] == "other"


def test_a_stored_folder_is_not_made_again(box):
    made = []

    def enclave(version, image):
        def make():
            made.append(version)
            return {"blob": bytes([version]) * 100}

        return single(
            "folder", image=image, files={"/data": Folder(name="blob", make=make, fingerprint=str(version))}
        )

    plan(enclave(1, "db:1"))
    assert made == []
    up(enclave(1, "db:1"))
    up(enclave(1, "db:2"))
    assert made == [1]
    box.kubectl("-n", "folder", "delete", "configmap", "blob.0")
    up(enclave(1, "db:2"))
    up(enclave(2, "db:2"))
    assert made == [1, 1, 2]


def test_a_strangers_namespace_and_objects_are_never_taken(box):
    box.kubectl("create", "namespace", "theirs")
    box.kubectl("-n", "theirs", "create", "service", "clusterip", "db", "--tcp=1")
    with pytest.raises(EnclaveError) as refusal:
        up(single("theirs"))
    assert [problem.field for problem in refusal.value.problems] == ["name", "Service db"]
    assert everything(box, "theirs") == {}
    assert "no enclave" in down("theirs")

    up(shop("theirs", 1, namespace="theirs"))
    down("theirs")
    assert everything(box, "theirs") == {}
    assert box.api.get("/api/v1/namespaces/theirs/services/db")["spec"]["ports"][0]["port"] == 1


def test_our_namespace_stays_if_others_keep_things_in_it(box):
    up(single("lodger"))
    with pytest.raises(EnclaveError, match="belongs to the enclave 'lodger'"):
        up(shop("second", namespace="lodger"))
    box.kubectl("-n", "lodger", "create", "secret", "generic", "my-root-ca")
    box.kubectl("-n", "lodger", "create", "cronjob", "nightly", "--image=x", "--schedule=@yearly")
    assert "CronJob nightly, Secret my-root-ca." in down("lodger")
    assert everything(box, "lodger") == {}
    box.kubectl("-n", "lodger", "get", "secret/my-root-ca", "cronjob/nightly")


def test_a_name_that_has_become_somebody_elses_is_not_deleted(box):
    box.kubectl("create", "namespace", "reused")
    up(shop("tenant", 2, namespace="reused", db={"volumes": {}}))
    for name in ("shard-0-db", "shard-1-db"):
        box.kubectl("-n", "reused", "delete", "service", name)
    box.kubectl("-n", "reused", "create", "service", "clusterip", "shard-1-db", "--tcp=1")
    assert up(shop("tenant", 1, db={"volumes": {}})).namespace == "reused"

    box.kubectl("-n", "reused", "delete", "service", "shard-0-db")
    box.kubectl("-n", "reused", "create", "service", "clusterip", "shard-0-db", "--tcp=1")
    down("tenant")
    assert everything(box, "reused") == {}
    box.kubectl("-n", "reused", "get", "service", "shard-0-db", "shard-1-db")


def test_a_namespace_that_lost_its_label_is_not_deleted(box):
    up(single("unmarked"))
    box.kubectl("label", "namespace", "unmarked", "enclave-sdk/enclave-")
    with pytest.raises(EnclaveError, match="kubectl label namespace unmarked"):
        up(single("unmarked", image="db:2"))
    down("unmarked")
    assert (has_namespace(box, "unmarked"), everything(box, "unmarked")) == (True, {})


def test_no_pod_restarts_until_its_new_files_are_stored(box):
    up(shop("ordered", 4))
    before = uids(box, "pods", "ordered")
    refused = Patch(kind="ConfigMap", merge={"metadata": {"labels": {"not valid": "x"}}})
    with pytest.raises(EnclaveError, match="ConfigMap"):
        up(shop("ordered", 4, api={"files": {"/etc/api.conf": "two"}}, patches=[refused]))
    assert uids(box, "pods", "ordered") == before
    assert {each["metadata"]["generation"] for each in items(box, "statefulsets", "ordered").values()} == {1}


def test_objects_without_their_record_are_not_given_new_secrets(box):
    up(shop("orphan", 1))
    box.kubectl("-n", "orphan", "delete", "secret", "orphan.record")
    with pytest.raises(EnclaveError, match="without their record"):
        up(shop("orphan", 1))
    down("orphan")
    assert not has_namespace(box, "orphan")


def test_edit_in_one_namespace_is_enough(box, monkeypatch):
    box.kubectl("create", "namespace", "team-a")
    kubeconfig = box.kubeconfig_for("team-a", "member")
    box.kubectl(
        "-n",
        "team-a",
        "create",
        "rolebinding",
        "edit",
        "--clusterrole=edit",
        "--serviceaccount=team-a:member",
    )
    box.kubectl("--kubeconfig", kubeconfig, "config", "set-context", "--current", "--namespace=team-a")
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    enclave = shop("confined", api={"service_account": ServiceAccount(name="api")})
    assert "anti-affinity" in " ".join(plan(enclave).notices)

    assert up(enclave).namespace == "team-a"
    affinity = items(box, "pods", "team-a")["shard-0-api-0"]["spec"]["affinity"]
    assert "podAntiAffinity" in affinity
    assert "nodeAffinity" not in affinity
    assert not plan(enclave).changes
    down("confined")
    assert everything(box, "team-a") == {}


def test_a_switched_context_is_not_followed_unasked(box, sandbox, tmp_path, monkeypatch):
    other = sandbox("1x4cpu/16Gi")
    merged = {"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []}
    for name, each in (("first", box), ("second", other)):
        config = json.loads(each.kubectl("config", "view", "--flatten", "-o", "json"))
        merged["clusters"].append(config["clusters"][0] | {"name": name})
        merged["users"].append(config["users"][0] | {"name": name})
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    path = tmp_path / "config"
    monkeypatch.setenv("KUBECONFIG", str(path))
    path.write_text(json.dumps(merged | {"current-context": "first"}))
    up(single("home"))

    path.write_text(json.dumps(merged | {"current-context": "second"}))
    for attempt in (lambda: up(single("home")), lambda: down("home")):
        with pytest.raises(EnclaveError, match="--context first"):
            attempt()
    assert not has_namespace(other, "home")
    down("home", Cluster.connect(context="first"))
    assert not has_namespace(box, "home")


def test_no_secret_is_in_the_clear_and_the_state_is_private(box, tmp_path, capfd):
    program = tmp_path / "private.py"
    program.write_text(
        "from enclave_sdk import *\n"
        "db = Service(name='db', image='db:1', args=[Secret('hunter2-arg'), '-p' + GeneratedSecret('db')],\n"
        "    files={'/a': Template(text='{{ x }}', variables={'x': Secret('hunter2-file')})})\n"
        "deploy(Enclave(name='private', services=[db]))"
    )
    assert main(["up", str(program), "--yes"]) == 0
    assert main(["plan", str(program), "--json", "--html", str(tmp_path / "plan.html")]) == 0
    found = everything(box, "private")
    encoded = [
        value for (plural, _), each in found.items() if plural == "secrets" for value in each["data"].values()
    ]
    secrets = [*encoded, *(base64.b64decode(value).decode("latin-1") for value in encoded)]
    assert {"hunter2-arg", "hunter2-file"} < set(secrets)
    proposal = plan(load(program))
    visible = [
        *capfd.readouterr(),
        repr([proposal, proposal.site, proposal.rendering, proposal.record]),
        (tmp_path / "plan.html").read_text(),
        json.dumps([each for (plural, _), each in found.items() if plural != "secrets"]),
        *(path.read_text() for path in state_folder().rglob("*") if path.is_file()),
    ]
    assert not [secret for secret in secrets for text in visible if secret in text]
    assert {stat.S_IMODE(path.stat().st_mode) for path in state_folder().glob("stacks/*")} == {0o700}


def test_what_the_api_server_refuses_is_named_and_the_next_run_carries_on(box):
    broken = Patch(kind="Service", merge={"spec": {"type": "Nonsense"}})
    with pytest.raises(EnclaveError, match=r"Service db: .*Nonsense"):
        up(single("refused", patches=[broken]))
    up(single("refused"))
    assert list(items(box, "services", "refused")) == ["db"]


def test_only_the_chosen_port_is_exposed_and_only_while_asked(box):
    ports = {"sql": 5432, "admin": 9000}
    ways = [
        Expose(service="db", port="sql"),
        Expose(service="db", port="sql", via="Ingress", host="db.example.com"),
    ]
    up(single("open", ports=ports, expose=ways))
    services = items(box, "services", "open")
    assert {name: (each["spec"]["type"], len(each["spec"]["ports"])) for name, each in services.items()} == {
        "db": ("ClusterIP", 2),
        "db-sql-nodeport": ("NodePort", 1),
    }
    assert "db.example.com" in box.kubectl("-n", "open", "get", "ingress")
    up(single("open", ports=ports))
    assert list(items(box, "services", "open")) == ["db"]
    assert not box.kubectl("-n", "open", "get", "ingress", "-o", "name")


def test_a_second_render_cannot_be_applied_over_the_first_and_up_can_take_it_over(box):
    def apply():
        box.kubectl("apply", "--server-side", "-f", "-", input=to_yaml(manifests(shop("applied", 1))))

    def content():
        found = everything(box, "applied")
        return {
            key: each.get("data") or each["spec"]["template"]
            for key, each in found.items()
            if key[0] in ("secrets", "statefulsets")
        }

    apply()
    before = content()
    with pytest.raises(EnclaveError, match="immutable"):
        apply()
    assert content() == before

    with pytest.raises(EnclaveError, match="managed by `kubectl apply`"):
        up(shop("applied", 1))
    claims = uids(box, "persistentvolumeclaims", "applied")
    up(shop("applied", 1, api={"files": {"/etc/api.conf": "two"}}), take_over=True)
    assert content()["secrets", "applied-generated"] == before["secrets", "applied-generated"]
    assert uids(box, "persistentvolumeclaims", "applied") == claims


def test_a_cluster_that_is_gone_can_be_forgotten(tmp_path, monkeypatch, capfd):
    with Sandbox("1x4cpu/16Gi") as gone:
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        (tmp_path / "config").write_text(gone.kubectl("config", "view", "--flatten"))
        up(single("gone"))
    assert main(["down", "gone", "--yes"]) == 1
    assert "enclave down gone --forget" in capfd.readouterr().err
    assert main(["down", "gone", "--forget"]) == 0
    assert not list(state_folder().glob("stacks/*"))
