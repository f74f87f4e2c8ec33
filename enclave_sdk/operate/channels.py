"""The websocket over which Kubernetes carries exec and port-forward. Each frame starts with its channel."""

import select
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlencode

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.access import Unreachable
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.model.labels import Manifest

V4, V5 = "v4.channel.k8s.io", "v5.channel.k8s.io"
CHUNK = 16 * 1024  # Fits a socket that is writable, so that sending never keeps us from receiving.

_TICK_SECONDS = 0.2


class Channels:
    """For one thread, as a TLS connection must be."""

    def __init__(
        self,
        cluster: Cluster,
        pod: Manifest,
        action: str,
        query: Sequence[tuple[str, object]],
        protocols: Sequence[str] = (V4,),
        timeout: float = 30,
    ) -> None:
        import websocket
        from kubernetes.stream.ws_client import websocket_proxycare

        self._cluster, self._name = cluster, pod["metadata"]["name"]
        settings = cluster.access.configuration
        path = kinds.POD.path(pod["metadata"]["namespace"], self._name)
        url = f"ws{cluster.server.removeprefix('http')}{path}/{action}?{urlencode(query)}"
        tls = {
            "cert_reqs": ssl.CERT_REQUIRED if settings.verify_ssl else ssl.CERT_NONE,
            "check_hostname": settings.verify_ssl,
            "ca_certs": settings.ssl_ca_cert,
            "certfile": settings.cert_file,
            "keyfile": settings.key_file,
            "server_hostname": settings.tls_server_name,
        }
        with self._explained():
            self._socket = websocket.create_connection(
                url,
                timeout,
                header={auth["key"]: auth["value"] for auth in settings.auth_settings().values()},
                subprotocols=list(protocols),
                sslopt={key: value for key, value in tls.items() if value is not None},
                redirect_limit=0,
                **websocket_proxycare({}, settings, url, None),
            )
        self._socket.settimeout(None)

    def send(self, channel: int, data: bytes) -> None:
        with self._explained():
            self._socket.send_binary(bytes([channel]) + data)

    def frames(
        self, source: Callable[[], int | None], feed: Callable[[], None]
    ) -> Iterator[tuple[int, bytes]]:
        """What arrives, until the other side closes, with (-1, b"") now and then while nothing does.

        `feed` is called whenever the descriptor that `source` names is readable, and there is room to send.
        """
        from websocket import ABNF, WebSocketConnectionClosedException

        wire, has_input = self._socket.sock, False
        assert wire
        while True:
            descriptor = source()
            waiting = [] if has_input or descriptor is None else [descriptor]
            decrypted = isinstance(wire, ssl.SSLSocket) and wire.pending()
            readable, writable, _ = select.select(
                [wire.fileno(), *waiting], [wire] if has_input else [], [], 0 if decrypted else _TICK_SECONDS
            )
            has_input = has_input or descriptor in readable
            if decrypted or wire.fileno() in readable:
                try:
                    opcode, frame = self._socket.recv_data_frame(control_frame=True)
                except (WebSocketConnectionClosedException, OSError):
                    return
                if opcode == ABNF.OPCODE_CLOSE:
                    return
                if opcode == ABNF.OPCODE_BINARY and frame.data:
                    yield frame.data[0], frame.data[1:]
            elif writable:
                has_input = False
                feed()
            else:
                yield -1, b""

    def close(self) -> None:
        if self._socket.sock:
            self._socket.sock.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from websocket import WebSocketBadStatusException, WebSocketException

        try:
            yield
        except WebSocketBadStatusException as error:
            raise self._cluster.refusal(error.status_code, error.resp_body or b"no reason") from None
        except (WebSocketException, OSError) as error:
            remedy = "`enclave status` shows whether it and its node are up."
            raise Unreachable.of(self._name, f"It cannot be reached: {error}.", remedy) from None
