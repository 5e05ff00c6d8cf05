"""Up to 32 updates of each replica, made one after_flips another by a single kernel.

XLA fuses a long sequence of operations only if all have one shape, so the updates are written out for
arrays of [replica].
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..._base.random import Array
from .replica import low_rank_stability
from .sweeping import fusion_barrier

BITS = np.uint32(1) << np.arange(32, dtype=np.uint32)


class Factor(NamedTuple):
    """What a group of updates needs to know of one low-rank factor."""

    strength: Array
    overlaps: Array  # before the first update
    entries: Array  # at each update's site


def flips_in_order(
    spins: jax.Array,
    fields: jax.Array,
    limits: jax.Array,
    between: jax.Array | None,
    repeats: jax.Array | None = None,
    factors: Sequence[Factor] = (),
) -> jax.Array:
    """Decide the updates in order. Bit k of each replica's word tells whether update k flips its spin.

    Arrays are [update, replica], and describe the state before the first update. `between[k, j]` couples
    the sites of two updates, and bit j of `repeats[k]` is set if they are one site. Either may be None.
    """
    flipped = jnp.zeros(limits.shape[1], np.uint32)
    changes = list[jax.Array]()
    overlaps = [factor.overlaps for factor in factors]
    for k, limit in enumerate(limits):
        spin = (spins[k] if repeats is None else after_flips(flipped & repeats[k], spins[k])).astype(
            fields.dtype
        )
        field = fields[k] + (0 if between is None else sum(between[k, j] * c for j, c in enumerate(changes)))
        low_rank = sum(
            low_rank_stability(spin, overlap, factor.entries[k], factor.strength)
            for overlap, factor in zip(overlaps, factors, strict=True)
        )
        flips = (spin * field + low_rank).astype(np.float32) < limit
        flipped |= jnp.where(flips, BITS[k], 0)
        changes.append(jnp.where(flips, -2 * spin, 0))
        overlaps = [o + changes[k] * factor.entries[k] for o, factor in zip(overlaps, factors, strict=True)]
    return fusion_barrier(flipped)


def after_flips(flips: jax.Array, spins: jax.Array) -> jax.Array:
    """The spins after as many flips as bits are set."""
    return jnp.where(lax.population_count(flips) & 1, -spins, spins)
