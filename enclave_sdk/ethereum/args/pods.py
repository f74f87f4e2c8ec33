"""What clients and tools have in common: resources, flags, and the nodes that they may run on."""

import re
import shlex
from contextlib import suppress

from enclave_sdk.ethereum.args.given import Given, Report
from enclave_sdk.ethereum.args.keys import POD_IP_PLACEHOLDER
from enclave_sdk.model import POD_IP, Resources, Toleration

# A flag with its value after a space or in quotes, or with another flag after it.
_FOR_A_SHELL = re.compile(r"""-[^=\s]*(\s|=["']|=\S*\s+--\w)""")


def resources(section: Given, prefix: str, report: Report) -> Given:
    """Millicores, and megabytes of 10**6 bytes as Kurtosis counts them."""
    figures = {
        "cpu": section[f"{prefix}min_cpu"].map("{}m".format),
        "cpu_limit": section[f"{prefix}max_cpu"].map("{}m".format),
        "memory": section[f"{prefix}min_mem"].map("{}M".format),
        "memory_limit": section[f"{prefix}max_mem"].map("{}M".format),
    }
    if not any(figure.value for figure in figures.values()):
        return section.meaning(None)
    return report.make(Resources, section, **figures)


def flags(listed: Given) -> Given:
    return listed.map(lambda items: [_with_pod_ip(word) for item in items for word in _words(item)])


def _words(item: str) -> list[str]:
    """ethereum-package starts most clients through a shell, so files hold items such as `--port 9000`."""
    if _FOR_A_SHELL.match(item):
        with suppress(ValueError):
            return shlex.split(item)
    return [item]


def variables(listed: Given) -> Given:
    return listed.map(lambda env: {name: _with_pod_ip(value) for name, value in env.items()})


def _with_pod_ip(text: str) -> str:
    return text.replace(POD_IP_PLACEHOLDER, POD_IP)


def tolerations(listed: Given, report: Report) -> Given:
    return listed.holding(_toleration(each, report) for each in listed.items())


def _toleration(entry: Given, report: Report) -> Given:
    value = entry["value"]
    if entry.get("operator") == "exists":
        if value.value:
            report.problem(value, "The operator Exists takes no value.", "Remove it, or use Equal.")
    elif entry.get("key"):
        value = value.meaning(value.value or "")
    return report.make(
        Toleration,
        entry,
        key=entry["key"],
        value=value,
        effect=entry["effect"],
        seconds=entry["toleration_seconds"],
    )
