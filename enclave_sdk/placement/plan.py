"""The planner's answer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from enclave_sdk.model import Problem
from enclave_sdk.model.labels import Manifest
from enclave_sdk.placement.hints import Hint, remember
from enclave_sdk.placement.manifests import gang_objects, placed
from enclave_sdk.render import Rendering

Verdict = Literal["fits", "scale-up", "does-not-fit", "gave-up", "unplaced"]


@dataclass(frozen=True)
class NodeLoad:
    """Amounts are by resource name: millicores for `cpu`, bytes or a count for the others."""

    name: str
    allocatable: dict[str, int]
    others: dict[str, int]
    """What pods outside the enclave request."""
    ours: dict[str, int]
    workloads: list[str]
    pairs: list[str]
    zone: str | None = None
    new: bool = False
    """An autoscaler has yet to add it."""
    pool: str | None = None
    excluded: str | None = None
    """Why it takes none of the enclave's pods, whatever their size."""


@dataclass(frozen=True)
class PlannedVolume:
    name: str
    size: str
    storage_class: str | None
    """None if the cluster's default class is not known."""
    workloads: list[str]
    exists: bool


@dataclass(frozen=True)
class ScaleUp:
    pool: str
    nodes: int
    allowed: int | None
    """How many more the pool may have. None if it has no limit."""


@dataclass(frozen=True)
class Plan:
    verdict: Verdict
    """ "gave-up" means that time ran out with no answer; "unplaced", that the nodes are not known."""
    nodes: dict[str, str | None]
    """By workload. None if it has no node: nodes are unknown, it found none, or it is a finished task."""
    problems: list[Problem] = field(default_factory=list)
    """Why it is refused."""
    notices: list[str] = field(default_factory=list)
    loads: list[NodeLoad] = field(default_factory=list)
    """Every node, then those to be added. In a refusal, they hold as much as found room."""
    volumes: list[PlannedVolume] = field(default_factory=list)
    scale_up: list[ScaleUp] = field(default_factory=list)
    hints: Mapping[str, Hint] = field(default_factory=dict, repr=False)

    @property
    def fits(self) -> bool:
        """Nothing stands in the way of deploying, though nodes may have to be added first."""
        return self.verdict not in ("does-not-fit", "gave-up")

    @property
    def memory(self) -> dict[str, Any]:
        """JSON data to give to the next `place` of this enclave."""
        return remember(self.hints)

    def apply(self, rendering: Rendering) -> list[Manifest]:
        """The workloads in the rendering's order, with the plan written in, then what else they need."""
        workloads = [placed(each, self.hints.get(each.name, Hint())) for each in rendering.workloads]
        return [*workloads, *gang_objects(rendering)]

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "fits": self.fits,
            "placement": self.nodes,
            "nodes": [vars(load) for load in self.loads],
            "scale_up": [asdict(each) for each in self.scale_up],
            "volumes": [vars(volume) for volume in self.volumes],
            "problems": [problem._asdict() for problem in self.problems],
            "notices": self.notices,
        }
