"""The plan in the terminal, and as a page."""

import io
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from rich.console import Console

from enclave_sdk.cli.plan_page import plan_html
from enclave_sdk.cli.plan_summary import folded
from enclave_sdk.cli.plan_view import show_plan
from enclave_sdk.model import Enclave, GeneratedSecret, Pair, Problem, Profile, Service
from enclave_sdk.model.quantities import GIB
from enclave_sdk.placement import NodeLoad, Plan, PlannedVolume, ScaleUp
from enclave_sdk.placement.sketch import sketch

HOSTILE = "[bold]x[/nothing] :smile: <script>alert(1)</script> \x1b[2J"


def rendered(pairs, source="measured on a bench"):
    profile = Profile(name="db", cpu="500m", memory="1Gi", source=source)
    env = {"TOKEN": "hunter2", "PASSWORD": GeneratedSecret("db")}
    members = [Service(name="db", image="db", size=profile, env=env), Service(name="api", image="api")]
    return sketch(Enclave(name="shop", pairs=[Pair(name="shard", members=members, count=pairs)]))


def dealt(pairs, nodes, prefix="node"):
    """Pairs dealt over nodes that are each a quarter full, and half full of ours."""
    loads = []
    for index in range(nodes):
        here = [f"shard-{pair}" for pair in range(index, pairs, nodes)]
        workloads = [f"{pair}-{member}" for pair in here for member in ("db", "api")]
        sizes = ({"cpu": 1000 * share, "memory": 4 * GIB * share} for share in (8, 2, 4 * bool(here)))
        loads.append(NodeLoad(f"{prefix}-{index}", *sizes, workloads, here))
    return Plan("fits", {name: load.name for load in loads for name in load.workloads}, loads=loads)


def shown(plan, rendering, explain=False, encoding="utf-8"):
    output = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    show_plan(Console(file=output, width=80, force_terminal=False), plan, rendering, explain)
    output.seek(0)
    return output.read()


def words(text):
    return " ".join(text.split())


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def page_text(plan, rendering):
    return Page(plan_html(plan, rendering)).text


both = pytest.mark.parametrize("view", [shown, page_text])


def test_each_node_has_its_bars_and_its_pairs():
    lines = shown(dealt(8, 2), rendered(8)).splitlines()
    assert lines[0] == "shop: 8 pairs, 16 pods; 4.8 CPU, 10Gi memory"
    bar = "▒" * 5 + "█" * 11 + "·" * 5
    assert lines[3].split() == ["node-0", bar, "6/8", bar, "24Gi/32Gi"]
    assert lines[4] == "  4 pairs: shard-{0,2,4,6}"
    assert lines[-1] == "It fits, on 2 nodes."


def test_a_terminal_without_unicode_gets_ascii():
    assert "=====###########....." in shown(dealt(8, 2), rendered(8), encoding="ascii")


def test_a_split_pair_is_shown_by_its_members():
    plan = dealt(2, 2)
    plan.loads[1].workloads.append(plan.loads[0].workloads.pop())
    assert "\n  shard-0-db\n" in shown(plan, rendered(2))
    assert "1 pair: shard-1; shard-0-api" in shown(plan, rendered(2))


def test_a_large_plan_stays_short_and_narrow():
    plan = dealt(1000, 500, prefix="gke-production-cluster-default-pool-8f3a1c2d")
    plan.loads[321].others["cpu"] = 4000
    plan.loads.append(NodeLoad("control", {}, {}, {}, [], [], excluded="It is cordoned."))
    text = shown(plan, rendered(1000), explain=True)
    assert len(text.splitlines()) < 40
    assert max(map(len, text.splitlines())) <= 80
    for expected in ("-321 ", "492 more", "It is cordoned.", "shard-{0..999}-db", "measured on a bench"):
        assert expected in text


@both
def test_a_refusal_gives_the_pod_the_reason_and_the_remedy(view):
    problem = Problem("shard-1", "2 nodes: too little memory.\n1 node: tainted.", "Add a node.")
    plan = dealt(1, 2)
    plan = replace(plan, verdict="does-not-fit", problems=[problem], nodes=plan.nodes | {"shard-1-db": None})
    text = words(view(plan, rendered(2)))
    assert "It does not fit. No node for 1 pod: shard-1-db shard-1 2 nodes: too little memory." in text
    assert "1 node: tainted. Fix: Add a node." in text


@both
def test_the_other_verdicts_and_volumes(view):
    volumes = [PlannedVolume(f"v{index}", "20Gi", "fast", [], exists=index == 0) for index in range(4)]
    growing = replace(dealt(2, 2), verdict="scale-up", scale_up=[ScaleUp("big", 3, 4)], volumes=volumes)
    text = words(view(growing, rendered(2)))
    assert "It fits after scale-up, with 3 more nodes." in text
    assert "3 volumes to be made, 60Gi in all: 3 x 20Gi (fast)." in text
    assert "gave up" in view(replace(dealt(2, 2), verdict="gave-up"), rendered(2))
    assert "nodes are not known" in view(Plan("unplaced", {}), rendered(2))


@pytest.mark.parametrize("nodes", [2, 20])
def test_users_text_stays_text_and_no_secret_shows(nodes):
    rendering = rendered(2, source=HOSTILE)
    plan = replace(
        dealt(2, nodes, prefix=f'"><b {HOSTILE}'), notices=[HOSTILE], problems=[Problem(*[HOSTILE] * 3)]
    )
    text, html = shown(plan, rendering, explain=True), plan_html(plan, rendering)
    assert words(text).count("[bold]x[/nothing] :smile:") >= 5
    assert "\x1b" not in text
    assert Page(html).text.count(HOSTILE) >= 5
    assert "<script" not in html
    secret = next(each for each in rendering.supporting if each["kind"] == "Secret")
    for private in ("hunter2", *secret["data"].values()):
        assert private not in text + html


def test_the_page_needs_nothing_else_and_links_every_node():
    page = Page(plan_html(dealt(400, 200), rendered(400)))
    assert not [tag for tag, attributes in page.tags if tag in ("script", "link") or "src" in attributes]
    links = [attributes["href"] for _, attributes in page.tags if "href" in attributes]
    assert links == [f"#{attributes['id']}" for _, attributes in page.tags if "id" in attributes]
    assert len(links) == 200
    assert "shard-399" in page.text
    assert "2 free of 8" in page.text


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a-0-db", "a-1-db", "a-2-db", "gate"], "a-{0..2}-db, gate"),
        (["a-10", "a-9"], "a-{9,10}"),
        (["db", "db1", "db2"], "db{,1,2}"),
        (list("abcdefgh"), "a, b, c, d, e, f and 2 more"),
    ],
)
def test_names_fold(names, expected):
    assert folded(names) == expected
