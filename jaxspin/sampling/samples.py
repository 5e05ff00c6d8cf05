"""`Samples`: the draws of `sample`, their means, and whether to trust them."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.output import Destination
from .._base.stats import Interval
from .._base.text import counted, finite, plain_label
from ..problems import Problem
from ..results import storage
from ..results.face import Reportable
from .diagnosis import LEAST_DRAWS, R_HAT_LIMIT, Summary
from .wording import ROUNDED_AWAY, problem_lines, with_interval

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Observable = Callable[[np.ndarray], ArrayLike]


@dataclass(frozen=True, repr=False, eq=False)
class Samples(Reportable):
    """Draws from independent chains. Those of one chain are correlated, so intervals rest on chain means.

    Attributes:
        problem: what was sampled.
        states: ±1, or 0/1 for a QUBO, as [chain, draw, spin].
        energies: as [chain, draw].
        temperatures: the ladder, from the sampled temperature up.
        ladder_energies: the energies of every rung at some of the draws, as [chain, draw, rung].
        swap_rates: between neighbouring rungs.
        round_trips: for each chain, how many states came down from the top rung during the draws.
        seed: repeats the run.
        sweeps: between two draws.
        burn_in: the sweeps that came before the draws.
        stopped: "time limit" or "interrupt" if the run was cut short, and otherwise None.
        rounded: whether terms that matter at this temperature were too small for 64-bit fields.

    Examples:
        >>> import jaxspin as js
        >>> js.sample(js.Network([[0, 1], [1, 0]]), temperature=1, chains=8, draws=50, seed=1).states.shape
        (8, 50, 2)
    """

    problem: Problem
    states: np.ndarray
    energies: np.ndarray
    temperatures: np.ndarray
    ladder_energies: np.ndarray
    swap_rates: np.ndarray
    round_trips: float
    seed: int
    sweeps: int
    burn_in: int
    stopped: str | None = None
    rounded: bool = False

    def mean(self, observable: Observable | None = None) -> Interval:
        """The mean energy, or that of an observable. A warning says if the chains disagree about the latter.

        Args:
            observable: maps rows of states to a number, or an array, for each row.

        Returns:
            The estimate and its 95% interval: three numbers, or three arrays. The bounds are NaN if the run
            was stopped before its fourth draw.

        Examples:
            >>> import jaxspin as js
            >>> samples = js.sample(js.Network(bias=[0.3, -1]), temperature=1, seed=1)
            >>> samples.mean(lambda states: states).estimate.round(1)
            array([ 0.3, -0.8])
        """
        if self._too_short:
            values = self.energies if observable is None else list(self._values(observable))
            estimate: Any = np.mean(values, axis=(0, 1))  # a number, or an array for a vector
            return _plain(Interval(estimate, estimate * math.nan, estimate * math.nan))
        if observable is None:
            # An excitation that no draw showed costs at least about this, or it would have been seen.
            return _plain(self._energy.interval(self.temperatures[0] * math.log(self.states.size)))
        summary = Summary.of(self._values(observable))
        if (unmixed := summary.unmixed()).any():
            r_hat = summary.split_r_hat()[unmixed].max()
            warnings.warn(
                f"the chains have not mixed in this observable (R-hat {r_hat:.4g}): raise draws or sweeps",
                stacklevel=2,
            )
        sizes = np.abs(summary.most)
        return _plain(summary.interval(np.where(sizes > 0, 2 * sizes, 1)))

    @property
    def r_hat(self) -> float:
        """Split R-hat of the energy. It is near 1 if every half of every chain saw the same distribution."""
        return math.nan if self._too_short else float(self._energy.split_r_hat())

    @property
    def mixed(self) -> bool:
        """Whether states travelled the ladder, and the chains agree on the energy and on every spin."""
        return not self.doubts()

    def doubts(self, r_hat_limit: float = R_HAT_LIMIT) -> list[str]:
        """The reasons to think that the chains have not mixed.

        Args:
            r_hat_limit: a quantity is unsettled if its R-hat is significantly above this.

        Returns:
            A short text for each reason, and so an empty list if `mixed`.

        Examples:
            >>> import jaxspin as js
            >>> js.sample(js.Network([[0, 1], [1, 0]]), temperature=1, seed=1).doubts()
            []
        """
        if self._too_short:
            return [f"only {counted(self.energies.shape[1], 'draw')} a chain"]
        doubts = [ROUNDED_AWAY] if self.rounded else []
        if self.round_trips < 1:
            doubts.append(f"{self.round_trips:.2g} round trips a chain")
        for name, summary in self._watched.items():
            if (unmixed := summary.unmixed(r_hat_limit)).any():
                r_hats = np.where(unmixed, summary.split_r_hat(), 0)
                doubts.append(f"{name.format(r_hats.argmax())} is unsettled, with R-hat {r_hats.max():.4g}")
        return doubts

    def to_dict(self) -> dict[str, Any]:
        """The facts of the report, the ladder and each spin's mean, in types that JSON holds."""
        chains, draws = self.energies.shape
        labels = self.problem.labels
        facts = {
            "problem": self.problem.kind,
            "spins": self.problem.size,
            "temperature": float(self.temperatures[0]),
            "energy": self.mean()._asdict(),
            "spin_means": self.states.mean(axis=(0, 1)).tolist(),
            "labels": labels and [plain_label(label) for label in labels],
            "mixed": self.mixed,
            "doubts": self.doubts(),
            "r_hat": self.r_hat,
            "round_trips": self.round_trips,
            "temperatures": self.temperatures.tolist(),
            "swap_rates": self.swap_rates.tolist(),
            "chains": chains,
            "draws": draws,
            "sweeps": self.sweeps,
            "burn_in": self.burn_in,
            "seed": self.seed,
            "stopped": self.stopped,
        }
        return finite(facts)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each chain and draw, which are its index: the spins under their labels, then `energy`.

        If a spin has that name, the last column's name gains an underscore.
        """
        import pandas as pd  # slow to import

        index = pd.MultiIndex.from_product(map(range, self.energies.shape), names=["chain", "draw"])
        columns = pd.Index(self.problem.labels or range(self.problem.size), tupleize_cols=False)
        table = pd.DataFrame(self.states.reshape(len(index), -1), index, columns)
        name = "energy"
        while name in columns:
            name += "_"
        table[name] = self.energies.ravel()
        return table

    def plot(self, path: Destination | None = None) -> "Figure":
        """The energy along the chains, its histogram, and each spin's mean. A `path` saves the figure."""
        from .plots import plot_samples  # slow to import

        return plot_samples(self.states, self.energies, self.temperatures[0], self.mixed, path)

    def save(self, path: Destination) -> None:
        """Store the draws and their problem in one `.npz` file, which `load` opens."""
        facts = storage.facts_of(self)
        storage.write(path, "samples", facts | {"problem": storage.described(self.problem)})

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Samples":
        """The samples that `save` wrote, for `load`. Facts that this version does not know are left out."""
        facts = storage.decoded(facts, arrays)
        facts["problem"] = storage.rebuilt(facts["problem"])
        return storage.from_facts(cls, facts)

    def __repr__(self) -> str:
        chains, draws = self.energies.shape
        mean, low, high = self.mean()
        return (
            f"<Samples: {chains} chains x {draws} draws at T = {self.temperatures[0]:g}, "
            f"mean energy {mean:.6g} ({low:.6g} to {high:.6g}), {'mixed' if self.mixed else 'NOT mixed'}>"
        )

    def _report_lines(self) -> dict[str, str]:
        chains, draws = self.energies.shape
        lines = problem_lines(self.problem, self.stopped)
        lines["Temperature"] = f"{self.temperatures[0]:.6g}"
        lines["Mean energy"] = with_interval(self.mean())
        lines["Mixed"] = "yes" if self.mixed else f"NO: {'; '.join(self.doubts())}"
        if len(self.temperatures) > 1:
            lines["Ladder"] = (
                f"{len(self.temperatures)} rungs up to T = {self.temperatures[-1]:.4g}, "
                f"least swap rate {self.swap_rates.min():.0%}, {self.round_trips:.3g} round trips a chain"
            )
        lines["Run"] = (
            f"{chains:,} chains x {counted(draws, 'draw')}, {counted(self.sweeps, 'sweep')} apart, "
            f"after {counted(self.burn_in, 'sweep')}, seed {self.seed}"
        )
        return lines

    @property
    def _too_short(self) -> bool:
        return self.energies.shape[1] < LEAST_DRAWS

    @cached_property
    def _energy(self) -> Summary:
        return Summary.of(self.energies)

    @cached_property
    def _watched(self) -> dict[str, Summary]:
        """The quantities that the diagnosis looks at, under the names that a warning gives them."""
        watched = {
            "the energy": self._energy,
            "the spin in column {}": Summary.of_spins(self.states),
            "the magnetisation": Summary.of(chain.sum(axis=1, dtype=np.int32) for chain in self.states),
            "the overlap of two chains": Summary.of_overlaps(self.states),
        }
        if self.ladder_energies.shape[1] >= LEAST_DRAWS:
            # States that cannot leave the lowest rungs fill them from the bottom, and show only higher up.
            watched["the energy at rung {}"] = Summary.of(self.ladder_energies)
        return watched

    def _values(self, observable: Observable) -> Iterator[np.ndarray]:
        """The observable's checked values, chain by chain. It gets int64, since sums of int8 overflow."""
        for chain in self.states:
            values = np.asarray(observable(chain.astype(np.int64)), float)
            if values.shape[:1] != chain.shape[:1]:
                raise ValueError(
                    f"the observable must return a value for each row of states, "
                    f"but for {len(chain)} rows it returned shape {values.shape}"
                )
            if not np.isfinite(values).all():
                raise ValueError(f"the observable must be finite, not {values[~np.isfinite(values)][0]}")
            yield values


def _plain(interval: Interval) -> Interval:
    """With Python's floats in place of arrays of no dimensions."""
    return interval if np.ndim(interval.estimate) else Interval(*map(float, interval))
