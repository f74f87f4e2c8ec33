"""The package as users get it: installed into clean environments, and run away from the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
SHIPPED = ("enclave_sdk", "templates")
ONLY_SANDBOX = {"rattler", "enclave_sdk.sandbox"}
ONLY_ETHEREUM = {"enclave_sdk.ethereum", "py_arkworks_bls12381", "Crypto", "mnemonic"}


def run(*command, cwd):
    outside = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=outside, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that uncommitted changes are tested too."""
    if not (shutil.which("uv") and shutil.which("git")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("It needs uv and git.")
    folder = tmp_path_factory.mktemp("repository")
    for name in SHIPPED:
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run("git", *identity, "commit", "-qm", "Test", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, which so has to be complete too."""
    folder = tmp_path_factory.mktemp("built wheel")
    run("uv", "build", "--out-dir", folder, cwd=repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def box(module_sandbox, pulumi_tools):
    return module_sandbox("2x8cpu/32Gi")


def install(folder, *arguments):
    run("uv", "venv", "--python", sys.executable, "env", cwd=folder)
    run("uv", "pip", "install", "--python", "env", *arguments, cwd=folder)
    return folder / "env" / "bin" / "enclave"


def start(enclave, box, name):
    """Returns the new project's dependency."""
    folder = enclave.parents[2]
    run(enclave, "new", "devnet", name, cwd=folder)
    run(enclave, "up", name, "--yes", cwd=folder)
    pods = box.api.get(f"/api/v1/namespaces/{name}/pods")["items"]
    assert [pod["status"]["phase"] for pod in pods] == ["Running"] * 6
    (dependency,) = tomllib.loads((folder / name / "pyproject.toml").read_text())["project"]["dependencies"]
    return dependency


def test_the_wheel_has_every_file_and_no_other(wheel, repository):
    held = set(zipfile.ZipFile(wheel).namelist())
    files = (path.relative_to(repository) for name in SHIPPED for path in (repository / name).rglob("*.*"))
    expected = {f"enclave_sdk/{path.as_posix().removeprefix('enclave_sdk/')}" for path in files}
    assert {name for name in held if ".dist-info/" not in name} == expected
    assert {"enclave_sdk/py.typed", "enclave_sdk/templates/devnet/__main__.py"} <= held
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in held)


def test_from_a_wheel_with_no_extra(wheel, box, tmp_path):
    enclave = install(tmp_path, wheel)
    assert start(enclave, box, "from-wheel") == f"enclave-sdk[sandbox] @ {wheel.as_uri()}"
    # The project's own environment finds the same wheel.
    assert "It fits" in run(
        "uv", "run", "--python", sys.executable, "enclave", "plan", ".", cwd=tmp_path / "from-wheel"
    )


def test_from_a_git_url(repository, box, tmp_path):
    enclave = install(tmp_path, f"git+{repository.as_uri()}")
    commit = run("git", "rev-parse", "HEAD", cwd=repository).strip()
    assert start(enclave, box, "from-git") == f"enclave-sdk[sandbox] @ git+{repository.as_uri()}@{commit}"


def test_with_the_oldest_dependencies_that_it_allows(wheel, repository, box, tmp_path):
    declared = tomllib.loads((repository / "pyproject.toml").read_text())["project"]
    bounds = [*declared["dependencies"], *declared["optional-dependencies"]["sandbox"]]
    assert all(">=" in bound for bound in bounds)
    # Named one by one, because the dependencies of a wheel do not count as direct.
    enclave = install(tmp_path, "--resolution=lowest-direct", wheel, *bounds)
    every_help = "from enclave_sdk.cli import app, main; assert not any(main([c, '--help']) for c in app)"
    run(enclave.with_name("python"), "-c", every_help, cwd=tmp_path)
    run(enclave.with_name("python"), "-c", "import highspy, rattler, enclave_sdk.sandbox", cwd=tmp_path)
    run(enclave, "new", "mixed-devnet", "oldest", cwd=tmp_path)
    (tmp_path / "args.yaml").write_text("participants: [{el_type: reth}]\nmev_type: flashbots\n")
    assert "Devnet(" in run(enclave, "convert", "args.yaml", cwd=tmp_path)
    assert "kind: StatefulSet" in run(enclave, "render", "args.yaml", cwd=tmp_path)
    assert "It fits" in run(enclave, "plan", "oldest", cwd=tmp_path)
    run(enclave, "up", "oldest", "--yes", "--scale=0.5", cwd=tmp_path)
    assert box.api.get("/api/v1/namespaces/oldest/pods")["items"]
    run(enclave, "down", "oldest", "--yes", cwd=tmp_path)
    assert not box.api.get("/api/v1/namespaces/oldest")


@pytest.mark.parametrize(
    ("template", "unneeded"),
    [
        (None, {"pydantic", "yaml", "jinja2", "pulumi", "kubernetes", *ONLY_SANDBOX, *ONLY_ETHEREUM}),
        ("services", {"pulumi", "highspy", *ONLY_SANDBOX, *ONLY_ETHEREUM}),
        ("devnet", {"pulumi", "highspy", "py_arkworks_bls12381", *ONLY_SANDBOX}),
    ],
)
def test_only_what_is_needed_is_imported(box, tmp_path, template, unneeded):
    commands = [["new", template, "."], ["plan", "."]] if template else [["--help"]]
    program = f"""
import sys
from enclave_sdk.cli import main
assert not any(map(main, {commands}))
print(*sys.modules)
"""
    imported = set(run(sys.executable, "-c", program, cwd=tmp_path).splitlines()[-1].split())
    assert "enclave_sdk.cli" in imported
    assert not imported & unneeded
