"""What the consensus specification fixes: the forks, the presets and the keys of `config.yaml`."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, get_args

from enclave_sdk.ethereum.values import NEVER
from enclave_sdk.model.base import suggest
from enclave_sdk.model.errors import Problem

Fork = Literal["altair", "bellatrix", "capella", "deneb", "electra", "fulu", "gloas", "heze"]
FORKS: tuple[Fork, ...] = get_args(Fork)


class Preset(NamedTuple):
    slots_per_epoch: int
    seconds_per_slot: int
    slots_per_historical_root: int
    epochs_per_historical_vector: int
    epochs_per_slashings_vector: int
    shuffle_rounds: int
    sync_committee_size: int
    ptc_size: int
    max_withdrawals_per_payload: int
    config: Mapping[str, int]
    """Where this preset's `config.yaml` differs from `CONFIG`."""


PRESETS = {
    "mainnet": Preset(
        slots_per_epoch=32,
        seconds_per_slot=12,
        slots_per_historical_root=8192,
        epochs_per_historical_vector=65536,
        epochs_per_slashings_vector=8192,
        shuffle_rounds=90,
        sync_committee_size=512,
        ptc_size=512,
        max_withdrawals_per_payload=16,
        config={},
    ),
    "minimal": Preset(
        slots_per_epoch=8,
        seconds_per_slot=6,
        slots_per_historical_root=64,
        epochs_per_historical_vector=64,
        epochs_per_slashings_vector=64,
        shuffle_rounds=10,
        sync_committee_size=32,
        ptc_size=16,
        max_withdrawals_per_payload=4,
        config={
            "ETH1_FOLLOW_DISTANCE": 16,
            "SHARD_COMMITTEE_PERIOD": 64,
            "MIN_BUILDER_WITHDRAWABILITY_DELAY": 2,
            "MIN_PER_EPOCH_CHURN_LIMIT": 2,
            "CHURN_LIMIT_QUOTIENT": 32,
            "MAX_PER_EPOCH_ACTIVATION_CHURN_LIMIT": 4,
            "MIN_PER_EPOCH_CHURN_LIMIT_ELECTRA": 64 * 10**9,
            "MAX_PER_EPOCH_ACTIVATION_EXIT_CHURN_LIMIT": 128 * 10**9,
            "CHURN_LIMIT_QUOTIENT_GLOAS": 16,
            "CONSOLIDATION_CHURN_LIMIT_QUOTIENT": 32,
            "MAX_PER_EPOCH_ACTIVATION_CHURN_LIMIT_GLOAS": 128 * 10**9,
        },
    ),
}

CONFIG: dict[str, int | str] = {
    "CONFIG_NAME": "testnet",
    "GENESIS_FORK_VERSION": "0x10000038",
    **{f"{fork.upper()}_FORK_VERSION": f"0x{number}0000038" for number, fork in enumerate(FORKS, 2)},
    # Time
    "SECONDS_PER_ETH1_BLOCK": 14,
    "ETH1_FOLLOW_DISTANCE": 2048,
    "SHARD_COMMITTEE_PERIOD": 256,
    "MIN_VALIDATOR_WITHDRAWABILITY_DELAY": 256,
    "MIN_BUILDER_WITHDRAWABILITY_DELAY": 64,
    "PROPOSER_REORG_CUTOFF_BPS": 1667,
    "ATTESTATION_DUE_BPS": 3333,
    "AGGREGATE_DUE_BPS": 6667,
    "SYNC_MESSAGE_DUE_BPS": 3333,
    "CONTRIBUTION_DUE_BPS": 6667,
    "ATTESTATION_DUE_BPS_GLOAS": 2500,
    "AGGREGATE_DUE_BPS_GLOAS": 5000,
    "SYNC_MESSAGE_DUE_BPS_GLOAS": 2500,
    "CONTRIBUTION_DUE_BPS_GLOAS": 5000,
    "PAYLOAD_DUE_BPS": 5000,
    "PAYLOAD_ATTESTATION_DUE_BPS": 7500,
    "INCLUSION_LIST_DUE_BPS": 6667,
    # Validator cycle
    "INACTIVITY_SCORE_BIAS": 4,
    "INACTIVITY_SCORE_RECOVERY_RATE": 16,
    "EJECTION_BALANCE": 16 * 10**9,
    "MIN_PER_EPOCH_CHURN_LIMIT": 4,
    "CHURN_LIMIT_QUOTIENT": 65536,
    "MAX_PER_EPOCH_ACTIVATION_CHURN_LIMIT": 8,
    "MIN_PER_EPOCH_CHURN_LIMIT_ELECTRA": 128 * 10**9,
    "MAX_PER_EPOCH_ACTIVATION_EXIT_CHURN_LIMIT": 256 * 10**9,
    "CHURN_LIMIT_QUOTIENT_GLOAS": 32768,
    "CONSOLIDATION_CHURN_LIMIT_QUOTIENT": 65536,
    "MAX_PER_EPOCH_ACTIVATION_CHURN_LIMIT_GLOAS": 256 * 10**9,
    # Fork choice
    "PROPOSER_SCORE_BOOST": 40,
    "REORG_HEAD_WEIGHT_THRESHOLD": 20,
    "REORG_PARENT_WEIGHT_THRESHOLD": 160,
    "REORG_MAX_EPOCHS_SINCE_FINALIZATION": 2,
    "CONFIRMATION_BYZANTINE_THRESHOLD": 25,
    # Networking
    "MAX_PAYLOAD_SIZE": 10 * 2**20,
    "MAX_REQUEST_BLOCKS": 1024,
    "MAX_REQUEST_BLOCKS_DENEB": 128,
    "MAX_REQUEST_PAYLOADS": 128,
    "MAX_REQUEST_INCLUSION_LIST": 16,
    "MIN_SLOTS_FOR_INCLUSION_LISTS_REQUESTS": 1,
    "MAX_BYTES_PER_INCLUSION_LIST": 8192,
    "MAX_TRANSACTIONS_BYTES_PER_INCLUSION_LIST": 8192,
    "EPOCHS_PER_SUBNET_SUBSCRIPTION": 256,
    "ATTESTATION_PROPAGATION_SLOT_RANGE": 32,
    "MAXIMUM_GOSSIP_CLOCK_DISPARITY": 500,
    "MESSAGE_DOMAIN_INVALID_SNAPPY": "0x00000000",
    "MESSAGE_DOMAIN_VALID_SNAPPY": "0x01000000",
    "SUBNETS_PER_NODE": 2,
    "ATTESTATION_SUBNET_COUNT": 64,
    "ATTESTATION_SUBNET_EXTRA_BITS": 0,
    # Blobs and their columns
    "MAX_BLOBS_PER_BLOCK": 6,
    "BLOB_SIDECAR_SUBNET_COUNT": 6,
    "MIN_EPOCHS_FOR_BLOB_SIDECARS_REQUESTS": 4096,
    "NUMBER_OF_CUSTODY_GROUPS": 128,
    "DATA_COLUMN_SIDECAR_SUBNET_COUNT": 128,
    "SAMPLES_PER_SLOT": 8,
    "CUSTODY_REQUIREMENT": 4,
    "VALIDATOR_CUSTODY_REQUIREMENT": 8,
    "BALANCE_PER_ADDITIONAL_CUSTODY_GROUP": 32 * 10**9,
    "MIN_EPOCHS_FOR_DATA_COLUMN_SIDECARS_REQUESTS": 4096,
}
"""The keys of `config.yaml` that `Network.config` may change, with their defaults."""

DERIVED_KEYS = {
    "PRESET_BASE": "preset",
    "MIN_GENESIS_ACTIVE_VALIDATOR_COUNT": "validator_count",
    "MIN_GENESIS_TIME": "genesis_time",
    "GENESIS_DELAY": "genesis_delay",
    "SECONDS_PER_SLOT": "seconds_per_slot",
    "SLOT_DURATION_MS": "seconds_per_slot",
    "DEPOSIT_CHAIN_ID": "chain_id",
    "DEPOSIT_NETWORK_ID": "chain_id",
    "DEPOSIT_CONTRACT_ADDRESS": "deposit_contract_address",
    "MAX_BLOBS_PER_BLOCK_ELECTRA": "electra_blobs",
    "BLOB_SIDECAR_SUBNET_COUNT_ELECTRA": "electra_blobs",
    "BLOB_SCHEDULE": "blob_schedule",
    "GAS_LIMIT_SCHEDULE": "gas_limit_schedule",
    **{f"{fork.upper()}_FORK_EPOCH": f"{fork}_fork_epoch" for fork in FORKS[2:]},
    # Our chains start merged; an earlier start takes a genesis made elsewhere.
    "ALTAIR_FORK_EPOCH": "genesis_folder",
    "BELLATRIX_FORK_EPOCH": "genesis_folder",
    "TERMINAL_TOTAL_DIFFICULTY": "genesis_folder",
    "TERMINAL_BLOCK_HASH": "genesis_folder",
    "TERMINAL_BLOCK_HASH_ACTIVATION_EPOCH": "genesis_folder",
}
"""The other keys, each with the field of `Network` that decides it."""


def config_problems(config: Mapping[str, int | str], extra: Mapping[str, int | str]) -> Iterator[Problem]:
    """What is wrong with a user's changes and additions to `config.yaml`."""
    for field, entries in (("config", config), ("extra_config", extra)):
        for key, value in entries.items():
            if complaint := _key_complaint(key, is_extra=entries is extra) or _value_complaint(key, value):
                yield Problem(f"{field}.{key}", *complaint)
    versions = [str(config.get(key, CONFIG[key])).lower() for key in CONFIG if key.endswith("_FORK_VERSION")]
    if len(set(versions)) < len(versions):
        yield Problem("config", "Two forks have the same version.", "Give each *_FORK_VERSION its own value.")


def _key_complaint(key: str, *, is_extra: bool) -> tuple[str, str] | None:
    if key in DERIVED_KEYS:
        return "This key follows from another field.", f"Set {DERIVED_KEYS[key]} instead."
    if is_extra and key in CONFIG:
        return "This key is already in config.yaml.", "Move it to config."
    if is_extra and not re.fullmatch(r"[A-Z][A-Z0-9_]*", key):
        return "This is not a key of config.yaml.", "Use capitals, digits and underscores."
    if not is_extra and key not in CONFIG:
        return "This key is unknown.", f"{suggest(key.upper(), CONFIG)} A newer key goes in extra_config."
    return None


def _value_complaint(key: str, value: int | str) -> tuple[str, str] | None:
    default = CONFIG.get(key)
    valid: object
    if isinstance(default, int):
        is_divisor = "QUOTIENT" in key
        valid = re.fullmatch(r"0|[1-9][0-9]*", str(value)) and is_divisor <= int(value) <= NEVER
        wanted = f"a whole number {'above 0 and ' * is_divisor}below 2**64"
    elif key.endswith("_FORK_VERSION") or str(default).startswith("0x"):
        valid, wanted = (
            re.fullmatch(r"0x[0-9a-fA-F]{8}", str(value)),
            'four bytes as text, such as "0x10000038"',
        )
    else:
        valid, wanted = (
            re.fullmatch(r"[0-9A-Za-z][0-9A-Za-z_.-]*", str(value)),
            "a number, 0x text or one word",
        )
    return None if valid else (f"{value!r} does not suit this key.", f"Give {wanted}.")
