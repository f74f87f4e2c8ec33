"""A small CI runner and a job with 2 GPUs and 300Gi, which share a work folder.

By default the runner stays on a CPU node and the job goes to the GPU node:

    enclave plan examples/runner_and_job.py --cluster examples/clusters/runner_and_job.yaml

With together="strict" they become one pod on the GPU node, and a ReadWriteOnce volume would do.
"""

from enclave_sdk import Enclave, Pair, Resources, Service, Toleration, Volume, deploy

# Pods on different nodes can share only a ReadWriteMany volume.
work = Volume(name="work", size="10Gi", access="ReadWriteMany", storage_class="standard-rwx")

runner = Service(
    name="runner",
    image="busybox:1.37.0",
    command=["sleep", "infinity"],
    volumes={"/work": work},
)
job = Service(
    name="job",
    image="nvidia/cuda:12.8.1-base-ubuntu24.04",
    command=["sleep", "infinity"],
    resources=Resources(cpu=16, memory="300Gi", extended={"nvidia.com/gpu": 2}),
    tolerations=[Toleration(key="nvidia.com/gpu")],
    volumes={"/work": work},
)

deploy(Enclave(name="ci", pairs=[Pair(name="build", members=[runner, job])]))
