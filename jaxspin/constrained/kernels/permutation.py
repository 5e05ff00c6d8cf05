"""The loop for the quadratic assignment problem: two facilities swap their places.

A swap is priced in one of two ways. A sum over the other facilities takes n operations. Or the loop keeps
fields[i, a], which is what facility i would cost at place a if the others stayed: then a price takes a few
operations, but an accepted swap n². So sums suit a hot replica and fields a cold one. A replica changes its
way when the other would have saved as much work as it takes to compute the fields.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32

from ..._base.jit import inline, kernel
from ..._base.simd import lane_of, load, splat
from .shared import DRAWS, NO_COST, draw, pick, record

PRICING = record(
    by_fields=bool,
    swap_work=float,  # of correcting the fields after a swap, in units of one price by a sum
    regret=float,  # the work that the other way would have saved of late, in the same units
)
LANES = 8  # the rows of `flows` and `apart` are padded with zeros to a multiple of this

_REFRESH = 4096  # sweeps after which the running floats are summed afresh


class Placement(NamedTuple):
    """All that one replica's loop reads and writes."""

    # Its own:
    tally: np.ndarray
    places: np.ndarray
    best: np.ndarray
    pricing: np.ndarray  # one PRICING
    apart: np.ndarray  # apart[k, a, j] = distances[k, a, places[j]], while the pricing is by sums
    fields: np.ndarray  # up to date while the pricing is by fields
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
            swaps = 0
            ahead = 1 + ((first + done) * turns + turn) % (count // 2)
            for start in range(0, count, DRAWS):
                draw(tally, first + done, turn * count + start, noises[start:], bits[start:])
            for i in range(count):
                one = i
                other = i + ahead - count * (i + ahead >= count)
                if random_order:
                    one, other = divmod(pick(bits[i], count * (count - 1)), count - 1)
                    other += other >= one
                one = walk.free[uint32(one)]
                other = walk.free[uint32(other)]
                cost = _price(walk, one, other)
                if cost < temperature * noises[i]:
                    _swap(walk, one, other, cost)
                    swaps += 1
                    uphill[done] += cost > NO_COST * temperature
            _choose_pricing(walk, count, swaps)
        if tally.best_energy <= tally.goal:
            return True
    return False


@inline
def _price(walk: Placement, one: int, other: int) -> float:
    """What a swap of two facilities would add to the cost."""
    here = walk.places[one]
    there = walk.places[other]
    by_fields = walk.pricing[0].by_fields
    fields = walk.fields if by_fields else walk.own
    cost = (fields[one, there] - fields[one, here]) + (fields[other, here] - fields[other, there])
    cost += walk.both_flows[one, other] * walk.both_distances[here, there]
    if by_fields:
        return cost
    terms, size, width = walk.flows.shape
    sums = splat(0.0, LANES)
    for first_row in range(0, terms * size, size):
        for j in range(0, width, LANES):
            flows = load(walk.flows, (first_row + one) * width + j, LANES)
            flows -= load(walk.flows, (first_row + other) * width + j, LANES)
            distances = load(walk.apart, (first_row + there) * width + j, LANES)
            distances -= load(walk.apart, (first_row + here) * width + j, LANES)
            sums += flows * distances
    for lane in range(LANES):
        cost += lane_of(sums, lane)
    return cost


@inline
def _swap(walk: Placement, one: int, other: int, cost: float) -> None:
    here = walk.places[one]
    there = walk.places[other]
    walk.places[one] = there
    walk.places[other] = here
    size = len(walk.places)
    for k in range(len(walk.flows)):
        if not walk.pricing[0].by_fields:
            for place in range(size):
                held = walk.apart[k, place, one]
                walk.apart[k, place, one] = walk.apart[k, place, other]
                walk.apart[k, place, other] = held
            continue
        for place in range(size):
            walk.difference[place] = walk.distances[k, there, place] - walk.distances[k, here, place]
        for facility in range(size):
            flow = walk.flows[k, one, facility] - walk.flows[k, other, facility]
            if flow != 0:
                for place in range(size):
                    walk.fields[facility, place] += flow * walk.difference[place]
    walk.tally[0].energy += cost
    _keep_if_best(walk)


@inline
def _choose_pricing(walk: Placement, prices: int, swaps: int) -> None:
    """Note what the last turn took, and change the way of pricing if that is overdue."""
    pricing = walk.pricing[0]
    saved_by_fields = prices - swaps * pricing.swap_work
    pricing.regret = max(pricing.regret + (-saved_by_fields if pricing.by_fields else saved_by_fields), 0.0)
    if pricing.regret > len(walk.places) * pricing.swap_work:
        pricing.by_fields = not pricing.by_fields
        pricing.regret = 0
        _refresh(walk)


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
    """Work out the cost from the places, and the table that the present way of pricing reads."""
    size = len(walk.places)
    energy = 0.0
    for facility in range(size):
        here = walk.places[facility]
        pairs = 0.0
        for k in range(len(walk.flows)):
            for other in range(size):
                distance = walk.distances[k, here, walk.places[other]]
                walk.apart[k, here, other] = distance
                pairs += walk.flows[k, facility, other] * distance
        energy += walk.own[facility, here] + pairs / 2
        if walk.pricing[0].by_fields:
            _sum_fields(walk, facility)
    walk.tally[0].energy = energy
    _keep_if_best(walk)


@inline
def _sum_fields(walk: Placement, facility: int) -> None:
    size = len(walk.places)
    for place in range(size):
        walk.fields[facility, place] = walk.own[facility, place]
    for k in range(len(walk.flows)):
        for other in range(size):
            flow = walk.flows[k, other, facility]
            if flow != 0:
                there = walk.places[other]
                for place in range(size):
                    walk.fields[facility, place] += flow * walk.distances[k, there, place]
