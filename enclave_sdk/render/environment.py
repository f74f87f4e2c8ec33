"""Commands and variables: text stays text, and secrets are read from Secrets by the kubelet."""

import re
from collections.abc import Mapping, Sequence

from enclave_sdk.model import EnclaveError, Secret
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.layout import Instance
from enclave_sdk.model.values import MARK, MAX_VALUE_BYTES, REFERENCE
from enclave_sdk.render.scope import Scope
from enclave_sdk.render.store import Store

_EXPANDS = re.compile(r"\$(?=[$(]|\Z)")


def literal(text: str) -> str:
    """`text`, safe from the kubelet's $(VAR) expansion."""
    return _EXPANDS.sub("$$", text) if "$" in text else text


class Environment:
    """Builds the command, arguments and variables of one container."""

    def __init__(self, scope: Scope, instance: Instance, store: Store) -> None:
        self._scope, self._instance, self._store = scope, instance, store
        self._sources: list[Manifest] = []

    def fields(
        self, command: Sequence[object], args: Sequence[object], env: Mapping[str, object]
    ) -> Manifest:
        variables = []
        for name, value in env.items():
            pieces = self._pieces(value, f"env.{name}")
            if len(pieces) == 1 and isinstance(pieces[0], dict):
                variables.append({"name": name, "valueFrom": pieces[0]})
            else:
                # The API server drops an empty value, which would then look like drift.
                variables.append(
                    {"name": name, "value": text} if (text := self._join(pieces)) else {"name": name}
                )
        fields: Manifest = {
            field: [self._join(self._pieces(word, field)) for word in words]
            for field, words in (("command", command), ("args", args))
            if words
        }
        # A variable can refer only to those before it.
        helpers = [
            {"name": f"ENCLAVE_VALUE_{n}", "valueFrom": source} for n, source in enumerate(self._sources)
        ]
        if helpers or variables:
            fields["env"] = helpers + variables
        return fields

    def _pieces(self, value: object, field: str) -> list[str | Manifest]:
        """The value as plain text between sources that the kubelet reads."""
        secret = isinstance(value, Secret)
        text = str(value.value if isinstance(value, Secret) else value)
        if not secret and MARK not in text:
            return [text]
        text = self._scope.fill_addresses(text, self._instance)
        if len(text) > MAX_VALUE_BYTES:
            error = EnclaveError.of(
                "", "Filled in, it passes Linux's 127 KiB.", "Mount it in `files` instead."
            )
            self._scope.report(self._instance, field, error)
        pieces: list[str | Manifest] = []
        split = iter(REFERENCE.split(text))
        for plain in split:
            if plain:
                pieces.append({"secretKeyRef": self._store.add_value(plain)} if secret else plain)
            if kind := next(split, None):
                parts = next(split).split("|")[1:]
                if kind == "pod":
                    pieces.append({"fieldRef": {"apiVersion": "v1", "fieldPath": parts[0]}})
                else:
                    pieces.append({"secretKeyRef": self._scope.secret_key(kind, parts)})
        return pieces

    def _join(self, pieces: list[str | Manifest]) -> str:
        return "".join(
            literal(piece) if isinstance(piece, str) else self._variable(piece) for piece in pieces
        )

    def _variable(self, source: Manifest) -> str:
        if source not in self._sources:
            self._sources.append(source)
        return f"$(ENCLAVE_VALUE_{self._sources.index(source)})"
