"""Graphs in rudy's format, as in the G-set and Biq Mac collections."""

import numpy as np
from scipy import sparse

from .. import checks
from .text import Source, TextFile


def read_rudy(source: Source) -> sparse.csr_array:
    """The symmetric adjacency matrix from a line `n m` and m lines `i j w`, with vertices counted from 1.

    Without a third column every weight is 1. An edge that is listed twice is two edges: the weights add.
    """
    file = TextFile(source)
    header = file.numbers(0)
    if len(header) != 2 or any(count < 0 or count % 1 for count in header):
        raise file.error(0, f"expected the counts of vertices and edges, found {file.rows[0].strip()[:40]!r}")
    size, promised = map(int, header)
    if size > checks.SPIN_LIMIT:
        raise file.error(0, f"{size:,} vertices are more than the limit of {checks.SPIN_LIMIT:,}")
    table = _edge_table(file)
    if len(table) != promised:
        raise file.error(0, f"the header promises {promised:,} edges, but the file lists {len(table):,}")
    ends = table[:, :2]
    if (wrong := np.argwhere((ends < 1) | (ends > size) | (ends % 1 != 0))).size:
        row, column = wrong[0]
        raise file.error(row + 1, f"vertex {file.rows[row + 1].split()[column]} is not one of 1 to {size}")
    weights = checks.number_array(table[:, 2] if table.shape[1] == 3 else np.ones(promised, int), file.name)
    checks.within_limit(checks.absolute_sum(weights), f"the weights in {file.name}")
    edges = sparse.csr_array((weights, tuple(ends.T.astype(np.int32) - 1)), shape=(size, size))
    return edges + edges.T


def _edge_table(file: TextFile) -> np.ndarray:
    """A row for each edge. NumPy reads it; only a doubtful file is read line by line, to name the line."""
    if len(file.rows) == 1:
        return np.empty((0, 3), int)
    try:
        table = np.loadtxt(file.rows[1:], ndmin=2, comments=None)
        if table.shape[1] in (2, 3) and np.abs(table).max() < 2**53:
            return table
    except ValueError:
        pass
    rows = [file.numbers(row) for row in range(1, len(file.rows))]
    width = 2 if all(len(row) == 2 for row in rows) else 3
    for index, row in enumerate(rows):
        if len(row) != width:
            raise file.error(index + 1, f"expected an edge as three numbers, i j w, but found {len(row)}")
    return np.array(rows)
