"""The orders in which spins are visited."""

import numpy as np
from scipy import sparse

from .._base.jit import kernel

ORDERS = ("sequential", "random", "colored")


def visiting_order(couplings: sparse.csr_array, order: str, free: np.ndarray) -> np.ndarray:
    """The sites that `free` marks, as uint32, by index or by a greedy colouring with hubs first."""
    sites = np.flatnonzero(free).astype(np.uint32)
    if order != "colored":
        return sites
    hubs_first = sites[np.argsort(-np.diff(couplings.indptr)[sites], kind="stable")]
    colors = np.zeros(len(free), np.int64)
    _color(*_structure(couplings), hubs_first, colors, np.full(len(free) + 2, -1))
    return sites[np.argsort(colors[sites], kind="stable")]


def levels(couplings: sparse.csr_array, sites: np.ndarray) -> np.ndarray:
    """For each of `sites`, one more than the highest level among its earlier neighbours.

    No two spins of a level are coupled, so updating level by level gives the result of the given order.
    """
    level = np.zeros(couplings.shape[0], np.int64)
    _stack(*_structure(couplings), sites, level)
    return level[sites]


def _structure(couplings: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    return couplings.indptr.astype(np.int64), couplings.indices.astype(np.uint32)


@kernel
def _color(
    starts: np.ndarray, neighbours: np.ndarray, sites: np.ndarray, colors: np.ndarray, seen_by: np.ndarray
) -> None:
    for site in sites:
        for neighbour in neighbours[starts[site] : starts[site + 1]]:
            seen_by[colors[neighbour]] = site
        colors[site] = 1
        while seen_by[colors[site]] == site:
            colors[site] += 1


@kernel
def _stack(starts: np.ndarray, neighbours: np.ndarray, sites: np.ndarray, level: np.ndarray) -> None:
    for site in sites:
        level[site] = 1
        for neighbour in neighbours[starts[site] : starts[site + 1]]:
            level[site] = max(level[site], level[neighbour] + 1)
