"""Constraints, and whether a state meets them in exact arithmetic.

A float stands for the decimal that it prints as, so 0.1 + 0.2 <= 0.3 holds. A long one, such as 1 / 3 or
19.99 - 19.9, carries the round-off of the arithmetic that made it, and a constraint may be missed by that.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._base import checks
from .exact import ExactTerms, floats
from .terms import Terms

SENSES = {"<=": -1, "==": 0, ">=": 1}

_DIGITS = 14  # a float that takes more to print is a long one
_ROUND_OFF = 1e-12  # that a long float may carry, relative to itself
_MOST_ROUND_OFF = 1e-6  # of a constraint's smallest term, so that round-off never excuses a whole term
_MOST_PLACES = 18  # 10**18 fits in 64 bits
_SUM_BITS = 61
_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Constraints:
    """Each constraint compares a sum of terms with zero: its bound is among the terms, negated."""

    terms: Terms
    senses: np.ndarray  # values of SENSES
    weights: np.ndarray  # the price of a unit of violation of a soft constraint; 0 for a hard one
    squared: np.ndarray  # whether a soft constraint's violation is squared
    names: tuple[Hashable, ...] | None = None  # None: they are known by their number, from 1

    @classmethod
    def hard(cls, terms: Terms, senses: np.ndarray) -> "Constraints":
        """Constraints that must all hold."""
        return cls(terms, senses, np.zeros(len(senses), np.int64), np.zeros(len(senses), bool))

    @classmethod
    def none(cls) -> "Constraints":
        """No constraints."""
        return cls.hard(Terms.joined([]), np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.senses)

    def name(self, row: int) -> Hashable:
        """What reports call a constraint."""
        return f"constraint {row + 1}" if self.names is None else self.names[row]


class IntegerRows:
    """Constraints with each one multiplied by a `scale` that makes its coefficients 64-bit integers.

    Usually a power of ten does so exactly. Otherwise they are rounded, a sum can be off by the row's
    `margin`, and fractions decide the cases that close.
    """

    def __init__(self, constraints: Constraints, largest: np.ndarray) -> None:
        """`largest` holds the greatest magnitude of each variable."""
        self.constraints = constraints
        terms = constraints.terms
        count = len(constraints)
        sizes = terms.products(np.maximum(largest, 1).astype(float))
        if sizes.max(initial=0) > 2**53:
            name = constraints.name(int(terms.rows[sizes.argmax()]))
            raise ValueError(f"a product in {name!r} can pass 2**53: give its integers tighter bounds")
        checks.within_limit(checks.absolute_sum(terms.real) * 2.0**53, "the constraints, times 2**53,")
        self.magnitudes = np.bincount(terms.rows, np.abs(terms.coefficients) * sizes, count)

        places = _decimal_places(terms.real)
        row_places = np.zeros(count, np.int64)
        np.maximum.at(row_places, terms.rows[places > 0], places[places > 0])
        exact = (row_places <= _MOST_PLACES) & (self.magnitudes <= 2.0**_SUM_BITS / 10.0**row_places)
        binary_scale = np.ldexp(1.0, np.minimum(_SUM_BITS - 1 - np.frexp(self.magnitudes)[1], 1000))
        self.scale = np.where(exact, 10.0**row_places, binary_scale)
        margin = np.bincount(terms.rows, sizes, count) + 2.0**-49 * self.magnitudes * self.scale
        smallest = np.full(count, np.inf)
        np.minimum.at(smallest, terms.rows, np.abs(terms.coefficients))
        long_terms = np.bincount(terms.rows, np.abs(terms.real) * sizes * (places > _MOST_PLACES), count)
        margin += np.minimum(_ROUND_OFF * long_terms, _MOST_ROUND_OFF * smallest) * self.scale
        self.margin = np.where(exact, 0, np.ceil(margin.clip(max=2.0**_SUM_BITS))).astype(np.int64)

        in_exact_row = exact[terms.rows]
        places = np.where(in_exact_row, places, 0)
        digits = terms.whole + np.rint(np.where(in_exact_row, terms.real, 0) * 10.0**places).astype(np.int64)
        shifted = digits * 10 ** np.where(in_exact_row, row_places[terms.rows] - places, 0)
        rounded = np.rint(terms.coefficients * self.scale[terms.rows]).astype(np.int64)
        self.terms = replace(terms, whole=np.where(in_exact_row, shifted, rounded), real=np.zeros(len(terms)))

    @cached_property
    def units(self) -> np.ndarray:
        """The mean magnitude of each row's scaled coefficients, by which violations can be compared."""
        varying = self.terms.degrees > 0
        rows = self.terms.rows[varying]
        totals = np.bincount(rows, np.abs(self.terms.whole[varying]), len(self.constraints))
        return np.maximum(totals / np.maximum(np.bincount(rows, minlength=len(totals)), 1), 1)

    def violations(self, states: np.ndarray) -> np.ndarray:
        """By how much each int64 state misses each scaled constraint: 0 if, and only if, it holds."""
        senses = self.constraints.senses
        sums = self.terms.whole_sums(states, len(senses))
        violations = np.where(senses == 0, np.abs(sums), np.maximum(-senses * sums, 0))
        if self.margin.any() and (close := (np.abs(sums) <= self.margin) & (self.margin > 0)).any():
            chosen = np.flatnonzero(close.any(axis=1))
            exact = self.exact_terms(close.any(axis=0))
            count = max(1, _NUMBERS_AT_ONCE // len(exact.terms))
            for some in np.split(chosen, np.arange(count, len(chosen), count)):
                cells = np.ix_(some, exact.rows)
                broken = self.exact_violations(exact, states[some])[0] > 0
                violations[cells] = np.where(broken, np.maximum(violations[cells], 1), 0)
        return violations

    def exact_terms(self, chosen: np.ndarray) -> ExactTerms:
        """The terms of the constraints that a mask chooses."""
        terms = self.constraints.terms
        return ExactTerms(terms.part(chosen[terms.rows]))

    def exact_violations(self, exact: ExactTerms, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By how much each state misses these rows, over their denominator, and the doubt about that."""
        products = exact.products(states)
        sums = exact.by_row(products * exact.numerators)
        senses = self.constraints.senses[exact.rows]
        violations = np.where(senses == 0, np.abs(sums), np.maximum(-senses * sums, 0))
        doubts = exact.by_row(np.abs(products) * exact.doubts)
        round_off = _ROUND_OFF * exact.by_row(np.abs(products) * exact.sizes * (exact.digits > _DIGITS))
        round_off = np.minimum(round_off, _MOST_ROUND_OFF * exact.by_row(exact.sizes, np.minimum))
        holds = floats(violations, exact.denominator) <= np.maximum(doubts, round_off)
        return np.where(holds, 0, violations), np.where(holds, 0, doubts)


def _decimal_places(numbers: np.ndarray) -> np.ndarray:
    """The places after the point in each short decimal, and more than `_MOST_PLACES` for other floats."""
    places = np.zeros(len(numbers), np.int64)
    open_ = np.flatnonzero(numbers)
    for count in range(1, _MOST_PLACES + 1):
        digits = np.rint(numbers[open_] * 10.0**count)
        places[open_] = count
        open_ = open_[(digits / 10.0**count != numbers[open_]) | (np.abs(digits) >= 10.0**_DIGITS)]
    places[open_] = _MOST_PLACES + 1
    return places
