"""The exact cost of every state of a few spins.

State number k has spin i up where bit i of k is set. A cost may need hundreds of binary digits, so each
coefficient is written in base 2**50, and each digit is summed apart from the others in int64, without
carries. The leading digit decides nearly every comparison, and the others are summed only where it cannot.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy import int64

from .._base.jit import inline, kernel
from .._base.simd import load, splat, store, where
from .objective import Objective

MOST_SPINS = 36
DIGIT_BITS = 50
# A sum has at most 666 terms, so all later digits together move it by fewer units of one digit than this.
_DOUBT = 2**11
_LANES = 64
_BLOCK_SPINS = 12  # the first spins, whose states make one block


@dataclass(frozen=True, eq=False)
class Costs:
    """cost(x) = constant + unit × Σ_{i≤j} q_ij x_i x_j over x = 0 or 1, with whole numbers q."""

    whole: np.ndarray  # q, as Python integers in a symmetric matrix
    unit: Fraction

    @classmethod
    def of(cls, objective: Objective, state: np.ndarray, free: np.ndarray, maximize: bool = False) -> "Costs":
        """Read the coefficients of the `free` spins from exact values, while the others keep `state`.

        A quadratic function is fixed by its values where at most two spins are up. An absolute value is
        replaced by its square, which orders the states alike.
        """
        first, second = np.triu_indices(len(free))
        probes = np.tile(state, (1 + len(first), 1))
        probes[:, free] = -1
        for spins in first, second:
            probes[1 + np.arange(len(first)), free[spins]] = 1
        values, unit = objective.exact(probes)
        values = values**2 if objective.absolute else values
        rises = (values[1:] - values[0]) * (-1 if maximize else 1)
        alone = rises[first == second]
        rises = np.where(first == second, rises, rises - alone[first] - alone[second])
        divisor = math.gcd(*rises) or 1
        whole = np.zeros((len(free), len(free)), object)
        whole[first, second] = rises // divisor
        whole[second, first] = rises // divisor
        return cls(whole, unit * divisor)

    @property
    def size(self) -> int:
        """The number of spins."""
        return len(self.whole)

    @property
    def mirrored(self) -> bool:
        """Whether every state costs the same as its opposite."""
        return not (self.whole.sum(axis=0) + self.whole.diagonal()).any()

    @cached_property
    def _digit_count(self) -> int:
        return max(1, -(-self._bits // DIGIT_BITS))

    @cached_property
    def _bits(self) -> int:
        return int(np.abs(self.whole).max(initial=1)).bit_length()

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """For each digit, leading one first: that digit of q, and its sum in each state of the first block.

        The coefficients are shifted to fill the leading digit. Spins that cost nothing fill the first block.
        """
        count = self._digit_count
        sizes = np.abs(self.whole) << (count * DIGIT_BITS - self._bits)
        digits = np.zeros((count, _LANES, _LANES), int64)
        for place in range(count):
            digit = (sizes >> (DIGIT_BITS * (count - 1 - place))) % 2**DIGIT_BITS
            digits[place, : self.size, : self.size] = np.where(self.whole < 0, -digit, digit)
        sums = np.zeros((count, 1), int64)
        for spin in range(_BLOCK_SPINS):
            earlier = np.arange(2**spin) >> np.arange(spin)[:, None] & 1
            fields = digits[:, spin, :spin] @ earlier + digits[:, spin, spin, None]
            sums = np.concatenate([sums, sums + fields], axis=1)
        return digits, sums

    def cheapest(self, first: int, stop: int, valid: np.ndarray | None = None) -> int | None:
        """The number of the first state of least cost in [first, stop), among those that `valid` marks.

        `first` begins a block. Returns None if no state is valid.
        """
        digits, sums = self._tables
        marks = np.ones(0, bool) if valid is None else valid
        best, least = np.zeros((2, len(digits)), int64)
        number = _cheapest(digits, sums, first, stop, marks, np.empty_like(sums), best, least, _scratch())
        return None if number < 0 else number

    def flip_costs(self) -> np.ndarray:
        """A row for each spin: the cost of turning it up, for each state of the others in order.

        Each is exact until it is rounded to a float, so signs and zeros are right.
        """
        digits, sums = self._tables
        values = np.empty((len(digits), max(2**self.size, sums.shape[1])), int64)
        _all_values(digits, sums, values, _scratch())
        units = (self.unit * Fraction(2) ** (self._bits - DIGIT_BITS * (k + 1)) for k in range(len(digits)))
        # A unit alone may be too small for a float, so its power of two is kept apart.
        mantissas, exponents = zip(*map(_scientific, units), strict=True)
        costs = np.empty((self.size, 2**self.size // 2))
        _flip_costs(values, np.array(mantissas), np.array(exponents), costs)
        return costs


def numbered_states(numbers: np.ndarray, size: int) -> np.ndarray:
    """The ±1 state of each number."""
    as_bytes = numbers.astype("<u8").view(np.uint8).reshape(-1, 8)
    ups = np.unpackbits(as_bytes, axis=1, count=size, bitorder="little").view(np.int8)
    return 2 * ups - 1


def _scientific(number: Fraction) -> tuple[float, int]:
    """(m, e) with m near 1, such that the number is m × 2**e."""
    exponent = number.numerator.bit_length() - number.denominator.bit_length()
    return float(number / Fraction(2) ** exponent), exponent


def _scratch() -> np.ndarray:
    return np.zeros((3, _LANES), int64)


@inline
def _subset_sums(first: int64, terms: np.ndarray, sums: np.ndarray) -> None:
    """`first` plus each of the 64 sums that six terms can make."""
    sums[0] = first
    for k in range(6):
        for subset in range(1 << k):
            sums[(1 << k) + subset] = sums[subset] + terms[k]


@kernel
def _fill_block(
    digit: np.ndarray, first_block: np.ndarray, first: int, values: np.ndarray, scratch: np.ndarray
) -> int:
    """One digit of the cost of each state in the block that begins with number `first`. Returns the least."""
    fields = scratch[0]
    store(fields, 0, splat(int64(0), _LANES))
    shared = int64(0)
    for spin in range(_BLOCK_SPINS, MOST_SPINS):
        if first >> spin & 1:
            shared += fields[spin] + digit[spin, spin]
            store(fields, 0, load(fields, 0, _LANES) + load(digit, spin * _LANES, _LANES))
    _subset_sums(shared, fields, scratch[1])
    _subset_sums(int64(0), fields[6:], scratch[2])
    in_row = load(scratch[1], 0, _LANES)
    lowest = splat(int64(2**62), _LANES)
    for row in range(_LANES):
        value = load(first_block, row * _LANES, _LANES) + in_row + scratch[2, row]
        store(values, row * _LANES, value)
        lowest = where(value < lowest, value, lowest)
    store(fields, 0, lowest)
    least = fields[0]
    for lane in range(_LANES):
        least = min(least, fields[lane])
    return least


@inline
def _difference(one: np.ndarray, other: np.ndarray) -> tuple[int, int]:
    """(d, place): one - other is d units of that digit, exactly or else to within a fraction of d."""
    difference = one[0] - other[0]
    place = 0
    while place + 1 < len(one) and abs(difference) < _DOUBT:
        place += 1
        difference = (difference << DIGIT_BITS) + (one[place] - other[place])
    return difference, place


@kernel
def _cheapest(
    digits: np.ndarray,
    sums: np.ndarray,
    first: int,
    stop: int,
    valid: np.ndarray,
    values: np.ndarray,
    best: np.ndarray,
    least: np.ndarray,
    scratch: np.ndarray,
) -> int:
    doubt = _DOUBT if len(digits) > 1 else 0
    best[0] = 2**62
    number = -1
    for block in range(first, stop, 1 << _BLOCK_SPINS):
        least[0] = _fill_block(digits[0], sums[0], block, values[0], scratch)
        if least[0] >= best[0] + doubt:
            continue
        for place in range(1, len(digits)):
            least[place] = _fill_block(digits[place], sums[place], block, values[place], scratch)
        if _difference(least, best)[0] >= 0:  # not even the least of every digit together would win
            continue
        for k in range(min(1 << _BLOCK_SPINS, stop - block)):
            allowed = valid[block - first + k] if len(valid) else True
            if allowed & (values[0, k] < best[0] + doubt) and _difference(values[:, k], best)[0] < 0:
                number = block + k
                for place in range(len(digits)):
                    best[place] = values[place, k]
    return number


@kernel
def _all_values(digits: np.ndarray, sums: np.ndarray, values: np.ndarray, scratch: np.ndarray) -> None:
    for place in range(len(digits)):
        for block in range(0, values.shape[1], 1 << _BLOCK_SPINS):
            _fill_block(digits[place], sums[place], block, values[place][block:], scratch)


@kernel
def _flip_costs(values: np.ndarray, mantissas: np.ndarray, exponents: np.ndarray, costs: np.ndarray) -> None:
    for spin in range(len(costs)):
        for others in range(costs.shape[1]):
            down = others + (others >> spin << spin)
            up = down + (1 << spin)
            difference, place = _difference(values[:, up], values[:, down])
            cost = float(difference)
            if place + 1 < len(values):
                cost += (values[place + 1, up] - values[place + 1, down]) * 2.0**-DIGIT_BITS
            costs[spin, others] = math.ldexp(cost * mantissas[place], exponents[place])
