"""Whole matrices, as text and as arrays."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..model import convert
from .entries import Entries, Options, size_fault
from .labels import as_labels
from .table import Table
from .text import counts_up, meant_as_number


def text_matrix(table: Table, options: Options) -> Entries:
    """Rows of numbers, perhaps below their count, and with any labels above them, beside them, or both."""
    table.skip_size_line()
    if _labels_are_numbers(table, options):
        table.start += 1
    beside = not meant_as_number(table.cells(-1)[0]) or table.indexed
    above = table.header
    beside |= len(above) >= table.width - 1 == len(table.body) and above[-1:] == table.cells(-1)[:1]
    size = table.width - beside
    names = above[-size:] if size <= len(above) <= table.width else None
    if options.header is not None and options.header != (names is not None):
        said = "names no columns" if options.header else "names the columns"
        raise table.error(max(table.start - 1, 0), f"to be square, this matrix {said} here")
    what = f"{table.width} cells, as in other rows"
    if beside:
        rows = [table.cells(row) for row in table.body]
        for row, cells in zip(table.body, rows, strict=True):
            if len(cells) != table.width:
                raise table.error(row, f"expected {what}, but found {len(cells)}")
        square = np.array([table.numbers(row, cells[1:]) for row, cells in enumerate(rows, table.start)])
        firsts = [cells[0] for cells in rows]
    else:
        square = table.values(table.body, size, what).reshape(-1, size)
    if len(square) != size:
        table.refuse_rows_as_comments()
        raise table.error(-1, f"a matrix must be square, but this one is {len(square)} x {size}")
    if beside and names and counts_up(firsts, (0,)) and not any(map(meant_as_number, names)):
        firsts = names  # pandas numbers the rows that have no names
    names, other = (firsts, names) if beside else (names, None)
    if names and (len(set(names)) < size or other not in (None, names)):
        raise table.error(
            max(table.start - 1, 0), "the labels must be distinct, and the same for rows and columns"
        )
    entries = from_matrix(square, table.name, options)
    entries.error = lambda k, text: table.error(table.start + entries.rows[k], text)
    entries.labels = tuple(as_labels(names)) if names else None
    entries.notes += [*table.notes()[: table.start - bool(other or (names and not beside))]]
    entries.notes += ["with labels"] * bool(names)
    return entries


def _labels_are_numbers(table: Table, options: Options) -> bool:
    """Whether the first row of numbers labels the columns. Only numbers that count up are taken on trust."""
    cells = table.cells(table.start)
    below = len(table.body) - 1
    if not below or len(table.header) >= table.width:
        return False
    if len(cells) == below and counts_up(cells) and below <= table.width:
        return True
    if cells[1:] != table.column(0)[1:] or meant_as_number(cells[0]):
        return bool(options.header) and len(cells) == below
    if options.header is None and not (cells[0] and counts_up(cells[1:])):
        advice = "Fill it in, or give --header if the first row and column are labels"
        raise table.error(table.start, f"is a number missing in the first cell? {advice}")
    return options.header is not False


def from_matrix(square: ArrayLike | sparse.sparray, name: str, options: Options) -> Entries:
    """Both halves of a model's matrix count. A graph's must be symmetric, or only one triangle."""
    if isinstance(square, sparse.sparray | sparse.spmatrix) and (
        fault := size_fault(square.shape[0], square.nnz)
    ):
        raise ValueError(f"{name}: {fault}")
    listed = convert.matrix(square, f"the matrix in {name}", None).tocoo()

    def error(entry: int, message: str) -> ValueError:
        return ValueError(f"{name}, row {listed.row[entry] + 1}, column {listed.col[entry] + 1}: {message}")

    entries = Entries(listed.shape[0], listed.row, listed.col, listed.data, error, whole_matrix=True)
    entries.repeats = "mirror" if options.graph else "sum"
    return entries
