"""An Ethereum network as a blueprint."""

from collections.abc import Iterator

from pydantic import Field, InstanceOf

from enclave_sdk.ethereum.clients.definition import LogLevel
from enclave_sdk.ethereum.genesis import genesis_files, genesis_problems
from enclave_sdk.ethereum.lineup import keys_wanted, line_up
from enclave_sdk.ethereum.members import Wiring
from enclave_sdk.ethereum.memory import Memory
from enclave_sdk.ethereum.network import Network
from enclave_sdk.ethereum.participant import Participant
from enclave_sdk.ethereum.roster import Seat
from enclave_sdk.ethereum.rules import cautions, key_problems, listing_problems
from enclave_sdk.ethereum.tool import Chain, Endpoint, Node, Tool
from enclave_sdk.model import (
    Blueprint,
    Context,
    Enclave,
    EnclaveError,
    Expansion,
    Folder,
    Pair,
    Problem,
    Service,
    Task,
)
from enclave_sdk.model.base import Many
from enclave_sdk.model.names import ObjectName


class Devnet(Blueprint):
    """Pairs of Ethereum clients with their genesis and keys, and whatever runs beside them."""

    participants: Many[Participant] = Field(default_factory=lambda: (Participant(),))
    network: Network = Field(default_factory=Network)
    tools: Many[InstanceOf[Tool]] = ()
    services: Many[Service] = ()
    """Services and tasks of your own. They reach a client with `address("el-1-geth-lighthouse", "rpc")`."""
    persistent: bool | None = None
    """Whether the chain is kept on volumes. By default, if the cluster offers storage at first."""
    storage_class: ObjectName | None = None
    log_level: LogLevel = "info"
    peer_scoring: bool = True
    notices: Many[str] = ()
    """Shown with every plan."""

    def expand(self, context: Context) -> Expansion:
        listed = self._listed()
        persistent = True if self.persistent is None and self.storage_class else self.persistent
        participants = [participant for participant, _ in listed]
        lineup = line_up(participants, self.network, context, persistent, self.log_level)
        chain = self._chain(lineup.memory, listed)
        EnclaveError.raise_any(self._chain_problems(chain))
        wiring = Wiring(chain, context.seed, self.log_level, self.peer_scoring, lineup.memory)
        parts = [
            wiring.pair(node, [found for tool in self.tools if (found := tool.attach(node, chain))])
            for node in chain.nodes
        ]
        parts += (*(service for tool in self.tools for service in tool.services(chain)), *self.services)
        enclave = Enclave(
            **self.settings(),
            pairs=[part for part in parts if isinstance(part, Pair)],
            services=[part for part in parts if not isinstance(part, Pair | Task)],
            tasks=[part for part in parts if isinstance(part, Task)],
        )
        notices = [
            *self.notices,
            *lineup.notices,
            *cautions(participants),
            *self._storage_notices(wiring),
            *_spare_keys(chain),
            *(notice for tool in self.tools for notice in tool.notices(chain)),
        ]
        outputs = {
            "chain_id": self.network.chain_id,
            "genesis_time": chain.genesis_time,
            "seconds_per_slot": self.network.seconds_per_slot,
            "slots_per_epoch": self.network.slots_per_epoch,
            "validators": chain.validators,
        }
        texts = {name: str(value) for name, value in outputs.items()}
        return Expansion(enclave, lineup.memory.dump(), notices, lineup.losses, texts)

    def _storage_notices(self, wiring: Wiring) -> Iterator[str]:
        if not wiring.chain.persistent:
            if self.persistent is None:
                yield "The chain is on no volume, because the cluster had no default storage class."
        elif not wiring.survives_full_stop and not self.network.is_public:
            yield (
                "These beacon nodes forget their unfinalized blocks when they stop, so the chain ends if all "
                "stop at once. One pair with another consensus client prevents that."
            )

    def _listed(self) -> list[tuple[Participant, Tool | None]]:
        added = [(each, tool) for tool in self.tools for each in tool.participants(self.network)]
        return [*((each, None) for each in self.participants), *added]

    def _chain(self, memory: Memory, listed: list[tuple[Participant, Tool | None]]) -> Chain:
        network = self.network
        copies = (entry for entry in listed for _ in range(entry[0].count))
        nodes = [
            _node(seat, participant, tool, seat.keys if keys_wanted(participant, network) else range(0))
            for seat, (participant, tool) in zip(memory.seats, copies, strict=True)
        ]
        genesis = Folder(
            name="genesis",
            make=lambda: genesis_files(network, memory.genesis_time, memory.validators),
            fingerprint=f"{memory.genesis}-{memory.genesis_time}",
        )
        return Chain(
            name=self.name,
            network=network,
            nodes=nodes,
            genesis=None if network.is_public else genesis,
            genesis_time=memory.genesis_time,
            validators=memory.validators,
            tag=memory.tag,
            persistent=memory.persistent,
            storage_class=self.storage_class,
            tools=self.tools,
        )

    def _problems(self) -> Iterator[Problem]:
        yield from listing_problems([participant for participant, _ in self._listed()], self.network)
        if self.storage_class and self.persistent is False:
            yield Problem("storage_class", "No volume is made.", "Remove it, or set persistent=True.")

    def _chain_problems(self, chain: Chain) -> Iterator[Problem]:
        holders = [(node.participant, len(chain.registered(node))) for node in chain.nodes]
        yield from key_problems(holders, self.network)
        yield from genesis_problems(self.network, chain.validators)
        for tool in self.tools:
            yield from tool.check(chain)


def _spare_keys(chain: Chain) -> Iterator[str]:
    if spare := sum(len(node.keys) - len(chain.registered(node)) for node in chain.nodes):
        yield f"The genesis has {chain.validators} validators. The pairs' other {spare} keys await a deposit."


def _node(seat: Seat, participant: Participant, tool: Tool | None, keys: range) -> Node:
    """Named as ethereum-package names it, but with no padding, which would rename pairs as they grow."""
    number, el, cl = seat.number, participant.execution, participant.consensus.definition
    vc = participant.validator if keys else None
    signer = participant.remote_signer if keys else None
    layers = [el.definition.name, cl.name] if el else [cl.name]
    other_vc = [vc.definition.name] if vc and vc.definition.name != cl.name else []
    name = "-".join([str(number), *layers, *other_vc])
    return Node(
        number=number,
        name=name,
        participant=participant,
        keys=keys,
        el=Endpoint(f"el-{number}-{'-'.join(layers)}", el.definition) if el else None,
        cl=Endpoint(f"cl-{number}-{'-'.join(reversed(layers))}", cl),
        vc=Endpoint(f"vc-{name}", vc.definition) if vc else None,
        signer=Endpoint(f"signer-{name}", signer.definition) if signer else None,
        added_by=tool,
    )
