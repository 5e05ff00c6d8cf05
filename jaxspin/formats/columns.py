"""The ends and weights in the rows of a sheet. NumPy reads clean rows; the rest are read cell by cell."""

import re
from typing import Any, NamedTuple

import numpy as np

from .labels import as_labels
from .sheet import Sheet
from .text import quick_numbers

_PADDED = re.compile(r"0(?<![\w.+-]0)\d")
_MARKED = re.compile(r"\n[#%]\w.*")
_MOST_BYTES = 2**31  # of labels padded to one length


class Edges(NamedTuple):
    start: int  # the row of the first
    ends: np.ndarray  # a pair of indices into `labels` for each
    weights: np.ndarray
    labels: list[Any]  # sorted


def numbered(sheet: Sheet, start: int, columns: list[int]) -> Edges | None:
    """The edges in the rows from `start`, if their ends are all whole numbers."""
    table, text = quick_numbers(sheet.rows[start:], sheet.separator), sheet.text
    if table is None or table.shape[1] != sheet.width or _PADDED.search(text, text.find(sheet.rows[start])):
        return None
    ends = table[:, columns[:2]].astype(np.int64)
    if table.dtype.kind == "f" and (ends != table[:, columns[:2]]).any():
        return None
    weights = table[:, columns[2]] if len(columns) == 3 else np.ones(len(table), np.int64)
    if ends.min() < 0 or ends.max() > 8 * ends.size:
        indices, labels = _factorized(ends.ravel(), sort=True)
        return Edges(start, indices.reshape(-1, 2), weights, labels.tolist())
    used = np.zeros(ends.max() + 1, bool)
    used[ends] = True
    return Edges(start, (np.cumsum(used, dtype=np.int32) - 1)[ends], weights, np.flatnonzero(used).tolist())


def labelled(sheet: Sheet, start: int, columns: list[int]) -> Edges:
    """The edges in the rows from `start`, whatever their ends."""
    indices, words, weights = _quick_cells(sheet, start, columns) or _careful_cells(sheet, start, columns)
    labels = as_labels(words)
    if isinstance(labels[0], str):
        for match in _MARKED.finditer(sheet.text, sheet.text.find(sheet.rows[start])):
            if len(sheet.split(match[0][1:])) == sheet.width:
                raise sheet.error_at(
                    match.end(), "is this a comment or an edge? Remove it, or quote its label"
                )
    order = np.argsort(np.array(labels, np.dtypes.StringDType() if isinstance(labels[0], str) else np.int64))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return Edges(start, ranks[indices], weights, np.array(labels, object)[order].tolist())


def _quick_cells(
    sheet: Sheet, start: int, columns: list[int]
) -> tuple[np.ndarray, list[str], np.ndarray] | None:
    """A pair of indices for each edge, the distinct words, and the weights; None unless all is clean."""
    rows = sheet.rows[start:]
    word = np.dtype(("S" if sheet.text.isascii() else "U", -(-max(map(len, rows)) // 8) * 8))
    if word.itemsize * 2 * len(rows) > _MOST_BYTES:
        return None
    types = [
        (str(k), word if k in columns[:2] else "f8" if k in columns else "U1") for k in range(sheet.width)
    ]
    try:
        table = np.loadtxt(rows, types, comments=None, delimiter=sheet.separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    weights = table[str(columns[2])].copy() if len(columns) == 3 else np.ones(len(table))
    # Strings are slow to hash, so the words are told apart eight bytes at a time.
    ends = [table[str(k)] for k in columns[:2]]
    eights = [end[:, None].view(np.int64).T for end in ends]
    indices, distinct = _factorized(np.concatenate([eights[0][0], eights[1][0]]))
    for pair in zip(eights[0][1:], eights[1][1:], strict=True):
        if any(map(np.any, pair)):
            indices, distinct = _factorized(indices * len(indices) + _factorized(np.concatenate(pair))[0])
    examples = np.empty(len(distinct), np.int32)
    examples[indices] = np.arange(len(indices), dtype=np.int32)
    sides, places = np.divmod(examples, len(table))
    words = np.where(sides, ends[1][places], ends[0][places]).astype(np.dtypes.StringDType())
    indices = indices.reshape(2, -1).T
    if (words != (bare := np.strings.strip(words))).any():
        words, merged = np.unique(bare, return_inverse=True)
        indices = merged[indices]
    listed = words.tolist()
    joined = "\n".join(["", *listed, ""])
    unclean = any(mark in joined for mark in ("\n\n", '"', " # "))
    return (
        None
        if unclean or len(table) != len(rows) or not abs(weights).max() < 2**53
        else (indices, listed, weights)
    )


def _careful_cells(sheet: Sheet, start: int, columns: list[int]) -> tuple[np.ndarray, list[str], np.ndarray]:
    indices, words, weights = [], dict[str, int](), []
    for row in range(start, len(sheet.rows)):
        cells = sheet.cells(row)
        if not max(columns) < len(cells) <= sheet.width or not all(cells[k] for k in columns):
            found = sheet.rows[row].strip()[:40]
            raise sheet.error(row, f"expected {sheet.width} cells, as in other rows, but found {found!r}")
        indices += [words.setdefault(cells[k], len(words)) for k in columns[:2]]
        weights.append(sheet.number(row, cells[columns[2]]) if len(columns) == 3 else 1)
    return np.reshape(indices, (-1, 2)), list(words), np.array(weights)


def _factorized(values: np.ndarray, sort: bool = False) -> tuple[np.ndarray, np.ndarray]:
    import pandas as pd  # slow to import

    return pd.factorize(values, sort=sort)
