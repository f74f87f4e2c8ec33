"""All that a run would do, worked out before anything is touched."""

import dataclasses
import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from os.path import commonprefix
from typing import Any, Self

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.inventory import Key, key_of
from enclave_sdk.cluster.record import LOCAL_OWNER, Record
from enclave_sdk.model import Blueprint, Context, EnclaveError, Expansion, Loss, Problem, labels
from enclave_sdk.model.labels import Manifest, label
from enclave_sdk.placement import Plan, place
from enclave_sdk.render import Identity, Rendering, render
from enclave_sdk.sizing.tuned import apply_tuned
from enclave_sdk.stack.changes import Changes, claim_problems, compare, losses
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


@dataclass(frozen=True)
class Proposal:
    """A blueprint on a cluster: where its pods go, what changes, and what stands in the way."""

    site: Site
    expansion: Expansion
    rendering: Rendering
    plan: Plan
    basis: Record
    """The record as it was found, or a new one, with the proposing stack as its owner."""
    consent: Consent

    @classmethod
    def make(
        cls,
        blueprint: Blueprint,
        site: Site,
        *,
        owner: str = LOCAL_OWNER,
        consent: Consent | None = None,
        rebalance: bool = False,
    ) -> Self:
        record = dataclasses.replace(site.record or site.new_record(blueprint.name, owner), owner=owner)
        identity = Identity(record.name, record.namespace, record.id, record.seed)
        has_storage = site.snapshot is None or site.snapshot.has_storage
        expansion = blueprint.expand(
            Context(identity.derive("blueprint"), record.memory, has_storage=has_storage)
        )
        expansion = apply_tuned(expansion, blueprint.tuned)
        rendering = render(expansion.enclave, identity, make_files=False, stored=site.ours().values())
        plan = place(rendering, site.snapshot, record.placement, rebalance=rebalance)
        return cls(site, expansion, rendering, plan, record, consent or Consent())

    def with_files(self) -> Self:
        """Refuse if anything stands in the way; otherwise make the costly files that planning left out."""
        EnclaveError.raise_any(self.problems)
        if self.rendering.complete:
            return self
        rendering = render(self.expansion.enclave, self.rendering.identity, stored=self.live.values())
        made = dataclasses.replace(self, rendering=rendering)
        EnclaveError.raise_any(made.problems)
        return made

    @cached_property
    def live(self) -> dict[Key, Manifest]:
        return self.site.ours()

    @cached_property
    def objects(self) -> dict[Key, Manifest]:
        """Everything in the namespace but the record, with the workloads last."""
        manifests = [*self.rendering.supporting, *self.plan.apply(self.rendering)]
        manifests.sort(key=lambda manifest: kinds.Kind.of(manifest) in kinds.WORKLOADS)
        return {key_of(manifest): self.rendering.identity.seal(manifest) for manifest in manifests}

    @property
    def workloads(self) -> list[Manifest]:
        return [each for each in self.objects.values() if kinds.Kind.of(each) in kinds.WORKLOADS]

    @property
    def namespace(self) -> Manifest | None:
        """The Namespace, if it is the enclave's own."""
        if not self.site.owns_namespace(self.basis.name):
            return None
        return self.rendering.identity.seal(self.rendering.namespace)

    @cached_property
    def record(self) -> Record:
        """The record to store."""
        used = {kinds.Kind.of(manifest) for manifest in self.objects.values()}
        return dataclasses.replace(
            self.basis,
            placement=self.plan.memory,
            memory=self.expansion.memory,
            outputs=self.expansion.outputs,
            extra_kinds=tuple(sorted(used.difference(kinds.RENDERED).union(self.basis.extra_kinds))),
        )

    @cached_property
    def changes(self) -> Changes:
        return compare(self.objects, self.live)

    @property
    def notices(self) -> list[str]:
        notices = [*self.expansion.notices, *self.plan.notices]
        if self.site.namespace != (self.expansion.enclave.namespace or self.basis.name):
            notices.append(
                f"Without rights elsewhere, it goes in the context's namespace, {self.site.namespace}."
            )
        return notices

    @property
    def shown(self) -> Plan:
        """The plan, with every notice."""
        return dataclasses.replace(self.plan, notices=self.notices)

    @cached_property
    def problems(self) -> list[Problem]:
        """Why it cannot go ahead."""
        problems = [] if self.plan.fits else list(self.plan.problems)
        problems += self.consent.refusals(self.expansion.losses)
        if self.site.namespace_object:
            problems += self._trespasses()
        if self.site.record:
            problems += self.consent.check_owner(self.site.record, self.basis.owner)
            problems += self.consent.refusals(losses(self.changes, self.live))
            problems += claim_problems(self.changes, self.objects, self.live, self._growing_classes())
        return problems

    @property
    def fits(self) -> bool:
        """Whether there is room, now or after a scale-up."""
        return self.plan.fits

    def as_json(self) -> dict[str, Any]:
        sizes = {name: vars(sized) for name, sized in self.rendering.sizes.items()}
        return self.plan.as_json() | {
            "enclave": self.basis.name,
            "namespace": self.site.namespace,
            "notices": self.notices,
            "problems": [problem._asdict() for problem in self.problems],
            "sizes": sizes,
            "changes": vars(self.changes) if self.site.record else None,
        }

    def _trespasses(self) -> Iterator[Problem]:
        name, namespace = self.basis.name, self.site.namespace
        assert self.site.namespace_object
        holder = label(self.site.namespace_object, labels.ENCLAVE)
        if holder not in (None, name):
            message = f"{namespace!r} belongs to the enclave {holder!r}, and is deleted with it."
            yield Problem("namespace", message, "Choose another namespace.")
        elif (
            holder is None
            and namespace == name
            and not (self.expansion.enclave.namespace or self.site.record)
        ):
            remedy = f"Rename the enclave, or deploy into it with --namespace {name} or namespace={name!r}."
            yield Problem("name", f"The namespace {name!r} exists, and is not this enclave's.", remedy)
        strangers = {key: each for key, each in self.site.objects.items() if key not in self.live}
        if not self.site.record and any(label(each, labels.ENCLAVE) == name for each in strangers.values()):
            message = "Objects of this name are running without their record."
            yield Problem(name, message, f"Restore the record, or remove them with `enclave down {name}`.")
            return
        for kind, taken in sorted(self.objects.keys() & strangers.keys()):
            message = f"It exists in {namespace!r}, and is not this enclave's."
            yield Problem(f"{kind} {taken}", message, "Rename the service, or choose another namespace.")

    def _growing_classes(self) -> set[str] | None:
        classes = self.site.snapshot.of("StorageClass") if self.site.snapshot else []
        return (
            {each["metadata"]["name"] for each in classes if each.get("allowVolumeExpansion")}
            if classes
            else None
        )
