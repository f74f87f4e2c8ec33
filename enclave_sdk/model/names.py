"""Text that Kubernetes restricts, checked before the API server has to refuse it."""

import re
from typing import Annotated

from pydantic import AfterValidator, ValidationError

from enclave_sdk.model.base import Model, invalid, problems_in
from enclave_sdk.model.errors import EnclaveError

# A StatefulSet with a longer name is accepted and never gets a pod: a label derived from it passes 63.
MAX_WORKLOAD_NAME = 52

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_LABEL_VALUE = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_SPELLING = "Use lower-case letters, digits and inner hyphens"


def _spelt(pattern: str, longest: int, what: str, remedy: str) -> AfterValidator:
    matches = re.compile(pattern, re.ASCII).fullmatch

    def check(text: str) -> str:
        if len(text) > longest:
            raise invalid(f"{text[:70]!r} has {len(text)} characters.", f"Shorten it to {longest}.")
        if not matches(text):
            raise invalid(f"{text!r} is not a valid {what}.", remedy)
        return text

    return AfterValidator(check)


Name = Annotated[str, _spelt(_LABEL, MAX_WORKLOAD_NAME, "name", f"{_SPELLING}.")]
ServiceName = Annotated[
    str, _spelt(f"(?=[a-z]){_LABEL}", MAX_WORKLOAD_NAME, "name", f"{_SPELLING}, and start with a letter.")
]
NamespaceName = Annotated[str, _spelt(_LABEL, 63, "namespace", f"{_SPELLING}.")]
ObjectName = Annotated[str, _spelt(rf"{_LABEL}(\.{_LABEL})*", 253, "name", f"{_SPELLING} or dots.")]
PortName = Annotated[
    str, _spelt(f"(?=.*[a-z])(?!.*--){_LABEL}", 15, "port name", f"{_SPELLING}, with at least one letter.")
]
EnvName = Annotated[
    str, _spelt(r"[-._a-zA-Z][-.\w]*", 253, "variable name", "Use letters, digits and _, not a digit first.")
]
LabelKey = Annotated[
    str,
    _spelt(
        rf"({_LABEL}(\.{_LABEL})*/)?{_LABEL_VALUE}", 317, "label key", 'Write "name" or "example.com/name".'
    ),
]
LabelValue = Annotated[
    str, _spelt(f"({_LABEL_VALUE})?", 63, "label value", "Use letters and digits, with - _ or . inside.")
]
MountPath = Annotated[
    str,
    _spelt(
        r"(/(?!\.\.?(/|$))[^/:\x00]+)+",
        1024,
        "path in a container",
        'Write an absolute path such as "/etc/app.conf", with no "..", ":" or final "/".',
    ),
]


class _Located(Model):
    name: Name
    namespace: NamespaceName | None


def check_name(name: str, namespace: str | None) -> None:
    """For an enclave's name that was typed, before it becomes part of a path or a selector."""
    try:
        _Located.model_validate({"name": name, "namespace": namespace})
    except ValidationError as error:
        raise EnclaveError(*problems_in(error)) from None
