"""The points of a sweep: a grid, or a random design. Each is made on request, from its number."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._base import checks

POINT_LIMIT = 10_000_000
_WHOLE = ("steps", "sweeps", "updates", "hold")
_SPELLINGS = {"n'": "n_prime", "n-prime": "n_prime", "optimiser": "optimizer"}

Point = dict[str, Any]


def parameter(name: Any, known: Collection[str]) -> str:
    """The usual spelling of a parameter's name."""
    usual, typed = {option.lower(): option for option in known}, str(name).strip().lower()
    return usual[checks.choice(_SPELLINGS.get(typed, typed), "parameter", usual)]


def is_whole(name: str) -> bool:
    """Whether a parameter counts something."""
    return name.split("=")[0].strip().lower() in _WHOLE


def plain(name: str, value: Any) -> Any:
    """A word in lower case, or a Python number of the parameter's own type."""
    if isinstance(value, str):
        return value.lower()
    if isinstance(value, tuple):
        raise TypeError(f"a sweep writes its values to a table, so give each {name} by its name")
    number = checks.real(value, name)
    return int(number) if is_whole(name) and number.is_integer() else number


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
    """Axes, by name. The name "A=B" gives two parameters one value."""

    def __init__(self, vary: Mapping[str, Any], samples: int | None, known: Collection[str]) -> None:
        if not isinstance(vary, Mapping) or not vary:
            raise TypeError("a sweep needs a dict from at least one parameter to its values")
        self.random = samples is not None
        names = ["=".join(parameter(part, known) for part in str(name).split("=")) for name in vary]
        self.parameters = [part for name in names for part in name.split("=")]
        self.axes = {
            name: self._axis(name, values) for name, values in zip(names, vary.values(), strict=True)
        }
        lengths = map(len, self.axes.values())
        self.size = math.prod(lengths) if samples is None else checks.whole(samples, "samples", 1)
        if self.size > POINT_LIMIT:
            raise ValueError(f"{self.size:,} points are more than the limit of {POINT_LIMIT:,}")

    def _axis(self, name: str, values: Any) -> list[Any] | Span:
        numeric = isinstance(values, tuple) and values and not isinstance(values[0], str)
        if self.random and numeric:
            if len(values) < 2 or values[2:] not in [(), ("log",)]:
                raise ValueError(f'give {name} a list, (low, high) or (low, high, "log"), not {values!r}')
            span = Span(checks.real(values[0], name), checks.real(values[1], name), len(values) == 3)
            if span.logarithmic and min(span.low, span.high) <= 0:
                raise ValueError(f"a logarithmic range of {name} must lie above 0")
            return span
        listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        if not (distinct := list(dict.fromkeys(plain(name, value) for value in listed))):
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
        axis = self.axes[name]
        if not isinstance(axis, Span):
            return axis[int(share * len(axis))]
        return round(axis.at(share)) if is_whole(name) else axis.at(share)


def keywords(point: Point) -> Point:
    """A value for each parameter, with tied names taken apart."""
    return {part: value for name, value in point.items() for part in name.split("=")}


def point_seed(seed: int, number: int) -> int:
    """Each point's own seed, of 53 bits."""
    return int(np.random.SeedSequence([seed, number, 2]).generate_state(1, np.uint64)[0] >> 11)
