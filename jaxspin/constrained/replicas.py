"""Take one replica through a schedule, in legs short enough that a stop is noticed."""

import time
from typing import NamedTuple

import numpy as np

from ..model.schedule import Schedule, Timeline
from ..runtime.stopping import Control
from .dynamics import Dynamics, Style

_LEG_SECONDS = 0.02


class Course(NamedTuple):
    """What a replica is to run."""

    schedule: Schedule
    sweeps: int
    style: Style


class Outcome(NamedTuple):
    """Where a replica got to."""

    state: np.ndarray
    best_state: np.ndarray  # the best feasible state that it visited, or else the nearest miss
    finished: bool  # it ran all its sweeps or reached the goal, and was not stopped


def run_replica(
    dynamics: Dynamics,
    course: Course,
    key: np.ndarray,
    control: Control,
    initial: np.ndarray | None = None,
    uphill: np.ndarray | None = None,
) -> Outcome:
    """Run the replica with this key. Each sweep's number of uphill moves is added to `uphill`, if given.

    The clock decides only where the legs end, which changes no result.
    """
    replica = dynamics.start(key, course.style, initial)
    updates = max(dynamics.updates, 1)
    timeline = Timeline(course.schedule, course.sweeps * updates, updates)
    length = 1 + int(_LEG_SECONDS * 1e9 / (dynamics.nanoseconds + 100))
    done = 0
    while done < course.sweeps:
        began = time.perf_counter()
        stop = min(done + length, course.sweeps)
        counts = np.zeros(stop - done, np.int64) if uphill is None else uphill[done:stop]
        reached = replica.advance(timeline.at(np.arange(done, stop) * updates), done, counts)
        done = course.sweeps if reached else stop
        if control.stopped():
            break
        length = 1 + int(length * min(_LEG_SECONDS / (time.perf_counter() - began), 2))
    return Outcome(replica.state(), replica.best_state(), done == course.sweeps)
