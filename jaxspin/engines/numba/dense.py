"""The loop for dense networks in fixed order. Each replica keeps its fields, and only a flip costs work.

A *block* of 64 sites is tested at once. The first flip corrects the block's own fields, and the later sites
are tested again. The flips then reach all other fields in one pass, while the block's rows are in cache.
"""

import math

import numpy as np
from numpy import float32, int8, int32, int64, uint32, uint64

from ..._base.bitpack import pack
from ..._base.jit import REGISTER_WORDS, aligned_zeros, inline, kernel
from ..._base.random import Array, random_bits, view
from ..._base.simd import add_where, element, lane_numbers, lane_of, load, lowest_bit, splat, store, word_of
from ..contract import Batch, Dynamics
from .best import FlipLog, log_flip
from .shared import LANES, USUAL_FLIP_RATE, NumbaLoop, bits_to_noise

BLOCK = LANES
STRIP = 16 * REGISTER_WORDS  # fields that stay in registers while rows are added to them
_HISTORY = 32  # sweeps whose states are scored together


class Dense(NumbaLoop):
    """Sweeps in fixed order over a dense network without low-rank factors."""

    name = "dense"
    grain = 1
    by_sweeps = True

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        self.most = LANES
        # Spins are stored in visiting order, with the clamped ones last.
        self.order = np.concatenate([dynamics.sites, dynamics.clamped])
        self.width = -(-network.size // STRIP) * STRIP
        matrix = np.zeros((self.width, self.width), network.dtype)
        dense = network.matrix(network.dtype)
        matrix[: network.size, : network.size] = dense[self.order].take(self.order, axis=1)
        self.all_down = np.zeros(self.width, network.dtype)
        self.all_down[: network.size] = network.all_down[self.order]
        self.doubled = aligned_zeros((self.width // STRIP, self.width, STRIP), network.dtype)
        self.doubled[:] = 2 * matrix.reshape(self.width, -1, STRIP).swapaxes(0, 1)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        if not dynamics.in_sweeps or network.rank or network.degree < network.size / 32:
            return math.inf
        return replicas * (0.5 + USUAL_FLIP_RATE * (7 + network.size * network.dtype.itemsize / 250))

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_DenseBatch":
        return _DenseBatch(self, spins, keys)


class _DenseBatch(Batch):
    """The spins of each replica as bits, and its fields."""

    def __init__(self, loop: Dense, spins: np.ndarray, keys: np.ndarray) -> None:
        self.loop = loop
        self.keys = keys
        self.longest_history = _HISTORY if len(spins) <= LANES else 0
        up = np.zeros((len(spins), loop.width), bool)
        up[:, : spins.shape[1]] = spins[:, loop.order] > 0
        self.words = np.packbits(up, axis=1, bitorder="little").view(uint64)  # [replica, block]
        self.flips = np.empty(len(spins), uint64)  # in the present block
        self.noises = aligned_zeros((len(spins), BLOCK), float32)
        self.fields = aligned_zeros((loop.width // STRIP, len(spins), STRIP), loop.doubled.dtype)
        self.fields[:] = loop.all_down.reshape(-1, 1, STRIP)
        self.log = FlipLog.of(loop.dynamics.network, spins) if loop.dynamics.keep_best else None  # in order
        _raise_spins(self.words, self.flips, self.fields, loop.doubled)

    def advance(self, thresholds: np.ndarray, first: int) -> None:
        loop = self.loop
        state = (self.words, self.flips, self.fields, self.keys, self.noises)
        _sweep(state, self.log, loop.doubled, loop.step, loop.dynamics.softness, thresholds, first)

    def history(self, thresholds: np.ndarray, first: int) -> np.ndarray:
        words = np.zeros((len(thresholds), LANES, self.words.shape[1]), uint64)
        for step in range(len(thresholds)):
            self.advance(thresholds[step : step + 1], first + step)
            words[step, : len(self.words)] = self.words
        return pack(self._by_index(self._in_order(words.reshape(-1, words.shape[2]))))

    def spins(self) -> np.ndarray:
        return self._by_index(self._in_order(self.words))

    def best_spins(self) -> np.ndarray:
        if not self.log:
            return super().best_spins()
        return self._by_index(self.log.best_spins(self._in_order(self.words)))

    def _in_order(self, words: np.ndarray) -> np.ndarray:
        """The states as ±1, in the order in which they are stored."""
        up = np.unpackbits(words.view(np.uint8), axis=1, count=len(self.loop.order), bitorder="little")
        return 2 * up.view(int8) - 1

    def _by_index(self, spins: np.ndarray) -> np.ndarray:
        """States in the network's own order."""
        return spins.take(np.argsort(self.loop.order), axis=1)


@inline
def _spread(
    words: np.ndarray, flips: np.ndarray, fields: np.ndarray, doubled: np.ndarray, block: int
) -> None:
    """Add to every field the effect of the flips just made in one block."""
    for strip in range(len(fields)):
        rows = doubled[strip, block * BLOCK :]
        strip_fields = fields[strip]
        for replica in range(len(words)):
            remaining = flips[replica]
            if remaining:
                down = ~int64(element(words, replica * words.shape[1] + block))
                inverted = 0
                field = load(strip_fields, replica * STRIP, STRIP)
                while remaining:
                    site = lowest_bit(remaining)
                    mask = -(down >> site & 1)
                    field += load(rows, site * STRIP, STRIP) ^ mask  # -x is ~x + 1, and the ones come last
                    inverted -= mask
                    remaining &= remaining - uint64(1)
                store(strip_fields, replica * STRIP, field + inverted)


@kernel
def _raise_spins(words: np.ndarray, flips: np.ndarray, fields: np.ndarray, doubled: np.ndarray) -> None:
    """Turn the fields of the all-down state into those of `words`."""
    for block in range(words.shape[1]):
        for replica in range(len(words)):
            flips[replica] = words[replica, block]
        _spread(words, flips, fields, doubled, block)


@inline
def _visit_block(
    words: np.ndarray,
    log: FlipLog | None,
    replica: int,
    block: int,
    untested: uint64,
    field: Array,
    limit: Array,
    rows: np.ndarray,
) -> uint64:
    """Update the spins of a replica's block in turn, and return those that flip."""
    word = element(words[replica], block)
    spins = add_where(words[replica], block, splat(int32(-1), BLOCK), 2).astype(float32)
    offset = block * BLOCK & (STRIP - 1)
    flipped = uint64(0)
    while True:
        unstable = untested & word_of(field.astype(float32) * spins < limit)
        if not unstable:
            return flipped
        site = lowest_bit(unstable)
        up = int64(word) >> site & 1
        if log is not None:
            spin = 2 * up - 1
            log_flip(log, replica, block * BLOCK + site, spin, spin * lane_of(field, site), 0.0)
        field += (load(rows, site * STRIP + offset, BLOCK) ^ -up) + up
        flipped |= uint64(1) << uint64(site)
        untested &= ~uint64(1) << uint64(site)


@kernel
def _sweep(
    state: tuple[np.ndarray, ...],
    log: FlipLog | None,
    doubled: np.ndarray,
    free: int,
    softness: float32,
    thresholds: np.ndarray,
    first: int,
) -> None:
    """Make one sweep over the first `free` spins at each threshold."""
    words, flips, fields, keys, noises = state
    for step in range(len(thresholds)):
        sweep = splat(uint32(first + step), BLOCK)
        for start in range(0, free, BLOCK):
            block = start // BLOCK
            strip, offset = divmod(start, STRIP)
            positions = lane_numbers(BLOCK) + start
            movable = word_of(positions < free)
            rows = doubled[strip, start:]
            for replica in range(len(words)):
                draw = random_bits(
                    splat(keys[0, replica], BLOCK), splat(keys[1, replica], BLOCK), sweep, positions
                )
                store(noises, replica * BLOCK, view(draw, float32))
            bits_to_noise(noises, len(words), softness)
            for replica in range(len(words)):
                field = load(fields[strip], replica * STRIP + offset, BLOCK)
                limit = load(noises, replica * BLOCK, BLOCK) * thresholds[step]
                flips[replica] = _visit_block(words, log, replica, block, movable, field, limit, rows)
                words[replica, block] ^= flips[replica]
            _spread(words, flips, fields, doubled, block)
