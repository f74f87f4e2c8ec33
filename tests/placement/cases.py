"""Seeded random clusters and enclaves, most of them near the edge of fitting."""

import random

from enclave_sdk.model import Enclave, NodeRule, Pair, Placement, Task, Toleration, Volume
from enclave_sdk.model.quantities import to_bytes, to_millis
from tests.placement.builders import (
    HOST,
    NAMESPACE,
    PREFERRED,
    REQUIRED,
    ZONE,
    bound_claim,
    item,
    resident,
    service,
    spread_over,
    storage_class,
    term,
)

GPU = "nvidia.com/gpu"
APPS = ("red", "green", "blue")


class RandomCase:
    """Each case uses a few features only, so that one rule is not always hidden behind another."""

    FEATURES = (
        *(
            "taints",
            "soft-taints",
            "cordon",
            "selector",
            "preference",
            "gpu",
            "ports",
            "pod-limit",
            "sidecars",
        ),
        *("affinity", "anti-affinity", "soft-affinity", "their-rules", "spread", "some-zones", "exclusive"),
        *("volumes", "new-volumes", "attach-limit", "tasks"),
    )

    def __init__(self, seed, most_nodes=7, most_copies=4):
        self.random, self.seed = random.Random(seed), seed
        self.features = set(self.random.sample(self.FEATURES, self.random.randint(0, 4)))
        self.items, self._claims = [], []
        self._spread = spread_over(
            self.pick(HOST, ZONE), self.pick(1, 1, 2), app=self.pick(*APPS)
        ) | self.pick(
            {}, {}, {"nodeTaintsPolicy": "Honor"}, {"nodeAffinityPolicy": "Ignore"}, {"minDomains": 3}
        )
        pairs = [self._pair(f"p{n}", most_copies) for n in range(self.random.randint(1, 2))]
        singles = [self._service(f"s{n}", alone=True) for n in range(self.random.randint(0, 3))]
        self.enclave = Enclave(
            name="test",
            pairs=pairs,
            services=[each for each in singles if not isinstance(each, Task)],
            tasks=[each for each in singles if isinstance(each, Task)],
            placement=Placement(solver_seconds=20),
        )
        self._cluster(self.random.randint(2, most_nodes))

    def pick(self, *choices):
        return self.random.choice(choices)

    def uses(self, feature, chance=0.4):
        return feature in self.features and self.random.random() < chance

    def _pair(self, name, most_copies):
        together = self.pick("prefer", "prefer", "prefer", "strict", "free")
        members = [self._service(m, shared=together == "strict") for m in "abc"[: self.random.randint(2, 3)]]
        spread = self.pick("one-per-node", "whole-node") if self.uses("exclusive", 0.6) else "prefer"
        count = self.random.randint(1, most_copies if spread == "prefer" else 2)
        return Pair(name=name, count=count, members=members, together=together, spread=spread)

    def _service(self, name, alone=False, shared=False):
        fields = {"labels": {"app": self.pick(*APPS)}}
        if self.uses("taints", 0.6):
            fields["tolerations"] = [self.pick(Toleration(key="team"), Toleration(key="team", value="a"))]
        if self.uses("selector"):
            fields["node_affinity"] = [self._node_rule()]
        elif self.uses("preference", 0.6):
            fields["node_affinity"] = [self._node_rule(weight=self.pick(1, 50, 100))]
        if self.uses("gpu", 0.3):
            fields["extended"] = {GPU: 1}
        if alone and self.uses("exclusive", 0.3):
            fields["spread"] = self.pick("one-per-node", "whole-node")
        if alone and (self.uses("volumes", 0.8) or self.uses("attach-limit", 0.8)):
            self._claims.append(claim := f"data-{self.seed}-{name}")
            fields["volumes"] = {"/data": Volume(size="1Gi", name=claim)}
        elif self.uses("new-volumes", 0.3):
            own = f"new-{self.seed}-{self.random.getrandbits(32)}"
            fields["volumes"] = {"/data": Volume(size="1Gi", name=own, storage_class="fast")}
        if alone and self.uses("tasks", 0.6):
            fields["kind"] = Task
        spec = {} if shared and name != "a" else self._spec(name)
        cpu, memory = self.pick(100, 250, 500, 700, 1000, 1500), self.pick(128, 512, 1024, 1536, 3072)
        return service(name, f"{cpu}m", f"{memory}Mi", spec=spec, **fields)

    def _node_rule(self, **weight):
        key, operator, values = self.pick(
            ("disk", "In", ["ssd"]),
            ("disk", "NotIn", ["hdd"]),
            ("disk", "Exists", []),
            ("disk", "DoesNotExist", []),
            ("generation", "Gt", ["2"]),
            ("generation", "Lt", ["5"]),
        )
        return NodeRule(key=key, operator=operator, values=values, **weight)

    def _term(self):
        reach = self.pick({}, {}, {"namespaceSelector": {}}, {"namespaces": ["others", NAMESPACE]})
        return term(self.pick(HOST, HOST, ZONE), app=self.pick(*APPS)) | reach

    def _spec(self, name):
        spec, affinity = {}, {}
        if self.uses("ports", 0.3):
            spec["containers"] = [{"name": name, "ports": [self._port()]}]
        if self.uses("sidecars"):
            spec["initContainers"] = [
                {
                    "name": f"init-{n}",
                    "image": "init:1",
                    "resources": {side: {"cpu": self.pick("200m", "900m")}},
                }
                | self.pick({}, {"restartPolicy": "Always"})
                for n, side in enumerate(self.random.sample(("requests", "limits"), 2))
            ]
        if self.uses("affinity", 0.3):
            affinity["podAffinity"] = {REQUIRED: [self._term()]}
        if self.uses("anti-affinity", 0.25):
            own_pair = self.pick({}, {"mismatchLabelKeys": ["enclave-sdk/pair"]})
            affinity["podAntiAffinity"] = {REQUIRED: [self._term() | own_pair]}
        elif self.uses("soft-affinity"):
            kind = self.pick("podAffinity", "podAntiAffinity")
            affinity.setdefault(kind, {})[PREFERRED] = [{"weight": 100, "podAffinityTerm": self._term()}]
        if self.uses("spread", 0.5):
            spec["topologySpreadConstraints"] = [self._spread]
        return spec | ({"affinity": affinity} if affinity else {})

    def _port(self):
        address = self.pick({}, {}, {"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"})
        return {"containerPort": 80, "hostPort": 8080, "protocol": self.pick("TCP", "TCP", "UDP")} | address

    def _cluster(self, count):
        sizes = [each.service.resources for each in self.enclave.layout().instances]
        room = self.pick(1.1, 1.25, 1.4, 1.6, 2, 4) * (1 + 0.15 * len(self.features))
        cpu = sum(to_millis(each.cpu) for each in sizes) * room
        memory = sum(to_bytes(each.memory) for each in sizes) * room / 2**20
        shares = [self.pick(1, 1, 1, 2, 3) for _ in range(count)]
        zoned = bool({"affinity", "anti-affinity", "spread", "volumes", "some-zones"} & self.features)
        made = []
        for number, share in enumerate(shares):
            part = share / sum(shares)
            made.append(self._node(f"n{self.seed}-{number}", int(cpu * part), int(memory * part), zoned))
        for claim in self._claims:
            labels = self.pick(*made)["metadata"]["labels"]
            key = self.pick(HOST, ZONE if ZONE in labels else None) if "volumes" in self.features else None
            self.items += bound_claim(claim, key, labels.get(key))
        if self._claims or "new-volumes" in self.features:
            self.items.append(storage_class(default=False))

    def _node(self, name, cpu, memory, zoned):
        labels = {HOST: f"host-{name}", "generation": str(self.random.randint(1, 6))}
        labels |= self.pick({"disk": "ssd"}, {"disk": "ssd"}, {"disk": "hdd"}, {})
        if zoned and not self.uses("some-zones"):
            labels[ZONE] = self.pick("a", "b", "c")
        taints = []
        if self.uses("taints"):
            taints.append(
                {"key": "team", "value": self.pick("a", "b"), "effect": self.pick("NoSchedule", "NoExecute")}
            )
        if self.uses("soft-taints"):
            taints.append({"key": "spot", "effect": "PreferNoSchedule"})
        spec = {"taints": taints}
        if self.uses("cordon", 0.25):
            taints.append({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"})
            spec["unschedulable"] = True
        residents = [self._resident(f"r-{name}-{n}", name) for n in range(self.pick(0, 0, 1, 2))]
        size = {
            "cpu": f"{cpu + 200 * len(residents)}m",
            "memory": f"{memory + 200 * len(residents)}Mi",
            "pods": str(self.random.randint(3, 7) if self.uses("pod-limit", 0.7) else 110),
            **({GPU: self.pick("2", "4")} if self.uses("gpu", 0.6) else {}),
        }
        node = item("Node", name, labels=labels, spec=spec, status={"allocatable": size, "capacity": size})
        self.items += [node, *residents]
        if "attach-limit" in self.features:
            driver = {"name": "disk.example.com", "nodeID": name, "allocatable": {"count": 1}}
            self.items.append(item("CSINode", name, api="storage.k8s.io/v1", spec={"drivers": [driver]}))
        return node

    def _resident(self, name, node):
        spec = {"tolerations": [{"operator": "Exists"}]}
        if self.uses("their-rules", 0.6):
            soft = [{"weight": 100, "podAffinityTerm": self._term()}]
            rule = self.pick({REQUIRED: [self._term()]}, {PREFERRED: soft})
            spec["affinity"] = {self.pick("podAffinity", "podAntiAffinity", "podAntiAffinity"): rule}
        namespace, labels = self.pick("others", "kube-system", NAMESPACE), {"app": self.pick(*APPS, "grey")}
        pod = resident(
            name, node, self.pick("50m", "300m"), self.pick("64Mi", "300Mi"), namespace, labels, **spec
        )
        if self.uses("ports", 0.3):
            pod["spec"]["containers"][0]["ports"] = [self._port()]
        return pod
