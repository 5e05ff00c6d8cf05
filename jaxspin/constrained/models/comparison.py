"""Tells better states from worse ones, with the methods that `Result` asks of a problem's `compare`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

Number = int | float


class Scores(NamedTuple):
    """What a problem says about each of several states."""

    values: np.ndarray  # int64 where the problem's numbers are whole
    rounding: np.ndarray  # the most by which each value can be off
    valid: np.ndarray  # whether every hard constraint holds
    misses: np.ndarray  # how far from that, summed in units of each constraint's mean coefficient

    def ranking(self, maximize: bool) -> np.ndarray:
        """Indices from the best feasible state to the worst, and then from the nearest miss on."""
        return np.lexsort((-self.values if maximize else self.values, self.misses, ~self.valid))

    def reach(self, target: Number, maximize: bool, rounding: float = 0) -> np.ndarray:
        """Whether each state is feasible, and at least as good as a target with this rounding of its own."""
        if self.values.dtype.kind == "i" and not math.isnan(target):
            good = self.values >= math.ceil(target) if maximize else self.values <= math.floor(target)
        else:
            shortfall = target - self.values if maximize else self.values - target
            good = shortfall <= self.rounding + rounding
        return good & self.valid


@dataclass(frozen=True)
class ScoreComparison:
    """Whole values compare exactly, and others within the rounding of the terms that are in them."""

    score: Callable[[np.ndarray], Scores]
    maximize: bool

    def misses(
        self, states: np.ndarray, values: np.ndarray, target: Number, rounding: float = 0
    ) -> np.ndarray:
        """Whether each state is worse than the target."""
        zeros = np.zeros(len(values))
        scores = Scores(values, zeros, zeros == 0, zeros) if values.dtype.kind == "i" else self.score(states)
        return ~scores.reach(target, self.maximize, rounding)

    def worse_than(
        self, states: np.ndarray, values: np.ndarray, other: np.ndarray, value: Number
    ) -> np.ndarray:
        """Whether each state is worse than another, which has this value."""
        return self.misses(states, values, np.asarray(value).item(), self.score(other[None]).rounding[0])

    def ranks(self, states: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Numbers that are lower for better states, and equal for equal values."""
        return np.unique(-values if self.maximize else values, return_inverse=True)[1]

    def leader(self, states: np.ndarray) -> np.ndarray:
        """The best feasible state, or else the nearest miss. Of equals, the first."""
        return states[self.score(states).ranking(self.maximize)[0]].copy()
