"""Metrics: gathering them, adding to them and drawing them."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveInt

from enclave_sdk.ethereum.overrides import pod_settings
from enclave_sdk.ethereum.tool import Attachment, Chain, Node
from enclave_sdk.ethereum.tools.dashboard import DATASOURCE, dashboard
from enclave_sdk.ethereum.tools.program import (
    CONFIG,
    DATA,
    PairProgram,
    Program,
    beside,
    document,
    listed,
    profile,
    rpc_url,
)
from enclave_sdk.model import Cost, GeneratedSecret, Probe, Problem, Profile, Service, Template, address
from enclave_sdk.model.base import Many
from enclave_sdk.model.names import MAX_WORKLOAD_NAME
from enclave_sdk.model.quantities import Size

_TARGETS_PATH = "/config/targets.json"
# Filled in from the whole enclave, so that other tools and your own services are scraped too.
_TARGETS = """[
{%- for each in enclave.services.values() if "metrics" in each.ports %}
{%- set labels = dict(known.get(each.name, {}), service=each.name) %}
{{ {"targets": [each.addresses.metrics], "labels": labels} | tojson }}
{{- "" if loop.last else "," }}
{%- endfor %}
]
"""
_PROMETHEUS = Profile(
    name="prometheus",
    cpu="50m",
    memory="192Mi",
    per={"client": Cost(millicores=2, mebibytes=12)},
    source="an estimate of 3,000 series a client at 4 KiB each; not measured",
)


class Prometheus(Program):
    """Scrapes every service that has a port named `metrics`, as the service `prometheus`."""

    retention: str = Field(default="1d", pattern=r"^([0-9]+(y|w|d|h|m|s|ms))+$")
    retention_size: str = Field(default="512MB", pattern=r"^[0-9]+([KMGTPE]i?)?B$")
    scrape_seconds: PositiveInt = 15
    volume: Size = "5Gi"
    """The size of its volume, where volumes are used."""

    def services(self, chain: Chain) -> Sequence[Service]:
        known = {
            each.service: {
                "job": each.client.role,
                "client_type": each.client.role,
                "client_name": each.client.name,
                "node": node.name,
                "__metrics_path__": each.client.metrics_path,
            }
            for node in chain.nodes
            for each in node.endpoints
        }
        clients = len(known)
        known |= {_exporter(node): {"job": "exporter", "node": node.name} for node in chain.nodes}
        job = {
            "job_name": "service",
            "file_sd_configs": [{"files": [_TARGETS_PATH]}],
            # Some clients do not say what they answer with, which Prometheus 3 would refuse.
            "fallback_scrape_protocol": "PrometheusText0.0.4",
        }
        config = {"global": {"scrape_interval": f"{self.scrape_seconds}s"}, "scrape_configs": [job]}
        return [
            self.service(
                chain,
                "prometheus",
                "prom/prometheus:v3.2.1",
                args=[
                    f"--config.file={CONFIG}",
                    f"--storage.tsdb.path={DATA}",
                    f"--storage.tsdb.retention.time={self.retention}",
                    f"--storage.tsdb.retention.size={self.retention_size}",
                ],
                ports={"http": 9090},
                files={
                    CONFIG: document(config),
                    _TARGETS_PATH: Template(text=_TARGETS, variables={"known": known}),
                },
                volumes={DATA: chain.storage("prometheus", self.volume)},
                ready=Probe.http("http", "/-/ready"),
                size=_PROMETHEUS,
                workload={"client": clients},
            )
        ]


class MetricsExporter(PairProgram):
    """Reads each pair's APIs, and offers metrics that have the same names for every client."""

    def attach(self, node: Node, chain: Chain) -> Attachment | None:
        if not self.covers(node):
            return None
        execution = {"enabled": True, "url": rpc_url(node)} if node.el else {"enabled": False}
        config = {"consensus": {"enabled": True, "url": node.cl.url("http")}, "execution": execution}
        exporter = self.service(
            chain,
            _exporter(node),
            "ethpandaops/ethereum-metrics-exporter:0.29.2",
            args=[f"--config={CONFIG}", "--metrics-port=9090"],
            ports={"metrics": 9090},
            files={CONFIG: document(config)},
            size=_EXPORTER,
        )
        return Attachment([exporter])


_EXPORTER = profile("metrics exporter", "10m", "48Mi")


def _exporter(node: Node) -> str:
    return f"ethereum-metrics-exporter-{beside(node)}"[:MAX_WORKLOAD_NAME].rstrip("-")


class Grafana(Program):
    """Dashboards, as the service `grafana`. It brings a `Prometheus` if none is listed.

    Anyone who reaches it may look. The user `admin` has the generated secret "grafana" as its password.
    """

    dashboards: Many[Annotated[Path, AfterValidator(Path.resolve)]] = ()
    """Further dashboards: JSON files, or folders of them."""

    def services(self, chain: Chain) -> Sequence[Service]:
        prometheus = listed(chain, Prometheus)
        source = {
            "name": "Prometheus",
            "uid": DATASOURCE,
            "type": "prometheus",
            "access": "proxy",
            "url": f"http://{address('prometheus', 'http')}",
            "isDefault": True,
            "jsonData": {"timeInterval": f"{(prometheus or Prometheus()).scrape_seconds}s"},
        }
        provider = {"name": "enclave", "type": "file", "options": {"path": "/dashboards"}}
        files: dict[str, Any] = {
            "/etc/grafana/provisioning/datasources/enclave.yaml": document(
                {"apiVersion": 1, "datasources": [source]}
            ),
            "/etc/grafana/provisioning/dashboards/enclave.yaml": document(
                {"apiVersion": 1, "providers": [provider]}
            ),
            "/dashboards/devnet.json": document(dashboard(chain.name)),
            **{
                f"/dashboards/{number}.json": _text(path).encode()
                for number, path in enumerate(self._files(), 1)
            },
        }
        grafana = self.service(
            chain,
            "grafana",
            "grafana/grafana:12.1.0",
            env={
                "GF_SECURITY_ADMIN_PASSWORD": GeneratedSecret("grafana", length=32),
                "GF_AUTH_ANONYMOUS_ENABLED": "true",
                "GF_AUTH_ANONYMOUS_ORG_ROLE": "Viewer",
                "GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH": "/dashboards/devnet.json",
                "GF_ANALYTICS_REPORTING_ENABLED": "false",
                "GF_ANALYTICS_CHECK_FOR_UPDATES": "false",
                "GF_PLUGINS_PREINSTALL_DISABLED": "true",
            },
            ports={"http": 3000},
            files=files,
            volumes={"/var/lib/grafana": chain.storage("grafana", "1Gi")},
            ready=Probe.http("http", "/api/health"),
            user=472,
            size=profile("grafana", "50m", "256Mi"),
        )
        return [grafana] if prometheus else [grafana, *Prometheus(**pod_settings(self)).services(chain)]

    def _files(self) -> list[Path]:
        return [file for path in self.dashboards for file in _json_files(path)]

    def _problems(self) -> Iterator[Problem]:
        for index, path in enumerate(self.dashboards):
            field = f"dashboards[{index}]"
            if not (files := _json_files(path)):
                yield Problem(field, f"{path} holds no .json file.", "Give a dashboard, or a folder of them.")
            for file in files:
                try:
                    json.loads(_text(file))
                except OSError as error:
                    remedy = "Relative paths start at the program's folder."
                    yield Problem(field, f"{file}: {error.strerror}.", remedy)
                except ValueError as error:
                    yield Problem(field, f"{file} is not JSON in UTF-8: {error}.", "Export it from Grafana.")


def _json_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.json")) if path.is_dir() else [path]


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig")
