"""stop, start, restart, wait and tune."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from enclave_sdk.cli.display import note, print_json, showing_progress, table
from enclave_sdk.cli.loading import load_program, program_folder
from enclave_sdk.cli.options import HERE, Discard, Json, Where
from enclave_sdk.cli.plan_summary import folded
from enclave_sdk.cli.running import Name, Services, find
from enclave_sdk.model import EnclaveError
from enclave_sdk.operate import RunningEnclave, TimedOut
from enclave_sdk.operate.running import FINALITY_TIMEOUT
from enclave_sdk.sizing.tuned import tuned_path
from enclave_sdk.stack.rollout import DEFAULT_TIMEOUT

NoWait = Annotated[bool, Parameter(help="Return without waiting for the pods.")]
Timeout = Annotated[float, Parameter(help="Seconds to wait for the pods.")]
TIMED_OUT = 124  # As timeout(1) exits.


def stop(
    name: Name,
    /,
    *services: Services,
    discard: Discard = (),
    no_wait: NoWait = False,
    timeout: Timeout = DEFAULT_TIMEOUT,
    where: Where = HERE,
) -> None:
    """End services' pods, and keep their volumes, secrets and addresses."""
    enclave = find(name, where)
    with showing_progress() as progress:
        names = enclave.stop(*services, discard=discard, wait=not no_wait, timeout=timeout, progress=progress)
    print(f"Stopped {folded(names)}." if names else "It was stopped already.")


def start(
    name: Name,
    /,
    *services: Services,
    no_wait: NoWait = False,
    timeout: Timeout = DEFAULT_TIMEOUT,
    where: Where = HERE,
) -> None:
    """Start stopped services, and wait until they are ready."""
    enclave = find(name, where)
    with showing_progress() as progress:
        names = enclave.start(*services, wait=not no_wait, timeout=timeout, progress=progress)
    print(f"Started {folded(names)}." if names else "Nothing had been stopped.")


def restart(
    name: Name,
    /,
    *services: Services,
    discard: Discard = (),
    force: Annotated[
        bool, Parameter(help="Free pods from an unreachable node that you know is off.")
    ] = False,
    no_pull: Annotated[bool, Parameter(help="Do not look for a new build of the tag.")] = False,
    no_wait: NoWait = False,
    timeout: Timeout = DEFAULT_TIMEOUT,
    where: Where = HERE,
) -> None:
    """Give services new pods on the same volumes, with the latest build of their tags."""
    enclave = find(name, where)
    with showing_progress() as progress:
        names = enclave.restart(
            *services,
            discard=discard,
            force=force,
            pull=not no_pull,
            wait=not no_wait,
            timeout=timeout,
            progress=progress,
            notice=note,
        )
    print(f"Restarted {folded(names)}.")


def wait(
    name: Name,
    /,
    *services: Annotated[str, Parameter(help="For `ready`, only these. For `assertoor`, its service.")],
    until: Annotated[
        Literal["ready", "finalized", "assertoor"], Parameter(name="--for", help="What for.")
    ] = "ready",
    epoch: Annotated[int | None, Parameter(help="The epoch to finalize. By default, a recent one.")] = None,
    timeout: Annotated[float | None, Parameter(help="Seconds: 1200 for `ready`, or else 3600.")] = None,
    where: Where = HERE,
) -> int:
    """Wait for readiness, finality or assertoor. Exits with 0, 1 on a failure, or 124 on a timeout."""
    if epoch is not None and until != "finalized":
        raise EnclaveError.of("--epoch", "It applies to finality alone.", "Add --for finalized.")
    if len(services) > {"finalized": 0, "assertoor": 1}.get(until, len(services)):
        raise EnclaveError.of("services", f"They have no meaning with --for {until}.", "Leave them out.")
    if timeout is None:
        timeout = DEFAULT_TIMEOUT if until == "ready" else FINALITY_TIMEOUT
    enclave = find(name, where)
    try:
        with showing_progress() as progress:
            if until == "finalized":
                outcome = (
                    f"has finalized epoch {enclave.wait_finalized(epoch, timeout=timeout, progress=progress)}"
                )
            elif until == "assertoor":
                tests = enclave.wait_assertoor(*services, timeout=timeout, progress=progress)
                outcome = f"has passed: {', '.join(tests)}"
            else:
                enclave.wait_ready(*services, timeout=timeout, progress=progress)
                outcome = "is ready"
    except TimedOut as error:
        note(f"Error: {error}")
        return TIMED_OUT
    print(f"{name} {outcome}.")
    return 0


def tune(
    target: Annotated[str, Parameter(help="The enclave's FILE. Or its name, to write into this folder.")],
    /,
    *,
    name: Annotated[str | None, Parameter(help="Measure this enclave in place of the file's.")] = None,
    seconds: Annotated[float, Parameter(help="How long to measure.")] = 30,
    dry_run: Annotated[bool, Parameter(help="Write nothing.")] = False,
    as_json: Json = False,
    where: Where = HERE,
) -> None:
    """Turn measured use and OOM kills into sizes, in a file beside the program that the next `up` reads."""
    path = Path(target)
    if path.is_file() or (path / "__main__.py").is_file() or path.suffix or path.name != target:
        handed = load_program(path)
        blueprint, name = handed.blueprint, name or handed.blueprint.name
        cluster, namespace = where.connect(name, handed), where.namespace or blueprint.namespace
        enclave = RunningEnclave.find(name, cluster, namespace=namespace)
        file = blueprint.tuned or tuned_path(program_folder(path), blueprint.name)
    else:
        enclave, file = find(name or target, where), tuned_path(Path(), target)
    with showing_progress() as progress:
        tuning = enclave.tune(file, seconds=seconds, write=not dry_run, progress=progress)
    if as_json:
        return print_json(asdict(tuning) | {"file": str(file)})
    for notice in tuning.notices:
        note(notice)
    if not tuning.changes:
        return print(f"The sizes suit what {len(tuning.usage)} measured services use, so none changes.")
    rows = ((each.service, each.field, each.before, each.after, each.reason) for each in tuning.changes)
    print(*table(("service", "resource", "was", "becomes", "why"), rows), sep="\n")
    return print(
        "\nNothing was written."
        if dry_run
        else f"\nWrote {file}. `enclave plan` shows what `up` would restart."
    )
