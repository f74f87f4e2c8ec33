"""Seeded inputs: busy clusters of uneven nodes, and devnets of mixed clients."""

import json
import random
from itertools import cycle, islice, product
from pathlib import Path

from enclave_sdk.model.labels import Manifest
from enclave_sdk.sandbox import nodes_from_spec

_SHAPES = ("8cpu/32Gi", "16cpu/64Gi", "16cpu/32Gi", "32cpu/128Gi")
_EXECUTION = ("geth", "reth", "nethermind", "besu", "erigon")
_CONSENSUS = ("lighthouse", "teku", "prysm", "lodestar", "nimbus", "grandine")


def uneven_nodes(count: int) -> str:
    return ",".join(random.Random(count).choices(_SHAPES, k=count))


def busy_cluster(folder: Path, nodes: int, pods: int) -> Path:
    rng = random.Random(nodes)
    items = nodes_from_spec(uneven_nodes(nodes))
    for number, node in enumerate(items):
        node["metadata"]["labels"]["topology.kubernetes.io/zone"] = f"zone-{number % 3}"
    items += [_pod(number, f"node-{rng.randint(1, nodes)}", rng) for number in range(pods)]
    path = folder / f"cluster-{nodes}.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=4))
    return path


def _pod(number: int, node: str, rng: random.Random) -> Manifest:
    """With about the bulk that kubectl prints for a real one."""
    app, at = f"app-{number % 400}", "2026-01-01T00:00:00Z"
    requests = {"cpu": f"{rng.choice([10, 50, 100, 250])}m", "memory": f"{rng.choice([32, 128, 256, 512])}Mi"}
    container = {
        "name": app,
        "image": f"registry.example.com/{app}:1",
        "env": [{"name": f"SETTING_{each}", "value": f"{rng.random()}"} for each in range(8)],
        "resources": {"requests": requests},
        "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}],
    }
    tolerations = [
        {
            "key": f"node.kubernetes.io/{taint}",
            "operator": "Exists",
            "effect": "NoExecute",
            "tolerationSeconds": 300,
        }
        for taint in ("not-ready", "unreachable")
    ]
    conditions = [
        {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": at}
        for kind in ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    ]
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app, "controller": True}
    metadata = {"name": f"{app}-{number}", "namespace": f"team-{number % 40}", "labels": {"app": app}}
    running = {"name": app, "ready": True, "restartCount": 0, "state": {"running": {"startedAt": at}}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"uid": f"{rng.getrandbits(128):x}", "ownerReferences": [owner]},
        "spec": {"nodeName": node, "containers": [container], "tolerations": tolerations},
        "status": {"phase": "Running", "conditions": conditions, "containerStatuses": [running]},
    }


def devnet(folder: Path, pairs: int) -> Path:
    path = folder / f"devnet{pairs}.py"
    path.write_text(
        "from enclave_sdk import deploy\nfrom enclave_sdk.ethereum import Devnet, Participant\n"
        f"deploy(Devnet(name='bench', participants=[Participant(count={pairs})]))\n"
    )
    return path


def mixed_args(folder: Path, pairs: int) -> Path:
    """An args file in which each pair has 64 keys, and other clients than its neighbours."""
    mixes = islice(cycle(product(_EXECUTION, _CONSENSUS)), pairs)
    participants = [
        {"el_type": el, "cl_type": cl, "supernode": n % 10 == 0} for n, (el, cl) in enumerate(mixes)
    ]
    path = folder / f"mixed{pairs}.json"
    path.write_text(
        json.dumps({"participants": participants, "network_params": {"num_validator_keys_per_node": 64}})
    )
    return path


def tight_packing(folder: Path, nodes: int) -> tuple[Path, str]:
    """Services that fill the nodes to the last core, in threes that dealing them out does not find."""
    rng = random.Random(nodes)
    cores = [core for _ in range(nodes) for core in rng.choice([(7, 5, 4), (6, 6, 4), (6, 5, 5), (9, 4, 3)])]
    path = folder / f"tight{nodes}.py"
    path.write_text(
        "from enclave_sdk import Enclave, Resources, Service, deploy\n"
        f"sizes = enumerate(Resources(cpu=each) for each in {cores})\n"
        "all = [Service(name=f's{n}', image='x:1', resources=size) for n, size in sizes]\n"
        "deploy(Enclave(name='tight', services=all))\n"
    )
    return path, f"{nodes}x16cpu/64Gi"


def pinned(folder: Path, nodes: int) -> tuple[Path, str]:
    """Three services with dedicated CPUs for each dual-socket node."""
    path = folder / f"pinned{nodes}.py"
    path.write_text(
        "from enclave_sdk import Enclave, NumaLayout, NumaNode, Placement, Resources, Service, deploy\n"
        "layout = NumaLayout(policy='single-numa-node', numa_nodes=[NumaNode(cpus=32, memory='64Gi')] * 2)\n"
        "sizes = [Resources(dedicated_cpus=c, memory=f'{2 * c}Gi') for c in (8, 12, 16)]\n"
        f"all = [Service(name=f's{{n}}', image='x:1', resources=sizes[n % 3]) for n in range({3 * nodes})]\n"
        "deploy(Enclave(name='pinned', services=all, placement=Placement(numa=[layout])))\n"
    )
    return path, f"{nodes}x64cpu/128Gi"
