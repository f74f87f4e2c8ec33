"""What a namespace holds, and taking things out of it."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster, Forbidden, Refused, wait_until
from enclave_sdk.cluster.kinds import Kind
from enclave_sdk.model import labels
from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.labels import Manifest, label

Key = tuple[str, str]
"""An object's kind and name."""

REMOVAL_SECONDS = 600


def key_of(manifest: Manifest) -> Key:
    return manifest["kind"], manifest["metadata"]["name"]


def is_terminating(manifest: Manifest) -> bool:
    return "deletionTimestamp" in manifest["metadata"]


def list_objects(
    cluster: Cluster, namespace: str, of: Iterable[Kind], selector: str = ""
) -> dict[Key, Manifest]:
    listings = cluster.concurrently(lambda kind: cluster.list(kind, namespace, selector), dict.fromkeys(of))
    return {key_of(manifest): manifest for listing in listings for manifest in listing}


def list_anything(cluster: Cluster, namespace: str, selector: str) -> list[tuple[str, Manifest]]:
    """Objects of every kind that the cluster serves and we may list, events apart, each with its kind."""

    def read(path: str, field: str, **query: str) -> list[Manifest]:
        with suppress(Refused):
            return cluster.call("GET", path, query)[field] or []
        return []

    roots = [
        "/api/v1",
        *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in read("/apis", "groups")),
    ]
    paths = [
        (resource["kind"], f"{root}/namespaces/{namespace}/{resource['name']}")
        for root, resources in zip(
            roots, cluster.concurrently(lambda root: read(root, "resources"), roots), strict=True
        )
        for resource in resources
        if resource["namespaced"]
        and {"list", "delete"} <= set(resource["verbs"])
        and resource["kind"] != "Event"
    ]
    listings = cluster.concurrently(lambda each: read(each[1], "items", labelSelector=selector), paths)
    return [
        (kind, manifest) for (kind, _), listing in zip(paths, listings, strict=True) for manifest in listing
    ]


def read_namespace(cluster: Cluster, name: str) -> Manifest | None:
    """None if it does not exist. One that may not be read is taken to exist, and to be somebody else's."""
    with suppress(Forbidden):
        return cluster.get(kinds.NAMESPACE, name)
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def wait_out_namespace(cluster: Cluster, name: str) -> None:
    """Return once the namespace is gone, or at once if it is not being deleted."""

    def settled() -> bool:
        namespace = read_namespace(cluster, name)
        return not (namespace and is_terminating(namespace))

    remedy = f"See what holds it with `kubectl describe namespace {name}`."
    wait_until(
        settled, REMOVAL_SECONDS, lambda: EnclaveError.of(name, "The namespace is still terminating.", remedy)
    )


def remove(cluster: Cluster, manifests: Collection[Manifest]) -> None:
    """Delete objects of one enclave, and wait until they and their pods are gone."""
    if not manifests:
        return
    cluster.concurrently(cluster.delete, manifests)
    first = next(iter(manifests))
    namespace, selector = first["metadata"]["namespace"], f"{labels.ENCLAVE}={label(first, labels.ENCLAVE)}"
    uids = {manifest["metadata"]["uid"] for manifest in manifests}
    watched = {Kind.of(manifest) for manifest in manifests}
    if watched.intersection(kinds.WORKLOADS):
        watched.add(kinds.POD)

    def remaining() -> list[Key]:
        return [
            key
            for key, live in list_objects(cluster, namespace, watched, selector).items()
            if uids.intersection(
                each["uid"] for each in (live["metadata"], *live["metadata"].get("ownerReferences", ()))
            )
        ]

    def stuck() -> EnclaveError:
        names = ", ".join(f"{kind} {name}" for kind, name in remaining()[:5])
        remedy = "If a node is down for good, delete it from the cluster, then run this again."
        return EnclaveError.of(namespace, f"Still terminating: {names}.", remedy)

    wait_until(lambda: not remaining(), REMOVAL_SECONDS, stuck)
