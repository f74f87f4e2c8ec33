"""Four pairs of a benchmark, each on a node of its own, even under a scheduler that ignores affinity.

    enclave plan examples/one_per_node.py --cluster examples/clusters/one_per_node.yaml

Each pair is one pod, which asks for more than half of a node's CPUs, so no node can hold two.
spread="whole-node" takes the rest of the node too. gang="fluence" hands the pods to Fluence.
"""

from enclave_sdk import Enclave, Pair, Service, deploy

server = Service(name="server", image="valkey/valkey:8.1", user=999, size="large", ports={"resp": 6379})
load = Service(
    name="load",
    image="valkey/valkey:8.1",
    command=["valkey-benchmark", "-l", "-h", server.host],
    size="medium",
    after=[server],
)
benchmark = Pair(name="bench", members=[server, load], count=4, together="strict", spread="one-per-node")

deploy(Enclave(name="bench", pairs=[benchmark]))
