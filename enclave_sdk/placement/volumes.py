"""Claims: whether they can be served, which nodes their volumes reach, and how many a node can attach."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from enclave_sdk.cluster.inventory import is_terminating
from enclave_sdk.model import Problem
from enclave_sdk.model.base import suggest
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.quantities import to_bytes
from enclave_sdk.placement.plan import PlannedVolume
from enclave_sdk.placement.pods import Hold, Pod
from enclave_sdk.placement.selectors import (
    NAME_FIELD,
    ZONE,
    Requirement,
    Selector,
    equal_to,
    matches,
    node_terms,
)
from enclave_sdk.placement.site import Node, Site, labels_of, namespace_of
from enclave_sdk.placement.words import counted, once_each, some_of
from enclave_sdk.render import Rendering

_BY_HAND = "kubernetes.io/no-provisioner"
_ONE_NODE_ONLY = {
    *("ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "kubernetes.io/aws-ebs", "pd.csi.storage.gke.io"),
    *("disk.csi.azure.com", "dobs.csi.digitalocean.com", "csi.hetzner.cloud", "linodebs.csi.linode.com"),
}
_NO_LIMIT = 10**6


def is_real(resource: str) -> bool:
    """Volumes are counted like resources, under names with a space, which no real resource has."""
    return " " not in resource


def claims_of(pod_name: str, spec: Manifest) -> Iterator[tuple[str, Manifest | None]]:
    """Each claim's name, with its spec if the pod itself makes it."""
    for volume in spec.get("volumes") or ():
        if claim := volume.get("persistentVolumeClaim"):
            yield claim["claimName"], None
        elif "ephemeral" in volume:
            yield (
                f"{pod_name}-{volume['name']}",
                volume["ephemeral"].get("volumeClaimTemplate", {}).get("spec"),
            )


class Storage:
    """On creation it gives each pod its holds, and pods and nodes their counts of volumes."""

    def __init__(self, site: Site, rendering: Rendering, pods: Sequence[Pod]) -> None:
        self._site, self._snapshot = site, site.snapshot
        self._classes = self._snapshot.named("StorageClass")
        self._live = self._snapshot.named("PersistentVolumeClaim", site.namespace)
        self._persistent = self._snapshot.named("PersistentVolume")
        default = self._snapshot.default_storage_class
        self._default = default["metadata"]["name"] if default else None
        self._findings: list[tuple[Pod, str, str]] = []
        self._doubts: dict[str, list[str]] = defaultdict(list)
        self._drivers: set[str] = set()
        self._spare: dict[str | None, list[Manifest]] = defaultdict(list)
        for volume in self._persistent.values():
            if not volume["spec"].get("claimRef") and not is_terminating(volume):
                self._spare[volume["spec"].get("storageClassName", "")].append(volume)
        self._by_hand: dict[str, list[tuple[Pod, Manifest]]] = defaultdict(list)
        self._varying: dict[str, bool] = {}
        self._limits: dict[str, dict[str, int]] = defaultdict(dict)
        self._topology_keys: dict[str, set[str]] = defaultdict(set)
        for name, node in self._snapshot.named("CSINode").items():
            for driver in (node.get("spec") or {}).get("drivers") or ():
                self._topology_keys[driver["name"]].update(driver.get("topologyKeys") or ())
                if (limit := (driver.get("allocatable") or {}).get("count")) is not None:
                    self._limits[driver["name"]][name] = limit
        self._mounted = {
            name: pod
            for node in site.nodes.values()
            for pod in node.residents
            if namespace_of(pod) == site.namespace and pod["spec"].get("nodeName")
            for name, _ in claims_of(pod["metadata"]["name"], pod["spec"])
        }
        self.volumes = list(self._judge_all(rendering, pods))
        self._count_attachments()
        for name, wanted in self._by_hand.items():
            self._count_spares(name, wanted)

    def problems(self) -> list[Problem]:
        return once_each(self._findings)

    def notices(self) -> list[str]:
        return [f"Not judged for {some_of(claims, 2)}: {doubt}" for doubt, claims in self._doubts.items()]

    def _judge_all(self, rendering: Rendering, pods: Sequence[Pod]) -> Iterator[PlannedVolume]:
        specs = {
            each["metadata"]["name"]: each["spec"]
            for each in rendering.supporting
            if each["kind"] == "PersistentVolumeClaim"
        }
        users: dict[str, list[Pod]] = defaultdict(list)
        for pod in pods:
            for name, own in claims_of(f"{pod.name}-0", pod.spec):
                users[name].append(pod)
                if own:
                    specs[name] = own
        for name, sharing in users.items():
            live = self._live.get(name)
            if not (spec := live["spec"] if live else specs.get(name)):
                if self._snapshot.knows("PersistentVolumeClaim"):
                    self._refuse(sharing, f"There is no claim {name!r}.", "Create it, or use a Volume.")
                else:
                    self._doubts["the snapshot lists no claims, so it may not exist."].append(name)
                continue
            class_name = spec.get("storageClassName", self._default)
            if live and spec.get("volumeName"):
                self._judge_bound(name, live, sharing)
            else:
                self._judge_unbound(name, spec, class_name, sharing)
            self._judge_sharing(name, spec, sharing)
            size = (specs.get(name) or spec)["resources"]["requests"]["storage"]
            yield PlannedVolume(name, size, class_name, [pod.name for pod in sharing], live is not None)

    def _refuse(self, pods: Sequence[Pod], message: str, remedy: str) -> None:
        self._findings += ((pod, message, remedy) for pod in pods)

    def _judge_sharing(self, name: str, spec: Manifest, pods: list[Pod]) -> None:
        modes, stranger = spec.get("accessModes") or (), self._mounted.get(name)
        if {"ReadWriteMany", "ReadOnlyMany"}.intersection(modes):
            return
        if len(pods) > 1:
            message = f"They share the claim {name!r}, which serves one node, and may run on several."
            self._refuse(pods, message, 'Use ReadWriteMany, or together="strict" on their pair.')
        elif stranger and "ReadWriteOncePod" in modes:
            message = f"The claim {name!r} serves one pod, and {stranger['metadata']['name']} has it."
            self._refuse(pods, message, "Stop that pod, or use another claim.")
        elif stranger:
            _hold(pods, Hold(name, (equal_to({NAME_FIELD: stranger["spec"]["nodeName"]}),), True))

    def _judge_bound(self, name: str, claim: Manifest, pods: list[Pod]) -> None:
        if is_terminating(claim):
            self._doubts["it is being deleted, and no new pod starts until it is made again."].append(name)
        if not (volume := self._persistent.get(claim["spec"]["volumeName"])):
            self._doubts["its volume cannot be read, so where it holds its pod is unknown."].append(name)
            return
        if (reach := _reach(volume)) != (frozenset(),):
            _hold(pods, Hold(name, reach, True))
        self._attach(pods, (volume["spec"].get("csi") or {}).get("driver"))

    def _judge_unbound(self, name: str, spec: Manifest, class_name: str | None, pods: list[Pod]) -> None:
        storage_class = self._classes.get(class_name or "")
        if not storage_class:
            if not self._snapshot.knows("StorageClass"):
                self._doubts["the storage classes are not known."].append(name)
            elif self._spare[class_name or ""]:
                self._doubts["it binds at once to a volume that was made by hand, wherever that is."].append(
                    name
                )
            elif class_name:
                self._refuse(
                    pods, f"There is no storage class {class_name!r}.", self._class_remedy(class_name)
                )
            else:
                message = "It has a volume, and the cluster has no default storage class."
                self._refuse(pods, message, self._class_remedy(""))
            return
        driver = storage_class["provisioner"]
        if "ReadWriteMany" in spec.get("accessModes", ()) and driver in _ONE_NODE_ONLY:
            message = f"The storage class {class_name!r} makes disks for one node, never ReadWriteMany ones."
            self._refuse(pods, message, 'Name a class of shared file systems, or use together="strict".')
        if driver == _BY_HAND:
            self._by_hand[str(class_name)].append((pods[0], spec))
        self._attach(pods, driver)
        if allowed := storage_class.get("allowedTopologies"):
            _hold(pods, Hold(name, tuple(map(_topology, allowed)), False))
        notes = self._live.get(name, {}).get("metadata", {}).get("annotations") or {}
        if (chosen := notes.get("volume.kubernetes.io/selected-node")) in self._site.nodes:
            _hold(pods, Hold(name, (equal_to({NAME_FIELD: chosen}),), True))
        if storage_class.get("volumeBindingMode") != "WaitForFirstConsumer" and self._may_bind_elsewhere(
            driver
        ):
            doubt = (
                "binds at once, perhaps out of the planned node's reach. Prefer a WaitForFirstConsumer class."
            )
            self._doubts[f"the class {class_name!r} {doubt}"].append(name)
        if self._snapshot.named("CSIDriver").get(driver, {}).get("spec", {}).get("storageCapacity"):
            self._doubts[f"the scheduler also checks how much room {driver} has on each node."].append(name)

    def _may_bind_elsewhere(self, driver: str) -> bool:
        return driver == _BY_HAND or self._varies(ZONE) or any(map(self._varies, self._topology_keys[driver]))

    def _varies(self, key: str) -> bool:
        if key not in self._varying:
            self._varying[key] = len({node.labels.get(key) for node in self._site.nodes.values()}) > 1
        return self._varying[key]

    def _class_remedy(self, wrong: str) -> str:
        if not self._classes:
            return "Install a storage provisioner, or use Scratch in place of Volume (or persistent=False)."
        close = suggest(wrong, self._classes)
        listing = f"Set storage_class to one of: {', '.join(sorted(self._classes))}."
        return f"{close} {listing}" if close.endswith("?") else listing

    def _attach(self, pods: list[Pod], driver: str | None) -> None:
        if driver in self._limits:
            self._drivers.add(str(driver))
            for pod in pods:
                resource = f"volumes of {driver}"
                pod.requests = pod.requests | {resource: pod.requests.get(resource, 0) + 1}

    def _count_attachments(self) -> None:
        if not self._drivers:
            return
        drivers = {
            (claim.get("namespace"), claim.get("name")): (volume["spec"].get("csi") or {}).get("driver")
            for volume in self._persistent.values()
            if (claim := volume["spec"].get("claimRef"))
        }
        for node in self._site.nodes.values():
            claims = {
                (namespace_of(pod), name)
                for pod in node.residents
                for name, _ in claims_of(pod["metadata"]["name"], pod["spec"])
            }
            attached = Counter(drivers.get(claim) for claim in claims)
            for driver in self._drivers:
                node.allocatable[f"volumes of {driver}"] = self._limits[driver].get(node.name, _NO_LIMIT)
                node.others[f"volumes of {driver}"] = attached[driver]

    def _count_spares(self, class_name: str, wanted: list[tuple[Pod, Manifest]]) -> None:
        """A class with no provisioner has only the volumes that were made for it."""
        pods = [pod for pod, _ in wanted]
        if not self._snapshot.knows("PersistentVolume"):
            self._doubts["its class makes no volumes, and those that exist are not known."] += (
                p.name for p in pods
            )
            return
        sizes = [to_bytes(spec["resources"]["requests"]["storage"]) for _, spec in wanted]
        modes = {mode for _, spec in wanted for mode in spec.get("accessModes", ())}
        spare = [
            _reach(volume)
            for volume in self._spare[class_name]
            if to_bytes(volume["spec"]["capacity"]["storage"]) >= max(sizes)
            and modes <= set(volume["spec"]["accessModes"])
        ]
        if len(spare) < len(wanted):
            found = f"{counted(len(spare), 'free one')} as large as the largest claim"
            message = (
                f"The class {class_name!r} makes no volumes. {len(wanted)} are needed, and it has {found}."
            )
            self._refuse(pods, message, "Add PersistentVolumes to it, or name another class.")
            return
        resource = f"free volumes of the class {class_name}"
        for pod in pods:
            pod.requests = pod.requests | {resource: pod.requests.get(resource, 0) + 1}
        for node in self._site.nodes.values():
            node.allocatable[resource] = sum(_within(reach, node) for reach in spare)


def _hold(pods: list[Pod], hold: Hold) -> None:
    for pod in pods:
        pod.holds += (hold,)


def _within(reach: tuple[Selector, ...], node: Node) -> bool:
    return any(matches(selector, node.labels) for selector in reach)


def _reach(volume: Manifest) -> tuple[Selector, ...]:
    terms = node_terms((volume["spec"].get("nodeAffinity") or {}).get("required"))
    # Older volumes name their zones in a label, joined by two underscores.
    if zones := labels_of(volume).get(ZONE):
        return tuple(term | {Requirement(ZONE, "In", frozenset(zones.split("__")))} for term in terms)
    return terms


def _topology(term: Manifest) -> Selector:
    return frozenset(
        Requirement(each["key"], "In", frozenset(each["values"]))
        for each in term.get("matchLabelExpressions") or ()
    )
