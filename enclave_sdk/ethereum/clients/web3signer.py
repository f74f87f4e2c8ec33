from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import CAPITALS, SignerClient

SIGNER = SignerClient(
    name="web3signer",
    image="consensys/web3signer:26.4.2",
    # Its own slashing protection needs PostgreSQL, so that is left to the validator client.
    flags="""
        --logging={log_level} --http-listen-host=0.0.0.0 --http-listen-port=9010 --http-host-allowlist=*
        --metrics-enabled=true --metrics-host=0.0.0.0 --metrics-port=9011 --metrics-host-allowlist=*
        eth2 --network={genesis}/config.yaml --slashing-protection-enabled=false
        --keystores-path={keys}/keys --keystores-passwords-path={keys}/secrets
    """,
    ports={"http": 9010, "metrics": 9011},
    key_layout="teku",
    volume=None,
    log_levels=CAPITALS,
    profile=profiles.signing("web3signer", "100m", "640Mi"),
)
