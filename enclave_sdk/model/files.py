"""What can be mounted in a container as a file or a folder."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, PrivateAttr

from enclave_sdk.model.base import Model, checked, invalid, suggest
from enclave_sdk.model.errors import EnclaveError, Problem
from enclave_sdk.model.names import Name
from enclave_sdk.model.quantities import MIB
from enclave_sdk.model.values import Deferred, Secret, check_intact, is_deferred

if TYPE_CHECKING:
    import jinja2

MAX_FILE_BYTES = 32 * MIB
TOO_LARGE = f"Keep it under {MAX_FILE_BYTES // MIB} MiB, put it in the image, or fetch it in an init step."
TEMPLATE_GLOBALS = frozenset({"enclave", "service", "pair", "index"})


@cache
def _jinja() -> "jinja2.Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    return ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)


@lru_cache(maxsize=256)
def compile_template(text: str) -> "jinja2.Template":
    return _jinja().from_string(text)


class Template(Model):
    """A Jinja2 config file. It sees `enclave`, `service`, `pair`, `index` and its own `variables`."""

    text: str
    variables: Mapping[str, Any] = Field(default_factory=dict)
    """Plain data, references, secrets or Outputs. A secret among them makes the whole file secret."""

    @classmethod
    def load(cls, path: str | Path, /, **variables: Any) -> "Template":
        """The template in a local file."""
        return cls(text=Path(path).read_text(encoding="utf-8-sig"), variables=variables)

    def _problems(self) -> Iterator[Problem]:
        from jinja2 import TemplateSyntaxError, meta

        for text in (self.text, *self.variables.values()):
            if isinstance(text, str):
                check_intact(text)
        try:
            used = meta.find_undeclared_variables(_jinja().parse(self.text))
        except TemplateSyntaxError as error:
            yield Problem("text", f"Line {error.lineno}: {error.message}", "Correct the Jinja2 syntax.")
            return
        known = TEMPLATE_GLOBALS | self.variables.keys()
        for name in sorted(used - known):
            remedy = f"Add it to `variables`. {suggest(name, known)}"
            yield Problem("text", f"The template variable {name!r} is undefined.", remedy)


class Folder(Model):
    """Files that are costly to make: `plan` never makes them, and all services share one stored copy.

    Each pod gets its own writable copy at every start.
    """

    name: Name
    make: Callable[[], Mapping[str, bytes]]
    """Returns each file's content by its relative path."""
    fingerprint: str | None = Field(default=None, repr=False)
    """Changes whenever the content would. While it stays, a running enclave's copy is kept as it is."""
    secret: bool = False
    _home: Path = PrivateAttr(default_factory=Path.cwd)

    def files(self) -> Mapping[str, bytes]:
        """Call `make`, from the folder in which this was defined."""
        try:
            with chdir(self._home):
                files = self.make()
        except EnclaveError:
            raise
        except Exception as error:
            raise EnclaveError.of("", f"`make` failed: {type(error).__name__}: {error}") from error
        if not (isinstance(files, Mapping) and all(isinstance(each, bytes) for each in files.values())):
            raise EnclaveError.of(
                "", "`make` did not return bytes by path.", 'Return {"a/b.txt": text.encode()}.'
            )
        return files


def _content(value: object) -> object:
    data = value.value if isinstance(value, Secret) else value
    if isinstance(data, Path):
        if not data.exists():
            raise invalid(
                f"{data.resolve()} does not exist.", "Relative paths start at the program's folder."
            )
        value = data.resolve()
        size = sum(path.stat().st_size for path in (data, *data.rglob("*")) if path.is_file())
    elif isinstance(data, str | bytes):
        size = len(data)
        if isinstance(data, str):
            check_intact(data)
    elif isinstance(data, Template | Folder) or is_deferred(data):
        size = 0
    else:
        remedy = "Give text, bytes, a pathlib.Path, a Template, a Folder or a Secret."
        raise invalid(f"A {type(value).__name__} is not a file.", remedy)
    if size > MAX_FILE_BYTES:
        raise invalid(f"It has {size / MIB:.1f} MiB.", TOO_LARGE)
    return value


Content = Annotated[str | bytes | Path | Template | Folder | Secret | Deferred, checked(_content)]
