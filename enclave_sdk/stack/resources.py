"""Rendered objects as Pulumi resources, written so that any run can take over from a killed one."""

import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import pulumi

from enclave_sdk.cluster.access import is_kubeconfig_text
from enclave_sdk.cluster.client import FIELD_MANAGER
from enclave_sdk.model.labels import Manifest
from enclave_sdk.render.identity import annotated

_OWNERSHIP = {
    # With Pulumi's random managers, a field that an earlier state set could never be changed or removed.
    "pulumi.com/patchFieldManager": FIELD_MANAGER,
    "pulumi.com/patchForce": "true",
    # In the foreground, an object that is dropped and added again vanishes once its old pod has gone.
    "pulumi.com/deletionPropagationPolicy": "background",
}
# One watch of ours waits for everything. A Namespace keeps its await, so that a destroy ends when it is gone.
_NO_AWAIT = {"pulumi.com/skipAwait": "true"}


def as_applied(manifest: Manifest) -> Manifest:
    return annotated(manifest, _OWNERSHIP if manifest["kind"] == "Namespace" else _OWNERSHIP | _NO_AWAIT)


def as_properties(manifest: Manifest, secret: Callable[[Any], object]) -> Manifest:
    hidden = manifest.keys() & {"data", "stringData"} if manifest["kind"] == "Secret" else ()
    return as_applied(manifest) | {field: secret(manifest[field]) for field in hidden}


def type_token(manifest: Manifest) -> str:
    group = manifest["apiVersion"] if "/" in manifest["apiVersion"] else "core/v1"
    return f"kubernetes:{group}:{manifest['kind']}"


def resource_name(prefix: str, manifest: Manifest) -> str:
    return f"{prefix}/{manifest['metadata']['name']}"


def make_provider(
    name: str, kubeconfig: str, context: str | None, opts: pulumi.ResourceOptions
) -> pulumi.ProviderResource:
    settings = {
        "kubeconfig": pulumi.Output.secret(kubeconfig) if is_kubeconfig_text(kubeconfig) else kubeconfig,
        "context": context,
        # Constant, so that new credentials or a new port never replace everything.
        "clusterIdentifier": FIELD_MANAGER,
        "enableServerSideApply": "true",
        "upsertExistingObjects": "true",
        "enableConfigMapMutable": "true",
        "enableSecretMutable": "true",
        "kubeClientSettings": json.dumps({"qps": 1000, "burst": 2000}),
    }
    opts = opts.merge(pulumi.ResourceOptions(version=version("pulumi-kubernetes")))
    return pulumi.ProviderResource("kubernetes", name, settings, opts)


def register_base(prefix: str, base: list[Manifest], opts: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """Register the namespace and the record. With the options returned, they come first and go last."""
    for manifest in base:
        made = register(prefix, manifest, opts)
        holder = made if manifest["kind"] == "Namespace" else None
        opts = opts.merge(pulumi.ResourceOptions(depends_on=[made], deleted_with=holder))
    return opts


def register(prefix: str, manifest: Manifest, opts: pulumi.ResourceOptions) -> pulumi.CustomResource:
    if manifest["kind"] == "Job":
        opts = opts.merge(pulumi.ResourceOptions(replace_on_changes=["*"], delete_before_replace=True))
    # A bare resource takes half the time of a typed class.
    properties = as_properties(manifest, pulumi.Output.secret)
    return pulumi.CustomResource(type_token(manifest), resource_name(prefix, manifest), properties, opts)
