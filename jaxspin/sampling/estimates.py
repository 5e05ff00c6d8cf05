"""Thermodynamic quantities and their intervals, from independent runs at one temperature.

A run is a population or a chain. Its states are correlated, so every interval is a jackknife over whole runs.
Estimates come in arrays whose entry 0 pools all runs, and whose entry 1 + r leaves run r out.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base import stats
from .._base.stats import Interval
from ..model.network import Network
from .energies import Energies, reduced

MOST_OVERLAP_BINS = 65
_ROUNDING = 1e-14  # relative, of a sum over all steps

# Each quantity, with the least and the most that it can be.
QUANTITIES = {
    "log_z": (-math.inf, math.inf),
    "free_energy": (-math.inf, math.inf),
    "energy": (-math.inf, math.inf),
    "entropy": (0, math.inf),
    "specific_heat": (0, math.inf),
    "magnetisation": (0, 1),
    "signed_magnetisation": (-1, 1),
    "susceptibility": (0, math.inf),
    "binder": (-math.inf, 1 - 1 / 3),
}


class Snapshot(NamedTuple):
    """What is measured in some runs at one temperature."""

    energies: Energies  # [run, state]
    spin_sums: np.ndarray  # [run, state]
    agreements: np.ndarray  # [pair of runs, state]: in how many spins a state of each run agrees

    @classmethod
    def of(cls, energies: Energies, spins: np.ndarray) -> "Snapshot":
        """From ±1 states as [run, state, spin], of an even number of runs."""
        agreements = (spins[::2] == spins[1::2]).sum(axis=2, dtype=np.int32)
        return cls(energies, spins.sum(axis=2, dtype=np.int32), agreements)


@dataclass(frozen=True)
class Measurement:
    """All runs at one temperature."""

    network: Network
    temperature: float
    snapshot: Snapshot
    log_weights: np.ndarray  # by which the runs are pooled
    log_z: np.ndarray  # ln Z + lowest energy / temperature: pooled, and with each run left out
    doubt: str | None  # why the intervals cannot be trusted

    def quantities(self) -> dict[str, Interval]:
        """Each of `QUANTITIES`."""
        energies = reduced(self.snapshot.energies.excess, self.temperature)
        magnetisations = self.snapshot.spin_sums / self.network.size
        centre = float(_pooled(energies.mean(axis=1), self.log_weights)[0])
        moments = _pooled(_powers(energies - centre, magnetisations).mean(axis=2).T, self.log_weights)
        estimates = self._from_moments(centre, moments, self.log_z)

        # States too rare to be seen add nothing to the jackknife's error. Try what a few of them would do.
        rare = self._rare_states(magnetisation=moments[0, 3])
        moved = self._from_moments(
            centre, moments[0] + self._unseen_share * (rare - moments[0]), self.log_z[0]
        )

        lowest = float(self.snapshot.energies.lowest)
        offsets = {"log_z": -lowest / self.temperature, "free_energy": lowest, "energy": lowest}
        intervals = {}
        for name, values in estimates.items():
            with np.errstate(invalid="ignore"):
                unseen = np.abs(moved[name] - values[0]).max()
            margin = math.hypot(_margin(values, self.log_weights), unseen)
            estimate = float(values[0]) + offsets.get(name, 0)
            margin += _ROUNDING * abs(estimate) if math.isfinite(estimate) else 0
            intervals[name] = _within(estimate, margin, *QUANTITIES[name])
        return intervals

    def overlap_chances(self) -> Interval:
        """The probability of each of the `overlap_bins`."""
        bins = overlap_bins(self.network.size)
        agreements = self.snapshot.agreements
        shares = np.array([np.bincount(bins[row], minlength=bins[-1] + 1) / len(row) for row in agreements])
        if len(shares) == 1:
            return Interval(shares[0], np.zeros_like(shares[0]), np.ones_like(shares[0]))
        log_weights = self.log_weights[::2] + self.log_weights[1::2]
        chances = _pooled(shares, log_weights)
        margin = np.hypot(_margin(chances, log_weights), 2 * self._unseen_share)
        return Interval(chances[0], (chances[0] - margin).clip(0), (chances[0] + margin).clip(max=1))

    def ground_entropy(self) -> Interval | None:
        """The logarithm of how many states have the lowest energy seen, if most runs agree on it."""
        shares = self.snapshot.energies.at_lowest(self.network, self.temperature).mean(axis=1)
        if self.doubt or np.count_nonzero(shares) < len(shares) / 2:
            return None
        logs = self.log_z + np.log(_pooled(shares, self.log_weights))
        estimate = float(logs[0])
        margin = math.hypot(_margin(logs, self.log_weights), self._unseen_share) + _ROUNDING * abs(estimate)
        return _within(estimate, margin, 0, math.inf)

    @property
    def _unseen_share(self) -> float:
        """The most probability that can be missing from all the states. Half are counted as independent."""
        return stats.proportion(0, self.snapshot.spin_sums.size // 2).high

    def _rare_states(self, magnetisation: float) -> np.ndarray:
        """The `_powers` of states that could well have gone unseen, a row for each.

        They cost what an excitation must cost to be so rare, and turn over a few spins or all.
        """
        size = self.network.size
        step = 2 / math.sqrt(size)
        sizes = np.clip([magnetisation - step, magnetisation + step], 0, 1)
        energy = math.log(self.snapshot.spin_sums.size)
        return _powers(np.full(4, energy), np.concatenate([sizes, -sizes])).T

    def _from_moments(self, centre: float, moments: np.ndarray, log_z: np.ndarray) -> dict[str, np.ndarray]:
        """The quantities, with energies counted from the lowest, for each row of mean `_powers`."""
        energy, energy_squared, signed, absolute, squared, fourth = moments.T
        size = self.network.size
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return {
                "log_z": log_z,
                "free_energy": -self.temperature * log_z,
                "energy": self.temperature * (centre + energy),
                "entropy": log_z + centre + energy,
                "specific_heat": (energy_squared - energy**2) / size,
                "magnetisation": absolute,
                "signed_magnetisation": signed,
                "susceptibility": size * (squared - absolute**2) / self.temperature,
                "binder": 1 - fourth / (3 * squared**2),
            }


def overlap_bins(size: int) -> np.ndarray:
    """The bin for each number of agreeing spins, 0 to `size`. All but the outer two are equally wide."""
    width = math.ceil((size + 1) / MOST_OVERLAP_BINS)
    spare = -(size + 1) % width
    return (np.arange(size + 1) + spare // 2) // width


def pooled_logs(logs: np.ndarray) -> np.ndarray:
    """The logarithm of the mean of exp(logs) over the runs: pooled, and with each run left out."""
    from scipy.special import logsumexp  # slow to import

    kept = _kept(len(logs))
    return logsumexp(np.where(kept, logs, -np.inf), axis=1) - np.log(kept.sum(axis=1))


def effective_runs(log_weights: np.ndarray) -> float:
    """How many runs of equal weight these are worth."""
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights**2).sum())


def _within(estimate: float, margin: float, least: float, most: float) -> Interval:
    """The interval, cut to what is possible. Without a margin, as for a ratio to 0, it is all of that."""
    clipped = np.clip([estimate, estimate - margin, estimate + margin], least, most).tolist()
    return Interval(*clipped) if math.isfinite(margin) else Interval(clipped[0], least, most)


def _powers(energies: np.ndarray, magnetisations: np.ndarray) -> np.ndarray:
    squares = magnetisations**2
    return np.array([energies, energies**2, magnetisations, np.abs(magnetisations), squares, squares**2])


def _kept(runs: int) -> np.ndarray:
    return ~np.eye(runs + 1, runs, -1, dtype=bool)


def _pooled(values: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    """The weighted mean of a row of values for each run: pooled, and with each run left out."""
    from scipy.special import softmax  # slow to import

    return softmax(np.where(_kept(len(values)), log_weights, -np.inf), axis=1) @ values


def _margin(estimates: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    """Half the width of the jackknife's 95% interval. Unequal weights leave fewer degrees of freedom."""
    from scipy.special import stdtrit  # slow to import

    with np.errstate(invalid="ignore"):
        changes = estimates[1:] - estimates[1:].mean(axis=0)
    error = np.hypot.reduce(changes, axis=0) * math.sqrt(1 - 1 / len(changes))
    return stdtrit(max(1, effective_runs(log_weights) - 1), 1 - stats.TAIL) * error
