"""Objects as YAML that every parser reads back the same."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache

import yaml

from enclave_sdk.model.labels import Manifest

# Parsers disagree on y, no, 1e3 and 0o7, so anything but an ordinary word is quoted.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z/][\w./-]*", re.ASCII)


def to_yaml(manifests: Iterable[Manifest]) -> str:
    # Events go straight to the C emitter, several times faster than through a representer.
    events: list[yaml.Event] = [yaml.StreamStartEvent()]
    for manifest in manifests:
        events.append(yaml.DocumentStartEvent(explicit=True))
        _add(manifest, events)
        events.append(yaml.DocumentEndEvent())
    events.append(yaml.StreamEndEvent())
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, width=2**30, allow_unicode=True)
    return text


_MAPPING = yaml.MappingStartEvent(None, None, True), yaml.MappingEndEvent()
_SEQUENCE = yaml.SequenceStartEvent(None, None, True), yaml.SequenceEndEvent()


def _add(value: object, events: list[yaml.Event]) -> None:
    if isinstance(value, dict):
        events.append(_MAPPING[0])
        for key, item in value.items():
            events.append(_scalar(key))
            _add(item, events)
        events.append(_MAPPING[1])
    elif isinstance(value, list | tuple):
        events.append(_SEQUENCE[0])
        for item in value:
            _add(item, events)
        events.append(_SEQUENCE[1])
    else:
        events.append(_scalar(value))


@lru_cache(maxsize=4096, typed=True)
def _scalar(value: object) -> yaml.Event:
    if not isinstance(value, str):
        return yaml.ScalarEvent(None, None, (True, False), json.dumps(value))
    is_block = value.endswith("\n") and value[0] not in " \n" and value.replace("\n", "").isprintable()
    style = None if _PLAIN.fullmatch(value) else "|" if is_block and not value.endswith("\n\n") else '"'
    return yaml.ScalarEvent(None, None, (True, True), str(value), style=style)
