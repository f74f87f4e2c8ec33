"""The consensus layer's genesis state, `genesis.ssz`, at any fork from Bellatrix to Gloas."""

from collections.abc import Sequence

from enclave_sdk.ethereum import spec
from enclave_sdk.ethereum.genesis import ssz
from enclave_sdk.ethereum.genesis.duties import Duties
from enclave_sdk.ethereum.genesis.execution import BASE_FEE, Block
from enclave_sdk.ethereum.genesis.registry import Validator
from enclave_sdk.ethereum.genesis.ssz import ZERO, Variable, list_root, merkleize, uint64
from enclave_sdk.ethereum.genesis.trie import EMPTY_ROOT
from enclave_sdk.ethereum.network import FORKS, Fork, Network

_NO_TRANSACTIONS = list_root([], 2**20)
_NO_SIGNATURE = merkleize([ZERO] * 3)
_NO_ETH1_DATA = merkleize([ZERO] * 3)
_NO_ITEMS = ssz.progressive_list_root([])
_NO_GLOAS_REQUESTS = ssz.progressive_container_root([_NO_ITEMS] * 5)
_PENDING_PAYMENT_SIZE = 52


def beacon_state(network: Network, genesis_time: int, validators: Sequence[Validator], block: Block) -> bytes:
    preset, is_gloas = spec.PRESETS[network.preset], network.starts_with("gloas")
    duties = Duties(network, validators, randao_mix=block.hash)
    sync_committee = _sync_committee([validators[index].public_key for index in duties.sync_committee()])
    previous_fork = FORKS[FORKS.index(network.genesis_fork) - 1]
    body_root = _gloas_body_root(network, block) if is_gloas else _empty_body_root(network)
    fields: list[bytes | Variable] = [
        uint64(genesis_time),
        _validators_root(network, validators),
        uint64(0),  # slot
        _version(network, previous_fork) + _version(network, network.genesis_fork) + uint64(0),
        uint64(0, 0) + ZERO + ZERO + body_root,  # latest block header
        ZERO * preset.slots_per_historical_root,  # block roots
        ZERO * preset.slots_per_historical_root,  # state roots
        Variable(),  # historical roots
        list_root([], 2**32) + uint64(0) + block.hash,  # eth1 data: no deposits yet
        Variable(),  # eth1 data votes
        uint64(0),  # eth1 deposit index
        Variable(b"".join(validator.encoded for validator in validators)),
        Variable(uint64(*(validator.balance for validator in validators))),
        block.hash * preset.epochs_per_historical_vector,  # randao mixes
        uint64(0) * preset.epochs_per_slashings_vector,
        Variable(bytes(len(validators))),  # previous epoch's participation
        Variable(bytes(len(validators))),  # current epoch's participation
        bytes(1),  # justification bits
        (uint64(0) + ZERO) * 3,  # checkpoints
        Variable(uint64(0) * len(validators)),  # inactivity scores
        sync_committee,
        sync_committee,
        block.hash if is_gloas else Variable(_payload_header(network, genesis_time, block)),
    ]
    if network.starts_with("capella"):
        fields += [uint64(0, 0), Variable()]  # next withdrawal, historical summaries
    if network.starts_with("electra"):
        # Deposit requests start at index 0, so that no client waits for the old deposit bridge.
        fields += [uint64(0) * 6, Variable(), Variable(), Variable()]  # that, churn, three pending queues
    if network.starts_with("fulu"):
        fields += [uint64(*duties.proposers())]
    if is_gloas:
        fields += [
            Variable(),  # builders
            uint64(0),  # next builder to withdraw
            b"\xff" * (preset.slots_per_historical_root // 8),  # payload availability
            bytes(_PENDING_PAYMENT_SIZE * 2 * preset.slots_per_epoch),
            Variable(),  # builders' pending withdrawals
            Variable(
                ssz.container(
                    [block.hash, ZERO * 3, bytes(20), uint64(0) * 5, Variable(), _NO_GLOAS_REQUESTS]
                )
            ),
            Variable(),  # expected withdrawals
            uint64(0) * preset.ptc_size * preset.slots_per_epoch + uint64(*duties.payload_committees()),
        ]
    return ssz.container(fields)


def _version(network: Network, fork: Fork) -> bytes:
    key = f"{fork.upper()}_FORK_VERSION"
    return bytes.fromhex(str(network.config.get(key, spec.CONFIG[key]))[2:])


def _validators_root(network: Network, validators: Sequence[Validator]) -> bytes:
    roots = [validator.root for validator in validators]
    return ssz.progressive_list_root(roots) if network.starts_with("gloas") else list_root(roots, 2**40)


def _sync_committee(public_keys: list[bytes]) -> bytes:
    from py_arkworks_bls12381 import G1Point

    points = {key: G1Point.from_compressed_bytes_unchecked(key) for key in set(public_keys)}
    aggregate = sum((points[key] for key in public_keys), G1Point.identity())
    return b"".join(public_keys) + aggregate.to_compressed_bytes()


def _payload_header(network: Network, genesis_time: int, block: Block) -> bytes:
    fields: list[bytes | Variable] = [
        ZERO + bytes(20),  # parent hash, fee recipient
        block.state_root,
        EMPTY_ROOT + bytes(256) + ZERO,  # receipts, logs bloom, randao
        uint64(0, network.genesis_gas_limit, 0, genesis_time),
        Variable(),  # extra data
        BASE_FEE.to_bytes(32, "little"),
        block.hash,
        _NO_TRANSACTIONS,
    ]
    if network.starts_with("capella"):
        fields += [list_root([], spec.PRESETS[network.preset].max_withdrawals_per_payload)]
    if network.starts_with("deneb"):
        fields += [uint64(0, 0)]  # blob gas
    return ssz.container(fields)


def _empty_body_root(network: Network) -> bytes:
    """The root of a block body that holds nothing. Each number is the limit of one of its empty lists."""
    payload = [
        *[ZERO] * 4,
        merkleize([ZERO] * 8),
        *[ZERO] * 5,
        list_root([], 1),
        ZERO,
        ZERO,
        _NO_TRANSACTIONS,
    ]
    later = []
    if network.starts_with("capella"):
        payload += [list_root([], spec.PRESETS[network.preset].max_withdrawals_per_payload)]
        later += [list_root([], 16)]  # changes of withdrawal credentials
    if network.starts_with("deneb"):
        payload += [ZERO, ZERO]
        later += [list_root([], 4096)]  # blob commitments
    if network.starts_with("electra"):
        later += [merkleize(list_root([], limit) for limit in (8192, 16, 2))]  # execution requests
    limits = (16, 1, 8, 16, 16) if network.starts_with("electra") else (16, 2, 128, 16, 16)
    operations = [list_root([], limit) for limit in limits]
    return merkleize(
        [
            _NO_SIGNATURE,
            _NO_ETH1_DATA,
            ZERO,
            *operations,
            _no_sync_aggregate(network),
            merkleize(payload),
            *later,
        ]
    )


def _gloas_body_root(network: Network, block: Block) -> bytes:
    """The body holds the same bid as the state: an empty one on top of the execution genesis."""
    bid = ssz.progressive_container_root([block.hash, *[ZERO] * 9, _NO_ITEMS, _NO_GLOAS_REQUESTS])
    operations = [*[_NO_ITEMS] * 5, _no_sync_aggregate(network), _NO_ITEMS]
    return ssz.progressive_container_root(
        [
            _NO_SIGNATURE,
            _NO_ETH1_DATA,
            ZERO,
            *operations,
            merkleize([bid, _NO_SIGNATURE]),
            _NO_ITEMS,
            _NO_GLOAS_REQUESTS,
        ]
    )


def _no_sync_aggregate(network: Network) -> bytes:
    bits = merkleize([], limit=spec.PRESETS[network.preset].sync_committee_size // 256)
    return merkleize([bits, _NO_SIGNATURE])
