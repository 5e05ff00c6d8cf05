"""Cities: a table of coordinates, a matrix of distances, or a TSPLIB file."""

import re
import warnings
from collections import Counter
from collections.abc import Hashable
from copy import copy

import numpy as np

from .._base import checks
from ..tsp.instance import CITY_LIMIT, Tsp, is_matrix
from .arrays import one_array, saved_format
from .contents import Contents, Source
from .labels import as_labels
from .table import Columns, Table
from .text import counts_up, meant_as_number, quick_numbers
from .triangles import triangle
from .tsplib import Cities, is_tsplib, tsplib_cities

METRICS = ("euclidean", "geographic")
_EARTH_RADIUS = 6371.0088  # km, the mean
_HEADINGS = {  # for headings as `_plain` writes them
    "latitude": r"(.* )?(lat|\w*latitude?)( .*)?",
    "longitude": r"(.* )?(lon|lng|long(?= deg| dd|$)|\w*longitude?)( .*)?",
    **{axis: rf"((coord|pos)\w* )?{axis}( ?(coord|pos)\w*| (k?m|mi|ft|px))?" for axis in "xyz"},
    "id": r"(city|town|place|node|stop)? ?(id|name|label|no|number)?|index",
}


def read_cities(source: Source, metric: str | None = None, *, columns: Columns | None = None) -> Tsp:
    r"""Read a TSPLIB file, or a table of coordinates or of distances.

    A table may have a header, and a column of names or numbers that become the ids. Otherwise cities are
    counted from 1.

    Args:
        source: a path, or "-" for standard input. It may be compressed, or hold one saved array.
        metric: "geographic" takes coordinates for degrees, latitude first unless they are headed x and y,
            and gives great circles in km. "euclidean" gives straight lines. By default the headings decide.
        columns: those of the coordinates, by heading or counted from 1.

    Returns:
        The instance. Its `origin` says how the file was read.

    >>> path = getfixture("tmp_path") / "cities.csv"
    >>> _ = path.write_text("city,Lat.,Long.\nOslo,59.91,10.75\nBergen,60.39,5.32\n")
    >>> round(read_cities(path).length(["Oslo", "Bergen"]))
    610
    """
    metric = None if metric is None else checks.choice(metric, "metric", METRICS)
    contents = Contents(source)
    if saved_format(contents):
        array = np.atleast_2d(one_array(contents))
        part = "distances" if array.ndim == 2 and is_matrix(array) else "coordinates"
        cities = Cities(f"an array of {part}", range(1, len(array) + 1))
        setattr(cities, part, array)
    else:
        cities = tsplib_cities(contents) if is_tsplib(contents) else _table_cities(Table(contents), columns)
    if (metric and cities.distances is not None) or (columns and cities.layout != "coordinates"):
        raise ValueError(
            f"{contents.name} is {cities.layout}: leave out --{'columns' if columns else 'metric'}"
        )
    try:
        if cities.distances is None:
            _apply_metric(cities, metric or ("geographic" if cities.axes == "degrees" else "euclidean"))
        origin = "; ".join([f"{contents.name}, as {cities.layout}", *cities.notes])
        return Tsp(coordinates=cities.coordinates, distances=cities.distances, ids=cities.ids, origin=origin)
    except (ValueError, TypeError) as error:
        raise ValueError(str(error) if contents.name in str(error) else f"{contents.name}: {error}") from None


def _apply_metric(cities: Cities, metric: str) -> None:
    """Great-circle distances come from the haversine formula. Straight lines are left to `Tsp`."""
    points = checks.number_array(cities.coordinates, "coordinates")
    if metric == "euclidean" or points.shape[1:] not in ((2,), (3,)):
        cities.notes.insert(0, "straight-line distances")
        return
    degrees = points[:, 1::-1] if cities.axes == "xy" else points[:, :2]
    if (wrong := np.argwhere(np.abs(degrees) > (90, 360))).size:
        row, axis = wrong[0]
        fault = f"the {('latitude', 'longitude')[axis]} {degrees[row, axis]} is not within ±{(90, 360)[axis]}"
        raise cities.error(row, f"{fault}: see --columns and --metric")
    latitude, longitude = np.radians(degrees).T[:, :, None]
    north = np.sin((latitude - latitude.T) / 2) ** 2
    east = np.sin((longitude - longitude.T) / 2) ** 2
    haversine = np.minimum(north + np.cos(latitude) * np.cos(latitude.T) * east, 1)
    cities.distances = 2 * _EARTH_RADIUS * np.arcsin(np.sqrt(haversine))
    cities.coordinates = degrees[:, ::-1]
    cities.notes[:0] = [
        "great-circle distances in km",
        *["left out the third coordinate"] * (points.shape[1] - 2),
    ]


def _table_cities(table: Table, columns: Columns | None) -> Cities:
    """What is no full table may be one triangle of a matrix."""
    if len(table.body) > CITY_LIMIT + 2:  # a count and a header may yet be among them
        raise table.error(-1, f"there are more rows than the limit of {CITY_LIMIT:,} cities")
    for row in table.body:
        if table.rows[row].count('"') % 2:
            raise table.error(row, "a quotation mark is left open: keep each city on one line")
    try:
        cities = _Rows(copy(table)).cities(columns)
        # The short rows of a small triangle pass for titles, and leave a single city.
        if len(cities.ids) > 1 or len(table.rows) < 3 or (found := triangle(table)) is None:
            return cities
    except ValueError:
        if columns or (found := triangle(table)) is None:
            raise
    distances, names = found
    ids = _as_ids(names or [""] * len(distances))
    return Cities("one triangle of a matrix of distances", ids, distances, notes=table.notes())


class _Rows:
    """A table with a row of cells for each city."""

    def __init__(self, table: Table) -> None:
        self.table = table
        table.skip_size_line()
        self.rows = [table.cells(row) for row in table.body]
        if not any(meant_as_number(cell) for cells in self.rows for cell in cells):
            raise table.error(0, f"expected coordinates or distances, found {table.shown(0)}")
        if self._numbers_head_it():
            table.start += 1
            del self.rows[0]
        self.width = table.width = Counter(map(len, self.rows)).most_common(1)[0][0]
        self.header = next((cells for cells in table.headings() if _axes(cells)), table.header)
        if self.width == len(self.header) + 1:  # R leaves the row names unheaded
            self.header = ["", *self.header]
        self.notes = table.refuse_rows_as_comments("a city or a comment")
        self.wordy = [k for k in range(self.width) if self._holds_names(k)]
        if self.rows[-1][0].lower() in ("total", "sum", "mean", "average"):
            raise self.error(len(self.rows) - 1, f"{self.rows[-1][0]!r} is no city: remove this row")
        if self.header != table.header and len(table.header) == 1 and self.header in table.headings()[1:-1]:
            raise self.error(-1, f"{table.shown(table.start - 1)} has no coordinates")

    def cities(self, chosen: Columns | None) -> Cities:
        """The distances or the coordinates."""
        label = next(iter(self.wordy), 0)
        names = self._column(label)
        if not chosen and 2 * len(set(names) & set(self.header)) > len(names) > 3 * (not self.wordy):
            return self._labelled_matrix(names, label)
        if chosen or _axes(self.header):
            return self._headed_coordinates(self.table.chosen(chosen, (2, 3)) if chosen else None)
        if len(self.rows) > 3:
            for offset in filter(self._has_diagonal, (0, 1)):  # a blank, a dash or infinity may stand there
                for column, row in enumerate(self.rows, offset):
                    row[column : column + 1] = ["0"]
        self._require_width(self.width, self.width)
        labels = self.wordy or self._numbering_column()
        labels = [0, *labels] if self.table.indexed and 0 not in labels else labels
        columns = [k for k in range(self.width) if k not in labels and any(self._column(k))]
        values = self._numbers(columns, infinite=len(columns) == len(self.rows))
        ids = self._ids(self.wordy[:1] or labels)
        if is_matrix(values) or (np.isinf(values).any() and len(set(values.diagonal())) == 1):
            above = list(filter(None, self.header))
            return self._matrix(values, _as_ids(above) if not labels and len(above) == len(values) else ids)
        headings = [self.header[k] for k in columns] if len(self.header) == self.width else []
        unsure = len(headings) == 3 and not any(map(meant_as_number, headings))
        if unsure or any(re.fullmatch(_HEADINGS["latitude"], _plain(name)) for name in headings):
            raise self.error(-1, f"which of {', '.join(headings):.60} are coordinates? Give --columns")
        if not self.header and self.table.rows[self.table.start].strip() == "0,1":
            doubt = "the first line, 0,1, was read as a city; delete it if it is a header"
            warnings.warn(f"{self.table.name}: {doubt}", stacklevel=4)
        if len(columns) not in (2, 3):
            shape = f"{len(self.rows):,} rows of {len(columns):,} numbers"
            raise self.error(0, f"{shape} are neither coordinates nor a square matrix: give --columns")
        notes = self.notes + self.table.notes(self.header, [*columns, *(self.wordy[:1] or labels)])
        return Cities("coordinates", ids, None, values, notes, error=self.error)

    def _headed_coordinates(self, chosen: list[int] | None) -> Cities:
        """The coordinates in the chosen columns, or under the usual headings. Other columns are noted."""
        found = _axes(self.header)
        if not chosen and (rivals := [k for columns in found.values() if len(columns) > 1 for k in columns]):
            names = ", ".join(self.header[k] for k in rivals)
            raise self.error(-1, f"which of {names:.80} are the coordinates? Give --columns")
        columns = chosen or [columns[0] for columns in found.values()]
        plain = [_plain("".join(self.header[k : k + 1])) for k in columns[:2]]
        kinds = [
            next((axis for axis in _HEADINGS if re.fullmatch(_HEADINGS[axis], name)), "") for name in plain
        ]
        if kinds in (["longitude", "latitude"], ["y", "x"]):
            columns[:2] = columns[1::-1]
        axes = {"latitude longitude": "degrees", "x y": "xy"}.get(" ".join(sorted(kinds)), "")
        self._require_width(max(columns) + 1, max(len(self.header), self.width))
        self._check_units(columns, axes)
        named = [
            k for k, name in enumerate(self.header) if name and re.fullmatch(_HEADINGS["id"], _plain(name))
        ]
        label = [k for k in [*named, *self.wordy] if k not in columns][:1]
        notes = self.notes + self.table.notes(self.header, columns + label)
        return Cities("coordinates", self._ids(label), None, self._numbers(columns), notes, axes, self.error)

    def _check_units(self, columns: list[int], axes: str) -> None:
        """Refuse units and hemispheres that would change the coordinates."""
        above = [" ".join("".join(cells[k : k + 1]) for cells in self.table.headings()) for k in columns]
        if axes == "degrees" and re.search(r"(?<![a-z])rad(ians?)?\b", " ".join(above), re.IGNORECASE):
            raise self.error(-1, "these coordinates are in radians: write them in degrees")
        if len({*re.findall(r"(?<![a-z])(?:[kcm]?m|mi|ft)\b", " ".join(above))}) > 1:
            raise self.error(-1, "these coordinates have different units: write them in one")
        for column in self.wordy if axes == "degrees" else ():
            if (sides := set(map(str.upper, self._column(column)))) in ({"N", "S"}, {"E", "W"}):
                raise self.error(
                    0, f"a column holds {' and '.join(sorted(sides))}: write S and W as minus signs"
                )

    def _labelled_matrix(self, names: list[str], label: int) -> Cities:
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
        return self._matrix(self._numbers(columns, infinite=True), _as_ids(names))

    def _matrix(self, distances: np.ndarray, ids: list[Hashable]) -> Cities:
        above = np.triu_indices(len(distances), 1)
        if len(distances) > 2 and (np.isinf(distances[above]).all() or np.isinf(distances.T[above]).all()):
            raise self.error(0, "no tour exists, since one half of the matrix is infinite")  # or a triangle
        return Cities("a matrix of distances", ids, distances, notes=self.notes + self.table.notes())

    def _numbers_head_it(self) -> bool:
        """Whether the first row labels the columns with numbers."""
        top, *rest = self.rows
        if not rest or meant_as_number(top[0]):
            return len(top) == len(rest) > 3 and counts_up(top)
        return top[1:] == [row[0] for row in rest] and not self._has_diagonal(0)

    def _has_diagonal(self, offset: int) -> bool:
        """Whether the rows are square after `offset` columns, with one mark all along the diagonal."""
        marks = {"".join(row[k + offset : k + offset + 1]) for k, row in enumerate(self.rows)}
        return len(marks) == 1 and max(map(len, self.rows)) == len(self.rows) + offset

    def _numbering_column(self) -> list[int]:
        """The first column, if it numbers the rows."""
        firsts = self._column(0)
        distinct = len(set(firsts)) == len(firsts) and all(map(str.isdecimal, firsts))
        if self.width < 3 or self._has_diagonal(0):
            return []
        if self.width == len(firsts) + 1 > 4 or re.fullmatch(_HEADINGS["id"], _plain([*self.header, "?"][0])):
            return [0] * distinct
        if distinct and self.width == 3 and not counts_up(firsts):
            raise self.error(0, "the first column could hold ids or x: add the header id,x,y or x,y,z")
        return [0] * counts_up(firsts)

    def _holds_names(self, column: int) -> bool:
        names = [
            cell for cell in self._column(column) if re.search(r"\w", cell) and not meant_as_number(cell)
        ]
        return 2 * len(names) > len(self.rows)

    def error(self, row: int, message: str) -> ValueError:
        """An error that points at a city's line; at the header for -1."""
        return self.table.error(max(self.table.start + row, 0), message)

    def _column(self, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self.rows]

    def _require_width(self, least: int, most: int) -> None:
        for index, row in enumerate(self.rows):
            if not least <= len(row) <= most:
                raise self.error(index, f"rows of unequal length: expected {most} values, found {len(row)}")

    def _numbers(self, columns: list[int], infinite: bool = False) -> np.ndarray:
        cells = [[row[column] for column in columns] for row in self.rows]
        values = quick_numbers(["\0".join(row) or "?" for row in cells], "\0")
        careful = (
            self.table.numbers(row, words, infinite) for row, words in enumerate(cells, self.table.start)
        )
        return np.array(list(careful)) if values is None else values

    def _ids(self, columns: list[int]) -> list[Hashable]:
        return _as_ids(self._column(columns[0]) if columns else [""] * len(self.rows))


def _plain(heading: str) -> str:
    """In small letters with blanks between the words, and without what stands in brackets."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\S)\s*[(\[].*", " ", heading)
    return " ".join(re.findall(r"[^\W\d_]+", words)).lower() or heading


def _axes(headings: list[str]) -> dict[str, list[int]]:
    """The columns headed latitude and longitude, or else x, y and perhaps z."""
    plain = list(map(_plain, headings))
    for axes in ("latitude", "longitude"), ("x", "y", "z"), ("x", "y"):
        found = {
            axis: [k for k, name in enumerate(plain) if re.fullmatch(_HEADINGS[axis], name)] for axis in axes
        }
        if all(found.values()) and found[axes[0]] != found[axes[1]]:
            return found
    return {}


def _as_ids(names: list[str]) -> list[Hashable]:
    """A city without a name is known by its row, and a name that recurs by its count: Paris, Paris (2)."""
    seen: Counter[str] = Counter()
    ids = []
    for row, name in enumerate(names, 1):
        seen[name] += 1
        ids.append(str(row) if not name else name if seen[name] == 1 else f"{name} ({seen[name]})")
    return list(as_labels(ids))
