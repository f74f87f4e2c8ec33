from cyclopts import App

from benchmarks import deploying
from benchmarks.ways import WAYS

app = App(name="make bench ARGS=", result_action="return_none")


@app.command
def deploy(*, pairs: tuple[int, ...] = (8, 100), way: tuple[str, ...] = tuple(WAYS), rounds: int = 3) -> None:
    """Ours, plain Pulumi, Helm and kubectl side by side. Each figure is the median of the rounds."""
    for count in pairs:
        deploying.compare(count, way, rounds)


@app.default
def everything() -> None:
    deploy()


app()
