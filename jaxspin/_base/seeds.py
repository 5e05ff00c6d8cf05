"""Seeds. Whatever form one is given in, a run records a whole number that repeats it."""

import secrets
import sys
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from . import checks

if TYPE_CHECKING:
    import jax

Seed: TypeAlias = "int | np.random.Generator | jax.Array | None"

_BITS = 53  # as many as a number in JSON holds exactly


def chosen_seed(seed: Seed) -> int:
    """The whole number for a seed: as given, taken from a NumPy generator or a JAX key, or drawn for None.

    A generator moves on, so that it gives each call another seed. `jax.random.key(7)` is the seed 7.
    """
    if seed is None:
        return secrets.randbits(_BITS)
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**_BITS))
    if (words := _words_of_key(seed)) is not None:
        return int.from_bytes(words.astype(">u4").tobytes()) % 2**_BITS
    return checks.whole(seed, "seed", 0)


def derived_seed(seed: int, part: int) -> int:
    """The seed for one part of a call. It shares no random numbers with the whole or with other parts."""
    return int(np.random.SeedSequence(seed, spawn_key=[part]).generate_state(1, np.uint64)[0]) % 2**_BITS


def _words_of_key(seed: object) -> np.ndarray | None:
    """The 32-bit words of one key from `jax.random.key` or `jax.random.PRNGKey`; None for anything else."""
    jax = sys.modules.get("jax")  # whoever holds a key has imported it
    if jax is None or not isinstance(seed, jax.Array):
        return None
    if jax.dtypes.issubdtype(seed.dtype, jax.dtypes.prng_key):
        if seed.shape:
            raise ValueError(f"seed must be one key, not {seed.size}: each replica gets its own from that")
        return np.asarray(jax.random.key_data(seed))
    return np.asarray(seed) if seed.dtype == np.uint32 and seed.shape == (2,) else None
