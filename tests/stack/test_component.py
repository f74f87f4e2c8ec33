"""The component under the real `pulumi` command, engine and provider."""

import base64
import uuid
from pathlib import Path

import pytest
import yaml

from enclave_sdk import Enclave, EnclaveError, Service, down, up
from tests.stack.support import Project, changed, everything, has_namespace, items, pairs_per_node, uids

pytestmark = pytest.mark.usefixtures("pulumi_tools")
ROOT = Path(__file__).parents[2]
HEAD = "import pulumi, pulumi_kubernetes as k8s\nfrom enclave_sdk import *\n"


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox("2x8cpu/32Gi")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def database(name, *, volumes='{"/data": "1Gi"}', image="db:1", settings="", options=""):
    service = f'Service(name="db", image="{image}", ports={{"sql": 5432}}, volumes={volumes})'
    return f'{HEAD}deploy(Enclave(name="{name}", services=[{service}], {settings}), {options})'


def test_the_root_project_deploys_the_devnet_once_and_leaves_nothing(box, tmp_path):
    stack = f"test-{uuid.uuid4().hex[:8]}"
    try:
        project = Project(tmp_path, folder=ROOT, stack=stack)
        previewed = project.preview_steps()
        assert sum("StatefulSet" in step["urn"] for step in previewed) == 24
        assert not has_namespace(box, "chaos")

        project.up()
        assert pairs_per_node(box, "chaos") == [4, 4]
        pods, outputs = items(box, "pods", "chaos"), project.outputs()
        assert {name[:-2]: pod["spec"]["nodeName"] for name, pod in pods.items()} == outputs["placement"]
        assert outputs["endpoints"]["el-1-geth-lighthouse"]["rpc"] == "el-1-geth-lighthouse.chaos.svc:8545"

        before = uids(box, "pods", "chaos")
        project.pulumi("up", "--yes", "--expect-no-changes")
        assert uids(box, "pods", "chaos") == before
        assert project.outputs() == outputs

        project.destroy()
        assert not has_namespace(box, "chaos")
    finally:
        (ROOT / f"Pulumi.{stack}.yaml").unlink(missing_ok=True)


CLUSTER_IN_THE_PROGRAM = (
    HEAD
    + """
import os
made = pulumi.Stash("cluster", input="made").output
# Like a resource's outputs, these are unknown in the first preview.
def later(value):
    unknown = pulumi.runtime.is_dry_run() and os.environ.get("FIRST")
    return made.apply(lambda _: pulumi.UNKNOWN if unknown else value)
kubeconfig = later(open(os.environ["REAL_KUBECONFIG"]).read())
api = Service(
    name="api",
    image=later("built/api:7"),
    ports={"http": 80},
    args=[pulumi.Output.concat("--db=", address("api", "http"), later("/shop")), later(8545)],
    env={"TOKEN": pulumi.Output.secret(later("hunter2-token"))},
    files={"/etc/key": pulumi.Output.secret("hunter2-file"), "/etc/plain": later("plain")},
)
enclave = EnclaveComponent("mine", Enclave(name="outputs", services=[api]), kubeconfig=kubeconfig)
provider = k8s.Provider("other", kubeconfig=pulumi.Output.secret(kubeconfig))
k8s.core.v1.ConfigMap(
    "after",
    metadata={"name": "after", "namespace": "default"},
    data={"api": enclave.endpoints["api"]["http"]},
    opts=pulumi.ResourceOptions(provider=provider, depends_on=[enclave]),
)
"""
)


def test_outputs_are_values_and_a_cluster_of_the_same_program_previews_in_full(box, project, monkeypatch):
    monkeypatch.setenv("REAL_KUBECONFIG", str(box.kubeconfig))
    monkeypatch.setenv("KUBECONFIG", "/nowhere")
    project.write(CLUSTER_IN_THE_PROGRAM)
    with monkeypatch.context() as first:
        first.setenv("FIRST", "1")
        preview = project.pulumi("preview")
    assert "Placement is deferred" in preview
    for expected in ("StatefulSet mine/api", "Service mine/api", "mine/api-secrets", "mine/api-files"):
        assert expected in preview

    project.up()
    container = items(box, "pods", "outputs")["api-0"]["spec"]["containers"][0]
    assert (container["image"], container["args"]) == ("built/api:7", ["--db=api:80/shop", "8545"])
    held = items(box, "secrets", "outputs")["api-secrets"]["data"].values()
    assert sorted(map(base64.b64decode, held)) == [b"hunter2-file", b"hunter2-token"]
    assert box.api.get("/api/v1/namespaces/default/configmaps/after")["data"] == {"api": "api.outputs.svc:80"}

    record = items(box, "secrets", "outputs")["outputs.record"]["data"].values()
    token = yaml.safe_load(box.kubeconfig.read_text())["users"][0]["user"]["token"]
    stored = project.stored()
    assert not [secret for secret in ("hunter2", token, *held, *record) if secret in stored]
    project.pulumi("preview", "--expect-no-changes")
    project.destroy()


def test_a_callers_provider_decides_the_cluster(box, project, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "/nowhere")
    provider = f'k8s.Provider("p", kubeconfig="{box.kubeconfig}", {{}})'
    options = f"opts=pulumi.ResourceOptions(providers=[{provider}])"
    refusal = project.write(database("given", options=options.format('cluster="other"'))).up(fails=True)
    assert "`cluster` cannot be followed" in refusal
    assert not has_namespace(box, "given")

    project.write(database("given", options=options.format(""))).up()
    assert list(items(box, "pods", "given")) == ["db-0"]


def test_data_is_not_discarded_without_consent(box, project):
    project.write(database("kept")).up()
    before = everything(box, "kept")
    for program, said in (
        (database("kept", volumes="{}"), 'discard=["db-data"]'),
        (database("renamed"), "This stack holds the enclave 'kept'"),
        (database("kept", settings='namespace="elsewhere"'), "in the namespace 'kept'"),
    ):
        assert said in project.write(program).up(fails=True)
    assert everything(box, "kept").keys() == before.keys()
    assert not has_namespace(box, "renamed")

    project.write(database("kept", volumes="{}", options='discard=["db-data"]')).up()
    assert not items(box, "persistentvolumeclaims", "kept")


def test_renaming_the_component_is_refused_because_pulumi_would_delete_the_enclave(box, project):
    project.write(database("named")).up()
    before = uids(box, "persistentvolumeclaims", "named")
    renamed = database("named", options="take_over=True").replace("deploy(", "EnclaveComponent('mine', ")
    assert "index:Enclave::enclave" in project.write(renamed).up(fails=True)
    project.write(renamed.replace("'mine'", "'enclave'")).up()
    assert uids(box, "persistentvolumeclaims", "named") == before


def test_a_switched_context_does_not_move_the_enclave(box, project, sandbox):
    project.write(database("settled")).up()
    other = sandbox("1x4cpu/16Gi")
    assert "This stack's enclave is on" in project.up(fails=True)
    assert not has_namespace(other, "settled")

    project.destroy()
    assert not has_namespace(box, "settled")


def test_what_was_deleted_or_edited_by_hand_comes_back(box, project):
    project.write(database("mended")).up()
    box.kubectl("-n", "mended", "delete", "service", "db")
    box.kubectl("-n", "mended", "scale", "statefulset", "db", "--replicas=0")
    project.up()
    assert list(items(box, "services", "mended")) == ["db"]
    assert list(items(box, "pods", "mended")) == ["db-0"]


def test_destroy_in_a_shared_namespace_takes_only_ours(box, project):
    box.kubectl("create", "namespace", "team")
    box.kubectl("-n", "team", "create", "configmap", "theirs")
    project.write(database("guest", settings='namespace="team"')).up()
    project.destroy()
    box.kubectl("-n", "team", "get", "configmap", "theirs")
    assert everything(box, "team") == {}


def test_another_stack_must_ask_to_take_over(box, project):
    db = Service(name="db", image="db:1", ports={"sql": 5432}, volumes={"/data": "1Gi"})
    enclave = Enclave(name="handed", services=[db])
    up(enclave)
    before = uids(box, "pods", "handed")
    assert "managed by `enclave up`" in project.write(database("handed")).up(fails=True)

    project.write(database("handed", options="take_over=True")).up()
    assert not changed(before, uids(box, "pods", "handed"))
    for attempt in (lambda: up(enclave), lambda: down("handed")):
        with pytest.raises(EnclaveError, match="managed by `pulumi up --stack organization/project/test`"):
            attempt()


@pytest.mark.parametrize(
    ("program", "said"),
    [
        (database("bad", volumes='{"/data": "5GB"}'), "'5GB' is not a size"),
        (database("bad", settings='overrides={"db": Resources(memory="1Ti")}'), "memory"),
        (database("bad", options='context="typo"'), "There is no context 'typo'"),
    ],
)
def test_bad_input_is_a_message_and_creates_nothing(box, project, program, said):
    assert said in project.write(program).up(fails=True)
    assert not has_namespace(box, "bad")
