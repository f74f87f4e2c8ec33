"""The pair that builds blocks for the Flashbots relay: reth with rbuilder in it, and Lighthouse."""

from decimal import Decimal
from functools import cache
from typing import Any

from enclave_sdk.ethereum import clients
from enclave_sdk.ethereum.clients import ExecutionClient, profiles
from enclave_sdk.ethereum.overrides import pod_settings
from enclave_sdk.ethereum.participant import Consensus, Execution, Participant
from enclave_sdk.ethereum.tool import Chain, Node
from enclave_sdk.ethereum.tools.asking import ASKING, few_executions
from enclave_sdk.ethereum.tools.program import Options, profile, rpc_url
from enclave_sdk.model import Secret, Service, Template
from enclave_sdk.model.service import BUSYBOX
from enclave_sdk.model.settings import PodSettings

_CONFIG_PATH = "/config/rbuilder.toml"
_CONFIG = """\
chain = "/network-configs/genesis.json"
genesis_fork_version = "{{ fork_version }}"
reth_datadir = "/data"
el_node_ipc_path = "/tmp/reth.ipc"
{% for member in pair.members.values() if member.labels.get("ethereum/role") == "beacon" -%}
cl_node_url = ["http://{{ member.addresses.http }}"]
{% endfor -%}
coinbase_secret_key = "{{ coinbase_key }}"
relay_secret_key = "{{ signing_key }}"
extra_data = "rbuilder"
jsonrpc_server_ip = "0.0.0.0"
jsonrpc_server_port = 8645
root_hash_use_sparse_trie = true
live_builders = ["most-profit"]
enabled_relays = ["devnet"]
{% if subsidy -%}
subsidy = "{{ subsidy }}"
{% endif %}
[[relays]]
name = "devnet"
url = "{{ relay }}"

[[builders]]
name = "most-profit"
algo = "ordering-builder"
sorting = "max-profit"
discard_txs = true
drop_failed_orders = true
failed_order_retries = 1
"""
_FIND_PEERS = (
    ASKING
    + r"""
while :; do
for enode in $(for url in $2; do call $url admin_nodeInfo; done | values enode); do
call $1 admin_addPeer '"'$enode'"' >/dev/null; done
pause
done"""
)


@cache
def _definition() -> ExecutionClient:
    reth = clients.EXECUTION["reth"]
    return reth.replace(
        name="reth-builder",
        image="ethpandaops/reth-rbuilder:develop",
        command="/app/rbuilder node",
        has_shell=False,
        ports={**reth.ports, "rbuilder-rpc": 8645},
        profile=profiles.execution("reth-builder", "500m", "1536Mi"),
    )


def builder_config(
    coinbase_key: str, signing_key: str, fork_version: str, relay: str, subsidy: float
) -> Template:
    variables = {
        "coinbase_key": Secret(coinbase_key.removeprefix("0x")),
        "signing_key": Secret(signing_key),
        "fork_version": fork_version,
        "relay": relay,
        "subsidy": subsidy and f"{Decimal(str(subsidy)):f}",
    }
    return Template(text=_CONFIG, variables=variables)


def builder_participant(
    execution: Options, beacon: Options, config: Template, settings: PodSettings
) -> Participant:
    reth = [
        f"--rbuilder.config={_CONFIG_PATH}",
        "--http.api=admin,eth,net,web3,debug,txpool,trace,flashbots",
        # rbuilder reads the database, so no block may linger in memory.
        "--engine.persistence-threshold=0",
        "--engine.memory-block-buffer-target=0",
        # What is sent to the builder stays its own, which makes its blocks worth more.
        "--txpool.no-local-transactions-propagation",
    ]
    lighthouse = ["--always-prepare-payload", "--prepare-payload-lookahead=8000"]
    return Participant(
        el=Execution(_definition(), files={_CONFIG_PATH: config}, **_with(execution, reth)),
        cl=Consensus("lighthouse", **_with(beacon, lighthouse)),
        validator_count=0,
        supernode=True,
        **pod_settings(settings),
    )


def _with(options: Options, ours: list[str]) -> dict[str, Any]:
    return {name: getattr(options, name) for name in options.model_fields_set} | {
        "args": options.following(ours)
    }


def builder_peers(node: Node, chain: Chain) -> Service:
    """The builder's image has no shell to start it with the peers found, so they are added from outside."""
    return Service(
        name="mev-builder-peers",
        image=BUSYBOX,
        command=["sh", "-fc", _FIND_PEERS, "peers", rpc_url(node), few_executions(chain)],
        size=profile("peer finder", "10m", "16Mi"),
    )
