"""The kinds of variable, and the bounds of integers that a model leaves open."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .constraints import Constraints
from .terms import Terms

LARGEST_INTEGER = 2**52  # a bound beyond this counts as none; dimod's default is 2**53 - 1

_ROUNDS = 100  # of passing bounds from one constraint to the next


class Domain(NamedTuple):
    """The values of one variable."""

    low: float  # infinite if the constraints must tell
    high: float
    spin: bool = False
    options: tuple[Hashable, ...] | None = None  # of a one-of-k variable, whose entry is an index into them

    @classmethod
    def integer(cls, low: float, high: float) -> "Domain":
        """The whole numbers between two bounds."""
        return cls(
            -np.inf if low < -LARGEST_INTEGER else np.ceil(low),
            np.inf if high > LARGEST_INTEGER else np.floor(high),
        )

    @classmethod
    def choice(cls, options: Sequence[Hashable]) -> "Domain":
        """One of several options."""
        return cls(0, len(options) - 1, options=tuple(options))


BINARY = Domain(0, 1)
SPIN = Domain(-1, 1, spin=True)
VARTYPES = {"binary": BINARY, "spin": SPIN}


@dataclass(frozen=True, eq=False)
class Variables:
    """The variables that terms multiply. A one-of-k column of a state has a 0/1 variable for each option."""

    low: np.ndarray
    high: np.ndarray
    spin: np.ndarray
    firsts: np.ndarray  # the first variable of each column, and then their number
    options: dict[int, tuple[Hashable, ...]]  # of each one-of-k column

    @classmethod
    def of(cls, domains: Sequence[Domain]) -> "Variables":
        """From a domain for each column. The bounds are floats, and may be infinite."""
        options = {column: domain.options for column, domain in enumerate(domains) if domain.options}
        widths = [len(domain.options) if domain.options else 1 for domain in domains]
        facts = ((BINARY if domain.options else domain)[:3] for domain in domains)
        table = np.fromiter(itertools.chain.from_iterable(facts), float)
        low, high, spin = table.reshape(-1, 3).repeat(widths, axis=0).T
        return cls(low, high, spin > 0, np.concatenate([[0], np.cumsum(widths, dtype=np.int64)]), options)

    def __len__(self) -> int:
        return len(self.low)

    @property
    def binary(self) -> np.ndarray:
        """Whether each variable is 0 or 1."""
        return (self.low >= 0) & (self.high <= 1)

    @property
    def choices(self) -> np.ndarray:
        """The one-of-k columns."""
        return np.fromiter(self.options, np.int64)

    def of_states(self, states: np.ndarray) -> np.ndarray:
        """The int64 value of each variable, for each row of states."""
        values = np.zeros((len(states), len(self)), np.int64)
        values[:, self.firsts[:-1]] = states
        firsts = self.firsts[self.choices]
        values[:, firsts] = 0
        np.put_along_axis(values, firsts + states[:, self.choices], 1, axis=1)
        return values

    def state(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `of_states`, for one row."""
        if not self.options:
            return values
        state = values[self.firsts[:-1]]
        places = np.arange(len(self)) - self.firsts[:-1].repeat(np.diff(self.firsts))
        state[self.choices] = np.add.reduceat(values * places, self.firsts[:-1])[self.choices]
        return state


def inferred_bounds(
    variables: Variables, objective: Terms, constraints: Constraints
) -> tuple[np.ndarray, np.ndarray]:
    """The bounds, with infinite ones made finite where the constraints or the minimised objective allow."""
    low = variables.low.copy()
    high = variables.high.copy()
    for _ in range(_ROUNDS):
        unknown = np.isinf(low).sum() + np.isinf(high).sum()
        if not unknown:
            break
        for infer in _what_constraints_allow, _what_can_pay:
            least, most = infer(low, high, objective, constraints)
            # Bounds that cross mean that nothing is feasible, which the search then reports.
            low = np.where(np.isinf(low) & (np.abs(least) <= LARGEST_INTEGER), np.minimum(least, high), low)
            high = np.where(np.isinf(high) & (np.abs(most) <= LARGEST_INTEGER), np.maximum(most, low), high)
            if np.isinf(low).sum() + np.isinf(high).sum() < unknown:
                break
        else:
            break
    return low, high


def _rest_of_row(
    terms: Terms, coefficients: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each term, the least that the other terms of its row can add up to, and how unsure that is."""
    least, most = terms.extremes(low, high)
    own = np.nan_to_num(coefficients * np.where(coefficients > 0, least, most), nan=-np.inf, neginf=-np.inf)
    endless = np.isinf(own)
    own[endless] = 0
    others_endless = np.bincount(terms.rows, endless)[terms.rows] > endless
    rest = np.where(others_endless, -np.inf, np.bincount(terms.rows, own)[terms.rows] - own)
    return rest, 1e-12 * np.bincount(terms.rows, np.abs(own))[terms.rows]


def _what_constraints_allow(
    low: np.ndarray, high: np.ndarray, objective: Terms, constraints: Constraints
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds beyond which some hard constraint fails, whatever the other variables are."""
    least = np.full(len(low), -np.inf)
    most = np.full(len(low), np.inf)
    for sign in 1, -1:
        limiting = (constraints.weights == 0) & (constraints.senses != sign)  # sign * sum <= 0
        terms = constraints.terms.part(limiting[constraints.terms.rows])
        coefficients = sign * terms.coefficients
        rest, rounding = _rest_of_row(terms, coefficients, low, high)
        limits = (rounding - rest) / coefficients
        rising = (terms.degrees == 1) & (coefficients > 0)
        falling = (terms.degrees == 1) & (coefficients < 0)
        np.minimum.at(most, terms.factors[terms.starts[:-1][rising]], np.floor(limits[rising]))
        np.maximum.at(least, terms.factors[terms.starts[:-1][falling]], np.ceil(limits[falling]))
    return least, most


def _what_can_pay(
    low: np.ndarray, high: np.ndarray, objective: Terms, constraints: Constraints
) -> tuple[np.ndarray, np.ndarray]:
    """Upper bounds for linear variables that only cost more once every constraint that they help holds."""
    most = low.copy()
    terms = constraints.terms
    for sign in 1, -1:
        limited = terms.part((constraints.senses != sign)[terms.rows])  # sign * sum <= 0
        coefficients = sign * limited.coefficients
        rest, rounding = _rest_of_row(limited, -coefficients, low, high)
        helping = (limited.degrees == 1) & (coefficients < 0)
        enough = np.ceil((rest - rounding)[helping] / coefficients[helping])
        np.maximum.at(most, limited.factors[limited.starts[:-1][helping]], enough)

    gaining = (objective.coefficients < 0) | (objective.degrees > 1)
    most[objective.part(gaining).factors] = np.inf
    most[terms.part(terms.degrees > 1).factors] = np.inf
    places, counts = np.unique(terms.rows[terms.owners] * len(low) + terms.factors, return_counts=True)
    most[places[counts > 1] % len(low)] = np.inf  # twice in one row, perhaps with opposite signs
    return np.full(len(low), -np.inf), most
