"""The ConfigMap and the Secret that hold one service's small files and secret values."""

import base64
from collections.abc import Iterator

from enclave_sdk.model import labels
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.layout import Instance
from enclave_sdk.render.identity import Identity
from enclave_sdk.render.packs import PART_BYTES

_ROOM_FOR_FILES = PART_BYTES // 2  # The rest is left for secret values.


def encode(content: bytes) -> str:
    return base64.b64encode(content).decode()


class Store:
    def __init__(self, identity: Identity, instance: Instance) -> None:
        self._identity, self._instance = identity, instance
        self._config_name, self._secret_name = f"{instance.name}-files", f"{instance.name}-secrets"
        self._config: dict[str, dict[str, str]] = {}
        self._secrets: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._used = 0

    def has_room(self, content: bytes) -> bool:
        return self._used + len(content) <= _ROOM_FOR_FILES

    def add_value(self, text: str) -> dict[str, str]:
        """Keep secret text, and return the Secret and key that hold it."""
        key = self._values.setdefault(text, f"value.{len(self._values)}")
        self._secrets[key] = encode(text.encode())
        return {"name": self._secret_name, "key": key}

    def add_file(self, key: str, content: bytes, secret: bool) -> tuple[str, str]:
        """Keep a file, and return the kind of volume source and the name of the object that holds it."""
        self._used += len(content)
        if secret:
            self._secrets[key] = encode(content)
            return "secret", self._secret_name
        text = content.decode(errors="replace")
        # Kept readable where it can be. YAML cannot carry every control character.
        if "\ufffd" not in text and text.replace("\n", "").replace("\t", "").isprintable():
            self._config.setdefault("data", {})[key] = text
        else:
            self._config.setdefault("binaryData", {})[key] = encode(content)
        return "configMap", self._config_name

    def content(self) -> list[object]:
        return [part for part in (self._config, self._secrets) if part]

    def objects(self) -> Iterator[Manifest]:
        owner = {labels.WORKLOAD: self._instance.workload}
        if self._config:
            yield self._identity.manifest("v1", "ConfigMap", self._config_name, owner, **self._config)
        if self._secrets:
            yield self._identity.manifest("v1", "Secret", self._secret_name, owner, data=self._secrets)
