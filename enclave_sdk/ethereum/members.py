"""One node of a devnet as a pair of ordinary services."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from enclave_sdk.ethereum import peering
from enclave_sdk.ethereum.clients.definition import Facts, KeyHolder, LogLevel, Peer, fill
from enclave_sdk.ethereum.keys import Layout, keystore_files, prepare
from enclave_sdk.ethereum.memory import Memory
from enclave_sdk.ethereum.overrides import overridden, pod_settings, take, within
from enclave_sdk.ethereum.participant import Process
from enclave_sdk.ethereum.tool import Attachment, Chain, Endpoint, Node
from enclave_sdk.ethereum.values import FIRST_ACCOUNT
from enclave_sdk.ethereum.workload import volume_size, workload
from enclave_sdk.model import (
    POD_IP,
    Folder,
    GeneratedSecret,
    Pair,
    Patch,
    Probe,
    Scratch,
    Service,
    Step,
    host,
)
from enclave_sdk.model.values import MARK, references_in

ROLE_LABEL, CLIENT_LABEL = "ethereum/role", "ethereum/client"
KEYMANAGER_PORT = 5056
_DATA, _GENESIS, _JWT, _TOKEN = "/data", "/network-configs", "/jwt/jwtsecret", "/keymanager/token"
_PREFIXES = {"execution": "el", "beacon": "cl", "validator": "vc", "signer": "signer"}
_STOPPED = Patch(kind="StatefulSet", merge={"spec": {"replicas": 0}})
# Not /health: with no peer it fails, and a node that is not ready cannot be found by its first one.
_BEACON_READY = Probe.http("http", "/eth/v1/node/identity")
# Images are pulled container by container. Pulling after the search would leave its answer to go stale.
_PULL = Step(name="pull", command=("sh", "-c", ":"))


@dataclass(frozen=True)
class Wiring:
    """Builds the services of each node, from what all nodes share."""

    chain: Chain
    seed: bytes
    log_level: LogLevel
    peer_scoring: bool
    memory: Memory

    def pair(self, node: Node, attachments: Sequence[Attachment]) -> Pair | Service:
        """A lone beacon node is a plain service."""
        participant = node.participant
        members = [*self._clients(node, attachments), *(m for each in attachments for m in each.members)]
        settings = pod_settings(participant)
        if participant.stopped:
            settings["patches"] = (*participant.patches, _STOPPED)
        if len(members) == 1:
            return members[0].replace(**within(settings, members[0]), spread=participant.spread)
        return Pair(
            name=f"pair-{node.number}",
            members=members,
            together=participant.together,
            spread=participant.spread,
            gang=participant.gang,
            **settings,
        )

    def _clients(self, node: Node, attachments: Sequence[Attachment]) -> list[Service]:
        participant, facts = node.participant, self._node_facts(node, attachments)
        holder = node.signer or node.vc or node.cl
        return [
            self._service(node, endpoint, process, facts, added, endpoint is holder and bool(node.keys))
            for endpoint, process, added in (
                (node.el, participant.execution, [arg for each in attachments for arg in each.el_args]),
                (node.cl, participant.consensus, [arg for each in attachments for arg in each.cl_args]),
                (node.vc, participant.validator, [arg for each in attachments for arg in each.vc_args]),
                (node.signer, participant.remote_signer, []),
            )
            if endpoint and process
        ]

    @cached_property
    def survives_full_stop(self) -> bool:
        """Whether any beacon node would still have the chain's head after all of them stop at once."""
        running = (node.participant for node in self.chain.nodes if not node.participant.stopped)
        return self.chain.persistent and any(each.consensus.definition.keeps_head for each in running)

    @cached_property
    def _shared_names(self) -> dict[str, str]:
        waves = self.memory.waves.items()
        return {role: peering.shared_name(role, self.chain.tag, wave.number) for role, wave in waves}

    @cached_property
    def _chain_facts(self) -> dict[str, object]:
        network = self.chain.network
        return {
            "data": _DATA,
            "ip": POD_IP,
            "genesis": not network.is_public and _GENESIS,
            "public": network.is_public and network.name,
            "node_key": not network.is_public and peering.NODE_KEY,
            "chain_id": network.chain_id,
            "preset": network.preset,
            "minimal": network.preset == "minimal",
            "seconds_per_slot": network.seconds_per_slot,
            "gas_limit": network.gas_limit,
            "fee_recipient": FIRST_ACCOUNT,
            "peer_scoring": self.peer_scoring,
        }

    def _node_facts(self, node: Node, attachments: Sequence[Attachment]) -> dict[str, object]:
        def rewired(url: str) -> str | None:
            return next((given for each in reversed(attachments) if (given := getattr(each, url))), None)

        participant, own = node.participant, rewired("beacon_url") or node.cl.url("http")
        chosen = participant.validator.beacon_nodes if node.vc and participant.validator else ()
        others = (self.chain.nodes[place] for place in chosen)
        beacons = [own if other is node else other.cl.url("http") for other in others] or [own]
        facts = self._chain_facts | {
            "name": node.name[:32],
            "jwt": node.el and _JWT,
            "archive": participant.execution and participant.execution.archive,
            "engine": node.el and (rewired("engine_url") or node.el.url("engine-rpc")),
            "checkpoint": participant.checkpoint_sync is not False and self.chain.network.checkpoint_sync_url,
            "supernode": participant.supernode,
            "first": node.number == 1,
            "builder": rewired("builder_url"),
            "beacons": ",".join(beacons),
            "signer": node.signer and node.signer.url("http"),
        }
        if engine := facts["engine"]:
            facts["engine_host"], facts["engine_port"] = _host_and_port(str(engine), node, attachments)
        return {name: value for name, value in facts.items() if value}

    def _service(
        self,
        node: Node,
        endpoint: Endpoint,
        process: Process,
        shared: Facts,
        added: list[str],
        holds_keys: bool,
    ) -> Service:
        chain, client = self.chain, endpoint.client
        level = process.log_level or self.log_level
        facts = {**shared, "log_level": client.log_levels.get(level, level)}
        if not process.image or process.image == client.image:
            facts["default_image"] = True
        ports = dict(client.ports)
        files: dict[str, Any] = {_GENESIS: chain.genesis} if chain.genesis else {}
        if node.el and isinstance(client, Peer):
            files[_JWT] = chain.jwt
        if holds_keys:
            assert isinstance(client, KeyHolder) and client.key_layout
            facts["keys"], files[client.keys_path] = client.keys_path, self._keys(node, client.key_layout)
        if node.participant.keymanager and node.keys and endpoint is (node.vc or node.cl):
            facts["keymanager"], files[_TOKEN] = _TOKEN, GeneratedSecret("keymanager")
            ports["http-validator"] = KEYMANAGER_PORT
        # Named without the partner, so that swapping that one keeps this one's data.
        store = f"{_PREFIXES[client.role]}-{node.number}-{client.name}"
        size = process.volume or volume_size(client, chain.network)
        volumes = {_DATA: chain.storage(store, size) if size else Scratch()}
        command, theirs = client.command.split(), [*added, *process.args]
        init = [
            Step(name=f"setup-{n}", command=words) for n, words in enumerate(client.setup_commands(facts))
        ]
        more = pod_settings(process)
        if isinstance(client, Peer) and chain.genesis:
            given, theirs = take(client.bootnodes, theirs)
            if client.has_shell:
                command, init = [*peering.launcher(client), *command], init or [_PULL]
            elif given:
                theirs = [f"{client.bootnodes}={','.join(given)}", *theirs]
            shared_name = self._shared_names[client.role]
            init = [*init, peering.find_peers(client, node.number, chain, shared_name, given)]
            volumes[peering.FOLDER] = Scratch(name="peers" if node.participant.together == "strict" else None)
            more["answers_at"] = {shared_name: "http" if client.role == "beacon" else "rpc"}
            if client.role == "beacon" and not self.survives_full_stop:
                more["replicates"] = "chain"
        if node.signer and endpoint is node.vc and not node.participant.gang:
            more["after"] = [node.signer.service]
        env = {name: value for name, text in client.env.items() if (value := fill(text, facts))}
        more["labels"] = {**process.labels, ROLE_LABEL: client.role, CLIENT_LABEL: client.name}
        return Service(
            name=endpoint.service,
            image=process.image or client.image_for(chain.network.preset),
            command=command,
            args=overridden(client.arguments(facts), theirs),
            env={"HOME": _DATA, **env, **process.env},
            ports=ports,
            files=files | dict(process.files),
            volumes=volumes,
            size=client.profile,
            workload=workload(client, node, chain, self.memory.founders, holds_keys),
            resources=process.resources,
            ready=_BEACON_READY if client.role == "beacon" else None,
            init=init,
            user=client.user,
            **more,
        )

    def _keys(self, node: Node, layout: Layout) -> Folder:
        mnemonic, keys, seed, total = self.chain.network.mnemonic, node.keys, self.seed, self.chain.validators

        def make() -> dict[str, bytes]:
            prepare(mnemonic, range(total))
            return keystore_files(
                mnemonic, keys, layout, hmac.digest(seed, b"keys %d" % keys.start, "sha256")
            )

        fingerprint = hmac.digest(seed, f"{mnemonic} {keys} {layout}".encode(), "sha256").hex()
        return Folder(name=f"keys-{node.number}", make=make, fingerprint=fingerprint, secret=True)


def _host_and_port(url: str, node: Node, attachments: Sequence[Attachment]) -> tuple[str | None, int | None]:
    for _, (service, port, *_) in (found for found in references_in(url) if found[0] == "address"):
        if node.el and node.el.service == service:
            return host(service), node.el.ports.get(port)
        for member in (member for each in attachments for member in each.members):
            if member.name == service and port in member.listening:
                return host(service), member.listening[port].number
    plain = urlsplit(url) if MARK not in url else None
    return (plain.hostname, plain.port) if plain else (None, None)
