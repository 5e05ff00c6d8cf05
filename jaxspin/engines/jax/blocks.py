"""Blocks: dense networks in fixed order.

A matrix product gives a block's fields, and a short pass corrects them. The integer weights are held in
the narrowest float that keeps every sum exact, since matrix products of floats are the fast ones.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..contract import Dynamics
from .shared import SweepLoop

BLOCK = 16


class Blocks(SweepLoop):
    name = "blocks"

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network, sites = dynamics.network, dynamics.sites
        self.dtype = network.float_type or np.float64
        self.order, self.rows = np.concatenate([sites, dynamics.clamped]), network.size + BLOCK
        spare = -len(sites) % BLOCK
        matrix = np.pad(network.couplings[sites].toarray()[:, self.order], [(0, spare), (0, BLOCK)])
        tables = (
            matrix.astype(self.dtype).reshape(-1, BLOCK, self.rows),
            np.pad(network.bias[sites], (0, spare)).astype(self.dtype).reshape(-1, BLOCK, 1),
            np.arange(len(matrix), dtype=np.uint32).reshape(-1, BLOCK),
            (np.arange(len(matrix)) < len(sites)).reshape(-1, BLOCK, 1),
        )
        with jax.enable_x64(True):
            self.tables = jax.device_put(tables)

    @staticmethod
    def sweep(tables: Any, spins: jax.Array, limits: Any) -> jax.Array:
        def update(spins: jax.Array, block: Any) -> tuple[jax.Array, None]:
            rows, bias, positions, free = block
            own = lax.dynamic_slice_in_dim(spins, positions[0], BLOCK)
            inner = lax.dynamic_slice_in_dim(rows, positions[0], BLOCK, axis=1)

            def decide(fields: jax.Array, site: Any) -> tuple[jax.Array, jax.Array]:
                k, spin, limit, column = site
                change = jnp.where((spin * fields[k]).astype(jnp.float32) < limit, -2 * spin, 0)
                return fields + column[:, None] * change, change

            fields = jnp.matmul(rows, spins, precision=lax.Precision.HIGHEST) + bias
            sites = jnp.arange(BLOCK), own, jnp.where(free, limits(positions), -jnp.inf), inner.T
            return lax.dynamic_update_slice_in_dim(
                spins, own + lax.scan(decide, fields, sites)[1], positions[0], 0
            ), None

        return lax.scan(update, spins, tables)[0]
