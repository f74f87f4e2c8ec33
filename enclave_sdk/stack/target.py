"""Which cluster the component acts on: never one that the program did not mean."""

from dataclasses import dataclass
from typing import Any

import pulumi

from enclave_sdk.cluster.client import Cluster
from enclave_sdk.model import EnclaveError
from enclave_sdk.stack.site import Site


@dataclass(frozen=True)
class Target:
    kubeconfig: pulumi.Output[Any]
    context: pulumi.Output[Any]

    async def is_known(self) -> bool:
        return await self.kubeconfig.is_known() and await self.context.is_known()

    async def resources(self) -> set[pulumi.Resource]:
        return await self.kubeconfig.resources() | await self.context.resources()

    async def connect(self) -> Cluster:
        return Cluster.connect(await self.kubeconfig.future(), await self.context.future())


def choose_target(kubeconfig: Any, context: Any, provider: pulumi.ProviderResource | None) -> Target:
    """From the arguments, or else the caller's provider, or else the stack's `kubernetes:` configuration."""
    if provider is None:
        if kubeconfig is None:
            settings = pulumi.Config("kubernetes")
            _refuse_overrides({key: settings.get(key) for key in ("cluster", "renderYamlToDirectory")})
            kubeconfig, context = settings.get_secret("kubeconfig"), _first(context, settings.get("context"))
        return Target(pulumi.Output.from_input(kubeconfig), pulumi.Output.from_input(context))
    if kubeconfig is not None or context is not None:
        message = "A kubernetes provider was given as well."
        raise EnclaveError.of(
            "kubeconfig", message, "Give the provider, or kubeconfig and context, not both."
        )
    given = vars(provider)
    if "kubeconfig" not in given:
        message = "Its kubeconfig cannot be read, so its cluster is unknown."
        raise EnclaveError.of("provider", message, "Pass kubeconfig= in place of the provider.")

    def checked(values: dict[str, Any]) -> Any:
        _refuse_overrides({key: values[key] for key in ("cluster", "render_yaml_to_directory")})
        return values["kubeconfig"]

    inputs = {key: given.get(key) for key in ("kubeconfig", "cluster", "render_yaml_to_directory")}
    return Target(pulumi.Output.all(**inputs).apply(checked), pulumi.Output.from_input(given.get("context")))


def _first(value: Any, fallback: Any) -> Any:
    return fallback if value is None else value


def _refuse_overrides(settings: dict[str, Any]) -> None:
    for key, value in settings.items():
        if value:
            message = f"The provider setting `{key}` cannot be followed by the SDK's own client."
            raise EnclaveError.of("provider", message, "Pass kubeconfig= and context= instead.")


async def check_home(resource_name: str, enclave: str, site: Site, opts: pulumi.ResourceOptions) -> None:
    """Refuse what would delete the enclave that this stack made, or leave it behind on another cluster."""
    server = site.cluster.server if site.cluster else None
    here = {"name": enclave, "namespace": site.namespace, "server": server}
    # A Stash keeps its first input for good.
    home = pulumi.Stash(
        resource_name, opts.merge(pulumi.ResourceOptions(ignore_changes=["input"])), input=here
    )
    was = await home.output.future()
    if not (was and site.cluster):
        return
    remedy = "Change it back, or run `pulumi destroy` first, which discards its data."
    if (was["name"], was["namespace"]) != (enclave, site.namespace):
        message = f"This stack holds the enclave {was['name']!r} in the namespace {was['namespace']!r}."
        raise EnclaveError.of("name", message, remedy)
    # A cluster may change its address; the record shows that it is still the same one.
    if was["server"] != server and not site.record:
        raise EnclaveError.of(
            "context", f"This stack's enclave is on {was['server']}, not on {site.cluster}.", remedy
        )
