from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import (
    CAPITALS,
    ConsensusClient,
    ExecutionClient,
    ValidatorClient,
)

_BEACON = "/home/user/nimbus-eth2/build/nimbus_beacon_node"
# Nimbus wants a data folder that is its own alone, which the top of a volume is not.
_COMMON = "--data-dir={data}/nimbus --log-level={log_level} --metrics --metrics-address=0.0.0.0"
# Its slashing database lies among the keys, so they are copied to the volume.
_COPY_KEYS = "cp -RT {keys}/keys {data}/validators"
_VALIDATING = {
    "keys": "--validators-dir={data}/validators --secrets-dir={keys}/secrets",
    "keymanager": """
        --keymanager --keymanager-address=0.0.0.0 --keymanager-port=5056 --keymanager-token-file={keymanager}
    """,
}
_DUTIES = """
    --non-interactive --doppelganger-detection=false --graffiti={name}
    --suggested-fee-recipient={fee_recipient} --suggested-gas-limit={gas_limit}
"""
_CHECKPOINT = f"{_BEACON} trustedNodeSync --data-dir={{data}}/nimbus --backfill=false"

EXECUTION = ExecutionClient(
    name="nimbus",
    image="statusim/nimbus-eth1:v0.4.0",
    command="/home/user/nimbus-eth1/build/nimbus executionClient",
    flags=_COMMON
    + """
        --network={public} --network={genesis}/genesis.json --metrics-port=9001
        --http-address=0.0.0.0 --http-port=8545 --rpc --rpc-api=admin,eth,debug --ws --ws-api=admin,eth,debug
        --engine-api --engine-api-address=0.0.0.0 --engine-api-port=8551 --jwt-secret={jwt}
        --nat=extip:{ip} --net-key={node_key} --gas-limit={gas_limit}
    """,
    when={"public": "--net-key={data}/nodekey"},
    bootnodes="--bootstrap-node",
    repeat_bootnodes=True,
    ports={"rpc": 8545, "engine-rpc": 8551, "metrics": 9001},
    log_levels=CAPITALS,
    user=1000,
    profile=profiles.execution("nimbus", "250m", "1Gi"),
)

CONSENSUS = ConsensusClient(
    name="nimbus",
    image="statusim/nimbus-eth2:multiarch-v26.7.0",
    minimal_image="ethpandaops/nimbus-eth2:unstable-minimal",
    setup=[
        _COPY_KEYS,
        _CHECKPOINT + " --trusted-node-url={checkpoint} --network={public}",
        _CHECKPOINT + " --trusted-node-url={checkpoint} --network={genesis}",
    ],
    command=_BEACON,
    flags=_COMMON
    + _DUTIES
    + """
        --network={public} --network={genesis} --metrics-port=8008
        --rest --rest-address=0.0.0.0 --rest-port=4000 --rest-allow-origin=*
        --netkey-file=netkey.json --insecure-netkey-password
    """,
    when={
        **_VALIDATING,
        "genesis": "--nat=extip:{ip}",
        "engine": "--el={engine} --jwt-secret={jwt}",
        "!engine": "--no-el",
        "genesis first": "--subscribe-all-subnets",
        "supernode": "--peerdas-supernode",
        "builder": "--payload-builder --payload-builder-url={builder}",
    },
    bootnodes="--bootstrap-node",
    repeat_bootnodes=True,
    empty_slots="--sync-horizon",
    ports={"http": 4000, "metrics": 8008},
    key_layout="nimbus",
    slot_seconds={"mainnet": (12, 86400), "minimal": (6, 6)},
    log_levels=CAPITALS,
    user=1000,
    profile=profiles.beacon("nimbus", "200m", "512Mi"),
)

VALIDATOR = ValidatorClient(
    name="nimbus",
    image="statusim/nimbus-validator-client:multiarch-v26.7.0",
    minimal_image="ethpandaops/nimbus-validator-client:unstable-minimal",
    setup=[_COPY_KEYS],
    flags=_COMMON + _DUTIES + "--beacon-node={beacon} --web3-signer-url={signer} --metrics-port=8080",
    when={**_VALIDATING, "builder": "--payload-builder"},
    ports={"metrics": 8080},
    key_layout="nimbus",
    log_levels=CAPITALS,
    user=1000,
    profile=profiles.signing("nimbus validator", "50m", "128Mi"),
)
