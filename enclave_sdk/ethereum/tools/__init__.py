"""Programs that run beside a devnet. List them in `Devnet(tools=[...])`, and they find the network."""

from enclave_sdk.ethereum.tools.assertoor import Assertoor, Playbook
from enclave_sdk.ethereum.tools.explorers import Dora, Forkmon, Tracoor
from enclave_sdk.ethereum.tools.files import FileServer
from enclave_sdk.ethereum.tools.load import Rakoon, Spammer, Spamoor, TxFuzz
from enclave_sdk.ethereum.tools.mev import Mev
from enclave_sdk.ethereum.tools.monitoring import Grafana, MetricsExporter, Prometheus
from enclave_sdk.ethereum.tools.program import Options, Program
from enclave_sdk.ethereum.tools.proxies import Checkpointz, Dugtrio, Erpc
from enclave_sdk.ethereum.tools.relay import FlashbotsRelay, MockRelay
from enclave_sdk.ethereum.tools.snooper import Snooper

__all__ = [
    "Assertoor",
    "Checkpointz",
    "Dora",
    "Dugtrio",
    "Erpc",
    "FileServer",
    "FlashbotsRelay",
    "Forkmon",
    "Grafana",
    "MetricsExporter",
    "Mev",
    "MockRelay",
    "Options",
    "Playbook",
    "Program",
    "Prometheus",
    "Rakoon",
    "Snooper",
    "Spammer",
    "Spamoor",
    "Tracoor",
    "TxFuzz",
]
