"""The tables of the loops that hold a bit for each replica, in both engines.

A weight w counts as |w| unit bonds. A site with d bonds, c of them unsatisfied, has the stability d - 2c.
"""

import numpy as np

from .._base.random import Array
from .._base.rules import flip_probability
from ..model.fixed_point import FixedPoint
from .rows import Rows, starts_of

DIGITS = 12  # of a flip's chance, compared in every lane; the few lanes that tie draw again


def unit_bonds(network: FixedPoint) -> Rows:
    """Each site's unit bonds, with the weight -1 for a negative one and 0 for a positive one.

    A bias becomes bonds to the ghost, a spin after the last that is always +1.
    """
    partners = network.couplings.indices.astype(np.uint32)
    weights = network.couplings.data
    if network.bias.any():
        row_ends = network.couplings.indptr[1:]
        partners = np.insert(partners, row_ends, network.size)
        weights = np.insert(weights, row_ends, network.bias)
    signs = -(weights < 0).astype(np.int32)
    copies = np.abs(weights)
    if (copies != 1).any():
        partners = partners.repeat(copies)
        signs = signs.repeat(copies)
    return Rows(starts_of(network.reaches), partners, signs)


def flip_chances(stabilities: Array, thresholds: Array, softness: Array) -> Array:
    """The float64 chance of a flip at each stability and threshold, in the array library of `thresholds`."""
    xp = thresholds.__array_namespace__()
    warm = thresholds > 0
    chances = flip_probability(stabilities / xp.where(warm, thresholds.astype(float), 1), softness)
    return xp.where(warm, chances, (stabilities < 0) & (thresholds == 0))  # and at NaN nothing flips


def full_adder(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """The sum and the carry of three bits, in every lane."""
    return a ^ b ^ c, (a & b) | (c & (a | b))


def choose(mask: Array, chosen: Array, otherwise: Array) -> Array:
    """`chosen` in the lanes that `mask` marks."""
    return otherwise ^ (mask & (chosen ^ otherwise))
