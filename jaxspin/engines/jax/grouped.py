"""The grouped loop: random order, low-rank networks, and temperatures that change inside a sweep.

Updates are made in groups of 16 or 32. All that a group needs is gathered at once, from the state before
it. One kernel then makes its updates in order, and corrects each for the flips before it, so the result is
that of single updates.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..contract import Dynamics
from .bits import pick, spins_of, with_ghost, words_of
from .in_order import BITS, Factor, after_flips, flips_in_order
from .replica import NetworkArrays, draw
from .shared import DeviceCall, JaxLoop
from .sweeping import fusion_barrier, rows_from

MOST_FACTORS = 4


class _GroupedState(NamedTuple):
    spins: jax.Array  # [site, replica]
    overlaps: list[jax.Array]  # with each factor


class Grouped(JaxLoop):
    """Takes one single-spin update a step, but many steps in each kernel."""

    name = "grouped"
    steps_a_call = 4096
    round = 128

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        model = NetworkArrays.of(dynamics, whole_rows=True)
        network = dynamics.network
        self.step = 1
        length = _group_length(model)
        self.launches = 8 / length
        self.install(model, 4 * network.size + length * 16 * (length + network.rank + model.weights.shape[1]))

    @classmethod
    def load(cls, tables: NetworkArrays, words: jax.Array) -> _GroupedState:
        spins = spins_of(words[:-1])
        return _GroupedState(spins, [(column[:, None] * spins).sum(axis=0) for column in tables.factors.T])

    @classmethod
    def store(cls, tables: NetworkArrays, state: _GroupedState) -> jax.Array:
        return with_ghost(words_of(state.spins))

    @classmethod
    def advance(
        cls, tables: NetworkArrays, call: DeviceCall, keys: jax.Array, state: _GroupedState
    ) -> _GroupedState:
        timing = (call.thresholds, *call.counters(len(tables.sites)))
        length = _group_length(tables)

        def one_group(first: jax.Array, state: _GroupedState) -> _GroupedState:
            thresholds, sweeps, positions = (rows_from(array, first, length)[:, None] for array in timing)
            sites, noise = draw(tables, keys, sweeps, positions)
            return _update_group(tables, state, *fusion_barrier((sites, noise * thresholds)))

        return call.in_rounds(one_group, state, length)


def _group_length(model: NetworkArrays) -> int:
    """How many updates make a group: fewer with couplings, which cost the square of that number."""
    return 16 if model.weights.size else 32


def _update_group(
    model: NetworkArrays, state: _GroupedState, sites: jax.Array, limits: jax.Array
) -> _GroupedState:
    """The state after one group of updates. `sites` is [update, replica], or has one column for all."""
    spins, overlaps = state
    lanes = np.arange(spins.shape[1], dtype=np.uint32)
    bits = BITS[: len(sites), None]
    own = pick(spins, (sites, lanes))
    entries = [pick(column, sites) for column in model.factors.T]
    repeats = sum(jnp.where(sites == site, bit, 0) for site, bit in zip(sites, bits[:, 0], strict=True))
    own, entries, repeats, limits, (fields, between) = fusion_barrier(
        (own, entries, repeats, limits, _fields(model, spins, sites, lanes))
    )
    factors = list(map(Factor, model.strengths, overlaps, entries))
    flipped = flips_in_order(own, fields, limits, between, repeats, factors)

    changes = jnp.where(flipped & bits, -2 * after_flips(flipped & repeats & (bits - 1), own), 0)
    overlaps = [
        overlap + (changes * entry).sum(axis=0) for overlap, entry in zip(overlaps, entries, strict=True)
    ]
    ends = after_flips(flipped & repeats, own)  # alike wherever a site is repeated
    return _GroupedState(
        spins.at[sites, lanes].set(ends, mode="promise_in_bounds", wrap_negative_indices=False), overlaps
    )


def _fields(
    model: NetworkArrays, spins: jax.Array, sites: jax.Array, lanes: np.ndarray
) -> tuple[jax.Array, Any]:
    """The fields at the sites, and the couplings between them as [update, other update, replica]."""
    bias = pick(model.bias, sites)
    dtype = model.bias.dtype
    if not model.weights.size:
        return bias, None
    weights = pick(model.weights, sites)
    if model.neighbours is None:
        fields = bias + (weights * spins.T).sum(axis=2, dtype=dtype)
        return fields, pick(model.weights, (sites[:, None], sites))
    neighbours = pick(model.neighbours, sites)
    fields = (weights * pick(spins, (neighbours, lanes[:, None]))).sum(axis=2, dtype=dtype)
    meets = neighbours[:, None] == sites[:, :, None]
    return bias + fields, jnp.where(meets, weights[:, None], 0).sum(axis=3, dtype=dtype)
