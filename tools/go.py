"""Builds a program from one of the pinned Go modules beside this file."""

import hashlib
import os
import subprocess
import sys
import time
from pathlib import Path

MODULES = Path(__file__).parent
HEARTBEAT_SECONDS = 20


def fingerprint(*modules: str) -> str:
    """Changes whenever a pin or a source file of `modules` does."""
    files = sorted(file for module in modules for file in (MODULES / module).iterdir())
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def build(module: str, package: str, target: Path, *, ldflags: str = "", gcflags: str = "") -> None:
    """Build `package` as a static binary, with progress on standard error."""
    # Leaving out debug data and collecting garbage rarely takes a third off a cold build.
    command = ["go", "build", "-o", str(target), f"-ldflags=-s -w {ldflags}", "-gcflags=all=-dwarf=false"]
    command += [f"-gcflags={gcflags}"] if gcflags else []
    environment = os.environ | {"GOGC": "400", "CGO_ENABLED": "0", "GOWORK": "off"}
    started = time.monotonic()
    print(f"Building {target.name} with Go (once; this can take a few minutes)", file=sys.stderr)
    with subprocess.Popen(
        [*command, package], cwd=MODULES / module, env=environment, stdout=sys.stderr
    ) as go:
        while go.returncode is None:
            try:
                go.wait(HEARTBEAT_SECONDS)
            except subprocess.TimeoutExpired:
                print(f"  {target.name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
    if go.returncode:
        sys.exit(f"Go could not build {target.name}; its output is above.")


def pinned(module: str, dependency: str, field: str) -> str:
    """The `Version` or `Dir` of `dependency` as `module` pins it."""
    command = ["go", "list", "-m", "-f", "{{." + field + "}}", dependency]
    return subprocess.check_output(command, cwd=MODULES / module, text=True).strip()
