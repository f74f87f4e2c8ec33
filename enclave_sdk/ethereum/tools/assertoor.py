"""A test runner for the chain."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, JsonValue

from enclave_sdk.ethereum.tool import Chain
from enclave_sdk.ethereum.tools.checks import SPENDING, Check, playbook
from enclave_sdk.ethereum.tools.program import (
    CONFIG,
    DATA,
    ExecutionProgram,
    document,
    executing,
    profile,
    rpc_url,
    spending_problems,
    validator_names,
)
from enclave_sdk.model import Problem, Scratch, Secret, Service
from enclave_sdk.model.base import Many, Model, checked, invalid

TEST_COUNT = "ethereum/assertoor-tests"
"""Annotation on its pod. Assertoor leaves out a test that fails to load, which must not look like a pass."""
_ACCOUNT = 9


def _source(value: object) -> object:
    if isinstance(value, str) and re.match(r"https?://", value):
        return value
    if not isinstance(value, str | Path):
        raise invalid(f"A {type(value).__name__} is not a file.", "Give a URL or a path.")
    if not (path := Path(value).resolve()).is_file():
        raise invalid(f"{path} is not a file.", "Give a URL, or a path from the program's folder.")
    return path


class Playbook(Model):
    """A test of your own, in Assertoor's format."""

    file: Annotated[str | Path, checked(_source)]
    """A local file, or a URL that Assertoor fetches when it starts."""
    id: str | None = None
    name: str | None = None
    timeout: Annotated[str, Field(pattern=r"^([0-9.]+(h|m|s|ms))+$")] | None = None
    """Such as "30m"."""
    config: Mapping[str, JsonValue] = Field(default_factory=dict)
    """Values for its variables."""


class Assertoor(ExecutionProgram):
    """Runs tests against the chain, one after another, as the service `assertoor`."""

    checks: Many[Check] = ("stability", "block-proposal")
    tests: Many[Playbook] = ()

    def check(self, chain: Chain) -> Iterator[Problem]:
        yield from super().check(chain)
        if SPENDING.intersection(self.checks):
            yield from spending_problems(self, chain)
        if "blob-transactions" in self.checks and not chain.network.schedules("deneb"):
            remedy = "Schedule Deneb, or remove the check."
            yield Problem(f"{self.field}.checks", "This chain never has blobs.", remedy)
        if "block-proposal" in self.checks and not _proposers(chain):
            yield Problem(f"{self.field}.checks", "No pair proposes blocks.", "Remove block-proposal.")

    def services(self, chain: Chain) -> Sequence[Service]:
        nodes = executing(chain)
        files: dict[str, Any] = {}
        external = []
        for number, test in enumerate(self.tests, 1):
            source = test.file
            if isinstance(source, Path):
                source = f"/tests/{number}.yaml"
                files[source] = test.file
            external.append(test.model_dump(exclude_defaults=True, exclude={"file"}) | {"file": source})
        # Its API is open, so it holds a key with real funds only if a test may need it.
        spends = not chain.network.is_public or self.tests or SPENDING.intersection(self.checks)
        config = {
            "endpoints": [
                {"name": node.name, "consensusUrl": node.cl.url("http"), "executionUrl": rpc_url(node)}
                for node in nodes
            ],
            "web": {
                "server": {"host": "0.0.0.0", "port": "8080"},
                "frontend": {"enabled": True, "siteName": chain.name},
                "api": {"enabled": True},
            },
            "database": {"engine": "sqlite", "sqlite": {"file": f"{DATA}/assertoor.sqlite"}},
            "validatorNames": {"inventory": validator_names(chain)},
            "globalVars": {
                # The first three are what published playbooks expect.
                "walletPrivkey": chain.account(_ACCOUNT).private_key.removeprefix("0x") if spends else "",
                "clientPairNames": [node.name for node in nodes],
                "validatorPairNames": [node.name for node in chain.nodes if node.keys],
                "proposerPatterns": _proposers(chain),
                "runningPairs": sum(not node.participant.stopped for node in nodes),
            },
            "tests": [playbook(check, chain) for check in dict.fromkeys(self.checks)],
            "externalTests": external,
        }
        service = self.service(
            chain,
            "assertoor",
            "ethpandaops/assertoor:v0.1.2",
            args=[f"--config={CONFIG}"],
            ports={"http": 8080, "metrics": 9090},
            files=files | {CONFIG: Secret(document(config))},
            # A changed test must run again, and not be answered by an old verdict.
            volumes={DATA: Scratch()},
            size=profile("assertoor", "100m", "384Mi", node=(2, 4)),
            workload={"node": len(nodes)},
        )
        listed = {TEST_COUNT: str(len(set(self.checks)) + len(external))}
        return [service.replace(annotations={**service.annotations, **listed})]


def _proposers(chain: Chain) -> list[str]:
    """Anchored, or a block by pair 11 would count for pair 1."""
    running = (node for node in chain.nodes if not node.participant.stopped)
    return [f"^{node.name}$" for node in running if chain.registered(node)]
