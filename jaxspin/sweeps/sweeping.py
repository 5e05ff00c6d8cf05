"""`sweep`: run each point of a design, keep a row for it, and measure the winner again."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from .._base import checks
from .._base.output import Destination
from .._base.seeds import Seed
from ..runtime.lifecycle import lifecycle
from .measuring import measure, run_points
from .ranking import CRITERIA, SOONEST
from .result import Sweep
from .study import Study


def sweep(
    problem: object,
    vary: Mapping[str, object],
    replicas: int = 100,
    *,
    samples: int | None = None,
    target: float | None = None,
    by: str = "failure_rate",
    output: Destination | None = None,
    seed: Seed = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    distributed: bool = False,
    **fixed: object,
) -> Sweep:
    """Measure a method at each point of a grid or of a random design.

    Args:
        problem: a `Tsp`, a `Memory`, anything that `anneal` takes, or a function that builds one of them.
            The function gets the parameters that it names; its `seed` is varied as "instance".
        vary: values for each parameter. For a `Tsp`: A, B, C, D, n_prime, u0, tau, step, optimizer, steps,
            method (by default "classic") and noise. For annealing: rule, order, sweeps, updates, backend,
            and start with end, start with factor and hold, or temperature. For a `Memory`: noise,
            temperature, rule, order, sweeps, updates and backend. "A=B" varies two as one.
        replicas: at each point.
        samples: draw this many points instead of taking every combination. A tuple (low, high) or
            (low, high, "log") is then a range, and a list is a choice.
        target: a replica fails if it ends worse than this. By default the proven optimum, or else the
            best value that the whole sweep found for its problem.
        by: what makes a point the best: "failure_rate", "valid_share", "mean" or "time_to_solution". If
            the data cannot tell the points apart by one of the first three, the others take over in order.
        output: a CSV file that gains each row as it finishes. The same call resumes it.
        seed: a whole number, a JAX key or a NumPy generator. By default that of `output`, or else drawn.
        time_limit: stop after this many seconds, as Ctrl-C does, and keep the finished rows.
        threads: all usable cores by default.
        progress: show a bar on a terminal.
        distributed: share the points among the processes of `jax.distributed`. The first writes `output`.
        **fixed: parameters that are the same at every point.

    Returns:
        A row for each point, the best point with those that tie with it, and a fresh run of that point.

    Raises:
        OSError: if rows cannot be written, as on a full disk. Its attribute `sweep` holds all finished rows.

    Examples:
        >>> import jaxspin as js
        >>> sweep(js.Tsp(), {"A=B": [100, 1000]}, by="valid_share", seed=1).best_point
        {'A=B': 1000.0}
        >>> sweep(lambda size: js.Partition(range(1, size)), {"size": [8, 10]}).table.target.tolist()
        [0, 1]
    """
    with lifecycle(seed, time_limit, threads, progress, distributed) as call:
        by = checks.choice(by, "criterion", (*CRITERIA, SOONEST))
        target = None if target is None else checks.value(target, "target")
        study = Study(problem, vary, samples, fixed, replicas, call.control.threads)
        found = measure(study, call, target, output, seed is not None, timed=by == SOONEST)
        result = Sweep.of(study, found, by)
        if found.failure is not None:
            found.failure.sweep = result  # type: ignore[attr-defined]
            raise found.failure
        if not found.stopped:
            fresh = []
            with suppress(KeyboardInterrupt):  # the table is worth returning without it
                fresh = run_points(study, {study.design.size: result.best_point}, found.seed, call)
            stopped = None if fresh else call.control.reason or "interrupt"
            result = replace(result, confirmed=fresh[0] if fresh else None, stopped=stopped)
    if result.stopped:
        call.warn_if_interrupted(f"{len(result.table):,} of {study.design.size:,} points finished")
    return result
