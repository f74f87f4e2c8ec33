"""What each kind of client is expected to need on a devnet."""

from enclave_sdk.model import Cost, Profile

_ESTIMATE = "an estimate, not measured: after ethereum-package's former limits and published mainnet figures"


def above(measured: str) -> str:
    """The source of a profile for which there is a floor."""
    return f"an estimate, above the {measured} measured on a young, idle chain"


def execution(name: str, cpu: str, memory: str, source: str = _ESTIMATE) -> Profile:
    per = {"peer": Cost(millicores=2, mebibytes=4), "mainnet load": Cost(millicores=1500, mebibytes=9216)}
    return Profile(name=name, cpu=cpu, memory=memory, per=per, source=source)


def beacon(name: str, cpu: str, memory: str, source: str = _ESTIMATE) -> Profile:
    per = {
        "peer": Cost(millicores=4, mebibytes=6),
        "mainnet load": Cost(millicores=1500, mebibytes=6144),
        "data column": Cost(millicores=2, mebibytes=4),
        # A beacon node caches a few dozen states.
        "state MiB": Cost(millicores=4, mebibytes=32),
        "validator key": Cost(millicores=0.25, mebibytes=0.25),
    }
    return Profile(name=name, cpu=cpu, memory=memory, per=per, source=source)


def signing(name: str, cpu: str, memory: str, source: str = _ESTIMATE) -> Profile:
    per = {"validator key": Cost(millicores=0.25, mebibytes=0.25)}
    return Profile(name=name, cpu=cpu, memory=memory, per=per, source=source)
