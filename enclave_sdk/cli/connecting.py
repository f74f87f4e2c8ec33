"""exec and forward."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import Annotated, TextIO

from cyclopts import Parameter

from enclave_sdk.cli.display import note
from enclave_sdk.cli.options import HERE, Where
from enclave_sdk.cli.running import Name, OneService, find
from enclave_sdk.model import EnclaveError
from enclave_sdk.operate import Forward, RunningEnclave, Streams
from enclave_sdk.operate.forwarding import PortTaken


def exec(
    name: Name,
    service: OneService,
    /,
    *command: Annotated[str, Parameter(help="After --. Without one, a shell on this terminal.")],
    stdin: Annotated[bool, Parameter(alias="-i", help="Pass standard input on.")] = False,
    tty: Annotated[bool, Parameter(alias="-t", help="Give it a terminal, and input.")] = False,
    where: Where = HERE,
) -> int:
    """Run a command in a service's container, and exit with its code."""
    if not command and sys.stdin.isatty():
        command, tty = ("sh",), True
    if tty and not sys.stdin.isatty():
        raise EnclaveError.of("--tty", "Standard input is not a terminal.", "Use --stdin alone.")
    enclave = find(name, where)
    source = sys.stdin.fileno() if stdin or tty else None
    size = (lambda: os.get_terminal_size(sys.stdin.fileno())) if tty else None
    streams = Streams(_writer(sys.stdout), _writer(sys.stderr), source, size)
    with _raw_terminal() if tty else nullcontext():
        return enclave.exec_streaming(service, *command, streams=streams)


def _writer(stream: TextIO) -> Callable[[bytes], None]:
    def write(data: bytes) -> None:
        stream.buffer.write(data)
        stream.buffer.flush()

    return write


@contextmanager
def _raw_terminal() -> Iterator[None]:
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)


def forward(
    name: Name,
    service: OneService,
    /,
    *ports: Annotated[
        str, Parameter(help="PORT or LOCAL:PORT, by name or number. By default every TCP port.")
    ],
    where: Where = HERE,
) -> None:
    """Make a service's ports reachable on 127.0.0.1 until Ctrl-C. They stay the same when it restarts."""
    enclave = find(name, where)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        for port in ports or enclave.tcp_ports(service) or [""]:
            opened = stack.enter_context(_open(enclave, service, port))
            print(f"{opened.address} -> {opened.service}:{port.rpartition(':')[2]}", flush=True)
        threading.Event().wait()


def _open(enclave: RunningEnclave, service: str, wish: str) -> Forward:
    local, _, port = wish.rpartition(":")
    if local and not local.isdecimal():
        remedy = "Write PORT or LOCAL:PORT, such as rpc or 9000:rpc. It always listens on 127.0.0.1."
        raise EnclaveError.of("port", f"{local!r} is not a port's number.", remedy)
    if local:
        return enclave.forward(service, port, local_port=int(local), notice=note)
    # The service's own number where that is free, so that it is the same in every run.
    with suppress(PortTaken):
        return enclave.forward(service, port or None, local_port=None, notice=note)
    return enclave.forward(service, port, notice=note)
