"""TSPLIB 95 (Reinelt): symmetric and asymmetric instances, and tours."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from .._base import checks
from ..tsp.instance import city_count
from .contents import Contents, Source
from .text import number, with_blanks

_SECTION = re.compile(r'^[ \t"]*(\w+_SECTION\b|EDGE_WEIGHT_TYPE\b)', re.IGNORECASE | re.MULTILINE)
_KEYWORD = re.compile(r"(?!nan\b|inf(?:inity)?\b)([A-Z][A-Z_]+)\b\s*:?\s*(.*)", re.IGNORECASE)
_EARTH_RADIUS = 6378.388  # as TSPLIB defines it
_PI = 3.141592  # likewise
_Value = TypeVar("_Value")


@dataclass
class Cities:
    """What a file says of its cities, and how it was read."""

    layout: str
    ids: Sequence[Hashable]
    distances: np.ndarray | None = None
    coordinates: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    axes: str = ""  # "degrees" or "xy", where the headings say
    error: Callable[[int, str], ValueError] = lambda row, text: ValueError(f"city {row + 1}: {text}")


def _nearest(values: np.ndarray) -> np.ndarray:
    return np.floor(values + 0.5)


def _gaps(points: np.ndarray) -> np.ndarray:
    return np.abs(points[:, None] - points)


def _squares(points: np.ndarray) -> np.ndarray:
    return (_gaps(points) ** 2).sum(axis=-1)


def _geographical(points: np.ndarray) -> np.ndarray:
    """From latitude and longitude written as degrees.minutes."""
    degrees = np.trunc(points)
    latitude, longitude = (_PI * (degrees + 5 * (points - degrees) / 3) / 180).T[:, :, None]
    q1 = np.cos(longitude - longitude.T)
    q2 = np.cos(latitude - latitude.T)
    q3 = np.cos(latitude + latitude.T)
    return np.floor(_EARTH_RADIUS * np.arccos(np.clip(((1 + q1) * q2 - (1 - q1) * q3) / 2, -1, 1)) + 1)


def _crystallographic(points: np.ndarray, speeds: tuple[float, ...]) -> np.ndarray:
    """The time of the slowest of three motors, the first of which turns full circle."""
    gaps = _gaps(points)
    gaps[..., 0] = np.minimum(gaps[..., 0], np.abs(gaps[..., 0] - 360))
    return _nearest(100 * (gaps / speeds).max(axis=-1))


# Each weight type's number of coordinates, and its distances.
_METRICS: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {
    **{f"euc_{k}d": (k, lambda points: _nearest(np.sqrt(_squares(points)))) for k in (2, 3)},
    **{f"man_{k}d": (k, lambda points: _nearest(_gaps(points).sum(axis=-1))) for k in (2, 3)},
    **{f"max_{k}d": (k, lambda points: _nearest(_gaps(points).max(axis=-1))) for k in (2, 3)},
    "ceil_2d": (2, lambda points: np.ceil(np.sqrt(_squares(points)))),
    "att": (2, lambda points: np.ceil(np.sqrt(_squares(points) / 10))),
    "geo": (2, _geographical),
    "xray1": (3, lambda points: _crystallographic(points, (1, 1, 1))),
    "xray2": (3, lambda points: _crystallographic(points, (1.25, 1.5, 1.15))),
}
# The triangle that each layout fills row by row, and its offset. A column layout is the mirror image.
_TRIANGLES = {
    "upper_row": (np.triu_indices, 1),
    "lower_row": (np.tril_indices, -1),
    "upper_diag_row": (np.triu_indices, 0),
    "lower_diag_row": (np.tril_indices, 0),
    "upper_col": (np.tril_indices, -1),
    "lower_col": (np.triu_indices, 1),
    "upper_diag_col": (np.tril_indices, 0),
    "lower_diag_col": (np.triu_indices, 0),
}


class _File:
    """Each keyword's line and value, and the rows of numbers that follow it."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.keywords: dict[str, tuple[int, str]] = {}
        self.sections: dict[str, list[tuple[int, str]]] = {}
        self.used = {"NAME", "COMMENT", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE", "EDGE_WEIGHT_FORMAT", "EOF"}
        keyword = ""
        for line, text in enumerate(with_blanks(contents.text).split("\n")):
            text = text.partition("#")[0].strip()
            if keyword == "EOF" and (_SECTION.match(text) or text[:1].isdigit()):
                raise contents.error(line, "more data follow EOF")
            if keyword != "EOF" and (match := _KEYWORD.match(text)):
                keyword = match[1].upper()
                text = match[2]
                if keyword in self.keywords and keyword.startswith(("DIMENSION", "EDGE_", "NODE_", "TOUR_")):
                    raise contents.error(line, f"{keyword} occurs twice")
                self.keywords[keyword] = (line, text)
            elif text[:1].isdigit() and self.sections and not keyword.endswith("_SECTION"):
                raise contents.error(line, f"these numbers follow {keyword}, which takes none")
            if keyword.endswith("_SECTION") and text and not text.startswith("%"):
                self.sections.setdefault(keyword, []).append((line, text))

    def error(self, keyword: str, message: str) -> ValueError:
        return self.contents.error(self.keywords[keyword][0], message)

    def value(self, keyword: str, check: Callable[[str], _Value]) -> _Value:
        """The first word after a keyword, checked."""
        if keyword not in self.keywords:
            raise ValueError(f"{self.contents.name} has no {keyword}")
        self.used.add(keyword)
        try:
            return check("".join(self.keywords[keyword][1].split()[:1]))
        except (ValueError, TypeError) as error:
            raise self.error(keyword, str(error)) from None

    def choice(self, keyword: str, options: list[str]) -> str:
        return self.value(keyword, lambda word: checks.choice(word, keyword, options))

    def rows(self, section: str, width: int | None = None) -> list[list[int | float]]:
        """The numbers on each line of a section."""
        self.value(section, str)
        rows = []
        for line, text in self.sections.get(section, []):
            try:
                rows.append([number(word, section == "EDGE_WEIGHT_SECTION") for word in text.split()])
            except ValueError as error:
                raise self.contents.error(line, str(error)) from None
            if width not in (None, len(rows[-1])):
                raise self.contents.error(line, f"expected {width} numbers, a city's id and its coordinates")
        return rows

    def points(self, section: str, size: int, dimensions: int) -> tuple[list[int | float], np.ndarray]:
        """(ids, coordinates)."""
        rows = self.rows(section, 1 + dimensions)
        if len(rows) != size:
            raise self.error(section, f"DIMENSION is {size:,}, but {section} lists {len(rows):,} cities")
        return [row[0] for row in rows], np.array(rows, float)[:, 1:]


def is_tsplib(contents: Contents) -> bool:
    """Whether the text holds one of TSPLIB's data sections."""
    return bool(_SECTION.search(contents.text))


def tsplib_cities(contents: Contents) -> Cities:
    """The cities of a file of type TSP or ATSP."""
    file = _File(contents)
    directed = "TYPE" in file.keywords and file.choice("TYPE", ["tsp", "atsp"]) == "atsp"
    if fixed := next((name for name in file.keywords if name.startswith("FIXED_EDGES")), None):
        raise file.error(fixed, "the networks cannot hold edges fixed")
    size = file.value("DIMENSION", lambda word: city_count(checks.whole(number(word), "DIMENSION", 0)))
    kind = file.choice("EDGE_WEIGHT_TYPE", ["explicit", *_METRICS])
    cities = Cities(f"TSPLIB, {kind.upper()}", range(1, size + 1))
    if kind != "explicit":
        dimensions, metric = _METRICS[kind]
        cities.ids, points = file.points("NODE_COORD_SECTION", size, dimensions)
        cities.coordinates = points[:, ::-1] if kind == "geo" else points
        with np.errstate(over="ignore"):
            distances = metric(points)
        if not np.isfinite(distances).all():
            raise file.error("NODE_COORD_SECTION", "these coordinates are too large")
    else:
        distances = _explicit(file, size)
        for drawn in sorted({"DISPLAY_DATA_SECTION", "NODE_COORD_SECTION"} & set(file.sections))[:1]:
            ids, places = file.points(drawn, size, max(2, len(file.sections[drawn][0][1].split()) - 1))
            cities.coordinates = places[np.argsort(ids)]
    if "EDGE_DATA_SECTION" in file.keywords:
        roads = _roads(file, cities.ids)
        distances = np.where(roads if directed else roads | roads.T, distances, np.inf)
        cities.notes.append("only the edges of EDGE_DATA_SECTION")
    cities.distances = distances
    cities.notes += [f"skipped {keyword}" for keyword in file.keywords if keyword not in file.used]
    return cities


def _roads(file: _File, ids: Sequence[Hashable]) -> np.ndarray:
    """Whether the file lists an edge from each city to each other. -1 ends a list of them."""
    section = "EDGE_DATA_SECTION"
    in_pairs = file.choice("EDGE_DATA_FORMAT", ["edge_list", "adj_list"]) == "edge_list"
    places = {city: place for place, city in enumerate(ids)}
    roads = np.zeros((len(ids), len(ids)), bool)
    start = None
    for (line, _), row in zip(file.sections.get(section, []), file.rows(section), strict=True):
        for city in row:
            if city == -1 and not (in_pairs and start is not None):
                start = None
            elif city not in places:
                raise file.contents.error(line, f"there is no city {city}")
            elif start is None:
                start = places[city]
            else:
                roads[start, places[city]] = True
                start = None if in_pairs else start
    if in_pairs and start is not None:
        raise file.error(section, "its last edge has only one end")
    return roads


def _explicit(file: _File, size: int) -> np.ndarray:
    layout = file.choice("EDGE_WEIGHT_FORMAT", ["full_matrix", *_TRIANGLES])
    triangle, offset = _TRIANGLES.get(layout, (np.triu_indices, -size))
    rows, columns = triangle(size, offset)
    weights = np.array([weight for row in file.rows("EDGE_WEIGHT_SECTION") for weight in row])
    if len(weights) != len(rows):
        needs = f"{layout.upper()} of {size:,} cities takes {len(rows):,} numbers"
        raise file.error("EDGE_WEIGHT_SECTION", f"{needs}, but there are {len(weights):,}")
    distances = np.zeros((size, size), weights.dtype)
    distances[columns, rows] = weights
    distances[rows, columns] = weights  # last, so that a full matrix keeps its directions
    return distances


def read_tour(source: Source) -> list[int | float]:
    """The city ids of the first tour in a TSPLIB tour file, for `Tsp.length`."""
    cities = [city for row in _File(Contents(source)).rows("TOUR_SECTION") for city in row]
    return cities[: cities.index(-1)] if -1 in cities else cities
