"""Pairs counted out into named instances, and what a reference means from where it stands."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from enclave_sdk.model.base import suggest
from enclave_sdk.model.errors import EnclaveError
from enclave_sdk.model.pair import Pair
from enclave_sdk.model.service import Service, Task
from enclave_sdk.model.volumes import Volume

ADDRESS_KINDS = frozenset({"host", "address", "copy", "copies", "index"})


def shorten(name: str, longest: int = 63) -> str:
    """`name`, or a stable abbreviation that differs whenever the name does."""
    if len(name) <= longest:
        return name
    return f"{name[: longest - 9].rstrip('-')}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def slug(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-") or "x"


@dataclass(frozen=True, slots=True, eq=False)
class Instance:
    """One running copy of a service."""

    name: str
    service: Service
    pair: Pair | None = None
    index: int = 0
    pair_copy: str | None = None
    """Names the copy of the pair that it is in."""

    @property
    def shares_pod(self) -> bool:
        return self.pair is not None and self.pair.together == "strict"

    @property
    def workload(self) -> str:
        """The name of its StatefulSet or Job."""
        return self.pair_copy if self.pair_copy and self.shares_pod else self.name

    def host_for(self, origin: "Instance") -> str:
        # A shared pod's Services route nothing until all its members are ready.
        return "127.0.0.1" if self.shares_pod and self.pair_copy == origin.pair_copy else self.name

    @property
    def field(self) -> str:
        """Where the user wrote it."""
        if self.pair:
            return f"pairs.{self.pair.name}.members.{self.service.name}"
        return f"{'tasks' if isinstance(self.service, Task) else 'services'}.{self.name}"


def _copies(pair: Pair) -> Iterator[Instance]:
    if pair.count is None:
        yield from (Instance(member.name, member, pair, 0, pair.name) for member in pair.members)
    for index in range(pair.count or 0):
        copy = f"{pair.name}-{index}"
        yield from (Instance(f"{copy}-{member.name}", member, pair, index, copy) for member in pair.members)


class Layout:
    """An enclave's instances. Look-ups that fail raise an `EnclaveError` whose field the caller fills in."""

    def __init__(self, pairs: Sequence[Pair], singles: Iterable[Service]) -> None:
        self.pairs = pairs
        self.instances = [instance for pair in pairs for instance in _copies(pair)]
        self.instances += (Instance(service.name, service) for service in singles)
        self.by_name = {instance.name: instance for instance in self.instances}
        self._in_copy = {(each.pair_copy, each.service.name): each for each in self.instances}

    def matching(self, pattern: str) -> list[Instance]:
        """The instances that a name with wildcards selects. A member's own name selects all its copies."""
        if pattern in self.by_name:
            return [self.by_name[pattern]]
        return [i for i in self.instances if i.service.name == pattern or fnmatchcase(i.name, pattern)]

    def find(self, name: str, origin: Instance) -> Instance:
        """The instance that `origin` means by `name`: its own partner, if it has one of that name."""
        if found := self._in_copy.get((origin.pair_copy, name)) or self.by_name.get(name):
            return found
        for pair in self.pairs:
            if any(member.name == name for member in pair.members):
                raise EnclaveError.of(
                    "",
                    f"{name!r} is in every copy of the pair {pair.name!r}.",
                    "Use pair.addresses(member, port) for all, or pair.address(member, port, index) for one.",
                )
        remedy = f"Add it to the enclave. {suggest(name, {each.service.name for each in self.instances})}"
        raise EnclaveError.of("", f"There is no service {name!r} in the enclave.", remedy)

    def host(self, target: Instance, origin: Instance) -> str:
        if not target.service.ports:
            raise EnclaveError.of("", f"{target.service.name!r} has no ports, so no address.", "Give it one.")
        return target.host_for(origin)

    def resolve(self, kind: str, parts: Sequence[str], origin: Instance) -> str:
        """The text that a reference of one of `ADDRESS_KINDS` stands for."""
        if kind == "index":
            if origin.pair is None:
                raise EnclaveError.of("", "Pair.INDEX is used outside a pair.", "Move the service into one.")
            return str(origin.index)
        if kind in ("host", "address"):
            target = self.find(parts[0], origin)
            if kind == "host":
                return self.host(target, origin)
            number = _port_number(target, parts[1])
            return f"{self.host(target, origin)}:{number}"
        member, port, pair, choice = parts
        addresses = [f"{copy.name}:{_port_number(copy, port)}" for copy in self._copies_of(pair, member)]
        if kind == "copies":
            return ",".join(f"{choice}://{address}" if choice else address for address in addresses)
        if not 0 <= int(choice) < len(addresses):
            message = f"The pair {pair!r} has no copy {choice}."
            raise EnclaveError.of("", message, f"Give an index from 0 to {len(addresses) - 1}.")
        return addresses[int(choice)]

    def claim(self, instance: Instance, path: str, volume: Volume) -> str:
        """The name of the claim behind a volume."""
        if volume.name is None:
            return shorten(f"{instance.name}-{slug(path)}")
        if instance.pair and self._volume_users[volume.name] == {instance.pair.name}:
            return shorten(f"{instance.pair_copy}-{volume.name}")
        return volume.name

    @cached_property
    def _volume_users(self) -> dict[str, set[str | None]]:
        pairs: dict[str, set[str | None]] = defaultdict(set)
        for instance in self.instances:
            for volume in instance.service.volumes.values():
                if isinstance(volume, Volume) and volume.name:
                    pairs[volume.name].add(instance.pair.name if instance.pair else None)
        return pairs

    @cached_property
    def _members(self) -> dict[str, dict[str, list[Instance]]]:
        members: dict[str, dict[str, list[Instance]]] = {
            pair.name: {member.name: [] for member in pair.members} for pair in self.pairs
        }
        for instance in self.instances:
            if instance.pair:
                members[instance.pair.name].setdefault(instance.service.name, []).append(instance)
        return members

    def _copies_of(self, pair: str, member: str) -> list[Instance]:
        if pair not in self._members:
            raise EnclaveError.of("", f"There is no pair {pair!r} in the enclave.", "Add it to `pairs`.")
        if member not in self._members[pair]:
            remedy = suggest(member, self._members[pair])
            raise EnclaveError.of("", f"The pair {pair!r} has no member {member!r}.", remedy)
        return self._members[pair][member]


def _port_number(target: Instance, port: str) -> int:
    ports = target.service.listening
    if port not in ports:
        raise EnclaveError.of("", f"{target.service.name!r} has no port {port!r}.", suggest(port, ports))
    return ports[port].number
