from enclave_sdk import deploy
from enclave_sdk.ethereum import Devnet, Participant

deploy(
    Devnet(
        name="${PROJECT}",
        participants=[Participant(el="geth", cl="lighthouse", count=2)],
    )
)
