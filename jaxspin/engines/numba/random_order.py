"""The loop for random order on sparse and low-rank networks: 64 replicas draw sites, and decide together.

A *cell* holds twice a spin's field, plus 1 if the spin is up, so one load serves a decision. The changes
from all the spins that flip are queued by vector stores, and then added in one loop of predictable branches.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int8, int64, uint32, uint64

from ..._base.jit import aligned_zeros, inline, kernel
from ..._base.random import SECOND_DRAW, Array, random_bits, view
from ..._base.simd import (
    element,
    gather_listed,
    lane_numbers,
    load,
    lowest_bit,
    opaque,
    splat,
    store,
    word_of,
)
from ..contract import Batch, Dynamics
from ..rows import Rows
from .best import FlipLog, log_flip, low_rank_energy
from .shared import (
    LANES,
    USUAL_FLIP_RATE,
    LowRank,
    NumbaLoop,
    bits_to_noise,
    factor_stability,
    fill_lanes,
    local_fields,
    signed,
)

AHEAD = 16  # updates drawn at a time
DECIDED = 16  # lanes decided at a time
BURST = 32  # changes queued at a time
SHORT_BURST = 8  # the same, where few spins have more neighbours
UNROLLED = 8  # changes added between two branches
QUEUE = LANES * BURST
LARGEST_LOGGED = 2**18  # spins; beyond these, the marks of 64 replicas would take too much memory


class _Queue(NamedTuple):
    """Changes that wait to be added to cells."""

    places: np.ndarray
    changes: np.ndarray
    burst: int  # changes queued at a time


class _Draws(NamedTuple):
    """The next updates of a group, as [update, lane]."""

    noises: np.ndarray
    sites: np.ndarray
    places: np.ndarray  # of the sites among the group's cells


class RandomOrder(NumbaLoop):
    """Single updates in random order, with no spin clamped."""

    name = "random_order"
    grain = LANES
    by_sweeps = False

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        self.dtype = np.min_scalar_type(-2 * network.reach - 2)
        starts, neighbours, changes = Rows.of(network.couplings, self.dtype, times=4)
        slack = np.zeros(BURST, self.dtype)  # a burst may overshoot
        changes = np.concatenate([changes, slack, -changes, slack]).reshape(2, -1)  # going up, and down
        self.rows = Rows(starts, np.concatenate([neighbours, np.zeros(BURST, uint32)]), changes)
        self.low_rank = LowRank.of(network)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        fits = len(dynamics.sites) == network.size and LANES * network.size < 2**32 and network.reach < 2**61
        if dynamics.keep_best and network.size > LARGEST_LOGGED:
            return math.inf
        if not (dynamics.random_order and fits) or dynamics.trace_updates:
            return math.inf
        decisions = LANES * math.ceil(replicas / LANES)
        return decisions * (0.9 + 0.4 * network.rank + USUAL_FLIP_RATE * (1 + 0.45 * network.degree))

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_RandomOrderBatch":
        return _RandomOrderBatch(self, spins, keys)


class _RandomOrderBatch(Batch):
    """The cells and overlaps of groups of 64 replicas."""

    def __init__(self, loop: RandomOrder, spins: np.ndarray, keys: np.ndarray) -> None:
        network = loop.dynamics.network
        self.loop = loop
        self.replicas = len(spins)
        self.keys = fill_lanes(keys.T, LANES).T.copy()
        spins = fill_lanes(spins, LANES) | 1
        self.overlaps = loop.low_rank.overlaps(spins)
        self.cells = local_fields(network, spins, np.empty(spins.shape, loop.dtype))
        self.cells *= 2
        self.cells += spins > 0
        self.draws = _Draws(*(aligned_zeros((AHEAD, LANES), dtype) for dtype in (float32, uint32, uint32)))
        self.queue = _Queue(
            places=aligned_zeros((QUEUE + BURST,), uint32),
            changes=aligned_zeros((QUEUE + BURST,), loop.dtype),
            burst=SHORT_BURST if network.degree < 6 else BURST,
        )
        self.log = FlipLog.of(network, spins) if loop.dynamics.keep_best else None

    def advance(self, thresholds: np.ndarray, first: int) -> None:
        loop = self.loop
        state = (self.cells.reshape(len(self.overlaps), -1), self.overlaps, self.keys)
        softness = loop.dynamics.softness
        low_rank = loop.low_rank if loop.dynamics.network.rank else None
        _run(state, self.draws, self.queue, self.log, loop.rows, low_rank, softness, thresholds, first)

    def spins(self) -> np.ndarray:
        return (self.cells[: self.replicas].astype(int8) & 1) * int8(2) - int8(1)

    def best_spins(self) -> np.ndarray:
        return self.log.best_spins(self.spins()) if self.log else super().best_spins()


@inline
def _below(bits: Array, count: uint32) -> Array:
    """`random.below`, by the 64-bit products of the even lanes and of the odd ones."""
    pairs = view(bits, uint64)
    return view((pairs & 0xFFFFFFFF) * count >> 32 | (pairs >> 32) * count >> 32 << 32, uint32)


@inline
def _draw(
    draws: _Draws, keys: np.ndarray, group: int, size: int, softness: float32, most: int, update: int
) -> int:
    """Draw the next updates, up to the end of their sweep. Return their number."""
    sweep, position = divmod(update, size)
    sweeps = splat(uint32(sweep), LANES)
    count = min(AHEAD, size - position, most)
    low = load(keys[0], group * LANES, LANES)
    high = load(keys[1], group * LANES, LANES)
    for ahead in range(count):
        draw = random_bits(low, high, sweeps, splat(uint32(position + ahead), LANES))
        store(draws.noises, ahead * LANES, view(draw, float32))
    bits_to_noise(draws.noises, count, softness)
    for ahead in range(count):
        draw = random_bits(low, high, sweeps, splat(uint32(position + ahead), LANES) + SECOND_DRAW)
        sites = _below(draw, uint32(size))
        store(draws.sites, ahead * LANES, sites)
        store(draws.places, ahead * LANES, sites + lane_numbers(LANES) * size)
    return count


@inline
def _decide(
    cells: np.ndarray,
    overlaps: np.ndarray,
    low_rank: LowRank | None,
    draws: _Draws,
    first: int,
    threshold: float32,
) -> uint64:
    """The lanes that flip in the update whose draws begin at `first`."""
    flips = uint64(0)
    lane = 0
    while lane < LANES:
        cell = gather_listed(cells, draws.places, first + lane, DECIDED)
        limit = load(draws.noises, first + lane, DECIDED) * threshold
        up = (cell & 1) != 0
        if low_rank is None:
            some = word_of(signed(up, cell >> 1).astype(float32) < limit)
        else:
            stability = signed(up, cell >> 1).astype(float64)
            k = 0
            while k < len(low_rank.strengths):
                factor = gather_listed(low_rank.factors[uint64(k)], draws.sites, first + lane, DECIDED)
                overlap = load(overlaps, k * LANES + lane, DECIDED)
                stability += factor_stability(overlap, factor, element(low_rank.strengths, k), up)
                k = opaque(k + 1)
            some = word_of(stability.astype(float32) < limit)
        flips |= some << uint64(lane)
        lane = opaque(lane + DECIDED)
    return flips


@inline
def _move_overlaps(overlaps: np.ndarray, low_rank: LowRank, lane: int, site: int, spin: int) -> None:
    """Correct a lane's overlaps for the flip of a spin that had this value."""
    k = uint64(0)
    while k < uint64(len(low_rank.strengths)):
        overlaps[k, lane] -= 2 * spin * low_rank.factors[k, site]
        k = opaque(k + uint64(1))


@inline
def _add_queued(cells: np.ndarray, queue: _Queue, waiting: int) -> None:
    """Add the queued changes to their cells, with zeros to fill the last round."""
    store(queue.places, waiting, lane_numbers(UNROLLED))
    store(queue.changes, waiting, load(queue.changes, 0, UNROLLED) * 0)
    item = 0
    while item < waiting:
        for k in range(UNROLLED):
            cells[element(queue.places, item + k)] += element(queue.changes, item + k)
        item = opaque(item + UNROLLED)


@inline
def _enqueue(
    cells: np.ndarray, rows: Rows, queue: _Queue, waiting: int, site: int, first_cell: int, up: int
) -> int:
    """Queue the changes from a spin that flips in one lane. Return the queue's new length."""
    edge = int64(element(rows.starts, site))
    end = int64(element(rows.starts, site + 1))
    burst = queue.burst
    while edge < end:
        if waiting > QUEUE - BURST:  # only after a hub
            _add_queued(cells, queue, waiting)
            waiting = 0
        change = up * rows.weights.shape[1] + edge
        if burst == BURST:
            store(queue.places, waiting, load(rows.neighbours, edge, BURST) + first_cell)
            store(queue.changes, waiting, load(rows.weights, change, BURST))
        else:
            store(queue.places, waiting, load(rows.neighbours, edge, SHORT_BURST) + first_cell)
            store(queue.changes, waiting, load(rows.weights, change, SHORT_BURST))
        waiting += min(int(end - edge), burst)
        edge = opaque(edge + burst)
    return waiting


@kernel
def _run(
    state: tuple[np.ndarray, ...],
    draws: _Draws,
    queue: _Queue,
    log: FlipLog | None,
    rows: Rows,
    low_rank: LowRank | None,
    softness: float32,
    thresholds: np.ndarray,
    first: int,
) -> None:
    """Make one update at each threshold."""
    all_cells, all_overlaps, keys = state
    size = all_cells.shape[1] // LANES
    for group in range(len(all_cells)):
        cells = all_cells[group]
        overlaps = all_overlaps[group]
        done = 0
        while done < len(thresholds):
            count = _draw(draws, keys, group, size, softness, len(thresholds) - done, first + done)
            for ahead in range(count):
                flips = _decide(cells, overlaps, low_rank, draws, ahead * LANES, thresholds[done + ahead])
                waiting = 0
                while flips:
                    lane = lowest_bit(flips)
                    flips &= flips - uint64(1)
                    site = element(draws.sites, ahead * LANES + lane)
                    place = element(draws.places, ahead * LANES + lane)
                    cell = int64(cells[place])
                    spin = 2 * (cell & 1) - 1
                    cells[place] = cell ^ 1
                    if low_rank is not None:
                        _move_overlaps(overlaps, low_rank, lane, site, spin)
                    if log is not None:
                        energy = (
                            0.0
                            if low_rank is None
                            else low_rank_energy(low_rank.strengths, overlaps[:, lane])
                        )
                        log_flip(log, group * LANES + lane, site, spin, spin * (cell >> 1), energy)
                    waiting = _enqueue(cells, rows, queue, waiting, site, place - site, cell & 1)
                _add_queued(cells, queue, waiting)
            done += count
