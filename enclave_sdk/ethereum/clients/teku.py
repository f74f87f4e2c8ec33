from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import CAPITALS, ConsensusClient, ValidatorClient

_IMAGE = "consensys/teku:26.8.0"
_COMMON = """
    --network={public} --network={genesis}/config.yaml --data-path={data}
    --logging={log_level} --log-destination=CONSOLE
    --metrics-enabled=true --metrics-interface=0.0.0.0 --metrics-host-allowlist=*
    --validators-proposer-default-fee-recipient={fee_recipient} --validators-graffiti={name}
    --validators-builder-registration-default-gas-limit={gas_limit}
"""
_VALIDATING = {
    # A lock file would outlive a crash. The StatefulSet already keeps a second copy from running.
    "keys": "--validator-keys={keys}/keys:{keys}/secrets --validators-keystore-locking-enabled=false",
    "builder": "--validators-builder-registration-default-enabled=true",
    "keymanager": """
        --validator-api-enabled=true --validator-api-interface=0.0.0.0 --validator-api-port=5056
        --validator-api-host-allowlist=* --validator-api-bearer-file={keymanager}
        --Xvalidator-api-ssl-enabled=false --Xvalidator-api-unsafe-hosts-enabled=true
    """,
}

CONSENSUS = ConsensusClient(
    name="teku",
    image=_IMAGE,
    command="/opt/teku/bin/teku",
    flags=_COMMON
    + """
        --genesis-state={genesis}/genesis.ssz --checkpoint-sync-url={checkpoint} --metrics-port=8008
        --rest-api-enabled=true --rest-api-interface=0.0.0.0 --rest-api-port=4000 --rest-api-host-allowlist=*
        --ee-endpoint={engine} --ee-jwt-secret-file={jwt} --builder-endpoint={builder}
    """,
    when={
        **_VALIDATING,
        "genesis": """
            --p2p-advertised-ip={ip} --p2p-discovery-site-local-addresses-enabled=true
            --data-storage-mode=ARCHIVE
        """,
        "!checkpoint": "--ignore-weak-subjectivity-period-enabled=true",
        "supernode": "--p2p-subscribe-all-custody-subnets-enabled=true",
        "!peer_scoring": "--Xp2p-gossip-scoring-enabled=false",
    },
    bootnodes="--p2p-discovery-bootnodes",
    ports={"http": 4000, "metrics": 8008},
    key_layout="teku",
    needs_engine=True,
    log_levels=CAPITALS,
    user=1000,
    profile=profiles.beacon("teku", "400m", "2Gi"),
)

VALIDATOR = ValidatorClient(
    name="teku",
    image=_IMAGE,
    command="/opt/teku/bin/teku validator-client",
    flags=_COMMON + "--beacon-node-api-endpoints={beacons} --metrics-port=8080",
    when={
        **_VALIDATING,
        "signer": """
            --validators-external-signer-url={signer} --validators-external-signer-public-keys=external-signer
        """,
    },
    ports={"metrics": 8080},
    key_layout="teku",
    log_levels=CAPITALS,
    user=1000,
    profile=profiles.signing("teku validator", "100m", "640Mi"),
)
