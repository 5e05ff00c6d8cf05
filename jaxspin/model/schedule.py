"""How the temperature changes during a run. Temperatures are in the units of the energy.

A `Schedule` is only a shape, such as "geometric from 8 to 1". A `Timeline` lays it over a run of known
length, and so gives every single-spin update its temperature. A *phase* is a run of updates that share one.
"""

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
    """How the temperature changes during a run, in the units of the energy. Build one with a class method.

    Attributes:
        kind: "geometric", "linear", "stepwise", "constant" or "through".
        parameters: The numbers that the class method of that name was given.

    Examples:
        >>> Schedule.geometric(8, 1).temperatures(sweeps=4).round(6)
        array([8., 4., 2., 1.])
    """

    kind: str
    parameters: tuple[Any, ...]

    @classmethod
    def geometric(cls, start: float, end: float) -> "Schedule":
        """Change by a constant ratio: sweep k of n has `T = start * (end / start) ** (k / (n - 1))`.

        Args:
            start: The temperature of the first sweep, above 0.
            end: The temperature of the last sweep, above 0.

        Returns:
            The schedule, for any number of sweeps.

        Examples:
            >>> Schedule.geometric(100, 1).temperatures(3).round(6)
            array([100.,  10.,   1.])
        """
        ends = _checked_temperatures(start=start, end=end)
        if not all(ends):
            raise ValueError("a geometric schedule needs temperatures above 0; a linear one can reach 0")
        return cls("geometric", ends)

    @classmethod
    def linear(cls, start: float, end: float) -> "Schedule":
        """Change in equal steps: sweep k of n has `T = start + (end - start) * k / (n - 1)`.

        Args:
            start: The temperature of the first sweep.
            end: The temperature of the last sweep, which may be 0.

        Returns:
            The schedule, for any number of sweeps.

        Examples:
            >>> Schedule.linear(3, 0).temperatures(4)
            array([3., 2., 1., 0.])
        """
        return cls("linear", _checked_temperatures(start=start, end=end))

    @classmethod
    def stepwise(cls, start: float, factor: float, hold: int) -> "Schedule":
        """Change in stages: single-spin update u has `T = start * factor ** (u // hold)`.

        Args:
            start: The temperature of the first stage.
            factor: The ratio of each stage's temperature to the one before.
            hold: The single-spin updates in a stage. A stage may end inside a sweep.

        Returns:
            The schedule, which does not depend on the length of the run.

        Examples:
            >>> Schedule.stepwise(8, 0.5, hold=20).temperatures(sweeps=4, size=10)
            array([8., 8., 4., 4.])

        References:
            S. Kirkpatrick, C. D. Gelatt and M. P. Vecchi, "Optimization by simulated annealing",
            Science 220, 671 (1983).
        """
        parameters = (
            *_checked_temperatures(start=start),
            checks.real(factor, "factor", 0),
            checks.whole(hold, "hold", 1),
        )
        return cls("stepwise", parameters)

    @classmethod
    def constant(cls, temperature: float) -> "Schedule":
        """Keep one temperature throughout.

        Args:
            temperature: At least 0.

        Returns:
            The schedule, for any number of sweeps.

        Examples:
            >>> Schedule.constant(2).temperatures(3)
            array([2., 2., 2.])
        """
        return cls("constant", _checked_temperatures(constant=temperature))

    @classmethod
    def through(cls, temperatures: ArrayLike) -> "Schedule":
        """Follow straight lines through the given temperatures, which are spread evenly over the run.

        Args:
            temperatures: One or more. With one for each sweep, they are used as they are.

        Returns:
            The schedule, for any number of sweeps.

        Examples:
            >>> Schedule.through([1, 3, 0]).temperatures(5)
            array([1. , 2. , 3. , 1.5, 0. ])
        """
        array = checks.number_array(temperatures, "the temperatures").astype(float)
        if array.ndim != 1 or not array.size:
            raise ValueError(
                "a schedule must be a Schedule, a function or a list of temperatures, "
                f"not {temperatures!r:.60}"
            )
        _checked_temperatures(lowest=array.min())
        return cls("through", tuple(array.tolist()))

    @classmethod
    def from_function(cls, function: Callable[[int], Any], sweeps: int) -> "Schedule":
        """Take the temperatures from a function of the sweep's number, such as one of optax's schedules.

        `anneal` calls this itself when its `schedule` is a function.

        Args:
            function: Gives the temperature of sweep 0, 1, 2 and so on.
            sweeps: The length of the run.

        Returns:
            The schedule through those temperatures.

        Examples:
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
        """List the temperatures of a run.

        Args:
            sweeps: The length of the run.
            size: The spins in a sweep. Only a stepwise schedule depends on it.

        Returns:
            The temperature at the start of each sweep.
        """
        return Timeline(self, sweeps * size, size).at(np.arange(sweeps) * size)

    def __repr__(self) -> str:
        if self.kind == "through":
            first = self.parameters[0]
            last = self.parameters[-1]
            return f"through({len(self.parameters)} temperatures, {first:.4g} to {last:.4g})"
        return f"{self.kind}({', '.join(f'{value:.12g}' for value in self.parameters)})"


ScheduleLike = Schedule | ArrayLike | Callable[[int], Any]


def _checked_temperatures(**named: object) -> tuple[float, ...]:
    """Check temperatures, each of which an error would call by its keyword."""
    return tuple(checks.real(value, f"the {name} temperature", 0) for name, value in named.items())


class Timeline:
    """A schedule laid over a run of `updates` updates, `sweep` of them to a sweep."""

    def __init__(self, schedule: Schedule, updates: int, sweep: int) -> None:
        self.schedule = schedule
        self.updates = updates
        self.sweep = sweep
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
            return start ** (1 - self._progress(updates)) * end ** self._progress(updates)
        knots = self.parameters
        return np.interp(self._progress(updates, len(knots) - 1.0), np.arange(len(knots)), knots)

    def phases(self, start: int, stop: int, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The temperatures met by updates [start, stop), and for how many steps of `step` each holds."""
        edges = np.arange(start // self.hold, -(-stop // self.hold) + 1) * self.hold
        edges[0] = start
        edges[-1] = stop
        return self.at(edges[:-1]), (edges[1:] - edges[:-1]) // step

    def spans(self, boundaries: np.ndarray) -> list[tuple[int, int, int]]:
        """Cut the run wherever the temperature crosses one of `boundaries`.

        Each piece is (first update, end, band), where the band counts the boundaries above its temperature.
        """

        def bands(phases: np.ndarray) -> np.ndarray:
            return (self.at(phases * self.hold)[:, None] < boundaries).sum(axis=1)

        if self.schedule.kind != "stepwise":  # then the parameters are temperatures, and bound all the others
            band = int((self.parameters.max() < boundaries).sum())
            if band == (self.parameters.min() < boundaries).sum():
                return [(0, self.updates, band)]
        # Between these phases the temperature moves one way only, so bisection finds every change.
        last = -(-self.updates // self.hold) - 1
        corners = np.linspace(0, last, len(self.parameters) if self.schedule.kind == "through" else 2)
        phases = np.unique(
            np.concatenate([[0, last], np.floor(corners), np.ceil(corners).clip(max=last)]).astype(int)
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

    def _progress(self, updates: np.ndarray, of: float = 1) -> np.ndarray:
        """How far through the run these updates are, from 0 in the first phase to `of` in the last."""
        return updates // self.hold * of / max(-(-self.updates // self.hold) - 1, 1)
