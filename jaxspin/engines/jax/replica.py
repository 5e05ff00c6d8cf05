"""The single-spin update of one replica, as pure functions.

`jaxspin.functional` makes them public, and the general loop maps them over a batch.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..._base.random import SECOND_DRAW, Array, below, random_bits
from ..._base.rules import noise
from ...model.fixed_point import FixedPoint
from ..contract import Dynamics
from ..rows import starts_of
from .bits import pick


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class NetworkArrays:
    """A network, with its rule and its order, as arrays of fixed shape.

    The couplings of each spin are cut into segments of equal width. If each spin has one segment,
    `first_segments` is None; if the segments are the rows of the dense matrix, so is `neighbours`.
    """

    first_segments: Array
    neighbours: Array
    weights: Array
    bias: Array
    factors: Array  # n x r
    strengths: Array
    sites: Array
    softness: Array
    random_order: bool = field(metadata={"static": True})

    @classmethod
    def of(cls, dynamics: Dynamics, whole_rows: bool = False) -> "NetworkArrays":
        """Lay out these dynamics. With `whole_rows`, every spin's couplings are one segment."""
        network = dynamics.network
        matrix = dynamics.network.couplings
        degrees = np.diff(matrix.indptr)
        first_segments = neighbours = None
        if _is_dense(network):
            weights = matrix.toarray()
        else:
            width = degrees.max() if whole_rows else min(degrees.max(), _usual_width(network))
            starts = starts_of(np.maximum(1, -(-degrees // max(width, 1))))
            places = np.arange(matrix.nnz) + np.repeat(starts[:-1] * width - matrix.indptr[:-1], degrees)
            neighbours = np.zeros((starts[-1], width), np.uint32)
            weights = np.zeros((starts[-1], width), np.int64)
            neighbours.flat[places] = matrix.indices
            weights.flat[places] = matrix.data
            first_segments = starts if starts[-1] > network.size else None
        arrays = first_segments, neighbours, weights.astype(network.dtype), network.bias.astype(network.dtype)
        more = network.factors.T, network.strengths, dynamics.sites, dynamics.softness
        return cls(*arrays, *more, dynamics.random_order)


def has_hubs(network: FixedPoint) -> bool:
    """Whether some spin has so many couplings that the others should not be padded to as many."""
    return not _is_dense(network) and np.diff(network.couplings.indptr).max() > _usual_width(network)


def _is_dense(network: FixedPoint) -> bool:
    """Whether the couplings are better kept as a full matrix."""
    return network.degree > network.size / 4


def _usual_width(network: FixedPoint) -> int:
    """The most couplings in a segment: enough for any spin but a hub."""
    return int(3 * network.degree) + 4


class Spins(NamedTuple):
    """What an update changes."""

    values: Array  # int8 ±1
    overlaps: Array  # with each factor

    @classmethod
    def of(cls, model: NetworkArrays, values: jax.Array) -> "Spins":
        """These spins, with their overlaps."""
        return cls(values, (model.factors * values[:, None]).sum(axis=0))


def draw(
    model: NetworkArrays, key: jax.Array, sweep: jax.Array, position: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The site and the noise of one update."""
    bits = random_bits(key[0], key[1], sweep, position)
    if model.random_order:
        position = below(
            random_bits(key[0], key[1], sweep, position + SECOND_DRAW), np.uint32(len(model.sites))
        )
    return pick(model.sites, position), noise(bits, model.softness)


def update(
    model: NetworkArrays, spins: Spins, site: jax.Array, limit: jax.Array
) -> tuple[Spins, jax.Array, jax.Array]:
    """Flip one spin if its stability is below `limit`.

    Returns the new spins, whether it flipped, and its stability without the low-rank part.
    """
    spin = pick(spins.values, site)
    factors = pick(model.factors, site)
    coupled = spin * coupled_field(model, spins.values, site)
    low_rank = low_rank_stability(spin, spins.overlaps, factors, model.strengths)
    flips = (coupled + low_rank.sum()).astype(jnp.float32) < limit
    values = spins.values.at[site].set(jnp.where(flips, -spin, spin), mode="promise_in_bounds")
    return Spins(values, spins.overlaps - jnp.where(flips, 2 * spin * factors, 0)), flips, coupled


def low_rank_stability(
    spin: jax.Array, overlap: jax.Array, entry: jax.Array, strength: jax.Array
) -> jax.Array:
    """What a factor adds to a spin's stability."""
    return (spin * overlap - entry) * (entry * strength)


def coupled_field(model: NetworkArrays, values: jax.Array, site: jax.Array) -> jax.Array:
    """The field at a site from its bias and couplings."""

    def add(segment: jax.Array, total: jax.Array) -> jax.Array:
        others = values if model.neighbours is None else pick(values, pick(model.neighbours, segment))
        return total + (pick(model.weights, segment) * others).sum(dtype=total.dtype)

    bias = pick(model.bias, site)
    if model.first_segments is None:
        return add(site, bias) if model.weights.size else bias
    return lax.fori_loop(model.first_segments[site], model.first_segments[site + 1], add, bias)


def low_rank_energy(model: NetworkArrays, spins: Spins) -> jax.Array:
    """The low-rank part of the energy, in the network's integer units."""
    return (spins.overlaps.astype(model.strengths.dtype) ** 2 * model.strengths).sum() / -2
