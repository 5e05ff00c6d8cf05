"""`scaling`: how the time to solution grows with the size of a problem."""

import inspect
from collections.abc import Callable, Iterable

from .._base import checks
from .._base.output import Destination
from .._base.seeds import Seed
from ..runtime.lifecycle import lifecycle
from .growth import COSTS, Scaling
from .measuring import measure
from .study import INSTANCE, Study
from .subjects import Annealing

DEFAULT_SWEEPS = (3, 10, 30, 100, 300, 1000)


def scaling(
    generator: Callable[..., object],
    sizes: Iterable[int],
    sweeps: Iterable[int] = DEFAULT_SWEEPS,
    instances: int = 20,
    replicas: int = 1024,
    *,
    cost: str = "seconds",
    output: Destination | None = None,
    seed: Seed = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    distributed: bool = False,
    **fixed: object,
) -> Scaling:
    """Measure the median time to solution of annealing against size, at each size's best length of run.

    Args:
        generator: gives a problem as `generator(size, seed=k)`, like those of `js.generators`. If it has no
            `seed`, k is its second argument.
        sizes: at least two.
        sweeps: the lengths of run to try at every size.
        instances: of each size. They are k = 0, 1, 2... in every call, so that methods face the same ones.
        replicas: for each instance and length.
        cost: what time is measured in: "seconds", or "sweeps", which a seed decides.
        output: a CSV file that gains a row for each run. The same call resumes it.
        seed: of the anneals: a whole number, a JAX key or a NumPy generator.
        time_limit: stop after this many seconds, as Ctrl-C does, and use the instances that are finished.
        threads: all usable cores by default.
        progress: show a bar on a terminal.
        distributed: share the runs among the processes of `jax.distributed`.
        **fixed: further arguments of the generator, or parameters of annealing as for `sweep`, such as rule.

    Returns:
        A `Scaling`: a row for each size, with bootstrap intervals over instances, and fitted exponents.

    Raises:
        OSError: if rows cannot be written, as on a full disk. `output` keeps those that were.

    Examples:
        >>> import jaxspin as js
        >>> glass = js.generators.sherrington_kirkpatrick
        >>> js.scaling(glass, [8, 16], sweeps=[3, 30], instances=3).table["size"].tolist()
        [8, 16]

    References:
        Rønnow et al., "Defining and detecting quantum speedup", Science 345 (2014).
    """
    with lifecycle(seed, time_limit, threads, progress, distributed) as call:
        cost = checks.choice(cost, "cost", COSTS)
        sizes = _increasing(sizes, "sizes", 2)
        sweeps = _increasing(sweeps, "sweeps", 1)
        # Instances change slowest, so that a run that is stopped has some of every size.
        vary = {INSTANCE: range(checks.whole(instances, "instances", 1)), "size": sizes, "sweeps": sweeps}
        build, method = _builder(generator, fixed)
        study = Study(build, vary, None, method, replicas, call.control.threads)
        if not isinstance(study.first, Annealing):
            raise TypeError("scaling is for problems that anneal takes: sweep cities or memories over size")
        found = measure(study, call, None, output, seed is not None, timed=True)
    if found.failure is not None:
        raise found.failure
    if found.stopped:
        call.warn_if_interrupted(f"{len(found.table):,} of {study.design.size:,} runs finished")
    return Scaling(found.table, tuple(sweeps), cost, study.replicas, found.seed, found.stopped)


def _increasing(values: Iterable[int], name: str, fewest: int) -> list[int]:
    """The different values of a list of whole numbers, in order."""
    listed = values if isinstance(values, Iterable) else [values]
    distinct = sorted({checks.whole(value, f"each of the {name}", 1) for value in listed})
    if len(distinct) < fewest:
        raise ValueError(f"give at least {fewest} different {name}")
    return distinct


def _builder(
    generator: Callable[..., object], fixed: dict[str, object]
) -> tuple[Callable[[int, int], object], dict[str, object]]:
    """The function of size and instance for a sweep, and the fixed parameters that are left for annealing."""
    if not callable(generator):
        raise TypeError(f"expected a function of size and seed, not {type(generator).__name__}")
    declared = inspect.signature(generator).parameters
    if len(declared) == 1 and next(iter(declared.values())).kind is not inspect.Parameter.VAR_POSITIONAL:
        raise TypeError("the generator must take a size and a seed, so that it can give several instances")
    own = {name: value for name, value in fixed.items() if name in declared}

    def build(size: int, instance: int) -> object:
        if "seed" in declared:
            return generator(size, seed=instance, **own)
        return generator(size, instance, **own)

    return build, {name: value for name, value in fixed.items() if name not in own}
