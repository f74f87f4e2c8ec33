"""From a file to a `Devnet`."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import Field, InstanceOf

from enclave_sdk.ethereum.args import pods
from enclave_sdk.ethereum.args.document import MAX_BYTES, parse
from enclave_sdk.ethereum.args.given import Given, Place, Report, in_file_words
from enclave_sdk.ethereum.args.keys import FILE, NO_HOST_PORTS
from enclave_sdk.ethereum.args.network import network_name, read_network
from enclave_sdk.ethereum.args.participants import (
    ParticipantReader,
    listed_entries,
    overrides_scheduling,
    syncs_from_checkpoint,
)
from enclave_sdk.ethereum.args.tools import ToolReader
from enclave_sdk.ethereum.devnet import Devnet
from enclave_sdk.ethereum.memory import Memory
from enclave_sdk.ethereum.tools.program import PairProgram
from enclave_sdk.model import Context, EnclaveError, Expansion
from enclave_sdk.model.names import MAX_WORKLOAD_NAME

_CHECKPOINTZ = "http://checkpointz:5555"


@dataclass
class Origin:
    """Where a devnet's fields are in its file. It plays no part in comparing devnets."""

    file: str = field(compare=False)
    fields: Given = field(compare=False)


class ArgsFile(Devnet):
    """A devnet that names the file's keys in what it has to say when it is expanded."""

    origin: InstanceOf[Origin] = Field(repr=False, exclude=True)

    def expand(self, context: Context) -> Expansion:
        try:
            expansion = Devnet.expand(self._numbered(context), context)
        except EnclaveError as error:
            report = Report(self.origin.file)
            for problem in error.problems:
                report.relay(problem, self.origin.fields)
            raise EnclaveError(*report.problems) from None
        return replace(expansion, notices=[in_file_words(notice) for notice in expansion.notices])

    def _numbered(self, context: Context) -> Devnet:
        """The file picks pairs for a sidecar by their place, and running pairs may have other numbers."""
        stated = self.origin.fields["tools"].value
        picky = [tool for tool in stated if isinstance(tool, PairProgram) and tool.pairs]
        if not picky or not context.memory:
            return self
        bare = self.replace(tools=[tool for tool in self.tools if tool not in picky])
        memory = Memory.load(Devnet.expand(bare, context).memory)
        assert memory
        numbers = {place: seat.number for place, seat in enumerate(memory.seats, 1)}
        tools = [
            tool.replace(pairs=[numbers.get(place, place) for place in tool.pairs or ()])
            if isinstance(tool, PairProgram) and tool in picky
            else tool
            for tool in self.tools
        ]
        return self.replace(tools=tools)


def read_args(path: str | Path) -> Devnet:
    """The devnet that an ethereum-package args file describes, named after the file.

    Raises one `EnclaveError` with every problem, each with its line and its key.
    """
    path, report = Path(path), Report(str(path))
    document = parse(_text(path), report)
    if isinstance(document.value, str | list):
        remedy = "It must hold keys such as `participants:` and `network_params:`."
        raise EnclaveError.of(str(path), "It is not an args file.", remedy)
    file = FILE.read(document, "", report)
    if document.value is None:
        report.notice(Place(path.name, 0), "It is empty, which means one geth and Lighthouse pair.")
    fields = _fields(file, path.parent, report)
    if not fields["participants"].wrong and not fields["network"].wrong:
        _notice_unused(file, report)
        origin = Origin(str(path), Given("", 0, parts=fields))
        insist = {"name": _name(path), "persistent": file.get("persistent", False), "origin": origin}
        devnet = report.make(ArgsFile, file, insist, notices=file.meaning(tuple(report.notices)), **fields)
    EnclaveError.raise_any(report.problems)
    assert isinstance(devnet.value, Devnet)
    return devnet.value


def _text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            message = f"It is past the limit of {MAX_BYTES // 2**20} MiB."
            raise EnclaveError.of(str(path), message, "Describe so large a network in Python.")
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise EnclaveError.of(str(path), f"It cannot be read: {error.strerror}.", "Check the path.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise EnclaveError.of(f"{path}:{line}", "This is not UTF-8 text.", "Save it as UTF-8.") from None


def _name(path: Path) -> str:
    words = re.findall(r"[a-z0-9]+", path.stem.lower())
    return "-".join(words)[:MAX_WORKLOAD_NAME].rstrip("-") or "devnet"


def _fields(file: Given, folder: Path, report: Report) -> dict[str, Given]:
    entries, name = listed_entries(file, report), network_name(file["network_params"], report)
    scheduling = {
        "node_selector": file["global_node_selectors"],
        "tolerations": pods.tolerations(file["global_tolerations"], report),
    }
    # What a devnet sets, nothing in it can take away. So if something must, each part gets its own copy.
    inherited, shared = (scheduling, {}) if overrides_scheduling(entries) else ({}, scheduling)
    is_public = name.value is not None
    syncs = any(syncs_from_checkpoint(file, entry, is_public) for entry in entries.items())
    url = _checkpoint_url(file, is_public, report) if syncs else Given("", 0)
    participants = ParticipantReader(file, report, inherited, is_public, has_checkpoint=is_public or syncs)
    if any(group.get("enabled") for group in file["port_publisher"].items()):
        report.notice(file["port_publisher"], NO_HOST_PORTS)
    file["port_publisher"].look_at_all()
    return {
        "participants": entries.holding(map(participants.read, entries.items())),
        "network": read_network(file, name, url, report),
        "tools": ToolReader(file, report, inherited, folder).read(entries),
        "log_level": file["global_log_level"],
        "peer_scoring": file["disable_peer_scoring"].map(lambda disabled: not disabled),
        **shared,
    }


def _checkpoint_url(file: Given, is_public: bool, report: Report) -> Given:
    url = file["checkpoint_sync_url"]
    if url.value or is_public:
        return url
    if "checkpointz" not in file.get("additional_services", ()):
        remedy = "Give a URL, or add checkpointz to additional_services."
        report.problem(url, "checkpoint_sync_enabled needs somewhere to sync from.", remedy)
    return url.meaning(_CHECKPOINTZ)


def _notice_unused(file: Given, report: Report) -> None:
    file["persistent"].used = True
    if paths := [given.path for given in file.unused()]:
        more = f" and {len(paths) - 20} more" if len(paths) > 20 else ""
        report.notices[f"{', '.join(paths[:20])}{more}: No effect, since nothing in this file uses it."] = (
            None
        )
