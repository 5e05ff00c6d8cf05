"""`hopfield_tank`: from cities and settings to a result."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.seeds import chosen_seed
from ..runtime.process_group import ProcessGroup, collective
from ..runtime.progress import progress_bar
from ..runtime.stopping import Control
from . import improve
from .batches import Batches, checked_settings
from .instance import Tsp
from .result import TourResult, Tours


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
        seed, time_limit, threads, progress, distributed: as in `anneal`.
        parameters: for the classic method A, B, C, D, n_prime, u0, tau, step, and an optimizer, which is
            "euler", "momentum", "adam" or an optax transformation. For the annealed method, `noise`
            scales the noise that makes replicas differ.

    >>> round(hopfield_tank(replicas=4, seed=1).best, 6)
    2.690671
    """
    group, tsp = ProcessGroup.of(distributed), Tsp() if tsp is None else tsp
    control = Control(threads, time_limit)
    settings = checked_settings(
        tsp, method, replicas, group.gathered(chosen_seed(seed))[0], steps=steps, **parameters
    )
    plain = {name: value for name, value in settings.items() if isinstance(value, int | float | str)}
    group.check_alike(lambda: [tsp.fingerprint, plain, bool(repair)])
    with control.hearing_ctrl_c(), progress_bar(lambda: control.progress, progress):
        ends = Batches(tsp, [settings], group).run(control, bool(repair))
    own = TourResult.of_ends(tsp, ends, settings, control.elapsed())
    repaired = Tours.of(tsp, ends.tours, ~ends.diverged) if repair else None
    polished = _polished(own if repaired is None else repaired) if polish else None
    stopped = control.reason if len(ends.valid) < settings["replicas"] else None
    if stopped == "interrupt":
        warnings.warn(f"interrupted: {len(ends.valid):,} replicas finished", stacklevel=3)
    return replace(own, stopped=stopped, repaired=repaired, polished=polished)


def _polished(rough: Tours) -> Tours:
    tours = rough.tours.copy()
    distinct, inverse = np.unique(tours[rough.valid], axis=0, return_inverse=True)
    tours[rough.valid] = improve.polish(rough.tsp.distances, distinct)[inverse]
    return Tours.of(rough.tsp, tours, rough.valid)
