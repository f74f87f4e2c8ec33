"""How much work a client has, in the units that profiles price."""

from enclave_sdk.ethereum.clients.definition import Client, uses
from enclave_sdk.ethereum.network import ETHER, Network
from enclave_sdk.ethereum.participant import Participant
from enclave_sdk.ethereum.tool import Chain, Node

COLUMNS = 128
_MOST_PEERS = 50
_EMPTY_STATE_MIB = {"mainnet": 3.0, "minimal": 0.02}
_MIB_PER_VALIDATOR = 139 / 2**20
_MAINNET_SHARE = {"mainnet": 1, "sepolia": 0.5, "hoodi": 0.5}
_PUBLIC_VOLUMES = {
    "execution": {"mainnet": "2Ti", "sepolia": "1Ti", "hoodi": "300Gi"},
    "beacon": {"mainnet": "500Gi", "sepolia": "150Gi", "hoodi": "150Gi"},
}


def volume_size(client: Client, network: Network) -> str | None:
    return _PUBLIC_VOLUMES.get(client.role, {}).get(network.name, client.volume)


def custody(participant: Participant, keys: int, network: Network) -> int:
    """How many data columns a node keeps: one for each 32 ETH that it stakes, within the spec's bounds."""
    if participant.supernode and uses(participant.consensus.definition, "supernode"):
        return COLUMNS
    stake = min(network.validator_balance // ETHER, 2048) if network.withdrawal_type == "0x02" else 32
    return min(COLUMNS, max(8, keys * stake // 32)) if keys else 4


def workload(client: Client, node: Node, chain: Chain, founders: int, holds_keys: bool) -> dict[str, float]:
    network, keys, priced = chain.network, len(node.keys), client.profile.per
    keeps_columns = "data column" in priced and network.schedules("fulu")
    # Counted when the pair joined: a figure that grew with the network would restart it.
    others = max(founders, node.number) - 1
    units = {
        "validator key": keys if holds_keys or client.role == "validator" else 0,
        "peer": _MOST_PEERS if network.is_public else min(others, _MOST_PEERS),
        "mainnet load": _MAINNET_SHARE.get(network.name, 0),
        "data column": custody(node.participant, keys, network) if keeps_columns else 0,
        "state MiB": round(_EMPTY_STATE_MIB[network.preset] + chain.validators * _MIB_PER_VALIDATOR, 1),
    }
    return {unit: count for unit, count in units.items() if count and unit in priced}
