"""Tools that fill blocks with transactions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from pydantic import Field, JsonValue, NonNegativeInt, PositiveInt

from enclave_sdk.ethereum.tool import Chain, Node
from enclave_sdk.ethereum.tools.mev import Mev
from enclave_sdk.ethereum.tools.program import (
    DATA,
    SpendingProgram,
    after_execution,
    document,
    executing,
    first_running,
    listed,
    profile,
    rpc_url,
)
from enclave_sdk.ethereum.tools.snooper import Snooper
from enclave_sdk.model import Scratch, Secret, Service
from enclave_sdk.model.base import Many, Model

_FUZZ_ACCOUNT, _SPAMOOR_ACCOUNT, _RAKOON_ACCOUNT = 3, 13, 14
_HOSTS, _SPAMMERS = "/config/rpc-hosts.txt", "/config/spammers.yaml"
_BUILDERS = "mevbuilder"


class Spammer(Model):
    """One of Spamoor's scenarios, started with the tool."""

    scenario: str = Field(min_length=1)
    """Such as "eoatx", "erc20tx" or "blobs"."""
    name: str | None = None
    description: str = ""
    config: Mapping[str, JsonValue] = Field(default_factory=dict)
    """The scenario's own settings, such as {"throughput": 50}."""


class Spamoor(SpendingProgram):
    """Sends transactions through every execution client, with a web page, as the service `spamoor`."""

    spammers: Many[Spammer] | None = None
    """By default 50 transfers a slot and, from Deneb on, 2 blob transactions."""
    defaults: Many[str] = ("regular-chain-load",)
    """The keys of Spamoor's built-in spammers to start as well."""

    def services(self, chain: Chain) -> Sequence[Service]:
        network, nodes, snooper = chain.network, executing(chain), listed(chain, Snooper)
        args = [
            Secret(f"--privkey={chain.account(_SPAMOOR_ACCOUNT).private_key}"),
            f"--rpchost-file={_HOSTS}",
            f"--startup-spammer={_SPAMMERS}",
            f"--db={DATA}/spamoor.sqlite",
            f"--slot-duration={network.seconds_per_slot}s",
        ]
        if self.defaults:
            args.append(f"--startup-defaults={','.join(self.defaults)}")
        if network.schedules("fulu"):
            slots = network.fork_epochs["fulu"] * network.slots_per_epoch
            start = 1 if network.is_public else chain.genesis_time + slots * network.seconds_per_slot
            args.append(f"--fulu-activation={start}")
        spammers = [
            each.model_dump() | {"name": each.name or f"{each.scenario} {number}"}
            for number, each in enumerate(self._spammers(chain), 1)
        ]
        return [
            self.service(
                chain,
                "spamoor",
                "ethpandaops/spamoor:v1.2.3",
                command=["/app/spamoor-daemon"],
                args=args,
                ports={"http": 8080},
                files={
                    _HOSTS: "".join(_host(node, snooper) for node in nodes),
                    _SPAMMERS: document(spammers),
                },
                # It reads its spammers only into an empty database.
                volumes={DATA: Scratch()},
                after=after_execution(first_running(nodes)),
                size=profile("spamoor", "250m", "384Mi", node=(1, 1)),
                workload={"node": len(nodes)},
            )
        ]

    def _spammers(self, chain: Chain) -> Iterator[Spammer]:
        if self.spammers is not None:
            yield from self.spammers
        else:
            yield Spammer(scenario="eoatx", name="Transfers", config={"throughput": 50, "max_pending": 100})
            if chain.network.starts_with("deneb"):
                blobs: dict[str, JsonValue] = {"throughput": 2, "sidecars": 2, "max_pending": 4}
                yield Spammer(scenario="blob-combined", name="Blobs", config=blobs)
        if any(isinstance(node.added_by, Mev) for node in chain.nodes):
            # With no orders of its own, a builder never outbids a node's local block.
            private: dict[str, JsonValue] = {"client_group": _BUILDERS, "deploy_client_group": "default"}
            yield Spammer(scenario="uniswap-swaps", name="Builder swaps", config={"throughput": 40} | private)


def _host(node: Node, snooper: Snooper | None) -> str:
    assert node.el
    groups = [str(node.number), node.el.client.name, node.cl.client.name, node.name]
    if isinstance(node.added_by, Mev):
        groups.append(_BUILDERS)
    url = snooper.rpc_url(node) if snooper and snooper.covers(node) else rpc_url(node)
    return f"group({','.join(groups)})name({node.name}){url}\n"


class TxFuzz(SpendingProgram):
    """Sends transactions with random code to the first execution client, as the service `tx-fuzz`."""

    def services(self, chain: Chain) -> Sequence[Service]:
        node = first_running(executing(chain))
        key = Secret(f"--sk={chain.account(_FUZZ_ACCOUNT).private_key}")
        return [
            self.service(
                chain,
                "tx-fuzz",
                "ethpandaops/tx-fuzz:master",
                args=["spam", f"--rpc={rpc_url(node)}", key, f"--slot-time={chain.network.seconds_per_slot}"],
                after=after_execution(node),
                size=profile("tx-fuzz", "100m", "128Mi"),
            )
        ]


class Rakoon(SpendingProgram):
    """Sends mutated transactions of one type to the first execution client, as the service `rakoon`."""

    tx_type: Literal["legacy", "eip2930", "eip1559", "eip7702"] = "eip7702"
    workers: PositiveInt = 50
    batch_size: PositiveInt = 100
    seed: NonNegativeInt | None = None
    poll_interval: PositiveInt | None = None
    """Seconds between its looks at the gas price."""

    def services(self, chain: Chain) -> Sequence[Service]:
        node = first_running(executing(chain))
        options = {
            "url": rpc_url(node),
            "tx-type": self.tx_type,
            "workers": self.workers,
            "batch-size": self.batch_size,
            "start-delay": chain.network.genesis_delay + 10,
            "seed": self.seed,
            "poll-interval": self.poll_interval,
        }
        args = [
            "rakoon",
            Secret(f"--key={chain.account(_RAKOON_ACCOUNT).private_key}"),
            *(f"--{flag}={value}" for flag, value in options.items() if value is not None),
        ]
        return [
            self.service(
                chain,
                "rakoon",
                "ethpandaops/fuzztools:main",
                args=args,
                after=after_execution(node),
                size=profile("rakoon", "250m", "256Mi"),
            )
        ]
