"""The commands that need running containers. Run it in the lab."""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.measure import ENCLAVE, run, table
from enclave_sdk import Enclave, Pair, RunningEnclave, Service, up
from enclave_sdk.model.service import BUSYBOX


def measure(sizes: Sequence[int]) -> None:
    columns = [_measure(pods) for pods in sizes]
    table(
        ["Command", *(f"{pods} pods" for pods in sizes)],
        ([row, *(each[row] for each in columns)] for row in columns[0]),
    )


def _measure(pods: int) -> dict[str, str]:
    talker = Service(
        name="a", image=BUSYBOX, size="tiny", command=["sh", "-c", "seq 2000; sleep 1d"], stop_seconds=0
    )
    pair = Pair(name="p", members=[talker, talker.replace(name="b")], count=pods // 2)
    up(Enclave(name="bench", pairs=[pair], scale=0.25))
    enclave, found = RunningEnclave.find("bench"), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, arguments in {
            "`logs`, 2,000 lines a pod": ("logs", "bench"),
            "`exec`": ("exec", "bench", "p-0-a", "true"),
            "`dump`": ("dump", "bench"),
            "`tune --seconds 1`": ("tune", "bench", "--seconds", "1"),
        }.items():
            found[title] = str(run(ENCLAVE, *arguments, cwd=folder))
        calls: dict[str, Callable[[], object]] = {
            "logs()": lambda: list(enclave.logs()),
            "dump()": lambda: enclave.dump(folder / "python"),
            "tune()": lambda: enclave.tune(seconds=1, write=False),
        }
        for title, work in calls.items():
            began = time.perf_counter()
            work()
            found[f"Python `{title}`"] = f"{time.perf_counter() - began:.2f} s"
    enclave.down()
    return found
