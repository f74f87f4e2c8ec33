"""`deploy`, which is a component under `pulumi up` and only a hand-over under `enclave`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, cast
from weakref import WeakKeyDictionary

from enclave_sdk.cluster.access import is_kubeconfig_text
from enclave_sdk.model import Blueprint, EnclaveError

if TYPE_CHECKING:
    import pulumi

    from enclave_sdk.stack.component import EnclaveComponent

__all__ = ["deploy"]

FOR_PULUMI = "Run this file with `pulumi up`, or keep only the enclave in it."


@dataclass(frozen=True)
class Handed:
    """What a program passed to `deploy`."""

    blueprint: Blueprint
    kubeconfig: Any = None
    context: Any = None
    discard: Sequence[str] = ()
    take_over: bool = False

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise EnclaveError.of(f"deploy(...).{name}", "It exists only inside a Pulumi program.", FOR_PULUMI)


_handed: ContextVar[list[Handed] | None] = ContextVar("handed over", default=None)


@contextmanager
def handing_over() -> Iterator[list[Handed]]:
    """Inside this, `deploy` only notes its arguments."""
    handed: list[Handed] = []
    token = _handed.set(handed)
    try:
        yield handed
    finally:
        _handed.reset(token)


def deploy(
    blueprint: Blueprint,
    *,
    kubeconfig: "pulumi.Input[Any] | None" = None,
    context: "pulumi.Input[str] | None" = None,
    wait: bool = True,
    timeout: float | None = None,
    discard: Sequence[str] = (),
    take_over: bool = False,
    rebalance: bool = False,
    opts: "pulumi.ResourceOptions | None" = None,
) -> "EnclaveComponent":
    """Deploy from a Pulumi program, and export the endpoints and the placement. See `EnclaveComponent`.

    Under `enclave`, flags take the place of `wait`, `timeout` and `rebalance`.
    """
    if not isinstance(blueprint, Blueprint):
        remedy = "Give it an Enclave or a Devnet: deploy(Enclave(name=..., services=[...]))."
        raise EnclaveError.of("deploy", f"A {type(blueprint).__name__} cannot be deployed.", remedy)
    if (handed := _handed.get()) is not None:
        if isinstance(kubeconfig, str | Path) and not is_kubeconfig_text(str(kubeconfig)):
            kubeconfig = Path(kubeconfig).expanduser().absolute()
        handed.append(Handed(blueprint, kubeconfig, context, discard, take_over))
        return cast("EnclaveComponent", handed[-1])
    import pulumi

    from enclave_sdk.stack.component import EnclaveComponent
    from enclave_sdk.stack.rollout import DEFAULT_TIMEOUT

    if pulumi.runtime.settings.get_monitor() is None:
        raise EnclaveError.of(
            "deploy", "Nothing is deploying it.", f"Run `enclave up {sys.argv[0]}` or `pulumi up`."
        )
    # Named by position, so that renaming an enclave is refused instead of deleting its volumes.
    root = pulumi.runtime.get_root_resource()
    number = _deployed[root] = _deployed.get(root, 0) + 1
    first = number == 1
    name = "enclave" if first else f"enclave-{number}"
    component = EnclaveComponent(
        name,
        blueprint,
        kubeconfig=kubeconfig,
        context=context,
        wait=wait,
        timeout=timeout or DEFAULT_TIMEOUT,
        rebalance=rebalance,
        discard=discard,
        take_over=take_over,
        opts=opts,
    )
    for output in ("namespace", "endpoints", "placement", "outputs"):
        pulumi.export(output if first else f"{blueprint.name}.{output}", getattr(component, output))
    return component


_deployed: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
