from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import ConsensusClient, ValidatorClient

_COMMON = """
    --accept-terms-of-use --chain-config-file={genesis}/config.yaml --datadir={data}/prysm
    --verbosity={log_level} --monitoring-host=0.0.0.0 --suggested-fee-recipient={fee_recipient}
"""

CONSENSUS = ConsensusClient(
    name="prysm",
    image="gcr.io/offchainlabs/prysm/beacon-chain:v7.1.8",
    minimal_image="ethpandaops/prysm-beacon-chain:develop-minimal",
    command="/beacon-chain",
    flags=_COMMON
    + """
        --{public} --genesis-state={genesis}/genesis.ssz --p2p-static-id --monitoring-port=8008
        --http-host=0.0.0.0 --http-port=3500 --http-cors-domain=* --rpc-host=0.0.0.0 --rpc-port=4000
        --execution-endpoint={engine} --jwt-secret={jwt} --http-mev-relay={builder}
        --checkpoint-sync-url={checkpoint}
    """,
    when={
        # The empty bootnode takes the place of mainnet's.
        "genesis": """
            --p2p-host-ip={ip} --p2p-colocation-whitelist=0.0.0.0/0,::/0 --bootstrap-node=
            --min-sync-peers=0 --minimum-peers-per-subnet=0 --contract-deployment-block=0
        """,
        "public": "--genesis-beacon-api-url={checkpoint}",
        "minimal": "--minimal-config",
        "supernode": "--supernode",
        "!peer_scoring": "--disable-peer-scorer",
    },
    bootnodes="--bootstrap-node",
    repeat_bootnodes=True,
    ports={"http": 3500, "rpc": 4000, "metrics": 8008},
    profile=profiles.beacon("prysm", "300m", "1Gi"),
)

VALIDATOR = ValidatorClient(
    name="prysm",
    image="gcr.io/offchainlabs/prysm/validator:v7.1.8",
    minimal_image="ethpandaops/prysm-validator:develop-minimal",
    flags=_COMMON
    + """
        --enable-beacon-rest-api --beacon-rest-api-provider={beacons} --monitoring-port=8080
        --wallet-dir={keys}/wallet --wallet-password-file={keys}/password.txt
        --suggested-gas-limit={gas_limit} --graffiti={name}
    """,
    when={
        "signer": "--remote-signer-url={signer} --remote-signer-keys={signer}/api/v1/eth2/publicKeys",
        "builder": "--enable-builder",
        "keymanager": "--rpc --http-host=0.0.0.0 --http-port=5056 --keymanager-token-file={keymanager}",
    },
    ports={"metrics": 8080},
    key_layout="prysm",
    profile=profiles.signing("prysm validator", "50m", "192Mi"),
)
