"""Take one replica through a schedule, in legs short enough that a stop is noticed."""

import math
import time
from typing import NamedTuple

import numpy as np

from ..model.schedule import Schedule, Timeline
from ..runtime.stopping import Control
from .dynamics import ModelDynamics, Replica, Style

_LEG_SECONDS = 0.02
_CLOSING_SWEEPS = 30  # at most


class Recipe(NamedTuple):
    """What a replica is to run."""

    schedule: Schedule
    sweeps: int
    style: Style
    closing: bool = False  # go on at T = 0, with quickly rising weights, until the state is feasible
    seconds: float = math.inf  # sweeps are skipped to keep within this time. Only a search sets it


class Outcome(NamedTuple):
    """Where a replica got to."""

    state: np.ndarray
    best_state: np.ndarray  # the best feasible state that it visited, or else the nearest miss
    finished: bool  # it ran all its sweeps or reached the goal, and was not stopped


def run_replica(
    dynamics: ModelDynamics,
    recipe: Recipe,
    key: np.ndarray,
    control: Control,
    initial: np.ndarray | None = None,
    uphill: np.ndarray | None = None,
) -> Outcome:
    """Run the replica with this key. Each sweep's number of uphill moves is added to `uphill`, if given.

    Without the recipe's `seconds`, the clock decides only where the legs end, which changes no result.
    """
    replica = dynamics.start(key, recipe.style, initial)
    updates = max(dynamics.updates, 1)
    timeline = Timeline(recipe.schedule, recipe.sweeps * updates, updates)
    length = 1 + int(_LEG_SECONDS * 1e9 / (dynamics.nanoseconds + 100))
    done = 0
    reached = False
    started = control.used()
    while done < recipe.sweeps:
        began = time.perf_counter()
        stop = min(done + length, recipe.sweeps)
        counts = np.zeros(stop - done, np.int64) if uphill is None else uphill[done:stop]
        reached = replica.advance(timeline.at(np.arange(done, stop) * updates), done, counts)
        done = recipe.sweeps if reached else stop
        if control.stopped():
            break
        due = int(recipe.sweeps * (control.used() - started) / recipe.seconds)
        done = max(done, min(due, recipe.sweeps - 1))
        length = 1 + int(length * min(_LEG_SECONDS / (time.perf_counter() - began), 2))
    finished = done == recipe.sweeps
    if finished and recipe.closing and dynamics.weighted and not reached:
        finished = _close(replica, done, control)
    return Outcome(replica.state(), replica.best_state(), finished)


def _close(replica: Replica, first: int, control: Control) -> bool:
    """Among many constraints some are always broken, until the weights win. Return False if stopped."""
    replica.tally["closing"] = replica.tally["rate"] = 1
    replica.tally["repair_share"] = replica.tally["soft_rate"] = 0
    for sweep in range(first, first + _CLOSING_SWEEPS):
        replica.advance(np.zeros(1), sweep, np.zeros(1, np.int64))
        if not replica.tally["broken"][0]:
            break
        if control.stopped():
            return False
    return True
