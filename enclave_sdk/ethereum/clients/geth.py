from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import ExecutionClient

EXECUTION = ExecutionClient(
    name="geth",
    image="ethereum/client-go:v1.17.10",
    command="geth",
    flags="""
        --{public} --override.genesis={genesis}/genesis.json --datadir={data} --verbosity={log_level}
        --http --http.addr=0.0.0.0 --http.vhosts=* --http.corsdomain=*
        --http.api=admin,eth,net,web3,debug,txpool --rpc.allow-unprotected-txs
        --ws --ws.addr=0.0.0.0 --ws.origins=* --ws.api=admin,eth,net,web3,debug,txpool
        --authrpc.addr=0.0.0.0 --authrpc.vhosts=* --authrpc.jwtsecret={jwt}
        --metrics --metrics.addr=0.0.0.0 --metrics.port=9001
        --nat=extip:{ip} --nodekey={node_key} --miner.gaslimit={gas_limit}
    """,
    when={
        # The empty list takes the place of mainnet's bootnodes.
        "genesis": "--networkid={chain_id} --bootnodes= --miner.gasprice=1 --cache=512",
        "genesis !checkpoint !archive": "--syncmode=full",
        "archive": "--syncmode=full --gcmode=archive",
    },
    bootnodes="--bootnodes",
    ports={"rpc": 8545, "ws": 8546, "engine-rpc": 8551, "metrics": 9001},
    metrics_path="/debug/metrics/prometheus",
    log_levels={"error": "1", "warn": "2", "info": "3", "debug": "4", "trace": "5"},
    profile=profiles.execution("geth", "300m", "1Gi", profiles.above("20m and 120Mi")),
)
