"""`hopfield_tank`: from cities and settings to a result."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from .._base.seeds import chosen_seed
from ..runtime.process_group import ProcessGroup, collective
from ..runtime.progress import progress_bar
from ..runtime.stopping import Control
from . import improve
from .batches import Batches, checked_settings
from .instance import Tsp
from .rescue import rescue
from .result import TourResult, Tours
from .settling import Settling


@collective
def hopfield_tank(
    tsp: Tsp | None = None,
    replicas: int | None = None,
    steps: int | None = None,
    *,
    method: str = "annealed",
    repair: bool = False,
    polish: bool = False,
    seed: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    distributed: bool = False,
    **parameters: Any,
) -> TourResult:
    """Let independent replicas of a continuous network settle, and read each as a tour.

    Args:
        tsp: Hopfield and Tank's ten cities by default.
        replicas: 256 by default.
        steps: 2,000 by default; for the annealed method 15 a city if that is more, up to 10,000.
        method: "annealed", which needs no tuning, or "classic", the network of 1985.
        repair: also turn invalid states into their nearest tours, kept apart in `result.repaired`.
        polish: also shorten each tour by 2-opt and Or-opt, kept apart in `result.polished`.
        seed, time_limit, threads, progress, distributed: as in `anneal`. A run that is stopped counts only
            its finished replicas, and saves one good tour from the rest in `result.rescued`.
        parameters: for the classic method A, B, C, D, n_prime, u0, tau, step, and an optimizer, which is
            "euler", "momentum", "adam" or an optax transformation. Without a step, each replica takes
            steps that never raise its Lyapunov function. For the annealed method, `noise` scales the noise
            that makes replicas differ.

    Returns:
        Each replica's tour, the best of them, and how often the network fails.

    Raises:
        ValueError: among other causes, if the roads are proven to allow no tour.

    >>> round(hopfield_tank(replicas=4, seed=1).best, 6)
    2.690671
    """
    group = ProcessGroup.of(distributed)
    tsp = Tsp() if tsp is None else tsp
    control = Control(threads, time_limit)
    settings = checked_settings(
        tsp, method, replicas, group.gathered(chosen_seed(seed))[0], steps=steps, **parameters
    )
    plain = {name: value for name, value in settings.items() if isinstance(value, int | float | str)}
    group.check_alike(lambda: [tsp.fingerprint, plain, bool(repair), bool(polish)])
    with control.hearing_ctrl_c(), progress_bar(lambda: control.progress, progress):
        with ThreadPoolExecutor(1) as aside:
            if time_limit:  # a rescue should not begin by compiling
                aside.submit(improve.compile_polish)
            settling = Settling(Batches(tsp, [settings], group), control, bool(repair), bool(polish))
            settling.run()
        seconds = control.elapsed()
        ends = settling.counted()
        stopped = control.reason if len(ends.valid) < settings["replicas"] else None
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
    if stopped == "interrupt":
        warnings.warn(f"interrupted: {len(ends.valid):,} replicas finished", stacklevel=3)
    return result
