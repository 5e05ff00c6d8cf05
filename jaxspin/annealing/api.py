"""`anneal`: from a problem and settings to a result."""

from .._base.seeds import Seed
from ..constrained import AnyProblem, as_model
from ..model.schedule import ScheduleLike
from ..problems import as_problem
from ..problems.base import StatesLike
from ..results.result import Result
from ..runtime.lifecycle import lifecycle
from .execution import execute
from .precision import execute_to_precision
from .settings import ClampLike, Settings


def anneal(
    problem: AnyProblem,
    replicas: int | None = None,
    sweeps: int | None = None,
    *,
    updates: int | None = None,
    precision: float | None = None,
    target: float | None = None,
    rule: str = "auto",
    order: str = "sequential",
    schedule: ScheduleLike | None = None,
    initial: StatesLike | None = None,
    clamp: ClampLike | None = None,
    keep_best: bool = False,
    trace: str | bool | None = None,
    seed: Seed = None,
    backend: str = "auto",
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    distributed: bool = False,
) -> Result:
    """Run independent replicas of a problem's network, and gather where they end.

    Args:
        problem: a `Partition`, `MaxCut`, `Bisection`, `Ising`, `Qubo` or `Network`; or a `Constrained`,
            `Polynomial`, `MaxSat`, `Assignment` or `Coloring`; or one of dimod's models.
        replicas: 1,024 by default, or one for each row of `initial`.
        sweeps: 1,000 by default. A sweep is one update for each spin that is not clamped.
        updates: the length in single-spin updates, in place of `sweeps`.
        precision: in place of `replicas`, run so many that half the width of the failure rate's 95% interval
            is at most this.
        target: with `precision`, the target of that failure rate. By default that of `Result.failure_rate`.
        rule: "metropolis", "glauber" (or "boltzmann", "gibbs") or "hopfield". "auto" is Glauber, unless
            the schedule is automatic too and a pilot run finds Metropolis better.
        order: "sequential", "colored", or "random", in which each replica draws its own sites.
        schedule: a `Schedule`, a temperature for each sweep, or a function from the sweep's number to its
            temperature, such as one of optax's schedules. By default a pilot run finds the useful range,
            and a descent to a local minimum follows the last sweep.
        initial: one state (a sequence or a dict), or a row for each replica. Random by default.
        clamp: spins that never change: a dict of their values, or labels or a mask to hold at `initial`.
        keep_best: keep each replica's best visited state, checked after every update.
        trace: record energy and temperature after every "sweep" or every "update".
        seed: a whole number, a JAX key or a NumPy generator; drawn if not given. It decides the result,
            whatever the number of threads, devices or machines.
        backend: "numba", "jax" or "auto".
        time_limit: stop after this many seconds, as Ctrl-C does, and keep the finished replicas.
        threads: all usable cores by default.
        progress: show a bar during long runs, if standard error is a terminal.
        distributed: share the replicas among the processes of `jax.distributed`. All must make this call,
            and each gets the whole result.

    Returns:
        A `Result`: the best answer, where each replica ended, and how often they fail.

    Examples:
        >>> import jaxspin as js
        >>> js.anneal(js.Partition([4, 5, 6, 7, 8]), seed=1).best
        0

    References:
        Kirkpatrick, Gelatt and Vecchi, "Optimization by simulated annealing", Science 220 (1983).
    """
    with lifecycle(seed, time_limit, threads, progress, distributed) as call:
        problem = as_model(problem) or as_problem(problem)
        settings = Settings.checked(
            problem,
            replicas=replicas,
            sweeps=sweeps,
            updates=updates,
            rule=rule,
            order=order,
            schedule=schedule,
            initial=initial,
            clamp=clamp,
            keep_best=keep_best,
            trace=trace,
            seed=call.seed,
            backend=backend,
        )
        if precision is None:
            if target is not None:
                raise ValueError("target needs a precision; otherwise give it to the result's failure_rate")
            result = execute(problem, settings, call)
        elif replicas is not None or (settings.initial is not None and settings.initial.ndim == 2):
            raise ValueError("precision sets the number of replicas: give no replicas, and one initial state")
        else:
            result = execute_to_precision(problem, settings, call, precision, target)
    if result.stopped:
        call.warn_if_interrupted(f"{result.replicas:,} of {result.settings['replicas']:,} replicas finished")
    return result
