"""Two model servers, each with CPUs that nothing else runs on, beside a proxy that shares the rest.

The cluster's policy has the two usual mistakes, which the plan notes: a bare `labels/` key that misses the
servers, and expressions meant as AND that let the proxies in.

    enclave plan examples/inference_balloons.py --cluster examples/clusters/inference_balloons.yaml

This prints that policy with a correct type ahead of the others, for you to apply:

    enclave balloons policy examples/inference_balloons.py --cluster examples/clusters/inference_balloons.yaml
"""

from enclave_sdk import Balloon, Enclave, Pair, Placement, Resources, Service, deploy

model = Service(
    name="ollama",
    image="ollama/ollama:0.12.3",
    env={"HOME": "/models"},
    ports={"http": 11434},
    volumes={"/models": "20Gi"},
    resources=Resources(cpu=8, memory="16Gi"),
    labels={"app.kubernetes.io/name": "ollama"},
)
proxy = Service(
    name="server",
    image="alpine/socat:1.8.0.3",
    args=["TCP-LISTEN:8080,fork", f"TCP:{model.address('http')}"],
    ports={"http": 8080},
)

deploy(
    Enclave(
        name="inference",
        pairs=[Pair(name="replica", members=[model, proxy], count=2)],
        placement=Placement(balloons=[Balloon(name="models", services=[model], max_cpus=16)]),
    )
)
