"""Sparse rows, as the loops of both engines take them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse


class Rows(NamedTuple):
    """Each site's neighbours and weights. Unsigned indices spare Numba its test for negative ones."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array, dtype: DTypeLike, times: int = 1) -> "Rows":
        """The matrix times a factor. A product may wrap around: sums of them are right if they fit."""
        weights = (times * matrix.data).astype(dtype)
        return cls(matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), weights)

    def padded(self, multiple: int) -> "Rows":
        """Each row filled to a multiple of entries."""
        lengths = np.diff(self.starts).astype(np.int64)
        return self.padded_to(lengths + -lengths % multiple)

    def padded_to(self, lengths: np.ndarray) -> "Rows":
        """Each row filled to its length with zero weights that point at the row's own site."""
        padding = lengths - np.diff(self.starts).astype(np.int64)
        if not padding.any():
            return self._replace(starts=self.starts.astype(np.uint64))
        given = np.tile([True, False], len(lengths)).repeat(np.stack([lengths - padding, padding], 1).ravel())
        neighbours = np.arange(len(lengths), dtype=self.neighbours.dtype).repeat(lengths)
        neighbours[given] = self.neighbours
        weights = np.zeros(len(given), self.weights.dtype)
        weights[given] = self.weights
        return Rows(starts_of(lengths).astype(np.uint64), neighbours, weights)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where sequences of these lengths begin when they lie end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)])
