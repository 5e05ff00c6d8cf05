"""Square CSR matrices from parts that are known to be right.

SciPy checks every matrix that it builds, also inside `astype`, `abs` and `.T`. For a small network those
checks take longer than the anneal.
"""

import copy
from functools import lru_cache

import numpy as np
from scipy import sparse

from .._base.jit import kernel


def with_data(matrix: sparse.csr_array, data: np.ndarray) -> sparse.csr_array:
    """The matrix with other values at the same places. The two share their indices."""
    other = copy.copy(matrix)
    other.data = data
    return other


def of(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray) -> sparse.csr_array:
    """The square matrix with these three arrays, which are not copied. The last two must have one type."""
    matrix = with_data(_zeros(len(indptr) - 1), data)
    matrix.indices = indices
    matrix.indptr = indptr
    return matrix


def rows_of(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(matrix.indptr[1:] - matrix.indptr[:-1])


def row_sums(matrix: sparse.csr_array, data: np.ndarray) -> np.ndarray:
    """For each row, the sum of `data`, which has a number for each stored entry."""
    return with_data(matrix, data) @ np.ones(matrix.shape[1], data.dtype)


def symmetric(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, size: int) -> sparse.csr_array:
    """The symmetric matrix with these entries off its diagonal, as int64 or float64 and without the zeros.

    Each pair is given once. If they come in the order of an upper triangle, the rows are sorted.
    """
    if np.count_nonzero(values) < len(values):
        kept = values != 0
        return symmetric(values[kept], rows[kept], columns[kept], size)
    index_type = np.int32 if len(values) < 2**30 else np.int64
    indptr = np.zeros(size + 2, index_type)
    indices = np.empty(2 * len(values), index_type)
    data = np.empty(2 * len(values), np.int64)
    ends = np.array([rows, columns], np.int32)
    values = np.ascontiguousarray(values, np.promote_types(values.dtype, np.int64))
    _mirror(values.view(np.int64), ends, data, indices, indptr)
    return of(data.view(values.dtype), indices, indptr[:-1])


@lru_cache(16)
def _zeros(size: int) -> sparse.csr_array:
    """A matrix of the right shape to copy. It lacks its row starts, so that the cache holds little memory."""
    matrix = sparse.csr_array((size, size))
    matrix.indptr = matrix.indices
    return matrix


@kernel
def _mirror(
    values: np.ndarray, ends: np.ndarray, data: np.ndarray, indices: np.ndarray, indptr: np.ndarray
) -> None:
    """Put each value in the rows of both its ends, by a counting sort. `indptr` has one spare entry."""
    for k in range(len(values)):
        indptr[ends[0, k] + 2] += 1
        indptr[ends[1, k] + 2] += 1
    for row in range(2, len(indptr)):
        indptr[row] += indptr[row - 1]
    for k in range(len(values)):
        for end in range(2):
            place = indptr[ends[end, k] + 1]
            indptr[ends[end, k] + 1] = place + 1
            indices[place] = ends[1 - end, k]
            data[place] = values[k]
