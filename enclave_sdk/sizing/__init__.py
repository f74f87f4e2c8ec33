"""Requests and limits from a profile and the workload, each with its reason."""

from enclave_sdk.sizing.derive import Sized, size, size_all

__all__ = ["Sized", "size", "size_all"]
