"""What a run on cities returns."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from .. import __version__
from .._base import archive, checks, stats
from .._base.output import Destination, write_csv
from .._base.stats import FailureRate, Interval
from .._base.text import aligned
from ..graded.circuit import Flow
from ..graded.stepping import Stepper
from ..results import storage
from ..results.face import Reportable
from ..runtime import devices
from . import comparison, report
from .batches import Batches, TourSettings
from .instance import Tsp
from .rescue import Rescued
from .settling import Ends, FirstBatch

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_HISTORY_NEURONS = 2**26  # in all the samples of a history


@dataclass(frozen=True, repr=False, eq=False)
class Tours:
    """A tour for each replica that has one.

    Attributes:
        tsp: the cities.
        tours: rows of city indices that begin with the first city; all -1 where there is no tour.
        valid: whether each replica has a tour.
        rescued: one more tour, made after a stop or if no replica kept to the roads.
    """

    tsp: Tsp
    tours: np.ndarray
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

    def failure_rate(self, target: float | Fraction | None = None) -> FailureRate:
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
class TourResult(Tours, Reportable):
    """The network's own tours, with repairs and polish kept apart. Printing a result gives its report.

    Attributes:
        settled: for each replica, whether no V moves by more than 1e-6 in a step.
        diverged: for each replica, whether some u is not finite.
        settings: `hopfield_tank(tsp, **settings)` gives the same tours.
        seconds: of wall time, with compilation, repair and polish.
        stepping_seconds: the part of that time in which the finished replicas made their steps.
        stopped: "time limit" or "interrupt", if the run ended early.
        repaired: each finite state as its nearest tour, if that was asked for.
        polished: the repaired tours, or else the network's, after 2-opt and Or-opt, if that was asked for.
        first_batch: how far the first replicas got, and in what time.
        version: of the jaxspin that ran it.

    Examples:
        >>> import jaxspin as js
        >>> js.hopfield_tank(js.Tsp(), replicas=4, seed=1).solution
        [1, 3, 2, 10, 9, 8, 7, 6, 5, 4]
    """

    settled: np.ndarray
    diverged: np.ndarray
    settings: TourSettings
    seconds: float
    stepping_seconds: float
    stopped: str | None = None
    repaired: Tours | None = None
    polished: Tours | None = None
    first_batch: FirstBatch = field(default_factory=FirstBatch)
    version: str = __version__

    @staticmethod
    def of_ends(tsp: Tsp, ends: Ends, settings: TourSettings, seconds: float) -> "TourResult":
        """The result of replicas that ended so, without repair or polish."""
        read = Tours.of(tsp, ends.tours, ends.valid)
        stepping = float(ends.seconds.sum())
        return TourResult(
            tsp, read.tours, read.valid, ends.settled, ends.diverged, settings, seconds, stepping
        )

    @property
    def seed(self) -> int:
        """As given, or as drawn."""
        return self.settings["seed"]

    @property
    def optimal_solution(self) -> list[Hashable] | None:
        """The ids along a tour that is proven shortest, whether or not a replica found it; else None."""
        return None if self.tsp.optimal_tour is None else self.tsp.named(self.tsp.optimal_tour)

    def failures(self, target: float | None = None) -> Failures:
        """The failures of `failure_rate`, by cause."""
        invalid = ~self.valid & ~self.diverged
        counts = [
            int(mask.sum()) for mask in (invalid & self.settled, invalid & ~self.settled, self.diverged)
        ]
        return Failures(*counts, self.failure_rate(target).failures - sum(counts))  # type: ignore[call-arg]

    def time_to_solution(self, target: float | None = None) -> Interval:
        """Seconds to reach the target of `failure_rate` with 99% certainty, at this run's pace."""
        return self.failure_rate(target).time_to_solution(self.stepping_seconds / max(self.replicas, 1))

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
        if self.settings.get("optimizer") == report.OPTAX:
            raise ValueError("this run cannot be repeated: its optax optimizer was not saved with it")
        batches = Batches(self.tsp, [self.settings])
        moments = np.unique((np.linspace(0, 1, samples) ** 2 * steps).astype(int))
        on = devices.visible().at_most(1)
        lane = replica % batches.width
        stepper = Stepper(*batches.start(on, replica - lane + np.arange(batches.width)[None]), on=on)
        outputs = []
        energies = []
        for moment in moments:
            stepper.advance(moment)
            outputs.append(np.asarray(stepper.state.v)[0, ..., lane].copy())
            energies.append(np.asarray(on.run(_energy, (), stepper.flow, stepper.state.v))[0, lane])
        return History(moments, np.array(outputs), np.array(energies))

    def report(self, target: float | None = None) -> str:
        """A few lines for people, with failures counted as by `failure_rate`."""
        return aligned(self._report_lines(target))

    def to_dict(self, target: float | None = None) -> dict[str, Any]:
        """The same, with the solution and the settings, in types that JSON holds."""
        return report.as_dict(self, target)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each replica: the id of the city at each position from 1, or None, then its figures.

        They are `length`, `valid`, `settled` and `diverged`, and perhaps `repaired` and `polished` lengths.
        """
        import pandas as pd  # slow to import

        ids = np.fromiter((*self.tsp.ids, None), object)  # so index -1 gives None
        table = pd.DataFrame(ids[self.tours], columns=range(1, self.tsp.size + 1), dtype=object)
        table = table.assign(
            length=self.values, valid=self.valid, settled=self.settled, diverged=self.diverged
        )
        for name, tours in ("repaired", self.repaired), ("polished", self.polished):
            if tours is not None:
                table[name] = tours.values
        return table.rename_axis("replica")

    def plot(
        self, path: Destination | None = None, target: float | None = None, *, energy: bool = True
    ) -> "Figure":
        """A figure of the best tour, all replicas' lengths, and the best replica's energy against time.

        Args:
            path: where to save it, if anywhere.
            target: as for `failure_rate`.
            energy: whether to draw the energy, for which the replica runs again. A rescued tour has none.

        Returns:
            A Matplotlib figure.
        """
        from . import plots  # slow to import

        repeatable = not self.best_is_rescued and self.settings.get("optimizer") != report.OPTAX
        return plots.summary(self, path, target, energy and repeatable)

    def plot_settling(
        self, path: Destination | None = None, replica: int | None = None, moments: int = 5
    ) -> "Figure":
        """A figure of the city-by-position grid at several moments, each above the tour it implies."""
        from . import plots

        return plots.settling(self.tsp, self.history(replica), checks.whole(moments, "moments", 2), path)

    def animate(self, path: Destination, replica: int | None = None, frames: int = 40) -> None:
        """Save the grid and its tour, as they settle, in a GIF."""
        from . import plots

        plots.animation(self.tsp, self.history(replica), checks.whole(frames, "frames", 2), path)

    @property
    def shortest_solution(self) -> list[Hashable] | None:
        """The shortest tour that the run made, be it the network's own, repaired, polished or rescued."""
        sources = self, self.repaired, self.polished, self.rescued
        found = [self.tsp.indices(source.solution) for source in sources if source and source.solution]
        return self.tsp.named(comparison.shortest(self.tsp, np.array(found))) if found else None

    def save_solution(self, path: Destination) -> None:
        """Write `shortest_solution` as CSV: each position from 1, its city, and the distance to the next."""
        if (cities := self.shortest_solution) is None:
            raise ValueError(f"there is no tour to write to {path}")
        legs = self.tsp.legs(self.tsp.indices(cities))
        write_csv(path, {"position": range(1, len(cities) + 1), "city": cities, "distance": legs})

    def save(self, path: Destination) -> None:
        """Write the whole result, with its cities, to a file that `js.load` and `jaxspin report` open."""
        facts = storage.facts_of(self)
        facts["tsp"] = self.tsp.described()
        facts["settings"] = report.plain_settings(self.settings)
        for name in "repaired", "polished":
            facts[name] = facts[name] and [facts[name].tours, facts[name].valid]
        arrays: dict[str, np.ndarray] = {}
        archive.write(path, "tours", storage.encoded(facts, "", arrays), arrays)

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "TourResult":
        """The result that `save` wrote, for `load`. Facts that this version does not know are left out."""
        facts = storage.decoded(facts, arrays)
        tsp = Tsp.rebuilt(facts["tsp"])
        rescued = facts["rescued"] and Rescued(*facts["rescued"])
        facts |= {"tsp": tsp, "rescued": rescued, "first_batch": FirstBatch(*facts["first_batch"])}
        for name in "repaired", "polished":
            facts[name] = facts[name] and Tours(tsp, facts[name][0], facts[name][1], rescued=rescued)
        result = storage.from_facts(cls, facts)
        for part in filter(None, (result, result.repaired, result.polished)):
            if (np.sort(part.tours[part.valid]) != np.arange(tsp.size)).any():
                raise ValueError("a tour does not visit each city once")
        return result

    def _report_lines(self, target: float | None = None) -> dict[str, str]:
        return report.as_lines(self, target)


def _energy(flow: Flow, v: jax.Array) -> jax.Array:
    """E for each replica, as a function that devices can run."""
    return flow.energy(v)
