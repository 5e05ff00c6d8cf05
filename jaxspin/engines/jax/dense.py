"""The dense loop: dense networks in fixed order, a block of sites at a time.

A matrix product gives a block's fields, and one kernel then visits its sites in order. The weights are cut
into int8 *limbs*, their digits in base 256, whose products are exact and the fastest that there are.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..._base.random import Array
from ..contract import Dynamics
from .in_order import BITS, after_flips, flips_in_order
from .sweeping import Order, SweepLoop, SweepNoise, fusion_barrier, rows_from


class _DenseTables(NamedTuple):
    order: Order
    limbs: Array  # [site and limb, row]
    firsts: Array  # the first row of each block
    bias: Array
    inner: Array  # [site, other site of its block]


class Dense(SweepLoop):
    """Sweeps by matrix products. Its spins are [replica, row], as a GPU's int8 products need them."""

    name = "dense"

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        sites = dynamics.sites
        height = 32 if self.devices.accelerated else 16
        dtype = np.promote_types(network.dtype, np.int32)
        count = -(-len(sites) // height)
        order = Order.of(dynamics, np.arange(len(sites)), count * height, height)

        couplings = network.couplings.astype(network.dtype)[sites]
        blocks = np.arange(count)
        couplings.resize(count * height, len(order.sites))
        couplings.indices = order.rows.astype(couplings.indptr.dtype)[couplings.indices]
        matrix = couplings.toarray()
        tables = _DenseTables(
            order,
            np.stack(_limbs(matrix), axis=1).reshape(-1, len(order.sites)),
            (blocks * height).astype(np.uint32),
            np.append(network.bias, 0)[order.sites[: count * height]].astype(dtype)[:, None],
            matrix.reshape(count, height, -1, height)[blocks, :, blocks].astype(dtype).reshape(-1, height),
        )
        self.launches = 6 * count
        self.install(tables, 8 * len(order.sites) + 4096)

    @classmethod
    def load(cls, tables: _DenseTables, words: jax.Array) -> jax.Array:
        return super().load(tables, words).T

    @classmethod
    def store(cls, tables: _DenseTables, state: jax.Array) -> jax.Array:
        return super().store(tables, state.T)

    @classmethod
    def sweep(cls, tables: _DenseTables, sweep: SweepNoise, spins: jax.Array) -> jax.Array:
        height = tables.inner.shape[1]
        depth = len(tables.limbs) // len(tables.bias)
        limits = fusion_barrier(sweep.limits(jnp.arange(len(tables.bias), dtype=np.uint32)))

        def visit(spins: jax.Array, first: jax.Array) -> tuple[jax.Array, None]:
            bias, inner, own_limits = (
                rows_from(a, first, height) for a in (tables.bias, tables.inner, limits)
            )
            limbs = rows_from(tables.limbs, first * depth, height * depth)
            products = jnp.einsum("ij,rj->ir", limbs, spins, preferred_element_type=np.int32)
            fields = sum((products[k::depth].astype(bias.dtype) << 8 * k for k in range(depth)), bias)
            own = lax.dynamic_slice_in_dim(spins, first, height, axis=1, allow_negative_indices=False)
            flipped = flips_in_order(own.T, fields, own_limits, inner)
            own = after_flips(flipped[:, None] & BITS[:height], own)
            return lax.dynamic_update_slice_in_dim(spins, own, first, 1, allow_negative_indices=False), None

        return lax.scan(visit, spins, tables.firsts)[0]


def _limbs(weights: np.ndarray) -> list[np.ndarray]:
    """int8 arrays whose sum, each times the next power of 256, is `weights`."""
    low = weights.astype(np.int8)
    rest = (weights >> 8) + (low < 0)
    return [low, *_limbs(rest)] if rest.any() else [low]
