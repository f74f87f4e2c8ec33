from enclave_sdk.ethereum.clients import profiles
from enclave_sdk.ethereum.clients.definition import CAPITALS, ValidatorClient

VALIDATOR = ValidatorClient(
    name="vero",
    image="ghcr.io/serenita-org/vero:v1.4.1",
    flags="""
        --network=custom --network-custom-config-path={genesis}/config.yaml --data-dir={data}
        --log-level={log_level} --beacon-node-urls={beacons} --remote-signer-url={signer}
        --fee-recipient={fee_recipient} --gas-limit={gas_limit} --graffiti={name}
        --metrics-address=0.0.0.0 --metrics-port=8080
    """,
    when={"builder": "--use-external-builder"},
    ports={"metrics": 8080},
    log_levels={**CAPITALS, "warn": "WARNING", "trace": "DEBUG"},
    user=1000,
    profile=profiles.signing("vero", "75m", "256Mi"),
)
