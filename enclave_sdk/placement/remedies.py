"""Small changes that would make a refused enclave fit. Each is proved by planning again with it."""

import math
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import EnclaveError, Pair
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.quantities import GIB
from enclave_sdk.placement.amounts import raise_to, show, total_of
from enclave_sdk.placement.case import Case
from enclave_sdk.placement.filters import standing_objection
from enclave_sdk.placement.pools import Growth, one_for_each_zone
from enclave_sdk.placement.refusal import culprits
from enclave_sdk.placement.search import Outcome
from enclave_sdk.placement.selectors import NAME_FIELD, Taint
from enclave_sdk.placement.site import CORDON, DEFAULT_POD_LIMIT, UNHEALTHY, Node
from enclave_sdk.placement.volumes import is_real
from enclave_sdk.placement.words import counted, some_of
from enclave_sdk.render import Rendering, render

_SECONDS_IN_ALL = 8
_SECONDS_EACH = 0.5
_SCALE_STEPS = 20


class Remedies:
    def __init__(self, case: Case, outcome: Outcome) -> None:
        self._case, self._outcome, self._culprits = case, outcome, culprits(outcome)
        self._enclave = case.rendering.enclave
        self._deadline = time.monotonic() + _SECONDS_IN_ALL

    def __str__(self) -> str:
        found = [*self._rebalance(), *self._taints(), *self._looser_pairs(), *self._nodes(), *self._scale()]
        if len(found) > 1:
            return f"Any one of these makes it fit: {'; '.join(found[:-1])}; or {found[-1]}."
        return f"It fits if you {found[0]}." if found else ""

    def _retry(
        self,
        rendering: Rendering | None = None,
        snapshot: Snapshot | None = None,
        growths: Sequence[Growth] | None = None,
        rebalance: bool = False,
    ) -> Outcome | None:
        if time.monotonic() > self._deadline:
            return None
        old = self._case
        case = Case(
            rendering or old.rendering,
            snapshot or old.site.snapshot,
            old.history.hints,
            rebalance or old.rebalance,
        )
        outcome = case.solve(min(_SECONDS_EACH, self._enclave.placement.solver_seconds), growths)
        return outcome if outcome.fits else None

    def _fits_with(self, **changes: object) -> bool:
        if time.monotonic() > self._deadline:
            return False
        try:
            rendering = render(
                self._enclave.replace(**changes), self._case.rendering.identity, make_files=False
            )
        except EnclaveError:
            return False
        return self._retry(rendering) is not None

    def _rebalance(self) -> Iterator[str]:
        if self._outcome.start.where and not self._case.rebalance and self._retry(rebalance=True):
            yield "run with --rebalance, which restarts the pods that it moves"

    def _taints(self) -> Iterator[str]:
        barred: dict[Taint, list[str]] = {}
        for node in self._case.site.nodes.values():
            objection = standing_objection(self._culprits[0], node)
            if objection and objection.cause == "taint":
                barred.setdefault(objection.subject, []).append(node.name)
        for taint, names in sorted(barred.items(), key=lambda each: -len(each[1]))[:3]:
            if self._retry(snapshot=_without(self._case.site.snapshot, taint)):
                if taint == CORDON:
                    yield f"uncordon {some_of(names)}"
                elif taint.key.startswith("node.kubernetes.io/"):
                    yield f"bring {some_of(names)} back to health"
                else:
                    yield f'add tolerations=[Toleration(key="{taint.key}")]'

    def _looser_pairs(self) -> Iterator[str]:
        for field, firm in (("together", ("strict",)), ("spread", ("one-per-node", "whole-node"))):
            stuck = [pod.workload.pair for pod in self._culprits if pod.workload.pair]
            if not any(getattr(pair, field) in firm for pair in stuck):
                continue
            changed = [pair for pair in self._enclave.pairs if getattr(pair, field) in firm]
            try:
                pairs: list[Pair] = [
                    pair.replace(**{field: "prefer"}) if getattr(pair, field) in firm else pair
                    for pair in self._enclave.pairs
                ]
            except EnclaveError:
                continue
            if self._fits_with(pairs=pairs):
                yield f'set {field}="prefer" on {some_of(pair.name for pair in changed)}'

    def _nodes(self) -> Iterator[str]:
        growths, puzzle = self._case.pools.growths, self._outcome.start.puzzle
        for growth in growths[:3]:
            rest = [each for each in growths if each is not growth]
            if growth.room is not None and (more := self._fewest(rest, growth)):
                yield f"raise {growth.setting} to let {growth} have {counted(growth.size + more, 'node')}"
                return
        sizes: dict[object, list[Node]] = {}
        for node in puzzle.eligible.of(self._culprits[0]):
            if not node.new:
                sizes.setdefault(
                    (node.allocatable.get("cpu"), node.allocatable.get("memory", 0) // GIB), []
                ).append(node)
        for nodes in sorted(sizes.values(), key=len, reverse=True)[:3]:
            if more := self._fewest(growths, Growth("added", one_for_each_zone(nodes), 0, None)):
                yield f"add {counted(more, 'node')} like {nodes[0].name}"
                return
        node, description = self._tailored()
        if more := self._fewest(growths, Growth("added", [node], 0, None)):
            yield f"add {counted(more, 'node')} with {description}"

    def _fewest(self, others: Sequence[Growth], growth: Growth) -> int | None:
        def added(room: int | None) -> int | None:
            outcome = self._retry(growths=[*others, replace(growth, room=room)])
            return outcome and sum(node.pool == growth.name for node in outcome.board.added_nodes())

        if not (most := added(None)):
            return None
        # Dealing keeps pairs whole, and fewer nodes may do if some are split.
        if most == 1 or added(most - 1) is None:
            return most
        return 1 + bisect_left(range(1, most - 1), True, key=lambda room: added(room) is not None)

    def _tailored(self) -> tuple[Node, str]:
        """A node made to measure for the pods that fit on none."""
        pods, nodes = self._case.pods, self._case.site.nodes.values()
        size = {"cpu": 0, "memory": 0}
        for culprit in self._culprits:
            raise_to(size, total_of(pod.requests for pod in pods if pod.group == culprit.group))
        size = {name: value for name, value in size.items() if name != "pods"}
        wanted = {
            each.key: min(each.values)
            for pod in self._culprits
            for each in next(iter(pod.rules.nodes), frozenset())
            if each.operator == "In" and each.values and each.key != NAME_FIELD
        }
        # With room for DaemonSets, in round figures.
        size["cpu"] = (math.ceil(size["cpu"] / 1000) + 1) * 1000
        size["memory"] = (math.ceil(size["memory"] / GIB) + 1) * GIB
        sample = next(iter(nodes), Node("", {}, (), {}))
        base = {name: value for name, value in sample.allocatable.items() if "/" not in name}
        node = Node("", sample.labels | wanted, (), {"pods": DEFAULT_POD_LIMIT} | base | size)
        parts = [show(name, value) for name, value in size.items() if is_real(name)]
        parts += (f"the label {key}={value}" for key, value in sorted(wanted.items()))
        return node, some_of(parts, 8)

    def _scale(self) -> Iterator[str]:
        scales = [
            float(f"{self._enclave.scale * step / _SCALE_STEPS:.2g}")
            for step in range(_SCALE_STEPS - 1, 1, -1)
        ]
        if self._fits_with(scale=scales[-1]):
            first = bisect_left(scales[:-1], True, key=lambda scale: self._fits_with(scale=scale))
            yield f"set scale={scales[first]:g}"


def _without(snapshot: Snapshot, taint: Taint) -> Snapshot:
    """A taint that no node has is the same as one that every pod tolerates."""
    sick = taint.key in UNHEALTHY

    def cleared(node: Manifest) -> Manifest:
        spec = node.get("spec") or {}
        listed = spec.get("taints") or []
        lifted = UNHEALTHY if sick else (taint.key,)
        spec = spec | {"taints": [each for each in listed if each["key"] not in lifted]}
        if taint == CORDON:
            spec["unschedulable"] = False
        return node | {"spec": spec, "status": node["status"] | ({"conditions": []} if sick else {})}

    items = [cleared(item) if item["kind"] == "Node" else item for item in snapshot.items]
    return Snapshot(items, listed=snapshot.known, unreadable=snapshot.unreadable)
