"""The clients that ship with the SDK, by name. A definition of your own goes wherever a name does."""

from enclave_sdk.ethereum.clients import (
    besu,
    erigon,
    ethrex,
    geth,
    grandine,
    lighthouse,
    lodestar,
    nethermind,
    nimbus,
    prysm,
    reth,
    teku,
    vero,
    web3signer,
)
from enclave_sdk.ethereum.clients.definition import (
    Client,
    ConsensusClient,
    ExecutionClient,
    SignerClient,
    ValidatorClient,
)

EXECUTION: dict[str, ExecutionClient] = {
    each.EXECUTION.name: each.EXECUTION for each in (geth, reth, nethermind, besu, erigon, nimbus, ethrex)
}
CONSENSUS: dict[str, ConsensusClient] = {
    each.CONSENSUS.name: each.CONSENSUS
    for each in (lighthouse, teku, prysm, lodestar, nimbus, grandine, erigon)
}
VALIDATORS: dict[str, ValidatorClient] = {
    each.VALIDATOR.name: each.VALIDATOR for each in (lighthouse, teku, prysm, lodestar, nimbus, vero)
}
SIGNERS: dict[str, SignerClient] = {web3signer.SIGNER.name: web3signer.SIGNER}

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
