"""An enclave's containers, as the plugin sees them."""

from collections.abc import Iterator
from dataclasses import dataclass

from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.quantities import to_millis
from enclave_sdk.placement.balloons.expressions import Facts
from enclave_sdk.placement.numa.demand import is_guaranteed
from enclave_sdk.render import Rendering, Workload


@dataclass(frozen=True)
class Container:
    workload: Workload
    name: str
    millicores: int
    facts: Facts
    ends: bool
    """An init step, which has gone before the service starts."""

    @property
    def instance(self) -> str:
        """The service's name in the cluster, or `workload/container` for a step or what a patch added."""
        names = (each.name for each in self.workload.instances if each.service.name == self.name)
        return next(names, f"{self.workload.name}/{self.name}")

    def annotation(self, key: str) -> str | None:
        notes: dict[str, str] = self.workload.template["metadata"].get("annotations", {})
        spellings = (f"{key}/container.{self.name}", f"{key}/pod", key)
        return next((notes[each] for each in spellings if each in notes), None)


def containers_of(rendering: Rendering) -> Iterator[Container]:
    namespace = rendering.identity.namespace
    for workload in rendering.workloads:
        spec = workload.template["spec"]
        # A Job's pod gets a random ending.
        pod = f"{workload.name}-{'0' if workload.manifest['kind'] == 'StatefulSet' else 'xxxxx'}"
        shared = {
            f"pod/labels/{key}": value for key, value in workload.template["metadata"]["labels"].items()
        }
        shared |= {
            "namespace": namespace,
            "pod/namespace": namespace,
            "pod/name": pod,
            "qosclass": _qos(spec),
        }
        # The only labels that the runtime has on a container are the kubelet's.
        shared |= {"labels/io.kubernetes.pod.name": pod, "labels/io.kubernetes.pod.namespace": namespace}
        steps = spec.get("initContainers", [])
        for index, container in enumerate([*steps, *spec["containers"]]):
            name, resources = container["name"], container.get("resources", {})
            cpu = (resources.get("limits", {}) | resources.get("requests", {})).get("cpu", 0)
            facts = shared | {"name": name, "labels/io.kubernetes.container.name": name}
            ends = index < len(steps) and container.get("restartPolicy") != "Always"
            yield Container(workload, name, to_millis(cpu), facts, ends)


def _qos(spec: Manifest) -> str:
    if is_guaranteed(spec):
        return "Guaranteed"
    parts = (spec, *spec.get("initContainers", ()), *spec["containers"])
    amounts = (each for part in parts for each in part.get("resources", {}).values())
    return "Burstable" if any("cpu" in each or "memory" in each for each in amounts) else "BestEffort"
