"""A sized enclave as plain Kubernetes objects, with the user's patches. Nothing here touches a cluster."""

from enclave_sdk.render.identity import Identity
from enclave_sdk.render.rendering import Rendering, render
from enclave_sdk.render.workloads import Workload

__all__ = ["Identity", "Rendering", "Workload", "render"]
