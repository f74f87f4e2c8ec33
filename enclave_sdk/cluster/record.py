"""The record: all that an enclave must remember, kept in a Secret in its own namespace."""

import base64
import gzip
import json
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster, Forbidden
from enclave_sdk.model import labels
from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.names import check_name

FORMAT = 1
LOCAL_OWNER = "enclave up"
"""Owns what `enclave up` made. Any machine can rebuild that state, so all of them count as one stack."""

_KEY = "record.json.gz"


def record_name(enclave: str) -> str:
    return f"{enclave}.record"


@dataclass(frozen=True)
class Record:
    name: str
    namespace: str
    owner: str
    """The stack that manages the enclave."""
    component: str | None = None
    """The URN of the component in that stack, under `pulumi up`."""
    own_namespace: bool = False
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    seed: bytes = field(default_factory=secrets.token_bytes, repr=False)
    placement: Mapping[str, Any] = field(default_factory=dict)
    memory: Mapping[str, Any] = field(default_factory=dict)
    """What the blueprint remembers."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    extra_kinds: Sequence[kinds.Kind] = ()
    """Kinds beyond the usual ones that the enclave has ever had, so that none is left behind."""
    stored: Manifest | None = field(default=None, compare=False, repr=False)
    """The Secret that this was read from."""

    @classmethod
    def read(cls, cluster: Cluster, name: str, namespace: str) -> Self | None:
        secret = cluster.get(kinds.SECRET, record_name(name), namespace)
        return cls.from_secret(secret) if secret else None

    @classmethod
    def from_secret(cls, secret: Manifest) -> Self:
        metadata = secret["metadata"]
        where = f"Secret {metadata['namespace']}/{metadata['name']}"
        try:
            body = json.loads(gzip.decompress(base64.b64decode(secret["data"][_KEY])))
            if body["format"] > FORMAT:
                raise EnclaveError.of(where, "A later release wrote this record.", "Upgrade enclave-sdk.")
            return cls(
                name=body["name"],
                namespace=metadata["namespace"],
                owner=body["owner"],
                component=body["component"],
                own_namespace=body["own_namespace"],
                id=body["id"],
                seed=bytes.fromhex(body["seed"]),
                placement=body["placement"],
                memory=body["memory"],
                outputs=body["outputs"],
                extra_kinds=tuple(kinds.Kind(*kind) for kind in body["extra_kinds"]),
                stored=secret,
            )
        except (KeyError, ValueError, OSError, EOFError):
            remedy = "Restore it from a backup, or delete it and run `enclave down`."
            raise EnclaveError.of(where, "This is not a record that can be read.", remedy) from None

    def handle(self) -> Manifest:
        """The Secret without its content. Pulumi holds this much, so that a destroy removes the record."""
        marks = {labels.ENCLAVE: self.name, labels.ID: self.id, labels.RECORD: "true"}
        metadata = {"name": record_name(self.name), "namespace": self.namespace, "labels": marks}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}

    def secret(self) -> Manifest:
        body = {
            "format": FORMAT,
            "name": self.name,
            "owner": self.owner,
            "component": self.component,
            "own_namespace": self.own_namespace,
            "id": self.id,
            "seed": self.seed.hex(),
            "placement": self.placement,
            "memory": self.memory,
            "outputs": self.outputs,
            "extra_kinds": self.extra_kinds,
        }
        packed = gzip.compress(json.dumps(body, sort_keys=True).encode(), compresslevel=6, mtime=0)
        return self.handle() | {"data": {_KEY: base64.b64encode(packed).decode()}}


def find_records(cluster: Cluster, name: str | None = None, namespace: str | None = None) -> list[Record]:
    """The enclaves that the user can see: everywhere, or else in the likely namespaces."""
    selector = labels.RECORD + (f",{labels.ENCLAVE}={name}" if name else "")
    try:
        found = cluster.list(kinds.SECRET, namespace, selector)
    except Forbidden:
        if namespace:
            raise
        found = []
        for likely in {name, cluster.access.namespace or "default"} - {None}:
            with suppress(Forbidden):
                found += cluster.list(kinds.SECRET, likely, selector)
    return [Record.from_secret(secret) for secret in found]


def find_record(cluster: Cluster, name: str, namespace: str | None = None) -> Record | None:
    check_name(name, namespace)
    records = find_records(cluster, name, namespace)
    if len(records) > 1:
        places = ", ".join(sorted(record.namespace for record in records))
        raise EnclaveError.of(
            name, f"Several namespaces have an enclave of this name: {places}.", "Add --namespace."
        )
    return records[0] if records else None
