"""The tools that are busybox scripts, beside real geth and Lodestar."""

import io
import json
import tarfile
import urllib.request

import pytest

from enclave_sdk import down, up
from enclave_sdk.ethereum import NEVER, Devnet, FileServer, Network, Participant, Tool, clients
from enclave_sdk.ethereum.tools.builder import builder_peers

pytestmark = pytest.mark.lab

NAME = "tools"


class Builder(Tool):
    """geth in the builder's place: started with no shell, and so with no bootnode."""

    def participants(self, network):
        el = clients.EXECUTION["geth"].replace(has_shell=False)
        return [Participant(el=el, cl="lodestar", validator_count=0)]

    def services(self, chain):
        return [builder_peers(chain.nodes[-1], chain)]


def get(path):
    with urllib.request.urlopen(f"http://nginx.{NAME}:8080/{path}", timeout=10) as response:
        return response.read()


def rpc(pair, method):
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": []}).encode()
    url = f"http://el-{pair}-geth-lodestar.{NAME}:8545"
    with urllib.request.urlopen(
        urllib.request.Request(url, call, {"Content-Type": "application/json"})
    ) as answer:
        return json.load(answer)["result"]


@pytest.fixture(scope="module", autouse=True)
def devnet(lab, pulumi_tools):
    network = Network(
        preset="minimal", seconds_per_slot=2, deneb_fork_epoch=NEVER, keys_per_node=32, genesis_delay=0
    )
    participants = [Participant(el="geth", cl="lodestar")]
    try:
        up(
            Devnet(
                name=NAME,
                participants=participants,
                network=network,
                tools=[FileServer(), Builder()],
                scale=0.3,
            )
        )
        yield
    finally:
        down(NAME)


def test_the_file_server_has_the_genesis_and_current_bootnodes(lab):
    assert json.loads(get("genesis.json"))["config"]["chainId"] == 3151908
    enodes = {rpc(pair, "admin_nodeInfo")["enode"] for pair in (1, 2)}

    def archive():
        with tarfile.open(fileobj=io.BytesIO(get("network-config.tar"))) as tar:
            files = {each.name: tar.extractfile(each).read() for each in tar}
        assert set(files.get("enodes.txt", b"").decode().split()) == enodes
        assert files["bootstrap_nodes.yaml"].count(b"- enr:") == 2
        return files

    assert lab.eventually(archive)["genesis.ssz"] == get("genesis.ssz")
    assert b'<a href="genesis.ssz">' in get("")


def test_a_client_with_no_shell_is_given_its_peers(lab):
    lab.eventually(lambda: any(peer["network"]["static"] for peer in rpc(2, "admin_peers")), 90)
