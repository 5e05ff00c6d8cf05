"""TSPLIB 95 (Reinelt): symmetric and asymmetric instances, and tours."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base import checks
from ..tsp.instance import city_count, euclidean
from .contents import Contents, Source
from .text import number

_SECTION = re.compile(r"^[ \t]*(\w+_SECTION\b|EDGE_WEIGHT_TYPE\b)", re.IGNORECASE | re.MULTILINE)
_KEYWORD = re.compile(r"(?!nan\b|inf\b)([A-Z][A-Z_]+)\b\s*:?\s*(.*)", re.IGNORECASE)
_EARTH_RADIUS, _PI = 6378.388, 3.141592  # as TSPLIB defines them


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
    q1, q2, q3 = np.cos(longitude - longitude.T), np.cos(latitude - latitude.T), np.cos(latitude + latitude.T)
    return np.floor(_EARTH_RADIUS * np.arccos(np.clip(((1 + q1) * q2 - (1 - q1) * q3) / 2, -1, 1)) + 1)


def _crystallographic(points: np.ndarray, speeds: tuple[float, ...]) -> np.ndarray:
    """The time of the slowest of three motors, the first of which turns full circle."""
    gaps = _gaps(points)
    gaps[..., 0] = np.minimum(gaps[..., 0], np.abs(gaps[..., 0] - 360))
    return _nearest(100 * (gaps / speeds).max(axis=-1))


# Each weight type's number of coordinates, and its distances.
_METRICS: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {
    **{f"euc_{k}d": (k, lambda points: _nearest(euclidean(points))) for k in (2, 3)},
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
        keyword = ""
        for line, text in enumerate(map(str.strip, contents.text.split("\n"))):
            if match := _KEYWORD.match(text):
                if (keyword := match[1].upper()) == "EOF":
                    break
                if keyword in self.sections:
                    raise contents.error(line, f"{keyword} occurs twice")
                self.keywords[keyword], text = (line, match[2]), match[2]
            if keyword.endswith("_SECTION") and text and not text.startswith(("#", "%")):
                self.sections.setdefault(keyword, []).append((line, text))

    def error(self, keyword: str, message: str) -> ValueError:
        return self.contents.error(self.keywords[keyword][0], message)

    def value(self, keyword: str, check: Callable[[str], Any]) -> Any:
        """The first word after a keyword, checked."""
        if keyword not in self.keywords:
            raise ValueError(f"{self.contents.name} has no {keyword}")
        try:
            return check("".join(self.keywords[keyword][1].split()[:1]))
        except (ValueError, TypeError) as error:
            raise self.error(keyword, str(error)) from None

    def choice(self, keyword: str, options: list[str]) -> str:
        return self.value(keyword, lambda word: checks.choice(word, keyword, options))

    def rows(self, section: str, width: int | None = None) -> list[list[int | float]]:
        self.value(section, str)
        rows = []
        for line, text in self.sections.get(section, []):
            try:
                rows.append([number(word) for word in text.split()])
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


def tsplib_parts(contents: Contents) -> dict[str, Any]:
    """The keywords of `Tsp` for a file of type TSP or ATSP."""
    file = _File(contents)
    if "TYPE" in file.keywords:
        file.choice("TYPE", ["tsp", "atsp"])
    if "FIXED_EDGES_SECTION" in file.keywords:
        raise file.error("FIXED_EDGES_SECTION", "the networks cannot hold edges fixed")
    size = file.value("DIMENSION", lambda word: city_count(checks.whole(number(word), "DIMENSION", 0)))
    kind = file.choice("EDGE_WEIGHT_TYPE", ["explicit", *_METRICS])
    if kind != "explicit":
        dimensions, metric = _METRICS[kind]
        ids, points = file.points("NODE_COORD_SECTION", size, dimensions)
        with np.errstate(over="ignore"):
            return {
                "distances": metric(points),
                "coordinates": points[:, ::-1] if kind == "geo" else points,
                "ids": ids,
            }
    drawn = next(
        (name for name in ("DISPLAY_DATA_SECTION", "NODE_COORD_SECTION") if name in file.sections), None
    )
    places = None
    if drawn:
        ids, places = file.points(drawn, size, max(2, len(file.sections[drawn][0][1].split()) - 1))
        places = places[np.argsort(ids)]
    return {"distances": _explicit(file, size), "coordinates": places, "ids": range(1, size + 1)}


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
