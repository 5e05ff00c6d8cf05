"""Random graphs, for `MaxCut`, `Bisection` and whatever else takes a graph."""

import numpy as np

from .._base import checks
from .._base.seeds import Seed
from ..problems import Graph
from .shared import check_terms, checked_size, random_stream, upper_triangle


def random_regular(size: int, degree: int = 3, *, seed: Seed = 0) -> Graph:
    """A random graph in which every vertex has the same number of neighbours.

    The ends of the edges are paired at random, and those that made a loop or a double edge are paired
    again, much as in Steger and Wormald, Combin. Probab. Comput. 8, 377 (1999).

    Args:
        size: the number of vertices.
        degree: the number of neighbours. `size * degree` must be even.
        seed: which instance.

    Returns:
        A graph whose edges weigh 1.

    Examples:
        >>> random_regular(10)
        <Graph: 10 vertices, 15 edges>
    """
    size = checked_size(size, 1)
    degree = checks.whole(degree, "degree", 0)
    if degree >= size or size * degree % 2:
        raise ValueError(
            f"no graph has {size} vertices of degree {degree}: the degree must be below the size, "
            "and their product even"
        )
    check_terms(size * degree)
    stream = random_stream("regular", size, seed)
    if 2 * degree < size:
        first, second = _regular_pairs(stream, size, degree).T
        return _graph(first, second, size)
    # Pairing stalls on a dense graph, so draw the edges that it lacks.
    present = np.triu(np.ones((size, size), bool), 1)
    present[tuple(_regular_pairs(stream, size, size - 1 - degree).T)] = False
    first, second = np.nonzero(present)
    return _graph(first, second, size)


def erdos_renyi(
    size: int, probability: float | None = None, *, degree: float | None = None, seed: Seed = 0
) -> Graph:
    """The random graph G(n, p), in which each pair of vertices is joined independently.

    Args:
        size: the number of vertices.
        probability: of each edge; a half by default.
        degree: the mean number of neighbours, in place of `probability`.
        seed: which instance.

    Returns:
        A graph whose edges weigh 1.

    Examples:
        >>> erdos_renyi(5, probability=1)
        <Graph: 5 vertices, 10 edges>
    """
    size = checked_size(size, 2)
    if degree is not None:
        if probability is not None:
            raise ValueError("give probability or degree, not both")
        if checks.real(degree, "degree", 0) > size - 1:
            raise ValueError(f"degree must be at most {size - 1} on {size} vertices, not {degree}")
        probability = degree / (size - 1)
    probability = 0.5 if probability is None else checks.real(probability, "probability", 0)
    if probability > 1:
        raise ValueError(f"probability must be at most 1, not {probability:g}; a mean degree goes in degree=")
    pairs = size * (size - 1) // 2
    check_terms(pairs * probability)
    stream = random_stream("erdos-renyi", size, seed)
    chosen = stream.choice(pairs, stream.binomial(pairs, probability), replace=False, shuffle=False)
    # Pairs (i, j) with i < j are numbered by j and then by i.
    pairs_before = np.cumsum(np.arange(size)) - np.arange(size)
    second = np.searchsorted(pairs_before, chosen, "right") - 1
    return _graph(chosen - pairs_before[second], second, size)


def _regular_pairs(stream: np.random.Generator, size: int, degree: int) -> np.ndarray:
    """Distinct rows (i, j) with i < j, among which every vertex occurs `degree` times."""
    pairs = stream.permutation(np.repeat(np.arange(size), degree)).reshape(-1, 2)
    while True:
        pairs.sort(axis=1)
        again = np.ones(len(pairs), bool)
        again[np.unique(pairs[:, 0] * size + pairs[:, 1], return_index=True)[1]] = False
        again |= pairs[:, 0] == pairs[:, 1]
        if not again.any():
            return pairs
        # The faulty ends may have no partner among themselves, so some sound edges join them.
        again[stream.integers(len(pairs), size=1 + again.sum() // 4)] = True
        pairs[again] = stream.permutation(pairs[again].ravel()).reshape(-1, 2)


def _graph(first: np.ndarray, second: np.ndarray, size: int) -> Graph:
    """The graph with an edge of weight 1 for each pair (first[k], second[k])."""
    return Graph(upper_triangle(np.ones(len(first), np.int64), first, second, size))
