"""What the keys of an args file mean."""

import json
from pathlib import Path

import pytest
import yaml

from enclave_sdk import POD_IP, Context, EnclaveError, Resources, manifests
from enclave_sdk.cli import main
from enclave_sdk.ethereum import (
    ETHER,
    NEVER,
    Assertoor,
    Consensus,
    Dora,
    Execution,
    FileServer,
    Forkmon,
    Grafana,
    Network,
    Participant,
    Prometheus,
    Snooper,
    Spammer,
    Spamoor,
    TxFuzz,
    Validator,
)
from enclave_sdk.ethereum.args import read_args
from enclave_sdk.ethereum.genesis import genesis_files

EXAMPLE = Path(__file__).parents[2] / "examples" / "network_params.yaml"
ADDRESS = "0x00000000000000000000000000000000000000aB"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, name="net.yaml"):
        Path(name).write_text(text)
        return read_args(name)

    return read


@pytest.fixture
def refusal(read):
    def refusal(text):
        with pytest.raises(EnclaveError) as caught:
            expand(read(text))
        return [str(problem) for problem in caught.value.problems]

    return refusal


def expand(devnet):
    return devnet.expand(Context(seed=bytes(32), now=1_800_000_000))


def services(devnet):
    enclave = expand(devnet).enclave
    return {
        each.name: each for each in (*(m for pair in enclave.pairs for m in pair.members), *enclave.services)
    }


def pods(devnet):
    return {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]
        for each in manifests(devnet)
        if each["kind"] == "StatefulSet"
    }


def test_an_empty_file_is_one_pair_with_no_volumes(read):
    devnet = read("# nothing\n")
    assert (devnet.participants, devnet.network, devnet.tools) == ((Participant(),), Network(), ())
    assert devnet.persistent is False
    assert devnet.notices == ("net.yaml: It is empty, which means one geth and Lighthouse pair.",)


@pytest.mark.parametrize(
    ("file", "name"),
    [("My Net_v2.final.yml", "my-net-v2-final"), ("сеть.json", "devnet"), ("a" * 51 + "_b.yaml", "a" * 51)],
)
def test_the_name_comes_from_the_file(read, file, name):
    assert read("", file).name == name


def test_the_example_renders_under_another_name(capsys):
    assert main(["render", str(EXAMPLE), "--name", "other"]) == 0
    objects = list(yaml.load_all(capsys.readouterr().out, yaml.CSafeLoader))
    assert objects[0]["metadata"]["name"] == "other"
    assert {"el-4-nethermind-lodestar", "dora"} <= {each["metadata"]["name"] for each in objects}


@pytest.mark.parametrize("quote", ["", '"'])
def test_hex_keeps_its_zeros(read, quote):
    network = read(f"""
network_params:
  deposit_contract_address: {quote}{ADDRESS}{quote}
  withdrawal_type: {quote}0x01{quote}
  prefunded_accounts:
    {quote}{ADDRESS[:-2]}cD{quote}: {{balance: 1ETH}}
  additional_preloaded_contracts:
    {ADDRESS[:-2]}eF: {{code: 0x0000, storage: {{0x01: 0x0010}}}}
""").network
    assert (network.deposit_contract_address, network.withdrawal_type) == (ADDRESS, "0x01")
    assert network.prefunded_accounts == {f"{ADDRESS[:-2]}cD": ETHER}
    (contract,) = network.preloaded_contracts.values()
    assert (contract.code, contract.storage) == ("0x0000", {1: 16})
    config = genesis_files(network, 1_800_000_000, 64)["config.yaml"].decode()
    assert f"deposit_contract_address: {ADDRESS}\n".lower() in config.lower()


def test_a_short_address_is_refused_and_not_padded(refusal):
    found = refusal(f"""network_params:
  deposit_contract_address: {ADDRESS[:-1]}
  prefunded_accounts:
    {ADDRESS[:-1]}: {{balance: 1}}
""")
    assert found[0].startswith("net.yaml:2: network_params.deposit_contract_address: ")
    assert found[1].startswith(f"net.yaml:4: network_params.prefunded_accounts.{ADDRESS[:-1]}: ")
    assert all("39 hex digits" in each for each in found)


def test_large_integers_stay_exact(read):
    accounts = json.dumps({ADDRESS: {"balance": 10**27 + 1}})
    network = read(f"network_params: {{fulu_fork_epoch: {NEVER}, prefunded_accounts: '{accounts}'}}").network
    files = genesis_files(network, 1_800_000_000, 64)
    assert b"FULU_FORK_EPOCH: 18446744073709551615\n" in files["config.yaml"]
    alloc = {key.lower()[-40:]: each for key, each in json.loads(files["genesis.json"])["alloc"].items()}
    assert int(alloc[ADDRESS.lower()[2:]]["balance"], 0) == 10**27 + 1


def test_never_rounded_by_another_program_is_refused(refusal):
    (found,) = refusal('{"network_params": {"fulu_fork_epoch": 1.8446744073709552e19}}')
    assert "network_params.fulu_fork_epoch" in found


@pytest.mark.parametrize("spelt", ["424242", '"424242"', "424_242", "424242.0", "0x67932"])
def test_a_number_however_it_is_spelt(read, spelt):
    assert read(f"network_params:\n  network_id: {spelt}").network == Network(chain_id=424242)


def test_all_problems_come_at_once_under_the_files_keys(refusal):
    assert refusal("""participants:
  - cl_tpye: teku
    validator_count: None
  - el_client_type: gethh
    bn_min_mem: 2000
    bn_max_mem: 1000
    el_image: None
network_params:
  genesis_delay: 30,
  num_validator_keys_per_node: 064
  network_id: 1
fulu_fork_epoch: 3
persistent: maybe
""") == [
        "net.yaml:2: participants[0].cl_tpye: There is no such key. Did you mean 'cl_type'?",
        "net.yaml:3: participants[0].validator_count: 'None' is not a whole number. "
        "For the default, write null or remove the key.",
        "net.yaml:4: participants[1].el_client_type: 'gethh' is not known here. Did you mean 'geth'?",
        "net.yaml:5: participants[1].bn_min_mem: The request 2G is above the limit 1G. "
        "Lower it, or raise the maximum.",
        "net.yaml:7: participants[1].el_image: 'None' is not a name. "
        "For the default, write null or remove the key.",
        "net.yaml:9: network_params.genesis_delay: '30,' is not a whole number. Remove the comma.",
        "net.yaml:10: network_params.num_validator_keys_per_node: '064' is not clearly decimal or octal. "
        "Remove the leading zeros.",
        "net.yaml:11: network_params.network_id: 1 belongs to mainnet, where this chain's transactions "
        'could be replayed. Choose another id, or set network: "mainnet" to join that network.',
        "net.yaml:12: fulu_fork_epoch: There is no such key. Indent it under network_params.",
        "net.yaml:13: persistent: 'maybe' is not true or false. Write one of the two.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "additional_services: []",
        "additional_services:",
        "network_params:",
        "mev_type: null",
        "participants: [{el_image: '', el_min_mem: 0, cl_volume_size: 0}]",
        "participants: [{el_binary_path: '', el_devices: []}]",
        "network_params: {genesis_time: 0, gas_limit: 0, builder_count: 0, altair_fork_epoch: 0}",
    ],
)
def test_empty_null_and_zero_mean_the_default(read, text):
    assert read(text) == read("{}")


def test_zero_memory_still_gives_a_request_and_a_limit_alone_caps_it(read):
    found = pods(read("participants: [{el_min_mem: 0, cl_max_mem: 200, vc_min_cpu: 1500}]"))
    el, cl, vc = (found[name]["containers"][0]["resources"] for name in services(read("")))
    assert el["requests"]["memory"] and "limits" not in el
    assert cl["requests"]["memory"] == cl["limits"]["memory"] == "200M"
    assert vc["requests"]["cpu"] == "1500m"


def test_no_validators_in_the_middle_leaves_no_gap(read):
    devnet = read("participants: [{}, {validator_count: 0}, {}]")
    assert [name for name in services(devnet) if name.startswith("vc-")] == [
        "vc-1-geth-lighthouse",
        "vc-3-geth-lighthouse",
    ]
    assert expand(devnet).outputs["validators"] == "256"
    assert expand(devnet).outputs.keys() == expand(read("")).outputs.keys()


def test_keys_beyond_the_preregistered_count_await_a_deposit(read):
    devnet = read("participants: [{count: 2}]\nnetwork_params: {preregistered_validator_count: 200}")
    assert expand(devnet).outputs["validators"] == "200"
    assert (
        "The genesis has 200 validators. The pairs' other 56 keys await a deposit." in expand(devnet).notices
    )
    assert "vc-2-geth-lighthouse" in services(devnet)


def test_a_count_of_zero_drops_the_participant(read, refusal):
    devnet = read("participants: [{el_type: reth, count: 0}, {el_type: besu}]")
    assert (devnet.participants, devnet.notices) == ((Participant(el="besu"),), ())
    for text in ("participants: [{count: 0}, {count: 0}]", "participants: []", "participants:"):
        assert refusal(text) == [
            "net.yaml:1: participants: There are none. List one with a count of 1 or more."
        ]


@pytest.mark.parametrize("count", [9, 10, 99, 100])
def test_names_are_not_padded_as_the_network_grows(read, count):
    names = services(read(f"participants: [{{count: {count}}}]")).keys()
    for number in (1, count):
        assert {
            f"el-{number}-geth-lighthouse",
            f"cl-{number}-lighthouse-geth",
            f"vc-{number}-geth-lighthouse",
        } <= names


def test_the_matrix_follows_the_participants_in_upstreams_order(read):
    devnet = read("""
participants_matrix:
  el: [{el_type: reth}, {el_type: besu}]
  cl: [{cl_type: prysm, count: 3}, {cl_type: teku}]
  vc: [{vc_type: lodestar}]
  remote_signer: [{remote_signer_type: web3signer}]
  count: 2
participants: [{}]
""")
    assert devnet.participants == (
        Participant(),
        *(
            Participant(el=el, cl=cl, vc="lodestar", signer="web3signer", count=count)
            for el in ("reth", "besu")
            for cl, count in (("prysm", 6), ("teku", 2))
        ),
    )


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("cl_type: teku", Participant(cl="teku")),
        ("cl_type: teku, use_separate_vc: true", Participant(cl="teku", vc=Validator())),
        ("cl_type: teku, vc_type: teku", Participant(cl="teku", vc=Validator())),
        ("cl_type: lodestar, vc_type: lodestar, use_separate_vc: true", Participant(cl="lodestar")),
        ("cl_type: nimbus, el_type: null", Participant(el=None, cl="nimbus")),
        ("cl_type: nimbus, el_type: None", Participant(el=None, cl="nimbus")),
        ("el_storage_type: archive, skip_start: yes", Participant(el=Execution(archive=True), stopped=True)),
        (
            "cl_type: prysm, cl_image: me/prysm-beacon-chain:x",
            Participant(
                cl=Consensus("prysm", image="me/prysm-beacon-chain:x"),
                vc=Validator(image="me/prysm-validator:x"),
            ),
        ),
        (
            "el_extra_params: [--nat=extip:KURTOSIS_IP_ADDR_PLACEHOLDER], "
            "el_extra_env_vars: {A: 1.10, B: no, C: }",
            Participant(el=Execution(args=[f"--nat=extip:{POD_IP}"], env={"A": "1.10", "B": "no", "C": ""})),
        ),
        (
            "bn_min_cpu: 250, beacon_extra_params: [-v], cl_client_log_level: debug",
            Participant(cl=Consensus(args=["-v"], resources=Resources(cpu="250m"), log_level="debug")),
        ),
    ],
)
def test_participant_keys(read, keys, expected):
    assert read(f"participants: [{{{keys}}}]").participants == (expected,)


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ("--target-peers 5", ["--target-peers", "5"]),
        ("--a=1 --b=2", ["--a=1", "--b=2"]),
        ("--http.vhosts='*'", ["--http.vhosts=*"]),
        ('--graffiti "a b" -v', ["--graffiti", "a b", "-v"]),
        ("--graffiti '$(id); #1'", ["--graffiti", "$(id); #1"]),
        *((same, [same]) for same in ("--graffiti=a b", '--action={"a": "b"}', "--graffiti='tis", "a b")),
    ],
)
def test_extra_params_that_were_written_for_a_shell_become_its_words(read, item, words):
    (participant,) = read(json.dumps({"participants": [{"cl_extra_params": [item]}]})).participants
    assert participant.cl == Consensus(args=words)


def test_volumes_and_mounts(read):
    (participant,) = read("""
persistent: true
extra_files: {a.toml: "x = 1\\n"}
participants: [{el_volume_size: 20000, el_extra_mounts: {/configs/: a.toml}}]
""").participants
    assert participant.el == Execution(volume="20000Mi", files={"/configs/a.toml": "x = 1\n"})


def test_the_most_particular_tolerations_and_selectors_replace_the_rest(read):
    found = pods(
        read("""
global_tolerations: [{key: global, operator: Exists}]
global_node_selectors: {pool: shared}
additional_services: [dora]
participants:
  - tolerations: [{key: pair}]
    el_tolerations: [{key: el, value: true}]
    node_selectors: {disk: fast}
  - {}
""")
    )
    seen = {name: (pod["tolerations"], pod["nodeSelector"]) for name, pod in found.items()}
    assert seen["el-1-geth-lighthouse"] == (
        [{"key": "el", "operator": "Equal", "value": "true"}],
        {"disk": "fast"},
    )
    assert seen["cl-1-lighthouse-geth"] == ([{"key": "pair", "operator": "Equal"}], {"disk": "fast"})
    assert (
        seen["el-2-geth-lighthouse"]
        == seen["dora"]
        == ([{"key": "global", "operator": "Exists"}], {"pool": "shared"})
    )


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("", [(0, 15, 10), (0, 21, 14)]),
        ("fulu_fork_epoch: 2", []),
        ("fulu_fork_epoch: 2, bpo_1_epoch: 3", [(3, 15, 10)]),
        ("bpo_1_epoch: 3", [(3, 15, 10), (3, 21, 14)]),
        (f"bpo_1_epoch: {NEVER}", []),
        ("bpo_2_max_blobs: 30", [(0, 15, 10), (0, 30, 14)]),
        (
            "bpo_3_epoch: 4, bpo_3_max_blobs: 0, bpo_3_target_blobs: 25",
            [(0, 15, 10), (0, 21, 14), (4, 38, 25)],
        ),
    ],
)
def test_blob_forks(read, keys, expected):
    forks = read(f"network_params: {{{keys}}}").network.blob_forks
    assert [(fork.epoch, fork.max_blobs, fork.target) for fork in forks] == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("preset: minimal, seconds_per_slot: 12", {"seconds_per_slot": 12}),
        ("seconds_per_slot: 12, slot_duration_ms: 4000", {"seconds_per_slot": 4}),
        ("gloas_fork_epoch: 2", {"gas_limit": 200_000_000, "genesis_gas_limit": 200_000_000}),
        (
            "eip7732_fork_epoch: 2, gas_limit: 0, genesis_gaslimit: 60000000",
            {"gas_limit": None, "genesis_gas_limit": 60_000_000},
        ),
        ("validator_balance: 32.5", {"validator_balance": 325 * 10**17}),
        (
            "preset: minimal, churn_limit_quotient: 65536, max_churn: 4",
            {"config": {"CHURN_LIMIT_QUOTIENT": 65536}},
        ),
        (
            "network: hoodi, network_id: 3151908, seconds_per_slot: 12, fulu_fork_epoch: 0",
            {"chain_id": 560048},
        ),
    ],
)
def test_network_keys(read, keys, expected):
    network = read(f"network_params: {{{keys}}}").network
    assert {field: getattr(network, field) for field in expected} == expected


def test_only_those_who_ask_sync_from_a_checkpoint(read):
    found = services(
        read("participants: [{}, {checkpoint_sync_enabled: true}]\nadditional_services: [checkpointz]")
    )
    flag = "--checkpoint-sync-url=http://checkpointz:5555"
    assert [flag in found[f"cl-{number}-lighthouse-geth"].args for number in (1, 2)] == [False, True]


def test_tools(read):
    devnet = read("""
participants: [{count: 2}, {snooper_enabled: false}]
snooper_enabled: true
additional_services: [apache, assertoor, spamoor, blob_spammer]
spamoor_params:
  start_chainload: false
  spammers: [{scenario: eoatx, config: {throughput: 2, to: 0x00aB, ratio: 0.5, on: true, text: "3"}}]
""")
    config = {"throughput": 2, "to": "0x00aB", "ratio": 0.5, "on": True, "text": "3"}
    spamoor = Spamoor(spammers=[Spammer(scenario="eoatx", config=config)], defaults=[])
    assert devnet.tools == (FileServer(), Assertoor(checks=[]), spamoor, Snooper(pairs=[1, 2]))
    assert devnet.notices == (
        "additional_services[3]: ethereum-package has retired blob_spammer, so it is not started.",
    )


def test_a_sidecar_stays_with_its_participant_as_the_network_grows(read):
    text = "participants: [{count: %d}, {el_type: reth, snooper_enabled: true}]"
    memory = expand(read(text % 1)).memory
    grown = read(text % 3).expand(Context(seed=bytes(32), memory=memory)).enclave
    names = [member.name for pair in grown.pairs for member in pair.members]
    assert [name for name in names if name.startswith("snooper-rpc")] == ["snooper-rpc-2-reth"]


def test_a_file_in_the_spellings_of_2023(read):
    old = {
        "participants": [
            {"el_client_type": "reth", "cl_client_type": "lodestar", "cl_client_image": "a/b:c", "count": 3}
        ],
        "network_params": {"deneb_fork_epoch": 5},
        "launch_additional_services": True,
        "wait_for_verifications": True,
        "global_client_log_level": "debug",
    }
    devnet = read(json.dumps(old, indent="\t"), "old.json")
    assert devnet.participants == (Participant(el="reth", cl=Consensus("lodestar", image="a/b:c"), count=3),)
    assert [devnet.network.fork_epochs[fork] for fork in ("capella", "deneb", "electra")] == [0, 5, NEVER]
    assert (devnet.tools, devnet.log_level) == (
        (TxFuzz(), Forkmon(), Dora(), Prometheus(), Grafana()),
        "debug",
    )
    said = " ".join(expand(devnet).notices)
    assert all(word in said for word in ("blob_spammer", "beacon_metrics_gazer", "wait_for_verifications"))


@pytest.mark.parametrize(
    ("text", "place", "remedy"),
    [
        (
            "participants:\n- count: 3\nnetwork_params: {num_validator_keys_per_node: 64}",
            "1: participants",
            "supernode: true",
        ),
        (
            "network_params:\n  deneb_fork_epoch: 5\n  electra_fork_epoch: 2",
            "3: network_params.electra_fork_epoch",
            "Set deneb_fork_epoch to 2",
        ),
        (
            "network_params: {fulu_fork_epoch: 5, bpo_1_epoch: 2}",
            "1: network_params.bpo_1_epoch",
            "epoch 5 or later",
        ),
        (
            "network_params: {fulu_fork_epoch: 5, bpo_2_epoch: 6}",
            "1: network_params.bpo_2_epoch",
            "Set bpo_1_epoch",
        ),
        (
            "network_params: {seconds_per_slot: 4, slot_duration_ms: 6000}",
            "1: network_params.slot_duration_ms",
            "Keep one",
        ),
        ("network_params: {preregistered_validator_count: 64}", "1: participants", "supernode: true"),
        ("network_params: {network: hoodi-shadowfork}", "1: network_params.network", "genesis_folder"),
        (
            "network_params: {network: hoodi}\nadditional_services: [dora, spamoor]",
            "2: additional_services[1]",
            "preregistered_validator_keys_mnemonic",
        ),
        (
            "participants: [{count: 0}, {cl_type: nimbus}]\nnetwork_params: {seconds_per_slot: 2}",
            "1: participants[1].cl_type",
            "network_params.seconds_per_slot",
        ),
        (
            "participants: [{cl_type: teku, vc_type: vero}]",
            "1: participants[0].use_remote_signer",
            "use_remote_signer: true",
        ),
        (
            "participants: [{vc_beacon_node_indices: [4]}]",
            "1: participants[0].vc_beacon_node_indices",
            "0 to 0",
        ),
        (
            "participants: [{el_type: reth, el_client_type: geth}]",
            "1: participants[0].el_client_type",
            "Keep el_type",
        ),
        (
            "participants: [{el_extra_mounts: {/a: b}}]",
            "1: participants[0].el_extra_mounts./a",
            "extra_files",
        ),
        (
            "participants: [{el_extra_labels: {a.b/c: d e}}]",
            "1: participants[0].el_extra_labels.a.b/c",
            "letters",
        ),
        ("participants: [{el_binary_path: geth}]", "1: participants[0].el_binary_path", "image"),
        ("participants_matrix: {el: [{el_type: geth}]}", "1: participants_matrix.cl", "List one"),
        ("checkpoint_sync_enabled: true", "1: checkpoint_sync_url", "checkpointz"),
        ("additional_services: [blockscout]", "1: additional_services[0]", "blockscout is not supported"),
        ("mev_type: helix", "1: mev_type", "flashbots or mock"),
    ],
)
def test_what_cannot_work_is_refused_offline_with_its_remedy(refusal, text, place, remedy):
    (found,) = refusal(text)
    assert found.startswith(f"net.yaml:{place}: ")
    assert remedy in found


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("port_publisher: {el: {enabled: true}}", "port_publisher"),
        ("wait_for_finalization: true", "wait_for_finalization"),
        ("dora_params: {image: a/b}", "dora_params"),
        ("participants: [{el_volume_size: 9000}]", "participants[0].el_volume_size"),
        ("participants: [{cl_type: teku, vc_extra_params: [-v]}]", "participants[0].vc_extra_params"),
        (
            "participants: [{cl_type: teku, use_separate_vc: false, vc_type: prysm}]",
            "participants[0].vc_type",
        ),
        ("participants: [{cl_split_mode_enabled: false}]", "participants[0].cl_split_mode_enabled"),
        ("launch_additional_services: false\nadditional_services: [dora]", "launch_additional_services"),
    ],
)
def test_a_key_with_no_effect_draws_a_notice(read, text, key):
    (notice,) = read(text).notices
    assert notice.startswith(f"{key}: ")
