"""The lab itself behaves like a cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

from enclave_sdk.model.service import BUSYBOX
from lab.host import workspace
from lab.images import product_names

pytestmark = pytest.mark.lab


def pod(name, script, *, node=None, image=BUSYBOX, container=None, **spec):
    main = {"name": "main", "image": image, "command": ["sh", "-c", script], **(container or {})}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"app": name}},
        "spec": {
            "containers": [main],
            "nodeSelector": {"kubernetes.io/hostname": node} if node else {},
            "securityContext": {"runAsUser": 1000, "fsGroup": 1000},
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            **spec,
        },
    }


def finish(lab, namespace, name):
    def ended():
        phase = lab.get("-n", namespace, "pod", name)["status"]["phase"]
        assert phase in {"Succeeded", "Failed"}, lab.kubectl("-n", namespace, "describe", "pods,pvc")
        return True

    lab.eventually(ended, 120)
    return lab.kubectl("-n", namespace, "logs", name).strip()


def test_a_service_is_reached_by_name_from_another_node_and_from_a_test(lab, namespace):
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "web"},
        "spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]},
    }
    server = pod("web", "echo hello > /tmp/index.html; exec httpd -f -p 8080 -h /tmp", node=lab.nodes[0])
    client = pod(
        "client", "until wget -q -T 2 -O - http://web 2>/dev/null; do sleep 1; done", node=lab.nodes[1]
    )
    lab.apply(namespace, service, server, client)

    assert finish(lab, namespace, "client") == "hello"
    assert lab.eventually(lambda: urlopen(f"http://web.{namespace}", timeout=2).read()) == b"hello\n"
    assert lab.kubectl("-n", namespace, "exec", "web", "--", "id", "-u") == "1000\n"
    assert lab.eventually(
        lambda: lab.usage(namespace).get(("web", "main"), {}).get("memory", {}).get("workingSetBytes")
    )


def test_a_volume_outlives_its_pod_and_goes_with_its_claim(lab, namespace):
    claim = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }
    writer = pod(
        "writer",
        "echo run >> /data/log; wc -l < /data/log",
        container={"volumeMounts": [{"name": "data", "mountPath": "/data"}]},
        volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    )
    for runs in ("1", "2"):
        lab.apply(namespace, claim, writer)
        assert finish(lab, namespace, "writer") == runs
        lab.kubectl("-n", namespace, "delete", "pod", "writer")

    storage = lab.folder / "volumes" / lab.get("-n", namespace, "pvc", "data")["spec"]["volumeName"]
    assert storage.exists()
    lab.kubectl("-n", namespace, "delete", "pvc", "data")
    lab.eventually(lambda: not storage.exists())


def test_a_memory_limit_is_enforced(lab, namespace):
    limited = {"resources": {"limits": {"memory": "32Mi"}}}
    lab.apply(namespace, pod("hog", "sleep 1; exec tail /dev/zero", container=limited))
    finish(lab, namespace, "hog")
    [status] = lab.get("-n", namespace, "pod", "hog")["status"]["containerStatuses"]
    assert status["state"]["terminated"]["exitCode"] == 137


def test_the_clients_run_under_the_names_that_the_product_uses(lab, namespace):
    scripts = {"geth": "geth version", "lodestar": "node ./packages/cli/bin/lodestar --version --nat"}
    for client, script in scripts.items():
        lab.apply(
            namespace,
            pod(client, script, image=min(product_names()[client]), container={"imagePullPolicy": "Never"}),
        )
    assert "Version: 1.17.10" in finish(lab, namespace, "geth")
    assert "v1.5.1" in finish(lab, namespace, "lodestar")


def test_no_route_leads_out(lab):
    """Pods route through their node, so the tables of the hub and the nodes decide."""
    assert len(kubelets()) == len(lab.nodes)
    for process in [os.getpid(), *kubelets()]:
        inside = ["nsenter", f"--target={process}", "--net", "ip", "-json"]
        routes = json.loads(subprocess.check_output([*inside, "route", "show", "table", "all"]))
        links = json.loads(subprocess.check_output([*inside, "-details", "link", "show", "up"]))
        local = ("10.200.0.", "10.244.", "10.96.0.0/16", "127.", "::1", "fe80::", "ff00::")
        assert routes
        assert [route for route in routes if not route["dst"].startswith(local)] == []
        assert {link["linkinfo"]["info_kind"] for link in links if link["ifname"] != "lo"} == {
            "bridge",
            "veth",
        }


def test_a_second_lab_that_is_killed_leaves_no_process_and_is_cleared_away(lab):
    script = (
        "kubectl run pod --image=lab.invalid/busybox:1 >&2; kubectl wait --for=condition=Ready pod/pod >&2; "
        "echo $ENCLAVE_LAB; exec sleep 300"
    )
    command = [sys.executable, "-m", "lab", "--nodes=1", "--", "sh", "-ec", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as second:
        try:
            folder = Path(second.stdout.readline().strip())
            assert (folder / "enter").exists()
            assert len(kubelets()) == len(lab.nodes) + 1
        finally:
            second.kill()
    lab.eventually(lambda: len(kubelets()) == len(lab.nodes))

    with workspace() as third:  # As the next lab starts.
        assert third.exists()
    for gone in (folder, third):
        assert not gone.exists()
        assert not list(Path("/sys/fs/cgroup").glob(f"*/{gone.name}"))
    assert lab.kubeconfig.exists()


def kubelets():
    return [path.parent.name for path in Path("/proc").glob("[0-9]*/comm") if read(path) == "kubelet\n"]


def read(path):
    try:
        return path.read_text()
    except OSError:  # The process has ended.
        return ""
