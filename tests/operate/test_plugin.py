"""The pytest plugin, as a user's tests meet it."""

import subprocess
import sys

import pytest

pytest_plugins = ["pytester"]

TESTS = """
import pytest
from enclave_sdk import Enclave, Service

def shop(name):
    return Enclave(name="shop", namespace="tests", services=[Service(name=name, image="app:1")])

@pytest.fixture(scope="module")
def shared(module_enclave_up):
    return module_enclave_up(shop("app"))

def test_passes(shared):
    assert shared.name.startswith("shop-") and shared.status().ready

def test_fails(shared):
    assert shared.status()["app"].restarts == 1

def test_does_not_start(enclave_up):
    enclave_up(shop("broken"))
"""


@pytest.fixture(scope="module")
def box(module_sandbox):
    """Started before pytester, which unloads whatever is imported while it is active."""
    box = module_sandbox(verdict=lambda pod: "OOMKilled" if pod["metadata"]["name"] == "broken-0" else None)
    box.add([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "tests"}}])
    return box


def test_enclaves_are_unique_dumped_on_failure_and_removed(box, pulumi_tools, pytester):
    pytester.makepyfile(test_shop=TESTS)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["*- enclave dumps -*", "shop-*: *enclave-dumps*", "*broken: OOMKilled*"])
    dumps = sorted(pytester.path.glob("enclave-dumps/*/*/specs/pod/*.json"))
    assert {(path.parents[2].name, path.stem) for path in dumps} == {
        ("test_shop.py-test_fails", "app-0"),
        ("test_shop.py-test_does_not_start", "broken-0"),
    }
    assert len({path.parents[3].name for path in dumps}) == 2
    assert box.kubectl("-n", "tests", "get", "secrets,statefulsets,pods", "-o", "name") == ""


def test_importing_the_plugin_imports_nothing_else_of_the_sdk():
    script = "import sys, enclave_sdk.testing; print(*sorted(m for m in sys.modules if 'enclave' in m))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "enclave_sdk",
        "enclave_sdk.testing",
    ]
