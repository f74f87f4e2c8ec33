"""Running a command in a service's container."""

import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from enclave_sdk.cluster.access import Unreachable
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.text import printable
from enclave_sdk.operate.channels import CHUNK, V4, V5, Channels
from enclave_sdk.operate.parts import Part

_STDIN, _STDOUT, _STDERR, _RESULT, _RESIZE, _CLOSE = 0, 1, 2, 3, 4, 255


@dataclass(frozen=True)
class Completed:
    exit_code: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        """`stdout`, decoded."""
        return self.stdout.decode(errors="replace")


@dataclass(frozen=True)
class Streams:
    """Where a command's input comes from and its output goes."""

    stdout: Callable[[bytes], object]
    stderr: Callable[[bytes], object]
    stdin: int | None = None
    """A file descriptor."""
    terminal_size: Callable[[], os.terminal_size] | None = None
    """With this, the command gets a terminal."""


def capture(
    cluster: Cluster, part: Part, command: Sequence[str], stdin: str | bytes | None = None
) -> Completed:
    out, err = bytearray(), bytearray()
    with _piped(stdin.encode() if isinstance(stdin, str) else stdin) as descriptor:
        code = run(cluster, part, command, Streams(out.extend, err.extend, descriptor))
    return Completed(code, bytes(out), bytes(err))


def run(cluster: Cluster, part: Part, command: Sequence[str], streams: Streams) -> int:
    """The words reach the container as they are, with no shell. Returns the exit code."""
    if not command:
        raise EnclaveError.of("command", "There is none.", "Give one: enclave exec NAME SERVICE -- ls /")
    source, tty = streams.stdin, streams.terminal_size is not None
    wanted = {"stdin": source is not None, "stdout": True, "stderr": not tty, "tty": tty}
    query = [("container", part.container), *wanted.items(), *(("command", word) for word in command)]
    # Only the later protocol, of Kubernetes 1.30, can say that the input has ended.
    protocols = [V5] if source is not None else [V5, V4]

    def feed() -> None:
        nonlocal source
        assert source is not None
        data = os.read(source, CHUNK)
        try:
            channels.send(*((_STDIN, data) if data else (_CLOSE, bytes([_STDIN]))))
        except Unreachable:
            data = b""  # The command may have ended without reading it all.
        source = source if data else None

    result, size = b"", None
    with closing(Channels(cluster, part.running_pod(), "exec", query, protocols)) as channels:
        for channel, data in channels.frames(lambda: source, feed):
            if channel == _RESULT:
                result += data
            elif data and channel in (_STDOUT, _STDERR):
                (streams.stdout if channel == _STDOUT else streams.stderr)(data)
            if streams.terminal_size and not result and (now := streams.terminal_size()) != size:
                size = now
                channels.send(_RESIZE, json.dumps({"Width": now.columns, "Height": now.lines}).encode())
    return _exit_code(part, result)


def _exit_code(part: Part, result: bytes) -> int:
    if not result:
        raise Unreachable.of(part.name, "The connection was lost before the command ended.", "Run it again.")
    status = json.loads(result)
    if status.get("status") == "Success":
        return 0
    for cause in status.get("details", {}).get("causes", ()):
        if cause.get("reason") == "ExitCode":
            return int(cause["message"])
    cause = printable(status.get("message", "")).rpartition("process: ")[2]
    raise EnclaveError.of(part.name, f"The command did not start: {cause}.", "Check that the image has it.")


@contextmanager
def _piped(data: bytes | None) -> Iterator[int | None]:
    if data is None:
        yield None
        return
    reading, writing = os.pipe()

    def write() -> None:
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=write, daemon=True).start()
    try:
        yield reading
    finally:
        os.close(reading)
