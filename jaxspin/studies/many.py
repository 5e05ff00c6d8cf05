"""`anneal_many`: one method on a list of problems."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._base import checks
from .._base.seeds import Seed, derived_seed
from .._base.text import counted
from ..annealing.execution import execute
from ..annealing.job import Job
from ..annealing.plan import Cooling, choose_cooling
from ..annealing.settings import Settings
from ..constrained import AnyProblem, as_model
from ..model.enumeration import MOST_SPINS
from ..model.schedule import ScheduleLike, Timeline
from ..problems import Problem, as_problem
from ..problems.proof import best_of_all_states
from ..runtime.lifecycle import Call, lifecycle
from ..runtime.stopping import Control
from .families import SideBySide, families, most_side_by_side
from .many_results import ManyResults, Share

_UPDATES_A_RUN = 2**27  # of problems side by side: about a tenth of a second, so that a stop loses little
_PILOT_SPINS = 256  # of a family's first members, on which its pilot runs
_TIES_MATTER = 1000  # below this many times the temperature that drowns the rounding of real weights


def anneal_many(
    problems: Iterable[AnyProblem] | Mapping[Hashable, AnyProblem],
    replicas: int | None = None,
    sweeps: int | None = None,
    *,
    updates: int | None = None,
    rule: str = "auto",
    order: str = "sequential",
    schedule: ScheduleLike | None = None,
    keep_best: bool = False,
    targets: Iterable[float | None] | Mapping[Hashable, float] | None = None,
    prove: bool = False,
    seed: Seed = None,
    backend: str = "auto",
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> ManyResults:
    """Anneal each of many problems, with independent replicas and little cost for each problem.

    Small problems of one kind and size whose coefficients are alike share one automatic schedule and rule,
    and run side by side as one network where they can. Any others run as `anneal` would run them.

    Args:
        problems: a list, or a dict from names to problems. They may differ in kind and in size.
        replicas: for each problem.
        sweeps, updates, rule, order, schedule, keep_best, backend, threads, progress: as for `anneal`.
        targets: for each problem, what a replica must reach. By default, or where it is None, the proven
            optimum or else the best found.
        prove: first prove each optimum that no target replaces, for up to 36 spins. See `Problem.prove`.
        seed: as for `anneal`. With the same list of problems it decides the results.
        time_limit: stop after this many seconds, as Ctrl-C does, and keep the problems that are done.

    Returns:
        `ManyResults`, which give the `Result` of a problem by its position, its name or itself, and have a
        `table` with a row for each.

    Examples:
        >>> import jaxspin as js
        >>> glasses = [js.generators.sherrington_kirkpatrick(12, seed=k) for k in range(20)]
        >>> many = js.anneal_many(glasses, replicas=64, sweeps=50, seed=1)
        >>> len(many.table), many[3].best == glasses[3].optimum()
        (20, True)
    """
    with lifecycle(seed, time_limit, threads, progress) as call:
        names, listed = _listed(problems)
        goals = _targets(targets, names)
        settings = Settings.checked(
            max(listed, key=lambda problem: problem.size),
            replicas=replicas,
            sweeps=sweeps,
            updates=updates,
            rule=rule,
            order=order,
            schedule=schedule,
            keep_best=keep_best,
            seed=call.seed,
            backend=backend,
        )
        needed = settings.replicas * (1 + settings.keep_best) * sum(2 * each.size + 32 for each in listed)
        checks.fits_in_memory(needed, f"a run of {len(listed):,} problems", "use fewer problems or replicas")
        if prove:
            unproven = {
                name: each for name, each, goal in zip(names, listed, goals, strict=True) if goal is None
            }
            _prove(unproven, call.control)
        shares = _anneal(listed, settings, call)
    finished = sum(share is not None and not share.run.stopped for share in shares)
    stopped = call.control.reason if finished < len(listed) else None
    if stopped:
        call.warn_if_interrupted(f"{finished:,} of {len(listed):,} problems are done")
    used = {
        name: value for name, value in vars(settings).items() if name not in ("initial", "clamp", "trace")
    }
    return ManyResults(names, listed, goals, tuple(shares), used, call.control.elapsed(), stopped)


@dataclass(frozen=True)
class _Run:
    """Problems that are annealed together, by their positions, and the cooling that their family shares."""

    positions: Sequence[int]
    cooling: Cooling | None = None


def _anneal(problems: Sequence[Problem], settings: Settings, call: Call) -> list[Share | None]:
    """Each problem's share of a run, or None if the call stopped before that."""
    control = call.control
    runs = [run for family in families(problems) for run in _runs(problems, family, settings, control)]
    runs.sort(key=lambda run: run.positions[0])
    # Threads take a run each where there are enough of them, and else share the replicas of one.
    at_once = control.threads if len(runs) >= 4 * control.threads and settings.backend != "jax" else 1
    shares: list[Share | None] = [None] * len(problems)
    control.share_done = lambda: 1 - shares.count(None) / len(shares)

    def carry_out(run: _Run) -> None:
        members = [problems[position] for position in run.positions]
        joined = members[0] if len(members) == 1 else SideBySide(members)
        own = replace(settings, seed=derived_seed(settings.seed, run.positions[0]))
        if len(members) > 1 and _would_lose_ties(joined, own, run.cooling):
            for position in run.positions:
                carry_out(_Run([position], run.cooling))
            return
        part = replace(call, control=control.part(control.threads // at_once))
        result = execute(joined, own, part, run.cooling)
        if result.replicas:
            timings = {name: time / len(members) / at_once for name, time in result.timings.items()}
            kept = replace(result, problem=members[0])  # lets the joined network go, which is large
            for place, position in enumerate(run.positions):
                shares[position] = Share(kept, place, len(members), timings)

    call.run_batches(carry_out, runs, at_once)
    return shares


def _runs(problems: Sequence[Problem], family: list[int], settings: Settings, control: Control) -> list[_Run]:
    """A family cut into runs of equal size, after its pilot run if it needs one."""
    if len(family) == 1:
        return [_Run(family)]
    first = problems[family[0]]
    job = Job(first, settings)
    most = most_side_by_side(first)
    if job.ends_with_descent and most > 1:
        sample = [problems[position] for position in family[: max(1, _PILOT_SPINS // first.size)]]
        cooling = choose_cooling(Job(SideBySide(sample), _in_sweeps(job)), control)
    else:
        cooling = choose_cooling(job, control)
    if cooling.schedule is None or control.stopped():
        return []
    most = min(most, _UPDATES_A_RUN // (settings.replicas * max(job.updates, 1)))
    by_sweeps = settings.updates is None and cooling.schedule.kind != "stepwise"
    if settings.order == "random" or settings.keep_best or not by_sweeps:  # these count single updates
        most = 1
    return [_Run(part.tolist(), cooling) for part in np.array_split(family, -(-len(family) // max(most, 1)))]


def _in_sweeps(job: Job) -> Settings:
    """The settings with their length in sweeps, which holds for a network of any size."""
    return replace(job.settings, sweeps=-(-job.updates // job.sweep), updates=None)


def _would_lose_ties(joined: Problem, settings: Settings, cooling: Cooling | None) -> bool:
    """Whether the run is so cold that 0.1 + 0.2 must cancel 0.3, which only a problem alone ensures."""
    fixed = joined.network.fixed
    if fixed.exact or cooling is None or cooling.schedule is None or not settings.sweeps:
        return False
    timeline = Timeline(cooling.schedule, settings.sweeps, 1)
    return bool(timeline.at(np.arange(settings.sweeps)).min() < _TIES_MATTER * fixed.coldest)


def _listed(problems: object) -> tuple[tuple[Hashable, ...], tuple[Problem, ...]]:
    """The names, which are positions unless there is a dict, and the problems."""
    if not isinstance(problems, Iterable) or isinstance(problems, str):
        raise TypeError(f"problems must be a list or a dict of problems, not {type(problems).__name__}")
    named = dict(problems) if isinstance(problems, Mapping) else dict(enumerate(problems))
    if not named:
        raise ValueError("there are no problems to anneal")
    for name, problem in named.items():
        if isinstance(problem, Problem):
            continue
        try:
            named[name] = as_model(problem) or as_problem(problem)
        except TypeError as error:
            raise TypeError(f"problem {name!r}: {error}") from None
    return tuple(named), tuple(named.values())


def _targets(
    targets: Iterable[float | None] | Mapping[Hashable, float] | None, names: Sequence[Hashable]
) -> tuple[float | None, ...]:
    """A checked number or None for each problem."""
    if targets is None:
        return (None,) * len(names)
    if not isinstance(targets, Iterable):
        raise TypeError(f"targets must be a list or a dict with a number for each problem, not {targets!r}")
    if isinstance(targets, Mapping):
        if unknown := targets.keys() - set(names):
            raise ValueError(f"targets names {unknown.pop()!r}, which is not one of the problems")
        targets = list(map(targets.get, names))
    goals = tuple(None if target is None else checks.value(target, "a target") for target in targets)
    if len(goals) != len(names):
        raise ValueError(
            f"there is a list of {counted(len(names), 'problem')}, but {counted(len(goals), 'target')}"
        )
    return goals


def _prove(problems: Mapping[Hashable, Problem], control: Control) -> None:
    """Prove each optimum until the control stops. A problem that is too large is refused before any proof."""
    for name, problem in problems.items():
        if not isinstance(problem, Problem):
            raise ValueError(f"problem {name!r} is a {problem.kind}, and prove is for spin networks")
        if problem.size > MOST_SPINS and problem.optimal_state is None:
            raise ValueError(
                f"problem {name!r} has {problem.size:,} spins, and a proof takes at most {MOST_SPINS}: "
                "give it a target"
            )
    for problem in problems.values():
        if not control.stopped() and problem.optimal_state is None:
            problem.optimal_state = best_of_all_states(problem, control.part(control.threads))
