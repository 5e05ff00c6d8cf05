"""The best answer that can be had in a moment from the states of a run that was stopped."""

import numpy as np

from .._base.random import replica_keys
from .._base.rules import SOFTNESS
from ..engines import Dynamics, numba
from ..model.network import Network
from ..model.schedule import Schedule
from ..problems import Problem
from ..runtime.stopping import Control
from .batch import anneal_states, descend

_REPLICAS = 64
_SECONDS = 0.02  # by the loops' estimates, so that the answer does not depend on the clock
_FEWEST_SWEEPS, _MOST_SWEEPS = 9, 90


def rough_schedule(network: Network) -> Schedule:
    """A range of temperatures that suits most spin glasses, for when there is no time for a pilot."""
    typical = network.fixed.energy(np.median(network.fixed.typical_fields) or 1.0)
    return Schedule.through(typical * np.array([7, 6, 5, 4, 3, 2, 1, 0, 0]) / 10)


def salvaged(problem: Problem, spins: np.ndarray, free: np.ndarray, cooling: bool) -> np.ndarray:
    """The local minima below the states. With `cooling`, also those of a brief anneal, if that is cheap."""
    network, closing = problem.network, problem.closing_network
    descent = Dynamics(closing.forms[-1], np.flatnonzero(free).astype(np.uint32), SOFTNESS["hopfield"])
    sweeps = min(int(_SECONDS / (1e-9 * network.size * numba.least_cost(descent, _REPLICAS))), _MOST_SWEEPS)
    if cooling and sweeps >= _FEWEST_SWEEPS:
        starts, keys = np.resize(spins, (_REPLICAS, network.size)), replica_keys(0, 0, _REPLICAS)
        cooled = anneal_states(
            network, starts, keys, rough_schedule(network), sweeps, "glauber", Control(1), free=free
        )
        spins = np.concatenate([spins, cooled])
    return descend(closing, spins, descent)
