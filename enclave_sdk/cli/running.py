"""What the commands for running enclaves share."""

import re
from typing import Annotated

from cyclopts import Parameter

from enclave_sdk.cli.options import Where
from enclave_sdk.model import EnclaveError
from enclave_sdk.model.names import check_name
from enclave_sdk.operate import RunningEnclave

Name = Annotated[str, Parameter(help="The enclave's name.")]
OneService = Annotated[str, Parameter(help="A service's name. * is a wildcard.")]
Services = Annotated[str, Parameter(help="Services, pairs or members, with * as a wildcard. By default all.")]

_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = re.compile(r"(\d+(?:\.\d+)?)([wdhms])")


def find(name: str, where: Where) -> RunningEnclave:
    check_name(name, where.namespace)
    return RunningEnclave.find(name, where.connect(name), namespace=where.namespace)


def read_duration(text: str, option: str) -> float:
    """In seconds."""
    if not text or _SPAN.sub("", text):
        raise EnclaveError.of(option, f"{text!r} is not a duration.", "Write it as 90s, 30m, 1h30m or 7d.")
    return sum(float(amount) * _UNITS[unit] for amount, unit in _SPAN.findall(text))


def format_duration(seconds: float) -> str:
    """In the largest unit of which there are two."""
    unit = next((unit for unit in "dhm" if seconds >= 2 * _UNITS[unit]), "s")
    return f"{max(int(seconds // _UNITS[unit]), 0)}{unit}"
