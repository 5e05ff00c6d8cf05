"""One call of `anneal` under way: its plan, its batches, and its result."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .. import engines
from .._base.bitpack import evaluate
from .._base.random import random_spins, replica_keys
from .._base.rules import SOFTNESS
from ..engines import Dynamics, Loop, States
from ..model import convert
from ..model.network import Network
from ..model.ordering import visiting_order
from ..model.schedule import Schedule, Timeline
from ..problems import Problem
from ..results.result import Result, Scored, Trace
from ..runtime.process_group import ALONE, ProcessGroup
from ..runtime.stopping import Control
from . import autotune
from .batch import FORWARD_DESCENT, BatchRun, Stage, backward_descent, descend, stages
from .buffers import Buffers
from .salvage import salvaged
from .settings import Settings


class Run:
    """Refuses what cannot fit when it is built; `perform` does the work."""

    def __init__(
        self, problem: Problem, settings: Settings, control: Control, group: ProcessGroup = ALONE
    ) -> None:
        self.problem, self.settings, self.control, self.group = problem, settings, control, group
        self.clamped = convert.positions(settings.clamp or (), "clamp", problem.labels, problem.size)
        self.free = np.ones(problem.size, bool)
        self.free[self.clamped] = False
        self.sweep = max(1, int(self.free.sum()))
        self.updates = settings.length(int(self.free.sum()))
        self.trace_every = 1 if settings.trace == "update" else self.sweep
        samples = -(-self.updates // self.trace_every) if settings.trace else 0
        threads = 1 if settings.backend == "jax" else control.threads  # which hold a batch of bytes each
        self.buffers = Buffers(problem, settings.replicas, settings.keep_best, samples, threads)

        self.schedule = Schedule.constant(0) if settings.rule == "hopfield" else settings.schedule
        self.closes = self.schedule is None and self.updates > 0  # with a descent
        self.stages: list[Stage] = []
        self.batches, self.at_once = range(0), 1

    def perform(self) -> Result:
        """Find the schedule, compile, anneal, and gather the result."""
        self.group.check_alike(self._description)
        clock = [self.control.elapsed()]
        for phase in self._find_schedule, self._prepare, self._anneal:
            phase()
            clock.append(self.control.elapsed())
        result = self._result(dict(zip(("pilot", "setup", "run"), np.diff(clock).tolist(), strict=True)))
        result.timings["total"] = self.control.elapsed() - clock[0]
        return result

    def _description(self) -> list[Any]:
        """Clamps count by position, since a set of labels has another order in every process."""
        settings = replace(self.settings, clamp=None)
        return [self.problem.fingerprint, self.free, self._initial(0, 1), *settings.described()]

    def _find_schedule(self) -> None:
        """Settle the automatic schedule and the automatic rule."""
        rule = self.settings.rule
        if self.schedule is None and not self.updates:
            self.schedule = Schedule.constant(0)
        elif self.schedule is None:
            network = self.problem.network
            if len(self.clamped):
                network = network.given(self.free, self._initial(0, 1)[0])
            scout = autotune.Pilot(network, self.control, -(-self.updates // self.sweep))
            self.schedule = scout.schedule()
            if rule == "auto" and self.schedule is not None:
                rule = scout.better_rule(self.settings.order)
            if self.control.stopped() and len(scout.spins) and self.settings.clamp is None:
                self.buffers.unfinished.append(Scored.of(self.problem, scout.spins).best_state(self.problem))
        self.settings = replace(self.settings, rule="glauber" if rule == "auto" else rule)

    def _prepare(self) -> None:
        """Choose and compile the loops, and cut the replicas into batches."""
        control, replicas = self.control, self.settings.replicas
        if self.group.stopped(control) or self.schedule is None:
            return
        self.timeline = Timeline(self.schedule, self.updates, self.sweep)
        self.stages = self._plan() if self.updates else []
        loops = list(dict.fromkeys(stage.loop for stage in self.stages))
        shapes = [(loop.grain, loop.most, loop.at_once(control.threads)) for loop in loops]
        shapes = shapes or [(1, 1024, control.threads)]
        self.at_once = shapes[0][2]

        # Equal batches, as many as keep every thread of every process busy to the end.
        grains, mosts, workers = np.concatenate(self.group.gathered(shapes)).T.tolist()
        grain, workers = max(grains), min(workers) * self.group.size
        grains = -(-replicas // grain)
        rounds = math.ceil(grains / max(1, min(mosts) // grain) / workers)
        self.batches = range(0, replicas, grain * math.ceil(grains / (rounds * workers)))

        states = self._given(0, 1)
        for loop in loops:
            if not control.stopped():
                states = loop.prepare(min(self.batches.step, replicas), states)
        trial = BatchRun(self.problem.network, self.timeline, control, states, replica_keys(0, 0, 1))
        Buffers(self.problem, 1, False, 0, 1).store(slice(1), trial, True)

    def _anneal(self) -> None:
        work = partial(self.control.share, self.anneal_batch, self.group.mine(self.batches), self.at_once)
        self.group.in_touch(self.control, work)
        self.buffers.pool(self.group)

    def anneal_batch(self, first: int) -> None:
        """Take the batch that begins with replica `first` through the stages, and store where it ends."""
        settings = self.settings
        count = min(self.batches.step, settings.replicas - first)
        rows, keys = slice(first, first + count), replica_keys(settings.seed, first, count)
        batch_run = BatchRun(
            self.problem.network, self.timeline, self.control, self._given(first, count), keys
        )
        batch_run.share = count * self.group.size / settings.replicas
        if settings.trace:
            batch_run.trace, batch_run.trace_every = self.buffers.energies[rows], self.trace_every
        finished = batch_run.run(self.stages)
        if finished and self.closes and not batch_run.settled:
            finished = batch_run.run([self._backward_descent])
        self.buffers.store(rows, batch_run, finished)

    def _result(self, timings: dict[str, float]) -> Result:
        """Only an unbroken prefix of the replicas counts, since those that finish first may be untypical."""
        settings, buffers = self.settings, self.buffers
        count = settings.replicas if buffers.done.all() else int(buffers.done.argmin())
        final, visited = (
            buffers.final.part(slice(count)),
            buffers.visited and buffers.visited.part(slice(count)),
        )
        candidates = visited or final
        if count < settings.replicas:
            candidates = self._salvaged(candidates)
        repaired = None if candidates.valid.any() else self._repaired(candidates)
        if settings.backend == "auto":  # no engine had to run
            settings = replace(settings, backend="numba")
        return Result(
            problem=self.problem,
            final=final,
            visited=visited,
            best_state=(repaired or candidates).best_state(self.problem),
            repaired=repaired is not None,
            trace=self._trace(count) if settings.trace else None,
            settings={field.name: getattr(settings, field.name) for field in fields(settings)},
            schedule=self.schedule,
            loop=self.stages[0].loop.name if self.stages else "none",
            timings=timings,
            stopped=self.control.reason if count < settings.replicas else None,
        )

    def _plan(self) -> list[Stage]:
        settings, problem = self.settings, self.problem
        dynamics = replace(
            self._descent(problem.network),
            softness=SOFTNESS[settings.rule],
            random_order=settings.order == "random",
            within_sweeps=self.timeline.within_sweeps,
            keep_best=settings.keep_best,
            trace_updates=settings.trace == "update",
        )
        if settings.backend == "auto":
            wishes = self.group.gathered(engines.faster_backend(dynamics, settings.replicas, self.updates))
            self.settings = replace(settings, backend="numba" if "numba" in wishes else "jax")
        loop_for = partial(engines.loop_for, self.settings.backend, replicas=settings.replicas)
        if settings.rule == "hopfield" and dynamics.whole_sweeps and not settings.trace:
            return [Stage(loop_for(dynamics), 0, self.updates, descent=True)]  # a quiet sweep ends it early
        plan = stages(problem.network, dynamics, self.timeline, loop_for)
        if self.closes:
            closing: Loop = plan[-1].loop
            if not (dynamics.whole_sweeps and closing.dynamics.network is problem.closing_network.forms[-1]):
                closing = loop_for(self._descent(problem.closing_network))
            plan.append(Stage(closing, 0, FORWARD_DESCENT * self.sweep, descent=True))
        return plan

    @cached_property
    def _backward_descent(self) -> Stage:
        loop_for = partial(engines.loop_for, self.settings.backend, replicas=self.settings.replicas)
        return backward_descent(self.stages[-1].loop.dynamics, loop_for)

    def _descent(self, network: Network) -> Dynamics:
        sites = visiting_order(network.fixed.couplings, self.settings.order, self.free)
        return Dynamics(network.forms[-1], sites, SOFTNESS["hopfield"])

    def _given(self, first: int, count: int) -> States:
        """The initial states, or None if they are all random: a loop draws those where it runs."""
        return (
            None if self.settings.initial is None and not len(self.clamped) else self._initial(first, count)
        )

    def _initial(self, first: int, count: int) -> np.ndarray:
        initial, clamp = self.settings.initial, self.settings.clamp
        if initial is None:
            spins = random_spins(replica_keys(self.settings.seed, first, count), self.problem.size)
        else:
            spins = (
                initial[first : first + count].copy() if initial.ndim == 2 else np.tile(initial, (count, 1))
            )
        if isinstance(clamp, Mapping):
            spins[:, self.clamped] = list(clamp.values())
        return spins

    def _salvaged(self, counted: Scored) -> Scored:
        """The best counted state, the best of those that finished out of turn, and the unfinished, cooled."""
        buffers, problem = self.buffers, self.problem
        states = [counted.best_state(problem)] if len(counted.states) else []
        if len(later := len(counted.states) + np.flatnonzero(buffers.done[len(counted.states) :])):
            states.append((buffers.visited or buffers.final).part(later).best_state(problem))
        unfinished = buffers.unfinished or ([] if states else list(self._initial(0, 1)))
        if unfinished and self.free.any():
            spins = np.where(np.array(unfinished) > 0, np.int8(1), np.int8(-1))
            unfinished = [
                *unfinished,
                *salvaged(problem, spins, self.free, cooling=not states),
            ]
        return Scored.of(problem, np.array([*states, *unfinished]))

    def _repaired(self, scored: Scored) -> Scored:
        """The states of lowest energy, after a descent that makes them valid."""
        lowest = np.argsort(evaluate(self.problem.network.energy_of_bits, scored.states), kind="stable")[:64]
        network, spins = self.problem.strict_network, scored.states[lowest]
        if self.free.any():
            mended = self.problem.mended(spins[:8]) if self.free.all() else spins[:0]
            spins = np.concatenate([mended, descend(network, spins, self._descent(network))])
        repaired = Scored.of(self.problem, spins)
        if not repaired.valid.any():
            raise ValueError("no valid solution was found: clamp fewer spins, or allow more slack")
        return repaired

    def _trace(self, count: int) -> Trace:
        updates = np.minimum(
            np.arange(1, self.buffers.energies.shape[1] + 1) * self.trace_every, self.updates
        )
        temperatures = self.timeline.at(updates - 1) if self.batches else np.full(len(updates), np.nan)
        return Trace(self.buffers.energies[:count], temperatures, updates)
