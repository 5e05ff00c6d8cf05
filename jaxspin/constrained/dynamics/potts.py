"""A heat bath over colours, for `Coloring`."""

from functools import partial

import numpy as np

from ..kernels import potts
from ..models.coloring import Coloring
from .base import ModelDynamics, Replica, Style, initial_draws, new_scratch, new_tally


class PottsDynamics(ModelDynamics):
    """A sweep draws each free vertex's colour afresh."""

    moves = "a heat bath over each vertex's colours"
    model: Coloring
    smallest_cost = 1.0
    largest_cost = 2.0

    def __init__(self, model: Coloring, clamp: dict[int, int]) -> None:
        self.model = model
        self.clamp = clamp
        self.adjacency = (model.edges + model.edges.T).tocsr()
        free = np.setdiff1d(np.arange(model.size), list(clamp))
        self.shared = tuple(
            a.astype(np.uint32) for a in (free, self.adjacency.indptr, self.adjacency.indices)
        )
        self.updates = len(free)
        self.nanoseconds = len(free) * (10 + model.colors) + self.adjacency.nnz / 4
        self.largest_cost = 2 + np.sqrt(np.diff(self.adjacency.indptr).max(initial=0) / model.colors)

    def start(self, key: np.ndarray, style: Style, initial: np.ndarray | None) -> Replica:
        size = self.model.size
        count = self.model.colors
        colors = (initial_draws(key, size) * count if initial is None else initial).astype(np.uint32)
        colors[list(self.clamp)] = list(self.clamp.values())
        width = count + -count % potts.COLORS_AT_ONCE
        vertices = np.repeat(np.arange(size), np.diff(self.adjacency.indptr))
        listed = np.bincount(vertices * width + colors[self.adjacency.indices], minlength=size * width)
        counts = listed.astype(np.int32).reshape(size, width)
        counts[:, count:] = potts.NEVER

        tally = new_tally(key, style)
        tally["energy"] = tally["best_energy"] = counts[np.arange(size), colors].sum() // 2
        own = (
            np.zeros(size, np.uint32),
            np.zeros(size, bool),
            np.zeros(potts.LEVELS),
            np.zeros(width + 1, np.uint32),
        )
        walk = potts.Colors(tally, colors, colors.copy(), counts, *own, *self.shared)
        return Replica(partial(potts.run, walk, new_scratch(width)), walk.colors.copy, walk.best.copy, tally)
