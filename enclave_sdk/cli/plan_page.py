"""A plan as one web page, which needs no script and no other file."""

from importlib.resources import files

import jinja2

from enclave_sdk.cli import plan_summary
from enclave_sdk.cli.plan_summary import Share, Summary, combined
from enclave_sdk.model.text import natural
from enclave_sdk.placement import Plan
from enclave_sdk.placement.words import counted
from enclave_sdk.render import Rendering

_MOST_CARDS = 12
_HELPERS = ("folded", "fullness", "further_resources", "label", "rounded", "source_of")


def plan_html(plan: Plan, rendering: Rendering) -> str:
    """It shows names and amounts only: no variable, argument, file or secret of a service."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(files("enclave_sdk.cli").joinpath("plan_page.html").read_text("utf-8"))
    loads = sorted(plan.loads, key=lambda load: (load.new, natural(load.name)))
    return page.render(
        {name: getattr(plan_summary, name) for name in _HELPERS},
        counted=counted,
        plan=plan,
        identity=rendering.identity,
        summary=Summary(plan, rendering),
        loads=loads,
        total=combined("", [load for load in loads if not load.excluded]),
        share=Share.of,
        cards=len(loads) <= _MOST_CARDS,
    )
