"""The accounts that exist at genesis."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from enclave_sdk.ethereum.genesis.ssz import zero_root
from enclave_sdk.ethereum.keys import accounts
from enclave_sdk.ethereum.network import ETHER, Fork, Network


class AccountState(NamedTuple):
    balance: int = 0
    nonce: int = 0
    code: str = "0x"
    storage: Mapping[int, int] = {}


# A request contract accepts nothing until its first system call clears this.
_INHIBITED = {0: 2**256 - 1}
_SYSTEM_CONTRACTS: list[tuple[Fork, str, str, Mapping[int, int]]] = [
    ("bellatrix", "create2_factory", "0x4e59b44847b379578588920ca78fbf26c0b4956c", {}),
    ("deneb", "eip4788", "0x000f3df6d732807ef1319fb7b8bb8522d0beac02", {}),
    ("electra", "eip2935", "0x0000f90827f1c53a10cb7a02335b175320002935", {}),
    ("electra", "eip7002", "0x00000961ef480eb55e80d19ad83579a64c007002", _INHIBITED),
    ("electra", "eip7251", "0x0000bbddc7ce488642fb579f8b00f3a590007251", _INHIBITED),
    ("gloas", "eip8282_deposit", "0x0000bff46984e3725691fa540a8c7589300d8282", {}),
    ("gloas", "eip8282_exit", "0x000064d678505ad48f8ccb093bc65613800e8282", _INHIBITED),
]


def allocation(network: Network) -> dict[str, AccountState]:
    """Every account by lower-case address, in order."""
    funded = accounts(network.mnemonic, network.funded_accounts)
    rich = {account.address.lower(): AccountState(10**9 * ETHER) for account in funded}
    return dict(sorted((rich | stated_allocation(network)).items()))


def stated_allocation(network: Network) -> dict[str, AccountState]:
    """The accounts that are known without deriving a key."""
    states = {f"0x{precompile:040x}": AccountState(balance=1) for precompile in range(256)}
    empty_deposit_tree = {33 + depth: int.from_bytes(zero_root(depth)) for depth in range(1, 32)}
    states[network.deposit_contract_address.lower()] = AccountState(
        code=_bytecode()["deposit"], storage=empty_deposit_tree
    )
    for fork, name, address, storage in _SYSTEM_CONTRACTS:
        if network.schedules(fork) and (fork != "gloas" or network.builder_contracts):
            states[address] = AccountState(0, 1, _bytecode()[name], storage)
    for address, contract in network.preloaded_contracts.items():
        storage = {slot: value for slot, value in sorted(contract.storage.items()) if value}
        states[address.lower()] = AccountState(contract.balance, contract.nonce, contract.code, storage)
    for address, balance in network.prefunded_accounts.items():
        states[address.lower()] = states.get(address.lower(), AccountState())._replace(balance=balance)
    # Clients disagree on whether an empty account is part of the state.
    return {address: state for address, state in states.items() if state != AccountState()}


@cache
def _bytecode() -> dict[str, str]:
    codes: dict[str, str] = json.loads(Path(__file__).with_name("bytecode.json").read_bytes())
    return codes
