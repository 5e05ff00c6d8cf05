"""Carrying out a job: make its plan, compile, run the batches, and gather the result."""

from dataclasses import replace
from functools import partial

import numpy as np
from numba.core.dispatcher import Dispatcher

from .._base.random import replica_keys
from ..constrained import Model
from ..constrained.annealing import anneal_model
from ..engines import Dynamics, Loop
from ..model.fixed_point import FixedPoint
from ..problems import Problem
from ..results.result import Result, Trace
from ..runtime.lifecycle import Call
from . import salvage
from .batch import BatchRun
from .buffers import Buffers
from .job import Job
from .plan import Cooling, Plan, choose_cooling, make_plan
from .settings import Settings

# For each kind of plan that has been compiled: the words in a group of its packed states.
_words_of_compiled: dict[object, int] = {}


def execute(problem: Problem, settings: Settings, call: Call, cooling: Cooling | None = None) -> Result:
    """Anneal within a call that is under way, with the seed of the settings. A `cooling` spares the pilot."""
    if isinstance(problem, Model):
        return anneal_model(problem, vars(settings), call)
    job = Job(problem, settings)
    control = call.control
    threads = 1 if settings.backend == "jax" else control.threads  # each holds a batch of bytes
    buffers = Buffers(problem, settings.replicas, settings.keep_best, job.trace_samples, threads)
    call.group.check_alike(job.described)

    clock = [control.elapsed()]
    cooling = cooling or choose_cooling(job, control)
    if cooling.pilot_spins is not None:
        buffers.keep_unfinished(cooling.pilot_spins)
    clock.append(control.elapsed())

    plan = make_plan(job, cooling, call)
    _compile(plan, call)
    clock.append(control.elapsed())

    call.run_batches(partial(anneal_batch, plan, buffers, call), call.group.mine(plan.batches), plan.at_once)
    count = buffers.pool(call)
    clock.append(control.elapsed())

    timings = dict(zip(("pilot", "setup", "run"), np.diff(clock).tolist(), strict=True))
    result = _result(plan, buffers, count, timings, control.reason)
    result.timings["total"] = control.elapsed() - clock[0]
    return result


def anneal_batch(plan: Plan, buffers: Buffers, call: Call, first: int) -> None:
    """Take the batch that begins with replica `first` through the stages, and store where it ends."""
    job = plan.job
    count = min(plan.batches.step, job.settings.replicas - first)
    rows = slice(first, first + count)
    batch = BatchRun(
        job.problem.network,
        plan.timeline,
        call.control,
        job.initial_states(first, count),
        replica_keys(job.settings.seed, first, count),
        trace=buffers.energies[rows] if job.settings.trace else None,
        trace_every=job.trace_every,
        share=count * call.group.size / job.settings.replicas,
    )
    finished = batch.run(plan.stages)
    if finished and job.ends_with_descent and not batch.settled:
        finished = batch.run([plan.backward_descent])
    buffers.store(rows, batch, finished)


def _compile(plan: Plan, call: Call) -> None:
    """Compile the loops and the scoring now, so that the run's own time tells its pace."""
    if not plan.batches:
        return
    job = plan.job
    kind = tuple(_kind(stage.loop) for stage in plan.stages) if plan.backend == "numba" else None
    if kind in _words_of_compiled:  # scoring may yet need another kernel, which no states at all will compile
        no_states = np.empty((0, job.problem.size + 1, _words_of_compiled[kind]), np.uint64)
        job.problem.values_of_bits(no_states)
        job.problem.valid_of_bits(no_states)
        return
    states = job.initial_states(0, 1)
    for loop in dict.fromkeys(stage.loop for stage in plan.stages):
        if not call.control.stopped():
            states = loop.prepare(min(plan.batches.step, job.settings.replicas), states)
    trial = BatchRun(job.problem.network, plan.timeline, call.control, states, replica_keys(0, 0, 1))
    Buffers(job.problem, 1, False, 0, 1).store(slice(1), trial, True)
    if kind and not call.control.stopped():
        _words_of_compiled[kind] = trial.bits().shape[2]


def _kind(part: object) -> object:
    """The types and flags within a loop, for each combination of which Numba may compile its kernels."""
    if isinstance(part, np.ndarray):
        return part.dtype
    if isinstance(part, Loop | Dynamics):
        return type(part), *map(_kind, vars(part).values())
    if isinstance(part, tuple):
        return tuple(map(_kind, part))
    if isinstance(part, FixedPoint):
        return part.dtype, part.rank > 0
    return part if isinstance(part, bool | Dispatcher) else type(part)


def _result(
    plan: Plan, buffers: Buffers, count: int, timings: dict[str, float], reason: str | None
) -> Result:
    """The first `count` replicas give the statistics. The best answer may come from any."""
    job = plan.job
    stopped_early = count < job.settings.replicas
    final = buffers.final.part(slice(count))
    visited = buffers.visited and buffers.visited.part(slice(count))
    candidates = salvage.after_a_stop(job, buffers, count) if stopped_early else visited or final
    repaired = not candidates.valid.any()
    if repaired:
        candidates = salvage.repaired(job, candidates)
    return Result(
        problem=job.problem,
        final=final,
        visited=visited,
        best_state=candidates.best_state(job.problem),
        repaired=repaired,
        trace=_trace(plan, buffers.energies[:count]) if job.settings.trace else None,
        settings=dict(vars(replace(job.settings, rule=plan.cooling.rule, backend=plan.backend))),
        schedule=plan.cooling.schedule,
        loop=plan.stages[0].loop.name if plan.stages else "none",
        timings=timings,
        stopped=reason if stopped_early else None,
    )


def _trace(plan: Plan, energies: np.ndarray) -> Trace:
    """The recorded energies, with the update and the temperature of each sample."""
    job = plan.job
    updates = np.minimum(np.arange(1, job.trace_samples + 1) * job.trace_every, job.updates)
    temperatures = plan.timeline.at(updates - 1) if plan.batches else np.full(len(updates), np.nan)
    return Trace(energies, temperatures, updates)
