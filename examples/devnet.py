"""Eight geth and Lighthouse pairs, with their validators."""

from enclave_sdk import deploy
from enclave_sdk.ethereum import Devnet, Participant

deploy(Devnet(name="chaos", participants=[Participant(el="geth", cl="lighthouse", count=8)]))
