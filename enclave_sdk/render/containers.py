"""One service as a container, with the init containers that come before it."""

from collections.abc import Iterator, Mapping, Sequence

from enclave_sdk.model import Probe, Step, Task
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.layout import Instance, shorten
from enclave_sdk.model.service import BUSYBOX
from enclave_sdk.model.settings import PodSettings
from enclave_sdk.render.environment import Environment, literal
from enclave_sdk.render.mounts import Mounts
from enclave_sdk.render.packs import UNPACK
from enclave_sdk.render.scope import Scope
from enclave_sdk.render.settings import image_fields
from enclave_sdk.render.store import Store

_WAIT = (
    'for each do echo "waiting for $each"; '
    'until nc -w 2 "${each%:*}" "${each#*:}" -e true 2>/dev/null; do sleep 1; done; done'
)


class Member:
    """One instance's share of a pod."""

    def __init__(self, scope: Scope, instance: Instance) -> None:
        self.instance = instance
        self.store = Store(scope.identity, instance)
        self.mounts = Mounts(scope, instance, self.store)
        self._scope, self._service = scope, instance.service
        self._levels: list[PodSettings] = [scope.enclave, *filter(None, [instance.pair]), instance.service]
        self.awaited = [scope.layout.find(str(name), instance) for name in self._service.after]
        self.steps = list(self._steps())
        self.container = self._main()

    def _main(self) -> Manifest:
        service = self._service
        container = self._program(service.name, service.image, service.command, service.args, service.env)
        if service.ports:
            # The members of one pod may use the same names, so only a shared host name's port gets one.
            shared = {port: {"name": host} for host, port in service.answers_at.items()}
            container["ports"] = [
                {"containerPort": port.number, "protocol": port.protocol, **shared.get(name, {})}
                for name, port in service.listening.items()
            ]
        if service.workdir:
            container["workingDir"] = service.workdir
        for field, probe in (
            ("readiness", service.ready),
            ("liveness", service.alive),
            ("startup", service.started),
        ):
            if probe:
                container[f"{field}Probe"] = self._probe(probe)
        if service.ready is None and not isinstance(service, Task) and (port := service.first_tcp_port):
            container["readinessProbe"] = self._probe(Probe.tcp(port))
        return container

    def _steps(self) -> Iterator[Manifest]:
        prefix = f"{self._service.name}-" if self.instance.shares_pod else ""
        if self.mounts.packs:
            unpack = self._own_step(f"{prefix}enclave-unpack", UNPACK, list(self.mounts.packs))
            yield unpack | {"volumeMounts": self.mounts.unpacking_mounts()}
        if self.awaited:
            yield self._own_step(f"{prefix}enclave-wait", _WAIT, list(map(self._tcp_address, self.awaited)))
        for step in self._service.init:
            yield self._user_step(f"{prefix}init-{step.name}", step)

    def _tcp_address(self, target: Instance) -> str:
        port = target.service.listening[target.service.first_tcp_port or ""]
        return f"{self._scope.layout.host(target, self.instance)}:{port.number}"

    def _own_step(self, name: str, script: str, args: list[str]) -> Manifest:
        return self._container(name, BUSYBOX) | {"command": ["sh", "-euc", literal(script), "sh", *args]}

    def _user_step(self, name: str, step: Step) -> Manifest:
        image, env = step.image or self._service.image, {**self._service.env, **step.env}
        return self._program(name, image, step.command, step.args, env)

    def _program(
        self,
        name: str,
        image: object,
        command: Sequence[object],
        args: Sequence[object],
        env: Mapping[str, object],
    ) -> Manifest:
        container = self._container(name, image)
        container |= Environment(self._scope, self.instance, self.store).fields(command, args, env)
        if self._service.env_from:
            container["envFrom"] = [{"secretRef": {"name": secret}} for secret in self._service.env_from]
        if self.mounts.mounts:
            container["volumeMounts"] = self.mounts.mounts
        return container

    def _container(self, name: str, image: object) -> Manifest:
        # Init steps ask for what the service does, which adds nothing: a pod needs the larger, not the sum.
        sized = self._scope.sizes[self.instance.name]
        user = self._service.user
        security: Manifest = {"runAsUser": user, "runAsGroup": user}
        if user:
            security |= {
                "runAsNonRoot": True,
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
            }
        return {
            "name": shorten(name),
            **image_fields(str(image), self._levels),
            "resources": {"requests": sized.requests, **({"limits": sized.limits} if sized.limits else {})},
            "securityContext": security,
            # Keeps the last log lines in the pod's status, where they outlive the container.
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }

    def _probe(self, probe: Probe) -> Manifest:
        check: Manifest
        if probe.port is None:
            check = {"exec": {"command": [literal(word) for word in probe.command]}}
        else:
            port = {"port": self._service.listening[probe.port].number}
            check = {"httpGet": {"path": probe.path, **port}} if probe.path else {"tcpSocket": port}
        timing = {
            "periodSeconds": probe.every,
            "timeoutSeconds": probe.timeout,
            "failureThreshold": probe.failures,
        }
        return check | timing
