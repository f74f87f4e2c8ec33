"""The `enclave` command. Each command's module is imported only when that command runs."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import App, Group, Parameter

app = App(
    name="enclave",
    help="Plan, deploy and keep alive multi-service enclaves on Kubernetes.",
    default_parameter=Parameter(negative=()),
    result_action="return_int_as_exit_code_else_zero",
)

_COMMANDS = {
    "Deploy": {
        "plan": ("deploying:plan", "Say whether and where it fits, and what would change."),
        "up": ("deploying:up", "Deploy or update an enclave, and wait until it is ready."),
        "down": ("deploying:down", "Remove an enclave and its volumes."),
        "render": ("deploying:render", "Print the Kubernetes objects, Secrets included."),
        "balloons": ("balloons:app", "Write and check policies for the NRI balloons plugin."),
    },
    "Operate": {
        "ls": ("inspecting:ls", "List the enclaves on the cluster."),
        "status": ("inspecting:status", "Show services, what is wrong with them, and a devnet's chain."),
        "logs": ("inspecting:logs", "Print or follow logs."),
        "endpoints": ("inspecting:endpoints", "List the address of every port."),
        "exec": ("connecting:exec", "Run a command in a service."),
        "forward": ("connecting:forward", "Reach a service's ports on 127.0.0.1."),
        "stop": ("controlling:stop", "Stop services, and keep their volumes."),
        "start": ("controlling:start", "Start stopped services."),
        "restart": ("controlling:restart", "Replace pods, with the latest build of their tags."),
        "wait": ("controlling:wait", "Wait for readiness, finality or assertoor's verdict."),
        "tune": ("controlling:tune", "Size services by what they use."),
        "dump": ("saving:dump", "Save logs, events, specs and genesis."),
        "export": ("saving:export", "Save a devnet's genesis and bootnodes."),
        "snapshot": ("saving:snapshot", "Print the cluster for planning offline, with no secret."),
        "completion": ("completing:completion", "Print a shell completion script."),
    },
    "Kurtosis files": {
        "convert": ("converting:convert", "Print an ethereum-package args file as typed Python."),
        "schema": ("converting:schema", "Print the JSON Schema of args files, for editors."),
    },
    "Try": {
        "new": ("starting:new", "Write a starter project."),
        "rehearse": ("rehearsing:rehearse", "Deploy onto a throwaway control plane with simulated nodes."),
        "sandbox": ("rehearsing:sandbox", "Run such a control plane until Ctrl-C."),
    },
}
for title, commands in _COMMANDS.items():
    group = Group.create_ordered(title)
    for name, (target, summary) in commands.items():
        app.command(f"{__name__}.{target}", name=name, help=summary, group=group)


def main(arguments: Sequence[str] | None = None) -> int:
    # Manifests are millions of small objects with no cycles, which the collector would search in vain.
    gc.set_threshold(100_000)
    try:
        return int(app(arguments))
    except KeyboardInterrupt:
        print("Interrupted. Running the command again carries on from here.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        from enclave_sdk.model import EnclaveError

        if not isinstance(error, EnclaveError | OSError):
            raise
        print(f"Error: {error}", file=sys.stderr)
        return 1
    finally:
        if arguments is None:
            # Only Python's own shutdown is left, where Ctrl-C would print a traceback.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
