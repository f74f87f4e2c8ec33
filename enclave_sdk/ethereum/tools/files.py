"""The genesis files over HTTP, for nodes that join from elsewhere."""

from collections.abc import Iterator, Sequence

from enclave_sdk.ethereum import peering
from enclave_sdk.ethereum.tool import Chain
from enclave_sdk.ethereum.tools.program import GENESIS, Program, executing, profile
from enclave_sdk.model import Probe, Problem, Service
from enclave_sdk.model.service import BUSYBOX

# Records hold pod IPs, so the lists are asked for again and again.
_SERVE = r"""
cd /network-configs; beacons=$1 executions=$2; shift 2
trap exit TERM
ask() { key=$1; shift; for try in 1 2 3 4 5 6 7 8; do wget -qO- -T 3 "$@" 2>/dev/null || break; echo; done |
sed -n 's/.*"'$key'": *"\([-_.:/@=?a-zA-Z0-9]*\)".*/\1/p' | sort -u; }
node() { ask $1 --header='Content-Type: application/json' $executions \
--post-data='{"jsonrpc":"2.0","id":1,"method":"admin_nodeInfo","params":[]}'; }
put() { cat >.new; mv .new $1; }
httpd -f -p 8080 "$@" & server=$!
while kill -0 $server; do
ask enr $beacons/eth/v1/node/identity | put bootstrap_nodes.txt
sed 's/^/- /' bootstrap_nodes.txt | put bootstrap_nodes.yaml
node enode | put enodes.txt; node enr | put el_enrs.txt
tar -cz $(ls | grep -vx -e index.html -e network-config.tar) | put network-config.tar
ls | sed '/^index.html$/d; s|.*|<a href="&">&</a><br>|' | put index.html
sleep 30 & wait $!
done; exit 1"""


class FileServer(Program):
    """Serves the genesis files and current bootnodes, singly and as `network-config.tar`, as `nginx`."""

    def check(self, chain: Chain) -> Iterator[Problem]:
        yield from super().check(chain)
        if chain.genesis is None:
            message = (
                f"Clients bring the genesis of {chain.network.name} with them, so there is none to serve."
            )
            yield Problem(self.field, message, "Remove the tool.")

    def services(self, chain: Chain) -> Sequence[Service]:
        clients = [chain.nodes[0].cl, *(node.el for node in executing(chain)[:1] if node.el)]
        urls = [f"http://{host}" for each in clients for host in peering.shared_name(each.client, chain)]  # type: ignore[arg-type]
        return [
            self.service(
                chain,
                "nginx",
                BUSYBOX,
                command=["sh", "-c", _SERVE, "serve", urls[0], urls[-1]],
                ports={"http": 8080},
                files={GENESIS: chain.genesis},
                ready=Probe.http("http"),
                size=profile("file server", "10m", "32Mi"),
            )
        ]
