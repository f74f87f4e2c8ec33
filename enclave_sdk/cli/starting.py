"""new: a starter project, from the same templates that `pulumi new` takes."""

import json
import re
import shlex
import unicodedata
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import tomlkit
import yaml
from cyclopts import Parameter
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from enclave_sdk.model import EnclaveError, Problem
from enclave_sdk.model.names import check_name

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_CHECKOUT = not (_PACKAGE / "templates").is_dir()
TEMPLATES = (_PACKAGE.parent if _IN_CHECKOUT else _PACKAGE) / "templates"
_NAME_LENGTH = 40
# Pulumi's own spelling, ${PROJECT}, which also leaves a project's Jinja2 config files alone.
_JINJA = ImmutableSandboxedEnvironment(
    *("${%", "%}", "${", "}", "${#", "#}"), undefined=StrictUndefined, keep_trailing_newline=True
)


def new(
    template: Annotated[str | None, Parameter(help="Leave it out to list them.")] = None,
    folder: Annotated[Path | None, Parameter(help="Where to write it. No file is overwritten.")] = None,
    /,
    *,
    name: Annotated[str | None, Parameter(help="The enclave's name. By default the folder's.")] = None,
) -> None:
    """Write a starter project."""
    if template is None:
        print(
            f"{_listing()}\n\nStart one with `enclave new TEMPLATE FOLDER`, or `pulumi new {TEMPLATES}/NAME`."
        )
        return
    if template not in _descriptions():
        raise EnclaveError.of(
            "TEMPLATE", f"There is no template {template!r}.", f"Choose from:\n{_listing()}"
        )
    if folder is None:
        raise EnclaveError.of(
            "FOLDER", "It is missing.", f"Say where to write: enclave new {template} FOLDER."
        )
    if name is None:
        name = _name_from(folder) or template
    check_name(name, None)
    source = _source()
    files = _project(template, name, source)
    _write(folder, files)
    steps = [
        f"cd {shlex.quote(str(folder))}",
        "enclave rehearse .   # try it on a simulated cluster",
        "enclave plan .       # see whether and where it fits on yours",
        "enclave up .         # or: uv run pulumi up",
        f"enclave down {name}",
    ]
    print(f"Wrote {', '.join(files)} in {folder}. Edit __main__.py, and then:\n")
    print(*(f"  {step}" for step in steps), sep="\n")
    if source is None:
        print("\nThe source of this enclave-sdk is not known, so the project does not depend on it yet.")
        print("Before `uv run`, name its checkout, wheel or git URL: uv add PATH_OR_URL")


def _descriptions() -> dict[str, str]:
    manifests = sorted(TEMPLATES.glob("*/Pulumi.yaml"))
    return {
        each.parent.name: yaml.safe_load(each.read_bytes())["template"]["description"] for each in manifests
    }


def _listing() -> str:
    return "\n".join(f"  {name:14}{text}" for name, text in _descriptions().items())


def _name_from(folder: Path) -> str:
    plain = unicodedata.normalize("NFKD", folder.resolve().name).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))[:_NAME_LENGTH].rstrip("-")


def _project(template: str, name: str, source: str | None) -> dict[str, str]:
    variables = {"PROJECT": name, "DESCRIPTION": _descriptions()[template]}
    files = {
        path.name: _JINJA.from_string(path.read_text(encoding="utf-8")).render(variables)
        for path in sorted((TEMPLATES / template).iterdir())
        if path.is_file()
    }
    manifest = yaml.safe_load(files["Pulumi.yaml"])
    del manifest["template"]
    files["Pulumi.yaml"] = yaml.safe_dump(manifest, sort_keys=False)
    if source:
        project: Any = tomlkit.parse(files["pyproject.toml"])
        project["project"]["dependencies"].append(f"enclave-sdk[sandbox] @ {source}")
        files["pyproject.toml"] = tomlkit.dumps(project)
    return files


def _source() -> str | None:
    """Where this copy came from. Never an index: there the name could be anybody's."""
    if _IN_CHECKOUT:
        return _PACKAGE.parent.as_uri()
    try:
        return source_url(json.loads(distribution("enclave-sdk").read_text("direct_url.json") or "{}"))
    except PackageNotFoundError:
        return None


def source_url(origin: dict[str, Any]) -> str | None:
    """An installer's direct_url.json as the URL of a requirement, unless what it names is gone."""
    url: str = origin.get("url", "")
    parts = urlsplit(url)
    if not url or (parts.scheme == "file" and not Path(url2pathname(parts.path)).exists()):
        return None
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{url}#subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else url


def _write(folder: Path, files: dict[str, str]) -> None:
    remedy = "Move it away, or choose another folder. Nothing was written."
    try:
        taken = [path for name in files if (path := folder / name).exists() or path.is_symlink()]
        EnclaveError.raise_any(Problem(str(path), "It exists already.", remedy) for path in taken)
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise EnclaveError.of(
            error.filename or str(folder), f"{error.strerror}.", "Choose another folder."
        ) from None
