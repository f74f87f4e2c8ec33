"""A network's genesis files, computed offline or read from a folder made elsewhere.

`validators` is always the number of genesis validators from `network.mnemonic`: keys 0 to `validators - 1`.
Only `genesis_files` derives keys or loads cryptography.
"""

from enclave_sdk.ethereum.genesis.files import genesis_files, genesis_identity, genesis_problems

__all__ = ["genesis_files", "genesis_identity", "genesis_problems"]
