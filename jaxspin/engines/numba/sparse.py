"""The loop for any weights in fixed order: 64 replicas visit each site together, and sum its field afresh."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int64, uint32, uint64

from ..._base.jit import aligned_zeros, inline, kernel
from ..._base.random import Array, random_bits, view
from ..._base.simd import element, load, mask_of, opaque, splat, store, where, word_of
from ..contract import Dynamics
from .best import SweepLog, low_rank_energies, sweep_logger
from .shared import (
    LANES,
    BitBatch,
    LowRank,
    NumbaLoop,
    bits_to_noise,
    factor_stability,
    fill_lanes,
    remember,
    signed,
)
from .stabilities import Sums, coupled_stability, sums_and_tables

AHEAD = 32  # sites whose noise is drawn at a time, away from the unpredictable branches
_log_sweep = sweep_logger(1)


class Sparse(NumbaLoop):
    """Sweeps in fixed order over any network."""

    name = "sparse"
    grain = LANES
    by_sweeps = True

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        self.sums, self.tables = sums_and_tables(network)
        self.low_rank = LowRank.of(network)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        if not dynamics.in_sweeps:
            return math.inf
        return math.ceil(replicas / LANES) * (
            16 + network.degree * network.dtype.itemsize / 4 + 12 * network.rank
        )

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_SparseBatch":
        return _SparseBatch(self, spins, keys)


class _Best(NamedTuple):
    """What `keep_best` needs. The energies are those of a `FlipLog`."""

    log: SweepLog
    excess: np.ndarray
    low_rank: np.ndarray


class _SparseBatch(BitBatch):
    """Packed states in groups of one word, and their overlaps with the low-rank factors."""

    def __init__(self, loop: Sparse, spins: np.ndarray, keys: np.ndarray) -> None:
        super().__init__(loop.dynamics, spins, keys, words=1)
        self.loop = loop
        self.overlaps = loop.low_rank.overlaps(spins)
        self.noises = aligned_zeros((AHEAD, LANES), float32)
        self.best = None
        if self.log:
            low_rank = low_rank_energies(loop.dynamics.network, fill_lanes(spins, LANES))
            self.best = _Best(self.log, np.zeros(len(low_rank), int64), low_rank)

    def sweep(self, thresholds: np.ndarray, first: int, history: np.ndarray) -> None:
        loop = self.loop
        state = (self.packed, self.overlaps, self.keys, self.noises, history)
        dynamics = loop.dynamics
        model = (loop.sums, loop.tables, loop.low_rank)
        _sweep(state, *model, self.best, dynamics.sites, dynamics.softness, thresholds, first)


@inline
def _fresh_mask(word: uint64) -> Array:
    """`mask_of` for use inside a loop. With AVX2, a mask that LLVM makes beforehand is kept lane by lane."""
    return mask_of(opaque(word))


@inline
def _follow_energy(
    best: _Best,
    group: int,
    position: int,
    flips: uint64,
    stability: Array,
    low_rank: LowRank,
    overlaps: np.ndarray,
) -> None:
    """Note which lanes flipped, and which of them set a record."""
    lane = group * LANES
    excess = load(best.excess, lane, LANES) + where(mask_of(flips), stability, 0).astype(int64)
    if len(low_rank.strengths) == 0:
        records = word_of(excess < 0)
        store(best.excess, lane, where(excess < 0, 0, excess))
    else:
        energy = _low_rank_energy(low_rank.strengths, overlaps)
        best_energy = load(best.low_rank, lane, LANES)
        records = word_of(excess.astype(float64) * 2.0 < best_energy - energy) & flips
        store(best.excess, lane, where(mask_of(records), 0, excess))
        store(best.low_rank, lane, where(mask_of(records), energy, best_energy))
    best.log.flips[position, 0] = flips
    best.log.records[position, 0] = records


@inline
def _low_rank_energy(strengths: np.ndarray, overlaps: np.ndarray) -> Array:
    """The low-rank part of every lane's energy."""
    energy = splat(0.0, LANES)
    for k in range(len(strengths)):
        overlap = load(overlaps, k * LANES, LANES).astype(float64)
        energy -= overlap * overlap * (strengths[k] / 2)
    return energy


@kernel
def _sweep(
    state: tuple[np.ndarray, ...],
    sums: Sums,
    tables: np.ndarray | None,
    low_rank: LowRank,
    best: _Best | None,
    sites: np.ndarray,
    softness: float32,
    thresholds: np.ndarray,
    first: int,
) -> None:
    """Make one sweep at each threshold."""
    bits, all_overlaps, keys, noises, history = state
    factors, strengths = low_rank
    for group in range(len(bits)):
        words = bits[group]
        overlaps = all_overlaps[group]
        low = load(keys[0], group * LANES, LANES)
        high = load(keys[1], group * LANES, LANES)
        for step in range(len(thresholds)):
            sweep = splat(uint32(first + step), LANES)
            threshold = thresholds[step]
            for start in range(0, len(sites), AHEAD):
                count = min(AHEAD, len(sites) - start)
                for ahead in range(count):
                    draw = random_bits(low, high, sweep, splat(uint32(start + ahead), LANES))
                    store(noises, ahead * LANES, view(draw, float32))
                bits_to_noise(noises, count, softness)
                for ahead in range(count):
                    site = element(sites, start + ahead)
                    coupled = coupled_stability(words, sums, tables, site)
                    word = element(words, site)
                    limit = load(noises, ahead * LANES, LANES) * threshold
                    if len(strengths) == 0:
                        flips = word_of(coupled.astype(float32) < limit)
                    else:
                        stability = coupled.astype(float64)
                        for k in range(len(strengths)):
                            overlap = load(overlaps, k * LANES, LANES)
                            factor = splat(factors[k, site], LANES)
                            stability += factor_stability(overlap, factor, strengths[k], _fresh_mask(word))
                        flips = word_of(stability.astype(float32) < limit)
                        for k in range(len(strengths)):
                            overlap = load(overlaps, k * LANES, LANES)
                            change = signed(_fresh_mask(word), splat(factors[k, site], LANES) * 2)
                            store(overlaps, k * LANES, where(_fresh_mask(flips), overlap - change, overlap))
                    words[site, 0] = word ^ flips
                    if best is not None:
                        _follow_energy(best, group, start + ahead, flips, coupled, low_rank, overlaps)
            if best is not None:
                _log_sweep(best.log, group, sites)
            remember(history, step, group, words)
