"""The planner against the real kube-scheduler: `python -m tests.placement.differential 1000 [FIRST_SEED]`."""

import sys
from collections import Counter

from enclave_sdk.sandbox import Sandbox
from tests.placement.builders import Planned, Stage
from tests.placement.cases import RandomCase

QUICK_RETRIES = {"podInitialBackoffSeconds": 1, "podMaxBackoffSeconds": 1}
# Here the planner asks for more than one lucky run shows: every order of arrival, or a vacant node.
_STRICTER = {"affinity", "spread", "exclusive"}


def never_ends(pod):
    """A task that ended would free room that the plan keeps for it."""
    return "Running" if pod["spec"].get("restartPolicy") == "Never" else None


def compare(stage, seed, tally):
    """What went against the plan in one case, if anything did. An enclave that fits is then grown."""
    case = RandomCase(seed)
    planned = Planned(case.enclave, case.items)
    tally[planned.verdict] += 1
    if planned.verdict == "gave-up" or (not planned.plan.fits and case.features & _STRICTER):
        return None
    stage.set(case.items + planned.claims())
    stage.arrive(planned.pods(), case.random)
    if not planned.plan.fits:
        tally["refusals tried"] += 1
        return None if stage.wait(until_refused=True) else f"It was refused, yet all run: {planned.refusal}"
    return _landing(stage, planned, planned.nodes, tally) or _growth(stage, case, planned, tally)


def _growth(stage, case, first, tally):
    pairs = [case.enclave.pairs[0].replace(count=case.enclave.pairs[0].count + 1), *case.enclave.pairs[1:]]
    live = [pod for pod in stage.pods() if pod["metadata"]["name"] in first.nodes]
    grown = Planned(
        case.enclave.replace(pairs=pairs), [*case.items, *live, *_new_volumes(stage, first)], first
    )
    if not grown.plan.fits:
        return None
    tally["grown"] += 1
    if changed := grown.changed_since(first):
        return f"Growing it changed {changed}"
    added = grown.nodes.keys() - first.nodes.keys()
    for claim in grown.claims():
        stage.api.call("POST", stage.api.collection(claim), claim, allow=(409,))
    stage.arrive((pod for pod in grown.pods() if pod["metadata"]["name"] in added), case.random)
    return _landing(stage, grown, added, tally)


def _new_volumes(stage, planned):
    for claim in planned.claims():
        if "new-" in (name := claim["metadata"]["name"]):
            live = stage.api.get(f"{stage.api.collection(claim)}/{name}")
            yield from (live, stage.api.get(f"/api/v1/persistentvolumes/{live['spec']['volumeName']}"))


def _landing(stage, planned, names, tally):
    if pending := stage.wait():
        return f"It fits, yet pods are Pending: {pending}"
    landed = stage.landed()
    strays = {name: landed[name] for name in names if landed[name] != planned.nodes[name]}
    tally.update({"pods": len(names), "off plan": len(strays), "pinned": sum(map(planned.is_pinned, names))})
    if strays and "Hints may lose" not in planned.notices:
        return f"Pods strayed, and the plan gave no warning: {strays}"
    return None


def main(count="1000", first="0"):
    tally = Counter()
    with Sandbox([], storage=False, verdict=never_ends, scheduler=QUICK_RETRIES) as box:
        stage = Stage(box)
        for number, seed in enumerate(range(int(first), int(first) + int(count)), 1):
            if failure := compare(stage, seed, tally):
                tally["FAILED"] += 1
                print(f"seed {seed} {sorted(RandomCase(seed).features)}: {failure}", flush=True)
            if number % 50 == 0 or number == int(count):
                print(f"{number} cases: {dict(tally)}", flush=True)
    return bool(tally["FAILED"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
