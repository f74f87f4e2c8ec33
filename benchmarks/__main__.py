import signal

from cyclopts import App

from benchmarks import containers, deploying, running
from benchmarks import offline as without_cluster
from benchmarks.ways import WAYS

app = App(name="python -m benchmarks", result_action="return_none")


@app.command
def deploy(*, pairs: tuple[int, ...] = (8, 100), way: tuple[str, ...] = tuple(WAYS), rounds: int = 3) -> None:
    """Ours, plain Pulumi, Helm and kubectl side by side. Each figure is the median of the rounds."""
    for count in pairs:
        deploying.compare(count, way, rounds)


@app.command
def offline(*, rounds: int = 3) -> None:
    """Planning, rendering, converting and genesis."""
    without_cluster.measure(rounds)


@app.command
def operate(*, pairs: tuple[int, ...] = (10, 100)) -> None:
    """The operating commands on the sandbox."""
    running.measure(pairs)


@app.command
def lab(*, pods: tuple[int, ...] = (4, 30)) -> None:
    """The commands that need containers: `python -m lab -- python -m benchmarks lab`."""
    containers.measure(pods)


@app.default
def everything() -> None:
    deploy()
    offline()
    operate()


# A shell's background job ignores SIGINT, and Pulumi would wait seconds for its plugins to heed one.
signal.signal(signal.SIGINT, signal.default_int_handler)
app()
