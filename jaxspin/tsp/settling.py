"""Running batches to their end, or until they are stopped, and reading tours from their states."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..graded import circuit
from ..graded.descent import one_step_later
from ..runtime import devices
from ..runtime.devices import Devices, joined
from ..runtime.stopping import Control
from . import improve
from .batches import Batches


class Ends(NamedTuple):
    """Where each lane ended."""

    tours: np.ndarray  # the city at each position; see `read`
    valid: np.ndarray
    settled: np.ndarray
    diverged: np.ndarray
    polished: np.ndarray  # the same tours after polish; without columns unless that is asked for

    def part(self, lanes: Any) -> "Ends":
        """Some of the lanes."""
        return Ends(*(array[lanes] for array in self))


def read(v: Any) -> tuple[Any, Any]:
    """(tours, valid) from V[city, position, lane]: valid where V > 1/2 marks a permutation."""
    on = v > 0.5
    return v.argmax(axis=0).T, ((on.sum(axis=0) == 1) & (on.sum(axis=1) == 1)).all(axis=0)


class Progress(NamedTuple):
    """How far the first batch got, which tells what it costs to run one of its replicas again."""

    steps: int = 0
    seconds: float = 0.0  # without compilation


class Settling:
    """The run of some batches, and all that it has produced so far.

    With `repair`, the row of `tours` of a lane that is invalid but finite holds its nearest tour. Repair and
    polish belong to each batch's work, so that a time limit covers them and Ctrl-C loses neither.
    """

    def __init__(
        self, batches: Batches, control: Control, repair: bool = False, polish: bool = False
    ) -> None:
        self.batches = batches
        self.control = control
        self.repair = repair
        self.polish = polish
        self.on, self.rounds = devices.visible().rounds(batches.count, batches.width, batches.group)
        tours = np.zeros((batches.count, batches.tsp.size), np.int32)
        flags = np.zeros((3, batches.count), bool)
        self.ends = Ends(tours, flags[0], flags[1], flags[2], tours[:, : None if polish else 0].copy())
        self.finished = np.zeros(batches.count, bool)
        self.unfinished: list[np.ndarray] = []  # V[city, position, lane] of each batch that was stopped
        self.first_batch = Progress()

    def jobs(self) -> dict[int, Callable[[], None]]:
        """The pieces of work, each under the number of its first lane. They may run side by side."""
        return {int(lanes[0, 0]): partial(self._run_batch, lanes) for lanes in self.rounds}

    def run(self) -> None:
        """Do all the jobs, unless the run is stopped, and pool the ends of all processes."""
        group = self.batches.group
        group.in_touch(self.control, partial(do_jobs, list(self.jobs().values()), self.control, self.on))
        group.pool(self.finished, *(array for array in self.ends if array.size))

    def counted(self) -> Ends:
        """The ends of the lanes before the first unfinished one."""
        return self.ends.part(np.logical_and.accumulate(self.finished))

    def _run_batch(self, lanes: np.ndarray) -> None:
        steps = self.batches.steps
        real = lanes.ravel() < self.batches.count
        network, state = self.batches.start(self.on, lanes)
        leg = circuit.leg_length(state, self.on)
        seconds_a_step = np.inf
        for first in range(0, steps, leg):
            if self.control.stopped():
                self.unfinished.append(joined(state.v)[..., real])
                return
            last = min(first + leg, steps)
            began = time.perf_counter()
            state = circuit.advance(network, state, first, last, self.on)
            seconds_a_step = min(seconds_a_step, (time.perf_counter() - began) / (last - first))
            self.control.progress += (last - first) / (steps * len(self.rounds))
            if lanes[0, 0] == 0:
                self.first_batch = Progress(last, last * seconds_a_step)
        own = self._read(state, one_step_later(network, state, steps, self.on), real)
        for whole, part in zip(self.ends, own, strict=True):
            whole[lanes.ravel()[real]] = part
        self.finished[lanes.ravel()[real]] = True

    def _read(self, state: circuit.State, later: circuit.State, real: np.ndarray) -> Ends:
        """The ends of a batch's real lanes."""
        tsp = self.batches.tsp
        found = joined(self.on.run(_ends, (), state, later), 0)
        tours, valid, settled, diverged = (array[real] for array in found)
        valid &= tsp.on_roads(tours)
        usable = valid
        if self.repair:
            v = joined(state.v)[..., real]
            for lane in np.flatnonzero(~valid & ~diverged):
                tours[lane] = improve.repair(tsp, v[..., lane])
            usable = ~diverged & tsp.on_roads(tours)
        polished = tours[:, : None if self.polish else 0].copy()
        if self.polish:
            distinct, places = np.unique(tsp.standard(tours[usable]), axis=0, return_inverse=True)
            polished[usable] = improve.polish(tsp.distances, distinct)[places]
        return Ends(tours, valid, settled, diverged, polished)


def do_jobs(jobs: Sequence[Callable[[], None]], control: Control, on: Devices) -> None:
    """Start the jobs in order, as many at once as suits the devices, until the run is stopped."""
    control.share(lambda job: job(), jobs, on.at_once(control.threads))


def _ends(state: circuit.State, later: circuit.State) -> tuple[Any, Any, Any, Any]:
    """(tours, valid, settled, diverged), on the device."""
    tours, valid = read(state.v)
    settled, diverged = circuit.condition(state, later)
    return tours, valid & ~diverged, settled, diverged
