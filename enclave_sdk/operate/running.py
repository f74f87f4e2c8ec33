"""One object for a deployed enclave, found from the cluster alone."""

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.diagnosis import seconds_since
from enclave_sdk.cluster.readiness import Progress, quiet
from enclave_sdk.cluster.record import Record, find_record, find_records
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.base import suggest
from enclave_sdk.model.names import check_name
from enclave_sdk.operate import chain, commands, waiting
from enclave_sdk.operate.chain import Bootnodes
from enclave_sdk.operate.commands import Completed, Streams
from enclave_sdk.operate.dump import claim_folder, write_dump, write_files
from enclave_sdk.operate.endpoints import PortEndpoint, read_endpoints
from enclave_sdk.operate.forwarding import Forward
from enclave_sdk.operate.lifecycle import Lifecycle
from enclave_sdk.operate.logs import LogLine, LogOptions, LogReader
from enclave_sdk.operate.parts import Part, choose, choose_one, read_parts
from enclave_sdk.operate.status import Status, Summary, read_status, summarise
from enclave_sdk.operate.tuning import Tuning, tune
from enclave_sdk.sizing.tuned import tuned_path
from enclave_sdk.stack import api
from enclave_sdk.stack.rollout import DEFAULT_TIMEOUT

FINALITY_TIMEOUT = 3600.0  # On the mainnet preset, the first finality takes 26 minutes.


@dataclass(frozen=True)
class Dump:
    folder: Path
    missing: list[str]
    """What could not be read, each with the reason."""


@dataclass(frozen=True, repr=False)
class RunningEnclave:
    """A deployed enclave, whoever made it.

    Services are chosen by their own name, their pair's or their member name, with * as a wildcard.
    Where several may be given, none means all.
    """

    cluster: Cluster
    record: Record

    @classmethod
    def find(cls, name: str, cluster: Cluster | None = None, *, namespace: str | None = None) -> Self:
        """The default cluster is that of KUBECONFIG."""
        check_name(name, namespace)
        cluster = cluster or api.connect_for(name)
        if record := find_record(cluster, name, namespace):
            return cls(cluster, record)
        others = {each.name for each in find_records(cluster, namespace=namespace)}
        remedy = suggest(name, others) if others else "Check the context, or give --namespace."
        raise EnclaveError.of(name, f"There is no such enclave on {cluster}.", remedy)

    @classmethod
    def all(
        cls,
        cluster: Cluster | None = None,
        *,
        namespace: str | None = None,
        named: str = "*",
        older_than: float | None = None,
    ) -> list[Self]:
        """Those that the user may see. `older_than` is in seconds."""
        check_name("any", namespace)
        cluster = cluster or Cluster.connect()
        records = sorted(find_records(cluster, namespace=namespace), key=lambda r: (r.name, r.namespace))
        found = [cls(cluster, record) for record in records if fnmatchcase(record.name, named)]
        return [each for each in found if older_than is None or each.age > older_than]

    def __repr__(self) -> str:
        return f"RunningEnclave({self.name!r} in {self.namespace!r} on {self.cluster})"

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def namespace(self) -> str:
        return self.record.namespace

    @property
    def outputs(self) -> dict[str, str]:
        """What its blueprint reports, such as a chain's genesis time."""
        return dict(self.record.outputs)

    @property
    def age(self) -> float:
        """Seconds since its first `up`."""
        assert self.record.stored
        return seconds_since(self.record.stored["metadata"]["creationTimestamp"])

    def summary(self) -> Summary:
        return summarise(self.cluster, self.record)

    def status(self, *, chain: bool = True) -> Status:
        """With `chain`, a few of a devnet's beacon nodes are asked for head, peers and finality."""
        return read_status(self.cluster, waiting.current(self.cluster, self.record), chain)

    def endpoints(self, *services: str) -> list[PortEndpoint]:
        return read_endpoints(self.cluster, self.record, self._parts(services))

    def tcp_ports(self, service: str) -> dict[str, int]:
        return self._part(service).tcp_ports

    def logs(
        self,
        *services: str,
        follow: bool = False,
        previous: bool = False,
        init: bool = False,
        tail: int | None = None,
        since: float | None = None,
    ) -> Generator[LogLine, None, None]:
        """`previous` is the run before the last crash, `init` adds init steps, `since` is in seconds."""
        reader = LogReader(self.cluster, self.record, LogOptions(previous, init, tail, since))
        return (reader.follow if follow else reader.read)(self._parts(services))

    def exec(self, service: str, *command: str, stdin: str | bytes | None = None) -> Completed:
        """Run a command, with no shell, and collect its output."""
        return commands.capture(self.cluster, self._part(service), command, stdin)

    def exec_streaming(self, service: str, *command: str, streams: Streams) -> int:
        """Like `exec`, for output as it comes or a terminal. Returns the exit code."""
        return commands.run(self.cluster, self._part(service), command, streams)

    def forward(
        self,
        service: str,
        port: str | int | None = None,
        *,
        local_port: int | None = 0,
        notice: Progress = quiet,
    ) -> Forward:
        """Listen on loopback until closed, by default for the service's first TCP port.

        A `local_port` of 0 is any free one, and None is the service's own number.
        """
        part = self._part(service)
        if port is None and not part.tcp_ports:
            raise EnclaveError.of(part.name, "It has no TCP port.", "Give the port's number.")
        number = next(iter(part.tcp_ports.values())) if port is None else part.port_number(port)
        return Forward(self.cluster, part, number, number if local_port is None else local_port, notice)

    def stop(
        self,
        *services: str,
        discard: Sequence[str] = (),
        wait: bool = True,
        timeout: float = DEFAULT_TIMEOUT,
        progress: Progress = quiet,
    ) -> list[str]:
        """End their pods and keep all else. `discard` consents to losing data that is on no volume."""
        return self._lifecycle(wait, timeout, progress).stop(services, discard)

    def start(
        self, *services: str, wait: bool = True, timeout: float = DEFAULT_TIMEOUT, progress: Progress = quiet
    ) -> list[str]:
        """Start stopped services. One that is defined as stopped starts only when it is named."""
        return self._lifecycle(wait, timeout, progress).start(services)

    def restart(
        self,
        *services: str,
        discard: Sequence[str] = (),
        force: bool = False,
        pull: bool = True,
        wait: bool = True,
        timeout: float = DEFAULT_TIMEOUT,
        progress: Progress = quiet,
        notice: Progress = quiet,
    ) -> list[str]:
        """Pull their tags again and replace their pods. `force` frees a pod from an unreachable node."""
        return self._lifecycle(wait, timeout, progress).restart(services, discard, force, pull, notice)

    def wait_ready(
        self, *services: str, timeout: float = DEFAULT_TIMEOUT, progress: Progress = quiet
    ) -> None:
        """Raises `TimedOut`, or at once an `EnclaveError` for a failure that cannot heal."""
        waiting.wait_ready(self.cluster, self.record, services, timeout, progress)

    def wait_finalized(
        self, epoch: int | None = None, *, timeout: float = FINALITY_TIMEOUT, progress: Progress = quiet
    ) -> int:
        """Until `epoch` is finalized, or by default one close to the clock. Returns the finalized epoch."""
        return waiting.wait_finalized(self.cluster, self.record, epoch, timeout, progress)

    def wait_assertoor(
        self, service: str = "assertoor", *, timeout: float = FINALITY_TIMEOUT, progress: Progress = quiet
    ) -> list[str]:
        """Until all its tests have passed, and return their names. Raises as soon as one has failed."""
        return waiting.wait_assertoor(self.cluster, self.record, service, timeout, progress)

    def dump(self, folder: str | Path | None = None) -> Dump:
        """Save status, events, specs, logs and genesis in a new folder, with no known secret."""
        path = Path(folder or f"{self.name}-dump-{time.strftime('%Y%m%d-%H%M%S')}")
        return Dump(path, write_dump(self.cluster, self.record, path))

    def genesis(self) -> dict[str, bytes]:
        """A devnet's genesis files, by name."""
        if files := chain.read_genesis(self.cluster, self.record):
            return files
        raise EnclaveError.of(self.name, "It has no genesis.", "Only a devnet with a chain of its own does.")

    def bootnodes(self) -> Bootnodes:
        """The current addresses of a few ready clients of each layer."""
        return chain.read_bootnodes(self.cluster, self._parts(()))

    def export(self, folder: str | Path) -> Bootnodes:
        """Save genesis and bootnodes in a new folder: all that another node needs to join."""
        files, bootnodes = self.genesis(), self.bootnodes()
        claim_folder(Path(folder))
        write_files(Path(folder), files | bootnodes.files())
        return bootnodes

    def tune(
        self,
        file: str | Path | None = None,
        *,
        seconds: float = 30,
        write: bool = True,
        progress: Progress = quiet,
    ) -> Tuning:
        """Measure for `seconds`, and write sizes to `file`: by default NAME.tuned.toml in this folder."""
        path = Path(file) if file else tuned_path(Path(), self.name)
        return tune(self.cluster, self._parts(()), path, seconds, write, progress)

    def down(self, *, take_over: bool = False, progress: Progress = quiet) -> str:
        """Remove this enclave and its volumes, and never a later one of the same name."""
        waiting.current(self.cluster, self.record)
        return api.down(
            self.name, self.cluster, namespace=self.namespace, take_over=take_over, progress=progress
        )

    def _parts(self, patterns: Sequence[str]) -> list[Part]:
        return choose(read_parts(self.cluster, self.record), patterns)

    def _part(self, pattern: str) -> Part:
        return choose_one(read_parts(self.cluster, self.record), pattern)

    def _lifecycle(self, wait: bool, timeout: float, progress: Progress) -> Lifecycle:
        return Lifecycle(self.cluster, self.record, timeout if wait else None, progress)
