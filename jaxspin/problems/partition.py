"""Number partitioning, with exact optima and the Karmarkar-Karp baseline."""

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks, differencing, inputs
from ..network import Network
from ..quadratic import Quadratic
from .base import ROUNDING, Problem

_BITSET_WORK = 2**32  # numbers times their total
_MOST_PLACES = 22  # the largest power of ten that a float holds exactly


class Partition(Problem):
    """Split numbers into two sets whose sums are as close as possible. E is the square of the difference.

    Integers stay exact up to a total of 2**62, and so do `Decimal`s, counted in units of their last place,
    and floats that are short decimals. Where the square of a real total would leave the range of floats,
    E is taken in units of that total's square.

    Args:
        numbers: a sequence, or a dict from labels to numbers.

    >>> int(Partition([4, 5, 6, 7, 8]).value([1, 1, 1, -1, -1]))
    0
    """

    quantity = "difference"
    mirrored = True

    def __init__(self, numbers: Any) -> None:
        numbers = inputs.usual(numbers, "the numbers")
        labels = inputs.labels_of(None, "the numbers", numbers)
        numbers = (
            list(numbers) if isinstance(numbers, range | set) or hasattr(numbers, "__next__") else numbers
        )
        if not hasattr(numbers, "__len__"):
            raise TypeError(f"the numbers must be a sequence or a dict, not {numbers!r}")
        self.numbers = inputs.vector(numbers, "the numbers", labels, len(numbers))
        total = checks.absolute_sum(self.numbers)
        checks.within_limit(total, "the numbers")
        self.integers, self._unit, exact = _as_integers(self.numbers, total)
        given = [numbers[label] for label in labels or ()] if isinstance(numbers, Mapping) else numbers
        self.decimals = None  # the numbers as given, where floats cannot hold them
        if (scaled := _scaled_decimals(given)) and not (exact and scaled[1] == self._unit):
            self.integers, self._unit, exact, self.decimals = *scaled, True, list(given)
            self.numbers = self.numbers.astype(float)
        self._sum = Quadratic.of(self.integers if exact else self.numbers, None, "spin", "the numbers")
        scale = float(self._unit if not total or 1e-100 < total < 1e100 else self._unit / Fraction(total))
        nothing = Quadratic.of(np.zeros(len(self.numbers), np.int64), None, "spin", "the numbers")
        super().__init__(Network.from_terms(nothing, labels, self.integers[:, None], -2 * scale**2))

    @property
    def tolerance(self) -> float:
        rounding = ROUNDING * checks.absolute_sum(self.numbers)
        return min(rounding, float(self._unit) / 2) if self.decimals else rounding

    def values_of_bits(self, bits: np.ndarray) -> np.ndarray:
        differences = np.abs(self._sum(bits))
        return differences / float(1 / self._unit) if self._sum.exact and self._unit != 1 else differences

    def baselines(self) -> dict[str, Any]:
        return {"Karmarkar-Karp": self.karmarkar_karp}

    @cached_property
    def differenced(self) -> np.ndarray:
        """The sides that Karmarkar and Karp's method gives."""
        return differencing.split(self.integers)

    @cached_property
    def karmarkar_karp(self) -> Any:
        """What remains after replacing the two largest numbers with their difference, over and over."""
        return self._difference(self.differenced)

    def optimum(self, found: Any = None) -> Any:
        divisor = int(np.gcd.reduce(self.integers)) or 1
        parity = self._in_own_units(checks.absolute_sum(self.integers) // divisor % 2 * divisor)
        return parity if found == parity or self.karmarkar_karp == parity else self._least_difference

    @cached_property
    def _least_difference(self) -> Any:
        if self.size <= differencing.EXACT_LIMIT:
            return self._difference(differencing.split(self.integers, self.size))
        divisor = int(np.gcd.reduce(self.integers))
        sizes = np.abs(self.integers) // divisor
        total = checks.absolute_sum(sizes)
        if self.size * total > _BITSET_WORK:
            return None
        reachable = 1  # bit k tells whether some subset sums to k
        for size in sorted(sizes.tolist()):
            reachable |= reachable << size
        nearest = (reachable & ((2 << total // 2) - 1)).bit_length() - 1
        return self._in_own_units((total - 2 * nearest) * divisor)

    def _difference(self, sides: np.ndarray) -> Any:
        return self._in_own_units(abs(int(self.integers @ sides)))

    def _in_own_units(self, difference: int) -> Any:
        if self.decimals and self._unit != 1:
            return difference / float(1 / self._unit)  # rounded as the values are
        whole = self.decimals or self.numbers.dtype.kind == "i"
        return difference if whole else float(difference * self._unit)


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


def _as_integers(numbers: np.ndarray, total: Any) -> tuple[np.ndarray, Fraction, bool]:
    """(integers, their unit, whether they are exact). Other reals are rounded to 61 bits of their total."""
    if numbers.dtype.kind == "i":
        return numbers, Fraction(1), True
    if 1e-7 < total < 2**48:
        for places in range(1, int(math.log10(2**48 / total)) + 1):
            integers = np.rint(numbers * 10.0**places)
            if (integers / 10.0**places == numbers).all():
                return integers.astype(np.int64), Fraction(1, 10**places), True
    exponent = math.frexp(total)[1] - 61
    return np.rint(np.ldexp(numbers, -exponent)).astype(np.int64), Fraction(2) ** exponent, False
