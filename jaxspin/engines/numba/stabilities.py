"""How the sparse loop sums a site's stability in 64 replicas at once.

The plain way starts from the field with every neighbour down, and adds twice each weight in the lanes where
its neighbour is up. On x86, 32-bit sums go faster by tables: a register holds what a *bundle* of three or
four neighbours adds in each of their joint states, and one instruction looks that up for a register of lanes.
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, uint32, uint64

from ..._base.jit import HAS_AVX2, REGISTER_WORDS, aligned_empty, inline, kernel
from ..._base.random import Array, view
from ..._base.simd import (
    add_where,
    element,
    evens_then_odds,
    lane_numbers,
    load,
    look_up,
    mask_of,
    opaque,
    splat,
    store,
)
from ...model.fixed_point import FixedPoint
from ..rows import Rows
from .shared import LANES, signed

TABLE = 2 * REGISTER_WORDS  # entries
BUNDLE = TABLE.bit_length() - 1  # neighbours


class Sums(NamedTuple):
    """The terms of every site's stability. With tables, `starts` and `neighbours` alone are used."""

    starts: np.ndarray
    neighbours: np.ndarray
    doubled: np.ndarray  # weights
    all_down: np.ndarray


def sums_and_tables(network: FixedPoint) -> tuple[Sums, np.ndarray | None]:
    """The terms, and the tables if those are used."""
    all_down = network.all_down.astype(network.dtype)
    if not (HAS_AVX2 and network.dtype == int32):
        return Sums(*Rows.of(network.couplings, network.dtype, times=2), all_down), None
    biased = network.bias != 0
    lengths = np.diff(network.couplings.indptr) + biased
    starts, neighbours, weights = Rows.of(network.couplings, int32).padded_to(lengths + -lengths % BUNDLE)
    last = starts[1:][biased] - 1
    neighbours[last] = network.size  # a bias couples to the ghost, a spin that is always +1
    weights[last] = network.bias[biased]
    tables = aligned_empty((len(weights) // BUNDLE, TABLE), int32)
    _fill_tables(weights, tables)
    return Sums(starts, neighbours, weights[:0], all_down), tables


@kernel
def _fill_tables(weights: np.ndarray, tables: np.ndarray) -> None:
    """A neighbour adds its weight where it agrees with the site's spin, and takes it away elsewhere.

    Bit k of an entry's number says that neighbour k differs.
    """
    for bundle in range(len(tables)):
        table = splat(int32(0), TABLE)
        for k in range(BUNDLE):
            agrees = (lane_numbers(TABLE) >> k & 1) == 0
            table += signed(agrees, splat(weights[bundle * BUNDLE + k], TABLE))
        store(tables, bundle * TABLE, table)


@inline
def coupled_stability(words: np.ndarray, sums: Sums, tables: np.ndarray | None, site: int) -> Array:
    """A site's stability in every lane, without its low-rank part."""
    edge = sums.starts[site]
    end = sums.starts[site + 1]
    if tables is None:
        field = splat(sums.all_down[site], LANES)
        while edge < end:
            field = add_where(words, sums.neighbours[edge], field, sums.doubled[edge])
            edge = opaque(edge + uint64(1))
        return signed(mask_of(element(words, site)), field)
    total = splat(sums.all_down.dtype.type(0), LANES)
    own = _spread(words, site) * (TABLE - 1)
    bundle = edge // uint64(BUNDLE)
    while edge < end:
        entries = own
        for k in range(BUNDLE):
            entries ^= _spread(words, element(sums.neighbours, edge + uint64(k))) << k
        total += look_up(load(tables, bundle * TABLE, TABLE), entries >> (lane_numbers(LANES) >> 3 << 2))
        bundle += uint64(1)
        edge = opaque(edge + uint64(BUNDLE))
    return evens_then_odds(total)


@inline
def _spread(words: np.ndarray, site: int) -> Array:
    """A site's 64 spins, one in every four bits of eight numbers, which are repeated.

    The repeats cost nothing. Shifting the k-th by 4k puts lanes 0, 32, 1, 33 and so on in the lowest bits.
    """
    halves = view(splat(element(words, site), 32), uint32)
    return halves >> (lane_numbers(LANES) >> 1 & 3) & 0x11111111
