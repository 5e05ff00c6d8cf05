"""What a run returns."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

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


class Trace(NamedTuple):
    """The course of a run, sampled after every sweep or every update. The closing descent is not in it."""

    energy: np.ndarray  # E, a row for each replica
    temperature: np.ndarray  # of the last update before each sample
    updates: np.ndarray  # made before each sample


class Goal(NamedTuple):
    """The value that a replica must reach, and where that value came from."""

    target: int | float
    basis: Basis
    state: np.ndarray | None = None  # of that value, with which other states compare exactly

    @classmethod
    def given(cls, target: float) -> "Goal":
        """A number from the user."""
        return cls(checks.value(target, "target"), "given")

    @classmethod
    def at(cls, problem: Problem, state: np.ndarray, basis: Basis) -> "Goal":
        """The value of a state."""
        return cls(problem.value(state).item(), basis, state)


class Scored(NamedTuple):
    """One state for each replica, with its value and whether it meets the problem's constraints."""

    states: np.ndarray
    values: np.ndarray
    valid: np.ndarray

    @classmethod
    def of(cls, problem: Problem, spins: np.ndarray) -> "Scored":
        """Score rows whose positive entries are spin +1. A QUBO's states become 0/1."""
        bits, count = pack(spins), len(spins)
        states = (spins > 0).view(np.int8) if problem.binary else spins
        return cls(states, problem.values_of_bits(bits)[:count], problem.valid_of_bits(bits)[:count])

    def part(self, rows: slice | np.ndarray) -> "Scored":
        """Some of the rows."""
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
    """A distinct final state."""

    solution: Any
    value: Any
    replicas: int  # that ended in it


@dataclass(frozen=True, repr=False, eq=False)
class Result(Reportable):
    """The best answer, where each replica ended, and what is needed to run it all again.

    Statistics count only replicas that ran their whole schedule. Printing a result gives its report.
    """

    problem: Problem
    final: Scored
    visited: Scored | None  # each replica's best visited state, with `keep_best`
    best_state: np.ndarray
    repaired: bool  # no replica was valid, so `best` comes from a repair
    trace: Trace | None
    settings: dict[str, Any]  # `anneal(problem, **settings)` gives the same result
    schedule: Schedule | None  # as it ran; None if the run stopped before it was found
    loop: str
    timings: dict[str, float]  # seconds of wall time: "pilot", "setup" (with compilation), "run" and "total"
    stopped: (
        str | None
    )  # "time limit" or "interrupt" if the run ended early; a search also "target" or "optimum"
    version: str = __version__
    method: str | None = None  # by which `solve` found `best`

    @cached_property
    def best(self) -> Any:
        """The best valid value, in the problem's units."""
        return self.problem.value(self.best_state).item()

    @property
    def solution(self) -> Any:
        """The state of that value: a dict if the problem has labels, otherwise an array."""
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
        """The same in the form of `solution`."""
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
        """E of each row of `states`."""
        return self._energies(self.states)

    @property
    def replicas(self) -> int:
        """How many replicas ran their whole schedule."""
        return len(self.values)

    @property
    def seed(self) -> int:
        """As given, or as drawn."""
        return self.settings["seed"]

    @property
    def rule(self) -> str:
        """As given, or as the pilot chose."""
        return self.settings["rule"]

    @property
    def backend(self) -> str:
        """The engine that ran."""
        return self.settings["backend"]

    @property
    def problem_hash(self) -> str:
        """Tells whether a problem is the one that ran."""
        return self.problem.fingerprint

    @property
    def mean(self) -> float:
        """The mean value of the valid replicas; NaN if there are none."""
        values = self.values[self.valid].astype(float)
        scale = 2.0 ** np.frexp(np.abs(values).max(initial=0))[1]  # keeps the sum finite
        return float((values / scale).mean() * scale) if len(values) else np.nan

    def quantiles(self, shares: Any = (0, 0.25, 0.5, 0.75, 1)) -> np.ndarray:
        """Quantiles of the valid replicas' values. Each is a value that occurred."""
        values = self.values[self.valid]
        return np.quantile(values if len(values) else [np.nan], shares, method="inverted_cdf")

    def histogram(self, bins: int = 30) -> tuple[np.ndarray, np.ndarray]:
        """(counts, edges) of the valid replicas' values, as from `np.histogram`."""
        return stats.histogram(self.values[self.valid], checks.whole(bins, "bins", 1))

    def distinct(self, limit: int | None = None) -> list[Solution]:
        """The different valid final states, best first. Swapping the two sides of a cut makes no new one."""
        states, values, first, counts = self._distinct()
        ranking = np.lexsort((first, -counts, -values[first] if self.problem.maximize else values[first]))
        return [
            Solution(self._labelled(states[first[k]]), values[first[k]].item(), int(counts[k]))
            for k in ranking[:limit]
        ]

    def goal(self, target: float | None = None) -> Goal:
        """What a replica must reach: the target, or else the proven optimum, or else the best found."""
        if target is not None:
            return Goal.given(target)
        if (optimal := self.optimal_state) is not None:
            return Goal.at(self.problem, optimal, "proven")
        return Goal.at(self.problem, self.best_state, "best-found")

    def failure_rate(self, target: Any = None, *, visited: bool = False) -> FailureRate:
        """The share of replicas that ended invalid, or worse than `target`.

        Without a target, the proven optimum serves if one can be computed quickly, and otherwise the best
        value found. With `visited`, a replica fails only if its best visited state does.
        """
        scored = self.visited if visited else self.final
        if scored is None:
            raise ValueError("the best visited states were not kept: run with keep_best=True")
        goal = self.goal(target)
        rate = FailureRate.of(scored.misses(self.problem, goal), goal.target, goal.basis)
        # A search that stopped on success chose its own sample, so no binomial interval holds.
        return replace(rate, low=np.nan, high=np.nan) if self.stopped in ("target", "optimum") else rate

    def time_to_solution(self, target: Any = None) -> Interval:
        """Seconds to reach the target of `failure_rate` with 99% certainty, at this run's pace."""
        return self.failure_rate(target).time_to_solution(self.timings["run"] / max(self.replicas, 1))

    def report(self, target: Any = None) -> str:
        """A few lines for people."""
        return aligned(self._report_lines(target))

    def to_dict(self, target: Any = None) -> dict[str, Any]:
        """The same, with the solution and the settings, in types that JSON holds."""
        return report.as_dict(self, target)

    def plot(self, path: Any = None, target: Any = None) -> Any:
        """A Matplotlib figure of the histogram, and of the trace if taken; saved to `path` if given."""
        from .plots import plot  # slow to import

        return plot(self, path, target)

    def save(self, path: Any) -> None:
        """Write the whole result, with its problem, to a file that `js.load` and `jaxspin report` open."""
        facts = {field.name: getattr(self, field.name) for field in fields(self)}
        facts |= {name: facts[name] and facts[name]._asdict() for name in _RECORDS}
        facts["proof"] = vars(self.problem).get("optimal_state")  # planted, or found at some cost
        storage.write(path, "result", facts | {"problem": storage.described(self.problem)})

    def save_solution(self, path: Destination) -> None:
        """Write the best solution as CSV: a row for each spin, under its label or its position from 1."""
        write_csv(path, self.problem.tabulate(self.best_state))

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Result":
        """The result that `save` wrote, for `load`. Facts that this version does not know are left out."""
        facts = storage.decoded(facts, arrays)
        facts |= {name: facts[name] and record(**facts[name]) for name, record in _RECORDS.items()}
        facts["problem"] = storage.rebuilt(facts["problem"])
        if facts.get("proof") is not None:
            facts["problem"].optimal_state = facts["problem"].spins(facts["proof"], "the proof")
        return cls(**{field.name: facts[field.name] for field in fields(cls) if field.name in facts})

    def to_pandas(self) -> Any:
        """A row for each replica: its spins, under their labels, then `value`, `energy` and `valid`.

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

    def to_sampleset(self) -> Any:
        """dimod's `SampleSet`, a row for each replica, with E as `energy`, and `value` and `is_feasible`."""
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

    def _report_lines(self, target: Any = None) -> dict[str, str]:
        return report.as_lines(self, target)

    def __repr__(self) -> str:
        return f"<Result: best {self.problem.quantity} {self.best} from {self.replicas:,} replicas>"

    @property
    def _answers(self) -> Scored:
        """The rows to hand on. A search's answer may be no replica's, so it goes last."""
        if self.method is None:
            return self.final
        found = self.best_state, self.best, True
        return Scored(*(np.concatenate([rows, [row]]) for rows, row in zip(self.final, found, strict=True)))

    def _distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The valid answers' states and values, then the first row and the count of each different one."""
        states, values, valid = self._answers
        states, values = states[valid], values[valid]
        return states, values, *stats.distinct_rows(states == (states[:, :1] if self.problem.mirrored else 1))

    def _energies(self, states: np.ndarray) -> np.ndarray:
        return evaluate(self.problem.network.energy_of_bits, states)

    @property
    def _columns(self) -> list[Any]:
        return list(self.problem.labels or range(self.problem.size))

    def _labelled(self, state: np.ndarray) -> Any:
        labels = self.problem.labels
        return state if labels is None else dict(zip(labels, state.tolist(), strict=True))
