"""The set of genesis files: making it, and what can be said of it beforehand."""

from collections.abc import Iterable
from hashlib import sha256
from itertools import combinations
from pathlib import Path

from enclave_sdk.ethereum.genesis import metadata
from enclave_sdk.ethereum.genesis.allocation import allocation, stated_allocation
from enclave_sdk.ethereum.genesis.config import config_yaml
from enclave_sdk.ethereum.genesis.execution import genesis_block, genesis_json
from enclave_sdk.ethereum.genesis.folder import inspect_folder
from enclave_sdk.ethereum.genesis.registry import groups, is_active, registry
from enclave_sdk.ethereum.genesis.state import beacon_state
from enclave_sdk.ethereum.keys import validator_keys
from enclave_sdk.ethereum.network import DEFAULT_MNEMONIC, Network
from enclave_sdk.model.errors import EnclaveError, Problem

_last_made: list[tuple[tuple[Network, int, int], dict[str, bytes]]] = []


def genesis_files(network: Network, genesis_time: int, validators: int) -> dict[str, bytes]:
    """Every file by name; none for a public network. The same arguments always give the same bytes."""
    if network.is_public:
        return {}
    if network.genesis_folder is not None:
        files = _folder_files(network.genesis_folder)
        _check_default_keys_are_registered(network, validators, files["genesis.ssz"])
        return files
    arguments = (network, genesis_time, validators)
    for earlier, files in _last_made:
        if earlier == arguments:
            return dict(files)
    EnclaveError.raise_any(genesis_problems(network, validators))
    states = allocation(network)
    block = genesis_block(network, genesis_time, states)
    state = beacon_state(network, genesis_time, registry(network, validators), block)
    files = {
        "config.yaml": config_yaml(network, genesis_time, validators),
        "genesis.json": genesis_json(network, genesis_time, states),
        "genesis.ssz": state,
        **metadata.side_files(state, network.preset, network.deposit_contract_address),
    }
    _last_made[:] = [(arguments, files)]
    return dict(files)


def genesis_identity(network: Network, validators: int) -> str:
    """A digest of all that shapes the genesis except its time. Another digest means another chain."""
    if network.is_public:
        return network.name
    if network.genesis_folder is not None:
        files = _folder_files(network.genesis_folder)
        return _digest(files[name] for name in ("config.yaml", "genesis.json", "genesis.ssz"))
    parts = [f"{network.mnemonic} {network.funded_accounts}"]
    for group in groups(network, validators):
        withdrawal = "" if group.withdrawal_type == "0x00" else group.withdrawal_address.lower()
        standing = f"{group.balance} {group.status} {group.withdrawal_type} {withdrawal}"
        parts.append(f"{group.mnemonic} {group.start} {group.count} {standing}")
    config, execution = (
        config_yaml(network, 0, validators),
        genesis_json(network, 0, stated_allocation(network)),
    )
    return _digest([config, execution, *(part.encode() for part in parts)])


def genesis_problems(network: Network, validators: int) -> list[Problem]:
    """Why no chain could start from these validators."""
    if not network.makes_genesis:
        return []
    problems = []
    members = groups(network, validators)
    active = sum(group.count for group in members if is_active(group))
    # From Gloas on, every slot draws a payload committee from its own attesters.
    if active < (needed := network.slots_per_epoch if network.schedules("gloas") else 1):
        problems.append(
            Problem(
                "network.validator_count",
                f"The chain would start with {active} active validators, and needs at least {needed}.",
                "Give the participants more validator keys.",
            )
        )
    for (_, first), (number, second) in combinations(enumerate(members, -1), 2):
        shared = range(max(first.start, second.start), min(first.indices.stop, second.indices.stop))
        if shared and first.mnemonic == second.mnemonic:
            problems.append(
                Problem(
                    f"network.extra_validators[{number}].start",
                    f"Keys {shared[0]} to {shared[-1]} of this mnemonic would be registered twice.",
                    f"Start at {first.indices.stop} or later, or use another mnemonic.",
                )
            )
    return problems


def _folder_files(path: Path) -> dict[str, bytes]:
    folder = inspect_folder(path)
    EnclaveError.raise_any(folder.problems)
    return dict(folder.files)


def _check_default_keys_are_registered(network: Network, validators: int, state: bytes) -> None:
    """A forgotten mnemonic would give a chain that starts and never makes a block."""
    forgotten = validators and "mnemonic" not in network.model_fields_set
    if forgotten and validator_keys(DEFAULT_MNEMONIC, range(1))[0].public not in state:
        raise EnclaveError.of(
            "network.mnemonic",
            "The genesis in genesis_folder does not hold the keys of the default mnemonic.",
            "Give the mnemonic that it was made from, or set keys_per_node=0 to run no validators.",
        )


def _digest(parts: Iterable[bytes]) -> str:
    return sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()
