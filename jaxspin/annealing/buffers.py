"""The arrays that a run's batches fill, and which of their rows are done."""

import numpy as np

from .._base import checks
from .._base.bitpack import unpack
from ..problems import Problem
from ..results.result import Scored
from ..runtime.lifecycle import Call
from .batch import BatchRun


class Buffers:
    """Holds the final states, best visited states and traces of all replicas, if they fit in memory."""

    def __init__(self, problem: Problem, replicas: int, keep_best: bool, samples: int, threads: int) -> None:
        self.problem = problem
        _check_memory(problem.size, replicas, keep_best, samples, threads)
        self.final = self._empty(replicas)
        self.visited = self._empty(replicas) if keep_best else None
        self.energies = np.empty((replicas, samples))
        self.done = np.zeros(replicas, bool)
        self.unfinished: list[np.ndarray] = []  # the best state of each batch that was cut short

    def store(self, rows: slice, batch_run: BatchRun, finished: bool) -> None:
        """Score the states that a batch has reached."""
        bits = batch_run.bits()
        scored = self.final.part(rows)
        unpack(bits, scored.states, 0 if self.problem.binary else -1)
        scored.values[:] = self.problem.values_of_bits(bits)[: len(scored.states)]
        scored.valid[:] = self.problem.valid_of_bits(bits)[: len(scored.states)]
        if self.visited is not None:
            scored = self._best_visited(batch_run.best_spins, scored)
            for array, values in zip(self.visited, scored, strict=True):
                array[rows] = values
        if finished:
            self.done[rows] = True
        else:
            self.unfinished.append(scored.best_state(self.problem))

    def keep_unfinished(self, spins: np.ndarray) -> None:
        """Note the best of some states that belong to no finished replica."""
        self.unfinished.append(Scored.of(self.problem, spins).best_state(self.problem))

    def pool(self, call: Call) -> int:
        """Take in what the other processes have done, and count the replicas that the statistics may use."""
        count = call.pool(self.done, *self.final, *(self.visited or ()), self.energies)
        if not self.done.all():
            states = np.array(self.unfinished, np.int8).reshape(len(self.unfinished), self.problem.size)
            self.unfinished = list(call.group.concatenated(states))
        return count

    def _empty(self, replicas: int) -> Scored:
        """Room for one state of each replica, with values in the problem's own type."""
        size = self.problem.size
        values = np.empty(replicas, self.problem.values_of_bits(np.zeros((0, size + 1, 1), np.uint64)).dtype)
        return Scored(np.empty((replicas, size), np.int8), values, np.empty(replicas, bool))

    def _best_visited(self, best_spins: list[np.ndarray], final: Scored) -> Scored:
        """For each replica, the best solution among its states of lowest energy and its final state."""
        kept, *later = [*(Scored.of(self.problem, spins) for spins in best_spins), final]
        for scored in later:
            better = self.problem.compare.better(scored.states, scored.values, kept.states, kept.values)
            swap = scored.valid & (better | ~kept.valid)
            for array, other in zip(kept, scored, strict=True):
                array[swap] = other[swap]
        return kept


def _check_memory(size: int, replicas: int, keep_best: bool, samples: int, threads: int) -> None:
    """Refuse a run whose results and working arrays would not fit in memory."""
    kept = replicas * ((1 + keep_best) * (size + 32) + 8 * samples) + 16 * samples
    working = 3 * min(replicas, 512 * threads) * size
    what = f"a run of {replicas:,} replicas of {size:,} spins"
    remedy = "use fewer replicas"
    if samples:
        what = f"{what} with {samples:,} trace samples"
        remedy = f"{remedy} or a shorter trace"
    checks.fits_in_memory(kept + working, what, remedy)
