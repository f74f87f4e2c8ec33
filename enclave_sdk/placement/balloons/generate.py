"""A policy that gives an enclave's chosen services their balloons."""

from collections.abc import Iterator

from enclave_sdk.model import Enclave, EnclaveError, Problem, labels
from enclave_sdk.model.balloons import Balloon
from enclave_sdk.model.base import suggest
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.layout import Instance
from enclave_sdk.placement.balloons.policy import API_VERSION, KIND, Policy
from enclave_sdk.placement.sketch import sketch
from enclave_sdk.render import Rendering

# The plugin ORs a type's expressions, so all the conditions go into one joint key.
_KEY = f":namespace:pod/labels/{labels.ENCLAVE}:pod/labels/{labels.WORKLOAD}:name"
_SHARING: dict[str, Manifest] = {
    "container": {"preferNewBalloons": True, "preferSpreadingPods": True},
    "pair": {"preferNewBalloons": True, "groupBy": f"${{pod/labels/{labels.PAIR}}}"},
    "node": {"maxBalloons": 1},
}


def wanted_types(rendering: Rendering) -> dict[str, str]:
    """The balloon type that each instance was declared to have, by its name."""
    return {each.name: _type_name(rendering, balloon) for each, balloon in _chosen(rendering).items()}


def _type_name(rendering: Rendering, balloon: Balloon) -> str:
    return f"{_prefix(rendering)}{balloon.name}"


def _prefix(rendering: Rendering) -> str:
    """No name has a dot, so this marks one enclave's types beyond doubt."""
    return f"{rendering.identity.namespace}.{rendering.identity.name}."


def _chosen(rendering: Rendering) -> dict[Instance, Balloon]:
    balloons = rendering.enclave.placement.balloons
    if not balloons:
        return {}
    layout = rendering.enclave.layout()
    found: dict[Instance, Balloon] = {}
    problems = []
    for index, balloon in enumerate(balloons):
        field = f"placement.balloons.{balloon.name}"
        if any(other.name == balloon.name for other in balloons[:index]):
            problems.append(Problem(field, "Two balloons have this name.", "Rename one."))
        for pattern in map(str, balloon.services):
            if not (instances := layout.matching(pattern)):
                remedy = suggest(pattern, {each.service.name for each in layout.instances})
                problems.append(Problem(f"{field}.services", f"No service matches {pattern!r}.", remedy))
            for instance in instances:
                if (other := found.setdefault(instance, balloon)) is not balloon:
                    message = f"{instance.service.name!r} is also in the balloon {other.name!r}."
                    problems.append(Problem(f"{field}.services", message, "A container has one balloon."))
    EnclaveError.raise_any(problems)
    return found


def balloons_policy(enclave: Enclave | Rendering, existing: Policy | None = None) -> Manifest:
    """`existing`, or else a new default policy, with this enclave's types ahead of all others.

    Nothing is applied: a policy governs whole nodes, and belongs to whoever runs the cluster.
    """
    rendering = sketch(enclave)
    types = list(_types(rendering))
    if not types:
        remedy = 'Add Placement(balloons=[Balloon(name="fast", services=[...])]).'
        raise EnclaveError.of("placement.balloons", "The enclave asks for no balloon.", remedy)
    base = existing.manifest if existing else _FIRST
    others = base["spec"].get("balloonTypes") or ()
    types += (each for each in others if not each["name"].startswith(_prefix(rendering)))
    # With the version that was read, a policy that has changed since is not overwritten.
    kept = ("name", "namespace", "labels", "annotations", "resourceVersion")
    metadata = {key: base["metadata"][key] for key in kept if key in base["metadata"]}
    spec = base["spec"] | {"balloonTypes": types}
    return {"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec}


_FIRST: Manifest = {
    "metadata": {"name": "default", "namespace": "kube-system"},
    "spec": {"reservedResources": {"cpu": "1"}},
}


def _types(rendering: Rendering) -> Iterator[Manifest]:
    identity, instances = rendering.identity, _chosen(rendering)
    for balloon in rendering.enclave.placement.balloons:
        values = [
            f"{identity.namespace}:{identity.name}:{instance.workload}:{instance.service.name}"
            for instance, its in instances.items()
            if its is balloon
        ]
        settings = {
            "minCPUs": balloon.min_cpus,
            "maxCPUs": balloon.max_cpus,
            "hideHyperthreads": balloon.hide_hyperthreads,
            "shareIdleCPUsInSame": balloon.share_idle_cpus,
        }
        yield {
            "name": _type_name(rendering, balloon),
            "matchExpressions": [{"key": _KEY, "operator": "In", "values": values}],
            **_SHARING[balloon.per],
            **{field: value for field, value in settings.items() if value},
            "showContainersInNrt": True,
            **balloon.options,
        }
