"""From measurements to the tuned file, and from that file to requests."""

import random
from pathlib import Path

import pytest

from enclave_sdk import Enclave, EnclaveError, Pair, Resources, Service, Snapshot, Usage, plan
from enclave_sdk.cli.loading import load
from enclave_sdk.model.quantities import MIB, to_bytes, to_millis
from enclave_sdk.operate.parts import Part
from enclave_sdk.operate.tuning import resizes
from enclave_sdk.operate.usage import measure, read_cgroup
from enclave_sdk.sandbox import nodes_from_spec
from enclave_sdk.sizing.tuned import TunedSize, read_tuned, write_tuned

FORMAT_1 = Path(__file__).parents[1] / "formats" / "tuned-1.toml"
NODES = Snapshot(nodes_from_spec("2x8cpu/32Gi"))
DB = Service(name="db", image="db:1", resources=Resources(memory_limit="512Mi"))


def sized(tuned, resources=None, **settings):
    api = Service(name="api", image="api:1", resources=resources)
    pairs = [Pair(name="shard", members=[DB, Service(name="cache", image="cache:1")], count=2)]
    proposal = plan(Enclave(name="shop", services=[api], pairs=pairs, tuned=tuned, **settings), NODES)
    sizes = {name: (each.requests, each.limits) for name, each in proposal.rendering.sizes.items()}
    return sizes, " ".join(proposal.notices)


def saved(tmp_path, text):
    (tmp_path / "shop.tuned.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / "shop.tuned.toml"


def test_format_1_is_read_and_is_what_is_written(tmp_path):
    sizes, notices = sized(FORMAT_1, scale=0.5)
    assert sizes["api"] == ({"cpu": "250m", "memory": "352Mi"}, {})
    assert sizes["shard-0-db"] == ({"cpu": "50m", "memory": "768Mi"}, {"memory": "768Mi"})
    assert sizes["shard-1-db"] == ({"cpu": "50m", "memory": "128Mi"}, {"memory": "512Mi"})
    assert "tuned-1.toml sizes 2 of 5 services" in notices
    assert "shard-0-db gets the file's memory_limit of 768Mi, not the program's 512Mi" in notices
    figures = {
        "api": {"cpu": "250m", "memory": "352Mi"},
        "idle": {},
        "shard-0-db": {"memory_limit": "768Mi", "memory": "768Mi", "killed_at": "512Mi"},
    }
    write_tuned(tmp_path / "new.toml", figures)
    assert (tmp_path / "new.toml").read_text() == FORMAT_1.read_text()


@pytest.mark.parametrize(
    ("own", "overrides", "requests", "said"),
    [
        (
            Resources(cpu=1),
            {},
            {"cpu": "1", "memory": "352Mi"},
            "keeps the program's cpu of 1, not the file's 250m",
        ),
        (
            None,
            {"a*": Resources(memory="1Gi")},
            {"cpu": "250m", "memory": "1Gi"},
            "keeps the program's memory",
        ),
        (None, {"api": Resources(cpu_limit="200m")}, {"cpu": "200m", "memory": "352Mi"}, "limit of 200m"),
        (Resources(dedicated_cpus=2), {}, {"cpu": "2", "memory": "256Mi"}, "keeps the program's cpu"),
    ],
)
def test_the_programs_own_figures_win_and_the_difference_is_said(own, overrides, requests, said):
    sizes, notices = sized(FORMAT_1, own, overrides=overrides)
    assert sizes["api"][0] == requests and said in notices


@pytest.mark.parametrize(
    ("own", "memory", "limit"),
    [
        (None, "256Mi", None),
        (Resources(memory_limit="2Gi"), "256Mi", "2Gi"),
        (Resources(memory="512Mi", memory_limit="512Mi"), "1Gi", "1Gi"),
        (Resources(dedicated_cpus=1, memory="512Mi"), "1Gi", "1Gi"),
    ],
)
def test_a_tuned_limit_only_ever_raises_one(tmp_path, own, memory, limit):
    requests, limits = sized(saved(tmp_path, 'format = 1\nservices.api.memory_limit = "1Gi"'), own)[0]["api"]
    assert (requests["memory"], limits.get("memory")) == (memory, limit)


def test_the_file_beside_a_program_is_found_and_names_that_are_gone_do_no_harm(tmp_path):
    (tmp_path / "__main__.py").write_text(
        'from enclave_sdk import *\ndeploy(Enclave(name="shop", services=[Service(name="api", image="a:1")]))'
    )
    assert load(tmp_path).tuned is None
    saved(tmp_path, b"\xef\xbb\xbf" + FORMAT_1.read_bytes().replace(b"\n", b"\r\n"))
    proposal = plan(load(tmp_path).replace(name="renamed"), NODES)
    assert proposal.rendering.sizes["api"].requests["cpu"] == "250m"
    assert any("do not exist: shard-0-db" in notice for notice in proposal.notices)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("format = 2\nwhatever = 1", "later release"),
        ("", "format: This field is required"),
        ("format = 1\n[services.api]\nmemory = 512Mi", "line 3"),
        ("format = 1\n[services.api]\nmemory = 512", "services.api.memory: 512 means 512 bytes"),
        ('format = 1\n[services.api]\nmemroy = "1Gi"', "services.api.memroy: There is no such field"),
        ("format = 1\n[service.api]\ncpu = 1", "Did you mean 'services'"),
        ("format = 1".encode("utf-16"), "Save it as UTF-8"),
        ("format = 1\na = " + "[" * 5000, "not TOML"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(tmp_path, text, said):
    with pytest.raises(EnclaveError, match=f"shop.tuned.toml.*{said}"):
        sized(saved(tmp_path, text))


def test_writing_keeps_what_a_person_added(tmp_path):
    file = saved(tmp_path, FORMAT_1.read_text().replace('cpu = "250m"', "# Peaks at night.\ncpu = 2"))
    write_tuned(file, {"api": {"memory": "1Gi"}, "new": {"cpu": "50m"}})
    assert "# Peaks at night.\ncpu = 2\n" in file.read_text()
    tuned = read_tuned(file)
    assert (tuned["api"].memory, tuned["new"].cpu, tuned["shard-0-db"].killed_at) == ("1Gi", "50m", "512Mi")


def part(requests, limits=None, *, killed=False, own_limits=True):
    def spec(limits):
        return {"containers": [{"name": "api", "resources": {"requests": requests, "limits": limits or {}}}]}

    last = {"terminated": {"reason": "OOMKilled"}} if killed else {}
    pod = {
        "metadata": {"name": "api-0"},
        "spec": spec(limits),
        "status": {"containerStatuses": [{"name": "api", "state": {"running": {}}, "lastState": last}]},
    }
    template = {"spec": spec(limits if own_limits else None)}
    return Part("api", "api", {"metadata": {"namespace": "shop"}, "spec": {"template": template}}, pod, {})


def changes(part, millicores, mebibytes, **tuned):
    usage = Usage(millicores, int(mebibytes * MIB), "test")
    return {each.field: each.after for each in resizes(part, TunedSize(**tuned), usage)}


def test_a_tuned_size_covers_its_use_and_noise_never_changes_it():
    chance = random.Random(7)
    for _ in range(2000):
        cpu, memory = 10 ** chance.uniform(0, 4), 10 ** chance.uniform(0, 4.5)
        start = {"cpu": "100m", "memory": "256Mi"}
        tuned = changes(part(start), cpu, memory)
        assert "cpu" not in tuned or cpu * 1.25 <= to_millis(tuned["cpu"]) <= cpu * 1.41 + 25
        assert "memory" not in tuned or memory * 1.25 <= to_bytes(tuned["memory"]) / MIB <= memory * 1.41 + 32
        for running in (start, start | tuned):  # Before the next `up`, and after it.
            again = changes(
                part(running), cpu * chance.uniform(0.7, 1.3), memory * chance.uniform(0.7, 1.3), **tuned
            )
            assert not again.keys() & tuned.keys()


def test_a_kill_raises_memory_once_and_a_quiet_restart_does_not_take_it_back():
    killed = part({"cpu": "100m", "memory": "256Mi"}, {"memory": "512Mi"}, killed=True)
    tuned = changes(killed, 90, 20)
    assert tuned == {"memory_limit": "768Mi", "memory": "768Mi"}
    assert changes(killed, 90, 20, **tuned, killed_at="512Mi") == {}
    calm = part({"cpu": "100m", "memory": "768Mi"}, {"memory": "768Mi"})
    assert changes(calm, 90, 20, **tuned, killed_at="512Mi") == {}


def test_no_limit_is_invented_and_a_namespaces_default_one_is_not_passed():
    small = {"cpu": "100m", "memory": "256Mi"}
    assert changes(part(small, killed=True), 90, 20) == {"memory": "384Mi"}
    defaulted = part(small, {"cpu": "200m", "memory": "300Mi"}, killed=True, own_limits=False)
    assert changes(defaulted, 199, 20) == {"cpu": "200m", "memory": "300Mi"}


def test_cgroup_v2_gives_the_working_set():
    text = "uptime 12.5\nmemory.current 900\nmemory.stat inactive_file 300\ncpu.stat usage_usec 2500000\n"
    assert read_cgroup(text) == (12.5, 2.5, 600)


def test_the_metrics_api_comes_first_and_gives_the_mean_and_the_peak():
    samples = iter([("100000000n", "2048Ki"), ("300m", "1Mi")])

    class Metrics:
        def call(self, method, path):
            assert path == "/apis/metrics.k8s.io/v1beta1/namespaces/shop/pods"
            containers = [{"name": "api", "usage": dict(zip(("cpu", "memory"), next(samples), strict=True))}]
            return {"items": [{"metadata": {"name": "api-0"}, "containers": containers}]}

    assert measure(Metrics(), [part({})], 0.3, print) == {"api": Usage(200, 2 * MIB, "metrics API")}
