"""An enclave: pairs, services and tasks that are deployed and removed as one."""

from collections.abc import Iterator

from enclave_sdk.model.base import Many
from enclave_sdk.model.blueprint import Blueprint, Context, Expansion
from enclave_sdk.model.consistency import inconsistencies
from enclave_sdk.model.errors import Problem
from enclave_sdk.model.layout import Layout
from enclave_sdk.model.pair import MAX_PAIRS, Pair
from enclave_sdk.model.service import Service, Task


class Enclave(Blueprint):
    """Pairs, services and tasks that are deployed and removed as one."""

    pairs: Many[Pair] = ()
    services: Many[Service] = ()
    tasks: Many[Task] = ()

    def expand(self, context: Context) -> Expansion:
        return Expansion(self)

    def layout(self) -> Layout:
        """Every copy of every service, by the name that it has in the cluster."""
        return Layout(self.pairs, (*self.services, *self.tasks))

    def _problems(self) -> Iterator[Problem]:
        copies = sum(1 if pair.count is None else pair.count for pair in self.pairs)
        if copies > MAX_PAIRS:
            yield Problem("pairs", f"{copies} pairs are past the limit of {MAX_PAIRS}.", "Split the enclave.")
        elif not (copies or self.services or self.tasks):
            yield Problem("", "It is empty.", "Add pairs, services or tasks.")
        else:
            yield from inconsistencies(self.layout(), self.expose, self.overrides)
