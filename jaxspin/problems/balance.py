"""The vertex weights of a bisection, and how closely its halves must match."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import checks, inputs
from .partition import Partition

_NAME = "the vertex weights"


def vertex_weights(given: Any, labels: inputs.Labels, size: int) -> np.ndarray:
    """A row for each vertex, in the order of the labels, and a column for each kind of weight."""
    if given is None:
        return np.ones((size, 1), np.int64)
    if isinstance(given, Mapping):
        if len(given) < size:
            raise ValueError(f"{_NAME} cover {len(given)} of the {size} vertices")
        given = inputs.vector(given, _NAME, labels, size)
    weights = checks.number_array(given, _NAME)
    if weights.ndim not in (1, 2) or len(weights) != size or 0 in weights.shape[1:]:
        raise ValueError(
            f"{_NAME} must have a row for each of the {size} vertices, not shape {weights.shape}"
        )
    if (weights < 0).any():
        raise ValueError(f"{_NAME} must be at least 0, but hold {weights.min()}")
    checks.within_limit(checks.absolute_sum(weights), _NAME)
    return weights if weights.ndim == 2 else weights[:, None]


def slack(given: Any, weights: np.ndarray) -> list[Any]:
    """For each kind of weight, the largest difference between the halves that counts as balanced."""
    if given is None:
        return [_reachable(kind) for kind in weights.T]
    values = checks.number_array(given, "slack")
    if values.shape not in [(), weights.shape[1:]] or (values < 0).any():
        raise ValueError(
            f"slack must be a number of at least 0, or one for each kind of weight, not {given!r}"
        )
    return np.broadcast_to(values, weights.shape[1:]).tolist()


def _reachable(weights: np.ndarray) -> Any:
    """The weighted median, but at most 1% of the total, unless the weights cannot be split so evenly.

    The heavier half always holds a vertex no heavier than that median, so single moves get this close.
    Equal weights must be split as evenly as their number allows.
    """
    if not weights.any():
        return 0
    rising = np.sort(weights)
    if rising[0] == rising[-1]:
        return rising[0].item() * (len(weights) % 2)
    sums = np.cumsum(rising)
    median, total = rising[np.searchsorted(sums, sums[-1] / 2)].item(), sums[-1].item()
    share = total // 100 if isinstance(total, int) else total / 100
    if median <= share:
        return median
    split = Partition(weights)
    least = split.karmarkar_karp
    if least > share and (proven := split.optimum()) is not None:
        least = proven
    return max(share, least)
