"""Plain: the general loop. The single-replica update runs under `vmap` and `scan`, with noise drawn ahead."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ...runtime.devices import Static, joined
from ..contract import Batch, Dynamics, States
from .bits import spins_of, with_ghost, words_of
from .replica import NetworkArrays, Spins, draw, low_rank_energy, update
from .shared import Call, JaxBatch, JaxLoop


class _Ledger(NamedTuple):
    """Follows one replica's energy. The halved sums leave out the low-rank part."""

    since_start: Any
    since_best: Any
    best_low_rank: Any
    records: Any
    marks: Any  # at its first flip since record number k, a spin is marked with k times the value it had then


class _Tables(NamedTuple):
    model: NetworkArrays
    watched: Static


class _State(NamedTuple):
    spins: Spins
    ledger: Any  # if the run is watched
    energies: Any  # after each update of the last call


class General(JaxLoop):
    name = "general"
    steps_a_call = 128
    launches = 8

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        self.step, network = 1, dynamics.network
        tables = _Tables(NetworkArrays.of(dynamics), Static(dynamics.watched))
        self.install(
            tables, network.size * (32 if dynamics.watched else 16) + 32 * (network.rank + self.steps_a_call)
        )

    def begin(self, states: States, keys: np.ndarray) -> Batch:
        return _Batch(self, states, keys)

    @classmethod
    def load(cls, tables: _Tables, words: jax.Array) -> _State:
        def replica(values: jax.Array) -> _State:
            spins, zero = Spins.of(tables.model, values), jnp.int64(0)
            if not tables.watched.value:
                return _State(spins, None, None)
            marks = jnp.zeros(len(values), jnp.int64)
            ledger = _Ledger(zero, zero, low_rank_energy(tables.model, spins), zero + 1, marks)
            return _State(spins, ledger, jnp.zeros(cls.steps_a_call))

        return jax.vmap(replica)(spins_of(words[:-1]).T)

    @classmethod
    def store(cls, tables: _Tables, state: _State) -> jax.Array:
        return with_ghost(words_of(state.spins.values.T))

    @classmethod
    def advance(cls, tables: _Tables, call: Call, keys: jax.Array, state: _State) -> _State:
        model, counters = tables.model, call.counters(len(tables.model.sites))

        def visit(state: Any, drawn: Any) -> tuple[Any, Any]:
            (before, ledger), (site, limit) = state, drawn
            spins, flips, coupled = update(model, before, site, limit)
            if ledger is None:
                return (spins, None), None
            ledger = _enter(ledger, site, spins.values[site], flips, coupled, low_rank_energy(model, spins))
            return (spins, ledger), 2.0 * ledger.since_start + low_rank_energy(model, spins)

        def replica(key: jax.Array, state: _State) -> _State:
            sites, noise = draw(model, key, *counters)
            # Unrolled, this would copy all spins on a GPU.
            (spins, ledger), energies = lax.scan(visit, state[:2], (sites, noise * call.thresholds))
            return _State(spins, ledger, energies)

        return jax.vmap(replica)(keys.T, state)

    @staticmethod
    def best(state: _State) -> jax.Array:
        """The states that the ledgers point to."""
        spins, (*_, records, marks) = state[:2]
        return jnp.where(abs(marks) == records[:, None], jnp.sign(marks), spins.values).astype(np.int8)


class _Batch(JaxBatch):
    def advance(self, thresholds: np.ndarray, first: int) -> np.ndarray | None:
        if not self.loop.dynamics.trace_updates:
            return super().advance(thresholds, first)
        traces, step = [], self.loop.steps_a_call
        for start in range(0, len(thresholds) or 1, step):
            super().advance(thresholds[start : start + step], first + start)
            traces.append(joined(self.state.energies, 0)[: self.replicas])
        return np.hstack(traces)[:, : len(thresholds)]

    def best_spins(self) -> np.ndarray:
        with jax.enable_x64(True):
            return joined(self.loop.devices.run(General.best, (), self.state), 0)[: self.replicas]


def _enter(ledger: _Ledger, site: Any, spin: Any, flipped: Any, coupled: Any, low_rank: Any) -> _Ledger:
    """Record an update that left `spin` at `site`."""
    change, mark = jnp.where(flipped, coupled, 0), ledger.marks[site]
    mark = jnp.where(flipped & (abs(mark) != ledger.records), -spin * ledger.records, mark)
    record = flipped & (2.0 * (ledger.since_best + change) < ledger.best_low_rank - low_rank)
    return _Ledger(
        ledger.since_start + change,
        jnp.where(record, 0, ledger.since_best + change),
        jnp.where(record, low_rank, ledger.best_low_rank),
        ledger.records + record,
        ledger.marks.at[site].set(mark),
    )
