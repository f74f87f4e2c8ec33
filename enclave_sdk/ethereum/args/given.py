"""Values that know where in the file they came from, so that a mistake is named as the file names it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from enclave_sdk.model import EnclaveError, Problem
from enclave_sdk.model.base import Model

MAX_PROBLEMS = 100

# The typed objects word their remedies for Python.
_WORDING = {
    "network.seconds_per_slot": "network_params.seconds_per_slot",
    "network.checkpoint_sync_url": "checkpoint_sync_url",
    "Add a Participant with": "List one with",
    'signer="web3signer"': "use_remote_signer: true",
    "supernode=True": "supernode: true",
    "validator_count=0": "validator_count: 0",
    "the network's `mnemonic`": "preregistered_validator_keys_mnemonic",
    "Use FlashbotsRelay()": "Use mev_type: flashbots",
    "`el`": "el_type",
    "`vc`": "vc_type",
    "`cl`": "cl_type",
    'set name="': 'set network: "',
    "raise max_blobs": "raise the maximum",
    "above max_blobs": "above the maximum",
    "raise cpu_limit": "raise the maximum",
    "raise memory_limit": "raise the maximum",
    'effect="NoExecute"': "effect: NoExecute",
    ", or give a genesis_folder": "",
    '32 * ETHER or "32ETH"': "32 ETH",
}


def in_file_words(text: str) -> str:
    for python, file in _WORDING.items():
        text = text.replace(python, file)
    return text


@dataclass(eq=False, slots=True)
class Place:
    path: str
    line: int


@dataclass(eq=False, slots=True)
class Given(Place):
    value: Any = None
    """None if it is left out, empty or wrong."""
    parts: dict[Any, "Given"] = field(default_factory=dict)
    stated: bool = True
    wrong: bool = False
    used: bool = False

    def __getitem__(self, key: str) -> "Given":
        if part := self.parts.get(key):
            part.used = True
            return part
        return Given(f"{self.path}.{key}".lstrip("."), self.line, stated=False)

    def get(self, key: str, default: Any = None) -> Any:
        value = self[key].value
        return default if value is None else value

    def items(self) -> list["Given"]:
        return list(self.parts.values())

    def meaning(self, value: Any) -> "Given":
        """Another value, from the same place."""
        return Given(self.path, self.line, value, self.parts, self.stated, self.wrong)

    def map(self, convert: Callable[[Any], Any]) -> "Given":
        return self if self.value is None else self.meaning(convert(self.value))

    def holding(self, parts: Iterable["Given"]) -> "Given":
        """A list of those `parts` that are sound."""
        listed = list(parts)
        sound = dict(enumerate(part for part in listed if not part.wrong))
        values = tuple(part.value for part in sound.values())
        return Given(self.path, self.line, values, sound, wrong=self.wrong or len(sound) < len(listed))

    def size(self) -> int:
        return 1 + sum(part.size() for part in self.parts.values())

    def look_at_all(self) -> None:
        for part in self.parts.values():
            part.used = True
            part.look_at_all()

    def unused(self) -> Iterator["Given"]:
        """The keys that ask for something, and that nothing has looked at."""
        for part in self.parts.values():
            if part.used:
                yield from part.unused()
            elif _asks(part):
                yield part

    def locate(self, python_path: str) -> Place:
        """Where the file states what an object made from it calls `python_path`."""
        steps = re.findall(r"\[\d+\]|[^.\[]+", python_path)
        here = self
        while steps:
            # A key of a mapping may have dots in it.
            key = int(steps[0][1:-1]) if re.fullmatch(r"\[\d+\]", steps[0]) else steps[0]
            if not (part := here.parts.get(key) or here.parts.get(".".join(steps))):
                break
            here, steps = part, steps[1:]
        return here


@dataclass(eq=False)
class Report:
    """All that is to be said about one file."""

    file: str
    found: dict[Problem, int] = field(default_factory=dict)
    notices: dict[str, None] = field(default_factory=dict)

    @property
    def problems(self) -> list[Problem]:
        return sorted(self.found, key=self.found.__getitem__)

    def problem(self, place: Place, message: str, remedy: str = "") -> None:
        where = f"{self.file}:{place.line}" if place.line else self.file
        self.found[Problem(f"{where}: {place.path}" if place.path else where, message, remedy)] = place.line
        if len(self.found) >= MAX_PROBLEMS:
            last = Problem(self.file, f"Reading stopped after {MAX_PROBLEMS} problems.")
            raise EnclaveError(*self.problems, last)

    def notice(self, place: Place, text: str) -> None:
        self.notices[f"{place.path}: {text}"] = None

    def relay(self, problem: Problem, origin: Given) -> None:
        """A typed object's problem, as a problem of the file."""
        self.problem(
            origin.locate(problem.field), in_file_words(problem.message), in_file_words(problem.remedy)
        )

    def make(
        self, kind: type[Model], place: Place, insist: Mapping[str, Any] = {}, /, **parts: Given
    ) -> Given:
        """An object from `insist`, and from those `parts` that have a value other than its default."""
        values = dict(insist)
        for name, part in parts.items():
            if part.value is not None and not _is_default(kind, name, part.value):
                values[name] = part.value
        made = Given(place.path, place.line, None, parts, wrong=any(part.wrong for part in parts.values()))
        try:
            made.value = kind(**values)
        except EnclaveError as error:
            for problem in error.problems:
                inner = re.sub(r"^\w+(\('.*?'\))?\.?", "", problem.field)
                # A part that is wrong has been reported, and is missing here.
                if not getattr(made.locate(inner), "wrong", False):
                    self.relay(problem._replace(field=inner), made)
            made.wrong = True
        return made


def _asks(given: Given) -> bool:
    return (
        any(map(_asks, given.parts.values()))
        if isinstance(given.value, dict) and given.parts
        else bool(given.value)
    )


def _is_default(kind: type[Model], name: str, value: object) -> bool:
    described = kind.model_fields[name]
    plain = tuple(value) if isinstance(value, list) else value
    return not described.is_required() and plain == described.get_default(call_default_factory=True)
