"""Small pieces of the planner's sentences."""

from collections import defaultdict
from collections.abc import Iterable

from enclave_sdk.model import Problem
from enclave_sdk.placement.pods import Pod


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Iterable[str], shown: int = 3) -> str:
    """Such as "a", "a and b" or "a, b, c and 4 more"."""
    listed = list(dict.fromkeys(names))
    if len(listed) > shown + 1:
        listed[shown:] = [f"{len(listed) - shown} more"]
    return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))


def once_each(findings: Iterable[tuple[Pod, str, str]]) -> list[Problem]:
    """One problem for each message and remedy, however many pods have it."""
    alike: dict[tuple[str, str], list[Pod]] = defaultdict(list)
    for pod, message, remedy in findings:
        alike[message, remedy].append(pod)
    return [Problem(some_of((pod.field for pod in pods), 2), *text) for text, pods in alike.items()]
