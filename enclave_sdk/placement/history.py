"""What the last plan and the live pods mean for this one: who stays, who would like to, and who is done."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from enclave_sdk.cluster.inventory import is_terminating
from enclave_sdk.model import labels
from enclave_sdk.model.labels import Manifest
from enclave_sdk.placement.amounts import Amounts, add, pod_amounts
from enclave_sdk.placement.hints import Hint
from enclave_sdk.placement.namespace import Namespace, containers_of
from enclave_sdk.placement.pods import Pod, rules_of
from enclave_sdk.placement.site import Node, Site, is_finished, labels_of


def is_task(pod: Pod) -> bool:
    return bool(pod.workload.manifest["kind"] == "Job")


class History:
    def __init__(self, site: Site, namespace: Namespace, hints: Mapping[str, Hint]) -> None:
        self._site, self._namespace, self.hints = site, namespace, hints
        self._jobs = site.snapshot.named("Job", site.namespace)
        self._live: dict[str, Manifest] = {}
        self._succeeded: dict[str, Manifest] = {}
        for pod in sorted(site.own, key=lambda pod: not is_terminating(pod)):
            name = labels_of(pod).get(labels.WORKLOAD, "")
            if not is_finished(pod):
                self._live[name] = pod
            elif pod["status"]["phase"] == "Succeeded":
                self._succeeded[name] = pod

    def is_done(self, pod: Pod) -> bool:
        """A task that has ended, and has not been resized so that it would run again."""
        if not is_task(pod):
            return False
        if job := self._jobs.get(pod.name):
            conditions = (job.get("status") or {}).get("conditions") or ()
            if not any(c["type"] in ("Complete", "Failed") and c["status"] == "True" for c in conditions):
                return False
            return _same_size(pod, self._namespace.admitted(job["spec"]["template"]["spec"]))
        ended = self._succeeded.get(pod.name)
        return ended is not None and pod.name not in self._live and _same_size(pod, ended["spec"])

    def may_be_done(self, pod: Pod) -> bool:
        """A task of the last run, of which the snapshot shows nothing."""
        unseen = pod.name not in self._live and not self._site.snapshot.knows("Job")
        return is_task(pod) and pod.name in self.hints and unseen

    def node_of(self, name: str) -> Node | None:
        """Where the workload's pod runs."""
        live = self._live.get(name)
        return (
            None if not live or is_terminating(live) else self._site.nodes.get(live["spec"].get("nodeName"))
        )

    def home_of(self, name: str) -> Node | None:
        return self.node_of(name) or self._site.nodes.get(self.hints.get(name, Hint()).node or "")

    def is_settled(self, pod: Pod) -> bool:
        """It runs, and asks for nothing that it does not have, so its node need not be judged again."""
        if not (node := self.node_of(pod.name)):
            return False
        live = self._live[pod.name]
        old, new = rules_of(live["spec"], self._site.namespace, labels_of(live)), pod.rules
        lost = (taint for taint in node.taints if old.tolerates(taint) and not new.tolerates(taint))
        return (
            _same_size(pod, live["spec"])
            and (
                new.selects(node.labels) or (not old.selects(node.labels) and _narrows(old.nodes, new.nodes))
            )
            # Admission adds tolerations of its own for a node that is in trouble.
            and all(taint.key.startswith("node.kubernetes.io/") for taint in lost)
            and new.ports <= old.ports
            and set(new.affinity) <= set(old.affinity)
            and set(new.anti_affinity) <= set(old.anti_affinity)
            # A pin drops minDomains.
            and {each[:2] for each in new.spreads} <= {each[:2] for each in old.spreads}
        )

    def injected(self, pod: Pod) -> Amounts:
        """What containers that a webhook added to the live pod request."""
        if not (live := self._live.get(pod.name)) or (own := _own_part(pod, live["spec"])) is live["spec"]:
            return {}
        extra = pod_amounts(live["spec"])
        add(extra, pod_amounts(own), -1)
        return extra

    def leaving(self, staying: Mapping[str, Node]) -> dict[Node, Amounts]:
        """What the enclave's pods that are on their way out still hold, until they have stopped."""
        held: dict[Node, Amounts] = defaultdict(dict)
        for name, live in self._live.items():
            node = self._site.nodes.get(live["spec"].get("nodeName"))
            if node and staying.get(name) is not node:
                add(held[node], pod_amounts(live["spec"]) | {"pods": 1})
        return held


def _narrows(old: Sequence[frozenset[object]], new: Sequence[frozenset[object]]) -> bool:
    """Whether the old rules are the new ones, or those with a pin: then only the node's labels changed."""
    return len(old) == len(new) and all(one >= other for one, other in zip(old, new, strict=True))


def _own_part(pod: Pod, spec: Manifest) -> Manifest:
    names = {container["name"] for container in containers_of(pod.spec)}
    if all(container["name"] in names for container in containers_of(spec)):
        return spec
    fields = ("initContainers", "containers")
    return spec | {
        field: [each for each in spec.get(field) or () if each["name"] in names] for field in fields
    }


def _same_size(pod: Pod, spec: Manifest) -> bool:
    """Admission may add resources that we know nothing of, so only ours are compared."""
    live = pod_amounts(_own_part(pod, spec) | {"overhead": pod.spec.get("overhead")})
    return all(live.get(name, 0) == value for name, value in pod_amounts(pod.spec).items())
