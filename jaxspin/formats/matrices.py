"""Square matrices as text: of weights, or of distances, where one triangle may stand for the whole."""

import re
from itertools import takewhile

import numpy as np

from .entries import Entries, Options, from_matrix
from .headings import ID
from .table import Table
from .text import as_labels, counts_up, meant_as_number

_GAP = re.compile(r"[-–—]?|n/?a|nan", re.IGNORECASE)
_INFINITE = re.compile(r"inf(inity)?|∞", re.IGNORECASE)
_HOW_TO_NAME = "name each city above and beside the triangle, in one order, and leave the corner empty"

_Rows = dict[int, list[str]]  # the cells of each row of a table, without its label
_Distances = tuple[np.ndarray, list[str]]  # and the names of the cities, if they have any


def text_matrix(table: Table, options: Options) -> Entries:
    """Rows of numbers, perhaps below their count, and with any labels above them, beside them, or both."""
    above, beside = _labels(table, options.header)
    rising = options.graph and all(map(str.isdecimal, beside)) and sorted(set(beside), key=int) == beside
    _doubt_corner(
        table, above, options.header or rising, "give --header if the first row and column are labels"
    )
    size = max(table.width - bool(beside), 1)
    above = above[-size:] if size <= len(above) <= table.width else []
    if options.header is not None and options.header != bool(above):
        raise table.error(f"to be square, this matrix names {'the' if above else 'no'} columns", 0)
    if above and not beside and ID.fullmatch(above[0]):
        raise table.error(f"the column {above[0]!r} is no part of a matrix: give --columns", table.start - 1)
    square = table.values(table.body, size, f"{size} cells, as in other rows", bool(beside)).reshape(-1, size)
    if len(square) != size:
        raise table.error(f"a matrix must be square, but this one is {len(square)} x {size}", -1)
    names = above or beside
    by_pandas = counts_up(beside, (0,)) and all(map(is_name, above))  # which numbers rows without names
    if len(set(names)) < len(names) or not (beside in ([], names) or by_pandas):
        raise table.error("the labels must be distinct, and the same for rows and columns", table.start - 1)
    entries = from_matrix(square, table.name, options)
    entries.error = lambda k, text: table.error(text, table.start + entries.rows[k])
    entries.labels = tuple(as_labels(names)) or None
    entries.notes += table.notes(size=size)
    return entries


def distance_matrix(table: Table) -> _Distances | None:
    """The distances between cities. None if the table holds no matrix."""
    from ..tsp.instance import is_matrix  # imports JAX, which graphs and models do without

    above, beside = _labels(table, None, cities=True)
    rows = {row: table.cells(row)[bool(beside) :] for row in table.body}
    if found := _triangle(table, rows, above, beside):
        return found
    size = len(rows)
    matched = 2 * len(set(above) & set(beside)) > size and (size > 3 or is_name(beside[0]))
    wordy = any(all(map(is_name, column)) for column in zip(*rows.values(), strict=False))
    if matched:
        _match_columns(table, rows, above, beside)
    elif wordy or max(map(len, rows.values())) != size:
        return None
    diagonal = {"".join(cells[k : k + 1]) for k, cells in enumerate(rows.values())}
    if matched or (size > 3 and len(diagonal) == 1):
        for k, cells in enumerate(rows.values()):  # a blank, a dash or infinity may stand on the diagonal
            cells[k : k + 1] = ["0"]
    table.require_cells(rows, size, size)
    distances = np.array([table.numbers(row, cells, infinite=True) for row, cells in rows.items()])
    if not (matched or is_matrix(distances) or np.isinf(distances).any()):
        return None
    _doubt_corner(table, above, None, "write a word such as id there if the first row and column are labels")
    return distances, beside or (above if len(above) == size else [])


def is_name(cell: str) -> bool:
    """Whether a cell holds a word, rather than a number or the mark of a gap."""
    return not (meant_as_number(cell) or _GAP.fullmatch(cell))


def _labels(table: Table, header: bool | None, cities: bool = False) -> tuple[list[str], list[str]]:
    """The row above the numbers, and the labels beside them. The table's start moves to the numbers."""
    table.skip_size_line()
    named = is_name(table.cells(-1)[0])
    while table.start:  # the short rows at the tip of a triangle pass for titles
        upper, lower = (_trimmed(table.cells(table.start + k)[named:]) for k in (-1, 0))
        tip = (named or not upper) and len(upper) + 1 == len(lower) and not any(map(is_name, upper))
        if not tip or counts_up(lower, (0,)) > bool(upper):  # nothing stands above a lone 0
            break
        table.start -= 1
    top = table.cells(table.start)
    firsts = table.column(0)
    # The labels of a matrix agree, but so do the first row and column of one with a mark on its diagonal.
    rows = [[*table.cells(row), "", ""][: len(top)] for row in table.body[:3]]
    marks = [[k for k, cell in enumerate(cells) if cell == top[0]] for cells in rows]
    corner = top[: 1 - len(firsts)]
    agrees = _in_order(top, firsts[1:]) and not any(map(meant_as_number, corner)) and marks != [[0], [1], [2]]
    numbering = (counts_up(top) or header) and len(top) == len(firsts) - 1 == table.width > 2 * cities
    headed = table.indexed or _in_order(table.header, firsts)
    if len(firsts) > 2 and not headed and header is not False and (agrees or numbering):
        table.start += 1
        del firsts[0]
    numbered = len(firsts) + 1 == table.width > (2 if cities else 4) and counts_up(firsts)
    if named or numbered or table.indexed or _in_order(table.header, firsts):
        return table.header, firsts
    return table.header if len(set(map(meant_as_number, table.header))) == 1 else [], []  # else a title


def _in_order(above: list[str], beside: list[str]) -> list[str]:
    """All the labels, if those above and beside agree. A triangle may lack its empty row and column."""
    above = above[-len(beside) :]
    if len(set(above)) != len(beside) or len(beside) < 2:
        return []
    if above[:-1] == beside[1:]:
        return [*beside, above[-1]]
    return [above[0], *beside] if above[1:] == beside[:-1] else above if above == beside else []


def _doubt_corner(table: Table, above: list[str], header: bool | None, advice: str) -> None:
    """A symmetric matrix that lacks its first number looks like a smaller one with numbers as labels."""
    labels = above[-len(table.body) :]
    if not (header or any(map(is_name, above)) or counts_up(labels)) and labels == table.column(0):
        raise table.error(f"is a number missing in the first cell? Fill it in, or {advice}", table.start - 1)


def _match_columns(table: Table, rows: _Rows, above: list[str], beside: list[str]) -> None:
    """Put the cells of each row in the order of the rows, by the names above them."""
    above = above[len(above) >= max(map(len, rows.values())) + 1 :]  # without the corner
    if above == beside:  # which lets a name recur
        return
    for row, name in zip(rows, beside, strict=True):
        if name not in above:
            raise table.error(f"the matrix has no column for {name[:40]!r}", row)
    for column, name in enumerate(above):
        spare = name not in beside or name in above[:column]
        if spare and any(map(meant_as_number, table.column(column + 1))):
            raise table.error(f"the matrix has no row for {name[:40]!r}", table.start - 1)
    table.require_cells(rows, 0, len(above))
    for cells in rows.values():
        named = dict(zip(above, cells, strict=False))
        cells[:] = [named.get(name, "") for name in beside]


def _triangle(table: Table, rows: _Rows, above: list[str], beside: list[str]) -> _Distances | None:
    """The matrix and the names from one triangle. None unless most rows grow, or shrink, by one."""
    body = list(rows.values())
    for half in range(2 * (len(body) > 2 and len(set(map(len, body))) == 1)):  # infinity may fill either
        parts = [cells[:k] if half else cells[k + 1 :] for k, cells in enumerate(body)]
        if all(_INFINITE.fullmatch(cell) for cells in parts for cell in cells):
            body = [cells[k:] if half else cells[: k + 1] for k, cells in enumerate(body)]
    body = list(map(_trimmed, body))
    steps = np.diff(list(map(len, body)))
    lower = bool((steps == 1).sum() > (steps == -1).sum())
    names = _in_order(above, beside)
    if 2 * (steps == (1 if lower else -1)).sum() <= len(steps) or max(map(len, body)) > len(body) + 1:
        return None
    if len(body) == 2 and not names:
        raise table.error("a value is missing, or this triangle of 3 cities needs its diagonal of 0")
    if not names and len(set(above) & set(beside)) > 1:
        raise table.error(f"the rows and columns of this triangle differ: {_HOW_TO_NAME}", table.start - 1)
    if not beside and any(len(cells) > 2 and counts_up(cells) for cells in (body[0], table.column(0))):
        raise table.error(f"1, 2, 3 could be labels or distances: {_HOW_TO_NAME}")
    names = names or beside or (above if len(above) >= len(body) else [])
    filled = {row: cells for row, cells in zip(rows, body, strict=True) if cells}
    distances = _mirrored(table, filled, lower, max(len(body), len(names)))
    if len(body) > len(distances) or len(names) not in (0, len(distances)):
        raise table.error(f"this triangle has distances for {len(distances)} cities: {_HOW_TO_NAME}")
    return distances, names


def _mirrored(table: Table, rows: _Rows, lower: bool, cities: int) -> np.ndarray:
    """The matrix, from the rows of a triangle that shows this many cities. An edge of 0 is its diagonal."""
    for k, (row, cells) in enumerate(rows.items()):
        if len(cells) != (expected := k + 1 if lower else len(rows) - k):
            raise table.error(f"this row of a triangle should have length {expected}, not {len(cells)}", row)
    numbers = [table.numbers(row, cells, infinite=True) for row, cells in rows.items()]
    edge, far = (np.array([row[end] for row in numbers]) for end in ((-1, 0) if lower else (0, -1)))
    offset = int(edge.any() and not np.isinf(edge).all())  # from the diagonal
    size = len(rows) + offset
    seems_diagonal = (edge == edge[0]).all() or 2 * (edge == 0).sum() > len(edge) or not far.any()
    if offset and seems_diagonal and size > cities:
        raise table.error("does this triangle have a diagonal? Write it as 0, from top left to bottom right")
    flat = np.concatenate(numbers)
    i, j = np.tril_indices(size, -offset) if lower else np.triu_indices(size, offset)
    distances = np.zeros((size, size), flat.dtype)
    distances[i, j] = distances[j, i] = flat
    return distances


def _trimmed(cells: list[str]) -> list[str]:
    """Without the gaps at either end."""
    start = len(list(takewhile(_GAP.fullmatch, cells)))
    return cells[start : len(cells) - len(list(takewhile(_GAP.fullmatch, reversed(cells))))]
