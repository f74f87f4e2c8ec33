from enclave_sdk import deploy
from enclave_sdk.ethereum import Devnet, Dora, Grafana, MetricsExporter, Participant, Prometheus, Spamoor

deploy(
    Devnet(
        name="${PROJECT}",
        # Each pair has a quarter of the validators, so the chain finalizes without any one of them.
        participants=[
            Participant(el="geth", cl="lighthouse"),
            Participant(el="nethermind", cl="teku"),
            Participant(el="reth", cl="prysm"),
            Participant(el="besu", cl="lodestar"),
        ],
        tools=[Dora(), Spamoor(), Prometheus(), Grafana(), MetricsExporter()],
    )
)
