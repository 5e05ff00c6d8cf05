"""What every format comes down to: a list of (i, j, weight), and the rule for a pair that is listed twice."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import sparse

from .._base import checks
from ..model import convert

# sum: repeats add. merge: they are one, and must agree. refuse: the format gives them no meaning.
# mirror: they are one if every pair is listed once in each direction, and otherwise ambiguous.
Repeats = Literal["sum", "merge", "refuse", "mirror"]
DUPLICATES = ("sum", "merge")  # the rules that users may ask for


@dataclass(frozen=True)
class Options:
    """What users can say about a file that does not say it itself."""

    graph: bool  # it should hold a graph, not a model
    header: bool | None = None
    instance: int | None = None


@dataclass
class Entries:
    """The entries of a square matrix as a file lists them, counted from 0."""

    size: int
    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    error: Callable[[int, str], ValueError]  # points at the place of an entry
    repeats: Repeats = "sum"
    labels: convert.Labels = None
    vertex_weights: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)  # on how the file was read
    # Of a model, where its format says:
    kind: str | None = None  # "qubo" or "ising"
    doubled: bool = False  # each pair stands for both halves of a symmetric matrix
    maximize: bool = False
    offset: float = 0

    def first_with(self, index: int) -> int:
        """The first entry in that row or column."""
        return int(((self.rows == index) | (self.columns == index)).argmax())

    def settle(self, name: str, duplicates: str | None = None) -> tuple[np.ndarray, sparse.csr_array]:
        """The diagonal, and the strict upper triangle with the repeats settled."""
        name, rule = f"the weights in {name}", duplicates or self.repeats
        weights = checks.number_array(self.weights, name)
        checks.within_limit(checks.absolute_sum(weights), name)
        low, high = np.minimum(self.rows, self.columns), np.maximum(self.rows, self.columns)
        low, high = low.astype(np.int32), high.astype(np.int32)
        square = sparse.csr_array((weights, (low, high)), shape=(self.size, self.size))
        if repeated := len(weights) - square.nnz:
            if rule == "sum":
                self.notes.append(f"{repeated:,} repeated pairs added up")
            else:
                square.data = weights[self._first_listings(low.astype(np.int64) * self.size + high, rule)]
        diagonal = square.diagonal()
        square.data[square.indices == np.repeat(np.arange(self.size), np.diff(square.indptr))] = 0
        square.eliminate_zeros()
        return diagonal, square

    def _first_listings(self, keys: np.ndarray, rule: str) -> np.ndarray:
        """One entry for each pair, in the order of the keys, if the rule makes its repeats one."""
        order = np.argsort(keys)
        again = np.flatnonzero(np.diff(keys[order]) == 0)
        ones, others = order[again], order[again + 1]
        clashes = self.weights[ones] != self.weights[others]
        if rule == "mirror":
            paired = 2 * len(again) == np.count_nonzero(self.rows != self.columns)
            clashes |= (self.rows[ones] == self.rows[others]) | (not paired or (np.diff(again) == 1).any())
        if rule == "refuse" or clashes.any():
            later = np.maximum(ones, others)
            entry = int((later if rule == "refuse" else later[clashes]).min())
            ends = self.rows[entry], self.columns[entry]
            pair = (
                "this pair"
                if self.labels is None
                else f"the pair {tuple(self.labels[k] for k in ends)!r:.80}"
            )
            if (self.weights[ones] != self.weights[others])[later == entry].any():
                raise self.error(
                    entry, f"{pair} is listed again with another weight: --duplicates sum adds them"
                )
            raise self.error(
                entry, f"{pair} is listed again: is it one or two? Give --duplicates merge or sum"
            )
        self.notes.append(
            "each edge is listed in both directions and counts once"
            if rule == "mirror"
            else f"{len(again):,} repeated pairs count once"
        )
        return np.delete(order, again + 1)
