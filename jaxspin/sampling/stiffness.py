"""The sets of spins that are bound too tightly to change one spin at a time.

Swaps of whole states renew all stiff parts of a network at once, and so succeed ever more rarely as the
parts grow in number. Moves of one part, or of one pair, do not.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..model.fixed_point import FixedPoint
from .moves import Sets

STIFF = 2.0  # times the temperature: a spin that is held so strongly breaks free in one sweep of 50
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly modulo 1


class Offers(NamedTuple):
    """The sets to move in one turn."""

    parts: Sets  # to flip
    small_parts: Sets  # to swap between rungs; swaps of whole states serve a part that is most of the network
    pairs: Sets  # to flip, which keeps a constraint such as "exactly k of these"


class Stiffness:
    """The stiff parts and pairs of a network, at the temperature of this threshold."""

    def __init__(self, fixed: FixedPoint, threshold: float) -> None:
        stiff = STIFF * 2 * threshold
        self._bonds = abs(fixed.couplings) > stiff
        peaks = np.abs(fixed.strengths) * np.abs(fixed.factors).max(axis=1).astype(float) ** 2
        self._supports = [np.flatnonzero(factor) for factor in fixed.factors[peaks > stiff]]

        # Parts may nest many times over. They then take turns, so that a turn covers each spin about once.
        parts = _parts(_bond_strengths(fixed), stiff)
        turns = max(1, math.ceil(parts.nnz / fixed.size))
        shares = [parts[turn::turns] for turn in range(min(turns, max(1, parts.shape[0])))]
        self._shares = [
            (Sets.of(share), Sets.of(share[np.diff(share.indptr) <= fixed.size / 2])) for share in shares
        ]

    def offers(self, turn: int) -> Offers:
        """What to move in this turn. It depends on nothing random, so chains stay independent."""
        return Offers(*self._shares[turn % len(self._shares)], Sets.of_equal_size(self._pairs(turn)))

    def _pairs(self, turn: int) -> np.ndarray:
        """Each spin with one of its stiff neighbours, and with one other spin of a stiff factor."""
        starts = self._bonds.indptr
        degrees = np.diff(starts)
        sites = np.flatnonzero(degrees)
        partners = self._bonds.indices[starts[sites] + (sites + turn) % degrees[sites]]
        pairs = [np.column_stack([sites, partners])]
        if self._supports and len(support := self._supports[turn % len(self._supports)]) > 1:
            distance = 1 + int(turn * _GOLDEN % 1 * (len(support) - 1))
            pairs.append(np.column_stack([support, np.roll(support, distance)]))
        return np.concatenate(pairs)


def _bond_strengths(fixed: FixedPoint) -> sparse.csr_array:
    """|W|, in which a low-rank factor joins its spins only to its heaviest one."""
    bonds = abs(fixed.couplings).astype(float)
    if fixed.rank:
        sizes = np.abs(fixed.factors).astype(float)
        heaviest = (sizes.argmax(axis=1), np.arange(fixed.rank))
        hubs = sparse.csr_array((np.abs(fixed.strengths) * sizes.max(axis=1), heaviest), sizes.shape[::-1])
        stars = hubs @ sparse.csr_array(sizes)
        bonds = bonds + stars + stars.T
    return bonds


def _parts(bonds: sparse.csr_array, stiff: float) -> sparse.csr_array:
    """A row of members for each part.

    A part is a set that the bonds above some power of two connect, and in which they hold a spin stiffly.
    Each connected piece of the network is a part too, since many weak bonds can order it together.
    """
    from scipy.sparse.csgraph import connected_components  # slow to import

    size = bonds.shape[0]
    parts = [sparse.csr_array((0, size), dtype=bool)]
    former_sizes = np.ones(size, int)  # of the largest part so far that holds each spin
    pieces = connected_components(bonds, directed=False)[0]
    for power in np.unique(np.frexp(bonds.data)[1])[::-1]:
        strong = bonds.copy()
        strong.data[strong.data < 2.0 ** (power - 1)] = 0
        strong.eliminate_zeros()
        count, labels = connected_components(strong, directed=False)
        sizes = np.bincount(labels)[labels]
        bound = (strong.sum(axis=1) > stiff) | (count == pieces)
        kept = np.unique(labels[bound & (sizes > former_sizes)])
        parts.append(sparse.csr_array((np.ones(size, bool), (labels, np.arange(size))))[kept])
        former_sizes = np.where(np.isin(labels, kept), sizes, former_sizes)
        if count == pieces:
            break
    return sparse.vstack(parts, "csr")
