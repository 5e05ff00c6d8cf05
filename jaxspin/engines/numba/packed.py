"""Packed: one bit for each replica, a whole vector register of replicas at a time. For small whole weights.

At each site, carry-save adders count every lane's unsatisfied bonds into bit planes. The count selects
the top 12 bits of the lane's flip probability, which are compared with 12 random bits of its own. The
one lane in 4,096 that ties draws 32 more.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import int64, uint32, uint64

from ..._base.jit import REGISTER_WORDS, aligned_zeros, inline, kernel
from ..._base.random import SECOND_DRAW, Array, random_bits, view
from ..._base.simd import lane_numbers, lane_of, load, lowest_bit, prefetch, registers, splat, store, word_of
from ..bonds import DIGITS, choose, flip_chances, full_adder, unit_bonds
from ..contract import Dynamics
from .shared import BitBatch, NumbaLoop

WORDS = REGISTER_WORDS  # random bits go by word, so results do not depend on how many there are
HALVES = 2 * WORDS
PLANES = 12  # binary digits of the largest count of bonds
CACHED_SITES = 2**15  # beyond these, neighbours are prefetched
FORESIGHT = 48  # bonds ahead
_ONES = ~uint64(0)
_add, _choose = inline(full_adder), inline(choose)


class Packed(NumbaLoop):
    name = "packed"
    grain = 64 * WORDS
    by_sweeps = True

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        self.bonds = network.reaches, *unit_bonds(network).padded(4)  # a bond to the site itself is satisfied
        self.stabilities = np.arange(-network.reach, network.reach + 1)
        # The inverted binary digits of every possible count, as masks.
        digits = np.arange(network.reach + 1)[:, None] >> np.arange(PLANES) & 1
        self.complements = np.where(digits, uint64(0), _ONES)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        if not dynamics.whole_sweeps or network.rank or network.reach >= 2**PLANES:
            return math.inf
        bonds = int(network.reaches.sum())
        if bonds > max(2**24, 4 * network.couplings.nnz):
            return math.inf
        return math.ceil(replicas / 512) * (20 + (1.3 * bonds + 30 * network.reach) / network.size)

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_Batch":
        return _Batch(self, spins, keys)


class _Batch(BitBatch):
    def __init__(self, loop: Packed, spins: np.ndarray, keys: np.ndarray) -> None:
        super().__init__(spins, keys, WORDS)
        self.loop = loop
        self.digits = np.empty((len(loop.stabilities), DIGITS), uint64)
        self.scratch = aligned_zeros((4, WORDS), uint64)

    def advance(self, thresholds: np.ndarray, first: int) -> None:
        loop, dynamics = self.loop, self.loop.dynamics
        for start in range(0, len(thresholds) or 1, 256):  # bounds the table
            chances = flip_chances(loop.stabilities, thresholds[start : start + 256, None], dynamics.softness)
            state = self.packed, self.keys, self.digits, self.scratch
            _sweep(state, loop.bonds, loop.complements, dynamics.sites, chances, first + start)


@inline
def _unsatisfied(
    words: np.ndarray, own: Array, partners: np.ndarray, signs: np.ndarray, bond: uint64
) -> Array:
    return own ^ load(words, int64(partners[bond]) * WORDS, WORDS) ^ view(splat(signs[bond], HALVES), uint64)


@inline
def _rotate(x: Array, places: int) -> Array:
    return (x << places) | (x >> (64 - places))


@inline
def _next_bits(state: Array) -> Array:
    """Blackman and Vigna's xoshiro256++, one generator for each word."""
    a, b, c, d = state[0], state[1], state[2], state[3]
    state[0], state[1], state[2], state[3] = a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 17), _rotate(b ^ d, 45)
    return _rotate(a + d, 23) + a


@inline
def _seed(state: Array, keys: np.ndarray, lane: int, sweep: int, scratch: np.ndarray) -> None:
    """Seed the generators for one sweep, each from the counter of the first replica in its word."""
    for word in range(WORDS):
        low, high = splat(keys[0, lane + 64 * word], 8), splat(keys[1, lane + 64 * word], 8)
        seed = view(random_bits(low, high, splat(uint32(sweep), 8), lane_numbers(8) + SECOND_DRAW), uint64)
        for k in range(4):
            scratch[k, word] = lane_of(seed, k)
    for k in range(4):
        state[k] = load(scratch, k * WORDS, WORDS)


def _selector(planes: int) -> Callable[..., None]:
    """The code for sites of fewer than 2**planes bonds. A constant keeps the planes in registers."""

    @inline
    def select(chance: Array, words: np.ndarray, bonds: Any, site: int, table: Any) -> None:
        """Fill `chance` with the leading binary digits of each lane's flip probability."""
        degrees, starts, partners, signs = bonds
        digits, complements, surely, never = table
        own = load(words, int64(site) * WORDS, WORDS)
        count = registers(splat(uint64(0), WORDS), planes)
        for four in range(starts[site] >> uint64(2), starts[site + 1] >> uint64(2)):
            bond = four << uint64(2)
            if len(words) > CACHED_SITES and int64(bond) + FORESIGHT + 4 <= len(partners):
                for k in range(FORESIGHT, FORESIGHT + 4):
                    prefetch(words, int64(partners[bond + uint64(k)]) * WORDS)
            a = _unsatisfied(words, own, partners, signs, bond)
            b = _unsatisfied(words, own, partners, signs, bond + uint64(1))
            c = _unsatisfied(words, own, partners, signs, bond + uint64(2))
            d = _unsatisfied(words, own, partners, signs, bond + uint64(3))
            ones, first_two = _add(count[0], a, b)
            count[0], second_two = _add(ones, c, d)
            count[1], carry = _add(count[1], first_two, second_two)
            for plane in range(2, planes):
                count[plane], carry = count[plane] ^ carry, count[plane] & carry

        # Step down through the counts whose digits differ. Row `top - 2 * count` of the table is theirs.
        top = degrees[site] + (len(digits) >> 1)
        most = max(0, min(degrees[site], (top - surely + 1) >> 1))
        for digit in range(DIGITS):
            chance[digit] = splat(digits[uint64(top - 2 * most), digit], WORDS)
        for bound in range(most - 1, max(0, (top - never) >> 1) - 1, -1):
            above = splat(uint64(0), WORDS)
            for plane in range(planes):
                above = _add(above, count[plane], splat(complements[uint64(bound), plane], WORDS))[1]
            for digit in range(DIGITS):
                chance[digit] = _choose(
                    above, chance[digit], splat(digits[uint64(top - 2 * bound), digit], WORDS)
                )

    return select


_select_few, _select_some, _select_many = _selector(3), _selector(6), _selector(PLANES)


@inline
def _leading(chance: float) -> int:
    return min(int(chance * 2**DIGITS), 2**DIGITS - 1)


@inline
def _tabulate(chances: np.ndarray, digits: np.ndarray) -> tuple[int, int]:
    """Spell each chance's leading digits as masks. Return the last row of all ones and the first of zeros."""
    surely, never = 0, len(chances) - 1
    for row in range(len(chances)):
        leading = _leading(chances[row])
        surely = row if leading == 2**DIGITS - 1 else surely
        never = min(never, row) if leading == 0 else never
        for digit in range(DIGITS):
            digits[row, digit] = -(leading >> digit & 1)
    return surely, never


@inline
def _wins_tie(
    words: np.ndarray, bonds: Any, site: int, word: int, lane: int, chances: np.ndarray, draw: int
) -> bool:
    """Whether one lane's further random bits fall below the further digits of its chance."""
    degrees, starts, partners, signs = bonds
    row = degrees[site] + (len(chances) >> 1)
    for bond in range(starts[site], starts[site + 1]):
        row -= 2 * ((int64(words[site, word] ^ words[partners[bond], word]) ^ signs[bond]) >> lane & 1)
    return (draw + 0.5) * 2.0**-32 < chances[row] * 2**DIGITS - _leading(chances[row])


@kernel
def _sweep(
    state: tuple,
    bonds: tuple,
    complements: np.ndarray,
    sites: np.ndarray,
    chances: np.ndarray,
    first: int,
) -> None:
    bits, keys, digits, scratch = state
    for step in range(len(chances)):
        surely, never = _tabulate(chances[step], digits)
        table = digits, complements, surely, never
        for group in range(len(bits)):
            words, generator = bits[group], registers(splat(uint64(0), WORDS), 4)
            _seed(generator, keys, group * WORDS * 64, first + step, scratch)
            for position in range(len(sites)):
                site = sites[position]
                chance = registers(splat(uint64(0), WORDS), DIGITS)
                if len(complements) <= 2**3:
                    _select_few(chance, words, bonds, site, table)
                elif bonds[0][site] < 2**6:
                    _select_some(chance, words, bonds, site, table)
                else:
                    _select_many(chance, words, bonds, site, table)
                flips, decided = splat(uint64(0), WORDS), splat(uint64(0), WORDS)
                for digit in range(DIGITS):
                    differs = _next_bits(generator) ^ chance[digit]
                    flips, decided = _choose(differs, chance[digit], flips), decided | differs
                store(words, int64(site) * WORDS, load(words, int64(site) * WORDS, WORDS) ^ flips)

                tied_words = word_of(decided != _ONES)
                store(scratch, 0, decided ^ _ONES)
                while tied_words:
                    word = lowest_bit(tied_words)
                    lane = lowest_bit(scratch[0, word])
                    replica = (group * WORDS + word) * 64 + lane
                    low, high = splat(keys[0, replica], 1), splat(keys[1, replica], 1)
                    draw = random_bits(low, high, splat(uint32(first + step), 1), splat(uint32(position), 1))
                    if _wins_tie(words, bonds, site, word, lane, chances[step], lane_of(draw, 0)):
                        words[site, word] ^= uint64(1) << uint64(lane)
                    scratch[0, word] &= scratch[0, word] - uint64(1)
                    tied_words ^= uint64(scratch[0, word] == 0) << uint64(word)
