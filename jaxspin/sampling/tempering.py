"""Parallel tempering on any loop: a batch for each temperature, whose replicas swap states lane by lane.

Replica c of every rung belongs to chain c. Chains never meet, so they are independent of each other.
"""

import math
from dataclasses import dataclass

import numpy as np

from .. import engines
from .._base.random import random_spins, replica_keys
from ..annealing.autotune import REPLICAS, SEED, Pilot
from ..annealing.batch import anneal_states
from ..engines import Dynamics
from ..model.network import Network, evaluate
from ..model.schedule import Schedule
from ..runtime.stopping import Control

# Between neighbouring 1/T, in units of 1 / (the energy's deviation): about half the swaps succeed.
SPACING = 1.0
FORGETFUL = 0.38  # at the top rung this share of spins changes in three sweeps; 0.5 would be pure noise
MOST_RUNGS = 128


def ladder(network: Network, coldest: float, control: Control) -> np.ndarray:
    """Temperatures from `coldest` up to where a replica forgets its past within a few sweeps.

    Like the pilot, the run that finds them has a fixed seed.
    """

    def hold(spins: np.ndarray, schedule: Schedule, sweeps: int) -> np.ndarray:
        return anneal_states(
            network, spins, replica_keys(next(seeds), 0, REPLICAS), schedule, sweeps, "glauber", control
        )

    seeds, weights = iter(range(SEED + 1, SEED + 2**32)), network.fixed.typical_fields
    cooling = Pilot(network, control, 200).schedule() or Schedule.constant(coldest)
    spins = random_spins(replica_keys(SEED, 0, REPLICAS), network.size)
    spins = hold(spins, Schedule.through(np.maximum(cooling.parameters, coldest)), 200)
    # Replicas that are stuck in different wells overstate the deviation, and must not stall the climb.
    least_step = max(
        0.3 / math.sqrt(network.size),
        (math.log(max(cooling.parameters)) - math.log(coldest)) / (2 * MOST_RUNGS),
    )
    temperatures = [coldest]
    while not control.stopped():
        temperature = temperatures[-1]
        before = hold(spins, Schedule.constant(temperature), 10)
        spins = hold(before, Schedule.constant(temperature), 3)
        if ((spins != before).mean(axis=0) * weights).sum() >= FORGETFUL * weights.sum():
            break
        energies = evaluate(network.energy_of_bits, spins).astype(float)
        deviation = np.minimum(energies - energies.min(), 1e6 * temperature) / temperature
        step = -math.log(max(1 - SPACING / max(deviation.std(), 1e-9), 0.5))
        temperatures.append(temperature * math.exp(max(step, least_step)))
    kept = np.linspace(0, len(temperatures) - 1, min(len(temperatures), MOST_RUNGS)).round().astype(int)
    return np.array(temperatures)[kept]


@dataclass
class Tempering:
    """Chains under way. Rung 0 is the coldest."""

    network: Network
    temperatures: np.ndarray
    chains: int
    seed: int
    backend: str
    control: Control

    def __post_init__(self) -> None:
        self.fixed, rungs = self.network.at(self.temperatures[0]), len(self.temperatures)
        self.loop = engines.loop_for(self.backend, Dynamics.sequential(self.fixed, "glauber"), self.chains)
        self.loop.prepare(self.chains)
        self.keys = [replica_keys(self.seed, rung * self.chains, self.chains) for rung in range(rungs)]
        self.spins = np.array([random_spins(keys, self.network.size) for keys in self.keys])
        self.energies = np.empty((rungs, self.chains))
        self.random = np.random.default_rng(self.seed)
        self.sweeps = self.rounds = self.round_trips = 0
        self.swaps, self.offers = np.zeros((2, rungs - 1))
        # Whether each state has been hottest since it was last coldest.
        self.from_top = np.zeros((rungs, self.chains), bool)

    def advance(self, sweeps: int) -> None:
        """Sweep every rung, and offer swaps to every other pair of neighbours."""
        steps = self.network.size // self.loop.step

        def sweep(rung: int) -> None:
            batch = self.loop.start(self.spins[rung], self.keys[rung])
            batch.advance(
                np.full(sweeps * steps, self.fixed.thresholds(self.temperatures[rung])), self.sweeps * steps
            )
            self.spins[rung] = batch.spins()
            self.energies[rung] = self.network.energy_of_bits(batch.bits())[: self.chains]

        self.control.share(sweep, range(len(self.temperatures)))
        self._swap(np.arange(self.rounds % 2, len(self.temperatures) - 1, 2))
        self.sweeps, self.rounds = self.sweeps + sweeps, self.rounds + 1

    def _swap(self, lower: np.ndarray) -> None:
        cold, hot = self.temperatures[lower, None], self.temperatures[lower + 1, None]
        cost = (self.energies[lower + 1] - self.energies[lower]) * (1 - cold / hot)
        accepted = cost <= cold * self.random.exponential(size=cost.shape)
        self.swaps[lower] += accepted.sum(axis=1)
        self.offers[lower] += self.chains
        pair, chain = np.nonzero(accepted)
        below, above = (lower[pair], chain), (lower[pair] + 1, chain)
        for array in self.spins, self.energies, self.from_top:
            array[below], array[above] = array[above], array[below]
        self.from_top[-1] = True
        self.round_trips += int(self.from_top[0].sum())
        self.from_top[0] = False
