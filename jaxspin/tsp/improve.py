"""What can be done after the network: repairing a state into a tour, and polishing a tour."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._base.jit import inline, kernel

_LONGEST_SEGMENT = 3  # that Or-opt moves


def repair(outputs: np.ndarray) -> np.ndarray:
    """The tour that keeps the most activation of V[city, position]."""
    return linear_sum_assignment(outputs.T, maximize=True)[1]


def polish(distances: np.ndarray, tours: np.ndarray) -> np.ndarray:
    """Each tour after 2-opt and Or-opt moves, until none shortens it."""
    tours, d = np.array(tours, np.int64, order="C"), np.array(distances, float, order="C")
    for tour in tours:
        # A move must gain more than rounding could. Turning the tour lets moves cross its ends.
        calm = 0
        while calm <= _LONGEST_SEGMENT:
            least = 2.0**-48 * d[tour, np.roll(tour, -1)].sum()
            calm = 0 if _two_opt(d, tour, least) | _or_opt(d, tour, least) else calm + 1
            tour[:] = np.roll(tour, -1)
    return tours


@inline
def _reverse(tour: np.ndarray, first: int, last: int) -> None:
    for k in range((last - first + 1) // 2):
        tour[first + k], tour[last - k] = tour[last - k], tour[first + k]


@kernel
def _two_opt(d: np.ndarray, tour: np.ndarray, least: float) -> bool:
    """One pass of reversing tour[i..j]. `turning` is what the reversed edges add in an asymmetric matrix."""
    n, improved = len(tour), False
    for i in range(1, n):
        turning = 0.0
        for j in range(i + 1, n):
            before, first, last, after = tour[i - 1], tour[i], tour[j], tour[(j + 1) % n]
            turning += d[last, tour[j - 1]] - d[tour[j - 1], last]
            if d[before, last] + d[first, after] + turning < d[before, first] + d[last, after] - least:
                _reverse(tour, i, j)
                improved = True
                break
    return improved


@kernel
def _or_opt(d: np.ndarray, tour: np.ndarray, least: float) -> bool:
    """One pass of moving a short tour[i..j], either way round, to just after tour[k]."""
    n, improved = len(tour), False
    for i in range(1, n):
        for j in range(i, min(i + _LONGEST_SEGMENT, n)):
            before, first, last, after = tour[i - 1], tour[i], tour[j], tour[(j + 1) % n]
            saved, turning = d[before, first] + d[last, after] - d[before, after], 0.0
            for k in range(i, j):
                turning += d[tour[k + 1], tour[k]] - d[tour[k], tour[k + 1]]
            for k in range(n):
                if i - 1 <= k <= j:
                    continue
                left, right = tour[k], tour[(k + 1) % n]
                onward, back = d[left, first] + d[last, right], d[left, last] + d[first, right] + turning
                if min(onward, back) - d[left, right] < saved - least:
                    if onward <= back:
                        _reverse(tour, i, j)
                    if k > j:
                        _reverse(tour, j + 1, k)
                        _reverse(tour, i, k)
                    else:
                        _reverse(tour, k + 1, i - 1)
                        _reverse(tour, k + 1, j)
                    improved = True
                    break
    return improved
