"""The labels and annotations by which an enclave's objects are found and understood."""

from typing import Any

Manifest = dict[str, Any]
"""A Kubernetes object, or a part of one, as plain data."""

PREFIX = "enclave-sdk/"

ENCLAVE = f"{PREFIX}enclave"
"""On every object and pod: the enclave's name."""
ID = f"{PREFIX}id"
"""On every object and pod: the unique id in the enclave's record."""
WORKLOAD = f"{PREFIX}workload"
"""On a pod, and on the objects that serve it alone: the name of its StatefulSet or Job."""
PAIR = f"{PREFIX}pair"
"""On members of a pair: which copy of which pair."""
ANSWERS_AT = f"{PREFIX}at-"
"""On a pod, before each host name that it shares."""
RECORD = f"{PREFIX}record"
"""On the record alone."""
FOLDER = f"{PREFIX}folder"
"""On each part of a packed folder: the folder's name."""

DIGEST = f"{PREFIX}digest"
"""Annotation on every object: a salted digest of what was rendered."""
CONTENT = f"{PREFIX}content"
"""Annotation on pods and packed folders: a salted digest of the files and secrets."""
CHECKSUM = f"{PREFIX}checksum"
"""Annotation on each part of a packed folder: a salted digest of all the parts together."""
REPLICATES = f"{PREFIX}replicates"
"""Annotation on a StatefulSet: the comma-separated data that it keeps only while its pod lives."""
MEMBERS = f"{PREFIX}members"
"""Annotation on a StatefulSet whose pod is shared: comma-separated `service=container`."""
REVISION = f"{PREFIX}revision"
"""Annotation on a pod and its template: a salted digest of the template."""
LEASE = f"{PREFIX}lease"
"""Annotation on the record: who is changing the enclave, and until when."""


def label(manifest: Manifest, key: str) -> str | None:
    value: str | None = (manifest["metadata"].get("labels") or {}).get(key)
    return value


def annotation(manifest: Manifest, key: str) -> str | None:
    value: str | None = (manifest["metadata"].get("annotations") or {}).get(key)
    return value
