"""A program as the moves see it: an energy to minimise, and integer sums that must lie between bounds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..models.program import Program
from ..models.terms import Terms

NO_BOUND = 2**62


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
        for column, entry in clamp.items():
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

        self._drop_fixed()
        self._apply_lone_variables()
        self._drop_fixed()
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

    def _apply_lone_variables(self) -> None:
        """A row with one variable bounds it if the row is hard, and else is a cost if it has two values."""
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

        # The rows stay, so that a contradiction between two of them is still a broken constraint.
        options = np.diff(self.program.variables.firsts)
        hard = two_valued & (self.prices[rows] == 0) & (options.repeat(options)[variables] == 1)
        self.high[variables[hard & (at_high > at_low)]] = low[hard & (at_high > at_low)]
        self.low[variables[hard & (at_high < at_low)]] = self.high[variables[hard & (at_high < at_low)]]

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
