"""The frozen objects that users write, and their validation."""

from enclave_sdk.model.balloons import Balloon
from enclave_sdk.model.blueprint import Blueprint, Context, Expansion, Loss
from enclave_sdk.model.enclave import Enclave
from enclave_sdk.model.errors import EnclaveError, Problem
from enclave_sdk.model.exposure import Expose
from enclave_sdk.model.files import Folder, Template
from enclave_sdk.model.numa import NumaLayout, NumaNode
from enclave_sdk.model.pair import Pair
from enclave_sdk.model.placement import Placement, Pool
from enclave_sdk.model.resources import Cost, Profile, Resources
from enclave_sdk.model.service import Port, Probe, Service, ServiceAccount, Step, Task
from enclave_sdk.model.settings import NodeRule, Patch, Toleration
from enclave_sdk.model.values import NODE_NAME, POD_IP, ExistingSecret, GeneratedSecret, Secret, address, host
from enclave_sdk.model.volumes import Scratch, Volume

__all__ = [
    "NODE_NAME",
    "POD_IP",
    "Balloon",
    "Blueprint",
    "Context",
    "Cost",
    "Enclave",
    "EnclaveError",
    "ExistingSecret",
    "Expansion",
    "Expose",
    "Folder",
    "GeneratedSecret",
    "Loss",
    "NodeRule",
    "NumaLayout",
    "NumaNode",
    "Pair",
    "Patch",
    "Placement",
    "Pool",
    "Port",
    "Probe",
    "Problem",
    "Profile",
    "Resources",
    "Scratch",
    "Secret",
    "Service",
    "ServiceAccount",
    "Step",
    "Task",
    "Template",
    "Toleration",
    "Volume",
    "address",
    "host",
]
