"""METIS graphs: a line `n m [fmt [ncon]]`, then a line of neighbours for each vertex."""

import numpy as np
from scipy import sparse

from .entries import Entries, Options
from .text import TextFile

_CODES = (0, 1, 10, 11, 100, 101, 110, 111)  # a digit each for vertex sizes, vertex weights and edge weights


def metis(file: TextFile, options: Options) -> Entries:
    """Each edge stands on the lines of both its ends. An empty line is a vertex without neighbours."""
    header = file.counts(0, range(2, 5), "the counts of vertices and edges, and perhaps a format code")
    size, promised, code, kinds = [*header, 0, 0][:4]
    if code not in _CODES:
        raise file.error(0, f"the format code must be up to three digits, each 0 or 1, not {code}")
    sizes, kinds, step = code // 100, code // 10 % 10 and max(kinds, 1), 1 + code % 10
    rows, leading = range(1, len(file.rows)), sizes + kinds
    vertices = _vertices(file, size, bool(leading))
    values, widths = file.values(rows), np.array([len(row.split()) for row in file.rows[1:]], np.int64)
    if (wrong := (widths < leading) | ((widths - leading) % step != 0)).any():
        expected = f"{leading} numbers for the vertex, then " * (leading > 0) + "its neighbours"
        raise file.error(rows[wrong.argmax()], f"expected {expected}" + ", each with a weight" * (step - 1))
    heads = (np.cumsum(widths) - widths)[:, None] + np.arange(leading if size else 0)
    listings = np.delete(values, heads.ravel()).reshape(-1, step)
    places = np.repeat(np.arange(len(rows), dtype=np.int32), (widths - leading) // step)

    def error(entry: int, message: str) -> ValueError:
        return file.error(rows[places[entry]], message)

    starts, ends = vertices[places], listings[:, 0]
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
        raise file.error(0, f"the header promises {promised:,} edges, but the file lists {len(ends) // 2:,}")
    once = np.flatnonzero(starts < ends)
    entries = Entries(
        size, starts[once], ends[once], weights[once], lambda k, text: error(once[k], text), "refuse"
    )
    if kinds and size:
        entries.vertex_weights = values[heads[:, sizes:]]
        if (wrong := (entries.vertex_weights < 0).any(axis=1)).any():
            raise file.error(rows[wrong.argmax()], "a vertex cannot weigh less than 0")
    return entries


def _vertices(file: TextFile, size: int, weighted: bool) -> np.ndarray:
    """The vertex of each row. Where every vertex has a row, empty lines mean nothing."""
    count = len(file.rows) - 1
    if count == size:
        return np.arange(size, dtype=np.int32)
    if count > size or weighted:
        raise file.error(0, f"the header promises {size:,} vertices, but the file lists {count:,}")
    counted = np.cumsum([not line.lstrip().startswith(("%", "#")) for line in file.contents.text.split("\n")])
    vertices = counted[file.lines[1:]] - counted[file.lines[0]] - 1
    if count and vertices[-1] >= size:
        raise file.error(int((vertices >= size).argmax()) + 1, f"the header promises only {size:,} vertices")
    return vertices.astype(np.int32)
