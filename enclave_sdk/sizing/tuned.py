"""The file of measured sizes that `enclave tune` writes, and how it joins what the program says."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from enclave_sdk.model import Blueprint, EnclaveError, Expansion, Problem, Resources
from enclave_sdk.model.base import Model, problems_in
from enclave_sdk.model.quantities import Cpu, Size, parse_quantity, to_bytes
from enclave_sdk.sizing.derive import overrides_by_instance, stated

FORMAT = 1

_MOST_BYTES = 16 * 2**20
_MOST_LISTED = 5
_NEW_FILE = f"""\
# Sizes from `enclave tune`, which `enclave up` and `pulumi up` use. Edit or delete any of them.
# A request that the program gives wins. A memory_limit here only raises one that the program gives.
format = {FORMAT}
"""
_REMEDY = "Correct the file, or delete it and run `enclave tune` again."


class TunedSize(Model):
    cpu: Cpu | None = None
    memory: Size | None = None
    memory_limit: Size | None = None
    killed_at: Size | None = None
    """The size at which it ran out of memory, which keeps later tuning from going back there."""


class _File(Model):
    format: Literal[1]
    services: Mapping[str, TunedSize] = Field(default_factory=dict)


def tuned_path(folder: Path, enclave: str) -> Path:
    return folder / f"{enclave}.tuned.toml"


def with_tuned_file(blueprint: Blueprint, folder: Path) -> Blueprint:
    """Pointing at its file in the program's `folder`, if there is one and the program names no other."""
    path = folder / blueprint.tuned if blueprint.tuned else tuned_path(folder, blueprint.name)
    return blueprint.replace(tuned=path.absolute()) if blueprint.tuned or path.exists() else blueprint


def read_tuned(path: Path) -> Mapping[str, TunedSize]:
    """By service."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise EnclaveError.of(str(path), "It is larger than 16 MiB.", _REMEDY)
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(content.get("format"), int) and content["format"] > FORMAT:
            raise EnclaveError.of(str(path), "A later release wrote this file.", "Upgrade enclave-sdk.")
        return _File.model_validate(content).services
    except OSError as error:
        raise EnclaveError.of(str(path), f"It cannot be read: {error.strerror}.", _REMEDY) from None
    except UnicodeError:
        raise EnclaveError.of(str(path), "It is not UTF-8 text.", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        remedy = f'Sizes go in quotes, as in memory = "512Mi". {_REMEDY}'
        raise EnclaveError.of(str(path), f"It is not TOML: {error}.", remedy) from None
    except ValidationError as error:
        problems = problems_in(error, fields=_File.model_fields)
        raise EnclaveError(*(Problem(f"{path}: {field}", *rest) for field, *rest in problems)) from None


def write_tuned(path: Path, edits: Mapping[str, Mapping[str, str]]) -> None:
    """Set figures by service and field. All else in the file stays, comments too."""
    import tomlkit

    try:
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else _NEW_FILE)
        services = document.setdefault("services", tomlkit.table(is_super_table=True))
        for service, figures in edits.items():
            if service in services:
                services[service].update(figures)
            elif figures:
                services[service] = dict(figures)
        target = path.resolve()
        draft = target.with_name(f".{target.name}.new")
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")
        draft.replace(target)
    except OSError as error:
        raise EnclaveError.of(str(path), f"It cannot be written: {error.strerror}.") from None


def apply_tuned(expansion: Expansion, path: Path | None) -> Expansion:
    """With the file's sizes among the overrides, and notices that say what became of them."""
    if path is None:
        return expansion
    if not path.exists():
        return replace(
            expansion, notices=[*expansion.notices, f"{path} does not exist, so nothing is tuned."]
        )
    tuned, enclave = read_tuned(path), expansion.enclave
    layout = enclave.layout()
    given = overrides_by_instance(enclave, layout)
    conflicts: list[str]
    overrides, conflicts, used = dict(enclave.overrides), [], 0
    for name in (name for name in tuned if name in layout.by_name):
        figures: dict[str, str] = {}
        # Unchecked, as sizing reports figures that do not go together.
        own = Resources.model_construct(**stated(layout.by_name[name].service, given[name]))
        conflicts += (f"{name} {said}" for said in _reconcile(own, tuned[name], figures))
        if figures:
            overrides[name] = overrides.get(name, Resources()).replace(**figures)
            used += 1
    notices = [f"{path.name} sizes {used} of {len(layout.instances)} services, from `enclave tune`."]
    if gone := [name for name in tuned if name not in layout.by_name]:
        notices.append(f"{path.name} also names services that do not exist: {_some(gone, ', ')}.")
    if conflicts:
        notices.append(f"{path.name} and the program differ: {_some(conflicts, '; ')}.")
    # Not validated again: each name is an instance's, and a large enclave would take twice the time.
    enclave = enclave.model_copy(update={"overrides": overrides})
    return replace(expansion, enclave=enclave, notices=[*expansion.notices, *notices])


def _reconcile(own: Resources, tuned: TunedSize, figures: dict[str, str]) -> Iterator[str]:
    """Fills in `figures`, and tells of each disagreement."""
    limits = {
        "cpu": own.cpu_limit,
        "memory": own.memory_limit or (own.memory if own.dedicated_cpus else None),
    }
    had = limits["memory"]
    if tuned.memory_limit and had and to_bytes(tuned.memory_limit) > to_bytes(had):
        figures["memory_limit"] = limits["memory"] = tuned.memory_limit
        if own.memory == had:  # They stay equal, or the pod would no longer be Guaranteed.
            figures["memory"] = tuned.memory_limit
        yield f"gets the file's memory_limit of {tuned.memory_limit}, not the program's {had}"
    elif tuned.memory_limit and not had:
        yield "gets no memory_limit, as the program gives none to raise"
    for field, limit in limits.items():
        wanted, given = getattr(tuned, field), getattr(own, field)
        if not wanted or field in figures:
            continue
        if given or own.dedicated_cpus:
            if not given or parse_quantity(given) != parse_quantity(wanted):
                yield f"keeps the program's {field}{f' of {given}' if given else ''}, not the file's {wanted}"
        elif limit and parse_quantity(wanted) > parse_quantity(limit):
            figures[field] = str(limit)
            yield f"gets {field} up to the program's limit of {limit}, not the file's {wanted}"
        else:
            figures[field] = wanted


def _some(items: list[str], between: str) -> str:
    more = len(items) - _MOST_LISTED
    return between.join(items[:_MOST_LISTED]) + (f"{between}and {more} more" if more > 0 else "")
