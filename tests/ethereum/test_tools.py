"""What the tools render. tests/lab/test_tools.py and test_tools_programs.py run what can be run."""

import base64
import json
import re
import tomllib

import pytest
import yaml

from enclave_sdk import EnclaveError, Resources, Service, Snapshot, Toleration, manifests, plan
from enclave_sdk.ethereum import (
    NEVER,
    Assertoor,
    Checkpointz,
    Devnet,
    Dora,
    Dugtrio,
    Erpc,
    FileServer,
    FlashbotsRelay,
    Forkmon,
    Grafana,
    MetricsExporter,
    Mev,
    MockRelay,
    Network,
    Options,
    Participant,
    Playbook,
    Prometheus,
    Rakoon,
    Snooper,
    Spammer,
    Spamoor,
    Tracoor,
    TxFuzz,
)
from enclave_sdk.ethereum.keys import accounts
from enclave_sdk.ethereum.keys.eip2333 import public_key
from enclave_sdk.ethereum.network import DEFAULT_MNEMONIC
from enclave_sdk.ethereum.tools.relay import signing_key
from enclave_sdk.model import Context
from enclave_sdk.render import Identity, render

KINDS = (
    *(Dora, Spamoor, Prometheus, Grafana, Assertoor, TxFuzz, Checkpointz, FileServer),
    *(Snooper, MetricsExporter, Mev, Dugtrio, Erpc, Forkmon, Tracoor, Rakoon),
)
MIXED = [
    Participant(count=2),
    Participant(el="nethermind", cl="teku"),
    Participant(el=None, cl="nimbus", validator_count=0),
]
GENESIS_TIME = 1_900_000_000


def devnet(*tools, participants=MIXED, **fields):
    return Devnet(name="t", participants=participants, tools=tools, **fields)


class Rendered:
    """As planned: with every file but the costly folders."""

    def __init__(self, blueprint):
        self.enclave = blueprint.expand(Context(seed=b"s" * 32, now=GENESIS_TIME)).enclave
        rendering = render(self.enclave, Identity("t", "t", "id", b"s" * 32), make_files=False)
        self.pods = {each.name: each.manifest["spec"]["template"] for each in rendering.workloads}
        self.objects = {(each["kind"], each["metadata"]["name"]): each for each in rendering.supporting}
        self.endpoints = {
            address.replace(".t.svc", "")
            for ports in rendering.endpoints().values()
            for address in ports.values()
        }

    def container(self, name):
        return self.pods[name]["spec"]["containers"][0]

    def secrets(self, name):
        held = self.objects.get(("Secret", f"{name}-secrets"), {}).get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in held.items()}

    def file(self, name, path):
        (key,) = (
            each["subPath"] for each in self.container(name)["volumeMounts"] if each["mountPath"] == path
        )
        return (self.objects.get(("ConfigMap", f"{name}-files"), {}).get("data", {}) | self.secrets(name))[
            key
        ]

    def config(self, name, path="/config/config.yaml"):
        return yaml.safe_load(self.file(name, path))

    def env(self, name):
        return {each["name"]: each.get("value") for each in self.container(name)["env"]}


@pytest.fixture(scope="module")
def everything():
    return Rendered(devnet(*(kind() for kind in KINDS)))


def test_services_keep_their_usual_names(everything):
    assert set(everything.pods) >= {
        *("dora", "spamoor", "prometheus", "grafana", "assertoor", "tx-fuzz", "checkpointz", "nginx"),
        *("mev-relay-api", "mev-relay-housekeeper", "mev-relay-website", "mev-relay-postgres"),
        *("mev-boost-1-lighthouse-geth", "mev-boost-3-teku-nethermind", "el-5-reth-builder-lighthouse"),
        *("snooper-engine-1-lighthouse-geth", "snooper-beacon-1-lighthouse-lighthouse", "snooper-rpc-1-geth"),
        "ethereum-metrics-exporter-4-nimbus",
    }
    assert "assertoor:8080" in everything.endpoints
    assert not [name for name in everything.pods if re.match("mev-boost-[45]", name)]


def test_every_url_leads_to_a_port_that_exists(everything):
    texts = [json.dumps([everything.pods, [each.get("data") for each in everything.objects.values()]])]
    texts += [text for name in everything.pods for text in everything.secrets(name).values()]
    named = set(re.findall(r"(?://|@)([a-z][-a-z0-9]*:[0-9]+)", " ".join(texts)))
    assert len(named) > 20
    assert {each for each in named if not each.startswith("localhost")} <= everything.endpoints


@pytest.mark.parametrize("relay", [FlashbotsRelay(), MockRelay()])
def test_private_keys_are_only_in_secrets(relay):
    rendered = Rendered(devnet(Spamoor(), TxFuzz(), Rakoon(), Assertoor(), Mev(relay=relay)))
    keys = [account.private_key[2:] for account in accounts(DEFAULT_MNEMONIC, 21)]
    keys += [signing_key(DEFAULT_MNEMONIC, index).secret for index in (17, 18)]
    plain = json.dumps(
        [rendered.pods, [each for (kind, _), each in rendered.objects.items() if kind != "Secret"]]
    )
    secret = json.dumps([rendered.secrets(name) for name in rendered.pods])
    assert not [key for key in keys if key in plain]
    # No two tools share an account, or they would take each other's nonces.
    assert [secret.count(key) for key in keys if key in secret] == [1] * (5 if relay == MockRelay() else 7)


def test_the_relays_public_key_belongs_to_its_secret(everything):
    (secret,) = (text for text in everything.secrets("mev-relay-api").values() if text.startswith("0x"))
    relay = f"--relay=http://0x{public_key(int(secret, 16)).hex()}@mev-relay-api:9062"
    assert relay in everything.container("mev-boost-1-lighthouse-geth")["args"]


def test_mev_and_the_snooper_rewire_the_clients(everything):
    beacon = everything.container("cl-1-lighthouse-geth")["args"]
    assert "--builder=http://mev-boost-1-lighthouse-geth:18550" in beacon
    assert "--execution-endpoint=http://snooper-engine-1-lighthouse-geth:8561" in beacon
    assert (
        "http://el-1-geth-lighthouse:8551" in everything.container("snooper-engine-1-lighthouse-geth")["args"]
    )
    validator = everything.container("vc-1-geth-lighthouse")["args"]
    assert "--beacon-nodes=http://snooper-beacon-1-lighthouse-lighthouse:8562" in validator


def test_the_builder_follows_its_own_beacon_node_and_needs_no_shell():
    relay = FlashbotsRelay(
        subsidy=1e-7, builder=Options(image="mine:1"), builder_beacon=Options(args=["--x"])
    )
    rendered, name = Rendered(devnet(Mev(relay=relay), Spamoor())), "el-5-reth-builder-lighthouse"
    config = tomllib.loads(rendered.file(name, "/config/rbuilder.toml"))
    assert config["cl_node_url"] == ["http://cl-5-lighthouse-reth-builder:4000"]
    assert config["subsidy"] == "0.0000001"
    spec = rendered.pods[name]["spec"]
    own = [each for each in spec["initContainers"] + spec["containers"] if "mine" in each["image"]]
    assert [each["command"] for each in own] == [["/app/rbuilder", "node"]]
    assert {"--always-prepare-payload", "--x"} <= set(
        rendered.container("cl-5-lighthouse-reth-builder")["args"]
    )
    assert "mevbuilder)name(5-reth-builder-lighthouse)" in rendered.file("spamoor", "/config/rpc-hosts.txt")


def test_fork_versions_follow_the_network():
    rendered = Rendered(devnet(Mev(), network=Network(config={"GENESIS_FORK_VERSION": "0x01000099"})))
    for name in ("mev-boost-1-lighthouse-geth", "mev-relay-api"):
        assert rendered.env(name)["GENESIS_FORK_VERSION"] == "0x01000099"


def test_dora_names_validators_and_finds_the_other_tools(everything):
    config = everything.config("dora")
    assert len(config["beaconapi"]["endpoints"]) == 5
    assert config["executionapi"]["endpoints"][0]["engineSnooperUrl"].startswith("http://snooper-engine-1")
    assert config["mevIndexer"]["relays"][0]["url"] == "http://mev-relay-api:9062"
    assert everything.config("dora", config["frontend"]["validatorNamesYaml"]) == {
        "0-127": "1-geth-lighthouse",
        "128-255": "2-geth-lighthouse",
        "256-383": "3-nethermind-teku",
    }


def test_your_config_is_merged_and_your_text_stays_text():
    odd = 'no: "x" 🐼 {{ 1 }}\n$(HOME)'
    spamoor = Spamoor(spammers=[Spammer(scenario="eoatx", description=odd, config={"amount": 10**21})])
    rendered = Rendered(devnet(Dora(config={"frontend": {"siteName": odd}}), spamoor))
    frontend = rendered.config("dora")["frontend"]
    assert (frontend["siteName"], frontend["enabled"]) == (odd, True)
    assert rendered.config("spamoor", "/config/spammers.yaml") == [
        {"scenario": "eoatx", "name": "eoatx 1", "description": odd, "config": {"amount": 10**21}}
    ]


def test_spamoor_is_told_when_blobs_change_their_form():
    network = Network(fulu_fork_epoch=2, genesis_delay=100)
    args = Rendered(devnet(Spamoor(), network=network)).container("spamoor")["args"]
    assert f"--fulu-activation={GENESIS_TIME + 100 + 2 * 32 * 12}" in args


def test_options_win_over_ours():
    tool = TxFuzz(
        image="mine:1", args=["--sk=0x01", "--rpc", "x"], env={"A": 1}, resources=Resources(cpu="3")
    )
    container = Rendered(devnet(tool)).container("tx-fuzz")
    assert container["args"] == ["spam", "--slot-time=12", "--sk=0x01", "--rpc", "x"]
    assert (container["image"], container["env"]) == ("mine:1", [{"name": "A", "value": "1"}])
    assert container["resources"]["requests"]["cpu"] == "3"


def test_pod_settings_reach_every_part_of_a_tool():
    settings = {"node_selector": {"a": "b"}, "tolerations": [Toleration(key="k")]}
    rendered = Rendered(devnet(Mev(**settings), Grafana(**settings), Snooper(pairs=[2], **settings)))
    users = set(Rendered(devnet()).pods)
    assert {"prometheus", "snooper-rpc-2-geth"} <= rendered.pods.keys() - users
    assert "snooper-rpc-1-geth" not in rendered.pods
    for name, pod in rendered.pods.items():
        assert (pod["spec"].get("nodeSelector") == {"a": "b"}) == (name not in users), name


def test_prometheus_scrapes_every_metrics_port_and_yours():
    mine = Service(name="mine", image="mine:1", ports={"metrics": 1234})
    groups = Rendered(devnet(Prometheus(), MetricsExporter(), services=[mine])).config(
        "prometheus", "/config/targets.json"
    )
    labels = {group["targets"][0]: group["labels"] for group in groups}
    assert len(labels) == 9 + 4 + 1
    assert labels["mine:1234"] == {"service": "mine"}
    assert labels["el-1-geth-lighthouse:9001"]["__metrics_path__"] == "/debug/metrics/prometheus"


def test_grafana_has_no_default_password_and_lets_visitors_only_look(everything):
    env = {each["name"]: each for each in everything.container("grafana")["env"]}
    assert env["GF_SECURITY_ADMIN_PASSWORD"]["valueFrom"]["secretKeyRef"]["name"] == "t-generated"
    assert env["GF_AUTH_ANONYMOUS_ORG_ROLE"]["value"] == "Viewer"


def test_dashboards_and_playbooks_come_from_files(tmp_path):
    (tmp_path / "saved on windows.json").write_text('\ufeff{"title": "é"}', encoding="utf-8")
    (tmp_path / "test.yaml").write_text("id: mine\n")
    tests = [Playbook(file=tmp_path / "test.yaml", timeout="5m"), Playbook(file="https://example.com/a.yaml")]
    rendered = Rendered(devnet(Grafana(dashboards=[tmp_path]), Assertoor(checks=[], tests=tests)))
    assert rendered.file("grafana", "/dashboards/1.json") == '{"title": "é"}'
    local, remote = rendered.config("assertoor")["externalTests"]
    assert (rendered.file("assertoor", local["file"]), local["timeout"]) == ("id: mine\n", "5m")
    assert remote["file"] == "https://example.com/a.yaml"


def test_a_block_by_one_pair_never_counts_for_another():
    participants = [Participant(count=11), Participant(stopped=True)]
    known = Rendered(devnet(Assertoor(), participants=participants)).config("assertoor")["globalVars"]
    for pattern in known["proposerPatterns"]:
        assert sum(bool(re.search(pattern, name)) for name in known["validatorPairNames"]) == 1
    assert len(known["proposerPatterns"]) == known["runningPairs"] == 11


def test_a_new_genesis_restarts_a_tool_and_growth_restarts_no_sidecar():
    def pods(count, delay):
        tools = (Dugtrio(), Snooper(), MetricsExporter(), Mev(relay=MockRelay()))
        network = Network(genesis_delay=delay, validator_count=512)
        return Rendered(devnet(*tools, participants=[Participant(count=count)], network=network)).pods

    before, grown, reborn = pods(2, 60), pods(3, 60), pods(2, 61)
    assert before["dugtrio"] != reborn["dugtrio"]
    for name in ("snooper-rpc-1-geth", "ethereum-metrics-exporter-1-lighthouse-geth"):
        assert before[name]["spec"]["containers"] == grown[name]["spec"]["containers"]


def test_sidecars_fit_in_one_pod_with_their_pair():
    rendered = Rendered(
        devnet(Snooper(), MetricsExporter(), Mev(), participants=[Participant(together="strict")])
    )
    assert len(rendered.pods["pair-1"]["spec"]["containers"]) == 8


HOODI = {"network": Network(name="hoodi"), "participants": [Participant()]}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: devnet(Dora(), Dora()), "tools.Dora: It is listed twice"),
        (
            lambda: devnet(Spamoor(), participants=[Participant(el=None, cl="nimbus")]),
            "needs an execution client",
        ),
        (lambda: devnet(Snooper(pairs=[9])), "pairs: There is no pair 9"),
        (lambda: devnet(TxFuzz(), **HOODI), "no funded account on hoodi"),
        (lambda: devnet(FileServer(), **HOODI), "hoodi has no genesis files"),
        (lambda: devnet(Mev(), **HOODI), "No pair proposes blocks on hoodi"),
        (lambda: devnet(Mev(relay=MockRelay()), network=Network(preset="minimal")), "mainnet preset only"),
        (lambda: devnet(Mev(relay="mock")), r"Give FlashbotsRelay\(\) or MockRelay\(\)"),
        (lambda: devnet(Assertoor(checks=["stable"])), r"checks\[0\].*'stability'"),
        (
            lambda: devnet(Assertoor(checks=["blob-transactions"]), network=Network(deneb_fork_epoch=NEVER)),
            "never has blobs",
        ),
        (lambda: devnet(Assertoor(tests=[Playbook(file="gone.yaml")])), "gone.yaml is not a file"),
        (lambda: devnet(Grafana(dashboards=["gone.json"])), "gone.json: No such file"),
        (lambda: devnet(Grafana(dashboards=[__file__])), "is not JSON"),
        (lambda: devnet(Prometheus(retention="a day")), "retention"),
        (lambda: devnet(Dora), r"Dora\(\)|instance of Tool"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(EnclaveError, match=message):
        Rendered(make())


def test_watching_tools_work_on_a_public_network():
    rendered = Rendered(
        devnet(Dora(), Checkpointz(), Grafana(), Erpc(), Assertoor(checks=["stability"]), **HOODI)
    )
    assert rendered.config("assertoor")["globalVars"]["walletPrivkey"] == ""
    assert rendered.config("dora")["indexer"]["disableSynchronizer"]
    assert rendered.config("erpc")["projects"][0]["upstreams"][0]["evm"] == {"chainId": 560048}


def test_a_thousand_pairs_make_no_long_argument_and_no_large_object():
    participants = [Participant(el="nethermind", count=1000, validator_count=1, supernode=True)]
    tools = [kind(pairs=[1000]) if kind in (Snooper, MetricsExporter) else kind() for kind in KINDS]
    rendered = Rendered(devnet(*tools, participants=participants))
    containers = [each for pod in rendered.pods.values() for each in pod["spec"]["containers"]]
    assert max(len(json.dumps(each)) for each in containers) < 16 * 1024
    assert max(len(json.dumps(each)) for each in rendered.objects.values()) < 2**20


def test_planning_makes_no_genesis_and_derives_no_validator_key(monkeypatch):
    monkeypatch.setattr("enclave_sdk.ethereum.devnet.genesis_files", None)
    monkeypatch.setattr("enclave_sdk.ethereum.keys.validators._keyring", None)
    blueprint = devnet(*(kind() for kind in KINDS))
    assert plan(blueprint, Snapshot([])).plan.fits
    with pytest.raises(EnclaveError, match="not callable"):
        manifests(blueprint)


def test_the_api_server_takes_every_pod_at_the_restricted_level(sandbox):
    box = sandbox("1x64cpu/256Gi")
    objects = manifests(devnet(*(kind() for kind in KINDS), participants=[Participant()]))
    mock = Rendered(devnet(Mev(relay=MockRelay()))).pods["mock-mev"]
    box.kubectl("create", "namespace", "t")
    box.kubectl("label", "namespace", "t", "pod-security.kubernetes.io/enforce=restricted")
    templates = [mock, *(each["spec"]["template"] for each in objects if each["kind"] == "StatefulSet")]
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"p{n}", "namespace": "t"},
            "spec": each["spec"],
        }
        for n, each in enumerate(templates)
    ]
    everything = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects + pods})
    taken = box.kubectl("apply", "--server-side", "--dry-run=server", "-f", "-", input=everything)
    assert len(taken.splitlines()) == len(objects) + len(pods)
    assert len(pods) > 25
