import base64
import json
import os
import pty
import stat
import subprocess
import sys
import uuid
from contextlib import suppress

import pytest
from eth_keyfile import decode_keyfile_json
from hypothesis import given, settings
from hypothesis import strategies as st
from py_arkworks_bls12381 import G1Point, Scalar

from enclave_sdk.ethereum.keys import accounts, eip2333, keystore_files, public_keys, validator_keys, workers
from enclave_sdk.ethereum.keys import validators as key_cache
from enclave_sdk.ethereum.keys.wallet import mnemonic_seed
from enclave_sdk.ethereum.network import DEFAULT_MNEMONIC as MNEMONIC
from enclave_sdk.model.errors import EnclaveError

SEED = b"s" * 32
EIP_2333_VECTORS = [
    (
        "c55257c360c07c72029aebc1b53c05ed0362ada38ead3e3e9efa3708e53495531f"
        "09a6987599d18264c1e1c92f2cf141630c7a3c4ab7c81b2f001698e7463b04",
        6083874454709270928345386274498605044986640685124978867557563392430687146096,
        0,
        20397789859736650942317412262472558107875392172444076792671091975210932703118,
    ),
    (
        "3141592653589793238462643383279502884197169399375105820974944592",
        29757020647961307431480504535336562678282505419141012933316116377660817309383,
        3141592653,
        25457201688850691947727629385191704516744796114925897962676248250929345014287,
    ),
    (
        "0099FF991111002299DD7744EE3355BBDD8844115566CC55663355668888CC00",
        27580842291869792442942448775674722299803720648445448686099262467207037398656,
        4294967295,
        29358610794459428860402234341874281240803786294062035874021252734817515685787,
    ),
    (
        "d4e56740f876aef8c010b86a40d5f56745a118d0906a34e69aec8c0db1cb8fa3",
        19022158461524446591288038168518313374041767046816487870552872741050760015818,
        42,
        31372231650479070279774297061823572166496564838472787488249775572789064611981,
    ),
]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield tmp_path / "cache"
    key_cache._keyring.cache_clear()


def keys_in_a_new_run(indices):
    key_cache._keyring.cache_clear()
    return validator_keys(MNEMONIC, indices)


def cached_files(cache):
    return sorted(path for path in cache.rglob("*") if path.is_file())


@pytest.mark.parametrize(("seed", "master", "index", "child"), EIP_2333_VECTORS)
def test_eip_2333_vectors(seed, master, index, child):
    assert eip2333.master_key(bytes.fromhex(seed)) == master
    assert eip2333.child_key(master, index) == child


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1, 2**254))
def test_public_keys_are_multiples_of_the_generator(secret):
    assert eip2333.public_key(secret) == (G1Point() * Scalar(secret)).to_compressed_bytes()


def test_the_first_key_is_the_one_that_ethereum_package_networks_have():
    assert public_keys(MNEMONIC, range(1)) == [
        "0xaaf6c1251e73fb600624937760fef218aace5b253bf068ed45398aeb29d821e4d2899343ddcbbe37cb3f6cf500dff26c"
    ]


@pytest.mark.parametrize("mnemonic", [MNEMONIC, "abandon " * 11 + "about"])
def test_accounts_are_those_of_a_wallet(mnemonic):
    from eth_account import Account

    Account.enable_unaudited_hdwallet_features()
    ours = accounts(mnemonic, 21)
    for index in (0, 1, 20):
        theirs = Account.from_mnemonic(mnemonic, account_path=f"m/44'/60'/0'/0/{index}")
        assert ours[index] == (theirs.address, f"0x{bytes(theirs.key).hex()}")


@pytest.mark.parametrize(
    ("layout", "keystore_path", "password_path"),
    [
        ("raw", "keys/{}/voting-keystore.json", "secrets/{}"),
        ("nimbus", "keys/{}/keystore.json", "secrets/{}"),
        ("teku", "keys/{}.json", "secrets/{}.txt"),
    ],
)
def test_another_library_opens_the_keystores(layout, keystore_path, password_path):
    indices = range(62, 67)
    files = keystore_files(MNEMONIC, indices, layout, SEED)
    assert len(files) == 2 * len(indices)
    for index, key in zip(indices, validator_keys(MNEMONIC, indices), strict=True):
        name = f"0x{key.public.hex()}"
        keystore = json.loads(files[keystore_path.format(name)])
        assert decode_keyfile_json(keystore, files[password_path.format(name)]) == key.secret
        assert (keystore["pubkey"], keystore["path"]) == (name[2:], f"m/12381/3600/{index}/0/0")
        assert uuid.UUID(keystore["uuid"]).version == 4


def test_the_prysm_wallet_holds_all_keys_in_one_keystore():
    files = keystore_files(MNEMONIC, range(3), "prysm", SEED)
    keystore = json.loads(files["wallet/direct/accounts/all-accounts.keystore.json"])
    wallet = json.loads(decode_keyfile_json(keystore, files["password.txt"]))
    keys = validator_keys(MNEMONIC, range(3))
    assert list(map(base64.b64decode, wallet["private_keys"])) == [key.secret for key in keys]
    assert list(map(base64.b64decode, wallet["public_keys"])) == [key.public for key in keys]


def test_keystores_depend_on_the_seed_and_not_on_their_neighbours():
    files = keystore_files(MNEMONIC, range(8), "raw", SEED)
    assert keystore_files(MNEMONIC, range(2, 5), "raw", SEED).items() <= files.items()
    assert not keystore_files(MNEMONIC, range(8), "raw", b"t" * 32).items() & files.items()


def test_no_two_keystores_share_an_iv_or_a_uuid():
    files = keystore_files(MNEMONIC, range(64), "teku", SEED)
    keystores = [json.loads(content) for path, content in files.items() if path.endswith(".json")]
    assert len({keystore["crypto"]["cipher"]["params"]["iv"] for keystore in keystores}) == 64
    assert len({keystore["uuid"] for keystore in keystores}) == 64


def test_keys_are_derived_once_and_kept_private(cache, monkeypatch):
    first = keys_in_a_new_run(range(60, 70))
    monkeypatch.setattr(workers, "derive", lambda *_: pytest.fail("derived again"))
    assert keys_in_a_new_run(range(60, 70)) == first
    folder = cache / "enclave-sdk" / "validator-keys"
    assert {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.rglob("*")]} == {0o700, 0o600}


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[:-128],
        lambda own, other: own[:40] + bytes([own[40] ^ 1]) + own[41:],
        lambda own, other: other,
    ],
    ids=["empty", "cut short", "flipped bit", "another block"],
)
def test_a_damaged_cache_is_repaired(cache, damage):
    keys = keys_in_a_new_run(range(128))
    file, other = cached_files(cache)
    sound = file.read_bytes()
    file.write_bytes(damage(sound, other.read_bytes()))
    assert keys_in_a_new_run(range(128)) == keys
    assert file.read_bytes() == sound


def test_keys_need_no_cache_folder(cache):
    cache.write_text("a file is in the way")
    assert keys_in_a_new_run(range(1))[0].public.hex().startswith("aaf6c125")


def test_workers_give_the_same_keys_in_order(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 3)
    monkeypatch.setattr(workers, "_KEYS_WORTH_A_WORKER", 1)
    seed, indices = mnemonic_seed(MNEMONIC), [5, 6, 7, 1000, 1001, 2**31, 3]
    assert list(workers.derive(seed, indices)) == list(eip2333.validator_records(seed, indices))


def test_a_worker_that_dies_is_reported(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    monkeypatch.setattr(workers, "_KEYS_WORTH_A_WORKER", 1)
    with pytest.raises(EnclaveError, match=r"ended with status 1\. OverflowError"):
        list(workers.derive(SEED, [0, 1, 2, 2**32]))


def program(tmp_path):
    """A user's script, with no `__main__` guard."""
    script = tmp_path / "program.py"
    script.write_text(
        "from enclave_sdk.ethereum.keys import public_keys, workers\n"
        "workers._KEYS_WORTH_A_BAR = 256\n"
        f"print(public_keys({MNEMONIC!r}, range(256))[-1])\n"
    )
    return [sys.executable, script]


def test_programs_that_fill_one_cache_at_once_agree_and_run_once(cache, tmp_path):
    command = program(tmp_path)
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    outputs = [run.communicate() for run in runs]
    assert [path.name for path in cached_files(cache)] == ["0", "128", "192", "64"]
    assert outputs == [(f"0x{keys_in_a_new_run(range(256))[-1].public.hex()}\n".encode(), b"")] * 2


def test_a_terminal_shows_progress(cache, tmp_path):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(program(tmp_path), stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux's end of file on a terminal.
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"Deriving 256 validator keys" in shown
