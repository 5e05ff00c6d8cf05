"""Spins held as bits, 64 replicas to a word, and sums over them.

The layout is `bits[group, site, word]`. A set bit is spin +1. After the last site comes a ghost that is
always +1, so that a bias can be treated as one more coupling. The JAX engine extends `unpack`, `same` and
`sum_where` to bits that lie on devices.
"""

from collections.abc import Callable
from functools import singledispatch

import numpy as np
from numpy import int8, int16, int64, uint64

from .jit import aligned_zeros, inline, kernel
from .random import Array
from .simd import mask_of, splat, store, where

_COLUMN = 1024  # sites transposed at a time
_RUN = 256  # this many weights of one byte sum within int16


def pack(spins: np.ndarray, words: int = 1) -> np.ndarray:
    """States, one row a replica, as bits in groups of `words` words. Positive entries are spin +1."""
    replicas, size = spins.shape
    bits = aligned_zeros((-(-replicas // (64 * words)), size + 1, words), uint64)
    bits[:, size] = ~uint64(0)
    _pack(np.require(spins, int8, ["C", "W"]), bits, np.empty(_COLUMN, uint64))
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
    """Whether all lanes agree."""
    return np.array_equal(bits, others)


def packed_states(size: int, first: int, stop: int) -> np.ndarray:
    """The states whose binary digits count from `first`, which begins a word, to the word that has `stop`."""
    in_word = [sum(1 << lane for lane in range(64) if lane >> site & 1) for site in range(min(size, 6))]
    words = np.arange(first // 64, -(-stop // 64))
    bits = np.full((len(words), size + 1, 1), ~uint64(0))
    bits[:, : len(in_word), 0] = np.array(in_word, uint64)
    bits[:, len(in_word) : size, 0] = -(words[:, None] >> np.arange(size - len(in_word)) & 1)
    return bits


@singledispatch
def sum_where(bits: Array, pairs: np.ndarray, weights: np.ndarray, both: bool) -> np.ndarray:
    """For each lane, the sum of the int64 weights whose pair of spins differ, or (`both`) are both +1."""
    sums = np.empty(bits.shape[0] * bits.shape[2] * 64, int64)
    _sum_where(bits, pairs, weights, both, sums)
    return sums


@kernel
def _pack(spins: np.ndarray, bits: np.ndarray, column: np.ndarray) -> None:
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
def _unpack(bits: np.ndarray, spins: np.ndarray, down: int8, skipped: int, column: np.ndarray) -> None:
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


@inline
def _active(column: np.ndarray, pairs: np.ndarray, term: int, both: bool) -> Array:
    a, b = column[pairs[term, 0]], column[pairs[term, 1]]
    return mask_of(a & b if both else a ^ b)


@kernel
def _sum_where(
    bits: np.ndarray, pairs: np.ndarray, weights: np.ndarray, both: bool, sums: np.ndarray
) -> None:
    largest = 0
    for weight in weights:
        largest = max(largest, abs(weight))
    for index in range(len(sums) // 64):
        column = bits[index // bits.shape[2], :, index % bits.shape[2]]
        total = splat(int64(0), 64)
        if largest < 128:
            for start in range(0, len(weights), _RUN):
                run = splat(int16(0), 64)
                for term in range(uint64(start), uint64(min(start + _RUN, len(weights)))):
                    run = where(_active(column, pairs, term, both), run + weights[term], run)
                total += run.astype(int64)
        else:
            for term in range(len(weights)):
                total = where(_active(column, pairs, term, both), total + weights[term], total)
        store(sums, 64 * index, total)
