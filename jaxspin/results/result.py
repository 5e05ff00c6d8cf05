"""What `anneal` and `solve` return.

A `Result` keeps the final state of every replica, scored in the problem's own units. The failure rate and
all other statistics are computed from those on request, so the target may be chosen after the run.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import __version__
from .._base import checks, extras, stats
from .._base.bitpack import evaluate, pack
from .._base.output import Destination, write_csv
from .._base.stats import Basis, FailureRate, Interval
from .._base.text import aligned
from ..model.schedule import Schedule
from ..problems import Problem
from . import report, storage
from .face import Reportable

if TYPE_CHECKING:
    import dimod
    import pandas as pd
    from matplotlib.figure import Figure


class Trace(NamedTuple):
    """The energy and temperature during a run, after every sweep or update. The closing descent is left out.

    Attributes:
        energy: E, with a row for each replica and a column for each sample.
        temperature: That of the last update before each sample.
        updates: How many single-spin updates were made before each sample.
    """

    energy: np.ndarray
    temperature: np.ndarray
    updates: np.ndarray


class Goal(NamedTuple):
    """The value that a replica must reach to count as a success.

    Attributes:
        target: The value.
        basis: Where it came from: "proven", "given" or "best-found".
        state: A state of that value, with which other states compare exactly; None for a given number.
    """

    target: int | float
    basis: Basis
    state: np.ndarray | None = None

    @classmethod
    def given(cls, target: float) -> "Goal":
        """The goal of reaching a number that the user gave."""
        return cls(checks.value(target, "target"), "given")

    @classmethod
    def at(cls, problem: Problem, state: np.ndarray, basis: Basis) -> "Goal":
        """The goal of being as good as this state."""
        return cls(problem.value(state).item(), basis, state)


class Scored(NamedTuple):
    """One state for each replica, with its value and whether it meets the problem's constraints."""

    states: np.ndarray
    values: np.ndarray
    valid: np.ndarray

    @classmethod
    def of(cls, problem: Problem, spins: np.ndarray) -> "Scored":
        """Score rows whose positive entries are spin +1. A QUBO's states become 0/1."""
        bits = pack(spins)
        count = len(spins)
        states = (spins > 0).view(np.int8) if problem.binary else spins
        return cls(states, problem.values_of_bits(bits)[:count], problem.valid_of_bits(bits)[:count])

    def part(self, rows: slice | np.ndarray) -> "Scored":
        """The chosen rows alone."""
        return Scored(*(array[rows] for array in self))

    def misses(self, problem: Problem, goal: Goal) -> np.ndarray:
        """Whether each row is invalid, or worse than the goal."""
        if goal.state is None:
            return problem.compare.misses(self.states, self.values, goal.target) | ~self.valid
        return problem.compare.worse_than(self.states, self.values, goal.state, goal.target) | ~self.valid

    def best_state(self, problem: Problem) -> np.ndarray:
        """The best valid state, or else the first."""
        return self.states[self.leader(problem)].copy()

    def leader(self, problem: Problem) -> int:
        """The index of the best valid state, or else 0."""
        valid = np.flatnonzero(self.valid)
        if not len(valid):
            return 0
        rows = valid[problem.compare.contenders(self.values[valid])]
        return int(rows[problem.compare.best(self.states[rows], self.values[rows])])


_RECORDS: dict[str, Any] = {"final": Scored, "visited": Scored, "trace": Trace}


class Solution(NamedTuple):
    """One of the different final states that `Result.distinct` lists.

    Attributes:
        solution: The state: a dict if the problem has labels, otherwise an array.
        value: Its value, in the problem's units.
        replicas: How many replicas ended in it.
    """

    solution: Any
    value: int | float
    replicas: int


@dataclass(frozen=True, repr=False, eq=False)
class Result(Reportable):
    """The outcome of `anneal` or `solve`: the best answer, where each replica ended, and how to run it again.

    Statistics count only replicas that ran their whole schedule. Printing a result gives its report.

    Attributes:
        problem: The problem that was run.
        final: The `states`, `values` and `valid` of the replicas at the end.
        visited: The same for each replica's best visited state, with `keep_best`; otherwise None.
        best_state: The state whose value is `best`, as an array.
        repaired: Whether no replica was valid, so that `best` comes from a repair.
        trace: The energy and temperature during the run, if they were asked for; otherwise None.
        settings: The arguments with which `anneal(problem, **settings)` gives the same replicas.
        schedule: The schedule as it ran, or None if the run stopped before one was found.
        loop: The name of the engine's loop that ran.
        timings: Seconds of wall time, under "pilot", "setup" (with compilation), "run" and "total".
        stopped: "time limit" or "interrupt" if the run ended early, or for a search "target" or "optimum".
        version: The version of jaxspin that made the result.
        method: The method by which `solve` found `best`; None for `anneal`.

    Examples:
        >>> import jaxspin as js
        >>> result = js.anneal(js.Partition([4, 5, 6, 7, 8]), replicas=100, sweeps=50, seed=1)
        >>> result.best, result.states.shape
        (0, (100, 5))
        >>> result.failure_rate().basis
        'proven'
        >>> result.distinct(limit=1)[0].value
        0
    """

    problem: Problem
    final: Scored
    visited: Scored | None
    best_state: np.ndarray
    repaired: bool
    trace: Trace | None
    settings: dict[str, Any]
    schedule: Schedule | None
    loop: str
    timings: dict[str, float]
    stopped: str | None
    version: str = __version__
    method: str | None = None

    @cached_property
    def best(self) -> int | float:
        """The best valid value, in the problem's units."""
        return self.problem.value(self.best_state).item()

    @property
    def solution(self) -> Any:
        """The state whose value is `best`: a dict if the problem has labels, otherwise an array."""
        return self._labelled(self.best_state)

    @property
    def optimal_state(self) -> np.ndarray | None:
        """A state of the proven optimum, whether or not a replica reached it; None without a proof."""
        problem = self.problem
        if self.settings.get("clamp") is not None:
            return None
        if self.best == problem.bound:
            return self.best_state
        if problem.optimal_state is None:
            return None
        both = Scored.of(problem, np.array([self.best_state, problem.optimal_state]))
        return both.best_state(problem)

    @property
    def optimal_solution(self) -> Any:
        """`optimal_state` in the form of `solution`, or None without a proof."""
        return None if self.optimal_state is None else self._labelled(self.optimal_state)

    @property
    def states(self) -> np.ndarray:
        """Where each replica ended: a row of ±1, or of 0/1 for a QUBO, in the order of `problem.labels`."""
        return self.final.states

    @property
    def values(self) -> np.ndarray:
        """The value of each row of `states`."""
        return self.final.values

    @property
    def valid(self) -> np.ndarray:
        """Whether each row of `states` meets the problem's constraints."""
        return self.final.valid

    @cached_property
    def energies(self) -> np.ndarray:
        """The network's energy E of each row of `states`."""
        return self._energies(self.states)

    @property
    def replicas(self) -> int:
        """How many replicas ran their whole schedule."""
        return len(self.values)

    @property
    def seed(self) -> int:
        """The seed that repeats this run, whether it was given or drawn."""
        return self.settings["seed"]

    @property
    def rule(self) -> str:
        """The update rule that ran, whether it was given or chosen automatically."""
        return self.settings["rule"]

    @property
    def backend(self) -> str:
        """The engine that ran."""
        return self.settings["backend"]

    @property
    def problem_hash(self) -> str:
        """The problem's `fingerprint`, by which to tell whether another problem is the one that ran."""
        return self.problem.fingerprint

    @property
    def mean(self) -> float:
        """The mean value of the valid replicas; NaN if there are none."""
        values = self.values[self.valid].astype(float)
        scale = 2.0 ** np.frexp(np.abs(values).max(initial=0))[1]  # keeps the sum finite
        return float((values / scale).mean() * scale) if len(values) else np.nan

    def quantiles(self, shares: float | Sequence[float] | np.ndarray = (0, 0.25, 0.5, 0.75, 1)) -> np.ndarray:
        """Give quantiles of the valid replicas' final values.

        Args:
            shares: Numbers from 0 to 1. By default the extremes, the quartiles and the median.

        Returns:
            For each share, a value that occurred; NaN if no replica is valid.
        """
        values = self.values[self.valid]
        return np.quantile(values if len(values) else [np.nan], shares, method="inverted_cdf")

    def histogram(self, bins: int = 30) -> tuple[np.ndarray, np.ndarray]:
        """Count the valid replicas' final values in bins of equal width.

        Args:
            bins: The most bins to use. Integer values get integer edges, and so perhaps fewer.

        Returns:
            The counts and the edges, as from `np.histogram`.
        """
        return stats.histogram(self.values[self.valid], checks.whole(bins, "bins", 1))

    def distinct(self, limit: int | None = None) -> list[Solution]:
        """List the different valid final states, best first. Swapping the sides of a cut makes no new one.

        Args:
            limit: The most to list. By default, all.

        Returns:
            For each, the `solution`, its `value`, and how many `replicas` ended in it.
        """
        states, values, first, counts = self._distinct()
        ranking = np.lexsort((first, -counts, self.problem.compare.ranks(states[first], values[first])))
        return [
            Solution(self._labelled(states[first[k]]), values[first[k]].item(), int(counts[k]))
            for k in ranking[:limit]
        ]

    def goal(self, target: float | None = None) -> Goal:
        """Say what a replica must reach to count as a success.

        Args:
            target: A value. By default the proven optimum, or without a proof the best value found.

        Returns:
            The value, and where it came from.
        """
        if target is not None:
            return Goal.given(target)
        if (optimal := self.optimal_state) is not None:
            return Goal.at(self.problem, optimal, "proven")
        return Goal.at(self.problem, self.best_state, "best-found")

    def failure_rate(self, target: float | None = None, *, visited: bool = False) -> FailureRate:
        """Measure the share of replicas that ended invalid, or worse than a target.

        Args:
            target: The value to reach. By default the optimum if that can be proven quickly, and otherwise
                the best value found, against which the rate is only a lower bound.
            visited: Whether to judge each replica by its best visited state. This needs `keep_best`.

        Returns:
            The rate, with its exact 95% interval and the target that was used.

        Examples:
            >>> import jaxspin as js
            >>> result = js.anneal(js.Partition([4, 5, 6, 7, 8]), replicas=100, sweeps=50, seed=1)
            >>> result.failure_rate(target=30).failures
            0
        """
        scored = self.visited if visited else self.final
        if scored is None:
            raise ValueError("the best visited states were not kept: run with keep_best=True")
        goal = self.goal(target)
        rate = FailureRate.of(scored.misses(self.problem, goal), goal.target, goal.basis)
        # A search that stopped on success chose its own sample, so no binomial interval holds.
        return replace(rate, low=np.nan, high=np.nan) if self.stopped in ("target", "optimum") else rate

    def time_to_solution(self, target: float | None = None) -> Interval:
        """Estimate the time to reach a target with 99% certainty, by running replicas at this run's pace.

        That is `t * ln(0.01) / ln(f)`, and at least t, for a failure rate f and a time t for each replica.

        Args:
            target: As for `failure_rate`.

        Returns:
            Seconds, with a 95% interval. The estimate is infinite if no replica succeeded.

        References:
            T. F. Rønnow et al., "Defining and detecting quantum speedup", Science 345, 420 (2014).
        """
        return self.failure_rate(target).time_to_solution(self.timings["run"] / max(self.replicas, 1))

    def report(self, target: float | None = None) -> str:
        """Summarise the run in a few lines. `print(result)` shows the same.

        Args:
            target: As for `failure_rate`.

        Returns:
            The text: the best answer, the failure rate, the settings and the time.
        """
        return aligned(self._report_lines(target))

    def to_dict(self, target: float | None = None) -> dict[str, Any]:
        """Give the facts of the report, with the solution and the settings, as `--json` prints them.

        Args:
            target: As for `failure_rate`.

        Returns:
            A dict of types that JSON holds. Numbers that are unknown or infinite are None.
        """
        return report.as_dict(self, target)

    def plot(self, path: Destination | None = None, target: float | None = None) -> "Figure":
        """Draw the histogram of the final values, and beside it the trace if one was taken.

        Where no replica finished, as when `solve` tries every state, it draws the best state.

        Args:
            path: Where to save the figure as well, in the format that the suffix names.
            target: As for `failure_rate`. It is marked with a line.

        Returns:
            The Matplotlib figure.
        """
        from .plots import plot  # slow to import

        return plot(self, path, target)

    def save(self, path: Destination) -> None:
        """Write the whole result, with its problem, to a file that `js.load` and `jaxspin report` open.

        Args:
            path: The file, which is a NumPy `.npz` archive. One that exists is replaced.
        """
        facts = storage.facts_of(self)
        facts |= {name: facts[name] and facts[name]._asdict() for name in _RECORDS}
        facts["proof"] = vars(self.problem).get("optimal_state")  # planted, or found at some cost
        storage.write(path, "result", facts | {"problem": storage.described(self.problem)})

    def save_solution(self, path: Destination) -> None:
        """Write the best solution as CSV: a row for each spin, under its label or its position from 1.

        Args:
            path: The file. One that exists is replaced.
        """
        write_csv(path, self.problem.tabulate(self.best_state))

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Result":
        """Rebuild what `save` wrote, for `js.load`. Facts that this version does not know are left out."""
        facts = storage.decoded(facts, arrays)
        facts |= {name: facts[name] and record(**facts[name]) for name, record in _RECORDS.items()}
        facts["problem"] = storage.rebuilt(facts["problem"])
        if facts.get("proof") is not None:
            facts["problem"].optimal_state = facts["problem"].spins(facts["proof"], "the proof")
        return storage.from_facts(cls, facts)

    def to_pandas(self) -> "pd.DataFrame":
        """Give the final states as a table.

        Returns:
            A row for each replica: its spins, under their labels, then `value`, `energy` and `valid`.
                Where a spin has one of those three names, the later column's name gains an underscore.
        """
        import pandas as pd  # slow to import

        states, values, valid = self._answers
        table = pd.DataFrame(states, columns=pd.Index(self._columns, dtype=object, tupleize_cols=False))
        for name, column in ("value", values), ("energy", self._energies(states)), ("valid", valid):
            while name in table.columns:
                name += "_"
            table[name] = column
        return table.rename_axis("replica")

    def to_sampleset(self) -> "dimod.SampleSet":
        """Give the final states to dimod, which must be installed.

        Returns:
            A `SampleSet` with a row for each replica: E as `energy`, and also `value` and `is_feasible`.
        """
        dimod = extras.imported("dimod")
        states, values, valid = self._answers
        return dimod.SampleSet.from_samples(
            (states, self._columns),
            "BINARY" if self.problem.binary else "SPIN",
            self._energies(states).astype(float),
            {"seed": self.seed},
            sort_labels=False,
            value=values,
            is_feasible=valid,
        )

    def _report_lines(self, target: float | None = None) -> dict[str, str]:
        return report.as_lines(self, target)

    def __repr__(self) -> str:
        return f"<Result: best {self.problem.quantity} {self.best} from {self.replicas:,} replicas>"

    @property
    def _answers(self) -> Scored:
        """The rows for tables: the replicas, and last a search's answer, which may be no replica's."""
        if self.method is None:
            return self.final
        found = self.best_state, self.best, True
        return Scored(*(np.concatenate([rows, [row]]) for rows, row in zip(self.final, found, strict=True)))

    def _distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The valid answers' states and values, then the first row and the count of each different one."""
        states, values, valid = self._answers
        states = states[valid]
        values = values[valid]
        return states, values, *stats.distinct_rows(states == (states[:, :1] if self.problem.mirrored else 1))

    def _energies(self, states: np.ndarray) -> np.ndarray:
        return evaluate(self.problem.network.energy_of_bits, states)

    @property
    def _columns(self) -> list[Any]:
        return list(self.problem.labels or range(self.problem.size))

    def _labelled(self, state: np.ndarray) -> Any:
        """A state as users get it: a dict if the problem has labels, otherwise the array."""
        labels = self.problem.labels
        return state if labels is None else dict(zip(labels, state.tolist(), strict=True))
