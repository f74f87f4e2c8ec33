"""One address in front of many nodes."""

from collections.abc import Sequence

from enclave_sdk.ethereum.tool import Chain
from enclave_sdk.ethereum.tools.program import (
    CONFIG,
    ExecutionProgram,
    Program,
    document,
    executing,
    profile,
    rpc_url,
)
from enclave_sdk.model import Service


class Checkpointz(Program):
    """Serves the finalized state that most nodes agree on, for checkpoint sync, as `checkpointz`."""

    def services(self, chain: Chain) -> Sequence[Service]:
        upstreams = [
            {"name": node.name, "address": node.cl.url("http"), "dataProvider": True} for node in chain.nodes
        ]
        config = {
            "global": {"listenAddr": ":5555", "metricsAddr": ":9090", "logging": "info"},
            "checkpointz": {
                "mode": "full",
                "custom_preset": not chain.network.is_public,
                "frontend": {"brand_name": chain.name},
            },
            "beacon": {"upstreams": upstreams},
        }
        return [
            self.service(
                chain,
                "checkpointz",
                "ethpandaops/checkpointz:0.31.0",
                args=[f"--config={CONFIG}"],
                ports={"http": 5555, "metrics": 9090},
                files={CONFIG: document(config)},
                size=profile("checkpointz", "100m", "2Gi" if chain.network.is_public else "256Mi", (1, 2)),
                workload={"node": len(upstreams)},
            )
        ]


class Dugtrio(Program):
    """Balances beacon API calls over the nodes that are in sync, as the service `dugtrio`."""

    def services(self, chain: Chain) -> Sequence[Service]:
        config = {
            "logging": {"outputLevel": "info"},
            "server": {"host": "0.0.0.0", "port": "8080"},
            "endpoints": [{"name": node.name, "url": node.cl.url("http")} for node in chain.nodes],
            "pool": {"schedulerMode": "rr", "followDistance": 10, "maxHeadDistance": 2},
            "proxy": {"callTimeout": "60s", "sessionTimeout": "10m", "stickyEndpoint": True},
            "frontend": {"enabled": True, "siteName": chain.name},
        }
        return [
            self.service(
                chain,
                "dugtrio",
                "ethpandaops/dugtrio:v1.0.10",
                args=[f"-config={CONFIG}"],
                ports={"http": 8080},
                files={CONFIG: document(config)},
                size=profile("dugtrio", "100m", "128Mi", node=(1, 1)),
                workload={"node": len(chain.nodes)},
            )
        ]


class Erpc(ExecutionProgram):
    """Balances and retries JSON-RPC calls over the execution clients, as the service `erpc`."""

    def services(self, chain: Chain) -> Sequence[Service]:
        evm = {"chainId": chain.network.chain_id}
        upstreams = [{"id": node.name, "endpoint": rpc_url(node), "evm": evm} for node in executing(chain)]
        at_root = {
            "matchDomain": "*",
            "serveProject": "main",
            "serveArchitecture": "evm",
            "serveChain": str(chain.network.chain_id),
        }
        config = {
            "logLevel": "info",
            "server": {"httpHostV4": "0.0.0.0", "httpPortV4": 4000, "aliasing": {"rules": [at_root]}},
            "metrics": {"enabled": True, "hostV4": "0.0.0.0", "port": 4001},
            "projects": [
                {"id": "main", "upstreams": upstreams, "networks": [{"architecture": "evm", "evm": evm}]}
            ],
        }
        return [
            self.service(
                chain,
                "erpc",
                "ghcr.io/erpc/erpc:0.1.2",
                command=["/erpc-server"],
                args=[f"--config={CONFIG}"],
                ports={"http": 4000, "metrics": 4001},
                files={CONFIG: document(config)},
                size=profile("erpc", "100m", "256Mi", node=(1, 2)),
                workload={"node": len(upstreams)},
            )
        ]
