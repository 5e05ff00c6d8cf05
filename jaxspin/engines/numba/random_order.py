"""Teams: random order for sparse and low-rank networks. 64 replicas each draw a site and decide together.

A *cell* holds twice a spin's field, plus 1 if the spin is up, so one load serves a decision. The rows of
all the spins that flip are queued in short segments, and then added in one loop of predictable branches.
"""

import math

import numpy as np
from numpy import float32, float64, int8, uint32, uint64

from ..._base.jit import aligned_zeros, inline, kernel
from ..._base.random import SECOND_DRAW, below, random_bits
from ..._base.rules import noise
from ..._base.simd import gather, lane_numbers, lane_of, load, lowest_bit, opaque, splat, store, word_of
from ..contract import Batch, Dynamics
from ..rows import Rows
from .shared import (
    LANES,
    USUAL_FLIP_RATE,
    NumbaLoop,
    factor_stability,
    fill_lanes,
    lane_overlaps,
    local_fields,
    move_overlap,
    signed,
)

AHEAD = 16  # updates drawn at a time
SEGMENT = 4  # neighbours in a segment
BURST = 16  # segments queued by one store
QUEUE = LANES * BURST


class RandomOrder(NumbaLoop):
    name = "random_order"
    grain = LANES
    by_sweeps = False

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        self.dtype = np.promote_types(np.min_scalar_type(-2 * network.reach - 2), np.int16)
        starts, neighbours, weights = Rows.of(network.couplings, self.dtype, times=4).padded(SEGMENT)
        # Entry 2k of the changes is segment k for a spin that goes up, and 2k + 1 for one that goes down.
        changes = np.stack([weights.reshape(-1, SEGMENT), -weights.reshape(-1, SEGMENT)], axis=1).ravel()
        self.segments = (starts // SEGMENT).astype(uint32), neighbours, changes

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        fits = len(dynamics.sites) == network.size < 2**32 // LANES and network.reach < 2**61
        if not (dynamics.random_order and fits) or dynamics.watched:
            return math.inf
        decisions = LANES * math.ceil(replicas / LANES)
        return decisions * (0.9 + 0.4 * network.rank + USUAL_FLIP_RATE * (1 + 0.45 * network.degree))

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_Batch":
        return _Batch(self, spins, keys)


class _Batch(Batch):
    def __init__(self, loop: RandomOrder, spins: np.ndarray, keys: np.ndarray) -> None:
        self.loop, self.replicas, network = loop, len(spins), loop.dynamics.network
        self.keys, self.overlaps = fill_lanes(keys.T, LANES).T.copy(), lane_overlaps(network, spins)
        spins = fill_lanes(spins, LANES) | 1
        self.cells = local_fields(network, spins, np.empty(spins.shape, loop.dtype))
        self.cells *= 2
        self.cells += spins > 0
        self.scratch = (
            aligned_zeros((AHEAD, LANES), float32),
            aligned_zeros((AHEAD, LANES), uint32),
            aligned_zeros((2, QUEUE + BURST), uint32),
        )

    def advance(self, thresholds: np.ndarray, first: int) -> None:
        dynamics, network = self.loop.dynamics, self.loop.dynamics.network
        state = self.cells.reshape(len(self.overlaps), -1), self.overlaps, self.keys, *self.scratch
        _run(
            state,
            self.loop.segments,
            network.factors,
            network.strengths,
            dynamics.softness,
            thresholds,
            first,
        )

    def spins(self) -> np.ndarray:
        return (self.cells[: self.replicas].astype(int8) & 1) * int8(2) - int8(1)


@inline
def _add_queued(cells: np.ndarray, segments: tuple, queue: np.ndarray, waiting: uint64) -> None:
    _, neighbours, changes = segments
    item = uint64(0)
    while item < waiting:
        entry, offset = uint64(queue[0, item]), uint64(queue[1, item])
        sites = load(neighbours, (entry >> uint64(1)) * uint64(SEGMENT), SEGMENT)
        change = load(changes, entry * uint64(SEGMENT), SEGMENT)
        for j in range(SEGMENT):
            cells[offset + lane_of(sites, j)] += lane_of(change, j)
        item = opaque(item + uint64(1))


@inline
def _flip(
    cells: np.ndarray, segments: tuple, queue: np.ndarray, picks: np.ndarray, flips: uint64, ups: uint64
) -> None:
    """Flip the picked spin in each lane that `flips` marks, and correct its neighbours' cells."""
    starts, size, waiting = segments[0], uint64(len(cells) // LANES), uint64(0)
    while flips:
        lane = uint64(lowest_bit(flips))
        flips &= flips - uint64(1)
        site = uint64(picks[lane])
        cells[lane * size + site] ^= 1
        segment, end = uint64(starts[site]), uint64(starts[site + uint64(1)])
        while segment < end:
            if waiting > QUEUE:  # only after a hub
                _add_queued(cells, segments, queue, waiting)
                waiting = uint64(0)
            store(queue[0], waiting, (lane_numbers(BURST) + segment) * 2 + (ups >> lane & uint64(1)))
            store(queue[1], waiting, splat(uint32(lane * size), BURST))
            waiting += min(end - segment, uint64(BURST))
            segment = opaque(segment + uint64(BURST))
    _add_queued(cells, segments, queue, waiting)


@kernel
def _run(
    state: tuple,
    segments: tuple,
    factors: np.ndarray,
    strengths: np.ndarray,
    softness: float32,
    thresholds: np.ndarray,
    first: int,
) -> None:
    all_cells, all_overlaps, keys, limits, picks, queue = state
    size = all_cells.shape[1] // LANES
    for team in range(len(all_cells)):
        cells, overlaps, done = all_cells[team], all_overlaps[team], 0
        low, high = load(keys[0], team * LANES, LANES), load(keys[1], team * LANES, LANES)
        while done < len(thresholds):
            sweep, position = divmod(first + done, size)
            sweeps, count = splat(uint32(sweep), LANES), min(AHEAD, size - position, len(thresholds) - done)
            for ahead in range(count):
                positions = splat(uint32(position + ahead), LANES)
                draw = random_bits(low, high, sweeps, positions)
                store(limits, ahead * LANES, noise(draw, splat(softness, LANES)) * thresholds[done + ahead])
                draw = random_bits(low, high, sweeps, positions + SECOND_DRAW)
                store(picks, ahead * LANES, below(draw, splat(uint32(size), LANES)))
            for ahead in range(count):
                sites, limit = load(picks, ahead * LANES, LANES), load(limits, ahead * LANES, LANES)
                cell = gather(cells, lane_numbers(LANES) * size + sites)
                up = (cell & 1) != 0
                if len(strengths) == 0:
                    flips = signed(up, cell >> 1).astype(float32) < limit
                else:
                    stability = signed(up, cell >> 1).astype(float64)
                    for k in range(len(strengths)):
                        factor = gather(factors[k], sites)
                        stability += factor_stability(overlaps, k, factor, strengths[k], up)
                    flips = stability.astype(float32) < limit
                    move_overlap(overlaps, len(strengths) - 1, factor, up, flips)  # the last is still at hand
                    for k in range(len(strengths) - 1):
                        move_overlap(overlaps, k, gather(factors[k], sites), up, flips)
                _flip(cells, segments, queue, picks[ahead], word_of(flips), word_of(up))
            done += count
