"""Ten Ethereum pairs on two small nodes. The plan says that it needs 3 more nodes, and the pool allows 4.

    enclave plan examples/autoscaled_devnet.py --cluster examples/clusters/autoscaled_devnet.yaml

Pairs are strictly together, so that each stays whole on whichever node the autoscaler brings.
"""

from enclave_sdk import Placement, Pool, deploy
from enclave_sdk.ethereum import Devnet, Participant

deploy(
    Devnet(
        name="elastic",
        participants=[Participant(el="geth", cl="lighthouse", count=10, together="strict")],
        # Needed only where Cluster Autoscaler's status or Karpenter's NodePools cannot be read.
        placement=Placement(pools=[Pool(max_nodes=6)]),
    )
)
