"""How the annealing sampler makes its reads: by `anneal`, or without its set-up if the job is brief."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import dimod
import numpy as np

from .._base import rules
from ..annealing import brief
from ..annealing.api import anneal
from ..model.fixed_point import FixedPoint
from ..problems.models import from_bqm

SEED_LIMIT = 2**31
_SCOUT_SWEEPS = 100
_UPDATES_BETWEEN_QUESTIONS = 2**29

_Reads = tuple[np.ndarray, np.ndarray]  # a row of states for each read, and their energies


class Course(NamedTuple):
    """How every read runs, under the keywords of `anneal`."""

    sweeps: int
    rule: str
    order: str
    schedule: np.ndarray | None  # a temperature for each sweep, or None for the automatic schedule


class _Annealer(ABC):
    """One way to make the reads of a model."""

    size: int
    all_zero = False  # whether all of the model's biases are
    beta_range: list[float]  # after a run: the two ends of its schedule

    @abstractmethod
    def scouted_beta_range(self) -> list[float]:
        """The two ends of the automatic schedule, for a run that follows another."""

    @abstractmethod
    def run(self, course: Course, reads: int, initial: np.ndarray | None, seed: int) -> _Reads:
        """The final states in the model's vartype, and their energies."""


class _FullAnnealer(_Annealer):
    """Makes the reads with `anneal`."""

    def __init__(self, bqm: dimod.BinaryQuadraticModel, order: list[Hashable]) -> None:
        self.problem = from_bqm(bqm, order)
        self.size = len(order)
        self.all_zero = not self.problem.network.terms.magnitude

    def scouted_beta_range(self) -> list[float]:
        self.run(Course(_SCOUT_SWEEPS, "glauber", "sequential", None), 1, None, 0)
        return self.beta_range

    def run(self, course: Course, reads: int, initial: np.ndarray | None, seed: int) -> _Reads:
        result = anneal(self.problem, reads, initial=initial, seed=seed, **course._asdict())
        if result.stopped:  # `anneal` returns what it has at Ctrl-C, but callers count on all their reads
            raise KeyboardInterrupt
        if course.schedule is None and course.sweeps:
            assert result.schedule is not None
            self.beta_range = _ends(result.schedule.parameters)
        return result.states, result.values.astype(float)


class _BriefAnnealer(_Annealer):
    """Makes reads that would take less time than the set-up of `anneal`, or than its pilot."""

    def __init__(self, bqm: dimod.BinaryQuadraticModel, order: list[Hashable], network: FixedPoint) -> None:
        self.bqm = bqm
        self.order = order
        self.network = network
        self.size = len(order)

    def scouted_beta_range(self) -> list[float]:
        return _ends(brief.estimated_temperatures(self.network))

    def run(self, course: Course, reads: int, initial: np.ndarray | None, seed: int) -> _Reads:
        network = self.network
        sweeps, rule, order, temperatures = course
        if temperatures is None:
            knots = brief.estimated_temperatures(network)
            self.beta_range = _ends(knots)
            temperatures = knots[np.arange(sweeps) * (len(knots) - 1) // (sweeps - 1)]
        rule = brief.estimated_rule(network, order) if rule == "auto" else rules.ALIASES.get(rule, rule)
        descent = course.schedule is None
        states = brief.anneal_briefly(network, reads, temperatures, rule, order, initial, seed, descent)
        if self.bqm.vartype is dimod.BINARY:
            states = (states > 0).view(np.int8)
        return states, self.bqm.energies((states, self.order))


def annealer_for(
    bqm: dimod.BinaryQuadraticModel, order: list[Hashable], reads: int, sweeps: int, automatic: bool
) -> _Annealer:
    """The quicker of the two for this job."""
    is_brief = sweeps and brief.is_brief(len(order), bqm.num_interactions, reads, sweeps, automatic)
    if is_brief and bqm.dtype.kind == "f":
        if bqm.dtype != np.float64:
            bqm = dimod.BinaryQuadraticModel(bqm, dtype=np.float64)
        linear, (rows, columns, quadratic), offset = bqm.to_numpy_vectors(order)[:3]
        network = brief.integer_form(linear, rows, columns, quadratic, bqm.vartype is dimod.BINARY)
        if network is not None and math.isfinite(offset):
            return _BriefAnnealer(bqm, order, network)
    return _FullAnnealer(bqm, order)


def _ends(temperatures: Sequence[float] | np.ndarray) -> list[float]:
    """The first and last β of a schedule."""
    return [1 / float(temperatures[end]) for end in (0, -1)]


def interruptible(
    annealer: _Annealer,
    course: Course,
    reads: int,
    initial: np.ndarray | None,
    seed: int,
    interrupted: Callable[[], Any],
) -> _Reads:
    """The reads up to the first after which `interrupted` says so. They run in short batches."""
    words = _UPDATES_BETWEEN_QUESTIONS // (64 * annealer.size * course.sweeps + 1)
    batch = 64 * min(max(words, 1), 64)
    parts = []
    for first in range(0, reads, batch):
        count = min(batch, reads - first)
        starts = None if initial is None else initial[first : first + count]
        parts.append(annealer.run(course, count, starts, seed + first * SEED_LIMIT))
        if kept := _reads_until(interrupted, count):
            reads = first + kept
            break
    states, energies = (np.concatenate(arrays)[:reads] for arrays in zip(*parts, strict=True))
    return states, energies


def _reads_until(interrupted: Callable[[], Any], count: int) -> int | None:
    """Ask once for each of so many reads. Return how many count if the answer is to stop, or else None."""
    for read in range(1, count + 1):
        try:
            if interrupted():
                return read
        except Exception as error:
            warnings.warn(f"stopped, because interrupt_function raised {error!r}", stacklevel=4)
            return read
    return None
