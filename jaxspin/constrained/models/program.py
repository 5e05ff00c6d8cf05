"""The one form of polynomial problems: an objective, and constraints that are hard or have a price."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..._base import checks
from ..._base.text import counted
from ...model.convert import Labels
from .base import Model
from .comparison import ExactValues, Number, Scores
from .constraints import Constraints, IntegerRows
from .exact import LAST_PLACES, Decimals, ExactTerms, floats
from .terms import Terms
from .variables import LARGEST_INTEGER, Domain, Variables, inferred_bounds

_NUMBERS_AT_ONCE = 2**21  # bounds the memory for scoring many states
_ROUNDING = 2.0**-48  # of a sum, relative to its terms' magnitudes
_MOST_ROUNDING = 2.0**-30  # of a value, beyond which it is summed exactly
_MOST_PRICE_ERROR = 2.0**-40  # the same for the part of it that comes from rounded constraints


class Program(Model):
    """A finished model, which no longer changes. `Constrained` builds one, and so do the file readers.

    Its value is the objective plus the price of the soft constraints, or minus that price if maximised.
    """

    def __init__(
        self,
        labels: Labels,
        domains: Sequence[Domain],
        objective: Terms,
        constraints: Constraints,
        maximize: bool = False,
        penalty: float | None = None,
    ) -> None:
        variables = Variables.of(domains)
        self.labels = labels
        self.maximize = bool(maximize)
        self.penalty = penalty
        self.objective = objective.reduced(variables.binary, variables.spin)
        self.constraints = replace(
            constraints, terms=constraints.terms.reduced(variables.binary, variables.spin)
        )
        self.variables = self._bounded(variables)
        self.low = self.variables.low[variables.firsts[:-1]]
        self.high = self.variables.high[variables.firsts[:-1]]
        self.high[variables.choices] = np.diff(variables.firsts)[variables.choices] - 1

        largest = np.maximum(np.abs(self.variables.low), np.abs(self.variables.high))
        self.rows = IntegerRows(self.constraints, largest)
        sizes = self.objective.products(np.maximum(largest, 1).astype(float))
        self.soft = np.flatnonzero(constraints.weights)
        self.hard_constraints = len(constraints) - len(self.soft)
        self.powers = 1 + constraints.squared[self.soft]
        with np.errstate(over="ignore"):
            magnitude = float(np.abs(self.objective.coefficients) @ sizes)
            magnitude += float(
                constraints.weights[self.soft] @ self.rows.magnitudes[self.soft] ** self.powers
            )
        checks.within_limit(magnitude, "the objective's terms")
        self._fits_integers = magnitude <= checks.INTEGER_LIMIT
        self._whole_prices = constraints.weights.dtype.kind == "i" and bool(
            ((self.rows.scale == 1) & (self.rows.margin == 0))[self.soft].all()
        )
        self.whole = self._fits_integers and self._whole_prices and not self.objective.real.any()

    def _bounded(self, variables: Variables) -> Variables:
        """With finite integer bounds."""
        costs = self.objective
        if self.maximize:
            costs = replace(costs, whole=-costs.whole, real=-costs.real)
        low, high = inferred_bounds(variables, costs, self.constraints)
        limit = "±2**52, or about 4.5e15"
        for wrong, complaint in (
            (
                (low > LARGEST_INTEGER) | (high < -LARGEST_INTEGER),
                f"has bounds that allow no value within {limit}: count it in larger units, or from its bound",
            ),
            (
                np.isinf(low),
                f"has no lower bound within {limit}, and the constraints imply none: give it one",
            ),
            (
                np.isinf(high),
                f"has no upper bound within {limit}, and the constraints imply none: give it one",
            ),
            (low > high, "has no whole number between its bounds"),
        ):
            if wrong.any():
                column = int(np.searchsorted(variables.firsts, wrong.argmax()))
                raise ValueError(
                    f"the integer {self.labels[column] if self.labels else column!r} {complaint}"
                )
        return replace(variables, low=low.astype(np.int64), high=high.astype(np.int64))

    @property
    def kind(self) -> str:
        return "Constrained" if type(self) is Program else super().kind

    @cached_property
    def steps(self) -> np.ndarray:
        return 1 + self.variables.spin[self.variables.firsts[:-1]].astype(np.int64)

    @property
    def term_count(self) -> int:
        return len(self.objective) + len(self.constraints.terms)

    @cached_property
    def bound(self) -> Number | None:
        """The value if every term of the objective took its best, and every soft constraint held."""
        least, most = self.objective.extremes(self.variables.low, self.variables.high)
        best = np.where((self.objective.coefficients > 0) == self.maximize, most, least)
        if self.whole and np.abs(best).max(initial=0) < 2**53:
            return int(self.objective.whole @ best.astype(np.int64))
        return None if best.any() else 0  # a rounded sum would prove nothing

    def score(self, states: np.ndarray) -> Scores:
        return Scores(*map(np.concatenate, zip(*map(self._score, self._in_parts(states)), strict=True)))

    def broken(self, states: np.ndarray) -> dict[Hashable, int]:
        counts = np.sum([(self.rows.violations(part) > 0).sum(axis=0) for part in self._in_parts(states)], 0)
        counts[self.soft] = 0
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
        return {self.constraints.name(row): int(counts[row]) for row in commonest}

    def exact(self, states: np.ndarray) -> ExactValues:
        return self._exact(self.variables.of_states(states))

    @cached_property
    def smallest_term(self) -> float:
        terms = self.constraints.terms
        priced = terms.part(self.constraints.weights[terms.rows] > 0)
        powers = 1 + self.constraints.squared[priced.rows]
        prices = self.constraints.weights[priced.rows] * np.abs(priced.coefficients) ** powers
        return float(np.abs(np.append(self.objective.coefficients, prices)).min(initial=np.inf))

    def _in_parts(self, states: np.ndarray) -> Iterator[np.ndarray]:
        """The values of the variables, for a few states at a time."""
        count = max(1, _NUMBERS_AT_ONCE // (len(self.variables) + len(self.constraints) + 1))
        for first in range(0, max(len(states), 1), count):
            yield self.variables.of_states(states[first : first + count])

    def _score(self, states: np.ndarray) -> Scores:
        violations = self.rows.violations(states)
        soft = violations[:, self.soft]
        violations[:, self.soft] = 0
        valid = np.count_nonzero(violations, axis=1) == 0
        misses = (violations / self.rows.units).sum(axis=1)

        if not (self._fits_integers and self._whole_prices):
            soft = soft / self.rows.scale[self.soft]
        price = (soft**self.powers * self.constraints.weights[self.soft]).sum(axis=1)
        values = -price if self.maximize else price
        if self._fits_integers:
            values = values + self.objective.whole_sums(states, 1)[:, 0]
        if self.whole:
            return Scores(values, np.zeros(len(states)), valid, misses)
        rest = self.objective.real if self._fits_integers else self.objective.coefficients
        sums, magnitudes = self.objective.real_sums(states, rest)
        values = values + sums
        price_error = self._price_error(soft)
        rounding = _ROUNDING * (magnitudes + price + np.abs(values)) + price_error
        vague = np.maximum(rounding / _MOST_ROUNDING, price_error / _MOST_PRICE_ERROR) > np.abs(values)
        if vague.any():
            exact = self._exact(states[vague])
            values[vague] = floats(exact.numerators, exact.denominator)
            rounding[vague] = _ROUNDING * (magnitudes[vague] + np.abs(values[vague])) + exact.doubts
        return Scores(values, rounding, valid, misses)

    def _price_error(self, violations: np.ndarray) -> np.ndarray:
        """How far each state's price can be off, since the soft constraints' coefficients were rounded."""
        margins = self.rows.margin[self.soft] / self.rows.scale[self.soft]
        if not margins.any():
            return np.zeros(len(violations))
        errors = margins * np.where(self.powers == 2, 2 * violations + margins, 1) * (violations > 0)
        return errors @ self.constraints.weights[self.soft]

    @cached_property
    def _exact_parts(self) -> tuple[ExactTerms, ExactTerms, Decimals]:
        """The objective, the soft constraints that have terms, and their weights."""
        soft = self.rows.exact_terms(self.constraints.weights > 0)
        return ExactTerms(self.objective), soft, Decimals.of(self.constraints.weights[soft.rows])

    def _exact(self, states: np.ndarray) -> ExactValues:
        """From the values of the variables, in one or more states."""
        objective, soft, weights = self._exact_parts
        powers = 1 + self.constraints.squared[soft.rows]
        price_denominator = weights.denominator * soft.denominator**2
        prices = weights.numerators * soft.denominator ** (2 - powers).astype(object)
        prices *= -objective.denominator if self.maximize else objective.denominator

        parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        count = max(1, _NUMBERS_AT_ONCE // (4 * self.term_count + 1))
        for first in range(0, len(states), count):
            some = np.vstack([states[:1], states[first : first + count]])
            products = objective.products(some)
            violations, doubts = self.rows.exact_violations(soft, some)
            numerators = products @ objective.numerators * price_denominator
            numerators += violations ** powers.astype(object) @ prices

            sizes = floats(violations, soft.denominator)
            doubts = (powers * doubts + LAST_PLACES * weights.rounded * sizes) * sizes ** (powers - 1)
            doubts *= self.constraints.weights[soft.rows]
            own_doubts = np.abs(products).astype(float) @ objective.doubts + doubts.sum(axis=1)
            gap_doubts = np.abs(products - products[0]).astype(float) @ objective.doubts
            gap_doubts += ((doubts + doubts[0]) * (violations != violations[0])).sum(axis=1)
            parts.append((numerators[1:], own_doubts[1:], gap_doubts[1:]))
        numerators, own_doubts, gap_doubts = map(np.concatenate, zip(*parts, strict=True))
        return ExactValues(numerators, objective.denominator * price_denominator, own_doubts, gap_doubts)

    def shown(self, state: np.ndarray) -> list[Any]:
        values = state.tolist()
        for column, options in self.variables.options.items():
            values[column] = options[values[column]]
        return values

    def solution(self, state: np.ndarray) -> Any:
        return state if self.labels is None else dict(zip(self.labels, self.shown(state), strict=True))

    def _entry(self, column: int, value: Any) -> Any:
        options = self.variables.options.get(column)
        if options and value not in options:
            label = self.labels[column] if self.labels else column
            raise ValueError(f"{value!r} is not one of the options of {label!r}")
        return options.index(value) if options else value

    def summary(self) -> str:
        parts = [counted(self.size, "variable")]
        if self.hard_constraints:
            parts.append(counted(self.hard_constraints, "constraint"))
        if len(self.soft):
            parts.append(counted(len(self.soft), "soft constraint"))
        if (degree := self.objective.degrees.max(initial=0)) > 2:
            parts.append(f"degree {degree}")
        return ", ".join(parts + ["maximised"] * self.maximize)

    def described(self) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "low": self.low,
            "high": self.high,
            "spin": self.steps == 2,
            "options": self.variables.options,
            "objective": _fields(self.objective),
            "constraints": _fields(self.constraints) | {"terms": _fields(self.constraints.terms)},
            "maximize": self.maximize,
            "penalty": self.penalty,
        }

    @classmethod
    def rebuilt(cls, facts: dict[str, Any]) -> Self:
        domains = list(map(Domain, facts["low"].tolist(), facts["high"].tolist(), facts["spin"].tolist()))
        for column, options in facts["options"].items():
            domains[column] = Domain.choice(options)
        objective = Terms(**facts["objective"])
        constraints = Constraints(**facts["constraints"] | {"terms": Terms(**facts["constraints"]["terms"])})
        count = len(Variables.of(domains))
        objective.check(count, 1)
        constraints.terms.check(count, len(constraints))
        program = cls.__new__(cls)
        Program.__init__(
            program, facts["labels"], domains, objective, constraints, facts["maximize"], facts["penalty"]
        )
        return program


def _fields(record: Terms | Constraints) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def checked_weights(weights: Sequence[Any], name: str) -> np.ndarray:
    """Positive prices, with 0 for each None or infinity, which stand for a hard constraint."""
    hard = np.array([weight is None or weight == math.inf for weight in weights], bool)
    prices = checks.number_array(
        [1 if is_hard else w for w, is_hard in zip(weights, hard, strict=True)], name
    )
    if prices.ndim != 1 or (prices <= 0).any():
        raise ValueError(f"{name} must be above 0, or None for a hard constraint, not {prices.min()}")
    return np.where(hard, 0, prices)
