import os
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import platformdirs
import pytest

from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.sandbox import Sandbox, binaries

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def missing_tool(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def isolate(patch, folder):
    for name in ("XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        patch.setenv(name, str(folder / name.lower()))


@pytest.fixture(scope="session", autouse=True)
def _isolated_session(tmp_path_factory):
    """No test, nor a fixture of any scope, sees the user's own cluster, state or Pulumi account."""
    # A shell's background job ignores Ctrl-C, and so would every program that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    folder = tmp_path_factory.mktemp("session")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PULUMI_", "KUBERNETES_SERVICE_"))]:
            patch.delenv(name)
        patch.setenv("KUBECONFIG", str(folder / "no-kubeconfig"))
        patch.setenv("PULUMI_HOME", str(folder / "pulumi"))
        isolate(patch, folder)
        yield


@pytest.fixture(autouse=True)
def _isolated_test(tmp_path_factory, monkeypatch):
    isolate(monkeypatch, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def kubernetes_tools():
    """The folder with kubectl and the sandbox's servers."""
    try:
        return binaries.install(*binaries.KUBERNETES)
    except EnclaveError as error:
        missing_tool(str(error))


def sandboxes(patch):
    with ExitStack() as stack:

        def start(*arguments, **options):
            box = stack.enter_context(Sandbox(*arguments, **options))
            patch.setenv("KUBECONFIG", str(box.kubeconfig))
            return box

        yield start


@pytest.fixture
def sandbox(kubernetes_tools, monkeypatch):
    """`sandbox("2x4cpu/16Gi")` starts a Sandbox for this test, and points KUBECONFIG at it."""
    yield from sandboxes(monkeypatch)


@pytest.fixture(scope="module")
def module_sandbox(kubernetes_tools):
    """Like `sandbox`, for a module-scoped fixture: one start serves all the tests of a file."""
    with pytest.MonkeyPatch.context() as patch:
        yield from sandboxes(patch)


@pytest.fixture(scope="session")
def pulumi_tools(_isolated_session):
    """Puts Pulumi on PATH, keeps it offline, and returns its folder."""
    cached = platformdirs.user_cache_path("enclave-sdk") / "bin"
    if not (pulumi := shutil.which("pulumi") or shutil.which("pulumi", path=cached)):
        missing_tool("Pulumi is not installed: run `make tools`.")
    folder = Path(pulumi).parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setenv("PULUMI_SKIP_UPDATE_CHECK", "true")
        if shutil.which("pulumi-resource-kubernetes"):  # Otherwise the engine has to download it.
            patch.setenv("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true")
        yield folder


@pytest.fixture(scope="session")
def shared_data():
    """The folder of outside test files, which are kept out of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("The outside test files are not in ../shared/data.")
    return SHARED_DATA
