"""`additional_services`, `mev_type` and the tools' own sections."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from enclave_sdk.ethereum import tools
from enclave_sdk.ethereum.args import pods
from enclave_sdk.ethereum.args.given import Given, Report
from enclave_sdk.ethereum.args.keys import RETIRED_SERVICES
from enclave_sdk.model.base import Model

# What `launch_additional_services: true` started when no list was given.
_OLD_DEFAULTS = ("tx_fuzz", "blob_spammer", "forkmon", "beacon_metrics_gazer", "dora", "prometheus_grafana")
_PROGRAMS: dict[str, tuple[type[Model], dict[str, str]]] = {
    "assertoor": (tools.Assertoor, {}),
    "checkpointz": (tools.Checkpointz, {}),
    "dora": (tools.Dora, {"env": "env"}),
    "dugtrio": (tools.Dugtrio, {}),
    "erpc": (tools.Erpc, {}),
    "forkmon": (tools.Forkmon, {}),
    "grafana": (tools.Grafana, {}),
    "nginx": (tools.FileServer, {}),
    "prometheus": (
        tools.Prometheus,
        {"retention": "storage_tsdb_retention_time", "retention_size": "storage_tsdb_retention_size"},
    ),
    "rakoon": (
        tools.Rakoon,
        {"args": "extra_args"}
        | {key: key for key in ("tx_type", "workers", "batch_size", "seed", "poll_interval")},
    ),
    "spamoor": (tools.Spamoor, {"args": "extra_args"}),
    "tracoor": (tools.Tracoor, {}),
    "tx_fuzz": (tools.TxFuzz, {"args": "tx_fuzz_extra_args"}),
    "snooper": (tools.Snooper, {"args": "extra_args", "env": "extra_env_vars"}),
    "ethereum_metrics_exporter": (tools.MetricsExporter, {}),
}
"""Each tool, and the keys of its section that are fields of it as they are."""
_CHECKS = {
    "run_stability_check": "stability",
    "run_block_proposal_check": "block-proposal",
    "run_transaction_test": "transactions",
    "run_blob_transaction_test": "blob-transactions",
}


@dataclass(frozen=True)
class ToolReader:
    file: Given
    report: Report
    inherited: Mapping[str, Given]
    """The global `tolerations` and `node_selector`, unless they are set on the whole devnet."""
    folder: Path

    def read(self, participants: Given) -> Given:
        made = [self._program(name, place) for name, place in dict(self._services()).items()]
        made += (*self._sidecars(participants), *self._mev())
        listed = self.file["additional_services"].holding(made)
        # A tool names itself by its class in what it finds wrong.
        listed.parts |= {type(tool.value).__name__: tool for tool in made}
        return listed

    def _services(self) -> Iterator[tuple[str, Given]]:
        listed, launch = self.file["additional_services"], self.file["launch_additional_services"]
        entries = listed.items()
        if launch.value is False and entries:
            self.report.notice(launch, "It is false, so nothing in additional_services is started.")
            return
        if launch.value and not listed.stated:
            entries = [launch.meaning(name) for name in _OLD_DEFAULTS]
            started = "tx_fuzz, forkmon, dora, prometheus and grafana"
            self.report.notice(launch, f"It starts {started}. To choose, list additional_services instead.")
        for entry in entries:
            if entry.value in RETIRED_SERVICES:
                self.report.notice(
                    entry, f"ethereum-package has retired {entry.value}, so it is not started."
                )
            elif entry.value == "prometheus_grafana":
                yield from (("prometheus", entry), ("grafana", entry))
            else:
                yield entry.value, entry

    def _program(self, name: str, place: Given, **more: Given) -> Given:
        kind, keys = _PROGRAMS[name]
        params = self.file[f"{name}_params"]
        particular = {"assertoor": self._assertoor, "grafana": self._grafana, "spamoor": self._spamoor}.get(
            name
        )
        return self.report.make(
            kind,
            place,
            image=params["image"],
            resources=pods.resources(params, "", self.report),
            **{field: params[key] for field, key in keys.items()},
            **(particular(params) if particular else {}),
            **self.inherited,
            **more,
        )

    def _assertoor(self, params: Given) -> dict[str, Given]:
        checks = tuple(check for key, check in _CHECKS.items() if params.get(key))
        listed = params["tests"]
        return {
            "checks": params.meaning(checks),
            "tests": listed.holding(map(self._playbook, listed.items())),
        }

    def _playbook(self, entry: Given) -> Given:
        file = entry if isinstance(entry.value, str) else entry["file"]
        return self.report.make(
            tools.Playbook,
            entry,
            file=file.map(
                lambda text: text if text.startswith(("http://", "https://")) else self._path(text)
            ),
            **{key: entry[key] for key in ("id", "name", "timeout", "config")},
        )

    def _grafana(self, params: Given) -> dict[str, Given]:
        listed, old = params["additional_dashboards"], self.file["grafana_additional_dashboards"]
        return {
            "dashboards": listed.holding(each.map(self._path) for each in (*listed.items(), *old.items()))
        }

    def _path(self, text: str) -> Path:
        """In a Kurtosis package, a leading slash means the package's root."""
        inside = self.folder / text.lstrip("/")
        return (inside if inside.exists() else self.folder / text).resolve()

    def _spamoor(self, params: Given) -> dict[str, Given]:
        groups = {
            "regular-chain-load": params.get("start_chainload", True),
            "fuzzing": params.get("start_fuzzing"),
        }
        defaults = [*(group for group, on in groups.items() if on), *params.get("defaults", ())]
        listed, keys = params["spammers"], ("scenario", "name", "description", "config")
        spammers = (
            self.report.make(tools.Spammer, e, **{key: e[key] for key in keys}) for e in listed.items()
        )
        return {
            "spammers": listed.holding(spammers) if listed.stated else listed,
            "defaults": params["defaults"].meaning(tuple(dict.fromkeys(defaults))),
        }

    def _sidecars(self, participants: Given) -> Iterator[Given]:
        for name in ("snooper", "ethereum_metrics_exporter"):
            key, on = f"{name}_enabled", list[bool]()
            place = self.file[key]
            everywhere = self.file[f"{name}_params"].get("enabled") or place.value
            for entry in participants.items():
                own = entry[key].value
                on += [bool(everywhere if own is None else own)] * entry.get("count", 1)
            if any(on):
                pairs = None if all(on) else tuple(number for number, each in enumerate(on, 1) if each)
                yield self._program(name, place, pairs=place.meaning(pairs))

    def _mev(self) -> Iterator[Given]:
        kind = self.file["mev_type"]
        if not kind.value:
            return
        params = self.file["mev_params"]

        def options(**keys: str) -> Given:
            return self._options(params, **{field: params[key] for field, key in keys.items()})

        if kind.value == "mock":
            relay = self.report.make(tools.MockRelay, kind, image=params["mock_mev_image"])
        else:
            relay = self.report.make(
                tools.FlashbotsRelay,
                kind,
                image=params["mev_relay_image"],
                **{
                    part: options(args=f"mev_relay_{part}_extra_args", env=f"mev_relay_{part}_extra_env_vars")
                    for part in ("api", "housekeeper", "website")
                },
                builder=options(image="mev_builder_image", args="mev_builder_extra_args"),
                builder_beacon=options(image="mev_builder_cl_image", args="mev_builder_cl_extra_params"),
                subsidy=params["mev_builder_subsidy"].map(
                    lambda eth: eth if isinstance(eth, int) else float(eth)
                ),
            )
        boost_args = params["mev_boost_args"].map(lambda args: args[1:] if args[0] == "mev-boost" else args)
        boost = self._options(params, image=params["mev_boost_image"], args=boost_args)
        yield self.report.make(tools.Mev, kind, relay=relay, boost=boost, **self.inherited)

    def _options(self, params: Given, **fields: Given) -> Given:
        return self.report.make(tools.Options, params, **fields)
