"""The real Prometheus and Redis, from conda-forge, on what the tools render. All on loopback."""

import base64
import json
import os
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest

from enclave_sdk import EnclaveError, manifests
from enclave_sdk.ethereum import Devnet, Grafana, MetricsExporter, Mev, Participant, Prometheus
from enclave_sdk.sandbox import binaries


@pytest.fixture(scope="module")
def programs():
    try:
        return binaries.install("prometheus>=2.34", "redis-server>=7")
    except EnclaveError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


@pytest.fixture(scope="module")
def objects():
    tools = [Prometheus(scrape_seconds=1), Grafana(), MetricsExporter(), Mev()]
    devnet = Devnet(name="t", participants=[Participant()], tools=tools)
    return {(each["kind"], each["metadata"]["name"]): each for each in manifests(devnet)}


def container(objects, name):
    return objects["StatefulSet", name]["spec"]["template"]["spec"]["containers"][0]


def file(objects, name, ending):
    data = objects["ConfigMap", f"{name}-files"]["data"]
    return next(json.loads(text) for key, text in data.items() if key.endswith(ending))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command))) as process:
        try:
            yield
        finally:
            process.kill()


def eventually(condition):
    for _ in range(300):
        try:
            if result := condition():
                return result
        except OSError:
            pass
        time.sleep(0.2)
    pytest.fail("It never held.")


class Metrics(BaseHTTPRequestHandler):
    """Stands in for every client."""

    def do_GET(self):
        self.server.paths.add(self.path)
        self.send_response(200)
        self.end_headers()
        gauges = (
            *("beacon_head_slot", "beacon_finalized_epoch", "beacon_current_justified_epoch", "libp2p_peers"),
            *("process_cpu_seconds_total", "process_resident_memory_bytes", "eth_exe_block_head_gas_used"),
            'eth_exe_block_most_recent_number{identifier="head"}',
        )
        self.wfile.write("".join(f"{name} 7\n" for name in gauges).encode())

    def log_message(self, *_):
        pass


def test_prometheus_scrapes_the_targets_and_answers_every_panel(programs, objects, tmp_path):
    clients, port = ThreadingHTTPServer(("127.0.0.1", 0), Metrics), free_port()
    clients.paths = set()
    threading.Thread(target=clients.serve_forever, daemon=True).start()
    targets = file(objects, "prometheus", "targets-json")
    for group in targets:
        down = group["labels"]["service"].startswith("vc-")
        group["targets"] = [f"127.0.0.1:{free_port() if down else clients.server_port}"]
    config = file(objects, "prometheus", "config-yaml")
    (job,) = config["scrape_configs"]
    del job["fallback_scrape_protocol"]  # conda-forge has Prometheus 2, which always falls back.
    job["file_sd_configs"][0]["files"] = [str(tmp_path / "targets.json")]
    (tmp_path / "targets.json").write_text(json.dumps(targets))
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    args = [
        arg.replace("=/config", f"={tmp_path}").replace("=/data", f"={tmp_path}/data")
        for arg in container(objects, "prometheus")["args"]
    ]

    def query(text):
        with urllib.request.urlopen(
            f"http://127.0.0.1:{port}/api/v1/query?{urlencode({'query': text})}"
        ) as answer:
            return json.load(answer)["data"]["result"]

    with clients, running(programs / "prometheus", *args, f"--web.listen-address=127.0.0.1:{port}"):
        eventually(lambda: len(query("up")) == len(targets))
        answers = {
            panel["title"]: eventually(lambda panel=panel: query(panel["targets"][0]["expr"]))
            for panel in file(objects, "grafana", "devnet-json")["panels"]
        }
        clients.shutdown()
    assert clients.paths == {"/metrics", "/debug/metrics/prometheus"}
    assert answers["Head slot"][0]["value"][1] == "7"
    assert [each["metric"]["service"] for each in answers["Services that do not answer"]] == [
        "vc-1-geth-lighthouse"
    ]


def test_the_relays_redis_lets_in_only_the_relay(programs, objects, tmp_path):
    def expanded(text, name):
        (variable, *_) = container(objects, name)["env"]
        secret = objects["Secret", "t-generated"]["data"][variable["valueFrom"]["secretKeyRef"]["key"]]
        return text.replace(f"$({variable['name']})", base64.b64decode(secret).decode())

    def ping(*options):
        return subprocess.run(
            [programs / "redis-cli", *options, "ping"], capture_output=True, text=True
        ).stdout

    port = str(free_port())
    program, *args = (
        expanded(word, "mev-relay-redis") for word in container(objects, "mev-relay-redis")["command"]
    )
    (uri,) = (
        each["value"] for each in container(objects, "mev-relay-api")["env"] if each["name"] == "REDIS_URI"
    )
    uri = expanded(uri, "mev-relay-api").replace("mev-relay-redis:6379", f"127.0.0.1:{port}")
    args[args.index("/data")] = tmp_path
    with running(programs / program, *args, "--bind", "127.0.0.1", "--port", port):
        assert "NOAUTH" in eventually(lambda: ping("-p", port))
        assert ping("-u", uri) == "PONG\n"
