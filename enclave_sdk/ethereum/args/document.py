"""YAML or JSON as a tree of text with line numbers. What a value means is left to the key that holds it."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import yaml

from enclave_sdk.ethereum.args.given import Place, Report
from enclave_sdk.model import EnclaveError

MAX_BYTES = 8 * 2**20
MAX_VALUES = 250_000
MAX_DEPTH = 32

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = {"", "~", "null", "Null", "NULL"}
_STR = "tag:yaml.org,2002:str"
# JSON writes an emoji as two escapes, which YAML refuses.
_SURROGATES = re.compile(r"(?<!\\)((?:\\\\)*)(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)
_SLIPS = {
    r"[ -]*\t": ("This line is indented with a tab.", "YAML needs spaces."),
    r"\s*```": ("This is a Markdown fence.", "Remove it."),
    r"(.*\s)?//": ("`//` does not start a comment.", "Use `#`."),
    r".*\xa0": ("This line has a no-break space in it.", "Type it again."),
}


class Node(NamedTuple):
    value: "str | list[Node] | dict[str, Node] | None"
    line: int
    bare: bool = False
    """Whether it is text with no quotes around it."""
    values: int = 1
    """This and the next two measure it with its aliases written out."""
    characters: int = 0
    depth: int = 0


def parse(text: str, report: Report, within: Place | None = None) -> Node:
    """`within` is the key whose value `text` is, if it is not a whole file."""
    if text.lstrip().startswith(("{", "[")):
        text = _SURROGATES.sub(lambda found: found[1] + str(json.loads(f'"{found[2]}"')), text).expandtabs(1)
    return _Parser(text, report, within).document()


class _Parser:
    """Works from PyYAML's events, since its loaders guess types, drop duplicates and have no limits."""

    def __init__(self, text: str, report: Report, within: Place | None) -> None:
        self.text, self.report, self.within = text, report, within
        self.events: Iterator[yaml.Event] = yaml.parse(text, _Loader)
        self.anchors: dict[str, Node] = {}
        self.path = within.path if within else ""
        self.count = 0

    def document(self) -> Node:
        try:
            starts = (event for event in self.events if isinstance(event, yaml.DocumentStartEvent))
            roots = (self._node(next(self.events), self.path, 0) for _ in starts)
            filled = (root for root in roots if root.value is not None)
            first, second = next(filled, Node(None, 1)), next(filled, None)
        except yaml.MarkedYAMLError as error:
            self._syntax(error)
        except yaml.YAMLError:
            self._stop("", 0, "It holds control characters.", "Save it as plain UTF-8 text.")
        if second:
            self._stop("", second.line, "A second document starts here.", "Keep one network in a file.")
        return first

    def _node(self, event: yaml.Event, path: str, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent) and event.start_mark
        line = self.within.line if self.within else event.start_mark.line + 1
        self.path, self.count = path, self.count + 1
        self._check_size(Node(None, line, values=self.count // 2, depth=depth), path)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                remedy = f"Mark an earlier value with &{event.anchor}, or put this text in quotes."
                self._stop(path, line, f"The alias *{event.anchor} stands for nothing.", remedy)
            return self.anchors[event.anchor]._replace(line=line)
        if (tag := getattr(event, "tag", None)) not in (None, _STR):
            self._stop(path, line, f"The YAML tag {tag} is not supported.", "Remove it, or use quotes.")
        if isinstance(event, yaml.ScalarEvent):
            bare = not event.style and not tag
            node = Node(
                None if bare and event.value in _NULLS else event.value, line, bare, 1, len(event.value)
            )
        else:
            collect = self._list if isinstance(event, yaml.SequenceStartEvent) else self._mapping
            node = self._measured(collect(path, depth + 1), line)
            self._check_size(node, path)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def _until_end(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _list(self, path: str, depth: int) -> list[Node]:
        return [self._node(event, f"{path}[{n}]", depth) for n, event in enumerate(self._until_end())]

    def _mapping(self, path: str, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        for event in self._until_end():
            key = self._node(event, path, depth)
            if not isinstance(key.value, str):
                self._stop(
                    path, key.line, "A key must be text.", "If the braces are text, put them in quotes."
                )
            inner = f"{path}.{key.value[:100]}".lstrip(".")
            self.path = inner
            value = self._node(next(self.events), inner, depth)._replace(line=key.line)
            if key.value in entries:
                message = f"This key is on line {entries[key.value].line} too."
                self.report.problem(
                    Place(inner, key.line), message, "Keep one, or start a new item with `-`."
                )
            entries[key.value] = value
        if merge := entries.pop("<<", None):
            for source in merge.value if isinstance(merge.value, list) else [merge]:
                if not isinstance(source.value, dict):
                    self._stop(path, merge.line, "`<<` merges only mappings.", "Give it an alias of one.")
                self.count += len(source.value)
                self._check_size(Node(None, merge.line, values=self.count // 2), path)
                entries.update({key: node for key, node in source.value.items() if key not in entries})
        return entries

    @staticmethod
    def _measured(value: list[Node] | dict[str, Node], line: int) -> Node:
        inner, keys = (value.values(), value.keys()) if isinstance(value, dict) else (value, ())
        return Node(
            value,
            line,
            values=1 + sum(node.values for node in inner),
            characters=sum(node.characters for node in inner) + sum(map(len, keys)),
            depth=1 + max((node.depth for node in inner), default=0),
        )

    def _check_size(self, node: Node, path: str) -> None:
        if node.depth > MAX_DEPTH:
            self._stop(path, node.line, f"It is nested more than {MAX_DEPTH} deep.", "Flatten it.")
        if node.values > MAX_VALUES or node.characters > MAX_BYTES:
            limit = f"{MAX_VALUES:,} values or {MAX_BYTES // 2**20} MiB"
            message = f"With its aliases written out, it is past the limit of {limit}."
            self._stop(path, node.line, message, "Use `count` for like participants, or write Python.")

    def _syntax(self, error: yaml.MarkedYAMLError) -> NoReturn:
        row = error.problem_mark.line if error.problem_mark else 0
        line = self.within.line if self.within else row + 1
        # A slip often shows only a line or two later.
        rows = self.text.split("\n", row + 1)
        for back, text in enumerate(reversed(rows[max(row - 2, 0) : row + 1])):
            for pattern, (message, remedy) in _SLIPS.items():
                if re.match(pattern, text):
                    path = "" if "//" in self.path else self.path
                    self._stop(path, line if self.within else line - back, message, remedy)
        remedy = "Check the indentation, quotes and brackets here and on the line before."
        self._stop(self.path, line, f"It is not valid YAML or JSON: {error.problem}.", remedy)

    def _stop(self, path: str, line: int, message: str, remedy: str) -> NoReturn:
        self.report.problem(Place(path, line), message, remedy)
        raise EnclaveError(*self.report.problems) from None
