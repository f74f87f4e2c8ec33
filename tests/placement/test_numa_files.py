import json
from pathlib import Path

import pytest

from enclave_sdk.model import Enclave, EnclaveError, Resources, Service
from enclave_sdk.model.quantities import GIB
from enclave_sdk.placement.numa import predict, read_kubelet

SAMPLES = Path(__file__).parents[2] / "examples" / "clusters" / "kubelet"
FILES = CONFIG, MEMORY, CPU = [
    SAMPLES / name for name in ("config.yaml", "memory_manager_state", "cpu_manager_state")
]
CPUS = ["0-23,48-71", "24-47,72-95"]


def one(memory, cpus=46):
    resources = Resources(dedicated_cpus=cpus, memory=memory)
    return Enclave(name="numa", services=[Service(name="db", image="db", resources=resources)])


def saved(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def holding(tmp_path, gibibytes, numa_nodes, cpus):
    block = {"numaAffinity": numa_nodes, "type": "memory", "size": gibibytes * GIB}
    memory = json.loads(MEMORY.read_text()) | {"entries": {"uid": {"db": [block]}}}
    cpu = {"policyName": "static", "defaultCpuSet": "0", "entries": {"uid": {"load": cpus, "db": cpus}}}
    return read_kubelet(CONFIG, saved(tmp_path / "m", memory), saved(tmp_path / "c", cpu), cpus=CPUS)


def test_the_files_give_the_machine():
    layout = read_kubelet(*FILES, cpus=CPUS)
    assert (layout.policy, layout.scope, layout.static_cpus, layout.pinned) == (
        "best-effort",
        "container",
        True,
        (),
    )
    assert [(each.cpus, each.reserved_cpus, each.allocatable) for each in layout.numa_nodes] == [
        (48, 2, {"memory": 88592527360}),
        (48, 0, {"memory": 101409165312}),
    ]


def test_pods_in_the_state_files_count(tmp_path):
    layout = holding(tmp_path, 85, [1], "24-46,72-94")
    assert [(each.resource, each.amount) for each in layout.pinned] == [("memory", 85 * GIB), ("cpu", 46)]
    assert predict(layout, one("85Gi")).largest_memory == "84488Mi"
    assert predict(layout, one("80Gi")).admitted


def test_a_pod_that_spans_leaves_no_numa_node_to_be_had_alone(tmp_path):
    layout = holding(tmp_path, 170, [0, 1], "1-23,49-71")
    assert predict(layout, one("2Gi", cpus=2)).admitted
    assert predict(layout.replace(policy="restricted"), one("2Gi", cpus=2)).reason == "TopologyAffinityError"


def test_configz_kubeadm_and_windows_files_read_alike(tmp_path):
    text, expected = CONFIG.read_text(), read_kubelet(*FILES, cpus=CPUS)
    settings = {
        "cpuManagerPolicy": "static",
        "memoryManagerPolicy": "Static",
        "kubeReserved": {"cpu": "1500m"},
    }
    configz = saved(
        tmp_path / "configz", {"kubeletconfig": settings | {"topologyManagerPolicy": "best-effort"}}
    )
    kubeadm = saved(tmp_path / "kubeadm", f"---\nkind: ClusterConfiguration\n---\n{text}---\n")
    (windows := tmp_path / "windows").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    for config in (configz, kubeadm, windows):
        assert read_kubelet(config, MEMORY, CPU, cpus=CPUS) == expected


def test_options_are_modelled_or_passed_on(tmp_path):
    options = 'cpuManagerPolicyOptions: {full-pcpus-only: "true", align-by-socket: true, other: "false"}'
    layout = read_kubelet(saved(tmp_path / "k", CONFIG.read_text() + options), MEMORY, cpus=CPUS)
    assert (layout.full_pcpus_only, layout.other_options) == (True, ("align-by-socket",))


@pytest.mark.parametrize(
    ("files", "cpus", "expected"),
    [
        ((MEMORY, CONFIG), CPUS, "not a KubeletConfiguration"),
        ((CONFIG, CPU), CPUS, "not a memory_manager_state: it has no 'machineState'"),
        ((CONFIG, MEMORY, MEMORY), CPUS, "not a cpu_manager_state"),
        ((CONFIG,), CPUS, "memory_state: The memory manager is Static"),
        ((SAMPLES / "missing",), CPUS, "cannot be read"),
        (FILES, ["0-95"], "has 2 NUMA nodes, and this lists 1"),
        (FILES, ["0-23", "24-47"], "names CPU 48"),
        (FILES, ["0-48", "48-95"], "in two NUMA nodes"),
        (FILES, ["0..47", "48-95"], "not a list of CPUs"),
        (FILES, "0-95", "must list each"),
    ],
)
def test_mistakes_are_named(files, cpus, expected):
    with pytest.raises(EnclaveError, match=expected):
        read_kubelet(*files, cpus=cpus)


def test_a_misspelt_policy_is_not_taken_for_none(tmp_path):
    config = saved(tmp_path / "k", CONFIG.read_text().replace("Policy: Static", "Policy: static"))
    with pytest.raises(EnclaveError, match=r"memoryManagerPolicy.*Did you mean 'Static'"):
        read_kubelet(config, MEMORY, cpus=CPUS)


def test_a_config_that_contradicts_the_state_is_refused(tmp_path):
    config = saved(tmp_path / "k", CONFIG.read_text().replace("memoryManagerPolicy: Static", ""))
    with pytest.raises(EnclaveError, match="written under the policy Static"):
        read_kubelet(config, MEMORY, cpus=CPUS)
