import base64
import io
import json
import random
import re
import tarfile

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from enclave_sdk import (
    POD_IP,
    Enclave,
    EnclaveError,
    ExistingSecret,
    Folder,
    GeneratedSecret,
    NodeRule,
    Pair,
    Patch,
    Port,
    Probe,
    Scratch,
    Secret,
    Service,
    ServiceAccount,
    Snapshot,
    Step,
    Task,
    Template,
    Toleration,
    Volume,
    manifests,
)
from enclave_sdk.render import Identity, render
from enclave_sdk.render.documents import to_yaml

IDENTITY = Identity("e", "space", "id", b"seed")


def service(name="a", **fields):
    return Service(name=name, **{"image": "x:1", "ports": {"http": 80}} | fields)


class Rendered:
    """Reads a rendering as the kubelet would."""

    def __init__(self, *services, identity=IDENTITY, **fields):
        self.rendering = render(Enclave(name="e", services=services, **fields), identity)
        self.pods = {each.name: each.template["spec"] for each in self.rendering.workloads}
        self.objects = {(each["kind"], each["metadata"]["name"]): each for each in self.rendering.supporting}

    def data(self, kind, name):
        found = self.objects[kind, name]
        encoded = found.get("data" if kind == "Secret" else "binaryData", {})
        plain = found.get("data", {}) if kind == "ConfigMap" else {}
        return {k: base64.b64decode(v) for k, v in encoded.items()} | {
            k: v.encode() for k, v in plain.items()
        }

    def process(self, pod):
        container, env = self.pods[pod]["containers"][0], {}

        def expand(text):
            return re.sub(r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[0] == "$$" else env.get(m[1], m[0]), text)

        for each in container.get("env", ()):
            source = each.get("valueFrom", {})
            if key := source.get("secretKeyRef"):
                held = ("Secret", key["name"]) in self.objects
                env[each["name"]] = (
                    self.data("Secret", key["name"])[key["key"]].decode() if held else f"<{key['key']}>"
                )
            else:
                env[each["name"]] = "10.0.0.9" if source else expand(each.get("value", ""))
        return [expand(word) for word in container.get("args", ())], env

    def file(self, pod, path):
        spec = self.pods[pod]
        mount = next(each for each in spec["containers"][0]["volumeMounts"] if each["mountPath"] == path)
        volumes = {each["name"]: each for each in spec["volumes"]}
        packed = "emptyDir" in volumes[mount["name"]]
        files = {}
        for source in volumes[mount["name"] + "-in" * packed]["projected"]["sources"]:
            ((kind, reference),) = source.items()
            data = self.data(kind[0].upper() + kind[1:], reference["name"])
            files |= (
                {item["path"]: data[item["key"]] for item in reference["items"]}
                if "items" in reference
                else data
            )
        if packed:
            with tarfile.open(fileobj=io.BytesIO(b"".join(files[key] for key in sorted(files)))) as archive:
                files = {entry.name: archive.extractfile(entry).read() for entry in archive}
        return files[mount["subPath"]] if "subPath" in mount else files

    def outside_secrets(self):
        others = [each for (kind, _), each in self.objects.items() if kind != "Secret"]
        return json.dumps([*others, *(each.manifest for each in self.rendering.workloads)])


def test_references_mean_my_own_partner_and_all_copies_from_outside():
    db = service("db", ports={"sql": 5432})
    api = service("api", args=[f"--db={db.url('sql', 'pg')}/x", Pair.INDEX, db.host])
    shards = Pair(name="shard", members=[api, db], count=3)
    gateway = service(
        "gateway", args=[shards.addresses(api, "http", scheme="http"), shards.address(db, "sql", 1)]
    )
    rendered = Rendered(gateway, pairs=[shards])
    assert rendered.process("shard-2-api")[0] == ["--db=pg://shard-2-db:5432/x", "2", "shard-2-db"]
    assert rendered.process("gateway")[0] == [
        "http://shard-0-api:80,http://shard-1-api:80,http://shard-2-api:80",
        "shard-1-db:5432",
    ]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["$", "$$", "(", ")", "$(HOME)", "$(ENCLAVE_VALUE_0)", "x", " "])).map("".join)
)
def test_text_survives_the_kubelets_expansion(text):
    rendered = Rendered(
        service(args=[text, text + POD_IP + text, Secret(text)], env={"HOME": "/", "A": text})
    )
    args, env = rendered.process("a")
    assert (args, env["A"]) == ([text, f"{text}10.0.0.9{text}", text], text)


def test_secrets_reach_the_process_through_secrets_alone():
    password = GeneratedSecret("db", length=20)
    rendered = Rendered(
        service(
            args=[
                f"pg://u:{password}@db",
                Secret(f"hunter2@{POD_IP}"),
                f"--key={ExistingSecret('cloud', 'key')}",
            ],
            env={"PASSWORD": password},
            files={
                "/whole": password,
                "/part": f"password={password}\n",
                "/given": Secret(b"hunter2\xff"),
                "/template": Template(text="{{ p | upper }}", variables={"p": password}),
            },
        )
    )
    args, env = rendered.process("a")
    value = env["PASSWORD"]
    assert re.fullmatch("[0-9a-f]{20}", value)
    assert args == [f"pg://u:{value}@db", "hunter2@10.0.0.9", "--key=<key>"]
    files = [rendered.file("a", path) for path in ("/whole", "/part", "/given", "/template")]
    assert files == [value.encode(), f"password={value}\n".encode(), b"hunter2\xff", value.upper().encode()]
    assert not re.search(f"{value}|hunter2", rendered.outside_secrets(), re.IGNORECASE)


def test_a_generated_secret_depends_on_the_enclaves_seed_and_its_name():
    def values(seed):
        args = [GeneratedSecret("one"), GeneratedSecret("two")]
        return Rendered(service(args=args), identity=Identity("e", "e", "id", seed)).process("a")[0]

    assert values(b"a") == values(b"a")
    assert len({*values(b"a"), *values(b"b")}) == 4


def test_files_arrive_byte_for_byte(tmp_path):
    (tmp_path / "site" / "css").mkdir(parents=True)
    (tmp_path / "site" / "css" / "ü.css").write_bytes(b"a\r\n")
    large = random.Random(1).randbytes(3 * 2**20)
    contents = {
        "/text": "é\n\ttab",
        "/crlf": b"a\r\nb",
        "/binary": b"\x00\xff",
        "/empty": b"",
        "/large": large,
    }
    local = {"/local": tmp_path / "site" / "css" / "ü.css", "/site": tmp_path / "site"}
    pair = Pair(name="p", members=[service(files=contents | local), service("b")], count=3)
    rendered = Rendered(pairs=[pair])
    assert {path: rendered.file("p-2-a", path) for path in contents} == contents | {
        "/text": "é\n\ttab".encode()
    }
    assert (rendered.file("p-0-a", "/local"), rendered.file("p-0-a", "/site")) == (
        b"a\r\n",
        {"css/ü.css": b"a\r\n"},
    )
    stored = [
        sum(map(len, rendered.data(*key).values())) for key in rendered.objects if key[0] == "ConfigMap"
    ]
    assert max(stored) < 2**20
    assert sum(stored) < len(large) * 1.01, "the copies of a pair share one stored copy"


def test_a_template_sees_the_enclave():
    text = "{{ enclave.namespace }} {{ service.name }} {{ index }} {{ pair.members.b.addresses.http }} "
    template = Template(text=text + "{{ enclave.services | length }}\n")
    rendered = Rendered(
        pairs=[Pair(name="p", members=[service(files={"/c": template}), service("b")], count=2)]
    )
    assert rendered.file("p-1-a", "/c") == b"space p-1-a 1 p-1-b:80 4\n"


def test_every_file_that_cannot_be_made_is_reported_at_once():
    files = {
        "/attribute": Template(text="{{ service.nothing }}"),
        "/escape": Template(text="{{ service.__class__.__mro__ }}"),
        "/ip": f"ip={POD_IP}",
        "/text": Folder(name="text", make=lambda: {"a": "not bytes"}),
        "/crash": Folder(name="crash", make=lambda: 1 / 0),
        "/outside": Folder(name="f", make=lambda: {"../x": b""}),
    }
    with pytest.raises(EnclaveError) as error:
        Rendered(service(files=files))
    assert [problem.field for problem in error.value.problems] == [
        f"services.a.files.{path}" for path in files
    ]


def everything(**settings):
    db = service(
        "db", ports={"sql": 5432, "gossip": Port.udp(5432)}, volumes={"/data": "1Gi", "/tmp": Scratch()}
    )
    api = service(
        "api",
        image="ghcr.io/shop/api",
        after=[db],
        files={"/etc/folder": Folder(name="folder", make=lambda: {"a": b"a"}, secret=True), "/etc/a": "a"},
        init=[Step(name="migrate", args=["migrate"]), Step.shell("hello", 'echo "$1"', "$(text)")],
        ready=Probe.http("http", "/health"),
        alive=Probe.exec("true"),
        node_selector={"disk": "ssd"},
        service_account=ServiceAccount(name="api"),
        env_from=["existing"],
    )
    pairs = [
        Pair(name="loose", members=[api, db], count=1, tolerations=[Toleration(key="pair")]),
        Pair(name="tight", members=[api, db], count=1, together="strict"),
    ]
    return Enclave(name="all", pairs=pairs, tasks=[Task(name="once", image="once:1", timeout=60)], **settings)


def test_settings_reach_every_pod_and_container():
    enclave = everything(
        mirror="mirror.example.test/hub",
        pull_secrets=["registry"],
        pull_policy="Never",
        node_selector={"pool": "a", "disk": "any"},
        node_affinity=[NodeRule(key="zone", values=["a"])],
        tolerations=[Toleration(key="all", value="x")],
    )
    pods = {each.name: each.template["spec"] for each in render(enclave, IDENTITY).workloads}
    images = set()
    for spec in pods.values():
        assert spec["imagePullSecrets"] == [{"name": "registry"}]
        assert spec["nodeSelector"]["pool"] == "a"
        assert "zone" in json.dumps(spec["affinity"]["nodeAffinity"])
        assert spec["tolerations"][0] == {"key": "all", "operator": "Equal", "value": "x"}
        assert spec["enableServiceLinks"] is False
        for container in (*spec.get("initContainers", ()), *spec["containers"]):
            assert container["imagePullPolicy"] == "Never"
            assert container["resources"]["requests"].keys() == {"cpu", "memory"}
            images.add(container["image"].removeprefix("mirror.example.test/hub/"))
    assert images == {"library/busybox:1.37.0", "library/once:1", "library/x:1", "shop/api"}
    assert (pods["loose-0-api"]["nodeSelector"]["disk"], pods["once"]["nodeSelector"]["disk"]) == (
        "ssd",
        "any",
    )
    assert [len(pods[name]["tolerations"]) for name in ("loose-0-db", "once")] == [2, 1]


def test_the_real_api_server_admits_every_pod_as_restricted(sandbox):
    box = sandbox("1x8cpu/32Gi")
    restricted = Patch(
        kind="Namespace", merge={"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    objects = manifests(everything(patches=[restricted]))
    box.kubectl(
        "apply",
        "--server-side",
        "--validate=strict",
        "--warnings-as-errors",
        "-f",
        "-",
        input=to_yaml(objects),
    )
    box.kubectl("-n", "all", "wait", "--for=create", "pod/loose-0-api-0", "pod/loose-0-db-0", "pod/tight-0-0")


def test_strict_members_share_a_pod_and_its_volume_and_start_in_order():
    work = Volume(name="work", size="1Gi")
    first = service("first", volumes={"/work": work})
    second = service(
        "second", ports={"http": 81}, after=[first], args=[first.address("http")], volumes={"/w": work}
    )
    rendered = Rendered(pairs=[Pair(name="p", members=[second, first], count=2, together="strict")])
    pod = rendered.pods["p-1"]
    started = [(each["name"], each.get("restartPolicy")) for each in pod["initContainers"]]
    assert started == [("first", "Always"), ("second-enclave-wait", None)]
    assert rendered.process("p-1")[0] == ["127.0.0.1:80"]
    assert [volume["persistentVolumeClaim"]["claimName"] for volume in pod["volumes"]] == ["p-1-work"]
    assert rendered.objects["Service", "p-1-second"]["spec"]["selector"]["enclave-sdk/workload"] == "p-1"


def test_a_template_reaches_a_partner_in_the_same_pod_on_loopback():
    second = service("b", ports={}, files={"/c": Template(text="{{ pair.members.a.addresses.http }}")})
    rendered = Rendered(pairs=[Pair(name="p", members=[second, service("a")], together="strict")])
    assert rendered.file("p", "/c") == b"127.0.0.1:80"


def test_a_port_is_patched_by_its_number_and_protocol():
    ports = [{"containerPort": 1, "hostPort": 2}, {"containerPort": 1, "protocol": "UDP", "hostPort": 3}]
    patch = pod_patch({"containers": [{"name": "a", "ports": ports}]})
    [container] = Rendered(service(ports={"tcp": 1, "udp": Port.udp(1)}, patches=[patch])).pods["a"][
        "containers"
    ]
    assert [(each["protocol"], each["hostPort"]) for each in container["ports"]] == [("TCP", 2), ("UDP", 3)]


def test_a_rendered_namespace_is_marked_as_ours_only_if_it_is_known_to_be_new():
    def marks(snapshot):
        return manifests(Enclave(name="e", services=[service()]), snapshot)[0]["metadata"]["labels"]

    theirs = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "e"}}
    assert marks(None) == marks(Snapshot([theirs])) == {}
    assert marks(Snapshot([], listed=["Namespace"]))["enclave-sdk/enclave"] == "e"


def pod_patch(spec, **fields):
    return Patch(kind="StatefulSet", merge={"spec": {"template": {"spec": spec}}}, **fields)


def test_a_patch_merges_by_name_removes_with_none_and_stays_in_its_scope():
    change = {
        "containers": [{"name": "a", "readinessProbe": None, "tty": True}, {"name": "extra", "image": "y"}]
    }
    pair = Pair(name="p", members=[service("a", patches=[pod_patch(change)]), service("b")], count=2)
    pods = Rendered(pairs=[pair], patches=[pod_patch({"hostname": "h"}, name="p-1-*")]).pods
    first, extra = pods["p-0-a"]["containers"]
    assert (first["image"], first["tty"], "readinessProbe" in first, extra["image"]) == (
        "x:1",
        True,
        False,
        "y",
    )
    assert len(pods["p-0-b"]["containers"]) == 1
    assert [name for name, spec in pods.items() if "hostname" in spec] == ["p-1-a", "p-1-b"]


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        (pod_patch({"containers": {"name": "a"}}), "`containers` must be a list"),
        (Patch(kind="Deployment", merge={}), "matches no object"),
        (Patch(kind="StatefulSet", merge={"spec": {"replicas": 2}}), "replicas"),
        (Patch(kind="Service", merge={"metadata": {"labels": None}}), "labels"),
    ],
)
def test_a_patch_that_misses_or_would_orphan_an_object_is_refused(patch, said):
    with pytest.raises(EnclaveError, match=said):
        Rendered(service(), patches=[patch])


TRICKY = st.sampled_from(
    ["y", "No", "1e3", "0o7", "0x1F", "null", "~", "", "a: b", "a\n", " a\n", "a \n\n", "1_000"]
)


@settings(derandomize=True)
@given(st.dictionaries(TRICKY, st.lists(TRICKY | st.text() | st.integers() | st.booleans())))
def test_yaml_reads_back_as_written(data):
    assert list(yaml.safe_load_all(to_yaml([data, data]))) == [data, data]


def test_words_that_other_parsers_read_as_numbers_or_booleans_are_quoted():
    assert to_yaml([{"a": ["y", "n", "1e3", "0o7", "word"]}]).split()[3::2] == [
        '"y"',
        '"n"',
        '"1e3"',
        '"0o7"',
        "word",
    ]
