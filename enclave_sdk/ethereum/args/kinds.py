"""The kinds of value that a key can hold. Each reads itself, and describes itself as JSON Schema."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from enclave_sdk.ethereum.args.document import Node, parse
from enclave_sdk.ethereum.args.given import Given, Place, Report
from enclave_sdk.model.base import Invalid, invalid, suggest

Schema = dict[str, Any]

_DECIMAL = r"(0|[1-9][0-9_]{0,99})(\.[0-9]{1,99})?([eE][-+]?[0-9]{1,2})?"
_NUMBER = rf"^\s*({_DECIMAL}|0x[0-9a-fA-F]{{1,64}})\s*$"
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# Empty text and [] also stand for an empty mapping.
_MAPPING: Schema = {"type": ["object", "array", "string", "null"], "maxItems": 0, "maxLength": 0}


@dataclass
class Kind(ABC):
    _: KW_ONLY
    doc: str = ""

    def read(self, node: Node, path: str, report: Report) -> Given:
        given = Given(path, node.line)
        try:
            if node.value not in (None, ""):
                given.value = self._read(node, given, report)
        except Invalid as error:
            report.problem(given, *error.problems[0][1:])
            given.wrong = True
        return given

    def schema(self) -> Schema:
        return ({"description": self.doc} if self.doc else {}) | self._schema()

    @abstractmethod
    def _read(self, node: Node, given: Given, report: Report) -> Any: ...

    @abstractmethod
    def _schema(self) -> Schema: ...


def _text(node: Node, wanted: str) -> str:
    if not isinstance(node.value, str):
        found = "list" if isinstance(node.value, list) else "mapping"
        raise invalid(f"This is a {found}.", f"Give {wanted}.")
    return node.value


def _unfit(text: str, wanted: str, remedy: str = "") -> Invalid:
    if text == "None":
        remedy = "For the default, write null or remove the key."
    elif text.endswith(","):
        remedy = "Remove the comma."
    return invalid(f"{text[:70]!r} is not {wanted}.", remedy)


@dataclass
class Text(Kind):
    """Any text, exactly as it is written."""

    def _read(self, node: Node, given: Given, report: Report) -> str:
        return _text(node, "text, in quotes if it has a colon or brackets in it")

    def _schema(self) -> Schema:
        return {"type": ["string", "number", "boolean", "null"]}


@dataclass
class Word(Text):
    """A name, an address or a URL."""

    def _read(self, node: Node, given: Given, report: Report) -> str:
        text = _text(node, "one word").strip()
        if (node.bare and text == "None") or text.endswith(",") or re.search(r"[\s“”‘’]", text):  # noqa: RUF001
            raise _unfit(text, "a name", "Remove its spaces and curly quotes.")
        return text


@dataclass
class Flag(Kind):
    def _read(self, node: Node, given: Given, report: Report) -> bool:
        text = _text(node, "true or false")
        if (flag := _FLAGS.get(text.strip().lower())) is None:
            raise _unfit(text, "true or false", "Write one of the two.")
        return flag

    def _schema(self) -> Schema:
        spellings = [spell(word) for word in _FLAGS for spell in (str.lower, str.title, str.upper)]
        return {"anyOf": [{"type": ["boolean", "null"]}, {"type": "string", "pattern": _one_of(spellings)}]}


@dataclass
class Number(Kind):
    """Exact, and never negative."""

    _: KW_ONLY
    zero_is_default: bool = False
    fractions: bool = False

    def _read(self, node: Node, given: Given, report: Report) -> int | Decimal | None:
        wanted = "a number" if self.fractions else "a whole number"
        text = _text(node, wanted)
        if re.fullmatch(r"0[0-9]+", text):
            raise _unfit(text, "clearly decimal or octal", "Remove the leading zeros.")
        if not re.match(_NUMBER, text):
            raise _unfit(text, wanted, "Write 0 or more in digits, with no unit.")
        number = Decimal(int(text, 16) if "x" in text else text.replace("_", ""))
        if number != int(number):
            if not self.fractions:
                raise _unfit(text, wanted, "Round it.")
            return number
        return None if self.zero_is_default and not number else int(number)

    def _schema(self) -> Schema:
        kind = "number" if self.fractions else "integer"
        return {"type": [kind, "string", "null"], "minimum": 0, "pattern": f"^$|{_NUMBER}"}


@dataclass
class Choice(Kind):
    choices: Iterable[str]
    _: KW_ONLY
    old: Mapping[str, str] = field(default_factory=dict)
    """Other spellings."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """What ethereum-package has and we do not, each with its remedy."""
    null: str | None = None
    """The choice that null stands for, if not the default."""

    def read(self, node: Node, path: str, report: Report) -> Given:
        return super().read(node if node.value is not None else node._replace(value=self.null), path, report)

    def _read(self, node: Node, given: Given, report: Report) -> str:
        text = _text(node, "one name").strip()
        name = self.old.get(text.lower(), text.lower())
        if name in self.refused:
            raise invalid(f"{name} is not supported.", self.refused[name])
        if name not in self.choices:
            raise _unfit(text, "known here", suggest(name, self.choices))
        return name

    def _schema(self) -> Schema:
        # An editor's YAML reads a bare 0x01 as a number.
        numbers = [int(name, 0) for name in self.choices if name[0].isdigit()]
        spelt = {"type": "string", "pattern": _one_of(map(_any_case, [*self.choices, *self.old]))}
        return {"anyOf": [{"enum": [*self.choices, *numbers, None]}, spelt]}


def _one_of(patterns: Iterable[str]) -> str:
    return f"^({'|'.join(patterns)})?$"


def _any_case(word: str) -> str:
    return f"{word}|{word.title()}|{word.upper()}" if word.islower() else word


@dataclass
class ListOf(Kind):
    item: Kind

    def _read(self, node: Node, given: Given, report: Report) -> list[Any] | None:
        if not isinstance(node.value, list):
            raise invalid("This must be a list.", "Start each item with `- `, or write [a, b].")
        for index, item in enumerate(node.value):
            part = self.item.read(item, f"{given.path}[{index}]", report)
            if item.value is None:
                report.problem(part, "This item is empty.", "Fill it in, or remove its `-`.")
            elif part.wrong:
                given.wrong = True
            elif item.value != "":
                part.used, given.parts[len(given.parts)] = True, part
        return [part.value for part in given.parts.values()] or None

    def _schema(self) -> Schema:
        return {"type": ["array", "string", "null"], "maxLength": 0, "items": self.item.schema()}


def _entries(node: Node) -> dict[str, Node]:
    if isinstance(node.value, dict):
        return node.value
    if node.value == []:
        return {}
    remedy = "Write `key: value` on each line, with a space after the colon and no `-` before the key."
    raise invalid("This must be a mapping of keys to values.", remedy)


@dataclass
class MapOf(Kind):
    """Keys of the user's own."""

    item: Kind
    blank: Any = ""
    """What an empty value stands for."""

    def _read(self, node: Node, given: Given, report: Report) -> dict[str, Any] | None:
        for key, item in _entries(node).items():
            part = self.item.read(item, f"{given.path}.{key}", report)
            if not part.wrong:
                part.used, given.parts[key] = True, part
        return {key: self.blank if p.value is None else p.value for key, p in given.parts.items()} or None

    def _schema(self) -> Schema:
        return _MAPPING | {"additionalProperties": self.item.schema()}


@dataclass
class Section(Kind):
    """Keys that we know."""

    keys: Mapping[str, Kind]
    _: KW_ONLY
    old: Mapping[str, str] = field(default_factory=dict)
    """Earlier spellings of the keys."""
    name: str = ""
    """Its name among the schema's definitions, if several keys share it."""

    def _read(self, node: Node, given: Given, report: Report) -> dict[str, Any] | None:
        for spelt, item in _entries(node).items():
            key, path = self.old.get(spelt, spelt), f"{given.path}.{spelt[:100]}".lstrip(".")
            if key not in self.keys:
                report.problem(Place(path, item.line), "There is no such key.", self._nearest(key[:100]))
            elif other := given.parts.get(key):
                report.problem(Place(path, item.line), f"{other.path} sets the same thing.", f"Keep {key}.")
            else:
                given.parts[key] = self.keys[key].read(item, path, report)
        return {key: part.value for key, part in given.parts.items() if part.value is not None} or None

    def _nearest(self, key: str) -> str:
        if not key.isprintable():
            return "It has an invisible character in it, such as a no-break space: type the line again."
        homes = []
        for name, kind in self.keys.items():
            inner = kind.item if isinstance(kind, ListOf) else kind
            if isinstance(inner, Section) and key in inner.keys:
                homes.append(name)
        if len(homes) == 1:
            return f"Indent it under {homes[0]}."
        if len(self.keys) > 20 and not get_close_matches(key.lower(), self.keys):
            return "Remove it. `enclave schema` lists the keys."
        return suggest(key.lower(), self.keys)

    def _schema(self) -> Schema:
        return {"$ref": f"#/definitions/{self.name}"} if self.name else self.definition()

    def definition(self) -> Schema:
        keys = {key: kind.schema() for key, kind in self.keys.items()}
        for old, key in self.old.items():
            keys[old] = keys[key] | {"description": f"An old spelling of {key}.", "deprecated": True}
        return _MAPPING | {"properties": keys, "additionalProperties": False}


def _adopt(given: Given, found: Given) -> Any:
    given.parts, given.wrong = found.parts, found.wrong
    return found.value


@dataclass
class Encoded(Kind):
    """A value that may also be written as JSON in quotes."""

    inner: Kind

    def _read(self, node: Node, given: Given, report: Report) -> Any:
        decoded = parse(node.value, report, given) if isinstance(node.value, str) else node
        return _adopt(given, self.inner.read(decoded, given.path, report))

    def _schema(self) -> Schema:
        return {"anyOf": [{"type": "string"}, self.inner.schema()]}


@dataclass
class Either(Kind):
    """Text, or a mapping."""

    mapping: Kind

    def _read(self, node: Node, given: Given, report: Report) -> Any:
        kind = Text() if isinstance(node.value, str) else self.mapping
        return _adopt(given, kind.read(node, given.path, report))

    def _schema(self) -> Schema:
        return {"anyOf": [{"type": ["string", "number", "boolean"]}, self.mapping.schema()]}


@dataclass
class Data(Kind):
    """Another program's settings, passed on with YAML's usual types. Hex stays text."""

    def _read(self, node: Node, given: Given, report: Report) -> Any:
        return None if node.value in ([], {}) else _typed(node)

    def _schema(self) -> Schema:
        return {}


def _typed(node: Node) -> Any:
    value = node.value
    if isinstance(value, dict):
        return {key: _typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_typed(inner) for inner in value]
    if value is None or not node.bare:
        return value
    if number := re.fullmatch(f"-?{_DECIMAL}", value):
        plain = value.replace("_", "")
        return float(plain) if number[2] or number[3] else int(plain)
    return {"true": True, "false": False}.get(value.lower(), value)


@dataclass
class Unsupported(Kind):
    """Refused, unless it is empty or has the value that asks for nothing."""

    inner: Kind
    remedy: str
    harmless: Any = None

    def _read(self, node: Node, given: Given, report: Report) -> None:
        value = self.inner.read(node, given.path, report).value
        if value not in (None, self.harmless) and (value or self.harmless is True):
            self._object(given, report)

    def _object(self, given: Given, report: Report) -> None:
        raise invalid("This is not supported.", self.remedy)

    def _schema(self) -> Schema:
        return self.inner.schema() | {"description": f"Not supported. {self.remedy}"}


@dataclass
class Noticed(Unsupported):
    """It means nothing here, and `remedy` says why."""

    def _object(self, given: Given, report: Report) -> None:
        report.notice(given, self.remedy)

    def _schema(self) -> Schema:
        return self.inner.schema() | {"description": self.remedy}
