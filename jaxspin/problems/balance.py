"""The vertex weights of a bisection, and how closely its halves must match."""

import heapq
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base import checks
from ..model import convert
from . import differencing

_CANDIDATES_A_HALF = 14  # `rebalanced` tries every subset of twice as many vertices
_NAME = "the vertex weights"
_ENUMERATED = 16  # up to this many vertices, `even_split` tries every split


def vertex_weights(given: convert.VectorLike | None, labels: convert.Labels, size: int) -> np.ndarray:
    """Check the weights, and give them a row for each vertex and a column for each kind of weight."""
    if given is None:
        return np.ones((size, 1), np.int64)
    if isinstance(given, Mapping):
        if len(given) < size:
            raise ValueError(f"{_NAME} cover {len(given)} of the {size} vertices")
        given = convert.vector(given, _NAME, labels, size)
    weights = checks.number_array(given, _NAME)
    if weights.ndim not in (1, 2) or len(weights) != size or 0 in weights.shape[1:]:
        raise ValueError(
            f"{_NAME} must have a row for each of the {size} vertices, not shape {weights.shape}"
        )
    if (weights < 0).any():
        raise ValueError(f"{_NAME} must be at least 0, but hold {weights.min()}")
    checks.within_limit(checks.absolute_sum(weights), _NAME)
    return weights if weights.ndim == 2 else weights[:, None]


def slack(given: ArrayLike | None, weights: np.ndarray) -> list[Any]:
    """For each kind of weight, the largest difference between the halves that counts as balanced."""
    if given is None:
        return _automatic_slack(weights)
    values = checks.number_array(given, "slack")
    if values.shape not in [(), weights.shape[1:]] or (values < 0).any():
        raise ValueError(
            f"slack must be a number of at least 0, or one for each kind of weight, not {given!r}"
        )
    return np.broadcast_to(values, weights.shape[1:]).tolist()


def medians(weights: np.ndarray) -> np.ndarray:
    """The weighted median of each kind. The heavier half always holds a vertex that is no heavier."""
    rising = np.sort(weights, axis=0)
    sums = np.cumsum(rising, axis=0)
    return rising[(sums >= sums[-1] / 2).argmax(axis=0), np.arange(weights.shape[1])]


def even_split(weights: np.ndarray) -> np.ndarray:
    """Sides of nearly equal weight: the best for a few vertices, and otherwise Karmarkar and Karp's."""
    size = len(weights)
    shares = weights / np.where(weights.any(axis=0), weights.sum(axis=0), 1)
    if size <= _ENUMERATED:
        splits = 2 * (np.arange(2**size)[:, None] >> np.arange(size) & 1) - 1
        return splits[np.abs(splits @ shares).max(axis=1).argmin()]
    heap = sorted(zip((-(shares**2).sum(axis=1)).tolist(), range(size), strict=True))
    joins = []
    while len(heap) > 1:
        large = heapq.heappop(heap)[1]
        small = heapq.heappop(heap)[1]
        sign = -1 if shares[large] @ shares[small] > 0 else 1
        shares[large] += sign * shares[small]
        joins.append((large, small, sign))
        heapq.heappush(heap, (-float(shares[large] @ shares[large]), large))
    sides = np.ones(size, np.int64)
    for large, small, sign in reversed(joins):
        sides[small] = sign * sides[large]
    return sides


def _automatic_slack(weights: np.ndarray) -> list[Any]:
    """The default slack: the weighted median, which single moves reach, or 1% of the total if possible."""
    if (weights == weights[:1]).all():
        return (weights.max(axis=0, initial=0) * (len(weights) % 2)).tolist()
    totals = weights.sum(axis=0)
    middle = medians(weights)
    share = totals // 100 if weights.dtype.kind == "i" else totals / 100
    if (middle <= share).all():
        return middle.tolist()
    signed = (even_split(weights)[:, None] * weights).T.tolist()
    evenest = np.abs(list(map(sum if weights.dtype.kind == "i" else math.fsum, signed)))
    return np.maximum(np.minimum(middle, share), evenest).tolist()


def rebalanced(state: np.ndarray, weights: np.ndarray, costs: np.ndarray, slack: float) -> np.ndarray:
    """The state after the cheapest flips, among a few cheap vertices, that bring it within the slack.

    Single flips cannot meet a slack far below the weights, but some subset of these usually does.
    """
    chosen = np.argsort(costs, kind="stable")[: 2 * _CANDIDATES_A_HALF]
    halves = chosen[::2], chosen[1::2]
    (left, right), (left_cost, right_cost) = (
        [differencing.subset_sums(values[half]) for half in halves] for values in (state * weights, costs)
    )
    ranking = np.lexsort((right_cost, right))
    imbalance = state @ weights
    least = -((slack - imbalance) // 2) if weights.dtype.kind == "i" else (imbalance - slack) / 2
    partners = ranking[np.searchsorted(right[ranking], least - left).clip(max=len(right) - 1)]
    fits = np.abs(imbalance - 2 * (left + right[partners])) <= slack
    best = np.where(fits, left_cost + right_cost[partners], np.inf).argmin()
    state = state.copy()
    for half, subset in zip(halves, (best, partners[best]), strict=True):
        state[half[subset >> np.arange(len(half)) & 1 == 1]] *= -1
    return state
