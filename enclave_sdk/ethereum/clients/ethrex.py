from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import ExecutionClient

EXECUTION = ExecutionClient(
    name="ethrex",
    image="ghcr.io/lambdaclass/ethrex:27.0.0",
    command="/usr/local/bin/ethrex",
    flags="""
        --network={public} --network={genesis}/genesis.json --datadir={data}/ethrex --log.level={log_level}
        --http.addr=0.0.0.0 --http.api=admin,eth,net,web3,debug,txpool
        --ws.enabled --ws.addr=0.0.0.0 --ws.port=8546
        --authrpc.addr=0.0.0.0 --authrpc.jwtsecret={jwt}
        --metrics --metrics.addr=0.0.0.0 --metrics.port=9001
        --nat.extip={ip} --builder.gas-limit={gas_limit}
    """,
    when={"genesis": "--p2p.discv4=false", "genesis !checkpoint": "--syncmode=full"},
    bootnodes="--bootnodes",
    ports={"rpc": 8545, "ws": 8546, "engine-rpc": 8551, "metrics": 9001},
    profile=profiles.execution("ethrex", "300m", "1536Mi"),
)
