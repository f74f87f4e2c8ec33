from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import ConsensusClient, ValidatorClient

_IMAGE = "chainsafe/lodestar:v1.46.0"
_PROGRAM = "node /usr/app/packages/cli/bin/lodestar"

CONSENSUS = ConsensusClient(
    name="lodestar",
    image=_IMAGE,
    command=f"{_PROGRAM} beacon",
    flags="""
        --network={public} --paramsFile={genesis}/config.yaml --genesisStateFile={genesis}/genesis.ssz
        --dataDir={data} --logLevel={log_level} --persistNetworkIdentity
        --rest --rest.address=0.0.0.0 --rest.port=4000 --rest.namespace=*
        --metrics --metrics.address=0.0.0.0 --metrics.port=8008 --checkpointSyncUrl={checkpoint}
    """,
    when={
        "genesis": "--enr.ip={ip} --enr.tcp=9000 --enr.udp=9000 --network.connectToDiscv5Bootnodes",
        "engine": "--execution.urls={engine} --jwtSecret={jwt} --suggestedFeeRecipient={fee_recipient}",
        "genesis first": "--sync.isSingleNode --network.allowPublishToZeroPeers",
        "supernode": "--supernode",
        "builder": "--builder --builder.url={builder}",
        "!peer_scoring": "--disablePeerScoring",
    },
    env={"LODESTAR_PRESET": "{preset}"},
    bootnodes="--bootnodes",
    keeps_head=False,
    empty_slots="--sync.slotImportTolerance",
    ports={"http": 4000, "metrics": 8008},
    profile=profiles.beacon("lodestar", "300m", "1280Mi", profiles.above("100m and 370Mi")),
)

VALIDATOR = ValidatorClient(
    name="lodestar",
    image=_IMAGE,
    # It rewrites its token file at each start, and the mounted one is read-only.
    setup=["install -m 600 {keymanager} {data}/api-token.txt"],
    command=f"{_PROGRAM} validator",
    flags="""
        --paramsFile={genesis}/config.yaml --dataDir={data} --logLevel={log_level} --beaconNodes={beacons}
        --keystoresDir={keys}/keys --secretsDir={keys}/secrets
        --suggestedFeeRecipient={fee_recipient} --defaultGasLimit={gas_limit} --graffiti={name}
        --metrics --metrics.address=0.0.0.0 --metrics.port=8080
    """,
    when={
        # --force: its lock files would outlive a crash. The StatefulSet keeps a second copy from running.
        "keys": "--disableKeystoresThreadPool --force",
        "signer": "--externalSigner.url={signer} --externalSigner.fetch",
        "builder": "--builder",
        "keymanager": """
            --keymanager --keymanager.address=0.0.0.0 --keymanager.port=5056
            --keymanager.tokenFile={data}/api-token.txt
        """,
    },
    env={"LODESTAR_PRESET": "{preset}"},
    ports={"metrics": 8080},
    key_layout="raw",
    profile=profiles.signing("lodestar validator", "75m", "384Mi", profiles.above("40m and 100Mi")),
)
