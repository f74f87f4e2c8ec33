"""The clients that ship with the SDK, by name. A definition of your own goes wherever a name does."""

from enclave_sdk.ethereum.clients import geth, lighthouse, lodestar
from enclave_sdk.ethereum.clients.definition import (
    Client,
    ConsensusClient,
    ExecutionClient,
    SignerClient,
    ValidatorClient,
)

EXECUTION: dict[str, ExecutionClient] = {each.EXECUTION.name: each.EXECUTION for each in (geth,)}
CONSENSUS: dict[str, ConsensusClient] = {
    each.CONSENSUS.name: each.CONSENSUS for each in (lighthouse, lodestar)
}
VALIDATORS: dict[str, ValidatorClient] = {
    each.VALIDATOR.name: each.VALIDATOR for each in (lighthouse, lodestar)
}
SIGNERS: dict[str, SignerClient] = {}

__all__ = [
    "CONSENSUS",
    "EXECUTION",
    "SIGNERS",
    "VALIDATORS",
    "Client",
    "ConsensusClient",
    "ExecutionClient",
    "SignerClient",
    "ValidatorClient",
]
