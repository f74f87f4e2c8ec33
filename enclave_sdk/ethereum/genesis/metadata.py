"""What clients expect beside `genesis.ssz`, read from the fixed start that every fork's state shares."""

from enclave_sdk.ethereum.spec import PRESETS

_VALIDATOR_SIZE = 121
_BEFORE_BLOCK_ROOTS = 176


def genesis_time(state: bytes) -> int:
    return int.from_bytes(state[:8], "little")


def fork_version(state: bytes) -> str:
    return f"0x{state[52:56].hex()}"


def is_whole(state: bytes, preset: str) -> bool:
    """Whether the registry and its balances lie where this preset puts them, and fit in the file."""
    offsets = _eth1_data(preset) + 72 + 4 + 8
    validators, balances = (int.from_bytes(state[at : at + 4], "little") for at in (offsets, offsets + 4))
    count, remainder = divmod(balances - validators, _VALIDATOR_SIZE)
    return offsets < validators <= balances <= len(state) - 8 * count and not remainder


def _eth1_data(preset: str) -> int:
    return _BEFORE_BLOCK_ROOTS + 64 * PRESETS[preset].slots_per_historical_root + 4


def side_files(state: bytes, preset: str, deposit_contract: str) -> dict[str, bytes]:
    block_hash = _eth1_data(preset) + 40
    texts = {
        "deposit_contract.txt": deposit_contract.lower(),
        "deposit_contract_block.txt": "0",
        "deploy_block.txt": "0",  # The same, for older releases of Lighthouse and Nimbus.
        "deposit_contract_block_hash.txt": f"0x{state[block_hash : block_hash + 32].hex()}",
        "genesis_validators_root.txt": f"0x{state[8:40].hex()}",
    }
    return {name: text.encode() for name, text in texts.items()}
