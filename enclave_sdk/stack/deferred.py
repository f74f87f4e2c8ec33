"""Pulumi Outputs inside a blueprint: finding them, and putting their values in their place."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from enclave_sdk.model import Secret
from enclave_sdk.model.base import Model
from enclave_sdk.model.values import is_deferred

_T = TypeVar("_T")


def substitute(value: _T, replacement: Callable[[Any], object]) -> _T:
    """`value` with each Output replaced. What holds none is returned as it is."""
    done: dict[int, Any] = {}

    def visit(item: Any) -> Any:
        if isinstance(item, str | int | bytes) or item is None:
            return item
        # An object that is used twice must still be one object afterwards.
        if id(item) not in done:
            done[id(item)] = rebuild(item)
        return done[id(item)]

    def rebuild(item: Any) -> Any:
        if is_deferred(item):
            return replacement(item)
        if isinstance(item, Secret):
            inner = visit(item.value)
            return item if inner is item.value else inner if isinstance(inner, Secret) else Secret(inner)
        if isinstance(item, Model):
            changes = changed({field: getattr(item, field) for field in item.model_fields_set})
            return item.replace(**changes) if changes else item
        if isinstance(item, Mapping):
            return {**item, **changes} if (changes := changed(item)) else item
        if isinstance(item, list | tuple) and (changes := changed(dict(enumerate(item)))):
            return [changes.get(index, each) for index, each in enumerate(item)]
        return item

    def changed(items: Mapping[Any, Any]) -> dict[Any, Any]:
        return {key: new for key, old in items.items() if (new := visit(old)) is not old}

    result: _T = visit(value)
    return result


def outputs_in(value: object) -> list[Any]:
    found: list[Any] = []

    def note(output: Any) -> Any:
        found.append(output)
        return output

    substitute(value, note)
    return found
