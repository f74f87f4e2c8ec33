import pytest

from enclave_sdk.model import Placement, Pool, Toleration
from enclave_sdk.placement import ScaleUp
from tests.placement.builders import Planned, enclave, item, nodes, pairs, resident, service


def growing(*parts, pools):
    return enclave(*parts, placement=Placement(pools=pools))


def status(text):
    return item("ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": text})


def test_no_node_is_added_while_the_present_ones_do():
    assert Planned(growing(pairs(6), pools=[Pool(max_nodes=6)]), "2x4cpu/16Gi").verdict == "fits"


def test_overflowing_pods_get_no_hint_and_no_pod_is_pinned():
    planned = Planned(growing(pairs(13), pools=[Pool(max_nodes=6)]), "2x4cpu/16Gi")
    assert planned.plan.scale_up == [ScaleUp("pool", 3, 4)]
    assert "It needs 3 more nodes, the pool allows 4." in planned.notices
    assert [load.new for load in planned.plan.loads] == [False, False, True, True, True]
    assert "nodeAffinity" not in planned.spec("pair-12-el")["affinity"]
    assert not any(map(planned.is_pinned, planned.nodes))


@pytest.mark.parametrize("source", ["pods", "objects"])
def test_daemon_sets_are_counted_on_new_nodes(source):
    agent = resident("agent", "node-1", "1", daemon=True)
    spec = {"containers": agent["spec"]["containers"]}
    sets = [
        item("DaemonSet", name, "others", spec={"template": {"spec": spec | more}})
        for name, more in (("agent", {}), ("gpu-driver", {"nodeSelector": {"gpu": "yes"}}))
    ]
    cluster = [*nodes("1x4cpu/16Gi"), agent, resident("web", "node-1", "500m"), *sets * (source == "objects")]
    planned = Planned(growing(pairs(8), pools=[Pool(max_nodes=9)]), cluster)
    assert (planned.pairs_by_node, planned.plan.loads[-1].others["cpu"]) == ([2, 2, 2, 2], 1000)


@pytest.mark.parametrize(
    ("label", "group", "node"),
    [
        ("doks.digitalocean.com/node-pool-id", "main", "a"),
        (
            "cloud.google.com/gke-nodepool",
            "https://example.com/instanceGroups/gke-c-main-1f2e-grp",
            "gke-c-main-1f2e-x",
        ),
        ("eks.amazonaws.com/nodegroup", "eks-main-5ec1a2", "ip-10-0-0-1"),
        ("kubernetes.azure.com/agentpool", "aks-main-123-vmss", "aks-main-123-vmss00000a"),
    ],
)
@pytest.mark.parametrize(
    "text",
    [
        "nodeGroups:\n- name: {}\n  health: {{maxSize: 5}}\n  scaleUp: {{status: NoActivity}}",
        "NodeGroups:\n Name: {}\n Health: Healthy (minSize=1, maxSize=5)\n ScaleUp: NoActivity",
    ],
)
def test_bounds_are_read_from_cluster_autoscaler(label, group, node, text):
    cluster = nodes("1x4cpu/16Gi", **{label: "main"})
    cluster[0]["metadata"]["name"] = node
    assert Planned(enclave(pairs(7)), [*cluster, status(text.format(group))]).plan.scale_up == [
        ScaleUp("main", 2, 4)
    ]


def test_a_group_of_unknown_shape_is_mentioned_in_a_refusal():
    cluster = [*nodes("1x4cpu/16Gi"), status("nodeGroups:\n- name: spare\n  health: {maxSize: 5}")]
    assert "group spare has no node" in Planned(enclave(pairs(7)), cluster).notices


def test_bounds_are_read_from_karpenter():
    cluster = nodes("1x4cpu/16Gi", **{"karpenter.sh/nodepool": "main"})
    limited = item("NodePool", "main", spec={"limits": {"cpu": "14"}}, status={"resources": {"cpu": "4"}})
    assert Planned(enclave(pairs(7)), [*cluster, limited]).plan.scale_up == [ScaleUp("main", 2, 2)]
    assert not Planned(enclave(pairs(12)), [*cluster, limited]).plan.fits
    assert (
        "has no limit" in Planned(enclave(pairs(12)), [*cluster, item("NodePool", "main", spec={})]).notices
    )


def test_an_empty_pool_grows_from_its_declared_shape():
    gpus = Pool(
        name="gpu", max_nodes=2, cpu=8, memory="32Gi", extended={"nvidia.com/gpu": 1}, taints={"gpu": "yes"}
    )
    job = service("job", extended={"nvidia.com/gpu": 1}, tolerations=[Toleration(key="gpu")])
    assert Planned(growing(job, pools=[gpus]), "1x4cpu/16Gi").plan.scale_up == [ScaleUp("gpu", 1, 2)]
    assert not Planned(growing(pairs(5), pools=[gpus]), "1x4cpu/16Gi").plan.fits


def test_a_misspelt_pool_is_refused():
    cluster = nodes("1x4cpu/16Gi", **{"eks.amazonaws.com/nodegroup": "main"})
    assert (
        "Did you mean 'main'?"
        in Planned(growing(pairs(1), pools=[Pool(name="mian", max_nodes=3)]), cluster).refusal
    )


def test_stateful_pods_are_protected_from_scale_down_unless_the_user_says_otherwise():
    evict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
    disk = {"volumes": {"/data": "1Gi"}}
    described = enclave(
        service("db", **disk),
        service("chain", replicates="chain"),
        service("web"),
        service("cache", annotations={evict: "true"}, **disk),
    )
    notes = {
        pod["metadata"]["name"]: pod["metadata"].get("annotations", {})
        for pod in Planned(described, None).pods()
    }
    assert {name: each.get(evict) for name, each in notes.items()} == {
        "db": "false",
        "chain": "false",
        "web": None,
        "cache": "true",
    }
    assert notes["db"]["karpenter.sh/do-not-disrupt"] == "true"
