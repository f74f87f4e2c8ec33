"""What real geth and Lodestar tell `status`, `wait` and `export`."""

import json

import pytest

from enclave_sdk import EnclaveError
from enclave_sdk.cli import main
from enclave_sdk.ethereum import NEVER, Devnet, Network, Participant

pytestmark = pytest.mark.lab

EL, CL = "el-1-geth-lodestar", "cl-1-lodestar-geth"


@pytest.fixture(scope="module")
def devnet(lab, pulumi_tools, module_enclave_up):
    network = Network(
        preset="minimal", seconds_per_slot=2, deneb_fork_epoch=NEVER, keys_per_node=32, genesis_delay=0
    )
    participants = [Participant(el="geth", cl="lodestar")]
    return module_enclave_up(
        Devnet(name="small", participants=participants, network=network, persistent=False, scale=0.3)
    )


def test_the_export_is_enough_to_start_another_node_of_the_chain(devnet, tmp_path):
    assert main(["export", devnet.name, str(tmp_path)]) == 0
    assert (tmp_path / "bootstrap_nodes.txt").read_text().startswith("enr:")
    script = """cat >/data/exported.json
        geth --datadir /data/other --override.genesis /data/exported.json --port 30399 --authrpc.port 8599 \\
            --cache 16 --networkid "$2" --nodiscover --verbosity 0 console --exec "admin.addPeer('$1');
            for (i = 0; i < 60 && !net.peerCount; i++) admin.sleep(0.5); net.peerCount" """
    enode, genesis = (tmp_path / "enodes.txt").read_text().strip(), (tmp_path / "genesis.json").read_bytes()
    joined = devnet.exec(EL, "sh", "-c", script, "sh", enode, devnet.outputs["chain_id"], stdin=genesis)
    assert joined.text.strip() == "1", joined.stderr


def test_wait_returns_at_finality_and_status_shows_it(devnet, capsys):
    assert main(["wait", devnet.name, "--for", "finalized", "--epoch", "999", "--timeout", "0"]) == 124
    assert main(["wait", devnet.name, "--for", "finalized", "--timeout", "240"]) == 0
    capsys.readouterr()
    assert main(["status", devnet.name, "--json"]) == 0
    (beacon,) = json.loads(capsys.readouterr().out)["chain"]["sampled"]
    assert beacon["service"] == CL and beacon["finalized_epoch"] >= 1 and beacon["head_slot"] >= 16
    assert beacon["peers"] == 0


def test_a_chain_on_no_volume_is_not_stopped_unasked(devnet):
    with pytest.raises(EnclaveError, match="--discard chain"):
        devnet.stop()
    assert devnet.status().ready


def test_a_dump_has_the_genesis_and_not_the_jwt(devnet, tmp_path):
    jwt = devnet.exec(EL, "cat", "/jwt/jwtsecret").stdout.strip()
    devnet.exec(EL, "sh", "-c", "echo the jwt is 0x$(cat /jwt/jwtsecret) >/proc/1/fd/1")
    saved = devnet.dump(tmp_path / "dump")
    assert not saved.missing
    assert (saved.folder / "genesis/genesis.ssz").read_bytes() == devnet.exec(
        CL, "cat", "/network-configs/genesis.ssz"
    ).stdout
    assert "the jwt is 0x[secret]" in (saved.folder / f"logs/{EL}-0/{EL}.log").read_text()
    assert not any(jwt in path.read_bytes() for path in saved.folder.rglob("*") if path.is_file())
