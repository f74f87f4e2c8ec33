"""Registering many objects over the engine's own protocol, when nothing needs their outputs.

Pulumi's Python classes turn every field of every live object into an Output, which takes three
quarters of our time in a large update.
"""

import asyncio
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import pulumi
from pulumi.runtime.proto.resource_pb2 import RegisterResourceRequest

from enclave_sdk.model.labels import Manifest
from enclave_sdk.stack.changes import in_stages
from enclave_sdk.stack.engine import PARALLEL
from enclave_sdk.stack.resources import as_properties, resource_name, type_token

# How the protocol marks a value as secret.
_SECRET = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}


async def register_in_bulk(prefix: str, objects: Collection[Manifest], opts: pulumi.ResourceOptions) -> Any:
    """Of `opts`, the provider, the dependencies and `deleted_with` count."""
    assert opts.provider and isinstance(opts.depends_on, list)
    common = RegisterResourceRequest(
        custom=True,
        acceptSecrets=True,
        parent=await _urn(pulumi.runtime.get_root_resource()),
        provider=f"{await _urn(opts.provider)}::{await opts.provider.id.future()}",
        dependencies=[await _urn(each) for each in opts.depends_on],
        deletedWith=await _urn(opts.deleted_with),
    )
    monitor = pulumi.runtime.settings.get_monitor()
    assert monitor

    def register(manifest: Manifest) -> None:
        request = RegisterResourceRequest(type=type_token(manifest), name=resource_name(prefix, manifest))
        request.MergeFrom(common)
        request.object.update(as_properties(manifest, lambda value: _SECRET | {"value": value}))
        monitor.RegisterResource(request)

    def register_all() -> None:
        with ThreadPoolExecutor(PARALLEL) as pool:
            for stage in in_stages(objects):
                list(pool.map(register, stage))

    try:
        await asyncio.to_thread(register_all)
    except grpc.RpcError as error:
        # The engine has reported the cause itself, and stopped.
        raise pulumi.RunError(error.details()) from None


async def _urn(resource: object) -> str:
    return (await resource.urn.future() or "") if isinstance(resource, pulumi.Resource) else ""
