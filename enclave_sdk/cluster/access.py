"""Which cluster is meant, and the credentials for it, chosen as kubectl chooses them."""

import io
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from enclave_sdk.model.base import suggest
from enclave_sdk.model.errors import EnclaveError

_OFFLINE = "Set KUBECONFIG. With no cluster, try `enclave plan FILE --cluster 2x8cpu/32Gi`."


Kubeconfig = str | Path | dict[str, Any] | None


class Unreachable(EnclaveError):
    """There is no cluster to talk to."""


@dataclass(frozen=True)
class Access:
    configuration: Any = field(repr=False)
    """For the `kubernetes` package."""
    kubeconfig: str = field(repr=False)
    """For Pulumi's provider: a path, a kubeconfig's text, or "" for the usual places."""
    context: str | None
    namespace: str | None
    """The one that the context names."""
    contexts: tuple[str, ...] = ()


def is_kubeconfig_text(kubeconfig: str) -> bool:
    return "\n" in kubeconfig or kubeconfig.lstrip().startswith("{")


def load_access(kubeconfig: Kubeconfig, context: str | None) -> Access:
    """`kubeconfig` is a path, text or a mapping. The default is KUBECONFIG, then ~/.kube/config."""
    from kubernetes import client, config

    configuration = client.Configuration()
    configuration.connection_pool_maxsize = 32
    named = (
        json.dumps(kubeconfig)
        if isinstance(kubeconfig, dict)
        else str(kubeconfig or os.environ.get("KUBECONFIG", ""))
    )
    is_text = is_kubeconfig_text(named)
    paths = [] if is_text else _existing(named or "~/.kube/config")
    if not (is_text or paths or named) and "KUBERNETES_SERVICE_HOST" in os.environ:
        config.load_incluster_config(configuration)
        return Access(configuration, "", None, None)
    if not (is_text or paths):
        raise Unreachable.of("kubeconfig", f"There is no file at {named or '~/.kube/config'}.", _OFFLINE)
    try:
        merger = config.kube_config.KubeConfigMerger(
            io.StringIO(named) if is_text else os.pathsep.join(paths)
        )
        # The first file's current context wins for kubectl and Pulumi, the last one's for this library.
        files = [merger.config] if is_text else merger.config_files.values()
        context = context or next(filter(None, (file.get("current-context") for file in files)), None)
        known = tuple(each["name"] for file in files for each in file.get("contexts") or ())
        if context not in known:
            message = f"There is no context {context!r}." if context else "No context is selected."
            raise Unreachable.of("context", message, suggest(context or "", known))
        loader = config.kube_config.KubeConfigLoader(merger.config, context, config_base_path=None)
        loader.load_and_set(configuration)
    except EnclaveError:
        raise
    except Exception as error:
        # A parser's message quotes the line, which may hold a credential.
        cause = error if isinstance(error, config.ConfigException) else type(error).__name__
        message = f"It cannot be used: {str(cause).partition(' in {')[0]}."
        raise Unreachable.of("kubeconfig", message, "Check it with `kubectl config view`.") from None
    for_provider = named if is_text else paths[0] if named and len(paths) == 1 else ""
    return Access(
        configuration, for_provider, context, loader.current_context["context"].get("namespace"), known
    )


def _existing(paths: str) -> list[str]:
    found = (Path(path).expanduser().absolute() for path in paths.split(os.pathsep) if path)
    return [str(path) for path in found if path.is_file()]
