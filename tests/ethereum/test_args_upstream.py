"""ethereum-package's own test files: each is either deployable, or refused by name."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
import yaml

from enclave_sdk import Context, EnclaveError, manifests
from enclave_sdk.cli.loading import load
from enclave_sdk.ethereum import NEVER, Network
from enclave_sdk.ethereum.args import read_args
from enclave_sdk.ethereum.args.keys import json_schema
from enclave_sdk.ethereum.args.python import as_python
from enclave_sdk.render import Identity, render

REFUSED = {
    "bellatrix_fork_epoch": ["altair-genesis", "phase0-genesis"],
    "blobber_enabled": ["blobber"],
    "bootnodoor": ["bootnodoor", "mix-with-tools-minimal"],
    "buildoor": ["buildoor-instances", "buildoor-instances-matrix", "mev-buildoor"],
    "blockscout": ["mix-with-tools-mev"],
    "trueblocks": ["mix-with-tools"],
    "consensoor": ["consensoor-basic"],
    "ethereumjs": ["ethereumjs-all"],
    "disruptoor": ["disruptoor"],
    "zkboost": [
        "zkboost",
        "1gpu_zkvm",
        "8gpu_zkvm",
        "8gpu_zkvm_isolated_verifier",
        "zkboost_in_process_verifier",
    ],
    "cl_binary_path": ["binary", "binary_force"],
    "hoodi-shadowfork": ["hoodi-shadowfork", "hoodi-shadowfork_at_height"],
    "network_params.network": ["remote-enclave-nginx"],
    "nat_exit_ip": ["source-enclave-nginx"],
    "mempool_bridge": ["mempool_bridge"],
    "commit-boost": ["mev-commit-boost"],
    "helix": ["mev-helix"],
    "run_multiple_relays": ["mev-multiple-relays"],
}
CAUSES = {stem: cause for cause, stems in REFUSED.items() for stem in stems}


@pytest.fixture(scope="module")
def paths(shared_data):
    return sorted((shared_data / "ethereum-package").rglob("*.y*ml"))


@pytest.fixture(scope="module")
def devnets(paths):
    return {path: read_args(path) for path in paths if path.stem not in CAUSES}


def test_at_least_sixty_load_and_the_rest_are_refused_by_name(paths, devnets):
    assert len([path for path in devnets if path.stem != "all-defaults"]) >= 60
    for path in (path for path in paths if path not in devnets):
        with pytest.raises(EnclaveError) as caught:
            read_args(path)
        unsupported = [str(each) for each in caught.value.problems if "not supported" in each.message]
        assert any(CAUSES[path.stem] in each.removeprefix(str(path)) for each in unsupported), path.name


def test_upstreams_defaults_are_ours_but_for_the_delay(shared_data):
    assert read_args(shared_data / "ethereum-package" / "all-defaults.yaml").network == Network(
        genesis_delay=20
    )


def test_the_file_from_the_report_of_pods_on_one_node(shared_data, tmp_path):
    report = (shared_data.parent / "background" / "kurtosis-pods-on-one-node.txt").read_text()
    (tmp_path / "chaos.json").write_text(report[report.index("\n{\n") : report.index("\n}\n") + 2])
    devnet = read_args(tmp_path / "chaos.json")
    assert devnet.network.fork_epochs["electra"] == NEVER
    notices = []
    pods = {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]["containers"][0]
        for each in manifests(devnet, notice=notices.append)
        if each["kind"] == "StatefulSet"
    }
    assert pods["el-8-geth-lighthouse"]["image"] == "ethpandaops/geth:4844-devnet-6-e03b5ad"
    assert pods["vc-8-geth-lighthouse"]["image"] == "ethpandaops/lighthouse:boxed-blobs-d534ac0"
    assert any("blob_spammer" in each for each in notices)


def test_the_schema_accepts_the_files_that_load(devnets):
    validator = jsonschema.Draft7Validator(json_schema())
    for path in devnets:
        validator.validate(yaml.safe_load(path.read_text()))


def rendered(devnet):
    """Genesis and keys appear as their fingerprints."""
    enclave = devnet.expand(Context(seed=bytes(32), now=1_800_000_000)).enclave
    rendering = render(enclave, Identity(devnet.name, devnet.name, "id", bytes(32)), make_files=False)
    return [*rendering.supporting, *(each.manifest for each in rendering.workloads)]


def test_converted_programs_are_tidy_and_render_the_same(devnets, tmp_path):
    for path, devnet in devnets.items():
        program = tmp_path / f"{path.stem}.py"
        program.write_text(as_python(devnet))
        assert rendered(load(program)) == rendered(devnet), path.name
    ruff = [sys.executable, "-m", "ruff"]
    options = ["--isolated", "--no-cache", "--line-length=110", tmp_path]
    subprocess.run([*ruff, "format", "--diff", *options], check=True)
    subprocess.run([*ruff, "check", "--select=F,I", *options], check=True, cwd=tmp_path)


def test_the_api_server_accepts_every_object_and_pod(devnets, sandbox):
    box = sandbox("1x4cpu/16Gi")
    box.add(
        [
            {
                "apiVersion": "v1",
                "kind": "ServiceAccount",
                "metadata": {"name": "default", "namespace": "trial"},
            }
        ]
    )

    def dry_run(each):
        group = "api" if each["apiVersion"] == "v1" else "apis"
        where = "" if each["kind"] == "Namespace" else "namespaces/trial/"
        path = (
            f"/{group}/{each['apiVersion']}/{where}{each['kind'].lower()}s?dryRun=All&fieldValidation=Strict"
        )
        return box.api.call("POST", path, each)["kind"]

    distinct = {}
    for devnet in devnets.values():
        for each in manifests(devnet):
            each["metadata"].pop("namespace", None)
            for candidate in (each, *pods_of(each)):
                distinct[json.dumps(candidate, sort_keys=True)] = candidate
    with ThreadPoolExecutor(4) as pool:
        accepted = list(pool.map(dry_run, distinct.values()))
    assert accepted.count("Pod") >= accepted.count("StatefulSet") > 500


def pods_of(workload):
    """A template is checked less strictly than the pod that is made of it."""
    if template := workload.get("spec", {}).get("template"):
        metadata = template["metadata"] | {"name": f"{workload['metadata']['name']}-0"}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
