"""A registry with one tag, whose build can be changed."""

import hashlib
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lab import images, network

MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__((network.HUB, 0), Handler)
        self.layer = images.build()[0].layers[0].read_bytes()
        self.contents = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def push(self, build):
        """Make `app:dev` a busybox whose BUILD variable is `build`, and return its digest."""
        architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
        config = {
            "os": "linux",
            "architecture": architecture,
            "config": {"Env": ["PATH=/usr/bin:/bin", f"BUILD={build}"]},
            "rootfs": {"type": "layers", "diff_ids": [digest(self.layer)]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self._store(json.dumps(config).encode(), "application/vnd.oci.image.config.v1+json"),
            "layers": [self._store(self.layer, "application/vnd.oci.image.layer.v1.tar")],
        }
        stored = self._store(json.dumps(manifest).encode(), MANIFEST)["digest"]
        self.contents["dev"] = self.contents[stored]
        return stored

    def _store(self, content, kind):
        self.contents[digest(content)] = content, kind
        return {"mediaType": kind, "digest": digest(content), "size": len(content)}

    def relay(self, node):
        """A pod that makes this `localhost:5000` on a node, which containerd reads without TLS."""
        script = f"""net.createServer(near => {{
            const far = net.connect({self.server_port}, "{network.HUB}");
            stream.pipeline(near, far, near, () => {{}});
        }}).listen(5000, "127.0.0.1")"""
        container = {
            "name": "relay",
            "image": "lab.invalid/lodestar:1",
            "command": ["node", "-e", script],
            "readinessProbe": {"tcpSocket": {"host": "127.0.0.1", "port": 5000}, "periodSeconds": 1},
        }
        spec = {"nodeName": node, "hostNetwork": True, "terminationGracePeriodSeconds": 0}
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"registry-{node}"},
            "spec": spec | {"containers": [container]},
        }


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content, kind = self.server.contents.get(self.path.rpartition("/")[2], (b"", None))
        self.send_response(200 if kind else 404)
        self.send_header("Content-Length", str(len(content)))
        if kind:
            self.send_header("Content-Type", kind)
            self.send_header("Docker-Content-Digest", digest(content))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass
