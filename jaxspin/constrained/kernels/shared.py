"""What the loops share: their settings, their running totals, and their random numbers."""

import math

import numpy as np
from numpy import float32, int64, uint32, uint64

from ..._base.jit import inline
from ..._base.random import SECOND_DRAW, random_bits, scramble
from ..._base.rules import noise
from ..._base.simd import lane_numbers, lane_of, splat, store

DRAWS = 16  # updates whose random numbers are drawn together
NO_COST = 1e-11  # times T: a move that costs less is level, but for rounding
UNLIKELY = 20.0  # a heat bath leaves out what costs this many times T more than the best: e^-20 of it
_SOFT_FALL = 0.05
_INFEASIBLE_FALL = 0.001  # enough to keep the weights finite where nothing is feasible


def record(**fields: type) -> np.dtype:
    """A structured type, whose fields compiled code reads as attributes."""
    return np.dtype(list(fields.items()), align=True)


# One replica's settings and running totals, and room for the random numbers of its next updates.
TALLY = np.dtype(
    [
        ("key", uint32, 2),
        ("softness", float32),  # of the rule
        ("random_order", bool),
        ("goal", float),  # the replica stops at a feasible state of this energy or less
        ("repair_share", float),  # of the refused moves that go on to repair what they break
        ("rate", float),  # by which the weight of a broken constraint rises in a sweep; 0 for fixed weights
        ("soft_rate", float),  # the same for soft constraints
        ("fall", float),  # of all weights in a sweep that has met a feasible state, as a share of `rate`
        ("closing", bool),  # the weights of all hard constraints double in each sweep
        ("energy", float),  # the objective and the price of the soft constraints
        ("penalty", float),  # the weighted violations, as the moves feel them
        ("broken", int64),  # hard constraints
        ("unsatisfied", int64),  # clauses, hard or soft
        ("level", float),  # a factor common to the weights of all clauses
        ("miss", float),  # how far they are from holding
        ("was_feasible", bool),  # at some time in this sweep
        ("best_energy", float),
        ("best_miss", float),
        ("moved", int64),  # variables that have changed since the best state
    ],
    align=True,
)


@inline
def draw(tally: np.record, sweep: int, position: int, noises: np.ndarray, bits: np.ndarray) -> None:
    """Fill in the rule's noise, and 32 more random bits, for the updates from this position on."""
    low = splat(tally.key[0], DRAWS)
    high = splat(tally.key[1], DRAWS)
    sweeps = splat(uint32(sweep), DRAWS)
    positions = lane_numbers(DRAWS) + position
    store(noises, 0, noise(random_bits(low, high, sweeps, positions), splat(tally.softness, DRAWS)))
    store(bits, 0, random_bits(low, high, sweeps, positions + SECOND_DRAW))


@inline
def redrawn(bits: uint32) -> uint32:
    """Further random bits for the same update."""
    return lane_of(scramble(splat(uint32(bits), 1) + uint32(0x9E3779B9)), 0)


@inline
def pick(bits: uint32, count: int) -> int:
    """A uniform integer in [0, count)."""
    return int64((uint64(bits) * uint64(count)) >> uint64(32))  # type: ignore[return-value]


@inline
def rise(tally: np.record, weight: float, usual: float, price: float) -> float:
    """What a sweep adds to the weight of a constraint that it leaves broken.

    A hard one's grows in proportion up to its usual size, and then ever more slowly.
    """
    if price:
        return tally.soft_rate * price
    return tally.rate * min(weight, usual * (weight / usual) ** 0.75)


@inline
def decay(tally: np.record, soft: bool) -> float:
    """The factor by which a sweep changes all weights of hard constraints, or of soft ones."""
    if soft:
        return 1 - tally.soft_rate * _SOFT_FALL
    if tally.closing:
        return 2.0
    return 1 - tally.rate * (tally.fall if tally.was_feasible else _INFEASIBLE_FALL)


@inline
def heat_bath(costs: np.ndarray, count: int, temperature: float, bits: uint32) -> int:
    """Choose k below `count` with a chance in proportion to exp(-costs[k] / T). It overwrites the costs."""
    least = costs[0]
    for k in range(count):
        least = min(least, costs[k])
    total = 0.0
    for k in range(count):
        excess = costs[k] - least
        if excess == 0:
            total += 1
        elif excess < UNLIKELY * temperature:
            total += math.exp(-excess / temperature)
        costs[k] = total
    share = (bits + 0.5) * 2.0**-32 * total
    chosen = 0
    for k in range(count - 1):
        chosen += costs[k] <= share
    return chosen


@inline
def keep_if_nearer(tally: np.record, variables: np.ndarray, moved: np.ndarray, miss: float) -> None:
    """Make the state the best if it misses feasibility by less, or by as much at a lower energy."""
    if miss < tally.best_miss or (miss == tally.best_miss and tally.energy < tally.best_energy):
        tally.best_miss = miss
        tally.best_energy = tally.energy
        for k in range(tally.moved):
            variable = variables[moved[k]]
            variable.best = variable.value
            variable.moved = False
        tally.moved = 0
