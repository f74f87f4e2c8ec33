"""The committees and proposers that a genesis state holds, chosen as the consensus specification does."""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from itertools import count, islice

from enclave_sdk.ethereum.genesis.registry import (
    MAX_EFFECTIVE_BALANCE,
    MAX_EFFECTIVE_BALANCE_ELECTRA,
    Validator,
)
from enclave_sdk.ethereum.genesis.ssz import uint64
from enclave_sdk.ethereum.network import Network
from enclave_sdk.ethereum.spec import PRESETS

_PROPOSER, _ATTESTER, _SYNC_COMMITTEE, _PAYLOAD_ATTESTER = 0, 1, 7, 12
_LOOKAHEAD_EPOCHS = 2


class Duties:
    def __init__(self, network: Network, validators: Sequence[Validator], randao_mix: bytes) -> None:
        self._preset = PRESETS[network.preset]
        self._validators = validators
        self._randao_mix = randao_mix
        self._active = [index for index, validator in enumerate(validators) if validator.is_active]
        self._highest_balance = max(validators[index].effective_balance for index in self._active)
        self._is_electra = network.starts_with("electra")

    def sync_committee(self) -> list[int]:
        seed = self._seed(_SYNC_COMMITTEE, epoch=1)
        return list(islice(self._by_balance(seed, self._shuffled(seed)), self._preset.sync_committee_size))

    def proposers(self) -> list[int]:
        """One for each slot of the first two epochs."""
        seeds = (seed for epoch in range(_LOOKAHEAD_EPOCHS) for seed in self._slot_seeds(_PROPOSER, epoch))
        return [next(self._by_balance(seed, self._shuffled(seed))) for seed in seeds]

    def payload_committees(self) -> Iterator[int]:
        """The members for each slot of the first two epochs, one slot after another."""
        total, slots = len(self._active), self._preset.slots_per_epoch
        for epoch in range(_LOOKAHEAD_EPOCHS):
            shuffled = self._shuffled(self._seed(_ATTESTER, epoch))
            for slot, seed in enumerate(self._slot_seeds(_PAYLOAD_ATTESTER, epoch)):
                attesters = [shuffled(i) for i in range(total * slot // slots, total * (slot + 1) // slots)]
                chosen = self._by_balance(seed, attesters.__getitem__, len(attesters))
                yield from islice(chosen, self._preset.ptc_size)

    def _seed(self, domain: int, epoch: int) -> bytes:
        return sha256(domain.to_bytes(4, "little") + uint64(epoch) + self._randao_mix).digest()

    def _slot_seeds(self, domain: int, epoch: int) -> list[bytes]:
        seed, slots = self._seed(domain, epoch), self._preset.slots_per_epoch
        return [sha256(seed + uint64(slot)).digest() for slot in range(epoch * slots, (epoch + 1) * slots)]

    def _by_balance(self, seed: bytes, candidate: Callable[[int], int], total: int = 0) -> Iterator[int]:
        """Goes round the candidates for ever, and takes each with a chance that follows its balance."""
        total = total or len(self._active)
        draws, largest_draw, full_balance = (
            (struct.Struct("<16H"), 2**16 - 1, MAX_EFFECTIVE_BALANCE_ELECTRA)
            if self._is_electra
            else (struct.Struct("32B"), 2**8 - 1, MAX_EFFECTIVE_BALANCE)
        )
        # Since Electra most draws fail whoever the candidate is, which spares looking the candidate up.
        hopeless_above = self._highest_balance * largest_draw // full_balance
        for batch in count():
            values = draws.unpack(sha256(seed + batch.to_bytes(8, "little")).digest())
            for turn, draw in enumerate(values, batch * len(values)):
                if draw <= hopeless_above:
                    index = candidate(turn % total)
                    if self._validators[index].effective_balance * largest_draw >= full_balance * draw:
                        yield index

    def _shuffled(self, seed: bytes) -> Callable[[int], int]:
        """The swap-or-not shuffle of the active validators, computed only at the positions asked for."""
        total = len(self._active)
        rounds: list[tuple[bytes, int, dict[int, bytes]]] = []
        for number in range(self._preset.shuffle_rounds):
            round_seed = seed + bytes([number])
            rounds.append((round_seed, int.from_bytes(sha256(round_seed).digest()[:8], "little") % total, {}))

        @cache
        def validator_at(position: int) -> int:
            for round_seed, pivot, coins in rounds:
                flip = (pivot - position) % total
                higher = flip if flip > position else position
                page = higher >> 8
                if page not in coins:
                    coins[page] = sha256(round_seed + page.to_bytes(4, "little")).digest()
                if coins[page][higher >> 3 & 31] >> (higher & 7) & 1:
                    position = flip
            return self._active[position]

        return validator_at
