"""Lanes: 64 replicas visit each site together, and sum its field afresh. For any weights, in fixed order."""

import math

import numpy as np
from numpy import float32, float64, uint32, uint64

from ..._base.jit import aligned_zeros, kernel
from ..._base.random import random_bits
from ..._base.rules import noise
from ..._base.simd import load, mask_of, opaque, splat, store, where, word_of
from ..contract import Dynamics
from ..rows import Rows
from .shared import LANES, BitBatch, NumbaLoop, factor_stability, lane_overlaps, move_overlap, signed

AHEAD = 32  # sites whose noise is drawn at a time, away from the unpredictable branches


class Sparse(NumbaLoop):
    name = "sparse"
    grain = LANES
    by_sweeps = True

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        # A field is its value with every neighbour down, plus twice the weight of each one that is up.
        self.all_down = network.all_down.astype(network.dtype)
        self.rows = Rows.of(network.couplings, network.dtype, times=2)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        if not dynamics.whole_sweeps:
            return math.inf
        return math.ceil(replicas / LANES) * (
            16 + network.degree * network.dtype.itemsize / 4 + 12 * network.rank
        )

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_Batch":
        return _Batch(self, spins, keys)


class _Batch(BitBatch):
    def __init__(self, loop: Sparse, spins: np.ndarray, keys: np.ndarray) -> None:
        super().__init__(spins, keys, words=1)
        self.loop = loop
        self.overlaps = lane_overlaps(loop.dynamics.network, spins)
        self.limits = aligned_zeros((AHEAD, LANES), float32)

    def advance(self, thresholds: np.ndarray, first: int) -> None:
        loop, dynamics, network = self.loop, self.loop.dynamics, self.loop.dynamics.network
        state = self.packed, self.overlaps, self.keys, self.limits
        model = *loop.rows, loop.all_down, network.factors, network.strengths
        _sweep(state, model, dynamics.sites, dynamics.softness, thresholds, first)


@kernel
def _sweep(
    state: tuple, model: tuple, sites: np.ndarray, softness: float32, thresholds: np.ndarray, first: int
) -> None:
    bits, all_overlaps, keys, limits = state
    starts, neighbours, doubled, all_down, factors, strengths = model
    for group in range(len(bits)):
        words, overlaps = bits[group, :, 0], all_overlaps[group]
        low, high = load(keys[0], group * LANES, LANES), load(keys[1], group * LANES, LANES)
        for step in range(len(thresholds)):
            sweep, threshold = splat(uint32(first + step), LANES), thresholds[step]
            for start in range(0, len(sites), AHEAD):
                some = sites[start : start + AHEAD]
                for ahead in range(len(some)):
                    draw = random_bits(low, high, sweep, splat(uint32(start + ahead), LANES))
                    store(limits, ahead * LANES, noise(draw, splat(softness, LANES)) * threshold)
                for ahead, site in enumerate(some):
                    field, edge, end = splat(all_down[site], LANES), starts[site], starts[site + 1]
                    while edge < end:
                        field = where(mask_of(bits[group, neighbours[edge], 0]), field + doubled[edge], field)
                        edge = opaque(edge + uint64(1))
                    up, limit = mask_of(words[site]), load(limits, ahead * LANES, LANES)
                    if len(strengths) == 0:
                        words[site] ^= word_of(signed(up, field).astype(float32) < limit)
                        continue
                    stability = signed(up, field).astype(float64)
                    for k in range(len(strengths)):
                        stability += factor_stability(
                            overlaps, k, splat(factors[k, site], LANES), strengths[k], up
                        )
                    flips = stability.astype(float32) < limit
                    words[site] ^= word_of(flips)
                    for k in range(len(strengths)):
                        move_overlap(overlaps, k, splat(factors[k, site], LANES), up, flips)
