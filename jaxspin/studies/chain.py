"""The Markov chain of an anneal, applied to the probability of every state at once.

An update of one spin mixes the probabilities of each pair of states that differ in that spin. Only positive
numbers are added and multiplied, so a probability of 1e-200 keeps as many digits as one of a half.
"""

import math

import numpy as np
from numpy import float64, int64, uint32

from .._base.jit import aligned_zeros, inline, kernel
from .._base.random import Array, view
from .._base.simd import gather, lane_numbers, load, splat, store, where

_LANES = 16
# Processors are slow on floats below 1e-308. So probabilities under 1e-300 count as zero, and the others are
# held as multiples of it, whose products with a probability stay in range.
_NEGLIGIBLE = 1e-300
_SMALLEST_EXPONENT = math.log(_NEGLIGIBLE)
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which then lies in the lowest bits
_LN2_LEADING = 0.6931471803691238  # so short that its multiples are exact
_LN2_REST = 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(power + 1) for power in range(12))  # of (exp(x) - 1) / x


class Chain:
    """The distribution over the states of some spins, and the rule that moves it."""

    def __init__(self, chances: np.ndarray, softness: float) -> None:
        self._count = len(chances)
        self._weights = aligned_zeros((max(self._count, _LANES),), float)
        self._weights[: self._count] = chances / _NEGLIGIBLE
        self._spare = aligned_zeros(self._weights.shape, float)
        self._softness = softness

    @property
    def chances(self) -> np.ndarray:
        """The probability of each state, by its number."""
        return self._weights[: self._count] / self._weights.sum()

    def means(self, observables: np.ndarray) -> list[float]:
        """The expected value of each row, which has an entry for each state."""
        return np.einsum("os,s->o", observables, self.chances).tolist()

    def update(self, flip_costs: np.ndarray, spins: np.ndarray, temperatures: np.ndarray) -> None:
        """Update each of `spins` in turn at its temperature. A spin of -1 is one drawn at random."""
        if self._count < _LANES:
            flip_costs = np.pad(flip_costs, [(0, 0), (0, _LANES)])
        _update_in_turn(self._weights, self._spare, flip_costs, spins, temperatures, self._softness)

    def descend(self, flip_costs: np.ndarray, spins: np.ndarray, sweeps: float) -> bool:
        """Sweep at T = 0 until nothing moves, or `sweeps` are made. Tell whether nothing moves."""
        while sweeps > 0:
            occupied = self._weights > 0
            self.update(flip_costs, spins, np.zeros(len(spins)))
            # If any state moved, the one of highest energy among those is now empty.
            if np.array_equal(occupied, self._weights > 0):
                return True
            sweeps -= 1
        return False


@inline
def _cubic(x: Array, square: Array, first: int) -> Array:
    """Four terms of the series. Unlike the steps of Horner's rule, such groups do not wait for each other."""
    return (x * _TAYLOR[first + 3] + _TAYLOR[first + 2]) * square + (x * _TAYLOR[first + 1] + _TAYLOR[first])


@inline
def _exponential(x: Array) -> tuple[Array, Array]:
    """exp(x) and 1 - exp(x) for x <= 0, each to a relative 1e-15."""
    vanishes = x < _SMALLEST_EXPONENT
    x = where(vanishes, 0.0, x)
    rounded = x * (1 / math.log(2)) + _ROUNDER
    halvings = rounded - _ROUNDER
    rest = x - halvings * _LN2_LEADING - halvings * _LN2_REST
    square = rest * rest
    fourth = square * square
    series = (_cubic(rest, square, 8) * fourth + _cubic(rest, square, 4)) * fourth + _cubic(rest, square, 0)
    series *= rest
    power = view((view(rounded, int64) + 1023) << 52, float64)
    return where(vanishes, 0.0, power + power * series), where(vanishes, 1.0, (1 - power) - power * series)


@inline
def _mixed(
    here: Array, there: Array, cost: Array, temperature: float, softness: float
) -> tuple[Array, Array]:
    """The probabilities of two states after an update, where going from here to there has this cost.

    This is `rules.flip_probability` for both directions, with complements that lose no digits.
    """
    rises = splat(0.0, _LANES) < cost
    lower = where(rises, here, there)
    upper = where(rises, there, here)
    if temperature == 0:
        level = cost == 0.0
        new_lower = where(level, lower, lower + upper)
        new_upper = where(level, upper, 0.0)
    else:
        factor, complement = _exponential(where(rises, 0 - cost, cost) * min(1 / temperature, 1e308))
        softened = factor * softness
        share = 1 / (softened + 1)
        new_lower = (lower * (complement + softened) + upper) * share
        new_upper = (lower * factor + upper * softened) * share
        new_lower = where(new_lower < 1.0, 0.0, new_lower)
        new_upper = where(new_upper < 1.0, 0.0, new_upper)
    return where(rises, new_lower, new_upper), where(rises, new_upper, new_lower)


@kernel
def _update_spin(
    source: np.ndarray, sums: np.ndarray, costs: np.ndarray, spin: int, temperature: float, softness: float
) -> None:
    """Update `source` in place. Or, if there are `sums`, leave it and add the outcome to them."""
    # With a constant for the spin, the compiler turns gathers into shuffles of one vector.
    if spin == 0:
        _update_near_pairs(source, sums, costs, 0, temperature, softness)
    elif spin == 1:
        _update_near_pairs(source, sums, costs, 1, temperature, softness)
    elif spin == 2:
        _update_near_pairs(source, sums, costs, 2, temperature, softness)
    elif spin == 3:
        _update_near_pairs(source, sums, costs, 3, temperature, softness)
    else:
        _update_far_pairs(source, sums, costs, spin, temperature, softness)


@inline
def _update_near_pairs(
    source: np.ndarray, sums: np.ndarray, costs: np.ndarray, spin: int, temperature: float, softness: float
) -> None:
    """For a spin whose two states lie in the same vector."""
    lanes = lane_numbers(_LANES)
    partners = lanes ^ uint32(1 << spin)
    pairs = (lanes >> uint32(spin + 1) << uint32(spin)) | (lanes & uint32((1 << spin) - 1))
    signs = where(lanes < partners, 1.0, -1.0)
    for first in range(0, len(source), _LANES):
        cost = gather(costs[uint32(first // 2) :], pairs) * signs
        there = gather(source[uint32(first) :], partners)
        here = _mixed(load(source, first, _LANES), there, cost, temperature, softness)[0]
        _put(source, sums, first, here)


@inline
def _update_far_pairs(
    source: np.ndarray, sums: np.ndarray, costs: np.ndarray, spin: int, temperature: float, softness: float
) -> None:
    """For a spin whose two states lie in different vectors."""
    stride = 1 << spin
    for pair in range(0, len(source) // 2, _LANES):
        first = pair + (pair >> spin << spin)
        down = load(source, first, _LANES)
        up = load(source, first + stride, _LANES)
        down, up = _mixed(down, up, load(costs, pair, _LANES), temperature, softness)
        _put(source, sums, first, down)
        _put(source, sums, first + stride, up)


@inline
def _put(source: np.ndarray, sums: np.ndarray, first: int, chances: Array) -> None:
    if len(sums):
        store(sums, first, load(sums, first, _LANES) + chances)
    else:
        store(source, first, chances)


@kernel
def _update_in_turn(
    chances: np.ndarray,
    sums: np.ndarray,
    flip_costs: np.ndarray,
    spins: np.ndarray,
    temperatures: np.ndarray,
    softness: float,
) -> None:
    size = len(flip_costs)
    for update in range(len(spins)):
        spin = spins[update]
        if spin >= 0:
            _update_spin(chances, sums[:0], flip_costs[spin], spin, temperatures[update], softness)
            continue
        for spin in range(size):
            _update_spin(chances, sums, flip_costs[spin], spin, temperatures[update], softness)
        for state in range(len(chances)):
            chances[state] = sums[state] / size
            sums[state] = 0
