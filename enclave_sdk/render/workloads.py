"""One pod's worth of services as a StatefulSet or a Job, with the objects that serve it."""

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter

from enclave_sdk.model import Pair, ServiceAccount, Task, Volume, labels
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.layout import Instance, shorten
from enclave_sdk.model.service import DEFAULT_USER
from enclave_sdk.model.settings import PodSettings
from enclave_sdk.render.containers import Member
from enclave_sdk.render.network import cluster_service, selector
from enclave_sdk.render.scope import Scope
from enclave_sdk.render.settings import innermost, merged, scheduling_fields


@dataclass(frozen=True)
class Workload:
    """A StatefulSet of one pod, or a Job. Parts of the manifest are shared, so copy what you change."""

    name: str
    manifest: Manifest
    instances: list[Instance]
    """Several, if they are strictly together."""

    @property
    def pair(self) -> Pair | None:
        return self.instances[0].pair

    @property
    def pair_copy(self) -> str | None:
        return self.instances[0].pair_copy

    @property
    def template(self) -> Manifest:
        """The pod's metadata and spec."""
        template: Manifest = self.manifest["spec"]["template"]
        return template


def workload_objects(scope: Scope, instances: list[Instance]) -> list[Manifest]:
    """The workload first, then its Services, files, claims and service account."""
    first, identity = instances[0], scope.identity
    members = [Member(scope, instance) for instance in instances]
    levels: list[PodSettings] = [scope.enclave, *filter(None, [first.pair]), *(i.service for i in instances)]
    own_labels = merged(levels, "labels") | {labels.WORKLOAD: first.workload}
    if first.pair_copy:
        own_labels[labels.PAIR] = first.pair_copy
    shared = {labels.ANSWERS_AT + host: "true" for each in instances for host in each.service.answers_at}
    metadata: Manifest = {"labels": own_labels | shared | identity.labels}
    notes = merged(levels, "annotations")
    # Kubernetes restarts nothing when a mounted object changes; a changed annotation does.
    if content := [
        part for member in members for part in (*member.store.content(), *member.mounts.packs.values())
    ]:
        notes[labels.CONTENT] = identity.digest(content)
    if notes:
        metadata["annotations"] = notes
    template = {"metadata": metadata, "spec": _pod_spec(members, levels)}
    objects = [_controller(scope, instances, own_labels, template)]
    for member in members:
        objects += _serving(scope, member, own_labels)
    return objects


def _controller(
    scope: Scope, instances: list[Instance], own_labels: dict[str, str], template: Manifest
) -> Manifest:
    name, service, identity = instances[0].workload, instances[0].service, scope.identity
    if isinstance(service, Task):
        template["spec"]["restartPolicy"] = "Never"
        deadline = {"activeDeadlineSeconds": service.timeout} if service.timeout else {}
        job = {"backoffLimit": service.retries, **deadline, "template": template}
        return identity.manifest("batch/v1", "Job", name, own_labels, spec=job)
    spec = {
        "replicas": 1,
        "serviceName": name,
        # With the default, a corrected image never replaces a broken pod.
        "podManagementPolicy": "Parallel",
        # The selector cannot change, so the id keeps another rendering from being applied over this one.
        "selector": {"matchLabels": selector(identity, name) | identity.labels},
        "template": template,
    }
    replicated = ",".join(sorted({each.service.replicates for each in instances if each.service.replicates}))
    notes = {labels.REPLICATES: replicated} if replicated else {}
    if instances[0].shares_pod:
        notes[labels.MEMBERS] = ",".join(f"{each.name}={shorten(each.service.name)}" for each in instances)
    return identity.manifest("apps/v1", "StatefulSet", name, own_labels, notes, spec=spec)


def _pod_spec(members: list[Member], levels: list[PodSettings]) -> Manifest:
    services = [member.instance.service for member in members]
    init, containers = _start_order(members)
    volumes = {name: volume for member in members for name, volume in member.mounts.volumes.items()}
    account = innermost(services, "service_account")
    spec: Manifest = {
        "containers": containers,
        "securityContext": {
            "fsGroup": next((service.user for service in services if service.user), DEFAULT_USER),
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        # A Service named geth would otherwise set GETH_PORT, which geth reads.
        "enableServiceLinks": False,
        "automountServiceAccountToken": account is not None,
        # With 0, Kubernetes drops a pod without hearing from its node, and a second copy could start.
        "terminationGracePeriodSeconds": max(1, *(service.stop_seconds for service in services)),
        **scheduling_fields(levels),
    }
    if init:
        spec["initContainers"] = init
    if volumes:
        spec["volumes"] = [{"name": name, **volume} for name, volume in volumes.items()]
    if account:
        spec["serviceAccountName"] = account.name if isinstance(account, ServiceAccount) else account
    return spec


def _start_order(members: list[Member]) -> tuple[list[Manifest], list[Manifest]]:
    """Init containers and containers. A member that a partner waits for starts early, as a sidecar."""
    if len(members) == 1:
        return members[0].steps, [members[0].container]
    by_name = {member.instance.name: member for member in members}
    waits = {name: [t.name for t in member.awaited if t.name in by_name] for name, member in by_name.items()}
    awaited = {name for names in waits.values() for name in names}
    init, containers = [], []
    for name in TopologicalSorter(waits).static_order():
        init += by_name[name].steps
        if name in awaited:
            init.append(by_name[name].container | {"restartPolicy": "Always"})
        else:
            containers.append(by_name[name].container)
    return init, containers


def _serving(scope: Scope, member: Member, own_labels: dict[str, str]) -> Iterator[Manifest]:
    identity, service = scope.identity, member.instance.service
    if service.ports:
        yield cluster_service(identity, member.instance, own_labels)
    yield from member.store.objects()
    for name, volume in member.mounts.claims.items():
        yield identity.manifest("v1", "PersistentVolumeClaim", name, spec=_claim_spec(volume))
    if isinstance(account := service.service_account, ServiceAccount):
        yield identity.manifest("v1", "ServiceAccount", account.name, annotations=account.annotations)


def _claim_spec(volume: Volume) -> Manifest:
    storage_class = {"storageClassName": volume.storage_class} if volume.storage_class else {}
    return {
        "accessModes": [volume.access],
        "resources": {"requests": {"storage": volume.size}},
        **storage_class,
    }
