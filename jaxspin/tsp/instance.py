"""An instance of the travelling salesman problem."""

import hashlib
import math
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base import checks
from .._base.text import counted
from .held_karp import shortest_tour

CITY_LIMIT = 2000
PROOF_LIMIT = 18  # cities for Held and Karp's recursion
_TEN_CITIES = (  # Hopfield and Tank 1985
    (0.4000, 0.2439, 0.1707, 0.2293, 0.5171, 0.8732, 0.6878, 0.8488, 0.6683, 0.6195),
    (0.4439, 0.1463, 0.2293, 0.7610, 0.9414, 0.6536, 0.5219, 0.3609, 0.2536, 0.2634),
)


class Tsp:
    """Cities and the distances between them. With no arguments, Hopfield and Tank's ten.

    Args:
        cities: a square matrix of distances, or a row of two or three coordinates for each city. A 2 x 2
            or 3 x 3 array counts as distances if it has zeros on its diagonal and nowhere else.
        coordinates: the same, with no guess. Beside `distances` they only serve pictures.
        distances: likewise. `distances[a, b]` leads from a to b, and the diagonal is ignored. It is `inf`
            where there is no road, and a tour may not go that way.
        ids: what `solution` calls each city; 0, 1, 2... by default.
        origin: the file that the cities came from, and how it was read. Reports show it.

    Examples:
        >>> Tsp([[0, 0], [3, 0], [3, 4], [0, 4]]).length([0, 2, 1, 3])
        18
    """

    distances: np.ndarray  # int64 where all are whole, finite and of moderate size; otherwise float64
    coordinates: np.ndarray | None
    ids: tuple[Hashable, ...]
    origin: str | None

    def __init__(
        self,
        cities: ArrayLike | None = None,
        *,
        coordinates: ArrayLike | None = None,
        distances: ArrayLike | None = None,
        ids: Iterable[Hashable] | None = None,
        origin: str | None = None,
    ) -> None:
        self.origin = origin
        if cities is not None:
            if coordinates is not None or distances is not None:
                raise TypeError("give either cities, or coordinates and distances by name")
            cities, ids = _without_labels(cities, ids)
            if is_matrix(_table(cities, "cities")):
                distances = cities
            else:
                coordinates = cities
        elif coordinates is None and distances is None:
            coordinates = np.transpose(_TEN_CITIES)
            ids = range(1, 11) if ids is None else ids
        self.coordinates = None if coordinates is None else _coordinates(coordinates)
        self._exact, missing = _distances(euclidean(self.coordinates) if distances is None else distances)
        self.distances = self._exact
        if missing.any() or not self.sums_are_exact:
            self.distances = np.where(missing, np.inf, self._exact)
        self.distances.flags.writeable = False
        if self.size > 3 and np.triu(self.distances).any() != np.tril(self.distances).any():
            warnings.warn(
                "one triangle of the distances is all zeros: if they are symmetric, fill it in", stacklevel=2
            )
        self.ids = tuple(range(self.size) if ids is None else ids.tolist() if hasattr(ids, "tolist") else ids)
        for name, rows in ("ids", self.ids), ("coordinates", self.coordinates):
            if rows is not None and len(rows) != self.size:
                raise ValueError(f"there are {self.size} cities, but {len(rows)} {name}")
        if len(set(self.ids)) < self.size:
            raise ValueError(f"several cities have the id {Counter(self.ids).most_common(1)[0][0]!r}")

    @property
    def size(self) -> int:
        """The number of cities."""
        return len(self._exact)

    @property
    def whole(self) -> bool:
        """Whether the distances are integers, and so lengths are too."""
        return self._exact.dtype.kind == "i"

    @cached_property
    def sums_are_exact(self) -> bool:
        """Whether every length is an integer that a float holds exactly."""
        return self.whole and int(self._exact.max()) * self.size <= 2**53

    @cached_property
    def roads(self) -> np.ndarray:
        """Whether a road leads from each city to each other one."""
        return np.isfinite(self.distances) & ~np.eye(self.size, dtype=bool)

    @cached_property
    def missing_roads(self) -> int:
        """How many of the distances are infinite."""
        return int(np.isinf(self.distances).sum())

    @cached_property
    def symmetric(self) -> bool:
        """Whether each distance is the same both ways, within rounding."""
        if self._exactly_symmetric or self.whole or (self.roads != self.roads.T).any():
            return self._exactly_symmetric
        there = self._exact[self.roads]
        back = self._exact.T[self.roads]
        # A short distance that was computed from long ones has their rounding.
        scale = np.maximum(there, 1e4 * np.minimum(there, np.median(there) / 1e4))
        return bool((np.abs(there - back) <= 1e-14 * scale).all())

    @cached_property
    def _exactly_symmetric(self) -> bool:
        return bool((self._exact == self._exact.T).all() and (self.roads == self.roads.T).all())

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 hash of the distances."""
        return hashlib.sha256(self.distances.tobytes()).hexdigest()

    def tolerance(self, length: float) -> float:
        """How far rounding can move a length of this size that was added up in floats."""
        return 0 if self.sums_are_exact else self.size * 2.0**-51 * abs(length)

    def length(self, tour: Iterable[Hashable]) -> int | float:
        """The length of the closed tour through the cities with these ids; `inf` if a road is missing."""
        order = self.indices(tour)
        return sum(self.legs(order)) if self.whole and self.on_roads(order) else self.lengths(order).item()

    def lengths(self, tours: np.ndarray) -> np.ndarray:
        """The length of each row of city indices, in the type of `distances`."""
        return self.distances[tours, np.roll(tours, -1, axis=-1)].sum(axis=-1)

    def legs(self, tour: np.ndarray) -> list[int | float]:
        """The distances along a valid tour of city indices, with every digit."""
        return self._exact[tour, np.roll(tour, -1)].tolist()

    def on_roads(self, tours: np.ndarray) -> np.ndarray:
        """Whether each row of city indices keeps to the roads."""
        return np.isfinite(self.lengths(tours))

    def indices(self, tour: Iterable[Hashable]) -> np.ndarray:
        """The city indices along a tour of ids."""
        index = {city: k for k, city in enumerate(self.ids)}
        order = np.array([index.get(city, -1) for city in tour], int)
        if sorted(order) != list(range(self.size)):
            raise ValueError(f"a tour must list each of the {self.size} ids once, such as {self.ids[0]!r}")
        return order

    def named(self, tour: np.ndarray) -> list[Hashable]:
        """The ids along a tour of city indices."""
        return [self.ids[city] for city in tour]

    def standard(self, tours: np.ndarray) -> np.ndarray:
        """Each row of city indices from the first city on, and in one direction if both are the same tour."""
        positions = (tours.argmin(axis=1)[:, None] + np.arange(self.size)) % self.size
        tours = np.take_along_axis(tours, positions, axis=1)
        if self.symmetric and self.size > 2:
            backward = tours[:, 1] > tours[:, -1]
            if not self._exactly_symmetric:  # then rounding makes one direction the shorter
                following = np.roll(tours, -1, axis=1)
                excess = (self._exact[tours, following] - self._exact[following, tours]).sum(axis=1)
                backward = np.where(excess == 0, backward, excess > 0)
            tours[backward, 1:] = tours[backward, :0:-1]
        return tours

    def optimum(self) -> int | float | None:
        """The proven shortest length, which is `inf` if there is no tour. None without a proof."""
        if self.optimal_tour is not None:
            return self.length(self.named(self.optimal_tour))
        return math.inf if self.obstacle else None

    @cached_property
    def optimal_tour(self) -> np.ndarray | None:
        """The city indices of a shortest tour; None beyond 18 cities, or if there is no tour."""
        tour = shortest_tour(self._exact, self.roads) if self.size <= PROOF_LIMIT else None
        return None if tour is None else self.standard(tour[None])[0]

    @cached_property
    def obstacle(self) -> str | None:
        """Why there is no tour, or None. Beyond 18 cities only the plainer causes are found."""
        if not self.missing_roads:
            return None
        from .roads import obstacle  # slow to import

        cause = obstacle(self.roads, self.ids)
        if cause is None and self.size <= PROOF_LIMIT and self.optimal_tour is None:
            return "every order of the cities needs a road that is missing"
        return cause

    def described(self) -> dict[str, Any]:
        """The whole instance, in arrays and plain values that an archive can hold."""
        return {
            "distances": self._exact,
            "missing": np.isinf(self.distances),
            "coordinates": self.coordinates,
            "ids": self.ids,
            "origin": self.origin,
        }

    @classmethod
    def rebuilt(cls, facts: dict[str, Any]) -> "Tsp":
        """The instance that `described` gave."""
        distances = facts["distances"]
        if facts["missing"].any():  # Python's integers keep all their digits beside inf
            kind = object if distances.dtype.kind == "i" else float
            distances = np.where(facts["missing"], np.inf, distances.astype(kind))
        return cls(distances=distances, **{name: facts[name] for name in ("coordinates", "ids", "origin")})

    def __repr__(self) -> str:
        kind = "" if self.symmetric else ", asymmetric"
        if self.missing_roads:
            kind += f", {counted(self.missing_roads // (1 + self.symmetric), 'missing road')}"
        return f"<Tsp: {self.size} {'city' if self.size == 1 else 'cities'}{kind}>"


def _without_labels(table: Any, ids: Any) -> tuple[Any, Any]:
    """A pandas table as an array, with its index as the ids. Columns that need a guess are refused."""
    if not hasattr(table, "columns"):
        return table, ids
    headings = list(table.columns)
    ids = table.index if ids is None else ids
    if Counter(headings) == Counter(table.index):
        return table[list(table.index)].to_numpy(), ids
    if headings != list(range(len(headings))) and not {str(h).lower() for h in headings} <= set("xyz"):
        raise ValueError(
            f"which of the columns {headings!s:.60} are coordinates? Keep only x, y and perhaps z"
        )
    return table.to_numpy(), ids


def city_count(size: int) -> int:
    """A number of cities within the limit."""
    if not 1 <= size <= CITY_LIMIT:
        raise ValueError(f"a tour takes from 1 to {CITY_LIMIT:,} cities, not {size:,}")
    return size


def is_matrix(table: np.ndarray) -> bool:
    """Whether a table holds distances rather than coordinates."""
    rows, columns = table.shape
    return rows == columns and (rows not in (2, 3) or bool(((table == 0) == np.eye(rows)).all()))


def euclidean(points: Any) -> np.ndarray:
    """The straight-line distance between each two rows."""
    with np.errstate(over="ignore"):
        return np.hypot.reduce(points[:, None] - points, axis=-1)


def _table(values: Any, name: str) -> np.ndarray:
    """A 2-D array, whose numbers are not yet checked."""
    if isinstance(values, str) or hasattr(values, "__fspath__"):
        raise TypeError(f"{name} must be an array: read a file with read_cities")
    city_count(len(values) if hasattr(values, "__len__") else 1)
    try:
        table = np.array(values)
    except ValueError:
        raise ValueError(f"{name} has rows of unequal length") from None
    if table.ndim != 2:
        raise ValueError(f"{name} must have a row for each city, not shape {table.shape}")
    return table


def _coordinates(values: ArrayLike) -> np.ndarray:
    """The checked coordinates, as floats."""
    points = checks.number_array(_table(values, "coordinates"), "coordinates").astype(float)
    if points.shape[1] not in (2, 3):
        raise ValueError(
            f"expected 2 or 3 coordinates for each city, or a square matrix, not shape {points.shape}"
        )
    return points


def _distances(values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The checked matrix, with 0 where a road is missing; and where that is."""
    table = _table(values, "distances")
    if table.shape[0] != table.shape[1]:
        raise ValueError(f"distances must be a square matrix, not of shape {table.shape}")
    np.fill_diagonal(table, 0)
    missing = table == np.inf
    table[missing] = 0
    if missing.any() and table.dtype.kind == "f" and 2**53 <= table.max() <= checks.INTEGER_LIMIT:
        table = np.where(table == 0, 0, np.array(values, object))  # beside inf, integers became floats
    table = checks.number_array(table, "distances")
    if table.min() < 0:
        raise ValueError(f"distances cannot be negative, but one is {table.min()}")
    checks.within_limit(float(table.max()) * table.size, "the distances")
    return table, missing
