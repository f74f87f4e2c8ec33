"""`participants` and `participants_matrix`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from enclave_sdk.ethereum import clients
from enclave_sdk.ethereum.args import pods
from enclave_sdk.ethereum.args.document import MAX_VALUES
from enclave_sdk.ethereum.args.given import Given, Report
from enclave_sdk.ethereum.participant import Consensus, Execution, Participant, Process, Signer, Validator
from enclave_sdk.model.base import suggest
from enclave_sdk.model.pair import MAX_PAIRS

# These clients ship their validator in a second image, with the same tags.
_VALIDATOR_IMAGES = {
    "prysm": ("beacon-chain", "validator"),
    "nimbus": ("nimbus-eth2", "nimbus-validator-client"),
}
_SCHEDULING = (
    "node_selectors",
    "tolerations",
    *(f"{p}_tolerations" for p in ("el", "cl", "vc", "remote_signer")),
)


def listed_entries(file: Given, report: Report) -> Given:
    """The participants that will run, each still as the file's keys."""
    listed, matrix = file["participants"], file["participants_matrix"]
    entries = [*listed.items(), *_combinations(matrix, report)]
    if not listed.stated and matrix.value is None:
        entries = [Given("participants[0]", listed.line)]
    for entry in entries:
        if not entry.get("count", 1):
            entry.look_at_all()
    place = listed if listed.stated or not matrix.stated else matrix
    running = place.holding(entry for entry in entries if entry.get("count", 1))
    running.wrong |= matrix.wrong or any(entry["count"].wrong for entry in entries)
    if (pairs := sum(entry.get("count", 1) for entry in running.items())) > MAX_PAIRS:
        report.problem(place, f"{pairs} pairs are past the limit of {MAX_PAIRS}.", "Run fewer.")
        return Given(place.path, place.line, wrong=True)
    return running


def _combinations(matrix: Given, report: Report) -> Iterator[Given]:
    if matrix.value is None:
        return
    for layer in (matrix["el"], matrix["cl"]):
        if not layer.parts and not layer.wrong:
            report.problem(layer, "The matrix needs at least one of these.", "List one.")
            matrix.wrong = True
    layers = [matrix[name].items() for name in ("el", "cl", "vc", "remote_signer") if matrix[name].parts]
    size = math.prod(map(len, layers))
    values = sum(entry.size() * size // len(layer) for layer in layers for entry in layer)
    if size > MAX_PAIRS or values > MAX_VALUES:
        message = f"{size} combinations are past the limit of {MAX_PAIRS} pairs or {MAX_VALUES:,} values."
        report.problem(matrix, message, "List fewer.")
        matrix.wrong = True
        return
    for combination in product(*layers):
        parts = {key: part for entry in combination for key, part in entry.parts.items()}
        merged = Given(matrix.path, matrix.line, parts=parts)
        parts["count"] = matrix["count"].meaning(matrix.get("count", 1) * merged.get("count", 1))
        if matrix["remote_signer"].parts and combination[-1].parts:
            parts["use_remote_signer"] = combination[-1].meaning(True)
        yield merged


def overrides_scheduling(entries: Given) -> bool:
    """Whether some participant has tolerations or selectors of its own, which replace the global ones."""
    return any(
        entry.parts[key].value for entry in entries.items() for key in _SCHEDULING if key in entry.parts
    )


@dataclass(frozen=True)
class ParticipantReader:
    file: Given
    report: Report
    inherited: Mapping[str, Given]
    """The global `tolerations` and `node_selector`, unless they are set on the whole devnet."""
    is_public: bool
    has_checkpoint: bool

    def read(self, entry: Given) -> Given:
        selectors = entry["node_selectors"]
        tolerations = pods.tolerations(entry["tolerations"], self.report)
        if not tolerations.value:
            tolerations = self.inherited.get("tolerations", tolerations)
        prefixes = self._prefixes(entry)
        # Ours add up and upstream's replace, so if one client has its own, the others each get a copy.
        apart = any(entry.get(f"{prefix}_tolerations") for prefix in prefixes)
        processes = {
            prefix: self._process(entry, prefix, tolerations if apart else None) for prefix in prefixes
        }
        if any(entry[f"{prefix}_type"].wrong for prefix in prefixes):
            return Given(entry.path, entry.line, wrong=True)
        made = self.report.make(
            Participant,
            entry,
            {} if "el" in processes else {"el": None},
            el=processes.get("el", entry["el_type"].meaning(None)),
            cl=processes["cl"],
            vc=processes.get("vc", entry["use_separate_vc"].meaning(None)),
            signer=processes.get("remote_signer", entry["use_remote_signer"].meaning(None)),
            count=entry["count"],
            validator_count=self._validator_count(entry),
            supernode=entry["supernode"],
            keymanager=switch(self.file, entry, "keymanager_enabled"),
            checkpoint_sync=entry.meaning(
                False
                if self.has_checkpoint and not syncs_from_checkpoint(self.file, entry, self.is_public)
                else None
            ),
            stopped=entry["skip_start"],
            node_selector=selectors if selectors.value else self.inherited.get("node_selector", selectors),
            tolerations=tolerations.meaning(None) if apart else tolerations,
        )
        made.wrong |= any(process.wrong for process in processes.values())
        return made

    def _prefixes(self, entry: Given) -> list[str]:
        """Those of the clients that run as processes of their own."""
        beacon = clients.CONSENSUS[entry.get("cl_type", "lighthouse")]
        separate, signs = entry["use_separate_vc"], entry.get("use_remote_signer", False)
        if separate.value is False and not beacon.key_layout:
            self.report.notice(
                separate, f"{beacon.name} cannot validate by itself, so it gets a validator client."
            )
        elif separate.value is False and signs:
            self.report.problem(separate, "A remote signer needs a validator client.", "Set this to true.")
        named = separate.value is None and entry.get("vc_type")
        runs = {
            "el": entry.get("el_type") != "none",
            "cl": True,
            "vc": separate.value or named or signs or not beacon.key_layout,
            "remote_signer": signs,
        }
        return [prefix for prefix, running in runs.items() if running]

    def _process(self, entry: Given, prefix: str, shared_tolerations: Given | None) -> Given:
        client = entry[f"{prefix}_type"]
        tolerations = pods.tolerations(entry[f"{prefix}_tolerations"], self.report)
        fields = {
            "image": entry[f"{prefix}_image"],
            "args": pods.flags(entry[f"{prefix}_extra_params"]),
            "env": pods.variables(entry[f"{prefix}_extra_env_vars"]),
            "files": self._files(entry[f"{prefix}_extra_mounts"]),
            "resources": pods.resources(entry, f"{prefix}_", self.report),
            "log_level": entry[f"{prefix}_log_level"],
            "labels": entry[f"{prefix}_extra_labels"],
            "tolerations": tolerations if tolerations.value else shared_tolerations or tolerations,
        }
        if self.file.get("persistent"):
            fields["volume"] = entry[f"{prefix}_volume_size"].map("{}Mi".format)
        kind, beacon = _KINDS[prefix], entry.get("cl_type", "lighthouse")
        if kind is Execution:
            fields["archive"] = entry["el_storage_type"].map(lambda storage: storage == "archive")
        if kind is Validator:
            fields["beacon_nodes"] = entry["vc_beacon_node_indices"]
            if client.value == beacon:
                client = client.meaning(None)
            if not client.value and not fields["image"].value and beacon in _VALIDATOR_IMAGES:
                fields["image"] = entry["cl_image"].map(
                    lambda image: image.replace(*_VALIDATOR_IMAGES[beacon])
                )
        made = self.report.make(kind, client if client.stated else entry, client=client, **fields)
        if made.value and made.value.model_fields_set <= {"client"}:
            in_process = kind is Validator and clients.CONSENSUS[beacon].key_layout
            return made.meaning(made.value.client or (made.value if in_process else None))
        return made

    def _files(self, mounts: Given) -> Given:
        """A mount is a folder with the one file in it."""
        if not mounts.value:
            return mounts
        contents, files, parts = self.file.get("extra_files", {}), {}, {}
        for folder, mount in mounts.parts.items():
            if mount.value in contents:
                path = f"{folder.rstrip('/')}/{mount.value}"
                files[path], parts[path] = contents[mount.value], mount
            else:
                self.report.problem(
                    mount, "This is not in extra_files.", suggest(mount.value or "", contents)
                )
        return Given(mounts.path, mounts.line, files, parts)

    def _validator_count(self, entry: Given) -> Given:
        count = entry["validator_count"]
        if self.is_public and count.value:
            self.report.notice(count, "A public network has no genesis validators of ours.")
        return count.meaning(None) if self.is_public else count


_KINDS: dict[str, type[Process]] = {
    "el": Execution,
    "cl": Consensus,
    "vc": Validator,
    "remote_signer": Signer,
}


def switch(file: Given, entry: Given, key: str) -> Given:
    """A participant's own setting, or else the file's."""
    shared, own = file[key], entry[key]
    return shared if own.value is None else own


def syncs_from_checkpoint(file: Given, entry: Given, is_public: bool) -> bool:
    stated = switch(file, entry, "checkpoint_sync_enabled").value
    return is_public if stated is None else bool(stated)
