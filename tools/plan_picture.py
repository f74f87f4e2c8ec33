"""Redraws docs/plan.svg from a real plan. Run it from the checkout: uv run python -m tools.plan_picture"""

import io
import re
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI

from enclave_sdk import plan, read_snapshot
from enclave_sdk.cli.loading import load
from enclave_sdk.cli.plan_view import show_plan

PROGRAM, CLUSTER = "examples/devnet.py", "examples/clusters/devnet.yaml"

proposal = plan(load(PROGRAM), read_snapshot(CLUSTER))
console = Console(record=True, width=80, file=io.StringIO(), highlight=False)
console.print(f"$ enclave plan {PROGRAM} --cluster {CLUSTER}\n", style="dim")
show_plan(console, proposal.shown, proposal.rendering)
picture = console.export_svg(title="", theme=MONOKAI, unique_id="plan")
# The reader's own monospace font serves, so that the picture loads nothing.
Path("docs/plan.svg").write_text(re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL), "utf-8")
