"""The loop for small whole weights, with one bit for each replica and a vector register of them at a time.

At each site, full adders count every lane's unsatisfied bonds into *planes*: plane k holds binary digit k
of all the counts. Each lane then picks one digit of its flip probability at random, the first with chance
1/2, the second with 1/4 and so on, and flips if that digit is 1. The one lane in 4,096 that picks none of
the first 12 digits draws 32 further bits.

Counts are looked up in *bands* of four. Within a band, a digit of the probability is one of the 16 Boolean
functions of the two lowest planes. All 16 are computed once for a site, so that a digit costs one load.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy import int64, uint8, uint32, uint64

from ..._base.adders import LOW_PLANES, add_bits, add_four, carry_into
from ..._base.bitpack import copy_lanes
from ..._base.jit import REGISTER_WORDS, aligned_zeros, inline, kernel
from ..._base.random import SECOND_DRAW, Array, random_bits, view
from ..._base.shishua import SHISHUA_STATE, shishua
from ..._base.simd import (
    element,
    gather,
    lane_numbers,
    lane_of,
    load,
    lowest_bit,
    opaque,
    prefetch,
    registers,
    splat,
    store,
    word_of,
)
from ...model.fixed_point import FixedPoint
from ..bonds import DIGITS, choose, flip_chances, unit_bonds
from ..contract import Batch, Dynamics, States
from .best import SweepLog, sweep_logger
from .shared import BitBatch, NumbaLoop, remember

WORDS = REGISTER_WORDS  # every four have their own generator, so results do not depend on their number
HALVES = 2 * WORDS
MOST_BONDS = 2**12 - 1  # at one site
PLANES = 13  # the binary digits of the largest count, and one for its overflow
CACHED_SITES = 2**15  # in larger networks, neighbours are prefetched
PREFETCH_DISTANCE = 48  # bonds
_DIGIT_MASKS = -(np.arange(2**10)[:, None] >> np.arange(16) & 1).astype(np.int32)
_ONES = ~uint64(0)
_choose = inline(choose)
_log_sweep = sweep_logger(WORDS)


class _Bonds(NamedTuple):
    """The network's unit bonds. A site's are filled to a multiple of four with satisfied ones."""

    degrees: np.ndarray  # of each site, without the filling
    planes: np.ndarray  # that each site's count needs
    starts: np.ndarray
    partners: np.ndarray  # where each bond's other end begins among the words
    signs: np.ndarray  # WORDS for a negative bond, else 0

    @classmethod
    def of(cls, network: FixedPoint) -> "_Bonds":
        starts, partners, signs = unit_bonds(network).padded(4)  # a bond to the site itself is satisfied
        planes = np.frexp(network.reaches)[1] + 1
        planes = np.maximum(planes, np.clip(planes.max(), 4, LOW_PLANES + 1))  # alike, for branch prediction
        return cls(
            network.reaches,
            planes.astype(uint8),
            starts.astype(int64),
            partners * uint32(WORDS),
            (signs & WORDS).astype(uint8),
        )


_known_bonds: WeakKeyDictionary[FixedPoint, _Bonds] = WeakKeyDictionary()  # a search starts many runs


class _Scratch(NamedTuple):
    """Working memory. Each row is a vector, except in `digits`."""

    picks: np.ndarray  # the lanes that picked each digit, and last those that picked none
    planes: np.ndarray  # of the count
    own: np.ndarray  # the site's spins, and their opposites
    functions: np.ndarray  # of the two lowest planes, numbered by their truth tables
    digits: np.ndarray  # [row of a band's lowest count, digit]: where its function begins in `functions`


class _BestPlanes(NamedTuple):
    """What `keep_best` needs."""

    log: SweepLog
    excess: np.ndarray  # [group, plane, word]: half the energy above that of the last record


class Packed(NumbaLoop):
    """Sweeps in fixed order over a network of small whole weights."""

    name = "packed"
    grain = 64 * WORDS
    by_sweeps = True

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        if network not in _known_bonds:
            _known_bonds[network] = _Bonds.of(network)
        self.bonds = _known_bonds[network]
        # Tables have a row for each stability. A band may begin as many as three counts below zero.
        self.stabilities = np.arange(-network.reach, network.reach + 7)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        if not dynamics.in_sweeps or network.rank or network.reach > MOST_BONDS or network.size >= 2**28:
            return math.inf
        bonds = int(network.reaches.sum())
        if bonds > max(2**24, 4 * network.couplings.nnz):
            return math.inf
        return math.ceil(replicas / 512) * (20 + (bonds + 30 * network.reach) / network.size)

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_PackedBatch":
        return _PackedBatch(self, spins, keys)

    def begin(self, states: States, keys: np.ndarray) -> Batch:
        return _PackedBatch(self, None, keys) if states is None else super().begin(states, keys)

    def resampled(self, batch: Batch, parents: np.ndarray, keys: np.ndarray) -> Batch:
        if self.dynamics.keep_best or not isinstance(batch, _PackedBatch):
            return super().resampled(batch, parents, keys)
        copy_lanes(batch.packed, parents)
        return batch


class _PackedBatch(BitBatch):
    """Packed states in groups of one register, and the working memory of the kernel."""

    def __init__(self, loop: Packed, spins: np.ndarray | None, keys: np.ndarray) -> None:
        super().__init__(loop.dynamics, spins, keys, WORDS)
        self.loop = loop
        self.scratch = _Scratch(
            picks=aligned_zeros((DIGITS + 1, WORDS), uint64),
            planes=aligned_zeros((PLANES, WORDS), uint64),
            own=aligned_zeros((2, WORDS), uint64),
            functions=aligned_zeros((16, WORDS), uint64),
            digits=np.zeros((len(loop.stabilities), 16), uint8),  # `_tabulate` reads row 0 before it writes
        )
        self.best = None
        if self.log:
            planes = int(2 * loop.bonds.degrees.sum()).bit_length() + 1
            self.best = _BestPlanes(self.log, aligned_zeros((len(self.packed), planes, WORDS), uint64))

    def sweep(self, thresholds: np.ndarray, first: int, history: np.ndarray) -> None:
        loop = self.loop
        dynamics = loop.dynamics
        for start in range(0, len(thresholds) or 1, 256):  # bounds the table
            chances = flip_chances(loop.stabilities, thresholds[start : start + 256, None], dynamics.softness)
            state = (self.packed, self.keys, history[start:])
            _sweep(state, loop.bonds, self.scratch, self.best, dynamics.sites, chances, first + start)


@inline
def _everywhere(number: int, digit: int) -> Array:
    """One binary digit of a number below 2**10, in every lane."""
    return view(splat(element(_DIGIT_MASKS, 16 * number + digit), HALVES), uint64)


@inline
def _leading(chance: float) -> int:
    """The first binary digits of a probability, as a whole number."""
    return min(int(chance * 2**DIGITS), 2**DIGITS - 1)


@inline
def _tabulate(chances: np.ndarray, digits: np.ndarray) -> tuple[int, int]:
    """Fill `digits`. Return the last row whose leading digits are all 1, and the first where all are 0."""
    surely = -1
    never = len(chances)
    for row in range(len(chances)):
        leading = _leading(chances[row])
        surely = row if leading == 2**DIGITS - 1 else surely
        never = min(never, row) if leading == 0 else never
        own = (splat(uint32(leading), 16) >> lane_numbers(16) & 1).astype(uint8) * WORDS
        higher_counts = load(digits, 16 * max(row - 2, 0), 16)
        store(digits, 16 * row, (higher_counts + higher_counts + own) & (15 * WORDS))
    return surely, never


@inline
def _seed(generator: Array, keys: np.ndarray, first_replica: int, sweep: int) -> None:
    """Seed the generator of every 256 replicas for one sweep, from the key of the first of them."""
    halves = lane_numbers(HALVES)
    replicas = (halves >> 3) * 256 + first_replica
    low = gather(keys[0], replicas)
    high = gather(keys[1], replicas)
    for k in range(SHISHUA_STATE):
        positions = (halves & 7) + 8 * k + SECOND_DRAW
        generator[k] = view(random_bits(low, high, splat(uint32(sweep), HALVES), positions), uint64)


@inline
def _draw_picks(generator: Array, picks: np.ndarray) -> None:
    """Toss a coin for each digit, from the highest down. A lane picks the first whose coin shows 1."""
    unsettled = splat(_ONES, WORDS)
    for highest in range(DIGITS - 1, -1, -4):
        coins = shishua(generator)
        for k in range(4):
            store(picks, (highest - k) * WORDS, unsettled & coins[k])
            unsettled &= coins[k] ^ _ONES
    store(picks, DIGITS * WORDS, unsettled)


@inline
def _unsatisfied(words: np.ndarray, bonds: _Bonds, own: np.ndarray, bond: int) -> Array:
    """The lanes in which a bond is unsatisfied."""
    return load(words, element(bonds.partners, bond), WORDS) ^ load(own, element(bonds.signs, bond), WORDS)


@inline
def _count(words: np.ndarray, bonds: _Bonds, scratch: _Scratch, site: int, planes: int, shift: int) -> None:
    """Fill the planes with `shift` plus each lane's unsatisfied bonds."""
    zero = splat(uint64(0), WORDS)
    own = load(words, site * WORDS, WORDS)
    store(scratch.own, 0, own)
    store(scratch.own, WORDS, own ^ _ONES)
    count = registers(zero, LOW_PLANES)
    for plane in range(LOW_PLANES):
        count[plane] = _everywhere(shift & (2**LOW_PLANES - 1), plane)
    bond = element(bonds.starts, site)
    end = element(bonds.starts, site + 1)
    if len(words) > CACHED_SITES:
        for later in range(bond + PREFETCH_DISTANCE, min(end + PREFETCH_DISTANCE, len(bonds.partners))):
            prefetch(words, element(bonds.partners, later))
    plane = LOW_PLANES
    while plane < planes:
        store(scratch.planes, plane * WORDS, _everywhere(shift >> LOW_PLANES, plane - LOW_PLANES))
        plane = opaque(plane + 1)
    while True:
        overflow = zero
        stop = min(end, bond + 2**LOW_PLANES)  # so that the low planes overflow at most once
        while bond < stop:
            a = _unsatisfied(words, bonds, scratch.own, bond)
            b = _unsatisfied(words, bonds, scratch.own, bond + 1)
            c = _unsatisfied(words, bonds, scratch.own, bond + 2)
            d = _unsatisfied(words, bonds, scratch.own, bond + 3)
            overflow |= add_four(count, a, b, c, d)
            bond = opaque(bond + 4)
        carry_into(scratch.planes, overflow, LOW_PLANES, planes)
        if bond == end:
            break
    for plane in range(LOW_PLANES):
        store(scratch.planes, plane * WORDS, count[plane])


@inline
def _in_band(count: np.ndarray, planes: int, band: int) -> Array:
    """The lanes whose count, unless it overflowed, lies this many bands below the highest."""
    inside = splat(_ONES, WORDS)
    for plane in range(2, PLANES - 1):
        if plane > 2 and plane == planes - 1:
            break
        inside &= load(count, plane * WORDS, WORDS) ^ _everywhere(band, plane - 2)
    return inside


@inline
def _fill_functions(scratch: _Scratch) -> None:
    """Function k marks the lanes whose count modulo 4 is the position of a set bit of k."""
    ones = load(scratch.planes, 0, WORDS)
    twos = load(scratch.planes, WORDS, WORDS)
    of_ones = (splat(uint64(0), WORDS), ones ^ _ONES, ones, splat(_ONES, WORDS))
    for k in range(1, 15):
        store(scratch.functions, k * WORDS, _choose(twos, of_ones[k >> 2], of_ones[k & 3]))
    store(scratch.functions, 15 * WORDS, splat(_ONES, WORDS))


@inline
def _picked_digits(scratch: _Scratch, row: int) -> Array:
    """The digit that each lane picked, if its count lies in the band that begins at this row."""
    digits = splat(uint64(0), WORDS)
    for digit in range(DIGITS):
        digits |= load(scratch.picks, digit * WORDS, WORDS) & load(
            scratch.functions, element(scratch.digits, 16 * row + digit), WORDS
        )
    return digits


@inline
def _settle(
    flips: Array,
    unsettled: Array,
    scratch: _Scratch,
    planes: int,
    chances: np.ndarray,
    top: int,
    counter: tuple[np.ndarray, int, int, int],
) -> Array:
    """Decide the lanes that picked no leading digit, by comparing fresh bits with the further digits."""
    keys, first_replica, sweep, position = counter
    lanes = scratch.own  # no longer needed
    store(lanes, 0, unsettled)
    store(lanes, WORDS, flips & (unsettled ^ _ONES))
    words = word_of(unsettled != 0)
    while words:
        word = lowest_bit(words)
        lane = lowest_bit(element(lanes, word))
        count = 0
        plane = 0
        while plane < planes:
            count |= (int64(element(scratch.planes, plane * WORDS + word)) >> lane & 1) << plane
            plane = opaque(plane + 1)
        chance = element(chances, top - 2 * count)
        replica = first_replica + 64 * word + lane
        low = load(keys[0], replica, 1)
        high = load(keys[1], replica, 1)
        draw = lane_of(random_bits(low, high, splat(uint32(sweep), 1), splat(uint32(position), 1)), 0)
        flipped = (draw + 0.5) * 2.0**-32 < chance * 2**DIGITS - _leading(chance)
        lanes[1, word] |= uint64(flipped) << uint64(lane)
        lanes[0, word] ^= uint64(1) << uint64(lane)
        words ^= uint64(lanes[0, word] == 0) << uint64(word)
    return load(lanes, WORDS, WORDS)


@inline
def _follow_energy(
    best: _BestPlanes, group: int, position: int, flips: Array, count: np.ndarray, planes: int, degree: int
) -> None:
    """Add the stability, degree - 2 * count, to the excess of the lanes that flip. Below 0 is a record.

    The excess of a lane with a record returns to 0 at the next update. A difference x - y is ~(~x + y).
    """
    zero = splat(uint64(0), WORDS)
    excess = best.excess[group]
    kept = load(best.log.records, (position - 1) * WORDS, WORDS) ^ _ONES if position else zero ^ _ONES
    doubled = zero
    borrow = zero
    carry = zero
    total = zero
    plane = 0
    while plane < len(excess):
        inverted, borrow = add_bits(splat(uint64((degree >> plane & 1) - 1), WORDS), doubled, borrow)
        total, carry = add_bits(load(excess, plane * WORDS, WORDS) & kept, (inverted ^ _ONES) & flips, carry)
        store(excess, plane * WORDS, total)
        doubled = load(count, plane * WORDS, WORDS) if plane < planes else zero
        plane = opaque(plane + 1)
    store(best.log.flips, position * WORDS, flips)
    store(best.log.records, position * WORDS, total)


@inline
def _close_sweep(best: _BestPlanes, group: int, sites: np.ndarray) -> None:
    """Clear the excess after a record in the last update, and log the sweep."""
    excess = best.excess[group]
    kept = load(best.log.records, (len(sites) - 1) * WORDS, WORDS) ^ _ONES
    for plane in range(len(excess)):
        store(excess, plane * WORDS, load(excess, plane * WORDS, WORDS) & kept)
    _log_sweep(best.log, group, sites)


@kernel
def _sweep(
    state: tuple[np.ndarray, ...],
    bonds: _Bonds,
    scratch: _Scratch,
    best: _BestPlanes | None,
    sites: np.ndarray,
    chances: np.ndarray,
    first: int,
) -> None:
    """Make one sweep for each row of `chances`, which holds the flip probability at each stability."""
    bits, keys, history = state
    reach = (chances.shape[1] - 7) // 2
    for step in range(len(chances)):
        surely, never = _tabulate(chances[step], scratch.digits)
        for group in range(len(bits)):
            words = bits[group]
            generator = registers(splat(uint64(0), WORDS), SHISHUA_STATE)
            _seed(generator, keys, group * WORDS * 64, first + step)
            for position in range(len(sites)):
                _draw_picks(generator, scratch.picks)
                site = int64(element(sites, position))
                degree = element(bonds.degrees, site)
                planes = int64(element(bonds.planes, site))
                # A count has the row `degree + reach - 2 * count`. Those from `least` to below `most` need
                # their digits looked up. All are shifted, so that `most` just overflows into the last plane.
                most = max(0, min(degree + 1, (degree + reach - surely + 1) >> 1))
                least = max(0, (degree + reach - never + 2) >> 1)
                shift = (1 << planes - 1) - most
                top = degree + reach + 2 * shift
                _count(words, bonds, scratch, site, planes, shift)
                _fill_functions(scratch)

                flips = load(scratch.planes, (planes - 1) * WORDS, WORDS)
                band = 0
                while 4 * band < most - least:
                    row = degree + reach - 2 * (most - 4 * band - 4)
                    flips |= _in_band(scratch.planes, planes, band) & _picked_digits(scratch, row)
                    band = opaque(band + 1)
                unsettled = load(scratch.picks, DIGITS * WORDS, WORDS)
                if word_of(unsettled != 0):
                    counter = (keys, group * WORDS * 64, first + step, position)
                    flips = _settle(flips, unsettled, scratch, planes, chances[step], top, counter)
                store(words, site * WORDS, load(words, site * WORDS, WORDS) ^ flips)
                if best is not None:
                    _follow_energy(best, group, position, flips, scratch.planes, planes, top - reach)
            if best is not None:
                _close_sweep(best, group, sites)
            remember(history, step, group, words)
