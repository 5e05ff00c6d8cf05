"""Counter-based random numbers: a hash of the seed, the replica and the update.

The hash is plain uint32 arithmetic, so NumPy arrays, JAX arrays and the CPU engine's vectors share it.
The 64-bit update number is the pair (sweep, position in the sweep).
"""

from typing import Any

import numpy as np
from numpy import float32, int32, uint32

Array = Any  # a NumPy array, a JAX array or a `simd.Vector`, which share no base class

SWEEP_LIMIT = 2**32 - 1  # the last sweep number is kept for the initial states
SECOND_DRAW = uint32(2**31)  # added to a position to draw again for the same update
_GOLDEN = uint32(0x9E3779B9)
_BELOW_ONE = float32(2.0**-31 * (1 - 2.0**-24))


def replica_keys(seed: int, first: int, count: int) -> np.ndarray:
    """The 64-bit keys of `count` replicas, as uint32 halves of shape (2, count).

    For one seed the map from replica to key is a bijection (SplitMix64), so no two keys are equal.
    """
    start, salt = np.random.SeedSequence(seed).generate_state(2, np.uint64)
    x = (np.arange(first, first + count, dtype=np.uint64) * 0x9E3779B97F4A7C15 + start) ^ salt
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    x ^= x >> 31
    return np.array([x, x >> 32], dtype=uint32)


def view(x: Array, dtype: type) -> Array:
    """The same bits as another type. Numba reserves the method's name, so kernels need a function."""
    return x.view(dtype)


def scramble(x: Array) -> Array:
    """A bijection of uint32 in which every input bit reaches every output bit."""
    x = (x ^ (x >> 16)) * uint32(0x21F0AAAD)
    x = (x ^ (x >> 15)) * uint32(0x735A2D97)
    return x ^ (x >> 15)


def random_bits(low: Array, high: Array, sweep: Array, position: Array) -> Array:
    """32 random bits for one update of the replica whose key halves are `low` and `high`."""
    x = low ^ (position * _GOLDEN)
    x = (x ^ (x >> 16)) * uint32(0x7FEB352D)
    return scramble(x + scramble(scramble(high + sweep * _GOLDEN) + low))


def philox(key: Array, counter: tuple[Array, ...], rounds: int = 7) -> tuple[Array, ...]:
    """Four words for two of key and four of counter: Philox4x32 of Salmon, Moraes, Dror and Shaw (2011).

    It takes half the instructions of `random_bits` for each word, but needs 64-bit products.
    """
    low, high = key
    a, b, c, d = counter
    for _ in range(rounds):
        first = a.astype(np.uint64) * np.uint64(0xD2511F53)
        second = c.astype(np.uint64) * np.uint64(0xCD9E8D57)
        a = (second >> 32).astype(uint32) ^ b ^ low
        b = second.astype(uint32)
        c = (first >> 32).astype(uint32) ^ d ^ high
        d = first.astype(uint32)
        low = low + _GOLDEN
        high = high + uint32(0xBB67AE85)
    return a, b, c, d


def uniform(bits: Array) -> Array:
    """A float32 strictly between 0 and 1."""
    return view((bits >> 1) | uint32(1), int32).astype(float32) * _BELOW_ONE


def below(bits: Array, count: Array) -> Array:
    """A uniform integer in [0, count): the high half of bits * count, without 64-bit arithmetic."""
    half = uint32(0xFFFF)
    middle = (bits >> 16) * (count & half) + (((bits & half) * (count & half)) >> 16)
    carry = (bits & half) * (count >> 16) + (middle & half)
    return (bits >> 16) * (count >> 16) + (middle >> 16) + (carry >> 16)


def random_spins(keys: Array, size: int) -> Array:
    """Uniform ±1 states, one row for each column of `keys`, in the array library of `keys`."""
    xp = keys.__array_namespace__()
    words = xp.arange((size + 31) // 32, dtype=uint32)
    bits = random_bits(keys[0, :, None], keys[1, :, None], xp.full(1, SWEEP_LIMIT, uint32), words)
    spins = xp.unpackbits(bits.view(np.uint8), axis=1, count=size).view(np.int8)
    spins *= 2
    spins -= 1
    return spins
