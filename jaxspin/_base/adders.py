"""Counting in every lane of a register at once. *Plane* k holds binary digit k of all the counts."""

import numpy as np
from numpy import uint64

from .jit import HAS_AVX512, REGISTER_WORDS, inline
from .random import Array
from .simd import load, majority, opaque, store

LOW_PLANES = 5  # binary digits of a count that stay in registers while bits are added to it


@inline
def add_bits(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """The sum and carry of three bits in every lane. A running sum should be `c`, which is needed last."""
    if HAS_AVX512:  # which has one instruction for each of these
        return a ^ b ^ c, majority(a, b, c)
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


@inline
def carry_into(planes: np.ndarray, carry: Array, first: int, stop: int) -> None:
    """Add 2**first to the counts of some lanes. Row k of `planes` holds binary digit k of all counts."""
    while first < stop:
        digit = load(planes, first * REGISTER_WORDS, REGISTER_WORDS)
        store(planes, first * REGISTER_WORDS, digit ^ carry)
        carry &= digit
        first = opaque(first + 1)
