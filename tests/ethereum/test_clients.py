"""Participants and client definitions, as the services that they become."""

import itertools
import subprocess
from pathlib import Path, PurePosixPath

import pytest

from enclave_sdk.ethereum import (
    Attachment,
    Consensus,
    Devnet,
    Execution,
    ExecutionClient,
    Network,
    Participant,
    Tool,
    Validator,
    clients,
)
from enclave_sdk.ethereum.keys import public_keys
from enclave_sdk.model import (
    Context,
    EnclaveError,
    Folder,
    Profile,
    Resources,
    Service,
    Task,
    Toleration,
    address,
)
from enclave_sdk.model.quantities import GIB, to_bytes, to_millis
from enclave_sdk.render import Identity, render
from enclave_sdk.sizing import size

CONTEXT = Context(seed=b"s" * 32, now=1_800_000_000)
MINIMAL = Network(preset="minimal")
EVERY_MIX = [
    *(Participant(el=el, cl=cl) for el, cl in zip(clients.EXECUTION, clients.CONSENSUS, strict=True)),
    *(Participant(cl="prysm", vc=vc, keymanager=True) for vc in clients.VALIDATORS if vc != "vero"),
    *(Participant(vc=vc, signer="web3signer") for vc in clients.VALIDATORS if vc != "lighthouse"),
]


def expand(*participants, **fields):
    return Devnet(name="net", participants=participants, **fields).expand(CONTEXT)


def services(*participants, **fields):
    return {each.name: each.service for each in expand(*participants, **fields).enclave.layout().instances}


def rendered(*participants, **fields):
    return render(
        expand(*participants, **fields).enclave, Identity("net", "net", "id", b"s"), make_files=False
    )


def args(name, *participants, **fields):
    workloads = rendered(*participants, **fields).workloads
    return next(w.template["spec"]["containers"][0]["args"] for w in workloads if w.name == name)


@pytest.mark.parametrize(
    ("participant", "names"),
    [
        (Participant(), "el-1-geth-lighthouse cl-1-lighthouse-geth vc-1-geth-lighthouse"),
        (Participant(el="besu", cl="teku"), "el-1-besu-teku cl-1-teku-besu"),
        (Participant(cl="teku", vc=Validator()), "el-1-geth-teku cl-1-teku-geth vc-1-geth-teku"),
        (Participant(cl="caplin"), "el-1-geth-caplin cl-1-caplin-geth vc-1-geth-caplin-lighthouse"),
        (
            Participant(cl="nimbus", vc="vero", signer="web3signer"),
            "el-1-geth-nimbus cl-1-nimbus-geth vc-1-geth-nimbus-vero signer-1-geth-nimbus-vero",
        ),
    ],
)
def test_services_have_ethereum_packages_names(participant, names):
    assert list(services(participant)) == names.split()


def test_a_build_of_your_own_may_do_without_an_execution_client():
    lone = Participant(el=None, cl=Consensus("lighthouse", image="lighthouse:proofs"), validator_count=0)
    assert not any("execution" in flag for flag in services(Participant(), lone)["cl-2-lighthouse"].args)


def test_a_consensus_only_node_is_one_service_with_its_participants_settings():
    spot = Toleration(key="spot")
    lone = Participant(el=None, cl="nimbus", validator_count=0, tolerations=[spot], node_selector={"a": "b"})
    service = services(Participant(), lone)["cl-2-nimbus"]
    assert "--no-el" in service.args and "/jwt/jwtsecret" not in service.files
    assert (service.tolerations, service.node_selector) == ((spot,), {"a": "b"})


@pytest.mark.parametrize("network", [Network(), MINIMAL], ids=["mainnet", "minimal"])
def test_each_key_has_one_holder_and_every_path_in_a_flag_is_mounted(network):
    enclave = expand(*EVERY_MIX, network=network).enclave
    for pair in enclave.pairs:
        folders = [
            f.name for m in pair.members for f in m.files.values() if isinstance(f, Folder) and f.secret
        ]
        assert folders == [pair.name.replace("pair", "keys")]
        for member in pair.members:
            mounts = {*member.files, *member.volumes}
            paths = [value for flag in member.args if (value := flag.partition("=")[2]).startswith("/")]
            for path in (PurePosixPath(each) for value in paths for each in value.split(":")):
                assert mounts & {str(path), *map(str, path.parents)}, (member.name, path)
            flags = [flag.partition("=")[0] for flag in member.args]
            assert len(set(flags)) == len(flags), member.name


def test_key_flags_name_what_the_keys_folder_holds():
    few = [each.replace(validator_count=1, supernode=True) for each in EVERY_MIX]
    for number, pair in enumerate(expand(*few).enclave.pairs):
        ((member, mount, folder),) = (
            (m, path, f)
            for m in pair.members
            for path, f in m.files.items()
            if isinstance(f, Folder) and f.secret
        )
        files = {PurePosixPath(mount, name): data for name, data in folder.make().items()}
        held = {str(each) for path in files for each in (path, *path.parents)}
        words = [*member.args, *(word for step in member.init for word in step.command)]
        named = [
            path for word in words for path in word.rpartition("=")[2].split(":") if path.startswith(mount)
        ]
        assert named and held.issuperset(named), member.name
        if "prysm" not in member.labels["ethereum/client"]:
            assert any(public_keys(Network().mnemonic, range(number, number + 1))[0] in path for path in held)


@pytest.mark.parametrize("together", ["prefer", "strict"])
def test_the_api_server_accepts_every_client_under_the_restricted_level(together, restricted):
    rendering = rendered(*(each.replace(together=together) for each in EVERY_MIX))
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "spec": w.template["spec"], "metadata": {"name": w.name}}
        for w in rendering.workloads
    ]
    for pod in pods:
        assert restricted.api.call("POST", "/api/v1/namespaces/net/pods?dryRun=All", pod)["kind"] == "Pod"


@pytest.fixture(scope="module")
def restricted(module_sandbox):
    box = module_sandbox("1x4cpu/16Gi")
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    box.add(
        [
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "net", "labels": labels}},
            {
                "apiVersion": "v1",
                "kind": "ServiceAccount",
                "metadata": {"name": "default", "namespace": "net"},
            },
        ]
    )
    return box


def test_every_pairing_of_clients_can_share_a_pod():
    pairings = itertools.product(clients.EXECUTION, clients.CONSENSUS)
    mixes = [
        Participant(el=el, cl=cl, vc="teku", signer="web3signer", together="strict") for el, cl in pairings
    ]
    assert len(rendered(*mixes).workloads) == 49


def test_default_images_are_releases():
    shipped = (clients.EXECUTION, clients.CONSENSUS, clients.VALIDATORS, clients.SIGNERS)
    moving = {c.name for kind in shipped for c in kind.values() if "." not in c.image.rpartition(":")[2]}
    assert moving == {"caplin"}


def test_the_minimal_preset_picks_its_image_or_its_variable():
    made = services(Participant(), Participant(cl="lodestar"), network=MINIMAL)
    assert (
        made["cl-1-lighthouse-geth"].image
        == made["vc-1-geth-lighthouse"].image
        != clients.CONSENSUS["lighthouse"].image
    )
    assert made["vc-2-geth-lodestar"].env["LODESTAR_PRESET"] == "minimal"


def test_a_users_flag_takes_the_place_of_ours_and_stays_one_word():
    given = ["--debug-level", "trace", "--graffiti=a b; $(id)"]
    flags = services(Participant(vc=Validator(args=given)))["vc-1-geth-lighthouse"].args
    assert [flag for flag in flags if "level" in flag or "graffiti" in flag or flag == "trace"] == given


@pytest.mark.parametrize("with_builder", [False, True])
def test_lighthouse_gets_the_flag_that_its_gas_limit_needs_once(with_builder):
    fields = {"network": Network(gas_limit=90_000_000), "tools": [Proxy()] * with_builder}
    flags = args("vc-1-geth-lighthouse", Participant(), **fields)
    assert "--gas-limit=90000000" in flags and flags.count("--builder-proposals") == 1


@pytest.mark.parametrize(
    ("participant", "network", "times"),
    [
        (Participant(), Network(), 1),
        (Participant(), MINIMAL, 1),
        (Participant(cl=Consensus(image=clients.CONSENSUS["lighthouse"].image)), Network(), 1),
        (Participant(cl=Consensus(image="sigp/lighthouse:v8.0.0")), Network(), 0),
        (Participant(), Network(name="hoodi"), 0),
        (Participant(checkpoint_sync=False), Network(name="hoodi"), 1),
    ],
)
def test_lighthouse_may_start_from_an_old_genesis_if_its_build_has_the_flag(participant, network, times):
    flags = services(participant, network=network)["cl-1-lighthouse-geth"].args
    assert flags.count("--ignore-ws-check") == times


def test_lodestar_gets_a_token_file_that_it_can_write_at_every_start(tmp_path):
    assert not services(Participant(cl="lodestar"))["vc-1-geth-lodestar"].init
    service = services(Participant(cl="lodestar", keymanager=True))["vc-1-geth-lodestar"]
    (path,) = (flag.partition("=")[2] for flag in service.args if flag.startswith("--keymanager.tokenFile"))
    mounted, copy = tmp_path / "keymanager/token", Path(f"{tmp_path}{path}")
    for folder in (mounted.parent, copy.parent):
        folder.mkdir()
    mounted.write_text("secret")
    mounted.chmod(0o440)
    (step,) = service.init
    for _ in range(2):
        subprocess.run([f"{tmp_path}{word}" if word[0] == "/" else word for word in step.command], check=True)
        assert (copy.read_text(), copy.stat().st_mode & 0o777) == ("secret", 0o600)
    assert "/keymanager/token" in service.files and str(PurePosixPath(path).parent) in service.volumes


def test_graffiti_fits_in_a_block():
    long = Participant(el="nethermind", cl="grandine", vc="lighthouse", number=1000)
    flags = services(long)["vc-1000-nethermind-grandine-lighthouse"].args
    assert "--graffiti=1000-nethermind-grandine-lightho" in flags


def test_a_validator_can_use_several_beacon_nodes():
    both = [Participant(vc=Validator(name, beacon_nodes=[0, 1])) for name in ("lighthouse", "nimbus")]
    first, second = "http://cl-1-lighthouse-geth:4000", "http://cl-2-lighthouse-geth:4000"
    assert f"--beacon-nodes={first},{second}" in args("vc-1-geth-lighthouse", *both)
    assert {f"--beacon-node={first}", f"--beacon-node={second}"} < set(
        args("vc-2-geth-lighthouse-nimbus", *both)
    )


def test_a_public_network_has_no_genesis_keys_or_peer_search_and_far_more_room():
    public, private = services(Participant(), network=Network(name="hoodi")), services(Participant())
    assert list(public) == ["el-1-geth-lighthouse", "cl-1-lighthouse-geth"]
    el, cl = public.values()
    assert "--hoodi" in el.args and not el.init and "/network-configs" not in el.files
    assert "--checkpoint-sync-url=https://checkpoint-sync.hoodi.ethpandaops.io" in cl.args
    assert to_bytes(size(el).requests["memory"]) > 4 * to_bytes(size(private[el.name]).requests["memory"])
    assert el.volumes["/data"].size == "300Gi"


def beacon_memory(*participants, **fields):
    return to_bytes(size(services(*participants, **fields)["cl-1-lighthouse-geth"]).requests["memory"])


def test_requests_follow_the_workload():
    light, whole = Participant(validator_count=8), Participant(supernode=True)
    base = beacon_memory(light, whole)
    assert beacon_memory(light.replace(supernode=True), whole) > base
    assert beacon_memory(light.replace(validator_count=64), whole) > base
    assert beacon_memory(light, whole, Participant(count=20, validator_count=0)) > base
    assert beacon_memory(light, whole, network=MINIMAL) < base
    given = services(Participant(el=Execution(resources=Resources(memory="3Gi"))))["el-1-geth-lighthouse"]
    assert size(given).requests["memory"] == "3Gi"


def test_eight_pairs_leave_room_on_two_nodes_of_eight_cpus_and_32_gibibytes():
    requests = [size(each).requests for each in services(Participant(count=8)).values()]
    assert sum(to_millis(each["cpu"]) for each in requests) < 0.6 * 16_000
    assert sum(to_bytes(each["memory"]) for each in requests) < 0.6 * 64 * GIB


def test_expanding_makes_no_key_and_no_genesis(monkeypatch):
    for made in ("devnet.genesis_files", "members.keystore_files", "members.prepare"):
        monkeypatch.setattr(f"enclave_sdk.ethereum.{made}", None)
    assert not rendered(Participant(count=2)).complete


def test_a_pods_spec_does_not_grow_with_the_network():
    small, large = (len(str(rendered(Participant(count=n)).workloads[1].template)) for n in (3, 200))
    assert large - small < 10


def test_a_client_of_your_own_runs_like_any_other():
    mine = ExecutionClient(
        name="mine",
        image="example/mine:1",
        command="mine",
        flags="--genesis={genesis}/genesis.json --limit={gas_limit}",
        when={"!archive": "--prune"},
        bootnodes="--peers",
        ports={"rpc": 8545, "engine-rpc": 9551},
        profile=Profile(name="mine", cpu="100m", memory="200Mi"),
    )
    assert args("el-1-mine-lighthouse", Participant(el=mine)) == [
        "--genesis=/network-configs/genesis.json",
        "--prune",
    ]
    assert "--execution-endpoint=http://el-1-mine-lighthouse:9551" in args(
        "cl-1-lighthouse-mine", Participant(el=mine)
    )
    with pytest.raises(
        EnclaveError, match=r"(?s)no fact 'genisis'\. Did you mean 'genesis'.*no port 'engine-rpc'"
    ):
        mine.replace(flags="--genesis={genisis}", ports={"rpc": 8545})


class Proxy(Tool):
    def attach(self, node, chain):
        proxy = Service(name=f"proxy-{node.number}", image="proxy:1", ports={"engine": 1234})
        return Attachment(members=[proxy], engine_url=proxy.url("engine"), builder_url="http://builder:1")


@pytest.mark.parametrize("name", clients.CONSENSUS)
def test_a_tool_can_sit_in_any_beacon_nodes_engine_path_and_give_it_a_builder(name):
    flags = " ".join(args(f"cl-1-{name}-geth", Participant(cl=name), tools=[Proxy()]))
    assert "http://proxy-1" in flags and "1234" in flags and "http://builder:1" in flags
    assert "el-1-geth" not in flags


def test_services_of_your_own_run_beside_the_chain():
    check = Task(name="check", image="check:1", args=[address("el-1-geth-lighthouse", "rpc")])
    assert args("check", Participant(), services=[check]) == ["el-1-geth-lighthouse:8545"]


def test_a_stopped_participant_is_created_and_not_started():
    workloads = rendered(Participant(), Participant(stopped=True)).workloads
    assert [each.manifest["spec"]["replicas"] for each in workloads] == [1, 1, 1, 0, 0, 0]


def test_keys_that_the_genesis_does_not_hold_are_said():
    notices = expand(Participant(count=2), network=Network(validator_count=200)).notices
    assert "other 56 keys await a deposit" in notices[0]


def test_a_supernode_that_cannot_be_one_is_said():
    assert "caplin has no supernode flag" in expand(Participant(cl="caplin", supernode=True)).notices[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Participant(el="gth"), r"el: There is no execution client 'gth'\. Did you mean 'geth'"),
        (lambda: Participant(cl=Execution("geth")), "cl: There is no beacon client"),
        (lambda: Consensus("teku", imgae="x"), "Did you mean 'image'"),
        (lambda: Participant(signer="web3signer"), "lighthouse cannot be pointed at a remote signer.*teku"),
        (lambda: Participant(vc="vero"), 'Set signer="web3signer"'),
        (lambda: Participant(vc="vero", signer="web3signer", keymanager=True), "no key manager API"),
        (lambda: Participant(cl="grandine", vc=Validator()), "grandine has no separate validator client"),
        (lambda: Participant(el=None), "lighthouse does not start without"),
        (lambda: expand(Participant(count=0)), "participants: There are none"),
        (
            lambda: expand(Participant(count=2, number=1), Participant(number=2)),
            "Two pairs have the number 2",
        ),
        (lambda: expand(Participant(validator_count=64, count=4)), "every data column.*supernode=True"),
        (
            lambda: expand(Participant(cl="nimbus"), network=Network(seconds_per_slot=4)),
            "seconds_per_slot to 12",
        ),
        (lambda: expand(Participant(cl="nimbus"), network=MINIMAL.replace(seconds_per_slot=12)), "to 6"),
        (lambda: expand(Participant(validator_count=0, supernode=True)), "0 active validators"),
        (lambda: expand(Participant(checkpoint_sync=True)), "Set network.checkpoint_sync_url"),
        (lambda: expand(Participant(vc=Validator(beacon_nodes=[1]))), "no pair at place 1"),
        (
            lambda: expand(Participant(validator_count=1), network=Network(name="hoodi")),
            "no genesis validators",
        ),
    ],
)
def test_what_cannot_work_is_refused_with_the_remedy(make, message):
    with pytest.raises(EnclaveError, match=message):
        make()
