"""Number partitioning, with exact optima and the Karmarkar-Karp baseline."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from .._base import checks
from .._base.text import shortened
from ..model import convert
from ..model.network import Network
from ..model.objective import Objective
from ..model.quadratic import Quadratic
from . import differencing
from .base import Problem

_MOST_PLACES = 22  # the largest power of ten that a float holds exactly


class Partition(Problem):
    """Split numbers into two sets whose sums are as close as possible.

    The value is the difference `|Σ a_i s_i|`, and the energy is its square.

    Integers stay exact up to a total of `2**62`, and so do `Decimal`s, counted in units of their last place,
    and floats that are short decimals. Where the square of a real total would leave the range of floats,
    E is taken in units of that total's square.

    Args:
        numbers: A sequence, or a dict from labels to numbers.

    Attributes:
        numbers: The numbers as an array, in the order of the spins.
        integers: The numbers as multiples of one unit, which is how they are annealed.
        lossless: Whether `integers` holds them without rounding.
        decimals: The numbers as given, if floats cannot hold them, and otherwise None.

    Examples:
        >>> problem = Partition([4, 5, 6, 7, 8])
        >>> int(problem.value([1, 1, 1, -1, -1])), problem.karmarkar_karp
        (0, 2)

    References:
        S. Mertens, "Phase transition in the number partitioning problem", Phys. Rev. Lett. 81, 4281 (1998).
    """

    quantity = "difference"
    mirrored = True

    def __init__(self, numbers: Any) -> None:
        numbers = convert.usual(numbers, "the numbers")
        labels = convert.labels_of(None, "the numbers", numbers)
        numbers = (
            list(numbers) if isinstance(numbers, range | set) or hasattr(numbers, "__next__") else numbers
        )
        if not hasattr(numbers, "__len__"):
            raise TypeError(f"the numbers must be a sequence or a dict, not {numbers!r}")
        self.numbers = convert.vector(numbers, "the numbers", labels, len(numbers))
        total = checks.absolute_sum(self.numbers)
        checks.within_limit(total, "the numbers")
        self.integers, self._unit, exact = _as_integers(self.numbers, total)
        given = [numbers[label] for label in labels or ()] if isinstance(numbers, Mapping) else numbers
        self.decimals = None  # the numbers as given, where floats cannot hold them
        if (scaled := _scaled_decimals(given)) and not (exact and scaled[1] == self._unit):
            self.integers, self._unit = scaled
            exact = True
            self.decimals = list(given)
            self.numbers = self.numbers.astype(float)
        terms = Quadratic.of(self.integers if exact else self.numbers, None, "spin", "the numbers")
        self._difference = Objective(terms, unit=self._unit if exact else Fraction(1), absolute=True)
        # Whether `integers` holds the numbers without rounding.
        self.lossless = exact or bool((self.integers * float(self._unit) == self.numbers).all())
        scale = float(self._unit if not total or 1e-100 < total < 1e100 else self._unit / Fraction(total))
        nothing = Quadratic.of(np.zeros(len(self.numbers), np.int64), None, "spin", "the numbers")
        super().__init__(Network.from_terms(nothing, labels, self.integers[:, None], -2 * scale**2))

    @cached_property
    def objective(self) -> Objective:
        """The absolute difference between the two sums."""
        return self._difference

    @cached_property
    def bound(self) -> int | float:
        """The least difference that parity allows."""
        if not self.lossless:
            return 0.0
        divisor = int(np.gcd.reduce(self.integers)) or 1
        parity = checks.absolute_sum(self.integers) // divisor % 2 * divisor
        if self._difference.terms.exact:  # rounded as the values are
            return parity if self._unit == 1 else parity / float(1 / self._unit)
        return float(parity * self._unit)

    def describe(self, state: np.ndarray) -> dict[str, str]:
        """The members of each set, with their sum."""
        numbers = self._as_given
        members = numbers if self.labels is None else self.labels
        lines = {}
        for name, side in ("+1", state > 0), ("-1", state <= 0):
            chosen = np.flatnonzero(side).tolist()
            total = sum(Decimal(str(numbers[index])) for index in chosen)  # of the numbers as they print
            lines[name] = f"sum {total}: {shortened([members[index] for index in chosen]) or 'nothing'}"
        return lines

    def tabulate(self, state: np.ndarray) -> dict[str, Sequence[object]]:
        """A table of each number with its side."""
        *names, (_, sides) = super().tabulate(state).items()
        return dict(names) | {"number": self._as_given, "side": sides}

    @property
    def _as_given(self) -> list[Any]:
        """The numbers as the user wrote them, for reports."""
        return self.decimals or self.numbers.tolist()

    def baselines(self) -> dict[str, Any]:
        """The difference that Karmarkar and Karp's method reaches."""
        return {"Karmarkar-Karp": self.karmarkar_karp}

    @cached_property
    def differenced(self) -> np.ndarray:
        """The ±1 state that Karmarkar and Karp's method gives."""
        return differencing.split(self.integers)

    @cached_property
    def karmarkar_karp(self) -> int | float:
        """The difference that Karmarkar and Karp's method reaches, which annealing often fails to match.

        The method replaces the two largest numbers with their difference, until one number remains.

        References:
            N. Karmarkar and R. M. Karp, "The differencing method of set partitioning", report UCB/CSD 82/113,
            University of California, Berkeley (1982).
        """
        return self.value(self.differenced).item()

    @cached_property
    def optimal_state(self) -> np.ndarray | None:
        """A best split, found by differencing or by exact search, or None where that would take long."""
        if self.karmarkar_karp == self.bound:
            return self.differenced
        if self.size > differencing.EXACT_LIMIT:
            return differencing.split_by_subset_sums(self.integers) if self.lossless else None
        if self.lossless:
            return differencing.split(self.integers, self.size)
        # Each number was rounded by at most a half, so the optimum is among the splits that come this close.
        splits = differencing.near_splits(self.integers, window=self.size)
        if splits is None:
            return super().optimal_state
        return splits[self.compare.best(splits, self.value(splits))]


def _scaled_decimals(numbers: Any) -> tuple[np.ndarray, Fraction] | None:
    """(integers, their unit) for `Decimal`s, perhaps among integers, if their total is within the limit."""
    if getattr(numbers, "dtype", object) != np.dtype(object):
        return None
    kinds = set(map(type, numbers))
    if Decimal not in kinds or not kinds <= {Decimal, int}:
        return None
    places = max(0, *(-int(Decimal(number).normalize().as_tuple().exponent) for number in numbers))
    if places > _MOST_PLACES:
        return None
    integers = [int(Fraction(number) * 10**places) for number in numbers]
    return (
        (np.array(integers), Fraction(1, 10**places))
        if sum(map(abs, integers)) <= checks.INTEGER_LIMIT
        else None
    )


def _as_integers(numbers: np.ndarray, total: float) -> tuple[np.ndarray, Fraction, bool]:
    """The numbers as (integers, their unit, whether that is exact). Long reals keep 61 bits of the total."""
    if numbers.dtype.kind == "i":
        return numbers, Fraction(1), True
    if 1e-7 < total < 2**48:
        for places in range(1, int(math.log10(2**48 / total)) + 1):
            integers = np.rint(numbers * 10.0**places)
            if (integers / 10.0**places == numbers).all():
                return integers.astype(np.int64), Fraction(1, 10**places), True
    exponent = max(math.frexp(total)[1] - 61, -1074)
    return np.rint(np.ldexp(numbers, -exponent)).astype(np.int64), Fraction(2) ** exponent, False
