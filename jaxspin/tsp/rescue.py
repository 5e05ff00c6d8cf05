"""A tour from a run that ended without one: the best that repair and polish quickly make of what there is."""

import time
from collections.abc import Callable, Hashable
from itertools import chain
from typing import NamedTuple

import numpy as np

from . import comparison, improve
from .settling import Settling

_MOST_TOURS = 256  # of finished replicas, that are tried


class Rescued(NamedTuple):
    """The tour that was saved from a run. It is not the network's own, and enters no statistic.

    Attributes:
        best: its length.
        solution: the ids of the cities along it.
    """

    best: int | float
    solution: list[Hashable]


def rescue(settling: Settling, seconds: float) -> Rescued | None:
    """The shortest polished tour that any process finds in about this time; None if all lack a road."""
    tsp = settling.batches.tsp
    finished = _finished_tours(settling)
    was_stopped = settling.call.control.stopped()

    def polished(tour: np.ndarray, late: Callable[[], bool] = lambda: False) -> np.ndarray:
        mended = improve.mend(tsp, tour)[None]
        return improve.polish(tsp.distances, mended[tsp.on_roads(mended)], late)

    # These get all the time they need. The nearest-neighbour tour beats a state that is still almost uniform.
    found = [polished(tour) for tour in (*finished[:1], improve.nearest_neighbour_tour(tsp))]
    deadline = time.perf_counter() + seconds

    def late() -> bool:
        interrupted_since = not was_stopped and settling.call.control.stopped()
        return interrupted_since or time.perf_counter() > deadline

    states = (outputs for batch in settling.unfinished for outputs in np.moveaxis(batch, -1, 0))
    repaired = (improve.repair(tsp, outputs) for outputs in states if np.isfinite(outputs).all())
    for tour in chain(finished[1:], repaired):
        found.append(polished(tour, late))
        if late():
            break
    tours = settling.call.group.concatenated(np.concatenate(found))
    if not len(tours):
        return None
    solution = tsp.named(comparison.shortest(tsp, tsp.standard(tours)))
    return Rescued(tsp.length(solution), solution)


def _finished_tours(settling: Settling) -> np.ndarray:
    """The shortest orders of the cities that lanes have ended in, even lanes that finished out of turn."""
    tsp = settling.batches.tsp
    tours = (settling.ends.polished if settling.polish else settling.ends.tours)[settling.finished]
    tours = tours[(np.sort(tours) == np.arange(tsp.size)).all(axis=1)]
    return tours[np.argsort(tsp.lengths(tours), kind="stable")[:_MOST_TOURS]]
