"""How much work a client has, in the units that profiles price."""

from enclave_sdk.ethereum.clients import Client
from enclave_sdk.ethereum.network import Network
from enclave_sdk.ethereum.tool import Chain, Node

COLUMNS = 128
_EMPTY_STATE_MIB = {"mainnet": 3.0, "minimal": 0.02}
_MIB_PER_VALIDATOR = 139 / 2**20
_MAINNET_SHARE = {"mainnet": 1, "sepolia": 0.5, "hoodi": 0.5}
_PUBLIC_VOLUMES = {
    "execution": {"mainnet": "2Ti", "sepolia": "1Ti", "hoodi": "300Gi"},
    "beacon": {"mainnet": "500Gi", "sepolia": "150Gi", "hoodi": "150Gi"},
}


def volume_size(client: Client, network: Network) -> str | None:
    return _PUBLIC_VOLUMES.get(client.role, {}).get(network.name, client.volume)


def custody(supernode: bool, keys: int, stake_ether: int = 32) -> int:
    """How many data columns a node keeps: one for each 32 ETH that it stakes, within the spec's bounds."""
    if supernode:
        return COLUMNS
    return min(COLUMNS, max(8, keys * stake_ether // 32)) if keys else 4


def workload(client: Client, node: Node, chain: Chain, peers: int, holds_keys: bool) -> dict[str, float]:
    network = chain.network
    columns = custody(node.participant.supernode, len(node.keys)) if network.schedules("fulu") else 0
    units = {
        "validator key": len(node.keys) if holds_keys or client.role == "validator" else 0,
        "peer": peers,
        "mainnet load": _MAINNET_SHARE.get(network.name, 0),
        "data column": columns,
        "state MiB": round(_EMPTY_STATE_MIB[network.preset] + chain.validators * _MIB_PER_VALIDATOR, 1),
    }
    return {unit: count for unit, count in units.items() if count and unit in client.profile.per}
