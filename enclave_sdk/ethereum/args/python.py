"""A devnet as the Python program that makes it, laid out as `ruff format` would."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len

from enclave_sdk import ethereum
from enclave_sdk.ethereum import ETHER, NEVER, Devnet
from enclave_sdk.model import POD_IP
from enclave_sdk.model.base import Model

_WIDTH = 110
_INDENT = " " * 4


class _Group(NamedTuple):
    """Brackets around items, each with what stands before it."""

    opening: str
    items: "list[tuple[str, str | _Group]]"
    closing: str


def as_python(devnet: Devnet) -> str:
    """Only what was stated is written. The notices become comments."""
    writer = _Writer({"enclave_sdk": {"deploy"}})
    call = _lines("devnet = ", writer.call(Devnet, devnet, skip=("notices", "origin")), "", "")
    comments = [line for notice in devnet.notices for line in _comment(notice)]
    imports = []
    for module, names in sorted(writer.imports.items(), key=lambda item: (item[0] != "pathlib", item[0])):
        ordered = sorted(names, key=lambda name: (not name.isupper(), name.islower(), name.lower()))
        line = f"from {module} import {', '.join(ordered)}"
        tall = [f"from {module} import (", *(f"{_INDENT}{name}," for name in ordered), ")"]
        imports += [line] if len(line) <= _WIDTH else tall
        imports += [""] * (module == "pathlib")
    return "\n".join([*imports, "", *comments, *call, "deploy(devnet)", ""])


def _comment(text: str) -> list[str]:
    printable = "".join(char if char.isprintable() else " " for char in text)
    return textwrap.wrap(printable, _WIDTH, initial_indent="# Notice: ", subsequent_indent="#   ")


@dataclass
class _Writer:
    imports: dict[str, set[str]] = field(default_factory=dict)

    def name(self, name: str, module: str = "") -> str:
        home = module or ("enclave_sdk.ethereum" if hasattr(ethereum, name) else "enclave_sdk")
        self.imports.setdefault(home, set()).add(name)
        return name

    def call(self, kind: type[Model], model: Model, skip: tuple[str, ...] = ()) -> _Group:
        # The most particular fields first.
        declared = [
            "name",
            "client",
            *(name for base in kind.__mro__ for name in vars(base).get("__annotations__", ())),
        ]
        stated = [
            name for name in dict.fromkeys([*declared, *kind.model_fields]) if name in model.model_fields_set
        ]
        items = [
            ("" if name == "client" else f"{name}=", self.value(getattr(model, name)))
            for name in stated
            if name not in skip
        ]
        return _Group(f"{self.name(kind.__name__)}(", items, ")")

    def value(self, value: object) -> "str | _Group":
        match value:
            case Model():
                return self.call(type(value), value)
            case Mapping():
                return _Group(
                    "{", [(f"{self.value(key)}: ", self.value(item)) for key, item in value.items()], "}"
                )
            case list() | tuple():
                return _Group("[", [("", self.value(item)) for item in value], "]")
            case Path():
                return _Group(f"{self.name('Path', 'pathlib')}(", [("", _quoted(str(value)))], ")")
            case str() if POD_IP in value:
                text = value.replace("{", "{{").replace("}", "}}")
                return f"f{_quoted(text.replace(POD_IP, '{' + self.name('POD_IP') + '}'))}"
            case str():
                return _quoted(value)
            case int() if value == NEVER:
                return self.name("NEVER")
            case int() if value and value % ETHER == 0:
                return f"{value // ETHER:_} * {self.name('ETHER')}"
            case int() if value and value % 10_000 == 0:
                return f"{value:_}"
        return repr(value).replace("e+", "e")


def _quoted(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    escaped = (f"\\{char}" if char == quote else repr(char)[1:-1] for char in text)
    return f"{quote}{''.join(escaped)}{quote}"


def _flat(part: "str | _Group") -> str:
    if isinstance(part, str):
        return part
    return f"{part.opening}{', '.join(before + _flat(item) for before, item in part.items)}{part.closing}"


def _lines(before: str, part: "str | _Group", after: str, indent: str) -> list[str]:
    line = f"{indent}{before}{_flat(part)}{after}"
    if isinstance(part, str) or not part.items or cell_len(line) <= _WIDTH:
        return [line]
    inner = [row for label, item in part.items for row in _lines(label, item, ",", indent + _INDENT)]
    return [f"{indent}{before}{part.opening}", *inner, f"{indent}{part.closing}{after}"]
