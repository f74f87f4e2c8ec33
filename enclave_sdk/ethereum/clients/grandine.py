from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import ConsensusClient

CONSENSUS = ConsensusClient(
    name="grandine",
    image="sifrai/grandine:2.0.6",
    minimal_image="ethpandaops/grandine:develop-minimal",
    command="grandine",
    flags="""
        --network={public} --data-dir={data} --checkpoint-sync-url={checkpoint}
        --http-address=0.0.0.0 --http-port=4000 --metrics --metrics-address=0.0.0.0 --metrics-port=8008
        --eth1-rpc-urls={engine} --jwt-secret={jwt} --builder-url={builder}
        --keystore-dir={keys}/keys --keystore-password-file={keys}/secrets --graffiti={name}
        --suggested-fee-recipient={fee_recipient} --default-gas-limit={gas_limit}
    """,
    when={
        "genesis": """
            --network=custom --configuration-directory={genesis} --features=DisableFinalizedRootCheck
            --enr-address={ip} --enr-tcp-port=9000 --enr-udp-port=9000 --enr-quic-port=9001
            --disable-enr-auto-update --enable-private-discovery --disable-upnp
        """,
        "supernode": "--subscribe-all-data-column-subnets",
        "!peer_scoring": "--disable-peer-scoring",
        "keymanager": """
            --enable-validator-api --validator-api-address=0.0.0.0 --validator-api-port=5056
            --validator-api-token-file={keymanager}
        """,
    },
    env={"GRANDINE_LOG": "{log_level}"},
    bootnodes="--boot-nodes",
    empty_slots="--max-empty-slots",
    ports={"http": 4000, "metrics": 8008},
    key_layout="teku",
    profile=profiles.beacon("grandine", "300m", "1536Mi"),
)
