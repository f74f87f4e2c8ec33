"""Running enclaves: looking at them, reaching into them, stopping them and sizing them."""

from enclave_sdk.cluster.readiness import TimedOut
from enclave_sdk.operate.chain import BeaconStatus, Bootnodes, ChainStatus
from enclave_sdk.operate.commands import Completed, Streams
from enclave_sdk.operate.endpoints import Exposed, PortEndpoint
from enclave_sdk.operate.forwarding import Forward
from enclave_sdk.operate.logs import LogLine
from enclave_sdk.operate.running import Dump, RunningEnclave
from enclave_sdk.operate.status import Restart, ServiceStatus, Status, Summary, Trouble
from enclave_sdk.operate.tuning import Resize, Tuning
from enclave_sdk.operate.usage import Usage

__all__ = [
    "BeaconStatus",
    "Bootnodes",
    "ChainStatus",
    "Completed",
    "Dump",
    "Exposed",
    "Forward",
    "LogLine",
    "PortEndpoint",
    "Resize",
    "Restart",
    "RunningEnclave",
    "ServiceStatus",
    "Status",
    "Streams",
    "Summary",
    "TimedOut",
    "Trouble",
    "Tuning",
    "Usage",
]
