"""Lists of numbers."""

import re
import warnings
from decimal import Decimal

import numpy as np

from .._base import checks
from .counted import rudy
from .entries import Options
from .text import Source, TextFile, counts_up

_COMMA_IN_NUMBER = re.compile(r"[-+]?(\d[\d.]*,\d+|\d{1,3}(,\d{3})+(\.\d+)?)")
_SERIES_HEADER = re.compile(
    r"([,;\t]) *(0(\.0*)?([eE]\+?0+)?|[^\W\d][^,;\t]*)[,;\s]*"
)  # the index has no heading
_SPACE_IN_NUMBER = re.compile(r"\d[\u00a0\u202f]\d|(?<![\d.])\d+ 0\d\d\b")


def read_numbers(source: Source, exact: bool = False) -> np.ndarray:
    """The numbers in a text file, in order: one a line, or separated by commas, semicolons or blanks.

    A series that pandas saved with its index gives its values.
    With `exact`, numbers that are not all integers come as `Decimal`s, whose every digit `Partition` keeps.
    """
    file = TextFile(source)
    if (series := _without_index(file)) is not None:
        file.rows = series
    else:
        _refuse_graph(file)
        _refuse_ambiguity(file)
    for title in file.titles:
        if re.search(r"\d", title):
            warnings.warn(
                f"{file.name}: {title.strip()[:40]!r} was taken as a title, and not as a number", stacklevel=2
            )
    values = [value for row in range(len(file.rows)) for value in file.numbers(row)]
    if series is None and _may_be_headed_0(file, values):
        doubt = "0 was read as a number; if it is the header that pandas writes, delete it"
        warnings.warn(str(file.error(0, doubt)), stacklevel=2)
    array = checks.number_array(values, file.name)
    if exact and any(isinstance(value, float) for value in values):
        return np.array([Decimal(word) for row in file.rows for word in row.split()], object)
    return array


def _without_index(file: TextFile) -> list[str] | None:
    """If the file is a series with its index, each row's value. The header's row is left empty."""
    rows = [row.replace('"', "") for row in file.original_rows()]
    start = int(bool(_SERIES_HEADER.fullmatch(rows[0])))  # a header of 0 is a row, and a name is a title
    heading = rows[0] if start else "".join(file.titles[-1:]).replace('"', "")
    if not (header := _SERIES_HEADER.fullmatch(heading)) or len(rows) == start:
        return None
    index, separators, values = zip(*(row.partition(header[1]) for row in rows[start:]), strict=True)
    if not (all(index) and all(separators) and max(len(row.split()) for row in file.rows[:3]) == 2):
        return None
    if header[1] != "," and index != tuple(map(str, range(len(index)))):  # it may be an indented title
        return None
    cells = [value.rstrip(",; \t") for value in values]
    for row, cell in enumerate(cells, start):
        if len(cell.split()) != 1:
            raise file.error(row, f"expected an index and one number, found {rows[row][:40]!r}")
    return [""] * start + [cell.replace("\u2212", "-") for cell in cells]


def _may_be_headed_0(file: TextFile, values: list[int | float]) -> bool:
    """Whether a column begins with a bare 0, as an unnamed series does. So do many states of 0 and 1."""
    column = len(values) == len(file.rows) and not file.titles
    return column and file.rows[0].rstrip() == "0" and not set(values) <= {0, 1}


def _refuse_graph(file: TextFile) -> None:
    """Counts `n m` above exactly m edges between vertices 1 to n are no coincidence, unless they are few."""
    edges = len(file.rows) - 1
    if edges < 2 or file.rows[0].split()[1:] != [str(edges)]:
        return
    try:
        size = rudy(file, Options(graph=True)).size
    except ValueError:
        return
    if len(file.rows[1].split()) == 3 or edges > size + 1:  # a list may well have two numbers to every line
        counts = f"{size:,} vertices and {edges:,} edges"
        advice = "give it to maxcut, bisect, qubo or ising"
        raise file.error(0, f"this is a graph of {counts}, not a list of numbers: {advice}")


def _refuse_ambiguity(file: TextFile) -> None:
    """A comma may be a decimal or thousands mark, and a table's columns may not all be meant."""
    originals = file.original_rows()
    rows = [row.strip(" \t,;") for row in originals]
    widest = max(range(len(rows)), key=lambda row: len(file.rows[row].split()))
    width = len(file.rows[widest].split())
    only_commas = any(row.count(",") > 1 and not _COMMA_IN_NUMBER.fullmatch(row) for row in rows)
    for index, row in enumerate(rows):
        cells = re.findall(r'"([^"]*)"', row) or re.split(r",?[;\t ]+", row)
        a_list = len(cells) == 1 and '"' not in row and (len(rows) == 1 or only_commas)
        doubtful = next((cell for cell in cells if _COMMA_IN_NUMBER.fullmatch(cell) and not a_list), None)
        if doubtful or _SPACE_IN_NUMBER.search(row):
            advice = "write decimals with a point and no thousands marks, one number a line"
            raise file.error(index, f"{(doubtful or row)[:40]!r} could be one number or several: {advice}")
    headed = any(len(re.split(r"[,;\t]", title.strip(" \t,;"))) == width for title in file.titles[-1:])
    firsts = [row.split()[0] for row in file.rows]
    corner = originals[0].startswith(",")  # pandas numbers the columns, and the rows below them
    numbered = len(rows) > 2 and (counts_up(firsts) or (corner and counts_up(firsts[1:])))
    if width > 1 and len(rows) > 1 and (headed or numbered):
        raise file.error(widest, f"this is a table of {width} columns: keep only the column of numbers")
