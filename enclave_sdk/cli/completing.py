"""completion."""

from typing import Annotated, Literal

from cyclopts import Parameter

from enclave_sdk.cli import app


def completion(shell: Annotated[Literal["bash", "zsh", "fish"], Parameter(help="Your shell.")], /) -> None:
    """Print a completion script. In bash: source <(enclave completion bash)"""
    print(app.generate_completion(shell=shell))
