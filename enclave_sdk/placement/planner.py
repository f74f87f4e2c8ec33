"""From an enclave, a cluster and the last plan to a new one."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from enclave_sdk.cluster.snapshot import Snapshot, collector_paused
from enclave_sdk.model import Problem
from enclave_sdk.placement import exclusive
from enclave_sdk.placement.amounts import Amounts, total_of
from enclave_sdk.placement.balloons import balloons_notices
from enclave_sdk.placement.board import Board
from enclave_sdk.placement.case import Case
from enclave_sdk.placement.checks import pod_problems, unjudged
from enclave_sdk.placement.filters import standing_objection
from enclave_sdk.placement.hinting import Hinter, repinned
from enclave_sdk.placement.hints import Hint, recall
from enclave_sdk.placement.numa import numa_notices
from enclave_sdk.placement.plan import NodeLoad, Plan, ScaleUp
from enclave_sdk.placement.quotas import quota_problems
from enclave_sdk.placement.refusal import explain, refusal
from enclave_sdk.placement.remedies import Remedies
from enclave_sdk.placement.search import Outcome, split_pairs
from enclave_sdk.placement.volumes import is_real
from enclave_sdk.placement.words import counted, some_of
from enclave_sdk.render import Rendering


def place(
    rendering: Rendering, snapshot: Snapshot | None, previous: Mapping[str, Any], *, rebalance: bool = False
) -> Plan:
    """`previous` is the last plan's `memory`. An enclave that does not fit gives a refusal, not an error."""
    with collector_paused():
        case = Case(rendering, snapshot or Snapshot([]), recall(previous), rebalance)
        plan = _on_nodes(case) if case.knows_nodes else _without_nodes(case, snapshot)
        site, pods, volumes = case.site, case.pods, case.storage.volumes
        problems = [
            *case.pools.problems,
            *case.storage.problems(),
            *pod_problems(site, case.namespace, pods, volumes),
            *quota_problems(site, rendering, pods, volumes, case.history.hints),
        ]
        notices = [*plan.notices, *unjudged(site, case.namespace, pods)]
        if snapshot:
            notices += case.storage.notices()
        notices += numa_notices(rendering, site.snapshot, plan.nodes)
        notices += balloons_notices(rendering, site.snapshot, plan.nodes)
    verdict = "does-not-fit" if problems else plan.verdict
    return replace(
        plan, verdict=verdict, problems=[*problems, *plan.problems], notices=notices, volumes=volumes
    )


def _old_hints(case: Case) -> dict[str, Hint]:
    return {each.name: case.history.hints.get(each.name, Hint()) for each in case.rendering.workloads}


def _without_nodes(case: Case, snapshot: Snapshot | None) -> Plan:
    hints, pin = _old_hints(case), case.rendering.enclave.placement.pin
    hints |= {pod.name: repinned(hints[pod.name]._replace(cpu=pod.cpu), pin) for pod in case.pods}
    cause = "The cluster's nodes are not known"
    if snapshot and (hidden := [kind for kind in ("Node", "Pod") if kind in snapshot.unreadable]):
        cause = (
            f"There is no right to list {'nodes' if hidden[0] == 'Node' else 'the pods of other namespaces'}"
        )
    effect = "Pairs are spread by anti-affinity alone, with no node hints."
    if any(hint.node for hint in hints.values()):
        effect = "Earlier node hints stay, and new pods are spread by anti-affinity alone."
    notice = f"{cause}, so the fit is not checked. {effect}"
    return Plan("unplaced", {name: hint.node for name, hint in hints.items()}, notices=[notice], hints=hints)


def _on_nodes(case: Case) -> Plan:
    settings = case.rendering.enclave.placement
    outcome = case.solve(settings.solver_seconds)
    board, hints = outcome.board, _old_hints(case)
    nodes: dict[str, str | None] = dict.fromkeys(hints)
    nodes |= {pod.name: node.name for pod, node in board.where.items()}
    plan = Plan(outcome.verdict, nodes, loads=list(_loads(board)), hints=hints)
    if not outcome.fits:
        return replace(plan, problems=_refusal(case, outcome), notices=case.pools.doubts)
    hinter = Hinter(board, case.history, settings.pin, case.rebalance)
    added = Counter(node.pool for node in board.added_nodes())
    scale_up = [
        ScaleUp(each.name, added[each.name], each.room) for each in case.pools.growths if added[each.name]
    ]
    notices = [*_scale_up_notices(case, board), *_notices(case, board), *hinter.notices]
    return replace(plan, notices=notices, scale_up=scale_up, hints=hints | hinter.hints)


def _refusal(case: Case, outcome: Outcome) -> list[Problem]:
    problems = list(refusal(outcome))
    if outcome.verdict == "gave-up":
        message = "The search gave up: it found no fit, and no proof that there is none."
        problems.insert(0, Problem("placement", message, "Placement(solver_seconds=...) gives it longer."))
    last = problems[-1]
    remedy = " ".join(filter(None, [last.remedy, str(Remedies(case, outcome))]))
    problems[-1] = last._replace(remedy=remedy or "Relax the rules named here, or add nodes that meet them.")
    return problems


def _scale_up_notices(case: Case, board: Board) -> Iterator[str]:
    if not (added := board.added_nodes()):
        return
    for growth in case.pools.growths:
        if count := sum(node.pool == growth.name for node in added):
            allowed = "has no limit" if growth.room is None else f"allows {growth.room}"
            yield f"It needs {counted(count, 'more node')}, {growth} {allowed}. {growth.warning}".rstrip()
    yield (
        "Pods wait as Pending until the autoscaler adds nodes. Until then any pod may take a gap on the "
        'present ones, so placement is best effort, and only together="strict" keeps a pair whole.'
    )
    eligible = board.puzzle.eligible
    confined = {eligible.kind(pod): pod for pod in board.puzzle.moving}
    confined = {kind: pod for kind, pod in confined.items() if not any(node.new for node in eligible.of(pod))}
    if names := [pod.name for pod in board.puzzle.moving if eligible.kind(pod) in confined]:
        yield f"No new node would take {some_of(names)}. A priority_class keeps other pods from their room."


def _notices(case: Case, board: Board) -> Iterator[str]:
    puzzle = board.puzzle
    moving = {pod.group for pod in puzzle.moving}
    if split := [name for name in split_pairs(board) if name in moving]:
        yield f"Split over nodes, as no one node could take all the members: {some_of(split)}."
    moved = [
        pod.name
        for pod in puzzle.moving
        if pod.name in case.history.hints and not case.history.may_be_done(pod)
        if (was := getattr(case.history.node_of(pod.name), "name", case.history.hints[pod.name].node))
        if was != board.where[pod].name
    ]
    if moved:
        why = "to even out the load" if case.rebalance else "as the last one is gone or no longer takes them"
        yield f"{counted(len(moved), 'pod')} will move to another node, {why}: {some_of(moved)}."
    if stuck := [pod.name for pod, node in puzzle.settled.items() if node not in puzzle.eligible.of(pod)]:
        yield f"Left where they run, though that node would not take them again: {some_of(stuck)}."
    yield from exclusive.notices(puzzle)


def _loads(board: Board) -> Iterator[NodeLoad]:
    puzzle = board.puzzle
    kinds = {puzzle.eligible.kind(pod): pod for pod in puzzle.pods}.values()
    usable = set().union(*map(puzzle.eligible.of, kinds))
    for node, pods in board.pods.items():
        if node.new and not pods:
            continue
        excluded = None
        if node not in usable and kinds and (objection := standing_objection(puzzle.pods[0], node)):
            excluded = explain(objection, puzzle.pods[0])
        yield NodeLoad(
            node.name,
            allocatable=_real(node.allocatable),
            others=_real(node.others),
            ours=_real(total_of(pod.requests for pod in pods)),
            workloads=[pod.name for pod in pods],
            pairs=list(board.pairs[node]),
            zone=node.zone,
            new=node.new,
            pool=node.pool,
            excluded=excluded,
        )


def _real(amounts: Amounts) -> Amounts:
    return {name: value for name, value in amounts.items() if is_real(name)}
