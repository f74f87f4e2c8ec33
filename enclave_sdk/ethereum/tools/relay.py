"""The relays that mev-boost can ask for blocks."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import Field

from enclave_sdk.ethereum import spec
from enclave_sdk.ethereum.keys import accounts
from enclave_sdk.ethereum.network import Network
from enclave_sdk.ethereum.participant import Participant
from enclave_sdk.ethereum.tool import Chain, Node
from enclave_sdk.ethereum.tools.builder import builder_config, builder_participant, builder_peers
from enclave_sdk.ethereum.tools.program import (
    DATA,
    GENESIS,
    Options,
    executing,
    first_running,
    profile,
    rpc_url,
)
from enclave_sdk.model import GeneratedSecret, Scratch, Secret, Service, address
from enclave_sdk.model.base import Model
from enclave_sdk.model.settings import PodSettings
from enclave_sdk.model.values import Image

_RELAY_ACCOUNT, _BUILDER_ACCOUNT = 18, 17
# The root is known only once the genesis is made, and planning never makes it.
_WITH_ROOT = (
    f"export GENESIS_VALIDATORS_ROOT=$(cat {GENESIS}/genesis_validators_root.txt); "
    'exec /app/mev-boost-relay "$@"'
)


class SigningKey(NamedTuple):
    secret: str
    """64 hex digits."""
    public: str


@lru_cache(maxsize=8)
def signing_key(mnemonic: str, account: int) -> SigningKey:
    """A BLS key made from an account's, since its public half must be known while planning."""
    from py_arkworks_bls12381 import G1Point, Scalar

    secret = int(accounts(mnemonic, account + 1)[account].private_key, 16) >> 2  # Below the group's order.
    point = G1Point() * Scalar.from_le_bytes(secret.to_bytes(32, "little"))
    return SigningKey(f"{secret:064x}", f"0x{bytes(point.to_compressed_bytes()).hex()}")


def fork_versions(network: Network) -> dict[str, str]:
    config: Mapping[str, Any] = {**spec.CONFIG, **network.config}
    if network.genesis_folder:
        from enclave_sdk.ethereum.genesis.folder import inspect_folder

        config = {**config, **_parsed(inspect_folder(network.genesis_folder).files["config.yaml"])}
    return {key: str(value) for key, value in config.items() if key.endswith("_FORK_VERSION")}


@lru_cache(maxsize=4)
def _parsed(config: bytes) -> Any:
    import yaml

    return yaml.load(config, yaml.BaseLoader)


class MockRelay(Options):
    """Offers the first node's own block at the highest bid, as the service `mock-mev`."""

    def url_with_key(self, network: Network) -> str:
        return f"http://{signing_key(network.mnemonic, _RELAY_ACCOUNT).public}@{address('mock-mev', 'rest')}"

    def services(self, chain: Chain) -> Sequence[Service]:
        node = first_running(executing(chain))
        assert node.el
        return [
            self.service(
                chain,
                "mock-mev",
                "ethpandaops/rustic-builder:main",
                args=[
                    f"--execution-endpoint={node.el.url('engine-rpc')}",
                    f"--beacon-node={node.cl.url('http')}",
                    "--jwt-secret=/jwt/jwtsecret",
                    "--address=0.0.0.0",
                    "--port=8560",
                    "--set-max-bid-value",
                    Secret(
                        f"--builder-secret-key={signing_key(chain.network.mnemonic, _RELAY_ACCOUNT).secret}"
                    ),
                ],
                ports={"rest": 8560},
                files={"/jwt/jwtsecret": chain.jwt},
                after=[] if node.participant.stopped else [node.el.service, node.cl.service],
                size=profile("mock relay", "100m", "256Mi"),
            )
        ]


class FlashbotsRelay(Model):
    """Flashbots' relay with its stores, and one more pair, which builds the blocks."""

    image: Image = "flashbots/mev-boost-relay:0.34.2"
    """For the API, the housekeeper and the website."""
    api: Options = Field(default_factory=Options)
    housekeeper: Options = Field(default_factory=Options)
    website: Options = Field(default_factory=Options)
    postgres: Options = Field(default_factory=Options)
    redis: Options = Field(default_factory=Options)
    builder: Options = Field(default_factory=Options)
    """The builder's execution client: reth with rbuilder in it."""
    builder_beacon: Options = Field(default_factory=Options)
    """The builder's Lighthouse."""
    subsidy: float = Field(default=0, ge=0, allow_inf_nan=False)
    """Ether that the builder adds to each bid."""

    @property
    def url(self) -> str:
        return f"http://{address('mev-relay-api', 'http')}"

    def url_with_key(self, network: Network) -> str:
        return self.url.replace("//", f"//{signing_key(network.mnemonic, _RELAY_ACCOUNT).public}@", 1)

    def participant(self, network: Network, settings: PodSettings) -> Participant:
        config = builder_config(
            coinbase_key=accounts(network.mnemonic, _BUILDER_ACCOUNT + 1)[-1].private_key,
            signing_key=signing_key(network.mnemonic, _BUILDER_ACCOUNT).secret,
            fork_version=fork_versions(network)["GENESIS_FORK_VERSION"],
            relay=self.url_with_key(network),
            subsidy=self.subsidy,
        )
        return builder_participant(self.builder, self.builder_beacon, config, settings)

    def services(self, chain: Chain, node: Node) -> Sequence[Service]:
        """`node` is the builder's pair, which also simulates the blocks that the relay is offered."""
        network, key = chain.network, signing_key(chain.network.mnemonic, _RELAY_ACCOUNT)
        password = GeneratedSecret("mev-relay")
        postgres, redis = self._stores(chain, password)
        shared = fork_versions(network) | {
            "NETWORK": "custom",
            "SEC_PER_SLOT": network.seconds_per_slot,
            "SLOTS_PER_EPOCH": network.slots_per_epoch,
            "POSTGRES_DSN": f"postgres://postgres:{password}@{postgres.address('sql')}/postgres?sslmode=disable",
            "REDIS_URI": f"redis://default:{password}@{redis.address('redis')}",
            "BEACON_URIS": node.cl.url("http"),
            # Without it the relay exits until the first block, and again whenever its node catches up.
            "ALLOW_SYNCING_BEACON_NODE": "1",
        }

        def part(name: str, env: Mapping[str, object], after: list[str], **fields: Any) -> Service:
            options: Options = getattr(self, name)
            return options.service(
                chain,
                f"mev-relay-{name}",
                self.image,
                command=["sh", "-ec", _WITH_ROOT, "relay", name],
                env={**shared, **env},
                files={GENESIS: chain.genesis},
                after=after,
                size=profile(f"relay {name}", *(("250m", "512Mi") if name == "api" else ("50m", "256Mi"))),
                **fields,
            )

        api_env = {
            "LISTEN_ADDR": "0.0.0.0:9062",
            "SECRET_KEY": Secret(f"0x{key.secret}"),
            "BLOCKSIM_URI": rpc_url(node),
            "ENABLE_BUILDER_CANCELLATIONS": "1",
        }
        website_env = {
            "LISTEN_ADDR": "0.0.0.0:9060",
            "PUBKEY_OVERRIDE": key.public,
            "RELAY_URL": self.url_with_key(network),
            "SHOW_CONFIG_DETAILS": "1",
        }
        # Each part creates the tables if they are missing, so the API goes first.
        api = part("api", api_env, [postgres.name, redis.name, node.cl.service], ports={"http": 9062})
        housekeeper = part("housekeeper", {}, [api.name])
        website = part("website", website_env, [api.name], ports={"http": 9060})
        return [postgres, redis, api, housekeeper, website, builder_peers(node, chain)]

    def _stores(self, chain: Chain, password: str) -> tuple[Service, Service]:
        postgres = self.postgres.service(
            chain,
            "mev-relay-postgres",
            "postgres:17.6",
            env={"POSTGRES_PASSWORD": password, "PGDATA": f"{DATA}/postgres"},
            ports={"sql": 5432},
            volumes={DATA: chain.storage("mev-relay", "5Gi")},
            user=999,
            size=profile("relay postgres", "50m", "256Mi"),
        )
        redis = self.redis.service(
            chain,
            "mev-relay-redis",
            "redis:8.2.1",
            command=["redis-server", "--requirepass", password, "--save", "", "--dir", DATA],
            ports={"redis": 6379},
            volumes={DATA: Scratch()},
            size=profile("relay redis", "100m", "256Mi"),
        )
        return postgres, redis
