"""Devnets that could not work, found before anything is made."""

from collections import Counter
from collections.abc import Iterator, Sequence

from enclave_sdk.ethereum.clients.definition import uses
from enclave_sdk.ethereum.network import Network
from enclave_sdk.ethereum.participant import Participant
from enclave_sdk.ethereum.workload import COLUMNS, custody
from enclave_sdk.model import Problem
from enclave_sdk.model.pair import MAX_PAIRS


def listing_problems(participants: Sequence[Participant], network: Network) -> Iterator[Problem]:
    """Mistakes that do not depend on what is running."""
    pairs = sum(each.count for each in participants)
    if not pairs:
        yield Problem("participants", "There are none.", "Add a Participant with a count of 1 or more.")
    elif pairs > MAX_PAIRS:
        yield Problem("participants", f"{pairs} pairs are past the limit of {MAX_PAIRS}.", "Run fewer.")
        return
    numbers = Counter(
        each.number + copy for each in participants if each.number for copy in range(each.count)
    )
    if twice := [number for number, times in numbers.items() if times > 1]:
        yield Problem("participants", f"Two pairs have the number {twice[0]}.", "Change one `number`.")
    for index, participant in enumerate(participants):
        if participant.count:
            for problem in _participant_problems(participant, network, pairs):
                yield problem._replace(field=f"participants[{index}].{problem.field}")


def _participant_problems(participant: Participant, network: Network, pairs: int) -> Iterator[Problem]:
    beacon, seconds = participant.consensus.definition, network.seconds_per_slot
    shortest, longest = beacon.slot_seconds.get(network.preset, (seconds, seconds))
    if not shortest <= seconds <= longest:
        nearest = min(max(seconds, shortest), longest)
        message = f"{beacon.name} cannot run {seconds} s slots under the {network.preset} preset."
        yield Problem("cl", message, f"Set network.seconds_per_slot to {nearest}, or choose another client.")
    if network.is_public and participant.validator_count:
        yield Problem("validator_count", f"{network.name} has no genesis validators of ours.", "Remove it.")
    if participant.checkpoint_sync and not network.checkpoint_sync_url:
        yield Problem("checkpoint_sync", "There is nowhere to sync from.", "Set network.checkpoint_sync_url.")
    if participant.validator and (last := max(participant.validator.beacon_nodes, default=0)) >= pairs:
        yield Problem(
            "vc.beacon_nodes", f"There is no pair at place {last}.", f"Count from 0 to {pairs - 1}."
        )


def key_problems(holders: Sequence[tuple[Participant, int]], network: Network) -> Iterator[Problem]:
    """`holders` has each pair's participant, and how many genesis validators it runs."""
    whole = any(custody(each, keys, network) == COLUMNS for each, keys in holders)
    if network.makes_genesis and network.schedules("fulu") and not whole:
        yield Problem(
            "participants",
            "From Fulu on, one node must keep every data column, and none does.",
            "Set supernode=True on a participant, give one 128 validators, or leave Fulu unscheduled.",
        )


def cautions(participants: Sequence[Participant]) -> Iterator[str]:
    """Settings that are accepted, and cannot do what they say."""
    supernodes = (each.consensus.definition for each in participants if each.supernode)
    for name in dict.fromkeys(beacon.name for beacon in supernodes if not uses(beacon, "supernode")):
        yield f"{name} has no supernode flag, so it keeps only the data columns that its validators need."
