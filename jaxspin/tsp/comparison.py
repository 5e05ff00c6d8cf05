"""Which tours are too long, whatever the scale of the distances.

Sums of floats decide wherever they can. Close cases are added up again as fractions. Two lengths then count
as equal if they differ by no more than the rounding of the distances that they do not share: 0.1 + 0.2 ties
with 0.3, and a huge distance that every tour pays hides nothing. Whole distances have no rounding.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np

from .instance import Tsp

_LAST_BIT = Fraction(1, 2**52)  # of a float, relative to its size


def shortest(tsp: Tsp, tours: np.ndarray) -> np.ndarray:
    """The shortest of one or more valid tours, with no allowance for rounding."""
    lengths = tsp.lengths(tours)
    least = lengths.min()
    if tsp.sums_are_exact:
        return tours[lengths.argmin()]
    close = np.unique(tours[lengths <= least + tsp.tolerance(least)], axis=0)
    return min(close, key=lambda tour: _total(tsp.legs(tour)))


def longer_than_tour(tsp: Tsp, tours: np.ndarray, rival: np.ndarray) -> np.ndarray:
    """Whether each valid tour is longer than the rival tour."""
    theirs = Counter(tsp.legs(rival))

    def longer(tour: np.ndarray) -> bool:
        ours = Counter(tsp.legs(tour))
        only_ours = list((ours - theirs).elements())
        only_theirs = list((theirs - ours).elements())
        return _total(only_ours) - _total(only_theirs) > _rounding(tsp, only_ours + only_theirs)

    return _above(tsp, tours, tsp.lengths(rival).item(), longer)


def longer_than(tsp: Tsp, tours: np.ndarray, target: float | Fraction) -> np.ndarray:
    """Whether each valid tour is longer than the target. A float may itself be the rounded sum of a tour."""
    rounded = isinstance(target, float) and not tsp.whole

    def longer(tour: np.ndarray) -> bool:
        legs = tsp.legs(tour)
        allowance = _rounding(tsp, legs, summed=True)
        if rounded:
            if tsp.lengths(tour) <= target:
                return False
            allowance += Fraction(math.ulp(target)) / 2
        return _total(legs) - Fraction(target) > allowance

    if tsp.sums_are_exact:
        return tsp.lengths(tours) > min(max(math.floor(target), -1), 2**53)
    return _above(tsp, tours, float(min(max(target, -1), 1e308)), longer)


def _above(tsp: Tsp, tours: np.ndarray, limit: float, longer: Callable[[np.ndarray], bool]) -> np.ndarray:
    """Whether each length is above the limit. `longer` decides those that are too close to tell."""
    lengths = tsp.lengths(tours)
    above = lengths > limit
    if not tsp.sums_are_exact:
        close = np.abs(lengths - limit) <= 4 * tsp.tolerance(limit)
        distinct, places = np.unique(tours[close], axis=0, return_inverse=True)
        above[close] = np.array([longer(tour) for tour in distinct], bool)[places]
    return above


def _total(legs: Iterable[float]) -> Fraction:
    return sum(map(Fraction, legs), Fraction(0))


def _rounding(tsp: Tsp, legs: list[float], summed: bool = False) -> Fraction:
    """How far these distances, or a sum of floats over them, may be from what was meant."""
    if tsp.whole:
        return Fraction(0)
    if tsp.coordinates is not None:  # differences of coordinates lose a few more bits
        return 2 * tsp.size * _LAST_BIT * _total(legs)
    return (tsp.size if summed else 1) * _LAST_BIT * _total(leg for leg in legs if leg % 1)
