"""`network_params`."""

from collections.abc import Iterator
from decimal import Decimal

from enclave_sdk.ethereum import spec
from enclave_sdk.ethereum.args.given import Given, Report
from enclave_sdk.ethereum.args.keys import CONFIG_KEYS, EXTRA_CONFIG_DEFAULTS, OWN_GENESIS
from enclave_sdk.ethereum.network import (
    FORKS,
    GWEI,
    NEVER,
    PUBLIC_NETWORKS,
    BlobFork,
    Blobs,
    Contract,
    Network,
    ValidatorGroup,
)

_RENAMED = {
    "chain_id": "network_id",
    "genesis_delay": "genesis_delay",
    "genesis_time": "genesis_time",
    "keys_per_node": "num_validator_keys_per_node",
    "validator_count": "preregistered_validator_count",
    "withdrawal_type": "withdrawal_type",
    "withdrawal_address": "withdrawal_address",
    "deposit_contract_address": "deposit_contract_address",
    "builder_contracts": "deploy_eip8282_contracts",
}
# ethereum-package's maximum, target and fee fraction for Electra, then for each blob fork.
_BLOBS = ((9, 6, 5007716), (15, 10, 8346193), (21, 14, 11684671), (33, 22, 0), (48, 32, 0), (72, 48, 0))
_STATUSES = {"0": "active", "1": "slashed", "2": "exited"}


def network_name(params: Given, report: Report) -> Given:
    name = params["network"]
    if name.value in (None, "kurtosis"):
        return name.meaning(None)
    if name.value in PUBLIC_NETWORKS:
        return name
    remedy = f"Choose from: kurtosis, {', '.join(PUBLIC_NETWORKS)}. Or: {OWN_GENESIS}"
    report.problem(name, f"{name.value} is not supported.", remedy)
    return Given(name.path, name.line, wrong=True)


def read_network(file: Given, name: Given, checkpoint_url: Given, report: Report) -> Given:
    """What only repeats a default is left unstated, so that a public network does not object to it."""
    params = file["network_params"]
    preset = spec.PRESETS[params.get("preset", "mainnet")]
    forks, epochs = _forks(params)
    gloas_gas = 200_000_000 if epochs["gloas"] != NEVER else None
    if params.get("slots_per_epoch", preset.slots_per_epoch) != preset.slots_per_epoch:
        message = f"The preset fixes this at {preset.slots_per_epoch}."
        report.problem(params["slots_per_epoch"], message, "Remove it. `preset: minimal` gives 8.")
    electra = (
        f"{key}_electra"
        for key in ("max_blobs_per_block", "target_blobs_per_block", "base_fee_update_fraction")
    )
    fields = {
        "name": name,
        "checkpoint_sync_url": checkpoint_url,
        "preset": params["preset"],
        "seconds_per_slot": _unless(
            _slot_seconds(params, preset.seconds_per_slot, report), preset.seconds_per_slot
        ),
        **{field: params[key] for field, key in _RENAMED.items()},
        **forks,
        "electra_blobs": _electra_blobs(params, [params[key] for key in electra], report),
        "blob_schedule": _blob_schedule(params, epochs["fulu"], report),
        "genesis_gas_limit": _unless(params["genesis_gaslimit"], gloas_gas or 60_000_000),
        "gas_limit": _unless(params["gas_limit"].map(lambda gas: gas or None), gloas_gas),
        "gas_limit_schedule": _gas_schedule(params["gas_limit_schedule"], report),
        "mnemonic": params["preregistered_validator_keys_mnemonic"].map(
            lambda words: " ".join(words.split())
        ),
        "validator_balance": _unless(params["validator_balance"], 32).map(lambda eth: f"{Decimal(eth):f}ETH"),
        "extra_validators": _validator_groups(params["additional_mnemonics"], report),
        "prefunded_accounts": _balances(params["prefunded_accounts"]),
        "preloaded_contracts": _contracts(params["additional_preloaded_contracts"], report),
        "config": _mapping(params, dict(_config(file, {**spec.CONFIG, **preset.config}, report))),
        "extra_config": _mapping(
            params, {key.upper(): _unless(params[key], usual) for key, usual in EXTRA_CONFIG_DEFAULTS.items()}
        ),
    }
    # These defaults depend on other fields, so a value that equals the usual default may still be needed.
    insist = {
        key: fields[key].value for key in ("seconds_per_slot", "genesis_gas_limit") if fields[key].value
    }
    if gloas_gas and params.get("gas_limit") == 0:
        insist["gas_limit"] = None
    return report.make(Network, params, insist, **fields)


def _unless(given: Given, default: object) -> Given:
    return given.meaning(None) if given.value == default else given


def _mapping(place: Given, parts: dict[str, Given]) -> Given:
    values = {key: part.value for key, part in parts.items() if part.value is not None}
    return Given(place.path, place.line, values, parts)


def _forks(params: Given) -> tuple[dict[str, Given], dict[str, int]]:
    """The fields to state, and every fork's epoch."""
    fields, before = {}, 0
    epochs: dict[str, int] = {}
    for fork in FORKS[2:]:
        key, implied = f"{fork}_fork_epoch", NEVER if before or fork in ("gloas", "heze") else 0
        fields[key] = _unless(params[key], implied)
        epochs[fork] = before = params.get(key, implied)
    return fields, epochs


def _slot_seconds(params: Given, default: int, report: Report) -> Given:
    """If only one of the two keys differs from its default, that one counts."""
    seconds, millis = params["seconds_per_slot"], params["slot_duration_ms"]
    if millis.value in (None, default * 1000):
        return seconds
    if millis.value % 1000:
        report.problem(millis, "A slot must last whole seconds.", "Give a multiple of 1000.")
        return seconds
    if seconds.value not in (None, default, millis.value // 1000):
        report.problem(
            millis, f"It disagrees with seconds_per_slot, {seconds.value}.", "Keep one of the two."
        )
    return millis.meaning(millis.value // 1000)


def _blob_limits(stated: list[Given], defaults: tuple[int, int, int]) -> dict[str, Given]:
    most, target, fraction = (
        given.meaning(default if given.value is None else given.value)
        for given, default in zip(stated, defaults, strict=True)
    )
    most.value = most.value or (3 * target.value + 1) // 2
    derived = Blobs.model_construct(max_blobs=min(most.value, 2**32))
    return {
        "max_blobs": most,
        "target_blobs": _unless(_unless(target, 0), derived.target),
        "base_fee_update_fraction": _unless(_unless(fraction, 0), derived.update_fraction),
    }


def _electra_blobs(params: Given, stated: list[Given], report: Report) -> Given:
    if all(given.value in (None, default) for given, default in zip(stated, _BLOBS[0], strict=True)):
        return params.meaning(None)
    return report.make(Blobs, stated[0], **_blob_limits(stated, _BLOBS[0]))


def _blob_schedule(params: Given, fulu: int, report: Report) -> Given:
    """With Fulu at genesis the first two happen unasked. None happens before the one before it."""
    entries, before = [], 0
    for number, defaults in enumerate(_BLOBS[1:], 1):
        stated = params[f"bpo_{number}_epoch"]
        limits = [
            params[f"bpo_{number}_{key}"] for key in ("max_blobs", "target_blobs", "base_fee_update_fraction")
        ]
        epoch = (0 if number <= 2 and not fulu else NEVER) if stated.value is None else stated.value
        if stated.value and before == NEVER != epoch:
            remedy = f"Set bpo_{number - 1}_epoch too, or remove this."
            report.problem(stated, f"Blob fork {number - 1}, which comes first, never happens.", remedy)
        elif stated.value and epoch < before:
            report.notice(stated, f"It is moved to epoch {before}, where the blob fork before it is.")
        if (before := max(epoch, before)) != NEVER:
            fork = report.make(
                BlobFork, stated, epoch=stated.meaning(before), **_blob_limits(limits, defaults)
            )
            entries.append(fork)
        elif changed := [
            each for each, usual in zip(limits, defaults, strict=True) if each.value not in (None, 0, usual)
        ]:
            report.notice(changed[0], f"It has no effect without bpo_{number}_epoch.")
    schedule = (entries[-1] if entries else params).holding(entries)
    usual = () if fulu else tuple(BlobFork.model_construct(epoch=0, max_blobs=most) for most in (15, 21))
    return _unless(schedule, usual)


def _gas_schedule(listed: Given, report: Report) -> Given:
    limits: dict[int, int] = {}
    for entry in listed.items():
        epoch, limit = entry.get("epoch"), entry.get("gas_limit")
        if epoch is None or limit is None:
            report.problem(entry, "This entry is incomplete.", "Give both epoch and gas_limit.")
        elif limits.setdefault(epoch, limit) != limit:
            report.problem(entry, f"Epoch {epoch} is listed twice.", "Keep one.")
    return Given(listed.path, listed.line, limits)


def _validator_groups(listed: Given, report: Report) -> Given:
    return listed.holding(
        report.make(
            ValidatorGroup,
            entry,
            mnemonic=entry["mnemonic"],
            count=entry["count"],
            start=entry["start"],
            balance=entry["balance"].map(lambda gwei: gwei * GWEI),
            withdrawal_type=entry["wd_prefix"],
            withdrawal_address=entry["wd_address"],
            status=entry["status"].map(_STATUSES.get),
        )
        for entry in listed.items()
    )


def _balances(accounts: Given) -> Given:
    return _mapping(
        accounts,
        {
            address: entry.meaning(entry.value if isinstance(entry.value, str) else entry.get("balance", 0))
            for address, entry in accounts.parts.items()
        },
    )


def _contracts(accounts: Given, report: Report) -> Given:
    fields = ("code", "storage", "balance", "nonce")
    return _mapping(
        accounts,
        {
            address: report.make(Contract, entry, **{field: entry[field] for field in fields})
            for address, entry in accounts.parts.items()
        },
    )


def _config(file: Given, defaults: dict[str, int | str], report: Report) -> Iterator[tuple[str, Given]]:
    for key in CONFIG_KEYS:
        yield key.upper(), _unless(file["network_params"][key], defaults[key.upper()])
    for key, given in file["ethereum_genesis_generator_params"]["extra_env"].parts.items():
        if key in defaults:
            yield key, given
        else:
            report.problem(
                given, "This is not supported.", f"Only keys of config.yaml are. Or: {OWN_GENESIS}"
            )
