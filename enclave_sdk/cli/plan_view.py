"""A plan in the terminal: each node's load, then the verdict."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from enclave_sdk.cli.plan_summary import (
    Share,
    Summary,
    combined,
    folded,
    fullness,
    further_resources,
    rounded,
    source_of,
)
from enclave_sdk.model import Problem
from enclave_sdk.model.text import natural, printable
from enclave_sdk.placement import NodeLoad, Plan
from enclave_sdk.placement.words import counted
from enclave_sdk.render import Rendering

_MOST_NODES = 12
_MOST_PROBLEMS = 10
_FIGURES = 13
_STYLES = ("", "cyan", "dim")
_VERDICT_STYLES = {"fits": "bold green", "does-not-fit": "bold red"}


def show_plan(console: Console, plan: Plan, rendering: Rendering, explain: bool = False) -> None:
    """With `explain`, also how each request was reached."""
    view = _View(Summary(plan, rendering), console.width, "=#." if console.options.ascii_only else "▒█·")
    sections = [view.title(), view.sizes() if explain else (), view.nodes(), view.remarks(), view.verdict()]
    blocks = [Text("\n").join(lines) for lines in map(list, sections) if lines]
    console.print(Text("\n\n").join(blocks), soft_wrap=True)


def wrapped(text: str, width: int, lead: str = "", style: str = "", lead_style: str = "") -> Iterator[Text]:
    """Lines under a hanging `lead`. The text may be anyone's, so it gets no markup and no control codes."""
    for paragraph in text.splitlines():
        plain = printable(paragraph)
        inner = " " * (len(plain) - len(plain.lstrip()))
        room = max(width - len(lead), 20)
        for line in textwrap.wrap(
            plain,
            room,
            subsequent_indent=inner and inner + "  ",
            break_long_words=False,
            break_on_hyphens=False,
        ):
            yield Text.assemble((lead, lead_style), (line, style))
            lead = " " * len(lead)


def problem_lines(problem: Problem, width: int) -> Iterator[Text]:
    yield from wrapped(problem.field, width, "  ", "bold")
    yield from wrapped(problem.message, width, "    ")
    yield from wrapped(problem.remedy, width, "    Fix: ", lead_style="green")


class _View:
    def __init__(self, summary: Summary, width: int, marks: str) -> None:
        self._summary, self._plan, self._width, self._marks = summary, summary.plan, width, marks

    def title(self) -> Iterator[Text]:
        name = self._summary.rendering.identity.name
        return wrapped(self._summary.contents, self._width, f"{name}: ", lead_style="bold")

    def sizes(self) -> Iterator[Text]:
        for names, sized in self._summary.sizes():
            yield from wrapped(folded(names), self._width, style="bold")
            for resource, request in sized.requests.items():
                limit = f", limit {sized.limits[resource]}" if resource in sized.limits else ""
                text = f"{request}{limit}: {sized.reasons.get(resource, 'given')}"
                yield from wrapped(text, self._width, f"  {resource:<6} ")
            yield from wrapped(source_of(sized), self._width, "  source ", "dim")

    def nodes(self) -> Iterator[Text]:
        if not self._plan.loads:
            return
        rows = list(self._rows())
        names = min(max(len(load.name) for load, _ in rows), max(self._width - 2 * (_FIGURES + 14), 12))
        bar = max(min((self._width - names) // 2 - _FIGURES - 3, 24), 4)
        yield Text(f"{'Node':<{names}}  {'CPU':<{bar + _FIGURES + 1}}  Memory", "bold")
        for load, remark in rows:
            line = Text(f"{_shortened(load.name, names):<{names}}")
            for resource in ("cpu", "memory"):
                share = Share.of(load, resource)
                used = (
                    f"{rounded(resource, share.others + share.ours)}/{rounded(resource, share.allocatable)}"
                )
                line += Text.assemble("  ", self._bar(share, bar), f" {used:<{_FIGURES}}")
            line.rstrip()
            yield line
            yield from wrapped(remark, self._width, "  ", "dim" if load.excluded else "")
        legend = zip(self._marks, _STYLES, ("other pods", "this enclave", "free"), strict=True)
        yield Text("  ").join(
            Text.assemble((mark, style), (f" {word}", "dim")) for mark, style, word in legend
        )

    def _rows(self) -> Iterator[tuple[NodeLoad, str]]:
        """Every node of a small cluster. Of a large one, the fullest, and the rest added up by kind."""
        loads = sorted(self._plan.loads, key=lambda load: (load.new, natural(load.name)))
        if len(loads) <= _MOST_NODES:
            yield from ((load, self._remark(load)) for load in loads)
            return
        telling = [load for load in loads if load.workloads] or [load for load in loads if not load.excluded]
        fullest = {load.name for load in sorted(telling, key=fullness, reverse=True)[: _MOST_NODES - 4]}
        rest: dict[str, list[NodeLoad]] = defaultdict(list)
        for load in loads:
            if load.name in fullest:
                yield load, self._remark(load)
            else:
                rest[_kind_of(load)].append(load)
        for kind in filter(rest.__contains__, ("more", "new", "unused", "closed")):
            yield combined(f"{len(rest[kind]):,} {kind}", rest[kind]), _together(rest[kind])

    def _remark(self, load: NodeLoad) -> str:
        pairs, rest = self._summary.on(load)
        parts = ["to be added" if load.new else "", load.excluded or ""]
        parts += [f"{counted(len(pairs), 'pair')}: {folded(pairs)}" if pairs else "", folded(rest)]
        for resource in further_resources(load):
            share = Share.of(load, resource)
            used, allocatable = (
                rounded(resource, share.others + share.ours),
                rounded(resource, share.allocatable),
            )
            parts.append(f"{used}/{allocatable} {resource}")
        return "; ".join(filter(None, parts))

    def _bar(self, share: Share, width: int) -> Text:
        # Whatever is there gets a cell, so that a little never looks like nothing.
        others, ours, free = (
            max(round(share.fraction(amount) * width), int(amount > 0))
            for amount in (share.others, share.ours, share.free)
        )
        cells = [others, ours, free]
        cells[cells.index(max(cells)) if any(cells) else 2] += width - sum(cells)
        return Text.assemble(*zip(map(str.__mul__, self._marks, cells), _STYLES, strict=True))

    def remarks(self) -> Iterator[Text]:
        for line in self._summary.volumes():
            yield from wrapped(line, self._width)
        for notice in self._plan.notices:
            yield from wrapped(notice, self._width, "Note: ", lead_style="yellow")

    def verdict(self) -> Iterator[Text]:
        plan = self._plan
        yield from wrapped(
            self._summary.verdict, self._width, style=_VERDICT_STYLES.get(plan.verdict, "bold yellow")
        )
        if homeless := self._summary.homeless:
            yield from wrapped(
                f"No node for {counted(len(homeless), 'pod')}: {folded(homeless)}", self._width
            )
        for problem in plan.problems[:_MOST_PROBLEMS]:
            yield from problem_lines(problem, self._width)
        if hidden := plan.problems[_MOST_PROBLEMS:]:
            yield Text(f"  And {len(hidden):,} more, which --json and --html list.")


def _kind_of(load: NodeLoad) -> str:
    if load.new:
        return "new"
    if load.workloads:
        return "more"
    return "closed" if load.excluded else "unused"


def _together(loads: Sequence[NodeLoad]) -> str:
    if pods := sum(len(load.workloads) for load in loads):
        return f"{counted(pods, 'pod')}; the fullest node is at {max(map(fullness, loads)):.0%}"
    reasons = list(dict.fromkeys(load.excluded for load in loads if load.excluded))
    return "; ".join(reasons[:3]) + ("; ..." if reasons[3:] else "")


def _shortened(name: str, width: int) -> str:
    """Node names differ at their ends."""
    name = printable(name)
    return name if len(name) <= width else f"..{name[2 - width :]}"
