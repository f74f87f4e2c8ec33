"""Every snippet in the manual is run, or at least parsed by the real command line."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from enclave_sdk.cli import app
from tools import api_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALKTHROUGHS = [ROOT / "README.md", ROOT / "docs" / "tutorial.md"]
RUNNER = """
import sys
from enclave_sdk import Snapshot, manifests
from enclave_sdk.stack.deferred import outputs_in
from enclave_sdk.stack.program import handing_over
with handing_over() as handed:
    exec(compile(sys.stdin.read(), sys.argv[1], "exec"), {"__name__": "__main__"})
for each in handed:
    if not outputs_in(each.blueprint):
        assert manifests(each.blueprint)
"""


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.stem
    )


@pytest.fixture(scope="module")
def _cluster(module_sandbox, pulumi_tools):
    module_sandbox("2x16cpu/64Gi")


@pages_with("python")
@pytest.mark.usefixtures("_cluster")
def test_python_blocks_run_and_what_they_deploy_renders(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    program = "\n".join(text for _, text in blocks(page, "python"))
    done = subprocess.run(
        [sys.executable, "-c", RUNNER, page.name], input=program, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", WALKTHROUGHS, ids=lambda page: page.stem)
@pytest.mark.usefixtures("_cluster")
def test_walkthroughs_work_from_top_to_bottom(page, tmp_path):
    script = []
    for language, text in blocks(page, "python", "sh"):
        if language == "python":
            script.append(f"printf %s {shlex.quote(text)} > {text.split()[1]}")
        elif not text.startswith("make"):
            script.append(text)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", "\n".join(script)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith("Removed chaos.\n")


def test_make_demo_deploys_four_pairs_on_each_node(pulumi_tools, kubernetes_tools):
    done = subprocess.run(["make", "demo"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.index("It fits") < done.stdout.index("is ready")
    assert "24 of 24 pods are on their planned node" in done.stdout


COMMANDS = [
    (page.stem, line)
    for page in PAGES
    for _, text in blocks(page, "sh", "yaml")
    for line in re.findall(r"(?:^|run |\$\()enclave (\w[^|>&#)\n]*)", text, re.MULTILINE)
]


@pytest.mark.parametrize(("page", "line"), COMMANDS)
def test_commands_and_their_flags_exist(page, line):
    command, _, _ = app.parse_args(shlex.split(line), exit_on_error=False)
    assert command.__module__.startswith("enclave_sdk.cli")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_api_reference_is_current():
    assert api_reference.PAGE.read_text() == api_reference.reference(), "uv run python -m tools.api_reference"
