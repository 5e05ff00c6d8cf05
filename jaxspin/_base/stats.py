"""Statistics of independent trials, whatever produced them: estimates with 95% intervals, and histograms."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .text import percent, percent_interval

Basis = Literal["proven", "given", "best-found"]
TAIL = 0.025  # on each side of a 95% interval
CERTAINTY = 0.99  # of a time to solution


class Interval(NamedTuple):
    """An estimate with its 95% confidence interval. It unpacks like a tuple.

    Attributes:
        estimate: The measured value.
        low: The lower end of the interval.
        high: The upper end of the interval.

    Examples:
        >>> estimate, low, high = Interval(0.25, 0.2, 0.3)
        >>> low
        0.2
    """

    estimate: float
    low: float
    high: float


def proportion(count: int, trials: int, tail: float = TAIL) -> Interval:
    """The share count / trials with Clopper and Pearson's exact interval. No trials give NaN in [0, 1]."""
    from scipy.special import betaincinv  # slow to import

    low = betaincinv(count, trials - count + 1, tail) if count else 0
    high = betaincinv(count + 1, trials - count, 1 - tail) if count < trials else 1
    return Interval(count / trials if trials else math.nan, float(low), float(high))


def median(values: np.ndarray) -> Interval:
    """The median of independent values, between two of them. Fewer than six give infinite limits."""
    from scipy.special import bdtr  # slow to import

    beyond = int((bdtr(np.arange(len(values)), len(values), 0.5) <= TAIL).sum())
    ordered = np.concatenate([[-np.inf], np.sort(values), [np.inf]])
    centre = float(np.median(values)) if len(values) else math.nan
    return Interval(centre, float(ordered[beyond]), float(ordered[-1 - beyond]))


def mean(values: np.ndarray) -> Interval:
    """The mean of two or more independent values, with Student's interval. Rows of values give arrays."""
    from scipy.special import stdtrit  # slow to import

    largest = np.abs(values).max(axis=0)
    scale = np.where(largest > 0, largest, 1.0)  # keeps the squares finite
    centre = (values / scale).mean(axis=0)
    error = (values / scale).std(axis=0, ddof=1) / math.sqrt(len(values))
    margin = stdtrit(len(values) - 1, 1 - TAIL) * error
    bounds = [x * scale for x in (centre, centre - margin, centre + margin)]
    return Interval(*(bounds if values.ndim > 1 else map(float, bounds)))


@dataclass(frozen=True)
class FailureRate:
    """The share of replicas that missed a target, with its exact 95% interval.

    `Result.failure_rate` returns one. Against the "best-found" value the estimate is only a lower bound,
    because better solutions may exist, and so `high` is 1.

    Attributes:
        estimate: `failures / replicas`, or NaN if no replica finished.
        low: The lower end of the interval. Both ends are NaN for a search that stopped on success.
        high: The upper end of the interval.
        target: The value that a replica had to reach.
        basis: Where the target came from: "proven" (the optimum), "given" or "best-found".
        failures: How many replicas missed the target, or ended invalid.
        replicas: How many replicas were counted.

    Examples:
        >>> print(FailureRate.of(np.arange(100) < 10, target=0, basis="proven"))
        10.0% (95% interval 4.9% to 17.6%) against the proven optimum, 0

    References:
        C. J. Clopper and E. S. Pearson, "The use of confidence or fiducial limits illustrated in the case of
        the binomial", Biometrika 26, 404 (1934).
    """

    estimate: float
    low: float
    high: float
    target: Any
    basis: Basis
    failures: int
    replicas: int

    @classmethod
    def of(cls, failed: np.ndarray, target: float | None, basis: Basis) -> "FailureRate":
        """Count the failures among independent trials.

        Args:
            failed: One boolean for each replica.
            target: The value that a replica had to reach.
            basis: Where that value came from.

        Returns:
            The failure rate, with its interval.
        """
        failures = int(failed.sum())
        estimate, low, high = proportion(failures, len(failed))
        return cls(
            estimate, low, 1.0 if basis == "best-found" else high, target, basis, failures, len(failed)
        )

    def time_to_solution(self, seconds_a_replica: float) -> Interval:
        """Estimate the time until some replica reaches the target, with 99% certainty.

        That is `t * ln(0.01) / ln(f)`, and at least t, for the failure rate f.

        Args:
            seconds_a_replica: t, the time that one replica takes.

        Returns:
            Seconds, with a 95% interval. The estimate is infinite if no replica succeeded.
        """
        if math.isnan(self.low):
            return Interval(math.nan, math.nan, math.nan)
        runs = map(runs_to_solution, proportion(self.failures, self.replicas))
        return Interval(*(count if math.isinf(count) else count * seconds_a_replica for count in runs))

    def __str__(self) -> str:
        if not self.replicas:
            return "unknown, since no replica finished"
        if self.basis == "best-found" and math.isnan(self.target):
            return f"{percent(self.estimate)} (nothing feasible was found)"
        if self.basis == "best-found":
            caution = f"a lower bound: the best found, {self.target}, is not proven optimal"
            return f"{'at least ' * (self.estimate < 1)}{percent(self.estimate)} ({caution})"
        against = "the proven optimum" if self.basis == "proven" else "the given target"
        if math.isnan(self.low):
            return f"{self.failures:,} of {self.replicas:,} replicas missed {against}, {self.target}"
        return f"{percent_interval(self.estimate, self.low, self.high)} against {against}, {self.target}"


def runs_to_solution(failure_rate: float) -> float:
    """How many independent runs it takes for one to succeed with 99% certainty: at least one."""
    if math.isnan(failure_rate) or failure_rate == 1:
        return math.inf
    return math.log(1 - CERTAINTY) / math.log(max(failure_rate, 1 - CERTAINTY))


def misses(values: np.ndarray, target: float, maximize: bool, tolerance: float) -> np.ndarray:
    """Whether each value is worse than the target. Integers compare exactly, reals within `tolerance`."""
    if values.dtype.kind == "i":
        return values < math.ceil(target) if maximize else values > math.floor(target)
    return values < float(target) - tolerance if maximize else values > float(target) + tolerance


def histogram(values: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """(counts, edges) in at most `bins` equal bins, each closed on the left.

    Integers get integer edges and a width that suits their spacing, so that no bin is empty by construction.
    """
    if not len(values):
        return np.zeros(0, int), np.zeros(1, values.dtype)
    low = values.min().item()
    high = values.max().item()
    if values.dtype.kind == "i":
        offsets = (values - low).astype(np.uint64)
        spacing = int(np.gcd.reduce(offsets)) or 1
        width = spacing * ((high - low) // spacing // bins + 1)
        counts = np.bincount((offsets // width).astype(int))
        return counts, np.array([low + width * k for k in range(len(counts) + 1)])
    if high - low <= 1e-12 * abs(high):
        return np.array([len(values)]), np.array([low, np.nextafter(high, np.inf)])
    return np.histogram(values, bins)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each distinct row of a boolean matrix, where it first occurs and how often."""
    packed = np.pad(np.packbits(rows, axis=1), [(0, 0), (0, 1)])  # the spare byte serves rows of no columns
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    return first, counts
