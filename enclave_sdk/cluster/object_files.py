"""Kubernetes objects from a JSON or YAML file, however it was saved."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.labels import Manifest


def read_objects(path: str | Path, what: str, remedy: str) -> list[Manifest]:
    with reading(path, what, remedy) as documents:
        return [item for document in documents for item in _items(document)]


@contextmanager
def reading(path: str | Path, what: str, remedy: str) -> Iterator[list[Any]]:
    """The documents of a JSON or YAML file. A ValueError within means that the file is not `what`."""
    try:
        yield _documents(Path(path).read_bytes())
    except OSError as error:
        raise EnclaveError.of(str(path), f"It cannot be read: {error.strerror}.", remedy) from None
    except (ValueError, RecursionError) as error:
        raise EnclaveError.of(str(path), f"It is not {what}: {error}.", remedy) from None


def _documents(data: bytes) -> list[Any]:
    from pydantic_core import from_json

    # Windows PowerShell writes redirected output as UTF-16.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    if data[:1000].lstrip().startswith(b"{"):
        return [from_json(data)]
    import yaml

    try:
        documents = list(yaml.load_all(data, yaml.CSafeLoader))
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).replace('in "<byte string>",', "at").split())) from None
    # YAML lets a repeated key replace the first, which would drop a whole list unseen.
    if data.count(b"\nitems:") > len(documents):
        raise ValueError("several lists follow each other with no line of --- between them")
    return documents


def _items(document: Any) -> Iterator[Manifest]:
    kind, items = "", document if isinstance(document, list) else [document]
    if isinstance(document, dict) and "items" in document:
        # The API's own lists leave the kind off their items.
        kind, items = str(document.get("kind", "")).removesuffix("List"), document["items"] or []
    for item in filter(None, items if isinstance(items, list) else [items]):
        if not isinstance(item, dict):
            raise ValueError("it holds plain text where Kubernetes objects should be")
        if not isinstance(item.setdefault("kind", kind), str) or not item["kind"]:
            raise ValueError("an object has no kind")
        if not re.fullmatch("[A-Z]+[a-z][A-Za-z0-9]*", item["kind"], re.ASCII):
            raise ValueError(f"{item['kind']!r} is not a kind, such as Node or Pod")
        metadata = item["metadata"] if isinstance(item.get("metadata"), dict) else {}
        if not isinstance(name := metadata.get("name"), str) or not name:
            raise ValueError(f"a {item['kind']} has no name")
        labels = metadata.get("labels") or {}
        if not isinstance(labels, dict) or not all(isinstance(value, str) for value in labels.values()):
            raise ValueError(f"a label of {item['kind']} {name} is not text, so it needs quotes")
        yield item
