"""The points of a sweep: a grid, or a random design. Each is made on request, from its number."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._base import checks

POINT_LIMIT = 10_000_000
_WHOLE = ("steps", "sweeps", "updates", "hold", "size", "instance")
_SPELLINGS = {"n'": "n_prime", "n-prime": "n_prime", "optimiser": "optimizer"}

Point = dict[str, Any]


def parameter(name: object, known: Collection[str], arguments: Collection[str] = ()) -> str:
    """The usual spelling of a method's parameter, or the name of a function's, which must be exact."""
    typed = str(name).strip()
    if typed in arguments:
        return typed
    usual = {option.lower(): option for option in (*arguments, *known)}
    return usual[checks.choice(_SPELLINGS.get(typed.lower(), typed), "parameter", usual)]


def is_whole(name: str) -> bool:
    """Whether a parameter counts something."""
    return name.split("=")[0].strip().lower() in _WHOLE


def plain(name: str, value: object) -> str | float:
    """A word in lower case, or a Python number of the parameter's own type."""
    if isinstance(value, str):
        return value.lower()
    if isinstance(value, tuple):
        raise TypeError(f"a sweep writes its values to a table, so give each {name} by its name")
    number = checks.real(value, name)
    return int(number) if is_whole(name) and number.is_integer() else number


def argument(name: str, value: object) -> object:
    """A value for a function that builds problems: as it is, if a table can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str) and not value.isprintable():
        raise ValueError(f"a sweep writes its values to a table, which cannot hold the {name} {value!r}")
    if not isinstance(value, str | int | float | None):
        raise TypeError(
            f"a sweep writes its values to a table, so {name} takes numbers or words, not "
            f"{type(value).__name__}: let the function look each one up"
        )
    return value


class Span(NamedTuple):
    """A range to draw from, evenly in the value or in its logarithm."""

    low: float
    high: float
    logarithmic: bool

    def at(self, share: Any) -> Any:
        """The value this far along."""
        if self.logarithmic:
            return self.low * (self.high / self.low) ** share
        return self.low + (self.high - self.low) * share


class Design:
    """Axes, by name. The name "A=B" gives two parameters one value.

    Attributes:
        axes: the values, or the range, of each.
        parameters: their names, with tied ones taken apart.
        free_axes: those that go to a function that builds the problem, whose values keep their types.
        random: whether points are drawn, and not a grid.
        size: the number of points.
    """

    def __init__(
        self, vary: Mapping[str, Any], samples: int | None, known: Collection[str], arguments: Collection[str]
    ) -> None:
        self.random = samples is not None
        parts = [[parameter(part, known, arguments) for part in str(name).split("=")] for name in vary]
        self.parameters = [part for tied in parts for part in tied]
        self.free_axes = ["=".join(tied) for tied in parts if set(tied) & set(arguments)]
        self._whole_spans: set[str] = set()
        names = map("=".join, parts)
        self.axes = {name: self._axis(name, given) for name, given in zip(names, vary.values(), strict=True)}
        lengths = map(len, self.axes.values())
        self.size = math.prod(lengths) if samples is None else checks.whole(samples, "samples", 1)
        if self.size > POINT_LIMIT:
            raise ValueError(f"{self.size:,} points are more than the limit of {POINT_LIMIT:,}")

    def _axis(self, name: str, values: Any) -> list[Any] | Span:
        """The checked range, or the distinct values."""
        free = name in self.free_axes
        numeric = isinstance(values, tuple) and values and not isinstance(values[0], str)
        if self.random and numeric:
            if len(values) < 2 or values[2:] not in [(), ("log",)]:
                raise ValueError(f'give {name} a list, (low, high) or (low, high, "log"), not {values!r}')
            span = Span(checks.real(values[0], name), checks.real(values[1], name), len(values) == 3)
            if span.logarithmic and min(span.low, span.high) <= 0:
                raise ValueError(f"a logarithmic range of {name} must lie above 0")
            if all(isinstance(end, Integral) for end in values[:2]) if free else is_whole(name):
                self._whole_spans.add(name)
            return span
        checked = argument if free else plain
        listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        if not (distinct := list(dict.fromkeys(checked(name, value) for value in listed))):
            raise ValueError(f"{name} has no values")
        return distinct

    def point(self, number: int, seed: int) -> Point:
        """A value on each axis. In a grid the last axis changes fastest."""
        if not self.random:
            places = np.unravel_index(number, [len(axis) for axis in self.axes.values()])
            return {name: axis[k] for (name, axis), k in zip(self.axes.items(), places, strict=True)}
        shares = np.random.default_rng([seed, number, 1]).random(len(self.axes)).tolist()
        return {name: self._drawn(name, share) for name, share in zip(self.axes, shares, strict=True)}

    def alike_in(self, parameters: Collection[str]) -> int:
        """About how many points have the same values of these parameters."""
        axes = [axis for name, axis in self.axes.items() if set(name.split("=")) & set(parameters)]
        kinds = math.prod(self.size if isinstance(axis, Span) else len(axis) for axis in axes)
        return -(-self.size // kinds)

    def probes(self) -> Iterator[Point]:
        """Points that hold every listed value and both ends of every range, to be checked beforehand."""
        base = {name: self._drawn(name, 0) for name in self.axes}
        for name, axis in self.axes.items():
            for value in [self._drawn(name, 0), self._drawn(name, 1)] if isinstance(axis, Span) else axis:
                yield base | {name: value}

    def _drawn(self, name: str, share: float) -> Any:
        """The value this far along an axis."""
        axis = self.axes[name]
        if not isinstance(axis, Span):
            return axis[int(share * len(axis))]
        return round(axis.at(share)) if name in self._whole_spans else axis.at(share)


def keywords(point: Point) -> Point:
    """A value for each parameter, with tied names taken apart."""
    return {part: value for name, value in point.items() for part in name.split("=")}


def point_seed(seed: int, number: int) -> int:
    """Each point's own seed, of 53 bits."""
    return int(np.random.SeedSequence([seed, number, 2]).generate_state(1, np.uint64)[0] >> 11)
