"""How a user's flags and pod settings are laid over ours, for clients and tools alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from enclave_sdk.model import Secret, Service
from enclave_sdk.model.settings import PodSettings

_POD_SETTINGS = set(PodSettings.model_fields)


def overridden(ours: Sequence[Any], theirs: Sequence[Any]) -> list[Any]:
    """`theirs`, after those of `ours` that they do not replace. Many programs refuse a flag given twice."""
    if not theirs:
        return list(ours)
    stated = {flag for arg in theirs if (flag := _flag(arg)).startswith("-")}
    return [*(arg for arg in ours if _flag(arg) not in stated), *theirs]


def _flag(arg: Any) -> str:
    text = arg.value if isinstance(arg, Secret) else arg
    return text.partition("=")[0] if isinstance(text, str) else ""


def take(flag: str, args: list[Any]) -> tuple[list[str], list[Any]]:
    """The values given for `flag`, and the other arguments."""
    values, others, words = [], [], iter(args)
    for word in words:
        if word == flag:
            values.append(str(next(words, "")))
        elif isinstance(word, str) and word.startswith(f"{flag}="):
            values.append(word.partition("=")[2])
        else:
            others.append(word)
    return values, others


def pod_settings(holder: PodSettings) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in holder.model_fields_set & _POD_SETTINGS}


def within(outer: dict[str, Any], service: Service) -> dict[str, Any]:
    """The settings that a service would get from a pair with `outer`."""
    merged: dict[str, Any] = {}
    for name, value in outer.items():
        own = getattr(service, name)
        if isinstance(value, Mapping):
            merged[name] = {**value, **own}
        else:
            merged[name] = (*value, *own) if isinstance(value, tuple) else own or value
    return merged
