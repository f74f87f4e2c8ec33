"""Folders and large files: compressed, split over objects, and put together again by an init step."""

import base64
import gzip
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from enclave_sdk.model import EnclaveError, Folder, labels
from enclave_sdk.model.files import MAX_FILE_BYTES, TOO_LARGE
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.quantities import MIB
from enclave_sdk.render.identity import Identity

PART_BYTES = 900 * 1024  # An object holds 1 MiB.
UNPACK = 'set -o pipefail; for each do cat "/packed/$each"/* | tar -xzf - -C "/unpacked/$each"; done'


def file_mode(content: bytes, secret: bool) -> int:
    runnable = content.startswith((b"#!", b"\x7fELF"))
    return (0o755 if runnable else 0o644) & (0o700 if secret else 0o777)


@dataclass(frozen=True)
class Pack:
    folder: Folder
    content: str
    """Changes with the files, and not with how they were compressed."""
    parts: list[Manifest]

    def sources(self) -> list[Manifest]:
        """For a projected volume in which the parts sort in order."""
        source = "secret" if self.folder.secret else "configMap"
        return [{source: {"name": part["metadata"]["name"]}} for part in self.parts]


class Packer:
    """Packs each folder once, and not at all if the cluster holds it already."""

    def __init__(self, identity: Identity, stored: Iterable[Manifest], make_files: bool) -> None:
        self.packs: dict[str, Pack] = {}
        self.complete = True
        """False once a folder has been left unmade."""
        # Every copy of a pair asks for the same ones.
        self.large_file, self.local_folder = cache(self._large_file), cache(self._local_folder)
        self.local_file = cache(Path.read_bytes)
        self._identity = identity
        self._make_files = make_files
        self._stored: dict[str, list[Manifest]] = defaultdict(list)
        for part in stored:
            if name := labels.label(part, labels.FOLDER):
                self._stored[name].append(part)

    def _large_file(self, content: bytes, secret: bool) -> Folder:
        return self._by_content({"file": content}, secret)

    def _local_folder(self, root: Path) -> Folder:
        found = (path for path in root.rglob("*") if path.is_file())
        return self._by_content(
            {path.relative_to(root).as_posix(): path.read_bytes() for path in found}, False
        )

    def _by_content(self, files: dict[str, bytes], secret: bool) -> Folder:
        digest = self._identity.digest
        fingerprint = digest([secret, {path: digest(data) for path, data in files.items()}])
        return Folder(name=f"files-{fingerprint}", make=lambda: files, fingerprint=fingerprint, secret=secret)

    def pack(self, folder: Folder) -> Pack:
        if folder.name not in self.packs:
            # If making it fails, its other users get this, so that it is tried and reported once.
            self.packs[folder.name] = Pack(folder, "", [])
            self.packs[folder.name] = self._pack(folder)
        pack = self.packs[folder.name]
        if pack.folder != folder and (
            not folder.fingerprint or pack.folder.fingerprint != folder.fingerprint
        ):
            raise EnclaveError.of("", f"Two different folders are named {folder.name!r}.", "Rename one.")
        return pack

    def _pack(self, folder: Folder) -> Pack:
        stored_content, packed = self._stored_copy(folder.name)
        if folder.fingerprint is not None:
            content = self._identity.digest(folder.fingerprint)
            if content != stored_content and self._make_files:
                packed = _compress(_archive(folder.files(), folder.secret))
            elif content != stored_content:
                self.complete = False
        elif self._make_files:
            archive = _archive(folder.files(), folder.secret)
            content = self._identity.digest(archive)
            if content != stored_content:
                packed = _compress(archive)
        else:
            content, self.complete = stored_content, False
        return Pack(folder, content, self._split(folder, content, packed))

    def _stored_copy(self, name: str) -> tuple[str, bytes]:
        """The content digest and bytes of the cluster's copy, if every part of it is sound."""
        parts = self._stored.get(name, [])
        pieces = {key: text for part in parts for key, text in _data(part).items()}
        packed = b"".join(base64.b64decode(pieces[key]) for key in sorted(pieces))
        notes = parts[0]["metadata"].get("annotations", {}) if parts else {}
        if notes.get(labels.CHECKSUM) == self._identity.digest(packed):
            return notes.get(labels.CONTENT, ""), packed
        return "", b""

    def _split(self, folder: Folder, content: str, packed: bytes) -> list[Manifest]:
        kind, field = ("Secret", "data") if folder.secret else ("ConfigMap", "binaryData")
        notes = {labels.CONTENT: content, labels.CHECKSUM: self._identity.digest(packed)}
        return [
            self._identity.manifest(
                "v1",
                kind,
                f"{folder.name}.{number}",
                {labels.FOLDER: folder.name},
                notes,
                **{field: {f"{number:03}": base64.b64encode(packed[start : start + PART_BYTES]).decode()}},
            )
            for number, start in enumerate(range(0, len(packed) or 1, PART_BYTES))
        ]


def _data(part: Manifest) -> dict[str, str]:
    return part.get("data" if part["kind"] == "Secret" else "binaryData") or {}


def _archive(files: Mapping[str, bytes], secret: bool) -> bytes:
    blocks: list[bytes] = []
    for path, content in sorted(files.items()):
        if path.startswith("/") or (".." in path and ".." in PurePosixPath(path).parts):
            raise EnclaveError.of("", f"{path!r} leads out of its folder.", "Give a relative path within it.")
        entry = tarfile.TarInfo(path)
        entry.size, entry.mode = len(content), file_mode(content, secret)
        blocks += (entry.tobuf(tarfile.GNU_FORMAT), content, bytes(-len(content) % tarfile.BLOCKSIZE))
    return b"".join((*blocks, bytes(2 * tarfile.BLOCKSIZE)))


def _compress(archive: bytes) -> bytes:
    packed = gzip.compress(archive, compresslevel=4, mtime=0)
    if len(packed) > MAX_FILE_BYTES + MIB:
        raise EnclaveError.of("", f"It has {len(packed) / MIB:.1f} MiB when compressed.", TOO_LARGE)
    return packed
