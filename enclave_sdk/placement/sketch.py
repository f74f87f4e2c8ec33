"""An enclave's pods, for questions that do not depend on its record."""

from enclave_sdk.model import Enclave
from enclave_sdk.render import Identity, Rendering, render


def sketch(enclave: Enclave | Rendering) -> Rendering:
    if isinstance(enclave, Rendering):
        return enclave
    identity = Identity(enclave.name, enclave.namespace or enclave.name, "sketch", b"")
    return render(enclave, identity, make_files=False)
