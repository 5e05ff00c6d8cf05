"""Which states are best, and which miss a target.

Integer values compare as they are. Floats decide only where they are far apart, and exact arithmetic does the
rest. Two values are equal if the errors of the coefficients could explain their difference.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from .objective import VALUE_ERROR, Objective

_TARGET_SLACK = 4  # a target that was summed in floats has more error than its coefficients
_LAST_DIGITS = 1e-9  # of a target


@dataclass(frozen=True)
class StateComparison:
    """Compares rows of states, each given with its value. Positive entries are spin +1."""

    objective: Objective
    maximize: bool

    def contenders(self, values: np.ndarray) -> np.ndarray:
        """The indices of the values that may be the best."""
        leader = self._costs(values).argmin(0, keepdims=True)
        return leader if values.dtype.kind == "i" else np.flatnonzero(_within(values, values[leader], 0))

    def best(self, states: np.ndarray, values: np.ndarray) -> int:
        """The index of the first best row."""
        rows = self.contenders(values)
        if len(rows) == 1 or self._copies(states[rows], states[rows[0]]).all():
            return int(rows[0])
        return int(rows[self._costs(self.objective.exact(states[rows])[0]).argmin()])

    def ranks(self, states: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Whole numbers that put the rows in order, best first. Only exactly equal values share one."""
        _, places, counts = np.unique(self._costs(values), return_inverse=True, return_counts=True)
        ranks = places * len(values)
        tied = np.flatnonzero(counts[places] > 1)
        if values.dtype.kind == "f" and len(tied):
            ranks[tied] += np.unique(self._costs(self.objective.exact(states[tied])[0]), return_inverse=True)[
                1
            ]
        return ranks

    def better(
        self, states: np.ndarray, values: np.ndarray, others: np.ndarray, theirs: np.ndarray
    ) -> np.ndarray:
        """Whether each row is better, by however little, than the same row of `others`."""
        better = self._costs(values) < self._costs(theirs)
        if values.dtype.kind == "f" and len(close := np.flatnonzero(_within(values, theirs, 0))):
            own, other = (self._costs(self.objective.exact(rows[close])[0]) for rows in (states, others))
            better[close] = own < other
        return better

    def worse_than(
        self, states: np.ndarray, values: np.ndarray, state: np.ndarray, value: float
    ) -> np.ndarray:
        """Whether each row is worse than one state, by more than the errors of the coefficients."""
        worse = self._costs(values) > self._costs(value)
        if values.dtype.kind == "i":
            return worse
        close = np.flatnonzero(_within(values, value, self.objective.tolerance))
        copies = self._copies(states[close], state)
        worse[close[copies]] = False
        close = close[~copies]
        if not len(close):
            return worse
        (integer,), unit = self.objective.exact(state[None])
        gaps = self._gaps(states[close], integer * unit)
        worse[close] = gaps > 0
        doubtful = (gaps > 0) & (gaps <= self.objective.tolerance)
        if doubtful.any():
            worse[close[doubtful]] = gaps[doubtful] > self.objective.uncertainty(
                states[close[doubtful]], state
            )
        return worse

    def misses(self, states: np.ndarray, values: np.ndarray, target: float) -> np.ndarray:
        """Whether each row is worse than a number.

        A target is usually the rounded value of some state. So the row nearest to it reaches it if rounding
        explains the gap, and then so does every row that is as good.
        """
        if values.dtype.kind == "i":
            return values < math.ceil(target) if self.maximize else values > math.floor(target)
        objective = self.objective
        slack = math.ulp(target) / 2 if isinstance(target, float) else 0.0
        if abs(objective.unit) < 1:  # the coefficients are decimals, which the target's sum held as floats
            slack += float(objective.unit) * min(0.5, 2.0**-50 * objective.magnitude)
        missed = self._costs(values) > self._costs(float(target))
        close = np.flatnonzero(_within(values, float(target), slack + _TARGET_SLACK * objective.tolerance))
        if len(close):
            states = states[close]
            values = values[close]
            gaps = self._gaps(states, Fraction(target))
            missed[close] = gaps > 0
            nearest = int(np.abs(gaps).argmin())
            rounding = _TARGET_SLACK * objective.uncertainty(states[[nearest]])[0]
            # Where huge terms cancel, their errors could excuse a gap as large as whole smaller terms.
            negligible = max(_LAST_DIGITS * abs(target), objective.smallest_term / 1000)
            if abs(gaps[nearest]) <= slack + min(rounding, negligible):
                missed[close] &= self.worse_than(states, values, states[nearest], values[nearest])
        return missed

    def _copies(self, states: np.ndarray, state: np.ndarray) -> np.ndarray:
        """Whether each row is this state, or a mirror image of equal value. Neither needs any arithmetic."""
        agree = (states > 0) == (state > 0)
        terms = self.objective.terms
        if terms.form == "binary" or terms.linear.any():
            return agree.all(axis=1)
        return (agree == agree[:, :1]).all(axis=1)

    def _costs(self, values: np.ndarray | float) -> np.ndarray:
        """Values with the sign that makes lower better."""
        return np.negative(values) if self.maximize else np.asarray(values)

    def _gaps(self, states: np.ndarray, goal: Fraction) -> np.ndarray:
        """How much worse each row is than the goal: exact, and then rounded."""
        integers, unit = self.objective.exact(states)
        differences = integers * (unit.numerator * goal.denominator) - goal.numerator * unit.denominator
        return self._costs((differences / (unit.denominator * goal.denominator)).astype(float))


def _within(values: np.ndarray, others: np.ndarray | float, tolerance: float) -> np.ndarray:
    """Whether reported values are so close that their exact ones may differ by no more than `tolerance`."""
    return np.abs(values - others) <= tolerance + 2 * VALUE_ERROR * np.abs(others)
