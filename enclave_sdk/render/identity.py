"""Which enclave an object belongs to, and all that derives from the enclave's seed."""

import hashlib
import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from enclave_sdk.model import labels
from enclave_sdk.model.labels import Manifest


@dataclass(frozen=True)
class Identity:
    name: str
    namespace: str
    id: str
    seed: bytes = field(repr=False)

    def derive(self, purpose: str, length: int = 32) -> bytes:
        """Random bytes, fixed for this enclave and purpose. Stored enclaves depend on this never changing."""
        return hashlib.shake_256(self.seed + purpose.encode()).digest(length)

    def digest(self, content: object) -> str:
        """Tells contents apart. It is salted, so that it gives no secret away."""
        data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
        return hmac.digest(self.seed, data, "sha256")[:12].hex()

    @property
    def labels(self) -> dict[str, str]:
        return {labels.ENCLAVE: self.name, labels.ID: self.id}

    def manifest(
        self,
        api_version: str,
        kind: str,
        name: str,
        labels: Mapping[str, str] | None = None,
        annotations: Mapping[str, str] | None = None,
        **body: object,
    ) -> Manifest:
        """An object of this enclave, in its namespace."""
        metadata: Manifest = {
            "name": name,
            "namespace": self.namespace,
            "labels": {**(labels or {}), **self.labels},
        }
        if annotations:
            metadata["annotations"] = dict(annotations)
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}

    def seal(self, manifest: Manifest) -> Manifest:
        """A copy that carries digests, which tell a later run if the live object and its pod are current."""
        if manifest["kind"] in ("StatefulSet", "Job"):
            template = manifest["spec"]["template"]
            template = annotated(template, {labels.REVISION: self.digest(template)})
            manifest = {**manifest, "spec": {**manifest["spec"], "template": template}}
        return annotated(manifest, {labels.DIGEST: self.digest(manifest)})


def annotated(manifest: Manifest, notes: Mapping[str, str]) -> Manifest:
    metadata = manifest["metadata"]
    return {**manifest, "metadata": {**metadata, "annotations": {**metadata.get("annotations", {}), **notes}}}
