"""The commands that need no cluster, each on a small and a large input."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import ENCLAVE, Cost, median, run, table

_GENESIS = """
from enclave_sdk.ethereum import Network, genesis, keys
network = Network()
genesis.genesis_files(network, 1_800_000_000, 32_000)
for first in range(0, 32_000, 64):
    keys.keystore_files(network.mnemonic, range(first, first + 64), "raw", b"seed")
"""
_CALL = """
import sys
from enclave_sdk import manifests, plan, read_snapshot
from enclave_sdk.cli.loading import load
{call}(load(sys.argv[1]), read_snapshot(sys.argv[2]))
"""


def measure(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def timed(*command: str | Path) -> Cost:
            run(*command)  # Fills the key cache.
            return median(run(*command) for _ in range(rounds))

        def enclave(*arguments: str | Path) -> Cost:
            return timed(ENCLAVE, *arguments)

        def once() -> Iterator[tuple[str, Cost]]:
            yield "`enclave --help`", enclave("--help")
            cache = {"XDG_CACHE_HOME": str(folder / "cache")}
            for state in ("cold", "warm"):
                yield (
                    f"Genesis and keystores for 32,000 validators, {state}",
                    run(sys.executable, "-c", _GENESIS, env=cache),
                )

        sizes = {8: inputs.busy_cluster(folder, 4, 80), 100: inputs.busy_cluster(folder, 50, 1000)}
        sizes[1000] = inputs.busy_cluster(folder, 500, 10_000)

        def by_size() -> Iterator[list[object]]:
            plain = [(inputs.devnet(folder, pairs), cluster) for pairs, cluster in sizes.items()]
            mixed = [(inputs.mixed_args(folder, pairs), cluster) for pairs, cluster in sizes.items()]
            yield ["`plan`", *(enclave("plan", file, "--cluster", nodes) for file, nodes in plain)]
            yield [
                "`plan`, mixed args file",
                *(enclave("plan", file, "--cluster", nodes) for file, nodes in mixed),
            ]
            html = ("--html", folder / "plan.html")
            yield [
                "`plan --html`, mixed",
                *(enclave("plan", file, "--cluster", nodes, *html) for file, nodes in mixed),
            ]
            yield ["`render`, mixed", *(enclave("render", file, "--cluster", nodes) for file, nodes in mixed)]
            yield ["`convert`, mixed", *(enclave("convert", file) for file, _ in mixed)]
            for call in ("plan", "manifests"):
                script = _CALL.format(call=call)
                yield [
                    f"Python `{call}()`, mixed",
                    *(timed(sys.executable, "-c", script, *each) for each in mixed),
                ]

        def by_nodes() -> Iterator[list[object]]:
            for title, make in (
                ("The solver: an exact fit", inputs.tight_packing),
                ("The NUMA check", inputs.pinned),
            ):
                cases = [make(folder, nodes) for nodes in (5, 50)]
                yield [title, *(enclave("plan", file, "--cluster", nodes) for file, nodes in cases)]

        table(["Work", "Cost"], once())
        table(["Command", "8 pairs, 4 nodes", "100 pairs, 50 nodes", "1,000 pairs, 500 nodes"], by_size())
        table(["`plan`", "15 pods, 5 nodes", "150 pods, 50 nodes"], by_nodes())
