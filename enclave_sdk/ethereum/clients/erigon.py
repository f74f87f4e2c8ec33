from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import ConsensusClient, ExecutionClient

EXECUTION = ExecutionClient(
    name="erigon",
    image="erigontech/erigon:v3.5.5",
    setup=["erigon init --datadir={data} {genesis}/genesis.json"],
    command="erigon",
    flags="""
        --chain={public} --datadir={data} --log.console.verbosity={log_level} --externalcl
        --http --http.addr=0.0.0.0 --http.vhosts=* --http.corsdomain=* --ws
        --http.api=admin,eth,erigon,net,web3,debug,txpool,trace
        --authrpc.addr=0.0.0.0 --authrpc.vhosts=* --authrpc.jwtsecret={jwt}
        --metrics --metrics.addr=0.0.0.0 --metrics.port=9001
        --nat=extip:{ip} --nodekey={node_key} --miner.gaslimit={gas_limit}
    """,
    when={
        "genesis": "--networkid={chain_id} --discovery.v4=false --discovery.v5=true",
        "archive": "--prune.mode=archive",
    },
    bootnodes="--bootnodes",
    ports={"rpc": 8545, "engine-rpc": 8551, "metrics": 9001},
    metrics_path="/debug/metrics/prometheus",
    user=1000,
    profile=profiles.execution("erigon", "400m", "2Gi"),
)

CONSENSUS = ConsensusClient(
    name="caplin",
    # Erigon's own image holds no standalone Caplin.
    image="ethpandaops/caplin:main",
    command="caplin",
    flags="""
        --chain={public} --custom-config={genesis}/config.yaml --custom-genesis-state={genesis}/genesis.ssz
        --datadir={data} --verbosity={log_level} --caplin.checkpoint-sync-url={checkpoint}
        --beacon.api=beacon,builder,config,debug,events,node,validator,lighthouse
        --beacon.api.addr=0.0.0.0 --beacon.api.port=5555 --pprof --pprof.addr=0.0.0.0 --pprof.port=6060
        --discovery.addr={ip} --discovery.port=4001 --sentinel.tcp.port=4001 --mev-relay-url={builder}
    """,
    when={
        "genesis": "--local-discovery",
        "engine": """
            --engine.api --engine.api.host=http://{engine_host} --engine.api.port={engine_port}
            --engine.api.jwtsecret={jwt}
        """,
    },
    bootnodes="--sentinel.bootnodes",
    ports={"http": 5555, "metrics": 6060},
    metrics_path="/debug/metrics/prometheus",
    validator="lighthouse",
    user=1000,
    profile=profiles.beacon("caplin", "300m", "1536Mi"),
)
