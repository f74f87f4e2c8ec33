"""Ports that are reachable from outside the cluster."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from enclave_sdk.model.base import Model, checked
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.names import ObjectName, PortName
from enclave_sdk.model.service import Service, name_of


class Expose(Model):
    """Opens one port of a service to the outside. Nothing is reachable without one."""

    service: Annotated[Service | str, checked(name_of)]
    """A service, in all its copies, or a name with * as a wildcard."""
    port: PortName
    via: Literal["NodePort", "LoadBalancer", "Ingress"] = "NodePort"
    node_port: int | None = Field(default=None, ge=30000, le=32767)
    """Any free one, unless given. On a cluster with another range, set it by a `Patch`."""
    host: str | None = None
    """For an Ingress. `{service}` in it stands for each service's name."""
    ingress_class: ObjectName | None = None
    tls_secret: ObjectName | None = None

    def _problems(self) -> Iterator[Problem]:
        if self.via == "Ingress" and not self.host:
            yield Problem("host", "An Ingress needs a host.", 'Give one, such as "{service}.example.com".')
        if self.host and not re.fullmatch(r"(\*\.)?([-a-z0-9]|\{service\}|\.(?=.))+", self.host):
            yield Problem(
                "host", f"{self.host!r} is not a host name.", "Use lower case, with no scheme or port."
            )
        misplaced = ("node_port",) if self.via == "Ingress" else ("host", "ingress_class", "tls_secret")
        for field in misplaced:
            if getattr(self, field):
                yield Problem(field, f"It has no meaning for a {self.via}.", "Remove it, or change `via`.")
