"""The files of a packed folder, read back from the objects that hold it."""

import base64
import io
import tarfile
import zlib
from collections.abc import Iterable

from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.labels import Manifest


def unpack(name: str, parts: Iterable[Manifest]) -> dict[str, bytes]:
    """By relative path."""
    pieces = {
        key: text for part in parts for key, text in (part.get("binaryData") or part.get("data", {})).items()
    }
    packed = b"".join(base64.b64decode(pieces[key]) for key in sorted(pieces))
    try:
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:gz") as archive:
            return {
                entry.name: file.read()
                for entry in archive
                if entry.isfile()
                and not {"", ".."}.intersection(entry.name.split("/"))
                and (file := archive.extractfile(entry))
            }
    except (tarfile.TarError, EOFError, OSError, zlib.error):
        remedy = "Run `enclave up` again to complete it."
        raise EnclaveError.of(name, "The cluster does not hold this folder whole.", remedy) from None
