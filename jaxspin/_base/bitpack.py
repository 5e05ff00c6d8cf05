"""Spins held as bits, 64 replicas to a word, and sums over them.

The layout is `bits[group, site, word]`. A *lane* is the place of one replica, and a set bit is spin +1. After
the last site comes the *ghost*, a spin that is always +1, so that a bias can be treated as one more coupling.
The JAX engine extends `unpack`, `same` and `sum_where` to bits that lie on devices.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import NamedTuple

import numpy as np
from numpy import int8, int16, int32, int64, uint32, uint64

from .jit import HAS_AVX512, REGISTER_WORDS, aligned_zeros, inline, kernel
from .random import Array, view
from .simd import add_where, element, load, opaque, registers, splat, store

LOW_PLANES = 5  # binary digits of a count that stay in registers while bits are added to it
_COLUMN = 1024  # sites transposed at a time
_HALVES = 2 * REGISTER_WORDS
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
    """Whether two packed sets of states agree in every lane."""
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
    size = abs(weights[0]) if len(weights) else 0
    whole_registers = bits.shape[2] == REGISTER_WORDS and bits.shape[1] < 2**28
    if whole_registers and size and (np.abs(weights) == size).all():
        terms = _Terms(pairs * uint32(REGISTER_WORDS), (weights >> 63).astype(int32))
        planes = aligned_zeros((max(LOW_PLANES, len(weights).bit_length()), REGISTER_WORDS), uint64)
        _count_where(np.ascontiguousarray(bits), terms, both or None, planes, sums)
        return size * (sums + terms.signs.sum())
    _sum_where(bits, pairs, weights, both, np.empty(_RUN, uint64), sums)
    return sums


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
def _sum_where(
    bits: np.ndarray, pairs: np.ndarray, weights: np.ndarray, both: bool, active: np.ndarray, sums: np.ndarray
) -> None:
    """`sum_where` for any weights, one word of lanes at a time."""
    largest = 0
    for weight in weights:
        largest = max(largest, abs(weight))
    for index in range(len(sums) // 64):
        column = bits[index // bits.shape[2], :, index % bits.shape[2]]
        total = splat(int64(0), 64)
        for start in range(0, len(weights), _RUN):
            count = min(_RUN, len(weights) - start)
            for k in range(count):
                a = column[pairs[uint64(start + k), 0]]
                b = column[pairs[uint64(start + k), 1]]
                active[k] = a & b if both else a ^ b
            if largest < 128:
                run = splat(int16(0), 64)
                for k in range(count):
                    run = add_where(active, k, run, weights[uint64(start + k)])
                total += run.astype(int64)
            else:
                for k in range(count):
                    total = add_where(active, k, total, weights[uint64(start + k)])
        store(sums, 64 * index, total)


@inline
def add_bits(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """The sum and carry of three bits in every lane. A running sum should be `c`, which is needed last."""
    if HAS_AVX512:  # which has one instruction for each of these
        return a ^ b ^ c, (a & b) | (c & (a | b))
    differ = a ^ b
    return differ ^ c, (a & b) | (differ & c)


@inline
def add_four(count: Array, a: Array, b: Array, c: Array, d: Array) -> Array:
    """Add four bits to every lane of a count, whose `LOW_PLANES` binary digits each fill a vector.

    Returns:
        The lanes that overflow.
    """
    ones, first_two = add_bits(a, b, count[0])
    count[0], second_two = add_bits(c, d, ones)
    count[1], carry = add_bits(first_two, second_two, count[1])
    for plane in range(2, LOW_PLANES):
        count[plane] ^= carry
        carry &= count[plane] ^ ~uint64(0)
    return carry


class _Terms(NamedTuple):
    """Terms whose weights differ only in sign."""

    ends: np.ndarray  # where the words of each term's two spins begin
    signs: np.ndarray  # -1 for a negative weight, else 0


@inline
def _counted(words: np.ndarray, terms: _Terms, term: int, both: bool | None) -> Array:
    """The lanes in which a term is active; or, if its weight is negative, the others."""
    a = load(words, element(terms.ends, 2 * term), REGISTER_WORDS)
    b = load(words, element(terms.ends, 2 * term + 1), REGISTER_WORDS)
    negative = view(splat(element(terms.signs, term), _HALVES), uint64)
    return (a ^ b if both is None else a & b) ^ negative


@inline
def carry_into(planes: np.ndarray, carry: Array, first: int, stop: int) -> None:
    """Add 2**first to the counts of some lanes. Row k of `planes` holds binary digit k of all counts."""
    while first < stop:
        digit = load(planes, first * REGISTER_WORDS, REGISTER_WORDS)
        store(planes, first * REGISTER_WORDS, digit ^ carry)
        carry &= digit
        first = opaque(first + 1)


@kernel
def _count_where(
    bits: np.ndarray, terms: _Terms, both: bool | None, planes: np.ndarray, counts: np.ndarray
) -> None:
    """Count the terms that `_counted` marks, by full adders on a whole register of lanes at a time.

    `both` is None in place of False, so that each case is compiled without the other.
    """
    digits = len(planes)
    zero = splat(uint64(0), REGISTER_WORDS)
    for group in range(len(bits)):
        words = bits[group]
        low = registers(zero, LOW_PLANES)
        for digit in range(LOW_PLANES, digits):
            store(planes, digit * REGISTER_WORDS, zero)
        term = 0
        while term + 4 <= len(terms.signs):
            overflow = zero
            stop = min(
                term + 2**LOW_PLANES, len(terms.signs) - 3
            )  # so that the low digits overflow at most once
            while term < stop:
                a = _counted(words, terms, term, both)
                b = _counted(words, terms, term + 1, both)
                c = _counted(words, terms, term + 2, both)
                d = _counted(words, terms, term + 3, both)
                overflow |= add_four(low, a, b, c, d)
                term = opaque(term + 4)
            carry_into(planes, overflow, LOW_PLANES, digits)
        for digit in range(LOW_PLANES):
            store(planes, digit * REGISTER_WORDS, low[digit])
        while term < len(terms.signs):
            carry_into(planes, _counted(words, terms, term, both), 0, digits)
            term = opaque(term + 1)
        for word in range(REGISTER_WORDS):
            count = splat(int64(0), 64)
            for digit in range(digits):
                count = add_where(planes, digit * REGISTER_WORDS + word, count, 1 << digit)
            store(counts, 64 * (group * REGISTER_WORDS + word), count)
