"""The lab's addresses, its hub's bridge, and cluster DNS. No namespace has a default route but a pod's."""

from pathlib import Path

from enclave_sdk.sandbox import binaries
from enclave_sdk.sandbox.control_plane import SERVICE_NETWORK, ControlPlane
from lab import host

HUB = "10.200.0.1"
POD_NETWORK = "10.244.0.0/16"


def node_address(number: int) -> str:
    return f"10.200.0.{10 + number}"


def pod_network(number: int) -> str:
    return f"10.244.{number}.0/24"


def ip(*commands: str, inside: tuple[str, ...] = ()) -> None:
    for command in commands:
        host.run(*inside, "ip", *command.split())


def make_hub(folder: Path, nodes: int) -> None:
    """Set up the network namespace of this process, from which pods and Services can be reached by name."""
    ip("link set lo up", "link add hub type bridge", f"addr add {HUB}/24 dev hub", "link set hub up")
    ip(*(f"route add {pod_network(number)} via {node_address(number)}" for number in range(1, nodes + 1)))
    ip(f"route add {SERVICE_NETWORK} via {node_address(1)}")
    (folder / "resolv.conf").write_text(f"nameserver {HUB}\nsearch svc.cluster.local cluster.local\n")
    host.run("mount", "--bind", folder / "resolv.conf", "/etc/resolv.conf")


def connect(name: str, number: int, nodes: int, process: int, inside: tuple[str, ...]) -> None:
    """Plug the namespace of `process` into the hub, whose end of the link is called `name`."""
    ip(f"link add {name} type veth peer name eth0 netns {process}", f"link set {name} master hub up")
    others = (other for other in range(1, nodes + 1) if other != number)
    ip(
        "link set lo up",
        f"addr add {node_address(number)}/24 dev eth0",
        "link set eth0 up",
        f"route add {SERVICE_NETWORK} via {HUB}",
        *(f"route add {pod_network(other)} via {node_address(other)}" for other in others),
        inside=inside,
    )


def start_dns(plane: ControlPlane) -> None:
    """CoreDNS runs in the hub, so that it survives the loss of any node."""
    (plane.folder / "Corefile").write_text(f"""\
cluster.local {{
    bind {HUB}
    errors
    kubernetes cluster.local {{
        kubeconfig {plane.kubeconfig} sandbox
    }}
    cache 30
}}
. {{
    bind {HUB}
    template ANY ANY {{
        rcode NXDOMAIN
    }}
}}
""")
    plane.processes.start("coredns", binaries.install(host.COREDNS) / "coredns", "-conf", "Corefile")
