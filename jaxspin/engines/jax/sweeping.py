"""What the loops that take whole sweeps in a fixed order have in common.

They hold spins as [row, replica], with the sites rearranged so that those which update together lie in
neighbouring rows.
"""

from abc import abstractmethod
from typing import NamedTuple

import jax
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from ..._base.random import Array, random_bits
from ..._base.rules import noise
from ...runtime.devices import PyTree
from ..contract import Dynamics
from .bits import pick, spins_of, words_of
from .shared import DeviceCall, JaxLoop


class Order(NamedTuple):
    """Which row holds which site. Spare rows begin as copies of the ghost, and no other row reads them."""

    sites: Array  # by row
    rows: Array  # by site, the ghost last

    @classmethod
    def of(cls, dynamics: Dynamics, visited: np.ndarray, end: int, multiple: int = 1) -> "Order":
        """Put the visited sites in the rows `visited`, and clamped spins and the ghost from row `end` on."""
        size = dynamics.network.size
        rows = np.zeros(size + 1, np.uint32)
        idle = np.append(dynamics.clamped, size)
        rows[dynamics.sites] = visited
        rows[idle] = end + np.arange(len(idle))
        sites = np.full(end + len(idle) + -len(idle) % multiple, size, np.uint32)
        sites[rows] = np.arange(size + 1)
        return cls(sites, rows)


class SweepNoise(NamedTuple):
    """What decides the noise of one sweep."""

    keys: jax.Array
    number: jax.Array
    threshold: jax.Array
    softness: jax.Array

    def limits(self, positions: jax.Array) -> jax.Array:
        """The stability below which a spin flips: for each position in the visiting order, and each key."""
        positions = positions.reshape(-1, *[1] * (self.keys.ndim - 1))
        bits = random_bits(self.keys[0], self.keys[1], self.number, positions)
        return noise(bits, self.softness) * self.threshold


class SweepLoop(JaxLoop):
    """A loop whose step is a sweep. Its tables have an `order`, and its rows hold int8, or words of bits."""

    packed = False  # whether a row holds words of bits

    @property
    def round(self) -> int:
        """How many sweeps are taken together: several, where one is as short as a GPU's wait for the host."""
        spins = self.dynamics.network.size * self.lanes(1)
        return 4 if self.devices.accelerated and self.packed and self.launches < 100 and spins < 2**28 else 1

    @classmethod
    @abstractmethod
    def sweep(cls, tables: PyTree, sweep: SweepNoise, spins: jax.Array) -> jax.Array:
        """The spins after one sweep."""

    @classmethod
    def load(cls, tables: PyTree, words: jax.Array) -> jax.Array:
        rows = pick(words, tables.order.sites)
        return rows if cls.packed else spins_of(rows)

    @classmethod
    def store(cls, tables: PyTree, state: jax.Array) -> jax.Array:
        return pick(state if cls.packed else words_of(state), tables.order.rows)

    @classmethod
    def advance(cls, tables: PyTree, call: DeviceCall, keys: jax.Array, state: jax.Array) -> jax.Array:
        def one(k: jax.Array, spins: jax.Array) -> jax.Array:
            return cls.sweep(
                tables, SweepNoise(keys, call.sweep + k, pick(call.thresholds, k), call.softness), spins
            )

        return call.in_rounds(one, state)


def rows_from(array: jax.Array, first: ArrayLike, count: int) -> jax.Array:
    """`array[first : first + count]`, where `first` is known only when the program runs."""
    return lax.dynamic_slice_in_dim(array, first, count, allow_negative_indices=False)


def with_rows(array: jax.Array, first: ArrayLike, rows: jax.Array) -> jax.Array:
    """The array with `rows` written from row `first` on."""
    return lax.dynamic_update_slice_in_dim(array, rows, first, 0, allow_negative_indices=False)


def fusion_barrier(arrays: PyTree) -> PyTree:
    """Make a kernel end here. XLA would else split a long computation at random, and repeat parts of it."""
    return lax.optimization_barrier(arrays)
