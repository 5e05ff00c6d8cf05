"""From the rows `a b [weight]` of a table to entries. NumPy reads clean rows; the rest go cell by cell."""

import re

import numpy as np

from .entries import Entries
from .table import Table
from .text import as_labels, quick_numbers

_PADDED = re.compile(r"0(?<![\w.+-]0)\d")
_MOST_BYTES = 2**31  # of labels padded to one length

_Cells = tuple[np.ndarray, list[str], np.ndarray]  # a pair of indices a row, the distinct words, the weights


def numbered_entries(table: Table, columns: list[int]) -> Entries | None:
    """The entries in these columns, if the table holds only numbers and the ends are whole."""
    values = quick_numbers(table.rows[table.start :], table.separator)
    if values is None or not max(columns) < values.shape[1] == table.width:
        return None
    ends = values[:, columns[:2]].astype(np.int64, copy=False)
    fractions = values.dtype.kind == "f" and (ends != values[:, columns[:2]]).any()
    if fractions or _PADDED.search(table.text, table.text.find(table.rows[table.start])):
        return None
    weights = values[:, columns[2]] if columns[2:] else np.ones(len(values), np.int64)
    if ends.min() < 0 or ends.max() > 8 * ends.size:
        indices, labels = _factorized(ends.ravel(), sort=True)
        return _entries(table, indices.reshape(-1, 2), labels, weights)
    used = np.zeros(ends.max() + 1, bool)
    used[ends] = True
    return _entries(table, (np.cumsum(used, dtype=np.int32) - 1)[ends], np.flatnonzero(used), weights)


def labelled_entries(table: Table, columns: list[int], headed: int) -> Entries:
    """The entries in these columns, whatever their ends. Rows may be as wide as the `headed` columns."""
    indices, words, weights = _quick_cells(table, columns) or _careful_cells(table, columns, headed)
    labels = as_labels(words)
    order = np.argsort(np.array(labels, np.dtypes.StringDType() if isinstance(labels[0], str) else np.int64))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return _entries(table, ranks[indices], np.array(labels, object)[order], weights)


def _entries(table: Table, ends: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Entries:
    def error(entry: int, message: str) -> ValueError:
        return table.error(message, table.start + entry)

    return Entries(len(labels), ends[:, 0], ends[:, 1], weights, error, "mirror", tuple(labels.tolist()))


def _quick_cells(table: Table, columns: list[int]) -> _Cells | None:
    """None unless every row is clean. This takes a third of the time of pandas' own reader."""
    rows = table.rows[table.start :]
    word = np.dtype(("S" if table.text.isascii() else "U", -(-max(map(len, rows)) // 8) * 8))
    if word.itemsize * 2 * len(rows) > _MOST_BYTES or max(columns) >= table.width:
        return None
    types = [
        (str(k), word if k in columns[:2] else "f8" if k in columns else "U1") for k in range(table.width)
    ]
    try:
        cells = np.loadtxt(rows, types, comments=None, delimiter=table.separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    weights = cells[str(columns[2])].copy() if columns[2:] else np.ones(len(cells))
    # Strings are slow to hash, so the words are told apart eight bytes at a time.
    ends = [cells[str(k)] for k in columns[:2]]
    eights = [end[:, None].view(np.int64).T for end in ends]
    indices, distinct = _factorized(np.concatenate([eights[0][0], eights[1][0]]))
    for pair in zip(eights[0][1:], eights[1][1:], strict=True):
        if any(map(np.any, pair)):
            indices, distinct = _factorized(indices * len(indices) + _factorized(np.concatenate(pair))[0])
    examples = np.empty(len(distinct), np.int32)
    examples[indices] = np.arange(len(indices), dtype=np.int32)
    sides, places = np.divmod(examples, len(cells))
    words = np.where(sides, ends[1][places], ends[0][places]).astype(np.dtypes.StringDType())
    indices = indices.reshape(2, -1).T
    if (words != (bare := np.strings.strip(words))).any():
        words, merged = np.unique(bare, return_inverse=True)
        indices = merged[indices]
    listed = words.tolist()
    clean = all(listed) and '"' not in "".join(listed) and len(cells) == len(rows)
    return (indices, listed, weights) if clean and abs(weights).max() < 2**53 else None


def _careful_cells(table: Table, columns: list[int], headed: int) -> _Cells:
    table.require_closed_quotes()
    indices = []
    weights = []
    words: dict[str, int] = {}
    for row in table.body:
        cells = table.cells(row)
        if not max(columns) < len(cells) <= max(table.width, headed) or not all(cells[k] for k in columns):
            expected = max(table.width, max(columns) + 1)
            raise table.error(f"expected {expected} cells, but found {table.shown(row)}", row)
        indices += [words.setdefault(cells[k], len(words)) for k in columns[:2]]
        weights += table.numbers(row, [cells[k] for k in columns[2:]]) or [1]
    return np.reshape(indices, (-1, 2)), list(words), np.array(weights)


def _factorized(values: np.ndarray, sort: bool = False) -> tuple[np.ndarray, np.ndarray]:
    import pandas as pd  # slow to import

    return pd.factorize(values, sort=sort)
