"""Commands for ethereum-package's args files."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from enclave_sdk.ethereum.args import read_args
from enclave_sdk.ethereum.args.keys import json_schema
from enclave_sdk.ethereum.args.python import as_python
from enclave_sdk.model import Context, EnclaveError


def convert(
    file: Annotated[Path, Parameter(help="An ethereum-package args file, in YAML or JSON.")],
    /,
    *,
    name: Annotated[str | None, Parameter(help="Take this name in place of the file's.")] = None,
) -> None:
    """Print an ethereum-package args file as the equivalent typed Python."""
    if file.suffix.lower() == ".py":
        raise EnclaveError.of(str(file), "It is Python already.", "Give a YAML or JSON args file.")
    devnet = read_args(file)
    if name is not None:
        devnet = devnet.replace(name=name)
    # Some networks prove impossible only once their keys are shared out.
    devnet.expand(Context(seed=bytes(32)))
    print(as_python(devnet), end="")


def schema() -> None:
    """Print the JSON Schema of args files, for editors."""
    print(json.dumps(json_schema(), indent=2))
