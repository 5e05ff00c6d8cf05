"""A problem with its settings, and what follows from the two alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._base.random import random_spins, replica_keys
from .._base.rules import SOFTNESS
from ..engines import Dynamics, States
from ..model import convert
from ..model.network import Network
from ..model.ordering import visiting_order
from ..problems import Problem
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Job:
    """What `anneal` was asked to do."""

    problem: Problem
    settings: Settings

    @cached_property
    def clamped(self) -> np.ndarray:
        """The positions of the spins that never change, in the order of `settings.clamp`."""
        return convert.positions(self.settings.clamp or (), "clamp", self.problem.labels, self.problem.size)

    @cached_property
    def free(self) -> np.ndarray:
        """A mask of the other spins."""
        free = np.ones(self.problem.size, bool)
        free[self.clamped] = False
        return free

    @property
    def sweep(self) -> int:
        """The updates in one sweep."""
        return max(1, self.problem.size - len(self.clamped))

    @property
    def updates(self) -> int:
        """The updates in each replica's run."""
        return self.settings.length(self.problem.size - len(self.clamped))

    @property
    def trace_every(self) -> int:
        """The updates between two samples of the trace."""
        return 1 if self.settings.trace == "update" else self.sweep

    @property
    def trace_samples(self) -> int:
        """How many samples each replica's trace has."""
        return -(-self.updates // self.trace_every) if self.settings.trace else 0

    @property
    def ends_with_descent(self) -> bool:
        """Whether a descent to a local minimum follows the last sweep, as it does the automatic schedule."""
        return self.settings.schedule is None and self.settings.rule != "hopfield" and self.updates > 0

    def descent(self, network: Network) -> Dynamics:
        """Hopfield's rule on a network, over the job's free spins and in its order."""
        sites = visiting_order(network.fixed.couplings, self.settings.order, self.free)
        return Dynamics(network.forms[-1], sites, SOFTNESS["hopfield"])

    def initial_spins(self, first: int, count: int) -> np.ndarray:
        """The states in which `count` replicas begin, from number `first` on."""
        initial = self.settings.initial
        if initial is None:
            spins = random_spins(replica_keys(self.settings.seed, first, count), self.problem.size)
        elif initial.ndim == 2:
            spins = initial[first : first + count].copy()
        else:
            spins = np.tile(initial, (count, 1))
        if isinstance(self.settings.clamp, Mapping):
            spins[:, self.clamped] = list(self.settings.clamp.values())
        return spins

    def initial_states(self, first: int, count: int) -> States:
        """The same for a loop: None if they are all random, since it draws those where it runs."""
        if self.settings.initial is None and not len(self.clamped):
            return None
        return self.initial_spins(first, count)

    def described(self) -> list[object]:
        """What processes compare. Clamps count by position: a set of labels has another order in each."""
        settings = replace(self.settings, clamp=None)
        return [self.problem.fingerprint, self.free, self.initial_spins(0, 1), *settings.described()]
