import re

import pytest

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model import Placement, Pool, Resources, Service, Volume
from tests.placement.builders import (
    HOST,
    NAMESPACE,
    ZONE,
    Planned,
    bound_claim,
    enclave,
    item,
    nodes,
    pairs,
    resident,
    service,
    storage_class,
)

TWO = nodes("2x8cpu/32Gi")


def test_a_refusal_gives_needed_against_available_and_the_fewest_nodes():
    planned = Planned(enclave(pairs(60)), "3x8cpu/8Gi")
    assert (planned.verdict, planned.plan.fits) == ("does-not-fit", False)
    assert "66 CPU and 240Gi of memory. Available on 3 eligible nodes: 24 and 24Gi." in planned.refusal
    assert "add 27 nodes like node-1" in planned.refusal


def test_the_scale_that_is_offered_fits_and_the_next_does_not():
    members = [Service(name=name, image="example:1", size="large") for name in "ab"]
    offered = re.search(r"scale=([\d.]+\d)", Planned(enclave(pairs(6, members=members)), TWO).refusal)
    for scale, fits in ((float(offered[1]), True), (float(offered[1]) + 0.05, False)):
        assert Planned(enclave(pairs(6, members=members), scale=scale), TWO).plan.fits == fits


def test_each_group_of_nodes_gives_its_reason():
    cluster = nodes("4x8cpu/32Gi,2x1cpu/32Gi", disk="ssd")
    cluster[0]["spec"]["taints"] = [{"key": "team", "value": "a", "effect": "NoSchedule"}]
    cluster[1]["spec"]["unschedulable"] = True
    cluster[2]["status"]["conditions"][0]["status"] = "Unknown"
    del cluster[3]["metadata"]["labels"]["disk"]
    refusal = Planned(enclave(service("db", 2, node_selector={"disk": "ssd"})), cluster).refusal
    for part in (
        "db: No node takes it.",
        "On node-1: the taint team=a:NoSchedule is not tolerated.",
        "On node-2: cordoned.",
        "On node-3: not ready.",
        "On node-4: the labels do not match disk=ssd.",
        "On node-5 and node-6: it needs 2 CPU, and at most 1 is free.",
        'add tolerations=[Toleration(key="team")]',
        "uncordon node-2",
        "bring node-3 back",
    ):
        assert part in refusal


def test_a_remedy_that_would_not_be_enough_is_not_offered():
    cluster = nodes("2x1cpu/32Gi")
    cluster[0]["spec"]["taints"] = [{"key": "team", "effect": "NoSchedule"}]
    remedy = Planned(enclave(service("db", 2)), cluster).plan.problems[-1].remedy
    assert remedy == "It fits if you add 1 node with 3 CPU and 2Gi of memory."


def test_rebalancing_is_offered_when_running_pods_are_in_the_way():
    small = [service("a", 3), service("b", 3)]
    first = Planned(enclave(*small), TWO)
    assert (
        "--rebalance" in Planned(enclave(*small, service("c", 7)), TWO + first.running(), after=first).refusal
    )


def test_beyond_the_pools_maximum_it_refuses():
    planned = Planned(enclave(pairs(28), placement=Placement(pools=[Pool(max_nodes=3)])), TWO)
    assert "raise max_nodes to let the pool have 4 nodes" in planned.refusal


def with_volume(**fields):
    return enclave(service("db", volumes={"/data": Volume(size="5Gi", **fields)}))


def test_storage_classes():
    classes = [storage_class("fast"), storage_class("slow", default=False)]
    (volume,) = Planned(with_volume(), TWO + classes).plan.volumes
    assert (volume.name, volume.size, volume.storage_class, volume.exists) == (
        "db-data",
        "5Gi",
        "fast",
        False,
    )
    misspelt = Planned(with_volume(storage_class="slwo"), TWO + classes).refusal
    assert "Did you mean 'slow'? Set storage_class to one of: fast, slow." in misspelt
    assert "no default storage class" in Planned(with_volume(), TWO + classes[1:]).refusal
    none = Snapshot(TWO, listed=["StorageClass"])
    assert "Install a storage provisioner" in Planned(with_volume(), none).refusal
    assert Planned(enclave(service("db")), none).plan.fits
    unknown = Planned(with_volume(storage_class="slwo"), TWO)
    assert unknown.plan.fits
    assert "storage classes are not known" in unknown.notices


def test_a_class_limits_where_a_volume_can_be_made():
    zoned = nodes("2x8cpu/32Gi", zones="ab")
    only_b = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    assert Planned(with_volume(), [*zoned, storage_class(allowedTopologies=only_b)]).nodes == {"db": "node-2"}
    assert (
        "binds at once"
        in Planned(with_volume(), [*zoned, storage_class(volumeBindingMode="Immediate")]).notices
    )
    disks = [*zoned, storage_class(provisioner="ebs.csi.aws.com")]
    assert "never ReadWriteMany" in Planned(with_volume(access="ReadWriteMany"), disks).refusal


def test_a_class_with_no_provisioner_has_only_the_volumes_made_for_it():
    volume = bound_claim("spare", HOST, "node-2")[0]
    volume["spec"] |= {"claimRef": None, "capacity": {"storage": "5Gi"}}
    cluster = [*TWO, storage_class(provisioner="kubernetes.io/no-provisioner"), volume]
    assert Planned(with_volume(), cluster).nodes == {"db": "node-2"}
    volume["spec"]["capacity"] = {"storage": "4Gi"}
    assert "makes no volumes" in Planned(with_volume(), cluster).refusal


def test_volumes_that_others_attached_count_against_the_limit():
    driver = {"name": "disk.example.com", "allocatable": {"count": 1}}
    mount = {"name": "data", "persistentVolumeClaim": {"claimName": "theirs"}}
    cluster = [
        *(TWO[0], storage_class(), item("CSINode", "node-1", spec={"drivers": [driver]})),
        *bound_claim("theirs", namespace="others"),
    ]
    assert Planned(with_volume(), cluster).plan.fits
    taken = Planned(with_volume(), [*cluster, resident("other", "node-1", volumes=[mount])])
    assert "volumes of disk.example.com, and none is free" in taken.refusal


def quota(used=None, hard=(), **spec):
    return item("ResourceQuota", "team", NAMESPACE, spec={"hard": hard, **spec}, status={"used": used})


@pytest.mark.parametrize(
    ("hard", "expected"),
    [
        ({"pods": "10"}, "needs 12 of count/pods. Available: 10 of 10. Raise the quota to 12"),
        ({"cpu": "4"}, "needs 4.4 of requests.cpu"),
        ({"requests.memory": "15Gi"}, "needs 16Gi of requests.memory"),
        ({"limits.memory": "1Ti"}, "makes limits.memory mandatory"),
        ({"count/statefulsets.apps": "3"}, "needs 12 of count/statefulsets.apps"),
    ],
)
def test_a_quota_refuses_even_when_nodes_are_hidden(hard, expected):
    planned = Planned(enclave(pairs(4)), Snapshot([quota(hard=hard)], unreadable=["Node"]))
    assert planned.verdict == "does-not-fit"
    assert expected in planned.refusal


def test_a_quota_counts_others_and_our_own_pods_once():
    first = Planned(enclave(pairs(4)), TWO)
    cluster = [*TWO, *first.running(), quota({"pods": "14"}, {"pods": "16"})]
    assert Planned(enclave(pairs(4)), cluster, after=first).plan.fits
    assert (
        "Available: 14 of 16. Raise the quota to 17"
        in Planned(enclave(pairs(5)), cluster, after=first).refusal
    )


def test_a_quota_for_storage_or_for_another_scope():
    by_class = quota(hard={"fast.storageclass.storage.k8s.io/requests.storage": "4Gi"})
    assert "needs 5Gi" in Planned(with_volume(), [*TWO, storage_class(), by_class]).refusal
    scope = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}
    cluster = [*TWO, quota(hard={"pods": "0"}, scopeSelector=scope)]
    assert Planned(enclave(pairs(1)), cluster).plan.fits
    assert not Planned(enclave(pairs(1), priority_class="high"), cluster).plan.fits


def limit_range(**limits):
    return item("LimitRange", "sizes", NAMESPACE, spec={"limits": [{"type": "Container", **limits}]})


def test_a_default_limit_below_the_request_is_refused_once_for_all_copies():
    cluster = [*TWO, limit_range(default={"memory": "1800Mi"})]
    (problem,) = Planned(enclave(pairs(4)), cluster).plan.problems
    assert (problem.field, "memory_limit" in problem.remedy) == ("pairs.pair.members.el", True)
    assert Planned(enclave(pairs(4), overrides={"el": Resources(memory_limit="2Gi")}), cluster).plan.fits


def test_a_missing_priority_class_is_refused():
    cluster = [*TWO, item("PriorityClass", "high", value=1)]
    assert "Did you mean 'high'?" in Planned(enclave(pairs(1), priority_class="hihg"), cluster).refusal
