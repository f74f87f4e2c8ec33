"""Images of real busybox, geth and Lodestar, made without a registry and named as the product names them."""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

import platformdirs

from enclave_sdk.sandbox import binaries
from lab import host
from tools import go

CACHE = platformdirs.user_cache_path("enclave-sdk") / "lab"
PAUSE = "lab.invalid/busybox:1"

# The newest Lodestar that installs from npm alone. The date pins everything that it depends on.
_LODESTAR, _LODESTAR_DATE = "@chainsafe/lodestar@1.5.1", "2023-03-25"
_NODE = "nodejs=18"  # The last for which its BLS library ships a binary.
_NATIVE = ("bcrypto", "snappy", "bigint-buffer")  # Lodestar's modules that ship only as source.
_WGET = Path(__file__).with_name("wget.sh")
_LODESTAR_ENTRY = Path(__file__).with_name("lodestar.cjs")


class Image(NamedTuple):
    name: str
    layers: list[Path]
    config: Mapping[str, object]


def product_names() -> dict[str, set[str]]:
    """The images that the product asks for by default."""
    from enclave_sdk.ethereum import clients
    from enclave_sdk.model.service import BUSYBOX

    return {
        "busybox": {BUSYBOX},
        "geth": {clients.EXECUTION["geth"].image},
        "lodestar": {clients.CONSENSUS["lodestar"].image},
    }


def build() -> list[Image]:
    """Build the layers that are not cached yet."""
    base = _layer("busybox", _WGET.read_text(), _busybox)
    geth = _layer("geth", go.fingerprint("geth"), _geth)
    lodestar = _layer("lodestar", f"{_LODESTAR} {_LODESTAR_DATE} {_NODE} {_NATIVE}", _lodestar)
    entry = _layer("lodestar-entry", _LODESTAR_ENTRY.read_text(), _lodestar_entry)
    node = {"Entrypoint": ["node", "./packages/cli/bin/lodestar"], "WorkingDir": "/usr/app"}
    return [
        Image("busybox", [base], {"Cmd": ["sleep", "infinity"]}),
        Image("geth", [base, geth], {"Entrypoint": ["geth"]}),
        Image("lodestar", [base, lodestar, entry], node),
    ]


def write_archive(images: list[Image], names: dict[str, set[str]], stream: IO[bytes]) -> None:
    """Write what `docker save` would. Each image also gets two tags of its own, to test upgrades with."""
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    with tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 20) as archive:

        def add_json(name: str, content: object) -> None:
            member, data = tarfile.TarInfo(name), json.dumps(content).encode()
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))

        digests = {}
        for layer in {layer for image in images for layer in image.layers}:
            with layer.open("rb") as file:
                digests[layer] = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
            archive.add(layer, layer.name)
        manifest = []
        for name, layers, config in images:
            settings = {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], **config}
            rootfs = {"type": "layers", "diff_ids": [digests[layer] for layer in layers]}
            add_json(
                name, {"os": "linux", "architecture": architecture, "config": settings, "rootfs": rootfs}
            )
            tags = [f"lab.invalid/{name}:1", f"lab.invalid/{name}:2", *names[name]]
            manifest.append({"Config": name, "RepoTags": tags, "Layers": [layer.name for layer in layers]})
        add_json("manifest.json", manifest)


def _layer(name: str, version: str, fill: Callable[[Path], None]) -> Path:
    layer = CACHE / f"{name}-{hashlib.sha256(version.encode()).hexdigest()[:12]}.tar"
    if not layer.exists():
        host.say(f"building the {name} image (once)")
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            root, staged = Path(scratch, "root"), Path(scratch, "layer.tar")
            (root / "usr/local/bin").mkdir(parents=True)
            fill(root)
            unused = [
                f"--exclude=*.{suffix}" for suffix in ("map", "d.ts", "md", "o")
            ]  # Most of npm's files.
            host.run("tar", "-cf", staged, "--owner=0", "--group=0", "--mode=a+rX", *unused, "-C", root, ".")
            staged.replace(layer)
    return layer


def _add_program(root: Path, program: Path, path: str) -> None:
    """Copy `program` to `path` under `root`, with the shared libraries that it loads."""
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", program], text=True))
    # A conda program looks for its own libraries in ../lib.
    targets = {
        Path(each): each[1:] if each.startswith(("/lib", "/usr/lib")) else f"usr/local/lib/{Path(each).name}"
        for each in libraries
    }
    for source, target in (targets | {program: path}).items():
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / target)


def _busybox(root: Path) -> None:
    # Debian's dynamic build, since a static glibc cannot be relied on to resolve names.
    with tempfile.TemporaryDirectory() as scratch:
        host.apt("-oAPT::Sandbox::User=root", "download", "busybox", cwd=Path(scratch))
        host.run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), scratch)
        busybox = next(Path(scratch).rglob("bin/busybox"))
        _add_program(root, busybox, "bin/busybox")
        applets = subprocess.check_output([busybox, "--list"], text=True).split()
    for link in {f"bin/{applet}" for applet in applets} - {"bin/busybox", "bin/wget"} | {"usr/bin/env"}:
        (root / link).parent.mkdir(exist_ok=True)
        (root / link).symlink_to("/bin/busybox")
    Path(shutil.copy(_WGET, root / "bin/wget")).chmod(0o755)
    for folder in ("etc", "root", "tmp"):
        (root / folder).mkdir()
    (root / "tmp").chmod(0o1777)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
    (root / "etc/group").write_text("root:x:0:\nnobody:x:65534:\n")
    (root / "etc/nsswitch.conf").write_text("hosts: files dns\n")


def _geth(root: Path) -> None:
    if not shutil.which("go"):
        sys.exit("The lab builds geth with Go, which is not on PATH.")
    go.build("geth", "github.com/ethereum/go-ethereum/cmd/geth", root / "usr/local/bin/geth")


def _lodestar(root: Path) -> None:
    programs = binaries.install(_NODE)
    _add_program(root, programs / "node", "usr/local/bin/node")
    environment = (f"PATH={programs}:{os.environ['PATH']}", f"CPATH={programs.parent}/include", "JOBS=max")
    npm = ("env", *environment, "npm", "--loglevel=error")
    app = f"--prefix={root / 'usr/app'}"
    options = [
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--no-package-lock",
        f"--before={_LODESTAR_DATE}",
    ]
    host.run(*npm, "install", app, *options, _LODESTAR)
    host.say("compiling Lodestar's native modules")
    host.run(*npm, "rebuild", app, "--build-from-source", f"--nodedir={programs.parent}", *_NATIVE)


def _lodestar_entry(root: Path) -> None:
    folder = root / "usr/app/packages/cli/bin"
    folder.mkdir(parents=True)
    shutil.copy(_LODESTAR_ENTRY, folder / "lodestar.js")
    (folder / "lodestar.js").chmod(0o755)
    (folder / "lodestar").symlink_to("lodestar.js")
