import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.sandbox import nodes_from_spec


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 12), st.integers(1, 256), st.integers(1, 999)), min_size=1, max_size=4)
)
def test_every_group_gives_its_nodes_under_distinct_names(groups):
    nodes = nodes_from_spec(",".join(f"{count}x{cpu}cpu/{memory}Gi" for count, cpu, memory in groups))
    sizes = [
        (node["status"]["allocatable"]["cpu"], node["status"]["allocatable"]["memory"]) for node in nodes
    ]
    assert sizes == [(str(cpu), f"{memory}Gi") for count, cpu, memory in groups for _ in range(count)]
    assert len({node["metadata"]["labels"]["kubernetes.io/hostname"] for node in nodes}) == len(nodes)


@pytest.mark.parametrize("typed", ["4cpu/16Gi", " 1 x 4 CPUs / 16GiB ", "1X4cpu/16Gi"])
def test_spacing_and_spelling_do_not_matter(typed):
    assert nodes_from_spec(typed) == nodes_from_spec("1x4cpu/16Gi")


def test_further_resources_are_added_or_overridden():
    [node] = nodes_from_spec("1x3500m cpu/1.5Gi+nvidia.com/gpu=2+pods=250")
    assert node["status"]["allocatable"] == {
        "cpu": "3500m",
        "memory": "1.5Gi",
        "pods": "250",
        "ephemeral-storage": "500Gi",
        "nvidia.com/gpu": "2",
    }


def test_every_bad_group_is_named():
    with pytest.raises(EnclaveError) as raised:
        nodes_from_spec("2x4cpu/16,1x4cpu/8Gi,0x4cpu/8Gi")
    assert [problem.message.split()[0] for problem in raised.value.problems] == [
        "'2x4cpu/16'",
        "'0x4cpu/8Gi'",
    ]
    assert "2x4cpu/16Gi" in raised.value.problems[0].remedy


def test_reading_a_spec_loads_no_heavy_library():
    program = "import sys, enclave_sdk.sandbox as s; s.nodes_from_spec('4cpu/8Gi'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"rattler", "urllib3", "cryptography", "kubernetes", "pulumi"} & set(loaded)
