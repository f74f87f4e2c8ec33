"""Real geth makes of our genesis.json the block that our beacon state builds on."""

import json
import subprocess
import tarfile

import pytest

from enclave_sdk.ethereum.genesis import genesis_files, ssz
from enclave_sdk.ethereum.network import FORKS, NEVER, BlobFork, Contract, Network
from lab import images

pytestmark = pytest.mark.lab

TIME = 1_700_000_000


@pytest.fixture(scope="module")
def geth(tmp_path_factory):
    [image] = [image for image in images.build() if image.name == "geth"]
    program = tmp_path_factory.mktemp("geth") / "geth"
    with tarfile.open(image.layers[-1]) as layer:
        program.write_bytes(layer.extractfile("./usr/local/bin/geth").read())
    program.chmod(0o755)

    def run(*arguments):
        done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def ask(geth, tmp_path):
    """Starts geth on a network's genesis, checks the block's hash, and answers questions in its console."""

    def start(network, *questions):
        files = genesis_files(network, TIME, 64)
        (tmp_path / "genesis.json").write_bytes(files["genesis.json"])
        alone = ["--nodiscover", "--maxpeers=0", "--port=0", "--nat=none", "--authrpc.port=0", "--ipcdisable"]
        chain = [f"--datadir={tmp_path}/data", f"--override.genesis={tmp_path}/genesis.json", "--cache=64"]
        script = f"console.log(JSON.stringify([eth.getBlock(0).hash, {', '.join(questions)}]))"
        block_hash, *answers = json.loads(geth(*alone, *chain, "console", "--exec", script).splitlines()[0])
        assert block_hash == files["deposit_contract_block_hash.txt"].decode()
        return answers

    return start


@pytest.mark.parametrize("fork", FORKS[1:-1])
def test_the_hash_at_each_fork(ask, fork):
    epochs = {f"{f}_fork_epoch": 0 if FORKS.index(f) <= FORKS.index(fork) else NEVER for f in FORKS[2:]}
    network = Network(preset="minimal", **epochs)
    call = f'eth.call({{to: "{network.deposit_contract_address}", data: "0xc5f2892f"}})'  # get_deposit_root()
    assert ask(network, call) == [f"0x{ssz.list_root([], 2**32).hex()}"]


@pytest.mark.parametrize("blob_epochs", [(), (4, 4), (7,), (4, 7, 8), (4, 5, 6, 7, 8)])
def test_every_later_fork_can_be_scheduled(ask, blob_epochs):
    epochs = {f"{fork}_fork_epoch": epoch for epoch, fork in enumerate(FORKS[2:], 1)}
    network = Network(blob_schedule=[BlobFork(epoch=epoch, max_blobs=12) for epoch in blob_epochs], **epochs)
    assert ask(network, "admin.nodeInfo.protocols.eth.config.amsterdamTime") == [TIME + 5 * 32 * 12]


def test_five_thousand_accounts_and_ten_large_contracts(ask):
    accounts = {f"0x{2**100 + i:040x}": 10**27 + i for i in range(5000)}
    storage = {0: 0, 1: 1, 2: 0x80, 2**256 - 1: 2**255, **{slot: slot for slot in range(10, 300)}}
    contracts = {
        f"0x{2**120 + i:040x}": Contract(code="0x" + f"{i:02x}" * 20_000, storage=storage, nonce=i)
        for i in range(10)
    }
    network = Network(prefunded_accounts={"0x" + "ee" * 20: 0, **accounts}, preloaded_contracts=contracts)
    questions = (f'eth.getBalance("{max(accounts)}").toString(10)', f'eth.getCode("{max(contracts)}")')
    assert ask(network, *questions) == [str(10**27 + 4999), "0x" + "09" * 20_000]


def test_system_contracts_have_the_code_that_geth_knows(geth):
    def codes(genesis):
        accounts = json.loads(genesis)["alloc"].items()
        return {
            address.removeprefix("0x"): account["code"] for address, account in accounts if "code" in account
        }

    network = Network(preset="minimal", gloas_fork_epoch=1)
    ours = codes(genesis_files(network, TIME, 64)["genesis.json"])
    del ours[network.deposit_contract_address.lower()[2:]]
    assert ours == codes(geth("--dev", "dumpgenesis"))
