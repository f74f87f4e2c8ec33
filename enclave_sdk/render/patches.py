"""The user's patches, merged into rendered objects."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from enclave_sdk.model import EnclaveError, Patch, Problem
from enclave_sdk.model.labels import PREFIX, Manifest

# The key that identifies an item, in the lists whose items Kubernetes does not identify by name.
_ITEM_KEYS = {"volumeMounts": ("mountPath",), "ports": ("containerPort", "port", "name")}


def merge(base: Any, change: Any, field: str = "") -> Any:
    """`base` with `change` merged in. Neither is altered."""
    if base and (isinstance(base, dict), isinstance(base, list)) != (
        isinstance(change, Mapping),
        isinstance(change, list | tuple),
    ):
        shape = "a mapping" if isinstance(base, dict) else "a list" if isinstance(base, list) else "one value"
        raise EnclaveError.of("", f"`{field}` must be {shape}.", "`enclave render` shows the object's shape.")
    if isinstance(change, Mapping):
        result = dict(base) if isinstance(base, dict) else {}
        for key, value in change.items():
            if value is None:
                result.pop(key, None)
            else:
                result[key] = merge(result.get(key), value, key)
        return result
    if not isinstance(change, list | tuple):
        return change
    for key in _ITEM_KEYS.get(field, ("name",)):
        if base and change and all(isinstance(item, Mapping) and key in item for item in (*base, *change)):
            changes = {(item[key], item.get("protocol", "TCP")): item for item in change}
            kept = [merge(item, changes.pop((item[key], item.get("protocol", "TCP")), {})) for item in base]
            return kept + [merge(None, item) for item in changes.values()]
    return [merge(None, item) for item in change]


class Patcher:
    """Applies patches, and knows afterwards which of them matched nothing."""

    def __init__(self) -> None:
        self._matched: dict[int, bool] = {}
        self._patches: dict[int, Patch] = {}
        self._problems: list[Problem] = []

    def apply(self, patches: Iterable[Patch], manifests: list[Manifest]) -> list[Manifest]:
        for patch in patches:
            self._patches[id(patch)] = patch
            self._matched.setdefault(id(patch), False)
            manifests = [self._patched(patch, manifest) for manifest in manifests]
        return manifests

    def problems(self) -> Iterator[Problem]:
        yield from self._problems
        for key, patch in self._patches.items():
            if not self._matched[key]:
                yield Problem(
                    _field(patch), "It matches no object.", "`enclave render` lists kinds and names."
                )

    def _patched(self, patch: Patch, manifest: Manifest) -> Manifest:
        if manifest["kind"] != patch.kind or not fnmatchcase(manifest["metadata"]["name"], patch.name):
            return manifest
        self._matched[id(patch)] = True
        try:
            patched: Manifest = merge(manifest, patch.merge)
        except EnclaveError as error:
            self._problems.append(error.problems[0]._replace(field=_field(patch)))
            return manifest
        if _essentials(patched) != _essentials(manifest):
            message = "It changes a name, a namespace, a selector, the replicas or one of the SDK's labels."
            self._problems.append(Problem(_field(patch), message, "Leave those out; use a pair for copies."))
            return manifest
        return patched


def _field(patch: Patch) -> str:
    return f"Patch(kind={patch.kind!r}, name={patch.name!r})"


def _essentials(manifest: Manifest) -> list[object]:
    """What the SDK finds its objects by, and what keeps a service to one copy."""
    metadata, spec = manifest.get("metadata", {}), manifest.get("spec", {})
    own_labels = [
        {key: value for key, value in part.get("labels", {}).items() if key.startswith(PREFIX)}
        for part in (metadata, spec.get("template", {}).get("metadata", {}))
    ]
    at_most_one = spec.get("replicas") in (0, 1)
    single = [at_most_one, spec.get("selector")] if manifest.get("kind") == "StatefulSet" else []
    return [manifest.get("kind"), metadata.get("name"), metadata.get("namespace"), own_labels, single]
