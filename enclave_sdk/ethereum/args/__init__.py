"""ethereum-package's args files, read into a `Devnet`."""

from enclave_sdk.ethereum.args.reader import read_args

__all__ = ["read_args"]
