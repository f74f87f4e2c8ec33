import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from enclave_sdk.cli import main, starting
from enclave_sdk.cli.starting import TEMPLATES, source_url

NAMES = sorted(path.parent.name for path in TEMPLATES.glob("*/Pulumi.yaml"))


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


@pytest.fixture(scope="module")
def box(module_sandbox, pulumi_tools):
    return module_sandbox("6x16cpu/64Gi")


def ready_pods(box, namespace):
    pods = box.api.get(f"/api/v1/namespaces/{namespace}/pods")["items"]
    assert {pod["status"]["phase"] for pod in pods} == {"Running"}
    return len(pods)


@pytest.mark.parametrize(
    ("template", "pods"), [("devnet", 6), ("mixed-devnet", 19), ("large-devnet", 129), ("services", 7)]
)
def test_each_template_deploys(box, tmp_path, template, pods):
    assert len(NAMES) == 4
    assert main(["new", template, str(tmp_path / template)]) == 0
    assert main(["up", str(tmp_path / template), "--yes"]) == 0
    assert ready_pods(box, template) == pods


def test_pulumi_new_and_pulumi_up(box, tmp_path):
    (folder := tmp_path / "project").mkdir()
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PULUMI_BACKEND_URL": tmp_path.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": "test",
    }

    def pulumi(*arguments):
        done = subprocess.run(
            ["pulumi", *arguments], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "uv add" in pulumi(
        "new", str(TEMPLATES / "devnet"), "--name=by-pulumi", "--generate-only", "--yes"
    )
    assert project(folder)["dependencies"] == []
    # In place of `uv add`: this interpreter has the package already.
    manifest = yaml.safe_load((folder / "Pulumi.yaml").read_text())
    (folder / "Pulumi.yaml").write_text(yaml.safe_dump(manifest | {"runtime": "python"}))
    pulumi("stack", "init", "dev")
    pulumi("up", "--yes", "--skip-preview")
    assert ready_pods(box, "by-pulumi") == 6


def test_the_large_devnet_counts_on_the_autoscaler(tmp_path, capsys):
    main(["new", "large-devnet", str(tmp_path)])
    assert main(["plan", str(tmp_path), "--cluster", "2x8cpu/32Gi"]) == 0
    assert "after scale-up" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("folder", "name"), [("My Névé_net!", "my-neve-net"), ("网络", "devnet"), ("123", "123"), ("no", "no")]
)
def test_the_folder_names_the_enclave(tmp_path, capsys, folder, name):
    assert main(["new", "devnet", str(tmp_path / "a" / folder)]) == 0
    assert f"enclave down {name}\n" in capsys.readouterr().out
    manifest = yaml.safe_load((tmp_path / "a" / folder / "Pulumi.yaml").read_text())
    assert manifest["name"] == name
    assert "template" not in manifest
    assert main(["plan", str(tmp_path / "a" / folder), "--cluster", "2x8cpu/32Gi"]) == 0


def test_nothing_is_overwritten_and_nothing_is_half_written(tmp_path, capsys):
    (tmp_path / "__main__.py").write_text("mine")
    (tmp_path / "pyproject.toml").symlink_to(tmp_path / "elsewhere")
    assert main(["new", "devnet", str(tmp_path)]) == 1
    assert capsys.readouterr().err.count("It exists already") == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["__main__.py", "pyproject.toml"]
    assert (tmp_path / "__main__.py").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["devnets", "x"], "mixed-devnet  Four pairs"),
        (["../templates/devnet", "x"], "There is no template"),
        (["devnet"], "enclave new devnet FOLDER"),
        (["devnet", "x", "--name", 'a"b'], "name"),
        (["devnet", "file/x"], "Not a directory"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    assert main(["new", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not Path("x").exists()


def test_with_no_arguments_it_lists_the_templates(capsys):
    assert main(["new"]) == 0
    listing = capsys.readouterr().out
    assert all(name in listing for name in NAMES)


def test_a_project_depends_on_this_checkout(tmp_path):
    main(["new", "devnet", str(tmp_path)])
    assert project(tmp_path)["dependencies"] == [f"enclave-sdk[sandbox] @ {TEMPLATES.parent.as_uri()}"]


def test_with_no_known_source_it_depends_on_no_index(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(starting, "_source", lambda: None)
    main(["new", "devnet", str(tmp_path)])
    assert project(tmp_path)["dependencies"] == []
    assert "uv add PATH_OR_URL" in capsys.readouterr().out


def test_sources():
    git = {
        "url": "https://example.com/a.git",
        "vcs_info": {"vcs": "git", "commit_id": "abc"},
        "subdirectory": "b",
    }
    assert source_url(git) == "git+https://example.com/a.git@abc#subdirectory=b"
    assert source_url({"url": "https://example.com/a.whl", "archive_info": {}}) == "https://example.com/a.whl"
    assert source_url({"url": "file:///deleted/a.whl", "archive_info": {}}) is None
    assert source_url({}) is None
