"""Running batches to their end, or until they are stopped, and reading tours from their states."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import jax
import numpy as np

from ..graded.circuit import CircuitState
from ..graded.stepping import Stepper, condition
from ..runtime import devices
from ..runtime.devices import joined
from ..runtime.lifecycle import Call
from . import improve
from .batches import Batches

Array = TypeVar("Array", np.ndarray, jax.Array)


class Ends(NamedTuple):
    """Where each lane ended."""

    tours: np.ndarray  # the city at each position; see `read`
    valid: np.ndarray
    settled: np.ndarray
    diverged: np.ndarray
    polished: np.ndarray  # the same tours after polish; without columns unless that is asked for
    seconds: np.ndarray  # each lane's share of the wall time of the steps, without compilation

    def part(self, lanes: slice) -> "Ends":
        """Some of the lanes."""
        return Ends(*(array[lanes] for array in self))


def read(v: Array) -> tuple[Array, Array]:
    """(tours, valid) from V[city, position, lane]: valid where V > 1/2 marks a permutation."""
    on = v > 0.5
    return v.argmax(axis=0).T, ((on.sum(axis=0) == 1) & (on.sum(axis=1) == 1)).all(axis=0)


class FirstBatch(NamedTuple):
    """How far the first batch got, which tells what it costs to run one of its replicas again."""

    steps: int = 0
    seconds: float = 0.0  # without compilation


class Settling:
    """The run of some batches, and all that it has produced so far.

    With `repair`, the row of `tours` of a lane that is invalid but finite holds its nearest tour. Repair and
    polish belong to each batch's work, so that a time limit covers them and Ctrl-C loses neither.
    """

    def __init__(self, batches: Batches, call: Call, repair: bool = False, polish: bool = False) -> None:
        self.batches = batches
        self.call = call
        self.repair = repair
        self.polish = polish
        self.on, self.rounds = devices.visible().rounds(batches.count, batches.width, call)
        self.at_once = self.on.at_once(call.control.threads)
        self.side_by_side = min(self.at_once, len(self.rounds))  # batches that share the wall time
        tours = np.zeros((batches.count, batches.tsp.size), np.int32)
        self.ends = Ends(
            tours=tours,
            valid=np.zeros(batches.count, bool),
            settled=np.zeros(batches.count, bool),
            diverged=np.zeros(batches.count, bool),
            polished=tours[:, : None if polish else 0].copy(),
            seconds=np.zeros(batches.count),
        )
        self.finished = np.zeros(batches.count, bool)
        self.unfinished: list[np.ndarray] = []  # V[city, position, lane] of each batch that was stopped
        self.first_batch = FirstBatch()

    def jobs(self) -> dict[int, Callable[[], None]]:
        """The pieces of work, each under the number of its first lane. They may run side by side."""
        return {int(lanes[0, 0]): partial(self._run_batch, lanes) for lanes in self.rounds}

    def run(self) -> Ends:
        """Run all batches, and give the ends of all processes' lanes up to the first unfinished one."""
        self.call.run_batches(self._run_batch, list(self.rounds), self.at_once)
        count = self.call.pool(self.finished, *(array for array in self.ends if array.size))
        return self.ends.part(slice(count))

    def _run_batch(self, lanes: np.ndarray) -> None:
        """Take the lanes numbered [device, lane] through all their steps, and store where they end."""
        steps = self.batches.steps
        real = lanes.ravel() < self.batches.count
        stepper = Stepper(*self.batches.start(self.on, lanes), on=self.on)
        stepper.compile()
        finished = stepper.advance(steps, self.call.control, 1 / (steps * len(self.rounds)))
        if lanes[0, 0] == 0:
            self.first_batch = FirstBatch(stepper.steps, stepper.seconds)
        if not finished:
            self.unfinished.append(joined(stepper.state.v)[..., real])
            return
        for whole, part in zip(self.ends, self._read(stepper, real), strict=True):
            whole[lanes.ravel()[real]] = part
        self.finished[lanes.ravel()[real]] = True

    def _read(self, stepper: Stepper, real: np.ndarray) -> Ends:
        """The ends of a batch's real lanes. The others only pad it."""
        tsp = self.batches.tsp
        found = joined(self.on.run(_ends, (), stepper.state, stepper.one_step_later()), 0)
        tours, valid, settled, diverged = (array[real] for array in found)
        valid &= tsp.on_roads(tours)
        usable = valid
        if self.repair:
            v = joined(stepper.state.v)[..., real]
            for lane in np.flatnonzero(~valid & ~diverged):
                tours[lane] = improve.repair(tsp, v[..., lane])
            usable = ~diverged & tsp.on_roads(tours)
        polished = tours[:, : None if self.polish else 0].copy()
        if self.polish:
            distinct, places = np.unique(tsp.standard(tours[usable]), axis=0, return_inverse=True)
            polished[usable] = improve.polish(tsp.distances, distinct)[places]
        seconds = np.full(len(tours), stepper.seconds / (real.size * self.side_by_side))
        return Ends(tours, valid, settled, diverged, polished, seconds)


def _ends(state: CircuitState, later: CircuitState) -> tuple[jax.Array, ...]:
    """(tours, valid, settled, diverged), on the device."""
    tours, valid = read(state.v)
    settled, diverged = condition(state, later)
    return tours, valid & ~diverged, settled, diverged
