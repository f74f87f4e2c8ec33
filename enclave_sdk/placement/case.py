"""One enclave against one cluster: its pods as they would be admitted, and the search for their nodes."""

from collections.abc import Mapping, Sequence
from itertools import chain

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.placement import exclusive
from enclave_sdk.placement.amounts import add, pod_amounts
from enclave_sdk.placement.board import Puzzle
from enclave_sdk.placement.hints import Hint
from enclave_sdk.placement.history import History, is_task
from enclave_sdk.placement.manifests import padded, spread_of, unhinted
from enclave_sdk.placement.namespace import Namespace
from enclave_sdk.placement.numa import admission
from enclave_sdk.placement.pods import Pod, rules_of
from enclave_sdk.placement.pools import Growth, Pools, new_nodes
from enclave_sdk.placement.search import Outcome, rebalanced, search
from enclave_sdk.placement.site import Site
from enclave_sdk.placement.volumes import Storage
from enclave_sdk.render import Rendering, Workload

_RANKS = {"fits": 0, "scale-up": 1, "gave-up": 2, "does-not-fit": 3}


class Case:
    def __init__(
        self, rendering: Rendering, snapshot: Snapshot, hints: Mapping[str, Hint], rebalance: bool
    ) -> None:
        self.rendering, self.rebalance = rendering, rebalance
        self.site = Site(snapshot, rendering)
        self.namespace = Namespace(snapshot, self.site.namespace)
        self.history = History(self.site, self.namespace, hints)
        self.admission = admission(rendering, snapshot)
        everyone = [self._pod(workload) for workload in rendering.workloads]
        self.pods = [pod for pod in everyone if not self.history.is_done(pod)]
        """Without the tasks that have finished, which hold no room."""
        self.storage = Storage(self.site, rendering, self.pods)
        self.pools = Pools(self.site, rendering.enclave.placement.pools if self.knows_nodes else ())

    @property
    def knows_nodes(self) -> bool:
        snapshot = self.site.snapshot
        return snapshot.knows("Node") and "Pod" not in snapshot.unreadable

    def _pod(self, workload: Workload) -> Pod:
        template, name, spread = unhinted(workload), workload.name, spread_of(workload)
        labels = template["metadata"]["labels"] | _controller_labels(workload)
        cpu = 0 if spread == "prefer" else self.history.hints.get(name, Hint()).cpu
        spec = self.namespace.admitted(padded(template["spec"], cpu))
        rules = rules_of(spec, self.site.namespace, labels)
        pod = Pod(
            workload,
            name,
            labels,
            spec,
            pod_amounts(spec) | {"pods": 1},
            rules,
            workload.pair_copy,
            spread,
            cpu,
        )
        add(pod.requests, self.history.injected(pod))
        pod.governed = bool(self.admission and self.admission.governs(spec))
        return pod

    def _resize(self, pod: Pod, cpu: int) -> None:
        before = pod_amounts(pod.spec).get("cpu", 0)
        pod.cpu, pod.spec = cpu, self.namespace.admitted(padded(unhinted(pod.workload)["spec"], cpu))
        add(pod.requests, {"cpu": pod_amounts(pod.spec).get("cpu", 0) - before})

    def solve(self, seconds: float, growths: Sequence[Growth] | None = None) -> Outcome:
        """Call it once: it leaves the pods padded to suit its answer."""
        history = self.history
        for group in exclusive.exclusive_groups(self.pods):
            if exclusive.is_outgrown(group, history):
                for pod in group:
                    self._resize(pod, 0)
        anchors = exclusive.anchors(self.pods, history)
        unsettled = set(anchors)
        settled = {
            pod: node
            for pod in self.pods
            if pod not in unsettled and (is_task(pod) or not self.rebalance)
            if history.is_settled(pod) and (node := history.node_of(pod.name))
        }
        homes = {pod: node for pod in self.pods if pod not in settled and (node := history.home_of(pod.name))}
        taken = {history.hints.get(pod.name, Hint()).slot for pod in chain(settled, homes)}
        growths = self.pools.growths if growths is None else growths
        added = new_nodes(self.site, growths, len(self.pods) - len(settled), taken)
        puzzle = Puzzle(self.site, added, self.pods, settled, self.admission)
        find = rebalanced if self.rebalance else search
        sizes = exclusive.over_half(puzzle, anchors)

        def attempt(padding: Mapping[Pod, int]) -> Outcome:
            for pod in anchors:
                self._resize(pod, padding.get(pod, 0))
            return find(puzzle, homes, seconds)

        outcome = attempt(sizes)
        # kube-scheduler honours the affinity, so padding must not be what keeps its pods from fitting.
        vital = {pod: cpu for pod, cpu in sizes.items() if pod.has_other_scheduler}
        if outcome.verdict != "fits" and len(vital) < len(sizes):
            lighter = attempt(vital)
            outcome = attempt(sizes) if outcome.fits and _rank(outcome) <= _rank(lighter) else lighter
        if outcome.fits:
            exclusive.fill(outcome.board, anchors, self._resize)
        elif getattr(self.admission, "gave_up", False):
            return outcome._replace(verdict="gave-up")
        return outcome


def _rank(outcome: Outcome) -> tuple[int, int]:
    return _RANKS[outcome.verdict], len(outcome.board.added_nodes())


def _controller_labels(workload: Workload) -> dict[str, str]:
    if workload.manifest["kind"] == "Job":
        return dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), workload.name)
    return {
        "statefulset.kubernetes.io/pod-name": f"{workload.name}-0",
        "apps.kubernetes.io/pod-index": "0",
        "controller-revision-hash": workload.name,
    }
