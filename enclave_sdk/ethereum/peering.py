"""How a client finds peers at every start, with no stored address and no node that must come first.

All clients of one layer answer at one shared name, where each connection reaches any that is ready.
"""

from collections.abc import Sequence

from enclave_sdk.ethereum.clients.definition import ExecutionClient, Peer
from enclave_sdk.model import Step

FOLDER = "/peers"
NODE_KEY = f"{FOLDER}/key"
_FIRST_WAIT, _WAIT_STEP, _STAGGERED_RANKS = 60, 30, 8

# Only the second of two rounds counts: a peer that is shutting down may still answer the first.
_ASK = """\
key=$1 end=$(($(date +%s) + $2)) seen=; shift 2
while :; do
found=$(for try in 1 2 3 4 5 6; do wget -qO- -T 2 "$@" 2>/dev/null || break; echo; done |
sed -n 's/.*"'$key'": *"\\(en[-_.:/@=?a-zA-Z0-9]*\\)".*/\\1/p' | sort -u | xargs)
if [ "$found" ]; then [ "$seen" ] && break; elif [ $(date +%s) -ge $end ]; then break; fi
seen=$found; sleep 3
done
echo "peers: ${found:-none, so starting alone}"; echo $found >/peers/list"""
_DERIVE_KEY = 'echo "$1" | cat /jwt/jwtsecret - | sha256sum | head -c 64 >/peers/key; shift\n'
_NODE_INFO = '{"jsonrpc":"2.0","id":1,"method":"admin_nodeInfo","params":[]}'

_START_JOINED = (
    'read -r p </peers/list; l=$1; for e in $p; do l=${l:+$l,}$e; done; shift; exec "$@" ${l:+"$0=$l"}'
)
_START_REPEATED = 'set -f; read -r p </peers/list; p="$1 $p"; shift; IFS=", "; for e in $p; do set -- "$@" "$0=$e"; done; exec "$@"'


def pool(client: Peer, tag: str) -> dict[str, str]:
    """The shared name, with the port behind it. It changes with the genesis, so two chains never meet."""
    return {f"el-peers-{tag}": "rpc"} if isinstance(client, ExecutionClient) else {f"cl-peers-{tag}": "http"}


def patience(rank: int) -> int:
    """Seconds to wait for a peer before starting alone. The steps let one start before the next gives up."""
    if rank == 0:
        return 0
    steps = (
        rank - 1 if rank <= _STAGGERED_RANKS else _STAGGERED_RANKS + (rank // _STAGGERED_RANKS).bit_length()
    )
    return _FIRST_WAIT + _WAIT_STEP * steps


def find_peers(client: Peer, number: int, tag: str) -> Step:
    (host,) = pool(client, tag)
    wait = patience(number - 1)
    if isinstance(client, ExecutionClient):
        request = ("--header=Content-Type: application/json", f"--post-data={_NODE_INFO}", f"http://{host}")
        return Step.shell("peers", _DERIVE_KEY + _ASK, number, client.record, wait, *request)
    return Step.shell("peers", _ASK, "enr", wait, f"http://{host}/eth/v1/node/identity")


def launcher(client: Peer, given: Sequence[str]) -> list[str]:
    """The start of a command that adds the peers found, and those `given`, to the words after it."""
    script = _START_REPEATED if client.repeat_bootnodes else _START_JOINED
    return ["sh", "-c", script, client.bootnodes, ",".join(given)]
