"""Which point of a sweep is best, and whether the data can tell.

The leader of many noisy points is lucky. So a point counts as worse than another only by a one-sided test
whose level is divided by the number of all such comparisons (Bonferroni).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, betaln, stdtr, stdtrit

from .._base import stats

CRITERIA = (
    "failure_rate",
    "valid_share",
    "mean",
)  # which a seed decides, in the order in which they take over
SOONEST = "time_to_solution"
_LEVEL = 0.05  # the most chance that equal points are said to differ
_CLOCK_NOISE = 1.5  # the factor by which the times of equal runs may differ
_ENOUGH = 10  # valid replicas, for a mean that may lead


class Ranking(NamedTuple):
    """What the rows of a sweep say about its best point."""

    winner: int  # its row
    by: str  # the criterion that chose it
    telling: tuple[str, ...]  # the criteria in which some point is clearly worse than the leader
    tied: list[int]  # the other rows that are in no criterion clearly worse than the winner


def rank(table: pd.DataFrame, preferred: str, maximize: bool, one_problem: bool = True) -> Ranking:
    """Rank by the first criterion that tells points apart, from `preferred` on. The others break ties.

    The means of different problems are compared only if that is preferred.
    """
    if preferred == SOONEST and np.isfinite(table[SOONEST]).any():
        return rank_by_time(table)
    order = [name for name in CRITERIA if name == preferred]
    order += [name for name in CRITERIA if name != preferred and (one_problem or name != "mean")]
    means = well_measured_means(table)
    costs = pd.DataFrame(
        {
            "failure_rate": table.failure_rate,
            "valid_share": -table.valid_share,
            "mean": -means if maximize else means,
        }
    )
    level = _LEVEL / (len(CRITERIA) * max(len(table) * (len(table) - 1), 1))

    def worse(criterion: str, row: int) -> np.ndarray:
        return _p_values(table, criterion, row, maximize) < level

    telling = [
        name for name in order if costs[name].notna().any() and worse(name, costs[name].idxmin()).any()
    ]
    order = list(dict.fromkeys([*telling, *order]))
    winner = int(costs.sort_values(order).index[0])
    beaten = np.any([worse(name, winner) for name in order], axis=0)
    tied = [row for row in np.flatnonzero(~beaten).tolist() if row != winner]
    return Ranking(winner, order[0], tuple(telling), tied)


def rank_by_time(table: pd.DataFrame) -> Ranking:
    """Rank by time to solution. A row is clearly slower if even the ends of two wide intervals say so."""
    winner = int(table[SOONEST].idxmin())
    tail = _LEVEL / (2 * len(table))  # so all the intervals hold at once
    failures = table.failures.to_numpy()
    successes = table.replicas.to_numpy() - failures
    lowest = np.where(failures > 0, betaincinv(failures, successes + 1, tail), 0)
    highest = betaincinv(failures[winner] + 1, successes[winner], 1 - tail)
    seconds = table.seconds.to_numpy()
    at_least = seconds * np.vectorize(stats.runs_to_solution)(lowest)
    beaten = at_least > _CLOCK_NOISE * seconds[winner] * stats.runs_to_solution(highest)
    tied = [row for row in np.flatnonzero(~beaten).tolist() if row != winner]
    return Ranking(winner, SOONEST, (SOONEST,) if beaten.any() else (), tied)


def well_measured_means(table: pd.DataFrame) -> pd.Series:
    """The means, with NaN for those of a few valid replicas where other points have more."""
    valid = _valid_counts(table)
    return table["mean"].where(valid >= min(_ENOUGH, valid.max()))


def _valid_counts(table: pd.DataFrame) -> np.ndarray:
    """How many replicas of each row were valid."""
    return (table.valid_share * table.replicas).round().to_numpy(int)


def _p_values(table: pd.DataFrame, criterion: str, leader: int, maximize: bool) -> np.ndarray:
    """For each row, the chance that it would look so much worse than the leader if it were as good."""
    from scipy.stats import hypergeom  # slow to import

    if criterion == "mean":
        return _welch(table, leader, maximize)
    replicas = int(table.replicas.iloc[0])
    bad = table.failures.to_numpy() if criterion == "failure_rate" else replicas - _valid_counts(table)
    counts, places = np.unique(bad, return_inverse=True)
    return hypergeom.sf(counts - 1, 2 * replicas, counts + bad[leader], replicas)[places]  # Fisher's test


def _welch(table: pd.DataFrame, leader: int, maximize: bool) -> np.ndarray:
    """Welch's test, from the table's intervals. NaN where a point has fewer than two valid replicas."""
    counts = _valid_counts(table)
    means = table["mean"].to_numpy(float)
    with np.errstate(all="ignore"):
        errors = (table.mean_high.to_numpy(float) - means) / stdtrit(counts - 1, 1 - stats.TAIL)
        errors = np.maximum(errors, 1e-14 * np.abs(means) + 1e-300)  # rounding is no difference
        error = np.hypot(errors, errors[leader])
        weight = (errors / error) ** 2
        freedom = 1 / (weight**2 / (counts - 1) + (1 - weight) ** 2 / (counts[leader] - 1))
        lead = (means - means[leader]) * (-1 if maximize else 1)
        chance = stdtr(freedom, -lead / error)
    # A few values can be equal by chance. No test beats the odds of one split of the two samples.
    one_split = np.exp(betaln(counts + 1, counts[leader] + 1)) * (counts + counts[leader] + 1)
    return np.maximum(chance, one_split)
