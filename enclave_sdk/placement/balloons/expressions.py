"""The plugin's match expressions, evaluated as it evaluates them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from enclave_sdk.model.base import suggest
from enclave_sdk.model.errors import Problem

Facts = Mapping[str, str]
"""What the plugin can read of one container, by key."""

_NEGATIONS = {
    "NotEqual": "Equals",
    "NotIn": "In",
    "NotExist": "Exists",
    "MatchesNot": "Matches",
    "MatchesNone": "MatchesAny",
}
_OPERATORS = {*_NEGATIONS, *_NEGATIONS.values(), "AlwaysTrue"}
_VALUE_COUNTS = {"Equals": 1, "Matches": 1, "Exists": 0, "AlwaysTrue": 0}
_KEY = re.compile(r"/*(pod/)*(id|uid|name|namespace|qosclass|(labels|tags)/.+)")
_OWN_SEPARATORS = re.compile(r":([^a-zA-Z0-9/.])([^a-zA-Z0-9/.])(.+)")


class Expression(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        values = (*self.values[:3], "...") if len(self.values) > 4 else self.values
        return f"{self.key} {self.operator} {','.join(values)}".rstrip()

    def split(self) -> tuple[list[str], str]:
        """The keys that a joint key is made of, and what joins their values."""
        if own := _OWN_SEPARATORS.fullmatch(self.key):
            return own[3].split(own[1]), own[2]
        return self.key.removeprefix(":").split(":") if self.key.startswith(":") else [self.key], ":"

    def holds(self, facts: Facts) -> bool:
        if self.operator == "AlwaysTrue":
            return True
        keys, separator = self.split()
        value = separator.join(facts.get(key, "") for key in keys)
        operator = _NEGATIONS.get(self.operator, self.operator)
        if not any(key in facts for key in keys):
            found = False
        elif operator == "Exists":
            found = True
        elif operator in ("Equals", "In"):
            found = value in self.values or ("*" in self.values and self.operator != "NotEqual")
        else:
            found = matches_any(value, self.values)
        return found != (self.operator in _NEGATIONS)

    def problems(self, field: str) -> Iterator[Problem]:
        """What makes the plugin reject the whole policy."""
        for key in self.split()[0]:
            if not _KEY.fullmatch(key):
                remedy = "Use name, namespace, qosclass, pod/name or pod/labels/KEY."
                yield Problem(field, f"The plugin knows no key {key!r}.", remedy)
        wanted = _VALUE_COUNTS.get(_NEGATIONS.get(self.operator, self.operator))
        if self.operator not in _OPERATORS:
            yield Problem(
                field, f"There is no operator {self.operator!r}.", suggest(self.operator, _OPERATORS)
            )
        elif wanted not in (None, len(self.values)):
            takes = "exactly one value" if wanted else "no values"
            yield Problem(field, f"{self.operator} takes {takes}.", "Change the values, or the operator.")


def matches_any(text: str, patterns: Iterable[str]) -> bool:
    """By Go's globs, in which ^ negates a class and ! does not. No name or label value holds a "!"."""
    globs = (re.sub(r"\\(.)", r"[\1]", each.replace("[!", "[").replace("[^", "[!")) for each in patterns)
    return any(fnmatchcase(text, glob) for glob in globs)
