"""The seam for explorers, spammers, monitors and the like: what they see of a devnet, and what they add."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from enclave_sdk.ethereum.clients import Client
from enclave_sdk.ethereum.keys import Account, accounts
from enclave_sdk.ethereum.network import Network
from enclave_sdk.ethereum.participant import Participant
from enclave_sdk.model import Folder, GeneratedSecret, Problem, Scratch, Service, Volume, address
from enclave_sdk.model.base import Model


@dataclass(frozen=True, slots=True)
class Endpoint:
    """One running client."""

    service: str
    """Its service's name, such as cl-1-lighthouse-geth."""
    client: Client

    @property
    def ports(self) -> Mapping[str, int]:
        return self.client.ports

    def address(self, port: str) -> str:
        """`host:port`, as a reference that rendering fills in."""
        return address(self.service, port)

    def url(self, port: str, scheme: str = "http") -> str:
        return f"{scheme}://{self.address(port)}"


@dataclass(frozen=True, slots=True)
class Node:
    """One pair of a devnet."""

    number: int
    """From 1, and the same for as long as the pair exists."""
    name: str
    """Such as 1-geth-lighthouse."""
    participant: Participant
    keys: range
    """Its validators' indices, in the mnemonic and in the genesis state."""
    el: Endpoint | None
    cl: Endpoint
    vc: Endpoint | None
    signer: Endpoint | None
    added_by: "Tool | None" = None

    @property
    def endpoints(self) -> list[Endpoint]:
        return [each for each in (self.el, self.cl, self.vc, self.signer) if each]


@dataclass(frozen=True)
class Chain:
    """A devnet, as its tools see it."""

    name: str
    network: Network
    nodes: Sequence[Node]
    genesis: Folder | None
    """Mount it in `files`. None on a public network."""
    genesis_time: int
    validators: int
    """How many keys of the network's mnemonic the genesis holds."""
    tag: str
    """Six hex digits that change with the genesis."""
    persistent: bool
    storage_class: str | None = None
    tools: Sequence["Tool"] = ()
    """All of the devnet's tools, so that one can wire itself to another."""
    jwt: GeneratedSecret = field(default=GeneratedSecret("jwt"), repr=False)

    def registered(self, node: Node) -> range:
        """Those of a node's keys that are in the genesis."""
        return range(node.keys.start, min(node.keys.stop, self.validators))

    def account(self, index: int) -> Account:
        """A funded account. The first call takes some 30 ms."""
        return accounts(self.network.mnemonic, index + 1)[index]

    def storage(self, name: str, size: str) -> Volume | Scratch:
        """A place for data that belongs to this chain: a new genesis gets a new, empty one."""
        if not self.persistent:
            return _SCRATCH
        return Volume(name=f"{name}-{self.tag}", size=size, storage_class=self.storage_class)


_SCRATCH = Scratch()


@dataclass(frozen=True)
class Attachment:
    """What a tool adds to one pair, and how the pair's clients are rewired for it."""

    members: Sequence[Service] = ()
    """Their names must be unique in the enclave, so put the node's number in them."""
    engine_url: str | None = None
    """Where the beacon node finds the engine API, in place of its execution client."""
    beacon_url: str | None = None
    """Where the validator client finds the beacon API, in place of its own beacon node."""
    builder_url: str | None = None
    """An external block builder. Each client's definition spells the flags for it."""
    el_args: Sequence[str] = ()
    cl_args: Sequence[str] = ()
    vc_args: Sequence[str] = ()


class Tool(Model):
    """Something that runs beside the chain. Subclass it, and override what applies."""

    def participants(self, network: Network) -> Sequence[Participant]:
        """Further participants, after the user's. Their nodes have this tool as `added_by`."""
        return ()

    def attach(self, node: Node, chain: Chain) -> Attachment | None:
        """Called for each pair. What it returns must not depend on the others, or they restart together."""
        return None

    def services(self, chain: Chain) -> Sequence[Service]:
        """Services and tasks of the enclave as a whole."""
        return ()

    def check(self, chain: Chain) -> Iterable[Problem]:
        """Why it cannot work on this chain. If there is a reason, nothing else is called."""
        return ()

    def notices(self, chain: Chain) -> Iterable[str]:
        return ()
