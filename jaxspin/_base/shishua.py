"""SHISHUA, Thaddée Tyl's generator of random bits for vector registers (2020), which passes PractRand.

A step gives four words for each 64-bit lane, at five instructions a word. Every four lanes are one generator.
"""

from numpy import uint32, uint64

from .jit import REGISTER_WORDS, inline
from .random import Array, view
from .simd import lane_numbers, rolled

SHISHUA_STATE = 5  # vectors: four that are mixed, and a counter


@inline
def shishua(state: Array) -> tuple[Array, Array, Array, Array]:
    """Advance the `SHISHUA_STATE` vectors of uint64, and return four vectors of random bits."""
    counter = state[4]
    state[4] = counter + (7 - 2 * (lane_numbers(REGISTER_WORDS) & 3)).astype(uint64)
    first = _mix(state, 0, counter)
    second = _mix(state, 2, counter)
    return first, second, state[0] ^ state[3], state[2] ^ state[1]


@inline
def _mix(state: Array, pair: int, counter: Array) -> Array:
    """Advance two vectors: each becomes the sum of a shifted and a rotated copy. Return bits of both."""
    counted = state[pair + 1] + counter
    shifted = state[pair] >> 1
    rotated = view(rolled(view(counted, uint32), 3, 8), uint64)
    state[pair] = view(rolled(view(state[pair], uint32), 5, 8), uint64) + shifted
    state[pair + 1] = rotated + (counted >> 3)
    return shifted ^ rotated
