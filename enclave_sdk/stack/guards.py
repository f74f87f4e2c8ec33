"""What stops a run: data that it would lose, and things that are not its own."""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from os.path import commonprefix

from enclave_sdk.cluster.inventory import Key
from enclave_sdk.cluster.record import Record
from enclave_sdk.model import Enclave, Loss, Problem, labels
from enclave_sdk.model.labels import label
from enclave_sdk.stack.site import Site


@dataclass(frozen=True)
class Consent:
    """What the user allows beyond an ordinary change."""

    discard: Sequence[str] = ()
    """Names of the volumes or chains that may be lost, with * as a wildcard."""
    take_over: bool = False
    """Manage an enclave that another stack made."""

    def refusals(self, at_stake: Iterable[Loss]) -> Iterator[Problem]:
        patterns = [self.discard] if isinstance(self.discard, str) else self.discard
        refused = defaultdict(list)
        for name, reason in at_stake:
            if not any(fnmatchcase(name, pattern) for pattern in patterns):
                refused[reason].append(name)
        for reason, names in refused.items():
            listed = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
            wanted = names if len(names) <= 4 else [commonprefix(names) + "*"]  # noqa: RUF071
            flags = " ".join(f"--discard {shlex.quote(name)}" for name in wanted)
            yield Problem(
                listed, reason, f"To lose it, pass {flags}, or discard={json.dumps(wanted)} in Python."
            )

    def check_owner(self, record: Record, owner: str) -> Iterator[Problem]:
        if record.owner != owner and not self.take_over:
            remedy = "Use that, or take it over: --take-over, or take_over=True in Python."
            yield Problem(record.name, f"This enclave is managed by `{record.owner}`.", remedy)


def trespasses(site: Site, enclave: Enclave, wanted: Collection[Key]) -> Iterator[Problem]:
    if site.namespace_object is None:
        return
    name, namespace = enclave.name, site.namespace
    holder = label(site.namespace_object, labels.ENCLAVE)
    if holder not in (None, name):
        message = f"{namespace!r} belongs to the enclave {holder!r}, and is deleted with it."
        yield Problem("namespace", message, "Choose another namespace.")
    elif holder is None and site.record and site.record.own_namespace:
        # Pulumi would take the namespace to be dropped, and delete it.
        remedy = f"Restore it: kubectl label namespace {namespace} {labels.ENCLAVE}={name}"
        yield Problem("namespace", f"{namespace!r} has lost the enclave's label.", remedy)
    elif holder is None and namespace == name and not (enclave.namespace or site.record):
        remedy = f"Rename the enclave, or deploy into it with --namespace {name} or namespace={name!r}."
        yield Problem("name", f"The namespace {name!r} exists, and is not this enclave's.", remedy)
    if not site.record and any(label(each, labels.ENCLAVE) == name for each in site.objects.values()):
        message = "Objects of this name are running without their record."
        yield Problem(name, message, f"Restore the record, or remove them with `enclave down {name}`.")
        return
    for kind, taken in sorted((site.objects.keys() - site.ours().keys()).intersection(wanted)):
        message = f"It exists in {namespace!r}, and is not this enclave's."
        yield Problem(f"{kind} {taken}", message, "Rename the service, or choose another namespace.")


def renamed_component(found: Record, wanted: Record) -> Iterator[Problem]:
    """Pulumi would adopt the objects under the new name and delete them under the old, aliases or not."""
    if found.owner == wanted.owner and found.component != wanted.component:
        remedy = (
            "Keep the component's name and parent, or run `pulumi destroy` first, which discards its data."
        )
        yield Problem(found.name, f"This stack knows the enclave as {found.component}.", remedy)
