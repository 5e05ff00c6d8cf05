"""Temperatures over the course of a run, in the units of the energy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import checks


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
        parameters = *_temperatures(start=start), checks.real(factor, "factor", 0), checks.whole(hold, "hold", 1)
        return cls("stepwise", parameters)

    @classmethod
    def constant(cls, temperature: float) -> "Schedule":
        """One temperature throughout."""
        return cls("constant", _temperatures(constant=temperature))

    @classmethod
    def through(cls, temperatures: Any) -> "Schedule":
        """One temperature a sweep, along straight lines through these, which are spread evenly over the run."""
        array = checks.number_array(temperatures, "the temperatures").astype(float)
        if array.ndim != 1 or not array.size:
            raise ValueError(f"a schedule must be a Schedule or a list of temperatures, not {temperatures!r:.60}")
        _temperatures(lowest=array.min())
        return cls("through", tuple(array.tolist()))

    def hold(self, sweep: int) -> int:
        """The updates for which each temperature holds, where a sweep is `sweep` updates."""
        return self.parameters[2] if self.kind == "stepwise" else sweep

    def temperatures(self, sweeps: int, first: int = 0, last: int | None = None) -> np.ndarray:
        """The temperatures of phases [first, last) in a run of `sweeps` phases. A phase lasts for `hold`."""
        phases = np.arange(first, sweeps if last is None else last)
        share = phases / max(sweeps - 1, 1)
        match self.kind, self.parameters:
            case "stepwise", (start, factor, _):
                with np.errstate(over="ignore"):
                    return start * np.minimum(factor**phases, np.finfo(float).max)
            case "geometric", (start, end):
                return start ** (1 - share) * end**share
            case _, knots:
                place = phases * (len(knots) - 1) / max(sweeps - 1, 1)
                low = int(place[0]) if len(place) else 0
                near = knots[low : int(place.max(initial=0)) + 2]
                return np.interp(place, low + np.arange(len(near)), near)

    def __repr__(self) -> str:
        if self.kind == "through":
            return f"through {len(self.parameters)} temperatures, {self.parameters[0]:.4g} to {self.parameters[-1]:.4g}"
        return f"{self.kind}({', '.join(f'{value:.12g}' for value in self.parameters)})"


def _temperatures(**named: Any) -> tuple[float, ...]:
    return tuple(checks.real(value, f"the {name} temperature", 0) for name, value in named.items())


@dataclass(frozen=True)
class Course:
    """A schedule laid over a run of `updates` updates, `sweep` of them to a sweep."""

    schedule: Schedule
    updates: int
    sweep: int

    @property
    def hold(self) -> int:
        """Updates at each temperature."""
        return self.schedule.hold(self.sweep)

    @property
    def within_sweeps(self) -> bool:
        """Whether the temperature changes, or the run ends, inside a sweep."""
        return bool(self.hold % self.sweep or self.updates % self.sweep)

    def phases(self, start: int, stop: int, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The temperatures met by updates [start, stop), and for how many steps of `step` updates each holds."""
        hold = min(self.hold, self.updates + self.sweep - self.updates % self.sweep)
        first, last = start // hold, -(-stop // hold)
        edges = np.clip(np.arange(first, last + 1) * hold, start, stop)
        return self.schedule.temperatures(-(-self.updates // hold), first, last), np.diff(edges) // step

    def first_colder(self, temperature: float) -> int:
        """The first update of the first sweep that goes below `temperature`, or the end of the run."""
        span = 2**20 * self.hold
        for start in range(0, self.updates if temperature else 0, span):
            colder = self.phases(start, min(start + span, self.updates), 1)[0] < temperature
            if colder.any():
                return (start + int(colder.argmax()) * self.hold) // self.sweep * self.sweep
        return self.updates
