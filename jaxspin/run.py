"""One call of `anneal` under way: its plan, its batches, and the arrays they fill."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cached_property, partial

import numpy as np

from . import checks, engines, inputs, pilot
from .control import Control
from .driver import Journey, Stage, descend, stages
from .engines import Dynamics, Loop
from .network import Network, evaluate
from .ordering import visiting_order
from .problems import Problem
from .result import Result, Scored, Trace
from .rules import SOFTNESS
from .schedule import Course, Schedule
from .settings import Settings
from .streams import random_spins, replica_keys

FORWARD_DESCENT = 32  # sweeps


class Run:
    """Refuses what cannot fit when it is built; `perform` does the work."""

    def __init__(self, problem: Problem, settings: Settings, control: Control) -> None:
        self.problem, self.settings, self.control = problem, settings, control
        self.clamped = inputs.positions(settings.clamp or (), "clamp", problem.labels, problem.size)
        self.free = np.ones(problem.size, bool)
        self.free[self.clamped] = False
        self.sweep = max(1, int(self.free.sum()))
        self.updates = settings.length(int(self.free.sum()))
        self.trace_every = 1 if settings.trace == "update" else self.sweep
        samples = -(-self.updates // self.trace_every) if settings.trace else 0
        self._check_memory(samples)

        self.schedule = Schedule.constant(0) if settings.rule == "hopfield" else settings.schedule
        self.closes = self.schedule is None and self.updates > 0  # with a descent
        self.stages: list[Stage] = []
        self.batches = range(0)
        self.final = self._empty_scores()
        self.visited = self._empty_scores() if settings.keep_best else None
        self.energies = np.empty((settings.replicas, samples))
        self.finished: set[int] = set()  # by first replica
        self.unfinished: list[np.ndarray] = []  # the best state of each batch that was cut short

    def perform(self) -> Result:
        """Find the schedule, compile, anneal, and gather the result."""
        clock = [self.control.elapsed()]
        for phase in (
            self._find_schedule,
            self._prepare,
            lambda: self.control.share(self.anneal_batch, self.batches),
        ):
            phase()
            clock.append(self.control.elapsed())
        result = self._result(dict(zip(("pilot", "setup", "run"), np.diff(clock).tolist(), strict=True)))
        result.timings["total"] = self.control.elapsed() - clock[0]
        return result

    def _find_schedule(self) -> None:
        """Settle the automatic schedule and the automatic rule."""
        rule = self.settings.rule
        if self.schedule is None and not self.updates:
            self.schedule = Schedule.constant(0)
        elif self.schedule is None:
            network = self.problem.network
            if len(self.clamped):
                network = network.given(self.free, self._initial(0, 1)[0])
            scout = pilot.Pilot(network, self.control, -(-self.updates // self.sweep))
            self.schedule = scout.schedule()
            if rule == "auto" and self.schedule is not None:
                rule = scout.better_rule(self.settings.order)
            if self.control.stopped() and len(scout.spins) and self.settings.clamp is None:
                self.unfinished.append(self._leader(Scored.of(self.problem, scout.spins)))
        self.settings = replace(self.settings, rule="glauber" if rule == "auto" else rule)

    def _prepare(self) -> None:
        """Choose and compile the loops, and cut the replicas into batches."""
        settings, grain, most = self.settings, 1, 1024
        if self.schedule is None or self.control.stopped():
            return
        self.course = Course(self.schedule, self.updates, self.sweep)
        if self.updates:
            self.stages = self._plan()
            grain, most = max(stage.loop.grain for stage in self.stages), self.stages[0].loop.most
        # Equal batches, as many as keep every thread busy to the end.
        grains, threads = -(-settings.replicas // grain), self.control.threads
        rounds = math.ceil(grains / max(1, most // grain) / threads)
        self.batches = range(0, settings.replicas, grain * math.ceil(grains / (rounds * threads)))
        for loop in {stage.loop for stage in self.stages}:
            if not self.control.stopped():
                loop.prepare(min(self.batches.step, settings.replicas))
        Scored.of(self.problem, self._initial(0, 1))

    def anneal_batch(self, first: int) -> None:
        """Take the batch that begins with replica `first` through the stages, and store where it ends."""
        settings = self.settings
        count = min(self.batches.step, settings.replicas - first)
        rows, keys = slice(first, first + count), replica_keys(settings.seed, first, count)
        journey = Journey(self.problem.network, self.course, self.control, self._initial(first, count), keys)
        journey.share = count / settings.replicas
        if settings.trace:
            journey.trace, journey.trace_every = self.energies[rows], self.trace_every
        finished = journey.travel(self.stages)
        if finished and self.closes and not journey.settled:
            finished = journey.travel([self._backward_descent])
        scores = [(self.final, Scored.of(self.problem, journey.spins))]
        if self.visited is not None:
            scores.append((self.visited, self._best_visited(journey, scores[0][1])))
        if not finished:
            self.unfinished.append(self._leader(scores[-1][1]))
            return
        for whole, part in scores:
            for array, values in zip(whole, part, strict=True):
                array[rows] = values
        self.finished.add(first)

    def _result(self, timings: dict[str, float]) -> Result:
        """Only an unbroken prefix of the replicas counts, since those that finish first may be untypical."""
        settings = self.settings
        count = next((first for first in self.batches if first not in self.finished), self.batches.stop)
        final = Scored(*(array[:count] for array in self.final))
        visited = None if self.visited is None else Scored(*(array[:count] for array in self.visited))
        candidates = (
            (visited or final)
            if count
            else Scored.of(self.problem, np.array([*self.unfinished, *self._initial(0, 1)]))
        )
        repaired = None if candidates.valid.any() else self._repaired(candidates)
        if settings.backend == "auto":  # no engine had to run
            settings = replace(settings, backend="numba")
        return Result(
            problem=self.problem,
            final=final,
            visited=visited,
            best_state=self._leader(repaired or candidates),
            repaired=repaired is not None,
            trace=self._trace(count) if settings.trace else None,
            settings={field.name: getattr(settings, field.name) for field in fields(settings)},
            schedule=self.schedule,
            loop=self.stages[0].loop.name if self.stages else "none",
            timings=timings,
            stopped=self.control.reason if count < settings.replicas else None,
        )

    def _check_memory(self, samples: int) -> None:
        replicas, size, copies = self.settings.replicas, self.problem.size, 1 + self.settings.keep_best
        kept = replicas * (copies * (size + 32) + 8 * samples) + 16 * samples
        working = 3 * min(replicas, 512 * self.control.threads) * size
        what, remedy = f"a run of {replicas:,} replicas of {size:,} spins", "use fewer replicas"
        if samples:
            what, remedy = f"{what} with {samples:,} trace samples", f"{remedy} or a shorter trace"
        checks.fits_in_memory(kept + working, what, remedy)

    def _plan(self) -> list[Stage]:
        settings, problem = self.settings, self.problem
        dynamics = replace(
            self._descent(problem.network),
            softness=SOFTNESS[settings.rule],
            random_order=settings.order == "random",
            within_sweeps=self.course.within_sweeps,
            keep_best=settings.keep_best,
            trace_updates=settings.trace == "update",
        )
        if settings.backend == "auto":
            self.settings = replace(
                settings, backend=engines.faster_backend(dynamics, settings.replicas, self.updates)
            )
        loop_for = partial(engines.loop_for, self.settings.backend, replicas=settings.replicas)
        if settings.rule == "hopfield" and dynamics.whole_sweeps and not settings.trace:
            return [Stage(loop_for(dynamics), 0, self.updates, descent=True)]  # a quiet sweep ends it early
        plan = stages(dynamics, self.course, loop_for)
        if self.closes:
            closing: Loop = plan[-1].loop
            if not (dynamics.whole_sweeps and closing.dynamics.network is problem.closing_network.fixed):
                closing = loop_for(self._descent(problem.closing_network))
            plan.append(Stage(closing, 0, FORWARD_DESCENT * self.sweep, descent=True))
        return plan

    @cached_property
    def _backward_descent(self) -> Stage:
        """A flip that spreads against the visiting order gains one site a sweep, but all of them this way."""
        forward = self.stages[-1].loop.dynamics
        backward = replace(forward, sites=forward.sites[::-1].copy())
        return Stage(
            engines.loop_for(self.settings.backend, backward, self.settings.replicas), 0, math.inf, True
        )

    def _descent(self, network: Network) -> Dynamics:
        sites = visiting_order(network.fixed.couplings, self.settings.order, self.free)
        return Dynamics(network.fixed, sites, SOFTNESS["hopfield"])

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

    def _empty_scores(self) -> Scored:
        replicas, size = self.settings.replicas, self.problem.size
        values = np.empty(replicas, self.problem.values_of_bits(np.zeros((0, size + 1, 1), np.uint64)).dtype)
        return Scored(np.empty((replicas, size), np.int8), values, np.empty(replicas, bool))

    def _best_visited(self, journey: Journey, final: Scored) -> Scored:
        """The state of lowest energy, or the final state where that is a better solution."""
        if journey.best_spins is None:
            return final
        kept = Scored.of(self.problem, journey.best_spins)
        better = final.values > kept.values if self.problem.maximize else final.values < kept.values
        swap = final.valid & (better | ~kept.valid)
        for array, other in zip(kept, final, strict=True):
            array[swap] = other[swap]
        return kept

    def _leader(self, scored: Scored) -> np.ndarray:
        """The best valid state, or else the first."""
        return scored.states[scored.leader(self.problem)].copy()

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
        updates = np.minimum(np.arange(1, self.energies.shape[1] + 1) * self.trace_every, self.updates)
        temperatures = self.course.at(updates - 1) if self.batches else np.full(len(updates), np.nan)
        return Trace(self.energies[:count], temperatures, updates)
