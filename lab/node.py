"""One node: containerd, a kubelet and kube-proxy, in network, mount and host-name namespaces of its own."""

import json
from pathlib import Path

from enclave_sdk.sandbox.control_plane import ControlPlane
from lab import host, images, network

_SOCKET = "/run/containerd/containerd.sock"
# A kubelet sets these for the whole machine unless it finds them set. It is shown copies instead.
_KERNEL_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


class Node:
    def __init__(self, plane: ControlPlane, lab: Path, number: int) -> None:
        self.name = f"node-{number}"
        self._plane, self._number = plane, number
        self._folder = lab / self.name
        self._cgroup = f"{lab.name}/{self.name}"

    def start(self, nodes: int, archive: Path) -> None:
        self._isolate(nodes)
        self._start_containerd()
        self._run("ctr", "--namespace=k8s.io", "images", "import", archive)
        self._start_kubelet()
        self._serve(
            "kube-proxy",
            self._plane.bin / "kube-proxy",
            f"--kubeconfig={self._plane.kubeconfig}",
            f"--cluster-cidr={network.POD_NETWORK}",
            "--conntrack-max-per-core=0",
            "--oom-score-adj=0",
        )
        self._plane.wait_for(self.name, self._is_ready)

    def _is_ready(self) -> bool:
        node = self._plane.api.get(f"/api/v1/nodes/{self.name}")
        return bool(node) and not node["spec"].get("taints")

    def _run(self, *command: str | Path) -> None:
        host.run(*self._inside, *command)

    def _serve(self, name: str, *command: str | Path) -> None:
        self._plane.processes.start(f"{self.name}.{name}", *self._inside, *command)

    def _write(self, name: str, content: str) -> Path:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def _isolate(self, nodes: int) -> None:
        holder = self._plane.processes.start(
            self.name, "unshare", "--net", "--mount", "--uts", "sleep", "inf"
        )
        self._plane.wait_for(self.name, lambda: Path(f"/proc/{holder}/comm").read_text() == "sleep\n")
        self._root = Path(f"/proc/{holder}/root")
        self._inside = ("nsenter", f"--target={holder}", "--net", "--mount", "--uts")
        network.connect(self.name, self._number, nodes, holder, self._inside)
        host.make_cgroup(self._cgroup)
        self._run("hostname", self.name)
        for path in ("var/lib", "var/log"):
            (self._folder / path).mkdir(parents=True)
            self._run("mount", "--bind", self._folder / path, f"/{path}")
        self._run("mount", "-t", "tmpfs", "run", "/run")
        for setting, value in _KERNEL_SETTINGS.items():
            self._run("mount", "--bind", self._write(setting, str(value)), f"/proc/sys/{setting}")
        self._run("mount", "--make-rshared", "/")

    def _start_containerd(self) -> None:
        addresses = {"type": "host-local", "subnet": network.pod_network(self._number)}
        bridge = {"type": "bridge", "isDefaultGateway": True, "hairpinMode": True, "ipam": addresses}
        cni = self._write(
            "cni/lab.conflist", json.dumps({"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]})
        )
        config = f"""\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{host.CNI_PLUGINS}"
conf_dir = "{cni.parent}"
"""
        self._serve("containerd", "containerd", "--config", self._write("containerd.toml", config))
        self._plane.wait_for("containerd", Path(f"{self._root}{_SOCKET}").exists)

    def _start_kubelet(self) -> None:
        config = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix://{_SOCKET}",
            "cgroupRoot": f"/{self._cgroup}",
            "clusterDNS": [network.HUB],
            "clusterDomain": "cluster.local",
            "resolvConf": "",
            "volumePluginDir": "/var/lib/kubelet/volume-plugins",
            "failSwapOn": False,
            "protectKernelDefaults": True,
            "oomScoreAdj": 0,
            # The disk is the machine's, however full; and an image once collected could not be pulled again.
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"memory.available": "100Mi"},
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
        }
        self._serve(
            "kubelet",
            self._plane.bin / "kubelet",
            f"--config={self._write('kubelet.json', json.dumps(config))}",
            f"--kubeconfig={self._plane.kubeconfig}",
            f"--node-ip={network.node_address(self._number)}",
        )
