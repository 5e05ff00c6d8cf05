"""What the CPU loops have in common."""

from abc import abstractmethod

import numpy as np
from numpy import float64

from ..._base import bitpack as bitwise
from ..._base.jit import inline
from ..._base.random import Array
from ..._base.simd import load, store, where
from ...model.fixed_point import FixedPoint
from ..contract import Batch, Dynamics, Loop

LANES = 64
USUAL_FLIP_RATE = 0.25  # what cost estimates assume
_BATCH_SPINS = 2**18  # a batch of a small network grows to this many spins, which hides the cost of a call


class NumbaLoop(Loop):
    """A loop of the Numba engine."""

    by_sweeps: bool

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
    """A batch whose states are packed, with a key for every lane."""

    def __init__(self, spins: np.ndarray, keys: np.ndarray, words: int) -> None:
        self.replicas = len(spins)
        self.packed = bitwise.pack(spins, words)
        self.keys = fill_lanes(keys.T, 64 * words).T.copy()

    def spins(self) -> np.ndarray:
        return bitwise.unpack(self.packed, np.empty((self.replicas, self.packed.shape[1] - 1), np.int8))

    def bits(self) -> np.ndarray:
        return self.packed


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


def lane_overlaps(network: FixedPoint, spins: np.ndarray) -> np.ndarray:
    """Each factor's overlap with each state, as [group, factor, lane]."""
    overlaps = fill_lanes(network.overlaps(spins), LANES)
    return overlaps.reshape(len(overlaps) // LANES, LANES, network.rank).swapaxes(1, 2).copy()


@inline
def signed(up: Array, value: Array) -> Array:
    """spin * value in every lane."""
    return where(up, value, 0 - value)


@inline
def factor_stability(overlaps: np.ndarray, k: int, factor: Array, strength: float, up: Array) -> Array:
    """What factor k adds to the stability in every lane."""
    others = signed(up, load(overlaps, k * LANES, LANES)) - factor
    return others.astype(float64) * (factor.astype(float64) * strength)


@inline
def move_overlap(overlaps: np.ndarray, k: int, factor: Array, up: Array, flips: Array) -> None:
    """Keep the overlaps of factor k in step with the lanes that flip."""
    overlap = load(overlaps, k * LANES, LANES)
    store(overlaps, k * LANES, where(flips, overlap - signed(up, factor + factor), overlap))
