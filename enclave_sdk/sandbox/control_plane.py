"""Real etcd, kube-apiserver, kube-scheduler and kube-controller-manager, in a private folder."""

import json
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.sandbox import binaries, credentials
from enclave_sdk.sandbox.api import Api
from enclave_sdk.sandbox.processes import Processes

SERVICE_NETWORK, API_SERVICE_ADDRESS = "10.96.0.0/16", "10.96.0.1"
_QPS = 5000


class ControlPlane:
    """Runs while its `with` block does. It has no nodes."""

    def __init__(
        self,
        *,
        address: str = "127.0.0.1",
        controllers: Sequence[str] = ("*",),
        api_server_flags: Sequence[str] = (),
        controller_flags: Sequence[str] = (),
        scheduler: Mapping[str, Any] | None = None,
    ) -> None:
        self._address = address
        self._api_server_flags = api_server_flags
        self._controller_flags = [f"--controllers={','.join(controllers)}", *controller_flags]
        self._scheduler = scheduler or {}

    def __enter__(self) -> Self:
        self.bin = binaries.install(*binaries.KUBERNETES)
        with ExitStack() as undo:
            self.processes = Processes()
            undo.callback(self.processes.close)
            self.folder = self.processes.folder
            self._start_api_server()
            undo.callback(self.api.close)
            self._start_controllers()
            self._start_scheduler()
            default_account = "/api/v1/namespaces/default/serviceaccounts/default"
            self.wait_for("the controllers", lambda: self.api.get(default_account))
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def wait_for(self, what: str, condition: Callable[[], object], seconds: float = 180) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            self.processes.check()
            if time.monotonic() > deadline:
                raise EnclaveError.of("sandbox", f"Gave up waiting for {what} after {seconds:.0f} s.")
            time.sleep(0.05)

    def kubectl(self, *arguments: str | Path, input: str | None = None) -> str:
        """What kubectl prints when run against this control plane. Raises if it fails."""
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'kubectl'}"]
        command = [self.bin / "kubectl", *options, *arguments]
        done = subprocess.run(command, input=input or "", capture_output=True, text=True, check=False)
        if done.returncode:
            raise EnclaveError.of("kubectl", done.stderr.strip() or done.stdout.strip())
        return done.stdout

    def write_kubeconfig(self, name: str, token: str) -> Path:
        return credentials.write_kubeconfig(self.folder / name, self._server, self.folder / "api.crt", token)

    def _start_api_server(self) -> None:
        # A socket file keeps etcd, which asks for no credentials, from the machine's other users.
        client, peer = "unix://etcd:2379", "unix://etcd:2380"
        self.processes.start(
            "etcd",
            self.bin / "etcd",
            "--data-dir=data",
            "--unsafe-no-fsync",
            "--heartbeat-interval=10",
            "--election-timeout=100",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        token = secrets.token_urlsafe()
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        certificate = self.folder / "api.crt"
        credentials.write_certificate(
            certificate, self.folder / "api.key", [self._address, API_SERVICE_ADDRESS]
        )
        self.wait_for("etcd", (self.folder / "etcd:2379").exists)

        # Holding the port until the server listens on it keeps a parallel sandbox from taking it.
        with socket.socket() as reserved:
            reserved.bind((self._address, 0))
            reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            port = reserved.getsockname()[1]
            self._server = f"https://{self._address}:{port}"
            self.kubeconfig = self.write_kubeconfig("kubeconfig", token)
            self.api = Api(self._address, port, certificate, token)
            self.processes.start(
                "kube-apiserver",
                self.bin / "kube-apiserver",
                f"--etcd-servers={client}",
                f"--bind-address={self._address}",
                f"--advertise-address={self._address}",
                f"--secure-port={port}",
                "--permit-port-sharing",
                "--tls-cert-file=api.crt",
                "--tls-private-key-file=api.key",
                "--token-auth-file=tokens.csv",
                "--anonymous-auth=false",
                "--authorization-mode=RBAC",
                "--allow-privileged",
                "--profiling=false",
                # It needs a newer etcd than 3.4.16, or a watch of a kind that is not changing never starts.
                "--feature-gates=WatchList=false",
                "--enable-priority-and-fairness=false",
                "--max-requests-inflight=0",
                "--max-mutating-requests-inflight=0",
                f"--service-cluster-ip-range={SERVICE_NETWORK}",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=api.key",
                "--service-account-signing-key-file=api.key",
                *self._api_server_flags,
            )
            self.wait_for("the API server", self.api.is_ready)

    def _start_controllers(self) -> None:
        self.processes.start(
            "kube-controller-manager",
            self.bin / "kube-controller-manager",
            "--kubeconfig=kubeconfig",
            "--leader-elect=false",
            "--secure-port=0",
            f"--kube-api-qps={_QPS}",
            f"--kube-api-burst={_QPS}",
            "--root-ca-file=api.crt",
            "--service-account-private-key-file=api.key",
            "--flex-volume-plugin-dir=plugins",
            *self._controller_flags,
        )

    def _start_scheduler(self) -> None:
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            **self._scheduler,
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": "kubeconfig", "qps": _QPS, "burst": _QPS},
        }
        (self.folder / "scheduler.json").write_text(json.dumps(config))
        self.processes.start(
            "kube-scheduler", self.bin / "kube-scheduler", "--config=scheduler.json", "--secure-port=0"
        )
