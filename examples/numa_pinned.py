"""Two databases of 46 dedicated CPUs and 85Gi, on dual-socket machines with 177Gi for pods.

The scheduler would put both on one machine, whose kubelet then refuses the second for ever: NUMA node 0
has only 82.5Gi. With two machines, the plan splits them and holds them apart by a required rule:

    enclave plan examples/numa_pinned.py --cluster examples/clusters/numa_pinned.yaml

With one, it refuses, and gives the largest size that works:

    enclave plan examples/numa_pinned.py --cluster examples/clusters/numa_one_machine.yaml
"""

from enclave_sdk import Enclave, NumaLayout, NumaNode, Placement, Resources, Service, deploy

# A cluster that exports NodeResourceTopology needs no layout here.
dual_socket = NumaLayout(
    policy="best-effort",
    numa_nodes=[
        NumaNode(cpus=48, memory="97104300Ki", reserved_cpus=2, reserved_memory="10340Mi"),
        NumaNode(cpus=48, memory="99032388Ki"),
    ],
)
databases = [
    Service(
        name=name,
        image="valkey/valkey:8.1",
        user=999,
        ports={"resp": 6379},
        resources=Resources(dedicated_cpus=46, memory="85Gi"),
    )
    for name in ("orders", "stock")
]

deploy(Enclave(name="pinned", services=databases, placement=Placement(numa=[dual_socket])))
