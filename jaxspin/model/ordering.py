"""The orders in which a sweep visits the spins, and which spins of an order can be updated at once."""

import numpy as np
from scipy import sparse

from .._base.jit import kernel

ORDERS = ("sequential", "random", "colored")


def visiting_order(couplings: sparse.csr_array, order: str, free: np.ndarray) -> np.ndarray:
    """The free spins in the order of a sweep, as uint32: by index, or by a greedy colouring, hubs first."""
    sites = np.flatnonzero(free).astype(np.uint32)
    if order != "colored":
        return sites
    hubs_first = sites[np.argsort(-np.diff(couplings.indptr)[sites], kind="stable")]
    colors = np.zeros(len(free), np.int64)
    _assign_colors(*_structure(couplings), hubs_first, colors, np.full(len(free) + 2, -1))
    return sites[np.argsort(colors[sites], kind="stable")]


def levels(couplings: sparse.csr_array, sites: np.ndarray) -> np.ndarray:
    """Group the sites into levels that can each be updated at once. Returns each site's level, from 1.

    A site lies one level above the highest of its earlier neighbours. So no two spins of a level are
    coupled, and updating level by level gives the same result as the given order.
    """
    level = np.zeros(couplings.shape[0], np.int64)
    _assign_levels(*_structure(couplings), sites, level)
    return level[sites]


def _structure(couplings: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Who is coupled to whom, in the types that the kernels are compiled for."""
    return couplings.indptr.astype(np.int64), couplings.indices.astype(np.uint32)


@kernel
def _assign_colors(
    starts: np.ndarray, neighbours: np.ndarray, sites: np.ndarray, colors: np.ndarray, seen_by: np.ndarray
) -> None:
    """Give each site in turn the lowest colour, from 1, that none of its neighbours has."""
    for site in sites:
        for neighbour in neighbours[starts[site] : starts[site + 1]]:
            seen_by[colors[neighbour]] = site
        colors[site] = 1
        while seen_by[colors[site]] == site:
            colors[site] += 1


@kernel
def _assign_levels(starts: np.ndarray, neighbours: np.ndarray, sites: np.ndarray, level: np.ndarray) -> None:
    """Put each site in turn one level above its highest neighbour so far."""
    for site in sites:
        level[site] = 1
        for neighbour in neighbours[starts[site] : starts[site + 1]]:
            level[site] = max(level[site], level[neighbour] + 1)
