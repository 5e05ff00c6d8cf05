"""The general loop, which can run any dynamics.

The update of a single replica runs under `scan` for the steps and under `vmap` for the replicas. The
sites and the noise of a whole call are drawn beforehand.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..._base.random import Array
from ...runtime.devices import Static, joined
from ..contract import Batch, Dynamics, States
from .bits import spins_of, with_ghost, words_of
from .replica import NetworkArrays, Spins, draw, low_rank_energy, update
from .shared import DeviceCall, JaxBatch, JaxLoop


class _EnergyLog(NamedTuple):
    """Follows one replica's energy, and the best state that it has visited, without ever copying a state.

    The two sums are of half the changes in energy, without the low-rank part. A *record* is a new lowest
    energy.
    """

    since_start: Array
    since_best: Array
    best_low_rank: Array
    records: Array  # how many there have been
    marks: (
        Array  # at its first flip since record number k, a spin is marked with k times the value it had then
    )


class _GeneralTables(NamedTuple):
    model: NetworkArrays
    watched: Static


class _GeneralState(NamedTuple):
    spins: Spins
    log: Any  # if the run is watched
    energies: Array  # after each update of the last call


class General(JaxLoop):
    """Takes one single-spin update a step, and alone can keep best states and trace every update."""

    name = "general"
    steps_a_call = 128
    launches = 8

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        self.step = 1
        network = dynamics.network
        tables = _GeneralTables(NetworkArrays.of(dynamics), Static(dynamics.watched))
        self.install(
            tables, network.size * (32 if dynamics.watched else 16) + 32 * (network.rank + self.steps_a_call)
        )

    def begin(self, states: States, keys: np.ndarray) -> Batch:
        return _WatchedBatch(self, states, keys)

    @classmethod
    def load(cls, tables: _GeneralTables, words: jax.Array) -> _GeneralState:
        def replica(values: jax.Array) -> _GeneralState:
            spins = Spins.of(tables.model, values)
            zero = jnp.int64(0)
            if not tables.watched.value:
                return _GeneralState(spins, None, None)
            marks = jnp.zeros(len(values), jnp.int64)
            log = _EnergyLog(zero, zero, low_rank_energy(tables.model, spins), zero + 1, marks)
            return _GeneralState(spins, log, jnp.zeros(cls.steps_a_call))

        return jax.vmap(replica)(spins_of(words[:-1]).T)

    @classmethod
    def store(cls, tables: _GeneralTables, state: _GeneralState) -> jax.Array:
        return with_ghost(words_of(state.spins.values.T))

    @classmethod
    def advance(
        cls, tables: _GeneralTables, call: DeviceCall, keys: jax.Array, state: _GeneralState
    ) -> _GeneralState:
        model = tables.model
        counters = call.counters(len(tables.model.sites))

        def visit(state: tuple, drawn: tuple[jax.Array, jax.Array]) -> tuple[tuple, jax.Array | None]:
            (before, log) = state
            (site, limit) = drawn
            spins, flips, coupled = update(model, before, site, limit)
            if log is None:
                return (spins, None), None
            log = _logged(log, site, spins.values[site], flips, coupled, low_rank_energy(model, spins))
            return (spins, log), 2.0 * log.since_start + low_rank_energy(model, spins)

        def replica(key: jax.Array, state: _GeneralState) -> _GeneralState:
            sites, noise = draw(model, key, *counters)
            # Unrolled, this would copy all spins on a GPU.
            (spins, log), energies = lax.scan(visit, state[:2], (sites, noise * call.thresholds))
            return _GeneralState(spins, log, energies)

        return jax.vmap(replica)(keys.T, state)

    @staticmethod
    def best(state: _GeneralState) -> jax.Array:
        """Each replica's best visited state: the present one, with the flips since the last record undone."""
        spins, (*_, records, marks) = state[:2]
        return jnp.where(abs(marks) == records[:, None], jnp.sign(marks), spins.values).astype(np.int8)


class _WatchedBatch(JaxBatch):
    """A batch that can also hand back its best states, and the energy after each update."""

    def advance(self, thresholds: np.ndarray, first: int) -> np.ndarray | None:
        if not self.loop.dynamics.trace_updates:
            return super().advance(thresholds, first)
        traces = []
        step = self.loop.steps_a_call
        for start in range(0, len(thresholds) or 1, step):
            super().advance(thresholds[start : start + step], first + start)
            traces.append(joined(self.state.energies, 0)[: self.replicas])
        return np.hstack(traces)[:, : len(thresholds)]

    def best_spins(self) -> np.ndarray:
        with jax.enable_x64(True):
            return joined(self.loop.devices.run(General.best, (), self.state), 0)[: self.replicas]


def _logged(
    log: _EnergyLog,
    site: jax.Array,
    spin: jax.Array,
    flipped: jax.Array,
    coupled: jax.Array,
    low_rank: jax.Array,
) -> _EnergyLog:
    """The log after an update that left `spin` at `site`."""
    change = jnp.where(flipped, coupled, 0)
    mark = log.marks[site]
    mark = jnp.where(flipped & (abs(mark) != log.records), -spin * log.records, mark)
    record = flipped & (2.0 * (log.since_best + change) < log.best_low_rank - low_rank)
    return _EnergyLog(
        log.since_start + change,
        jnp.where(record, 0, log.since_best + change),
        jnp.where(record, low_rank, log.best_low_rank),
        log.records + record,
        log.marks.at[site].set(mark),
    )
