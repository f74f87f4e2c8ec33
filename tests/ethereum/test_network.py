import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enclave_sdk.ethereum.network import DEFAULT_MNEMONIC, ETHER, FORKS, NEVER, Blobs, Network
from enclave_sdk.model.errors import EnclaveError

ADDRESS = "0x00000000000000000000000000000000000000aB"


def epochs(**fields):
    return list(Network(**fields).fork_epochs.values())[2:]


def blob_forks(*epochs):
    return [{"epoch": epoch, "max_blobs": 12} for epoch in epochs]


def test_by_default_the_chain_starts_at_fulu_with_mainnets_blob_limits():
    network = Network()
    assert (network.genesis_fork, epochs()) == ("fulu", [0, 0, 0, 0, NEVER, NEVER])
    limits = [(fork.epoch, fork.max_blobs, fork.target, fork.update_fraction) for fork in network.blob_forks]
    assert limits == [(0, 15, 10, 8346193), (0, 21, 14, 11684671)]


def test_forks_left_unstated_after_a_delayed_one_never_happen():
    assert epochs(deneb_fork_epoch=3) == [0, 3, NEVER, NEVER, NEVER, NEVER]
    assert epochs(gloas_fork_epoch=2) == [0, 0, 0, 0, 2, NEVER]
    assert Network(fulu_fork_epoch=2).blob_forks == ()


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(FORKS[2:]), st.sampled_from([0, 1, 2, NEVER])))
def test_an_accepted_schedule_is_in_order_and_as_stated(stated):
    try:
        resolved = Network(**{f"{fork}_fork_epoch": epoch for fork, epoch in stated.items()}).fork_epochs
    except EnclaveError as error:
        assert all(problem.field.endswith("_fork_epoch") and problem.remedy for problem in error.problems)
    else:
        assert list(resolved.values()) == sorted(resolved.values())
        assert stated.items() <= resolved.items()


def test_defaults_follow_other_fields_unless_stated():
    assert Network(preset="minimal").seconds_per_slot == 6
    assert Network(preset="minimal", seconds_per_slot=12).seconds_per_slot == 12
    assert Network(preset="minimal").replace(preset="mainnet").seconds_per_slot == 12
    gloas = Network(gloas_fork_epoch=1)
    assert (gloas.genesis_gas_limit, gloas.gas_limit) == (200_000_000, 200_000_000)
    assert (Network().genesis_gas_limit, Network().gas_limit) == (60_000_000, None)
    assert Blobs(max_blobs=9).update_fraction == 5007716


def test_a_public_network_brings_its_own_settings():
    hoodi = Network(name="hoodi", chain_id=560048)
    assert (hoodi.is_public, hoodi.makes_genesis, hoodi.genesis_time) == (True, False, 1742213400)
    assert "hoodi" in hoodi.checkpoint_sync_url
    assert (
        Network(name="hoodi", checkpoint_sync_url="http://mine:5555").checkpoint_sync_url
        == "http://mine:5555"
    )


@pytest.mark.parametrize(
    ("written", "wei"),
    [
        (10**27 + 1, 10**27 + 1),
        (str(10**27 + 1), 10**27 + 1),
        ("100000ETH", 100_000 * ETHER),
        (" 1.5 eth ", 15 * 10**17),
        ("1000000000.000000000000000001 ETH", 10**27 + 1),
        ("3 gwei", 3 * 10**9),
        ("0xff", 255),
    ],
)
def test_amounts_are_exact_and_addresses_keep_their_zeros(written, wei):
    assert Network(prefunded_accounts={ADDRESS: written}).prefunded_accounts == {ADDRESS: wei}


def test_a_mnemonic_may_be_pasted_untidily_and_is_never_shown():
    assert (
        Network(mnemonic=f" {DEFAULT_MNEMONIC.title().replace(' ', '  ')}\r\n").mnemonic == DEFAULT_MNEMONIC
    )
    assert "giant" not in repr(Network())
    with pytest.raises(EnclaveError, match="Word 2 ") as error:
        Network(mnemonic=DEFAULT_MNEMONIC.replace("issue", "isue"))
    assert "isue" not in str(error.value) and "giant" not in str(error.value)


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"deneb_fork_epoch": 5, "electra_fork_epoch": 2}, "electra_fork_epoch", "Set deneb_fork_epoch to 2"),
        (
            {"deneb_fork_epoch": 3, "fulu_fork_epoch": 5},
            "fulu_fork_epoch",
            "Electra, which comes first, never",
        ),
        ({"gloas_fork_epoch": 0, "heze_fork_epoch": 0}, "heze_fork_epoch", "genesis at Heze"),
        ({"gloas_fork_epoch": NEVER - 1}, "gloas_fork_epoch", f"use {NEVER}"),
        ({"gloas_fork_epoch": float(NEVER)}, "gloas_fork_epoch", "not an exact number"),
        ({"gloas_fork_epoch": True}, "gloas_fork_epoch", "integer"),
        (
            {"fulu_fork_epoch": 2, "blob_schedule": blob_forks(1)},
            "blob_schedule[0].epoch",
            "epoch 2 or later",
        ),
        ({"deneb_fork_epoch": 2, "blob_schedule": blob_forks(9)}, "blob_schedule[0].epoch", "needs Fulu"),
        ({"blob_schedule": blob_forks(4, 3)}, "blob_schedule[1].epoch", "entry before it"),
        ({"gloas_fork_epoch": 9, "blob_schedule": blob_forks(1, 2, 3)}, "blob_schedule", "two entries up to"),
        ({"gloas_fork_epoch": 1, "blob_schedule": blob_forks(2, 3, 4, 5)}, "blob_schedule", "three more"),
        ({"electra_blobs": {"max_blobs": 3, "target_blobs": 4}}, "electra_blobs.target_blobs", "above"),
        ({"gas_limit_schedule": {4: 10**8}}, "gas_limit_schedule", "needs Gloas"),
        ({"deposit_contract_address": ADDRESS[:-1]}, "deposit_contract_address", "39 hex digits"),
        ({"deposit_contract_address": 0xAB}, "deposit_contract_address", "in quotes"),
        ({"prefunded_accounts": {ADDRESS[:-1]: 1}}, ADDRESS[:-1], "39 hex digits"),
        ({"prefunded_accounts": {ADDRESS: 1e27}}, ADDRESS, "not an exact number"),
        ({"prefunded_accounts": {ADDRESS: "1,5 ETH"}}, ADDRESS, "not an amount"),
        ({"prefunded_accounts": {ADDRESS: "1.5"}}, ADDRESS, "name the unit"),
        ({"prefunded_accounts": {ADDRESS: 1, ADDRESS.lower(): 2}}, "prefunded_accounts", "2 times"),
        ({"preloaded_contracts": {ADDRESS: {"code": "0x123"}}}, "code", "two for every byte"),
        ({"preloaded_contracts": {ADDRESS: {"code": 0}}}, "code", "in quotes"),
        (
            {"preloaded_contracts": {ADDRESS: {"balance": 1}}, "prefunded_accounts": {ADDRESS: 2}},
            "preloaded_contracts",
            "another balance",
        ),
        ({"preloaded_contracts": {ADDRESS: {"storage": {1: "0010"}}}}, "storage[1]", "0x followed by"),
        ({"validator_balance": 32}, "validator_balance", "32 * ETHER"),
        ({"mnemonic": "abandon " * 12}, "mnemonic", "checksum"),
        ({"mnemonic": "abandon " * 11}, "mnemonic", "11 words"),
        ({"chain_id": 1}, "chain_id", "replayed"),
        ({"genesis_time": 1_800_000_000_000}, "genesis_time", "seconds"),
        ({"config": {"CHURN_LIMIT_QUOTENT": 1}}, "CHURN_LIMIT_QUOTENT", "mean 'CHURN_LIMIT_QUOTIENT'?"),
        ({"config": {"SECONDS_PER_SLOT": 1}}, "SECONDS_PER_SLOT", "Set seconds_per_slot"),
        ({"config": {"CHURN_LIMIT_QUOTIENT": -1}}, "CHURN_LIMIT_QUOTIENT", "whole number"),
        ({"config": {"CHURN_LIMIT_QUOTIENT": 0}}, "CHURN_LIMIT_QUOTIENT", "above 0"),
        ({"config": {"FULU_FORK_VERSION": 0x07000000}}, "FULU_FORK_VERSION", "four bytes as text"),
        ({"config": {"FULU_FORK_VERSION": "0x10000038"}}, "config", "same version"),
        ({"extra_config": {"NEW": "1\nPRESET_BASE: x"}}, "NEW", "one word"),
        ({"extra_config": {"SAMPLES_PER_SLOT": 1}}, "SAMPLES_PER_SLOT", "Move it to config"),
        ({"name": "sepolia", "chain_id": 7}, "chain_id", "fixed at 11155111 by sepolia"),
        ({"name": "sepolia", "prefunded_accounts": {ADDRESS: 1}}, "prefunded_accounts", "fixed by sepolia"),
        ({"name": "sepolia", "genesis_folder": "."}, "genesis_folder", "its own genesis"),
        ({"fulu_epoch": 1}, "fulu_epoch", "fulu_fork_epoch"),
    ],
)
def test_a_mistake_names_its_field_and_the_way_out(fields, field, words):
    with pytest.raises(EnclaveError) as error:
        Network(**fields)
    [problem] = error.value.problems
    assert problem.field.endswith(field)
    assert words in str(problem) and problem.remedy


def test_all_mistakes_are_listed_together():
    with pytest.raises(EnclaveError) as error:
        Network(withdrawal_address="0x12", deneb_fork_epoch=5, electra_fork_epoch=2, config={"NO": 1})
    assert len(error.value.problems) == 3


def test_planning_loads_no_cryptography():
    program = """
import sys
from enclave_sdk.ethereum import genesis, keys
from enclave_sdk.ethereum.network import Network
for question in (genesis.genesis_identity, genesis.genesis_problems):
    question(Network(), 32_000)
print(sorted({"Crypto", "cryptography", "mnemonic", "py_arkworks_bls12381"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
