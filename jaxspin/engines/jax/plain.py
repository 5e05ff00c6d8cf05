"""Plain: the general loop. The single-replica update runs under `vmap` and `scan`, with noise drawn ahead."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..contract import Batch, Dynamics
from .chain import Model, Spins, draw, low_rank_energy, update
from .shared import JaxLoop

AHEAD = 128  # updates in a call


class _Ledger(NamedTuple):
    """Follows one replica's energy. The halved sums leave out the low-rank part."""

    since_start: Any
    since_best: Any
    best_low_rank: Any
    records: Any
    marks: Any  # at its first flip since record number k, a spin is marked with k times the value it had then


class Plain(JaxLoop):
    name = "plain"
    step = 1

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        with jax.enable_x64(True):
            self.model = Model.of(dynamics)

    def start(self, spins: np.ndarray, keys: np.ndarray) -> Batch:
        return _Batch(self, spins, keys)


class _Batch(Batch):
    def __init__(self, loop: Plain, spins: np.ndarray, keys: np.ndarray) -> None:
        self.loop, self.replicas = loop, len(spins)
        spins, keys = loop.widened(spins, keys)
        with jax.enable_x64(True):
            self.keys = jnp.asarray(keys.T)
            self.state = _begin(loop.model, spins, loop.dynamics.watched)

    def advance(self, thresholds: np.ndarray, first: int) -> np.ndarray | None:
        dynamics, traces = self.loop.dynamics, []
        with jax.enable_x64(True):
            for start in range(0, len(thresholds) or 1, AHEAD):
                some, padded = thresholds[start : start + AHEAD], np.full(AHEAD, np.nan, np.float32)
                padded[: len(some)] = some  # nothing is below NaN, so the spare updates flip nothing
                counters = np.array(
                    np.divmod(first + start + np.arange(AHEAD), len(dynamics.sites)), np.uint32
                )
                self.state, trace = _run(self.loop.model, self.state, self.keys, *counters, padded)
                if dynamics.trace_updates:
                    traces.append(np.asarray(trace)[: self.replicas, : len(some)])
        jax.block_until_ready(self.state)
        return np.hstack(traces) if traces else None

    def spins(self) -> np.ndarray:
        return np.array(self.state[0].values)[: self.replicas]

    def best_spins(self) -> np.ndarray:
        spins, ledger = jax.device_get(self.state)
        flipped_since = np.abs(ledger.marks) == ledger.records[:, None]
        return np.where(flipped_since, np.sign(ledger.marks), spins.values)[: self.replicas].astype(np.int8)


@jax.jit(static_argnums=2)
def _begin(model: Model, states: jax.Array, watched: bool) -> tuple[Spins, _Ledger | None]:
    def begin(values: jax.Array) -> tuple[Spins, _Ledger | None]:
        spins, zero = Spins.of(model, values), jnp.int64(0)
        ledger = _Ledger(
            zero, zero, low_rank_energy(model, spins), zero + 1, jnp.zeros(len(values), jnp.int64)
        )
        return spins, ledger if watched else None

    return jax.vmap(begin)(states)


@jax.jit(donate_argnums=1)
def _run(model: Model, states: Any, keys: jax.Array, sweeps: Any, positions: Any, thresholds: Any) -> Any:
    def visit(state: Any, drawn: Any) -> tuple[Any, Any]:
        (before, ledger), (site, limit) = state, drawn
        spins, flips, coupled = update(model, before, site, limit)
        if ledger is None:
            return (spins, None), None
        ledger = _enter(ledger, site, spins.values[site], flips, coupled, low_rank_energy(model, spins))
        return (spins, ledger), 2.0 * ledger.since_start + low_rank_energy(model, spins)

    def replica(state: Any, key: jax.Array) -> Any:
        sites, noise = draw(model, key, sweeps, positions)
        return lax.scan(visit, state, (sites, noise * thresholds))

    return jax.vmap(replica)(states, keys)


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
