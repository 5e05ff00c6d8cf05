"""What a run on cities returns."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._base import checks, stats
from .._base.stats import FailureRate, Interval
from ..graded import circuit
from ..runtime import devices
from . import comparison, report
from .batches import Batches
from .instance import Tsp
from .rescue import Rescued
from .settling import Ends, Progress

_HISTORY_NEURONS = 2**26  # in all the samples of a history


@dataclass(frozen=True, repr=False, eq=False)
class Tours:
    """A tour for each replica that has one."""

    tsp: Tsp
    tours: np.ndarray  # rows of city indices that begin with the first city; all -1 where there is no tour
    valid: np.ndarray
    rescued: Rescued | None = field(default=None, kw_only=True)

    @staticmethod
    def of(tsp: Tsp, tours: np.ndarray, valid: np.ndarray, rescued: Rescued | None = None) -> "Tours":
        """Write each tour in one way only, so that equal tours have equal rows and equal lengths."""
        valid = valid & tsp.on_roads(tours)
        return Tours(tsp, np.where(valid[:, None], tsp.standard(tours), -1), valid, rescued=rescued)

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
    def best(self) -> int | float | None:
        """The length of `solution`, or None without any tour."""
        return None if self.solution is None else self.tsp.length(self.solution)

    @property
    def solution(self) -> list[Hashable] | None:
        """The ids of the cities along the shortest tour. If no replica has one, the rescued tour or None."""
        if self.best_replica is not None:
            return self.tsp.named(self.tours[self.best_replica])
        return self.rescued and self.rescued.solution

    @property
    def best_is_rescued(self) -> bool:
        """Whether `best` and `solution` are no replica's, but the rescued tour's."""
        return self.rescued is not None and not self.valid.any()

    @cached_property
    def best_replica(self) -> int | None:
        """The first replica with the shortest tour, or None."""
        if not self.valid.any():
            return None
        return int(np.where(self._misses(self._shortest), np.inf, self.values).argmin())

    @cached_property
    def _shortest(self) -> np.ndarray:
        return comparison.shortest(self.tsp, self.tours[self.valid])

    def _misses(self, goal: np.ndarray | float | Fraction) -> np.ndarray:
        """Whether each replica has no tour, or a longer one than this tour or length."""
        longer = comparison.longer_than_tour if isinstance(goal, np.ndarray) else comparison.longer_than
        missed = ~self.valid
        missed[self.valid] = longer(self.tsp, self.tours[self.valid], goal)  # type: ignore[arg-type]
        return missed

    @property
    def mean(self) -> float:
        """The mean length of the tours; NaN if there are none."""
        lengths = self.values[self.valid]
        return float((lengths / len(lengths)).sum()) if len(lengths) else math.nan

    def failure_rate(self, target: Any = None) -> FailureRate:
        """The share of replicas with no tour, or with one longer than `target`.

        Without a target, the proven optimum serves for up to 18 cities, and otherwise the best found.
        """
        if target is not None:
            number = checks.value(target, "target")
            exact = target if isinstance(target, Fraction) else number
            return FailureRate.of(self._misses(exact), number, "given")
        if self.tsp.optimal_tour is not None:
            return FailureRate.of(self._misses(self.tsp.optimal_tour), self.tsp.optimum(), "proven")
        if self.valid.any():
            return FailureRate.of(self._misses(self._shortest), self.best, "best-found")
        return FailureRate.of(~self.valid, None, "best-found")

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
    seconds: float  # of wall time for the replicas, with compilation, repair and polish
    stopped: str | None = None  # "time limit" or "interrupt", if the run ended early
    repaired: Tours | None = None
    polished: Tours | None = None  # from the repaired tours if there are any, and otherwise the network's
    first_batch: Progress = field(default_factory=Progress)

    @staticmethod
    def of_ends(tsp: Tsp, ends: Ends, settings: dict[str, Any], seconds: float) -> "TourResult":
        """From where the replicas ended."""
        read = Tours.of(tsp, ends.tours, ends.valid)
        return TourResult(tsp, read.tours, read.valid, ends.settled, ends.diverged, settings, seconds)

    @property
    def seed(self) -> int:
        """As given, or as drawn."""
        return self.settings["seed"]

    @property
    def optimal_solution(self) -> list[Hashable] | None:
        """The ids along a tour that is proven shortest, whether or not a replica found it; else None."""
        return None if self.tsp.optimal_tour is None else self.tsp.named(self.tsp.optimal_tour)

    def failures(self, target: Any = None) -> Failures:
        """The failures of `failure_rate`, by cause."""
        invalid = ~self.valid & ~self.diverged
        counts = [
            int(mask.sum()) for mask in (invalid & self.settled, invalid & ~self.settled, self.diverged)
        ]
        return Failures(*counts, self.failure_rate(target).failures - sum(counts))  # type: ignore[call-arg]

    def history(self, replica: int | None = None, samples: int = 201) -> History:
        """Run one replica again, by default the best. Samples span the run, and are densest early on.

        If no replica finished, the default is the first, as far as it got.
        """
        steps = self.first_batch.steps if replica is None and not self.replicas else self.settings["steps"]
        if replica is None:
            replica = self.best_replica or 0
        if checks.whole(replica, "replica", 0) >= self.settings["replicas"]:
            raise ValueError(f"replica must be below {self.settings['replicas']}, not {replica}")
        samples = min(checks.whole(samples, "samples", 2), _HISTORY_NEURONS // self.tsp.size**2)
        batches = Batches(self.tsp, [self.settings])
        moments = np.unique((np.linspace(0, 1, samples) ** 2 * steps).astype(int))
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

    def plot(self, path: Any = None, energy: bool = True) -> Any:
        """A Matplotlib figure of the best tour; saved to `path` if given.

        With `energy`, its replica runs again to show the energy against time. A rescued tour has none.
        """
        from . import plots  # slow to import

        return plots.summary(self, path, energy and not self.best_is_rescued)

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
