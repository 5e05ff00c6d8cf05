"""Graph colouring with a given number of colours."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._base import checks
from ..._base.text import counted
from ...model import convert
from ...problems import Graph
from .base import Model
from .comparison import Scores

_NUMBERS_AT_ONCE = 2**22


class Coloring(Model):
    """Give each vertex one of k colours, so that the fewest edges have ends of one colour.

    This is the antiferromagnetic Potts model. A state holds each vertex's colour, from 0 to k - 1.

    Args:
        graph: anything that `MaxCut` takes. Every edge whose weight is not zero counts once, and self-loops
            are left out.
        colors: k.

    Examples:
        >>> int(Coloring({("a", "b"): 1, ("b", "c"): 1}, 2).value({"a": 0, "b": 0, "c": 1}))
        1
    """

    quantity = "conflicts"
    bound = 0

    def __init__(self, graph: Any, colors: int) -> None:
        self.colors = checks.whole(colors, "colors", 1)
        if isinstance(graph, Graph):
            self.labels = graph.labels
            self.origin = graph.origin
            square = graph.edges
        else:
            self.labels = convert.labels_of(graph, "the graph")
            square = convert.matrix(graph, "the graph", self.labels)
        self.edges = sparse.triu((square != 0) + (square != 0).T, 1, "coo")
        self.low = np.zeros(square.shape[0], np.int64)
        checks.fits_in_memory(4.0 * self.size * self.colors, "this colouring", "use fewer colours")
        self.high = self.low + self.colors - 1

    @property
    def term_count(self) -> int:
        return self.edges.nnz

    def score(self, states: np.ndarray) -> Scores:
        values = np.zeros(len(states), np.int64)
        count = max(1, _NUMBERS_AT_ONCE // max(self.edges.nnz, 1))
        for first in range(0, len(states), count):
            some = states[first : first + count]
            values[first : first + count] = (some[:, self.edges.row] == some[:, self.edges.col]).sum(axis=1)
        zeros = np.zeros(len(states))
        return Scores(values, zeros, zeros == 0, zeros)

    def summary(self) -> str:
        return f"{self.size:,} vertices, {counted(self.edges.nnz, 'edge')}, {counted(self.colors, 'colour')}"

    def described(self) -> dict[str, Any]:
        ends = np.array([self.edges.row, self.edges.col])
        return {"labels": self.labels, "size": self.size, "ends": ends, "colors": self.colors}

    @classmethod
    def rebuilt(cls, facts: dict[str, Any]) -> Self:
        size = checks.spin_count(facts["size"])
        edges = sparse.coo_array((np.ones(facts["ends"].shape[1]), tuple(facts["ends"])), (size, size))
        return cls(Graph(edges.tocsr(), facts["labels"]), facts["colors"])
