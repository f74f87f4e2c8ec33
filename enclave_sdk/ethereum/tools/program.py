"""What the shipped tools have in common: their settings, and how they pick nodes and write config."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import Field, PositiveInt

from enclave_sdk.ethereum.overrides import overridden, pod_settings
from enclave_sdk.ethereum.tool import Chain, Node, Tool
from enclave_sdk.model import Cost, Problem, Profile, Resources, Service
from enclave_sdk.model.base import Many
from enclave_sdk.model.names import EnvName
from enclave_sdk.model.settings import PodSettings
from enclave_sdk.model.values import Image, Text

GENESIS, DATA, CONFIG = "/network-configs", "/data", "/config/config.yaml"
ESTIMATE = "an estimate between ethereum-package's request and limit; not measured"
_T = TypeVar("_T")


class Options(PodSettings):
    """How one program is run."""

    image: Image | None = None
    """By default a pinned release, where its makers publish one."""
    args: Many[Text] = ()
    """Further arguments. A flag that the SDK also sets takes its place."""
    env: Mapping[EnvName, Text] = Field(default_factory=dict)
    resources: Resources | None = None

    def following(self, ours: Sequence[Any]) -> list[Any]:
        """`args`, after those of `ours` that they do not replace."""
        return overridden(ours, self.args)

    def service(self, chain: Chain, name: str, image: Image, **fields: Any) -> Service:
        """A service with `fields`, and these options laid over them."""
        settings = pod_settings(self)
        # A new genesis restarts the pod, which empties what it kept of the old chain.
        settings["annotations"] = {**self.annotations, "ethereum/genesis": chain.tag}
        return Service(
            name=name,
            image=image if self.image is None else self.image,
            args=self.following(fields.pop("args", ())),
            env={**fields.pop("env", {}), **self.env},
            resources=self.resources,
            **settings,
            **fields,
        )


class Program(Tool, Options):
    """A tool that is one program."""

    def check(self, chain: Chain) -> Iterator[Problem]:
        if listed(chain, type(self)) is not self:
            yield Problem(self.field, "It is listed twice.", "Keep one.")

    @property
    def field(self) -> str:
        return f"tools.{type(self).__name__}"


class ExecutionProgram(Program):
    """A tool that talks to execution clients."""

    def check(self, chain: Chain) -> Iterator[Problem]:
        yield from super().check(chain)
        if not any(node.el for node in chain.nodes):
            remedy = "Give a participant an `el`, or remove the tool."
            yield Problem(self.field, "It needs an execution client.", remedy)


class SpendingProgram(ExecutionProgram):
    """A tool that sends transactions from an account of the network's mnemonic."""

    def check(self, chain: Chain) -> Iterator[Problem]:
        yield from super().check(chain)
        yield from spending_problems(self, chain)


class PairProgram(Program):
    """A tool that joins each pair."""

    pairs: Many[PositiveInt] | None = None
    """The numbers of the pairs that get it. By default all."""

    def covers(self, node: Node) -> bool:
        return self.pairs is None or node.number in self.pairs

    def check(self, chain: Chain) -> Iterator[Problem]:
        yield from super().check(chain)
        for number in sorted(set(self.pairs or ()) - {node.number for node in chain.nodes}):
            yield Problem(f"{self.field}.pairs", f"There is no pair {number}.", "Pairs count from 1.")


def listed(chain: Chain, kind: type[_T]) -> _T | None:
    """The devnet's first tool of this kind."""
    return next((tool for tool in chain.tools if isinstance(tool, kind)), None)


def profile(name: str, cpu: str, memory: str, node: tuple[float, float] | None = None) -> Profile:
    """`node` is the millicores and mebibytes that each node it follows adds."""
    per = {"node": Cost(millicores=node[0], mebibytes=node[1])} if node else {}
    return Profile(name=name, cpu=cpu, memory=memory, per=per, source=ESTIMATE)


def document(data: object) -> str:
    """JSON, which every YAML reader takes, and in which no text can be mistaken for a number."""
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def executing(chain: Chain) -> list[Node]:
    return [node for node in chain.nodes if node.el]


def rpc_url(node: Node) -> str:
    assert node.el
    return node.el.url("rpc")


def first_running(nodes: Sequence[Node]) -> Node:
    return next((node for node in nodes if not node.participant.stopped), nodes[0])


def after_execution(node: Node) -> list[str]:
    """For a program that exits when its first request fails."""
    return [node.el.service] if node.el and not node.participant.stopped else []


def beside(node: Node) -> str:
    """How services that accompany a beacon node end their names: 1-lighthouse-geth."""
    return node.cl.service.removeprefix("cl-")


def validator_names(chain: Chain) -> dict[str, str]:
    return {f"{node.keys[0]}-{node.keys[-1]}": node.name for node in chain.nodes if node.keys}


def spending_problems(tool: Program, chain: Chain) -> Iterator[Problem]:
    if chain.network.is_public and "mnemonic" not in chain.network.model_fields_set:
        remedy = "Set the network's `mnemonic` to one whose accounts it may spend from, or remove the tool."
        yield Problem(tool.field, f"It has no funded account on {chain.network.name}.", remedy)
