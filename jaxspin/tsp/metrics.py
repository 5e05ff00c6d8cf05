"""Distances from coordinates: on the globe, and by the formulas of TSPLIB 95 (Reinelt)."""

from collections.abc import Callable

import numpy as np

_EARTH_RADIUS = 6371.0088  # km, the mean
_TSPLIB_RADIUS = 6378.388
_TSPLIB_PI = 3.141592


def great_circles(degrees: np.ndarray) -> np.ndarray:
    """The km between each two rows of latitude and longitude, by the haversine formula."""
    if (np.abs(degrees) > (90, 360)).any():
        raise ValueError("latitudes must be within ±90, and longitudes within ±360")
    latitude, longitude = np.radians(degrees).T[:, :, None]
    north = np.sin((latitude - latitude.T) / 2) ** 2
    east = np.sin((longitude - longitude.T) / 2) ** 2
    haversine = np.minimum(north + np.cos(latitude) * np.cos(latitude.T) * east, 1)
    return 2 * _EARTH_RADIUS * np.arcsin(np.sqrt(haversine))


def _nearest(values: np.ndarray) -> np.ndarray:
    return np.floor(values + 0.5)


def _gaps(points: np.ndarray) -> np.ndarray:
    return np.abs(points[:, None] - points)


def _squares(points: np.ndarray) -> np.ndarray:
    return (_gaps(points) ** 2).sum(axis=-1)


def _geographical(points: np.ndarray) -> np.ndarray:
    """From latitude and longitude written as degrees.minutes."""
    degrees = np.trunc(points)
    latitude, longitude = (_TSPLIB_PI * (degrees + 5 * (points - degrees) / 3) / 180).T[:, :, None]
    q1 = np.cos(longitude - longitude.T)
    q2 = np.cos(latitude - latitude.T)
    q3 = np.cos(latitude + latitude.T)
    return np.floor(_TSPLIB_RADIUS * np.arccos(np.clip(((1 + q1) * q2 - (1 - q1) * q3) / 2, -1, 1)) + 1)


def _crystallographic(points: np.ndarray, speeds: tuple[float, ...]) -> np.ndarray:
    """The time of the slowest of three motors, the first of which turns full circle."""
    gaps = _gaps(points)
    gaps[..., 0] = np.minimum(gaps[..., 0], np.abs(gaps[..., 0] - 360))
    return _nearest(100 * (gaps / speeds).max(axis=-1))


# Each weight type's number of coordinates, and its distances.
TSPLIB_METRICS: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {
    **{f"euc_{k}d": (k, lambda points: _nearest(np.sqrt(_squares(points)))) for k in (2, 3)},
    **{f"man_{k}d": (k, lambda points: _nearest(_gaps(points).sum(axis=-1))) for k in (2, 3)},
    **{f"max_{k}d": (k, lambda points: _nearest(_gaps(points).max(axis=-1))) for k in (2, 3)},
    "ceil_2d": (2, lambda points: np.ceil(np.sqrt(_squares(points)))),
    "att": (2, lambda points: np.ceil(np.sqrt(_squares(points) / 10))),
    "geo": (2, _geographical),
    "xray1": (3, lambda points: _crystallographic(points, (1, 1, 1))),
    "xray2": (3, lambda points: _crystallographic(points, (1.25, 1.5, 1.15))),
}
