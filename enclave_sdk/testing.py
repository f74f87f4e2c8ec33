"""A pytest plugin whose fixtures give tests an enclave, and remove it afterwards.

pytest imports this in every run, so the rest of the SDK is imported only when a fixture is used.
"""

import re
import secrets
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from enclave_sdk.cluster.client import Cluster
    from enclave_sdk.model import Blueprint
    from enclave_sdk.operate import RunningEnclave

_NAME_LENGTH = 40


class EnclaveFactory:
    """Call it with a blueprint or a FILE to get a ready `RunningEnclave` of a unique name."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._made: list[tuple[str, Cluster, str | None]] = []

    def __call__(
        self, source: "Blueprint | str | Path", *, wait: bool = True, timeout: float | None = None
    ) -> "RunningEnclave":
        from enclave_sdk.cli.loading import load_program
        from enclave_sdk.cli.options import Where
        from enclave_sdk.model import Blueprint
        from enclave_sdk.operate import RunningEnclave
        from enclave_sdk.stack.api import up
        from enclave_sdk.stack.program import Handed
        from enclave_sdk.stack.rollout import DEFAULT_TIMEOUT

        handed = Handed(source) if isinstance(source, Blueprint) else load_program(Path(source))
        name = f"{handed.blueprint.name[:_NAME_LENGTH].rstrip('-')}-{secrets.token_hex(4)}"
        cluster = Where(context=self._config.getoption("enclave_context")).connect(None, handed)
        # Noted first, so that an enclave that fails half way is dumped and removed too.
        self._made.append((name, cluster, handed.blueprint.namespace))
        deployed = up(
            handed.blueprint.replace(name=name), cluster, wait=wait, timeout=timeout or DEFAULT_TIMEOUT
        )
        return RunningEnclave.find(name, cluster, namespace=deployed.namespace)

    def dump(self, test: str) -> Iterator[str]:
        """Dump each enclave, and tell where."""
        from enclave_sdk.model import EnclaveError
        from enclave_sdk.operate import RunningEnclave

        root = self._config.invocation_params.dir / self._config.getoption("enclave_dumps")
        for name, cluster, namespace in self._made:
            folder = root / name / re.sub(r"[^\w.-]+", "-", test)[-100:].strip(".-")
            try:
                RunningEnclave.find(name, cluster, namespace=namespace).dump(folder)
                (root / name / ".gitignore").write_text("*\n")
                yield f"{name}: {folder}"
            except EnclaveError as error:
                yield f"{name} could not be dumped: {error}"

    def close(self) -> None:
        from enclave_sdk.model import EnclaveError, Problem
        from enclave_sdk.stack.api import down

        if self._config.getoption("enclave_keep"):
            self._config.stash.setdefault(_KEPT, []).extend(name for name, *_ in self._made)
            return
        problems: list[Problem] = []
        for name, cluster, namespace in self._made:
            try:
                down(name, cluster, namespace=namespace)
            except EnclaveError as error:
                problems += error.problems
        EnclaveError.raise_any(problems)


_FACTORIES = pytest.StashKey[dict[str, EnclaveFactory]]()
_KEPT = pytest.StashKey[list[str]]()


def _provide(request: pytest.FixtureRequest) -> Iterator[EnclaveFactory]:
    live, name = request.config.stash.setdefault(_FACTORIES, {}), str(request.fixturename)
    factory = live[name] = EnclaveFactory(request.config)
    yield factory
    del live[name]
    factory.close()


@pytest.fixture
def enclave_up(request: pytest.FixtureRequest) -> Iterator[EnclaveFactory]:
    """`enclave_up(blueprint or FILE)` deploys an enclave that lasts for this test."""
    yield from _provide(request)


@pytest.fixture(scope="module")
def module_enclave_up(request: pytest.FixtureRequest) -> Iterator[EnclaveFactory]:
    """Like `enclave_up`, for an enclave that the tests of a module share."""
    yield from _provide(request)


@pytest.fixture(scope="session")
def session_enclave_up(request: pytest.FixtureRequest) -> Iterator[EnclaveFactory]:
    """Like `enclave_up`, for an enclave that all tests share."""
    yield from _provide(request)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("enclave-sdk")
    group.addoption(
        "--enclave-context", help="The kubeconfig context to deploy to. By default the current one."
    )
    group.addoption(
        "--enclave-dumps", default="enclave-dumps", help="Where failed tests' enclaves are dumped."
    )
    group.addoption("--enclave-keep", action="store_true", help="Leave the tests' enclaves running.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown":
        live = item.config.stash.get(_FACTORIES, {})
        used = (live[name] for name in getattr(item, "fixturenames", ()) if name in live)
        if lines := [line for factory in used for line in factory.dump(item.nodeid)]:
            report.sections.append(("enclave dumps", "\n".join(lines)))
    return report


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    for name in config.stash.get(_KEPT, []):
        terminalreporter.write_line(f"Kept {name}. Remove it with: enclave down {name}")
