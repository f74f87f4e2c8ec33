"""down --older-than."""

from enclave_sdk.cli.display import confirm, note, showing_progress
from enclave_sdk.cli.options import Where
from enclave_sdk.cli.running import format_duration, read_duration
from enclave_sdk.cluster.record import LOCAL_OWNER
from enclave_sdk.model import EnclaveError, Problem
from enclave_sdk.operate import RunningEnclave


def remove_older(pattern: str, age: str, where: Where, *, yes: bool, take_over: bool) -> None:
    seconds, cluster = read_duration(age, "--older-than"), where.connect()
    old = []
    for each in RunningEnclave.all(cluster, namespace=where.namespace, named=pattern, older_than=seconds):
        if take_over or each.record.owner == LOCAL_OWNER:
            old.append(each)
        else:
            note(f"{each.name} stays, as `{each.record.owner}` manages it. --take-over would include it.")
    if not old:
        print(f"No enclave to remove is older than {age}.")
        return
    if not yes:
        listed = ", ".join(f"{each.name} ({format_duration(each.age)})" for each in old)
        confirm(f"Remove {listed} and their volumes from {cluster}?")
    problems: list[Problem] = []
    for each in old:
        try:
            with showing_progress() as progress:
                print(each.down(take_over=take_over, progress=progress))
        except EnclaveError as error:
            problems += error.problems
    EnclaveError.raise_any(problems)
