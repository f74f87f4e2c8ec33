"""What an edit to a running devnet touches, and what it must leave alone."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enclave_sdk.ethereum import Consensus, Devnet, Execution, Network, Participant
from enclave_sdk.ethereum.lineup import line_up
from enclave_sdk.ethereum.memory import Memory
from enclave_sdk.model import Context, EnclaveError
from enclave_sdk.render import Identity, render

SEED = b"s" * 32
GETH, RETH, BESU = Participant(), Participant(el="reth", cl="teku"), Participant(el="besu", cl="prysm")


class Run:
    def __init__(self, participants, memory=None, now=1_800_000_000, has_storage=True, **fields):
        context = Context(seed=SEED, memory=memory or {}, now=now, has_storage=has_storage)
        self.expansion = Devnet(name="net", participants=participants, **fields).expand(context)
        self.memory, self.now = json.loads(json.dumps(self.expansion.memory)), now
        rendering = render(self.expansion.enclave, Identity("net", "net", "id", SEED), make_files=False)
        self.pods = {workload.name: workload.template for workload in rendering.workloads}
        self.sets = {workload.name: workload.manifest for workload in rendering.workloads}
        self.claims = {
            o["metadata"]["name"] for o in rendering.supporting if o["kind"] == "PersistentVolumeClaim"
        }
        self.keys = {seat.number: seat.keys for seat in Memory.load(self.memory).seats}
        self.notices = " ".join(self.expansion.notices)

    def then(self, participants, **fields):
        after = Run(participants, self.memory, self.now + 3600, **fields)
        after.touched = {name for name, pod in self.pods.items() if after.pods.get(name) != pod}
        after.added = after.pods.keys() - self.pods.keys()
        return after


def times(participant, count):
    return participant.replace(count=count)


def test_a_second_run_changes_nothing():
    first = Run([times(GETH, 2), RETH])
    second = first.then([times(GETH, 2), RETH])
    assert (second.pods, second.claims, second.memory) == (first.pods, first.claims, first.memory)
    assert second.expansion.outputs["genesis_time"] == "1800000120"
    assert not second.expansion.losses and not second.notices


@pytest.mark.parametrize(("before", "after"), [(1, 2), (9, 12), (99, 100)])
def test_growth_touches_no_pair_and_newcomers_get_no_validators(before, after):
    grown = Run([times(GETH, before)]).then([times(GETH, after)])
    numbers = range(before + 1, after + 1)
    assert not grown.touched and not grown.expansion.losses
    assert grown.added == {
        name for n in numbers for name in (f"el-{n}-geth-lighthouse", f"cl-{n}-lighthouse-geth")
    }
    assert "No genesis validators for pair" in grown.notices


def test_raising_the_first_count_numbers_the_newcomer_last():
    grown = Run([GETH, RETH, GETH]).then([times(GETH, 2), RETH, GETH])
    assert not grown.touched
    assert list(grown.keys) == [1, 4, 2, 3]


def test_removing_a_middle_pair_leaves_the_rest_and_its_number_is_not_used_again():
    shrunk = Run([GETH, RETH, BESU, GETH]).then([GETH, BESU, GETH])
    assert shrunk.touched == {"el-2-reth-teku", "cl-2-teku-reth"}
    assert "leaves 384 of 512." in shrunk.notices and "too few" not in shrunk.notices
    again = shrunk.then([GETH, RETH, BESU, GETH])
    assert again.added == {"el-5-reth-teku", "cl-5-teku-reth"} and not again.keys[5]


def test_removing_too_many_validators_is_said():
    assert "too few to finalize" in Run([GETH, RETH]).then([GETH]).notices


def test_a_number_says_which_of_alike_pairs_goes():
    shrunk = Run([times(GETH, 5)]).then([times(GETH, 2), Participant(count=2, number=4)])
    assert {name.split("-")[1] for name in shrunk.touched} == {"3"} and not shrunk.added


def test_reordering_changes_nothing():
    moved = Run([GETH, times(RETH, 2), BESU]).then([BESU, GETH, times(RETH, 2)])
    assert not moved.touched and not moved.added


@pytest.mark.parametrize("change", [{"image": "lighthouse:dev"}, {"args": ["--target-peers=3"]}])
def test_editing_the_third_of_four_alike_pairs_restarts_only_it(change):
    first = Run([times(GETH, 4)])
    edited = first.then([times(GETH, 2), Participant(cl=Consensus("lighthouse", **change)), GETH])
    # The validator client runs from the same image.
    assert edited.touched == {
        "cl-3-lighthouse-geth",
        *(["vc-3-geth-lighthouse"] if "image" in change else []),
    }
    assert edited.claims == first.claims and edited.keys == first.keys


def test_a_swap_keeps_the_number_the_keys_and_the_partners_volumes():
    first = Run([times(GETH, 3)])
    swapped = first.then([GETH, Participant(el="reth"), GETH])
    assert swapped.added == {"el-2-reth-lighthouse", "cl-2-lighthouse-reth", "vc-2-reth-lighthouse"}
    assert {name.split("-")[1] for name in swapped.touched} == {"2"}
    assert swapped.keys == first.keys
    assert [claim.rsplit("-", 1)[0] for claim in first.claims - swapped.claims] == ["pair-2-el-2-geth"]


def test_a_pair_removed_here_and_another_added_there_is_no_swap():
    assert Run([GETH, RETH, BESU]).then([GETH, BESU, Participant(el="erigon")]).keys[4] == range(0)


@pytest.mark.parametrize(
    "change",
    [
        {"participants": [Participant(validator_count=200), RETH]},
        {"network": Network(chain_id=7)},
        {"network": Network(keys_per_node=256)},
        {"network": Network(genesis_time=1_900_000_000)},
    ],
)
def test_a_new_genesis_needs_consent_and_meets_no_old_volume(change):
    first = Run([GETH, RETH])
    anew = first.then(**{"participants": [GETH, RETH]} | change)
    assert [loss.name for loss in anew.expansion.losses] == ["chain"]
    assert anew.claims.isdisjoint(first.claims)
    assert anew.touched == first.pods.keys()
    assert not anew.then(**{"participants": [GETH, RETH]} | change).expansion.losses


@pytest.mark.parametrize("network", [Network(genesis_delay=600), Network(gas_limit=90_000_000)])
def test_settings_outside_the_genesis_keep_the_chain(network):
    assert not Run([GETH]).then([GETH], network=network).expansion.losses


def test_validators_can_be_switched_off_and_on_again():
    first = Run([times(GETH, 4)])
    off = first.then([times(GETH, 3), Participant(validator_count=0)])
    assert off.touched == {"vc-4-geth-lighthouse", "cl-4-lighthouse-geth"} and not off.expansion.losses
    assert off.then([times(GETH, 4)]).pods == first.pods


def shared_names(run, name):
    return {label for label in run.pods[name]["metadata"]["labels"] if "peers" in label}


def test_a_layer_that_restarts_as_a_whole_does_not_ask_the_pods_that_are_going():
    first, newer = Run([times(GETH, 3)]), Participant(el=Execution("geth", image="geth:next"))
    partly = first.then([GETH, times(newer, 2)])
    assert shared_names(partly, "el-2-geth-lighthouse") == shared_names(first, "el-2-geth-lighthouse")
    assert partly.then([times(newer, 3)]).touched == {"el-1-geth-lighthouse"}
    wholly = first.then([times(newer, 3)])
    assert shared_names(wholly, "el-2-geth-lighthouse") != shared_names(first, "el-2-geth-lighthouse")
    assert all(name.startswith("el-") for name in wholly.touched)


def replicated(run):
    return {name for name, each in run.sets.items() if "annotations" in each["metadata"]}


def test_volumes_are_used_where_there_is_storage_and_that_choice_stays():
    stored, bare = Run([GETH]), Run([GETH], has_storage=False)
    assert len(stored.claims) == 3 and not replicated(stored)
    assert not bare.claims and replicated(bare) == {"cl-1-lighthouse-geth"} and "no volume" in bare.notices
    assert not bare.then([GETH]).claims
    assert stored.then([GETH], has_storage=False).claims == stored.claims
    assert Run([GETH], has_storage=False, storage_class="fast").claims


def test_a_chain_that_only_lodestar_holds_is_lost_by_a_full_stop():
    lodestar = Participant(cl="lodestar")
    alone = Run([lodestar])
    assert replicated(alone) == {"cl-1-lodestar-geth"} and "stop at once" in alone.notices
    mixed = alone.then([lodestar, GETH])
    assert not replicated(mixed) and not mixed.touched


def test_the_first_releases_memory_still_opens_and_keeps_its_chain():
    memory = json.loads(Path(__file__).with_name("devnet-memory-v1.json").read_text())
    run = Run([times(GETH, 2), RETH], memory, now=2_000_000_000)
    assert run.memory == memory and not run.expansion.losses


def test_a_later_releases_memory_is_refused():
    with pytest.raises(EnclaveError, match="Upgrade enclave-sdk"):
        Run([GETH], Run([GETH]).memory | {"version": 2})


def test_the_memory_of_ten_thousand_pairs_is_small():
    memory = line_up([times(GETH, 10_000)], Network(), Context(seed=SEED), None, "info").memory
    assert len(json.dumps(memory.dump())) < 400_000


KINDS = [
    GETH,
    RETH,
    BESU,
    Participant(el=Execution("geth", image="geth:next")),
    Participant(validator_count=0),
]
listings = st.lists(st.builds(times, st.sampled_from(KINDS), st.integers(1, 3)), min_size=1, max_size=5)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(listings, min_size=2, max_size=5))
def test_no_edit_moves_a_key_or_gives_it_out_twice(history):
    memory, keys_of, gone, present = {}, {}, set(), set()
    for participants in history:
        lineup = line_up(participants, Network(), Context(seed=SEED, memory=memory, now=1), None, "info")
        seats, memory = lineup.memory.seats, lineup.memory.dump()
        numbers, keys = [seat.number for seat in seats], [key for seat in seats for key in seat.keys]
        assert not lineup.losses
        assert len(set(numbers)) == len(numbers) and len(set(keys)) == len(keys)
        assert all(keys_of.setdefault(seat.number, seat.keys) == seat.keys for seat in seats)
        assert gone.isdisjoint(numbers)
        gone, present = gone | present.difference(numbers), set(numbers)
        again = line_up(participants, Network(), Context(seed=SEED, memory=memory, now=2), None, "info")
        assert again.memory.dump() == memory
