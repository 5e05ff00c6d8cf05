"""Cuts of weighted graphs."""

from functools import cached_property
from typing import Any

import numpy as np

from .. import checks, inputs
from ..network import Network
from ..quadratic import Quadratic
from .base import ROUNDING, Problem


class _Cut(Problem):
    """A problem whose value is the weight of the edges between the +1 and the -1 side."""

    quantity = "cut"
    mirrored = True

    def _read(self, graph: Any) -> inputs.Labels:
        labels = inputs.labels_of(graph, "the graph")
        edges = inputs.symmetric_pairs(inputs.matrix(graph, "the graph", labels), graph, "the graph", labels)
        self._cut = Quadratic.of(np.zeros(edges.shape[0], edges.dtype), edges, "cut", "the edge weights")
        return labels

    @property
    def tolerance(self) -> float:
        return ROUNDING * self._cut.magnitude

    def values_of_bits(self, bits: np.ndarray) -> np.ndarray:
        return self._cut(bits)


class MaxCut(_Cut):
    """Split a graph's vertices so that the edges between the two sides weigh most. E = Σ_{i<j} w s s.

    Args:
        graph: a symmetric adjacency matrix, dense or sparse; a dict from pairs of labels to weights; or a
            networkx graph, whose edges weigh 1 unless they have a `weight`. Self-loops are never cut.

    >>> int(MaxCut({("a", "b"): 2, ("b", "c"): 3}).value([1, -1, 1]))
    5
    """

    maximize = True

    def __init__(self, graph: Any) -> None:
        labels = self._read(graph)
        super().__init__(Network.from_terms(Quadratic(self._cut.linear, self._cut.pairs, "spin"), labels))


class Bisection(_Cut):
    """Split a graph into equal halves with the lightest cut. E = cut + λ (Σs)².

    Halves of an odd number of vertices differ by one. Any other state is invalid, and counts as a failure.

    Args:
        graph: as for `MaxCut`.
        penalty: λ. The automatic one is mild, so that vertices move freely, and rises for the closing
            descent to a value at which every local minimum is balanced.
    """

    def __init__(self, graph: Any, penalty: float | None = None) -> None:
        self._labels = self._read(graph)
        weights = abs(self._cut.pairs).astype(float)
        self._degrees = weights.sum(axis=0) + weights.sum(axis=1)
        self._automatic = penalty is None
        self.penalty = self._mild_penalty() if penalty is None else checks.real(penalty, "penalty", 0)
        self._imbalance = Quadratic.of(np.ones(len(self._degrees), np.int64), None, "spin", "the vertices")
        super().__init__(self._with_penalty(self.penalty))

    @property
    def closing_network(self) -> Network:
        return self.strict_network if self._automatic else self.network

    @cached_property
    def strict_network(self) -> Network:
        # The larger side holds a vertex of at most the median degree, and moving it gains at least 4λ.
        median = np.sort(self._degrees)[self.size // 2] if self.size else 0
        return self._with_penalty(max(self.penalty, median / 3) or self._mild_penalty())

    def valid_of_bits(self, bits: np.ndarray) -> np.ndarray:
        return np.abs(self._imbalance(bits)) <= 1

    def _with_penalty(self, penalty: float) -> Network:
        return Network.from_terms(
            self._cut, self._labels, np.ones((len(self._degrees), 1), np.int64), -2 * penalty
        )

    def _mild_penalty(self) -> float:
        """Well above the λ at which one side swallows the other, but small beside a typical field."""
        weights, size = np.abs(self._cut.pairs.data).astype(float), len(self._degrees)
        if not len(weights):
            return 1.0
        mean_weight = self._degrees.mean() / size  # over all pairs; collapse begins at a quarter of it
        typical_field = weights.max() * np.sqrt(2 * ((weights / weights.max()) ** 2).sum() / size)
        return float(np.clip(0.15 * typical_field, mean_weight, 16 * mean_weight))
