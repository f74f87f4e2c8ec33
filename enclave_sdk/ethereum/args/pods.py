"""What clients and tools have in common: resources, flags, and the nodes that they may run on."""

from enclave_sdk.ethereum.args.given import Given, Report
from enclave_sdk.ethereum.args.keys import POD_IP_PLACEHOLDER
from enclave_sdk.model import POD_IP, Resources, Toleration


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
    return listed.map(lambda words: [_with_pod_ip(word) for word in words])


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
