"""Lists of numbers."""

import re
import warnings
from decimal import Decimal
from itertools import pairwise

import numpy as np

from .._base import checks
from ..problems import Partition
from .arrays import one_array, saved_format
from .contents import Contents, Source
from .counted import rudy
from .entries import Options
from .table import Columns, Table, column_names
from .text import counts_up, with_blanks

_COMMA_IN_NUMBER = re.compile(r"[-+]?(\d[\d.]*,\d+|\d{1,3}(,\d{3})+(\.\d+)?)")
_BLANK_IN_NUMBER = re.compile(r"\d[\u00a0\u202f\u2009]\d|(?<![\d.])\d+ 0\d\d\b")
_GROUPED = re.compile(r"[-+]?\d{1,3}( \d{3}){1,4}(\.\d+)?")  # in thousands
_NO_VALUE = re.compile(r'(?im)^"?(unknown|missing|none|tbd|[-?]|#{3,}|(?<=")(?="))"?[ ,;]*$')

_Cells = tuple[dict[int, list[str]], list[str]]  # the words of each row, and notes on the rest


def read_numbers(source: Source, exact: bool = False, *, columns: Columns | None = None) -> np.ndarray:
    r"""Read a list of numbers: one a line, or separated by commas, semicolons or blanks.

    A series that pandas saved with its index gives its values.

    Args:
        source: a path, or "-" for standard input. It may be compressed, or hold one saved array.
        exact: numbers that are not all integers come as `Decimal`s, whose every digit `Partition` keeps.
        columns: the one column of a table to read, by its heading or counted from 1.

    Returns:
        The numbers in the order of the file.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("parcels.csv").write_text("name,kg\nbooks,12\nplates,7\n")
        >>> read_numbers("parcels.csv", columns="kg").tolist()
        [12, 7]
    """
    return _numbers(Contents(source), exact, columns)[0]


def read_partition(source: Source, *, columns: Columns | None = None) -> Partition:
    """The problem of the numbers that `read_numbers` reads exactly, with an `origin` that says how."""
    contents = Contents(source)
    numbers, notes = _numbers(contents, True, columns)
    problem = Partition(numbers)
    problem.origin = "; ".join([f"{contents.name}, as a list: {len(numbers):,} numbers", *notes])
    return problem


def _numbers(contents: Contents, exact: bool, columns: Columns | None) -> tuple[np.ndarray, list[str]]:
    """The numbers, and notes on what else the file holds."""
    if saved_format(contents) and not columns:
        if (array := np.atleast_1d(one_array(contents).squeeze())).ndim != 1:
            raise ValueError(f"{contents.name} holds a table of shape {array.shape}, not a list of numbers")
        with contents.naming_errors():
            return checks.number_array(array, contents.name), []
    table = Table(contents)
    rows, notes = _one_column(table, columns) or _all_cells(table)
    _refuse_lost_cells(table, columns)
    for row in range(min(rows)):
        if re.search(r"\d", table.rows[row]) and not (table.indexed or columns):
            doubt = f"{table.shown(row)} was taken as a title, and not as a number"
            warnings.warn(f"{table.name}: {doubt}", stacklevel=3)
    values = [value for row, words in rows.items() for value in table.numbers(row, words)]
    array = checks.number_array(values, table.name)
    if exact and any(isinstance(value, float) for value in values):
        array = np.array([Decimal(word) for words in rows.values() for word in words], object)
    return array, notes


def _refuse_lost_cells(table: Table, columns: Columns | None) -> None:
    """A cell without a number may pass for an empty row, a comment, or a second header."""
    named = set(column_names(columns or ())).intersection(map(str.casefold, table.header))
    for match in _NO_VALUE.finditer(table.text):
        line = table.text.count("\n", 1, match.start())
        beside_text = any(table.comments.get(k, "").strip("#") for k in (line - 1, line + 1))
        banner = "#" in match[0] and (beside_text or line < table.lines[0])
        above_header = table.start and line < table.lines[table.start - 1] and not match[1].isalpha()
        if not (banner or above_header) and match[1].casefold() not in named:
            raise table.contents.error(line, f"{match[0]!r} stands where a number should: fill or delete it")
    words = [row for row in range(table.start) if re.match(r"(?!sep=).*\w", table.rows[row])]
    if not named and (table.separator or table.width == 1):
        for row, below in pairwise(words):
            if len(table.cells(row)) == table.width:
                advice = "Delete it, or give its heading to --columns"
                raise table.error(f"is {table.shown(below)} a header, or a missing number? {advice}", below)


def _one_column(table: Table, columns: Columns | None) -> _Cells | None:
    """Each row's cell in the chosen column, or beside the index of a series."""
    series = table.indexed and len(table.header) == 2
    if not columns and not (series and (table.separator in (",", None) or counts_up(table.column(0)))):
        return None
    (column,) = table.chosen(columns, (1,)) if columns else (1,)
    rows = {row: table.cells(row) for row in table.body}
    for row, cells in rows.items():
        if not column < len(cells) <= max(table.width, len(table.header)):
            expected = f"a number in column {column + 1}" if columns else "an index and one number"
            raise table.error(f"expected {expected}, found {table.shown(row)}", row)
    return {row: [cells[column]] for row, cells in rows.items()}, table.notes(table.header, [column])


def _all_cells(table: Table) -> _Cells:
    """The words of each row, if they can only be meant as one list."""
    if table.width > 1 and (0 not in table.numeric_columns or (table.indexed and table.separator == ",")):
        raise table.error(f"this is a table of {table.width} columns: choose one with --columns")
    numbers = Table(table.contents, only_numbers=True)
    _refuse_graph(numbers)
    table.start = numbers.start
    rows = {row: with_blanks(table.rows[row].partition("#")[0]).split() for row in table.body}
    _refuse_marks(table)
    widest = max(rows, key=lambda row: len(rows[row]))
    width = len(rows[widest])
    headed = table.start and len(re.split(r"[,;\t|]", table.rows[table.start - 1].strip(" \t,;"))) == width
    firsts = [word for words in rows.values() for word in words[:1]]
    numbered = len(rows) > 2 and counts_up(firsts)
    if width > 1 and len(rows) > 1 and (headed or numbered):
        raise table.error(f"this is a table of {width} columns: choose one with --columns", widest)
    notes = numbers.notes()
    notes += [f"skipped {len(table.comments):,} comments"] * bool(table.comments)
    notes += ["skipped empty cells"] * bool(re.search(r"\d *([,;]) *\1[ ,;]*[-+.\d]", table.text))
    first, *rest = [word for words in rows.values() for word in words]
    if width == 1 and table.rows[0].rstrip() == "0" and not set(rest) <= {"0", "1", "0.0", "1.0"}:
        doubt = "0 was read as a number; if it is the header that pandas writes, delete it"
    elif rows[table.start] == [str(len(rest))] and (width > 1 or len(rest) > 4):
        doubt = f"{first} was read as a number; if it only counts the others, delete it"
    else:
        return rows, notes
    warnings.warn(str(table.error(doubt)), stacklevel=4)
    return rows, notes


def _refuse_graph(table: Table) -> None:
    """Counts `n m` above exactly m edges between vertices 1 to n are no coincidence, unless they are few."""
    edges = len(table.body) - 1
    if edges < 2 or table.cells(table.start)[1:] != [str(edges)]:
        return
    try:
        size = rudy(table, Options(graph=True, first=1)).size
    except ValueError:
        return
    if len(table.cells(-1)) == 3 or edges > size + 1:  # a list may well have two numbers to every line
        found = f"this is a graph of {size:,} vertices and {edges:,} edges, not a list of numbers"
        raise table.error(f"{found}: give it to maxcut, bisect, qubo or ising")


def _refuse_marks(table: Table) -> None:
    """A comma may be a decimal or thousands mark, and a blank may be a thousands mark."""
    rows = [table.rows[row].strip(" \t,;") for row in table.body]
    only_commas = any(row.count(",") > 1 and not _COMMA_IN_NUMBER.fullmatch(row) for row in rows)
    # Blanks separate numbers if some cell cannot be one number, or in even rows of three-digit numbers.
    parts = [part.strip() for row in rows for part in re.split(r'[,;|\t"]', row) if part.strip()]
    even = all(re.fullmatch(r"\d{3}( \d{3}){2,}", row) and len(row) == len(rows[0]) for row in rows)
    grouped = len(parts) > 1 and all(_GROUPED.fullmatch(part) for part in parts if " " in part)
    grouped &= bool(table.start) or not even
    for index, row in enumerate(rows, table.start):
        cells = re.findall(r'"([^"]*)"', row) or re.split(r",?[;\t ]+", row)
        a_list = len(cells) == 1 and '"' not in row and (len(rows) == 1 or only_commas)
        doubtful = next((cell for cell in cells if _COMMA_IN_NUMBER.fullmatch(cell) and not a_list), None)
        if doubtful or _BLANK_IN_NUMBER.search(row) or (grouped and _GROUPED.search(row)):
            advice = "write decimals with a point and no thousands marks, one number a line"
            raise table.error(f"{(doubtful or row)[:40]!r} could be one number or several: {advice}", index)
