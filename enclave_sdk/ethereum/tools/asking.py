"""For busybox scripts that keep asking a few nodes for their current addresses."""

from enclave_sdk.ethereum.tool import Chain
from enclave_sdk.ethereum.tools.program import executing, rpc_url

_FEW = 8
ASKING = r"""trap exit TERM
pause() { sleep 15 & wait $!; }
get() { wget -qO- -T 3 "$@" 2>/dev/null; echo; }
call() { get --header='Content-Type: application/json' \
--post-data='{"jsonrpc":"2.0","id":1,"method":"'$2'","params":['$3']}' $1; }
values() { sed -n 's/.*"'$1'": *"\([-_.:/@=?a-zA-Z0-9]*\)".*/\1/p' | sort -u; }"""
"""Defines `pause`, `get URL`, `call URL METHOD [PARAMS]`, and the filter `values KEY`."""


def few_beacons(chain: Chain) -> str:
    return " ".join(node.cl.url("http") for node in chain.nodes[:_FEW])


def few_executions(chain: Chain) -> str:
    return " ".join(map(rpc_url, executing(chain)[:_FEW]))
