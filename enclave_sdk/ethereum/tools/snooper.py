"""Proxies that log the calls between a pair's clients."""

from enclave_sdk.ethereum.tool import Attachment, Chain, Node
from enclave_sdk.ethereum.tools.program import PairProgram, beside, profile, rpc_url
from enclave_sdk.model import Service, address

_PROFILE = profile("snooper", "10m", "64Mi")


class Snooper(PairProgram):
    """Logs engine API calls, the validator client's beacon API calls, and Spamoor's JSON-RPC calls."""

    def attach(self, node: Node, chain: Chain) -> Attachment | None:
        if not self.covers(node):
            return None
        members, beacon_url = [], None
        if node.el:
            members += [
                self._proxy(chain, _engine(node), "engine-rpc", 8561, node.el.url("engine-rpc")),
                self._proxy(chain, _rpc(node), "http", 8563, rpc_url(node)),
            ]
        if node.vc:
            name = f"snooper-beacon-{node.number}-{node.cl.client.name}-{node.vc.client.name}"
            members.append(self._proxy(chain, name, "http", 8562, node.cl.url("http")))
            beacon_url = members[-1].url("http")
        return Attachment(members, self.engine_url(node) if node.el else None, beacon_url)

    def engine_url(self, node: Node) -> str:
        return f"http://{address(_engine(node), 'engine-rpc')}"

    def rpc_url(self, node: Node) -> str:
        return f"http://{address(_rpc(node), 'http')}"

    def _proxy(self, chain: Chain, name: str, port: str, number: int, target: str) -> Service:
        return self.service(
            chain,
            name,
            "ethpandaops/rpc-snooper:0.0.20",
            command=["/app/snooper"],
            args=["--bind-address=0.0.0.0", f"--port={number}", "--no-color", target],
            ports={port: number},
            size=_PROFILE,
        )


def _engine(node: Node) -> str:
    return f"snooper-engine-{beside(node)}"


def _rpc(node: Node) -> str:
    assert node.el
    return f"snooper-rpc-{node.number}-{node.el.client.name}"
