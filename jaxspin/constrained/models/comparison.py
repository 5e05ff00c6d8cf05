"""Tells better states from worse ones, with the methods that `Result` asks of a problem's `compare`.

Whole values compare as they are. Floats decide only where they are far apart, and exact sums do the rest.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .exact import floats

Number = int | float

_NEGLIGIBLE = 1e-3  # of the smallest term


class Scores(NamedTuple):
    """What a problem says about each of several states."""

    values: np.ndarray  # int64 where the problem's numbers are whole
    rounding: np.ndarray  # the most by which each value can be off
    valid: np.ndarray  # whether every hard constraint holds
    misses: np.ndarray  # how far from that, summed in units of each constraint's mean coefficient

    def ranking(self, maximize: bool) -> np.ndarray:
        """Indices from the best feasible state to the worst, and then from the nearest miss on."""
        return np.lexsort((-self.values if maximize else self.values, self.misses, ~self.valid))


class ExactValues(NamedTuple):
    """The values of several states, as fractions with one denominator."""

    numerators: np.ndarray  # Python's integers
    denominator: int
    doubts: np.ndarray  # what coefficients that were rounded already leave open about each value
    gap_doubts: np.ndarray  # the same about its difference from the first, in which shared terms cancel


@dataclass(frozen=True)
class ScoreComparison:
    """Two values count as equal only if coefficients that were rounded already could explain the gap."""

    score: Callable[[np.ndarray], Scores]
    exact: Callable[[np.ndarray], ExactValues]
    maximize: bool
    smallest_term: float
    _remembered: dict[bytes, Scores] = field(default_factory=dict, init=False, compare=False)

    def scores(self, states: np.ndarray) -> Scores:
        """Those of `score`. The last for many states are kept, since each view of a result asks again."""
        if len(states) <= 1:
            return self.score(states)
        key = states.dtype.str.encode() + b"%d" % len(states) + hashlib.sha256(states.tobytes()).digest()
        if (scores := self._remembered.get(key)) is None:
            scores = self.score(states)
            self._remembered.clear()
            self._remembered[key] = scores
        return Scores(*map(np.copy, scores))

    def misses(self, states: np.ndarray, values: np.ndarray, target: Number) -> np.ndarray:
        """Whether each state is worse than a number.

        A target is usually the rounded value of some state. So the state nearest to it reaches it if rounding
        explains the gap, and then so does every state that is as good.
        """
        if math.isnan(target):
            return np.ones(len(values), bool)
        if values.dtype.kind == "i":
            return values < math.ceil(target) if self.maximize else values > math.floor(target)
        rounding = self.scores(states).rounding
        missed = self._costs(values) > self._costs(float(target))
        close = np.flatnonzero(np.abs(values - float(target)) <= rounding + math.ulp(target))
        if not len(close):
            return missed
        exact = self._exact(states[close])
        goal = Fraction(target)
        differences = exact.numerators * goal.denominator - goal.numerator * exact.denominator
        gaps = self._costs(floats(differences, exact.denominator * goal.denominator))
        missed[close] = gaps > 0
        nearest = int(np.abs(gaps).argmin())
        slack = exact.doubts[nearest] + min(rounding[close[nearest]], _NEGLIGIBLE * self.smallest_term)
        slack += math.ulp(target) / 2 if isinstance(target, float) else 0
        if abs(gaps[nearest]) <= slack:
            missed[close] &= self._clearly_worse(states[close], states[close[nearest]])
        return missed

    def worse_than(
        self, states: np.ndarray, values: np.ndarray, other: np.ndarray, value: Number
    ) -> np.ndarray:
        """Whether each state is worse than another, which has this value."""
        if values.dtype.kind == "i":
            return self.misses(states, values, np.asarray(value).item())
        worse = self._costs(values) > self._costs(value)
        close = np.abs(values - value) <= self.scores(states).rounding + self.score(other[None]).rounding
        worse[close] = self._clearly_worse(states[close], other)
        return worse

    def ranks(self, states: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Numbers that are lower for better states, and equal for equal values."""
        costs = self._costs(values)
        ranks = np.unique(costs, return_inverse=True)[1]
        if values.dtype.kind == "i" or len(values) < 2:
            return ranks
        order = np.argsort(costs)
        apart = np.diff(costs[order]) > 2 * self.scores(states).rounding.max()
        groups = np.append(0, apart.cumsum())
        ranks[order] = groups * len(values)
        if len(close := order[np.bincount(groups)[groups] > 1]):
            ranks[close] += np.unique(self._exact_costs(states[close]), return_inverse=True)[1]
        return ranks

    def leader(self, states: np.ndarray) -> np.ndarray:
        """The best feasible state, or else the nearest miss. Of equals, the first."""
        scores = self.scores(states)
        first = scores.ranking(self.maximize)[0]
        if scores.values.dtype.kind == "f" and scores.valid[first]:
            close = np.abs(scores.values - scores.values[first]) <= scores.rounding + scores.rounding[first]
            contenders = np.flatnonzero(close & scores.valid)
            if (states[contenders] != states[first]).any():
                first = contenders[self._exact_costs(states[contenders]).argmin()]
        return states[first].copy()

    def gap(self, state: np.ndarray, other: np.ndarray) -> int:
        """1 if a state's exact value is worse than another's, -1 if it is better, and 0 if they are equal."""
        if np.array_equal(state, other):
            return 0
        own, theirs = self._exact_costs(np.array([state, other]))
        return (own > theirs) - (own < theirs)

    def _clearly_worse(self, states: np.ndarray, other: np.ndarray) -> np.ndarray:
        if (states == other).all():
            return np.zeros(len(states), bool)
        exact = self._exact(np.vstack([other, states]))
        gaps = self._costs(floats(exact.numerators - exact.numerators[0], exact.denominator))
        return (gaps > exact.gap_doubts)[1:]

    def _exact(self, states: np.ndarray) -> ExactValues:
        """Works out each different state once, since many replicas end in the same one."""
        numbers: dict[bytes, int] = {}
        places = np.array([numbers.setdefault(state.tobytes(), len(numbers)) for state in states])
        exact = self.exact(states[np.unique(places, return_index=True)[1]])
        return ExactValues(
            exact.numerators[places], exact.denominator, exact.doubts[places], exact.gap_doubts[places]
        )

    def _exact_costs(self, states: np.ndarray) -> np.ndarray:
        return self._costs(self._exact(states).numerators)

    def _costs(self, values: np.ndarray | float) -> np.ndarray:
        """Values with the sign that makes lower better."""
        return np.negative(values) if self.maximize else np.asarray(values)
