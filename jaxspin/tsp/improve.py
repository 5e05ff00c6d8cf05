"""What can be done after the network: repairing a state into a tour, and polishing a tour."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._base.jit import inline, kernel
from .instance import Tsp

_LONGEST_SEGMENT = 3  # that Or-opt moves
_MENDING_MOVES = 200  # for each city, before `mend` gives up


def repair(tsp: Tsp, outputs: np.ndarray) -> np.ndarray:
    """The tour that keeps the most activation of V[city, position], led round any missing roads."""
    return mend(tsp, linear_sum_assignment(outputs.T, maximize=True)[1])


def mend(tsp: Tsp, tour: np.ndarray) -> np.ndarray:
    """The tour after moves that take missing roads out of it. That is a hard problem, so some may remain."""
    if tsp.on_roads(tour):
        return tour
    tour = np.array(tour, np.int64)
    luck = np.random.default_rng(tour).random((_MENDING_MOVES * tsp.size, 3))
    _close_gaps(np.ascontiguousarray(tsp.distances), tsp.symmetric, tour, luck)
    return tour


def nearest_neighbour_tour(tsp: Tsp) -> np.ndarray:
    """From the first city, always on to the nearest that is left."""
    tour = [0]
    left = np.arange(1, tsp.size)
    while len(left):
        tour.append(left[tsp.distances[tour[-1], left].argmin()])
        left = left[left != tour[-1]]
    return np.array(tour)


def polish(distances: np.ndarray, tours: np.ndarray, late: Callable[[], bool] = lambda: False) -> np.ndarray:
    """Each valid tour after 2-opt and Or-opt moves, until none shortens it or it is too `late`."""
    tours = np.array(tours, np.int64, order="C")
    d = np.array(distances, float, order="C")
    for tour in tours:
        # A move must gain more than rounding could. Turning the tour lets moves cross its ends.
        calm = 0
        while calm <= _LONGEST_SEGMENT and not late():
            least = 2.0**-48 * d[tour, np.roll(tour, -1)].sum()
            calm = 0 if _two_opt(d, tour, least) | _or_opt(d, tour, least) else calm + 1
            tour[:] = np.roll(tour, -1)
    return tours


def compile_polish() -> None:
    """Have the machine code of `polish` ready before it is needed."""
    polish(np.zeros((1, 1)), np.zeros((1, 1), int))


@inline
def _reverse(tour: np.ndarray, first: int, last: int) -> None:
    for k in range((last - first + 1) // 2):
        tour[first + k], tour[last - k] = tour[last - k], tour[first + k]


@inline
def _exchange(tour: np.ndarray, first: int, middle: int) -> None:
    """Let tour[first:middle] and tour[middle:] change places."""
    _reverse(tour, first, middle - 1)
    _reverse(tour, middle, len(tour) - 1)
    _reverse(tour, first, len(tour) - 1)


@inline
def _gap(d: np.ndarray, city: int, following: int) -> int:
    return 1 if d[city, following] == np.inf else 0


@kernel
def _close_gaps(d: np.ndarray, symmetric: bool, tour: np.ndarray, luck: np.ndarray) -> None:
    """A random walk that seldom adds a gap: a missing road within the tour. Each row of `luck` is one move.

    A move turns the tour so that it ends at a gap, and takes some road from that end to tour[i]. It joins
    the rest up by exchanging tour[i:j] and tour[j:], or by a reversal (Pósa 1976) if roads run both ways.
    """
    n = len(tour)
    for move in range(len(luck)):
        if symmetric and move % 2:  # work on the other end of the gap
            _reverse(tour, 0, n - 1)
        at = int(luck[move, 0] * n)
        for _ in range(n):
            if _gap(d, tour[at - 1], tour[at]):
                break
            at = (at + 1) % n
        else:
            return
        _exchange(tour, 0, at)
        start = tour[0]
        end = tour[n - 1]

        choices = 0
        for k in range(1, n - 1):
            choices += 1 - _gap(d, end, tour[k])
        passed_over = int(luck[move, 1] * choices)
        for i in range(1, n - 1):
            passed_over -= 1 - _gap(d, end, tour[i])
            if passed_over < 0:
                break
        else:  # no road leads on from this end: move the gap
            _exchange(tour, 1, n - 1)
            continue

        # Of the ways to join up, take one that adds the fewest gaps. The reversal counts as j = 0.
        best = 0
        fewest = _gap(d, tour[i + 1], start) - _gap(d, tour[i], tour[i + 1]) if symmetric else 3
        offset = int(luck[move, 2] * n)
        for k in range(n - 1 - i):
            j = i + 1 + (k + offset) % (n - 1 - i)
            added = _gap(d, tour[i - 1], tour[j]) + _gap(d, tour[j - 1], start)
            added -= _gap(d, tour[i - 1], tour[i]) + _gap(d, tour[j - 1], tour[j])
            if added < fewest:
                best = j
                fewest = added
        if fewest > 1 and move % n:  # the gap at the end goes, so one new gap costs nothing
            continue
        if best:
            _exchange(tour, i, best)
        else:
            _reverse(tour, i + 1, n - 1)


@kernel
def _two_opt(d: np.ndarray, tour: np.ndarray, least: float) -> bool:
    """One pass of reversing tour[i..j]. `turning` is what the reversed edges add in an asymmetric matrix."""
    n = len(tour)
    improved = False
    for i in range(1, n):
        turning = 0.0
        for j in range(i + 1, n):
            before = tour[i - 1]
            first = tour[i]
            last = tour[j]
            after = tour[(j + 1) % n]
            turning += d[last, tour[j - 1]] - d[tour[j - 1], last]
            if d[before, last] + d[first, after] + turning < d[before, first] + d[last, after] - least:
                _reverse(tour, i, j)
                improved = True
                break
    return improved


@kernel
def _or_opt(d: np.ndarray, tour: np.ndarray, least: float) -> bool:
    """One pass of moving a short tour[i..j], either way round, to just after tour[k]."""
    n = len(tour)
    improved = False
    for i in range(1, n):
        for j in range(i, min(i + _LONGEST_SEGMENT, n)):
            before = tour[i - 1]
            first = tour[i]
            last = tour[j]
            after = tour[(j + 1) % n]
            saved = d[before, first] + d[last, after] - d[before, after]
            turning = 0.0
            for k in range(i, j):
                turning += d[tour[k + 1], tour[k]] - d[tour[k], tour[k + 1]]
            for k in range(n):
                if i - 1 <= k <= j:
                    continue
                left = tour[k]
                right = tour[(k + 1) % n]
                onward = d[left, first] + d[last, right]
                back = d[left, last] + d[first, right] + turning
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
