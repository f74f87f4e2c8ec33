"""Talking to the person at the terminal. Results go to standard output, and the rest to standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.text import printable

_LOG_SECONDS = 5


def console(*, stderr: bool = False) -> Console:
    # No markup, so that users' text stays text.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Aligned lines that are never cut or wrapped, so that grep and awk can read them."""
    cells = [[title.upper() for title in titles], *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def confirm(question: str) -> None:
    """Return only if the answer is yes."""
    if not sys.stdin.isatty():
        raise EnclaveError.of("", f"{question} There is no terminal to ask on.", "Pass --yes.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise EnclaveError.of("", "Nothing was changed.")


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A spinner on a terminal. In a log, a line for each stage, and one now and then within it."""
    terminal = console(stderr=True)
    if terminal.is_terminal:
        with terminal.status("") as status:
            yield lambda text: status.update(Text(text))
        return
    stage, shown, due = "", "", 0.0

    def log(text: str) -> None:
        nonlocal stage, shown, due
        if text.partition(":")[0] != stage or (text != shown and time.monotonic() > due):
            stage, shown, due = text.partition(":")[0], text, time.monotonic() + _LOG_SECONDS
            note(text)

    yield log
