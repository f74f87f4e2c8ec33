"""What a user tells the planner about the cluster and about how firmly to place."""

from collections.abc import Iterator, Mapping

from pydantic import Field, NonNegativeInt, PositiveInt

from enclave_sdk.model.balloons import Balloon
from enclave_sdk.model.base import Many, Model
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.names import LabelKey, LabelValue
from enclave_sdk.model.numa import NumaLayout
from enclave_sdk.model.quantities import Cpu, Size


class Pool(Model):
    """Nodes that an autoscaler adds. A new one is taken to be like those that the pool has now."""

    max_nodes: NonNegativeInt
    """The most that it may have, counting those that it has."""
    name: str | None = None
    """As the cloud names it. With neither a name nor labels, the pool is the whole cluster."""
    labels: Mapping[LabelKey, LabelValue] = Field(default_factory=dict)
    """Labels that its nodes have, and are found by."""
    cpu: Cpu | None = None
    """A new node's allocatable CPU. With `memory`, it describes a pool that may be empty."""
    memory: Size | None = None
    extended: Mapping[LabelKey, PositiveInt | Size] = Field(default_factory=dict)
    taints: Mapping[LabelKey, LabelValue] = Field(default_factory=dict)
    """A new node's NoSchedule taints, as key and value."""

    def _problems(self) -> Iterator[Problem]:
        if bool(self.cpu) != bool(self.memory):
            yield Problem(
                "memory" if self.cpu else "cpu", "A node's size needs both.", "Give cpu and memory."
            )


class Placement(Model):
    """Settings for the planner."""

    pin: bool | None = None
    """Require the planned node instead of preferring it. By default, only where the fit depends on it."""
    pools: Many[Pool] = ()
    """They take the place of what Cluster Autoscaler or Karpenter reports for the same nodes."""
    solver_seconds: float = Field(default=10, ge=0, allow_inf_nan=False)
    """How long to search for an exact fit when dealing pairs out finds none."""
    numa: Many[NumaLayout] = ()
    """The first that matches a node describes it."""
    balloons: Many[Balloon] = ()
    """What `enclave balloons policy` writes, and what the cluster's policy is checked against."""
