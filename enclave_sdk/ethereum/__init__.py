"""Ethereum devnets: clients, genesis and keys, expanded into an ordinary enclave."""

from enclave_sdk.ethereum.clients import ConsensusClient, ExecutionClient, SignerClient, ValidatorClient
from enclave_sdk.ethereum.devnet import Devnet
from enclave_sdk.ethereum.network import (
    ETHER,
    GWEI,
    NEVER,
    BlobFork,
    Blobs,
    Contract,
    Network,
    ValidatorGroup,
)
from enclave_sdk.ethereum.participant import Consensus, Execution, Participant, Signer, Validator
from enclave_sdk.ethereum.tool import Attachment, Chain, Endpoint, Node, Tool

__all__ = [
    "ETHER",
    "GWEI",
    "NEVER",
    "Attachment",
    "BlobFork",
    "Blobs",
    "Chain",
    "Consensus",
    "ConsensusClient",
    "Contract",
    "Devnet",
    "Endpoint",
    "Execution",
    "ExecutionClient",
    "Network",
    "Node",
    "Participant",
    "Signer",
    "SignerClient",
    "Tool",
    "Validator",
    "ValidatorClient",
    "ValidatorGroup",
]
