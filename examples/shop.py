"""A service stack that is not Ethereum: four shards, each an API beside its database, behind a gateway."""

from enclave_sdk import Enclave, GeneratedSecret, Pair, Probe, Service, Task, Template, deploy

password = GeneratedSecret("db")
db = Service(
    name="db",
    image="postgres:17",
    user=999,
    size="medium",
    ports={"sql": 5432},
    env={"POSTGRES_PASSWORD": password, "PGDATA": "/data/postgres"},
    volumes={"/data": "5Gi"},
)
api = Service(
    name="api",
    image="postgrest/postgrest:v12.2.12",
    ports={"http": 3000},
    env={"PGRST_DB_URI": f"postgres://postgres:{password}@{db.address('sql')}/postgres", "SHARD": Pair.INDEX},
    after=[db],
)
shards = Pair(name="shard", members=[api, db], count=4)

NGINX = """\
upstream shards {
{%- for address in shards.split(",") %}
  server {{ address }};
{%- endfor %}
}
server {
  listen 8080;
  location = /healthz { return 200; }
  location / { proxy_pass http://shards; }
}
"""
config = Template(text=NGINX, variables={"shards": shards.addresses(api, "http")})
gateway = Service(
    name="gateway",
    image="nginxinc/nginx-unprivileged:1.27",
    user=101,
    ports={"http": 8080},
    files={"/etc/nginx/conf.d/default.conf": config},
    ready=Probe.http("http", "/healthz"),
)
smoke_test = Task(
    name="smoke-test",
    image="busybox:1.37.0",
    size="tiny",
    command=["wget", "-qO-", f"{gateway.url('http')}/healthz"],
    after=[gateway],
)

deploy(Enclave(name="shop", pairs=[shards], services=[gateway], tasks=[smoke_test]))
