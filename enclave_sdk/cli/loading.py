"""FILE: a Python program that defines an enclave, or an ethereum-package args file."""

import gc
import runpy
import sys
import traceback
from contextlib import chdir, redirect_stdout
from dataclasses import replace
from pathlib import Path

from enclave_sdk.model import Blueprint, EnclaveError
from enclave_sdk.model.base import gathering_problems
from enclave_sdk.sizing.tuned import with_tuned_file
from enclave_sdk.stack.deferred import outputs_in
from enclave_sdk.stack.program import FOR_PULUMI, Handed, handing_over


def load(path: str | Path) -> Blueprint:
    return load_program(Path(path)).blueprint


def load_program(path: Path) -> Handed:
    """What the file hands to `deploy`, with its tuned sizes. A folder stands for its `__main__.py`."""
    handed = _read(path)
    return replace(handed, blueprint=with_tuned_file(handed.blueprint, program_folder(path)))


def program_folder(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _read(path: Path) -> Handed:
    if path.is_dir():
        path /= "__main__.py"
    if not path.exists():
        raise EnclaveError.of(str(path), "There is no such file.", "Start one with `enclave new devnet DIR`.")
    if path.suffix.lower() != ".py":
        from enclave_sdk.ethereum.args import read_args

        return Handed(read_args(path))
    before = _pulumi_resources()
    handed = _run(path)
    if made := [each for each in _pulumi_resources() if each not in before]:
        raise EnclaveError.of(str(path), f"It creates a Pulumi {type(made[0]).__name__} as well.", FOR_PULUMI)
    if len(handed) != 1:
        remedy = "End it with one call: deploy(Enclave(...)) or deploy(Devnet(...))."
        raise EnclaveError.of(str(path), f"It calls `deploy` {len(handed)} times.", remedy)
    if "pulumi" in sys.modules and outputs_in([*vars(handed[0]).values()]):
        raise EnclaveError.of(str(path), "It uses Pulumi Outputs.", FOR_PULUMI)
    return handed[0]


def _run(path: Path) -> list[Handed]:
    """As Pulumi would: in its own folder, from which it can import. Its prints stay out of our output."""
    program = path.resolve()
    sys.path.insert(0, str(program.parent))
    ours, sys.argv = sys.argv, [str(program)]
    try:
        with (
            chdir(program.parent),
            redirect_stdout(sys.stderr),
            handing_over() as handed,
            gathering_problems(),
        ):
            runpy.run_path(str(program), run_name="__main__")
    except EnclaveError:
        raise
    except (Exception, SystemExit) as error:
        # `sys.exit(main())` ends the program, and must not end the command as if it had succeeded.
        if isinstance(error, SystemExit) and not error.code:
            return handed
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(program)]
        line = lines[-1] if lines else getattr(error, "lineno", None) or 1
        raise EnclaveError.of(f"{path}:{line}", f"{type(error).__name__}: {error}") from None
    finally:
        sys.argv = ours
    return handed


def _pulumi_resources() -> list[object]:
    """With no engine, Pulumi accepts resources and creates none of them, so we look for them afterwards."""
    pulumi = sys.modules.get("pulumi")
    return [each for each in gc.get_objects() if issubclass(type(each), pulumi.Resource)] if pulumi else []
