"""Where each port is reached: inside the cluster, and from outside where it is exposed."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster, Forbidden
from enclave_sdk.cluster.inventory import list_objects
from enclave_sdk.cluster.record import Record
from enclave_sdk.model import labels
from enclave_sdk.model.labels import Manifest, label
from enclave_sdk.operate.parts import Part, selector


@dataclass(frozen=True)
class Exposed:
    via: str
    """NodePort, LoadBalancer or Ingress."""
    address: str | None
    """`host:port`, or an Ingress's URL. None until the cluster has assigned one."""


@dataclass(frozen=True)
class PortEndpoint:
    service: str
    port: str
    protocol: str
    address: str
    """`host:port` inside the cluster."""
    exposed: list[Exposed]


def read_endpoints(cluster: Cluster, record: Record, parts: list[Part]) -> list[PortEndpoint]:
    ways_in = defaultdict(list)
    for each in list_objects(
        cluster, record.namespace, (kinds.SERVICE, kinds.INGRESS), selector(record)
    ).values():
        if each["spec"].get("type") != "ClusterIP":
            ways_in[label(each, labels.WORKLOAD)].append(each)
    has_node_ports = any(
        each["spec"].get("type") == "NodePort" for found in ways_in.values() for each in found
    )
    hosts = _node_addresses(cluster) if has_node_ports else {}
    # Every node serves a NodePort, so any will do for a service that has no pod.
    for part in parts:
        if part.pod and part.node and (address := part.pod["status"].get("hostIP")):
            hosts.setdefault(part.node, address)
    any_host = next(iter(hosts.values()), None)
    return [
        PortEndpoint(
            part.name,
            name,
            port["protocol"],
            f"{part.name}.{record.namespace}.svc:{port['port']}",
            [
                exposed
                for way in ways_in[part.workload_name]
                for exposed in (
                    _by_ingress(way, part.name, name)
                    if way["kind"] == "Ingress"
                    else _by_service(way, port, hosts.get(part.node or "", any_host))
                )
            ],
        )
        for part in parts
        for name, port in part.ports.items()
    ]


def _node_addresses(cluster: Cluster) -> dict[str, str]:
    """External ones where there are any. Empty without the right to list nodes."""
    hosts = {}
    with suppress(Forbidden):
        for node in cluster.list(kinds.NODE):
            by_type = {each["type"]: each["address"] for each in node["status"].get("addresses", ())}
            if address := by_type.get("ExternalIP") or by_type.get("InternalIP"):
                hosts[node["metadata"]["name"]] = address
    return hosts


def _by_service(service: Manifest, wanted: Manifest, node: str | None) -> Iterator[Exposed]:
    for port in service["spec"]["ports"]:
        if (port["targetPort"], port["protocol"]) != (wanted["targetPort"], wanted["protocol"]):
            continue
        if service["spec"]["type"] == "NodePort":
            yield Exposed("NodePort", _joined(node, port["nodePort"]))
        else:
            for entry in service["status"].get("loadBalancer", {}).get("ingress") or [{}]:
                yield Exposed("LoadBalancer", _joined(entry.get("hostname") or entry.get("ip"), port["port"]))


def _by_ingress(ingress: Manifest, service: str, port: str) -> Iterator[Exposed]:
    secured = {host for entry in ingress["spec"].get("tls", ()) for host in entry.get("hosts", ())}
    for rule in ingress["spec"].get("rules", ()):
        for path in rule.get("http", {}).get("paths", ()):
            if path["backend"].get("service") == {"name": service, "port": {"name": port}}:
                host, prefix = rule.get("host"), path.get("path", "").rstrip("/")
                yield Exposed(
                    "Ingress", host and f"{'https' if host in secured else 'http'}://{host}{prefix}"
                )


def _joined(host: str | None, port: int) -> str | None:
    return host and (f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
