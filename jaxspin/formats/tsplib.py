"""TSPLIB 95 (Reinelt): symmetric and asymmetric instances, and tours."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

from .._base import checks
from ..tsp.instance import Tsp, city_count
from ..tsp.metrics import TSPLIB_METRICS
from .contents import Contents, Source
from .text import number, with_blanks

_SECTION = re.compile(r'^[ \t"]*(\w+_SECTION\b|EDGE_WEIGHT_TYPE\b)', re.IGNORECASE | re.MULTILINE)
_KEYWORD = re.compile(r"(?!nan\b|inf(?:inity)?\b)([A-Z][A-Z_]+)\b\s*:?\s*(.*)", re.IGNORECASE)
_Value = TypeVar("_Value")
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


def tsplib_cities(contents: Contents) -> Tsp:
    """The cities of a file of type TSP or ATSP."""
    file = _File(contents)
    directed = "TYPE" in file.keywords and file.choice("TYPE", ["tsp", "atsp"]) == "atsp"
    if fixed := next((name for name in file.keywords if name.startswith("FIXED_EDGES")), None):
        raise file.error(fixed, "the networks cannot hold edges fixed")
    size = file.value("DIMENSION", lambda word: city_count(checks.whole(number(word), "DIMENSION", 0)))
    kind = file.choice("EDGE_WEIGHT_TYPE", ["explicit", *TSPLIB_METRICS])
    ids: Sequence[Hashable] = range(1, size + 1)
    points = None
    if kind != "explicit":
        dimensions, metric = TSPLIB_METRICS[kind]
        ids, points = file.points("NODE_COORD_SECTION", size, dimensions)
        if np.abs(points).max() > 1e150:
            raise file.error("NODE_COORD_SECTION", "these coordinates are too large")
        distances = metric(points)
        points = points[:, ::-1] if kind == "geo" else points
    else:
        distances = _explicit(file, size)
        for drawn in sorted({"DISPLAY_DATA_SECTION", "NODE_COORD_SECTION"} & set(file.sections))[:1]:
            order, points = file.points(drawn, size, max(2, len(file.sections[drawn][0][1].split()) - 1))
            points = points[np.argsort(order)]
    notes = [f"{contents.name}, as TSPLIB, {kind.upper()}"]
    if "EDGE_DATA_SECTION" in file.keywords:
        roads = _roads(file, ids)
        distances = np.where(roads if directed else roads | roads.T, distances, np.inf)
        notes.append("only the edges of EDGE_DATA_SECTION")
    notes += [f"skipped {keyword}" for keyword in file.keywords if keyword not in file.used]
    return Tsp(distances=distances, coordinates=points, ids=ids, origin="; ".join(notes))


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
