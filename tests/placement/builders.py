"""Short ways to write the clusters and enclaves that the planner's tests need."""

import time
from collections import Counter

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import Enclave, Pair, Patch, Resources, Service
from enclave_sdk.placement import place
from enclave_sdk.render import Identity, render
from enclave_sdk.sandbox import nodes_from_spec

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NAMESPACE = "test"


def service(name, cpu="100m", memory="128Mi", kind=Service, extended=None, spec=None, **fields):
    """`spec` is patched into its pod."""
    if spec:
        fields["patches"] = [pod_patch(spec, "StatefulSet" if kind is Service else "Job")]
    resources = Resources(cpu=cpu, memory=memory, extended=extended or {})
    return kind(name=name, image="example:1", resources=resources, **fields)


def pod_patch(spec, kind="StatefulSet"):
    return Patch(kind=kind, merge={"spec": {"template": {"spec": spec}}})


def pairs(count, name="pair", **fields):
    """1.1 CPU and 4Gi each."""
    members = [service("el", "500m", "2Gi"), service("cl", "500m", "1536Mi"), service("vc", "100m", "512Mi")]
    return Pair(name=name, count=count, **{"members": members} | fields)


def enclave(*parts, **fields):
    grouped = [part for part in parts if isinstance(part, Pair)]
    return Enclave(name="test", pairs=grouped, services=[p for p in parts if p not in grouped], **fields)


def nodes(spec, zones="", **labels):
    made = nodes_from_spec(spec)
    for number, node in enumerate(made):
        node["metadata"]["labels"] |= labels | ({ZONE: zones[number % len(zones)]} if zones else {})
    return made


def item(kind, name, namespace=None, labels=None, api="v1", annotations=None, **body):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": api, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **body}


def resident(name, node, cpu="0", memory="0", namespace="others", labels=None, daemon=False, **spec):
    container = {
        "name": "main",
        "image": "other:1",
        "resources": {"requests": {"cpu": cpu, "memory": memory}},
    }
    pod = item("Pod", name, namespace, labels, spec={"nodeName": node, "containers": [container]} | spec)
    if daemon:
        pod["metadata"]["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent"}]
    return pod


def term(key=HOST, **labels):
    return {"labelSelector": {"matchLabels": labels}, "topologyKey": key}


def spread_over(key, max_skew=1, **labels):
    return term(key, **labels) | {"maxSkew": max_skew, "whenUnsatisfiable": "DoNotSchedule"}


def storage_class(name="fast", default=True, **fields):
    notes = {"storageclass.kubernetes.io/is-default-class": "true"} if default else None
    fields = {"provisioner": "disk.example.com", "volumeBindingMode": "WaitForFirstConsumer"} | fields
    return item("StorageClass", name, api="storage.k8s.io/v1", annotations=notes, **fields)


def bound_claim(name, key=None, value=None, namespace=NAMESPACE, driver="disk.example.com"):
    """A claim and its volume, which only nodes with the label can reach."""
    shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": "fast"}
    volume = shared | {
        "capacity": {"storage": "1Gi"},
        "claimRef": {"namespace": namespace, "name": name},
        "csi": {"driver": driver, "volumeHandle": name},
    }
    if key:
        rule = {"key": key, "operator": "In", "values": [value]}
        volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}}
    claim = shared | {"volumeName": f"pv-{name}", "resources": {"requests": {"storage": "1Gi"}}}
    return [
        item("PersistentVolume", f"pv-{name}", spec=volume),
        item("PersistentVolumeClaim", name, namespace, spec=claim),
    ]


class Planned:
    """An enclave's plan on a cluster, with the manifests that it gives."""

    def __init__(self, described, cluster, after=None, rebalance=False, namespace=NAMESPACE):
        self.rendering = render(described, Identity("test", namespace, "id", b"seed"), make_files=False)
        cluster = nodes(cluster) if isinstance(cluster, str) else cluster
        snapshot = Snapshot(cluster) if isinstance(cluster, list) else cluster
        self.plan = place(self.rendering, snapshot, after.plan.memory if after else {}, rebalance=rebalance)
        self.verdict, self.nodes = self.plan.verdict, self.plan.nodes
        self.objects = self.plan.apply(self.rendering)
        self.manifests = {m["metadata"]["name"]: m for m in self.objects[: len(self.rendering.workloads)]}
        self.refusal = " ".join(map(str, self.plan.problems))
        self.notices = " ".join(self.plan.notices)

    @property
    def pairs_by_node(self):
        return [len(load.pairs) for load in self.plan.loads]

    def spec(self, name):
        return self.manifests[name]["spec"]["template"]["spec"]

    def is_pinned(self, name):
        return self.plan.hints[name].pin is not None

    def changed_since(self, earlier):
        return {n for n, manifest in self.manifests.items() if earlier.manifests.get(n, manifest) != manifest}

    def pods(self):
        """As their controllers would make them."""
        for name, manifest in self.manifests.items():
            template = manifest["spec"]["template"]
            metadata = template["metadata"] | {"name": name, "namespace": manifest["metadata"]["namespace"]}
            yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}

    def claims(self):
        return [each for each in self.rendering.supporting if each["kind"] == "PersistentVolumeClaim"]

    def running(self, elsewhere=None):
        """Its pods on their planned nodes, or where `elsewhere` says."""
        where = self.nodes | (elsewhere or {})
        return [
            pod | {"spec": pod["spec"] | {"nodeName": node}, "status": {"phase": "Running"}}
            for pod in self.pods()
            if (node := where[pod["metadata"]["name"]])
        ]


class Stage:
    """A sandbox that is emptied and set again for each case, which is far quicker than starting one."""

    def __init__(self, box):
        self.box, self.api = box, box.api
        box.add([item("ServiceAccount", "default", name) for name in (NAMESPACE, "others", "kube-system")])
        self._settings = 0

    def set(self, items):
        now = {"gracePeriodSeconds": 0}
        for namespace in (NAMESPACE, "others", "kube-system"):
            self.api.call("DELETE", f"/api/v1/namespaces/{namespace}/pods", now)
        self.api.call("DELETE", "/api/v1/nodes")
        self.add(items)

    def add(self, items):
        for each in items:
            if each["kind"] == "Pod":
                each = each | {"metadata": each["metadata"] | {"ownerReferences": None}}
            self.api.call("POST", self.api.collection(each), each, allow=(409,))
        # The scheduler sees nodes in order, so once it binds to a last one it has seen them all.
        self._settings += 1
        name, mark = f"last-{self._settings}", {"last": str(self._settings)}
        taint = {"key": "last", "effect": "NoSchedule"}
        node = item(
            "Node", name, labels=mark, spec={"taints": [taint]}, status={"allocatable": {"pods": "1"}}
        )
        self.api.call("POST", "/api/v1/nodes", node)
        pod = resident(name, None, namespace="kube-system", nodeSelector=mark, tolerations=[taint])
        self.api.call("POST", "/api/v1/namespaces/kube-system/pods", pod)
        assert not self.wait("kube-system")

    def arrive(self, pods, shuffler):
        pods = list(pods)
        shuffler.shuffle(pods)
        for pod in pods:
            self.api.call("POST", f"/api/v1/namespaces/{NAMESPACE}/pods", pod)

    def wait(self, namespace=NAMESPACE, seconds=60, until_refused=False):
        """The pods that are still Pending, with the scheduler's reasons."""
        deadline, pause = time.monotonic() + seconds, 0.02
        while True:
            unbound = self.api.get(f"/api/v1/namespaces/{namespace}/pods?fieldSelector=spec.nodeName=")[
                "items"
            ]
            reasons = {
                pod["metadata"]["name"]: next(
                    (c.get("message") for c in pod["status"].get("conditions", ())), None
                )
                for pod in unbound
            }
            if not reasons or time.monotonic() > deadline or (until_refused and all(reasons.values())):
                return reasons
            time.sleep(pause := min(pause * 1.5, 0.5))

    def pods(self):
        return [
            pod | {"kind": "Pod"} for pod in self.api.get(f"/api/v1/namespaces/{NAMESPACE}/pods")["items"]
        ]

    def landed(self):
        return {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in self.pods()}


def pairs_on(landed):
    """How many pairs each node holds, most first, given that none is split."""
    homes = {(name.rpartition("-")[0], node) for name, node in landed.items()}
    assert len(homes) == len({pair for pair, _ in homes}), "a pair is split"
    return sorted(Counter(node for _, node in homes).values(), reverse=True)
