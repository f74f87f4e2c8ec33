"""Real geth and Lodestar on the shipped definitions. The tests share one devnet, and run in order."""

import json
import urllib.request

import pytest
from eth_account import Account

from enclave_sdk.cli import main
from enclave_sdk.ethereum.keys import accounts
from enclave_sdk.ethereum.network import DEFAULT_MNEMONIC
from enclave_sdk.model import Context
from enclave_sdk.model.quantities import to_bytes
from enclave_sdk.sizing import size

pytestmark = pytest.mark.lab

NAME, PAIRS = "finality", (1, 2, 3)
# With no genesis delay, every client starts late. Shorter slots would be missed on a busy machine.
PROGRAM = f"""
from enclave_sdk import deploy
from enclave_sdk.ethereum import NEVER, Devnet, Network, Participant

devnet = Devnet(
    name="{NAME}",
    participants=[Participant(el="geth", cl="lodestar", count=3)],
    network=Network(
        preset="minimal", seconds_per_slot=4, deneb_fork_epoch=NEVER, keys_per_node=16, genesis_delay=0
    ),
)
deploy(devnet)
"""


def fetch(url, body=None):
    request = urllib.request.Request(
        url, body and json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=10) as response:
        return json.load(response)


def rpc(pair, method, *params):
    call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    answer = fetch(f"http://el-{pair}-geth-lodestar.{NAME}:8545", call)
    assert "result" in answer, answer
    return answer["result"]


def beacon(pair, path):
    return fetch(f"http://cl-{pair}-lodestar-geth.{NAME}:4000/eth/v1/{path}")["data"]


def finalized(pair):
    return int(beacon(pair, "beacon/states/head/finality_checkpoints")["finalized"]["epoch"])


def peered():
    return all(
        int(beacon(pair, "node/peer_count")["connected"]) > 0 and int(rpc(pair, "net_peerCount"), 16) > 0
        for pair in PAIRS
    )


def identities():
    return [rpc(pair, "admin_nodeInfo")["id"] for pair in PAIRS]


def send(pair, account, price):
    key = accounts(DEFAULT_MNEMONIC, account + 1)[account]
    transfer = {"chainId": 3151908, "nonce": 0, "to": key.address, "gas": 21000, "gasPrice": price}
    signed = Account.sign_transaction(transfer, key.private_key)
    return rpc(pair, "eth_sendRawTransaction", signed.raw_transaction.to_0x_hex())


def pods(lab):
    return {pod["metadata"]["name"]: pod for pod in lab.get("pods", "-n", NAME)["items"]}


@pytest.fixture(scope="module", autouse=True)
def devnet(lab, pulumi_tools, tmp_path_factory):
    program = tmp_path_factory.mktemp("devnet") / "devnet.py"
    program.write_text(PROGRAM)
    try:
        assert main(["up", str(program), "--yes"]) == 0
        yield program
    finally:
        print(
            lab.kubectl("logs", "-n", NAME, "-l", "ethereum/role", "--prefix", "--tail=15", "--ignore-errors")
        )
        main(["down", NAME, "--yes"])


def test_pairs_are_whole_on_two_nodes_and_find_each_other(lab):
    places = {
        (pod["metadata"]["labels"]["enclave-sdk/pair"], pod["spec"]["nodeName"]) for pod in pods(lab).values()
    }
    assert len(places) == len(PAIRS)
    assert len({node for _, node in places}) == 2
    lab.eventually(peered, 120)


def test_the_chain_finalizes_after_a_late_start(lab):
    lab.eventually(lambda: all(finalized(pair) > 0 for pair in PAIRS), 360)


def test_a_transaction_sent_to_one_pair_is_seen_on_another(lab):
    mined = send(2, account=1, price=10**10)
    assert lab.eventually(lambda: rpc(3, "eth_getTransactionReceipt", mined))["status"] == "0x1"


def test_execution_clients_pass_transactions_on_themselves(lab):
    # The base fee never falls this low, so no block can be what carries it.
    waiting = send(2, account=2, price=2)
    for pair in (1, 3):
        seen = lab.eventually(lambda pair=pair: rpc(pair, "eth_getTransactionByHash", waiting))
        assert seen["blockNumber"] is None


def test_clients_use_less_than_their_profiles_ask_for(lab):
    program = {}
    exec(PROGRAM.replace("deploy(devnet)", ""), program)
    blueprint = program["devnet"]
    usage = lab.usage(NAME)
    for pair in blueprint.expand(Context(seed=b"")).enclave.pairs:
        for service in pair.members:
            used, asked = usage[f"{service.name}-0", service.name], size(service).requests
            millicores, memory = used["cpu"]["usageNanoCores"] // 10**6, used["memory"]["workingSetBytes"]
            print(f"{service.name}: {millicores}m and {memory >> 20}Mi of {asked}")
            assert memory < to_bytes(asked["memory"])


def test_it_finalizes_again_after_the_first_pair_is_deleted(lab):
    before, old = identities(), pods(lab)
    lab.kubectl("delete", "pods", "-n", NAME, "-l", "enclave-sdk/pair=pair-1")
    epoch = int(beacon(2, "beacon/headers/head")["header"]["message"]["slot"]) // 8
    lab.eventually(peered, 180)
    lab.eventually(lambda: all(finalized(pair) > epoch for pair in PAIRS), 360)
    assert identities() == before
    replaced = {
        name for name, pod in pods(lab).items() if pod["metadata"]["uid"] != old[name]["metadata"]["uid"]
    }
    assert replaced == {"el-1-geth-lodestar-0", "cl-1-lodestar-geth-0", "vc-1-geth-lodestar-0"}


def test_a_newcomer_catches_up_and_restarts_nobody(lab, devnet):
    old, epoch = pods(lab), finalized(1)
    devnet.write_text(PROGRAM.replace("count=3", "count=4"))
    assert main(["up", str(devnet), "--yes"]) == 0
    lab.eventually(lambda: finalized(4) >= epoch and int(rpc(4, "eth_blockNumber"), 16) > 0, 180)
    now = pods(lab)
    assert now.keys() - old.keys() == {"el-4-geth-lodestar-0", "cl-4-lodestar-geth-0"}
    assert all(now[name]["metadata"]["uid"] == pod["metadata"]["uid"] for name, pod in old.items())


def test_after_all_pods_are_deleted_at_once_peers_and_data_return(lab):
    """Lodestar forgets its unfinalized blocks, so this chain cannot go on: the plan says so beforehand."""
    before, old, block = identities(), pods(lab), rpc(1, "eth_getBlockByNumber", "finalized", False)
    lab.kubectl("delete", "pods", "-n", NAME, "--all")
    lab.eventually(peered, 240)
    assert all(pod["status"]["podIP"] != old[name]["status"]["podIP"] for name, pod in pods(lab).items())
    assert identities() == before
    assert rpc(3, "eth_getBlockByNumber", block["number"], False)["hash"] == block["hash"]
    # The slashing database is still there, and refuses votes that would contradict the forgotten ones.
    lab.eventually(lambda: "NEW_SURROUND" in lab.kubectl("logs", "-n", NAME, "vc-2-geth-lodestar-0"), 120)
