"""Constraints, and whether a state meets them in exact arithmetic.

A float with at most 15 digits stands for the decimal that it prints as, so 0.1 + 0.2 <= 0.3 holds. A longer
one, such as 1 / 3, has been rounded already, and may be off by a few units in its last place.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from ..._base import checks
from .terms import Terms

SENSES = {"<=": -1, "==": 0, ">=": 1}

_DIGITS = 15
_LAST_PLACES = Fraction(1, 2**50)  # the relative doubt about a float of more digits than that
_MOST_PLACES = 18  # 10**18 fits in 64 bits
_SUM_BITS = 61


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
        if self.margin.any():
            for state, row in np.argwhere((np.abs(sums) <= self.margin) & (self.margin > 0)):
                violations[state, row] = (
                    0 if self._holds(states[state], row) else max(violations[state, row], 1)
                )
        return violations

    @cached_property
    def _by_row(self) -> list[np.ndarray]:
        order = np.argsort(self.terms.rows, kind="stable")
        return np.split(order, np.searchsorted(self.terms.rows[order], np.arange(1, len(self.constraints))))

    def _holds(self, state: np.ndarray, row: int) -> bool:
        terms = self.constraints.terms
        total = Fraction(0)
        doubt = Fraction(0)
        for term in self._by_row[row]:
            if product := int(state[terms.factors[terms.starts[term] : terms.starts[term + 1]]].prod()):
                real = float(terms.real[term])
                total += (int(terms.whole[term]) + Fraction(repr(real))) * product
                if float(f"{real:.{_DIGITS}g}") != real:
                    doubt += abs(Fraction(real) * product) * _LAST_PLACES
        sense = int(self.constraints.senses[row])
        return (-sense * total if sense else abs(total)) <= doubt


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
