"""Web pages that show the chain."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, JsonValue

from enclave_sdk.ethereum.tool import Chain
from enclave_sdk.ethereum.tools.mev import Mev
from enclave_sdk.ethereum.tools.program import (
    CONFIG,
    DATA,
    GENESIS,
    ExecutionProgram,
    Program,
    after_execution,
    document,
    executing,
    first_running,
    listed,
    profile,
    rpc_url,
    validator_names,
)
from enclave_sdk.ethereum.tools.relay import FlashbotsRelay
from enclave_sdk.ethereum.tools.snooper import Snooper
from enclave_sdk.model import Scratch, Secret, Service, Step

_NAMES = "/config/validator-names.yaml"


class Dora(Program):
    """A beacon chain explorer that follows every node, as the service `dora`."""

    config: Mapping[str, JsonValue] = Field(default_factory=dict, repr=False)
    """Merged into its config file."""

    def services(self, chain: Chain) -> Sequence[Service]:
        config = document(_merged(self._config(chain), self.config))
        files: dict[str, Any] = {
            CONFIG: Secret(config) if self.config else config,  # Yours may hold a database's password.
            _NAMES: document(validator_names(chain)),
        }
        return [
            self.service(
                chain,
                "dora",
                "ethpandaops/dora:v1.24.3",
                args=[f"-config={CONFIG}"],
                ports={"http": 8080},
                files=files | ({GENESIS: chain.genesis} if chain.genesis else {}),
                volumes={DATA: chain.storage("dora", "5Gi")},
                size=profile("dora", "100m", "512Mi", node=(2, 4)),
                workload={"node": len(chain.nodes)},
            )
        ]

    def _config(self, chain: Chain) -> dict[str, Any]:
        snooper, mev = listed(chain, Snooper), listed(chain, Mev)
        execution = [
            {"name": node.name, "url": rpc_url(node), "archive": True}
            | ({"engineSnooperUrl": snooper.engine_url(node)} if snooper and snooper.covers(node) else {})
            for node in executing(chain)
        ]
        beacons = [{"name": node.name, "url": node.cl.url("http"), "archive": True} for node in chain.nodes]
        relay = mev.relay if mev and isinstance(mev.relay, FlashbotsRelay) else None
        return {
            "logging": {"outputLevel": "info"},
            "server": {"host": "0.0.0.0", "port": "8080"},
            "chain": {"displayName": chain.name},
            "frontend": {
                "enabled": True,
                "siteName": "Dora",
                "siteSubtitle": chain.name,
                "validatorNamesYaml": _NAMES,
                "showPeerDASInfos": True,
                "showValidatorSummary": True,
            },
            "api": {"enabled": True},
            "beaconapi": {"endpoints": beacons, "localCacheSize": 32},
            "executionapi": {
                "endpoints": execution,
                "logBatchSize": 1000,
                "genesisConfig": f"{GENESIS}/genesis.json" if chain.genesis else "",
            },
            # A public network's history would fill the volume.
            "indexer": {"inMemoryEpochs": 4, "disableSynchronizer": chain.network.is_public},
            "executionIndexer": {
                "enabled": bool(execution) and not chain.network.is_public,
                "retention": "24h",
            },
            "mevIndexer": {
                "relays": [{"index": 0, "name": "flashbots", "url": relay.url}] if relay else [],
                "refreshInterval": "1m",
            },
            "database": {"engine": "sqlite", "sqlite": {"file": f"{DATA}/dora.sqlite"}},
        }


def _merged(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
    nested = (key for key in theirs if isinstance(ours.get(key), dict) and isinstance(theirs[key], dict))
    return {**ours, **theirs, **{key: _merged(ours[key], theirs[key]) for key in nested}}


class Forkmon(ExecutionProgram):
    """Shows where execution clients disagree about the chain, as the service `forkmon`."""

    def services(self, chain: Chain) -> Sequence[Service]:
        nodes, path = executing(chain), "/config/config.toml"
        lines = ['reload_interval = "10s"', 'server_address = "0.0.0.0:8080"', f'chain_name = "{chain.name}"']
        for node in nodes:
            lines += [
                "[[clients]]",
                'kind = "rpc"',
                f'name = "{node.name}"',
                f"url = {json.dumps(rpc_url(node))}",
            ]
        return [
            self.service(
                chain,
                "forkmon",
                "ethpandaops/execution-monitor:master",
                args=[path],
                ports={"http": 8080},
                files={path: "\n".join(lines) + "\n"},
                # It writes beside its pages, which only root may do where the image keeps them.
                init=[Step(name="pages", command=["cp", "-R", "/www", DATA])],
                volumes={DATA: Scratch()},
                workdir=DATA,
                after=after_execution(first_running(nodes)),
                size=profile("forkmon", "10m", "64Mi", node=(0.5, 0.5)),
                workload={"node": len(nodes)},
            )
        ]


class Tracoor(ExecutionProgram):
    """Keeps each node's recent states, blocks and traces for download, as the service `tracoor`."""

    def services(self, chain: Chain) -> Sequence[Service]:
        agents = [
            {
                "name": node.name,
                "ethereum": {
                    "overrideNetworkName": chain.name,
                    "beacon": {"nodeAddress": node.cl.url("http")},
                    "execution": {"nodeAddress": rpc_url(node)},
                },
            }
            for node in executing(chain)
        ]
        config = {
            "server": {
                "addr": ":8081",
                "gatewayAddr": ":7007",
                "persistence": {"driver_name": "sqlite", "dsn": f"file:{DATA}/tracoor.sqlite"},
            },
            "agents": agents,
            "shared": {
                "logging": "info",
                "metricsAddr": ":9090",
                "indexer": {"address": "127.0.0.1:8081"},
                "store": {"type": "fs", "config": {"base_path": f"{DATA}/store"}},
            },
        }
        return [
            self.service(
                chain,
                "tracoor",
                "ethpandaops/tracoor:0.0.33",
                args=["single", f"--single-config={CONFIG}"],
                ports={"http": 7007, "metrics": 9090},
                files={CONFIG: document(config)},
                volumes={DATA: Scratch()},
                size=profile("tracoor", "100m", "256Mi", node=(10, 24)),
                workload={"node": len(agents)},
            )
        ]
