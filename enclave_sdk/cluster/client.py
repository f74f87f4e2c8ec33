"""The Kubernetes API as plain JSON, which is many times faster than the typed models."""

import builtins
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

from enclave_sdk.cluster.access import Access, Kubeconfig, Unreachable, load_access
from enclave_sdk.cluster.kinds import Kind
from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.labels import Manifest

FIELD_MANAGER = "enclave-sdk"
"""The one manager of all that is rendered, whether Pulumi or our client applies it."""

_T = TypeVar("_T")
_R = TypeVar("_R")
_BACKGROUND = {"propagationPolicy": "Background"}


class Refused(EnclaveError):
    """The API server answered with an error."""


class Forbidden(Refused):
    pass


class NotFound(Refused):
    pass


class Conflict(Refused):
    """The object exists already, or has changed since it was read."""


_REFUSALS: dict[int, tuple[type[EnclaveError], str]] = {
    401: (Unreachable, "Log in to the cluster again."),
    403: (Forbidden, "Ask for the right, or use a namespace in which you have `edit`: --namespace NAME."),
    404: (NotFound, ""),
    409: (Conflict, "Try again."),
}


class Cluster:
    """A connection to one cluster."""

    def __init__(self, access: Access) -> None:
        from kubernetes.client import ApiClient

        self.access = access
        self.server: str = access.configuration.host
        self.api_client = ApiClient(access.configuration)

    @classmethod
    def connect(cls, kubeconfig: Kubeconfig = None, context: str | None = None) -> Self:
        return cls(load_access(kubeconfig, context))

    def __str__(self) -> str:
        return f"{self.access.context} ({self.server})" if self.access.context else self.server

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Manifest | None:
        try:
            return self.call("GET", kind.path(namespace, name))
        except NotFound:
            return None

    def list(
        self, kind: Kind, namespace: str | None = None, labels: str = "", fields: str = ""
    ) -> list[Manifest]:
        """In one namespace or in all. Empty if the cluster does not serve the kind."""
        try:
            listing = self.call(
                "GET", kind.path(namespace), {"labelSelector": labels, "fieldSelector": fields}
            )
        except NotFound:
            return []
        return [
            {"apiVersion": kind.api_version, "kind": kind.name, **item} for item in listing["items"] or ()
        ]

    def create(self, manifest: Manifest) -> Manifest:
        return self.call("POST", Kind.of(manifest).path(manifest["metadata"].get("namespace")), body=manifest)

    def apply(self, manifest: Manifest) -> Manifest:
        query = {"fieldManager": FIELD_MANAGER, "force": "true"}
        return self.call("PATCH", _path(manifest), query, manifest, "application/apply-patch+yaml")

    def patch(self, manifest: Manifest, change: Manifest) -> Manifest:
        """Merge `change` into an object. A resourceVersion in it makes the write conditional."""
        query = {"fieldManager": f"{FIELD_MANAGER}-client"}
        return self.call("PATCH", _path(manifest), query, change, "application/merge-patch+json")

    def delete(self, manifest: Manifest, grace_seconds: int | None = None) -> None:
        """Delete the very object that was read, and never a successor of the same name."""
        options = {"preconditions": {"uid": manifest["metadata"]["uid"]}, "gracePeriodSeconds": grace_seconds}
        with suppress(NotFound, Conflict):
            self.call("DELETE", _path(manifest), body=_BACKGROUND | options)

    def watch(
        self, kind: Kind, namespace: str, labels: str, version: str, seconds: int
    ) -> Iterator[Manifest]:
        """The events after `version`, for `seconds` at most."""
        query = {"watch": "1", "labelSelector": labels, "resourceVersion": version, "timeoutSeconds": seconds}
        with self.stream(kind.path(namespace), query, timeout=seconds + 30) as lines:
            yield from map(json.loads, lines)

    @contextmanager
    def stream(
        self, path: str, query: Mapping[str, object], timeout: float | None = 120
    ) -> Iterator[Iterable[bytes]]:
        """The lines of a response, as they arrive."""
        with self._response("GET", path, query, None, "", timeout) as response:
            try:
                yield response
            finally:
                response.close()

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: object = None,
        content_type: str = "application/json",
    ) -> Manifest:
        data = None if body is None else json.dumps(body).encode()
        with self._response(method, path, query or {}, data, content_type, 120) as response:
            answer: Manifest = json.loads(response.data)
            return answer

    @staticmethod
    def concurrently(work: Callable[[_T], _R], items: Iterable[_T]) -> builtins.list[_R]:
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(work, items))

    @contextmanager
    def _response(
        self,
        method: str,
        path: str,
        query: Mapping[str, object],
        body: bytes | None,
        content_type: str,
        timeout: float | None,
    ) -> Iterator[Any]:
        import urllib3

        headers = {"Accept": "application/json, */*", "User-Agent": FIELD_MANAGER}
        headers |= {auth["key"]: auth["value"] for auth in self.access.configuration.auth_settings().values()}
        if body is not None:
            headers["Content-Type"] = content_type
        given = urlencode({key: value for key, value in query.items() if value not in ("", None)})
        # A request that was throttled has not been carried out, so any method may be sent again.
        retries = urllib3.Retry(
            connect=0,
            read=2 if method == "GET" else 0,
            other=0,
            status=8,
            status_forcelist=[429],
            allowed_methods=None,
            raise_on_status=False,
            redirect=False,
        )
        try:
            response = self.api_client.rest_client.pool_manager.request(
                method,
                f"{self.server}{path}?{given}",
                body=body,
                headers=headers,
                retries=retries,
                timeout=urllib3.Timeout(connect=10, read=timeout),
                preload_content=False,
            )
            if response.status >= 300:
                raise self.refusal(response.status, response.data)
            yield response
        except urllib3.exceptions.HTTPError as error:
            cause = str(getattr(error, "reason", None) or error).rpartition("): ")[2].rpartition(">: ")[2]
            remedy = "Check that it is running, and that `kubectl cluster-info` reaches it."
            raise Unreachable.of("cluster", f"{self} cannot be reached: {cause}.", remedy) from None

    def refusal(self, status: int, body: bytes) -> EnclaveError:
        error, remedy = _REFUSALS.get(status, (Refused, ""))
        message = (
            json.loads(body).get("message") if body.startswith(b"{") else body[:200].decode(errors="replace")
        )
        return error.of("cluster", f"{self} answered {status}: {str(message).strip().rstrip('.')}.", remedy)


def wait_until(done: Callable[[], object], seconds: float, failure: Callable[[], EnclaveError]) -> None:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            raise failure()
        time.sleep(0.1)


def _path(manifest: Manifest) -> str:
    return Kind.of(manifest).path(manifest["metadata"].get("namespace"), manifest["metadata"]["name"])
