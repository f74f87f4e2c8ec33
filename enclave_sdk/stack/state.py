"""The local Pulumi state of one enclave. It is a cache: the cluster can rebuild it at any time."""

import secrets
import shutil
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import platformdirs
from pydantic_core import from_json, to_json

from enclave_sdk.cluster.client import Cluster, wait_until
from enclave_sdk.cluster.inventory import Key, key_of
from enclave_sdk.cluster.lease import is_running
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.labels import DIGEST, Manifest, annotation
from enclave_sdk.stack.proposal import Proposal

FORMAT = 1
PROJECT = "enclave"
STACK = "local"


def _root() -> Path:
    return platformdirs.user_state_path("enclave-sdk") / "stacks"


@dataclass(frozen=True)
class LocalState:
    """Kept by the enclave's unique id, so that it can never be used on another cluster."""

    folder: Path

    @classmethod
    def of(cls, name: str, id: str) -> Self:
        return cls(_root() / f"{name}.{id}")

    @classmethod
    def named(cls, name: str) -> list[Self]:
        return [cls(path.parent) for path in sorted(_root().glob(f"{name}.*/enclave.json"))]

    @cached_property
    def about(self) -> dict[str, Any]:
        """Where the enclave runs, and the state's passphrase. Empty if there is no usable state."""
        about = _read(self.folder / "enclave.json")
        if about.get("format", FORMAT) > FORMAT:
            raise EnclaveError.of(
                str(self.folder), "A later release wrote this state.", "Upgrade enclave-sdk."
            )
        return about

    @cached_property
    def checkpoint(self) -> dict[str, Any]:
        """Read directly, which takes a tenth of the time of `pulumi stack export`."""
        return _read(self._path) if self.about else {}

    @property
    def resources(self) -> list[dict[str, Any]]:
        return self.checkpoint.get("checkpoint", {}).get("latest", {}).get("resources") or []

    @cached_property
    def entries(self) -> dict[Key, dict[str, Any]]:
        """The Kubernetes objects that Pulumi knows of."""
        known = (each for each in self.resources if each["type"].startswith("kubernetes:"))
        return {(each["inputs"]["kind"], each["inputs"]["metadata"]["name"]): each for each in known}

    def has(self, manifest: Manifest) -> bool:
        """Whether Pulumi believes that it has applied exactly this."""
        entry = self.entries.get(key_of(manifest))
        if entry is None or entry.get("initErrors"):
            return False
        return annotation(entry["inputs"], DIGEST) == annotation(manifest, DIGEST)

    def untrue(self, proposal: Proposal) -> set[Key]:
        """The objects that Pulumi is wrong about: deleted, edited, or changed by a killed run.

        Pulumi deletes by name, so it must not remember one whose name may be somebody else's by now.
        """
        disturbed = {*proposal.changes.repair, *proposal.changes.replace}
        return {
            key
            for key in self.entries.keys() - set(map(key_of, proposal.base))
            if key in disturbed or key not in proposal.live or not self.has(proposal.live[key])
        }

    def is_current(self, proposal: Proposal) -> bool:
        """Whether the cluster, the record and this state all agree with the proposal already."""
        known = [*proposal.base, *proposal.objects.values()]
        return (
            not proposal.changes
            and proposal.site.record is not None
            and proposal.site.record.secret() == proposal.record.secret()
            and len(known) == len(self.entries)
            and all(map(self.has, known))
        )

    def reaches(self, cluster: Cluster) -> bool:
        """Whether the provider in this state was given the same kubeconfig and context as `cluster`."""
        providers = [
            each["inputs"] for each in self.resources if each["type"].startswith("pulumi:providers:")
        ]
        return [(each.get("kubeconfig", ""), each.get("context")) for each in providers] == [
            (cluster.access.kubeconfig, cluster.access.context)
        ]

    @contextmanager
    def narrowed(self, aside: Collection[Key], forgotten: Collection[Key]) -> Iterator[None]:
        """Meanwhile Pulumi sees the state without these objects. Those set `aside` are put back afterwards.

        An update then costs what its changes cost. A kill loses the objects, which the next run adopts again.
        """
        hidden = {self.entries[key]["urn"] for key in (*aside, *forgotten)}
        if hidden:
            self._write([each for each in self.resources if each["urn"] not in hidden])
        try:
            yield
        finally:
            after = type(self)(self.folder)
            if aside and after.checkpoint:
                alive = {each["urn"]: each.get("id") for each in after.resources}
                providers = {f"{urn}::{id}" for urn, id in alive.items()}
                back = [
                    entry
                    for entry in map(self.entries.__getitem__, aside)
                    if entry["provider"] in providers and alive.keys() >= set(entry["dependencies"])
                ]
                after._write(after.resources + back)

    def _write(self, resources: list[dict[str, Any]]) -> None:
        stored = self.checkpoint["checkpoint"]
        latest = stored["latest"] | {"resources": resources}
        draft = self._path.with_suffix(".draft")
        draft.write_bytes(to_json(self.checkpoint | {"checkpoint": stored | {"latest": latest}}))
        draft.replace(self._path)

    @property
    def _path(self) -> Path:
        return self.folder / ".pulumi" / "stacks" / PROJECT / f"{STACK}.json"

    def started(self, cluster: Cluster, namespace: str) -> Self:
        """An empty state in this one's place."""
        self.delete()
        _root().mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700)
        about = {"format": FORMAT, "passphrase": secrets.token_hex(32), "namespace": namespace}
        about |= {"server": cluster.server, "context": cluster.access.context}
        path = self.folder / "enclave.json"
        path.touch(mode=0o600)
        path.write_bytes(to_json(about))
        return type(self)(self.folder)

    def await_engine(self) -> None:
        """An engine can outlive a killed run for a moment, and always leaves its lock behind."""
        for path in self.folder.glob(".pulumi/locks/**/*.json"):
            lock = _read(path)
            if lock.get("hostname") == socket.gethostname():
                self._await_exit(lock["pid"])
            path.unlink(missing_ok=True)

    def _await_exit(self, pid: int) -> None:
        busy = EnclaveError.of(
            str(self.folder), f"Pulumi is still using it, as process {pid}.", "Let it finish."
        )
        wait_until(lambda: not is_running(pid, "pulumi"), 60, lambda: busy)

    def tidy(self) -> None:
        """Drop Pulumi's copies of earlier states, which hold old secrets and grow with every run."""
        for name in ("history", "backups"):
            shutil.rmtree(self.folder / ".pulumi" / name, ignore_errors=True)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _read(path: Path) -> dict[str, Any]:
    """A file that is missing, or was cut short by a kill, counts as empty."""
    try:
        content: dict[str, Any] = from_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return content
