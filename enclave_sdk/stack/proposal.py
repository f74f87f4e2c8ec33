"""All that a run would do, worked out before anything is touched."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

from enclave_sdk.cluster import kinds
from enclave_sdk.cluster.inventory import Key, key_of
from enclave_sdk.cluster.record import LOCAL_OWNER, Record
from enclave_sdk.model import Blueprint, Context, EnclaveError, Expansion, Problem
from enclave_sdk.model.labels import Manifest
from enclave_sdk.placement import Plan, place
from enclave_sdk.render import Identity, Rendering, render
from enclave_sdk.sizing.tuned import apply_tuned
from enclave_sdk.stack.changes import Changes, claim_problems, compare, in_stages, losses
from enclave_sdk.stack.guards import Consent, renamed_component, trespasses
from enclave_sdk.stack.site import Site


@dataclass(frozen=True, repr=False)
class Proposal:
    """A blueprint on a cluster: where its pods go, what changes, and what stands in the way."""

    site: Site
    expansion: Expansion
    rendering: Rendering
    plan: Plan
    basis: Record
    """The record as it was found, or a new one, with the proposing stack as its owner."""
    consent: Consent

    def __repr__(self) -> str:
        """Short, because the objects include Secrets."""
        return f"Proposal({self.basis.name!r}: {self.plan.verdict}, changes: {self.changes})"

    @classmethod
    def make(
        cls,
        blueprint: Blueprint,
        site: Site,
        *,
        owner: str = LOCAL_OWNER,
        component: str | None = None,
        consent: Consent | None = None,
        rebalance: bool = False,
    ) -> Self:
        record = dataclasses.replace(
            site.record or site.new_record(blueprint.name, owner),
            owner=owner,
            component=component,
            own_namespace=site.owns_namespace(blueprint.name),
        )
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
        manifests = chain(*in_stages([*self.rendering.supporting, *self.plan.apply(self.rendering)]))
        return {key_of(manifest): self.rendering.identity.seal(manifest) for manifest in manifests}

    @property
    def workloads(self) -> list[Manifest]:
        return in_stages(self.objects.values())[1]

    @property
    def namespace(self) -> Manifest | None:
        """The Namespace, if it is the enclave's own."""
        return self.rendering.identity.seal(self.rendering.namespace) if self.basis.own_namespace else None

    @property
    def base(self) -> list[Manifest]:
        """What Pulumi holds besides `objects`: the enclave's own Namespace, and a handle on the record."""
        return [*filter(None, [self.namespace]), self.basis.handle()]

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
            why = "It runs in" if self.site.record else "Without rights elsewhere, it goes in"
            notices.append(f"{why} the namespace {self.site.namespace}.")
        if self.site.record and self.site.record.component and self.site.record.owner != self.basis.owner:
            notices.append(
                "The stack that managed it would still delete it. Once it is taken over, drop that stack "
                "with `pulumi stack rm --force`, or the component with `pulumi state delete`, not by destroy."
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
            problems += trespasses(self.site, self.expansion.enclave, self.objects.keys())
        if self.site.record:
            problems += self.consent.check_owner(self.site.record, self.basis.owner)
            problems += renamed_component(self.site.record, self.basis)
            problems += self.consent.refusals(losses(self.changes, self.live))
            problems += claim_problems(self.changes, self.objects, self.live, self.site.growing_classes())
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
