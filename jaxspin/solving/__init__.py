"""`solve`: the best answer within a time limit, by whichever methods suit the problem."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base import checks
from .._base.seeds import Seed
from ..engines import BACKENDS
from ..model.network import Network
from ..problems import Bisection, Partition, Problem, as_problem
from ..results.result import Result
from ..runtime.lifecycle import lifecycle
from . import plans
from .search import Search

_WORTH_A_DEVICE = 120  # seconds. In a shorter search, compiling would take the time of the longest round


def solve(
    problem: Problem | Network,
    time_limit: float = 10,
    *,
    target: Any = None,
    seed: Seed = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> Result:
    """Find the best answer that the time allows, choosing the replicas, the sweeps and the method.

    The result's `best`, `solution` and `method` tell of the whole search. Its rows and statistics are those
    of the longest round of plain annealing, whose replicas are independent.

    Args:
        problem: any problem, or a `Network`.
        time_limit: seconds. The search ends sooner at `target`, or at an optimum that it can prove.
        target: a value that is good enough.
        seed, backend, threads, progress: as for `anneal`. The clock steers the search, so a seed does not
            fix its result.

    >>> import jaxspin as js
    >>> js.solve(js.Partition([4, 5, 6, 7, 8])).best
    0
    """
    with lifecycle(seed, checks.real(time_limit, "time_limit", 0), threads, progress) as call:
        control = call.control
        control.share_done = lambda: control.elapsed() / (time_limit or 1)
        problem = as_problem(problem)
        backend = checks.choice(backend, "backend", BACKENDS)
        if backend == "auto" and time_limit < _WORTH_A_DEVICE:
            backend = "numba"
        target = None if target is None else checks.value(target, "target")
        search = Search(problem, control, target, call.seed, backend)
        if isinstance(problem, Partition):
            plans.partition(search, problem)
        elif isinstance(problem, Bisection):
            plans.bisection(search, problem)
        else:
            plans.general(search, problem)
    call.warn_if_interrupted("this is the best answer so far")
    return replace(
        search.last_round,
        best_state=(search.state > 0).astype(np.int8) if problem.binary else search.state,
        repaired=False,
        method=search.method,
        timings=search.last_round.timings | {"total": control.elapsed()},
        stopped=control.reason or "time limit",
    )
