"""The kubelet's second opinion: it can refuse a Guaranteed pod that the scheduler found room for."""

from enclave_sdk.model import Enclave, EnclaveError, NumaLayout
from enclave_sdk.placement.numa.demand import demand_of
from enclave_sdk.placement.numa.files import read_kubelet
from enclave_sdk.placement.numa.kubelets import admission
from enclave_sdk.placement.numa.machine import Machine
from enclave_sdk.placement.numa.notices import numa_notices
from enclave_sdk.placement.numa.occupancy import Occupancy
from enclave_sdk.placement.numa.verdict import Prediction, predicted
from enclave_sdk.placement.sketch import sketch

__all__ = ["Prediction", "admission", "numa_notices", "predict", "read_kubelet"]


def predict(layout: NumaLayout, enclave: Enclave) -> Prediction:
    """The verdict of one machine's kubelet, were the whole enclave to arrive there in any order."""
    if not layout.numa_nodes:
        raise EnclaveError.of("numa_nodes", "It lists no NUMA node.", "Add them, or use read_kubelet.")
    demands = {each.name: demand_of(each.template["spec"]) for each in sketch(enclave).workloads}
    machine = Machine.of(layout)
    return predicted(machine, Occupancy(machine, pinned=layout.pinned).without(), demands)
