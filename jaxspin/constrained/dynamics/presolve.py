"""A program as the moves see it: an energy to minimise, and integer sums that must lie between bounds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..models.program import Program
from ..models.terms import Terms

NO_BOUND = 2**62

_PASSES = 100  # over the rows, in search of variables that they force
_PASSES_WORK = 10**7  # terms in all those passes


class Slacks(NamedTuple):
    """Integers that one equation each determines: value = (right - rest @ the others) / coefficient."""

    variables: np.ndarray
    coefficients: np.ndarray
    rest: sparse.csr_array
    right: np.ndarray


class Presolved:
    """Without what needs no move: clamped variables, slack variables, and prices that are linear terms."""

    def __init__(self, program: Program, clamp: dict[int, int]) -> None:
        self.program = program
        variables = program.variables
        self.low = variables.low.copy()
        self.high = variables.high.copy()
        only_option = {column: 0 for column, options in variables.options.items() if len(options) == 1}
        for column, entry in (only_option | clamp).items():
            own = slice(*variables.firsts[column : column + 2])
            one_hot = np.arange(own.stop - own.start) == entry
            self.low[own] = self.high[own] = one_hot if column in variables.options else entry

        sign = -1 if program.maximize else 1
        objective = program.objective
        objective = replace(objective, whole=sign * objective.whole, real=sign * objective.real)
        constant = objective.part(objective.degrees == 0)
        self.offset: float = sum(constant.whole.tolist()) + (
            constant.real.sum() if constant.real.any() else 0
        )
        linear = objective.part(objective.degrees == 1)
        self.costs = np.bincount(linear.factors, linear.coefficients, len(variables)).astype(float)
        self.nonlinear = objective.part(objective.degrees > 1)

        terms = program.rows.terms
        senses = program.constraints.senses
        constant = terms.part(terms.degrees == 0)
        right = np.zeros(len(senses), np.int64)
        np.subtract.at(right, constant.rows, constant.whole)
        self.lower = np.where(senses >= 0, right - program.rows.margin, -NO_BOUND)
        self.upper = np.where(senses <= 0, right + program.rows.margin, NO_BOUND)
        linear = terms.part(terms.degrees == 1)
        self.linear = sparse.csr_array(
            (linear.whole, (linear.rows, linear.factors)), (len(senses), len(variables))
        )
        self.products: Terms = terms.part(terms.degrees > 1)
        self.is_linear = np.bincount(self.products.rows, minlength=len(senses)) == 0
        self.prices = program.constraints.weights / program.rows.scale ** (1 + program.constraints.squared)
        self.needed = np.ones(len(senses), bool)

        widths = np.diff(variables.firsts)
        self._plain_bits = variables.binary & (widths.repeat(widths) == 1)  # and no options of a choice
        self._drop_fixed()
        for _ in range(min(_PASSES, 1 + _PASSES_WORK // (self.linear.nnz + 1))):
            if not self._fix_forced():
                break
            self._drop_fixed()
        self._fold_prices()
        self.slacks = self._eliminate_slacks()

    def _drop_fixed(self) -> None:
        """Move the variables that have one value out of the linear sums, into the bounds."""
        fixed = self.low == self.high
        self._shift(self.linear @ (self.low * fixed), self.linear @ (self.low * fixed))
        self.linear.data[fixed[self.linear.indices]] = 0
        self.linear.eliminate_zeros()

    def _shift(self, from_lower: np.ndarray, from_upper: np.ndarray) -> None:
        self.lower -= np.where(self.lower == -NO_BOUND, 0, from_lower)
        self.upper -= np.where(self.upper == NO_BOUND, 0, from_upper)

    def _fold_prices(self) -> None:
        """A soft row with one variable, of two values, is a linear cost."""
        rows = np.flatnonzero(self.is_linear & (np.diff(self.linear.indptr) == 1))
        variables = self.linear.indices[self.linear.indptr[rows]]
        coefficients = self.linear.data[self.linear.indptr[rows]]
        low = self.low[variables]
        high = self.high[variables]
        two_valued = (high - low == 1) | self.program.variables.spin[variables]

        def violations(values: np.ndarray) -> np.ndarray:
            sums = coefficients * values
            excess = np.maximum(np.maximum(self.lower[rows] - sums, sums - self.upper[rows]), 0)
            return excess.astype(float) ** (1 + self.program.constraints.squared[rows])

        at_low = violations(low)
        at_high = violations(high)
        soft = two_valued & (self.prices[rows] > 0)
        slopes = (self.prices[rows] * (at_high - at_low) / (high - low))[soft]
        np.add.at(self.costs, variables[soft], slopes)
        self.offset += float((self.prices[rows] * at_low)[soft].sum() - slopes @ low[soft])
        self.needed[rows[soft]] = False

    def _fix_forced(self) -> bool:
        """Fix the 0/1 variables that a hard row allows only one value. Return whether there were any.

        The rows stay, so a contradiction between two of them is still a broken constraint.
        """
        linear = self.linear
        ends = linear.data * np.array([self.low[linear.indices], self.high[linear.indices]])
        rows = np.repeat(np.arange(len(self.lower)), np.diff(linear.indptr))
        least = np.zeros(len(self.lower), np.int64)
        most = np.zeros(len(self.lower), np.int64)
        np.add.at(least, rows, ends.min(axis=0))
        np.add.at(most, rows, ends.max(axis=0))
        can_hold = (self.prices == 0) & self.is_linear & (least <= self.upper) & (most >= self.lower)
        open_ = can_hold[rows] & self._plain_bits[linear.indices]
        stays_least = open_ & (np.abs(linear.data) > (self.upper - least)[rows])
        stays_most = open_ & (np.abs(linear.data) > (most - self.lower)[rows])
        forced = stays_least | stays_most
        values = (stays_most == (linear.data > 0))[forced]
        self.low[linear.indices[forced]] = self.high[linear.indices[forced]] = values
        return bool(forced.any())

    def _eliminate_slacks(self) -> Slacks:
        """An integer that occurs only linearly, in one hard equation, turns that equation into a range."""
        linear = self.linear
        lone = (np.bincount(linear.indices, minlength=len(self.low)) == 1) & (self.high - self.low > 1)
        lone[self.program.variables.spin] = False
        lone[self.nonlinear.factors] = False
        lone[self.products.factors] = False
        rows = np.repeat(np.arange(len(self.lower)), np.diff(linear.indptr))
        divisors = np.gcd(np.gcd.reduceat(np.append(linear.data, 0), linear.indptr)[:-1], self.lower)
        equation = (self.lower == self.upper) & (self.prices == 0) & self.is_linear
        places = np.flatnonzero(
            lone[linear.indices] & equation[rows] & (np.abs(linear.data) == divisors[rows])
        )
        rows, firsts = np.unique(rows[places], return_index=True)
        variables = linear.indices[places[firsts]]
        coefficients = linear.data[places[firsts]]
        linear.data[places[firsts]] = 0
        linear.eliminate_zeros()

        slacks = Slacks(variables, coefficients, linear[rows], self.lower[rows])
        ends = coefficients * np.array([self.low[variables], self.high[variables]])
        self.lower[rows] -= ends.max(axis=0)
        self.upper[rows] -= ends.min(axis=0)
        shares = self.costs[variables] / coefficients
        self.offset += float(shares @ slacks.right)
        self.costs -= shares @ slacks.rest
        self.costs[variables] = 0
        self.high[variables] = self.low[variables]
        return slacks

    def completed(self, values: np.ndarray) -> np.ndarray:
        """The state for these values of the variables, with the slacks filled in."""
        variables = self.program.variables
        values = values[: len(variables)].copy()
        if len(slacks := self.slacks.variables):
            solved = (self.slacks.right - self.slacks.rest @ values) // self.slacks.coefficients
            values[slacks] = solved.clip(variables.low[slacks], variables.high[slacks])
        return variables.state(values)
