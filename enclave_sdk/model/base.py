"""The frozen base of everything that users write, and how its mistakes are reported."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, GetPydanticSchema, ValidationError
from pydantic_core import core_schema

from enclave_sdk.model.errors import EnclaveError, Problem

_T = TypeVar("_T")
# Any sequence to a type checker, and a tuple once validated.
if TYPE_CHECKING:
    Many = Sequence
else:
    Many = tuple[_T, ...]

_gathered: ContextVar[list[Problem] | None] = ContextVar("gathered problems", default=None)


class Invalid(ValueError):
    """Carries problems out of a pydantic validator, which knows the path to the field."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems


def invalid(message: str, remedy: str) -> Invalid:
    return Invalid(Problem("", message, remedy))


def checked(check: Callable[[Any], object]) -> GetPydanticSchema:
    """Validate a field by `check` alone: one clear message, where a union would give one per member."""
    return GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(check))


def suggest(word: str, choices: Iterable[str]) -> str:
    """A remedy for a misspelt `word`: the nearest choice, or else the first few."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"Did you mean {close[0]!r}?"
    if not known:
        return "There is none to choose from; add it, or remove this."
    return f"Choose from: {', '.join(known[:30])}{', ...' if len(known) > 30 else ''}."


def problems_in(error: ValidationError, root: str = "", fields: Iterable[str] = ()) -> Iterator[Problem]:
    """Pydantic's findings in our words. Values are left out, because one may be a secret."""
    for finding in error.errors(include_url=False, include_input=False):
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in finding["loc"])
        path = (root + "".join(steps)).removesuffix(".[key]").lstrip(".")
        cause = finding.get("ctx", {}).get("error")
        if isinstance(cause, Invalid):
            for problem in cause.problems:
                yield problem._replace(field=f"{path}.{problem.field}".strip("."))
        elif finding["type"] == "extra_forbidden":
            known = list(fields) if len(finding["loc"]) == 1 else []
            remedy = suggest(str(finding["loc"][-1]), known) if known else "Remove it, or fix its spelling."
            yield Problem(path, "There is no such field.", remedy)
        elif finding["type"] == "missing":
            yield Problem(path, "This field is required.", "Give it a value.")
        elif finding["type"] == "tuple_type":
            yield Problem(path, "This must be a list.", "Put each item in square brackets: [a, b].")
        else:
            yield Problem(path, finding["msg"].removeprefix("Value error, ").rstrip(".") + ".")


@contextmanager
def gathering_problems() -> Iterator[None]:
    """Let constructors carry on past mistakes, and raise them all together at the end."""
    problems: list[Problem] = []
    token = _gathered.set(problems)
    try:
        yield
    except EnclaveError as error:
        problems += error.problems
    except Exception:
        # After a mistake, a crash is most likely its consequence.
        if not problems:
            raise
    finally:
        _gathered.reset(token)
    EnclaveError.raise_any(problems)


class Model(BaseModel):
    """A frozen object whose constructor raises one `EnclaveError` for all its mistakes."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        arbitrary_types_allowed=True,
        defer_build=True,
        hide_input_in_errors=True,
    )

    if not TYPE_CHECKING:

        def __init__(self, /, **fields: Any) -> None:
            try:
                super().__init__(**fields)
            except ValidationError as error:
                self._report(error, fields)

        # Keeps pydantic from routing nested dicts through here, which would lose their paths.
        __init__.__pydantic_base_init__ = True

    def _problems(self) -> Iterable[Problem]:
        """Mistakes that involve several fields. Each problem's field is relative to this object."""
        return ()

    def model_post_init(self, _context: Any, /) -> None:
        if problems := tuple(self._problems()):
            raise Invalid(*problems)

    def _report(self, error: ValidationError, fields: dict[str, Any]) -> None:
        kind, name = type(self), fields.get("name")
        root = f"{kind.__name__}({name!r})" if isinstance(name, str) else kind.__name__
        problems = list(problems_in(error, root, kind.model_fields))
        if paths := [finding["loc"] for finding in error.errors() if finding["loc"]]:
            problems += self._salvage(fields, paths, root)
        gathered = _gathered.get()
        if gathered is None:
            raise EnclaveError(*problems) from None
        gathered += problems

    def _salvage(self, fields: dict[str, Any], wrong: list[tuple[Any, ...]], root: str) -> list[Problem]:
        """Become the object that the sound fields describe, so that further mistakes can be found."""
        sound = dict(fields)
        for field, *inner in wrong:
            if inner and isinstance(sound.get(field), dict):
                sound[field] = {key: value for key, value in sound[field].items() if key != inner[0]}
            elif field in ("name", "image") and field in type(self).model_fields:
                sound[field] = "unknown"
            else:
                sound.pop(field, None)
        further: list[Problem] = []
        try:
            BaseModel.__init__(self, **sound)
        except ValidationError as error:
            if any(finding["loc"] for finding in error.errors()):
                known = type(self).model_fields.items()
                defaults = {name: field.get_default(call_default_factory=True) for name, field in known}
                self.__setstate__({"__dict__": defaults | fields})
            else:
                further += problems_in(error, root)
        if isinstance(fields.get("name"), str):
            self.__dict__["name"] = fields["name"]
        return further

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return type(self)(**{field: getattr(self, field) for field in self.model_fields_set} | changes)
