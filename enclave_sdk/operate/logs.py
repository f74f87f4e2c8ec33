"""Services' logs, read once or followed through crashes and new pods."""

import math
import queue
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.access import Unreachable
from enclave_sdk.cluster.client import Cluster, Forbidden, Refused
from enclave_sdk.cluster.diagnosis import condition, has_log
from enclave_sdk.cluster.record import Record
from enclave_sdk.cluster.scrubbing import Scrubber
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.text import printable
from enclave_sdk.operate.parts import Part, read_parts

_IDLE_SECONDS = 120  # A silent stream is opened again, in case its connection has died.
_ENDS = ("Complete", "Failed")
_CLEARED_AWAY = b"unable to retrieve container logs"


@dataclass(frozen=True, slots=True)
class LogLine:
    service: str
    step: str | None
    """The init step that wrote it, or None for the service itself."""
    time: str
    text: str
    """As it was written, less the enclave's known secrets."""


@dataclass(frozen=True)
class LogOptions:
    previous: bool = False
    init: bool = False
    tail: int | None = None
    since: float | None = None

    def query(self) -> dict[str, object]:
        since = math.ceil(self.since) if self.since else None
        return {"previous": self.previous, "tailLines": self.tail, "sinceSeconds": since}

    def containers(self, part: Part) -> list[str]:
        """Until a service has started, its init steps are all that there is to read."""
        logged = [each["name"] for each in part.statuses if has_log(each, self.previous)]
        return [part.container] if part.container in logged and not self.init else logged


def raw_lines(cluster: Cluster, pod: Manifest, container: str, query: dict[str, object]) -> Iterator[str]:
    """Each starts with its time. The kubelet sends its own complaints as lines that have none."""
    path = kinds.POD.path(pod["metadata"]["namespace"], pod["metadata"]["name"])
    query = {"container": container, "timestamps": True, **query}
    with cluster.stream(f"{path}/log", query, _IDLE_SECONDS) as lines:
        for line in lines:
            if line[:1].isdigit():
                yield line.decode(errors="replace").rstrip("\r\n")
            elif query.get("previous") and line.startswith(_CLEARED_AWAY):
                # A node keeps one ended container, so the current one has ended too, and is the last crash.
                yield from raw_lines(cluster, pod, container, query | {"previous": False})
            else:
                raise Refused.of(container, f"Its node says: {printable(line.decode(errors='replace'))}.")


class LogReader:
    def __init__(self, cluster: Cluster, record: Record, options: LogOptions) -> None:
        if options.tail is not None and options.tail < 0:
            raise EnclaveError.of(
                "tail", "It is negative.", "Give a number of lines, or leave it out for all."
            )
        self._cluster, self._record, self._options = cluster, record, options

    def read(self, parts: list[Part]) -> Generator[LogLine, None, None]:
        """Service by service. One that cannot be read is reported after the others."""
        sources = [(part, container) for part in parts for container in self._options.containers(part)]
        if not sources:
            what = "restarted in its current pod" if self._options.previous else "started"
            raise EnclaveError.of("logs", f"None of it has {what}.", "`enclave status` shows its state.")
        problems, scrubber = [], self._scrubber()
        for part, container in sources:
            try:
                yield from self._lines(part, container, self._options.query(), scrubber)
            except EnclaveError as error:
                problems += [problem._replace(field=part.name) for problem in error.problems]
        EnclaveError.raise_any(problems)

    def follow(self, parts: list[Part]) -> Generator[LogLine, None, None]:
        """In order of arrival, until the caller stops or every task has ended."""
        if self._options.previous:
            raise EnclaveError.of("previous", "A container that has ended cannot be followed.", "Drop one.")
        arrived: queue.Queue[LogLine | Exception | None] = queue.Queue(10_000)
        closed, scrubber = threading.Event(), self._scrubber()
        scrubber.for_pod()  # Read once, before the threads share it.
        pause = 1 + len(parts) / 20

        def hand_over(item: LogLine | Exception | None) -> bool:
            while not closed.is_set():
                with suppress(queue.Full):
                    arrived.put(item, timeout=1)
                    return True
            return False

        def relay(part: Part) -> None:
            try:
                all(map(hand_over, self._follow_one(part, scrubber, lambda: closed.wait(pause))))
                hand_over(None)
            except Exception as error:
                hand_over(error)

        for part in parts:
            threading.Thread(target=relay, args=(part,), daemon=True).start()
        try:
            for _ in parts:
                while (item := arrived.get()) is not None:
                    if isinstance(item, Exception):
                        raise item
                    yield item
        finally:
            closed.set()

    def _follow_one(self, part: Part, scrubber: Scrubber, give_up: Callable[[], bool]) -> Iterator[LogLine]:
        latest: dict[str, str] = {}
        # A tail is of what was there at the start. Later runs are read whole.
        query = self._options.query()
        while True:
            try:
                for container in self._options.containers(part):
                    # The server resumes at a whole second, so it repeats some lines.
                    seen = latest.get(container, "")
                    asked = {"follow": True, **({"sinceTime": seen} if seen else query)}
                    for line in self._lines(part, container, asked, scrubber):
                        if line.time > seen:
                            latest[container] = max(line.time, latest.get(container, ""))
                            yield line
                if any(condition(part.workload, end).get("status") == "True" for end in _ENDS):
                    return
            except Forbidden:
                raise
            except (Refused, Unreachable):
                pass  # The pod is on its way out, or the connection broke.
            if give_up():
                return
            with suppress(Unreachable):
                found = read_parts(self._cluster, self._record, part.workload_name)
                if not (same := [each for each in found if each.name == part.name]):
                    return
                if _run_of(same[0]) != _run_of(part):
                    query, scrubber = {}, self._scrubber()  # A new pod may have new secrets.
                part = same[0]

    def _scrubber(self) -> Scrubber:
        return Scrubber(self._cluster, self._record.namespace, self._record.id)

    def _lines(
        self, part: Part, container: str, query: dict[str, object], scrubber: Scrubber
    ) -> Iterator[LogLine]:
        assert part.pod
        scrub, step = scrubber.for_pod(part.pod), None if container == part.container else container
        for line in raw_lines(self._cluster, part.pod, container, query):
            time, _, text = line.partition(" ")
            yield LogLine(part.name, step, time, scrub(text))


def _run_of(part: Part) -> tuple[str, int] | None:
    return (part.pod["metadata"]["uid"], part.status.get("restartCount", 0)) if part.pod else None
