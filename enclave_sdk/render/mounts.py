"""A service's files and volumes, as a pod's volumes and a container's mounts."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from enclave_sdk.model import EnclaveError, Folder, Scratch, Volume
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.layout import Instance, shorten, slug
from enclave_sdk.model.values import REFERENCE
from enclave_sdk.render.contents import file_bytes
from enclave_sdk.render.packs import file_mode
from enclave_sdk.render.scope import Scope
from enclave_sdk.render.store import Store


class Mounts:
    """Built on creation. Volumes are keyed by name, so that the members of one pod can merge theirs."""

    def __init__(self, scope: Scope, instance: Instance, store: Store) -> None:
        self._scope, self._instance, self._store = scope, instance, store
        self._prefix = f"{instance.service.name}-" if instance.shares_pod else ""
        self._projected: dict[tuple[str, str], list[Manifest]] = defaultdict(list)
        self.volumes: dict[str, Manifest] = {}
        self.mounts: list[Manifest] = []
        self.claims: dict[str, Volume] = {}
        self.packs: dict[str, str] = {}
        """The content digest of each packed folder, by the name of the volume that it is unpacked into."""
        for path, volume in instance.service.volumes.items():
            assert not isinstance(volume, str)
            self._add_volume(path, volume)
        for path, content in instance.service.files.items():
            try:
                self._add_file(path, content)
            except EnclaveError as error:
                scope.report(instance, f"files.{path}", error)
        if self._projected:
            sources = [
                {kind: {"name": name, "items": items}} for (kind, name), items in self._projected.items()
            ]
            self.volumes[self._name("files")] = {"projected": {"sources": sources}}

    def unpacking_mounts(self) -> list[Manifest]:
        return [
            mount
            for name in self.packs
            for mount in (
                {"name": f"{name}-in", "mountPath": f"/packed/{name}"},
                {"name": name, "mountPath": f"/unpacked/{name}"},
            )
        ]

    def _name(self, name: str) -> str:
        return shorten(self._prefix + name, 60)

    def _add_volume(self, path: str, volume: Volume | Scratch) -> None:
        if isinstance(volume, Volume):
            claim = self._scope.layout.claim(self._instance, path, volume)
            self.claims[claim] = volume
            name = shorten(f"claim-{claim}")
            self.volumes[name] = {"persistentVolumeClaim": {"claimName": claim}}
        else:
            name = f"shared-{volume.name}" if volume.name else self._name(f"scratch-{len(self.mounts)}")
            options = {"sizeLimit": volume.size, "medium": "Memory" if volume.in_memory else None}
            self.volumes[name] = {"emptyDir": {key: value for key, value in options.items() if value}}
        self.mounts.append({"name": name, "mountPath": path})

    def _add_file(self, path: str, content: object) -> None:
        if isinstance(content, Folder):
            return self._add_folder(path, content)
        if isinstance(content, Path) and content.is_dir():
            return self._add_folder(path, self._scope.packer.local_folder(content))
        key = f"{len(self.mounts)}-{slug(PurePosixPath(path).name)[:60]}"
        whole = REFERENCE.fullmatch(content) if isinstance(content, str) else None
        if whole and whole[1] in ("generated", "existing"):
            held = self._scope.secret_key(whole[1], whole[2].split("|")[1:])
            source, item = ("secret", held["name"]), {"key": held["key"], "path": key, "mode": 0o440}
        else:
            data, secret = file_bytes(content, self._scope, self._instance)
            if not self._store.has_room(data):
                return self._add_folder(path, self._scope.packer.large_file(data, secret), subPath="file")
            # The kubelet leaves these files to root, so the pod reads a secret one through its group.
            mode = file_mode(data, secret=False) & (0o550 if secret else 0o777)
            source, item = self._store.add_file(key, data, secret), {"key": key, "path": key, "mode": mode}
        self._projected[source].append(item)
        self.mounts.append({"name": self._name("files"), "mountPath": path, "subPath": key, "readOnly": True})
        return None

    def _add_folder(self, path: str, folder: Folder, **options: str) -> None:
        pack = self._scope.packer.pack(folder)
        name = self._name(f"folder-{len(self.packs)}")
        self.packs[name] = pack.content
        self.volumes[f"{name}-in"] = {"projected": {"sources": pack.sources()}}
        self.volumes[name] = {"emptyDir": {"medium": "Memory"} if folder.secret else {}}
        self.mounts.append({"name": name, "mountPath": path, **options})
