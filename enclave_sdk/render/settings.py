"""The settings that reach a pod from its enclave, its pair and its services."""

from collections.abc import Sequence
from typing import Any

from enclave_sdk.model import NodeRule, Toleration
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.settings import PodSettings


def innermost(levels: Sequence[PodSettings], field: str) -> Any:
    for level in reversed(levels):
        if value := getattr(level, field):
            return value
    return None


def merged(levels: Sequence[PodSettings], field: str) -> dict[str, str]:
    return {key: value for level in levels for key, value in getattr(level, field).items()}


def image_fields(image: str, levels: Sequence[PodSettings]) -> Manifest:
    # Always written out: the API server's own default would stick when the tag changes.
    tag = image.rpartition("/")[2].partition(":")[2]
    policy = innermost(levels, "pull_policy") or ("Always" if tag in ("", "latest") else "IfNotPresent")
    mirror = innermost(levels, "mirror")
    return {"image": _mirrored(image, mirror.rstrip("/")) if mirror else image, "imagePullPolicy": policy}


def _mirrored(image: str, mirror: str) -> str:
    if image.startswith(f"{mirror}/"):
        return image
    registry, _, path = image.partition("/")
    if not path or not ("." in registry or ":" in registry or registry == "localhost"):
        registry, path = "docker.io", image
    official = registry == "docker.io" and "/" not in path
    return f"{mirror}/{'library/' if official else ''}{path}"


def scheduling_fields(levels: Sequence[PodSettings]) -> Manifest:
    """The part of a pod's spec that says where it may run and how it pulls."""
    tolerations = dict.fromkeys(each for level in levels for each in level.tolerations)
    pull_secrets = dict.fromkeys(name for level in levels for name in level.pull_secrets)
    fields = {
        "nodeSelector": merged(levels, "node_selector"),
        "affinity": _affinity([rule for level in levels for rule in level.node_affinity]),
        "tolerations": [_toleration(each) for each in tolerations],
        "imagePullSecrets": [{"name": name} for name in pull_secrets],
        "schedulerName": innermost(levels, "scheduler_name"),
        "priorityClassName": innermost(levels, "priority_class"),
    }
    return {field: value for field, value in fields.items() if value}


def _affinity(rules: list[NodeRule]) -> Manifest | None:
    if not rules:
        return None
    affinity: Manifest = {}
    if required := [_expression(rule) for rule in rules if not rule.weight]:
        terms = [{"matchExpressions": required}]
        affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": terms}
    if weighted := [rule for rule in rules if rule.weight]:
        affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [
            {"weight": rule.weight, "preference": {"matchExpressions": [_expression(rule)]}}
            for rule in weighted
        ]
    return {"nodeAffinity": affinity}


def _expression(rule: NodeRule) -> Manifest:
    return {
        "key": rule.key,
        "operator": rule.operator,
        **({"values": list(rule.values)} if rule.values else {}),
    }


def _toleration(toleration: Toleration) -> Manifest:
    fields = {
        "key": toleration.key,
        "operator": "Exists" if toleration.value is None else "Equal",
        "value": toleration.value or None,
        "effect": toleration.effect,
        "tolerationSeconds": toleration.seconds,
    }
    return {field: value for field, value in fields.items() if value is not None}
