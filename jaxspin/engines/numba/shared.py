"""What the CPU loops have in common."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int8, int32, int64, uint32, uint64

from ..._base import bitpack
from ..._base.jit import REGISTER_WORDS, aligned_empty, inline
from ..._base.random import Array, uniform, view
from ..._base.rules import minus_log, odds
from ..._base.simd import element, load, splat, store, where
from ...model.fixed_point import FixedPoint
from ..contract import Batch, Dynamics, Loop
from .best import SweepLog

LANES = 64  # replicas in a group, which are updated together
USUAL_FLIP_RATE = 0.25  # what cost estimates assume
_AT_ONCE = 8 * REGISTER_WORDS  # float32 in four registers, which leaves enough others for their logarithms
_HISTORY_BYTES = 2**21  # of states and their energies, so that they are still in a cache when they are scored
_BATCH_SPINS = 2**18  # a batch of a small network grows to this many spins, which hides the cost of a call


class NumbaLoop(Loop):
    """A loop of the Numba engine."""

    by_sweeps: bool  # whether a step is a sweep, or a single update

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        self.step = len(dynamics.sites) if self.by_sweeps else 1
        self.most = self.grain * max(1, min(_BATCH_SPINS // dynamics.network.size, 2048) // self.grain)

    @staticmethod
    @abstractmethod
    def cost(dynamics: Dynamics, replicas: int) -> float:
        """Rough nanoseconds to update one site in all replicas; infinite where the loop does not apply.

        The figures are constants, not measurements, so that one job takes the same loop on every machine.
        """


class BitBatch(Batch):
    """A batch whose states are packed, with a key for every lane. Without `spins` they are random."""

    def __init__(self, dynamics: Dynamics, spins: np.ndarray | None, keys: np.ndarray, words: int) -> None:
        self.replicas = keys.shape[1]
        self.keys = fill_lanes(keys.T, 64 * words).T.copy()
        if spins is None:
            self.packed = bitpack.pack_random(self.keys, dynamics.network.size, words)
        else:
            self.packed = bitpack.pack(spins, words)
        self.longest_history = max(1, _HISTORY_BYTES // (self.packed.nbytes + 4 * self.keys.nbytes))
        self.log = SweepLog.of(self.packed, len(dynamics.sites)) if dynamics.keep_best else None

    @abstractmethod
    def sweep(self, thresholds: np.ndarray, first: int, history: np.ndarray) -> None:
        """`advance`, and copy the states after each sweep to `history`, unless that is empty."""

    def advance(self, thresholds: np.ndarray, first: int) -> None:
        self.sweep(thresholds, first, np.empty((0, *self.packed.shape), uint64))

    def history(self, thresholds: np.ndarray, first: int) -> np.ndarray:
        history = aligned_empty((len(thresholds), *self.packed.shape), uint64)
        self.sweep(thresholds, first, history)
        return history.reshape(-1, *self.packed.shape[1:])

    def spins(self) -> np.ndarray:
        return self._unpacked(self.packed)

    def bits(self) -> np.ndarray:
        return self.packed

    def best_spins(self) -> np.ndarray:
        return self._unpacked(self.packed ^ self.log.changed) if self.log else super().best_spins()

    def _unpacked(self, bits: np.ndarray) -> np.ndarray:
        """The batch's own lanes, as rows of ±1."""
        return bitpack.unpack(bits, np.empty((self.replicas, bits.shape[1] - 1), int8))


class LowRank(NamedTuple):
    """The low-rank part of a network, for loops that update a group of replicas together."""

    factors: np.ndarray  # int32 if every overlap fits, since then twice as many fill a register
    strengths: np.ndarray

    @classmethod
    def of(cls, network: FixedPoint) -> "LowRank":
        """The network's factors in the narrowest type."""
        fits = np.abs(network.factors).sum(axis=1).max(initial=0) < 2**30
        return cls(network.factors.astype(int32 if fits else int64), network.strengths)

    def overlaps(self, spins: np.ndarray) -> np.ndarray:
        """Each factor's overlap with each state, as [group, factor, lane]."""
        overlaps = fill_lanes(np.einsum("ri,ki->rk", spins, self.factors), LANES)
        return overlaps.reshape(len(overlaps) // LANES, LANES, len(self.factors)).swapaxes(1, 2).copy()


def fill_lanes(rows: np.ndarray, lanes: int) -> np.ndarray:
    """Rows of zeros added up to a multiple of `lanes`."""
    return np.concatenate([rows, np.zeros((-len(rows) % lanes, rows.shape[1]), rows.dtype)])


def local_fields(network: FixedPoint, spins: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Each replica's fields without their low-rank part, written to the first rows of `out`."""
    rows = max(1, _BATCH_SPINS // network.size)
    couplings = network.dense if len(spins) >= 16 and network.float_type else network.couplings
    for first in range(0, len(spins), rows):
        some = spins[first : first + rows]
        out[first : first + len(some)] = (couplings @ some.T).T + network.bias
    return out


@inline
def bits_to_noise(draws: np.ndarray, rows: int, softness: float32) -> None:
    """Turn the first rows of `draws` from random bits, viewed as float32, into the rule's noise.

    Metropolis needs no division. For Glauber two passes are faster than one, whose long chain of dependent
    instructions would leave the processor idle.
    """
    if not softness:
        for first in range(0, rows * LANES, _AT_ONCE):
            store(draws, first, minus_log(uniform(view(load(draws, first, _AT_ONCE), uint32))))
        return
    for first in range(0, rows * LANES, _AT_ONCE):
        u = uniform(view(load(draws, first, _AT_ONCE), uint32))
        store(draws, first, odds(u, splat(softness, _AT_ONCE)))
    for first in range(0, rows * LANES, _AT_ONCE):
        store(draws, first, minus_log(load(draws, first, _AT_ONCE)))


@inline
def remember(history: np.ndarray, step: int, group: int, words: np.ndarray) -> None:
    """Copy a group's packed states to the history, if one is kept."""
    if len(history):
        target = history[step, group]
        for k in range(words.size):
            target.flat[k] = element(words, k)


@inline
def signed(up: Array, value: Array) -> Array:
    """spin * value in every lane."""
    return where(up, value, 0 - value)


@inline
def factor_stability(overlap: Array, factor: Array, strength: float, up: Array) -> Array:
    """What one factor adds to the stability in every lane."""
    return (signed(up, overlap) - factor).astype(float64) * (factor.astype(float64) * strength)
