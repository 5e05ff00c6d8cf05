"""Every decision about a run, made before its first replica starts: schedule, rule, loops and batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from .. import engines
from .._base.rules import SOFTNESS
from ..engines import Dynamics, Loop
from ..model.schedule import Schedule, Timeline
from ..runtime.lifecycle import Call
from ..runtime.stopping import Control
from .autotune import Pilot
from .batch import FORWARD_DESCENT, Stage, backward_descent, stages
from .job import Job

_IDLE_BATCH = 1024  # replicas, in a run of no updates


class Cooling(NamedTuple):
    """The schedule and the rule of a run, with nothing left automatic."""

    schedule: Schedule | None  # None if the call stopped before the pilot found one
    rule: str
    pilot_spins: np.ndarray | None = None  # where the pilot was when the call stopped


@dataclass(frozen=True, eq=False)
class Plan:
    """How a job will run. It has no batches if the call stopped while it was being made."""

    job: Job
    cooling: Cooling
    backend: str = "numba"
    stages: tuple[Stage, ...] = ()
    batches: range = range(0)  # the first replica of each
    at_once: int = 1  # batches that run side by side in this process

    @cached_property
    def timeline(self) -> Timeline:
        """The schedule, laid over the job's updates."""
        return Timeline(self.cooling.schedule or Schedule.constant(0), self.job.updates, self.job.sweep)

    @cached_property
    def backward_descent(self) -> Stage:
        """The stage for a batch that the closing descent has not settled. Few runs need its loop."""
        loop_for = partial(engines.loop_for, self.backend, replicas=self.job.settings.replicas)
        return backward_descent(self.stages[-1].loop.dynamics, loop_for)


def choose_cooling(job: Job, control: Control) -> Cooling:
    """Take the schedule and the rule as given, and let a pilot run settle those that are automatic."""
    settings = job.settings
    rule = "glauber" if settings.rule == "auto" else settings.rule
    if not job.ends_with_descent:
        cold = rule == "hopfield" or settings.schedule is None
        return Cooling(Schedule.constant(0) if cold else settings.schedule, rule)

    network = job.problem.network
    if len(job.clamped):
        network = network.given(job.free, job.initial_spins(0, 1)[0])
    pilot = Pilot(network, control, -(-job.updates // job.sweep))
    schedule = pilot.schedule()
    if settings.rule == "auto" and schedule is not None:
        rule = pilot.better_rule(settings.order)
    worth_keeping = control.stopped() and len(pilot.spins) and settings.clamp is None
    return Cooling(schedule, rule, pilot.spins if worth_keeping else None)


def make_plan(job: Job, cooling: Cooling, call: Call) -> Plan:
    """Choose the engine and its loops, and cut the replicas into batches."""
    backend = job.settings.backend
    plan = Plan(job, cooling, "numba" if backend == "auto" else backend)
    if call.group.stopped(call.control) or cooling.schedule is None:
        return plan
    if job.updates:
        dynamics = _dynamics(plan)
        if backend == "auto":
            wish = engines.faster_backend(dynamics, job.settings.replicas, job.updates)
            plan = replace(plan, backend="numba" if "numba" in call.group.gathered(wish) else "jax")
        plan = replace(plan, stages=tuple(_stages(plan, dynamics)))
    batches, at_once = _batches([stage.loop for stage in plan.stages], job.settings.replicas, call)
    return replace(plan, batches=batches, at_once=at_once)


def _dynamics(plan: Plan) -> Dynamics:
    """What a loop must be able to do for this run."""
    job = plan.job
    return replace(
        job.descent(job.problem.network),
        softness=SOFTNESS[plan.cooling.rule],
        random_order=job.settings.order == "random",
        within_sweeps=plan.timeline.within_sweeps,
        keep_best=job.settings.keep_best,
        trace_updates=job.settings.trace == "update",
    )


def _stages(plan: Plan, dynamics: Dynamics) -> list[Stage]:
    """The loops that follow the schedule, and then the closing descent if there is one."""
    job = plan.job
    loop_for = partial(engines.loop_for, plan.backend, replicas=job.settings.replicas)
    if plan.cooling.rule == "hopfield" and dynamics.whole_sweeps and not job.settings.trace:
        return [Stage(loop_for(dynamics), 0, job.updates, descent=True)]  # a quiet sweep ends it early

    cooling = stages(job.problem.network, dynamics, plan.timeline, loop_for)
    if not job.ends_with_descent:
        return cooling
    loop = cooling[-1].loop
    network = job.problem.closing_network
    if not (dynamics.whole_sweeps and loop.dynamics.network is network.forms[-1]):
        loop = loop_for(job.descent(network))
    return [*cooling, Stage(loop, 0, FORWARD_DESCENT * job.sweep, descent=True)]


def _batches(loops: Sequence[Loop], replicas: int, call: Call) -> tuple[range, int]:
    """Equal batches that keep every thread of every process busy to the end, and how many run at once."""
    threads = call.control.threads
    own = [(loop.grain, loop.most, loop.at_once(threads)) for loop in loops] or [(1, _IDLE_BATCH, threads)]
    grains, widest, at_once = zip(*chain.from_iterable(call.group.gathered(own)), strict=True)
    grain = max(grains)  # a batch holds a whole number of these replicas
    workers = min(at_once) * call.group.size
    needed = -(-replicas // grain)
    rounds = math.ceil(needed / max(1, min(widest) // grain) / workers)
    return range(0, replicas, grain * math.ceil(needed / (rounds * workers))), own[0][2]
