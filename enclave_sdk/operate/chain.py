"""What a devnet's own clients say: head, peers and finality, and what another node needs to join."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.client import Cluster
from enclave_sdk.cluster.folders import unpack
from enclave_sdk.cluster.record import Record
from enclave_sdk.model import EnclaveError, labels
from enclave_sdk.model.labels import label
from enclave_sdk.operate.forwarding import ask
from enclave_sdk.operate.parts import Part, selector

SAMPLED = 4
"""How many clients of a layer are asked, whatever their number."""

_ROLE = "ethereum/role"
_NODE_INFO = {"jsonrpc": "2.0", "id": 1, "method": "admin_nodeInfo", "params": []}


@dataclass(frozen=True)
class BeaconStatus:
    """Its figures are None if it gave no answer, and `error` says why."""

    service: str
    head_slot: int | None = None
    syncing: bool | None = None
    peers: int | None = None
    justified_epoch: int | None = None
    finalized_epoch: int | None = None
    finalized_root: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class ChainStatus:
    slot: int | None
    """By the clock: negative before genesis, and None if the genesis time is not known."""
    epoch: int | None
    beacon_nodes: int
    sampled: list[BeaconStatus]

    @property
    def finalized_epoch(self) -> int | None:
        """The epoch that every sampled node has finalized. None unless all of them answered."""
        epochs = [each.finalized_epoch for each in self.sampled if each.finalized_epoch is not None]
        return min(epochs) if epochs and len(epochs) == len(self.sampled) else None


def read_chain(cluster: Cluster, record: Record, parts: list[Part]) -> ChainStatus | None:
    """None if the enclave is no devnet."""
    beacons = _layer(parts, "cl-", "http")
    if not beacons:
        return None
    sampled = cluster.concurrently(lambda part: _beacon_status(cluster, part), _sample(beacons))
    slot = epoch = None
    with suppress(KeyError, ValueError):
        began, length = int(record.outputs["genesis_time"]), int(record.outputs["seconds_per_slot"])
        slot = (int(time.time()) - began) // length
        epoch = slot // int(record.outputs["slots_per_epoch"])
    return ChainStatus(slot, epoch, len(beacons), sampled)


def _layer(parts: list[Part], prefix: str, port: str) -> list[Part]:
    # By name too, because a pod that several clients share has only one role.
    return [p for p in parts if label(p.workload, _ROLE) and p.name.startswith(prefix) and port in p.ports]


def _sample(parts: list[Part]) -> list[Part]:
    """Spread from the first ready one to the last, so that it tends to cover each kind of client."""
    ready = [part for part in parts if part.is_ready]
    if len(ready) <= SAMPLED:
        return ready
    return [ready[round(step * (len(ready) - 1) / (SAMPLED - 1))] for step in range(SAMPLED)]


def _beacon_status(cluster: Cluster, part: Part) -> BeaconStatus:
    paths = ("node/syncing", "node/peer_count", "beacon/states/head/finality_checkpoints")
    try:
        with understanding(part):
            sync, peers, finality = cluster.concurrently(
                lambda path: ask(cluster, part, "http", f"/eth/v1/{path}")["data"], paths
            )
            return BeaconStatus(
                part.name,
                head_slot=int(sync["head_slot"]),
                syncing=bool(sync["is_syncing"]),
                peers=int(peers["connected"]),
                justified_epoch=int(finality["current_justified"]["epoch"]),
                finalized_epoch=int(finality["finalized"]["epoch"]),
                finalized_root=str(finality["finalized"]["root"]),
            )
    except EnclaveError as error:
        return BeaconStatus(part.name, error=error.problems[0].message)


@contextmanager
def understanding(part: Part) -> Iterator[None]:
    """For reading a service's answer, which may have any shape."""
    try:
        yield
    except (KeyError, TypeError, ValueError):
        raise EnclaveError.of(part.name, "Its answer does not have the expected fields.") from None


def read_genesis(cluster: Cluster, record: Record) -> dict[str, bytes]:
    """Empty if the enclave has none, as on a public network."""
    parts = cluster.list(kinds.CONFIG_MAP, record.namespace, f"{selector(record)},{labels.FOLDER}=genesis")
    return unpack("genesis", parts) if parts else {}


@dataclass(frozen=True)
class Bootnodes:
    """They hold pod IPs, so they serve until those pods restart, and wherever pod IPs are routed."""

    enrs: list[str]
    """Of beacon nodes."""
    enodes: list[str]
    """Of execution clients."""

    def files(self) -> dict[str, bytes]:
        """Named as in the folders that public testnets publish."""
        texts = {
            "bootstrap_nodes.txt": "".join(f"{enr}\n" for enr in self.enrs),
            "bootstrap_nodes.yaml": "".join(f"- {json.dumps(enr)}\n" for enr in self.enrs),
            "boot_enr.yaml": "".join(f"- {json.dumps(enr)}\n" for enr in self.enrs),
            "enodes.txt": "".join(f"{enode}\n" for enode in self.enodes),
        }
        return {name: text.encode() for name, text in texts.items() if text}


def read_bootnodes(cluster: Cluster, parts: list[Part]) -> Bootnodes:
    """From those of the sampled clients that answer."""

    def gather(layer: list[Part], question: Callable[[Part], str]) -> list[str]:
        def answer(part: Part) -> str | None:
            with suppress(EnclaveError), understanding(part):
                return question(part)
            return None

        return list(filter(None, cluster.concurrently(answer, _sample(layer))))

    return Bootnodes(
        gather(
            _layer(parts, "cl-", "http"),
            lambda part: ask(cluster, part, "http", "/eth/v1/node/identity")["data"]["enr"],
        ),
        gather(
            _layer(parts, "el-", "rpc"),
            lambda part: ask(cluster, part, "rpc", "/", _NODE_INFO)["result"]["enode"],
        ),
    )
