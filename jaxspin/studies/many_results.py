"""What `anneal_many` returns."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import __version__
from .._base import stats
from .._base.output import Destination
from .._base.stats import Interval
from .._base.text import counted, duration, finite, percent, percent_interval, plain_label, shortened
from ..constrained import Model
from ..problems import Problem
from ..results.face import Reportable
from ..results.result import Result, Scored
from . import wording

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_LISTED_PROBLEMS = 20  # up to so many, each has a line in the report
_COLUMNS = (
    *("problem", "size", "replicas", "best", "mean", "target", "basis"),
    *("failure_rate", "failure_low", "failure_high"),
    *("seconds", "time_to_solution", "time_to_solution_low", "time_to_solution_high"),
)


class Share(NamedTuple):
    """One problem's part in a run, in which `members` problems lay side by side."""

    run: Result
    place: int
    members: int
    timings: dict[str, float]  # its part of the call's wall time

    def result(self, problem: Problem) -> Result:
        """The problem's own spins of that run, scored."""
        if self.members == 1:
            return replace(self.run, timings=self.timings)
        first = self.place * problem.size
        final = Scored.of(problem, self.run.states[:, first : first + problem.size].copy())
        best_state = final.best_state(problem)
        return replace(self.run, problem=problem, final=final, best_state=best_state, timings=self.timings)


@dataclass(frozen=True, repr=False, eq=False)
class ManyResults(Reportable):
    """A `Result` for each problem, by its name, its position or itself. Printing gives a summary.

    A loop over it gives the results in order. A problem that an early stop left without a finished replica
    has no result, and no row in the table.

    Examples:
        >>> import jaxspin as js
        >>> many = js.anneal_many({"even": js.Partition([1, 2, 3]), "odd": js.Partition([1, 2, 4])})
        >>> many["odd"].best, [result.best for result in many]
        (1, [0, 1])
    """

    names: tuple[Hashable, ...]
    problems: tuple[Problem, ...]
    targets: tuple[float | None, ...]
    shares: tuple[Share | None, ...]
    settings: dict[str, Any]  # `anneal_many(problems, **settings)` gives the same results
    seconds: float  # of wall time
    stopped: str | None  # "time limit" or "interrupt" if the call ended early
    _results: dict[int, Result] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self._finished)

    def __iter__(self) -> Iterator[Result]:
        return map(self._result, self._finished)

    def __getitem__(self, key: Hashable) -> Result:
        if isinstance(key, slice):
            raise TypeError("results are taken one at a time: slice list(many) or many.table instead")
        if key in self._positions:
            return self._result(self._positions[key])
        if not isinstance(key, int | np.integer):
            raise KeyError(f"{key!r} is neither one of the problems, nor the name or the position of one")
        if not -len(self.problems) <= key < len(self.problems):
            raise IndexError(f"there is no position {key} among {counted(len(self.problems), 'problem')}")
        return self._result(int(key) % len(self.problems))

    @property
    def seed(self) -> int:
        """As given, or as drawn."""
        return self.settings["seed"]

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each problem: its best value, failure rate and time to solution, with 95% intervals."""
        import pandas as pd  # slow to import

        table = pd.DataFrame(self._rows, columns=list(_COLUMNS))
        for name in "best", "target":  # among floats, a large integer would lose its last digits
            values = [row[name] for row in self._rows]
            if len(set(map(type, values))) > 1:
                table[name] = pd.Series(values, dtype=object)
        return table

    def median(self, column: str = "time_to_solution") -> Interval:
        """The median over problems of a column of `table`, with a 95% interval for that of their ensemble."""
        return stats.median(np.array([row[column] for row in self._rows], float))

    def to_pandas(self) -> "pd.DataFrame":
        """A copy of `table`."""
        return self.table.copy()

    def to_dict(self) -> dict[str, Any]:
        """The summary, and each row of the table with its solution, in types that JSON holds."""
        rows = [
            finite(row | {"problem": plain_label(row["problem"]), "solution": _solution(result)})
            for row, result in zip(self._rows, self, strict=True)
        ]
        facts = {
            "median_failure_rate": self.median("failure_rate")._asdict(),
            "median_time_to_solution": self.median()._asdict(),
            "table": rows,
            "seed": self.seed,
            "settings": wording.settings_facts(self.settings),
            "stopped": self.stopped,
            "seconds": self.seconds,
            "version": __version__,
        }
        return finite(facts)

    def plot(self, path: Destination | None = None) -> "Figure":
        """The problems' failure rates, and the share of them that a time solves; saved to `path` if given."""
        from .plots import plot_many  # slow to import

        return plot_many(self, path)

    def __repr__(self) -> str:
        return f"<ManyResults: {counted(len(self), 'problem')}>"

    @cached_property
    def _finished(self) -> list[int]:
        return [position for position, share in enumerate(self.shares) if share is not None]

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        keys = self.problems, [getattr(problem, "network", problem) for problem in self.problems], self.names
        return {key: position for listed in keys for position, key in enumerate(listed)}

    def _result(self, position: int) -> Result:
        if position not in self._results:
            share = self.shares[position]
            if share is None:
                raise LookupError(
                    f"problem {self.names[position]!r} has no result: {self.stopped} came first"
                )
            self._results[position] = share.result(self.problems[position])
        return self._results[position]

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        rows = []
        for position, result in zip(self._finished, self, strict=True):
            rate = result.failure_rate(self.targets[position])
            seconds = result.timings["run"]
            cells = (
                *(self.names[position], result.problem.size, result.replicas, result.best, result.mean),
                *(rate.target, rate.basis, rate.estimate, rate.low, rate.high),
                *(seconds, *rate.time_to_solution(seconds / result.replicas)),
            )
            rows.append(dict(zip(_COLUMNS, cells, strict=True)))
        return rows

    def _report_lines(self) -> dict[str, str]:
        kinds = Counter(problem.kind for problem in self.problems)
        sizes = sorted({problem.size for problem in self.problems})
        spins = f"size {sizes[0]:,}" if len(sizes) == 1 else f"sizes {sizes[0]:,} to {sizes[-1]:,}"
        lines = {
            "Problems": ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) + f", of {spins}"
        }
        if self.stopped:
            lines["Stopped early"] = f"{self.stopped}: {len(self):,} of {len(self.problems):,} have a result"
        if self._rows:
            lines |= self._summary_lines()
        rules = (
            " or ".join(sorted({share.run.rule for share in self.shares if share})) or self.settings["rule"]
        )
        method = wording.method(self.settings | {"rule": rules})
        lines["Run"] = f"{counted(self.settings['replicas'], 'replica')} x {method}, seed {self.seed}"
        return lines | {"Time": duration(self.seconds)}

    def _summary_lines(self) -> dict[str, str]:
        bases = Counter(row["basis"] for row in self._rows)
        lines = {
            "Targets": ", ".join(f"{wording.GOALS[basis]} of {count:,}" for basis, count in bases.items())
        }
        if bases["best-found"]:
            lines["Targets"] += "; against the best found, a rate and a time are only lower bounds"
        if missed := [row["problem"] for row in self._rows if row["failure_rate"] == 1]:
            lines["Never reached"] = f"in {counted(len(missed), 'problem')}: {shortened(missed)}"
        if len(self._rows) <= _LISTED_PROBLEMS:
            for number, (row, result) in enumerate(zip(self._rows, self, strict=True), 1):
                rate_of_one = result.failure_rate(row["target"] if row["basis"] == "given" else None)
                lines[f"  {number}"] = f"{row['problem']}: best {row['best']}, fails {rate_of_one}"
        rates = [row["failure_rate"] for row in self._rows]
        rate = self.median("failure_rate")
        time = self.median()
        has_interval = math.isfinite(rate.low)
        lines["Failure rate"] = (
            f"median {percent_interval(*rate) if has_interval else percent(rate.estimate)}, "
            f"from {percent(min(rates))} to {percent(max(rates))}"
        )
        estimate, low, high = (duration(each) if math.isfinite(each) else "infinity" for each in time)
        lines["Time to solution"] = f"median {estimate}" + f" (95% interval {low} to {high})" * has_interval
        return lines


def _solution(result: Result) -> list[object] | None:
    """The best state as the result's own `to_dict` gives it, without the cost of all the rest."""
    if isinstance(result.problem, Model):
        return result.to_dict()["solution"]
    return result.best_state.tolist()
