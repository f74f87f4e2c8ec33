"""A devnet of mixed clients on uneven simulated nodes: deploying it, then each operating command."""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import ENCLAVE, run, table
from enclave_sdk import Cluster, RunningEnclave
from enclave_sdk.sandbox import Sandbox


def measure(sizes: Sequence[int]) -> None:
    columns = [_measure(pairs) for pairs in sizes]
    table(
        ["Command", *(f"{pairs} pairs" for pairs in sizes)],
        ([row, *(each[row] for each in columns)] for row in columns[0]),
    )


def _measure(pairs: int) -> dict[str, str]:
    with Sandbox(inputs.uneven_nodes(max(4, pairs // 3))) as box, tempfile.TemporaryDirectory() as name:
        folder, found = Path(name), {}
        env = {"KUBECONFIG": str(box.kubeconfig), "XDG_STATE_HOME": name}
        file = inputs.mixed_args(folder, pairs)
        run(ENCLAVE, "render", file, env=env)  # Fills the key cache.

        def command(title: str, *arguments: str | Path) -> None:
            found[title] = str(run(ENCLAVE, *arguments, env=env, cwd=folder))

        def call(title: str, work: Callable[[], object]) -> None:
            began = time.perf_counter()
            work()
            found[f"Python `{title}`"] = f"{time.perf_counter() - began:.2f} s"

        for title in ("`up`", "`up`, no change"):
            command(title, "up", file, "--name", "bench", "--yes")
        command("`ls`", "ls")
        for verb in ("status", "endpoints", "dump"):
            command(f"`{verb}`", verb, "bench")
        command("`snapshot`", "snapshot")
        command("`stop`", "stop", "bench", "--discard", "*")
        command("`start`", "start", "bench")
        enclave = RunningEnclave.find("bench", Cluster.connect(box.kubeconfig))
        call("status()", enclave.status)
        call("stop()", lambda: enclave.stop(discard=["*"]))
        call("start()", enclave.start)
        command("`down`", "down", "bench", "--yes")
        return found
