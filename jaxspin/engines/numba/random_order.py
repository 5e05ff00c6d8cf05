"""The loop for random order on sparse and low-rank networks: 64 replicas draw sites, and decide together.

A *cell* holds twice a spin's field, plus 1 if the spin is up, so one load serves a decision. The rows of
all the spins that flip are queued in short segments, and then added in one loop of predictable branches.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int8, int32, int64, uint32, uint64

from ..._base.jit import aligned_zeros, inline, kernel
from ..._base.random import SECOND_DRAW, random_bits, view
from ..._base.simd import (
    element,
    gather_listed,
    lane_numbers,
    lane_of,
    load,
    lowest_bit,
    opaque,
    prefetch,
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
DECIDED = 32  # lanes decided at a time
SEGMENT = 4  # neighbours in a segment
BURST = 16  # segments queued by one store
QUEUE = LANES * BURST
LARGEST_LOGGED = 2**18  # spins; beyond these, the marks of 64 replicas would take too much memory


class _Segments(NamedTuple):
    """The rows of the couplings, each filled to a whole number of segments."""

    starts: np.ndarray  # each site's first segment
    neighbours: np.ndarray
    changes: np.ndarray  # row 2k is segment k for a spin that goes up, and 2k + 1 for one that goes down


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
        starts, neighbours, weights = Rows.of(network.couplings, self.dtype, times=4).padded(SEGMENT)
        changes = np.stack([weights.reshape(-1, SEGMENT), -weights.reshape(-1, SEGMENT)], axis=1).ravel()
        self.segments = _Segments((starts // SEGMENT).astype(int32), neighbours, changes)
        self.low_rank = LowRank.of(network)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        segments = network.couplings.nnz // SEGMENT + network.size
        fits = len(dynamics.sites) == network.size and 2 * LANES * segments < 2**32 and network.reach < 2**61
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
        self.queue = aligned_zeros((QUEUE + BURST,), uint32)
        self.log = FlipLog.of(network, spins) if loop.dynamics.keep_best else None

    def advance(self, thresholds: np.ndarray, first: int) -> None:
        loop = self.loop
        state = (self.cells.reshape(len(self.overlaps), -1), self.overlaps, self.keys, self.queue)
        softness = loop.dynamics.softness
        _run(state, self.draws, self.log, loop.segments, loop.low_rank, softness, thresholds, first)

    def spins(self) -> np.ndarray:
        return (self.cells[: self.replicas].astype(int8) & 1) * int8(2) - int8(1)

    def best_spins(self) -> np.ndarray:
        return self.log.best_spins(self.spins()) if self.log else super().best_spins()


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
        sites = (draw.astype(uint64) * uint32(size) >> 32).astype(uint32)  # as `random.below` gives
        store(draws.sites, ahead * LANES, sites)
        store(draws.places, ahead * LANES, sites + lane_numbers(LANES) * size)
    return count


@inline
def _decide(
    cells: np.ndarray, overlaps: np.ndarray, low_rank: LowRank, draws: _Draws, first: int, threshold: float32
) -> uint64:
    """The lanes that flip in the update whose draws begin at `first`."""
    flips = uint64(0)
    lane = 0
    while lane < LANES:
        cell = gather_listed(cells, draws.places, first + lane, DECIDED)
        limit = load(draws.noises, first + lane, DECIDED) * threshold
        up = (cell & 1) != 0
        if len(low_rank.strengths) == 0:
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
def _add_queued(cells: np.ndarray, segments: _Segments, queue: np.ndarray, waiting: int) -> None:
    """Add each queued segment to the cells of its lane. An entry is LANES * row of `changes` + lane."""
    size = uint64(len(cells) // LANES)
    item = 0
    while item < waiting:
        entry = uint64(element(queue, item))
        offset = (entry & uint64(LANES - 1)) * size
        sites = load(segments.neighbours, entry // uint64(2 * LANES) * uint64(SEGMENT), SEGMENT)
        for j in range(SEGMENT):
            change = element(segments.changes, int64(entry // uint64(LANES)) * SEGMENT + j)
            cells[offset + lane_of(sites, j)] += change
        item = opaque(item + 1)


@inline
def _enqueue(
    cells: np.ndarray, segments: _Segments, queue: np.ndarray, waiting: int, site: int, lane: int, up: int
) -> int:
    """Queue the segments of a spin that flips in one lane. Return the queue's new length."""
    segment = element(segments.starts, site)
    end = element(segments.starts, site + 1)
    prefetch(segments.neighbours, segment * SEGMENT)
    prefetch(segments.changes, segment * SEGMENT * 2)
    while segment < end:
        if waiting > QUEUE:  # only after a hub
            _add_queued(cells, segments, queue, waiting)
            waiting = 0
        store(queue, waiting, lane_numbers(BURST) * (2 * LANES) + ((2 * segment + up) * LANES + lane))
        waiting += min(end - segment, BURST)
        segment = opaque(segment + BURST)
    return waiting


@kernel
def _run(
    state: tuple[np.ndarray, ...],
    draws: _Draws,
    log: FlipLog | None,
    segments: _Segments,
    low_rank: LowRank,
    softness: float32,
    thresholds: np.ndarray,
    first: int,
) -> None:
    """Make one update at each threshold."""
    all_cells, all_overlaps, keys, queue = state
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
                    k = uint64(0)
                    while k < uint64(len(low_rank.strengths)):
                        overlaps[k, lane] -= 2 * spin * low_rank.factors[k, site]
                        k = opaque(k + uint64(1))
                    if log is not None:
                        energy = low_rank_energy(low_rank.strengths, overlaps[:, lane])
                        log_flip(log, group * LANES + lane, site, spin, spin * (cell >> 1), energy)
                    waiting = _enqueue(cells, segments, queue, waiting, site, lane, cell & 1)
                _add_queued(cells, segments, queue, waiting)
            done += count
