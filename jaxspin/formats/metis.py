"""METIS graphs: a line `n m [fmt [ncon]]`, then a line of neighbours for each vertex."""

import numpy as np
from scipy import sparse

from .counted import counts
from .entries import Entries, Options, size_fault
from .table import Table

_CODES = (0, 1, 10, 11, 100, 101, 110, 111)  # a digit each for vertex sizes, vertex weights and edge weights


def metis(table: Table, options: Options) -> Entries:
    """Each edge stands on the lines of both its ends. An empty line is a vertex without neighbours."""
    header = counts(table, table.start, (2, 3, 4), "the counts of vertices and edges, and perhaps a code")
    size, promised, code, kinds = [*header, 0, 0][:4]
    if code not in _CODES:
        raise table.error(f"the format code must be up to three digits, each 0 or 1, not {code}")
    if fault := size_fault(size, len(table.rows)):
        raise table.error(fault)
    sizes = code // 100  # numbers that begin each row, before `kinds` vertex weights
    kinds = code // 10 % 10 and max(kinds, 1)
    step = 1 + code % 10  # numbers for each neighbour
    leading = sizes + kinds
    rows = table.body[1:]
    vertices = _vertices(table, size, bool(leading))
    values = table.values(rows)
    widths = np.array([len(row.split()) for row in table.rows[rows.start :]], np.int64)
    if (wrong := (widths < leading) | ((widths - leading) % step != 0)).any():
        expected = f"{leading} numbers for the vertex, then " * (leading > 0) + "its neighbours"
        raise table.error(f"expected {expected}" + ", each with a weight" * (step - 1), rows[wrong.argmax()])
    heads = (np.cumsum(widths) - widths)[:, None] + np.arange(leading if size else 0)
    listings = np.delete(values, heads.ravel()).reshape(-1, step)
    places = np.repeat(np.arange(len(rows), dtype=np.int32), (widths - leading) // step)

    def error(entry: int, message: str) -> ValueError:
        return table.error(message, rows[places[entry]])

    starts = vertices[places]
    ends = listings[:, 0]
    if (wrong := (ends < 1) | (ends > size) | (ends != np.rint(ends)) | (ends == starts + 1)).any():
        entry = int(wrong.argmax())
        raise error(entry, f"vertex {starts[entry] + 1} of {size} cannot have {ends[entry]} as a neighbour")
    ends = ends.astype(np.int32) - 1
    weights = listings[:, 1] if step == 2 else np.ones(len(ends), np.int64)
    square = sparse.csr_array((weights, (starts, ends)), shape=(size, size))
    if (lopsided := (square != square.T).tocoo()).nnz:
        pair = int(lopsided.row[0]), int(lopsided.col[0])
        message = f"vertices {pair[0] + 1} and {pair[1] + 1} do not list each other alike"
        raise error(int((np.isin(starts, pair) & np.isin(ends, pair)).argmax()), message)
    if len(ends) != 2 * promised:
        raise table.error(f"the header promises {promised:,} edges, but the file lists {len(ends) // 2:,}")
    once = np.flatnonzero(starts < ends)
    entries = Entries(size, starts[once], ends[once], weights[once], lambda k, text: error(once[k], text))
    entries.repeats = "refuse"
    entries.notes += ["left out the vertex sizes"] * sizes
    if kinds and size:
        entries.vertex_weights = values[heads[:, sizes:]]
        if (wrong := (entries.vertex_weights < 0).any(axis=1)).any():
            raise table.error("a vertex cannot weigh less than 0", rows[wrong.argmax()])
    return entries


def _vertices(table: Table, size: int, weighted: bool) -> np.ndarray:
    """The vertex of each row. Where every vertex has a row, empty lines mean nothing."""
    count = len(table.body) - 1
    if count == size:
        return np.arange(size, dtype=np.int32)
    if count > size or weighted:
        raise table.error(f"the header promises {size:,} vertices, but the file lists {count:,}")
    lines = np.array(table.lines[table.start :])
    comments = np.setdiff1d(sorted(table.comments), lines, assume_unique=True)
    counted = lines - np.searchsorted(comments, lines)
    vertices = counted[1:] - counted[0] - 1
    if count and vertices[-1] >= size:
        beyond = table.body[(vertices >= size).argmax() + 1]
        raise table.error(f"the header promises only {size:,} vertices", beyond)
    return vertices.astype(np.int32)
