"""Args files as people save them, their limits, their schema, and their conversion to Python."""

import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from enclave_sdk import EnclaveError
from enclave_sdk.cli import main
from enclave_sdk.cli.loading import load
from enclave_sdk.ethereum import Devnet
from enclave_sdk.ethereum.args import keys, kinds, read_args
from enclave_sdk.ethereum.args.python import as_python

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "examples" / "network_params.yaml").read_text()
QUICK = settings(deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(data):
        Path("net.yaml").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_args("net.yaml")

    return read


def as_json(text, **options):
    return json.dumps(yaml.load(text, yaml.BaseLoader), **options)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n{text}---\n",
        lambda text: text.replace("true", "True").replace("geth", "Geth").replace("\n", "  \n"),
        lambda text: as_json(text, separators=(",", ":")),
        lambda text: as_json(text, indent="\t"),
    ],
)
def test_a_file_saved_another_way_means_the_same(read, save):
    assert read(save(EXAMPLE)) == read(EXAMPLE)


def test_aliases_and_merges(read):
    merged = read("participants:\n- &a {el_type: reth, count: 2}\n- *a\n- {count: 3, <<: *a}")
    assert [(each.el, each.count) for each in merged.participants] == [("reth", 2), ("reth", 2), ("reth", 3)]


def _bomb(levels, first="x"):
    rows = [f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels)]
    return "\n".join(["zkboost_params:", f"  a0: &a0 {first}", *rows])


FAULTS = {
    "twice": (
        "participants:\n- el_type: reth\n  el_type: geth",
        ":3: participants[0].el_type: This key is on line 2",
    ),
    "twice in JSON": ('{"persistent": true,\n"persistent": false}', ":2: persistent: This key is on line 1"),
    "tab": ("network_params:\n\tpreset: minimal", ":2: network_params: This line is indented with a tab."),
    "no-break space": ("network_params:\n\xa0\xa0preset: minimal", "no-break space"),
    "no-break space after a key": (
        "participants:\n- el_type:\xa0geth\n  count: 2",
        ":2: participants[0]: This line has a no-break",
    ),
    "fence": ("```yaml\npersistent: true\n```", ":1: This is a Markdown fence."),
    "comment in JSON": ('{\n  // mine\n  "persistent": true\n}', ":2: `//` does not start a comment."),
    "curly quotes": ("participants: [{el_image: “a/b”}]", "curly quotes"),
    "no space": ("network_params:\n  preset:minimal", ":1: network_params: This must be a mapping"),
    "no dash": ("participants:\n  el_type: reth", ":1: participants: This must be a list."),
    "bare dash": ("participants:\n- el_type: reth\n-", ":3: participants[1]: This item is empty."),
    "colon in a flag": (
        "participants:\n- el_extra_params:\n  - --a: b",
        ":3: participants[0].el_extra_params[0]",
    ),
    "cut short": ('{"participants": [{"count": 2', "It is not valid YAML or JSON"),
    "bad inner JSON": (
        "\nnetwork_params: {prefunded_accounts: '{\"a\": '}",
        ":2: network_params.prefunded_accounts",
    ),
    "two documents": ("persistent: true\n---\npersistent: false", ":3: A second document"),
    "tag": ("persistent: !!python/name:os.getcwd ''", ":1: persistent: The YAML tag"),
    "own alias": ("participants: &a [*a]", "stands for nothing"),
    "prose": ("just some words", "It is not an args file."),
    "binary": (b"\x7fELF\x02\x01\x01\x00", "control characters"),
    "Latin-1": ("\n# caf\xe9\n".encode("latin-1"), ":2: This is not UTF-8"),
    "size": ("#" * (8 * 2**20 + 1), "limit of 8 MiB"),
    "nesting": ("participants: " + "[" * 40 + "]" * 40, "more than 32 deep"),
    "endless nesting": ("participants: " + "[" * 100_000, "nest"),
    "nesting by aliases": (
        "zkboost_params:\n- &a0 x\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(40)),
        "more than 32 deep",
    ),
    "aliases": (_bomb(20), "250,000 values"),
    "aliases of long text": (_bomb(4, "x" * 2**20), "8 MiB"),
    "pairs": ("participants: [{count: 6000}, {count: 6000}]", "12000 pairs are past the limit of 10000"),
    "matrix": (
        json.dumps({"participants_matrix": {k: [{}] * 500 for k in ("el", "cl", "vc")}}),
        "limit of 10000",
    ),
    "heavy matrix": (
        json.dumps({"participants_matrix": {"el": [{"el_extra_params": ["a"] * 5000}], "cl": [{}] * 5000}}),
        "250,000 values",
    ),
    "digits": ("network_params: {network_id: " + "9" * 5000 + "}", "is not a whole number"),
    "mistakes": ("".join(f"key{n}: 1\n" for n in range(5000)), "stopped after 100 problems"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_is_refused_with_its_cause(read, fault):
    data, expected = FAULTS[fault]
    with pytest.raises(EnclaveError) as caught:
        read(data)
    assert expected in str(caught.value)


def test_thousands_of_accounts_are_within_the_limits(read):
    accounts = {f"0x{n + 1000:040x}": {"balance": f"{n + 1}ETH"} for n in range(5000)}
    devnet = read(json.dumps({"network_params": {"prefunded_accounts": json.dumps(accounts)}}))
    assert devnet.network.prefunded_accounts[f"0x{5999:040x}"] == 5000 * 10**18


def leaves(kind, path=()):
    """The path and kind of each key that holds no further keys of ours. 0 stands for a list's item."""
    if isinstance(kind, kinds.Section):
        for key, inner in kind.keys.items():
            yield from leaves(inner, (*path, key))
    elif isinstance(kind, kinds.ListOf) and isinstance(kind.item, kinds.Section):
        yield from leaves(kind.item, (*path, 0))
    else:
        yield path, kind


def put(document, path, value):
    if not path:
        return value
    if path[0] == 0:
        return [put(document[0] if isinstance(document, list) and document else None, path[1:], value)]
    document = document if isinstance(document, dict) else {}
    return document | {path[0]: put(document.get(path[0]), path[1:], value)}


def samples(kind):
    match kind:
        case kinds.Unsupported() | kinds.Encoded():
            return samples(kind.inner)
        case kinds.Flag():
            return [True, False]
        case kinds.Number():
            return [7, 7000]
        case kinds.Choice():
            return list(kind.choices)
        case kinds.ListOf():
            return [[each] for each in samples(kind.item)]
        case kinds.MapOf():
            return [{"key": each} for each in samples(kind.item)]
        case kinds.Section():
            return [put(None, path, samples(inner)[0]) for path, inner in leaves(kind)]
    return ["other"]


LEAVES = [(path, kind) for path, kind in leaves(keys.FILE) if path[0] != "participants_matrix"]
EVERYTHING_ON = {
    "participants": [{"cl_type": "lodestar", "use_remote_signer": True}],
    "additional_services": [name for name in keys.SERVICES if name != "prometheus_grafana"],
    "mev_type": "flashbots",
    "snooper_params": {"enabled": True},
    "persistent": True,
}


@pytest.mark.parametrize("base", [{}, EVERYTHING_ON], ids=["bare", "everything on"])
def test_no_key_is_dropped(read, base):
    """Each changes the devnet, or is named in a notice or a refusal."""

    def outcome(document):
        try:
            return read(json.dumps(document))
        except EnclaveError as error:
            return str(error)

    usual = outcome(base)
    assert isinstance(usual, Devnet)
    dropped = [
        path
        for path, kind in LEAVES
        if all(outcome(put(base, path, each)) == usual for each in samples(kind))
    ]
    # One has a single choice, and the others only add to a switch that is already on or off.
    assert {path[-1] for path in dropped} <= {"remote_signer_type", "snooper_enabled", "public_port_start"}


ODD = st.recursive(
    st.sampled_from(
        [None, True, 0, 1, -1, 1.5, 2**64, 10**80, "", "None", "0x", "geth", "a b", "{", "/", "\0"]
    ),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "file", "balance"]), inner)
    ),
    max_leaves=3,
)


@settings(QUICK, max_examples=400)
@given(
    st.lists(st.tuples(st.sampled_from([path for path, _ in leaves(keys.FILE)]), ODD), min_size=1, max_size=3)
)
def test_odd_values_give_a_message_or_a_devnet_that_the_schema_accepts(read, changes):
    document = EVERYTHING_ON
    for path, value in changes:
        document = put(document, path, value)
    try:
        read(json.dumps(document))
    except EnclaveError as error:
        assert all(problem.field.startswith("net.yaml:") for problem in error.problems)
    else:
        jsonschema.Draft7Validator(SCHEMA).validate(document)


SCHEMA_TEXT = (files("enclave_sdk.ethereum.args") / "schema.json").read_text()
SCHEMA = json.loads(SCHEMA_TEXT)


@pytest.mark.parametrize(
    "document",
    [
        {"participants": [{"el_extra_env_vars": [], "cl_extra_env_vars": "", "el_extra_params": ""}]},
        {"network_params": [], "dora_params": ""},
    ],
)
def test_the_schema_accepts_each_way_to_leave_a_collection_empty(read, document):
    read(json.dumps(document))
    jsonschema.Draft7Validator(SCHEMA).validate(document)


def test_the_shipped_schema_is_current(capsys):
    assert main(["schema"]) == 0
    assert capsys.readouterr().out == SCHEMA_TEXT, "Write it again: enclave schema"
    jsonschema.Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        (EXAMPLE, True),
        ("participants: [{el_client_type: reth, count: '2'}]", True),
        ("participants: [{cl_tpye: teku}]", False),
        ("participants: [{el_type: gethh}]", False),
        ("network_params:\n  genesis_delay: 30,", False),
    ],
)
def test_the_schema_finds_mistakes(text, valid):
    assert jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text)) == valid


def same(converted, devnet):
    return type(converted) is Devnet and all(
        getattr(converted, name) == getattr(devnet, name) for name in Devnet.model_fields.keys() - {"notices"}
    )


def test_convert_prints_what_one_would_write(read, capsys):
    read(f"""
participants: [{{count: 2, el_type: geth}}, {{cl_type: teku, cl_extra_params: [--a=b"c"]}}]
network_params: {{seconds_per_slot: 12, fulu_fork_epoch: {2**64 - 1}, validator_balance: 64}}
wait_for_finalization: true
""")
    assert main(["convert", "net.yaml", "--name", "mine"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "from enclave_sdk import deploy",
        "from enclave_sdk.ethereum import ETHER, NEVER, Consensus, Devnet, Network, Participant",
        "",
        "# Notice: wait_for_finalization: `up` does not wait for this. Run `enclave wait` after it.",
        "devnet = Devnet(",
        '    name="mine",',
        """    participants=[Participant(count=2), Participant(cl=Consensus("teku", args=['--a=b"c"']))],""",
        "    network=Network(fulu_fork_epoch=NEVER, validator_balance=64 * ETHER),",
        "    persistent=False,",
        ")",
        "deploy(devnet)",
    ]


def test_convert_refuses_an_impossible_network(read, capsys):
    read("network_params: {num_validator_keys_per_node: 64}")
    assert main(["convert", "net.yaml"]) == 1
    printed = capsys.readouterr()
    assert (printed.out, "supernode: true" in printed.err) == ("", True)


WORDS = [
    "'",
    '"',
    "\\",
    "\n",
    "{x}",
    "\U0001f600",
    "\\ud83d",
    "\t",
    "\u2028",
    "é",
    "#",
    keys.POD_IP_PLACEHOLDER,
]


@settings(QUICK, max_examples=60)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=8).map("".join))
def test_text_stays_text_through_json_and_python(read, text):
    document = {
        "participants": [{"el_extra_params": [text], "el_extra_mounts": {"/a": "b"}}],
        "extra_files": {"b": text},
    }
    devnet = read(json.dumps(document))
    assert devnet.participants[0].el.files == {"/a/b": text}
    Path("program.py").write_text(as_python(devnet.replace(notices=[text + "\nraise SystemExit"])))
    assert same(load("program.py"), devnet)


def test_local_files_are_found_beside_the_args_file(tmp_path):
    (tmp_path / "check.yaml").write_text("id: check")
    (tmp_path / "net.yaml").write_text(
        "additional_services: [assertoor]\nassertoor_params: {tests: [/check.yaml]}"
    )
    devnet = read_args(tmp_path / "net.yaml")
    assert devnet.tools[0].tests[0].file == tmp_path / "check.yaml"
    (tmp_path / "program.py").write_text(as_python(devnet))
    assert same(load(tmp_path / "program.py"), devnet)


def test_the_guide_names_every_key_that_is_refused_or_noticed():
    guide = (ROOT / "docs" / "kurtosis.md").read_text()
    special = {path[-1] for path, kind in LEAVES if isinstance(kind, kinds.Unsupported)}
    names = {*special, *keys.SERVICES, *keys.REFUSED_SERVICES, *keys.RETIRED_SERVICES}
    general = {
        name: "*_" + name.partition("_")[2] for name in names if name.startswith(("el_", "cl_", "vc_"))
    }
    assert sorted(n for n in names if f"{n}`" not in guide and f"`{general.get(n)}`" not in guide) == []


def test_reading_imports_nothing_heavy():
    script = (
        "import sys; from enclave_sdk.ethereum.args import read_args; read_args(sys.argv[1]);"
        "print(*{'kubernetes', 'pulumi', 'jinja2', 'cryptography'} & sys.modules.keys())"
    )
    example = ROOT / "examples" / "network_params.yaml"
    assert subprocess.check_output([sys.executable, "-c", script, example], text=True).strip() == ""
