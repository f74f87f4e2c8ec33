"""The genesis files over HTTP, for nodes that join from elsewhere."""

from collections.abc import Iterator, Sequence

from enclave_sdk.ethereum.tool import Chain
from enclave_sdk.ethereum.tools.asking import ASKING, few_beacons, few_executions
from enclave_sdk.ethereum.tools.program import GENESIS, Program, profile
from enclave_sdk.model import Probe, Problem, Service
from enclave_sdk.model.service import BUSYBOX

# Records hold pod IPs, so the lists are asked for again and again.
_SERVE = (
    ASKING
    + r"""
cd /network-configs; beacons=$1 executions=$2; shift 2
put() { cat >.new; mv .new $1; }
index() {
tar -cz $(ls | grep -vx -e index.html -e network-config.tar) | put network-config.tar
ls | sed '/^index.html$/d; s|.*|<a href="&">&</a><br>|' | put index.html; }
index
httpd -f -p 8080 "$@" & server=$!
while kill -0 $server; do
for url in $beacons; do get $url/eth/v1/node/identity; done | values enr | put bootstrap_nodes.txt
sed 's/^/- /' bootstrap_nodes.txt | put bootstrap_nodes.yaml
for url in $executions; do call $url admin_nodeInfo; done >.nodes
values enode <.nodes | put enodes.txt; values enr <.nodes | put el_enrs.txt; rm .nodes
index; pause
done; exit 1"""
)


class FileServer(Program):
    """Serves the genesis files and current bootnodes, singly and as `network-config.tar`, as `nginx`."""

    def check(self, chain: Chain) -> Iterator[Problem]:
        yield from super().check(chain)
        if chain.genesis is None:
            yield Problem(self.field, f"{chain.network.name} has no genesis files.", "Remove the tool.")

    def services(self, chain: Chain) -> Sequence[Service]:
        return [
            self.service(
                chain,
                "nginx",
                BUSYBOX,
                command=["sh", "-fc", _SERVE, "serve", few_beacons(chain), few_executions(chain)],
                ports={"http": 8080},
                files={GENESIS: chain.genesis},
                ready=Probe.http("http"),
                size=profile("file server", "10m", "32Mi"),
            )
        ]
