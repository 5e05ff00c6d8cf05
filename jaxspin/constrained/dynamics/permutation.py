"""Swaps of two facilities, for `Assignment`."""

from functools import partial

import numpy as np

from ..._base.jit import aligned_zeros
from ..kernels import permutation
from ..models.assignment import Assignment
from .base import ModelDynamics, Replica, Style, initial_draws, new_scratch, new_tally, permutation_near

_LONGEST_SWEEP = 2**30  # operations, so that a time limit is noticed
_ROW_WORK = 0.4  # of correcting one facility's fields, relative to that of pricing a swap by a sum


class PermutationDynamics(ModelDynamics):
    """A sweep offers each pair of free facilities a swap, or only some pairs beyond 215 facilities."""

    moves = "swaps of two facilities"

    def __init__(self, model: Assignment, clamp: dict[int, int]) -> None:
        if len(set(clamp.values())) < len(clamp):
            raise ValueError("clamp puts two facilities in one place")
        self.model = model
        self.wanted = np.full(model.size, -1)
        self.wanted[list(clamp)] = list(clamp.values())
        free = np.flatnonzero(self.wanted < 0).astype(np.uint32)

        apart = 1.0 - np.eye(model.size)
        flow = model.flow * apart
        distance = model.distance * apart
        both_flows = flow + flow.T
        both_distances = distance + distance.T
        if (flow == flow.T).all():
            terms = [flow], [both_distances]
        elif (distance == distance.T).all():
            terms = [both_flows], [distance]
        else:
            terms = [flow, flow.T], [distance, distance.T]
        own = np.outer(model.flow.diagonal(), model.distance.diagonal()).astype(float)
        width = model.size + -model.size % permutation.LANES
        self.flows = aligned_zeros((len(terms[0]), model.size, width), float)
        self.flows[..., : model.size] = terms[0]
        arrays = (free, self.flows, np.array(terms[1]), own, both_flows, both_distances)
        self.shared = tuple(map(np.ascontiguousarray, arrays))
        # A swap corrects the fields of the facilities that have a flow with either of the two.
        partners = 2 * np.count_nonzero(self.flows) / max(len(self.flows) * model.size, 1)
        self.swap_work = _ROW_WORK * min(partners, model.size)

        self.turns = min(len(free) // 2, 1 + _LONGEST_SWEEP // (model.size**3 + 1))
        self.updates = len(free) * self.turns
        self.nanoseconds = self.updates * (5 + min(model.size**2 / 300, model.size / 2))
        spread = np.sqrt((both_flows**2).sum(axis=1).max(initial=0)) * np.abs(distance).max(initial=0)
        self.largest_cost = float(spread + np.abs(own).max(initial=0))
        self.smallest_cost = _least_gap(model.flow) * _least_gap(model.distance)

    def start(self, key: np.ndarray, style: Style, initial: np.ndarray | None) -> Replica:
        size = self.model.size
        wanted = self.wanted
        if initial is not None:
            wanted = np.where((wanted >= 0) | np.isin(initial, wanted), wanted, initial)
        places = permutation_near(wanted, initial_draws(key, size)).astype(np.uint32)
        pricing = np.zeros(1, permutation.PRICING)
        pricing["swap_work"] = self.swap_work
        tables = aligned_zeros(self.flows.shape, float), aligned_zeros((size, size), float), np.zeros(size)
        walk = permutation.Placement(
            new_tally(key, style), places, places.copy(), pricing, *tables, *self.shared
        )
        return Replica(
            partial(permutation.run, walk, self.turns, new_scratch(0, size)),
            walk.places.copy,
            walk.best.copy,
            walk.tally,
        )


def _least_gap(matrix: np.ndarray) -> float:
    """A small difference between the entries, though not the smallest, which among reals is an accident."""
    entries = np.unique(np.append(matrix, 0))
    gaps = np.diff(entries[:: max(1, len(entries) // 100)])
    return float(gaps.min()) if len(gaps) else 0.0
