"""What a policy does to an enclave, and where that is unlikely to be what was meant."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

from enclave_sdk.model import Enclave, Problem
from enclave_sdk.model.base import suggest
from enclave_sdk.model.quantities import format_cpu
from enclave_sdk.placement.balloons.containers import Container, containers_of
from enclave_sdk.placement.balloons.expressions import Expression
from enclave_sdk.placement.balloons.generate import wanted_types
from enclave_sdk.placement.balloons.policy import BalloonType, Policy
from enclave_sdk.placement.sketch import sketch
from enclave_sdk.placement.words import some_of
from enclave_sdk.render import Rendering

_RUNTIME_LABELS = "labels/io.kubernetes."


class Match(NamedTuple):
    service: str
    balloon: str | None
    """The type that it gets, or None if the plugin leaves it alone."""
    why: str


@dataclass(frozen=True)
class Report:
    policy: str
    matches: Sequence[Match]
    findings: Sequence[Problem]

    def as_json(self) -> dict[str, object]:
        matches, findings = ([each._asdict() for each in part] for part in (self.matches, self.findings))
        return {"policy": self.policy, "matches": matches, "findings": findings}


def check_policy(
    policy: Policy, enclave: Enclave | Rendering, nodes: Mapping[str, str] | None = None
) -> Report:
    """Given `nodes`, by workload, only those workloads are checked, and what each node holds is too."""
    rendering = sketch(enclave)
    containers = [each for each in containers_of(rendering) if nodes is None or each.workload.name in nodes]
    matches = [Match(each.instance, *policy.choose(each)) for each in containers]
    by_type: dict[str, list[Container]] = defaultdict(list)
    for container, match in zip(containers, matches, strict=True):
        if match.balloon is not None:
            by_type[match.balloon].append(container)
    findings = list(_missed(policy, matches, wanted_types(rendering)))
    for kind in policy.types:
        members = by_type.pop(kind.name, [])
        findings += _bare_labels(policy, kind, containers)
        findings += _read_as_and(policy, kind, members)
        findings += _overflows(policy, kind, members, nodes or {})
    for name, members in by_type.items():
        message = f"There is no such type, so {_named(members)} will not start: an annotation asks for it."
        findings.append(Problem(policy.field(name), message, suggest(name, (t.name for t in policy.types))))
    return Report(policy.name, matches, findings)


def _named(containers: Iterable[Container]) -> str:
    return some_of((each.instance for each in containers), 1)


def _missed(policy: Policy, matches: Sequence[Match], wanted: Mapping[str, str]) -> Iterator[Problem]:
    missed = defaultdict(list)
    for match in matches:
        if (name := wanted.get(match.service)) and name != match.balloon:
            missed[name, match.balloon].append(match.service)
    for (name, got), services in missed.items():
        instead = f"the type {got}" if got is not None else "no balloon"
        message = f"{some_of(services, 1)} asked for it, and will get {instead}."
        yield Problem(policy.field(name), message, "Apply what `enclave balloons policy` prints.")


def _bare_labels(policy: Policy, kind: BalloonType, containers: Sequence[Container]) -> Iterator[Problem]:
    for expression in kind.expressions:
        for key in expression.split()[0]:
            if key.startswith("labels/") and not key.startswith(_RUNTIME_LABELS):
                affected = [each for each in containers if _differs_as_pod_label(expression, key, each)]
                if affected:
                    message = (
                        f"The key {key} reads a container's labels, not its pod's, "
                        f"so it misjudges {_named(affected)}."
                    )
                    yield Problem(policy.field(kind.name), message, f"Write pod/{key}.")


def _differs_as_pod_label(expression: Expression, key: str, container: Container) -> bool:
    facts = container.facts
    return f"pod/{key}" in facts and expression.holds(
        {**facts, key: facts[f"pod/{key}"]}
    ) != expression.holds(facts)


def _read_as_and(policy: Policy, kind: BalloonType, members: Sequence[Container]) -> Iterator[Problem]:
    # Several expressions on one key are plainly alternatives.
    if len({expression.key for expression in kind.expressions}) < 2:
        return
    partial = [each for each in members if len({test.holds(each.facts) for test in kind.expressions}) > 1]
    if partial:
        hit = next(test for test in kind.expressions if test.holds(partial[0].facts))
        message = f"Its expressions are ORed, so <{hit}> alone puts {_named(partial)} in it."
        yield Problem(policy.field(kind.name), message, f"If all must hold, {_joined(kind.expressions)}.")


def _joined(expressions: Sequence[Expression]) -> str:
    keys = [key for expression in expressions for key in expression.split()[0]]
    key = "".join(
        f":pod/{key}" if key.startswith("labels/") and not key.startswith(_RUNTIME_LABELS) else f":{key}"
        for key in keys
    )
    if len(keys) > len(expressions) or any(each.operator not in ("In", "Equals") for each in expressions):
        return f"use one expression with the joint key {key}"
    values = map(":".join, islice(product(*(each.values for each in expressions)), 20))
    return f"use one expression: <{key} In {','.join(values)}>"


def _overflows(
    policy: Policy, kind: BalloonType, members: Sequence[Container], nodes: Mapping[str, str]
) -> Iterator[Problem]:
    if not kind.max_cpus:
        return
    field, most = policy.field(kind.name), 1000 * kind.max_cpus
    if large := [each for each in members if each.millicores > most]:
        asked = format_cpu(max(each.millicores for each in large))
        message = f"A balloon holds {kind.max_cpus} CPUs, so {_named(large)} will not start with {asked}."
        yield Problem(field, message, "Raise maxCPUs, or ask for less.")
    elif kind.max_balloons:
        load: Counter[str] = Counter()
        for each in members:
            if not each.ends and (node := nodes.get(each.workload.name)):
                load[node] += each.millicores
        if full := [node for node, asked in load.items() if asked > most * kind.max_balloons]:
            message = (
                f"Its balloons hold {kind.max_cpus * kind.max_balloons} CPUs a node, and on "
                f"{some_of(full, 1)} the enclave asks for {format_cpu(load[full[0]])}, "
                "so some containers will not start."
            )
            yield Problem(field, message, "Raise maxCPUs or maxBalloons.")
