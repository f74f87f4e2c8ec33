"""The consensus layer's `config.yaml`."""

from collections.abc import Mapping

from enclave_sdk.ethereum import spec
from enclave_sdk.ethereum.network import NEVER, Network


def config_yaml(network: Network, genesis_time: int, validators: int) -> bytes:
    """Written line by line, as the specification spells it.

    A YAML library would quote hex, which some clients refuse, and not all of them parse YAML in full.
    """
    values: dict[str, int | str] = {
        "PRESET_BASE": network.preset,
        "MIN_GENESIS_ACTIVE_VALIDATOR_COUNT": validators,
        "MIN_GENESIS_TIME": genesis_time,
        "GENESIS_DELAY": 0,
        "SECONDS_PER_SLOT": network.seconds_per_slot,
        "SLOT_DURATION_MS": network.seconds_per_slot * 1000,
        "DEPOSIT_CHAIN_ID": network.chain_id,
        "DEPOSIT_NETWORK_ID": network.chain_id,
        "DEPOSIT_CONTRACT_ADDRESS": network.deposit_contract_address.lower(),
        "TERMINAL_TOTAL_DIFFICULTY": 0,
        "TERMINAL_BLOCK_HASH": f"0x{0:064x}",
        "TERMINAL_BLOCK_HASH_ACTIVATION_EPOCH": NEVER,
        **{f"{fork.upper()}_FORK_EPOCH": epoch for fork, epoch in network.fork_epochs.items()},
        **spec.CONFIG,
        **spec.PRESETS[network.preset].config,
        **network.config,
        "MAX_BLOBS_PER_BLOCK_ELECTRA": network.electra_blobs.max_blobs,
        "BLOB_SIDECAR_SUBNET_COUNT_ELECTRA": network.electra_blobs.max_blobs,
    }
    if network.schedules("heze"):  # Or clients might shorten the slots on their own (EIP-8198).
        values["SLOT_DURATION_MS_HEZE"] = values["SLOT_DURATION_MS"]
    values |= _retired_keys(values) | dict(sorted(network.extra_config.items()))
    lines = [f"{key}: {value}" for key, value in values.items()]
    # Of two entries for one epoch the later counts, and clients refuse to see both.
    lines += _schedule(
        "BLOB_SCHEDULE", "MAX_BLOBS_PER_BLOCK", {f.epoch: f.max_blobs for f in network.blob_forks}
    )
    lines += _schedule("GAS_LIMIT_SCHEDULE", "GAS_LIMIT", network.gas_limit_schedule)
    return "".join(f"{line}\n" for line in lines).encode()


def _retired_keys(values: Mapping[str, int | str]) -> dict[str, int | str]:
    """Keys that the specification now computes, and that older releases of clients still require."""
    number = {key: int(value) for key, value in values.items() if str(value).isdigit()}
    blocks = number["MAX_REQUEST_BLOCKS_DENEB"]
    return {
        "MIN_EPOCHS_FOR_BLOCK_REQUESTS": (
            number["MIN_VALIDATOR_WITHDRAWABILITY_DELAY"] + number["CHURN_LIMIT_QUOTIENT"] // 2
        ),
        "ATTESTATION_SUBNET_PREFIX_BITS": (
            (number["ATTESTATION_SUBNET_COUNT"] - 1).bit_length() + number["ATTESTATION_SUBNET_EXTRA_BITS"]
        ),
        "MAX_REQUEST_BLOB_SIDECARS": blocks * number["MAX_BLOBS_PER_BLOCK"],
        "MAX_REQUEST_BLOB_SIDECARS_ELECTRA": blocks * number["MAX_BLOBS_PER_BLOCK_ELECTRA"],
        "MAX_REQUEST_DATA_COLUMN_SIDECARS": blocks * 128,
    }


def _schedule(key: str, column: str, by_epoch: Mapping[int, int]) -> list[str]:
    if not by_epoch:
        return [f"{key}: []"] if key == "BLOB_SCHEDULE" else []
    return [
        f"{key}:",
        *(f"  - EPOCH: {epoch}\n    {column}: {value}" for epoch, value in sorted(by_epoch.items())),
    ]
