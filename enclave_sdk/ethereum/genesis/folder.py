"""A genesis folder made elsewhere: its files, and the settings that they fix."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from enclave_sdk.ethereum.genesis import metadata
from enclave_sdk.ethereum.spec import FORKS, PRESETS
from enclave_sdk.ethereum.values import NEVER
from enclave_sdk.model.errors import EnclaveError, Problem

_REQUIRED = ("config.yaml", "genesis.ssz", "genesis.json")
# Only what clients read: such folders often hold mnemonics too.
_OPTIONAL = (
    *("deposit_contract.txt", "deposit_contract_block.txt", "deposit_contract_block_hash.txt"),
    *("deploy_block.txt", "genesis_validators_root.txt", "chainspec.json", "besu.json"),
    *("bootstrap_nodes.txt", "bootstrap_nodes.yaml", "boot_enr.yaml", "enodes.txt"),
)
_SAME_NETWORK = "Take both files from the same network."


class Folder(NamedTuple):
    files: dict[str, bytes]
    settings: dict[str, Any]
    """Values for the fields of `Network`."""
    problems: tuple[Problem, ...] = ()


def inspect_folder(path: Path) -> Folder:
    """Read `path`, or the `metadata` folder in it. What is wrong is returned, not raised."""
    try:
        path = path.expanduser().absolute()
        if not (path / "config.yaml").exists() and (path / "metadata").is_dir():
            path /= "metadata"
        if not path.is_dir():
            raise _error(f"{path} is not a folder.", f"Give the folder that holds {', '.join(_REQUIRED)}.")
        found = [path / name for name in _REQUIRED + _OPTIONAL if (path / name).is_file()]
        return _read(path, tuple((file.name, file.stat().st_mtime_ns, file.stat().st_size) for file in found))
    except OSError as error:
        return Folder({}, {}, _error(f"{error.filename}: {error.strerror}.", "Make it readable.").problems)
    except EnclaveError as error:
        return Folder({}, {}, error.problems)


@lru_cache(maxsize=4)
def _read(path: Path, versions: tuple[tuple[str, int, int], ...]) -> Folder:
    files = {name: _content(path / name) for name, _, _ in versions}
    if missing := [name for name in _REQUIRED if name not in files]:
        raise _error(f"{path} has no {' and no '.join(missing)}.", "Copy in the generator's whole output.")
    config = _parse_config(files["config.yaml"])
    settings = _settings(config)
    state = files["genesis.ssz"]
    EnclaveError.raise_any(
        [
            *_state_problems(state, config, settings["preset"]),
            *_execution_problems(files["genesis.json"], settings["chain_id"]),
        ]
    )
    side_files = metadata.side_files(state, settings["preset"], settings["deposit_contract_address"])
    side_files["deploy_block.txt"] = files.get("deposit_contract_block.txt", b"0")
    side_files["deposit_contract_block.txt"] = files.get("deploy_block.txt", b"0")
    return Folder(side_files | files, settings | {"genesis_time": metadata.genesis_time(state)})


def _content(file: Path) -> bytes:
    """Text goes on without a byte order mark or carriage returns, which not every client takes."""
    if file.suffix == ".ssz":
        return file.read_bytes()
    try:
        return file.read_text(encoding="utf-8-sig").encode()
    except UnicodeDecodeError:
        raise _error(f"{file.name} is not UTF-8 text.", "Save it as UTF-8.") from None


def _parse_config(text: bytes) -> dict[str, Any]:
    import yaml

    try:
        config = yaml.load(text, yaml.BaseLoader)  # Every value stays text, so hex keeps its zeros.
    except yaml.YAMLError as error:
        raise _error(f"config.yaml is not YAML: {' '.join(str(error).split())}.", "Correct it.") from None
    if not isinstance(config, dict):
        raise _error("config.yaml holds no keys.", "Give the consensus layer's configuration.")
    return config


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    def number(key: str, default: int | None = None) -> int:
        text = str(config.get(key, default))
        if not text.isdecimal():
            raise _error(f"config.yaml has no whole number for {key}.", "Add or correct that key.")
        return int(text)

    if (preset := str(config.get("PRESET_BASE"))) not in PRESETS:
        raise _error("PRESET_BASE in config.yaml is not mainnet or minimal.", "Set it to one of them.")
    deposit_contract = str(config.get("DEPOSIT_CONTRACT_ADDRESS"))
    if not re.fullmatch(r"0x[0-9a-fA-F]{40}", deposit_contract):
        raise _error("DEPOSIT_CONTRACT_ADDRESS in config.yaml is no address.", "Write 0x and all 40 digits.")
    milliseconds = number(
        "SLOT_DURATION_MS", 1000 * number("SECONDS_PER_SLOT", PRESETS[preset].seconds_per_slot)
    )
    return {
        "preset": preset,
        "chain_id": number("DEPOSIT_CHAIN_ID"),
        "seconds_per_slot": -(-milliseconds // 1000),
        "deposit_contract_address": deposit_contract,
        **{f"{fork}_fork_epoch": number(f"{fork.upper()}_FORK_EPOCH", NEVER) for fork in FORKS[2:]},
    }


def _state_problems(state: bytes, config: dict[str, Any], preset: str) -> Iterator[Problem]:
    versions = {str(value).lower() for key, value in config.items() if key.endswith("_FORK_VERSION")}
    if not metadata.is_whole(state, preset):
        yield _problem(
            f"genesis.ssz ({len(state):,} bytes) is not a whole beacon state of the {preset} preset.",
            "Check that it is not compressed, cut short or a Git LFS pointer.",
        )
    elif (version := metadata.fork_version(state)) not in versions:
        yield _problem(f"genesis.ssz is at fork version {version}, which config.yaml lacks.", _SAME_NETWORK)


def _execution_problems(text: bytes, chain_id: int) -> Iterator[Problem]:
    try:
        stated = json.loads(text)["config"]["chainId"]
        if not isinstance(stated, int):
            yield _problem("chainId in genesis.json is not a number.", "Write it without quotes.")
        elif stated != chain_id:
            yield _problem(f"genesis.json is for chain {stated}, config.yaml for {chain_id}.", _SAME_NETWORK)
    except json.JSONDecodeError as error:
        yield _problem(f"genesis.json is not JSON: {error}.", "Correct it.")
    except (KeyError, TypeError):
        yield _problem("genesis.json has no config.chainId.", "Give the execution genesis in geth's format.")


def _problem(message: str, remedy: str) -> Problem:
    return Problem("genesis_folder", message, remedy)


def _error(message: str, remedy: str) -> EnclaveError:
    return EnclaveError(_problem(message, remedy))
