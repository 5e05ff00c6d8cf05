"""The shortest tour of a few cities, by the recursion of Held and Karp (1962), in exact integers."""

from fractions import Fraction

import numpy as np


def shortest_tour(distances: np.ndarray, roads: np.ndarray) -> np.ndarray | None:
    """City indices in the order of a shortest tour that keeps to the roads; None if there is no such tour."""
    last = len(distances) - 1
    if not last:
        return np.zeros(1, int)
    cost, impossible = _as_integers(distances, roads)
    others = np.arange(last)
    sets = np.arange(2**last)

    # shortest[S, k]: the shortest path from the last city through the set S that ends at k
    shortest = np.full((len(sets), last), impossible, cost.dtype)
    shortest[1 << others, others] = cost[last, :last]
    for count in range(1, last):
        layer = sets[np.bitwise_count(sets) == count]
        members = np.nonzero(layer[:, None] >> others & 1)[1].reshape(len(layer), count)
        paths = shortest[layer[:, None], members]
        for k in others:
            lacking = layer >> k & 1 == 0
            onward = paths[lacking] + cost[members[lacking], k]
            shortest[layer[lacking] | 1 << k, k] = onward.min(axis=1, initial=impossible)

    backward = [last]
    left = sets[-1]
    while left:
        totals = shortest[left] + cost[:last, backward[-1]]
        if totals.min() >= impossible:
            return None
        backward.append(int(totals.argmin()))
        left ^= 1 << backward[-1]
    return np.array(backward[::-1])


def _as_integers(distances: np.ndarray, roads: np.ndarray) -> tuple[np.ndarray, int]:
    """The distances in a unit that makes all whole, and a length above any tour's, which a missing road has.

    They are Python's own integers where sums would not fit 64 bits.
    """
    exact = [Fraction(distance) for distance in distances[roads].tolist()]
    unit = max((distance.denominator for distance in exact), default=1)  # all are powers of two
    whole = [int(distance * unit) for distance in exact]
    impossible = max(whole, default=0) * len(distances) + 1
    cost = np.full(distances.shape, impossible, np.int64 if impossible < 2**62 else object)
    cost[roads] = whole
    return cost, impossible
