"""What a run on cities returns."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._base import checks, stats
from .._base.stats import Basis, FailureRate, Interval
from ..graded import circuit
from ..runtime import devices
from . import report
from .batches import Batches, Ends
from .instance import Tsp

_HISTORY_NEURONS = 2**26  # in all the samples of a history


@dataclass(frozen=True, repr=False, eq=False)
class Tours:
    """A tour for each replica that has one."""

    tsp: Tsp
    tours: np.ndarray  # rows of city indices that begin with the first city; all -1 where there is no tour
    valid: np.ndarray

    @staticmethod
    def of(tsp: Tsp, tours: np.ndarray, valid: np.ndarray) -> "Tours":
        """Write each tour in one way only, so that equal tours have equal rows and equal lengths."""
        valid = valid & np.isfinite(tsp.lengths(tours))
        positions = (tours.argmin(axis=1)[:, None] + np.arange(tsp.size)) % tsp.size
        tours = np.take_along_axis(tours, positions, axis=1)
        if tsp.symmetric and tsp.size > 2:
            backward = tours[:, 1] > tours[:, -1]
            tours[backward, 1:] = tours[backward, :0:-1]
        return Tours(tsp, np.where(valid[:, None], tours, -1), valid)

    @cached_property
    def values(self) -> np.ndarray:
        """Each replica's length, as a float: infinite where there is no tour."""
        return np.where(self.valid, self.tsp.lengths(self.tours), np.inf)

    @property
    def replicas(self) -> int:
        """How many replicas ran all their steps."""
        return len(self.valid)

    @property
    def valid_share(self) -> float:
        """The share of replicas with a tour."""
        return self.validity.estimate

    @property
    def validity(self) -> Interval:
        """The same with its 95% interval."""
        return stats.proportion(int(self.valid.sum()), self.replicas)

    @property
    def best(self) -> Any:
        """The shortest length, or None without any tour."""
        return self.tsp.number(self.values.min()) if self.valid.any() else None

    @property
    def solution(self) -> list[Hashable] | None:
        """The ids of the cities along that tour."""
        return [self.tsp.ids[city] for city in self.tours[self.values.argmin()]] if self.valid.any() else None

    @property
    def mean(self) -> float:
        """The mean length of the tours; NaN if there are none."""
        lengths = self.values[self.valid]
        return float((lengths / len(lengths)).sum()) if len(lengths) else math.nan

    def failure_rate(self, target: Any = None) -> FailureRate:
        """The share of replicas with no tour, or with one longer than `target`.

        Without a target, the proven optimum serves for up to 18 cities, and otherwise the best found.
        """
        basis: Basis = "given"
        if target is not None:
            target = checks.value(target, "target")
        elif (target := self.tsp.optimum()) is not None:
            basis = "proven"
        else:
            target, basis = self.best, "best-found"
        limit = 0 if target is None else target
        return FailureRate.of(
            stats.misses(self.values, limit, False, self.tsp.tolerance(limit)), target, basis
        )

    def __repr__(self) -> str:
        valid = f"{self.valid.sum():,} of {self.replicas:,} valid"
        return f"<{type(self).__name__}: best length {self.best}, {valid}>"


class Failures(NamedTuple):
    """How many replicas failed in each way. No replica is counted twice."""

    settled_invalid: int
    moving_invalid: int
    diverged: int
    too_long: int


class History(NamedTuple):
    """The course of one replica."""

    steps: np.ndarray  # made before each sample
    outputs: np.ndarray  # V[sample, city, position]
    energy: np.ndarray  # in the network's own units


@dataclass(frozen=True, repr=False, eq=False)
class TourResult(Tours):
    """The network's own tours. Repairs and polish are kept apart. Printing a result gives its report."""

    settled: np.ndarray  # no V moves by more than 1e-6 in a step
    diverged: np.ndarray
    settings: dict[str, Any]  # `hopfield_tank(tsp, **settings)` gives the same tours
    seconds: float  # of wall time for the network, with compilation
    stopped: str | None = None  # "time limit" or "interrupt", if the run ended early
    repaired: Tours | None = None
    polished: Tours | None = None  # from the repaired tours if there are any, and otherwise the network's

    @staticmethod
    def of_ends(tsp: Tsp, ends: Ends, settings: dict[str, Any], seconds: float) -> "TourResult":
        """From where the replicas ended."""
        read = Tours.of(tsp, ends.tours, ends.valid)
        return TourResult(tsp, read.tours, read.valid, ends.settled, ends.diverged, settings, seconds)

    @property
    def seed(self) -> int:
        """As given, or as drawn."""
        return self.settings["seed"]

    def failures(self, target: Any = None) -> Failures:
        """The failures of `failure_rate`, by cause."""
        invalid = ~self.valid & ~self.diverged
        counts = [
            int(mask.sum()) for mask in (invalid & self.settled, invalid & ~self.settled, self.diverged)
        ]
        return Failures(*counts, self.failure_rate(target).failures - sum(counts))  # type: ignore[call-arg]

    def history(self, replica: int | None = None, samples: int = 201) -> History:
        """Run one replica again, by default the best. Samples span the run, and are densest early on."""
        if replica is None:
            replica = int(self.values.argmin()) if self.replicas else 0
        if checks.whole(replica, "replica", 0) >= self.settings["replicas"]:
            raise ValueError(f"replica must be below {self.settings['replicas']}, not {replica}")
        samples = min(checks.whole(samples, "samples", 2), _HISTORY_NEURONS // self.tsp.size**2)
        batches = Batches(self.tsp, [self.settings])
        moments = np.unique((np.linspace(0, 1, samples) ** 2 * batches.steps).astype(int))
        on, lane = devices.visible().at_most(1), replica % batches.width
        network, state = batches.start(on, replica - lane + np.arange(batches.width)[None])
        outputs, energies = [], []
        for first, last in zip([0, *moments], moments, strict=False):
            state = circuit.advance(network, state, first, last, on)
            outputs.append(np.asarray(state.v)[0, ..., lane].copy())
            energies.append(np.asarray(on.run(circuit.energy_of, (), network, state.v))[0, lane])
        return History(moments, np.array(outputs), np.array(energies))

    def report(self, target: Any = None) -> str:
        """A few lines for people."""
        return report.as_text(self, target)

    def to_dict(self, target: Any = None) -> dict[str, Any]:
        """The same, with the solution and the settings, in types that JSON holds."""
        return report.as_dict(self, target)

    def plot(self, path: Any = None) -> Any:
        """A Matplotlib figure of the best tour and of its energy against time; saved to `path` if given."""
        from . import plots  # slow to import

        return plots.summary(self, path)

    def plot_settling(self, path: Any = None, replica: int | None = None, moments: int = 5) -> Any:
        """A figure of the city-by-position grid at several moments, each above the tour it implies."""
        from . import plots

        return plots.settling(self.tsp, self.history(replica), checks.whole(moments, "moments", 2), path)

    def animate(self, path: Any, replica: int | None = None, frames: int = 40) -> None:
        """Save the grid and its tour, as they settle, in a GIF."""
        from . import plots

        plots.animation(self.tsp, self.history(replica), checks.whole(frames, "frames", 2), path)

    def __str__(self) -> str:
        return self.report()
