import codecs
import gzip
import json
from hashlib import sha256

import pytest
import rlp
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from enclave_sdk.ethereum.genesis import genesis_files, genesis_identity, genesis_problems, trie
from enclave_sdk.ethereum.keys import keystore_files
from enclave_sdk.ethereum.network import DEFAULT_MNEMONIC, ETHER, NEVER, BlobFork, Contract, Network
from enclave_sdk.model.errors import EnclaveError

TIME = 1_800_000_000
ADDRESS = "0x00000000000000000000000000000000000000aB"
OTHER_MNEMONIC = "abandon " * 11 + "about"
STAGED = {"preset": "minimal", "deneb_fork_epoch": 1, "electra_fork_epoch": 2, "fulu_fork_epoch": 3}


def digest(files):
    return sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]


def made(validators=64, **fields):
    files = genesis_files(Network(**fields), TIME, validators)
    return json.loads(files["genesis.json"]), yaml.load(files["config.yaml"], yaml.BaseLoader)


@pytest.mark.parametrize(
    ("fields", "files", "identity"),
    [
        ({}, "96e2eacbcf203afe", "a19126d8c02fc196"),
        (STAGED, "369b3e9a9dd0645c", "db41cbdf950d8d81"),
        ({"preset": "minimal", "gloas_fork_epoch": 0}, "f22eac56687bd37a", "82d6ca84e6451bbb"),
    ],
)
def test_genesis_never_changes(fields, files, identity):
    """Running chains depend on these bytes. A release that alters them forks every one of those chains."""
    assert digest(genesis_files(Network(**fields), TIME, 64)) == files
    assert genesis_identity(Network(**fields), 64)[:16] == identity


def test_keystores_never_change():
    digests = [
        digest(keystore_files(DEFAULT_MNEMONIC, range(3), layout, b"seed")) for layout in ("raw", "prysm")
    ]
    assert digests == ["82caa10a8a679937", "08ed6f6e911cd8c4"]


def test_the_validators_are_those_of_an_ethereum_package_network():
    root = genesis_files(Network(), TIME, 64)["genesis_validators_root.txt"]
    assert root == b"0xd61ea484febacfae5298d52a2b581f3e305a51f3112a9241b968dccf019f7b11"


def test_both_layers_fork_at_the_same_moments():
    schedule = [BlobFork(epoch=3, max_blobs=12), BlobFork(epoch=3, max_blobs=15)]
    genesis, config = made(
        **STAGED, gloas_fork_epoch=5, blob_schedule=schedule, gas_limit_schedule={6: 10**8}
    )
    times = {key: time for key, time in genesis["config"].items() if key.endswith("Time")}
    epoch = 8 * 6
    assert times == {
        "shanghaiTime": 0,
        "cancunTime": TIME + epoch,
        "pragueTime": TIME + 2 * epoch,
        **dict.fromkeys(["osakaTime", "bpo1Time", "bpo2Time"], TIME + 3 * epoch),
        "amsterdamTime": TIME + 5 * epoch,
    }
    assert genesis["config"]["blobSchedule"]["bpo2"] == {
        "target": 10,
        "max": 15,
        "baseFeeUpdateFraction": 8346193,
    }
    assert config["BLOB_SCHEDULE"] == [{"EPOCH": "3", "MAX_BLOBS_PER_BLOCK": "15"}]
    assert config["GAS_LIMIT_SCHEDULE"] == [{"EPOCH": "6", "GAS_LIMIT": "100000000"}]


def test_a_blob_fork_after_gloas_changes_nothing_before_it():
    genesis, _ = made(preset="minimal", gloas_fork_epoch=1, blob_schedule=[BlobFork(epoch=2, max_blobs=30)])
    config, limits = genesis["config"], genesis["config"]["blobSchedule"]
    assert [config[f"bpo{number}Time"] for number in (1, 2, 3)] == [0, 0, TIME + 96]
    assert limits["bpo1"] == limits["bpo2"] == limits["prague"]
    assert limits["bpo3"]["max"] == 30


def test_config_spells_hex_bare_and_numbers_in_full():
    network = Network(
        deposit_contract_address=ADDRESS,
        config={"CHURN_LIMIT_QUOTIENT": 16, "GENESIS_FORK_VERSION": "0x00000abc"},
        extra_config={"EIP9999_FORK_EPOCH": 7},
    )
    assert {
        f"DEPOSIT_CONTRACT_ADDRESS: {ADDRESS.lower()}",
        "GENESIS_FORK_VERSION: 0x00000abc",
        "GLOAS_FORK_EPOCH: 18446744073709551615",
        "CHURN_LIMIT_QUOTIENT: 16",
        "EIP9999_FORK_EPOCH: 7",
    } <= set(genesis_files(network, TIME, 64)["config.yaml"].decode().splitlines())


def test_system_contracts_come_with_their_forks():
    def contracts(**fields):
        return sum("code" in account for account in made(preset="minimal", **fields)[0]["alloc"].values())

    assert contracts(deneb_fork_epoch=NEVER) == 2
    assert contracts(deneb_fork_epoch=4) == 3
    assert contracts() == contracts(gloas_fork_epoch=4, builder_contracts=False) == 6
    assert contracts(gloas_fork_epoch=4) == 8


def test_funding_a_contract_keeps_its_code():
    deposit = Network().deposit_contract_address.lower()
    alloc = made(prefunded_accounts={deposit: 5})[0]["alloc"]
    assert (alloc[deposit]["balance"], len(alloc[deposit]["storage"])) == ("0x5", 31)
    assert int(alloc["0x8943545177806ed17b9f23f0a21ee5948ecaa776"]["balance"], 16) == 10**9 * ETHER


def test_five_thousand_accounts_and_ten_large_contracts():
    network = Network(
        prefunded_accounts={f"0x{2**100 + i:040x}": 10**27 + i for i in range(5000)},
        preloaded_contracts={
            f"0x{2**120 + i:040x}": Contract(code="0x" + f"{i:02x}" * 20_000) for i in range(10)
        },
    )
    text = genesis_files(network, TIME, 64)["genesis.json"]
    alloc = json.loads(text)["alloc"]
    assert int(alloc[f"0x{2**100 + 4999:040x}"]["balance"], 16) == 10**27 + 4999
    assert alloc[f"0x{2**120 + 9:040x}"]["code"] == "0x" + "09" * 20_000


def test_identity_changes_when_the_files_do():
    changes = [
        {},
        {"genesis_delay": 5, "gas_limit": 10**8, "keys_per_node": 3, "withdrawal_address": ADDRESS},
        {"fulu_fork_epoch": 0, "deposit_contract_address": Network().deposit_contract_address.lower()},
        {"chain_id": 7},
        {"seconds_per_slot": 2},
        {"mnemonic": OTHER_MNEMONIC},
        {"funded_accounts": 3},
        {"validator_balance": "33ETH"},
        {"withdrawal_type": "0x01"},
        {"withdrawal_type": "0x01", "withdrawal_address": ADDRESS},
        {"prefunded_accounts": {ADDRESS: 5, "0x" + "11" * 20: 6}},
        {"prefunded_accounts": {"0x" + "11" * 20: "6", ADDRESS.lower(): 5}},
        {"extra_validators": [{"mnemonic": OTHER_MNEMONIC, "count": 1}]},
        {"extra_validators": [{"mnemonic": OTHER_MNEMONIC, "count": 1, "status": "exited"}]},
        {"config": {"SAMPLES_PER_SLOT": 9}},
    ]
    networks = [Network(preset="minimal", **fields) for fields in changes]
    pairs = {
        (genesis_identity(network, 64), digest(genesis_files(network, TIME, 64))) for network in networks
    }
    assert len(pairs) == len({identity for identity, _ in pairs}) == len({files for _, files in pairs}) == 12


def test_a_registry_that_cannot_run_is_refused():
    with pytest.raises(EnclaveError, match="0 active validators"):
        genesis_files(Network(), TIME, 0)
    assert "at least 32" in genesis_problems(Network(gloas_fork_epoch=4), 31)[0].message
    twice = Network(extra_validators=[{"mnemonic": DEFAULT_MNEMONIC, "start": 60, "count": 10}])
    assert "Keys 60 to 63" in genesis_problems(twice, 64)[0].message
    assert genesis_problems(twice, 60) == []


def test_a_public_network_has_no_files():
    assert genesis_files(Network(name="hoodi"), TIME, 0) == {}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=300) | st.integers(0, 2**256)))
def test_rlp_agrees_with_the_reference(items):
    assert trie.rlp_list(*map(trie.rlp, items)) == rlp.encode(items)


@pytest.fixture
def folder(tmp_path):
    files = genesis_files(Network(**STAGED, chain_id=424242, seconds_per_slot=3), TIME, 64)
    for name in ("config.yaml", "genesis.ssz", "genesis.json"):
        (tmp_path / name).write_bytes(files[name])
    return tmp_path, files


def test_a_folder_gives_its_settings_and_the_files_that_it_lacks(folder):
    path, files = folder
    (path / "mnemonics.yaml").write_text("- mnemonic: not for the cluster")
    network = Network(genesis_folder=path, chain_id=424242)
    assert (network.preset, network.seconds_per_slot, network.genesis_time) == ("minimal", 3, TIME)
    assert (network.genesis_fork, network.fork_epochs["fulu"]) == ("capella", 3)
    assert genesis_files(network, 1, 64) == files


def test_a_generators_output_saved_on_windows_is_the_same_chain(folder):
    path, files = folder
    identity = genesis_identity(Network(genesis_folder=path), 64)
    (path / "metadata").mkdir()
    for name in ("config.yaml", "genesis.json"):
        (path / name).write_bytes(codecs.BOM_UTF8 + files[name].replace(b"\n", b"\r\n"))
    for name in ("config.yaml", "genesis.json", "genesis.ssz"):
        (path / name).rename(path / "metadata" / name)
    assert genesis_files(Network(genesis_folder=path), 1, 64) == files
    assert genesis_identity(Network(genesis_folder=path), 64) == identity


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("genesis.ssz", None, "has no genesis.ssz"),
        ("genesis.ssz", gzip.compress, "not a whole beacon state"),
        ("genesis.ssz", lambda state: state[:12_000], "not a whole beacon state"),
        ("config.yaml", lambda text: text.replace(b"minimal", b"mainnet"), "of the mainnet preset"),
        ("config.yaml", lambda text: text.replace(b"0x40000038", b"0x40000039"), "fork version 0x40000038"),
        ("config.yaml", lambda text: text.replace(b"DEPOSIT_CHAIN_ID", b"X"), "DEPOSIT_CHAIN_ID"),
        ("config.yaml", lambda text: text.replace(b"0x00000000219", b"0x219"), "all 40 digits"),
        ("config.yaml", lambda text: text + b"]", "not YAML"),
        ("config.yaml", lambda text: b"", "holds no keys"),
        ("config.yaml", lambda text: text.decode().encode("utf-16"), "Save it as UTF-8"),
        ("genesis.json", lambda text: text.replace(b"424242", b"7"), "for chain 7"),
        ("genesis.json", lambda text: text.replace(b"424242", b'"424242"'), "without quotes"),
        ("genesis.json", lambda text: text[:-9], "not JSON"),
        ("genesis.json", lambda text: b"[]", "geth's format"),
    ],
)
def test_a_faulty_folder_is_explained(folder, name, change, words):
    path, files = folder
    (path / name).write_bytes(change(files[name])) if change else (path / name).unlink()
    with pytest.raises(EnclaveError, match=f"genesis_folder: .*{words}"):
        Network(genesis_folder=path)


def test_settings_that_a_folder_would_ignore_are_refused(folder):
    path, _ = folder
    with pytest.raises(EnclaveError, match="is not a folder"):
        Network(genesis_folder=path / "missing")
    with pytest.raises(EnclaveError, match="chain_id: This is fixed at 424242"):
        Network(genesis_folder=path, chain_id=7)


def test_a_folder_of_other_validators_asks_for_their_mnemonic(tmp_path):
    for name, content in genesis_files(Network(preset="minimal", mnemonic=OTHER_MNEMONIC), TIME, 8).items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(EnclaveError, match="mnemonic that it was made from"):
        genesis_files(Network(genesis_folder=tmp_path), TIME, 8)
    assert genesis_files(Network(genesis_folder=tmp_path), TIME, 0)
    assert genesis_files(Network(genesis_folder=tmp_path, mnemonic=OTHER_MNEMONIC), TIME, 8)
