from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import ConsensusClient, ValidatorClient

_IMAGE, _MINIMAL = "sigp/lighthouse:v8.2.2", "ethpandaops/lighthouse:unstable"

CONSENSUS = ConsensusClient(
    name="lighthouse",
    image=_IMAGE,
    minimal_image=_MINIMAL,
    command="lighthouse beacon_node",
    flags="""
        --network={public} --testnet-dir={genesis} --datadir={data} --debug-level={log_level}
        --http --http-address=0.0.0.0 --http-port=4000
        --metrics --metrics-address=0.0.0.0 --metrics-port=5054
        --listen-address=0.0.0.0 --checkpoint-sync-url={checkpoint} --builder={builder}
        --execution-endpoint={engine} --execution-jwt={jwt} --suggested-fee-recipient={fee_recipient}
    """,
    when={
        "genesis": """
            --enr-address={ip} --enr-tcp-port=9000 --enr-udp-port=9000 --enr-quic-port=9001
            --disable-enr-auto-update --enable-private-discovery --disable-packet-filter --disable-upnp
        """,
        "!checkpoint": "--allow-insecure-genesis-sync",
        # Or it refuses to start from a state older than some 256 epochs, such as a day-old genesis.
        "genesis default_image": "--ignore-ws-check",
        "public !checkpoint default_image": "--ignore-ws-check",
        "supernode": "--supernode",
        "!peer_scoring": "--disable-peer-scoring",
    },
    bootnodes="--boot-nodes",
    needs_engine=True,
    ports={"http": 4000, "metrics": 5054},
    profile=profiles.beacon("lighthouse", "250m", "768Mi"),
)

VALIDATOR = ValidatorClient(
    name="lighthouse",
    image=_IMAGE,
    minimal_image=_MINIMAL,
    command="lighthouse validator_client",
    flags="""
        --testnet-dir={genesis} --debug-level={log_level} --beacon-nodes={beacons}
        --validators-dir={data} --secrets-dir={keys}/secrets --init-slashing-protection
        --suggested-fee-recipient={fee_recipient} --gas-limit={gas_limit} --graffiti={name}
        --metrics --metrics-address=0.0.0.0 --metrics-port=8080
    """,
    when={
        "builder": "--builder-proposals",
        # It refuses --gas-limit without this.
        "gas_limit !builder": "--builder-proposals",
        "keymanager": """
            --http --http-address=0.0.0.0 --http-port=5056 --unencrypted-http-transport
            --http-token-path={keymanager}
        """,
    },
    ports={"metrics": 8080},
    key_layout="raw",
    # It keeps its slashing database in the folder that it searches for keys.
    keys_path="/data/keys",
    profile=profiles.signing("lighthouse validator", "50m", "192Mi"),
)
