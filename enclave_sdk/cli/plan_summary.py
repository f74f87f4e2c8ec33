"""A plan in few words, whatever its size. The terminal and the page both show these."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from enclave_sdk.model.quantities import GIB, MIB, to_bytes
from enclave_sdk.model.text import natural
from enclave_sdk.placement import NodeLoad, Plan
from enclave_sdk.placement.amounts import is_size, pod_amounts, total_of
from enclave_sdk.placement.words import counted
from enclave_sdk.render import Rendering
from enclave_sdk.sizing import Sized

_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")


class Share(NamedTuple):
    """One resource of a node."""

    others: int
    ours: int
    allocatable: int

    @classmethod
    def of(cls, load: NodeLoad, resource: str) -> "Share":
        return cls(*(each.get(resource, 0) for each in (load.others, load.ours, load.allocatable)))

    @property
    def free(self) -> int:
        return max(self.allocatable - self.others - self.ours, 0)

    def fraction(self, amount: int) -> float:
        return amount / max(self.allocatable, self.others + self.ours, 1)


class SizeGroup(NamedTuple):
    """Services whose requests were reached in the same way."""

    names: list[str]
    sized: Sized


def rounded(resource: str, amount: int) -> str:
    """Three figures or so."""
    if resource == "cpu":
        value, unit = amount / 1000, ""
    elif is_size(resource):
        scales = (("Ti", 1024 * GIB), ("Gi", GIB), ("Mi", MIB))
        value, unit = next(((amount / size, name) for name, size in scales if amount >= size), (0, ""))
    else:
        return f"{amount:,}"
    return f"{value:,.0f}{unit}" if value >= 100 else f"{value:.3g}{unit}"


def label(resource: str) -> str:
    return "CPU" if resource == "cpu" else resource


def folded(names: Iterable[str], most: int = 6) -> str:
    """Names that differ in a number alone, as one: "shard-{0..7}-db, gateway"."""
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in names:
        stem, number, ending = found.groups() if (found := _NUMBERED.fullmatch(name)) else (name, "", "")
        families[stem, ending].append(number)
    groups = list(families.items())
    shown = [f"{stem}{_numbers(numbers)}{ending}" for (stem, ending), numbers in groups[:most]]
    hidden = sum(len(numbers) for _, numbers in groups[most:])
    return ", ".join(shown) + (f" and {hidden:,} more" if hidden else "")


def _numbers(numbers: list[str]) -> str:
    if len(numbers) == 1:
        return numbers[0]
    numbers = sorted(numbers, key=lambda number: int(number or -1))
    if len(numbers) > 2 and numbers[0] and int(numbers[-1]) - int(numbers[0]) == len(numbers) - 1:
        return f"{{{numbers[0]}..{numbers[-1]}}}"
    return f"{{{','.join(numbers[:10])}{f', {len(numbers) - 10:,} more' if len(numbers) > 10 else ''}}}"


def source_of(sized: Sized) -> str:
    """Empty if the user gave every figure, so that the profile played no part."""
    return "" if {"given", "dedicated cores"}.issuperset(sized.reasons.values()) else sized.source


def fullness(load: NodeLoad) -> float:
    shares = (Share.of(load, resource) for resource in ("cpu", "memory"))
    return max(share.fraction(share.others + share.ours) for share in shares)


def combined(name: str, loads: Sequence[NodeLoad]) -> NodeLoad:
    amounts = (total_of(getattr(load, part) for load in loads) for part in ("allocatable", "others", "ours"))
    return NodeLoad(name, next(amounts), next(amounts), next(amounts), [], [])


def further_resources(load: NodeLoad) -> list[str]:
    """What else matters here: devices that the enclave takes, and pod slots that are running out."""
    pods = Share.of(load, "pods")
    scarce = ["pods"] if pods.ours and pods.free < pods.allocatable / 5 else []
    return [
        name for name, amount in load.ours.items() if amount and name not in ("cpu", "memory", "pods")
    ] + scarce


class Summary:
    def __init__(self, plan: Plan, rendering: Rendering) -> None:
        self.plan, self.rendering = plan, rendering
        self._pair_of = {each.name: each.pair_copy for each in rendering.workloads}
        self._members = Counter(filter(None, self._pair_of.values()))

    @property
    def contents(self) -> str:
        pairs = [counted(len(self._members), "pair")] if self._members else []
        total = total_of(pod_amounts(each.template["spec"]) for each in self.rendering.workloads)
        needs = ", ".join(f"{rounded(name, amount)} {label(name)}" for name, amount in total.items())
        return f"{', '.join([*pairs, counted(len(self._pair_of), 'pod')])}; {needs}"

    @property
    def verdict(self) -> str:
        plan = self.plan
        used = sum(1 for load in plan.loads if load.workloads)
        if plan.verdict == "fits":
            among = "" if used == len(plan.loads) else f"{used:,} of "
            return f"It fits, on {among}{counted(len(plan.loads), 'node')}."
        if plan.verdict == "scale-up":
            added = sum(each.nodes for each in plan.scale_up)
            return f"It fits after scale-up, with {counted(added, 'more node')}."
        return {
            "does-not-fit": "It does not fit.",
            "gave-up": "The planner gave up: it found no placement, and has not shown that there is none.",
            "unplaced": "It is not placed: the cluster's nodes are not known.",
        }[plan.verdict]

    @property
    def homeless(self) -> list[str]:
        """In a refusal, the workloads that found no node."""
        return [] if self.plan.fits else [name for name, node in self.plan.nodes.items() if node is None]

    def on(self, load: NodeLoad) -> tuple[list[str], list[str]]:
        """The whole pairs on a node, and its other workloads, members of split pairs among them."""
        here = Counter(self._pair_of.get(name) for name in load.workloads)
        pairs = {pair for pair, members in here.items() if pair and members == self._members[pair]}
        rest = [name for name in load.workloads if self._pair_of.get(name) not in pairs]
        return sorted(pairs, key=natural), sorted(rest, key=natural)

    def volumes(self) -> Iterator[str]:
        new = Counter((each.size, each.storage_class) for each in self.plan.volumes if not each.exists)
        if new:
            total = rounded("storage", sum(to_bytes(size) * number for (size, _), number in new.items()))
            kinds = [f"{n:,} x {size} ({kind or 'default class'})" for (size, kind), n in new.most_common(6)]
            more = ", ..." if len(new) > len(kinds) else ""
            yield f"{counted(new.total(), 'volume')} to be made, {total} in all: {', '.join(kinds)}{more}."
        if kept := len(self.plan.volumes) - new.total():
            yield f"{counted(kept, 'volume')} kept."

    def sizes(self) -> list[SizeGroup]:
        groups: dict[object, SizeGroup] = {}
        for name, sized in self.rendering.sizes.items():
            key = (
                sized.source,
                *(tuple(each.items()) for each in (sized.requests, sized.limits, sized.reasons)),
            )
            groups.setdefault(key, SizeGroup([], sized)).names.append(name)
        return list(groups.values())
