"""A pod's ports, reached through its kubelet. Firewalls often close the API server's direct way to pods."""

import json
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any, Self

from enclave_sdk.cluster.access import Unreachable
from enclave_sdk.cluster.client import Cluster, Forbidden
from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.text import printable
from enclave_sdk.operate.channels import CHUNK, Channels
from enclave_sdk.operate.parts import Part

LOOPBACK = "127.0.0.1"

_DATA, _ERROR = 0, 1
_HOLD_SECONDS = 30
_LINGER_SECONDS = 2
_ANSWER_SECONDS = 5


class PortTaken(EnclaveError):
    """The local port cannot be listened on."""


def _relay(channels: Channels, local: socket.socket) -> str:
    """Carry one connection until either side ends it. Returns the kubelet's complaint, if it has one."""
    quiet_since: float | None = None
    greeted: set[int] = set()

    def feed() -> None:
        nonlocal quiet_since
        if data := local.recv(CHUNK):
            channels.send(_DATA, data)
        else:
            quiet_since = time.monotonic()

    def source() -> int | None:
        return None if quiet_since else local.fileno()

    with closing(channels), closing(local), suppress(OSError, Unreachable):
        for channel, data in channels.frames(source, feed):
            if channel not in greeted:  # Each channel starts with the port's number.
                greeted.add(channel)
            elif channel == _ERROR:
                return printable(data.decode(errors="replace")).rpartition(": ")[2]
            elif channel == _DATA:
                local.sendall(data)
                quiet_since = quiet_since and time.monotonic()
            # The protocol cannot half-close, and a client that has sent its all may still await the answer.
            elif quiet_since and time.monotonic() - quiet_since > _LINGER_SECONDS:
                break
    return ""


def _open(cluster: Cluster, pod: Manifest, port: int, timeout: float = 10) -> Channels:
    return Channels(cluster, pod, "portforward", [("ports", port)], timeout=timeout)


class Forward:
    """A port on loopback that leads to a service. Each connection finds the service's current pod anew."""

    def __init__(self, cluster: Cluster, part: Part, port: int, local_port: int, notice: Progress) -> None:
        if part.is_task:
            pod = part.running_pod()
        else:
            namespace = part.workload["metadata"]["namespace"]
            pod = {"metadata": {"name": f"{part.workload_name}-0", "namespace": namespace}}
        self.service, self.remote_port = part.name, port
        self._cluster, self._pod, self._notice = cluster, pod, notice
        self._closed = threading.Event()
        self._clients: set[socket.socket] = set()
        try:
            self._server = _Server(local_port, self._serve)
        except (OSError, OverflowError) as error:
            message = f"Port {local_port} cannot be opened here: {getattr(error, 'strerror', error)}."
            raise PortTaken.of("port", message, f"Choose another as LOCAL:{port}.") from None
        self.port: int = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    def close(self) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _serve(self, client: socket.socket) -> None:
        self._clients.add(client)
        try:
            if complaint := _relay(self._reach(), client):
                self._notice(f"{self.service}:{self.remote_port}: {complaint}.")
        except EnclaveError as error:
            self._notice(str(error))
        finally:
            self._clients.discard(client)

    def _reach(self) -> Channels:
        """While the pod is being replaced, the connection is held."""
        deadline = time.monotonic() + _HOLD_SECONDS
        while True:
            try:
                return _open(self._cluster, self._pod, self.remote_port)
            except EnclaveError as error:
                if isinstance(error, Forbidden) or time.monotonic() > deadline or self._closed.wait(0.5):
                    raise


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, serve: Callable[[socket.socket], None]) -> None:
        super().__init__((LOOPBACK, port), socketserver.BaseRequestHandler)
        self._serve = serve

    def finish_request(self, request: Any, client_address: Any) -> None:
        self._serve(request)


def ask(cluster: Cluster, part: Part, port: str, path: str, body: object = None) -> Any:
    """The JSON with which a service answers an HTTP request: a POST if there is a body."""
    number = part.port_number(port)
    channels = _open(cluster, part.running_pod(), number, _ANSWER_SECONDS)
    ours, theirs = socket.socketpair()
    ours.settimeout(_ANSWER_SECONDS)
    threading.Thread(target=_relay, args=(channels, theirs), daemon=True).start()
    headers = {"Accept": "application/json", "Content-Type": "application/json"}
    try:
        with closing(HTTPConnection(LOOPBACK, number)) as connection:
            connection.sock = ours
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
            with connection.getresponse() as response:
                if response.status >= 300:
                    raise EnclaveError.of(part.name, f"It answers {path} with status {response.status}.")
                return json.load(response)
    except (OSError, HTTPException, ValueError) as error:
        message = f"It gives no usable answer to {path}: {printable(str(error))}."
        raise EnclaveError.of(part.name, message) from None
