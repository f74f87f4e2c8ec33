"""The devnet's dashboard. Its beacon metrics are those that the clients agreed to name alike."""

from typing import Any, NamedTuple

DATASOURCE = "prometheus"
_BEACONS = '{job="beacon"}'
_HEAD, _FINAL = f"beacon_head_slot{_BEACONS}", f"beacon_finalized_epoch{_BEACONS}"


class Panel(NamedTuple):
    title: str
    query: str
    legend: str = "{{service}}"
    unit: str = "none"


FIGURES = (
    Panel("Head slot", f"max({_HEAD})"),
    Panel("Justified epoch", f"max(beacon_current_justified_epoch{_BEACONS})"),
    Panel("Finalized epoch", f"max({_FINAL})"),
    Panel("Slots from the best head to the worst", f"max({_HEAD}) - min({_HEAD})"),
    Panel("Services that answer", "sum(up)"),
    Panel("Services that do not", "count(up) - sum(up)"),
)
# Only the worst 20 of each, so that it stays readable with a thousand pairs.
GRAPHS = (
    Panel("Slots behind the best head", f"topk(20, scalar(max({_HEAD})) - {_HEAD})"),
    Panel("Finalized epoch, by client", f"min by (client_name) ({_FINAL})", "{{client_name}}"),
    Panel("Beacon peers, fewest first", f"bottomk(20, sum by (service) (libp2p_peers{_BEACONS}))"),
    Panel("Services that do not answer", "topk(20, 1 - up > 0)"),
    Panel("Cores in use", "topk(20, rate(process_cpu_seconds_total[2m]))"),
    Panel("Memory in use", "topk(20, process_resident_memory_bytes)", unit="bytes"),
    Panel(
        "Execution head (needs MetricsExporter)",
        'bottomk(20, eth_exe_block_most_recent_number{identifier="head"})',
        "{{node}}",
    ),
    Panel(
        "Gas in the head block (needs MetricsExporter)", "max(eth_exe_block_head_gas_used)", "gas", "short"
    ),
)


def dashboard(name: str) -> dict[str, Any]:
    figures = [_panel("stat", each, x=4 * n, y=0, w=4, h=4) for n, each in enumerate(FIGURES)]
    graphs = [
        _panel("timeseries", each, x=12 * (n % 2), y=4 + 8 * (n // 2), w=12, h=8)
        for n, each in enumerate(GRAPHS)
    ]
    return {
        "uid": "devnet",
        "title": f"Devnet {name}",
        "schemaVersion": 39,
        "refresh": "15s",
        "time": {"from": "now-30m", "to": "now"},
        "panels": [panel | {"id": number} for number, panel in enumerate(figures + graphs, 1)],
    }


def _panel(kind: str, panel: Panel, **position: int) -> dict[str, Any]:
    return {
        "type": kind,
        "title": panel.title,
        "gridPos": position,
        "datasource": {"type": "prometheus", "uid": DATASOURCE},
        "targets": [{"refId": "A", "expr": panel.query, "legendFormat": panel.legend}],
        "fieldConfig": {"defaults": {"unit": panel.unit}, "overrides": []},
        # Grafana would paint any figure over 80 red.
        "options": {"colorMode": "none"} if kind == "stat" else {},
    }
