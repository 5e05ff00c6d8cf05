"""Lists of edges, or of a model's terms: `a b [weight]`, under any labels."""

import io
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .entries import Entries, Options
from .labels import as_labels, named_columns
from .sheet import MOST_TITLES, Sheet
from .text import meant_as_number, quick_numbers

VARTYPE = re.compile(r"#.*?vartype[:=][ \t]*(\w*)", re.IGNORECASE)
_KINDS = {"SPIN": "ising", "BINARY": "qubo"}
_PADDED = re.compile(r"0(?<![\w.+-]0)\d")
_NO_INDEX = re.compile(r"-[\d.]+|\d*\.\d+")
_MARKED = re.compile(r"\n[#%]\w.*")


class _Edges(NamedTuple):
    start: int  # the row of the first
    ends: np.ndarray  # a pair of indices into `labels` for each
    weights: np.ndarray
    labels: list[Any]


def edge_list(sheet: Sheet, options: Options) -> Entries:
    """An edge a row. SNAP lists an undirected edge in both directions, so that counts as one."""
    start = _skip_titles(sheet)
    names = sheet.cells(start - 1) if start else []
    columns = (len(names) == sheet.width and named_columns(names)) or list(range(sheet.width))
    if len(columns) not in ((2, 3) if options.graph else (3,)):
        wanted = "two labels and perhaps a weight" if options.graph else "two labels and a weight"
        advice = ": name the columns source, target and weight" * (sheet.width > 3)
        raise sheet.error(start, f"expected {wanted}, but the rows have {sheet.width} cells{advice}")
    if options.header and len(names) < 2:
        start, options = start + 1, replace(options, header=False)
    elif options.header is False and len(names) == sheet.width:
        start -= 1
    if start == len(sheet.rows):
        raise sheet.error(start - 1, "no edges follow this line")
    edges = _numbered(sheet, start, columns, options.header) or _labelled(sheet, start, columns)
    if options.header is not False and len(columns) == sheet.width == 2:
        edges = _without_header(sheet, edges, options.header)
    start, ends, weights, labels = edges
    entries = Entries(
        len(labels), ends[:, 0], ends[:, 1], weights, lambda k, text: sheet.error(start + k, text)
    )
    for row in range(start):
        cells = sheet.cells(row)
        shown = repr(sheet.rows[row].strip()[:40])
        doubtful = len(cells) <= 3 and not (options.header or named_columns(cells)) and sheet.wordy(row)
        if doubtful and any(
            as_labels([cell])[0] in labels for cell in cells[: 1 + (len(cells) == sheet.width)]
        ):
            raise sheet.error(row, f"{shown} names a vertex, but is no edge like the others")
        entries.notes.append(f"skipped {shown}")
    if len(columns) < sheet.width:
        entries.notes.append(f"read only the columns {', '.join(names[k] for k in columns)}")
    return replace(entries, labels=tuple(labels), repeats="mirror")


def coo(sheet: Sheet, options: Options) -> Entries:
    """dimod's coordinates, `i j bias`. A label with itself is a linear term, and repeats add."""
    entries = edge_list(sheet, options)
    labels = entries.labels or ()
    if wrong := [k for k, label in enumerate(labels) if _NO_INDEX.fullmatch(str(label))]:
        entry = int(((entries.rows == wrong[0]) | (entries.columns == wrong[0])).argmax())
        raise entries.error(entry, f"{labels[wrong[0]]} is neither an index nor a name")
    text, kind = sheet.text, None
    for match in VARTYPE.finditer(text):
        if match[1].upper() not in _KINDS or kind not in (None, _KINDS[match[1].upper()]):
            raise sheet.error_at(match.start(), "the vartype must be either SPIN or BINARY")
        kind = _KINDS[match[1].upper()]
    return replace(entries, kind=kind, repeats="sum")


def _skip_titles(sheet: Sheet) -> int:
    """The first row that could be an edge: as wide as the others, with a number where they have a weight."""
    last = sheet.cells(-1)
    for row in range(min(MOST_TITLES, len(sheet.rows) - 1)):
        cells = sheet.cells(row)
        weightless = any(
            meant_as_number(b) > meant_as_number(a) for a, b in zip(cells[2:], last[2:], strict=False)
        )
        named = len(cells) > 2 and named_columns(cells) and not any(map(meant_as_number, cells))
        if not (sheet.wordy(row) and (len(cells) != sheet.width or weightless or named)):
            return row
    return min(MOST_TITLES, len(sheet.rows) - 1)


def _numbered(sheet: Sheet, start: int, columns: list[int], header: bool | None) -> _Edges | None:
    """The edges, if their ends are all whole numbers. Leading words are then no labels."""
    if header is not False and sheet.width == 2:
        start = next(
            (row for row in range(start, len(sheet.rows))[:MOST_TITLES] if not sheet.wordy(row)), start
        )
    table = quick_numbers(sheet.rows[start:], sheet.separator)
    text = sheet.text
    if table is None or table.shape[1] != sheet.width or _PADDED.search(text, text.find(sheet.rows[start])):
        return None
    ends = table[:, columns[:2]].astype(np.int64)
    if table.dtype.kind == "f" and (ends != table[:, columns[:2]]).any():
        return None
    weights = table[:, columns[2]] if len(columns) == 3 else np.ones(len(table), np.int64)
    if ends.min() < 0 or ends.max() > 8 * ends.size:
        import pandas as pd  # slow to import

        indices, labels = pd.factorize(ends.ravel(), sort=True)
        return _Edges(start, indices.reshape(-1, 2), weights, labels.tolist())
    used = np.zeros(ends.max() + 1, bool)
    used[ends] = True
    return _Edges(start, (np.cumsum(used, dtype=np.int32) - 1)[ends], weights, np.flatnonzero(used).tolist())


def _labelled(sheet: Sheet, start: int, columns: list[int]) -> _Edges:
    import pandas as pd  # slow to import

    ends, weights = _quick_cells(sheet, start, columns) or _careful_cells(sheet, start, columns)
    indices, words = pd.factorize(ends.ravel())
    labels = as_labels(words.tolist())
    order = sorted(range(len(labels)), key=labels.__getitem__)
    if isinstance(labels[0], str):
        text = sheet.text
        for match in _MARKED.finditer(text, text.find(sheet.rows[start])):
            if len(sheet.split(match[0][1:])) == sheet.width:
                raise sheet.error_at(
                    match.end(), "is this a comment or an edge? Remove it, or quote its label"
                )
    return _Edges(start, np.argsort(order)[indices].reshape(-1, 2), weights, [labels[k] for k in order])


def _quick_cells(sheet: Sheet, start: int, columns: list[int]) -> tuple[np.ndarray, np.ndarray] | None:
    """The ends as words, and the weights; None unless pandas finds a clean table."""
    import pandas as pd

    text = "\n".join(sheet.rows[start:])
    if " # " in text or (sheet.separator and (f" {sheet.separator}" in text or " \n" in text + "\n")):
        return None
    layout = {"sep": sheet.separator or r"\s+", "header": None, "skipinitialspace": True}
    try:
        cells = pd.read_csv(io.BytesIO(text.encode()), dtype=object, na_filter=False, **layout).to_numpy()
    except ValueError:
        return None
    if cells.shape != (len(sheet.rows) - start, sheet.width) or (cells[:, columns] == "").any():
        return None
    weights = (
        quick_numbers(cells[:, columns[2]].tolist()) if len(columns) == 3 else np.ones(len(cells), np.int64)
    )
    return None if weights is None or weights.size != len(cells) else (cells[:, columns[:2]], weights.ravel())


def _careful_cells(sheet: Sheet, start: int, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    ends, weights = [], []
    for row in range(start, len(sheet.rows)):
        cells = sheet.cells(row)
        if not max(columns) < len(cells) <= sheet.width or not all(cells[k] for k in columns):
            found = sheet.rows[row].strip()[:40]
            raise sheet.error(row, f"expected {sheet.width} cells, as in other rows, but found {found!r}")
        ends.append([cells[k] for k in columns[:2]])
        weights.append(sheet.number(row, cells[columns[2]]) if len(columns) == 3 else 1)
    return np.array(ends, object), np.array(weights)


def _without_header(sheet: Sheet, edges: _Edges, header: bool | None) -> _Edges:
    """Two words are an edge if either comes again, and otherwise may be the names of the columns."""
    start, ends = edges[:2]
    if not sheet.wordy(start) or len(ends) == 1:
        return edges
    alone = (np.bincount(ends.ravel())[ends[:MOST_TITLES]] == 1).all(axis=1).tolist()
    leading = range([*alone, False].index(False))
    skip = next((k + 1 for k in leading if named_columns(sheet.cells(start + k))), int(bool(header)))
    if skip:
        return _labelled(sheet, min(start + skip, len(sheet.rows) - 1), [0, 1])
    if leading and not (start and named_columns(sheet.cells(start - 1))):
        shown = sheet.rows[start].strip()[:40]
        raise sheet.error(start, f"is {shown!r} a header or an edge? Give --header or --no-header")
    return edges
