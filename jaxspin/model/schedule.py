"""Temperatures over the course of a run, in the units of the energy."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base import checks


@dataclass(frozen=True, repr=False)
class Schedule:
    """How the temperature changes. Build one with the class methods.

    >>> Schedule.geometric(8, 1).temperatures(sweeps=4).round(6)
    array([8., 4., 2., 1.])
    """

    kind: str
    parameters: tuple[Any, ...]

    @classmethod
    def geometric(cls, start: float, end: float) -> "Schedule":
        """One temperature a sweep, in a constant ratio, both ends included."""
        ends = _temperatures(start=start, end=end)
        if not all(ends):
            raise ValueError("a geometric schedule needs temperatures above 0; a linear one can reach 0")
        return cls("geometric", ends)

    @classmethod
    def linear(cls, start: float, end: float) -> "Schedule":
        """One temperature a sweep, in equal steps, both ends included."""
        return cls("linear", _temperatures(start=start, end=end))

    @classmethod
    def stepwise(cls, start: float, factor: float, hold: int) -> "Schedule":
        """Begin at `start`, and multiply by `factor` after every `hold` single-spin updates."""
        parameters = (
            *_temperatures(start=start),
            checks.real(factor, "factor", 0),
            checks.whole(hold, "hold", 1),
        )
        return cls("stepwise", parameters)

    @classmethod
    def constant(cls, temperature: float) -> "Schedule":
        """One temperature throughout."""
        return cls("constant", _temperatures(constant=temperature))

    @classmethod
    def through(cls, temperatures: Any) -> "Schedule":
        """One temperature a sweep, on straight lines through these, spread evenly over the run."""
        array = checks.number_array(temperatures, "the temperatures").astype(float)
        if array.ndim != 1 or not array.size:
            raise ValueError(
                "a schedule must be a Schedule, a function or a list of temperatures, "
                f"not {temperatures!r:.60}"
            )
        _temperatures(lowest=array.min())
        return cls("through", tuple(array.tolist()))

    @classmethod
    def from_function(cls, function: Callable[[int], Any], sweeps: int) -> "Schedule":
        """The temperatures that a function gives for sweeps 0, 1, 2 and so on. optax's schedules are such.

        `anneal` calls this itself when its `schedule` is a function.

        >>> Schedule.from_function(lambda sweep: 6 / (1 + sweep), sweeps=3).temperatures(3)
        array([6., 3., 2.])
        """
        sweeps = checks.whole(sweeps, "the sweeps of a schedule that is a function", 1)
        checks.fits_in_memory(100 * sweeps, f"a list of {sweeps:,} temperatures", "use a `Schedule`")
        first = function(0)
        jax = sys.modules.get("jax")
        if jax is not None and isinstance(first, jax.Array):  # slow when called for one sweep at a time
            with suppress(jax.errors.JAXTypeError, jax.errors.JAXIndexError):  # it needs Python's numbers
                return cls.through(np.asarray(jax.vmap(function)(np.arange(sweeps))))
        return cls.through([float(first), *(float(function(sweep)) for sweep in range(1, sweeps))])

    def temperatures(self, sweeps: int, size: int = 1) -> np.ndarray:
        """The temperature at the start of each sweep. Only a stepwise schedule needs the spins in a sweep."""
        return Timeline(self, sweeps * size, size).at(np.arange(sweeps) * size)

    def __repr__(self) -> str:
        if self.kind == "through":
            first, last = self.parameters[0], self.parameters[-1]
            return f"through({len(self.parameters)} temperatures, {first:.4g} to {last:.4g})"
        return f"{self.kind}({', '.join(f'{value:.12g}' for value in self.parameters)})"


ScheduleLike = Schedule | ArrayLike | Callable[[int], Any]


def _temperatures(**named: Any) -> tuple[float, ...]:
    return tuple(checks.real(value, f"the {name} temperature", 0) for name, value in named.items())


class Timeline:
    """A schedule laid over a run of `updates` updates, `sweep` of them to a sweep."""

    def __init__(self, schedule: Schedule, updates: int, sweep: int) -> None:
        self.schedule, self.updates, self.sweep = schedule, updates, sweep
        self.parameters = np.array(schedule.parameters, float)
        # The updates for which each temperature holds.
        self.hold = min(schedule.parameters[2], max(updates, sweep)) if schedule.kind == "stepwise" else sweep

    @property
    def within_sweeps(self) -> bool:
        """Whether the temperature changes, or the run ends, inside a sweep."""
        return bool(self.hold % self.sweep or self.updates % self.sweep)

    def at(self, updates: np.ndarray) -> np.ndarray:
        """The temperature of each of these updates."""
        if self.schedule.kind == "stepwise":
            start, factor, _ = self.parameters
            with np.errstate(over="ignore"):
                return start * np.minimum(factor ** (updates // self.hold), np.finfo(float).max)
        if self.schedule.kind == "geometric":
            start, end = self.parameters
            return start ** (1 - self._share(updates)) * end ** self._share(updates)
        knots = self.parameters
        return np.interp(self._share(updates, len(knots) - 1.0), np.arange(len(knots)), knots)

    def phases(self, start: int, stop: int, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The temperatures met by updates [start, stop), and for how many steps of `step` each holds."""
        edges = np.arange(start // self.hold, -(-stop // self.hold) + 1) * self.hold
        edges[0], edges[-1] = start, stop
        return self.at(edges[:-1]), (edges[1:] - edges[:-1]) // step

    def spans(self, boundaries: np.ndarray) -> list[tuple[int, int, int]]:
        """(start, stop, band) for each run of updates that is colder than `band` of these temperatures."""

        def bands(phases: np.ndarray) -> np.ndarray:
            return (self.at(phases * self.hold)[:, None] < boundaries).sum(axis=1)

        # Between these phases the temperature moves one way only, so bisection finds every change.
        last = -(-self.updates // self.hold) - 1
        turns = np.linspace(0, last, len(self.parameters) if self.schedule.kind == "through" else 2)
        phases = np.unique(
            np.concatenate([[0, last], np.floor(turns), np.ceil(turns).clip(max=last)]).astype(int)
        )
        while True:
            changes = np.flatnonzero(np.diff(bands(phases)))
            if (phases[changes + 1] - phases[changes] == 1).all():
                break
            middles = (phases[changes] + phases[changes + 1]) // 2
            phases = np.unique([0, last, *phases[changes], *middles, *phases[changes + 1]])
        firsts = phases[[0, *changes + 1]]
        starts = (firsts * self.hold).tolist()
        return list(zip(starts, [*starts[1:], self.updates], bands(firsts).tolist(), strict=True))

    def _share(self, updates: Any, of: float = 1) -> Any:
        """How far these updates' phases lie from the first towards the last."""
        return updates // self.hold * of / max(-(-self.updates // self.hold) - 1, 1)
