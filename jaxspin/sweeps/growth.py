"""What `scaling` returns: medians over instances, their bootstrap intervals, and the laws fitted to them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from .. import __version__
from .._base import checks, stats
from .._base.output import Destination
from .._base.stats import Interval
from .._base.text import counted, duration, finite, shortened
from ..results.face import Reportable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COSTS = ("seconds", "sweeps")
LAWS = {"exponential": "exp({} x size)", "power": "size ^ {}"}
COLUMNS = ("size", "instances", "sweeps", "edge", "median", "low", "high", "unproven", "doubtful")
_RESAMPLES = 2000
_FEWEST_INSTANCES = 6  # of fewer, not even the least and the greatest enclose the median in 95% of cases
_FEWEST_HITS = 5  # a best value that fewer replicas reached may well not be the optimum


class GrowthLaw(NamedTuple):
    """A fit of ln(median time) = intercept + slope x, where x is the size or its logarithm."""

    slope: Interval
    intercept: float
    sizes: np.ndarray  # that entered it


@dataclass(frozen=True, repr=False, eq=False)
class Scaling(Reportable):
    """How the time to solution grows with size. Printing it gives its report.

    Attributes:
        runs: the table of the sweep, with a row for each instance, size and length.
        sweeps: the lengths that were tried.
        cost: the unit of time, "seconds" or "sweeps".
        replicas: in each run.
        seed: as given, as drawn, or that of the file that was resumed.
        stopped: "time limit" or "interrupt", if some runs are missing.

    Examples:
        >>> import jaxspin as js
        >>> js.scaling(js.generators.sherrington_kirkpatrick, [8, 16], sweeps=[3, 30], instances=3)
        <Scaling: 2 sizes, 12 runs>
    """

    runs: pd.DataFrame
    sweeps: tuple[int, ...]
    cost: str
    replicas: int
    seed: int
    stopped: str | None

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each size.

        `median` is the median time to solution at the best length, `sweeps`, with the interval `low` to
        `high`. `edge` is "shortest" or "longest" if that length is, of those tried. Of the `instances`, some
        may be `unproven`, with the best value found as their target, and `doubtful` if few replicas found it.
        """
        return pd.DataFrame(list(map(self._row, self._times)), columns=COLUMNS)

    @property
    def medians(self) -> pd.DataFrame:
        """The median time to solution for each size (row) and each length (column)."""
        medians = [np.median(times, axis=0) for times in self._times.values()]
        return pd.DataFrame(medians, pd.Index(self._times, name="size"), pd.Index(self.sweeps, name="sweeps"))

    @property
    def exponent(self) -> Interval:
        """The b of time ∝ exp(b x size), with its 95% bootstrap interval."""
        return self.fit("exponential").slope

    def fit(self, law: str = "exponential") -> GrowthLaw:
        """Fit an "exponential" or a "power" law to the logarithms of the finite medians."""
        law = checks.choice(law, "law", LAWS)
        solved = self.table[np.isfinite(self.table["median"].astype(float))]
        sizes = solved["size"].to_numpy()
        if len(sizes) < 2:
            return GrowthLaw(Interval(math.nan, math.nan, math.nan), math.nan, sizes)
        x = sizes if law == "exponential" else np.log(sizes)
        weights = (x - x.mean()) / np.square(x - x.mean()).sum()
        logs = np.log(solved["median"].to_numpy())
        slope = float(weights @ logs)
        with np.errstate(invalid="ignore"):  # a resample can have an infinite median
            slopes = (weights[:, None] * np.log([self._resampled[size] for size in sizes])).sum(axis=0)
        bounds = _bounds(slopes) if solved.instances.min() >= _FEWEST_INSTANCES else (-math.inf, math.inf)
        return GrowthLaw(Interval(slope, *bounds), float(logs.mean() - slope * x.mean()), sizes)

    def to_dict(self) -> dict[str, Any]:
        """The table and the fits, in types that JSON holds."""
        return {
            "table": list(map(finite, self.table.to_dict("records"))),
            "exponent": finite(self.exponent._asdict()),
            "power": finite(self.fit("power").slope._asdict()),
            "cost": self.cost,
            "sweeps": list(self.sweeps),
            "replicas": self.replicas,
            "seed": self.seed,
            "stopped": self.stopped,
            "version": __version__,
        }

    def to_pandas(self) -> pd.DataFrame:
        """A copy of `table`."""
        return self.table.copy()

    def plot(self, path: Destination | None = None, law: str = "exponential") -> "Figure":
        """The medians against size with the fitted law, and against length; saved to `path` if given."""
        from .growth_plot import plot  # slow to import

        return plot(self, path, checks.choice(law, "law", LAWS))

    @cached_property
    def _times(self) -> dict[int, np.ndarray]:
        """For each size, the time to solution [instance, length] of the instances that ran every length."""
        runs = self.runs.iloc[: len(self.runs) - len(self.runs) % len(self.sweeps)]
        times = {}
        for size, part in runs.groupby("size"):
            one_run = part.sweeps if self.cost == "sweeps" else part.seconds / part.replicas
            needed = one_run * part.failure_rate.map(stats.runs_to_solution)
            times[int(size)] = needed.to_numpy(float).reshape(-1, len(self.sweeps))
        return times

    @cached_property
    def _resampled(self) -> dict[int, np.ndarray]:
        """For each size, the median of each resample of its instances, at that resample's own best length."""
        rng = np.random.default_rng(self.seed)
        medians = {}
        for size, times in self._times.items():
            chosen = rng.integers(len(times), size=(_RESAMPLES, len(times)))
            medians[size] = np.min([np.median(column[chosen], axis=1) for column in times.T], axis=0)
        return medians

    def _row(self, size: int) -> tuple[object, ...]:
        """The cells of a size's row in `table`."""
        times = self._times[size]
        medians = np.median(times, axis=0)
        best = int(medians.argmin() if np.isfinite(medians).any() else len(medians) - 1)
        edge = {0: "shortest", len(medians) - 1: "longest"}.get(best, "")
        bounds = _bounds(self._resampled[size]) if len(times) >= _FEWEST_INSTANCES else (0, math.inf)
        runs = self.runs[self.runs["size"] == size].iloc[: times.size]
        unproven = runs[runs.basis != "proven"]
        hits = (unproven.replicas - unproven.failures).groupby(unproven.instance).sum()
        doubtful = int((hits < _FEWEST_HITS).sum())
        return size, len(times), self.sweeps[best], edge, medians[best], *bounds, len(hits), doubtful

    def _time(self, value: float) -> str:
        """A time to solution, for people."""
        if math.isinf(value):
            return "infinity"
        return duration(value) if self.cost == "seconds" else f"{value:,.0f} sweeps"

    def _report_lines(self) -> dict[str, str]:
        table = self.table
        runs = f"{counted(len(self.runs), 'run')} x {counted(self.replicas, 'replica')}"
        lines = {"Scaling": f"median time to solution, from {runs}, seed {self.seed}"}
        if self.stopped:
            lines["Stopped early"] = f"{self.stopped}: only the finished instances count"
        for row in table.itertuples():
            interval = f"95% interval {self._time(row.low)} to {self._time(row.high)}"
            interval = interval if row.instances >= _FEWEST_INSTANCES else "too few for an interval"
            text = f"{self._time(row.median)} over {counted(row.instances, 'instance')} ({interval})"
            unsolved = "not solved in half of the instances at any length, and left out of the fits"
            solved = f"{text}, in runs of {counted(row.sweeps, 'sweep')}"
            lines[f"Size {row.size:,}"] = solved if math.isfinite(row.median) else unsolved
        for law, formula in LAWS.items():
            slope, low, high = self.fit(law).slope
            fitted = f"{formula.format(f'{slope:.3g}')} (95% interval {low:.3g} to {high:.3g})"
            lines[f"Fit, {law}"] = "none: it needs two solved sizes" if math.isnan(slope) else fitted
        for edge, remedy in ("shortest", "fewer"), ("longest", "more"):
            if sizes := table["size"][table.edge == edge].tolist():
                lines[f"Edge, {edge}"] = (
                    f"the best length is the {edge} tried at size {shortened(sizes)}, so the time may be "
                    f"too high and the fits biased: try {remedy} sweeps"
                )
        if table.unproven.sum():
            lines["Unproven"] = (
                f"{counted(int(table.unproven.sum()), 'instance')} had the best value found as the target, "
                "which may flatter the times"
            )
        if table.doubtful.sum():
            lines["Doubtful"] = f"in {table.doubtful.sum():,} of them, under {_FEWEST_HITS} replicas found it"
        return lines

    def __repr__(self) -> str:
        return f"<Scaling: {counted(len(self.table), 'size')}, {counted(len(self.runs), 'run')}>"


def _bounds(resampled: np.ndarray) -> tuple[float, float]:
    """The ends of the 95% percentile interval. A value that is undefined counts against both."""
    undefined = np.isnan(resampled)
    low = np.quantile(np.where(undefined, -np.inf, resampled), stats.TAIL, method="lower")
    high = np.quantile(np.where(undefined, np.inf, resampled), 1 - stats.TAIL, method="higher")
    return float(low), float(high)
