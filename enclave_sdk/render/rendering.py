"""A whole enclave as objects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from enclave_sdk.model import Enclave, EnclaveError, Problem
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.layout import Instance
from enclave_sdk.render.identity import Identity
from enclave_sdk.render.network import exposure, shared_service
from enclave_sdk.render.packs import Packer
from enclave_sdk.render.patches import Patcher
from enclave_sdk.render.scope import Scope
from enclave_sdk.render.store import encode
from enclave_sdk.render.workloads import Workload, workload_objects
from enclave_sdk.sizing import Sized, size_all


@dataclass(frozen=True, repr=False)
class Rendering:
    enclave: Enclave
    identity: Identity
    workloads: list[Workload]
    """Patched, and not yet placed."""
    supporting: list[Manifest]
    """Every other object in the namespace."""
    namespace: Manifest
    """For when the enclave has a namespace of its own."""
    sizes: dict[str, Sized]
    """By instance."""
    complete: bool
    """False if a folder was left unmade: good for planning, not for deploying."""

    def endpoints(self) -> dict[str, dict[str, str]]:
        """`host:port` for use anywhere in the cluster, by service and port name."""
        return {
            instance.name: {
                name: f"{instance.name}.{self.identity.namespace}.svc:{port.number}"
                for name, port in instance.service.listening.items()
            }
            for workload in self.workloads
            for instance in workload.instances
            if instance.service.ports
        }


def render(
    enclave: Enclave, identity: Identity, *, make_files: bool = True, stored: Iterable[Manifest] = ()
) -> Rendering:
    """`stored` is what the cluster holds of this enclave: folders that are still current are reused."""
    layout = enclave.layout()
    scope = Scope(enclave, layout, identity, size_all(enclave, layout), Packer(identity, stored, make_files))
    pods: dict[str, list[Instance]] = defaultdict(list)
    for instance in layout.instances:
        pods[instance.workload].append(instance)
    patcher = Patcher()
    workloads, supporting = [], []
    for name, instances in pods.items():
        levels = (enclave, *filter(None, [instances[0].pair]), *(instance.service for instance in instances))
        patches = [patch for level in levels for patch in level.patches]
        manifest, *serving = patcher.apply(patches, workload_objects(scope, instances))
        workloads.append(Workload(name, manifest, instances))
        supporting += serving
    own = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": identity.namespace, "labels": identity.labels},
    }
    namespace, *shared = patcher.apply(enclave.patches, [own, *_shared_objects(scope)])
    supporting = _distinct([*shared, *supporting], scope.problems)
    EnclaveError.raise_any([*scope.problems, *patcher.problems()])
    return Rendering(enclave, identity, workloads, supporting, namespace, scope.sizes, scope.packer.complete)


def _shared_objects(scope: Scope) -> Iterator[Manifest]:
    if scope.generated:
        data = {key: encode(value.encode()) for key, value in scope.generated.items()}
        yield scope.identity.manifest("v1", "Secret", scope.generated_secret, data=data)
    for pack in scope.packer.packs.values():
        yield from pack.parts
    for host in dict.fromkeys(host for each in scope.layout.instances for host in each.service.answers_at):
        yield shared_service(scope.identity, host)
    for expose in scope.enclave.expose:
        for instance in scope.layout.matching(str(expose.service)):
            yield exposure(scope.identity, instance, expose)


def _distinct(manifests: list[Manifest], problems: list[Problem]) -> list[Manifest]:
    """Shared claims and service accounts come once from each of their users."""
    seen: dict[tuple[str, str], Manifest] = {}
    for manifest in manifests:
        kind, name = key = manifest["kind"], manifest["metadata"]["name"]
        if seen.setdefault(key, manifest) != manifest:
            problems.append(
                Problem(f"{kind} {name}", "It is defined in two ways.", "Rename one, or make them alike.")
            )
    return list(seen.values())
