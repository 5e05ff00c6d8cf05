"""Packed states on devices, where they are scored and compared. Only bits ever travel to the host.

A program sees `words[site, word]` of uint32, the ghost last. Outside it they are laid out as in
`_base/bitpack.py`, with a group for each device.
"""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from ..._base import bitpack as bitwise
from ..._base import bitsums
from ...runtime import devices
from ...runtime.stopping import usable_cores

_LANES = np.arange(32, dtype=np.uint32)
_SUMMANDS = 2**27  # terms times lanes, in one kernel
_UNPACKED = 2**22  # spins, by one thread at a time


def pick(array: jax.Array, index: ArrayLike | tuple[ArrayLike, ...]) -> jax.Array:
    """`array[index]` for indices known to be in range."""
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def words_of(spins: jax.Array) -> jax.Array:
    """Pack [row, replica] of spins into words of 32 replicas."""
    return ((spins > 0).reshape(len(spins), -1, 32).astype(np.uint32) << _LANES).sum(axis=2, dtype=np.uint32)


def spins_of(words: jax.Array) -> jax.Array:
    """Unpack words of 32 replicas into [row, replica] of int8 ±1."""
    return jnp.where(_lanes(words), np.int8(1), np.int8(-1))


def with_ghost(words: jax.Array) -> jax.Array:
    """Append the row of the ghost, a spare spin that is +1 in every replica."""
    return jnp.pad(words, [(0, 1), (0, 0)], constant_values=~np.uint32(0))


def to_long(words: jax.Array) -> jax.Array:
    """Join pairs of 32-bit words into the 64-bit words that the rest of jaxspin uses."""
    return lax.bitcast_convert_type(words.reshape(len(words), -1, 2), np.uint64)


def from_long(bits: jax.Array) -> jax.Array:
    """Split 64-bit words into the 32-bit words that the programs use."""
    return lax.bitcast_convert_type(bits, np.uint32).reshape(len(bits), -1)


def _lanes(words: jax.Array) -> jax.Array:
    """The bits of rows of words, as booleans [row, replica]."""
    return ((words[:, :, None] >> _LANES & 1) != 0).reshape(len(words), -1)


@bitwise.unpack.register
def _unpack(bits: jax.Array, states: np.ndarray, down: int = -1) -> np.ndarray:
    """`bitpack.unpack` for states on devices. It uses all cores, which have nothing else to do."""
    fetched = np.array(bits)
    step = 64 * -(-_UNPACKED // (64 * bits.shape[1]))

    def fill(first: int) -> None:
        bitwise.unpack(fetched, states[first : first + step], down, first)

    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(fill, range(0, len(states), step)))
    return states


@bitwise.same.register
def _same(bits: jax.Array, others: jax.Array) -> bool:
    """`bitpack.same` for states on devices."""
    with jax.enable_x64(True):
        return bool(np.all(np.asarray(devices.visible().run(jnp.array_equal, (), bits, others))))


@bitsums.sum_where.register
def _sum_where(bits: jax.Array, terms: bitsums.Terms) -> np.ndarray:
    """`bitsums.sum_where` for states on devices."""
    return np.array([_sum_column(bits, terms.pairs, weights, terms.both) for weights in terms.weights.T])


def _sum_column(bits: jax.Array, pairs: np.ndarray, weights: np.ndarray, both: bool) -> np.ndarray:
    """The sums of one column of weights, in chunks of terms that fit the devices' memory."""
    chunks = max(1, -(-len(weights) * 64 * bits.shape[2] // _SUMMANDS))
    spare = chunks * max(1, -(-len(weights) // chunks)) - len(weights)
    terms = np.pad(pairs, [(0, spare), (0, 0)]).reshape(chunks, -1, 2), np.pad(weights, (0, spare))
    with jax.enable_x64(True):
        common = terms[0], terms[1].reshape(chunks, -1), np.bool_(both)
        return devices.joined(devices.visible().run(_sums, common, bits))


def _sums(pairs: jax.Array, weights: jax.Array, both: jax.Array, bits: jax.Array) -> jax.Array:
    """For each replica, the sum of the weights whose two spins differ, or with `both` are both +1."""
    words = from_long(bits)

    def add(total: jax.Array, terms: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        a, b = (pick(words, ends) for ends in terms[0].T)
        counts = _lanes(jnp.where(both, a & b, a ^ b))
        return total + jnp.where(counts, terms[1][:, None], 0).sum(axis=0), None

    return lax.scan(add, jnp.zeros(32 * words.shape[1], np.int64), (pairs, weights))[0]
