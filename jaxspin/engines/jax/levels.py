"""Levels: sparse networks in fixed order. Spins that share a level update together, with the order's result.

Levels are cut into blocks of equal height, sorted by degree. Each block sums its own number of groups of
neighbours, so a hub pads only the block that holds it.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ...ordering import levels
from ..contract import Dynamics
from .shared import SweepLoop, pick


class _Tables(NamedTuple):
    first_rows: Any  # of each block, and one past the last
    first_groups: Any
    neighbours: Any  # [group, neighbour in the group, row in the block]
    weights: Any
    bias: Any  # by row
    positions: Any  # each row's place in the visiting order


class Levels(SweepLoop):
    name = "levels"
    dtype = np.int8

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network, sites = dynamics.network, dynamics.sites
        level, degrees = levels(network.couplings, sites), np.diff(network.couplings.indptr)[sites]
        positions = np.lexsort((-degrees, level))
        self.order = np.concatenate([sites[positions], dynamics.clamped])
        level, degrees = level[positions], degrees[positions]
        height, width, first_rows, groups = _cheapest_blocks(
            np.arange(len(level)) - np.searchsorted(level, level), degrees
        )
        self.rows = network.size + height

        matrix = network.couplings[sites[positions]]
        first_groups = np.concatenate([[0], np.cumsum(groups)])
        row = np.repeat(np.arange(len(sites)), degrees)
        block = np.searchsorted(first_rows, row, "right") - 1
        group, slot = np.divmod(np.arange(matrix.nnz) - matrix.indptr[row], width)
        place = first_groups[block] + group, slot, row - first_rows[block]
        neighbours = np.zeros((first_groups[-1] + 1, width, height), np.int32)
        weights = np.zeros(neighbours.shape, network.dtype)
        neighbours[place], weights[place] = np.argsort(self.order)[matrix.indices], matrix.data
        tables = _Tables(
            np.append(first_rows, len(sites)),
            first_groups,
            neighbours,
            weights,
            np.pad(network.bias[self.order], (0, height)).astype(network.dtype),
            np.pad(positions, (0, height)).astype(np.uint32),
        )
        with jax.enable_x64(True):
            self.tables = jax.device_put(tables)

    @staticmethod
    def sweep(tables: _Tables, spins: jax.Array, limits: Any) -> jax.Array:
        _, width, height = tables.neighbours.shape

        def update(block: jax.Array, spins: jax.Array) -> jax.Array:
            def add(group: jax.Array, field: jax.Array) -> jax.Array:
                for slot in range(width):  # separate gathers fuse into the sum; one wide gather does not
                    field += (
                        pick(spins, tables.neighbours[group, slot]) * tables.weights[group, slot][:, None]
                    )
                return field

            first = tables.first_rows[block]
            own, bias, positions = (
                lax.dynamic_slice_in_dim(array, first, height)
                for array in (spins, tables.bias, tables.positions)
            )
            field = jnp.broadcast_to(bias[:, None], own.shape)
            field = lax.fori_loop(tables.first_groups[block], tables.first_groups[block + 1], add, field)
            inside = first + jnp.arange(height) < tables.first_rows[block + 1]
            flips = ((own * field).astype(jnp.float32) < limits(positions)) & inside[:, None]
            return lax.dynamic_update_slice_in_dim(spins, jnp.where(flips, -own, own), first, 0)

        return lax.fori_loop(0, len(tables.first_rows) - 1, update, spins)


def _cheapest_blocks(places: np.ndarray, degrees: np.ndarray) -> tuple[int, int, np.ndarray, np.ndarray]:
    """(block height, group width, first rows, groups in each block), given each row's place in its level.

    The cost counts row additions: a step of a loop is worth about 20, and a row's noise about 8.
    """

    def layout(height: int, width: int) -> tuple[int, int, np.ndarray, np.ndarray]:
        first_rows = np.flatnonzero(places % height == 0)
        return height, width, first_rows, -(-degrees[first_rows] // width)

    def cost(shape: tuple[int, int]) -> int:
        height, width, _, groups = layout(*shape)
        return len(groups) * (40 + 8 * height) + groups.sum() * (20 + (width + 2) * height)

    return layout(*min(((2**k, width) for k in range(9) for width in (2, 4, 8)), key=cost))
