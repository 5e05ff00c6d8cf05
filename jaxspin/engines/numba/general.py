"""The general loop. One replica at a time keeps its local fields, and touches them only on a flip.

It runs every order and network, and alone reports the energy after every update. Its noise is drawn ahead,
in vectors along time.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int64, uint32, uint64

from ..._base.jit import inline, kernel
from ..._base.random import SECOND_DRAW, below, random_bits
from ..._base.rules import noise
from ..._base.simd import element, lane_numbers, load, opaque, splat, store
from ...model.fixed_point import FixedPoint
from ..contract import Batch, Dynamics
from ..rows import Rows
from .best import FlipLog, log_flip, low_rank_energy
from .shared import USUAL_FLIP_RATE, NumbaLoop, local_fields

AHEAD = 256  # updates drawn at a time
VECTOR = 32  # updates drawn in one vector


class _Order(NamedTuple):
    """How updates are drawn, and room for the next ones."""

    sites: np.ndarray
    step: int  # the updates at each threshold
    random: bool
    softness: float32
    limits: np.ndarray  # the stability below which the spin flips
    picks: np.ndarray  # positions in `sites`


class General(NumbaLoop):
    """Single updates in any order."""

    name = "general"
    grain = 1

    def __init__(self, dynamics: Dynamics) -> None:
        self.by_sweeps = not (dynamics.within_sweeps or dynamics.trace_updates)
        super().__init__(dynamics)
        network = dynamics.network
        if _row_costs(network)[1] < _row_costs(network)[0]:
            self.matrix = 2 * network.matrix(network.dtype)
            self.rows = Rows(np.zeros(1, uint64), np.empty(0, uint32), np.empty(0, network.dtype))
        else:
            self.matrix = np.empty((0, 0), network.dtype)
            self.rows = Rows.of(network.couplings, network.dtype, times=2)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        return replicas * (2 + network.rank + USUAL_FLIP_RATE * (8 + min(_row_costs(network))))

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_GeneralBatch":
        return _GeneralBatch(self, spins, keys)


def _row_costs(network: FixedPoint) -> tuple[float, float]:
    """Nanoseconds to add a sparse row to the fields, and a dense one."""
    return 0.5 * network.degree, 5 + network.size * network.dtype.itemsize / 50


class _GeneralBatch(Batch):
    """The spins, fields and overlaps of each replica."""

    def __init__(self, loop: General, spins: np.ndarray, keys: np.ndarray) -> None:
        dynamics = loop.dynamics
        network = dynamics.network
        self.loop = loop
        self.present = spins.copy()
        self.keys = keys
        self.overlaps = network.overlaps(spins)
        self.fields = local_fields(network, spins, np.empty(spins.shape, network.dtype))
        self.log = FlipLog.of(network, spins if dynamics.watched else spins[:0])
        self.since_start = np.zeros(len(spins), int64)  # half the change in energy, without its low-rank part
        room = (np.empty(AHEAD, float32), np.empty(AHEAD, uint32))
        self.order = _Order(dynamics.sites, loop.step, dynamics.random_order, dynamics.softness, *room)

    def advance(self, thresholds: np.ndarray, first: int) -> np.ndarray | None:
        loop = self.loop
        network = loop.dynamics.network
        trace = np.empty((len(self.present), len(thresholds) if loop.dynamics.trace_updates else 0))
        _run(
            (self.present, self.fields, self.overlaps, self.keys, self.since_start, trace),
            self.log,
            (*loop.rows, loop.matrix, network.factors, network.strengths),
            self.order,
            np.concatenate([thresholds, np.zeros(VECTOR, float32)]),  # vector loads may overshoot
            first * loop.step,
        )
        return trace if loop.dynamics.trace_updates else None

    def spins(self) -> np.ndarray:
        return self.present.copy()

    def best_spins(self) -> np.ndarray:
        return self.log.best_spins(self.present)


@inline
def _draw(order: _Order, keys: np.ndarray, replica: int, thresholds: np.ndarray, update: int) -> int:
    """Fill the limits and picks of the next updates, up to the end of their sweep. Return their number."""
    sweep, position = divmod(update, len(order.sites))
    count = min(AHEAD, len(order.sites) - position, (len(thresholds) - VECTOR) * order.step)
    low = splat(keys[0, replica], VECTOR)
    high = splat(keys[1, replica], VECTOR)
    sweeps = splat(uint32(sweep), VECTOR)
    for k in range(0, count, VECTOR):
        positions = lane_numbers(VECTOR) + (position + k)
        draw = random_bits(low, high, sweeps, positions)
        threshold = load(thresholds, k, VECTOR) if order.step == 1 else splat(thresholds[0], VECTOR)
        store(order.limits, k, noise(draw, splat(order.softness, VECTOR)) * threshold)
        if order.random:
            draw = random_bits(low, high, sweeps, positions + SECOND_DRAW)
            positions = below(draw, splat(uint32(len(order.sites)), VECTOR))
        store(order.picks, k, positions)
    return count


@inline
def _add_row(model: tuple[np.ndarray, ...], fields: np.ndarray, site: uint32, spin: int) -> None:
    """Correct the fields for a spin that has just taken the value `spin`."""
    starts, neighbours, doubled, matrix = model[:4]
    if len(matrix) == 0:
        edge = starts[site]
        end = starts[site + 1]
        while edge < end:
            fields[neighbours[edge]] += spin * doubled[edge]
            edge = opaque(edge + uint64(1))
    elif spin > 0:
        for j in range(len(fields)):
            fields[j] += matrix[site, j]
    else:
        for j in range(len(fields)):
            fields[j] -= matrix[site, j]


@kernel
def _run(
    state: tuple[np.ndarray, ...],
    log: FlipLog,
    model: tuple[np.ndarray, ...],
    order: _Order,
    thresholds: np.ndarray,
    first: int,
) -> None:
    """Take one step at each threshold, except the last `VECTOR`."""
    all_spins, all_fields, all_overlaps, keys, since_start, trace = state
    factors, strengths = model[4:]
    for replica in range(len(all_spins)):
        spins = all_spins[replica]
        fields = all_fields[replica]
        overlaps = all_overlaps[replica]
        low_rank = low_rank_energy(strengths, overlaps)
        done = 0
        while done < (len(thresholds) - VECTOR) * order.step:
            count = _draw(order, keys, replica, thresholds[done // order.step :], first + done)
            for ahead in range(count):
                site = element(order.sites, element(order.picks, ahead))
                spin = int64(spins[site])
                coupled = spin * fields[site]
                stability = float64(coupled)
                for k in range(len(strengths)):
                    stability += (spin * overlaps[k] - factors[k, site]) * (factors[k, site] * strengths[k])
                if float32(stability) < element(order.limits, ahead):
                    spins[site] = -spin
                    _add_row(model, fields, site, -spin)
                    for k in range(len(strengths)):
                        overlaps[k] -= 2 * spin * factors[k, site]
                    if len(log.marks):
                        low_rank = low_rank_energy(strengths, overlaps)
                        since_start[replica] += coupled
                        log_flip(log, replica, site, spin, coupled, low_rank)
                if trace.shape[1]:
                    trace[replica, done + ahead] = 2.0 * since_start[replica] + low_rank
            done += count
