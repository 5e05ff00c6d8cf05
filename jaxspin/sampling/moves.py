"""Moves of whole sets of spins, 64 replicas at a time.

A set is flipped within one rung, or swapped between two neighbouring rungs. Either move keeps the Boltzmann
distribution of every rung. Its cost is summed in integers over the spins that change, so that a large
coupling cannot round a small one away. Like a stability, a cost here is half the change of energy.

States are packed as [group of 64 replicas, site]. Keys are [half, replica], and must differ from those of the
sweeps. Together with a `turn`, which no key may be given twice, they fix the random bits.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int64, uint32, uint64
from scipy import sparse

from .._base.jit import inline, kernel
from .._base.random import Array, random_bits
from .._base.rules import SOFTNESS, noise
from .._base.simd import load, mask_of, opaque, splat, store, where, word_of
from ..engines.numba.shared import LANES, signed
from ..engines.rows import Rows
from ..model.fixed_point import FixedPoint

ALL_LANES = ~uint64(0)
_GLAUBER = SOFTNESS["glauber"]
_METROPOLIS = SOFTNESS["metropolis"]


class Sets(NamedTuple):
    """Sets of spins, end to end. Set k is `sites[starts[k] : starts[k + 1]]`."""

    starts: np.ndarray
    sites: np.ndarray

    @classmethod
    def of(cls, members: sparse.csr_array) -> "Sets":
        """From a matrix with a row for each set and a column for each spin."""
        return cls(members.indptr.astype(int64), members.indices.astype(uint32))

    @classmethod
    def of_equal_size(cls, rows: np.ndarray) -> "Sets":
        """From a row of sites for each set."""
        return cls(np.arange(len(rows) + 1) * rows.shape[1], rows.astype(uint32).ravel())


class KernelNetwork(NamedTuple):
    """A network for the kernels: a field is `all_down` plus `doubled` for each neighbour that is up."""

    starts: np.ndarray
    neighbours: np.ndarray
    doubled: np.ndarray
    all_down: np.ndarray
    factors: np.ndarray
    strengths: np.ndarray

    @classmethod
    def of(cls, fixed: FixedPoint) -> "KernelNetwork":
        """With 64-bit fields, so that any two forms can meet in one kernel."""
        rows = Rows.of(fixed.couplings, int64, times=2)
        return cls(*rows, fixed.all_down, fixed.factors, fixed.strengths)


def flip(
    bits: np.ndarray, keys: np.ndarray, model: KernelNetwork, threshold: float32, sets: Sets, turn: int
) -> None:
    """Offer every replica to flip each set, by the Glauber rule."""
    if len(sets.sites):
        overlaps = np.empty((len(model.strengths), LANES), int64)
        masks = np.empty(bits.shape[1], uint64)
        _flip((bits, keys, overlaps, masks), tuple(model), float(threshold), *sets, turn)


def seconds_to_flip(fixed: FixedPoint, sets: Sets) -> float:
    """Roughly what `flip` takes for one group of replicas."""
    return 1e-9 * (30 * len(sets.starts) + len(sets.sites) * (15 + 3 * fixed.degree + 30 * fixed.rank))


class Swapper:
    """Swaps sets between the rungs of a ladder. `bits`, `keys` and `thresholds` have an entry for each rung.

    Attributes:
        swapped: for each lower rung and group, a bit for each replica that swapped the latest set.
    """

    def __init__(self, bits: np.ndarray, keys: np.ndarray, thresholds: np.ndarray, rank: int) -> None:
        overlaps = np.empty(
            (len(bits), rank, LANES), int64
        )  # a row for each rung, so that threads share none
        masks = np.empty((len(bits), bits.shape[2] - 1), uint64)
        self.swapped = np.zeros(bits.shape[:2], uint64)
        self._ladder = (bits, keys, overlaps, masks, thresholds.astype(float), self.swapped)

    def swap(
        self, lower: KernelNetwork, upper: KernelNetwork, sets: Sets, lower_rungs: np.ndarray, turn: int
    ) -> None:
        """Offer each rung in order to swap each set with the next hotter rung, by the Metropolis rule."""
        _swap(self._ladder, tuple(lower), tuple(upper), lower is upper, *sets, lower_rungs, turn)


@inline
def _count_overlaps(words: np.ndarray, factors: np.ndarray, overlaps: np.ndarray) -> None:
    """Work out each factor's overlap with the state in every lane."""
    for k in range(len(factors)):
        overlap = splat(int64(0), LANES)
        for site in range(factors.shape[1]):
            overlap += signed(mask_of(words[site]), splat(factors[k, site], LANES))
        store(overlaps, k * LANES, overlap)


@inline
def _changing_overlap(words: np.ndarray, factor: np.ndarray, sites: np.ndarray, masks: np.ndarray) -> Array:
    """The part of a factor's overlap that comes from the spins about to change."""
    part = splat(int64(0), LANES)
    for place, site in enumerate(sites):
        term = signed(mask_of(words[site]), splat(factor[site], LANES))
        part = where(mask_of(masks[place]), part + term, part)
    return part


@inline
def _cost(
    words: np.ndarray, overlaps: np.ndarray, model: tuple, sites: np.ndarray, masks: np.ndarray
) -> Array:
    """What it would cost every lane to flip each of the sites whose mask marks that lane."""
    starts, neighbours, doubled, all_down, factors, strengths = model
    coupled = splat(int64(0), LANES)
    for place, site in enumerate(sites):
        field = splat(all_down[site], LANES)
        edge = starts[site]
        while edge < starts[site + 1]:
            field = where(mask_of(words[neighbours[edge]]), field + doubled[edge], field)
            edge = opaque(edge + uint64(1))
        coupled += where(mask_of(masks[place]), signed(mask_of(words[site]), field), 0)
        words[site] ^= masks[place]  # later sites must see the earlier ones flipped
    for place, site in enumerate(sites):
        words[site] ^= masks[place]

    cost = coupled.astype(float64)
    for k in range(len(strengths)):
        changing = _changing_overlap(words, factors[k], sites, masks)
        staying = load(overlaps, k * LANES, LANES) - changing
        cost += changing.astype(float64) * staying.astype(float64) * strengths[k]
    return cost


@inline
def _change(
    words: np.ndarray, overlaps: np.ndarray, factors: np.ndarray, sites: np.ndarray, masks: np.ndarray
) -> None:
    """Flip each site in the lanes that its mask marks, and keep the overlaps in step."""
    for k in range(len(factors)):
        changing = _changing_overlap(words, factors[k], sites, masks)
        store(overlaps, k * LANES, load(overlaps, k * LANES, LANES) - changing - changing)
    for place, site in enumerate(sites):
        words[site] ^= masks[place]


@inline
def _noise(keys: np.ndarray, group: int, turn: int, number: int, softness: float32) -> Array:
    """The rule's noise in every lane, for the set of this number."""
    low = load(keys[0], group * LANES, LANES)
    high = load(keys[1], group * LANES, LANES)
    bits = random_bits(low, high, splat(uint32(turn), LANES), splat(uint32(number), LANES))
    return noise(bits, splat(softness, LANES)).astype(float64)


@kernel
def _flip(
    state: tuple, model: tuple, threshold: float, starts: np.ndarray, all_sites: np.ndarray, turn: int
) -> None:
    bits, keys, overlaps, masks = state
    factors = model[4]
    for group in range(len(bits)):
        words = bits[group]
        _count_overlaps(words, factors, overlaps)
        for number in range(len(starts) - 1):
            sites = all_sites[starts[number] : starts[number + 1]]
            for place in range(len(sites)):
                masks[place] = ALL_LANES
            limit = _noise(keys, group, turn, number, _GLAUBER) * threshold
            accepted = word_of(_cost(words, overlaps, model, sites, masks) < limit)
            for place in range(len(sites)):
                masks[place] = accepted
            _change(words, overlaps, factors, sites, masks)


@kernel
def _swap(
    ladder: tuple,
    lower_model: tuple,
    upper_model: tuple,
    one_form: bool,
    starts: np.ndarray,
    all_sites: np.ndarray,
    lower_rungs: np.ndarray,
    turn: int,
) -> None:
    bits, keys, overlaps, all_masks, thresholds, swapped = ladder
    for lower in lower_rungs:
        upper = lower + 1
        masks = all_masks[lower]
        for group in range(bits.shape[1]):
            for rung in range(lower, upper + 1):
                _count_overlaps(
                    bits[rung, group], lower_model[4], overlaps[rung]
                )  # forms share their factors
            for number in range(len(starts) - 1):
                # To swap a set is to flip, in both rungs, those of its spins in which they differ.
                sites = all_sites[starts[number] : starts[number + 1]]
                for place, site in enumerate(sites):
                    masks[place] = bits[lower, group, site] ^ bits[upper, group, site]
                cost = _cost(bits[lower, group], overlaps[lower], lower_model, sites, masks)
                if one_form and len(sites) == len(masks):  # one rung gains just what the other pays
                    exponent = cost * (1 / thresholds[lower] - 1 / thresholds[upper])
                else:
                    upper_cost = _cost(bits[upper, group], overlaps[upper], upper_model, sites, masks)
                    exponent = cost * (1 / thresholds[lower]) + upper_cost * (1 / thresholds[upper])
                accepted = word_of(exponent < _noise(keys[lower], group, turn, number, _METROPOLIS))
                for place in range(len(sites)):
                    masks[place] &= accepted
                for rung in range(lower, upper + 1):
                    _change(bits[rung, group], overlaps[rung], lower_model[4], sites, masks)
                swapped[lower, group] = accepted
