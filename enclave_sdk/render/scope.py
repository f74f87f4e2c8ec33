"""What all the pods of one rendering share."""

from dataclasses import dataclass, field
from functools import cached_property

from enclave_sdk.model import Enclave, EnclaveError, Problem
from enclave_sdk.model.layout import ADDRESS_KINDS, Instance, Layout
from enclave_sdk.model.values import MARK, REFERENCE
from enclave_sdk.render.identity import Identity
from enclave_sdk.render.packs import Packer
from enclave_sdk.sizing import Sized


@dataclass
class Scope:
    enclave: Enclave
    layout: Layout
    identity: Identity
    sizes: dict[str, Sized]
    packer: Packer
    generated: dict[str, str] = field(default_factory=dict)
    """The generated secrets that pods read from the enclave's one Secret for them."""
    problems: list[Problem] = field(default_factory=list)

    def report(self, instance: Instance, where: str, error: EnclaveError) -> None:
        self.problems += (found._replace(field=f"{instance.field}.{where}") for found in error.problems)

    def fill_addresses(self, text: str, origin: Instance) -> str:
        """Replace the references that are neither secret nor known only to the pod."""
        if MARK not in text:
            return text
        return REFERENCE.sub(
            lambda found: (
                self.layout.resolve(found[1], found[2].split("|")[1:], origin)
                if found[1] in ADDRESS_KINDS
                else found[0]
            ),
            text,
        )

    def generate(self, name: str, length: str) -> str:
        return self.identity.derive(f"secret {name}", int(length)).hex()[: int(length)]

    def secret_key(self, kind: str, parts: list[str]) -> dict[str, str]:
        """The Secret and the key that hold a generated or an existing secret."""
        if kind == "existing":
            return {"name": parts[0], "key": parts[1]}
        key = ".".join(parts)
        if key not in self.generated:
            self.generated[key] = self.generate(*parts)
        return {"name": self.generated_secret, "key": key}

    @property
    def generated_secret(self) -> str:
        return f"{self.identity.name}-generated"

    @cached_property
    def template_view(self) -> dict[str, object]:
        """`enclave`, as templates see it."""
        services = {instance.name: describe(instance, instance.name) for instance in self.layout.instances}
        return {"name": self.identity.name, "namespace": self.identity.namespace, "services": services}


def describe(instance: Instance, host: str) -> dict[str, object]:
    """A service, as templates see it."""
    ports = {name: port.number for name, port in instance.service.listening.items()}
    return {
        "name": instance.name,
        "member": instance.service.name,
        "pair": instance.pair.name if instance.pair else None,
        "index": instance.index,
        "labels": instance.service.labels,
        "ports": ports,
        "addresses": {name: f"{host}:{number}" for name, number in ports.items()},
    }
