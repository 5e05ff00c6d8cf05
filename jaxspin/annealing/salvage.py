"""The best answer that can be had in a moment from a run that was stopped, or ended in no valid state."""

import numpy as np

from .._base.bitpack import evaluate
from .._base.random import replica_keys
from .._base.rules import SOFTNESS
from ..engines import Dynamics, numba
from ..model.network import Network
from ..model.schedule import Schedule
from ..problems import Problem
from ..results.result import Scored
from ..runtime.stopping import Control
from .batch import anneal_states, descend
from .buffers import Buffers
from .job import Job

_REPLICAS = 64
_SECONDS = 0.02  # by the loops' estimates, so that the answer does not depend on the clock
_FEWEST_SWEEPS = 9
_MOST_SWEEPS = 90
_MENDED = 8  # states, by the problem's own means
_WITH_A_COLD_END = np.array([7, 6, 5, 4, 3, 2, 1, 0, 0]) / 10  # which costs beneath a penalty need


def rough_schedule(network: Network, shares: np.ndarray = _WITH_A_COLD_END) -> Schedule:
    """Temperatures as shares of the typical field, for when there is no time for a pilot."""
    typical = network.fixed.energy(np.median(network.fixed.typical_fields) or 1.0)
    return Schedule.through(typical * shares)


def after_a_stop(job: Job, buffers: Buffers, count: int) -> Scored:
    """The best of the `count` counted replicas and of those finished out of turn; and the others, cooled."""
    problem = job.problem
    finished = buffers.visited or buffers.final
    groups = np.arange(count), count + np.flatnonzero(buffers.done[count:])
    states = [finished.part(rows).best_state(problem) for rows in groups if len(rows)]
    unfinished = buffers.unfinished or ([] if states else list(job.initial_spins(0, 1)))
    if unfinished and job.free.any():
        spins = np.where(np.array(unfinished) > 0, np.int8(1), np.int8(-1))
        unfinished = [*unfinished, *_cooled(problem, spins, job.free, cooling=not states)]
    return Scored.of(problem, np.array([*states, *unfinished]))


def repaired(job: Job, invalid: Scored) -> Scored:
    """The states of lowest energy, after a descent that makes them valid."""
    problem = job.problem
    lowest = np.argsort(evaluate(problem.network.energy_of_bits, invalid.states), kind="stable")[:_REPLICAS]
    spins = invalid.states[lowest]
    if job.free.any():
        mended = problem.mended(spins[:_MENDED]) if job.free.all() else spins[:0]
        descended = descend(problem.strict_network, spins, job.descent(problem.strict_network))
        spins = np.concatenate([mended, descended])
    scored = Scored.of(problem, spins)
    if not scored.valid.any():
        raise ValueError("no valid solution was found: clamp fewer spins, or allow more slack")
    return scored


def _cooled(problem: Problem, spins: np.ndarray, free: np.ndarray, cooling: bool) -> np.ndarray:
    """The local minima below the states. With `cooling`, also those of a brief anneal, if that is cheap."""
    network = problem.network
    closing = problem.closing_network
    descent = Dynamics(closing.forms[-1], np.flatnonzero(free).astype(np.uint32), SOFTNESS["hopfield"])
    sweeps = min(int(_SECONDS / (1e-9 * network.size * numba.least_cost(descent, _REPLICAS))), _MOST_SWEEPS)
    if cooling and sweeps >= _FEWEST_SWEEPS:
        starts = np.resize(spins, (_REPLICAS, network.size))
        keys = replica_keys(0, 0, _REPLICAS)
        cooled = anneal_states(
            network, starts, keys, rough_schedule(network), sweeps, "glauber", Control(1), free=free
        )
        spins = np.concatenate([spins, cooled])
    return descend(closing, spins, descent)
