"""Cuts of weighted graphs: the heaviest cut, and the lightest one between equal halves.

A vertex's spin says which side it is on, so an edge of weight w adds w (1 - s_i s_j) / 2 to the cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._base import checks
from ..model import convert
from ..model.convert import MatrixLike, VectorLike
from ..model.network import Network
from ..model.objective import Objective
from ..model.quadratic import Quadratic
from . import balance
from .base import Problem


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph as `read_graph` found it in a file. `MaxCut` and `Bisection` take one.

    Attributes:
        edges: The strict upper triangle of the adjacency matrix.
        labels: The name of each vertex, or None if vertices are known by their index.
        vertex_weights: A row for each vertex and a column for each kind of weight, or None.
        origin: The file, and how it was read.
    """

    edges: sparse.csr_array
    labels: convert.Labels = None
    vertex_weights: np.ndarray | None = None
    origin: str | None = None

    @property
    def adjacency(self) -> sparse.csr_array:
        """The symmetric matrix of the edge weights."""
        return self.edges + self.edges.T

    def __repr__(self) -> str:
        return f"<Graph: {self.edges.shape[0]} vertices, {self.edges.nnz} edges>"


class _Cut(Problem):
    """A problem whose value is the weight of the edges between the +1 and the -1 side."""

    quantity = "cut"
    mirrored = True

    def _read_graph(self, graph: Graph | MatrixLike) -> convert.Labels:
        """Store the function that weighs a cut of this graph, and return the labels of the vertices."""
        if isinstance(graph, Graph):
            labels = graph.labels
            edges = graph.edges
            self.origin = graph.origin
        else:
            labels = convert.labels_of(graph, "the graph")
            square = convert.matrix(graph, "the graph", labels)
            edges = convert.symmetric_pairs(square, graph, "the graph", labels)
        self._cut = Quadratic.of(np.zeros(edges.shape[0], edges.dtype), edges, "cut", "the edge weights")
        return labels

    @cached_property
    def objective(self) -> Objective:
        """The weight of the cut."""
        return Objective(self._cut)

    def describe(self, state: np.ndarray) -> dict[str, str]:
        """The sizes of the two sides, and who is on each."""
        up = int((state > 0).sum())
        return {"sides": f"{up:,} and {self.size - up:,} vertices"} | super().describe(state)

    def tabulate(self, state: np.ndarray) -> dict[str, Sequence[object]]:
        """A table of each vertex with its side."""
        return dict(zip(("vertex", "side"), super().tabulate(state).values(), strict=True))


class MaxCut(_Cut):
    """Split a graph's vertices into two sides, so that the edges between the sides weigh most.

    The value is the cut, `Σ_{i<j} w_ij (1 - s_i s_j) / 2`, and the energy is `E = Σ_{i<j} w_ij s_i s_j`.

    Args:
        graph: A symmetric adjacency matrix, dense or sparse; a dict from pairs of labels to weights; a
            networkx graph, whose edges weigh 1 unless they have a `weight`; or what `read_graph` returns.
            Self-loops are never cut.

    Examples:
        >>> int(MaxCut({("a", "b"): 2, ("b", "c"): 3}).value([1, -1, 1]))
        5
    """

    maximize = True

    def __init__(self, graph: Graph | MatrixLike) -> None:
        labels = self._read_graph(graph)
        super().__init__(Network.from_terms(Quadratic(self._cut.linear, self._cut.pairs, "spin"), labels))


class Bisection(_Cut):
    """Split a graph into equal halves, so that the edges between them weigh least.

    The value is the cut, and the energy is `E = cut + λ (Σ v_i s_i)²`, with v = 1 by default. Halves of an
    odd number of vertices differ by one. Any other state is invalid, and counts as a failure.

    Args:
        graph: As for `MaxCut`.
        penalty: λ. The automatic one is mild, so that vertices move freely, and rises for the closing
            descent to a value at which every local minimum is balanced.
        weights: Weights of the vertices, to balance in place of their number: a sequence, a dict, or a column
            for each kind of weight. By default those of a graph from a file. v is a weight over their mean.
        slack: How far the weights of the halves may differ. By default as little as a descent can reach.

    Attributes:
        penalty: λ, as given or as chosen.
        automatic: Whether the penalty was chosen automatically.
        weights: A row for each vertex, and a column for each kind of weight.
        slack: The allowed difference between the halves, for each kind of weight.

    Examples:
        >>> Bisection({(0, 1): 1, (1, 2): 5, (2, 3): 1}, weights=[3, 1, 1, 1]).optimum()
        1

    References:
        Y. Fu and P. W. Anderson, "Application of statistical mechanics to NP-complete problems in
        combinatorial optimisation", J. Phys. A 19, 1605 (1986).
    """

    def __init__(
        self,
        graph: Graph | MatrixLike,
        penalty: float | None = None,
        *,
        weights: VectorLike | None = None,
        slack: ArrayLike | None = None,
    ) -> None:
        self._labels = self._read_graph(graph)
        edges = abs(self._cut.pairs).astype(float)
        self._degrees = edges.sum(axis=0) + edges.sum(axis=1)
        if weights is None and isinstance(graph, Graph):
            weights = graph.vertex_weights
        self.weights = balance.vertex_weights(weights, self._labels, len(self._degrees))
        self.slack = balance.slack(slack, self.weights)
        self.automatic = penalty is None
        # Whether the halves must match more closely than single moves are sure to bring them.
        self._tight = self.weighted and bool((self.slack < balance.medians(self.weights)).any())
        self.penalty = self._mild_penalty() if penalty is None else checks.real(penalty, "penalty", 0)
        self._imbalances = [
            Objective(Quadratic.of(kind, None, "spin", "the vertex weights")) for kind in self.weights.T
        ]
        self._means = np.array([kind.mean() if kind.any() else 1.0 for kind in self.weights.T])
        super().__init__(self._with_penalty(self.penalty))

    @property
    def weighted(self) -> bool:
        """Whether any vertex weighs other than 1."""
        return bool((self.weights != 1).any())

    @property
    def closing_network(self) -> Network:
        """The network for the closing descent: `firm_network`, unless the penalty was given."""
        return self.firm_network if self.automatic else self.network

    @cached_property
    def strict_network(self) -> Network:
        """A network whose local minima are all balanced, whatever that does to the cut."""
        if not self.weighted:
            return self.firm_network
        if self._tight or len(self.slack) > 1:  # this one leads to a split that is known to be even
            return Network(None, balance.even_split(self.weights))
        # A light vertex moves the balance little, and so needs a steeper penalty than one of mean weight.
        lightest = min((self.weights / self._means)[self.weights > 0], default=1)
        return self._with_penalty(max(self.penalty, self._degrees.max()) * 1e3 / max(lightest, 1e-6) ** 2)

    @cached_property
    def firm_network(self) -> Network:
        """The network with a penalty at which, for equal vertex weights, every local minimum is balanced."""
        # The larger side holds a vertex of at most the median degree, and moving it gains at least 4λ.
        median = np.sort(self._degrees)[self.size // 2] if self.size else 0
        return self._with_penalty(max(self.penalty, median / 3) or self._mild_penalty())

    def mended(self, spins: np.ndarray) -> np.ndarray:
        """Restore the balance of rows of ±1 by flipping a few cheap vertices, for one kind of weight."""
        if not self.weighted or len(self.slack) > 1:
            return spins
        pairs = self._cut.pairs
        costs = (spins * (spins @ (pairs + pairs.T))).astype(float)
        return np.array(
            [
                balance.rebalanced(state, self.weights[:, 0], cost, self.slack[0])
                for state, cost in zip(spins, costs, strict=True)
            ]
        )

    def valid_of_bits(self, bits: np.ndarray) -> np.ndarray:
        """Whether each replica's halves are within the slack, in states that are packed as bits."""
        valid = super().valid_of_bits(bits)
        for imbalance, slack in zip(self._imbalances, self.slack, strict=True):
            valid &= np.abs(imbalance(bits)) <= slack + (2 * imbalance.tolerance or 0)
        return valid

    def _with_penalty(self, penalty: float) -> Network:
        """The network of the cut plus this multiple of the squared imbalance."""
        if self.weights.dtype.kind == "i":
            return Network.from_terms(self._cut, self._labels, self.weights, -2 * penalty / self._means**2)
        return Network.from_terms(self._cut, self._labels, self.weights / self._means, -2 * penalty)

    def _mild_penalty(self) -> float:
        """The automatic λ: well above that at which one side swallows the other, but small beside a field."""
        weights = np.abs(self._cut.pairs.data).astype(float)
        size = len(self._degrees)
        if not len(weights):
            return 1.0
        mean_weight = self._degrees.mean() / size  # over all pairs; collapse begins at a quarter of it
        typical_field = weights.max() * np.sqrt(2 * ((weights / weights.max()) ** 2).sum() / size)
        # Few vertices have few even splits, and only a steep penalty draws the replicas to them.
        steepness = max(1, (50 / size) ** 3) if self._tight else 1
        return float(np.clip(0.15 * typical_field, mean_weight, 16 * mean_weight)) * steepness
