"""Exact tests and intervals for two failure rates.

The intervals are melded. Clopper and Pearson's limits are quantiles of two beta distributions, a lower and
an upper one. To get the lower limit of a difference, let the first rate follow its lower distribution and
the second its upper one, and take the same quantile of their difference. The interval then excludes zero
when the exact test rejects, and keeps its coverage at rates near 0 and 1.

Fay, Proschan and Brittain, Biometrics 71, 146 (2015); for pairs, Fay and Lumbard, Stat. Med. 40, 1147 (2021).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.stats import CERTAINTY, TAIL, Interval

_POINTS = 500  # stand for a distribution. One of them is its quantile at TAIL.
_SHARES = (np.arange(_POINTS) + 0.5) / _POINTS


class Rate(NamedTuple):
    """An estimate, with equally likely points of the distributions that give its lower and upper limits."""

    estimate: float
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def counted(cls, count: int, trials: int) -> "Rate":
        """The share count / trials. With no trials it may be anything."""
        from scipy.special import betaincinv  # slow to import

        lower = betaincinv(count, trials - count + 1, _SHARES) if count else np.zeros(_POINTS)
        upper = betaincinv(count + 1, trials - count, _SHARES) if count < trials else np.ones(_POINTS)
        return cls(count / trials if trials else 0.5, lower, upper)

    @classmethod
    def known(cls, rate: float) -> "Rate":
        """A rate that has no error."""
        return cls(rate, np.full(_POINTS, rate), np.full(_POINTS, rate))


def difference(first: Rate, second: Rate) -> Interval:
    """The first of two independent rates less the second."""
    return _melded(np.subtract, first, second)


def paired_difference(only_first: int, only_second: int, pairs: int) -> Interval:
    """The same for pairs of trials, from the counts of those in which just one of the two failed."""
    differ = Rate.counted(only_first + only_second, pairs)
    share = Rate.counted(only_first, only_first + only_second)
    lower = 2 * share.lower[:, None] - 1
    upper = 2 * share.upper[:, None] - 1
    return Interval(
        (only_first - only_second) / pairs,
        _quantile(lower * np.where(lower > 0, differ.lower, differ.upper), TAIL),
        _quantile(upper * np.where(upper > 0, differ.upper, differ.lower), 1 - TAIL),
    )


def repeats_ratio(first: Rate, second: Rate, independent: bool) -> Interval:
    """How many times more replicas the first rate needs than the second, to succeed with 99% certainty.

    Rates that may depend on each other get the ratio of their own limits, each with half the tail.
    """
    if independent:
        return _melded(_ratio_of_repeats, first, second)
    low = _ratio_of_repeats(_quantile(first.lower, TAIL / 2), _quantile(second.upper, 1 - TAIL / 2))
    high = _ratio_of_repeats(_quantile(first.upper, 1 - TAIL / 2), _quantile(second.lower, TAIL / 2))
    return Interval(float(_ratio_of_repeats(first.estimate, second.estimate)), float(low), float(high))


def fisher_test(failures: int, trials: int, other_failures: int, other_trials: int) -> float:
    """The p-value of Fisher's exact test that two independent rates are equal: twice the smaller tail."""
    from scipy.stats import hypergeom  # slow to import

    law = trials + other_trials, failures + other_failures, trials
    return _two_sided(hypergeom.cdf(failures, *law), hypergeom.sf(failures - 1, *law))


def binomial_test(count: int, trials: int, rate: float) -> float:
    """The same for a count against a known rate. On pairs that differ, at a half, it is McNemar's test."""
    from scipy.stats import binom  # slow to import

    return _two_sided(binom.cdf(count, trials, rate), binom.sf(count - 1, trials, rate))


def _two_sided(below: float, above: float) -> float:
    return float(min(1, 2 * below, 2 * above))


def _melded(contrast: Callable[..., np.ndarray], first: Rate, second: Rate) -> Interval:
    """The interval of a function that rises with the first rate and falls with the second."""
    return Interval(
        float(contrast(first.estimate, second.estimate)),
        _quantile(contrast(first.lower[:, None], second.upper), TAIL),
        _quantile(contrast(first.upper[:, None], second.lower), 1 - TAIL),
    )


def _quantile(points: np.ndarray, share: float) -> float:
    """The point that leaves no more than this share beyond it, counting its own half as beyond."""
    beyond = math.floor(min(share, 1 - share) * points.size - 0.5 + 1e-6)
    rank = beyond if share < 0.5 else points.size - 1 - beyond
    return float(np.partition(points, rank, axis=None)[rank])


def _ratio_of_repeats(first: np.ndarray | float, second: np.ndarray | float) -> np.ndarray:
    """Infinite if only the first always fails, and NaN if both do."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.abs(np.log(np.maximum(second, 1 - CERTAINTY)) / np.log(np.maximum(first, 1 - CERTAINTY)))
