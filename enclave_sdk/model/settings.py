"""Settings that an enclave, a pair or a service passes down to every pod in it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field

from enclave_sdk.model.base import Many, Model
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.names import LabelKey, LabelValue, ObjectName
from enclave_sdk.model.quantities import parse_quantity
from enclave_sdk.model.values import MARK, is_deferred


class NodeRule(Model):
    """A test on a node's label: required, unless it has a weight."""

    key: LabelKey
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"] = "In"
    values: Many[str] = ()
    weight: int | None = Field(default=None, ge=1, le=100)

    def _problems(self) -> Iterator[Problem]:
        if self.operator in ("Exists", "DoesNotExist"):
            if self.values:
                yield Problem("values", f"{self.operator} takes no values.", "Remove them, or use In.")
        elif self.operator in ("Gt", "Lt"):
            if len(self.values) != 1 or not self.values[0].isdigit():
                yield Problem("values", f"{self.operator} takes one whole number.", 'Write it as ["4"].')
        elif not self.values:
            yield Problem("values", f"{self.operator} needs values.", "List them, or use Exists.")


class Toleration(Model):
    """Lets pods onto tainted nodes. What is left out matches anything."""

    key: LabelKey | None = None
    value: LabelValue | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    seconds: int | None = None
    """How long a pod stays on a node after a NoExecute taint appears."""

    def _problems(self) -> Iterator[Problem]:
        if self.value is not None and self.key is None:
            yield Problem("key", "A value needs a key.", "Give the taint's key.")
        if self.seconds is not None and self.effect != "NoExecute":
            yield Problem("seconds", "It only applies to NoExecute.", 'Set effect="NoExecute".')


class Patch(Model):
    """A change to rendered objects, for whatever the SDK has no field for."""

    kind: str
    name: str = "*"
    """An object's name, with * as a wildcard."""
    merge: Mapping[str, Any]
    """Merged into the object. None removes a key, and lists of named items merge by name."""

    def _problems(self) -> Iterator[Problem]:
        return _patch_problems(self.merge, "merge")


def _patch_problems(value: object, field: str) -> Iterator[Problem]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _patch_problems(item, f"{field}.{key}")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _patch_problems(item, field)
    elif (
        not (value is None or isinstance(value, str | int | float) or is_deferred(value))
        or MARK in f"{value!r}"
    ):
        remedy = "Give plain data. References and secrets go in a service's `env`, `args` or `files`."
        yield Problem(field, "A patch cannot hold this.", remedy)
    elif re.search(r"\.(requests|limits|overhead)\.", field) and isinstance(value, str):
        try:
            parse_quantity(value)
        except ValueError:
            yield Problem(field, f"{value!r} is not a quantity.", 'Write it like "500m" or "2Gi".')


class PodSettings(Model):
    """Lists and mappings add up from enclave to pair to service; otherwise the innermost setting wins."""

    node_selector: Mapping[LabelKey, LabelValue] = Field(default_factory=dict)
    node_affinity: Many[NodeRule] = ()
    tolerations: Many[Toleration] = ()
    pull_secrets: Many[ObjectName] = ()
    pull_policy: Literal["Always", "IfNotPresent", "Never"] | None = None
    mirror: str | None = Field(default=None, pattern=r"^[\w.:-]+(/[\w.-]+)*/?$")
    """Takes the place of every image's registry, such as "mirror.example.com/hub"."""
    scheduler_name: ObjectName | None = None
    priority_class: ObjectName | None = None
    labels: Mapping[LabelKey, LabelValue] = Field(default_factory=dict)
    annotations: Mapping[LabelKey, str] = Field(default_factory=dict)
    patches: Many[Patch] = ()
