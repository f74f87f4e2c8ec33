"""The chain that a devnet runs: its forks, its validators and what its genesis holds."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from enclave_sdk.ethereum import spec
from enclave_sdk.ethereum.spec import FORKS, Fork
from enclave_sdk.ethereum.values import (
    DEFAULT_MNEMONIC,
    ETHER,
    FIRST_ACCOUNT,
    GWEI,
    NEVER,
    Address,
    Bytecode,
    Phrase,
    Positive,
    Uint64,
    Wei,
    Word,
)
from enclave_sdk.model.base import Many, Model
from enclave_sdk.model.errors import Problem

__all__ = [
    "DEFAULT_MNEMONIC",
    "ETHER",
    "FORKS",
    "GWEI",
    "NEVER",
    "PUBLIC_NETWORKS",
    "BlobFork",
    "Blobs",
    "Contract",
    "Fork",
    "Network",
    "ValidatorGroup",
]

PublicName = Literal["mainnet", "sepolia", "hoodi"]
PUBLIC_NETWORKS: tuple[PublicName, ...] = get_args(PublicName)
WithdrawalType = Literal["0x00", "0x01", "0x02"]
GasLimit = Annotated[Positive, Field(ge=5000, lt=2**63)]

_PUBLIC: dict[str, dict[str, Any]] = {
    "mainnet": {
        "chain_id": 1,
        "genesis_time": 1606824023,
        "checkpoint_sync_url": "https://beaconstate.info",
    },
    "sepolia": {
        "chain_id": 11155111,
        "genesis_time": 1655733600,
        "deposit_contract_address": "0x7f02C3E3c98b133055B8B348B2Ac625669Ed295D",
        "checkpoint_sync_url": "https://checkpoint-sync.sepolia.ethpandaops.io",
    },
    "hoodi": {
        "chain_id": 560048,
        "genesis_time": 1742213400,
        "checkpoint_sync_url": "https://checkpoint-sync.hoodi.ethpandaops.io",
    },
}
# What a node can choose for itself on a chain whose genesis was made by others.
_NODE_FIELDS = {"name", "genesis_folder", "checkpoint_sync_url", "gas_limit", "mnemonic", "keys_per_node"}


class Blobs(Model):
    """How many blobs a block may carry, and how fast their fee moves."""

    max_blobs: Annotated[Positive, Field(le=4096)]
    target_blobs: Positive | None = None
    """Two thirds of `max_blobs` by default."""
    base_fee_update_fraction: Positive | None = None
    """By default it follows from `max_blobs`, as on mainnet."""

    @property
    def target(self) -> int:
        return self.target_blobs or round(self.max_blobs * 2 / 3)

    @property
    def update_fraction(self) -> int:
        return self.base_fee_update_fraction or round(self.max_blobs * 2**17 / (2 * math.log(1.125)))

    def _problems(self) -> Iterable[Problem]:
        if self.target > self.max_blobs:
            yield Problem(
                "target_blobs", f"{self.target} is above max_blobs.", "Lower it, or raise max_blobs."
            )


class BlobFork(Blobs):
    """New blob limits from `epoch` on: a blob-parameter-only (BPO) fork."""

    epoch: Annotated[Uint64, Field(lt=NEVER)]


class Contract(Model):
    """An account that exists at genesis, with its code and storage."""

    code: Bytecode = "0x"
    """The deployed (runtime) bytecode."""
    storage: Mapping[Word, Word] = Field(default_factory=dict)
    balance: Wei = 0
    nonce: Uint64 = 0


class ValidatorGroup(Model):
    """Genesis validators from one mnemonic."""

    mnemonic: Phrase = Field(repr=False)
    count: Uint64
    start: Annotated[Uint64, Field(lt=2**31)] = 0
    """The index of the first key."""
    balance: Wei = 32 * ETHER
    """Below 32 ETH a validator is registered but not active."""
    withdrawal_type: WithdrawalType = "0x00"
    withdrawal_address: Address = FIRST_ACCOUNT
    status: Literal["active", "slashed", "exited"] = "active"

    @property
    def indices(self) -> range:
        return range(self.start, self.start + self.count)

    def _problems(self) -> Iterable[Problem]:
        return _stake_problems("balance", self.balance, least=GWEI)


class Network(Model):
    """A private chain made for the enclave (the default), one made elsewhere, or a public one."""

    name: Literal["devnet"] | PublicName = "devnet"
    """`devnet`, or the public network to join."""
    genesis_folder: Path | None = None
    """A folder with `config.yaml`, `genesis.ssz` and `genesis.json` made elsewhere. The chain id, preset,
    slot time, genesis time, fork epochs and deposit contract are then read from it."""
    checkpoint_sync_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    """Where consensus clients fetch a recent finalized state. Each public network has a default."""

    chain_id: Positive = 3151908
    preset: Literal["mainnet", "minimal"] = "mainnet"
    """32 or 8 slots an epoch. Most clients need another image for `minimal`."""
    seconds_per_slot: Annotated[Positive, Field(le=86400)] = 12
    """6 by default under the minimal preset."""
    genesis_delay: Annotated[Uint64, Field(lt=2**32)] = 120
    """Seconds from the first deployment to genesis, in which images are pulled and peers meet."""
    genesis_time: Positive | None = None
    """A fixed Unix time in seconds, in place of `genesis_delay`."""

    capella_fork_epoch: Uint64 | None = None
    """Forks up to Fulu that are left unstated happen at genesis, or never if an earlier one is delayed."""
    deneb_fork_epoch: Uint64 | None = None
    electra_fork_epoch: Uint64 | None = None
    fulu_fork_epoch: Uint64 | None = None
    gloas_fork_epoch: Uint64 | None = None
    """Never by default."""
    heze_fork_epoch: Uint64 | None = None
    """Never by default."""
    electra_blobs: Blobs = Blobs.model_construct(max_blobs=9, base_fee_update_fraction=5007716)
    """The blob limits from Electra until the first entry of `blob_schedule`."""
    blob_schedule: Annotated[Many[BlobFork], Field(max_length=5)] | None = None
    """BPO forks 1 to 5. By default mainnet's first two (15, then 21 blobs) happen at genesis if Fulu does."""

    genesis_gas_limit: GasLimit = 60_000_000
    """200 million by default if Gloas is scheduled."""
    gas_limit: GasLimit | None = None
    """The limit that clients steer towards. By default their own, or 200 million if Gloas is scheduled."""
    gas_limit_schedule: Mapping[Uint64, GasLimit] = Field(default_factory=dict)
    """Epoch to default gas limit, from Gloas on (EIP-8261)."""

    mnemonic: Phrase = Field(default=DEFAULT_MNEMONIC, repr=False)
    """The source of the validators' keys and of the funded accounts. The default is public."""
    keys_per_node: Uint64 = 128
    """Validators of a participant that states no count of its own."""
    validator_count: Positive | None = None
    """Genesis validators from `mnemonic`. By default the participants' total; a larger number leaves keys
    that nobody runs, and a smaller one leaves the last keys for later deposits."""
    validator_balance: Wei = 32 * ETHER
    withdrawal_type: WithdrawalType = "0x00"
    """A BLS key (`0x00`), `withdrawal_address` (`0x01`), or that address with compounding (`0x02`)."""
    withdrawal_address: Address = FIRST_ACCOUNT
    """By default the first account of the default mnemonic."""
    extra_validators: Many[ValidatorGroup] = ()
    """Further genesis validators, which no participant runs."""

    funded_accounts: Annotated[Uint64, Field(le=10_000)] = 21
    """How many accounts of `mnemonic` hold a billion ETH each."""
    prefunded_accounts: Mapping[Address, Wei] = Field(default_factory=dict)
    """Address to balance."""
    preloaded_contracts: Mapping[Address, Contract] = Field(default_factory=dict)
    """Address to contract. One at a system contract's address replaces it."""
    deposit_contract_address: Address = "0x00000000219ab540356cBB839Cbe05303d7705Fa"
    builder_contracts: bool = True
    """Whether genesis holds EIP-8282's builder contracts if Gloas is scheduled."""

    config: Mapping[str, int | str] = Field(default_factory=dict)
    """Other values for known keys of `config.yaml`, as in `{"CHURN_LIMIT_QUOTIENT": 16}`."""
    extra_config: Mapping[str, int | str] = Field(default_factory=dict)
    """Keys to add to `config.yaml`, for clients that know more of them than we do."""

    @property
    def is_public(self) -> bool:
        return self.name != "devnet"

    @property
    def makes_genesis(self) -> bool:
        """Whether the genesis is ours to compute."""
        return not self.is_public and self.genesis_folder is None

    @property
    def slots_per_epoch(self) -> int:
        return spec.PRESETS[self.preset].slots_per_epoch

    @property
    def fork_epochs(self) -> dict[Fork, int]:
        """Every fork's epoch, `NEVER` if it has none. On a public network: the forks in force, as 0."""
        epochs: dict[Fork, int] = {"altair": 0, "bellatrix": 0}
        for earlier, fork in pairwise(FORKS[1:]):
            stated = getattr(self, f"{fork}_fork_epoch")
            at_genesis = epochs[earlier] == 0 and fork not in ("gloas", "heze")
            epochs[fork] = stated if stated is not None else 0 if at_genesis else NEVER
        return epochs

    @property
    def genesis_fork(self) -> Fork:
        return [fork for fork, epoch in self.fork_epochs.items() if epoch == 0][-1]

    @property
    def blob_forks(self) -> tuple[BlobFork, ...]:
        """`blob_schedule`, or its default."""
        if self.blob_schedule is not None:
            return tuple(self.blob_schedule)
        return _MAINNET_BLOB_FORKS if self.starts_with("fulu") else ()

    def starts_with(self, fork: Fork) -> bool:
        """Whether `fork` is in force at genesis."""
        return self.fork_epochs[fork] == 0

    def schedules(self, fork: Fork) -> bool:
        """Whether `fork` ever happens."""
        return self.fork_epochs[fork] != NEVER

    def model_post_init(self, context: Any) -> None:
        """Fill in the defaults that depend on other fields. They still count as unstated."""
        super().model_post_init(context)
        vars(self).update({k: v for k, v in self._implied().items() if k not in self.model_fields_set})

    def _implied(self) -> dict[str, Any]:
        if self.is_public:
            return _PUBLIC[self.name]
        if self.genesis_folder is not None:
            from enclave_sdk.ethereum.genesis.folder import inspect_folder

            return inspect_folder(self.genesis_folder).settings
        implied = {"seconds_per_slot": spec.PRESETS[self.preset].seconds_per_slot}
        if self.schedules("gloas"):
            implied |= {"genesis_gas_limit": 200_000_000, "gas_limit": 200_000_000}
        return implied

    def _problems(self) -> Iterable[Problem]:
        if not self.makes_genesis:
            yield from self._fixed_chain_problems()
            return
        yield from self._fork_problems()
        yield from self._schedule_problems()
        if (self.genesis_time or 0) >= 2**34:
            yield Problem("genesis_time", "This is centuries away.", "Give a Unix time in seconds.")
        yield from self._account_problems()
        yield from _stake_problems("validator_balance", self.validator_balance, least=32 * ETHER)
        yield from spec.config_problems(self.config, self.extra_config)
        for name, public in _PUBLIC.items():
            if self.chain_id == public["chain_id"]:
                yield Problem(
                    "chain_id",
                    f"{self.chain_id} belongs to {name}, where this chain's transactions could be replayed.",
                    f'Choose another id, or set name="{name}" to join that network.',
                )

    def _fixed_chain_problems(self) -> Iterator[Problem]:
        if self.genesis_folder is not None:
            if self.is_public:
                yield Problem("genesis_folder", f"{self.name} has its own genesis.", "Remove one of the two.")
                return
            from enclave_sdk.ethereum.genesis.folder import inspect_folder

            if problems := inspect_folder(self.genesis_folder).problems:
                yield from problems
                return
        source = self.name if self.is_public else "genesis_folder"
        implied, fields = self._implied(), type(self).model_fields
        for field in sorted(self.model_fields_set - _NODE_FIELDS):
            fixed = implied.get(field, fields[field].get_default(call_default_factory=True))
            if str(getattr(self, field)).lower() != str(fixed).lower():
                known = f" at {fixed}" if field in implied else ""
                yield Problem(field, f"This is fixed{known} by {source}.", "Remove it.")

    def _fork_problems(self) -> Iterator[Problem]:
        for (earlier, start), (fork, epoch) in pairwise(self.fork_epochs.items()):
            if epoch < start:
                when = "never happens" if start == NEVER else f"is at epoch {start}"
                yield Problem(
                    f"{fork}_fork_epoch",
                    f"{fork.title()} is at epoch {epoch}, but {earlier.title()}, which comes first, {when}.",
                    f"Set {earlier}_fork_epoch to {epoch} or less, or schedule {fork.title()} after it.",
                )
            if 2**32 <= epoch < NEVER:
                yield Problem(
                    f"{fork}_fork_epoch", f"Epoch {epoch} is out of reach.", f"For never, use {NEVER}."
                )
        if self.starts_with("heze"):
            yield Problem(
                "heze_fork_epoch",
                "A genesis at Heze is not supported.",
                "Schedule Heze at epoch 1 or later, or give a genesis_folder.",
            )

    def _schedule_problems(self) -> Iterator[Problem]:
        forks = self.fork_epochs
        earlier, start = "Fulu", forks["fulu"]
        for number, blob_fork in enumerate(self.blob_forks):
            if blob_fork.epoch < start:
                yield _too_early(f"blob_schedule[{number}].epoch", blob_fork.epoch, earlier, start)
            else:
                earlier, start = "the entry before it", blob_fork.epoch
        if self.schedules("gloas"):
            epochs = [blob_fork.epoch for blob_fork in self.blob_forks]
            last = forks["heze" if self.schedules("heze") else "gloas"]
            before = sum(epoch <= forks["gloas"] for epoch in epochs)
            if len(epochs) - min(before, 2) > 3 or any(epoch < last for epoch in epochs[min(before, 2) :]):
                yield Problem(
                    "blob_schedule",
                    "Geth would refuse this order of forks.",
                    f"Keep at most two entries up to Gloas, and at most three more, from epoch {last} on.",
                )
        for epoch in self.gas_limit_schedule:
            if epoch < forks["gloas"]:
                yield _too_early("gas_limit_schedule", epoch, "Gloas", forks["gloas"])

    def _account_problems(self) -> Iterator[Problem]:
        for field in ("prefunded_accounts", "preloaded_contracts"):
            for address, count in Counter(address.lower() for address in getattr(self, field)).items():
                if count > 1:
                    yield Problem(
                        field, f"{address} is listed {count} times, in different case.", "Keep one."
                    )
        funded = {address.lower(): balance for address, balance in self.prefunded_accounts.items()}
        for address, contract in self.preloaded_contracts.items():
            if contract.balance and funded.get(address.lower(), contract.balance) != contract.balance:
                yield Problem(
                    "preloaded_contracts",
                    f"{address} has another balance in prefunded_accounts.",
                    "Keep one.",
                )


_MAINNET_BLOB_FORKS = tuple(BlobFork.model_construct(epoch=0, max_blobs=blobs) for blobs in (15, 21))


def _too_early(field: str, epoch: int, earlier: str, start: int) -> Problem:
    if start == NEVER:
        return Problem(
            field, f"This needs {earlier}, which never happens.", f"Schedule {earlier}, or remove it."
        )
    return Problem(field, f"Epoch {epoch} precedes {earlier}.", f"Move it to epoch {start} or later.")


def _stake_problems(field: str, wei: int, least: int) -> Iterator[Problem]:
    if wei < least or wei % GWEI or wei // GWEI >= 2**64:
        yield Problem(
            field,
            f"{wei} wei is not a stake that a validator can start with.",
            f'Give a whole number of gwei, {least // GWEI} or more, such as 32 * ETHER or "32ETH".',
        )
