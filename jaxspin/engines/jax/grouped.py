"""Bursts: random order, low-rank networks and phases shorter than a sweep, many updates to a kernel.

All that a burst's updates need is gathered at once, from the state before it. One kernel then makes them in
turn, and corrects each for the flips before it, so the result is that of single updates.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..contract import Dynamics
from .bits import pick, spins_of, with_ghost, words_of
from .in_order import BITS, Factor, after, flips_in_turn
from .replica import NetworkArrays, draw
from .shared import Call, JaxLoop
from .sweeping import rows_from, separately

MOST_FACTORS = 4


class _State(NamedTuple):
    spins: jax.Array  # [site, replica]
    overlaps: list[jax.Array]  # with each factor


class Grouped(JaxLoop):
    name = "grouped"
    steps_a_call = 4096
    round = 128

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        model, network = NetworkArrays.of(dynamics, whole_rows=True), dynamics.network
        self.step, burst = 1, _length(model)
        self.launches = 8 / burst
        self.install(model, 4 * network.size + burst * 16 * (burst + network.rank + model.weights.shape[1]))

    @classmethod
    def load(cls, tables: NetworkArrays, words: jax.Array) -> _State:
        spins = spins_of(words[:-1])
        return _State(spins, [(column[:, None] * spins).sum(axis=0) for column in tables.factors.T])

    @classmethod
    def store(cls, tables: NetworkArrays, state: _State) -> jax.Array:
        return with_ghost(words_of(state.spins))

    @classmethod
    def advance(cls, tables: NetworkArrays, call: Call, keys: jax.Array, state: _State) -> _State:
        timing, length = (call.thresholds, *call.counters(len(tables.sites))), _length(tables)

        def burst(first: jax.Array, state: _State) -> _State:
            thresholds, sweeps, positions = (rows_from(array, first, length)[:, None] for array in timing)
            sites, noise = draw(tables, keys, sweeps, positions)
            return _burst(tables, state, *separately((sites, noise * thresholds)))

        return call.in_rounds(burst, state, length)


def _length(model: NetworkArrays) -> int:
    """Couplings between a burst's sites cost its length squared."""
    return 16 if model.weights.size else 32


def _burst(model: NetworkArrays, state: _State, sites: jax.Array, limits: jax.Array) -> _State:
    """`sites` is [update, replica], or has one column for all replicas."""
    spins, overlaps = state
    lanes, bits = np.arange(spins.shape[1], dtype=np.uint32), BITS[: len(sites), None]
    own, entries = pick(spins, (sites, lanes)), [pick(column, sites) for column in model.factors.T]
    repeats = sum(jnp.where(sites == site, bit, 0) for site, bit in zip(sites, bits[:, 0], strict=True))
    own, entries, repeats, limits, (fields, between) = separately(
        (own, entries, repeats, limits, _fields(model, spins, sites, lanes))
    )
    factors = list(map(Factor, model.strengths, overlaps, entries))
    flipped = flips_in_turn(own, fields, limits, between, repeats, factors)

    changes = jnp.where(flipped & bits, -2 * after(flipped & repeats & (bits - 1), own), 0)
    overlaps = [
        overlap + (changes * entry).sum(axis=0) for overlap, entry in zip(overlaps, entries, strict=True)
    ]
    ends = after(flipped & repeats, own)  # alike wherever a site is repeated
    return _State(
        spins.at[sites, lanes].set(ends, mode="promise_in_bounds", wrap_negative_indices=False), overlaps
    )


def _fields(
    model: NetworkArrays, spins: jax.Array, sites: jax.Array, lanes: np.ndarray
) -> tuple[jax.Array, Any]:
    """The fields at the sites, and the couplings between them as [update, other update, replica]."""
    bias, dtype = pick(model.bias, sites), model.bias.dtype
    if not model.weights.size:
        return bias, None
    weights = pick(model.weights, sites)
    if model.neighbours is None:
        return bias + (weights * spins.T).sum(axis=2, dtype=dtype), pick(
            model.weights, (sites[:, None], sites)
        )
    neighbours = pick(model.neighbours, sites)
    fields = (weights * pick(spins, (neighbours, lanes[:, None]))).sum(axis=2, dtype=dtype)
    meets = neighbours[:, None] == sites[:, :, None]
    return bias + fields, jnp.where(meets, weights[:, None], 0).sum(axis=3, dtype=dtype)
