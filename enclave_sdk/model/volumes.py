"""Where a container writes."""

from typing import Annotated, Literal

from enclave_sdk.model.base import Model, checked
from enclave_sdk.model.names import Name, ObjectName
from enclave_sdk.model.quantities import Size, check_size


class Volume(Model):
    """Storage that outlives the pod. A bare size such as "5Gi" stands for one."""

    size: Size
    name: Name | None = None
    """Services that give the same name share the volume: per copy, if they are all in one pair."""
    storage_class: ObjectName | None = None
    """The cluster's default class, unless given."""
    access: Literal["ReadWriteOnce", "ReadWriteMany"] = "ReadWriteOnce"


class Scratch(Model):
    """An empty folder that lasts as long as the pod."""

    size: Size | None = None
    """The pod is evicted if it writes more."""
    name: Name | None = None
    """Members that are strictly together and give the same name share the folder."""
    in_memory: bool = False


def _storage(value: object) -> Volume | Scratch:
    return value if isinstance(value, Volume | Scratch) else Volume(size=check_size(value))


Storage = Annotated[Volume | Scratch | str, checked(_storage)]
