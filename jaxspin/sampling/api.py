"""`sample`: states from the Boltzmann distribution, with error bars and a check on mixing."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base import checks, stats
from .._base.seeds import chosen_seed
from .._base.stats import Interval
from ..engines import BACKENDS
from ..model.network import Network
from ..problems import Problem, as_problem
from ..runtime.stopping import Control
from .tempering import Tempering, ladder

R_HAT_LIMIT = 1.05


@dataclass(frozen=True, repr=False, eq=False)
class Samples:
    """Draws from independent chains. Those of one chain are correlated, so intervals rest on chain means."""

    states: np.ndarray  # [chain, draw, spin]: ±1, or 0/1 for a QUBO
    energies: np.ndarray  # [chain, draw]
    temperatures: np.ndarray  # the ladder, from the sampled temperature up
    swap_rates: np.ndarray  # between neighbouring rungs
    round_trips: float  # for each chain, how many states came down from the top rung during the draws
    seed: int

    def mean(self, observable: Callable[[np.ndarray], Any] | None = None) -> Interval:
        """The mean energy, or that of `observable`, which maps rows of states to a number for each."""
        rows = self.energies if observable is None else [observable(chain) for chain in self.states]
        return stats.mean(np.array([stats.mean(np.asarray(row, float)).estimate for row in rows]))

    @property
    def r_hat(self) -> float:
        """Of the energy. It is near 1 if every half of every chain saw the same distribution."""
        return stats.split_r_hat(self.energies)

    @property
    def mixed(self) -> bool:
        """Whether the chains agree, and on average each drew on a fresh state from the top of the ladder."""
        return self.r_hat < R_HAT_LIMIT and self.round_trips >= 1

    def __repr__(self) -> str:
        (chains, draws), (mean, low, high) = self.energies.shape, self.mean()
        return (
            f"<Samples: {chains} chains x {draws} draws at T = {self.temperatures[0]:g}, "
            f"mean energy {mean:.6g} ({low:.6g} to {high:.6g}), {'mixed' if self.mixed else 'NOT mixed'}>"
        )


def sample(
    problem: Problem | Network,
    temperature: float,
    *,
    chains: int = 64,
    draws: int = 200,
    sweeps: int = 10,
    seed: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
) -> Samples:
    """Draw states with probability proportional to exp(-E / temperature), by parallel tempering.

    Each chain has its own ladder of replicas under the Glauber rule. As many draws as are kept are first
    made and thrown away. A warning says if the chains have not mixed.

    Args:
        problem: any problem, or a `Network`.
        temperature: above 0, in the units of E.
        chains: independent chains, at least 2.
        draws: kept from each chain, at least 4.
        sweeps: between two draws, which is also between two rounds of swaps.
        seed, backend, threads: as for `anneal`; "auto" is Numba.
    """
    problem, seed, control = as_problem(problem), chosen_seed(seed), Control(threads)
    if checks.real(temperature, "temperature", 0) == 0:
        raise ValueError("temperature must be above 0; `anneal` and `solve` look for ground states")
    chains, draws = checks.whole(chains, "chains", 2), checks.whole(draws, "draws", 4)
    sweeps, size = checks.whole(sweeps, "sweeps", 1), checks.whole(problem.size, "the number of spins", 1)
    backend = "jax" if checks.choice(backend, "backend", BACKENDS) == "jax" else "numba"
    what = f"{chains:,} chains of {draws:,} draws of {size:,} spins"
    checks.fits_in_memory(chains * draws * (size + 8), what, "use fewer chains or draws")

    temperatures = ladder(problem.network, float(temperature), control)
    checks.fits_in_memory(chains * (draws + 3 * len(temperatures)) * size, what, "use fewer chains or draws")
    tempering = Tempering(problem.network, temperatures, chains, seed, backend, control)
    for _ in range(draws):
        tempering.advance(sweeps)
    tempering.round_trips = 0
    states, energies = np.empty((chains, draws, size), np.int8), np.empty((chains, draws))
    for draw in range(draws):
        tempering.advance(sweeps)
        states[:, draw] = tempering.spins[0] > 0 if problem.binary else tempering.spins[0]
        energies[:, draw] = tempering.energies[0]
    samples = Samples(
        states,
        energies,
        temperatures,
        tempering.swaps / tempering.offers,
        tempering.round_trips / chains,
        seed,
    )
    if not samples.mixed:
        found = f"R-hat {samples.r_hat:.3f}, {samples.round_trips:.2g} round trips a chain"
        warnings.warn(f"the chains have not mixed ({found}): raise draws or sweeps", stacklevel=2)
    return samples
