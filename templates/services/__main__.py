from enclave_sdk import Enclave, GeneratedSecret, Pair, Service, Template, deploy

SCHEMA = """
create table notes (id serial primary key, body text not null);
create role visitor nologin;
grant select, insert on notes to visitor;
grant usage on sequence notes_id_seq to visitor;
"""
ROUTES = """
server {
    listen 8080;
{%- for shard in shards.split(",") %}
    location /{{ loop.index0 }}/ { proxy_pass http://{{ shard }}/; }
{%- endfor %}
}
"""

password = GeneratedSecret("db")
db = Service(
    name="db",
    image="postgres:17.6",
    user=999,
    ports={"sql": 5432},
    env={"POSTGRES_PASSWORD": password, "PGDATA": "/data/postgres"},
    files={"/docker-entrypoint-initdb.d/schema.sql": SCHEMA},
    volumes={"/data": "1Gi"},
)
api = Service(
    name="api",
    image="postgrest/postgrest:v12.2.3",
    ports={"http": 3000},
    # Inside a pair, `db` means this copy's own database.
    env={
        "PGRST_DB_URI": f"postgres://postgres:{password}@{db.address('sql')}/postgres",
        "PGRST_DB_ANON_ROLE": "visitor",
    },
    after=[db],
)
shards = Pair(name="shard", members=[api, db], count=3)
routes = Template(text=ROUTES, variables={"shards": shards.addresses(api, "http")})
gateway = Service(
    name="gateway",
    image="nginxinc/nginx-unprivileged:1.28",
    user=101,
    size="tiny",
    ports={"http": 8080},
    files={"/etc/nginx/conf.d/default.conf": routes},
)

# The first shard's notes are at http://gateway:8080/0/notes.
deploy(Enclave(name="${PROJECT}", pairs=[shards], services=[gateway]))
