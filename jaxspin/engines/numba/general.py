"""Fields: the general loop. One replica at a time keeps its local fields, and touches them only on a flip.

It runs every order and network, and alone follows the energy after every update. Its noise is drawn ahead,
in vectors along time.
"""

import numpy as np
from numpy import float32, float64, int8, int64, uint32, uint64

from ..._base.jit import inline, kernel
from ..._base.random import SECOND_DRAW, below, random_bits
from ..._base.rules import noise
from ..._base.simd import lane_numbers, load, opaque, splat, store
from ...model.fixed_point import FixedPoint
from ..contract import Batch, Dynamics
from ..rows import Rows
from .shared import USUAL_FLIP_RATE, NumbaLoop, local_fields

AHEAD = 256  # updates drawn at a time
VECTOR = 32

# The columns of a replica's ledger. Energies there are halved, and leave out the low-rank part.
SINCE_START, SINCE_BEST, RECORDS = range(3)


class General(NumbaLoop):
    name = "general"
    grain = 1
    by_sweeps = False

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        if _row_costs(network)[1] < _row_costs(network)[0]:
            self.matrix = 2 * network.couplings.astype(network.dtype).toarray()
            self.rows = Rows.of(network.couplings[:0], network.dtype)
        else:
            self.matrix = np.empty((0, 0), network.dtype)
            self.rows = Rows.of(network.couplings, network.dtype, times=2)

    @staticmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        network = dynamics.network
        return replicas * (2 + network.rank + USUAL_FLIP_RATE * (8 + min(_row_costs(network))))

    def start(self, spins: np.ndarray, keys: np.ndarray) -> "_Batch":
        return _Batch(self, spins, keys)


def _row_costs(network: FixedPoint) -> tuple[float, float]:
    """Nanoseconds to add a sparse row to the fields, and a dense one."""
    return 0.5 * network.degree, 5 + network.size * network.dtype.itemsize / 50


class _Batch(Batch):
    def __init__(self, loop: General, spins: np.ndarray, keys: np.ndarray) -> None:
        self.loop, network = loop, loop.dynamics.network
        self.present, self.keys, self.overlaps = spins.copy(), keys, network.overlaps(spins)
        self.fields = local_fields(network, spins, np.empty(spins.shape, network.dtype))
        # At its first flip since record number k, a spin is marked with k times the value it had then.
        self.marks = np.zeros((len(spins), network.size if loop.dynamics.watched else 0), int64)
        self.ledgers = np.tile(np.array([0, 0, 1]), (len(spins), 1))
        self.best_low_rank = self.overlaps.astype(float) ** 2 @ (network.strengths / -2)
        self.ahead = np.empty(AHEAD, float32), np.empty(AHEAD, uint32)

    def advance(self, thresholds: np.ndarray, first: int) -> np.ndarray | None:
        loop, dynamics, network = self.loop, self.loop.dynamics, self.loop.dynamics.network
        trace = np.empty((len(self.present), len(thresholds) if dynamics.trace_updates else 0))
        _run(
            (self.present, self.fields, self.overlaps, self.keys),
            (self.marks, self.ledgers, self.best_low_rank, trace),
            (*loop.rows, loop.matrix, network.factors, network.strengths),
            (dynamics.sites, dynamics.random_order, dynamics.softness, *self.ahead),
            np.concatenate([thresholds, np.zeros(VECTOR, float32)]),  # vector loads may overshoot
            first,
        )
        return trace if dynamics.trace_updates else None

    def spins(self) -> np.ndarray:
        return self.present.copy()

    def best_spins(self) -> np.ndarray:
        flipped_since = np.abs(self.marks) == self.ledgers[:, [RECORDS]]
        return np.where(flipped_since, np.sign(self.marks), self.present).astype(int8)


@inline
def _draw(order: tuple, keys: np.ndarray, replica: int, thresholds: np.ndarray, update: int) -> int:
    """Fill the limits and picks of the next updates, up to the end of their sweep. Return their number."""
    sites, random_order, softness, limits, picks = order
    sweep, position = divmod(update, len(sites))
    count = min(AHEAD, len(sites) - position, len(thresholds) - VECTOR)
    low, high = splat(keys[0, replica], VECTOR), splat(keys[1, replica], VECTOR)
    sweeps = splat(uint32(sweep), VECTOR)
    for k in range(0, count, VECTOR):
        positions = lane_numbers(VECTOR) + (position + k)
        draw = random_bits(low, high, sweeps, positions)
        store(limits, k, noise(draw, splat(softness, VECTOR)) * load(thresholds, k, VECTOR))
        if random_order:
            draw = random_bits(low, high, sweeps, positions + SECOND_DRAW)
            positions = below(draw, splat(uint32(len(sites)), VECTOR))
        store(picks, k, positions)
    return count


@inline
def _add_row(model: tuple, fields: np.ndarray, site: uint32, spin: int) -> None:
    """Correct the fields for a spin that has just taken the value `spin`."""
    starts, neighbours, doubled, matrix = model[:4]
    if len(matrix) == 0:
        edge, end = starts[site], starts[site + 1]
        while edge < end:
            fields[neighbours[edge]] += spin * doubled[edge]
            edge = opaque(edge + uint64(1))
    elif spin > 0:
        for j in range(len(fields)):
            fields[j] += matrix[site, j]
    else:
        for j in range(len(fields)):
            fields[j] -= matrix[site, j]


@inline
def _low_rank_energy(strengths: np.ndarray, overlaps: np.ndarray) -> float:
    energy = 0.0
    for k in range(len(strengths)):
        energy -= float64(overlaps[k]) ** 2 * (strengths[k] / 2)
    return energy


@kernel
def _run(state: tuple, watch: tuple, model: tuple, order: tuple, thresholds: np.ndarray, first: int) -> None:
    all_spins, all_fields, all_overlaps, keys = state
    all_marks, ledgers, best_low_rank, trace = watch
    factors, strengths = model[4:]
    sites, _, _, limits, picks = order
    for replica in range(len(all_spins)):
        spins, fields, overlaps = all_spins[replica], all_fields[replica], all_overlaps[replica]
        marks, ledger, done = all_marks[replica], ledgers[replica], 0
        low_rank = _low_rank_energy(strengths, overlaps)
        while done < len(thresholds) - VECTOR:
            count = _draw(order, keys, replica, thresholds[done:], first + done)
            for ahead in range(count):
                site = sites[picks[ahead]]
                spin = int64(spins[site])
                coupled = spin * fields[site]
                stability = float64(coupled)
                for k in range(len(strengths)):
                    stability += (spin * overlaps[k] - factors[k, site]) * (factors[k, site] * strengths[k])
                if float32(stability) < limits[ahead]:
                    spins[site] = -spin
                    _add_row(model, fields, site, -spin)
                    for k in range(len(strengths)):
                        overlaps[k] -= 2 * spin * factors[k, site]
                    if len(marks):
                        if abs(marks[site]) != ledger[RECORDS]:
                            marks[site] = spin * ledger[RECORDS]
                        low_rank = _low_rank_energy(strengths, overlaps)
                        ledger[SINCE_START] += coupled
                        ledger[SINCE_BEST] += coupled
                        if 2.0 * ledger[SINCE_BEST] < best_low_rank[replica] - low_rank:
                            ledger[SINCE_BEST], best_low_rank[replica] = 0, low_rank
                            ledger[RECORDS] += 1
                if trace.shape[1]:
                    trace[replica, done + ahead] = 2.0 * ledger[SINCE_START] + low_rank
            done += count
