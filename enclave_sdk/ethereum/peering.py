"""How a client finds peers at every start, with no stored address and no node that must come first.

All clients of one layer answer at one shared name, where each connection reaches any that is ready.
An init step asks there for current addresses, and leaves them as flags for the client's command.
"""

import re
from collections.abc import Sequence
from hashlib import sha256

from enclave_sdk.ethereum.clients.definition import ConsensusClient, ExecutionClient, Peer
from enclave_sdk.ethereum.tool import Chain
from enclave_sdk.model import Step

FOLDER = "/peers"
NODE_KEY = f"{FOLDER}/key"

_FIRST_WAIT, _SECOND_WAIT, _WAIT_STEP, _STAGGERED = 2, 180, 60, 10

# Its arguments: the wait, the flag, what goes between peers, the user's bootnodes and the shared URL. After
# the shift, $1 is that URL, and the rest are for the parts that are put in below.
# Only the second of two rounds counts: a peer that is shutting down may still answer the first.
_ASK = """\
ask() { key=$1; shift; for try in 1 2 3 4 5 6; do wget -qO- -T 3 "$@" 2>/dev/null || break; echo; done |
sed -n 's/.*"'$key'": *"\\([-_.:/@=?a-zA-Z0-9]*\\)".*/\\1/p' | sort -u; }
end=$(($(date +%s) + $1)) flag=$2 between=$3 given=$4 seen= more=; shift 4; set -f
{first}while found=$(ask {question}); do
if [ "$found" ]; then [ "$seen" ] && break; elif [ $(date +%s) -ge $end ]; then break; fi
seen=$found; sleep 2
done
echo "peers: ${found:-none, so starting alone}"
{then}list=; for each in $given $found; do list=${list:+$list$between}$each; done
echo "${list:+$flag=$list} $more" >/peers/{role}"""
_NODE_INFO = '{"jsonrpc":"2.0","id":1,"method":"admin_nodeInfo","params":[]}'
_DERIVE_KEY = "echo $3 | cat /jwt/jwtsecret - | sha256sum | head -c 64 >/peers/key\n"
# In a shared pod the steps run in turn. Waiting twice would outlast the next pair's patience.
_UNLESS_ALONE = "if [ -e /peers/execution ] && ! grep -q = /peers/execution; then end=0; fi\n"
# After a full stop, or a start long past genesis, some clients wait for ever for a block from another.
# With no block yet, what counts is the time by which a slow client will be up.
_RESUME = """\
head=$(ask head_slot $1/eth/v1/node/syncing | sort -n | tail -n 1) now=$(date +%s)
[ ${head:=0} -gt 0 ] || now=$((now + 90))
slot=$(((now - $3) / $4))
[ $((slot - head)) -le $(($5 / 2)) ] || more=$2=$((slot + 8 * $5))
"""


def _script(**parts: str) -> str:
    return re.sub(r"\{(first|question|then|role)\}", lambda found: parts.get(found[1], ""), _ASK)


_EXECUTION = _script(
    role="execution",
    question=f"$2 --header='Content-Type: application/json' --post-data='{_NODE_INFO}' $1",
    then=_DERIVE_KEY,
)
_BEACON = {"role": "beacon", "first": _UNLESS_ALONE, "question": "enr $1/eth/v1/node/identity"}
_PLAIN_BEACON, _RESUMING_BEACON = _script(**_BEACON), _script(**_BEACON, then=_RESUME)


def launcher(client: Peer) -> tuple[str, ...]:
    """Runs the words after it, with the flags that the step left."""
    return ("sh", "-fc", f'read -r flags </peers/{client.role}; exec "$0" "$@" $flags')


def shared_name(role: str, tag: str, wave: int) -> str:
    """It changes with the genesis and the wave, so that no client is sent to peers that are about to go."""
    suffix = sha256(f"{tag} {wave}".encode()).hexdigest()[:6]
    return f"{'el' if role == 'execution' else 'cl'}-peers-{suffix}"


def patience(number: int) -> int:
    """Seconds to wait for a peer before starting alone. One pair is up before the next gives up."""
    if number == 1:
        return _FIRST_WAIT
    steps = number - 2 if number <= _STAGGERED else _STAGGERED - 1 + (number - 1) % _STAGGERED
    return _SECOND_WAIT + _WAIT_STEP * steps


def find_peers(client: Peer, number: int, chain: Chain, host: str, given: Sequence[str]) -> Step:
    """`given` are the user's own bootnodes, which are passed on with those found."""
    between = f" {client.bootnodes}=" if client.repeat_bootnodes else ","
    listed = " ".join(given).replace(",", " ")
    common = (patience(number), client.bootnodes, between, listed, f"http://{host}")
    if isinstance(client, ExecutionClient):
        return Step.shell("peers", _EXECUTION, *common, client.record, number)
    if isinstance(client, ConsensusClient) and client.empty_slots:
        clock = (chain.genesis_time, chain.network.seconds_per_slot, chain.network.slots_per_epoch)
        return Step.shell("peers", _RESUMING_BEACON, *common, client.empty_slots, *clock)
    return Step.shell("peers", _PLAIN_BEACON, *common)
