"""Create, leave unchanged, change one image and remove: each way on a fresh sandbox."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import table
from benchmarks.ways import NAME, WAYS, Version
from enclave_sdk.cli.loading import load
from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.sandbox import Sandbox, nodes_from_spec
from enclave_sdk.stack.proposal import Proposal
from enclave_sdk.stack.site import Site

PROGRAM = """\
from enclave_sdk import deploy
from enclave_sdk.ethereum import Consensus, Devnet, Network, Participant, Validator

beacon = Consensus("lighthouse", image="{image}")
first = Participant(cl=beacon, vc=Validator(image="beacon:1"), supernode=True)
participants = [first, Participant(count={others})]
deploy(Devnet(name="{name}", participants=participants, network=Network(keys_per_node=64), persistent=False))
"""
# Pulumi's own waits need Endpoints, which refuse the sandbox's loopback addresses; so these pods get none.
_NO_ADDRESS = {"podIP": "", "podIPs": []}
_CREATE_ONLY_FROM = 50
"""From this many pairs on, a plain `pulumi up` only creates: that alone takes minutes."""


def nodes_for(pairs: int) -> str:
    return f"{max(10, pairs // 10)}x32cpu/128Gi"


def versions(pairs: int, folder: Path) -> list[Version]:
    """The devnet before and after one image changes. Making them warms the key cache."""
    found, record = [], None
    snapshot = Snapshot(nodes_from_spec(nodes_for(pairs)))
    for number in (1, 2):
        program = folder / f"version{number}.py"
        program.write_text(PROGRAM.format(name=NAME, image=f"beacon:{number}", others=pairs - 1))
        proposal = Proposal.make(load(program), Site(NAME, snapshot, record=record)).with_files()
        record = proposal.record
        found.append(Version(program, [proposal.rendering.namespace, *proposal.objects.values()]))
    return found


def compare(pairs: int, ways: Sequence[str], rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        before, after = versions(pairs, Path(folder))

        def rows() -> Iterator[list[str]]:
            for way in ways:
                slow = pairs >= _CREATE_ONLY_FROM and way in ("plain", "component")
                runs = [_steps(way, pairs, before, after, slow) for _ in range(1 if slow else rounds)]
                medians = [f"{sorted(step)[len(step) // 2]:.2f}" for step in zip(*runs, strict=True)]
                yield [way, *medians, *["not run"] * (4 - len(medians))]

        title = f"{pairs} pairs, {len(before.objects)} objects (s)"
        table([title, "create", "no change", "one image", "remove"], rows())


def _steps(name: str, pairs: int, before: Version, after: Version, create_only: bool) -> list[float]:
    box = Sandbox(nodes_for(pairs), verdict=lambda _: _NO_ADDRESS, controllers=["endpoints-controller"])
    with box, tempfile.TemporaryDirectory() as folder:
        way = WAYS[name](box, Path(folder))
        created = way.up(before)
        return [created] if create_only else [created, way.up(before), way.up(after), way.down()]
