"""The execution layer's genesis: `genesis.json`, and the block that clients make of it."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from enclave_sdk.ethereum.genesis.allocation import AccountState
from enclave_sdk.ethereum.genesis.trie import EMPTY_ROOT, rlp, rlp_list, secure_root
from enclave_sdk.ethereum.keys.wallet import keccak
from enclave_sdk.ethereum.network import BlobFork, Blobs, Fork, Network

BASE_FEE = 10**9
_NONCE = 0x1234
_BEFORE_THE_MERGE = (
    *("homestead", "eip150", "eip155", "eip158", "byzantium", "constantinople"),
    *("petersburg", "istanbul", "berlin", "london", "mergeNetsplit"),
)
_EXECUTION_NAMES: dict[Fork, str] = {
    "capella": "shanghai",
    "deneb": "cancun",
    "electra": "prague",
    "fulu": "osaka",
    "gloas": "amsterdam",
    "heze": "bogota",
}


class Block(NamedTuple):
    hash: bytes
    state_root: bytes


def genesis_json(network: Network, genesis_time: int, states: Mapping[str, AccountState]) -> bytes:
    genesis = {
        "config": _chain_config(network, genesis_time),
        "coinbase": f"0x{0:040x}",
        "difficulty": "0x0",
        "extraData": "0x",
        "gasLimit": hex(network.genesis_gas_limit),
        "baseFeePerGas": hex(BASE_FEE),
        "nonce": hex(_NONCE),
        "mixHash": f"0x{0:064x}",
        "parentHash": f"0x{0:064x}",
        "timestamp": hex(genesis_time),
        "alloc": {address: _account_json(state) for address, state in sorted(states.items())},
    }
    return f"{json.dumps(genesis)}\n".encode()


def _account_json(state: AccountState) -> dict[str, Any]:
    account: dict[str, Any] = {"balance": hex(state.balance)}
    if state.nonce:
        account["nonce"] = hex(state.nonce)
    if state.code != "0x":
        account["code"] = state.code
    if state.storage:
        account["storage"] = {f"0x{slot:064x}": f"0x{value:064x}" for slot, value in state.storage.items()}
    return account


def _chain_config(network: Network, genesis_time: int) -> dict[str, Any]:
    epochs = {
        name: network.fork_epochs[fork] for fork, name in _EXECUTION_NAMES.items() if network.schedules(fork)
    }
    blobs = {
        "cancun": Blobs(max_blobs=6, target_blobs=3, base_fee_update_fraction=3338477),
        "prague": network.electra_blobs,
        "osaka": network.electra_blobs,
    }
    for number, blob_fork in enumerate(_numbered_blob_forks(network), 1):
        epochs[f"bpo{number}"], blobs[f"bpo{number}"] = blob_fork.epoch, blob_fork
    if "bogota" in epochs:  # It changes no limit, but ethereum-package's genesis lists it too.
        earlier = [fork for fork in network.blob_forks if fork.epoch <= epochs["bogota"]]
        blobs["bogota"] = earlier[-1] if earlier else network.electra_blobs
    seconds_per_epoch = network.slots_per_epoch * network.seconds_per_slot
    return {
        "chainId": network.chain_id,
        **{f"{name}Block": 0 for name in _BEFORE_THE_MERGE},
        "terminalTotalDifficulty": 0,
        "terminalTotalDifficultyPassed": True,
        "depositContractAddress": network.deposit_contract_address.lower(),
        **{
            f"{name}Time": genesis_time + epoch * seconds_per_epoch if epoch else 0
            for name, epoch in epochs.items()
        },
        "blobSchedule": {
            name: {
                "target": limits.target,
                "max": limits.max_blobs,
                "baseFeeUpdateFraction": limits.update_fraction,
            }
            for name, limits in blobs.items()
            if name in epochs
        },
    }


def _numbered_blob_forks(network: Network) -> list[BlobFork]:
    """Geth takes BPO 1 and 2 only up to Amsterdam, so ahead of later ones they are filled with no change."""
    early = [fork for fork in network.blob_forks if fork.epoch <= network.fork_epochs["gloas"]]
    late = network.blob_forks[len(early) :]
    if late:
        at_fulu = BlobFork(
            epoch=network.fork_epochs["fulu"], **network.electra_blobs.model_dump(exclude={"epoch"})
        )
        early += [early[-1] if early else at_fulu] * (2 - len(early))
    return [*early, *late]


def genesis_block(network: Network, genesis_time: int, states: Mapping[str, AccountState]) -> Block:
    state_root = _state_root(states)
    empty_list_hash = keccak(rlp_list())
    header: list[bytes | int] = [
        bytes(32),  # parent hash
        empty_list_hash,  # ommers
        bytes(20),  # coinbase
        state_root,
        EMPTY_ROOT,  # transactions
        EMPTY_ROOT,  # receipts
        bytes(256),  # logs bloom
        0,  # difficulty
        0,  # number
        network.genesis_gas_limit,
        0,  # gas used
        genesis_time,
        b"",  # extra data
        bytes(32),  # mix hash
        _NONCE.to_bytes(8),
        BASE_FEE,
    ]
    if network.starts_with("capella"):
        header += [EMPTY_ROOT]  # withdrawals
    if network.starts_with("deneb"):
        header += [0, 0, bytes(32)]  # blob gas used, excess blob gas, parent beacon block root
    if network.starts_with("electra"):
        header += [sha256().digest()]  # requests
    if network.starts_with("gloas"):
        header += [empty_list_hash, 0]  # block access list, slot number
    return Block(keccak(rlp_list(*map(rlp, header))), state_root)


def _state_root(states: Mapping[str, AccountState]) -> bytes:
    code_hashes = {
        code: keccak(bytes.fromhex(code[2:])) for code in {state.code for state in states.values()}
    }
    entries = {}
    for address, state in states.items():
        storage_root = secure_root({slot.to_bytes(32): rlp(value) for slot, value in state.storage.items()})
        fields: tuple[bytes | int, ...] = (state.nonce, state.balance, storage_root, code_hashes[state.code])
        entries[bytes.fromhex(address[2:])] = rlp_list(*map(rlp, fields))
    return secure_root(entries)
