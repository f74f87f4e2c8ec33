from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import CAPITALS, ExecutionClient

EXECUTION = ExecutionClient(
    name="besu",
    image="hyperledger/besu:26.8.0",
    command="besu",
    flags="""
        --network={public} --genesis-file={genesis}/genesis.json --data-path={data} --logging={log_level}
        --host-allowlist=* --rpc-http-enabled --rpc-http-host=0.0.0.0 --rpc-http-cors-origins=*
        --rpc-http-api=ADMIN,ETH,NET,WEB3,DEBUG,TXPOOL,TRACE --rpc-http-max-active-connections=300
        --rpc-ws-enabled --rpc-ws-host=0.0.0.0 --rpc-ws-api=ADMIN,ETH,NET,WEB3,DEBUG,TXPOOL,TRACE
        --engine-rpc-enabled --engine-host-allowlist=* --engine-jwt-secret={jwt}
        --metrics-enabled --metrics-host=0.0.0.0 --metrics-port=9001
        --p2p-host={ip} --nat-method=NONE --node-private-key-file={node_key} --target-gas-limit={gas_limit}
    """,
    when={
        "genesis": "--discovery-mode=V5",
        "genesis !checkpoint !archive": "--sync-mode=FULL",
        "genesis checkpoint !archive": "--sync-mode=SNAP",
        "archive": "--sync-mode=FULL --data-storage-format=FOREST",
    },
    bootnodes="--bootnodes",
    ports={"rpc": 8545, "ws": 8546, "engine-rpc": 8551, "metrics": 9001},
    log_levels=CAPITALS,
    user=1000,
    profile=profiles.execution("besu", "400m", "2Gi"),
)
