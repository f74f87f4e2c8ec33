"""A participant: the clients of one Ethereum node, and how many such nodes to run."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from enclave_sdk.ethereum import clients
from enclave_sdk.ethereum.clients.definition import (
    Client,
    ConsensusClient,
    ExecutionClient,
    LogLevel,
    SignerClient,
    ValidatorClient,
    uses,
)
from enclave_sdk.model import Problem, Resources
from enclave_sdk.model.base import Many, checked, invalid, suggest
from enclave_sdk.model.files import Content
from enclave_sdk.model.names import EnvName, MountPath
from enclave_sdk.model.pair import MAX_PAIRS
from enclave_sdk.model.quantities import Size
from enclave_sdk.model.service import Spread
from enclave_sdk.model.settings import PodSettings
from enclave_sdk.model.values import Image, Text

ExecutionName = Literal["geth", "reth", "nethermind", "besu", "erigon", "nimbus", "ethrex"]
ConsensusName = Literal["lighthouse", "teku", "prysm", "lodestar", "nimbus", "grandine", "caplin"]
ValidatorName = Literal["lighthouse", "teku", "prysm", "lodestar", "nimbus", "vero"]
SignerName = Literal["web3signer"]


def _known(kind: type[Client], shipped: Mapping[str, Client]) -> Callable[[object], object]:
    def check(value: object) -> object:
        if isinstance(value, kind) or (isinstance(value, str) and value in shipped):
            return value
        shown = value.name if isinstance(value, Client) else str(value)
        remedy = f"{suggest(shown, shipped)} A client of your own needs its {kind.__name__} object."
        raise invalid(f"There is no {kind.role} client {shown!r}.", remedy)

    return check


_execution = _known(ExecutionClient, clients.EXECUTION)
_consensus = _known(ConsensusClient, clients.CONSENSUS)
_validator = _known(ValidatorClient, clients.VALIDATORS)
_signer = _known(SignerClient, clients.SIGNERS)


class Process(PodSettings):
    """How one client of a participant is run."""

    image: Image | None = None
    """By default the client's pinned release."""
    args: Many[Text] = ()
    """Further flags. One that the SDK also sets takes its place."""
    env: Mapping[EnvName, Text] = Field(default_factory=dict)
    files: Mapping[MountPath, Content] = Field(default_factory=dict, repr=False)
    resources: Resources | None = None
    volume: Size | None = None
    """The size of its volume, where volumes are used."""
    log_level: LogLevel | None = None
    """By default the devnet's."""

    if not TYPE_CHECKING:

        def __init__(self, client: Any = None, /, **fields: Any) -> None:
            super().__init__(**(fields if client is None else {"client": client, **fields}))

        __init__.__pydantic_base_init__ = True


class Execution(Process):
    client: Annotated[ExecutionName | ExecutionClient, checked(_execution)] = Field(
        default="geth", kw_only=False
    )
    archive: bool = False
    """Keep every old state."""

    @property
    def definition(self) -> ExecutionClient:
        return clients.EXECUTION[self.client] if isinstance(self.client, str) else self.client


class Consensus(Process):
    client: Annotated[ConsensusName | ConsensusClient, checked(_consensus)] = Field(
        default="lighthouse", kw_only=False
    )

    @property
    def definition(self) -> ConsensusClient:
        return clients.CONSENSUS[self.client] if isinstance(self.client, str) else self.client


class Validator(Process):
    client: Annotated[ValidatorName | ValidatorClient, checked(_validator)] | None = Field(
        default=None, kw_only=False
    )
    """By default the one that goes with the consensus client."""
    beacon_nodes: Many[NonNegativeInt] = ()
    """The pairs whose beacon nodes it uses, by their place in the devnet from 0. By default its own."""

    @property
    def definition(self) -> ValidatorClient:
        assert self.client is not None, "Participant.validator fills it in"
        return clients.VALIDATORS[self.client] if isinstance(self.client, str) else self.client


class Signer(Process):
    client: Annotated[SignerName | SignerClient, checked(_signer)] = Field(
        default="web3signer", kw_only=False
    )

    @property
    def definition(self) -> SignerClient:
        return clients.SIGNERS[self.client] if isinstance(self.client, str) else self.client


def _or(kind: type[Process], client: Callable[[object], object]) -> Any:
    return checked(lambda value: value if isinstance(value, kind) else client(value))


class Participant(PodSettings):
    """Each client is a name, a definition of your own, or either of those with settings."""

    el: Annotated[ExecutionName | ExecutionClient | Execution, _or(Execution, _execution)] | None = "geth"
    """None gives a consensus-only node."""
    cl: Annotated[ConsensusName | ConsensusClient | Consensus, _or(Consensus, _consensus)] = "lighthouse"
    vc: Annotated[ValidatorName | ValidatorClient | Validator, _or(Validator, _validator)] | None = None
    """By default Teku, Nimbus and Grandine validate in the beacon node, and the rest in their own client."""
    signer: Annotated[SignerName | SignerClient | Signer, _or(Signer, _signer)] | None = None
    """A remote signer, which then holds the keys."""
    count: int = Field(default=1, ge=0, le=MAX_PAIRS)
    number: int | None = Field(default=None, ge=1, le=99_999)
    """The number of its first pair, to say which running pairs are meant where several are alike."""
    validator_count: NonNegativeInt | None = None
    """Genesis validators of each pair. By default the network's `keys_per_node`."""
    supernode: bool = False
    """Keep every data column, from Fulu on."""
    keymanager: bool = False
    """Serve the key manager API, on the port `http-validator`."""
    checkpoint_sync: bool | None = None
    """Start from the network's `checkpoint_sync_url`. By default, whenever it has one."""
    stopped: bool = False
    """Create it without starting it."""
    together: Literal["prefer", "strict", "free"] = "prefer"
    spread: Spread = "prefer"
    gang: Literal["coscheduling", "fluence"] | None = None

    @cached_property
    def execution(self) -> Execution | None:
        return self.el if self.el is None or isinstance(self.el, Execution) else Execution(self.el)

    @cached_property
    def consensus(self) -> Consensus:
        return self.cl if isinstance(self.cl, Consensus) else Consensus(self.cl)

    @cached_property
    def remote_signer(self) -> Signer | None:
        return self.signer if self.signer is None or isinstance(self.signer, Signer) else Signer(self.signer)

    @cached_property
    def validator(self) -> Validator | None:
        """The separate validator client, or None if the beacon node validates."""
        beacon = self.consensus.definition
        if self.vc is None and self.signer is None and beacon.key_layout:
            return None
        given = self.vc if isinstance(self.vc, Validator) else Validator(self.vc)
        if given.client is None:
            if (usual := beacon.validator or beacon.name) not in clients.VALIDATORS:
                return None
            given = given.replace(client=usual)
        # One build holds both programs, so a custom image is meant for both.
        if self.consensus.image and not given.image and given.definition.image == beacon.image:
            return given.replace(image=self.consensus.image)
        return given

    def _problems(self) -> Iterator[Problem]:
        beacon = self.consensus.definition
        if self.el is None and beacon.needs_engine and not self.consensus.image:
            yield Problem("el", f"{beacon.name} does not start without one.", "Give one, or another `cl`.")
        if self.validator_count == 0:
            return
        if self.validator is None:
            if self.vc or self.signer or not beacon.key_layout:
                remedy = f"Set `vc` to one of {', '.join(clients.VALIDATORS)}."
                yield Problem("vc", f"{beacon.name} has no separate validator client.", remedy)
            elif self.keymanager and not uses(beacon, "keymanager"):
                yield _lacks("keymanager", beacon, "has no key manager API", "keymanager")
            return
        client = self.validator.definition
        if self.signer and not uses(client, "signer"):
            yield _lacks("signer", client, "cannot be pointed at a remote signer", "signer")
        if not self.signer and not client.key_layout:
            yield Problem("signer", f"{client.name} holds no keys itself.", 'Set signer="web3signer".')
        if self.keymanager and not uses(client, "keymanager"):
            yield _lacks("keymanager", client, "has no key manager API", "keymanager")


def _lacks(field: str, client: Client, lack: str, fact: str) -> Problem:
    able = ", ".join(name for name, other in clients.VALIDATORS.items() if uses(other, fact))
    return Problem(field, f"{client.name} {lack}.", f"Remove this, or set `vc` to one of {able}.")
