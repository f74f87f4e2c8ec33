"""Services inside the cluster, and the ways in from outside that a user asked for."""

from enclave_sdk.model import Expose, Port, labels
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.layout import Instance, shorten
from enclave_sdk.render.identity import Identity


def selector(identity: Identity, workload: str) -> dict[str, str]:
    return {labels.ENCLAVE: identity.name, labels.WORKLOAD: workload}


def cluster_service(identity: Identity, instance: Instance, own_labels: dict[str, str]) -> Manifest:
    ports = [_port(name, port) for name, port in instance.service.listening.items()]
    spec = {"selector": selector(identity, instance.workload), "ports": ports}
    return identity.manifest("v1", "Service", instance.name, own_labels, spec=spec)


def shared_service(identity: Identity, host: str) -> Manifest:
    sharers = {labels.ENCLAVE: identity.name, labels.ANSWERS_AT + host: "true"}
    ports = [{"name": host, "port": 80, "protocol": "TCP", "targetPort": host}]
    return identity.manifest("v1", "Service", host, spec={"selector": sharers, "ports": ports})


def exposure(identity: Identity, instance: Instance, expose: Expose) -> Manifest:
    """An object of its own, so that the service's other ports stay inside."""
    name = shorten(f"{instance.name}-{expose.port}-{expose.via.lower()}")
    owner = {labels.WORKLOAD: instance.workload}
    spec: Manifest
    if expose.via == "Ingress":
        host = (expose.host or "").replace("{service}", instance.name)
        backend = {"service": {"name": instance.name, "port": {"name": expose.port}}}
        paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
        spec = {"rules": [{"host": host, "http": {"paths": paths}}]}
        if expose.ingress_class:
            spec["ingressClassName"] = expose.ingress_class
        if expose.tls_secret:
            spec["tls"] = [{"hosts": [host], "secretName": expose.tls_secret}]
        return identity.manifest("networking.k8s.io/v1", "Ingress", name, owner, spec=spec)
    port = _port(expose.port, instance.service.listening[expose.port])
    if expose.node_port:
        port["nodePort"] = expose.node_port
    spec = {"type": expose.via, "selector": selector(identity, instance.workload), "ports": [port]}
    return identity.manifest("v1", "Service", name, owner, spec=spec)


def _port(name: str, port: Port) -> Manifest:
    return {"name": name, "port": port.number, "protocol": port.protocol}
