"""Plan, deploy and keep alive multi-service enclaves on Kubernetes."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from enclave_sdk.model import *  # noqa: F403
    from enclave_sdk.operate import *  # noqa: F403
    from enclave_sdk.stack.api import *  # noqa: F403
    from enclave_sdk.stack.component import EnclaveComponent as EnclaveComponent
    from enclave_sdk.stack.program import deploy as deploy
else:
    # Loaded on first use, so that no command pays for what it does not need.
    _SOURCES = (
        "enclave_sdk.model",
        "enclave_sdk.stack.program",
        "enclave_sdk.stack.api",
        "enclave_sdk.operate",
        "enclave_sdk.stack.component",
    )

    def __getattr__(name: str) -> object:
        modules = map(import_module, _SOURCES)
        if name == "__all__":
            return [public for module in modules for public in module.__all__]
        if not name.startswith("_"):
            for module in modules:
                if name in module.__all__:
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
