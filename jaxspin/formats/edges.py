"""Lists of edges, or of a model's terms: `a b [weight]`, under any labels."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from .columns import Edges, labelled, numbered
from .entries import Entries, Options
from .labels import as_labels, doubt_labels, named_columns
from .sheet import MOST_TITLES, Sheet
from .text import meant_as_number

VARTYPE = re.compile(r"#.*?vartype[:=][ \t]*(\w*)", re.IGNORECASE)
_KINDS = {"SPIN": "ising", "BINARY": "qubo"}
_NO_INDEX = re.compile(r"-[\d.]+|\d*\.\d+")


def edge_list(sheet: Sheet, options: Options) -> Entries:
    """An edge a row. SNAP lists an undirected edge in both directions, so that counts as one."""
    start, header = _skip_titles(sheet), options.header
    names = sheet.cells(start - 1) if start else []
    columns = _columns(sheet, start, names, options.graph)
    if header and len(names) < 2:
        start, header = start + 1, False
    elif header is False and len(names) == sheet.width:
        start -= 1
    if start == len(sheet.rows) or (
        header is None and sheet.rows[start:] == sheet.rows[-1:] and named_columns(sheet.cells(-1))
    ):
        raise sheet.error(-1, "no edges follow this header")
    unsure = header is not False and sheet.width == 2
    edges = numbered(sheet, _below_words(sheet, start) if unsure else start, columns) or labelled(
        sheet, start, columns
    )
    start, ends, weights, labels = _without_header(sheet, edges, header) if unsure else edges
    entries = Entries(
        len(labels), ends[:, 0], ends[:, 1], weights, lambda k, text: sheet.error(start + k, text)
    )
    numbering = start == 0 and sheet.rows[0].strip() in ("0,1", "0,1,2")  # pandas names columns so
    if numbering and header is None and len(ends) > 1 and not np.isin(ends[0], ends[1:]).any():
        raise sheet.error(0, "is this a header or an edge? Give --header or --no-header")
    entries.labels, entries.repeats = tuple(labels), "mirror"
    for row in range(start):
        shown = repr(sheet.rows[row].strip()[:40])
        if not options.header and _names_a_vertex(sheet, row, labels):
            raise sheet.error(row, f"{shown} names a vertex, but is no edge like the others")
        entries.notes.append(f"skipped {shown}")
    if len(columns) < sheet.width:
        entries.notes.append(f"read only the columns {', '.join(names[k] for k in columns)}")
    if isinstance(labels[0], str):
        doubt_labels(entries, labels)
    return entries


def coo(sheet: Sheet, options: Options) -> Entries:
    """dimod's coordinates, `i j bias`. A label with itself is a linear term, and repeats add."""
    entries = edge_list(sheet, options)
    labels = entries.labels or ()
    if wrong := [k for k, label in enumerate(labels) if _NO_INDEX.fullmatch(str(label))]:
        raise entries.error(
            entries.first_with(wrong[0]), f"{labels[wrong[0]]} is neither an index nor a name"
        )
    text, kind = sheet.text, None
    for match in VARTYPE.finditer(text):
        if match[1].upper() not in _KINDS or kind not in (None, _KINDS[match[1].upper()]):
            raise sheet.error_at(match.start(), "the vartype must be either SPIN or BINARY")
        kind = _KINDS[match[1].upper()]
    return replace(entries, kind=kind, repeats="sum")


def _columns(sheet: Sheet, start: int, names: list[str], graph: bool) -> list[int]:
    """Those of the two ends and of the weight. A third column of numbers is the weight, whatever its name."""
    columns = named_columns(names) if len(names) == sheet.width else None
    if columns is None:
        columns = list(range(sheet.width))
    elif columns == [0, 1] and sheet.width == 3:
        columns += [2] * any(map(meant_as_number, [*sheet.cells(start)[2:], *sheet.cells(-1)[2:]]))
    if len(columns) not in ((2, 3) if graph else (3,)):
        wanted = "two labels and perhaps a weight" if graph else "two labels and a weight"
        advice = ": name the columns source, target and weight" * (sheet.width > 3)
        raise sheet.error(start, f"expected {wanted}, but the width of the rows is {sheet.width}{advice}")
    return columns


def _below_words(sheet: Sheet, start: int) -> int:
    """The first row with a number. Words above numbered edges are no labels, unless one comes twice."""
    words: list[str] = []
    for row in range(start, len(sheet.rows))[:MOST_TITLES]:
        if any(map(meant_as_number, cells := sheet.cells(row))):
            return row if len(set(words)) == len(words) else start
        words += cells
    return start


def _names_a_vertex(sheet: Sheet, row: int, labels: list[Any]) -> bool:
    """Whether a row that was skipped may be a damaged edge, or the top of a matrix."""
    cells = sheet.cells(row)
    if named_columns(cells) or not sheet.wordy(row):
        return False
    known = [as_labels([cell])[0] in labels for cell in filter(None, cells[:MOST_TITLES])]
    return all(known) or (
        len(cells) <= 3 and any(known[: 1 + (len(cells) == sheet.width or bool(sheet.separator))])
    )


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


def _without_header(sheet: Sheet, edges: Edges, header: bool | None) -> Edges:
    """Two words are an edge if either comes again, and otherwise may be the names of the columns."""
    start, ends = edges[:2]
    if not sheet.wordy(start) or len(ends) == 1:
        return edges
    alone = (np.bincount(ends.ravel())[ends[:MOST_TITLES]] == 1).all(axis=1).tolist()
    leading = range([*alone, False].index(False))
    skip = next((k + 1 for k in leading if named_columns(sheet.cells(start + k))), int(bool(header)))
    if skip:
        return labelled(sheet, min(start + skip, len(sheet.rows) - 1), [0, 1])
    if leading and not (start and named_columns(sheet.cells(start - 1))):
        shown = sheet.rows[start].strip()[:40]
        raise sheet.error(start, f"is {shown!r} a header or an edge? Give --header or --no-header")
    return edges
