"""Whole matrices: as text, or in NumPy's and SciPy's files."""

import io
from typing import Any

import numpy as np
from scipy import sparse

from .._base import archive
from ..model import convert
from .contents import Contents
from .entries import Entries, Options
from .labels import as_labels
from .sheet import Sheet
from .text import counts_up, meant_as_number, quick_numbers


def text_matrix(sheet: Sheet, options: Options) -> Entries:
    """Rows of numbers, perhaps with the labels above them, beside them, or both."""
    count, start, above, beside = len(sheet.rows), *layout(sheet)
    size = sheet.width - beside
    if options.header is not None and options.header != (above is not None):
        said = "names no columns" if options.header else "names the columns"
        raise sheet.error(max(start - 1, 0), f"to be square, this matrix {said} here")
    square = None if beside else quick_numbers(sheet.rows[start:], sheet.separator)
    names = above
    if square is None or square.shape[1] != size:
        table, names = [], [] if beside else above
        for row in range(start, count):
            cells = sheet.cells(row)
            if len(cells) != sheet.width:
                raise sheet.error(
                    row, f"expected {sheet.width} cells, as in other rows, but found {len(cells)}"
                )
            table.append([sheet.number(row, cell) for cell in cells[beside:]])
            if beside and names is not None:
                names.append(cells[0])
        square = np.array(table)
    if count - start != size:
        raise sheet.error(count - 1, f"a matrix must be square, but this one is {count - start} x {size}")
    if names is not None and (len(set(names)) < size or above not in (None, names)):
        raise sheet.error(max(start - 1, 0), "the labels must be distinct, and the same for rows and columns")
    entries = from_matrix(square, sheet.name, options)
    entries.error = lambda k, text: sheet.error(start + entries.rows[k], text)
    entries.labels = None if names is None else tuple(as_labels(names))
    return entries


def layout(sheet: Sheet) -> tuple[int, list[str] | None, bool]:
    """The first row of numbers, the labels above it, and whether each row begins with a label."""
    count, width = len(sheet.rows), sheet.width
    corner = sheet.cells(count - width) if 1 < width <= count else []  # the labels, if rows have them too
    beside = sheet.wordy(count - 1) or (
        len(corner) >= width - 1 > 0
        and corner[-1] == sheet.cells(count - 1)[0]
        and (len(corner) < width or not meant_as_number(corner[0]))
    )
    size = width - beside
    start = max(count - size, 0)
    last = sheet.cells(start - 1)[-size:] if start else []
    headed = len(last) == size and (counts_up(last) or beside or not any(map(meant_as_number, last)))
    titled = all(sheet.wordy(row) and len(sheet.cells(row)) != width for row in range(start - headed))
    if titled and (beside or not sheet.wordy(start)):
        return start, last if headed else None, beside
    # It is not square. Skip the words, so that the error is about the numbers.
    return next((row for row in range(count - 1) if beside or not sheet.wordy(row)), count - 1), None, beside


def numpy_file(contents: Contents, options: Options) -> Entries:
    """A `.npy` matrix; or a `.npz` that holds one matrix, SciPy's sparse matrix, or `h` and `J`."""
    try:
        arrays = _arrays(contents.data)
    except (*archive.DAMAGE, MemoryError) as error:
        raise ValueError(f"{contents.name} cannot be read as NumPy's file of numbers: {error}") from None
    fields = arrays.pop("h") if set(arrays) == {"h", "J"} and not options.graph else None
    if len(arrays) != 1:
        found = ", ".join(arrays)[:80] or "nothing"
        raise ValueError(f"{contents.name} must hold one matrix, or the arrays h and J, but holds {found}")
    ((key, square),) = arrays.items()
    entries = from_matrix(square, contents.name, options)
    entries.kind = {"Q": "qubo", "J": "ising"}.get(key)
    if fields is not None:
        if (entries.rows == entries.columns).any():
            raise ValueError(f"{contents.name} gives fields twice: in h, and on the diagonal of J")
        fields = convert.vector(fields, f"h in {contents.name}", None, entries.size)
        entries.rows, entries.columns = (
            np.append(ends, range(entries.size)) for ends in (entries.rows, entries.columns)
        )
        entries.weights = np.append(entries.weights, fields)
    return entries


def from_matrix(square: Any, name: str, options: Options) -> Entries:
    """Both halves of a model's matrix count. A graph's must be symmetric, or only one triangle."""
    listed = convert.matrix(square, f"the matrix in {name}", None).tocoo()

    def error(entry: int, message: str) -> ValueError:
        return ValueError(f"{name}, row {listed.row[entry] + 1}, column {listed.col[entry] + 1}: {message}")

    return Entries(
        listed.shape[0], listed.row, listed.col, listed.data, error, "mirror" if options.graph else "sum"
    )


def _arrays(data: bytes) -> dict[str, Any]:
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"": loaded}
    if not {"format", "shape", "data"} <= set(loaded):
        return dict(loaded)
    square = sparse.load_npz(io.BytesIO(data))
    if hasattr(square, "check_format"):
        square.check_format()
    return {"": square}
