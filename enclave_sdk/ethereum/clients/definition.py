"""What the SDK must know of a client to run it: one declarative object, which users can write too."""

from collections.abc import Iterator, Mapping
from string import Formatter
from typing import ClassVar, Literal, get_args

from pydantic import Field, NonNegativeInt, PositiveInt

from enclave_sdk.ethereum.keys import Layout
from enclave_sdk.model import Problem, Profile
from enclave_sdk.model.base import Many, Model, suggest
from enclave_sdk.model.names import EnvName, MountPath, PortName, ServiceName
from enclave_sdk.model.quantities import Size
from enclave_sdk.model.service import DEFAULT_USER

Role = Literal["execution", "beacon", "validator", "signer"]
LogLevel = Literal["error", "warn", "info", "debug", "trace"]
Facts = Mapping[str, object]

CAPITALS: dict[LogLevel, str] = {level: level.upper() for level in get_args(LogLevel)}

FACTS = {
    "name": "The node's name, such as 1-geth-lighthouse, cut to the 32 bytes of a graffiti.",
    "data": "The folder for its database.",
    "ip": "The pod's IP.",
    "log_level": "The log level, in the client's spelling.",
    "default_image": "Whether it runs the definition's own image. Another build may lack a recent flag.",
    "genesis": "The folder of genesis files. None on a public network.",
    "public": "The public network's name. None on a devnet.",
    "chain_id": "The chain id.",
    "preset": "mainnet or minimal.",
    "minimal": "Whether the preset is minimal.",
    "seconds_per_slot": "The length of a slot.",
    "gas_limit": "The gas limit to steer towards, if the network sets one.",
    "fee_recipient": "The address that gets the fees.",
    "jwt": "The file with the engine API's secret.",
    "node_key": "The file with an execution client's private key, in hex. None on a public network.",
    "archive": "Whether to keep every old state.",
    "engine": "The URL of the engine API. None without an execution client.",
    "engine_host": "That URL's host.",
    "engine_port": "That URL's port.",
    "checkpoint": "The URL to sync from, with checkpoint sync.",
    "supernode": "Whether to keep every data column.",
    "first": "Whether this is the pair that starts first, with no peer.",
    "peer_scoring": "Whether peers are scored.",
    "builder": "The URL of an external block builder, if a tool gives one.",
    "keys": "The folder of keystores, if this process holds them.",
    "beacon": "The URL of a validator client's beacon node. The flag is repeated if it has several.",
    "beacons": "The URLs of all its beacon nodes, with commas between them.",
    "signer": "The URL of the remote signer, if there is one.",
    "keymanager": "The file with the key manager API's token, if that API is on.",
}
"""What a definition can name in braces, or test in `when`."""


class Client(Model):
    """The fields that all kinds of client share."""

    role: ClassVar[Role]
    needed_ports: ClassVar[tuple[str, ...]]

    name: ServiceName
    image: str
    minimal_image: str | None = None
    """For the minimal preset, if `image` cannot run it."""
    command: str = ""
    """The program, and any words that must come before the flags. By default the image's entry point."""
    flags: str
    """Separated by white space. `{fact}` is filled in, and a flag whose fact has no value is left out."""
    when: Mapping[str, str] = Field(default_factory=dict)
    """More flags, by the facts that must hold: "supernode", or "genesis !checkpoint"."""
    env: Mapping[EnvName, str] = Field(default_factory=dict)
    ports: Mapping[PortName, PositiveInt]
    """TCP ports. The flags must make the client listen on them."""
    metrics_path: str = "/metrics"
    log_levels: Mapping[LogLevel, str] = Field(default_factory=dict)
    """Its spelling of each level that it spells differently."""
    profile: Profile
    """It may price the units "validator key", "peer", "data column", "state MiB" and "mainnet load"."""
    volume: Size | None = "1Gi"
    """The size of its volume on a devnet. None if it keeps nothing."""
    user: NonNegativeInt = DEFAULT_USER
    setup: Many[str] = ()
    """Commands to run in its image before each start. One is left out if a fact in it has no value."""

    def image_for(self, preset: str) -> str:
        return self.minimal_image if preset == "minimal" and self.minimal_image else self.image

    def arguments(self, facts: Facts) -> list[str]:
        """The flags that apply, filled in."""
        groups = [self.flags, *(flags for test, flags in self.when.items() if _holds(test, facts))]
        flags: list[str | None] = []
        for word in " ".join(groups).split():
            if "{beacon}" in word:
                flags += (fill(word, {**facts, "beacon": url}) for url in str(facts["beacons"]).split(","))
            else:
                flags.append(fill(word, facts) if "{" in word else word)
        return [flag for flag in flags if flag]

    def setup_commands(self, facts: Facts) -> list[list[str]]:
        filled = ([fill(word, facts) or "" for word in command.split()] for command in self.setup)
        return [words for words in filled if all(words)]

    def _problems(self) -> Iterator[Problem]:
        texts = {"flags": self.flags, "setup": " ".join(self.setup)}
        texts |= {f"when.{test}": flags for test, flags in self.when.items()}
        texts |= {f"env.{name}": value for name, value in self.env.items()}
        for field, text in texts.items():
            try:
                named = [name for _, name, _, _ in Formatter().parse(text) if name is not None]
            except ValueError:
                yield Problem(field, "A brace is not closed.", "Write a literal brace twice: {{ or }}.")
                continue
            yield from _unknown(field, named)
        for test in self.when:
            yield from _unknown("when", [word.removeprefix("!") for word in test.split()])
        for port in self.needed_ports:
            if port not in self.ports:
                yield Problem("ports", f"There is no port {port!r}.", "Add its number.")


class Peer(Client):
    """A client that joins a peer-to-peer network."""

    command: str
    volume: Size | None = "5Gi"
    bootnodes: str
    """The flag that takes the peers found at each start."""
    has_shell: bool = True
    """If its image has no `sh`, it starts without the peers found, and something else must add them."""
    repeat_bootnodes: bool = False
    """Whether that flag is given once for each peer, instead of once with commas."""


class ExecutionClient(Peer):
    role = "execution"
    needed_ports = ("rpc", "engine-rpc")

    record: Literal["enr", "enode"] = "enr"
    """The kind of address that its `bootnodes` flag takes."""


class KeyHolder(Model):
    """How a client wants its validator keys."""

    key_layout: Layout | None = None
    """None if it cannot hold keys."""
    keys_path: MountPath = "/validator-keys"


class ConsensusClient(Peer, KeyHolder):
    """A beacon node. With a `key_layout` it validates too, unless the participant names a `vc`."""

    role = "beacon"
    needed_ports = ("http",)

    validator: str | None = None
    """The validator client that goes with it, if not the one of the same name."""
    slot_seconds: Mapping[Literal["mainnet", "minimal"], Many[int]] = Field(default_factory=dict)
    """The shortest and the longest slot that it accepts under a preset."""
    empty_slots: str | None = None
    """The flag for how many empty slots it may build on, if it needs one to resume a silent chain."""
    keeps_head: bool = True
    """False if it forgets its unfinalized blocks when it stops, and must get them back from a peer."""
    needs_engine: bool = False
    """Whether it refuses to start without an execution client."""


class ValidatorClient(Client, KeyHolder):
    """It can use a remote signer if its flags name `signer`, and likewise for `keymanager`."""

    role = "validator"
    needed_ports = ("metrics",)


class SignerClient(Client, KeyHolder):
    role = "signer"
    needed_ports = ("http",)


def uses(client: Client, fact: str) -> bool:
    """Whether a fact makes any difference to the client's flags."""
    tested = any(fact in test.split() for test in client.when)
    return tested or any(f"{{{fact}}}" in flags for flags in (client.flags, *client.when.values()))


def fill(text: str, facts: Facts) -> str | None:
    """`text` with its facts filled in, or None if one of them has no value."""
    try:
        return text.format_map(facts)
    except KeyError:
        return None


def _holds(test: str, facts: Facts) -> bool:
    return all((word.removeprefix("!") in facts) != word.startswith("!") for word in test.split())


def _unknown(field: str, names: list[str]) -> Iterator[Problem]:
    for name in names:
        if name not in FACTS:
            yield Problem(field, f"There is no fact {name!r}.", suggest(name, FACTS))
