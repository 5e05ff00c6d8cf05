"""Cities: a table of coordinates, a matrix of distances, or a TSPLIB file."""

import re
import warnings
from collections import Counter
from collections.abc import Hashable
from copy import copy

import numpy as np

from .._base import checks
from ..tsp.instance import CITY_LIMIT, Tsp, is_matrix
from ..tsp.metrics import great_circles
from .arrays import one_array, saved_format
from .contents import Contents, Source
from .headings import city_kind, named_axes
from .matrices import distance_matrix, is_name
from .table import Columns, Table
from .text import as_labels, counts_up
from .tsplib import is_tsplib, tsplib_cities


def read_cities(source: Source, metric: str | None = None, *, columns: Columns | None = None) -> Tsp:
    r"""Read a TSPLIB file, or a table of coordinates or of distances.

    Args:
        source: a path, or "-" for standard input. It may be compressed, or hold one saved array.
        metric: "geographic" takes coordinates for degrees, latitude first unless they are headed x and y,
            and gives great circles in km. "euclidean" gives straight lines. By default the headings decide.
        columns: those of the coordinates, by heading or counted from 1.

    Returns:
        The instance, with the file's ids, or else counted from 1. Its `origin` says how the file was read.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("cities.csv").write_text("city,Lat.,Long.\nOslo,59.91,10.75\nBergen,60.39,5.32\n")
        >>> round(read_cities("cities.csv").length(["Oslo", "Bergen"]))
        610
    """
    metric = None if metric is None else checks.choice(metric, "metric", ("euclidean", "geographic"))
    contents = Contents(source)
    with contents.naming_errors():
        if saved_format(contents):
            array = np.atleast_2d(one_array(contents))
            ids = list[Hashable](range(1, len(array) + 1))
            if not is_matrix(array) and not columns:
                return _located(contents, array, ids, metric, [])
            tsp = Tsp(array, ids=ids, origin=f"{contents.name}, as an array")
        elif is_tsplib(contents):
            tsp = tsplib_cities(contents)
        else:
            table = Table(contents)
            table.doubt = "a city or a comment"
            if len(table.body) > CITY_LIMIT + 2:  # a count and a header may yet be among them
                raise table.error(f"there are more rows than the limit of {CITY_LIMIT:,} cities", -1)
            table.require_closed_quotes()
            headed = columns or any(map(named_axes, table.headings()))
            if headed or (found := distance_matrix(matrix := copy(table))) is None:
                return _table_of_coordinates(table, metric, columns)
            distances, names = found
            notes = matrix.notes(size=len(distances))
            origin = "; ".join([f"{contents.name}, as a matrix of distances", *notes])
            tsp = Tsp(distances=distances, ids=_as_ids(names or [""] * len(distances)), origin=origin)
    if metric or columns:
        raise ValueError(f"{tsp.origin}: leave out --metric and --columns, which are for coordinates")
    return tsp


def _located(
    contents: Contents, points: np.ndarray, ids: list[Hashable], metric: str | None, notes: list[str]
) -> Tsp:
    """Cities at these points. On the globe, latitude comes first."""
    distances = None
    how = "straight-line distances"
    if metric == "geographic":
        how = "great-circle distances in km" + ", without the third coordinate" * (points.shape[1] > 2)
        distances = great_circles(points[:, :2])
        points = points[:, 1::-1]
    origin = "; ".join([f"{contents.name}, as coordinates", how, *notes])
    return Tsp(distances=distances, coordinates=points, ids=ids, origin=origin)


def _table_of_coordinates(table: Table, metric: str | None, chosen: Columns | None) -> Tsp:
    """The coordinates are in the chosen columns, under the usual headings, or all the numbers there are."""
    table.skip_size_line()
    header = next(filter(named_axes, table.headings()), table.header)
    if len(table.header) == 1 and header in table.headings()[1 : table.start]:
        raise table.error(f"{table.shown(table.start - 1)} has no coordinates", table.start - 1)
    header = [""] * (len(header) == table.width - 1) + header  # R leaves the row names unheaded
    kinds = list(map(city_kind, header)) + [""] * table.width
    wordy = [k for k in range(table.width) if 2 * sum(map(is_name, table.column(k))) > len(table.body)]
    labels = [k for k, kind in enumerate(kinds) if kind == "id"] + wordy + [0] * table.indexed
    if chosen:
        columns = table.chosen(chosen, (2, 3))
    elif not (columns := [k for axis in named_axes(header) for k, kind in enumerate(kinds) if kind == axis]):
        labels = labels or _numbering_column(table)
        columns = [k for k in range(table.width) if k not in labels and any(table.column(k))]
    _check_columns(table, header, columns, bool(chosen))
    axes = [kinds[k] for k in columns[:2]]
    metric = metric or ("geographic" if set(axes) == {"latitude", "longitude"} else "euclidean")
    if axes in (["longitude", "latitude"], ["x", "y"] if metric == "geographic" else ["y", "x"]):
        columns[:2] = columns[1::-1]
    rows = {row: table.cells(row) for row in table.body}
    table.require_cells(rows, max(columns) + 1, max(len(header), table.width))
    points = np.array([table.numbers(row, [cells[k] for k in columns]) for row, cells in rows.items()])
    if metric == "geographic":
        _check_degrees(table, points, columns, wordy)
    if (last := table.cells(-1)[0]).lower() in ("total", "sum", "mean", "average"):
        raise table.error(f"{last!r} is no city: remove this row", -1)
    if table.rows[0].strip() == "0,1":
        warnings.warn(f"{table.name}: 0,1 was read as a city; delete it if it is a header", stacklevel=3)
    label = [k for k in labels if k not in columns][:1]
    ids = _as_ids(table.column(label[0]) if label else [""] * len(rows))
    notes = table.notes(header, columns + label, len(rows))
    return _located(table.contents, points, ids, metric, notes)


def _check_columns(table: Table, header: list[str], columns: list[int], chosen: bool) -> None:
    """Refuse columns that are not plainly two or three coordinates in one unit."""
    if not columns or all(map(is_name, table.cells(table.start))):
        raise table.error(f"expected coordinates or distances, found {table.shown(table.start)}")
    names = [header[k] for k in columns if k < len(header) >= table.width and is_name(header[k])]
    kinds = list(map(city_kind, names))
    doubtful = (
        kinds != list(named_axes(header)) if named_axes(header) else len(names) == 3 or "latitude" in kinds
    )
    if doubtful and not chosen:
        doubt = f"which of {', '.join(names):.80} are coordinates? Give --columns"
        raise table.error(doubt, max(table.start - 1, 0))
    if len(columns) not in (2, 3):
        table.require_cells({row: table.cells(row) for row in table.body}, table.width, table.width)
        shape = f"{len(table.body):,} rows of {len(columns):,} numbers"
        raise table.error(f"{shape} are neither coordinates nor a square matrix: give --columns")
    if len({*re.findall(r"(?<![a-z])(?:[kcm]?m|mi|ft)\b", table.above(columns))}) > 1:
        raise table.error("these coordinates have different units: write them in one")


def _check_degrees(table: Table, points: np.ndarray, columns: list[int], wordy: list[int]) -> None:
    """Refuse what is not a latitude and a longitude in degrees, with their signs."""
    if re.search(r"(?<![a-z])rad(ians?)?\b", table.above(columns), re.IGNORECASE):
        raise table.error("these coordinates are in radians: write them in degrees")
    if any(set(table.column(k)) in ({"N", "S"}, {"E", "W"}) for k in wordy):
        raise table.error("a column gives the hemisphere: write S and W as minus signs")
    for values, axis, most in zip(points.T, ("latitude", "longitude"), (90, 360), strict=False):
        if abs(values[row := int(abs(values).argmax())]) > most:
            raise table.error(f"the {axis} {values[row]} is not within ±{most}", table.start + row)


def _numbering_column(table: Table) -> list[int]:
    """The first column, if it numbers the rows."""
    firsts = table.column(0)
    distinct = len(set(firsts)) == len(firsts) and all(map(str.isdecimal, firsts))
    if table.width == 3 and distinct and not counts_up(firsts):
        raise table.error("the first column could hold ids or x: add the header id,x,y or x,y,z")
    return [0] * (table.width > 2 and counts_up(firsts))


def _as_ids(names: list[str]) -> list[Hashable]:
    """A city without a name is known by its row, and a name that recurs by its count: Paris, Paris (2)."""
    seen: Counter[str] = Counter()
    ids = []
    for row, name in enumerate(names, 1):
        seen[name] += 1
        ids.append(str(row) if not name else name if seen[name] == 1 else f"{name} ({seen[name]})")
    return list(as_labels(ids))
