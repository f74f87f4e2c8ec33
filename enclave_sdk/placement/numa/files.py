"""A layout from the files that a kubelet keeps on its node."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from enclave_sdk.cluster.object_files import reading
from enclave_sdk.model.base import suggest
from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.labels import Manifest
from enclave_sdk.model.numa import NumaLayout, NumaNode, Pinned
from enclave_sdk.model.quantities import to_millis
from enclave_sdk.placement.numa.machine import drawn

_CHOICES = {
    "topologyManagerPolicy": ("none", "best-effort", "restricted", "single-numa-node"),
    "topologyManagerScope": ("container", "pod"),
    "cpuManagerPolicy": ("none", "static"),
    "memoryManagerPolicy": ("None", "Static"),
}
# These move no CPU from one NUMA node to another.
_HARMLESS_OPTIONS = {"full-pcpus-only", "strict-cpu-reservation", "max-allowable-numa-nodes"}
_TRUE = ("true", "t", "1")
_MAX_CPU = 65_535


def read_kubelet(
    config: str | Path,
    memory_state: str | Path | None = None,
    cpu_state: str | Path | None = None,
    *,
    cpus: Sequence[str],
    nodes: Sequence[str] = ("*",),
    threads_per_core: int = 2,
) -> NumaLayout:
    """Read a kubelet's config (or its /configz), its memory_manager_state and its cpu_manager_state.

    None of them says which CPUs each NUMA node has, so `cpus` does, as `lscpu` prints them:
    ["0-23,48-71", "24-47,72-95"].
    """
    if isinstance(cpus, str) or not cpus:
        raise EnclaveError.of("cpus", "This must list each NUMA node's CPUs.", 'Write ["0-23", "24-47"].')
    cpusets = [parse_cpuset(text, "cpus") for text in cpus]
    if len(set().union(*cpusets)) < sum(map(len, cpusets)):
        raise EnclaveError.of("cpus", "A CPU is in two NUMA nodes.", "Copy the lists that `lscpu` prints.")
    with _reading(config, "a KubeletConfiguration") as document:
        kubelet = _kubelet_section(document)
        settings = _settings(kubelet, str(config))
        reserved = _reserved_cpus(kubelet, cpusets, str(config))
    sizes: list[dict[str, Any]] = [{} for _ in cpusets]
    pinned: list[Pinned] = []
    if memory_state is not None:
        with _reading(memory_state, "a memory_manager_state") as state:
            if _is_static(state, settings["static_memory"], str(memory_state)):
                sizes = _memory_sizes(state["machineState"], len(cpusets), str(memory_state))
                pinned += _pinned_memory(state)
    elif settings["static_memory"]:
        message = "The memory manager is Static, and its sizes are in its state file."
        raise EnclaveError.of("memory_state", message, "Copy /var/lib/kubelet/memory_manager_state.")
    if cpu_state is not None:
        with _reading(cpu_state, "a cpu_manager_state") as state:
            if _is_static(state, settings["static_cpus"], str(cpu_state)):
                pinned += _pinned_cpus(state, cpusets, str(cpu_state))
    numa_nodes = [
        NumaNode(cpus=len(cpuset), reserved_cpus=kept, **memory)
        for cpuset, kept, memory in zip(cpusets, reserved, sizes, strict=True)
    ]
    return NumaLayout(
        nodes=nodes, numa_nodes=numa_nodes, threads_per_core=threads_per_core, pinned=pinned, **settings
    )


def parse_cpuset(text: object, field: str) -> frozenset[int]:
    """The CPUs in a list such as "0-3,8"."""
    cpus: set[int] = set()
    for part in filter(None, map(str.strip, str(text).split(","))):
        ends = [end.strip() for end in part.split("-", 1)]
        if not (all(map(str.isdecimal, ends)) and int(ends[0]) <= int(ends[-1]) <= _MAX_CPU):
            raise EnclaveError.of(field, f"{text!r} is not a list of CPUs.", 'Write it as "0-23,48-71".')
        cpus.update(range(int(ends[0]), int(ends[-1]) + 1))
    return frozenset(cpus)


@contextmanager
def _reading(path: str | Path, what: str) -> Iterator[Any]:
    """The file's one document. A missing or mistyped field is the file's fault, and is reported so."""
    with reading(path, what, "Copy the file from the node, as it is.") as documents:
        try:
            if not (found := list(filter(None, documents))):
                raise ValueError("it is empty")
            # A kubeadm file has several.
            yield next((each for each in found if each.get("kind") == "KubeletConfiguration"), found[0])
        except KeyError as error:
            raise ValueError(f"it has no {error}") from None
        except (AttributeError, IndexError, TypeError):
            raise ValueError("its fields are of another shape") from None


def _kubelet_section(document: Manifest) -> Manifest:
    kubelet: Manifest = document.get("kubeletconfig", document)
    if kubelet is document and document["kind"] != "KubeletConfiguration":
        raise ValueError(f"it is a {document['kind']}")
    return kubelet


def _settings(kubelet: Manifest, source: str) -> dict[str, Any]:
    chosen = {key: kubelet.get(key) or choices[0] for key, choices in _CHOICES.items()}
    for key, value in chosen.items():
        if value not in _CHOICES[key]:
            message = f"The kubelet does not accept {value!r}."
            raise EnclaveError.of(f"{source}: {key}", message, suggest(value, _CHOICES[key]))
    options = (kubelet.get("cpuManagerPolicyOptions") or {}) | (
        kubelet.get("topologyManagerPolicyOptions") or {}
    )
    enabled = {name for name, value in options.items() if str(value).lower() in _TRUE}
    return {
        "policy": chosen["topologyManagerPolicy"],
        "scope": chosen["topologyManagerScope"],
        "static_cpus": chosen["cpuManagerPolicy"] == "static",
        "static_memory": chosen["memoryManagerPolicy"] == "Static",
        "full_pcpus_only": "full-pcpus-only" in enabled,
        "other_options": sorted(enabled - _HARMLESS_OPTIONS),
    }


def _is_static(state: Manifest, configured: bool, source: str) -> bool:
    if (state["policyName"].lower() == "static") != configured:
        message = f"It was written under the policy {state['policyName']}, and the config names another."
        raise EnclaveError.of(source, message, "Flags may override the config: give the node's /configz.")
    return configured


def _reserved_cpus(kubelet: Manifest, cpusets: list[frozenset[int]], source: str) -> list[int]:
    if (listed := kubelet.get("reservedSystemCPUs")) not in (None, ""):
        return _by_numa_node(parse_cpuset(listed, f"{source}: reservedSystemCPUs"), cpusets, source)
    millis = sum(
        to_millis((kubelet.get(key) or {}).get("cpu", 0)) for key in ("kubeReserved", "systemReserved")
    )
    # Without a list, the kubelet takes whole CPUs from the smallest NUMA node, the first among equals.
    sizes = [len(cpuset) for cpuset in cpusets]
    left = drawn(sizes, sorted(range(len(sizes)), key=sizes.__getitem__), -(-millis // 1000))
    return [size - rest for size, rest in zip(sizes, left, strict=True)]


def _by_numa_node(cpus: frozenset[int], cpusets: list[frozenset[int]], source: str) -> list[int]:
    if strays := cpus.difference(*cpusets):
        message = f"{source} names CPU {min(strays)}, which no NUMA node has."
        raise EnclaveError.of("cpus", message, "List every CPU, as `lscpu` prints them.")
    return [len(cpus & cpuset) for cpuset in cpusets]


def _memory_sizes(machine: Manifest, count: int, source: str) -> list[dict[str, Any]]:
    if len(machine) != count:
        message = f"{source} has {len(machine)} NUMA nodes, and this lists {count}."
        raise EnclaveError.of("cpus", message, "Give one list of CPUs for each NUMA node.")
    sizes = []
    for index in range(count):
        tables = dict(machine[str(index)]["memoryMap"])
        memory = tables.pop("memory")
        sizes.append(
            {
                "memory": int(memory["total"]) or None,
                "reserved_memory": int(memory["systemReserved"]) or None,
                "hugepages": {name: table["total"] for name, table in tables.items() if int(table["total"])},
            }
        )
    return sizes


def _pinned_memory(state: Manifest) -> Iterator[Pinned]:
    for pod, containers in (state.get("entries") or {}).items():
        for block in (block for blocks in containers.values() for block in blocks):
            yield Pinned(
                pod=pod, resource=block["type"], amount=block["size"], numa_nodes=block["numaAffinity"]
            )


def _pinned_cpus(state: Manifest, cpusets: list[frozenset[int]], source: str) -> Iterator[Pinned]:
    _by_numa_node(parse_cpuset(state["defaultCpuSet"], source), cpusets, source)
    for pod, containers in (state.get("entries") or {}).items():
        # A pod's init containers and containers may hold the same CPUs.
        held = parse_cpuset(",".join(containers.values()), source)
        for index, count in enumerate(_by_numa_node(held, cpusets, source)):
            if count:
                yield Pinned(pod=pod, resource="cpu", amount=count, numa_nodes=[index])
