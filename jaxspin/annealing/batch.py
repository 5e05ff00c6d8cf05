"""Take a batch of replicas through a schedule, on any loop of either engine.

A run is cut into *stages*, each on one loop and one integer form of the network. A stage is cut into
*legs*, calls of the loop that last a few hundredths of a second, between which the run can be stopped.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from .. import engines
from .._base.bitpack import pack, same
from .._base.random import Array, replica_keys
from .._base.rules import SOFTNESS
from ..engines import Batch, Dynamics, Loop, States, as_rows
from ..model.network import Network
from ..model.ordering import visiting_order
from ..model.schedule import Schedule, Timeline
from ..runtime.stopping import Control

LEG_SECONDS = 0.03
LONGEST_LEG = 2**16  # steps
FIRST_LEG_WORK = 2**22  # roughly in additions; later legs are sized by the clock
FORWARD_DESCENT = 32  # sweeps in the visiting order, before a descent turns to the reverse order


@dataclass(frozen=True)
class Stage:
    """Updates [start, stop) of a run, on one loop. A descent instead sweeps at T = 0 until nothing flips."""

    loop: Loop
    start: int
    stop: float  # a descent may have no bound
    descent: bool = False


def stages(
    network: Network, dynamics: Dynamics, timeline: Timeline, loop_for: Callable[[Dynamics], Loop]
) -> list[Stage]:
    """The run in stages, each on the narrowest form of the network that serves at its temperatures."""
    forms = network.forms
    if dynamics.trace_updates and len(forms) > 1:  # a loop's own energies would be those of its form
        dynamics = replace(dynamics, trace_updates=False, within_sweeps=True)
    # Each form serves from its own hottest temperature down, on 32-bit fields for as long as it is warm.
    bands = [(form, False) for form in forms]
    if not dynamics.watched:
        bands = [(form, narrow) for form in forms for narrow in (True, False)]
    tops = [form.hottest if narrow or dynamics.watched else form.coldest_narrow for form, narrow in bands]
    boundaries = np.minimum.accumulate(tops[1:])

    @cache
    def loop(band: int) -> Loop:
        form, narrow = bands[band]
        return loop_for(replace(dynamics, network=form.narrow if narrow else form))

    spans = timeline.spans(boundaries) if boundaries.any() else [(0, timeline.updates, 0)]
    return [Stage(loop(band), start, stop) for start, stop, band in spans]


@dataclass
class BatchRun:
    """One batch on its way through the stages."""

    network: Network
    timeline: Timeline
    control: Control
    states: States  # the initial states, and after the start the loop's batch
    keys: np.ndarray
    trace: np.ndarray | None = None  # receives E after every `trace_every` updates and after the last
    trace_every: int = 1
    share: float = 0.0  # of the whole run's progress
    best_spins: list[np.ndarray] = field(default_factory=list, init=False)  # of each stage
    settled: bool = field(default=False, init=False)  # the last descent ended because nothing flipped
    _loop: Loop | None = field(default=None, init=False)  # that holds the states
    _leg: int = field(default=1, init=False)  # steps of that loop that take about `LEG_SECONDS`

    def spins(self) -> np.ndarray:
        """The present states."""
        return as_rows(self.states, self.keys, self.network.size)

    def bits(self) -> Array:
        """The present states, packed as bits."""
        return self.states.bits() if isinstance(self.states, Batch) else pack(self.spins())

    def energies(self) -> np.ndarray:
        """The present energy of each replica."""
        return self.network.energy_of_bits(self.bits())[: self.keys.shape[1]]

    def run(self, stages: Sequence[Stage]) -> bool:
        """Run the stages until they end or the control stops them, and tell whether they ended."""
        for stage in stages:
            if self.control.stopped():
                return False
            batch = self._batch_on(stage.loop)
            finished = self._descend(batch, stage) if stage.descent else self._follow(batch, stage)
            if stage.loop.dynamics.keep_best:
                self.best_spins.append(batch.best_spins())
            if not finished:
                return False
        return True

    def resample(self, parents: np.ndarray) -> None:
        """Between stages, give replica k the state of replica `parents[k]`. Each keeps its random numbers."""
        assert self._loop is not None
        self.states = self._loop.resampled(self._batch_on(self._loop), parents, self.keys)

    def _batch_on(self, loop: Loop) -> Batch:
        """The states as a batch of this loop."""
        if loop is not self._loop or not isinstance(self.states, Batch):
            network = loop.dynamics.network
            step_work = self.keys.shape[1] * loop.step * (2 + network.degree / 8 + network.rank)
            self._leg = max(1, int(FIRST_LEG_WORK / step_work))
            self._loop = loop
            self.states = loop.begin(self.states, self.keys)
        return self.states

    def _follow(self, batch: Batch, stage: Stage) -> bool:
        """Follow the schedule through one stage, leg by leg, and fill the trace. False if it was stopped."""
        step = stage.loop.step
        dynamics = stage.loop.dynamics
        network = dynamics.network
        update = stage.start
        stop = int(stage.stop)
        if dynamics.trace_updates:
            base = self.network.coupled_energy(batch.spins())[:, None]
        while update < stop:
            if self.control.stopped():
                return False
            began = time.perf_counter()
            end = min(stop, update + min(self._leg, LONGEST_LEG) * step)
            if self.trace is None:
                batch.advance(self._thresholds(stage, update, end), update // step)
            elif dynamics.trace_updates:
                energies = batch.advance(self._thresholds(stage, update, end), update // step)
                assert energies is not None
                self.trace[:, update:end] = base + network.energy(energies)
            else:
                end = self._traced_leg(self.trace, batch, stage, update, end)
            self.control.progress += self.share * (end - update) / self.timeline.updates
            speedup = min(8, LEG_SECONDS / max(time.perf_counter() - began, 1e-9))
            self._leg = math.ceil((end - update) // step * speedup)
            update = end
        return True

    def _thresholds(self, stage: Stage, start: int, stop: int) -> np.ndarray:
        """The loop's threshold for each of its steps in updates [start, stop)."""
        temperatures, holds = self.timeline.phases(start, stop, stage.loop.step)
        return np.repeat(stage.loop.dynamics.network.thresholds(temperatures), holds)

    def _traced_leg(self, trace: np.ndarray, batch: Batch, stage: Stage, start: int, stop: int) -> int:
        """Advance towards `stop`, as far as the states to be scored can be had. Return the update reached."""
        column = start // self.trace_every
        stop = min(stop, (column + max(1, batch.longest_history)) * self.trace_every)
        thresholds = self._thresholds(stage, start, stop)
        if batch.longest_history:
            energies = self.network.energy_of_bits(batch.history(thresholds, column))
            rows = energies.reshape(len(thresholds), -1)[:, : len(trace)]
            trace[:, column : column + len(thresholds)] = rows.T
        else:
            batch.advance(thresholds, start // stage.loop.step)
            if stop % self.trace_every == 0 or stop == self.timeline.updates:
                trace[:, column] = self.network.energy_of_bits(batch.bits())[: len(trace)]
        return stop

    def _descend(self, batch: Batch, stage: Stage) -> bool:
        """Sweep at T = 0 until nothing flips or the stage ends. False if it was stopped."""
        sweep = len(stage.loop.dynamics.sites)
        zeros = np.zeros(sweep // stage.loop.step, np.float32)
        update = stage.start
        before = batch.bits().copy()
        while update < stage.stop:
            if self.control.stopped():
                return False
            batch.advance(zeros, 0)
            after = batch.bits()
            update += sweep
            self.settled = same(before, after)
            if self.settled:
                break
            before = after.copy()
        return True


def backward_descent(forward: Dynamics, loop_for: Callable[[Dynamics], Loop]) -> Stage:
    """A descent in the reverse of the visiting order.

    A flip that spreads against the order gains only one site a sweep, but all of them in one reverse sweep.
    """
    return Stage(loop_for(replace(forward, sites=forward.sites[::-1].copy())), 0, math.inf, descent=True)


def anneal_states(
    network: Network,
    spins: np.ndarray,
    keys: np.ndarray,
    schedule: Schedule,
    sweeps: int,
    rule: str,
    control: Control,
    order: str = "sequential",
    free: np.ndarray | None = None,
) -> np.ndarray:
    """Anneal one batch from the given states, on this thread and the Numba engine, and return its states."""
    sites = visiting_order(
        network.fixed.couplings, order, np.ones(network.size, bool) if free is None else free
    )
    timeline = Timeline(schedule, sweeps * len(sites), len(sites))
    dynamics = Dynamics(network.fixed, sites, SOFTNESS[rule], order == "random")
    batch_run = BatchRun(network, timeline, control, spins, keys)
    batch_run.run(
        stages(network, dynamics, timeline, partial(engines.loop_for, "numba", replicas=len(spins)))
    )
    return batch_run.spins()


def descend(network: Network, spins: np.ndarray, dynamics: Dynamics | None = None) -> np.ndarray:
    """The local minima below some states, by default over all spins in order. Nothing interrupts this."""
    dynamics = dynamics or Dynamics.sequential(network.forms[-1], "hopfield")
    timeline = Timeline(Schedule.constant(0), 0, len(dynamics.sites))
    batch_run = BatchRun(network, timeline, Control(1), spins, replica_keys(0, 0, len(spins)))
    loop_for = partial(engines.loop_for, "numba", replicas=len(spins))
    batch_run.run([Stage(loop_for(dynamics), 0, FORWARD_DESCENT * len(dynamics.sites), descent=True)])
    if not batch_run.settled:
        batch_run.run([backward_descent(dynamics, loop_for)])
    return batch_run.spins()
