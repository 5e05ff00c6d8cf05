"""`Thermodynamics`: the result of `thermodynamics`, as tables, a report and a figure."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.output import Destination
from .._base.stats import Interval
from .._base.text import counted, duration, finite
from ..problems import Problem
from ..results import storage
from ..results.face import Reportable
from .estimates import overlap_bins
from .measuring import METHODS
from .wording import problem_lines, with_interval, with_margin

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_REPORTED = {
    "log_z": "ln Z",
    "energy": "energy",
    "entropy": "entropy",
    "specific_heat": "specific heat",
    "magnetisation": "magnetisation",
    "susceptibility": "susceptibility",
    "binder": "Binder ratio",
}
_MOST_REPORTED_ROWS = 25
_LARGEST_LOG = 700  # of a number that a float holds


@dataclass(frozen=True, repr=False, eq=False)
class Thermodynamics(Reportable):
    """Thermodynamic quantities at some temperatures, each with its 95% interval.

    With N spins and m the mean of the spins as ±1, the quantities are `log_z`, `free_energy`, `energy` and
    `entropy` of the whole network, `specific_heat` = var(E) / (N T²), `magnetisation` = ⟨|m|⟩,
    `signed_magnetisation` = ⟨m⟩, `susceptibility` = N var(|m|) / T, and `binder` = 1 - ⟨m⁴⟩ / (3 ⟨m²⟩²).

    Attributes:
        problem: what was simulated.
        temperatures: as they were asked for.
        estimates: for each quantity, a row of estimate, low and high for each temperature.
        overlap_chances: as [temperature, estimate or low or high, bin]; `overlaps` is their table.
        doubts: for each temperature, why its intervals cannot be trusted, or None.
        ground_energy: the lowest energy at the end of the cooling. It is not proven to be the lowest of all.
        ground_entropy: the logarithm of the number of states with that energy; None if the runs disagree.
        method: "population" or "tempering".
        steps: all the temperatures that were passed through.
        replicas: the states that were measured at each temperature.
        sweeps: between two steps, or two draws.
        seed: repeats the run.
        seconds: that the call took.
        stopped: "time limit" or "interrupt" if the run was cut short, and otherwise None.

    Examples:
        >>> import jaxspin as js
        >>> pair = js.thermodynamics(js.Network([[0, 1], [1, 0]]), [1], seed=1)
        >>> pair.converged, pair.table.energy.round(1).tolist()
        (True, [-0.8])
    """

    problem: Problem
    temperatures: np.ndarray
    estimates: dict[str, np.ndarray]
    overlap_chances: np.ndarray
    doubts: list[str | None]
    ground_energy: int | float | None
    ground_entropy: Interval | None
    method: str
    steps: np.ndarray
    replicas: int
    sweeps: int
    seed: int
    seconds: float
    stopped: str | None = None

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each temperature: each quantity with its `_low` and `_high`, and then `converged`."""
        import pandas as pd  # slow to import

        return pd.DataFrame(self._columns())

    @property
    def overlaps(self) -> "pd.DataFrame":
        """The distribution of the overlap q between two independent states: a row for each temperature and q.

        The columns are `temperature`, `overlap`, `probability`, `probability_low` and `probability_high`.
        Beyond 64 spins, neighbouring values of q share a bin, and `overlap` is its centre.
        """
        import pandas as pd  # slow to import

        centres = self._overlap_centres()
        columns = {
            "temperature": self.temperatures.repeat(len(centres)),
            "overlap": np.tile(centres, len(self.temperatures)),
        }
        return pd.DataFrame(columns | _three_columns("probability", self.overlap_chances))

    @property
    def ground_states(self) -> Interval | None:
        """How many states have `ground_energy`, mirror images included; None if the runs disagree."""
        if self.ground_entropy is None:
            return None
        return Interval(*(math.exp(log) if log < _LARGEST_LOG else math.inf for log in self.ground_entropy))

    @property
    def converged(self) -> bool:
        """Whether the independent runs agree at every temperature, so that the intervals can be trusted."""
        return not any(self.doubts)

    @property
    def first_doubt(self) -> str | None:
        """The hottest temperature that has not converged and why, in words; None if all have."""
        pairs = zip(self.temperatures.tolist(), self.doubts, strict=True)
        doubted = [(temperature, doubt) for temperature, doubt in pairs if doubt]
        if not doubted:
            return None
        temperature, doubt = max(doubted)
        return f"at {len(doubted)} of {len(self.doubts)} temperatures (at T = {temperature:.4g}, {doubt})"

    def to_pandas(self) -> "pd.DataFrame":
        """The `table`."""
        return self.table

    def to_dict(self) -> dict[str, Any]:
        """The table as a list of rows, the overlaps, the ground states and the settings, for JSON."""
        columns = self._columns()
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        chances = self.overlap_chances.astype(object)
        chances[np.isnan(self.overlap_chances)] = None
        facts = {
            "problem": self.problem.kind,
            "spins": self.problem.size,
            "table": [finite(dict(zip(columns, row, strict=True))) for row in rows],
            "overlaps": {
                "overlap": self._overlap_centres().tolist(),
                **{name: chances[:, place].tolist() for place, name in enumerate(Interval._fields)},
            },
            "ground_energy": self.ground_energy,
            "ground_states": self.ground_states and self.ground_states._asdict(),
            "ground_entropy": self.ground_entropy and self.ground_entropy._asdict(),
            "converged": self.converged,
            "steps": len(self.steps),
        }
        names = ["doubts", "method", "replicas", "sweeps", "seed", "seconds", "stopped"]
        return finite(facts | {name: getattr(self, name) for name in names})

    def plot(self, path: Destination | None = None) -> "Figure":
        """Each quantity against temperature, and the distribution of the overlap. A `path` saves it."""
        from .plots import plot_thermodynamics  # slow to import

        return plot_thermodynamics(self.table, self.overlaps, self.problem.size, path)

    def save(self, path: Destination) -> None:
        """Store the estimates and their problem in one `.npz` file, which `load` opens."""
        facts = storage.facts_of(self)
        storage.write(path, "thermodynamics", facts | {"problem": storage.described(self.problem)})

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Thermodynamics":
        """What `save` wrote, for `load`. Facts that this version does not know are left out."""
        facts = storage.decoded(facts, arrays)
        facts["problem"] = storage.rebuilt(facts["problem"])
        facts["ground_entropy"] = facts["ground_entropy"] and Interval(*facts["ground_entropy"])
        return storage.from_facts(cls, facts)

    def report(self) -> str:
        """A few lines on the run, and a table of the main quantities. `print(result)` shows the same."""
        return f"{super().report()}\n\n{self._short_table().to_string(index=False)}"

    def __repr__(self) -> str:
        return (
            f"<Thermodynamics: {counted(len(self.temperatures), 'temperature')} of "
            f"{counted(self.problem.size, 'spin')}, {'converged' if self.converged else 'NOT converged'}>"
        )

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self._short_table().to_html(index=False)

    def _report_lines(self) -> dict[str, str]:
        method = METHODS[self.method]
        lines = problem_lines(self.problem, self.stopped)
        lines["Converged"] = "yes" if self.converged else f"NO {self.first_doubt}; marked ? below"
        if self.ground_energy is not None:
            lines["Lowest energy found"] = f"{self.ground_energy}"
            lines["States with it"] = self._ground_states_in_words()
        lines["Run"] = (
            f"{method.title}: {self.replicas:,} states from {counted(method.runs, method.run_name)}, "
            f"{counted(len(self.steps), 'temperature')} x {counted(self.sweeps, 'sweep')}, seed {self.seed}"
        )
        lines["Time"] = duration(self.seconds)
        lines["Table"] = "estimates ± the half-widths of their 95% intervals"
        if len(self.temperatures) > _MOST_REPORTED_ROWS:
            lines["Table"] += f", at {_MOST_REPORTED_ROWS} of the {len(self.temperatures):,} temperatures"
        return lines

    def _ground_states_in_words(self) -> str:
        if self.ground_entropy is None or self.ground_states is None:
            return "unknown, since the runs disagree there: raise replicas or sweeps"
        if math.isinf(self.ground_states.high):
            return f"e to the power of {with_interval(self.ground_entropy)}"
        return with_interval(self.ground_states)

    def _short_table(self) -> "pd.DataFrame":
        """The main quantities as text."""
        import pandas as pd  # slow to import

        count = len(self.temperatures)
        rows = np.linspace(0, count - 1, min(count, _MOST_REPORTED_ROWS)).round().astype(int)
        columns = {"T": [f"{'? ' * bool(self.doubts[row])}{self.temperatures[row]:.5g}" for row in rows]}
        for name, title in _REPORTED.items():
            columns[title] = [with_margin(Interval(*self.estimates[name][row])) for row in rows]
        return pd.DataFrame(columns)

    def _columns(self) -> dict[str, np.ndarray]:
        columns = {"temperature": self.temperatures}
        for name, values in self.estimates.items():
            columns |= _three_columns(name, values)
        return columns | {"converged": np.array([not doubt for doubt in self.doubts])}

    def _overlap_centres(self) -> np.ndarray:
        bins = overlap_bins(self.problem.size)
        return np.bincount(bins, np.linspace(-1, 1, len(bins))) / np.bincount(bins)


def _three_columns(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """The estimates and the two bounds, which lie along the second axis."""
    return {name + suffix: values[:, place].ravel() for place, suffix in enumerate(["", "_low", "_high"])}
