"""One triangle of a symmetric matrix of distances, as in a road atlas."""

import re

import numpy as np

from .table import MOST_TITLES, Table
from .text import counts_up, meant_as_number, quick_numbers

_GAP = re.compile(r"[-–—]?|n/?a|nan", re.IGNORECASE)
_INFINITE = re.compile(r"inf(inity)?|∞", re.IGNORECASE)
_HOW_TO_NAME = "name each city above and beside the triangle, in one order, and leave the corner empty"


def triangle(table: Table) -> tuple[np.ndarray, list[str]] | None:
    """The full matrix, and the cities' names if it has any. None unless most rows grow, or shrink, by one."""
    rows = [table.cells(row) or [""] for row in range(len(table.rows))]
    matched = _labelled_both_ways(rows)
    first, left, names = matched or _labelled_one_way(rows, table.start)
    body = _trimmed_rows([cells[left:] for cells in rows[first:]])
    steps = np.diff(list(map(len, body)))
    lower = bool((steps == 1).sum() > (steps == -1).sum())
    if 2 * (steps == (1 if lower else -1)).sum() <= len(steps):
        return None
    if len(body) == 2 and not matched:
        if sorted(map(len, body)) != [1, 2]:
            return None
        raise table.error(first, "a value is missing, or this triangle of 3 cities needs its diagonal of 0")
    if left and not matched and first and len(set(rows[first - 1]) & set(names)) > 1:
        raise table.error(first - 1, f"the rows and columns of this triangle differ: {_HOW_TO_NAME}")
    if not left and any(len(cells) > 2 and counts_up(cells) for cells in (body[0], _firsts(rows[first:]))):
        raise table.error(first, f"1, 2, 3 could be labels or distances: {_HOW_TO_NAME}")
    distances = _mirrored(table, dict(enumerate(body, first)), lower, len(names))
    if len(body) > (size := len(distances)) or len(names) not in (0, size):
        raise table.error(first, f"this triangle has distances for {size} cities: {_HOW_TO_NAME}")
    table.start = first
    return distances, names


def _trimmed_rows(rows: list[list[str]]) -> list[list[str]]:
    """Infinity is a gap where it fills the other half of a rectangle, and otherwise a missing road."""
    if len(set(map(len, rows))) == 1:
        infinite = np.array([[bool(_INFINITE.fullmatch(cell)) for cell in cells] for cells in rows], bool)
        below = np.tril(np.ones_like(infinite), -1)
        for half in below, np.triu(np.ones_like(infinite), 1):
            if half.any() and infinite[half].all():
                rows = np.where(half, "", rows).tolist()
    return list(map(_trimmed, rows))


def _mirrored(table: Table, body: dict[int, list[str]], lower: bool, named: int) -> np.ndarray:
    """The matrix, from the values in each row of the table. An edge of zeros is its diagonal."""
    filled = {row: cells for row, cells in body.items() if cells}
    for k, (row, cells) in enumerate(filled.items()):
        if len(cells) != (expected := k + 1 if lower else len(filled) - k):
            raise table.error(row, f"this row of a triangle should have length {expected}, not {len(cells)}")
    numbers = [_numbers(table, row, cells) for row, cells in filled.items()]
    edge, far = (np.array([row[end] for row in numbers]) for end in ((-1, 0) if lower else (0, -1)))
    offset = int(edge.any() and not np.isinf(edge).all())  # from the diagonal
    size = len(filled) + offset
    seems_diagonal = (edge == edge[0]).all() or 2 * (edge == 0).sum() > len(edge) or not far.any()
    if offset and seems_diagonal and size > max(len(body), named):
        advice = "write it as 0, from the top left to the bottom right"
        raise table.error(min(filled), f"does this triangle have a diagonal? Please {advice}")
    flat = np.concatenate(numbers)
    i, j = np.tril_indices(size, -offset) if lower else np.triu_indices(size, offset)
    distances = np.zeros((size, size), flat.dtype)
    distances[i, j] = distances[j, i] = flat
    return distances


def _labelled_both_ways(rows: list[list[str]]) -> tuple[int, int, list[str]] | None:
    """(the first row, the first column, the names), if a header agrees with the labels of the rows below."""
    for first, header in enumerate(rows[:-2][:MOST_TITLES], 1):
        if not any(map(_is_name, header)) and any(map(_holds_data, rows[: first - 1])):
            break  # a later row of distances may match by chance
        beside = _firsts(rows[first:])
        corner, above = header[: -len(beside)], header[-len(beside) :]
        if len(set(above)) == len(beside) and not any(map(meant_as_number, corner)):
            if above == beside:
                return first, 1, beside
            if above[:-1] == beside[1:]:  # an upper triangle without its empty row and column
                return first, 1, [*beside, above[-1]]
            if above[1:] == beside[:-1]:  # a lower one
                return first, 1, [above[0], *beside]
    return None


def _labelled_one_way(rows: list[list[str]], start: int) -> tuple[int, int, list[str]]:
    """The same for names only beside the rows, only above the columns, or nowhere."""
    left = int(_is_name(rows[-1][0]))
    first = next((row for row, cells in enumerate(rows) if _holds_data(cells)), start)
    below = len(rows) - first - 1
    counted = below and rows[first] in ([str(below)], [str(below + 1)])
    if counted and len(_trimmed(rows[first + 1][left:])) != 2:  # else it is the tip of a lower triangle
        first = next((row for row in range(first + 1, len(rows)) if _holds_data(rows[row])), first)
    header = rows[first - 1] if first else []
    if not left:
        return first, 0, header if len(header) >= len(rows) - first else []
    names = _firsts(rows[first:])
    tip = _trimmed(rows[first][1:])
    if len(header) == len(tip) == 1 and not re.fullmatch(r"0\.?0*", tip[0]):
        return first - 1, 1, [header[0], *names]  # the empty row of a lower triangle
    return first, 1, names


def _holds_data(cells: list[str]) -> bool:
    """Unlike a title or a header. A row with a slip in it must not pass for those."""
    numeric = sum(map(meant_as_number, cells))
    return numeric > 1 or (not any(map(_is_name, cells[1:])) and (len(cells) > 1 or not _is_name(cells[0])))


def _firsts(rows: list[list[str]]) -> list[str]:
    return [cells[0] for cells in rows]


def _is_name(cell: str) -> bool:
    return not (meant_as_number(cell) or _GAP.fullmatch(cell) or cell == "∞")


def _trimmed(cells: list[str]) -> list[str]:
    """Without the gaps at either end."""
    kept = [k for k, cell in enumerate(cells) if not _GAP.fullmatch(cell)]
    return cells[kept[0] : kept[-1] + 1] if kept else []


def _numbers(table: Table, row: int, cells: list[str]) -> np.ndarray:
    quick = quick_numbers(["\0".join(cells)], "\0")
    return np.array(table.numbers(row, cells, infinite=True)) if quick is None else quick[0]
