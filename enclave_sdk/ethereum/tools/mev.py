"""Blocks from an external builder: mev-boost in each pair, and a relay for them all."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from enclave_sdk.ethereum.network import Network
from enclave_sdk.ethereum.overrides import pod_settings, within
from enclave_sdk.ethereum.participant import Participant
from enclave_sdk.ethereum.tool import Attachment, Chain, Node, Tool
from enclave_sdk.ethereum.tools.program import Options, beside, executing, listed, profile
from enclave_sdk.ethereum.tools.relay import FlashbotsRelay, MockRelay, fork_versions
from enclave_sdk.model import Problem, Service
from enclave_sdk.model.base import checked, invalid
from enclave_sdk.model.settings import PodSettings

_BOOST = profile("mev-boost", "10m", "48Mi")


def _relay(value: object) -> object:
    if isinstance(value, FlashbotsRelay | MockRelay):
        return value
    raise invalid(f"{value!r} is not a relay.", "Give FlashbotsRelay() or MockRelay().")


class Mev(Tool, PodSettings):
    """Gives each pair that validates a `mev-boost`, and points its clients at it."""

    relay: Annotated[FlashbotsRelay | MockRelay, checked(_relay)] = Field(default_factory=FlashbotsRelay)
    boost: Options = Field(default_factory=Options)

    def participants(self, network: Network) -> Sequence[Participant]:
        if isinstance(self.relay, MockRelay) or network.is_public:
            return []
        return [self.relay.participant(network, self)]

    def check(self, chain: Chain) -> Iterator[Problem]:
        if listed(chain, Mev) is not self:
            yield Problem("tools.Mev", "It is listed twice.", "Keep one.")
        if chain.network.is_public:
            yield Problem(
                "tools.Mev", f"No pair proposes blocks on {chain.network.name}.", "Remove the tool."
            )
        elif not executing(chain):
            yield Problem("tools.Mev", "It needs an execution client.", "Give a participant an `el`.")
        if isinstance(self.relay, MockRelay) and chain.network.preset != "mainnet":
            remedy = "Use FlashbotsRelay(), or the mainnet preset."
            yield Problem("tools.Mev.relay", "The mock relay is built for the mainnet preset only.", remedy)

    def notices(self, chain: Chain) -> Iterator[str]:
        if chain.network.schedules("gloas"):
            yield "mev-boost has no part in Gloas: from that fork on, no block comes through the relay."

    def attach(self, node: Node, chain: Chain) -> Attachment | None:
        if not node.keys:
            return None
        boost = self.boost.service(
            chain,
            f"mev-boost-{beside(node)}",
            "flashbots/mev-boost:1.12.0",
            args=["--addr=0.0.0.0:18550", f"--relay={self.relay.url_with_key(chain.network)}"],
            env={
                "GENESIS_FORK_VERSION": fork_versions(chain.network)["GENESIS_FORK_VERSION"],
                "GENESIS_TIMESTAMP": chain.genesis_time,
                "SLOT_SEC": chain.network.seconds_per_slot,
            },
            ports={"http": 18550},
            size=_BOOST,
        )
        return Attachment([self._settled(boost)], builder_url=boost.url("http"))

    def services(self, chain: Chain) -> Sequence[Service]:
        if isinstance(self.relay, MockRelay):
            services = self.relay.services(chain)
        else:
            services = self.relay.services(chain, next(node for node in chain.nodes if node.added_by is self))
        return [self._settled(service) for service in services]

    def _settled(self, service: Service) -> Service:
        outer = pod_settings(self)
        return service.replace(**within(outer, service)) if outer else service
