"""Rendered objects as Pulumi resources, written so that any run can take over from a killed one."""

import json
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import pulumi

from enclave_sdk.cluster.access import is_kubeconfig_text
from enclave_sdk.cluster.client import FIELD_MANAGER
from enclave_sdk.cluster.inventory import Key, key_of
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


def register(
    prefix: str,
    namespace: Manifest | None,
    record: Manifest,
    objects: Iterable[Manifest],
    opts: pulumi.ResourceOptions,
) -> dict[Key, pulumi.CustomResource]:
    """All objects at once, after the namespace and the record, which are therefore the last to go."""
    resources = {}
    if namespace:
        own = resources[key_of(namespace)] = _resource(prefix, namespace, opts)
        opts = opts.merge(pulumi.ResourceOptions(depends_on=[own], deleted_with=own))
    handle = resources[key_of(record)] = _resource(prefix, record, opts)
    opts = opts.merge(pulumi.ResourceOptions(depends_on=[handle]))
    rerun = opts.merge(pulumi.ResourceOptions(replace_on_changes=["*"], delete_before_replace=True))
    for manifest in objects:
        resources[key_of(manifest)] = _resource(
            prefix, manifest, rerun if manifest["kind"] == "Job" else opts
        )
    return resources


def _resource(prefix: str, manifest: Manifest, opts: pulumi.ResourceOptions) -> pulumi.CustomResource:
    # Bare resources take half the time of the typed classes, and leave marking secrets to us.
    properties: dict[str, Any] = as_applied(manifest)
    if manifest["kind"] == "Secret":
        for field in properties.keys() & {"data", "stringData"}:
            properties[field] = pulumi.Output.secret(properties[field])
    return pulumi.CustomResource(type_token(manifest), resource_name(prefix, manifest), properties, opts)
