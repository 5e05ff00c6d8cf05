"""How loops keep each replica's best visited state, without copying the state at every improvement.

A *record* is an update that takes a replica below every energy it has had. The best state is the present one
with all flips since the last record undone. Loops that flip one spin at a time keep a `FlipLog`, and loops
that sweep over packed states keep a `SweepLog`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float64, int8, int64, uint64

from ..._base.jit import aligned_zeros, inline
from ..._base.simd import element, load, splat, store
from ...model.fixed_point import FixedPoint


class FlipLog(NamedTuple):
    """What each replica has done since its last record."""

    marks: np.ndarray  # [replica, site]: at its first flip since record k, k times the spin before the flip
    records: np.ndarray  # their number, counting the initial state
    excess: np.ndarray  # half the energy above that of the record, without the low-rank part
    low_rank: np.ndarray  # the low-rank energy at the record

    @classmethod
    def of(cls, network: FixedPoint, spins: np.ndarray) -> "FlipLog":
        """The log of replicas that begin in these states."""
        count = len(spins)
        low_rank = low_rank_energies(network, spins)
        return cls(np.zeros(spins.shape, int64), np.ones(count, int64), np.zeros(count, int64), low_rank)

    def best_spins(self, present: np.ndarray) -> np.ndarray:
        """The best states of the first replicas, from their present ones."""
        marks = self.marks[: len(present)]
        flipped_since = np.abs(marks) == self.records[: len(present), None]
        return np.where(flipped_since, np.sign(marks), present).astype(int8)


def low_rank_energies(network: FixedPoint, spins: np.ndarray) -> np.ndarray:
    """The low-rank part of each state's energy, in the network's units."""
    return network.overlaps(spins).astype(float) ** 2 @ (network.strengths / -2)


@inline
def low_rank_energy(strengths: np.ndarray, overlaps: np.ndarray) -> float:
    """The same for one replica, from its overlaps."""
    energy = 0.0
    for k in range(len(strengths)):
        energy -= float64(overlaps[k]) ** 2 * (strengths[k] / 2)
    return energy


@inline
def log_flip(log: FlipLog, replica: int, site: int, spin: int, stability: int, low_rank: float) -> None:
    """Note a flip, given the spin and its stability before it, and the low-rank energy after it."""
    if abs(log.marks[replica, site]) != log.records[replica]:
        log.marks[replica, site] = spin * log.records[replica]
    log.excess[replica] += stability
    if 2.0 * log.excess[replica] < log.low_rank[replica] - low_rank:
        log.excess[replica] = 0
        log.low_rank[replica] = low_rank
        log.records[replica] += 1


class SweepLog(NamedTuple):
    """The same for packed states, with a bit for each lane."""

    changed: np.ndarray  # [group, site, word]: the spins that differ from the best state
    flips: np.ndarray  # [position, word], in the sweep under way
    records: np.ndarray  # likewise

    @classmethod
    def of(cls, bits: np.ndarray, sweep: int) -> "SweepLog":
        """The log of replicas that begin in these states, and make `sweep` updates in a sweep."""
        flips = aligned_zeros((sweep, bits.shape[2]), uint64)
        return cls(aligned_zeros(bits.shape, uint64), flips, aligned_zeros(flips.shape, uint64))


def sweep_logger(words: int) -> Callable[[SweepLog, int, np.ndarray], None]:
    """The function that brings `changed` up to date after a sweep, for groups of this many words."""

    @inline
    def log_sweep(log: SweepLog, group: int, sites: np.ndarray) -> None:
        unimproved = splat(~uint64(0), words)
        after_record = unimproved
        for position in range(len(sites)):
            unimproved &= load(log.records, position * words, words) ^ ~uint64(0)
        for position in range(len(sites) - 1, -1, -1):
            place = element(sites, position) * words
            after_record &= load(log.records, position * words, words) ^ ~uint64(0)
            earlier = load(log.changed[group], place, words) & unimproved
            later = load(log.flips, position * words, words) & after_record
            store(log.changed[group], place, earlier ^ later)

    return log_sweep
