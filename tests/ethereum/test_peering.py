"""The init step that finds peers, run by a real shell against a server on loopback."""

import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from enclave_sdk.ethereum import Consensus, Devnet, Network, Participant
from enclave_sdk.ethereum.peering import patience
from enclave_sdk.model import Context


class Peers(BaseHTTPRequestHandler):
    """Gives each of the server's `records` in turn; None is a node that is not there."""

    def do_GET(self):
        if self.path.endswith("syncing"):
            self.answer({"data": {"head_slot": str(self.server.head)}})
        else:
            self.answer((record := next(self.server.records, None)) and {"data": {"enr": record}})

    def do_POST(self):
        assert json.loads(self.rfile.read(int(self.headers["Content-Length"])))["method"] == "admin_nodeInfo"
        record = next(self.server.records, None)
        self.answer(record and {"result": {"enode": "enode://ab@10.0.0.1:30303", "enr": record}})

    def answer(self, body):
        self.send_response(200 if body else 503)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def start(tmp_path):
    """Runs a client's step and then its launcher, and returns the flags that the launcher adds."""
    server = HTTPServer(("127.0.0.1", 0), Peers)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    (tmp_path / "jwt").write_text("secret")

    def run(role, participant, records, head=0, age=-60, wait=0):
        server.records, server.head = iter(records), head
        network = Network(genesis_time=int(time.time()) - age)
        devnet = Devnet(name="net", participants=[participant], network=network)
        service = devnet.expand(Context(seed=b"")).enclave.pairs[0].members[role == "cl"]

        def local(word):
            word = word.replace("/peers/", f"{tmp_path}/").replace("/jwt/jwtsecret", f"{tmp_path}/jwt")
            return f"http://127.0.0.1:{server.server_port}" if word.startswith("http://") else word

        step = service.init[-1]
        command = [local(word).replace("sleep 2", ":") for word in (*step.command, str(wait), *step.args[1:])]
        subprocess.run(command, check=True, timeout=60, env={"PATH": "/usr/bin:/bin"})
        launcher = [*map(local, service.command[:3]), "printf", r"%s\n", "a *"]
        own, *added = subprocess.check_output(launcher, text=True).splitlines()
        assert own == "a *"
        return added

    yield run
    server.shutdown()
    server.server_close()


def test_distinct_peers_become_one_flag(start):
    assert start("cl", Participant(), ["enr:-a", "enr:-b"] * 6) == ["--boot-nodes=enr:-a,enr:-b"]


def test_some_clients_get_the_flag_once_for_each_peer(start):
    added = start("cl", Participant(cl="prysm"), ["enr:-a", "enr:-b"] * 6)
    assert added == ["--bootstrap-node=enr:-a", "--bootstrap-node=enr:-b"]


def test_with_nobody_there_it_starts_alone(start):
    assert start("cl", Participant(), []) == []


def test_it_waits_for_a_late_peer_and_forgets_one_that_was_shutting_down(start):
    records = ["enr:-going", None, None, None, *["enr:-new"] * 12]
    assert start("cl", Participant(), records, wait=30) == ["--boot-nodes=enr:-new"]


def test_a_shared_pod_waits_only_once(start):
    assert start("el", Participant(), []) == start("cl", Participant(), [], wait=3600) == []


def test_a_users_bootnodes_join_those_found(start):
    participant = Participant(cl=Consensus("lighthouse", args=["--boot-nodes", "enr:-x,enr:-y"]))
    assert start("cl", participant, ["enr:-a"] * 12) == ["--boot-nodes=enr:-x,enr:-y,enr:-a"]


def test_an_answer_that_is_no_record_adds_no_flag(start):
    assert start("cl", Participant(), ["enr:-a --other=1"] * 12) == []


def test_an_execution_client_has_its_own_key_at_every_start(start, tmp_path):
    keys = []
    for number in (1, 2, 1):
        assert start("el", Participant(number=number), ["enr:-a"] * 12) == ["--bootnodes=enr:-a"]
        keys.append(bytes.fromhex((tmp_path / "key").read_text()))
    assert keys[0] == keys[2] != keys[1] and len(keys[0]) == 32


@pytest.mark.parametrize(
    ("age", "head", "tolerance"),
    [(-60, 0, None), (150, 0, 276), (12_000, 998, None), (12_000, 900, 1256), (12_006, 0, 1264)],
)
def test_only_a_chain_that_is_or_will_be_silent_is_resumed(start, age, head, tolerance):
    _, *more = start("cl", Participant(cl="lodestar"), ["enr:-a"] * 12, head=head, age=age)
    assert more == ([f"--sync.slotImportTolerance={tolerance}"] if tolerance else [])


def test_waits_are_bounded_and_neighbours_never_give_up_together():
    waits = [patience(number) for number in range(1, 10_001)]
    assert waits[0] <= 2 and waits[:20] == sorted(set(waits[:20])) and max(waits) <= 21 * 60
    assert all(len(set(waits[first : first + 10])) == 10 for first in range(100))
