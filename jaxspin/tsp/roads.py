"""Quick proofs that the roads between some cities allow no tour."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, depth_first_order, maximum_bipartite_matching


def obstacle(roads: np.ndarray, ids: Sequence[Hashable]) -> str | None:
    """Why two or more cities have no tour. None does not prove that they have one."""
    for direction, counts in ("from", roads.sum(axis=1)), ("to", roads.sum(axis=0)):
        if not counts.all():
            return f"no road leads {direction} city {ids[int(counts.argmin())]!r}"
    either_way = roads | roads.T
    if len(ids) > 2 and (neighbours := either_way.sum(axis=1)).min() < 2:
        return f"city {ids[neighbours.argmin()]!r} is joined to only one other"
    graph = csr_array(roads)
    parts, part_of = connected_components(graph, connection="strong")
    if parts > 1:
        return f"no route leads from city {ids[0]!r} to {ids[(part_of != part_of[0]).argmax()]!r} and back"
    if (city := _cut_city(either_way)) is not None:
        return f"every round trip passes city {ids[city]!r} twice"
    if (maximum_bipartite_matching(graph) < 0).any():
        return "the roads cannot give each city a next one of its own"
    return None


def _cut_city(joined: np.ndarray) -> int | None:
    """A city without which the others fall apart, by the depth-first search of Hopcroft and Tarjan (1973)."""
    order, parents = depth_first_order(csr_array(joined), 0)
    rank = np.argsort(order)
    earliest = np.where(joined, rank, len(order)).min(axis=1)  # that a road from the city's subtree reaches
    for city in order[:1:-1]:  # the root's first child proves nothing
        parent = parents[city]
        if earliest[city] >= rank[parent]:
            return int(parent)
        earliest[parent] = min(earliest[parent], earliest[city])
    return None
