"""The tables of the loops that hold a bit for each replica, in both engines.

A weight w counts as |w| unit bonds. A site with d bonds, c of them unsatisfied, has the stability d - 2c.
"""

import numpy as np
from scipy import sparse

from .._base.random import Array
from .._base.rules import flip_probability
from ..model.fixed_point import FixedPoint
from .rows import Rows, starts_of

DIGITS = 12  # of a flip's chance, compared in every lane; the few lanes that tie draw again


def unit_bonds(network: FixedPoint) -> Rows:
    """A bias becomes bonds to the ghost. The weight is a mask: all ones if the bond is negative, else 0."""
    matrix = sparse.hstack([network.couplings, sparse.csr_array(network.bias[:, None])], "csr")
    copies, signs = np.abs(matrix.data), -(matrix.data < 0).astype(np.int32)
    starts = starts_of(network.reaches)
    return Rows(starts, np.repeat(matrix.indices.astype(np.uint32), copies), np.repeat(signs, copies))


def flip_chances(stabilities: Array, thresholds: Array, softness: Array) -> Array:
    """The float64 chance of a flip at each stability and threshold, in the array library of `thresholds`."""
    xp, warm = thresholds.__array_namespace__(), thresholds > 0
    chances = flip_probability(stabilities / xp.where(warm, thresholds.astype(float), 1), softness)
    return xp.where(warm, chances, (stabilities < 0) & (thresholds == 0))  # and at NaN nothing flips


def full_adder(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """(sum, carry) in every lane."""
    return a ^ b ^ c, (a & b) | (c & (a | b))


def choose(mask: Array, chosen: Array, otherwise: Array) -> Array:
    """`chosen` in the lanes that `mask` marks."""
    return otherwise ^ (mask & (chosen ^ otherwise))
