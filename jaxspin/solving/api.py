"""`solve`: the best answer within a time limit, by whichever methods suit the problem."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .._base import checks
from .._base.seeds import Seed
from ..annealing.job import Job
from ..annealing.settings import ClampLike, Settings
from ..constrained import AnyProblem, as_model
from ..constrained.search import solve_model
from ..engines import BACKENDS
from ..problems import as_problem
from ..problems.base import StatesLike
from ..results.result import Result
from ..runtime.lifecycle import lifecycle
from . import plans
from .compiling import paused_while_compiling
from .search import Search

_WORTH_A_DEVICE = 120  # seconds. In a shorter search, compiling would take the time of the longest round


def solve(
    problem: AnyProblem,
    time_limit: float = 10,
    *,
    target: float | None = None,
    initial: StatesLike | None = None,
    clamp: ClampLike | None = None,
    seed: Seed = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> Result:
    """Find the best answer that the time allows, choosing the replicas, the sweeps and the method.

    The result's `best`, `solution` and `method` tell of the whole search. Its rows and statistics are those
    of the longest round of plain annealing, whose replicas are independent.

    Args:
        problem: any that `anneal` takes.
        time_limit: seconds, not counting the compiling of a loop on its first use. The search ends sooner
            at `target`, or at an optimum that it can prove.
        target: a value that is good enough.
        initial: a state, or rows of them, to improve on. The answer is never worse than a valid one.
        clamp: spins that never change, as for `anneal`.
        seed, backend, threads, progress: as for `anneal`. The clock steers the search, so a seed does not
            fix its result.

    Returns:
        A `Result`, whose `method` names what found the answer, and whose `stopped` says why it ended.

    Examples:
        >>> import jaxspin as js
        >>> js.solve(js.Partition([4, 5, 6, 7, 8])).best
        0
    """
    with (
        lifecycle(seed, checks.real(time_limit, "time_limit", 0), threads, progress) as call,
        paused_while_compiling(call.control),
    ):
        control = call.control
        control.share_done = lambda: control.used() / (time_limit or 1)
        if model := as_model(problem):
            result = solve_model(model, target, initial, clamp, backend, call)
            call.warn_if_interrupted("this is the best answer so far")
            return result
        problem = as_problem(problem)
        backend = checks.choice(backend, "backend", BACKENDS)
        if backend == "auto" and time_limit < _WORTH_A_DEVICE:
            backend = "numba"
        target = None if target is None else checks.value(target, "target")
        job = Job(problem, Settings.checked(problem, initial=initial, clamp=clamp, seed=call.seed))
        search = Search(problem, control, target, call.seed, backend, _held(job))
        if initial is not None:
            plans.from_initial(search, job)
        if search.clamp:
            plans.clamped(search, job)
        else:
            plans.by_kind(search)
    call.warn_if_interrupted("this is the best answer so far")
    return replace(
        search.last_round,
        best_state=(search.state > 0).astype(np.int8) if problem.binary else search.state,
        repaired=False,
        method=search.method,
        timings=search.last_round.timings | {"total": control.elapsed()},
        stopped=control.reason or "time limit",
    )


def _held(job: Job) -> dict[Hashable, int] | None:
    """The value of each clamped spin, which must be the same in all initial states."""
    if job.settings.clamp is None:
        return None
    values = job.initial_spins(0, 1 if job.settings.initial is None else job.settings.replicas)[
        :, job.clamped
    ]
    if (values != values[0]).any():
        raise ValueError("the initial states differ in a clamped spin: give clamp as a dict of values")
    return dict(zip(job.settings.clamp, values[0].tolist(), strict=True))
