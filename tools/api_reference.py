"""Writes docs/api.md from the source: `uv run python -m tools.api_reference`."""

import importlib
import re
from collections.abc import Iterator
from pathlib import Path

import griffe

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "api.md"
_PUBLIC = ("enclave_sdk", "enclave_sdk.ethereum")
_HOMES = ("model", "stack.program", "stack.api", "operate", "stack.component")
_PREFACE = """\
# API reference

Generated from the source by `uv run python -m tools.api_reference`.

| Type | Accepts |
|---|---|
| `Text` | Text with references in it, a number, a `Secret` or an Output |
| `Content` | Text, bytes, a `Path`, a `Template`, a `Folder`, a `Secret` or an Output |
| `Storage` | A size, a `Volume` or a `Scratch` |
| `Sizing` | A [stock size](sizing.md#stock-sizes) or a `Profile` |
| `Cpu`, `Size` | Kubernetes quantities, such as `0.5` or `"500m"`, and `"2Gi"` |
| `Name` and the like | Text that Kubernetes allows in that place |"""


def reference() -> str:
    package = griffe.load("enclave_sdk", search_paths=[ROOT])
    lines = [_PREFACE]
    for public in _PUBLIC:
        lines += ["", f"## `{public}`"]
        homes = [package[home] for home in _HOMES] if public == "enclave_sdk" else [package["ethereum"]]
        for name in sorted(importlib.import_module(public).__all__, key=str.lower):
            found = next(home[name] for home in homes if name in (home.exports or ()))
            lines += _entry(name, found.final_target if found.is_alias else found)
    lines += ["", "## Shared fields"]
    lines += _entry("PodSettings", package["model.settings.PodSettings"])
    return "\n".join(lines) + "\n"


def _entry(name: str, item: griffe.Object) -> Iterator[str]:
    yield from ("", f"### {name}")
    if isinstance(item, griffe.Function):
        yield from ("", f"`{_signature(item)}`")
    if item.docstring:
        yield from ("", item.docstring.value)
    if not isinstance(item, griffe.Class):
        return
    if bases := [base.name for base in item.resolved_bases if base.name not in ("Model", "Reference")]:
        yield from ("", f"Has the fields of {' and '.join(f'`{base}`' for base in bases if base[0] != '_')}.")
    members = [each for each in item.members.values() if not each.is_alias and not each.name.startswith("_")]
    if (
        "Model" not in {base.name for base in item.mro()}
        and "__init__" in item.members
        and "dataclass" not in item.labels
    ):
        yield from ("", f"`{name}{_signature(item['__init__']).removeprefix('__init__')}`")
    if fields := [each for each in members if isinstance(each, griffe.Attribute) and each.annotation]:
        yield from ("", "| Field | Type | Default | |", "|---|---|---|---|")
        yield from (
            _row(f"`{each.name}`", _type(each.annotation), _default(each), _said(each)) for each in fields
        )
    if methods := [each for each in members if isinstance(each, griffe.Function)]:
        yield from ("", "| Method | |", "|---|---|")
        yield from (_row(f"`{_signature(each)}`", _said(each)) for each in methods)


def _signature(function: griffe.Function) -> str:
    stars = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}
    parameters: list[str] = []
    for each in function.parameters:
        if each.kind is griffe.ParameterKind.keyword_only and not any(p.startswith("*") for p in parameters):
            parameters.append("*")
        if each.kind in stars:
            parameters.append(stars[each.kind] + each.name)
        elif each.name not in ("self", "cls"):
            parameters.append(each.name if each.default is None else f"{each.name}={each.default}")
    return f"{function.name}({', '.join(parameters)})" + (
        f" -> {function.returns}" if function.returns else ""
    )


def _type(annotation: object) -> str:
    plain = re.sub(r"Annotated\[(.*?), \w+\([^)]*\)\]", r"\1", str(annotation))
    return f"`{plain.replace('Many[', 'Sequence[')}`"


def _default(field: griffe.Attribute) -> str:
    value = field.value
    if isinstance(value, griffe.ExprCall) and str(value.function) in ("Field", "field"):
        given = {each.name: each.value for each in value.arguments if isinstance(each, griffe.ExprKeyword)}
        value = f"{given['default_factory']}()" if "default_factory" in given else given.get("default")
    return f"`{value}`" if value is not None and "class-attribute" in field.labels else ""


def _said(item: griffe.Object) -> str:
    return " ".join(item.docstring.value.split()) if item.docstring else ""


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(reference())
