"""A real Kubernetes control plane on loopback, with simulated nodes, to rehearse a deployment on."""

from enclave_sdk.sandbox.binaries import helm
from enclave_sdk.sandbox.box import NOTICE, Sandbox
from enclave_sdk.sandbox.spec import nodes_from_spec
from enclave_sdk.sandbox.statuses import Verdict

__all__ = ["NOTICE", "Sandbox", "Verdict", "helm", "nodes_from_spec"]
