"""The kinds of object that the SDK reads and writes, and where the API serves them."""

from typing import NamedTuple, Self

from enclave_sdk.model.labels import Manifest


class Kind(NamedTuple):
    api_version: str
    name: str
    namespaced: bool = True

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls(manifest["apiVersion"], manifest["kind"], "namespace" in manifest["metadata"])

    @property
    def plural(self) -> str:
        word = self.name.lower()
        if word.endswith("y") and word[-2] not in "aeiou":
            return f"{word[:-1]}ies"
        return f"{word}es" if word.endswith("s") else f"{word}s"

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        root = "apis" if "/" in self.api_version else "api"
        scope = f"/namespaces/{namespace}" if namespace and self.namespaced else ""
        return f"/{root}/{self.api_version}{scope}/{self.plural}" + (f"/{name}" if name else "")


NAMESPACE = Kind("v1", "Namespace", namespaced=False)
NODE = Kind("v1", "Node", namespaced=False)
POD = Kind("v1", "Pod")
EVENT = Kind("v1", "Event")
SECRET = Kind("v1", "Secret")
CONFIG_MAP = Kind("v1", "ConfigMap")
SERVICE = Kind("v1", "Service")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")
CLAIM = Kind("v1", "PersistentVolumeClaim")
STATEFUL_SET = Kind("apps/v1", "StatefulSet")
DEPLOYMENT = Kind("apps/v1", "Deployment")
JOB = Kind("batch/v1", "Job")
INGRESS = Kind("networking.k8s.io/v1", "Ingress")

WORKLOADS = (STATEFUL_SET, JOB)
RENDERED = (*WORKLOADS, SERVICE, INGRESS, CONFIG_MAP, SECRET, CLAIM, SERVICE_ACCOUNT)
