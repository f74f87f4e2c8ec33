"""The sandbox's own access to its API server, in raw JSON: typed models cost too much per pod."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from enclave_sdk.model.errors import EnclaveError

Object = dict[str, Any]

NOT_FOUND, CONFLICT, INVALID = 404, 409, 422
MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"
APPLY = "application/apply-patch+yaml"

log = logging.getLogger("enclave_sdk.sandbox")


class Api:
    def __init__(self, host: str, port: int, certificate: Path, token: str) -> None:
        import urllib3

        self._pool = urllib3.HTTPSConnectionPool(
            host, port, maxsize=64, ca_certs=str(certificate), retries=False, timeout=None
        )
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "enclave-sandbox"}
        self._resources: dict[tuple[str, str], Object] = {}
        self.unreachable = urllib3.exceptions.HTTPError
        self.closed = threading.Event()

    def call(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        *,
        content: str = "application/json",
        allow: tuple[int, ...] = (),
    ) -> Object:
        """The server's answer, or `{}` if it refused with one of the statuses in `allow`."""
        headers = self._headers | {"Content-Type": content}
        encoded = None if body is None else json.dumps(body, default=str)  # YAML reads times as datetimes.
        response = self._pool.urlopen(method, path, encoded, headers)
        if response.status in allow:
            return {}
        answer: Object = response.json() if response.data.startswith(b"{") else {}
        if response.status >= 400:
            reason = answer.get("message") or response.data.decode()
            raise EnclaveError.of("sandbox", f"The API server refused {method} {path}: {reason}")
        return answer

    def get(self, path: str) -> Object:
        """The object at `path`, or `{}` if there is none."""
        return self.call("GET", path, allow=(NOT_FOUND,))

    def is_ready(self) -> bool:
        try:
            return self._pool.urlopen("GET", "/readyz", headers=self._headers, timeout=5).status == 200
        except self.unreachable:
            return False

    def collection(self, item: Object) -> str | None:
        """The path under which objects like `item` are created, or None if its kind is not served."""
        version = item.get("apiVersion", "v1")
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if (root, item["kind"]) not in self._resources:
            served = self.get(root).get("resources", [])
            self._resources |= {(root, each["kind"]): each for each in served if "/" not in each["name"]}
        if not (resource := self._resources.get((root, item["kind"]))):
            return None
        if resource["namespaced"]:
            root += f"/namespaces/{item['metadata'].get('namespace', 'default')}"
        return f"{root}/{resource['name']}"

    def watch(self, path: str, handle: Callable[[Object, bool], None], selector: str = "") -> None:
        """Until closed, call `handle(object, is_gone)` from a new thread for each object and change."""

        def follow() -> None:
            while not self.closed.is_set():
                try:
                    for event in self._events(f"{path}?watch=1&fieldSelector={selector}"):
                        self.attempt(handle, event["object"], event["type"] == "DELETED")
                except (self.unreachable, OSError, ValueError):
                    pass  # A new watch starts with every object that exists, so no work is missed.
                self.closed.wait(0.1)

        threading.Thread(target=follow, name=f"watch {path}", daemon=True).start()

    def attempt(self, action: Callable[..., object], *arguments: object) -> None:
        """Run background work, which has no caller to raise to."""
        try:
            action(*arguments)
        except Exception:
            if not self.closed.is_set():
                log.exception("A stand-in of the sandbox failed")

    def close(self) -> None:
        self.closed.set()
        self._pool.close()

    def _events(self, path: str) -> Iterator[Object]:
        with self._pool.urlopen("GET", path, headers=self._headers, preload_content=False) as response:
            for line in response:
                event = json.loads(line)
                if event.get("type") not in {"ADDED", "MODIFIED", "DELETED"}:
                    return
                yield event
