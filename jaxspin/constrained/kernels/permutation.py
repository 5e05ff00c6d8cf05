"""The loop for the quadratic assignment problem: two facilities swap their places.

fields[i, a] is what facility i would cost at place a if the others stayed. With it a swap is priced in a few
operations, and only an accepted one takes n² of them, which vectorise.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32

from ..._base.jit import inline, kernel
from .shared import DRAWS, NO_COST, draw, pick

_REFRESH = 4096  # sweeps after which the running floats are summed afresh


class Placement(NamedTuple):
    """All that one replica's loop reads and writes."""

    # Its own:
    tally: np.ndarray
    places: np.ndarray
    best: np.ndarray
    fields: np.ndarray
    difference: np.ndarray  # of two rows of distances
    # Shared, and only read:
    free: np.ndarray  # the facilities that are not clamped
    # fields[i, a] = own[i, a] + Σ_k Σ_j flows[k, j, i] distances[k, places[j], a], without the diagonals.
    # The first term k has the matrices as they are and the second transposed, or one term holds both.
    flows: np.ndarray
    distances: np.ndarray
    own: np.ndarray
    both_flows: np.ndarray  # each matrix plus its transpose
    both_distances: np.ndarray


@kernel
def run(
    walk: Placement, turns: int, scratch: tuple, temperatures: np.ndarray, first: int, uphill: np.ndarray
) -> bool:
    """Make a sweep at each temperature, and count its uphill moves. Return whether the goal is reached.

    In each of a sweep's turns, every free facility is offered a swap with the one so many further on.
    """
    tally = walk.tally[0]
    noises, bits, _ = scratch
    count = len(walk.free)
    random_order = tally.random_order
    for done in range(len(temperatures)):
        if (first + done) % _REFRESH == 0:
            _refresh(walk)
        temperature = temperatures[done]
        for turn in range(turns):
            apart = 1 + ((first + done) * turns + turn) % (count // 2)
            for start in range(0, count, DRAWS):
                draw(tally, first + done, turn * count + start, noises[start:], bits[start:])
            for i in range(count):
                one = i
                other = i + apart - count * (i + apart >= count)
                if random_order:
                    one, other = divmod(pick(bits[i], count * (count - 1)), count - 1)
                    other += other >= one
                cost = update(walk, walk.free[uint32(one)], walk.free[uint32(other)], temperature * noises[i])
                if cost > NO_COST * temperature:
                    uphill[done] += 1
        if tally.best_energy <= tally.goal:
            return True
    return False


@inline
def update(walk: Placement, one: int, other: int, limit: float) -> float:
    """Swap two facilities if that costs less than the limit. Return what it adds to the cost."""
    fields = walk.fields
    here = walk.places[one]
    there = walk.places[other]
    cost = (fields[one, there] - fields[one, here]) + (fields[other, here] - fields[other, there])
    cost += walk.both_flows[one, other] * walk.both_distances[here, there]
    if cost >= limit:
        return 0.0
    walk.places[one] = there
    walk.places[other] = here
    size = len(fields)
    for k in range(len(walk.flows)):
        for place in range(size):
            walk.difference[place] = walk.distances[k, there, place] - walk.distances[k, here, place]
        for facility in range(size):
            flow = walk.flows[k, one, facility] - walk.flows[k, other, facility]
            if flow != 0:
                for place in range(size):
                    fields[facility, place] += flow * walk.difference[place]
    walk.tally[0].energy += cost
    _keep_if_best(walk)
    return cost


@inline
def _keep_if_best(walk: Placement) -> None:
    tally = walk.tally[0]
    if tally.energy < tally.best_energy:
        tally.best_energy = tally.energy
        tally.best_miss = 0
        for facility in range(len(walk.places)):
            walk.best[facility] = walk.places[facility]


@inline
def _refresh(walk: Placement) -> None:
    size = len(walk.places)
    energy = 0.0
    for facility in range(size):
        for place in range(size):
            walk.fields[facility, place] = walk.own[facility, place]
        for k in range(len(walk.flows)):
            for other in range(size):
                flow = walk.flows[k, other, facility]
                if flow != 0:
                    there = walk.places[other]
                    for place in range(size):
                        walk.fields[facility, place] += flow * walk.distances[k, there, place]
        here = walk.places[facility]
        energy += (walk.fields[facility, here] + walk.own[facility, here]) / 2
    walk.tally[0].energy = energy
    _keep_if_best(walk)
