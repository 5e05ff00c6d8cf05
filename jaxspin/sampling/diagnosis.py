"""Whether independent chains agree, and the intervals that rest on them.

Every chain is cut in half. Chains have mixed if the halves differ no more than halves that each hold some
ten independent draws would, and if the second halves have not drifted away from the first.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._base import stats
from .._base.stats import Interval

LEAST_DRAWS = 4  # two in each half
R_HAT_LIMIT = 1.05
FALSE_ALARMS = 1e-4  # the chance that a test fails chains at that limit, however many quantities it covers
_ROUNDING = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class Summary:
    """What the tests and intervals need to know of some quantities, which lie along the last axes."""

    means: np.ndarray  # [chain, ...]
    half_means: np.ndarray  # [chain, half, ...]
    half_deviations: np.ndarray  # [chain, half, ...]
    least: np.ndarray  # over all chains and draws
    most: np.ndarray
    draws: int  # of each chain

    @classmethod
    def of(cls, chains: Iterable[np.ndarray]) -> "Summary":
        """From each chain's values, a row for each draw. Only one chain is held at a time."""
        rows = []
        for values in chains:
            least = values.min(axis=0).astype(float)
            most = values.max(axis=0).astype(float)
            scale = _scale(least, most)
            excess = values / scale - least / scale  # sums of the values themselves would round more
            halves = _halves(excess)
            mean = least + excess.mean(axis=0) * scale
            half_means = least + halves.mean(axis=1) * scale
            rows.append((mean, half_means, halves.std(axis=1, ddof=1) * scale, least, most))
        means, half_means, half_deviations, least, most = map(np.array, zip(*rows, strict=True))
        return cls(means, half_means, half_deviations, least.min(axis=0), most.max(axis=0), len(values))

    @classmethod
    def of_spins(cls, states: np.ndarray) -> "Summary":
        """Of whether each spin is up, in states as [chain, draw, spin]. Counting is faster than `of`."""
        draws = states.shape[1]
        length = draws // 2
        ups = np.array([_halves(chain > 0).sum(axis=1, dtype=np.int32) for chain in states])
        shares = ups / length
        means = (ups.sum(axis=1) + draws % 2 * (states[:, 0] > 0)) / draws
        deviations = np.sqrt(shares * (1 - shares) * length / (length - 1))
        return cls(means, shares, deviations, np.floor(means.min(axis=0)), np.ceil(means.max(axis=0)), draws)

    @classmethod
    def of_overlaps(cls, states: np.ndarray) -> "Summary":
        """Of the overlap of pairs of chains, and its magnitude: they show order too faint in one spin."""
        pairs = zip(states[::2], states[1::2], strict=False)
        overlaps = (2 * (one == other).sum(axis=1, dtype=np.int32) - one.shape[1] for one, other in pairs)
        return cls.of(np.column_stack([overlap, np.abs(overlap)]) for overlap in overlaps)

    def split_r_hat(self) -> np.ndarray:
        """Gelman and Rubin's R-hat over the halves of the chains: near 1 once all agree with each other."""
        between, within = self._variances()
        length = self.draws // 2
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(between > _ROUNDING**2, np.sqrt(1 - 1 / length + between / within), 1.0)

    def unmixed(self, r_hat_limit: float = R_HAT_LIMIT) -> np.ndarray:
        """For each quantity, whether its R-hat is significantly above the limit, or its mean drifts."""
        from scipy.special import fdtri, stdtrit  # slow to import

        chains = len(self.means)
        length = self.draws // 2
        chance = FALSE_ALARMS / max(1, self.least.size)
        between, within = self._variances()
        correlated = _correlated_draws(length, r_hat_limit)

        # A few visits to a rare value are far from normal. Counting three more keeps them from any alarm.
        scale = _scale(self.least, self.most)
        span = self.most / scale - self.least / scale
        within = within + 3 * correlated * span**2 / (2 * chains * length) + length * _ROUNDING**2

        # Fisher's F test of the variance between halves against that within them.
        freedom = 2 * chains * (length - 1) / correlated
        critical = 1 / fdtri(freedom, 2 * chains - 1, chance)
        apart = length * between > critical * correlated * within
        if chains == 1:
            return apart

        # Student's t test of each chain's change from its first half to its second.
        changes = self.half_means[:, 1] / scale - self.half_means[:, 0] / scale
        variance = np.maximum(changes.var(axis=0, ddof=1), 2 * within / length)
        drifting = chains * changes.mean(axis=0) ** 2 > stdtrit(chains - 1, chance / 2) ** 2 * variance
        return apart | drifting

    def interval(self, unseen_step: np.ndarray | float) -> Interval:
        """The mean of each quantity, with a 95% interval from the means of whole chains.

        Student's interval is too short on the side where rare events lie. That side is taken from the score
        interval of a variance that grows with the mean, which for counts is Wilson's. Where the chains do
        not differ at all, it allows for a change of `unseen_step` that was too rare to be seen.
        """
        from scipy.special import ndtri  # slow to import

        chains = len(self.means)
        scale = _scale(self.least, self.most)
        excess = self.means / scale - self.least / scale
        estimate, _, high = stats.mean(excess)
        margin = np.asarray(high - estimate)
        alike = margin <= _ROUNDING / math.sqrt(chains)

        offsets = excess - estimate
        event = (offsets**3).sum(axis=0) / np.where(alike, 1, (offsets**2).sum(axis=0))
        shift = ndtri(stats.TAIL) ** 2 * event / (2 * chains)
        longer = np.abs(shift) + np.hypot(shift, margin)

        independent = chains * self.draws / _correlated_draws(self.draws // 2, R_HAT_LIMIT)
        unseen = stats.proportion(0, int(independent)).high * np.maximum(unseen_step, self.most - self.least)
        unseen = np.maximum(unseen, _ROUNDING * np.abs(self.most))
        below = np.where(alike, unseen, np.where(shift < 0, longer, margin) * scale)
        above = np.where(alike, unseen, np.where(shift > 0, longer, margin) * scale)
        estimate = self.least + estimate * scale
        return Interval(estimate, estimate - below, estimate + above)

    def _variances(self) -> tuple[np.ndarray, np.ndarray]:
        """Between the means of the halves, and within a half, in units of the largest magnitude."""
        scale = _scale(self.least, self.most)
        between = (self.half_means / scale - self.least / scale).var(axis=(0, 1), ddof=1)
        within = ((self.half_deviations / scale) ** 2).mean(axis=(0, 1))
        return between, within


def _correlated_draws(length: int, r_hat: float) -> float:
    """How many successive draws are worth one independent draw, if halves of this length have this R-hat."""
    return 1 + length * (r_hat**2 - 1)


def _halves(values: np.ndarray) -> np.ndarray:
    """A chain as [half, draw, ...]. Of an odd number of draws the first is left out."""
    return values[len(values) % 2 :].reshape(2, len(values) // 2, *values.shape[1:])


def _scale(least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """A power of two near the largest magnitude. Dividing by it keeps squares finite, and rounds nothing."""
    return np.ldexp(0.5, np.frexp(np.maximum(np.abs(least), np.abs(most)))[1])
