"""Blocks: for dense networks in fixed order. Each replica keeps its fields, and only a flip costs work.

A block of 64 sites is tested at once. The first flip corrects the block's own fields, and the later sites
are tested again. The flips then reach all other fields in one pass, while the block's rows are in cache.
"""

import math

import numpy as np
from numpy import float32, int8, int64, uint32, uint64

from ..._base.jit import aligned_zeros, inline, kernel
from ..._base.random import random_bits
from ..._base.rules import noise
from ..._base.simd import lane_numbers, load, lowest_bit, mask_of, splat, store, word_of
from ..contract import Batch, Dynamics
from .shared import USUAL_FLIP_RATE, NumbaLoop, signed

BLOCK = 64
STRIP = 128  # fields that stay in registers while rows are added to them


class Dense(NumbaLoop):
    name = "dense"
    grain = 1
    by_sweeps = True

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network, sites = dynamics.network, dynamics.sites
        self.most = 64
        # Spins are stored in visiting order, with the clamped ones last.
        self.order = np.concatenate([sites, dynamics.clamped])
        self.width = -(-network.size // STRIP) * STRIP
        matrix = np.zeros((self.width, self.width), network.dtype)
        dense = network.couplings.astype(network.dtype).toarray()
        matrix[: network.size, : network.size] = dense[self.order].take(self.order, axis=1)
        self.all_down = np.zeros(self.width, network.dtype)
        self.all_down[: network.size] = network.all_down[self.order]
        self.doubled = aligned_zeros((self.width // STRIP, self.width, STRIP), network.dtype)
        self.doubled[:] = 2 * matrix.reshape(self.width, -1, STRIP).swapaxes(0, 1)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        if not dynamics.whole_sweeps or network.rank or network.degree < network.size / 32:
            return math.inf
        return replicas * (0.5 + USUAL_FLIP_RATE * (7 + network.size * network.dtype.itemsize / 250))

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_DenseBatch":
        return _DenseBatch(self, spins, keys)


class _DenseBatch(Batch):
    def __init__(self, loop: Dense, spins: np.ndarray, keys: np.ndarray) -> None:
        self.loop, self.keys = loop, keys
        up = np.zeros((len(spins), loop.width), bool)
        up[:, : spins.shape[1]] = spins[:, loop.order] > 0
        self.words = np.packbits(up, axis=1, bitorder="little").view(uint64)
        self.flips = np.empty(len(spins), uint64)
        self.fields = aligned_zeros((loop.width // STRIP, len(spins), STRIP), loop.doubled.dtype)
        self.fields[:] = loop.all_down.reshape(-1, 1, STRIP)
        _raise_spins(self.words, self.flips, self.fields, loop.doubled)

    def advance(self, thresholds: np.ndarray, first: int) -> None:
        loop = self.loop
        state = self.words, self.flips, self.fields, self.keys
        _sweep(state, loop.doubled, loop.step, loop.dynamics.softness, thresholds, first)

    def spins(self) -> np.ndarray:
        up = np.unpackbits(self.words.view(np.uint8), axis=1, bitorder="little").view(int8)
        return 2 * up.take(np.argsort(self.loop.order), axis=1) - 1


@inline
def _spread(
    words: np.ndarray, flips: np.ndarray, fields: np.ndarray, doubled: np.ndarray, block: int
) -> None:
    """Add to every field the effect of the flips just made in one block."""
    for strip in range(len(fields)):
        rows, strip_fields = doubled[strip, block * BLOCK :], fields[strip]
        for replica in range(len(words)):
            remaining, up = flips[replica], words[replica, block]
            if remaining:
                field = load(strip_fields, replica * STRIP, STRIP)
                while remaining:
                    site = lowest_bit(remaining)
                    field += load(rows, site * STRIP, STRIP) * (2 * (int64(up) >> site & 1) - 1)
                    remaining &= remaining - uint64(1)
                store(strip_fields, replica * STRIP, field)


@kernel
def _raise_spins(words: np.ndarray, flips: np.ndarray, fields: np.ndarray, doubled: np.ndarray) -> None:
    """Turn the fields of the all-down state into those of `words`."""
    for block in range(words.shape[1]):
        for replica in range(len(words)):
            flips[replica] = words[replica, block]
        _spread(words, flips, fields, doubled, block)


@kernel
def _sweep(
    state: tuple,
    doubled: np.ndarray,
    free: int,
    softness: float32,
    thresholds: np.ndarray,
    first: int,
) -> None:
    words, flips, fields, keys = state
    for step in range(len(thresholds)):
        sweep = splat(uint32(first + step), BLOCK)
        for start in range(0, free, BLOCK):
            block, (strip, offset) = start // BLOCK, divmod(start, STRIP)
            positions, rows = lane_numbers(BLOCK) + start, doubled[strip, start:]
            for replica in range(len(words)):
                draw = random_bits(
                    splat(keys[0, replica], BLOCK), splat(keys[1, replica], BLOCK), sweep, positions
                )
                limit = noise(draw, splat(softness, BLOCK)) * thresholds[step]
                field, word = load(fields[strip], replica * STRIP + offset, BLOCK), words[replica, block]
                up, untested, flipped = mask_of(word), word_of(positions < free), uint64(0)
                while True:
                    unstable = untested & word_of(signed(up, field).astype(float32) < limit)
                    if not unstable:
                        break
                    site = lowest_bit(unstable)
                    field += load(rows, site * STRIP + offset, BLOCK) * (1 - 2 * (int64(word) >> site & 1))
                    flipped |= uint64(1) << uint64(site)
                    untested &= ~uint64(1) << uint64(site)
                words[replica, block], flips[replica] = word ^ flipped, flipped
            _spread(words, flips, fields, doubled, block)
