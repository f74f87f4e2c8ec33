"""Programs from conda-forge, installed once into the user's cache. No conda is needed."""

import hashlib
import sys
from pathlib import Path

from enclave_sdk.model.errors import EnclaveError

KUBERNETES = ("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd>=3.4.16,<3.7")


def helm() -> Path:
    """The path of a `helm` binary."""
    return install("kubernetes-helm>=4,<5") / "helm"


def install(*specs: str) -> Path:
    """The folder with the programs of the conda-forge packages `specs`."""
    if sys.platform == "win32":
        raise EnclaveError.of("sandbox", "Kubernetes' servers do not run on Windows.", "Use WSL 2.")
    import fcntl

    import platformdirs

    name = hashlib.sha256(" ".join(specs).encode()).hexdigest()[:12]
    prefix = platformdirs.user_cache_path("enclave-sdk") / "conda" / name
    complete = prefix / "complete"
    if not complete.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        with prefix.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                _download(specs, prefix)
                complete.touch()
    return prefix / "bin"


def _download(specs: tuple[str, ...], prefix: Path) -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    try:
        import rattler
    except ImportError:
        raise EnclaveError.of(
            "sandbox",
            "The sandbox downloads Kubernetes with py-rattler, which is not installed.",
            'Install the `sandbox` extra: pip install ".[sandbox]" in the checkout.',
        ) from None

    async def download() -> None:
        records = await rattler.solve(
            ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=sys.stderr.isatty())

    print(f"Downloading {', '.join(specs)} from conda-forge (once)", file=sys.stderr)
    try:
        with ThreadPoolExecutor(1) as thread:  # The caller's thread may already run an event loop.
            thread.submit(asyncio.run, download()).result()
    except Exception as error:  # Rattler's errors share no base class.
        raise EnclaveError.of(
            "sandbox", f"The download from conda-forge failed: {error}", "Check the network, and try again."
        ) from error
