"""Derives validator keys on every core.

The workers are fresh interpreters that run one file. `multiprocessing` would either fork a process that has
gRPC threads, or run the user's program again.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from enclave_sdk.model.errors import EnclaveError

RECORD_SIZE = 32 + 48 + 48
_KEYS_WORTH_A_WORKER = 128
_KEYS_WORTH_A_BAR = 2000


def derive(seed: bytes, indices: Sequence[int]) -> Iterator[bytes]:
    """The record of each index, in order, as they arrive."""
    records = _derive(seed, indices)
    if len(indices) >= _KEYS_WORTH_A_BAR and sys.stderr.isatty():
        return _with_progress(records, len(indices))
    return records


def _derive(seed: bytes, indices: Sequence[int]) -> Iterator[bytes]:
    count = min(_cores(), len(indices) // _KEYS_WORTH_A_WORKER)
    if count < 2:
        from enclave_sdk.ethereum.keys.eip2333 import validator_records

        yield from validator_records(seed, indices)
        return
    with ExitStack() as stack:
        workers = [stack.enter_context(_start()) for _ in range(count)]
        for worker in workers:
            stack.callback(worker.kill)
        for number, worker in enumerate(workers):
            assert worker.stdin
            with suppress(BrokenPipeError), worker.stdin:  # An early end is reported below.
                worker.stdin.write(
                    json.dumps({"seed": seed.hex(), "indices": indices[number::count]}).encode()
                )
        for position in range(len(indices)):
            yield _next_record(workers[position % count])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("eip2333.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def _next_record(worker: subprocess.Popen[bytes]) -> bytes:
    assert worker.stdout and worker.stderr
    record: bytes = worker.stdout.read(RECORD_SIZE)
    if len(record) < RECORD_SIZE:
        last_words = "".join(worker.stderr.read().decode(errors="replace").splitlines()[-1:])
        raise EnclaveError.of(
            "",
            f"A process that derives validator keys ended with status {worker.wait()}. {last_words}".strip(),
            "Run the command again: the keys derived so far are kept.",
        )
    return record


def _with_progress(records: Iterator[bytes], total: int) -> Iterator[bytes]:
    from rich.console import Console
    from rich.progress import track

    description = f"Deriving {total:,} validator keys, once"
    yield from track(records, description, total=total, console=Console(stderr=True), transient=True)
