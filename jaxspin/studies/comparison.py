"""`compare`: does one run fail less often than another, and does it reach the target sooner?"""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import __version__
from .._base import stats
from .._base.output import Destination
from .._base.stats import FailureRate, Interval
from .._base.text import counted, duration, finite, percent_interval
from ..constrained import Model
from ..model import convert
from ..problems import Bisection, Problem
from ..results.face import Reportable
from ..results.result import Goal, Result, Scored
from . import two_rates, wording
from .exact_result import ExactResult
from .two_rates import Rate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Run = Result | ExactResult
_UNKNOWN = Interval(math.nan, math.nan, math.nan)
_CLOCK_FACTOR = 1.25  # by which the times of two equal runs may differ
_CLOCK_SECONDS = 0.005  # and what a short run may lose besides


@dataclass(frozen=True)
class Side:
    """One of two compared runs, measured against their common target."""

    name: str
    method: str
    failure_rate: Interval
    failures: int | None  # None if the rate is exact, as are the next two
    replicas: int | None
    seed: int | None
    time_to_solution: Interval  # seconds


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Reportable):
    """How two runs on one problem differ. Printing it gives its report.

    Examples:
        >>> import jaxspin as js
        >>> problem = js.Partition(range(1, 17))
        >>> short, long = (js.anneal(problem, sweeps=sweeps, seed=sweeps) for sweeps in (0, 100))
        >>> js.compare(short, long).better
        'B'
    """

    problem: Problem
    goal: Goal
    a: Side
    b: Side
    difference: Interval  # the failure rate of `a` less that of `b`
    p_value: float  # of the hypothesis that the two are equal
    time_ratio: Interval  # the time to solution of `a` over that of `b`
    update_ratio: Interval  # the same in updates, which no machine or load changes
    clock_doubt: float  # the factor by which the clock alone may have moved `time_ratio`
    test: str  # which gave the p-value
    pairs: int | None  # the replicas that were compared one to one, if the runs share a seed

    @property
    def better(self) -> str | None:
        """The name of the run that fails less often, if the test shows that at the 5% level."""
        if self.p_value >= 2 * stats.TAIL:
            return None
        return (self.a if self.difference.estimate < 0 else self.b).name

    @property
    def faster(self) -> str | None:
        """The name of the run that succeeds sooner, if neither chance nor the clock explains that."""
        if self.time_ratio.high * self.clock_doubt < 1:
            return self.a.name
        return self.b.name if self.time_ratio.low > self.clock_doubt else None

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each run: its counts, failure rate and time to solution, with their intervals."""
        import pandas as pd  # slow to import

        rows = [
            {name: getattr(side, name) for name in ("name", "method", "seed", "replicas", "failures")}
            | wording.columns("failure_rate", side.failure_rate)
            | wording.columns("time_to_solution", side.time_to_solution)
            for side in (self.a, self.b)
        ]
        return pd.DataFrame(rows)

    def to_pandas(self) -> "pd.DataFrame":
        """The same as `table`."""
        return self.table

    def to_dict(self) -> dict[str, Any]:
        """The facts of the report, in types that JSON holds."""
        facts = {
            "difference": self.difference._asdict(),
            "p_value": self.p_value,
            "time_ratio": self.time_ratio._asdict(),
            "update_ratio": self.update_ratio._asdict(),
            "better": self.better,
            "faster": self.faster,
            "test": self.test,
            "pairs": self.pairs,
            "target": self.goal.target,
            "basis": self.goal.basis,
            "problem": wording.problem_facts(self.problem),
            "version": __version__,
        }
        for key, side in ("a", self.a), ("b", self.b):
            intervals = {name: getattr(side, name)._asdict() for name in ("failure_rate", "time_to_solution")}
            facts[key] = asdict(side) | intervals
        return finite(facts)

    def plot(self, path: Destination | None = None) -> "Figure":
        """The two failure rates, their difference and the two times; saved to `path` if given."""
        from .plots import plot_comparison  # slow to import

        return plot_comparison(self, path)

    def __repr__(self) -> str:
        return f"<Comparison: difference {self.difference.estimate:+.4g}, p = {self.p_value:.2g}>"

    def _report_lines(self) -> dict[str, str]:
        lines = wording.problem_lines(self.problem)
        lines["Target"] = wording.goal(self.goal)
        if self.goal.basis == "best-found":
            lines["Target"] += ", which is not proven optimal"
        for letter, side in ("A", self.a), ("B", self.b):
            lines[letter] = side.method if side.name == letter else f"{side.name}: {side.method}"
            lines[f"{letter} fails"] = (
                f"{side.failure_rate.estimate:.8g} exactly"
                if side.replicas is None
                else f"{percent_interval(*side.failure_rate)} of {counted(side.replicas, 'replica')}"
            )
        estimate, low, high = (f"{100 * share:+.3g}" for share in self.difference)
        lines["A less B"] = f"{estimate} percentage points" + (
            f" (95% interval {low} to {high})" if low != high else ""
        )
        smallest = "p < 1e-300" if self.p_value < 1e-300 else f"p = {self.p_value:.2g}"
        lines["Test"] = self.test if self.test == "none" else f"{smallest}, by {self.test}"
        if self.pairs is not None:
            lines["Test"] += f" on {counted(self.pairs, 'pair')} of replicas, since the runs share a seed"
        verdict = f"{self.better} fails less often" if self.better else "no clear difference in failures"
        if not math.isnan(self.time_ratio.low):
            lines |= self._time_lines()
            verdict += (
                f"; {self.faster} reaches the target sooner" if self.faster else "; neither is clearly faster"
            )
        if not math.isnan(self.update_ratio.estimate):
            lines["A over B, in updates"] = _ratio(self.update_ratio)
        return lines | {"Verdict": verdict}

    def _time_lines(self) -> dict[str, str]:
        times = [
            duration(time.estimate) if math.isfinite(time.estimate) else f"more than {duration(time.low)}"
            for time in (self.a.time_to_solution, self.b.time_to_solution)
        ]
        return {
            "Time to solution": f"A {times[0]}, B {times[1]}",
            "A over B, in time": _ratio(self.time_ratio),
        }


def compare(
    a: Run, b: Run, target: float | None = None, *, names: tuple[str, str] = ("A", "B")
) -> Comparison:
    """Compare the failure rates and the times to solution of two runs on one problem.

    Runs with different seeds are independent, and get Fisher's exact test. Runs with one seed share their
    initial states and random numbers, so their replicas are compared in pairs, by McNemar's exact test.

    Args:
        a, b: results of `anneal`, or of `exact`. Bisections may differ in their penalty.
        target: what a replica must reach. By default the proven optimum, or else the best that either found.
        names: what the report and the figure call the two.

    Returns:
        A `Comparison`, with the `difference` of the failure rates (a less b), its `p_value`, and the
        `time_ratio` and `update_ratio` to solution (a over b). Intervals are at 95%, and hold the sampling
        error but not the noise of the clock.

    Examples:
        >>> import jaxspin as js
        >>> problem = js.Partition(range(1, 17))
        >>> descent = js.anneal(problem, rule="hopfield", seed=1)
        >>> compare(descent, js.anneal(problem, seed=2)).difference.low > 0
        True
    """
    _check_comparable(a, b)
    if isinstance(names, str) or len(names) != 2 or names[0] == names[1]:
        raise ValueError(f"names must be two different texts, not {names!r}")
    goal = _common_goal(a, b, target)
    first, first_missed = _side(a, str(names[0]), goal)
    second, second_missed = _side(b, str(names[1]), goal)
    rates = _rate(first), _rate(second)
    difference = two_rates.difference(*rates)
    pairs = None
    clock_doubt = math.nan
    pace_ratio = math.nan
    if isinstance(a, Result) and isinstance(b, Result):
        if a.seed == b.seed:
            pairs = min(a.replicas, b.replicas)
            only_first = int((first_missed[:pairs] > second_missed[:pairs]).sum())
            only_second = int((first_missed[:pairs] < second_missed[:pairs]).sum())
            difference = two_rates.paired_difference(only_first, only_second, pairs)
            test = "McNemar's exact test"
            p_value = two_rates.binomial_test(only_first, only_first + only_second, 0.5)
        else:
            test = "Fisher's exact test"
            p_value = two_rates.fisher_test(first_missed.sum(), a.replicas, second_missed.sum(), b.replicas)
        pace_ratio = _pace(a) / _pace(b)
        clock_doubt = _CLOCK_FACTOR * (1 + _CLOCK_SECONDS / min(a.timings["run"], b.timings["run"]))
    elif isinstance(a, Result) or isinstance(b, Result):
        missed, known = (first_missed, rates[1]) if isinstance(a, Result) else (second_missed, rates[0])
        test = "the exact binomial test"
        p_value = two_rates.binomial_test(missed.sum(), len(missed), known.estimate)
    else:
        test = "none"
        p_value = float(math.isclose(rates[0].estimate, rates[1].estimate, rel_tol=1e-10))
    repeats = two_rates.repeats_ratio(*rates, independent=pairs is None)
    length_ratio = _updates(a) / _updates(b) if _updates(a) and _updates(b) else math.nan
    return Comparison(
        problem=a.problem,
        goal=goal,
        a=first,
        b=second,
        difference=difference,
        p_value=p_value,
        time_ratio=Interval(*(ratio * pace_ratio for ratio in repeats)),
        update_ratio=Interval(*(ratio * length_ratio for ratio in repeats)),
        clock_doubt=clock_doubt,
        test=test,
        pairs=pairs,
    )


def _ratio(ratio: Interval) -> str:
    if math.isnan(ratio.estimate):
        return "unknown, since neither reached the target"
    limits = f" (95% interval {ratio.low:.3g} to {ratio.high:.3g})"
    return f"{ratio.estimate:.3g}" + (limits if ratio.low != ratio.high else "")


def _check_comparable(a: Run, b: Run) -> None:
    """Refuse runs that are no fair samples, or that did not face the same problem."""
    for name, run in ("a", a), ("b", b):
        if not isinstance(run, Run):
            raise TypeError(f"{name} must be a result of anneal or exact, not {type(run).__name__}")
        if isinstance(run, Result) and (run.method is not None or run.stopped in ("target", "optimum")):
            raise ValueError(
                f"{name} comes from a search, which chose its own replicas: compare runs of anneal"
            )
        if run.stopped if isinstance(run, ExactResult) else not run.replicas:
            raise ValueError(f"{name} was stopped before it had a failure rate")
    if not _same_problem(a.problem, b.problem):
        raise ValueError(
            f"the runs are of different problems, {a.problem!r} and {b.problem!r} with the hashes "
            f"{a.problem.fingerprint[:8]} and {b.problem.fingerprint[:8]}"
        )
    if _held(a) != _held(b):
        raise ValueError("the runs are of different problems: they clamp different spins, or to other values")


def _same_problem(one: Problem, other: Problem) -> bool:
    """A bisection's penalty is part of the method, and its slack part of the problem."""
    if isinstance(one, Bisection) and isinstance(other, Bisection):
        return (
            np.array_equal(one.weights, other.weights)
            and np.array_equal(one.slack, other.slack)
            and not (one.network.terms.pairs != other.network.terms.pairs).nnz
        )
    return one.fingerprint == other.fingerprint


def _held(run: Run) -> tuple[list[int], set[bytes]]:
    """The positions of the clamped spins, and the sets of values at which they were held."""
    problem = run.problem
    positions = np.sort(convert.positions(run.settings["clamp"] or (), "clamp", problem.labels, problem.size))
    values = run.states[:, positions] if len(positions) else run.states[:1, :0]
    return positions.tolist(), {row.tobytes() for row in values}


def _common_goal(a: Run, b: Run, target: float | None) -> Goal:
    """The target, or an optimum that either run has proven, or the better of their best states."""
    if target is not None:
        return Goal.given(target)
    goals = [run.optimal if isinstance(run, ExactResult) else run.goal() for run in (a, b)]
    states = np.array([goal.state for goal in goals if goal.state is not None])
    if not len(states):
        raise ValueError("neither run found a feasible state, so there is nothing to reach: give a target")
    problem = a.problem
    best = (
        problem.compare.leader(states)
        if isinstance(problem, Model)
        else Scored.of(problem, states).best_state(problem)
    )
    return Goal.at(problem, best, "proven" if any(goal.basis == "proven" for goal in goals) else "best-found")


def _side(run: Run, name: str, goal: Goal) -> tuple[Side, np.ndarray]:
    """A run's figures, and whether each of its rows missed the goal."""
    method = wording.method(run.settings)
    if isinstance(run.problem, Bisection):
        method += f", penalty {run.problem.penalty:.4g}"
    if isinstance(run, ExactResult):
        missed = run.every.misses(run.problem, goal)
        known = min(1.0, float(run.probabilities[missed].sum()))
        return Side(name, method, Interval(known, known, known), None, None, None, _UNKNOWN), missed
    missed = run.final.misses(run.problem, goal)
    rate = FailureRate.of(missed, goal.target, goal.basis)
    share = stats.proportion(rate.failures, rate.replicas)
    return Side(
        name, method, share, rate.failures, rate.replicas, run.seed, rate.time_to_solution(_pace(run))
    ), missed


def _rate(side: Side) -> Rate:
    if side.failures is None or side.replicas is None:
        return Rate.known(side.failure_rate.estimate)
    return Rate.counted(side.failures, side.replicas)


def _updates(run: Run) -> int:
    """The length of each replica's run, without a closing descent."""
    settings = run.settings
    return settings["updates"] or (settings["sweeps"] or 0) * (
        run.problem.size - len(settings["clamp"] or ())
    )


def _pace(run: Result) -> float:
    """Seconds for each replica."""
    return float(run.timings["run"] / run.replicas)
