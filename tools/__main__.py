"""`make tools`: provides Pulumi's binaries and prints their folder."""

import fcntl
import shutil
import sys
import tempfile
from pathlib import Path

import platformdirs

from tools import go

BIN = platformdirs.user_cache_path("enclave-sdk") / "bin"
PROVIDER, LANGUAGE_HOST, ENGINE = "pulumi-resource-kubernetes", "pulumi-language-python", "pulumi"
SDK = "github.com/pulumi/pulumi/sdk/v3"


def build_with_go() -> None:
    with tempfile.TemporaryDirectory(dir=BIN.parent) as folder:
        staged = Path(folder)
        # Optimising the provider's generated code would take minutes, and none of it is hot.
        generated = "github.com/pulumi/pulumi-kubernetes/sdk/...=-dwarf=false -N -l"
        go.build(PROVIDER, ".", staged / PROVIDER, gcflags=generated)
        go.build(LANGUAGE_HOST, f"{SDK}/python/cmd/{LANGUAGE_HOST}", staged / LANGUAGE_HOST)
        version = go.pinned(ENGINE, SDK, "Version")
        stamp = f"-X {SDK}/go/common/version.Version={version}"
        go.build(ENGINE, "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi", staged / ENGINE, ldflags=stamp)
        # The launcher has to match the Python SDK, so it comes from the engine's release, not the host's.
        launcher = f"{LANGUAGE_HOST}-exec"
        shutil.copyfile(Path(go.pinned(ENGINE, SDK, "Dir"), "python/cmd", launcher), staged / launcher)
        (staged / launcher).chmod(0o755)
        for name in (PROVIDER, LANGUAGE_HOST, launcher, ENGINE):  # The engine last: it means "all here".
            (staged / name).replace(BIN / name)


def run_installer() -> None:
    from pulumi.automation import PulumiCommand

    print("Downloading Pulumi with its own installer", file=sys.stderr)
    PulumiCommand.install(root=str(BIN.parent))


def provide() -> Path:
    if (found := shutil.which(ENGINE)) and Path(found).parent != BIN:
        return Path(found).parent
    BIN.mkdir(parents=True, exist_ok=True)
    wanted = go.fingerprint(ENGINE, PROVIDER, LANGUAGE_HOST)
    with (BIN.parent / "bin.pins").open("a+") as pins:
        fcntl.flock(pins, fcntl.LOCK_EX)
        pins.seek(0)
        if pins.read() != wanted or not (BIN / ENGINE).exists():
            if shutil.which("go"):
                build_with_go()
            else:
                run_installer()
            pins.truncate(0)
            pins.write(wanted)
    return BIN


if __name__ == "__main__":
    print(provide())
