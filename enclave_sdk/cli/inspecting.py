"""ls, status, logs and endpoints."""

import json
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from enclave_sdk.cli.display import console, note, print_json, table
from enclave_sdk.cli.options import HERE, Json, Where
from enclave_sdk.cli.running import Name, Services, find, format_duration, read_duration
from enclave_sdk.cli.status_view import status_lines
from enclave_sdk.cluster.access import Unreachable
from enclave_sdk.cluster.diagnosis import seconds_since
from enclave_sdk.model.text import printable
from enclave_sdk.operate import RunningEnclave

_WATCH_SECONDS = 2


def ls(*, as_json: Json = False, where: Where = HERE) -> None:
    """List the enclaves on the cluster, whoever made them."""
    cluster = where.connect()
    found = cluster.concurrently(
        RunningEnclave.summary, RunningEnclave.all(cluster, namespace=where.namespace)
    )
    if as_json:
        return print_json(list(map(asdict, found)))
    if not found:
        return note(f"No enclave was found on {cluster}.")
    rows = (
        (
            e.name,
            e.namespace,
            f"{e.ready}/{e.total}",
            e.stopped or "",
            format_duration(seconds_since(e.created)),
            e.owner,
        )
        for e in found
    )
    return print(*table(("name", "namespace", "ready", "stopped", "age", "managed by"), rows), sep="\n")


def status(
    name: Name,
    /,
    *,
    watch: Annotated[bool, Parameter(alias="-w", help="Show every change until Ctrl-C.")] = False,
    as_json: Json = False,
    where: Where = HERE,
) -> None:
    """Show each service's state, restarts, node and image, what is wrong, and a devnet's chain."""
    enclave, terminal = find(name, where), console()
    if not watch:
        found = enclave.status()
        return print_json(found.as_json()) if as_json else terminal.print(status_lines(found), soft_wrap=True)
    shown = None
    with suppress(KeyboardInterrupt):
        while True:
            try:
                found = enclave.status()
            except Unreachable as error:
                note(str(error))
            else:
                if found != shown and as_json:
                    print(json.dumps(found.as_json()), flush=True)
                elif found != shown:
                    terminal.clear()
                    terminal.print(status_lines(found), end="\n\n", soft_wrap=True)
                shown = found
            time.sleep(_WATCH_SECONDS)
    return None


def logs(
    name: Name,
    /,
    *services: Services,
    follow: Annotated[bool, Parameter(alias="-f", help="Go on until Ctrl-C, through restarts.")] = False,
    previous: Annotated[bool, Parameter(alias="-p", help="The run before the last crash.")] = False,
    init: Annotated[bool, Parameter(help="The init steps too.")] = False,
    tail: Annotated[int | None, Parameter(help="Only this many last lines of each.")] = None,
    since: Annotated[str | None, Parameter(help="Only lines newer than this, such as 10m.")] = None,
    timestamps: Annotated[bool, Parameter(help="Start each line with its time.")] = False,
    where: Where = HERE,
) -> None:
    """Print logs, without the enclave's secrets or any terminal control code."""
    seconds = None if since is None else read_duration(since, "--since")
    enclave = find(name, where)
    lines = enclave.logs(*services, follow=follow, previous=previous, init=init, tail=tail, since=seconds)
    with suppress(*([KeyboardInterrupt] if follow else [])):
        for line in lines:
            source = f"{line.service}/{line.step}" if line.step else line.service
            heading = ("" if (source,) == services else f"{source} | ") + (f"{line.time} " * timestamps)
            sys.stdout.write(f"{printable(heading)}{printable(line.text)}\n")
            if follow:
                sys.stdout.flush()


def endpoints(name: Name, /, *services: Services, as_json: Json = False, where: Where = HERE) -> None:
    """List each port's address in the cluster, and outside it where the port is exposed."""
    found = find(name, where).endpoints(*services)
    if as_json:
        return print_json(list(map(asdict, found)))
    rows = (
        (
            each.service,
            each.port,
            each.address + "/udp" * (each.protocol == "UDP"),
            ", ".join(f"{way.address or 'pending'} ({way.via})" for way in each.exposed),
        )
        for each in found
    )
    return print(*table(("service", "port", "in the cluster", "from outside"), rows), sep="\n")
