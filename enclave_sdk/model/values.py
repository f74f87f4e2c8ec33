"""Values in commands, variables and files: text, references, secrets and Pulumi Outputs.

A reference is a string that spells out what it stands for, so it survives f-strings, `join` and
`json.dumps`. Rendering replaces it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, Protocol, Self, TypeGuard

from enclave_sdk.model.base import checked, invalid
from enclave_sdk.model.errors import EnclaveError

MARK = "@enclave-sdk["
REFERENCE = re.compile(re.escape(MARK) + r"([a-z]+)((?:\|[^|\]]*)*)\]")
_DAMAGED = re.compile(r"(@|%40)enclave-sdk(\[|%5B)", re.IGNORECASE)
_WHOLE = "Use it whole, or pass it to a Template, whose filters see the real text."
MAX_VALUE_BYTES = 128 * 1024 - 512  # Linux refuses to start a process with a longer argument or variable.


class Reference(str):
    """Text that is filled in when the enclave is rendered."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def _too_early(self, *_: object, **__: object) -> NoReturn:
            raise EnclaveError.of(
                type(self).__name__, "It has no value yet, so it cannot be cut or encoded.", _WHOLE
            )

        # These would act on the placeholder, and turn a generated password into a public one.
        __getitem__ = encode = upper = lower = title = split = rsplit = partition = rpartition = _too_early


def reference(kind: str, *parts: object) -> Reference:
    return Reference(f"{MARK}{'|'.join((kind, *map(str, parts)))}]")


def references_in(text: str) -> Iterator[tuple[str, list[str]]]:
    """The kind and the parts of each reference."""
    if MARK in text:
        for kind, parts in REFERENCE.findall(text):
            yield kind, parts.split("|")[1:]


def address(service: str, port: str) -> Reference:
    """`host:port` of a service by name, for when two services need each other's address."""
    return reference("address", service, port)


def host(service: str) -> Reference:
    """The host name of a service by name."""
    return reference("host", service)


POD_IP = reference("pod", "status.podIP")
"""The pod's own IP at each start. For commands, arguments and variables."""
NODE_NAME = reference("pod", "spec.nodeName")
"""The node that the pod runs on. For commands, arguments and variables."""


def _plain(owner: str, text: str) -> str:
    if not re.fullmatch(r"[-.\w]{1,253}", text, re.ASCII):
        raise EnclaveError.of(owner, f"{text!r} is not a valid name.", "Use letters, digits, - _ and dots.")
    return text


class GeneratedSecret(Reference):
    """Random hex digits: the same for one `name` throughout an enclave's life, and in no other enclave."""

    __slots__ = ()

    def __new__(cls, name: str, *, length: int = 64) -> Self:
        if not 8 <= length <= 1024:
            raise EnclaveError.of("GeneratedSecret.length", f"{length} is out of range.", "Use 8 to 1024.")
        return super().__new__(cls, reference("generated", _plain("GeneratedSecret", name), length))


class ExistingSecret(Reference):
    """One key of a Secret that is already in the enclave's namespace. The SDK never copies it."""

    __slots__ = ()

    def __new__(cls, name: str, key: str) -> Self:
        if not re.fullmatch(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?", name):
            raise EnclaveError.of(
                "ExistingSecret", f"No Secret can be named {name!r}.", "Use a-z, 0-9, - and dots."
            )
        return super().__new__(cls, reference("existing", name, _plain("ExistingSecret", key)))


class Deferred(Protocol):
    """A value that is known later: a Pulumi Output."""

    def is_known(self) -> Any: ...


def is_deferred(value: object) -> TypeGuard[Deferred]:
    # Asked of the type, because an Output makes up any attribute.
    return hasattr(type(value), "is_known")


@dataclass(frozen=True, repr=False)
class Secret:
    """A value of yours that reaches pods only through a Kubernetes Secret."""

    value: str | bytes | Deferred

    def __post_init__(self) -> None:
        if not isinstance(self.value, str | bytes) and not is_deferred(self.value):
            found = type(self.value).__name__
            raise EnclaveError.of("Secret", f"Its value is a {found}.", "Give text, bytes or an Output.")

    def __repr__(self) -> str:
        return "Secret(...)"

    def __str__(self) -> NoReturn:
        raise EnclaveError.of(
            "Secret", "It cannot be part of plain text.", 'Wrap the whole text: Secret(f"...{value}...").'
        )


def check_intact(text: str) -> None:
    """Refuse text that was built from a placeholder as if it were the value."""
    if "Calling __str__ on an Output" in text:
        raise invalid("An Output was put in an f-string.", "Use pulumi.Output.concat or Output.format.")
    if _DAMAGED.search(text) and _DAMAGED.search(REFERENCE.sub("", text)):
        raise invalid("A reference in it was cut or encoded before it had a value.", _WHOLE)


def check_text(value: object) -> object:
    if isinstance(value, bool) or not (isinstance(value, str | int | float | Secret) or is_deferred(value)):
        raise invalid(
            f"A {type(value).__name__} is not text.", "Write it in quotes, as the program wants it."
        )
    if isinstance(value, int | float):
        return str(value)
    text = value.value if isinstance(value, Secret) else value
    if isinstance(text, bytes):
        raise invalid("Bytes cannot go in a command or a variable.", "Give text, or mount it in `files`.")
    if isinstance(text, str):
        check_intact(text)
        if len(str.encode(text)) > MAX_VALUE_BYTES:
            raise invalid("It is longer than the 127 KiB that Linux allows.", "Mount it in `files` instead.")
    return str(value) if isinstance(value, str) else value


def _image(value: object) -> object:
    if is_deferred(value) or (isinstance(value, str) and re.fullmatch(r"[^\s|]+", value)):
        return value
    if isinstance(value, Secret):
        raise invalid("An image's name cannot be secret.", "Pass it plain, or use pulumi.Output.unsecret.")
    raise invalid(f"{value!r} is not an image.", 'Write a name and a tag, such as "postgres:17".')


Text = Annotated[str | int | float | Secret | Deferred, checked(check_text)]
Image = Annotated[str | Deferred, checked(_image)]
