"""Programs log their secrets. This takes the known ones out again, before the text is shown or saved."""

import base64
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.folders import unpack
from enclave_sdk.model import labels
from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.labels import Manifest, label

Scrub = Callable[[str], str]
HIDDEN = "[secret]"

_SHORTEST, _SHORTEST_LINE, _LONGEST_PASSWORD = 4, 8, 256
_KEY = re.compile(r"(?:0x)?([A-Za-z0-9]{16,})")


class Scrubber:
    """Knows the secrets of one enclave. It makes one API call, when it is first needed."""

    def __init__(self, cluster: Cluster, namespace: str, enclave_id: str | None) -> None:
        self._cluster, self._namespace, self._id = cluster, namespace, enclave_id

    def for_pod(self, pod: Manifest | None = None) -> Scrub:
        """Hides the enclave's secret values, and the key passwords and existing Secrets that `pod` reads."""
        values = set(self._shared)
        folders = defaultdict(list)
        for name in self._secrets.keys() & set(_secrets_named(pod["spec"] if pod else {})):
            secret = self._secrets[name]
            if folder := label(secret, labels.FOLDER):
                folders[folder].append(secret)
            else:
                values.update(_values(secret))
        for folder, parts in folders.items():
            # No pod can unpack an incomplete folder either.
            with suppress(EnclaveError):
                small = (file for file in unpack(folder, parts).values() if len(file) <= _LONGEST_PASSWORD)
                values.update(value for file in small for value in _pieces(file))
        ordered = sorted(values, key=len, reverse=True)

        def scrub(text: str) -> str:
            for value in ordered:
                text = text.replace(value, HIDDEN)
            return text

        return scrub

    @cached_property
    def _secrets(self) -> dict[str, Manifest]:
        return {each["metadata"]["name"]: each for each in self._cluster.list(kinds.SECRET, self._namespace)}

    @cached_property
    def _shared(self) -> set[str]:
        return {
            value
            for secret in self._secrets.values()
            if label(secret, labels.ID) == self._id
            and not (label(secret, labels.FOLDER) or label(secret, labels.RECORD))
            for value in _values(secret, lines=False)
        }


def _values(secret: Manifest, lines: bool = True) -> Iterator[str]:
    for encoded in (secret.get("data") or {}).values():
        yield from _pieces(base64.b64decode(encoded), lines)


def _pieces(content: bytes, lines: bool = True) -> Iterator[str]:
    """The value, and what a program may quote of it: a line of a file, or a key within a line."""
    text = content.decode(errors="replace").strip()
    if len(text) >= _SHORTEST:
        yield text
        if lines:
            yield from (line for line in map(str.strip, text.splitlines()) if len(line) >= _SHORTEST_LINE)
        yield from (key for key in _KEY.findall(text) if not key.isalpha())


def _secrets_named(spec: Any) -> Iterator[str]:
    if isinstance(spec, dict):
        for key, value in spec.items():
            if key in ("secret", "secretRef", "secretKeyRef") and isinstance(value, dict):
                yield value.get("name") or value.get("secretName", "")
            else:
                yield from _secrets_named(value)
    elif isinstance(spec, list):
        for item in spec:
            yield from _secrets_named(item)
