"""Cluster moves: improve one state with the best parts of others.

Where two states differ, the differing spins fall into connected clusters. No coupling joins two clusters,
so each can be flipped, or not, on its own merit. On lattices and very sparse graphs a state gains far more
this way than any one of its donors holds.
"""

import numpy as np

from .._base.jit import kernel
from ..model.fixed_point import FixedPoint

DENSEST = 16  # the mean degree beyond which two states differ in one cluster


def improve(network: FixedPoint, state: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """The ±1 state after every cluster flip, from each donor and its mirror image, that costs no energy."""
    state = state.copy()
    matrix = network.couplings
    rows = matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data
    _improve(
        state, donors, *rows, network.bias, np.empty(len(state), np.int8), np.empty(len(state), np.uint32)
    )
    return state


@kernel
def _improve(
    state: np.ndarray,
    donors: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    marks: np.ndarray,
    cluster: np.ndarray,
) -> None:
    """Grow each cluster of differing spins breadth first, and flip it in `state` if that costs no energy.

    Each donor is used twice: as it is, and then mirrored. `marks` and `cluster` are working space.
    """
    outside = 0
    waiting = 1
    taken = 2
    for attempt in range(2 * len(donors)):
        for site in range(len(state)):
            marks[site] = waiting if (state[site] == donors[attempt // 2, site]) == attempt % 2 else outside
        for seed in range(len(state)):
            if marks[seed] != waiting:
                continue
            cluster[0] = seed
            marks[seed] = taken
            size = 1
            done = 0
            cost = 0
            while done < size:
                site = cluster[done]
                done += 1
                field = bias[site]
                for edge in range(starts[site], starts[site + 1]):
                    other = neighbours[edge]
                    field += weights[edge] * state[other] * (marks[other] == outside)
                    if marks[other] == waiting:
                        cluster[size] = other
                        marks[other] = taken
                        size += 1
                cost += state[site] * field
            if cost <= 0:
                for site in cluster[:size]:
                    state[site] = -state[site]
