"""One sandbox, copied from a snapshot, judged by the real scheduler and controllers."""

import json
import subprocess
import time

import pytest

from enclave_sdk.cluster.snapshot import Snapshot
from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.sandbox import nodes_from_spec

READ = {"uid": "0b1c", "resourceVersion": "7", "creationTimestamp": "2026-01-01T00:00:00Z"}


def node(name, labels=None, ready="True", **spec):
    [made] = nodes_from_spec("4cpu/16Gi")
    made["metadata"] = READ | {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}}
    made["status"] |= {
        "conditions": [{"type": "Ready", "status": ready}],
        "addresses": [{"type": "InternalIP", "address": "127.0.0.9"}],
    }
    return made | {"spec": spec}


def pod(name, namespace="default", *, on=None, cpu="10m", container=None, metadata=None, **spec):
    main = {"name": "main", "image": "app:1", "resources": {"requests": {"cpu": cpu}}, **(container or {})}
    selector = {"nodeSelector": {"kubernetes.io/hostname": on}} if on else {}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, **(metadata or {})},
        "spec": {"containers": [main], **selector, **spec},
    }


def owned_by(kind):
    return READ | {"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": "owner", "uid": "9f"}]}


def read(kind, name, namespace=None, labels=None, **rest):
    metadata = READ | {"name": name, "labels": labels} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **rest}


STORAGE = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
REPELS = {"labelSelector": {"matchLabels": {"app": "shy"}}, "topologyKey": "kubernetes.io/hostname"}
SNAPSHOT = [
    node("busy"),
    node("free"),
    node("tainted", taints=[{"key": "gpu", "effect": "NoSchedule"}]),
    node("cordoned", unschedulable=True),
    node("down", ready="Unknown"),
    read("Namespace", "shop", labels={"pod-security.kubernetes.io/enforce": "restricted"}),
    read("ResourceQuota", "quota", "limited", spec={"hard": {"pods": "1"}}),
    read(
        "PersistentVolume",
        "disk",
        spec={
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "1Gi"},
            "storageClassName": "old",
            "csi": {"driver": "old.example", "volumeHandle": "1"},
            "claimRef": {"namespace": "shop", "name": "data", "uid": "0b1c"},
        },
    ),
    read(
        "PersistentVolumeClaim",
        "data",
        "shop",
        spec=STORAGE | {"volumeName": "disk", "storageClassName": "old"},
    ),
    pod(
        "web",
        "shop",
        cpu="2",
        nodeName="busy",
        metadata=owned_by("ReplicaSet"),
        overhead={"cpu": "500m"},
        runtimeClassName="kata",
        priorityClassName="important",
        priority=1000,
        serviceAccountName="web",
        volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "elsewhere"}}],
    ),
    pod(
        "agent",
        cpu="500m",
        nodeName="busy",
        metadata=owned_by("DaemonSet"),
        container={"ports": [{"containerPort": 9100, "hostPort": 9100}]},
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [REPELS]}},
    ),
    pod("older-than-the-quota", "limited", nodeName="free"),
    pod("finished", cpu="4", nodeName="busy") | {"status": {"phase": "Succeeded"}},
    pod("unbound"),
]
IGNORES_TAINTS = {
    "schedulerName": "careless",
    "plugins": {"multiPoint": {"disabled": [{"name": "TaintToleration"}]}},
}


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox(
        SNAPSHOT, scheduler={"profiles": [{"schedulerName": "default-scheduler"}, IGNORES_TAINTS]}
    )


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def get(box, name, kind="pods", namespace="default"):
    return box.api.get(f"/api/v1/namespaces/{namespace}/{kind}/{name}")


def condition(item, kind):
    return next((each for each in item.get("status", {}).get("conditions", []) if each["type"] == kind), {})


def is_ready(item):
    return condition(item, "Ready").get("status") == "True"


def schedule(box, wanted):
    """The node that the pod got, or the scheduler's reason for giving it none."""
    box.add([wanted])
    name = wanted["metadata"]["name"]
    outcome = eventually(lambda: condition(get(box, name), "PodScheduled"))
    placed = get(box, name)["spec"].get("nodeName")
    box.api.call("DELETE", f"/api/v1/namespaces/default/pods/{name}")
    eventually(lambda: not get(box, name))
    return placed or outcome["message"]


@pytest.mark.parametrize(
    ("wanted", "outcome"),
    [
        (pod("exact", on="busy", cpu="1"), "busy"),
        (pod("too-big", on="busy", cpu="1001m"), "Insufficient cpu"),
        (pod("port", on="busy", container={"ports": [{"containerPort": 1, "hostPort": 9100}]}), "free ports"),
        (pod("shy", on="busy", metadata={"labels": {"app": "shy"}}), "existing pods anti-affinity"),
    ],
)
def test_copied_pods_take_exactly_the_room_of_the_originals(box, wanted, outcome):
    assert outcome in schedule(box, wanted)


@pytest.mark.parametrize("name", ["tainted", "cordoned", "down"])
def test_closed_nodes_stay_closed(box, name):
    assert schedule(box, pod("visitor", on=name)).startswith("0/")


def test_a_further_scheduler_profile_is_served(box):
    assert schedule(box, pod("careless", on="tainted", schedulerName="careless")) == "tainted"


def test_the_copy_keeps_what_placement_needs_and_no_way_to_the_real_nodes(box):
    [owner] = get(box, "agent")["metadata"]["ownerReferences"]
    assert owner["uid"] == box.api.get("/apis/apps/v1/namespaces/default/daemonsets/owner")["metadata"]["uid"]
    assert get(box, "web", namespace="shop")["spec"]["priority"] == 1000
    assert not get(box, "finished") and not get(box, "unbound")
    assert "addresses" not in box.api.get("/api/v1/nodes/busy")["status"]
    eventually(lambda: get(box, "data", "persistentvolumeclaims", "shop")["status"]["phase"] == "Bound")


@pytest.mark.parametrize(("namespace", "reason"), [("limited", "exceeded quota"), ("shop", "PodSecurity")])
def test_a_namespace_s_rules_bind_new_pods(box, namespace, reason):
    with pytest.raises(EnclaveError, match=reason):
        box.add([pod("new", namespace)])


def test_a_workload_gets_a_volume_that_grows_and_goes_with_its_namespace(box):
    claim = {
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "data", "namespace": "db"},
        "spec": STORAGE,
    }
    template = pod(
        "db", on="free", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    )
    spec = {
        "selector": {"matchLabels": {"app": "db"}},
        "template": {"metadata": {"labels": {"app": "db"}}, "spec": template["spec"]},
    }
    metadata = {"name": "db", "namespace": "db"}
    box.add([claim, {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": spec}])
    eventually(lambda: is_ready(get(box, "db-0", namespace="db")))

    volume = (
        "/api/v1/persistentvolumes/" + get(box, "data", "persistentvolumeclaims", "db")["spec"]["volumeName"]
    )
    [term] = box.api.get(volume)["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]
    assert term["matchExpressions"][0]["values"] == ["free"]

    box.add([claim | {"spec": STORAGE | {"resources": {"requests": {"storage": "2Gi"}}}}])
    eventually(
        lambda: get(box, "data", "persistentvolumeclaims", "db")["status"]["capacity"]["storage"] == "2Gi"
    )

    box.kubectl("delete", "namespace", "db")
    eventually(lambda: not box.api.get(volume))


def test_a_watch_starts_on_a_kind_that_is_not_changing(box):
    events = box.kubectl("get", "--raw", "/apis/storage.k8s.io/v1/storageclasses?watch=1&timeoutSeconds=1")
    assert json.loads(events)["object"]["metadata"]["name"] == "standard"


def test_a_job_completes(box):
    box.kubectl("create", "job", "once", "--image=app:1")
    eventually(lambda: condition(box.api.get("/apis/batch/v1/namespaces/default/jobs/once"), "Complete"))
    assert "Completed" in box.kubectl("get", "pods", "--selector=job-name=once")


@pytest.mark.parametrize(
    ("verdict", "phase", "waiting", "last_exit"),
    [
        ("ImagePullBackOff", "Pending", "ImagePullBackOff", None),
        ("CrashLoopBackOff", "Running", "CrashLoopBackOff", "Error"),
        ("OOMKilled", "Running", "CrashLoopBackOff", "OOMKilled"),
    ],
)
def test_a_verdict_fails_a_pod_until_it_is_lifted(box, verdict, phase, waiting, last_exit):
    name = verdict.lower()
    box.verdict = lambda each: verdict if each["metadata"]["name"] == name else None
    box.add([pod(name, on="free")])
    [container] = eventually(lambda: get(box, name)["status"].get("containerStatuses"))
    assert get(box, name)["status"]["phase"] == phase
    assert container["state"]["waiting"]["reason"] == waiting
    assert container["lastState"].get("terminated", {}).get("reason") == last_exit
    assert not is_ready(get(box, name))

    box.verdict = None
    eventually(lambda: is_ready(get(box, name)))


def test_a_node_joins_is_cut_off_returns_and_leaves(box):
    box.add([node("extra"), pod("stuck", on="extra"), pod("stays", on="extra"), pod("witness", on="free")])
    eventually(lambda: all(is_ready(get(box, name)) for name in ("stuck", "stays", "witness")))

    box.set_node_ready("extra", False)
    box.kubectl("delete", "pod", "stuck", "--wait=false")
    box.kubectl("delete", "pod", "witness")
    assert get(box, "stuck") and not is_ready(get(box, "stays"))

    box.set_node_ready("extra", True)
    eventually(lambda: not get(box, "stuck") and is_ready(get(box, "stays")))

    box.remove_node("extra")
    assert not get(box, "stays") and not box.api.get("/api/v1/nodes/extra")


def test_a_service_account_has_only_the_rights_it_is_given(box, kubernetes_tools):
    kubectl = [kubernetes_tools / "kubectl", "--kubeconfig", box.kubeconfig_for("team", "ci")]
    box.kubectl("-n", "team", "create", "rolebinding", "ci", "--clusterrole=edit", "--serviceaccount=team:ci")

    def may_get(path):
        return subprocess.run([*kubectl, "get", "--raw", path], capture_output=True).returncode == 0

    eventually(lambda: may_get("/api/v1/namespaces/team/pods"))
    assert not may_get("/api/v1/nodes")


def test_a_pod_as_a_server_stores_it_can_be_copied(box):
    """The server fills in defaults, and rewrites the selectors of rules that name label keys."""
    rule = REPELS | {"matchLabelKeys": ["release"]}
    original = pod(
        "original",
        on="free",
        metadata={"labels": {"release": "2"}},
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}},
        topologySpreadConstraints=[rule | {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}],
    )
    box.add([original])
    eventually(lambda: is_ready(get(box, "original")))
    stored = json.loads(box.kubectl("get", "pod", "original", "--output=json"))

    box.add([stored | {"metadata": stored["metadata"] | {"name": "copy"}}])
    [copied] = get(box, "copy")["spec"]["affinity"]["podAntiAffinity"][
        "requiredDuringSchedulingIgnoredDuringExecution"
    ]
    assert copied["labelSelector"]["matchExpressions"] == [
        {"key": "release", "operator": "In", "values": ["2"]}
    ]


def test_a_redacted_snapshot_can_be_rehearsed_on(box, sandbox):
    kinds = "nodes,pods,namespaces,daemonsets,pv,pvc,storageclasses,priorityclasses,quota,configmaps"
    items = json.loads(box.kubectl("get", kinds, "--all-namespaces", "--output=json"))["items"]
    second = sandbox(Snapshot(items).redacted())
    assert schedule(second, pod("exact", on="busy", cpu="1")) == "busy"
    assert "Insufficient cpu" in schedule(second, pod("too-big", on="busy", cpu="1001m"))
    eventually(lambda: get(second, "data", "persistentvolumeclaims", "shop")["status"]["phase"] == "Bound")
