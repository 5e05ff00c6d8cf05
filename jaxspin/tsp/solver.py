"""`hopfield_tank`: from cities and settings to a result."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from .._base.seeds import Seed
from ..runtime.lifecycle import lifecycle
from . import improve
from .batches import Batches, Setting, checked_settings
from .instance import Tsp
from .rescue import rescue
from .result import TourResult, Tours
from .settling import Settling


def hopfield_tank(
    tsp: Tsp | None = None,
    replicas: int | None = None,
    steps: int | None = None,
    *,
    method: str = "annealed",
    repair: bool = False,
    polish: bool = False,
    seed: Seed = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    distributed: bool = False,
    **parameters: Setting,
) -> TourResult:
    """Let independent replicas of a continuous network settle, and read each as a tour.

    Args:
        tsp: Hopfield and Tank's ten cities by default.
        replicas: 256 by default.
        steps: 2,000 by default; for the annealed method 15 a city if that is more, up to 10,000.
        method: "annealed", which needs no tuning, or "classic", the network of 1985.
        repair: also turn invalid states into their nearest tours, kept apart in `result.repaired`.
        polish: also shorten each tour by 2-opt and Or-opt, kept apart in `result.polished`.
        seed: a whole number, a JAX key or a NumPy generator; drawn if not given.
        time_limit: stop after this many seconds, as Ctrl-C does. Only finished replicas count, and one good
            tour is made from the rest, in `result.rescued`.
        threads: all usable cores by default.
        progress: show a bar on a terminal.
        distributed: share the replicas among the processes of `jax.distributed`.
        **parameters: for the classic method A, B, C, D, n_prime, u0, tau, step, and an optimizer, which is
            "euler", "momentum", "adam" or an optax transformation. Without a step, each replica takes
            steps that never raise its Lyapunov function. For the annealed method, `noise` scales the noise
            that makes replicas differ.

    Returns:
        Each replica's tour, the best of them, and how often the network fails.

    Raises:
        ValueError: among other causes, if the roads are proven to allow no tour.

    Examples:
        >>> round(hopfield_tank(replicas=4, seed=1).best, 6)
        2.690671

    References:
        Hopfield and Tank, '"Neural" computation of decisions in optimization problems', Biol. Cybern. 52
        (1985). The annealed method builds on Gold and Rangarajan, "Softmax to softassign: neural network
        algorithms for combinatorial optimization", J. Artif. Neural Netw. 2 (1995).
    """
    with lifecycle(seed, time_limit, threads, progress, distributed) as call:
        tsp = Tsp() if tsp is None else tsp
        settings = checked_settings(tsp, method, replicas, call.seed, steps=steps, **parameters)
        plain = {name: value for name, value in settings.items() if isinstance(value, int | float | str)}
        call.group.check_alike(lambda: [tsp.fingerprint, plain, bool(repair), bool(polish)])
        with ThreadPoolExecutor(1) as aside:
            if time_limit:  # a rescue should not begin by compiling
                aside.submit(improve.compile_polish)
            settling = Settling(Batches(tsp, [settings], call.group), call, bool(repair), bool(polish))
            ends = settling.run()
        seconds = call.control.elapsed()
        stopped = call.control.reason if len(ends.valid) < settings["replicas"] else None
        usable = (~ends.diverged if repair else ends.valid) & tsp.on_roads(ends.tours)
        rescued = None
        if stopped and time_limit != 0:
            rescued = rescue(settling, min(max(0.1 * seconds, 0.5), 2.0))
        elif not stopped and tsp.missing_roads and not usable.any():  # as on most sparse maps
            rescued = rescue(settling, math.inf)
        result = replace(
            TourResult.of_ends(tsp, ends, settings, seconds),
            stopped=stopped,
            rescued=rescued,
            first_batch=settling.first_batch,
            repaired=Tours.of(tsp, ends.tours, usable, rescued) if repair else None,
            polished=Tours.of(tsp, ends.polished, usable, rescued) if polish else None,
        )
    if stopped:
        call.warn_if_interrupted(f"{result.replicas:,} of {settings['replicas']:,} replicas finished")
    return result
