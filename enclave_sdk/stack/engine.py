"""Pulumi's Automation API on a local state, trimmed to one engine process per run."""

import os
import re
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

import platformdirs
from pulumi import automation

from enclave_sdk.cluster.readiness import Progress
from enclave_sdk.model import EnclaveError, Problem
from enclave_sdk.stack.state import PROJECT, STACK, LocalState

PARALLEL = 32
_FINISHED = re.compile(r"^ [-+~]+ +kubernetes:\S+ \S+ (created|updated|deleted|replaced) ")
_FAILURE = re.compile(r"^  kubernetes:\S+:(\w+) \(\S+/(\S+)\):\n((?:    .*\n?|\n)+)", re.MULTILINE)


def find_pulumi() -> Path:
    cached = platformdirs.user_cache_path("enclave-sdk") / "bin"
    if found := shutil.which("pulumi") or shutil.which("pulumi", path=cached):
        return Path(found)
    remedy = "Install it (https://www.pulumi.com/docs/install/), or run `make tools` in a checkout."
    raise EnclaveError.of("pulumi", "It is not on PATH.", remedy)


class _Command(automation.PulumiCommand):
    def __init__(self) -> None:
        # The base class starts the binary just to ask for its version.
        self.command, self.version = str(find_pulumi()), None


class _Workspace(automation.LocalWorkspace):
    def select_stack(self, stack_name: str) -> None:
        """Every command names its stack anyway."""


class _Stack(automation.Stack):
    """After each update the base class starts three more processes, for results that we do not read."""

    def outputs(self) -> automation.OutputMap:
        return {}

    def info(self, show_secrets: bool = True) -> automation.UpdateSummary:
        return cast(automation.UpdateSummary, object())


class Engine:
    def __init__(self, state: LocalState, progress: Progress) -> None:
        self._state, self._progress = state, progress
        environment = {
            "PULUMI_BACKEND_URL": state.folder.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": state.about["passphrase"],
            # Otherwise the whole state is written twice for each object.
            "PULUMI_SKIP_CHECKPOINTS": "true",
            "PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS": "true",
            "PULUMI_DIY_BACKEND_GZIP": "false",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            # The engine and the provider are short-lived, and otherwise spend much of their time collecting.
            "GOGC": os.environ.get("GOGC", "400"),
            "GOMEMLIMIT": os.environ.get("GOMEMLIMIT", "2GiB"),  # Soft: past it they collect as needed.
        }
        settings = None if state.checkpoint else automation.ProjectSettings(PROJECT, "python")
        workspace = _Workspace(
            str(state.folder), env_vars=environment, project_settings=settings, pulumi_command=_Command()
        )
        self._stack = _Stack(STACK, workspace, automation._stack.StackInitMode.SELECT)
        if not state.checkpoint:
            _run(lambda: workspace.create_stack(STACK))

    def up(self, program: Callable[[], None], steps: int) -> None:
        _run(lambda: self._stack.up(program=program, **self._options("Applying", steps)))
        self._state.tidy()

    def destroy(self, steps: int) -> None:
        _run(lambda: self._stack.destroy(**self._options("Removing", steps)))

    def _options(self, doing: str, steps: int) -> dict[str, Any]:
        done = 0

        def count(line: str) -> None:
            nonlocal done
            if _FINISHED.match(line):
                done += 1
                self._progress(f"{doing} objects through Pulumi: {min(done, steps)} of {steps}")

        self._progress(f"{doing} objects through Pulumi")
        return {"parallel": PARALLEL, "on_output": count, "color": "never", "suppress_outputs": True}


def _run(command: Callable[[], object]) -> None:
    try:
        # On a thread, so that Ctrl-C lets the engine save its state instead of closing its pipes.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(command).result()
    except automation.CommandError as error:
        text = str(error)
        diagnostics = text.partition("Diagnostics:")[2].partition("\nResources:")[0]
        remedy = "Correct it, and run this again: it carries on from here."
        problems = [
            Problem(f"{kind} {name}", _tidy(said), remedy)
            for kind, name, said in _FAILURE.findall(diagnostics)
        ]
        whole = Problem("pulumi", _tidy(diagnostics or text.rpartition("stderr:")[2]))
        raise EnclaveError(*problems[:10] or [whole]) from None


def _tidy(said: str) -> str:
    return " ".join(said.replace("error:", "").split())
