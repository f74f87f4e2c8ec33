"""A BalloonsPolicy: which one governs a node, and the balloon type that it gives a container."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from enclave_sdk.cluster.object_files import read_objects
from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model.errors import EnclaveError, Problem
from enclave_sdk.model.labels import Manifest, label
from enclave_sdk.placement.balloons.containers import Container
from enclave_sdk.placement.balloons.expressions import Expression, matches_any

API_VERSION = "config.nri/v1alpha1"
KIND = "BalloonsPolicy"
_CHOSEN = "balloon.balloons.resource-policy.nri.io"
_PRESERVED = "cpu.preserve.resource-policy.nri.io"


class BalloonType(NamedTuple):
    name: str
    expressions: tuple[Expression, ...] = ()
    namespaces: tuple[str, ...] = ()
    max_cpus: int = 0
    """0 is no limit."""
    max_balloons: int = 0


class Choice(NamedTuple):
    balloon: str | None
    """The type's name, or None if the plugin leaves the container alone."""
    why: str


@dataclass(frozen=True)
class Policy:
    name: str
    types: tuple[BalloonType, ...]
    """In the order in which they are tried, the built-in ones included."""
    preserved: tuple[Expression, ...]
    manifest: Manifest

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        """Raises an EnclaveError if it is malformed, or if the plugin would reject it."""
        try:
            name, spec = manifest["metadata"]["name"], manifest["spec"]
            policy = cls(name, tuple(_types(spec)), _expressions(spec.get("preserve") or {}), manifest)
        except KeyError as error:
            raise EnclaveError.of(KIND, f"A part of it has no {error}.", "Add that field.") from None
        except (AttributeError, TypeError, ValueError):
            remedy = "Write names and values as quoted text, and types and expressions as lists."
            raise EnclaveError.of(KIND, "A field has the wrong type.", remedy) from None
        EnclaveError.raise_any(policy._problems())
        return policy

    def field(self, balloon: str) -> str:
        return f"{KIND} {self.name}, type {balloon}"

    def choose(self, container: Container) -> Choice:
        if container.annotation(_PRESERVED) == "true":
            return Choice(None, f"annotation {_PRESERVED}")
        for expression in self.preserved:
            if expression.holds(container.facts):
                return Choice(None, f"preserve: {expression}")
        if (named := container.annotation(_CHOSEN)) is not None:
            return Choice(named, f"annotation {_CHOSEN}")
        for kind in self.types:
            for expression in kind.expressions:
                if expression.holds(container.facts):
                    return Choice(kind.name, str(expression))
            if matches_any(namespace := container.facts["namespace"], kind.namespaces):
                return Choice(kind.name, f"namespace {namespace}")
        return Choice("default", "nothing else matches")

    def _problems(self) -> Iterator[Problem]:
        for name, uses in Counter(kind.name for kind in self.types).items():
            if uses > 1:
                yield Problem(self.field(name), f"{uses} types have this name.", "Rename one.")
        for kind in self.types:
            for expression in kind.expressions:
                yield from expression.problems(self.field(kind.name))
        for expression in self.preserved:
            yield from expression.problems(f"{KIND} {self.name}, preserve")


def _texts(values: object) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError
    return tuple(values)


def _expressions(parent: Manifest) -> tuple[Expression, ...]:
    return tuple(
        Expression(str(each["key"]), str(each["operator"]), _texts(each.get("values") or []))
        for each in parent.get("matchExpressions") or ()
    )


def _types(spec: Manifest) -> Iterator[BalloonType]:
    declared = spec.get("balloonTypes") or []
    names = _texts([each["name"] for each in declared])
    first: list[Manifest] = [] if "reserved" in names else [{"name": "reserved"}]
    last: list[Manifest] = [] if "default" in names else [{"name": "default", "maxBalloons": 1}]
    for each in (*first, *declared, *last):
        namespaces = _texts(each.get("namespaces") or [])
        if each["name"] == "reserved":
            namespaces += ("kube-system", *_texts(spec.get("reservedPoolNamespaces") or []))
        limits = int(each.get("maxCPUs") or 0), int(each.get("maxBalloons") or 0)
        yield BalloonType(each["name"], _expressions(each), namespaces, *limits)


def governing(snapshot: Snapshot, nodes: Iterable[str]) -> dict[str, Manifest]:
    """The one policy that each of `nodes` obeys, if any."""
    # The plugin reads one namespace: kube-system, unless it was installed elsewhere.
    ranked = sorted(snapshot.of(KIND), key=lambda each: each["metadata"].get("namespace") == "kube-system")
    policies, known = {each["metadata"]["name"]: each for each in ranked}, snapshot.named("Node")
    found = {}
    for node in nodes:
        group = label(known[node], "config.nri/group") if node in known else None
        if policy := policies.get(f"node.{node}") or policies.get(f"group.{group}" if group else "default"):
            found[node] = policy
    return found


def policies_in_force(snapshot: Snapshot) -> list[Policy]:
    """Those that govern a node. It is an error if the snapshot cannot tell whether there are any."""
    if not snapshot.knows(KIND):
        message = "The cluster's policies are not in the snapshot, or may not be listed."
        remedy = "Add them to it, or give one with --policy FILE. For a cluster that has none, pass --new."
        raise EnclaveError.of(KIND, message, remedy)
    in_force = (
        governing(snapshot, snapshot.named("Node")).values() if snapshot.knows("Node") else snapshot.of(KIND)
    )
    return [Policy.of(each) for each in {id(each): each for each in in_force}.values()]


def read_policies(path: str | Path) -> list[Policy]:
    """The policies in a YAML or JSON file: as written, or as `kubectl get -o yaml` prints them."""
    remedy = "Save one with `kubectl get balloonspolicies -A -o yaml`."
    found = [each for each in read_objects(path, f"a {KIND}", remedy) if each["kind"] == KIND]
    if not found:
        raise EnclaveError.of(str(path), f"It holds no {KIND}.", remedy)
    return [Policy.of(each) for each in found]
