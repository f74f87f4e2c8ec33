from enclave_sdk import deploy
from enclave_sdk.ethereum import Consensus, Devnet, Execution, Network, Participant

el, cl = Execution("geth", image="geth:1"), Consensus("lighthouse", image="lighthouse:1")
participants = [Participant(el=el, cl=cl, count=2, supernode=True)]
deploy(Devnet(name="devnet", participants=participants, network=Network(preset="minimal", keys_per_node=32)))
