"""The one error that users see: every problem found, each with its field and its remedy."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Self

# Under `pulumi up`, which has imported Pulumi already, only a RunError is shown without a traceback.
if TYPE_CHECKING:
    _Reported = Exception
else:
    _Reported = getattr(sys.modules.get("pulumi"), "RunError", Exception)


class Problem(NamedTuple):
    """One thing that is wrong, where it is, and the way out."""

    field: str
    message: str
    remedy: str = ""

    def __str__(self) -> str:
        where = f"{self.field}: " if self.field else ""
        return f"{where}{self.message} {self.remedy}".rstrip()


class EnclaveError(_Reported):
    """The base of every error that the SDK raises on purpose."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    @classmethod
    def of(cls, field: str, message: str, remedy: str = "") -> Self:
        return cls(Problem(field, message, remedy))

    @classmethod
    def raise_any(cls, problems: Iterable[Problem]) -> None:
        """Raise one error for all of `problems`, if there are any."""
        if distinct := tuple(dict.fromkeys(problems)):
            raise cls(*distinct)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return str(self.problems[0])
        listed = "".join(f"\n  - {problem}" for problem in self.problems)
        return f"{len(self.problems)} problems:{listed}"
