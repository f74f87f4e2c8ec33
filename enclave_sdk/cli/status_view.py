"""A status as lines for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from rich.text import Text

from enclave_sdk.cli.display import table
from enclave_sdk.cli.plan_summary import folded
from enclave_sdk.cli.running import format_duration
from enclave_sdk.cluster.diagnosis import seconds_since
from enclave_sdk.model.text import printable
from enclave_sdk.operate import ChainStatus, ServiceStatus, Status

_CALM = {"Ready", "Completed", "Stopped", "Stopping", "Starting", "Waiting", "Running"}
_MOST_EXPLAINED = 10


def status_lines(status: Status) -> Text:
    counts = ", ".join(f"{n} {state}" for state, n in Counter(s.state for s in status.services).most_common())
    heading = f"{status.name}, in the namespace {status.namespace}: {counts or 'no services yet'}"
    lines = [Text(printable(heading), "bold")]
    if status.services:
        titles = ("service", "state", "up", "restarts", "node", "image", "digest")
        head, *rows = table(titles, map(_row, status.services))
        lines += [Text(), Text(head, "dim")]
        lines += (Text(row, _style(each)) for row, each in zip(rows, status.services, strict=True))
    lines += map(Text, _chain(status.chain) if status.chain else ())
    lines += (Text(printable(line)) for line in _troubles(status.services))
    return Text("\n").join(lines)


def _style(service: ServiceStatus) -> str:
    return "red" if service.state not in _CALM else "yellow" if service.restarts else ""


def _row(service: ServiceStatus) -> tuple[object, ...]:
    restarts = str(service.restarts)
    if last := service.last_restart:
        cause = last.reason if last.reason != "Error" else f"exit {last.exit_code}"
        restarts += f" ({cause}{f', {format_duration(seconds_since(last.at))} ago' if last.at else ''})"
    up = format_duration(seconds_since(service.started)) if service.started else ""
    digest = (service.digest or "").rpartition(":")[2][:12]
    return service.name, service.state, up, restarts, service.node or "", service.image, digest


def _chain(chain: ChainStatus) -> Iterator[str]:
    clock = ""
    if chain.slot is not None:
        clock = (
            f"Slot {chain.slot}, epoch {chain.epoch}. "
            if chain.slot >= 0
            else f"Genesis in {-chain.slot} slots. "
        )
    yield ""
    yield f"{clock}Asked {len(chain.sampled)} of {chain.beacon_nodes} beacon nodes."
    rows = [
        (each.service, "", "", "", "", each.error)
        if each.error
        else (
            each.service,
            each.head_slot,
            each.peers,
            each.justified_epoch,
            each.finalized_epoch,
            "syncing" if each.syncing else "",
        )
        for each in chain.sampled
    ]
    if rows:
        yield from table(("beacon node", "head", "peers", "justified", "finalized", ""), rows)


def _troubles(services: list[ServiceStatus]) -> Iterator[str]:
    """Services with the same trouble are explained once."""
    alike = defaultdict(list)
    for each in services:
        if each.trouble and each.state not in _CALM:
            alike[each.state, each.trouble.message, each.trouble.remedy, *each.trouble.log].append(each.name)
    for (state, message, remedy, *log), names in list(alike.items())[:_MOST_EXPLAINED]:
        yield ""
        yield f"{folded(names)}: {state}: {message}"
        yield from (f"    | {line}" for line in log)
        if remedy:
            yield f"    {remedy}"
    if len(alike) > _MOST_EXPLAINED:
        yield ""
        yield f"--json explains {len(alike) - _MOST_EXPLAINED} more."
