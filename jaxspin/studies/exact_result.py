"""What `exact` returns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import __version__
from .._base.output import Destination
from .._base.stats import Basis
from .._base.text import aligned, counted, duration, finite
from ..model.schedule import Schedule
from ..problems import Problem
from ..results.face import Reportable
from ..results.result import Goal, Scored
from . import wording

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_LISTED_VALUES = 100  # in `to_dict`


class Moment(NamedTuple):
    """The distribution at one time: a row of `ExactResult.table`."""

    updates: int
    sweeps: float
    temperature: float  # of the last update; NaN before the first, and 0 after the closing descent
    success: float  # the probability of a state that reaches the target
    failure: float  # that of the others, summed apart so that a tiny one keeps its digits
    mean: float  # of the value, over valid states


class ExactRate(float):
    """A failure rate that has no sampling error: a float, with the fields of a `FailureRate`.

    Examples:
        >>> rate = ExactRate(0.25, target=0, basis="proven")
        >>> 1 - rate, rate.low, rate.high
        (0.75, 0.25, 0.25)
    """

    target: float
    basis: Basis

    def __new__(cls, rate: float, target: float = math.nan, basis: Basis = "given") -> "ExactRate":
        self = super().__new__(cls, rate)
        self.target = target
        self.basis = basis
        return self

    @property
    def estimate(self) -> float:
        """The rate, as a plain float. Both ends of its interval equal it."""
        return float(self)

    low = estimate
    high = estimate


@dataclass(frozen=True, repr=False, eq=False)
class ExactResult(Reportable):
    """The probability of every final state of an anneal, and its course. Printing it gives its report.

    Examples:
        >>> import jaxspin as js
        >>> chain = js.exact(js.Partition([1, 2, 3]), sweeps=0)
        >>> chain.distribution().probability.tolist()
        [0.25, 0.25, 0.25, 0.25]
    """

    problem: Problem
    every: Scored  # all states that the clamps allow
    probabilities: np.ndarray  # of ending in each of `states`; NaN if the run was stopped
    optimal: Goal
    goal: Goal  # what counts as success in the table
    moments: tuple[Moment, ...]
    settings: dict[str, Any]  # `anneal(problem, **settings)` samples this distribution
    schedule: Schedule | None  # as it ran; None if the run stopped before it was found
    seconds: float
    stopped: str | None  # "time limit" or "interrupt" if the run ended early

    @property
    def states(self) -> np.ndarray:
        """Every state, as ±1 or as 0/1 for a QUBO. In row k, free spin i is up where bit i of k is set."""
        return self.every.states

    @property
    def values(self) -> np.ndarray:
        """The value of each row of `states`."""
        return self.every.values

    @property
    def optimum(self) -> int | float:
        """The best value of any valid state."""
        return self.optimal.target

    @property
    def mean(self) -> float:
        """The expected final value, given that the final state is valid."""
        return math.nan if self.stopped else self.moments[-1].mean

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each recorded moment: updates, sweeps, temperature, success, failure and mean."""
        import pandas as pd  # slow to import

        return pd.DataFrame(self.moments)

    def failure_rate(self, target: float | None = None) -> ExactRate:
        """The probability of ending invalid or worse than `target`: by default the call's, or the optimum."""
        goal = self._goal(target)
        return ExactRate(self._failure_and_success(goal)[0], goal.target, goal.basis)

    def success_rate(self, target: float | None = None) -> float:
        """One minus `failure_rate`, with all its digits however small it is."""
        return self._failure_and_success(self._goal(target))[1]

    def distribution(self) -> "pd.DataFrame":
        """A row for each valid value, best first: `value`, `probability` and the number of `states`."""
        import pandas as pd  # slow to import

        return pd.DataFrame(self._distribution())

    def to_pandas(self) -> "pd.DataFrame":
        """A copy of `table`."""
        return self.table.copy()

    def report(self, target: float | None = None) -> str:
        """A few lines for people."""
        return aligned(self._report_lines(target))

    def to_dict(self, target: float | None = None) -> dict[str, Any]:
        """The report, the table and the best hundred rows of `distribution`, in types that JSON holds."""
        rate = self.failure_rate(target)
        fields = "estimate", "low", "high", "target", "basis"
        facts = {
            "failure_rate": {name: getattr(rate, name) for name in fields},
            "success_rate": self.success_rate(target),
            "optimum": self.optimum,
            "mean": self.mean,
            "table": [finite(moment._asdict()) for moment in self.moments],
            "distribution": {
                name: list(map(finite, column[:_LISTED_VALUES].tolist()))
                for name, column in self._distribution().items()
            },
            "stopped": self.stopped,
            "problem": wording.problem_facts(self.problem),
            "settings": wording.settings_facts(self.settings),
            "seconds": self.seconds,
            "version": __version__,
        }
        return finite(facts)

    def plot(self, path: Destination | None = None) -> "Figure":
        """The probability of failure over time, beside that of each final value; saved to `path` if given."""
        from .plots import plot_exact  # slow to import

        return plot_exact(self, path)

    def __repr__(self) -> str:
        return f"<ExactResult: failure rate {self.failure_rate():.6g} over {len(self.values):,} states>"

    def _goal(self, target: float | None) -> Goal:
        return self.goal if target is None else Goal.given(target)

    def _failure_and_success(self, goal: Goal) -> tuple[float, float]:
        if self.stopped:
            return math.nan, math.nan
        missed = self.every.misses(self.problem, goal)
        failure = float(self.probabilities[missed].sum())
        success = float(self.probabilities[~missed].sum())
        return failure / (failure + success), success / (failure + success)

    def _distribution(self) -> dict[str, np.ndarray]:
        valid = self.every.valid
        values, levels, counts = np.unique(self.values[valid], return_inverse=True, return_counts=True)
        columns = {
            "value": values,
            "probability": np.bincount(levels, self.probabilities[valid]),
            "states": counts,
        }
        return {name: column[:: -1 if self.problem.maximize else 1] for name, column in columns.items()}

    def _report_lines(self, target: float | None = None) -> dict[str, str]:
        lines = wording.problem_lines(self.problem)
        optimal_states = int((~self.every.misses(self.problem, self.optimal)).sum())
        lines["Optimum"] = f"{self.optimum}, in {optimal_states:,} of {counted(len(self.values), 'state')}"
        if self.stopped:
            lines["Stopped early"] = f"{self.stopped}, after {counted(self.moments[-1].updates, 'update')}"
        else:
            goal = self._goal(target)
            failure, success = self._failure_and_success(goal)
            lines["Failure rate"] = f"{failure:.8g} exactly, against {wording.goal(goal)}"
            lines["Success rate"] = f"{success:.8g}"
            if invalid := self.probabilities[~self.every.valid].sum():
                lines["Invalid"] = f"{invalid:.8g}, counted as failure"
            if not math.isnan(self.mean):
                lines["Final values"] = f"mean {self.mean:.8g}"
        lines["Run"] = wording.method(self.settings)
        lines["Time"] = duration(self.seconds)
        return lines
