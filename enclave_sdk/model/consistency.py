"""Checks of an enclave as a whole. Each one reports all that it finds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from enclave_sdk.model.base import suggest
from enclave_sdk.model.errors import EnclaveError, Problem
from enclave_sdk.model.exposure import Expose
from enclave_sdk.model.layout import ADDRESS_KINDS, Instance, Layout
from enclave_sdk.model.names import MAX_WORKLOAD_NAME
from enclave_sdk.model.service import Service, Step, Task
from enclave_sdk.model.values import MARK, Secret, references_in
from enclave_sdk.model.volumes import Scratch, Volume


def inconsistencies(
    layout: Layout, exposed: Sequence[Expose], overridden: Iterable[str]
) -> Iterator[Problem]:
    # Copies of a pair are alike, so the first stands for all.
    firsts = [instance for instance in layout.instances if instance.index == 0]
    yield from dict.fromkeys(_names(layout))
    yield from _references(layout, firsts)
    yield from _start_order(layout, firsts)
    yield from dict.fromkeys(_volumes(layout))
    yield from _exposures(layout, exposed)
    for pattern in overridden:
        if not layout.matching(pattern):
            yield Problem(f"overrides.{pattern}", "It matches no service.", suggest(pattern, layout.by_name))


def _names(layout: Layout) -> Iterator[Problem]:
    for name, uses in Counter(pair.name for pair in layout.pairs).items():
        if uses > 1:
            yield Problem(f"pairs.{name}", f"{uses} pairs have this name.", "Rename one, or use `count`.")
    owners: dict[str, Instance] = {}
    reported: set[str] = set()
    for each in reversed(layout.instances):
        other = owners.setdefault(each.name, each)
        pod_mate = owners.setdefault(each.workload, each)
        if each.field in reported:
            continue
        if other is not each or (pod_mate is not each and pod_mate.pair_copy != each.pair_copy):
            clash = other if other is not each else pod_mate
            message = f"The name {each.name!r} is taken by {clash.field}."
            problem = Problem(each.field, message, "Rename one, or give its pair a `count`.")
        elif each.name == each.service.name:
            continue
        elif len(each.name) > MAX_WORKLOAD_NAME:
            message = f"Its full name {each.name!r} has {len(each.name)} characters."
            problem = Problem(each.field, message, f"Shorten the pair or member to fit {MAX_WORKLOAD_NAME}.")
        elif not each.name[0].isalpha():
            message = f"Its full name {each.name!r} starts with a digit."
            problem = Problem(each.field, message, "Start the pair's name with a letter.")
        else:
            continue
        reported.add(each.field)
        yield problem


def _texts(service: Service) -> Iterator[tuple[str, object]]:
    steps: dict[str, Service | Step] = {f"init.{step.name}.": step for step in service.init}
    for prefix, process in ({"": service} | steps).items():
        yield from ((f"{prefix}command", value) for value in process.command)
        yield from ((f"{prefix}args", value) for value in process.args)
        yield from ((f"{prefix}env.{name}", value) for name, value in process.env.items())
    yield from ((f"files.{path}", content) for path, content in service.files.items())


def _references(layout: Layout, instances: list[Instance]) -> Iterator[Problem]:
    for instance in instances:
        for field, value in _texts(instance.service):
            text = value.value if isinstance(value, Secret) else value
            if not isinstance(text, str) or MARK not in text:
                continue
            for kind, parts in references_in(text):
                try:
                    if kind in ADDRESS_KINDS:
                        layout.resolve(kind, parts, instance)
                except EnclaveError as error:
                    yield error.problems[0]._replace(field=f"{instance.field}.{field}")


def _start_order(layout: Layout, instances: list[Instance]) -> Iterator[Problem]:
    waits: dict[str, set[str]] = defaultdict(set)
    for instance in instances:
        field = f"{instance.field}.after"
        for name in map(str, instance.service.after):
            try:
                target = layout.find(name, instance)
            except EnclaveError as error:
                yield error.problems[0]._replace(field=field)
                continue
            if isinstance(target.service, Task):
                yield Problem(
                    field, f"A pod cannot see the task {name!r} end.", "Make the task an init step."
                )
            elif not target.service.first_tcp_port:
                yield Problem(field, f"{name!r} has no TCP port to wait for.", "Give it one.")
            waits[instance.name].add(target.name)
            # From outside, a shared pod is ready only when all its members are.
            if target.pair and target.shares_pod and target.pair_copy != instance.pair_copy:
                waits[instance.name].update(layout.find(m.name, target).name for m in target.pair.members)
            # And none of its members starts until all of their waits are over.
            if instance.pair and instance.shares_pod and target.pair_copy != instance.pair_copy:
                for member in instance.pair.members:
                    waits[layout.find(member.name, instance).name].add(target.name)
    while True:
        try:
            TopologicalSorter(waits).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
            message = f"The start order is a cycle: {' waits for '.join(cycle)}."
            yield Problem(f"{layout.by_name[cycle[0]].field}.after", message, "Remove one of the waits.")
            waits[cycle[0]].remove(cycle[1])


def _volumes(layout: Layout) -> Iterator[Problem]:
    first_users: dict[str, tuple[Instance, Volume | Scratch]] = {}
    for instance in layout.instances:
        for path, volume in instance.service.volumes.items():
            if isinstance(volume, Volume):
                key = layout.claim(instance, path, volume)
            elif isinstance(volume, Scratch) and volume.name:
                key = f"{instance.pair_copy or instance.name}/{volume.name}"
            else:
                continue
            if key not in first_users:
                first_users[key] = instance, volume
                continue
            other, theirs = first_users[key]
            field = f"{instance.field}.volumes.{path}"
            if theirs != volume or volume.name is None:
                message = f"Another volume of {other.field} has the same name."
                yield Problem(field, message, "Use one object to share it, or give each its own `name`.")
            elif other.workload == instance.workload:
                continue
            elif isinstance(volume, Scratch):
                remedy = 'Set together="strict" on the pair, or share a ReadWriteMany Volume.'
                yield Problem(field, "Scratch space cannot be shared between pods.", remedy)
            elif volume.access != "ReadWriteMany":
                message = f"It is shared with {other.field}, which may run on another node."
                yield Problem(field, message, 'Set access="ReadWriteMany", or together="strict" on the pair.')


def _exposures(layout: Layout, exposed: Sequence[Expose]) -> Iterator[Problem]:
    for number, expose in enumerate(exposed):
        field, pattern = f"expose[{number}]", str(expose.service)
        matched = layout.matching(pattern)
        if not matched:
            yield Problem(field, f"{pattern!r} matches no service.", suggest(pattern, layout.by_name))
        elif lacking := next((each for each in matched if expose.port not in each.service.ports), None):
            remedy = suggest(expose.port, lacking.service.ports)
            yield Problem(field, f"{lacking.name!r} has no port {expose.port!r}.", remedy)
        elif len(matched) > 1 and expose.node_port:
            yield Problem(field, f"{len(matched)} services cannot share a node port.", "Remove node_port.")
        elif len(matched) > 1 and expose.host and "{service}" not in expose.host:
            yield Problem(field, f"{len(matched)} services cannot share a host.", "Put {service} in it.")
