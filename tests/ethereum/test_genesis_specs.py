"""Our genesis against the executable consensus specification."""

import importlib
from itertools import pairwise

import pytest
import yaml

from enclave_sdk.ethereum.genesis import genesis_files
from enclave_sdk.ethereum.keys import validator_keys
from enclave_sdk.ethereum.network import ETHER, FORKS, NEVER, BlobFork, Network, ValidatorGroup

TIME = 1_800_000_000
GENESIS_FORKS = FORKS[1:-1]
OTHER_MNEMONIC = "abandon " * 11 + "about"


def starting_at(fork, **fields):
    epochs = {f"{f}_fork_epoch": 0 if FORKS.index(f) <= FORKS.index(fork) else NEVER for f in FORKS[2:]}
    return Network(**epochs, **fields)


def specification(fork, preset):
    return importlib.import_module(f"eth_consensus_specs.{fork}.{preset}")


@pytest.fixture
def configured(monkeypatch):
    """The specification of a fork, running on our config.yaml, which must hold every key that it has."""

    def configure(fork, files):
        config = yaml.load(files["config.yaml"], yaml.BaseLoader)
        spec = specification(fork, config["PRESET_BASE"])
        values = {key: typed(config[key], default) for key, default in spec.config._asdict().items()}
        monkeypatch.setattr(spec, "config", spec.Configuration(**values))
        return spec

    return configure


def typed(text, like):
    if isinstance(like, tuple):
        return tuple({key: int(value) for key, value in entry.items()} for entry in text)
    return type(like)(int(text) if isinstance(like, int) else text)


def assert_duties_are_the_specifications(spec, state):
    assert state.current_sync_committee == state.next_sync_committee == spec.get_next_sync_committee(state)
    if hasattr(spec, "initialize_proposer_lookahead"):
        assert list(state.proposer_lookahead) == list(spec.initialize_proposer_lookahead(state))


@pytest.mark.parametrize("preset", ["minimal", "mainnet"])
@pytest.mark.parametrize("fork", GENESIS_FORKS)
def test_the_specification_reads_the_state_as_a_genesis(configured, fork, preset):
    files = genesis_files(starting_at(fork, preset=preset), TIME, 64)
    spec = configured(fork, files)
    state = spec.BeaconState.decode_bytes(files["genesis.ssz"])

    assert state.encode_bytes() == files["genesis.ssz"]
    assert state.genesis_time == spec.config.MIN_GENESIS_TIME + spec.config.GENESIS_DELAY
    assert len(spec.get_active_validator_indices(state, 0)) == spec.config.MIN_GENESIS_ACTIVE_VALIDATOR_COUNT
    assert (state.genesis_time, state.slot) == (TIME, 0)
    assert state.fork.current_version == spec.compute_fork_version(spec.GENESIS_EPOCH)
    assert state.genesis_validators_root == spec.hash_tree_root(state.validators)
    assert state.eth1_data.deposit_root == spec.hash_tree_root(spec.List[spec.DepositData, 2**32]())
    assert files["genesis_validators_root.txt"].decode() == f"0x{state.genesis_validators_root.hex()}"
    block_hash = state.eth1_data.block_hash
    assert files["deposit_contract_block_hash.txt"].decode() == f"0x{block_hash.hex()}"

    body = spec.BeaconBlockBody()
    if fork == "gloas":
        requests = spec.hash_tree_root(spec.ExecutionRequests())
        bid = spec.ExecutionPayloadBid(parent_block_hash=block_hash, execution_requests_root=requests)
        body.signed_execution_payload_bid.message = bid
        assert (state.latest_execution_payload_bid, state.latest_block_hash) == (bid, block_hash)
    else:
        header, empty = state.latest_execution_payload_header, spec.ExecutionPayload()
        assert (header.block_hash, header.timestamp, header.gas_limit) == (block_hash, TIME, 60_000_000)
        assert header.transactions_root == spec.hash_tree_root(empty.transactions)
        if fork != "bellatrix":
            assert header.withdrawals_root == spec.hash_tree_root(empty.withdrawals)
    assert state.latest_block_header == spec.BeaconBlockHeader(body_root=spec.hash_tree_root(body))


@pytest.mark.parametrize("fork", GENESIS_FORKS)
def test_the_specification_advances_an_uneven_registry_through_an_epoch(configured, fork):
    others = [
        {"balance": 700 * ETHER + 10**17, "withdrawal_type": "0x02"},
        {"balance": 100 * ETHER, "withdrawal_type": "0x01"},
        {"balance": "17.5ETH"},
        {"status": "slashed"},
        {"status": "exited"},
    ]
    extra = [ValidatorGroup(mnemonic=OTHER_MNEMONIC, start=3 * i, count=3, **f) for i, f in enumerate(others)]
    files = genesis_files(starting_at(fork, preset="minimal", extra_validators=extra), TIME, 300)
    spec = configured(fork, files)
    state = spec.BeaconState.decode_bytes(files["genesis.ssz"])

    assert list(spec.get_active_validator_indices(state, 0)) == list(range(306))
    assert [index for index, validator in enumerate(state.validators) if validator.slashed] == [309, 310, 311]
    compounded = 700 if hasattr(spec, "MAX_EFFECTIVE_BALANCE_ELECTRA") else 32
    stakes = [state.validators[index].effective_balance // 10**9 for index in (0, 300, 303, 306)]
    assert stakes == [32, compounded, 32, 17]
    assert state.balances[300] == 700_100_000_000
    assert state.genesis_validators_root == spec.hash_tree_root(state.validators)
    assert_duties_are_the_specifications(spec, state)
    if fork == "gloas":
        assert list(map(list, state.ptc_window)) == list(map(list, spec.initialize_ptc_window(state)))

    spec.process_slots(state, spec.SLOTS_PER_EPOCH + 1)
    assert spec.get_current_epoch(state) == 1


@pytest.mark.parametrize("fork", ["capella", "fulu"])
def test_duties_under_the_mainnet_preset(configured, fork):
    files = genesis_files(starting_at(fork), TIME, 32)
    spec = configured(fork, files)
    assert_duties_are_the_specifications(spec, spec.BeaconState.decode_bytes(files["genesis.ssz"]))


def test_a_bellatrix_genesis_passes_through_every_later_fork(configured):
    epochs = {f"{fork}_fork_epoch": epoch for epoch, fork in enumerate(FORKS[2:], 1)}
    network = Network(preset="minimal", blob_schedule=[BlobFork(epoch=5, max_blobs=12)], **epochs)
    files = genesis_files(network, TIME, 64)
    specs = {fork: configured(fork, files) for fork in FORKS[1:]}
    state = specs["bellatrix"].BeaconState.decode_bytes(files["genesis.ssz"])
    for earlier, fork in pairwise(specs):
        epoch = getattr(specs[fork].config, f"{fork.upper()}_FORK_EPOCH")
        specs[earlier].process_slots(state, 8 * epoch)
        state = getattr(specs[fork], f"upgrade_to_{fork}")(state)
        assert state.fork.current_version == specs[fork].compute_fork_version(epoch)
    specs["heze"].process_slots(state, 8 * 7)
    assert [specs["heze"].get_blob_parameters(epoch).max_blobs_per_block for epoch in (4, 5)] == [9, 12]


def test_our_keys_sign_for_the_registered_validators(configured):
    network = Network(preset="minimal")
    files = genesis_files(network, TIME, 64)
    spec = configured("fulu", files)
    validator = spec.BeaconState.decode_bytes(files["genesis.ssz"]).validators[63]
    [key] = validator_keys(network.mnemonic, range(63, 64))
    signature = spec.bls.Sign(int.from_bytes(key.secret), b"m" * 32)
    assert spec.bls.Verify(validator.pubkey, b"m" * 32, signature)
    assert not spec.bls.Verify(validator.pubkey, b"n" * 32, signature)


@pytest.mark.parametrize("preset", ["minimal", "mainnet"])
def test_config_differs_from_the_specifications_only_in_what_makes_a_chain(configured, preset):
    theirs = specification("heze", preset).config._asdict()
    ours = configured("heze", genesis_files(Network(preset=preset), TIME, 64)).config._asdict()
    differing = {key for key in theirs if theirs[key] != ours[key] and "_FORK_" not in key}
    assert differing <= {
        *("MIN_GENESIS_ACTIVE_VALIDATOR_COUNT", "MIN_GENESIS_TIME", "GENESIS_DELAY", "BLOB_SCHEDULE"),
        *("DEPOSIT_CHAIN_ID", "DEPOSIT_NETWORK_ID", "DEPOSIT_CONTRACT_ADDRESS", "TERMINAL_TOTAL_DIFFICULTY"),
    }
