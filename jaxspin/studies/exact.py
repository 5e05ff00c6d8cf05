"""`exact`: the outcome of an anneal for infinitely many replicas."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy import sparse

from .._base import checks
from .._base.rules import SOFTNESS
from ..annealing.batch import FORWARD_DESCENT
from ..annealing.job import Job
from ..annealing.plan import Cooling, choose_cooling
from ..annealing.settings import ClampLike, Settings
from ..constrained import as_model
from ..model.enumeration import Costs, numbered_states
from ..model.network import Network
from ..model.quadratic import Quadratic
from ..model.schedule import ScheduleLike, Timeline
from ..problems import Problem, as_problem
from ..problems.base import StatesLike
from ..results.result import Goal, Scored
from ..runtime.lifecycle import lifecycle
from ..runtime.stopping import Control
from .chain import Chain
from .exact_result import ExactResult, Moment

MOST_SPINS = 22
_MOST_MOMENTS = 1000  # in the table, between its first row and that of the closing descent
_STATES_BETWEEN_CHECKS = 2**25  # of the time limit and Ctrl-C: some hundredths of a second


def exact(
    problem: Problem | Network,
    sweeps: int | None = None,
    *,
    updates: int | None = None,
    rule: str = "auto",
    order: str = "sequential",
    schedule: ScheduleLike | None = None,
    initial: StatesLike | None = None,
    clamp: ClampLike | None = None,
    target: float | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> ExactResult:
    """Follow the probability of every state through an anneal, for up to 22 spins that are not clamped.

    It describes the very run that `anneal` samples with the same settings, the automatic schedule and its
    closing descent included. There is no sampling error, and probabilities down to 1e-280 keep ten digits.
    The time grows as sweeps × spins × 2 ** spins, and random order takes another factor of the spins.

    Args:
        problem: as for `anneal`.
        sweeps, updates, rule, order, schedule, clamp: as for `anneal`.
        initial: one state, or several that are equally likely. By default all states are.
        target: the value that counts as a success in the table. By default the optimum.
        time_limit: stop after this many seconds, as Ctrl-C does, and keep the table so far.
        threads: the most to use. The chain itself runs on one.
        progress: show a bar during long runs, if standard error is a terminal.

    Returns:
        An `ExactResult`: the probability of each final state, and of success over time.

    Examples:
        >>> import jaxspin as js
        >>> chain = js.exact(js.Partition([4, 5, 6, 7, 8]), sweeps=10, rule="hopfield")
        >>> round(chain.failure_rate(), 12)
        0.5
    """
    with lifecycle(0, time_limit, threads, progress) as call:
        if model := as_model(problem):
            raise TypeError(f"the exact chain is that of a spin network, and a {model.kind} has other moves")
        problem = as_problem(problem)
        settings = Settings.checked(
            problem,
            sweeps=sweeps,
            updates=updates,
            rule=rule,
            order=order,
            schedule=schedule,
            initial=initial,
            clamp=clamp,
            seed=call.seed,
        )
        given = None if target is None else Goal.given(target)
        job = Job(problem, settings)
        every = _every_state(job)
        optimum = Goal.at(problem, every.best_state(problem), "proven")
        goal = given or optimum
        cooling = choose_cooling(job, call.control)
        run = _ChainRun(job, cooling, every, goal)
        finished = run.follow(call.control)
    if not finished:
        call.warn_if_interrupted(f"{run.moments[-1].updates:,} of {job.updates:,} updates were made")
    unused = "replicas", "keep_best", "trace", "seed", "backend"
    used = vars(replace(settings, rule=cooling.rule))
    return ExactResult(
        problem=problem,
        every=every,
        probabilities=run.chain.chances if finished else np.full(len(every.values), np.nan),
        optimal=optimum,
        goal=goal,
        moments=tuple(run.moments),
        settings={name: value for name, value in used.items() if name not in unused},
        schedule=cooling.schedule,
        seconds=call.control.elapsed(),
        stopped=None if finished else call.control.reason,
    )


class _ChainRun:
    """The distribution on its way through a job, with a record of some moments."""

    def __init__(self, job: Job, cooling: Cooling, every: Scored, goal: Goal) -> None:
        self.job = job
        self.cooling = cooling
        self.chain = Chain(_initial_chances(job), float(SOFTNESS[cooling.rule]))
        missed = every.misses(job.problem, goal)
        self._observables = np.array([~missed, missed, every.valid, every.valid * every.values], float)
        self.moments: list[Moment] = []
        self._record(0, math.nan)

    def follow(self, control: Control) -> bool:
        """Go as far as the control allows, and tell whether that was the end."""
        job = self.job
        if self.cooling.schedule is None:
            return False
        if not job.updates:
            return True
        timeline = Timeline(self.cooling.schedule, job.updates, job.sweep)
        costs = _flip_costs(job, job.problem.network)
        at_random = job.settings.order == "random"
        visited = np.full(job.sweep, -1) if at_random else _visiting_order(job, job.problem.network)
        leg = max(1, _STATES_BETWEEN_CHECKS // (2**job.sweep * (job.sweep if at_random else 1) + 512))
        done = 0
        for moment in _recorded_updates(job):
            while done < moment:
                if control.stopped():
                    return False
                updates = np.arange(done, min(done + leg, moment))
                temperatures = timeline.at(updates)
                self.chain.update(costs, visited[updates % job.sweep], temperatures)
                done += len(updates)
                control.progress = done / job.updates
            self._record(done, temperatures[-1])
        if job.ends_with_descent:
            network = job.problem.closing_network
            self._descend(costs if network is job.problem.network else _flip_costs(job, network), network)
            self._record(done, 0)
        return True

    def _descend(self, costs: np.ndarray, network: Network) -> None:
        """The descent that closes the automatic schedule: forwards for a while, and then backwards."""
        spins = _visiting_order(self.job, network)
        if not self.chain.descend(costs, spins, FORWARD_DESCENT):
            self.chain.descend(costs, spins[::-1].copy(), math.inf)

    def _record(self, updates: int, temperature: float) -> None:
        success, failure, valid, total = self.chain.means(self._observables)
        mean = total / valid if valid else math.nan
        sweeps = updates / self.job.sweep
        self.moments.append(
            Moment(updates, sweeps, float(temperature), min(success, 1), min(failure, 1), mean)
        )


def _every_state(job: Job) -> Scored:
    """All states that the clamps allow, scored, in the order of their numbers over the free spins."""
    problem = job.problem
    free = int(job.free.sum())
    if free > MOST_SPINS:
        raise ValueError(
            f"the exact chain holds at most {MOST_SPINS} free spins, not {free:,}: "
            "use anneal with a precision instead"
        )
    needed = 2**free * (3 * problem.size + 4 * free + 120)
    checks.fits_in_memory(needed, f"the exact chain of {free} free spins", "use fewer spins")
    initial = job.initial_spins(0, job.settings.replicas if job.settings.initial is not None else 1)
    if (initial[:, job.clamped] != initial[0, job.clamped]).any():
        raise ValueError("the clamped spins must have the same values in all initial states")
    states = np.tile(initial[0], (2**free, 1))
    states[:, job.free if len(job.clamped) else slice(None)] = numbered_states(np.arange(2**free), free)
    every = Scored.of(problem, states)
    if not every.valid.any():
        raise ValueError("no state meets the constraints")
    return every


def _initial_chances(job: Job) -> np.ndarray:
    free = int(job.free.sum())
    if job.settings.initial is None:
        return np.full(2**free, 0.5**free)
    ups = np.atleast_2d(job.settings.initial)[:, job.free] > 0
    return np.bincount(ups @ 2 ** np.arange(free), minlength=2**free) / len(ups)


def _visiting_order(job: Job, network: Network) -> np.ndarray:
    """The spins of a sweep, each by its position among the free ones."""
    return (np.cumsum(job.free) - 1)[job.descent(network).sites]


def _recorded_updates(job: Job) -> list[int]:
    """After every update if there are few, or else after every sweep or every few sweeps; and at the end."""
    step = 1 if job.updates <= _MOST_MOMENTS else job.sweep * -(-job.updates // (job.sweep * _MOST_MOMENTS))
    return [*range(step, job.updates, step), job.updates]


def _flip_costs(job: Job, network: Network) -> np.ndarray:
    """ΔE of turning each free spin up, in each state of the others.

    Where the coefficients are multiples of one step, such as 0.1, the engines run those whole multiples, so
    that 0.1 + 0.2 cancels 0.3. So does this.
    """
    objective = network.objective
    fixed = network.fixed
    step = Fraction(1)
    if fixed.exact:
        terms = Quadratic(-fixed.bias, -sparse.triu(fixed.couplings, 1, "csr"), "spin")
        objective = Network.from_terms(terms, None, fixed.factors.T, fixed.strengths).objective
        step = Fraction(fixed.scale) / Fraction(fixed.resolution)
    costs = Costs.of(objective, job.initial_spins(0, 1)[0], np.flatnonzero(job.free))
    return replace(costs, unit=costs.unit * step).flip_costs()
