"""What autoscalers may add: pools as they are declared or reported, and the nodes that they would bring."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, cycle, islice

from enclave_sdk.cluster.redaction import AUTOSCALER_STATUS
from enclave_sdk.model import Pool, Problem
from enclave_sdk.model.base import suggest
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.layout import shorten, slug
from enclave_sdk.placement.amounts import amounts
from enclave_sdk.placement.pods import rules_of
from enclave_sdk.placement.selectors import HOSTNAME, Taint
from enclave_sdk.placement.site import DEFAULT_POD_LIMIT, Node, Site, is_daemon, labels_of

_KARPENTER = "karpenter.sh/nodepool"
_POOL_LABELS = (
    *(
        "doks.digitalocean.com/node-pool",
        "doks.digitalocean.com/node-pool-id",
        "cloud.google.com/gke-nodepool",
    ),
    *("eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name", "kubernetes.azure.com/agentpool"),
    _KARPENTER,
)
# Taints that tell of one node's state, which a new node does not inherit.
_PASSING = re.compile(
    r"node\.(cloudprovider\.)?kubernetes\.io/|karpenter\.sh/|.*(ByCluster|OfCluster)Autoscaler"
)
_GROUP_IN_TEXT = re.compile(r"Name:\s+(\S+)\s+Health:.*?maxSize=(\d+).*?ScaleUp:\s+(\w+)", re.DOTALL)


@dataclass(frozen=True)
class Growth:
    """A pool's room to grow."""

    name: str
    like: Sequence[Node]
    """A new node is like one of these: one for each zone."""
    size: int
    room: int | None
    setting: str = ""
    """What the user raises to get more."""
    warning: str = ""

    def __str__(self) -> str:
        return "the pool" if self.name == "pool" else f"the pool {self.name}"


class Pools:
    def __init__(self, site: Site, declared: Sequence[Pool]) -> None:
        self._site = site
        self.problems: list[Problem] = []
        self.doubts: list[str] = []
        """Worth saying only if room runs out."""
        self.growths = [*self._declared(declared), *self._karpenter(), *self._cluster_autoscaler()]

    def _growth(
        self, name: str, nodes: list[Node], room: int | None, setting: str, warning: str = ""
    ) -> Growth:
        for node in nodes:
            node.pool = name
        return Growth(name, one_for_each_zone(nodes), len(nodes), room, setting, warning)

    def _declared(self, pools: Sequence[Pool]) -> Iterator[Growth]:
        everything = self._site.nodes.values()
        for number, pool in enumerate(pools):
            nodes = [node for node in everything if _is_in(node, pool)]
            name = (
                pool.name
                or "-".join(pool.labels.values())
                or ("pool" if len(pools) == 1 else f"pool-{number}")
            )
            growth = self._growth(name, nodes, max(pool.max_nodes - len(nodes), 0), "max_nodes")
            if pool.cpu:
                like = [_described(pool, each) for each in growth.like or [Node("", _LINUX, (), {})]]
                yield Growth(name, like, growth.size, growth.room, growth.setting)
            elif nodes:
                yield growth
            else:
                known = {
                    node.labels[key] for node in everything for key in _POOL_LABELS if key in node.labels
                }
                close = f"{suggest(pool.name, known)} " if pool.name and known else ""
                remedy = f"{close}Give labels that its nodes have, or the cpu and memory of a new one."
                self.problems.append(
                    Problem(f"placement.pools[{number}]", "No node is in this pool.", remedy)
                )

    def _karpenter(self) -> Iterator[Growth]:
        pools = self._site.snapshot.of("NodePool")
        for pool in sorted(pools, key=lambda each: -(each.get("spec", {}).get("weight") or 0)):
            name = pool["metadata"]["name"]
            nodes = [node for node in self._site.nodes.values() if node.labels.get(_KARPENTER) == name]
            if not nodes:
                self._doubt(f"Karpenter's pool {name} has no node to show what it would add")
            elif not any(node.pool for node in nodes):
                size = one_for_each_zone(nodes)[0].capacity
                used = amounts((pool.get("status") or {}).get("resources")) or {
                    resource: sum(node.capacity.get(resource, 0) for node in nodes) for resource in size
                }
                used, size = used | {"nodes": len(nodes)}, size | {"nodes": 1}
                limits = amounts(pool["spec"].get("limits"))
                rooms = [
                    max(most - used.get(r, 0), 0) // size[r] for r, most in limits.items() if size.get(r)
                ]
                warning = "Karpenter picks its own sizes, so it may add fewer and larger nodes."
                yield self._growth(name, nodes, min(rooms, default=None), "Karpenter's limits", warning)

    def _cluster_autoscaler(self) -> Iterator[Growth]:
        status = self._site.snapshot.named("ConfigMap", "kube-system").get(AUTOSCALER_STATUS, {})
        groups = list(self._groups((status.get("data") or {}).get("status") or ""))
        members: dict[str, list[Node]] = {name: [] for name, *_ in groups}
        for node in self._site.nodes.values() if groups else ():
            if (best := max((_likeness(node, name), name) for name in members))[0]:
                members[best[1]].append(node)
        for group, most, state in groups:
            if not (nodes := members[group]):
                self._doubt(f"The autoscaler's group {group} has no node to show what it would add")
            elif not any(node.pool for node in nodes):
                name = next((nodes[0].labels[key] for key in _POOL_LABELS if key in nodes[0].labels), "")
                if not name or any(node.pool == name for node in self._site.nodes.values()):
                    name = group.rpartition("/")[2]
                warning = "Its last scale-up failed, so it may be slow." if state == "Backoff" else ""
                room = max(most - len(nodes), 0)
                yield self._growth(name, nodes, room, "the autoscaler's maximum", warning)

    def _groups(self, status: str) -> list[tuple[str, int, str]]:
        """Each group's name, maximum and scale-up state. Before 1.30 the status was free text."""
        if "nodeGroups:" not in status:
            return [(name, int(most), state) for name, most, state in _GROUP_IN_TEXT.findall(status)]
        import yaml

        try:
            return [
                (
                    str(each["name"]),
                    int(each["health"].get("maxSize", 0)),
                    each.get("scaleUp", {}).get("status"),
                )
                for each in yaml.load(status, yaml.CSafeLoader)["nodeGroups"]
            ]
        except (yaml.YAMLError, KeyError, TypeError, ValueError):
            self._doubt("The autoscaler's status cannot be read")
            return []

    def _doubt(self, what: str) -> None:
        self.doubts.append(
            f"{what}. Declare it with Pool(max_nodes=..., cpu=..., memory=...) to count on it."
        )


_LINUX = {"kubernetes.io/os": "linux"}


def _is_in(node: Node, pool: Pool) -> bool:
    if pool.labels:
        return pool.labels.items() <= node.labels.items()
    return pool.name is None or any(node.labels.get(key) == pool.name for key in _POOL_LABELS)


def _described(pool: Pool, sample: Node) -> Node:
    size = amounts({"cpu": pool.cpu, "memory": pool.memory, **pool.extended})
    own = tuple(Taint(key, value, "NoSchedule") for key, value in pool.taints.items())
    allocatable = {"pods": DEFAULT_POD_LIMIT} | sample.allocatable | size
    return Node(
        "", sample.labels | dict(pool.labels), own or sample.taints, allocatable, {}, sample.residents
    )


def _likeness(node: Node, group: str) -> int:
    """How surely a node belongs to one of Cluster Autoscaler's groups. Each cloud names them its own way."""
    pools = [node.labels[key] for key in _POOL_LABELS if key in node.labels]
    stem = group.rpartition("/")[2].removesuffix("-grp")
    if group in pools or re.match(rf"{re.escape(stem)}(-|[0-9a-z]{{6}}$)", node.name):
        return 1000 + len(stem)
    return max((len(pool) for pool in pools if group.startswith("eks") and f"-{pool}-" in group), default=0)


def one_for_each_zone(nodes: Sequence[Node]) -> list[Node]:
    """Of the largest size among them."""
    largest = max((node.allocatable.get("cpu", 0) for node in nodes), default=0)
    return list({node.zone: node for node in nodes if node.allocatable.get("cpu", 0) == largest}.values())


def new_nodes(site: Site, growths: Sequence[Growth], most: int, taken: Container[str | None]) -> list[Node]:
    """Up to `most` for each pool, under names that are not `taken`, with their DaemonSets' pods."""
    nodes = []
    for growth in growths:
        blanks = [_blank(site, each) for each in growth.like]
        stem = shorten(f"new-{slug(growth.name)}", 50)
        names = (name for n in count(1) if (name := f"{stem}-{n}") not in taken and name not in site.nodes)
        for blank in islice(cycle(blanks), most if growth.room is None else min(most, growth.room)):
            name = next(names)
            labels = blank.labels | {HOSTNAME: name}
            load = blank.allocatable, blank.others, blank.residents
            nodes.append(Node(name, labels, blank.taints, *load, pool=growth.name, new=True, like=blank.like))
    return nodes


def _blank(site: Site, sample: Node) -> Node:
    lasting = tuple(taint for taint in sample.taints if not _PASSING.match(taint.key))
    # Volumes that were made by hand stay with the node that has them.
    allocatable = {name: value for name, value in sample.allocatable.items() if not name.startswith("free ")}
    # A pool with no node yet is taken to attach as many volumes as the cluster's first node.
    first = next(iter(site.nodes.values()), sample)
    attaching = {name: value for name, value in first.allocatable.items() if name.startswith("volumes of ")}
    node = Node("", sample.labels, lasting, attaching | allocatable, like=sample.name)
    daemon_sets = site.snapshot.of("DaemonSet")
    seen = filter(is_daemon, _residents(site, sample))
    for pod in _daemon_pods(daemon_sets, node) if daemon_sets else seen:
        node.host(pod)
    return node


def _residents(site: Site, sample: Node) -> list[Manifest]:
    """A pool with no node yet is taken to run the same DaemonSets as the cluster's first node."""
    return sample.residents or ([] if sample.name else next((n.residents for n in site.nodes.values()), []))


def _daemon_pods(daemon_sets: list[Manifest], node: Node) -> Iterator[Manifest]:
    for each in daemon_sets:
        template = each["spec"]["template"]
        rules = rules_of(template["spec"], "", {})
        barred = any(t.effect != "PreferNoSchedule" and not rules.tolerates(t) for t in node.taints)
        if rules.selects(node.labels) and not barred:
            owners = [{"kind": "DaemonSet"}]
            metadata = each["metadata"] | {
                "labels": labels_of({"metadata": {}} | template),
                "ownerReferences": owners,
            }
            yield {"metadata": metadata, "spec": template["spec"]}
