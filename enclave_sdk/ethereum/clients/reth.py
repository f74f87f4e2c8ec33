from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import ExecutionClient

EXECUTION = ExecutionClient(
    name="reth",
    image="ghcr.io/paradigmxyz/reth:v2.5.1",
    command="reth node",
    flags="""
        --chain={public} --chain={genesis}/genesis.json --datadir={data}
        -{log_level} --log.file.max-files=0
        --http --http.addr=0.0.0.0 --http.corsdomain=* --http.api=admin,eth,net,web3,debug,txpool,trace
        --ws --ws.addr=0.0.0.0 --ws.origins=* --ws.api=eth,net,web3
        --authrpc.addr=0.0.0.0 --authrpc.jwtsecret={jwt} --metrics=0.0.0.0:9001
        --nat=extip:{ip} --p2p-secret-key={node_key} --builder.gaslimit={gas_limit}
    """,
    when={
        "genesis": "--disable-discv4-discovery --disable-dns-discovery --discovery.v5.port=30303",
        "public !archive": "--full",
    },
    bootnodes="--bootnodes",
    ports={"rpc": 8545, "ws": 8546, "engine-rpc": 8551, "metrics": 9001},
    log_levels={"error": "v", "warn": "vv", "info": "vvv", "debug": "vvvv", "trace": "vvvvv"},
    profile=profiles.execution("reth", "300m", "1Gi"),
)
