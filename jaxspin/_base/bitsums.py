"""Exact sums of weights over packed states (see `bitpack`), in every lane at once.

Weights of one size are counted, small ones are added in 16 bits, and the others are looked up, eight at a
time, in tables of their sums. The JAX engine extends `sum_where` to bits that lie on devices.
"""

from dataclasses import dataclass
from functools import cached_property, singledispatch

import numpy as np
from numpy import int16, int64, uint8, uint32, uint64

from .adders import LOW_PLANES, add_four, carry_into
from .jit import REGISTER_WORDS, aligned_empty, inline, kernel
from .random import Array
from .simd import add_where, element, load, opaque, registers, splat, store

COLUMNS = 2  # of weights that are looked up together, which is enough for most real numbers
_RUN = 256  # this many weights below 128 sum within int16
_TABLES = 8  # in use at a time, each for eight terms
_WORDS_A_TABLE = 32  # that use the same tables, while their states stay in a cache
_ONES = ~uint64(0)


@dataclass(frozen=True, eq=False)
class Terms:
    """Pairs of spins with their weights. A term is *active* where its spins differ, or `both` are +1."""

    pairs: np.ndarray  # uint32 [term, end]
    weights: np.ndarray  # int64 [term, column]
    both: bool

    @cached_property
    def totals(self) -> np.ndarray:
        """The sum of each column of weights, as a column."""
        return self.weights.sum(axis=0)[:, None]

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """The least and the largest magnitude of a weight."""
        sizes = np.abs(self.weights)
        return (int(sizes.min()), int(sizes.max())) if sizes.size else (0, 0)

    @cached_property
    def by_sign(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the registers of each term's spins begin: for the positive weights, and for the negative."""
        places = self.pairs * uint32(REGISTER_WORDS)
        positive = self.weights[:, 0] > 0
        return places.compress(positive, axis=0), places.compress(~positive, axis=0)

    @cached_property
    def in_all_columns(self) -> np.ndarray:
        """The weights, with zeros for a missing column."""
        if self.weights.shape[1] == COLUMNS:
            return np.ascontiguousarray(self.weights)
        weights = np.zeros((len(self.weights), COLUMNS), int64)
        weights[:, : self.weights.shape[1]] = self.weights
        return weights


@singledispatch
def sum_where(bits: Array, terms: Terms) -> np.ndarray:
    """The sum of the weights of the active terms, as [column, lane]."""
    lanes = bits.shape[0] * bits.shape[2] * 64
    count, columns = terms.weights.shape
    least, largest = terms.sizes
    both = terms.both or None  # so that each case is compiled without the other
    bits = np.ascontiguousarray(bits)
    if columns == 1 and 0 < least == largest and bits.shape[2] == REGISTER_WORDS and bits.shape[1] < 2**28:
        sums = np.empty((1, lanes), int64)
        planes = aligned_empty((max(LOW_PLANES, count.bit_length() + 1), REGISTER_WORDS), uint64)
        _count(bits, terms.by_sign, both, largest, planes, sums)
        return sums
    if columns == 1 and largest < 128:
        sums = np.empty((1, lanes), int64)
        _add_small(bits, terms.pairs, terms.weights.ravel(), both, np.empty(_RUN, uint64), sums)
        return sums
    sums = np.zeros((lanes, COLUMNS), int64)
    active = np.empty(8 * _TABLES, uint64)
    room = aligned_empty((_TABLES, 256, COLUMNS), int64), active, active.view(uint8)
    _look_up(bits, terms.pairs, terms.in_all_columns, both, room, sums)
    return sums.T[:columns]


@inline
def _active(a: Array, b: Array, both: bool | None) -> Array:
    """The lanes in which a term is active, from the bits of its two spins."""
    return a ^ b if both is None else a & b


@inline
def _list_active(
    bits: np.ndarray, word: int, pairs: np.ndarray, both: bool | None, active: np.ndarray
) -> None:
    """The same for each of some terms, in one word of lanes."""
    column = bits[word // bits.shape[2], :, word % bits.shape[2]]
    for k in range(len(pairs)):
        active[k] = _active(column[element(pairs, 2 * k)], column[element(pairs, 2 * k + 1)], both)


@kernel
def _add_small(
    bits: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    both: bool | None,
    active: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum weights below 128, one word of lanes at a time."""
    for word in range(sums.size // 64):
        total = splat(int64(0), 64)
        for start in range(0, len(weights), _RUN):
            count = min(_RUN, len(weights) - start)
            _list_active(bits, word, pairs[start : start + count], both, active)
            run = splat(int16(0), 64)
            for k in range(count):
                run = add_where(active, k, run, element(weights, start + k))
            total += run.astype(int64)
        store(sums, 64 * word, total)


@kernel
def _look_up(
    bits: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    both: bool | None,
    room: tuple[np.ndarray, ...],
    sums: np.ndarray,
) -> None:
    """Sum any weights. A lane's byte says which of eight terms are active, and a table has their sum."""
    tables, active, active_bytes = room
    words = len(sums) // 64
    for first_word in range(0, words, _WORDS_A_TABLE):
        for start in range(0, len(weights), 8 * _TABLES):
            count = min(8 * _TABLES, len(weights) - start)
            _fill_tables(tables, weights[start : start + count])
            for word in range(first_word, min(words, first_word + _WORDS_A_TABLE)):
                _list_active(bits, word, pairs[start : start + count], both, active)
                _transpose_bytes(active)
                for lane in range(64):
                    total = load(sums, (64 * word + lane) * COLUMNS, COLUMNS)
                    for table in range(_TABLES):
                        entry = element(active_bytes, ((lane & 7) * _TABLES + table) * 8 + (lane >> 3))
                        total += load(tables, 256 * COLUMNS * table + entry * COLUMNS, COLUMNS)
                    store(sums, (64 * word + lane) * COLUMNS, total)


@inline
def _fill_tables(tables: np.ndarray, weights: np.ndarray) -> None:
    """Entry e of table t is the sum of the weights t + 8k for which bit k of e is set; 0 beyond the last."""
    for table in range(_TABLES):
        first = 256 * table * COLUMNS
        store(tables, first, splat(int64(0), COLUMNS))
        k = 0
        while k < 8:
            term = table + _TABLES * k
            weight = (
                load(weights, term * COLUMNS, COLUMNS) if term < len(weights) else splat(int64(0), COLUMNS)
            )
            for entry in range(1 << k):
                place = first + entry * COLUMNS
                store(tables, place + (COLUMNS << k), load(tables, place, COLUMNS) + weight)
            k = opaque(k + 1)


@inline
def _transpose_bytes(rows: np.ndarray) -> None:
    """Among eight rows, bit j of each byte in row k changes places with bit k of that byte in row j."""
    for step, mask in (1, 0x5555555555555555), (2, 0x3333333333333333), (4, 0x0F0F0F0F0F0F0F0F):
        for row in range(8):
            if not row & step:
                low = load(rows, row * _TABLES, _TABLES)
                high = load(rows, (row + step) * _TABLES, _TABLES)
                differing = (low >> step ^ high) & mask
                store(rows, row * _TABLES, low ^ differing << step)
                store(rows, (row + step) * _TABLES, high ^ differing)


@inline
def _active_register(words: np.ndarray, places: np.ndarray, term: int, both: bool | None) -> Array:
    """The lanes of a whole register in which a term is active."""
    a = load(words, element(places, 2 * term), REGISTER_WORDS)
    b = load(words, element(places, 2 * term + 1), REGISTER_WORDS)
    return _active(a, b, both)


@inline
def _add_active(words: np.ndarray, places: np.ndarray, both: bool | None, planes: np.ndarray) -> None:
    """Add to every lane's count the number of its active terms."""
    zero = splat(uint64(0), REGISTER_WORDS)
    low = registers(zero, LOW_PLANES)
    for plane in range(LOW_PLANES):
        low[plane] = load(planes, plane * REGISTER_WORDS, REGISTER_WORDS)
    term = 0
    while term + 4 <= len(places):
        overflow = zero
        stop = min(term + 2**LOW_PLANES, len(places) - 3)  # so that the low planes overflow at most once
        while term < stop:
            a = _active_register(words, places, term, both)
            b = _active_register(words, places, term + 1, both)
            c = _active_register(words, places, term + 2, both)
            d = _active_register(words, places, term + 3, both)
            overflow |= add_four(low, a, b, c, d)
            term = opaque(term + 4)
        carry_into(planes, overflow, LOW_PLANES, len(planes))
    for plane in range(LOW_PLANES):
        store(planes, plane * REGISTER_WORDS, low[plane])
    while term < len(places):
        carry_into(planes, _active_register(words, places, term, both), 0, len(planes))
        term = opaque(term + 1)


@kernel
def _count(
    bits: np.ndarray,
    by_sign: tuple[np.ndarray, np.ndarray],
    both: bool | None,
    size: int,
    planes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum weights of one size, by full adders. In two's complement, x - y is ~(~x + y)."""
    for group in range(len(bits)):
        for plane in range(len(planes)):
            store(planes, plane * REGISTER_WORDS, splat(uint64(0), REGISTER_WORDS))
        for places in by_sign:
            _add_active(bits[group], places, both, planes)
            for first in range(0, planes.size, REGISTER_WORDS):
                store(planes, first, load(planes, first, REGISTER_WORDS) ^ _ONES)
        for word in range(REGISTER_WORDS):
            total = splat(int64(0), 64)
            for plane in range(len(planes)):
                worth = -size << plane if plane == len(planes) - 1 else size << plane
                total = add_where(planes, plane * REGISTER_WORDS + word, total, worth)
            store(sums, 64 * (group * REGISTER_WORDS + word), total)
