import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity as their_quantity
from pydantic import ValidationError

from enclave_sdk import (
    Enclave,
    EnclaveError,
    Expose,
    GeneratedSecret,
    NodeRule,
    Pair,
    Patch,
    Port,
    Probe,
    Resources,
    Scratch,
    Secret,
    Service,
    Step,
    Task,
    Template,
    Toleration,
    Volume,
    address,
)
from enclave_sdk.model.base import gathering_problems
from enclave_sdk.model.files import MAX_FILE_BYTES
from enclave_sdk.model.quantities import format_bytes, format_cpu, parse_quantity


def service(name="a", **fields):
    return Service(name=name, **{"image": "x:1", "ports": {"http": 80}} | fields)


def enclave(*services, **fields):
    return Enclave(name="e", services=services, **fields)


def pair(*members, name="p", **fields):
    return Pair(name=name, members=members or [service("a"), service("b", ports={"http": 81})], **fields)


def sharing(volume):
    return [service(name, ports={}, volumes={"/work": volume}) for name in "ab"]


def _an_output():
    script = "import pulumi; print(f'{pulumi.Output.from_input(1)}')"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout


MISTAKES = {
    "unknown field": (lambda: service(imagee="x"), "imagee", "Did you mean 'image'?"),
    "missing field": (lambda: Service(name="a"), "image", "required"),
    "size in GB": (lambda: service(volumes={"/d": "5GB"}), "volumes./d", '"2Gi"'),
    "millibytes": (lambda: Resources(memory="512m"), "memory", "1 bytes"),
    "memory with no unit": (lambda: Resources(memory=512), "memory", "512 bytes"),
    "cpu in words": (lambda: Resources(cpu="two"), "cpu", '"500m"'),
    "request over limit": (lambda: Resources(memory="2Gi", memory_limit="1Gi"), "memory", "memory_limit"),
    "bare gpu": (lambda: Resources(extended={"gpu": 1}), "extended.gpu", "nvidia.com/gpu"),
    "unknown size": (lambda: service(size="big"), "size", "large"),
    "bad name": (lambda: service("9_Relay"), "name", "start with a letter"),
    "long name": (lambda: service("a" * 58), "name", "Shorten it to 52"),
    "long full name": (lambda: enclave(pairs=[pair(name="p" * 49, count=1)]), "members.", "to fit 52"),
    "long port name": (lambda: service(ports={"execution-engine-api": 1}), "engine-api", "to 15"),
    "port out of range": (lambda: service(ports={"a": 70000}), "ports.a", "1 to 65535"),
    "port clash": (lambda: service(ports={"a": 1, "b": 1}), "ports.b", "its own number"),
    "port clash in a pod": (
        lambda: pair(service("a"), service("b"), together="strict"),
        "ports.http",
        "prefer",
    ),
    "probe of no port": (lambda: service(ready=Probe.http("htp")), "ready", "Did you mean 'http'?"),
    "args as one string": (lambda: service(args="--a --b"), "args", "square brackets"),
    "bool as text": (lambda: service(env={"DEBUG": True}), "env.DEBUG", "in quotes"),
    "huge variable": (lambda: service(env={"A": "x" * 2**17}), "env.A", "`files`"),
    "relative mount": (lambda: service(files={"etc/a": ""}), "files.etc/a", "absolute"),
    "missing local file": (lambda: service(files={"/a": Path("absent")}), "files./a", "does not exist"),
    "huge file": (lambda: service(files={"/a": bytes(MAX_FILE_BYTES + 1)}), "files./a", "under 32 MiB"),
    "undefined variable": (lambda: Template(text="{{ prt }}", variables={"port": 1}), "text", "'port'?"),
    "template syntax": (lambda: Template(text="\n{% if %}"), "text", "Line 2"),
    "duplicate name": (lambda: enclave(service(), service()), "services.a", "Rename one"),
    "duplicate step": (lambda: service(init=[Step(name="s"), Step(name="s")]), "init", "its own name"),
    "lone member": (lambda: pair(service()), "members", "two or more"),
    "empty enclave": (lambda: enclave(pairs=[pair(count=0)]), "Enclave", "empty"),
    "too many pairs": (lambda: pair(count=10**9), "count", "10000"),
    "dangling service": (lambda: enclave(service(args=[address("zz", "http")])), "a.args", "Add it"),
    "dangling port": (lambda: enclave(service(env={"A": f"x{address('a', 'htp')}"})), "env.A", "'http'?"),
    "dangling pair": (lambda: enclave(service(args=[pair().addresses("a", "http")])), "args", "`pairs`"),
    "index outside a pair": (lambda: enclave(service(args=[Pair.INDEX])), "args", "outside a pair"),
    "which copy": (
        lambda: enclave(service("c", args=[address("a", "http")]), pairs=[pair(count=2)]),
        "c.args",
        "pair.addresses",
    ),
    "cycle": (
        lambda: enclave(service("a", after=["b"]), service("b", after=["a"])),
        "after",
        "waits for",
    ),
    "cycle through a shared pod": (
        lambda: enclave(
            service("c", after=["a"]),
            pairs=[pair(service("a"), service("b", ports={}, after=["c"]), together="strict")],
        ),
        "after",
        "waits for",
    ),
    "after a task": (
        lambda: enclave(service(after=["t"]), tasks=[Task(name="t", image="x")]),
        "a.after",
        "init step",
    ),
    "wait in a gang": (
        lambda: pair(service("a"), service("b", after=["a"]), gang="coscheduling"),
        "b.after",
        "deadlock",
    ),
    "volume across nodes": (
        lambda: enclave(pairs=[pair(*sharing(Volume(name="w", size="1Gi")))]),
        "volumes./work",
        "ReadWriteMany",
    ),
    "scratch across pods": (lambda: enclave(pairs=[pair(*sharing(Scratch(name="w")))]), "/work", "strict"),
    "two volumes, one claim": (
        lambda: enclave(service(volumes=dict.fromkeys(["/a/b", "/a-b"], Volume(size="1Gi")))),
        "volumes./a-b",
        "its own `name`",
    ),
    "exposing no port": (
        lambda: enclave(service(), expose=[Expose(service="a", port="x")]),
        "expose",
        "http",
    ),
    "override of nothing": (lambda: enclave(service(), overrides={"zz": Resources()}), "overrides.zz", "a"),
    "rule with no values": (lambda: NodeRule(key="disk"), "values", "Exists"),
    "toleration with no key": (lambda: Toleration(value="x"), "key", "taint"),
    "secret in an f-string": (lambda: f"{Secret('hunter2')}", "Secret", "Wrap the whole text"),
    "secret image": (lambda: service(image=Secret("hunter2")), "image", "cannot be secret"),
    "secret cut short": (lambda: GeneratedSecret("a")[:16], "GeneratedSecret", "Template"),
    "secret quoted": (lambda: quote(GeneratedSecret("a")), "GeneratedSecret", "no value yet"),
    "text with a secret quoted": (
        lambda: service(args=[quote(f"u:{GeneratedSecret('a')}")]),
        "args",
        "encoded",
    ),
    "secret in a probe": (lambda: Probe.exec("ping", GeneratedSecret("a")), "Probe", "`env`"),
    "secret in a patch": (
        lambda: Patch(kind="Job", merge={"a": [Secret("hunter2")]}),
        "merge.a",
        "plain data",
    ),
    "reference in a patch": (
        lambda: Patch(kind="Job", merge={"a": f"x{Pair.INDEX}"}),
        "merge.a",
        "plain data",
    ),
    "size in a patch": (lambda: Patch(kind="Job", merge={"limits": {"memory": "1GB"}}), "memory", "2Gi"),
    "Output in a file's text": (
        lambda: service(files={"/a": f"{_an_output()}"}),
        "files./a",
        "Output.concat",
    ),
    "low node port": (lambda: Expose(service="a", port="a", node_port=8545), "node_port", "30000"),
    "URL as host": (lambda: Expose(service="a", port="a", via="Ingress", host="http://a"), "host", "scheme"),
    "short secret": (lambda: GeneratedSecret("a", length=2), "length", "8 to 1024"),
}


@pytest.mark.parametrize(("make", "field", "said"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_with_its_remedy(make, field, said):
    with pytest.raises(EnclaveError) as error:
        make()
    assert field in error.value.problems[0].field
    assert said in str(error.value.problems[0])
    assert "hunter2" not in str(error.value)


def test_mistakes_in_many_objects_make_one_message():
    with pytest.raises(EnclaveError) as error, gathering_problems():
        db = service("db", colour="red", volumes={"/d": Volume(size="5GB")}, ports={"a": 1, "b": 1})
        api = service("Api", args=[db.address("sql")], files={"/a": Template(text="{{ nothing }}")})
        enclave(db, api, service("a", after=["b"]), service("b", after=["a"]), service("c"), service("c"))
    assert [problem.field for problem in error.value.problems] == [
        "Volume.size",
        "Service('db').colour",
        "Service('db').ports.b",
        "Template.text",
        "Service('Api').name",
        "Enclave('e').services.c",
        "Enclave('e').services.Api.args",
        "Enclave('e').services.a.after",
    ]


def test_tcp_and_udp_may_share_a_number():
    assert len(service(ports={"tcp": 30303, "udp": Port.udp(30303)}).listening) == 2


def test_objects_are_frozen_and_replace_validates():
    with pytest.raises(ValidationError):
        service().image = "y"
    assert service().replace(image="y:2").image == "y:2"
    with pytest.raises(EnclaveError):
        service().replace(name="Bad")


def test_a_secret_does_not_show_in_a_repr():
    assert "hunter2" not in repr(service(env={"A": Secret("hunter2")}, files={"/a": Secret(b"hunter2")}))


@settings(derandomize=True)
@given(
    st.integers(1, 10**6),
    st.sampled_from(["", ".5", "e2"]),
    st.sampled_from(["", "m", "k", "M", "Ki", "Mi", "Gi"]),
)
def test_quantities_agree_with_the_kubernetes_client(number, fraction, unit):
    text = f"{number}{fraction}{'' if fraction == 'e2' else unit}"
    assert parse_quantity(text) == their_quantity(text)
    assert their_quantity(format_bytes(number * 1024)) == number * 1024
    assert their_quantity(format_cpu(number)) * 1000 == number


def test_mypy_accepts_the_examples_and_finds_a_users_mistakes(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "from enclave_sdk import Pair, Service\n"
        "Service(name='a', image='x', prots={})\n"
        "Pair(name='p', members=['a'])\n"
        "Service(name='a', image='x', size='big')\n"
    )
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "mypy", program, *(root / "examples").glob("*.py")]
    said = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    errors = [Path(line.partition(": error")[0]).name for line in said.splitlines() if ": error" in line]
    assert errors == [f"program.py:{line}" for line in (2, 3, 4)], said
