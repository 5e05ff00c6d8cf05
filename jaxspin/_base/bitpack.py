"""Spins held as bits, 64 replicas to a word.

The layout is `bits[group, site, word]`. A *lane* is the place of one replica, and a set bit is spin +1. After
the last site comes the *ghost*, a spin that is always +1, so that a bias can be treated as one more coupling.
The JAX engine extends `unpack` and `same` to bits that lie on devices.
"""

from collections.abc import Callable
from functools import singledispatch

import numpy as np
from numpy import int8, uint32, uint64

from .jit import aligned_empty, aligned_zeros, kernel
from .random import SWEEP_LIMIT, Array, random_bits
from .simd import load, lowest_bit, splat, word_of

_COLUMN = 1024  # sites transposed at a time


def pack(spins: np.ndarray, words: int = 1) -> np.ndarray:
    """States, one row a replica, as bits in groups of `words` words. Positive entries are spin +1."""
    replicas, size = spins.shape
    bits = aligned_zeros((-(-replicas // (64 * words)), size + 1, words), uint64)
    bits[:, size] = ~uint64(0)
    _pack(np.require(spins, int8, ["C", "W"]), bits, np.empty(_COLUMN, uint64))
    return bits


def pack_random(keys: np.ndarray, size: int, words: int) -> np.ndarray:
    """`pack(random_spins(keys, size), words)` without the rows, for keys that fill whole groups."""
    bits = aligned_empty((keys.shape[1] // (64 * words), size + 1, words), uint64)
    bits[:, size] = ~uint64(0)
    _pack_random(keys, bits)
    return bits


def evaluate(function: Callable[[np.ndarray], np.ndarray], states: np.ndarray) -> np.ndarray:
    """Apply a function of packed bits to one state or to each row of many. Positive entries are spin +1."""
    rows = np.atleast_2d(states)
    return function(pack(rows))[: len(rows)].reshape(states.shape[:-1])[()]


@singledispatch
def unpack(bits: Array, states: np.ndarray, down: int = -1, first: int = 0) -> np.ndarray:
    """Fill the int8 rows of `states` with 1 and `down`, from lane `first` on, which begins a word."""
    _unpack(bits, states, int8(down), first, np.empty(_COLUMN, uint64))
    return states


@singledispatch
def same(bits: Array, others: Array) -> bool:
    """Whether two packed sets of states agree in every lane."""
    return np.array_equal(bits, others)


def copy_lanes(bits: np.ndarray, sources: np.ndarray) -> None:
    """Give lane k the state of lane `sources[k]`. It is fast if each word draws on few rotated words."""
    _copy_lanes(bits.copy(), bits, sources)


def packed_states(size: int, first: int, stop: int) -> np.ndarray:
    """The states whose binary digits count from `first`, which begins a word, to the word that has `stop`."""
    in_word = [sum(1 << lane for lane in range(64) if lane >> site & 1) for site in range(min(size, 6))]
    words = np.arange(first // 64, -(-stop // 64))
    bits = np.full((len(words), size + 1, 1), ~uint64(0))
    bits[:, : len(in_word), 0] = np.array(in_word, uint64)
    bits[:, len(in_word) : size, 0] = -(words[:, None] >> np.arange(size - len(in_word)) & 1)
    return bits


@kernel
def _pack(spins: np.ndarray, bits: np.ndarray, column: np.ndarray) -> None:
    """Transpose rows of spins into bits, through a `column` that stays in the cache."""
    replicas, size = spins.shape
    for first in range(0, replicas, 64):
        group, word = divmod(first // 64, bits.shape[2])
        for start in range(0, size, len(column)):
            count = min(len(column), size - start)
            for k in range(count):
                column[k] = 0
            for lane in range(min(64, replicas - first)):
                row = spins[first + lane][start:]
                for k in range(count):
                    column[k] |= uint64(row[k] > 0) << uint64(lane)
            for k in range(count):
                bits[group, start + k, word] = column[k]


@kernel
def _pack_random(keys: np.ndarray, bits: np.ndarray) -> None:
    """A draw gives 32 spins, from the highest bit of each byte to the lowest."""
    size = bits.shape[1] - 1
    for first in range(0, keys.shape[1], 64):
        group, word = divmod(first // 64, bits.shape[2])
        low = load(keys[0], first, 64)
        high = load(keys[1], first, 64)
        for start in range(0, size, 32):
            draw = random_bits(low, high, splat(uint32(SWEEP_LIMIT), 64), splat(uint32(start // 32), 64))
            for k in range(min(32, size - start)):
                bits[group, start + k, word] = word_of((draw & (1 << (k ^ 7))) != 0)


@kernel
def _unpack(bits: np.ndarray, spins: np.ndarray, down: int8, skipped: int, column: np.ndarray) -> None:
    """The inverse of `_pack`, leaving out the first `skipped` lanes."""
    replicas, size = spins.shape
    for first in range(0, replicas, 64):
        group, word = divmod((skipped + first) // 64, bits.shape[2])
        for start in range(0, size, len(column)):
            count = min(len(column), size - start)
            for k in range(count):
                column[k] = bits[group, start + k, word]
            for lane in range(min(64, replicas - first)):
                row = spins[first + lane][start:]
                for k in range(count):
                    row[k] = int8(1) if column[k] & (uint64(1) << uint64(lane)) else down


@kernel
def _copy_lanes(old: np.ndarray, bits: np.ndarray, sources: np.ndarray) -> None:
    """Move together all lanes of a word that come from one word, by one rotation."""
    words = bits.shape[2]
    for first in range(0, len(sources), 64):
        count = min(64, len(sources) - first)
        target = bits[first // 64 // words, :, first // 64 % words]
        waiting = ~uint64(0) >> uint64(64 - count)
        while waiting:
            lane = lowest_bit(waiting)
            word = sources[first + lane] // 64
            turn = (sources[first + lane] - lane) % 64
            together = uint64(0)
            for other in range(lane, count):
                together |= uint64(sources[first + other] == 64 * word + (other + turn) % 64) << uint64(other)
            waiting &= ~together
            if turn or word != first // 64:
                column = old[word // words, :, word % words]
                for site in range(len(target)):
                    turned = column[site] >> uint64(turn) | column[site] << uint64(-turn % 64)
                    target[site] ^= (target[site] ^ turned) & together
