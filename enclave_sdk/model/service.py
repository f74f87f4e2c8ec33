"""A service: one container, with all that it needs to run."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt

from enclave_sdk.model import values
from enclave_sdk.model.base import Many, Model, checked, invalid, suggest
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.files import Content
from enclave_sdk.model.names import EnvName, LabelKey, MountPath, Name, ObjectName, PortName, ServiceName
from enclave_sdk.model.resources import Profile, Resources, Sizing
from enclave_sdk.model.settings import PodSettings
from enclave_sdk.model.values import Image, Reference, Text
from enclave_sdk.model.volumes import Storage

BUSYBOX = "busybox:1.37.0"
DEFAULT_USER = 10001

Spread = Literal["prefer", "one-per-node", "whole-node"]


class Port(Model):
    """A port that the container listens on. A bare number stands for a TCP port."""

    number: int = Field(ge=1, le=65535)
    protocol: Literal["TCP", "UDP"] = "TCP"

    @classmethod
    def udp(cls, number: int) -> Self:
        return cls(number=number, protocol="UDP")


def _port(value: object) -> Port:
    if isinstance(value, Port):
        return value
    if type(value) is not int or not 1 <= value <= 65535:
        raise invalid(f"{value!r} is not a port.", "Give a number from 1 to 65535, or Port.udp(number).")
    return Port(number=value)


class Probe(Model):
    """A health check. Make one with `http`, `tcp` or `exec`."""

    port: str | None = None
    path: str | None = None
    command: Many[str] = ()
    every: PositiveInt = 2
    """Seconds between checks."""
    timeout: PositiveInt = 5
    failures: PositiveInt = 5
    """How many checks in a row must fail."""

    @classmethod
    def http(cls, port: str, path: str = "/", *, every: int = 2, failures: int = 5) -> Self:
        return cls(port=port, path=path, every=every, failures=failures)

    @classmethod
    def tcp(cls, port: str, *, every: int = 2, failures: int = 5) -> Self:
        return cls(port=port, every=every, failures=failures)

    @classmethod
    def exec(cls, *command: str, every: int = 2, failures: int = 5) -> Self:
        return cls(command=command, every=every, failures=failures)

    def _problems(self) -> Iterator[Problem]:
        if bool(self.port) == bool(self.command):
            yield Problem("", "It needs a port or a command.", "Use Probe.http, Probe.tcp or Probe.exec.")
        if any(values.MARK in text for text in (*self.command, self.path or "")):
            remedy = """Put it in `env`, and read it in a shell: Probe.exec("sh", "-c", 'check "$NAME"')."""
            yield Problem("", "A probe cannot hold a reference or a secret.", remedy)


def _readiness(value: object) -> object:
    if value is None or value is False or isinstance(value, Probe):
        return value
    raise invalid(f"{value!r} is not a probe.", "Use Probe.http, Probe.tcp or Probe.exec, or False for none.")


class Step(Model):
    """Runs to its end before the service starts, with the service's variables, files and volumes."""

    name: Name
    image: Image | None = None
    """The service's own image, unless given."""
    command: Many[Text] = ()
    args: Many[Text] = ()
    env: Mapping[EnvName, Text] = Field(default_factory=dict)

    @classmethod
    def shell(cls, name: str, script: str, *args: Text) -> Self:
        """A busybox script. Pass values as `args`, which it reads as "$1", "$2" and so on."""
        return cls(name=name, image=BUSYBOX, command=("sh", "-euc", script, name), args=args)


class ServiceAccount(Model):
    """A service account that is created with the enclave. A bare name stands for an existing one."""

    name: ObjectName
    annotations: Mapping[LabelKey, str] = Field(default_factory=dict)


def name_of(service: object) -> str:
    name = service.name if isinstance(service, Service) else service
    if not isinstance(name, str):
        raise invalid(f"A {type(service).__name__} is not a service.", "Give a Service, or its name.")
    return name


class Service(PodSettings):
    """A container that is kept running, in at most one copy, at a stable address."""

    name: ServiceName
    image: Image
    command: Many[Text] = ()
    args: Many[Text] = ()
    env: Mapping[EnvName, Text] = Field(default_factory=dict)
    ports: Mapping[PortName, Annotated[Port | int, checked(_port)]] = Field(default_factory=dict)
    answers_at: Mapping[PortName, PortName] = Field(default_factory=dict)
    """Host names that it shares, each with the port behind it. Port 80 of one reaches any ready sharer."""
    files: Mapping[MountPath, Content] = Field(default_factory=dict, repr=False)
    volumes: Mapping[MountPath, Storage] = Field(default_factory=dict)
    size: Sizing = "small"
    workload: Mapping[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """How many of each unit that the profile prices."""
    resources: Resources | None = None
    ready: Annotated[Probe | Literal[False] | None, checked(_readiness)] = None
    """When it may be sent traffic. By default, once its first TCP port accepts; False means at once."""
    alive: Probe | None = None
    """It is restarted when this fails."""
    started: Probe | None = None
    """Holds the other probes back until it passes."""
    init: Many[Step] = ()
    after: "Many[Annotated[Service | str, checked(name_of)]]" = ()
    """Services that must be ready before this one starts."""
    user: NonNegativeInt = DEFAULT_USER
    """The uid and gid. 0 is root, which the `restricted` Pod Security level forbids."""
    workdir: MountPath | None = None
    stop_seconds: NonNegativeInt = 30
    """Time to shut down before it is killed."""
    service_account: ServiceAccount | ObjectName | None = None
    """Without one, the pod gets no Kubernetes credentials."""
    env_from: Many[ObjectName] = ()
    """Existing Secrets whose keys all become variables."""
    spread: Spread = "prefer"
    """As for a pair. A member of a pair follows its pair instead."""
    replicates: Name | None = None
    """Names data that this service keeps on no volume, and gets back from others that give the same name.

    Restarting them all at once discards it, so that needs consent.
    """

    def address(self, port: str) -> Reference:
        """`host:port`. Inside a pair it means the copy in the same pair."""
        return values.address(self.name, port)

    def url(self, port: str, scheme: str = "http") -> Reference:
        return Reference(f"{scheme}://{self.address(port)}")

    @property
    def host(self) -> Reference:
        return values.host(self.name)

    @property
    def listening(self) -> dict[str, Port]:
        """`ports`, as validation leaves them."""
        return {name: port for name, port in self.ports.items() if isinstance(port, Port)}

    @property
    def first_tcp_port(self) -> str | None:
        return next((name for name, port in self.listening.items() if port.protocol == "TCP"), None)

    def _problems(self) -> Iterator[Problem]:
        taken: dict[tuple[int, str], str] = {}
        for name, port in self.listening.items():
            if (other := taken.setdefault((port.number, port.protocol), name)) != name:
                message = f"{port.number}/{port.protocol} is also port {other!r}."
                yield Problem(f"ports.{name}", message, "Give each port its own number.")
        tcp = [name for (_, protocol), name in taken.items() if protocol == "TCP"]
        for field, probe in (("ready", self.ready), ("alive", self.alive), ("started", self.started)):
            if probe and probe.port and probe.port not in tcp:
                yield Problem(field, f"There is no TCP port {probe.port!r}.", suggest(probe.port, tcp))
        for name, behind in self.answers_at.items():
            if behind not in tcp:
                yield Problem(f"answers_at.{name}", f"There is no TCP port {behind!r}.", suggest(behind, tcp))
        for path in self.files.keys() & self.volumes.keys():
            yield Problem(f"files.{path}", "A volume is mounted there too.", "Move one of them.")
        if len(self.init) > 1:
            for name, uses in Counter(step.name for step in self.init).items():
                if uses > 1:
                    yield Problem("init", f"{uses} steps are named {name!r}.", "Give each its own name.")
        priced = self.size.per if isinstance(self.size, Profile) else {}
        for unit in self.workload.keys() - priced.keys():
            yield Problem(f"workload.{unit}", "The profile has no cost for it.", suggest(unit, priced))


class Task(Service):
    """A container that runs once, to its end, as a Job. Changing it runs it again."""

    retries: NonNegativeInt = 2
    timeout: PositiveInt | None = None
    """Seconds for all tries together."""
