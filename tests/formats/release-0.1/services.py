from enclave_sdk import Enclave, Folder, GeneratedSecret, Pair, Secret, Service, Task, Volume, deploy

db = Service(
    name="db",
    image="db:1",
    ports={"sql": 5432},
    env={"PASSWORD": GeneratedSecret("db")},
    volumes={"/data": "1Gi", "/logs": Volume(name="logs", size="1Gi")},
)
api = Service(
    name="api",
    image="api:1",
    args=[db.address("sql"), Secret("given")],
    files={"/etc/api.conf": "text", "/seed": Folder(name="seed", make=lambda: {"a": b"a"})},
    after=[db],
)
pair = Pair(name="shard", members=[api, db], count=2)
deploy(Enclave(name="services", pairs=[pair], tasks=[Task(name="once", image="once:1")]))
