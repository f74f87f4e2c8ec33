"""The ready-made tests, in Assertoor's language of tasks."""

from collections.abc import Callable
from typing import Any, Literal

from enclave_sdk.ethereum.tool import Chain

Check = Literal["stability", "block-proposal", "transactions", "blob-transactions"]
SPENDING: set[Check] = {"transactions", "blob-transactions"}
Step = dict[str, Any]


def _task(name: str, title: str, variables: dict[str, str] | None = None, **config: object) -> Step:
    return {"name": name, "title": title, "config": config} | ({"configVars": variables} if variables else {})


def _stability() -> list[Step]:
    return [
        _task(
            "check_consensus_finality", "Two epochs are final", minFinalizedEpochs=2, maxUnfinalizedEpochs=3
        ),
        _task(
            "check_clients_are_healthy", "Every running pair is healthy", {"minClientCount": "runningPairs"}
        ),
        _task("check_consensus_forks", "The nodes agree on the head", maxForkDistance=2),
        _task("check_consensus_reorgs", "Reorganisations are rare", maxReorgsPerEpoch=2),
        _task("check_consensus_attestation_stats", "Validators vote for the target", minTargetPercent=90),
    ]


def _block_proposal() -> list[Step]:
    proposal = _task(
        "check_consensus_block_proposals", "A block by ${pair}", {"validatorNamePattern": "pair"}
    )
    each = {"matrixValues": "proposerPatterns"}
    return [
        _task(
            "run_task_matrix",
            "Every pair proposes",
            each,
            matrixVar="pair",
            runConcurrent=True,
            task=proposal,
        )
    ]


def _included(generator: str, sent: dict[str, int], **seen: int) -> list[Step]:
    sending = _task(generator, "Send", {"privateKey": "walletPrivkey"}, randomTarget=True, **sent)
    waiting = _task("check_consensus_block_proposals", "Three blocks hold them", None, blockCount=3, **seen)
    return [
        _task(
            "run_task_background",
            "What is sent is included",
            backgroundTask=sending,
            foregroundTask=waiting,
            onBackgroundComplete="fail",
        )
    ]


_STEPS: dict[Check, Callable[[], list[Step]]] = {
    "stability": _stability,
    "block-proposal": _block_proposal,
    "transactions": lambda: _included(
        "generate_eoa_transactions",
        {"limitPerBlock": 8, "limitPending": 32, "childWallets": 8},
        minTransactionCount=4,
    ),
    "blob-transactions": lambda: _included(
        "generate_blob_transactions",
        {"limitPerBlock": 2, "limitPending": 4, "childWallets": 4},
        minBlobCount=1,
    ),
}


def playbook(check: Check, chain: Chain) -> dict[str, Any]:
    """Its time allows for the wait until genesis, 16 epochs, and the last of many pairs to be drawn."""
    network = chain.network
    smallest = min((len(node.keys) for node in chain.nodes if node.keys), default=1)
    draws = 20 * chain.validators // smallest if check == "block-proposal" else 0
    seconds = 600 + network.genesis_delay + (16 * network.slots_per_epoch + draws) * network.seconds_per_slot
    awake = _task("check_clients_are_healthy", "A pair is up", minClientCount=1)
    return {"id": check, "name": check, "timeout": f"{seconds}s", "tasks": [awake, *_STEPS[check]()]}
