"""Cities: a table of coordinates, a matrix of distances, or a TSPLIB file."""

import re
import warnings
from collections import Counter
from typing import Any

import numpy as np

from .._base import checks
from ..tsp.instance import CITY_LIMIT, Tsp, is_matrix
from .contents import Contents, Source
from .sheet import Sheet
from .text import counts_up, meant_as_number, quick_numbers
from .triangles import triangle
from .tsplib import is_tsplib, tsplib_parts

_EARTH_RADIUS = 6371.0088  # km, the mean
_COLUMNS = {
    "x": r"x(.?coord\w*)?",
    "y": r"y(.?coord\w*)?",
    "z": r"z(.?coord\w*)?",
    "latitude": r"(\w+[ _])?lat(itude)?",
    "longitude": r"(\w+[ _])?(lon(g|gitude)?|lng)",
    "id": r"(city|town|place|node|stop)?[ _]?(id|name|label|no\.?|number)?|index",
}


def read_cities(source: Source, metric: str | None = None) -> Tsp:
    """The instance in a TSPLIB file, or in a table of coordinates or of distances.

    A table may have a header, and a column of names or numbers that become the ids. Otherwise cities are
    counted from 1. Columns headed latitude and longitude give great-circle distances in km.
    """
    contents = Contents(source)
    parts = tsplib_parts(contents) if is_tsplib(contents) else _sheet_parts(Sheet(contents))
    how = "TSPLIB" if is_tsplib(contents) else "a table"
    if metric is not None:
        metric = checks.choice(metric, "metric", ("euclidean", "geographic"))
        if how == "TSPLIB" or "coordinates" not in parts:
            raise ValueError(f"{contents.name} gives its own distances: leave out --metric")
        if metric == "euclidean":
            parts.pop("distances", None)
        elif "distances" not in parts:
            parts |= _on_earth(parts["coordinates"][:, :2], _Table(Sheet(contents)))
    try:
        return Tsp(**parts, origin=f"{contents.name}, as {how}")
    except ValueError as error:
        raise ValueError(f"{contents.name}: {error}") from None


def _sheet_parts(sheet: Sheet) -> dict[str, Any]:
    """The keywords of `Tsp`. What is no full table may be one triangle of a matrix."""
    try:
        table = _Table(sheet)
        # The short rows of a small triangle pass for titles, and leave a single city.
        if len(table.rows) > 1 or len(sheet.rows) < 3 or (found := triangle(sheet)) is None:
            return table.parts()
    except ValueError:
        if (found := triangle(sheet)) is None:
            raise
    distances, names = found
    return {"distances": distances, "ids": _as_ids(names) or range(1, len(distances) + 1)}


class _Table:
    """A header, which may be empty, and a row of cells for each city."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, count = sheet, len(sheet.rows)
        self.first = next((row for row in range(count) if self._holds_data(row)), count)
        if self.first == count:
            raise sheet.error(0, f"expected coordinates or distances, found {sheet.rows[0][:40]!r}")
        if count - self.first > CITY_LIMIT + 1:  # the first may yet prove to be a header
            raise sheet.error(count - 1, f"there are more rows than the limit of {CITY_LIMIT:,} cities")
        self.rows = [sheet.cells(row) for row in range(self.first, count)]
        self.header = sheet.cells(self.first - 1) if self.first else []
        if self._numbers_head_it():
            self.header, self.first = self.rows.pop(0), self.first + 1
        self.width = Counter(map(len, self.rows)).most_common(1)[0][0]
        if self.width == len(self.header) + 1:  # R leaves the row names unheaded
            self.header.insert(0, "")
        for row, text in enumerate(sheet.rows[self.first :]):
            if text.count('"') % 2:
                raise self.error(row, "a quotation mark is left open: keep each city on one line")
        for comment in re.finditer(r"(?m)^#\w.*", sheet.text) if self._wordy_column() == 0 else ():
            if len(cells := sheet.split(comment[0])) == self.width and all(map(meant_as_number, cells[1:])):
                raise sheet.error_at(
                    comment.start(), "is this a city or a comment? Put a name with # in quotes"
                )
        if self.rows[-1][0].lower() in ("total", "sum", "mean", "average"):
            raise self.error(len(self.rows) - 1, f"{self.rows[-1][0]!r} is no city: remove this row")

    def _holds_data(self, row: int) -> bool:
        """Unlike a title, a header or a count of the cities. A damaged row must not pass for those."""
        cells, numeric = self.sheet.cells(row), self._numeric(row)
        left = len(self.sheet.rows) - row - 1
        if len(cells) == 1:
            return any(numeric) and not (left and cells[0] in (str(left), str(left - 1)))
        if self.sheet.separator is None and len(cells) != self.sheet.width and not numeric[0]:
            return sum(numeric) >= 2 and numeric[-1]
        return sum(numeric) >= 2 or (any(numeric) and (not left or any(self._numeric(row + 1))))

    def _numeric(self, row: int) -> list[bool]:
        return [len(cell.split()) == 1 and meant_as_number(cell) for cell in self.sheet.cells(row)]

    def _numbers_head_it(self) -> bool:
        """Whether the first row numbers the columns, as pandas and spreadsheets do."""
        top, rest = self.rows[0], self.rows[1:]
        if not rest or meant_as_number(top[0]):
            return len(top) == len(rest) > 3 and counts_up(top)
        if not top[0] and counts_up(top[1:]):
            return True
        return top[1:] == [row[0] for row in rest] and not self._has_diagonal(0)

    def _has_diagonal(self, offset: int) -> bool:
        """Whether the rows are square after `offset` columns, with one mark all along the diagonal."""
        marks = {"".join(row[k + offset : k + offset + 1]) for k, row in enumerate(self.rows)}
        return len(marks) == 1 and max(map(len, self.rows)) == len(self.rows) + offset

    def parts(self) -> dict[str, Any]:
        """The keywords of `Tsp`."""
        wordy = self._wordy_column()
        names = self._column(wordy or 0)
        if 2 * len(set(names) & set(self.header)) > len(names) > 3 * (wordy is None):
            return self._labelled_matrix(names, wordy or 0)
        named = self._named_columns()
        for axes in ("latitude", "longitude"), ("x", "y", "z"), ("x", "y"):
            if all(axis in named for axis in axes):
                columns = [named[axis] for axis in axes]
                self._require_width(max(columns) + 1, max(len(self.header), self.width))
                points, ids = self._numbers(columns), self._ids(named.get("id", wordy))
                return (_on_earth(points, self) if axes[0] == "latitude" else {"coordinates": points}) | ids

        if len(self.rows) > 3:
            self._clear_diagonal()
        self._require_width(self.width, self.width)
        label = self._numbering_column() if wordy is None else wordy
        columns = [k for k in range(self.width) if k != label and any(row[k] for row in self.rows)]
        table = self._numbers(columns)
        if is_matrix(table):
            names = [name for name in self.header if name]
            if label is None and len(names) == len(table):
                return {"distances": table, "ids": _as_ids(names)}
            return {"distances": table} | self._ids(label)
        headings = [self.header[k] for k in columns] if len(self.header) == self.width else []
        if len(headings) == 3 and not any(map(meant_as_number, headings)):
            raise self.error(
                -1, f"which of {', '.join(headings):.60} are coordinates? Head them x, y and perhaps z"
            )
        if not self.header and self.sheet.rows[self.first].strip() == "0,1":
            warnings.warn(
                f"{self.sheet.name}: the first line, 0,1, was read as a city; delete it if it is a header",
                stacklevel=3,
            )
        if len(columns) not in (2, 3):
            shape = f"{len(self.rows):,} rows of {len(columns):,} numbers"
            raise self.error(
                0, f"{shape} are neither coordinates nor a square matrix: head the columns x and y"
            )
        return {"coordinates": table} | self._ids(label)

    def _labelled_matrix(self, names: list[str], label: int) -> dict[str, Any]:
        """Rows and columns are matched by name, whatever their order."""
        for index, name in enumerate(names):
            if name not in self.header:
                raise self.error(index, f"the matrix has no column for {name[:40]!r}")
        in_order = self.header[1 : len(names) + 1] == names  # which lets a name recur
        columns = [k if in_order else self.header.index(name) for k, name in enumerate(names, 1)]
        for row, column in zip(self.rows, columns, strict=True):
            if len(row) >= column:
                row[column : column + 1] = ["0"]
        self._require_width(max(columns) + 1, len(self.header))
        for column in set(range(len(self.header))) - {label, *columns}:
            if any(map(meant_as_number, self._column(column))):
                raise self.error(-1, f"the matrix has no row for {self.header[column][:40]!r}")
        return {"distances": self._numbers(columns), "ids": _as_ids(names)}

    def error(self, row: int, message: str) -> ValueError:
        return self.sheet.error(self.first + row, message)

    def _column(self, column: int) -> list[str]:
        return ["".join(row[column : column + 1]) for row in self.rows]

    def _named_columns(self) -> dict[str, int]:
        """The column under each known heading. A unit in brackets is ignored."""
        headings = [re.sub(r"\s*[(\[].*", "", cell).lower() for cell in self.header]
        found: dict[str, int] = {}
        for name, pattern in _COLUMNS.items():
            for column, heading in enumerate(headings):
                if heading and re.fullmatch(pattern, heading):
                    found.setdefault(name, column)
        return found

    def _clear_diagonal(self) -> None:
        """People write a blank, a dash or infinity where a city meets itself."""
        for offset in filter(self._has_diagonal, (0, 1)):
            for column, row in enumerate(self.rows, offset):
                row[column : column + 1] = ["0"]

    def _require_width(self, least: int, most: int) -> None:
        for index, row in enumerate(self.rows):
            if not least <= len(row) <= most:
                raise self.error(index, f"rows of unequal length: expected {most} values, found {len(row)}")

    def _wordy_column(self) -> int | None:
        """The first or last column, if it holds mostly names."""
        for column in 0, self.width - 1:
            cells = self._column(column)
            if 2 * sum(bool(cell) and not meant_as_number(cell) for cell in cells) > len(self.rows):
                return column
        return None

    def _numbering_column(self) -> int | None:
        """The first column, if it numbers the rows."""
        firsts, count = [row[0] for row in self.rows], len(self.rows)
        if self.width < 3 or self._has_diagonal(0):
            return None
        if self.width == count + 1 > 4 or self._named_columns().get("id") == 0:
            return 0 if len(set(firsts)) == count and all(map(str.isdecimal, firsts)) else None
        if counts_up(firsts):
            return 0
        if self.width == 3 and len(set(firsts)) == count and all(map(str.isdecimal, firsts)):
            raise self.error(0, "the first column could hold ids or x: add the header id,x,y or x,y,z")
        return None

    def _numbers(self, columns: list[int]) -> np.ndarray:
        cells = [[row[column] for column in columns] for row in self.rows]
        table = quick_numbers(["\0".join(row) or "?" for row in cells], "\0")
        if table is None:
            table = np.array(
                [[self.sheet.number(self.first + k, cell) for cell in row] for k, row in enumerate(cells)]
            )
        return table

    def _ids(self, column: int | None) -> dict[str, Any]:
        """A city without a name is known by its row."""
        names = [""] * len(self.rows) if column is None else self._column(column)
        return {"ids": _as_ids([name or str(k) for k, name in enumerate(names, 1)])}


def _as_ids(names: list[str]) -> list[Any]:
    """Numbers stay numbers. A name that recurs is told apart by its count: Paris, Paris (2)."""
    seen: Counter[str] = Counter()
    ids = []
    for name in names:
        seen[name] += 1
        ids.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return list(map(int, ids)) if all(re.fullmatch(r"0|[1-9]\d{0,14}", name) for name in ids) else ids


def _on_earth(degrees: np.ndarray, table: _Table) -> dict[str, Any]:
    """Great-circle distances, by the haversine formula."""
    if (wrong := np.flatnonzero(np.abs(degrees[:, 0]) > 90)).size:
        raise table.error(wrong[0], f"the latitude {degrees[wrong[0], 0]} is not within ±90")
    latitude, longitude = np.radians(degrees).T[:, :, None]
    north, east = np.sin((latitude - latitude.T) / 2) ** 2, np.sin((longitude - longitude.T) / 2) ** 2
    haversine = np.minimum(north + np.cos(latitude) * np.cos(latitude.T) * east, 1)
    return {"distances": 2 * _EARTH_RADIUS * np.arcsin(np.sqrt(haversine)), "coordinates": degrees[:, ::-1]}
