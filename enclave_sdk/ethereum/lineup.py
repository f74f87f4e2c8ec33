"""From the listed participants and what was remembered to this run's numbers, keys and genesis."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import count

from pydantic import BaseModel

from enclave_sdk.ethereum.genesis import genesis_identity
from enclave_sdk.ethereum.memory import Memory, Wave
from enclave_sdk.ethereum.network import Network
from enclave_sdk.ethereum.participant import Participant
from enclave_sdk.ethereum.roster import Seat, Wish, match
from enclave_sdk.model import Context, Loss


@dataclass(frozen=True)
class Lineup:
    memory: Memory
    """Its seats are in the order of the participants."""
    losses: Sequence[Loss] = ()
    notices: Sequence[str] = ()


def keys_wanted(participant: Participant, network: Network) -> int:
    if network.is_public:
        return 0
    return network.keys_per_node if participant.validator_count is None else participant.validator_count


def line_up(
    participants: Sequence[Participant],
    network: Network,
    context: Context,
    persistent: bool | None,
    log_level: str,
) -> Lineup:
    old = Memory.load(context.memory)
    wishes = [wish for participant in participants for wish in _wishes(participant)]
    wanted = [keys_wanted(each, network) for each in participants for _ in range(each.count)]
    held = match(wishes, old.seats if old else ())
    numbers = _numbers(wishes, held, old.last_number if old else 0)
    reason = old and _why_new_genesis(old, network, held, wanted)
    if old and not reason:
        ranges = [seat.keys if seat else range(0) for seat in held]
        genesis, genesis_time, validators, founders = (
            old.genesis,
            old.genesis_time,
            old.validators,
            old.founders,
        )
    else:
        ranges, founders = _consecutive(wanted), len(wishes)
        validators = network.validator_count or sum(wanted)
        genesis = genesis_identity(network, validators)
        genesis_time = network.genesis_time or context.now + network.genesis_delay
    if persistent is None:
        persistent = old.persistent if old else context.has_storage
    seats = [
        Seat(number, keys, wish.clients, wish.fingerprint)
        for number, keys, wish in zip(numbers, ranges, wishes, strict=True)
    ]
    waves = {
        role: (old.waves[role] if old else Wave(0, [])).then(variants)
        for role, variants in _variants(participants, network.preset, log_level).items()
    }
    last_number = max(old.last_number if old else 0, *numbers)
    memory = Memory(genesis, genesis_time, validators, persistent, founders, last_number, waves, seats)
    if reason:
        return Lineup(memory, [Loss("chain", f"{reason}, which needs a new genesis and discards the chain.")])
    return Lineup(memory, (), _changes(old, seats, wanted) if old else ())


def _numbers(wishes: Sequence[Wish], held: Sequence[Seat | None], last: int) -> list[int]:
    stated = {wish.number for wish in wishes}
    unused = (number for number in count(last + 1) if number not in stated)
    return [
        seat.number if seat else wish.number or next(unused) for wish, seat in zip(wishes, held, strict=True)
    ]


def _variants(participants: Sequence[Participant], preset: str, log_level: str) -> dict[str, set[str]]:
    """For each layer, digests of settings that cannot change without a restart."""
    variants: dict[str, set[str]] = {"execution": set(), "beacon": set()}
    for participant in participants:
        for process in (participant.execution, participant.consensus):
            if process and participant.count:
                client = process.definition
                image, level = process.image or client.image_for(preset), process.log_level or log_level
                settings = (client.name, image, level, process.args, process.env)
                variants[client.role].add(_digest(_plain(settings)))
    return variants


def _why_new_genesis(
    old: Memory, network: Network, held: Sequence[Seat | None], wanted: Sequence[int]
) -> str:
    if network.genesis_time not in (None, old.genesis_time):
        return "The genesis time changed"
    if genesis_identity(network, network.validator_count or old.validators) != old.genesis:
        return "The network's settings changed"
    for seat, keys in zip(held, wanted, strict=True):
        if seat and seat.keys and keys not in (0, len(seat.keys)):
            return f"Pair {seat.number} would go from {len(seat.keys)} validators to {keys}"
    return ""


def _changes(old: Memory, seats: Sequence[Seat], wanted: Sequence[int]) -> list[str]:
    notices = []
    if keyless := [seat.number for seat, keys in zip(seats, wanted, strict=True) if keys and not seat.keys]:
        notices.append(
            f"No genesis validators for {_pairs(keyless)}: the genesis was made without them. "
            "They follow the chain and run no validator client. validator_count=0 ends this notice."
        )
    before = {seat.number: seat for seat in old.seats}
    if swapped := [s.number for s in seats if s.number in before and before[s.number].clients != s.clients]:
        notices.append(f"Other clients take over the number and keys of {_pairs(swapped)}.")
    running = {seat.number for seat, keys in zip(seats, wanted, strict=True) if keys}
    if idle := [seat for seat in old.seats if seat.keys and seat.number not in running]:
        run = (seat.keys for seat in seats if seat.number in running)
        online = sum(len(range(keys.start, min(keys.stop, old.validators))) for keys in run)
        stalls = " That is too few to finalize." if 3 * online < 2 * old.validators else ""
        notices.append(
            f"Nobody runs the validators of {_pairs([seat.number for seat in idle])}, "
            f"which leaves {online} of {old.validators}.{stalls}"
        )
    return notices


def _pairs(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - 8} more" if len(numbers) > 8 else ""
    return f"pair{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:8]))}{more}"


def _consecutive(counts: Sequence[int]) -> list[range]:
    ranges, start = [], 0
    for keys in counts:
        ranges.append(range(start, start + keys))
        start += keys
    return ranges


def _wishes(participant: Participant) -> list[Wish]:
    processes = (
        participant.execution,
        participant.consensus,
        participant.validator,
        participant.remote_signer,
    )
    clients = " ".join(process.definition.name if process else "-" for process in processes)
    settings = _plain(participant, ignore=("el", "cl", "vc", "signer", "count", "number"))
    described = [clients, settings, *(_plain(process, ignore=("client",)) for process in processes)]
    fingerprint = _digest(described)
    first = participant.number
    return [Wish(clients, fingerprint, first and first + copy) for copy in range(participant.count)]


def _digest(data: object) -> str:
    return sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:8]


def _plain(value: object, ignore: Sequence[str] = ()) -> object:
    """What was stated, as JSON data. Secrets and values that are known later count by their type alone."""
    if isinstance(value, BaseModel):
        return {name: _plain(getattr(value, name)) for name in value.model_fields_set.difference(ignore)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float | None) else type(value).__name__
