"""Every key of an args file. The reader validates with these tables, and the JSON Schema is made of them."""

from typing import get_args

from enclave_sdk.ethereum import clients
from enclave_sdk.ethereum.args.kinds import (
    Choice,
    Data,
    Either,
    Encoded,
    Flag,
    Kind,
    ListOf,
    MapOf,
    Noticed,
    Number,
    Schema,
    Section,
    Text,
    Unsupported,
    Word,
)
from enclave_sdk.ethereum.clients.definition import LogLevel
from enclave_sdk.ethereum.network import FORKS, PUBLIC_NETWORKS

POD_IP_PLACEHOLDER = "KURTOSIS_IP_ADDR_PLACEHOLDER"

_IN_PYTHON = "Run `enclave convert` on the file without it, and"
_OWN_SERVICE = f"{_IN_PYTHON} add it as a Service of your own."
_OWN_CLIENT = f"Choose another client. Or: {_IN_PYTHON} define the client in Python."
OWN_GENESIS = f"{_IN_PYTHON} give Network(genesis_folder=...) a genesis made elsewhere."
_RETIRED = "ethereum-package has retired this, so it has no effect."
NO_HOST_PORTS = "No host port is published. Use `enclave forward`, or Expose in Python."

_IMAGE = Word(doc="A container image. By default a pinned release.")
_ARGS = ListOf(Text(), doc="Further flags. One that the SDK also sets takes its place.")
_ENV = MapOf(Text(), doc="Environment variables.")
_SELECTORS = MapOf(Text(), doc="Labels that a node must have. A participant's replace the global ones.")
_LOG_LEVEL = Choice(
    get_args(LogLevel),
    refused={"custom": "Remove it. A flag in the extra params takes the place of ours of the same name."},
)
_RESOURCES = {
    "min_cpu": Number(zero_is_default=True, doc="The CPU request in millicores. 0 derives one."),
    "max_cpu": Number(zero_is_default=True, doc="The CPU limit in millicores. 0 sets none."),
    "min_mem": Number(zero_is_default=True, doc="The memory request in MB. 0 derives one."),
    "max_mem": Number(zero_is_default=True, doc="The memory limit in MB. 0 sets none."),
}
_TOLERATION = Section(
    {
        "key": Word(),
        "operator": Choice(("equal", "exists")),
        "value": Text(),
        "effect": Word(doc="NoSchedule, PreferNoSchedule or NoExecute."),
        "toleration_seconds": Number(zero_is_default=True),
    },
    name="toleration",
)
_TOLERATIONS = ListOf(_TOLERATION, doc="A client's replace its participant's, which replace the global ones.")
_SCRAPING = Section(
    {
        "scrape_interval": Unsupported(Word(), "Every client is scraped each 15 s. Remove it.", "15s"),
        "labels": Unsupported(MapOf(Text()), "Remove it. Targets carry their service, client and role."),
    }
)


def _prefixed(prefix: str, keys: dict[str, Kind]) -> dict[str, Kind]:
    return {f"{prefix}_{key}": kind for key, kind in keys.items()}


_PROCESS: dict[str, Kind] = {
    "image": _IMAGE,
    "extra_params": _ARGS,
    "extra_env_vars": _ENV,
    "extra_labels": MapOf(Text(), doc="Labels for its pod."),
    "tolerations": _TOLERATIONS,
    **_RESOURCES,
}
_CLIENT: dict[str, Kind] = _PROCESS | {
    "log_level": _LOG_LEVEL,
    "extra_mounts": MapOf(Word(), doc="Folders in the container, each with the name of one of extra_files."),
    "binary_path": Unsupported(Text(), "Build the binary into an image, and name that image."),
    "devices": Unsupported(ListOf(Text()), f"{_IN_PYTHON} ask for it with Resources(extended=...)."),
    "force_restart": Noticed(Flag(), "A client restarts when its settings change, or on `enclave restart`."),
}
_PEER: dict[str, Kind] = _CLIENT | {
    "volume_size": Number(zero_is_default=True, doc="In MiB, if `persistent` is true. 0 is the default size.")
}

_PARTICIPANT = Section(
    {
        "el_type": Choice(
            (*clients.EXECUTION, "none"),
            old={"null": "none"},
            refused={"ethereumjs": _OWN_CLIENT},
            null="none",
            doc="The execution client: geth by default. `none` gives a consensus-only node.",
        ),
        "el_storage_type": Choice(("full", "archive"), doc="`archive` keeps every old state."),
        **_prefixed("el", _PEER),
        "cl_type": Choice(
            clients.CONSENSUS, refused={"consensoor": _OWN_CLIENT}, doc="The consensus client: lighthouse."
        ),
        **_prefixed("cl", _PEER),
        "supernode": Flag(doc="Keep every data column, from Fulu on."),
        "use_separate_vc": Flag(doc="By default Teku, Nimbus and Grandine validate in the beacon node."),
        "vc_type": Choice((*clients.VALIDATORS, "grandine"), doc="By default the consensus client's own."),
        **_prefixed("vc", _CLIENT),
        "vc_beacon_node_indices": ListOf(Number(), doc="The pairs whose beacon nodes it uses, from 0."),
        "validator_count": Number(doc="Validators of each pair. By default num_validator_keys_per_node."),
        "use_remote_signer": Flag(),
        "remote_signer_type": Choice(clients.SIGNERS),
        **_prefixed("remote_signer", _PROCESS),
        "node_selectors": _SELECTORS,
        "tolerations": _TOLERATIONS,
        "count": Number(doc="How many such pairs: 1 by default. 0 leaves it out."),
        "keymanager_enabled": Flag(),
        "checkpoint_sync_enabled": Flag(),
        "skip_start": Flag(doc="Create the pair stopped. `enclave start` starts it."),
        "snooper_enabled": Flag(),
        "ethereum_metrics_exporter_enabled": Flag(),
        "prometheus_config": _SCRAPING,
        "xatu_sentry_enabled": Unsupported(Flag(), _OWN_SERVICE),
        "blobber_enabled": Unsupported(Flag(), _OWN_SERVICE),
        "blobber_image": _IMAGE,
        "blobber_extra_params": _ARGS,
        "builder_network_params": Unsupported(Data(), "Set mev_type, which adds and wires a builder."),
        "vc_count": Unsupported(Number(), "Each pair has one validator client. Raise `count` instead.", 1),
    },
    old={
        **{
            f"{layer}_client_{key}": f"{layer}_{key}"
            for layer in ("el", "cl")
            for key in ("type", "image", "log_level", "volume_size")
        },
        **{f"validator_client_{key}": f"vc_{key}" for key in ("type", "image", "log_level")},
        **{f"validator_{key}": f"vc_{key}" for key in ("extra_params", "extra_labels", "tolerations")},
        **{f"beacon_{key}": f"cl_{key}" for key in ("extra_params", "extra_labels")},
        **{f"bn_{key}": f"cl_{key}" for key in _RESOURCES},
        **{f"v_{key}": f"vc_{key}" for key in _RESOURCES},
        "use_separate_validator_client": "use_separate_vc",
        "cl_split_mode_enabled": "use_separate_vc",
    },
    name="participant",
)

CONFIG_KEYS = (
    "max_per_epoch_activation_churn_limit",
    "churn_limit_quotient",
    "confirmation_byzantine_threshold",
    "ejection_balance",
    "eth1_follow_distance",
    "min_validator_withdrawability_delay",
    "min_builder_withdrawability_delay",
    "shard_committee_period",
    "attestation_due_bps_gloas",
    "aggregate_due_bps_gloas",
    "sync_message_due_bps_gloas",
    "contribution_due_bps_gloas",
    "payload_due_bps",
    "payload_attestation_due_bps",
    "samples_per_slot",
    "custody_requirement",
    "max_request_blocks_deneb",
    "max_payload_size",
    "min_epochs_for_data_column_sidecars_requests",
)
EXTRA_CONFIG_DEFAULTS = {
    "view_freeze_cutoff_bps": 7500,
    "inclusion_list_submission_due_bps": 6667,
    "proposer_inclusion_list_cutoff_bps": 9167,
}
_WITHDRAWALS = Choice(("0x00", "0x01", "0x02"))
_BALANCE = Text(doc='Wei, or text such as "10ETH".')
_BPO: dict[str, Kind] = {
    "epoch": Number(doc="When these blob limits start."),
    "max_blobs": Number(doc="0 derives it from the target."),
    "target_blobs": Number(doc="0 derives it from the maximum."),
    "base_fee_update_fraction": Number(doc="0 derives it from the maximum."),
}
_VALIDATORS = Section(
    {
        "mnemonic": Text(),
        "start": Number(),
        "count": Number(),
        "wd_address": Word(),
        "wd_prefix": _WITHDRAWALS,
        "balance": Number(zero_is_default=True, doc="In gwei."),
        "status": Choice(("0", "1", "2"), doc="0 is active, 1 slashed and 2 exited."),
    }
)
_ACCOUNT = Section({"balance": _BALANCE, "code": Word(), "storage": MapOf(Word()), "nonce": Number()})

_NETWORK = Section(
    {
        "network": Word(doc=f"`kurtosis` for a chain of your own, or one of {', '.join(PUBLIC_NETWORKS)}."),
        "network_id": Number(doc="The chain id: 3151908 by default."),
        "preset": Choice(("mainnet", "minimal")),
        "seconds_per_slot": Number(),
        "slot_duration_ms": Number(doc="A whole number of seconds."),
        "genesis_delay": Number(doc="Seconds from the first deployment to genesis: 120 by default."),
        "genesis_time": Number(zero_is_default=True, doc="A Unix time, in place of genesis_delay."),
        "genesis_gaslimit": Number(zero_is_default=True),
        "gas_limit": Number(doc="The limit that clients steer towards. 0 is each client's own."),
        "gas_limit_schedule": ListOf(Section({"epoch": Number(), "gas_limit": Number()})),
        "deposit_contract_address": Word(),
        "num_validator_keys_per_node": Number(doc="128 by default."),
        "preregistered_validator_keys_mnemonic": Text(),
        "preregistered_validator_count": Number(zero_is_default=True, doc="0 is the participants' total."),
        "validator_balance": Number(fractions=True, doc="In ETH."),
        "withdrawal_type": _WITHDRAWALS,
        "withdrawal_address": Word(),
        "additional_mnemonics": Encoded(ListOf(_VALIDATORS), doc="Validators that no participant runs."),
        "prefunded_accounts": Encoded(MapOf(Either(Section({"balance": _BALANCE})), blank=0)),
        "additional_preloaded_contracts": Encoded(MapOf(_ACCOUNT)),
        "deploy_eip8282_contracts": Flag(),
        **{
            f"{fork}_fork_epoch": Unsupported(Number(), f"Chains start merged. {OWN_GENESIS}")
            for fork in FORKS[:2]
        },
        **{
            f"{fork}_fork_epoch": Number(doc="Left out after a delayed fork, it means never.")
            for fork in FORKS[2:]
        },
        "max_blobs_per_block_electra": Number(),
        "target_blobs_per_block_electra": Number(),
        "base_fee_update_fraction_electra": Number(),
        **{key: kind for number in range(1, 6) for key, kind in _prefixed(f"bpo_{number}", _BPO).items()},
        **{
            key: Number(doc=f"{key.upper()} in config.yaml.")
            for key in (*CONFIG_KEYS, *EXTRA_CONFIG_DEFAULTS)
        },
        "slots_per_epoch": Number(doc="It must agree with the preset."),
        "builder_count": Unsupported(Number(), OWN_GENESIS),
        "shuffle_genesis_validators": Unsupported(Flag(), OWN_GENESIS),
        "frames_enabled": Unsupported(Flag(), OWN_GENESIS),
        "perfect_peerdas_enabled": Unsupported(Flag(), "Set supernode: true on a participant instead."),
        "force_snapshot_sync": Unsupported(Flag(), "Remove it, and let the execution clients sync."),
        "builder_balance": Noticed(Number(fractions=True), "No builders are registered at genesis.", 100),
        "shadowfork_block_height": Noticed(Word(), "Only a shadow fork would use it.", "latest"),
        "devnet_repo": Noticed(Word(), "Only a named devnet would use it.", "ethpandaops"),
        "network_sync_base_url": Noticed(
            Word(), "No snapshot is fetched.", "https://snapshots.ethpandaops.io/"
        ),
    },
    old={
        "max_churn": "max_per_epoch_activation_churn_limit",
        "eip7594_fork_epoch": "fulu_fork_epoch",
        "eip7732_fork_epoch": "gloas_fork_epoch",
        "eip7805_fork_epoch": "heze_fork_epoch",
    },
)

SERVICES = (
    *("assertoor", "checkpointz", "dora", "dugtrio", "erpc", "forkmon", "grafana", "nginx", "prometheus"),
    *("prometheus_grafana", "rakoon", "spamoor", "tracoor", "tx_fuzz"),
)
RETIRED_SERVICES = (
    *("beacon_metrics_gazer", "blob_spammer", "blutgang", "cl_forkmon", "custom_flood", "ews", "explorer"),
    *("full_beaconchain_explorer", "goomy_blob", "light_beaconchain_explorer", "spamoor_blob"),
)
REFUSED_SERVICES = (
    *("blobscan", "blockscout", "broadcaster", "buildoor", "disruptoor", "forky", "mempool_bridge", "otel"),
    *("slashoor", "tempo", "trueblocks", "zkboost"),
)
_SERVICE = Choice(
    (*SERVICES, *RETIRED_SERVICES),
    old={"apache": "nginx", "el_forkmon": "forkmon", "tx_spammer": "tx_fuzz"},
    refused=dict.fromkeys(REFUSED_SERVICES, _OWN_SERVICE)
    | {"bootnodoor": "Remove it: pairs find each other by name, with no bootnode."},
)
_PLAYBOOK = Section({"file": Word(), "id": Word(), "name": Text(), "timeout": Word(), "config": Data()})
_SPAMMER = Section({"scenario": Word(), "name": Text(), "description": Text(), "config": Data()})
_OWN_PLAYBOOK = "List the playbook's URL or path under `tests`."

_TOOLS: dict[str, Kind] = {
    "dora_params": Section({"image": _IMAGE, "env": _ENV}),
    "checkpointz_params": Section({"image": _IMAGE}),
    "tx_fuzz_params": Section(
        {"image": _IMAGE, "tx_fuzz_extra_args": _ARGS}, old={"tx_spammer_extra_args": "tx_fuzz_extra_args"}
    ),
    "rakoon_params": Section(
        {
            "image": _IMAGE,
            "tx_type": Word(),
            "workers": Number(),
            "batch_size": Number(),
            "seed": Number(),
            "fuzzing": Unsupported(Flag(), "Rakoon always mutates its transactions. Remove it.", True),
            "poll_interval": Number(),
            "extra_args": _ARGS,
        }
    ),
    "prometheus_params": Section(
        {"image": _IMAGE, "storage_tsdb_retention_time": Word(), "storage_tsdb_retention_size": Word()}
        | _RESOURCES
    ),
    "grafana_params": Section(
        {"image": _IMAGE, "additional_dashboards": ListOf(Text(), doc="Paths, from this file's folder.")}
        | _RESOURCES
    ),
    "assertoor_params": Section(
        {
            "image": _IMAGE,
            "run_stability_check": Flag(),
            "run_block_proposal_check": Flag(),
            "run_transaction_test": Flag(),
            "run_blob_transaction_test": Flag(),
            "run_opcodes_transaction_test": Unsupported(Flag(), _OWN_PLAYBOOK),
            "run_lifecycle_test": Unsupported(Flag(), _OWN_PLAYBOOK),
            "tests": ListOf(Either(_PLAYBOOK), doc="Playbooks: URLs, or paths from this file's folder."),
        }
    ),
    "spamoor_params": Section(
        {
            "image": _IMAGE,
            "extra_args": _ARGS,
            "spammers": ListOf(_SPAMMER),
            "start_chainload": Flag(),
            "start_fuzzing": Flag(),
            "defaults": ListOf(Word()),
        }
        | _RESOURCES
    ),
    "snooper_params": Section(
        {"enabled": Flag(), "image": _IMAGE, "extra_args": _ARGS, "extra_env_vars": _ENV}
    ),
    "mev_params": Section(
        {
            **{
                f"{part}_image": _IMAGE
                for part in ("mev_relay", "mev_builder", "mev_builder_cl", "mev_boost")
            },
            "mock_mev_image": _IMAGE,
            "mev_boost_args": _ARGS,
            "mev_builder_extra_args": _ARGS,
            "mev_builder_cl_extra_params": _ARGS,
            "mev_builder_subsidy": Number(fractions=True, doc="ETH that the builder adds to each bid."),
            **{f"mev_relay_{part}_extra_args": _ARGS for part in ("api", "housekeeper", "website")},
            **{f"mev_relay_{part}_extra_env_vars": _ENV for part in ("api", "housekeeper", "website")},
            "mev_builder_prometheus_config": _SCRAPING,
            "launch_adminer": Unsupported(Flag(), _OWN_SERVICE),
            "run_multiple_relays": Unsupported(Flag(), "Remove it to run the Flashbots relay alone."),
            "helix_relay_image": _IMAGE,
            "commit_boost_config": Text(),
            **{
                f"mev_flood_{key}": Noticed(Data(), _RETIRED)
                for key in ("image", "extra_args", "seconds_per_bundle")
            },
        }
    ),
    **{
        f"{name}_params": Data(doc=f"No effect: {name} is not supported.")
        for name in (*REFUSED_SERVICES, "bootnodoor", "xatu_sentry")
    },
    "custom_flood_params": Noticed(Data(), _RETIRED),
    "goomy_blob_params": Noticed(Data(), f"{_RETIRED} spamoor_params has taken its place."),
    "spamoor_blob_params": Noticed(Data(), f"{_RETIRED} spamoor_params has taken its place."),
}

_NAT = Unsupported(Word(), "Remove it: clients advertise their pod's address.", POD_IP_PLACEHOLDER)
_PUBLISHED = Section({"enabled": Flag(), "public_port_start": Number(), "nat_exit_ip": _NAT}, name="ports")
_PORT_GROUPS = ("el", "cl", "vc", "remote_signer", "additional_services", "mev", "other")

FILE = Section(
    {
        "participants": ListOf(_PARTICIPANT, doc="By default one geth and Lighthouse pair."),
        "participants_matrix": Section(
            {**dict.fromkeys(("el", "cl", "vc", "remote_signer"), ListOf(_PARTICIPANT)), "count": Number()},
            doc="Every combination of these, after `participants`.",
        ),
        "network_params": _NETWORK,
        "additional_services": ListOf(_SERVICE),
        "mev_type": Choice(
            ("mock", "flashbots"),
            old={"full": "flashbots"},
            refused=dict.fromkeys(("mev-rs", "commit-boost", "helix", "buildoor"), "Use flashbots or mock."),
        ),
        "persistent": Flag(doc="Keep the chain on volumes. False by default."),
        "global_log_level": _LOG_LEVEL,
        "global_tolerations": _TOLERATIONS,
        "global_node_selectors": _SELECTORS,
        "disable_peer_scoring": Flag(),
        "keymanager_enabled": Flag(),
        "checkpoint_sync_enabled": Flag(doc="By default only on a public network."),
        "checkpoint_sync_url": Word(),
        "snooper_enabled": Flag(),
        "ethereum_metrics_exporter_enabled": Flag(),
        "extra_files": MapOf(Text(), doc="File names and their contents, for the *_extra_mounts keys."),
        **_TOOLS,
        "ethereum_genesis_generator_params": Section(
            {
                "image": Noticed(Word(), "Genesis is computed here, with no generator image."),
                "extra_env": MapOf(Text(), doc="Only keys of config.yaml."),
            }
        ),
        "docker_cache_params": Section(
            {"enabled": Unsupported(Flag(), f"{_IN_PYTHON} set Devnet(mirror=...)."), "url": Word()}
            | {f"{registry}_prefix": Word() for registry in ("dockerhub", "github", "google")}
        ),
        "port_publisher": Section({"nat_exit_ip": _NAT} | dict.fromkeys(_PORT_GROUPS, _PUBLISHED)),
        "nginx_port": Noticed(Number(), NO_HOST_PORTS, 9090),
        "xatu_sentry_enabled": Unsupported(Flag(), _OWN_SERVICE),
        "wait_for_finalization": Noticed(Flag(), "`up` does not wait for this. Run `enclave wait` after it."),
        "parallel_keystore_generation": Noticed(Flag(), "Keys are always made on every core."),
        "wait_for_verifications": Noticed(Flag(), f"{_RETIRED} assertoor has taken its place."),
        "launch_additional_services": Flag(
            doc="Retired. With no list, true starts the tools that it used to."
        ),
        "grafana_additional_dashboards": ListOf(Text(), doc="Now grafana_params.additional_dashboards."),
    },
    old={
        "global_client_log_level": "global_log_level",
        "tx_spammer_params": "tx_fuzz_params",
        "apache_port": "nginx_port",
    },
)


def json_schema() -> Schema:
    """For editors. It checks keys and types; the rules between keys are the reader's."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An ethereum-package args file, as enclave-sdk reads it",
        **FILE.definition(),
        "definitions": {each.name: each.definition() for each in (_PARTICIPANT, _TOLERATION, _PUBLISHED)},
    }
