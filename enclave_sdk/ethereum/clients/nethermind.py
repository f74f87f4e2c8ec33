from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import CAPITALS, ExecutionClient

EXECUTION = ExecutionClient(
    name="nethermind",
    image="nethermind/nethermind:1.39.3",
    command="/nethermind/nethermind",
    flags="""
        --config={public} --data-dir={data} --log={log_level}
        --JsonRpc.Enabled=true --JsonRpc.Host=0.0.0.0 --JsonRpc.Port=8545 --JsonRpc.WebSocketsPort=8546
        --JsonRpc.EnabledModules=admin,eth,net,web3,debug,txpool,trace,subscribe
        --JsonRpc.EngineHost=0.0.0.0 --JsonRpc.EnginePort=8551 --JsonRpc.JwtSecretFile={jwt}
        --Metrics.Enabled=true --Metrics.ExposeHost=0.0.0.0 --Metrics.ExposePort=9001
        --Blocks.TargetBlockGasLimit={gas_limit}
    """,
    when={
        "genesis": """
            --config=none --Init.ChainSpecPath={genesis}/genesis.json --Network.ExternalIp={ip}
            --Discovery.DiscoveryVersion=V5 --Blocks.SecondsPerSlot={seconds_per_slot}
        """,
        "archive": "--Pruning.Mode=None",
        "public archive": "--Sync.FastSync=false --Sync.SnapSync=false",
        "genesis checkpoint !archive": "--Sync.SnapSync=true",
    },
    bootnodes="--Discovery.Bootnodes",
    ports={"rpc": 8545, "ws": 8546, "engine-rpc": 8551, "metrics": 9001},
    log_levels=CAPITALS,
    profile=profiles.execution("nethermind", "400m", "2Gi"),
)
