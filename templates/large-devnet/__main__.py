from enclave_sdk import Placement, Pool, deploy
from enclave_sdk.ethereum import Devnet, Dora, Grafana, Network, Participant, Prometheus

deploy(
    Devnet(
        name="${PROJECT}",
        participants=[
            # Two pairs keep every data column, so that the others can keep a few.
            Participant(el="geth", cl="lighthouse", count=2, supernode=True),
            Participant(el="geth", cl="lighthouse", count=24),
            Participant(el="reth", cl="teku", count=24),
        ],
        # Genesis waits for the new nodes to boot and pull their images.
        network=Network(keys_per_node=32, genesis_delay=900),
        # How far the autoscaler may go. New nodes are taken to be like those that the cluster has now.
        # For a named or empty pool: Pool(name="devnet", cpu="15", memory="58Gi", max_nodes=20).
        placement=Placement(pools=[Pool(max_nodes=20)]),
        tools=[Dora(), Prometheus(), Grafana()],
    )
)
