"""An integer program, and HiGHS to solve it."""

import math
import time
from itertools import accumulate
from typing import Literal

Row = dict[int, int]
"""Coefficients by variable."""

_SECONDS_FOR_THE_BEST = 2


class Program:
    def __init__(self) -> None:
        self._bounds: list[int] = []
        self._costs: list[int] = []
        self._rows: list[tuple[Row, float, float]] = []

    def variable(self, most: int, cost: int = 0) -> int:
        """A whole number from 0 to `most`."""
        self._bounds.append(most)
        self._costs.append(cost)
        return len(self._bounds) - 1

    def require(self, row: Row, least: float = -math.inf, most: float = math.inf) -> None:
        self._rows.append((row, least, most))

    def solve(self, deadline: float) -> list[int] | Literal["infeasible", "out-of-time"]:
        """A cheap solution if one is found soon, and otherwise any."""
        if any(not row and not least <= 0 <= most for row, least, most in self._rows):
            return "infeasible"
        soon = min(_SECONDS_FOR_THE_BEST, (deadline - time.monotonic()) / 2)
        found = self._run(self._costs, soon)
        if found == "out-of-time":
            return self._run([0] * len(self._costs), deadline - time.monotonic())
        return found

    def _run(self, costs: list[int], seconds: float) -> list[int] | Literal["infeasible", "out-of-time"]:
        if seconds <= 0:
            return "out-of-time"
        import highspy

        model = highspy.HighsLp()
        model.num_col_, model.num_row_ = len(costs), len(self._rows)
        model.col_cost_ = list(map(float, costs))
        model.col_lower_, model.col_upper_ = [0.0] * len(costs), list(map(float, self._bounds))
        model.integrality_ = [highspy.HighsVarType.kInteger] * len(costs)
        rows, model.row_lower_, model.row_upper_ = map(list, zip(*self._rows, strict=True))
        model.a_matrix_.format_ = highspy.MatrixFormat.kRowwise
        model.a_matrix_.start_ = [0, *accumulate(map(len, rows))]
        model.a_matrix_.index_ = [variable for row in rows for variable in row]
        model.a_matrix_.value_ = [coefficient for row in rows for coefficient in row.values()]
        solver = highspy.Highs()  # type: ignore[no-untyped-call]
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("time_limit", float(seconds))
        solver.passModel(model)
        solver.run()
        if solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            return "infeasible"
        if solver.getInfo().primal_solution_status != int(highspy.SolutionStatus.kSolutionStatusFeasible):
            return "out-of-time"
        return [round(value) for value in solver.getSolution().col_value]
