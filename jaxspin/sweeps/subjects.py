"""What a sweep can run: annealing and recall, behind one small interface that `touring` also has."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

import numpy as np

from .._base import checks
from .._base.stats import FailureRate
from ..annealing.execution import execute
from ..annealing.settings import Settings
from ..constrained import Model
from ..memory import Memory, Recall, dynamics
from ..model.schedule import Schedule
from ..problems import Bisection, Problem
from ..results.result import Result
from ..runtime.lifecycle import Call
from .design import Design, Point

if TYPE_CHECKING:
    from ..tsp import TourResult

FIXED_STEPS = {"euler": 1e-5, "momentum": 1e-6, "adam": 1e-3}  # the defaults in files of releases up to 0.2
# Those of all the TSP networks, which cannot be asked without importing JAX.
TOUR_PARAMETERS = (
    "method",
    "noise",
    "steps",
    "A",
    "B",
    "C",
    "D",
    "n_prime",
    "u0",
    "tau",
    "step",
    "optimizer",
)

Keywords = dict[str, Any]  # of one run, checked


class Tolerance(NamedTuple):
    """Two values count as equal if their difference is within both these bounds."""

    absolute: float
    relative: float

    def at(self, value: float) -> float:
        """The largest such difference from this value."""
        return min(self.absolute, self.relative * abs(value))


@dataclass(frozen=True, repr=False, eq=False)
class RecallTrial:
    """Recall from noisy cues. Each cue is a replica, whose value is its last overlap with its own pattern.

    Attributes:
        recall: where each cue ended.
        expected: the index of the pattern that each cue was made from.
        seconds: of wall time.
    """

    recall: Recall
    expected: np.ndarray
    seconds: float

    @property
    def values(self) -> np.ndarray:
        """Each cue's overlap with its own pattern."""
        return self.recall.overlaps[np.arange(self.replicas), self.expected]

    @property
    def valid(self) -> np.ndarray:
        """True for every cue, since recall has no constraints."""
        return np.ones(self.replicas, bool)

    @property
    def replicas(self) -> int:
        """The number of cues."""
        return len(self.expected)

    @property
    def seed(self) -> int:
        """Of the cues and of the dynamics."""
        return self.recall.seed

    @property
    def best(self) -> float:
        """The highest overlap."""
        return float(self.values.max())

    @property
    def mean(self) -> float:
        """The mean overlap."""
        return float(self.values.mean())

    def failure_rate(self, target: float | None = None) -> FailureRate:
        """The share of cues that end with an overlap below the target, by default short of the pattern."""
        if target is None:
            return FailureRate.of(self.values < 1, 1, "proven")
        return FailureRate.of(self.values < target, target, "given")

    def to_dict(self) -> dict[str, Any]:
        """The best and the mean overlap, and the state that has the best."""
        solution = self.recall.states[self.values.argmax()].ravel().tolist()
        return {"best": self.best, "mean": self.mean, "solution": solution}


Outcome: TypeAlias = "Result | TourResult | RecallTrial"


class Subject(ABC):
    """One problem, and the method that is measured on it."""

    parameters: tuple[str, ...]  # of the method
    quantity: str  # what a replica's value is called
    maximize: bool
    fingerprint: str  # a hash of the problem
    origin: str | None = None  # the file that it came from
    tolerance = Tolerance(0, 0)
    block = 1  # points that should run together
    fixed_steps = False  # whether FIXED_STEPS stand in for an automatic step

    def __init__(self, replicas: int) -> None:
        self.replicas = replicas

    @property
    def question(self) -> str:
        """A hash that problems share if they have the same solutions with the same values."""
        return self.fingerprint

    def share_batches(self, design: Design, threads: int) -> None:  # noqa: B027
        """Let the points of a design, all on this problem, run together if they can."""

    @abstractmethod
    def settings(self, point: Point, seed: int) -> Keywords:
        """The checked keywords of a run."""

    @abstractmethod
    def run(self, runs: Sequence[Keywords], call: Call) -> Sequence[Outcome]:
        """A result for each run or, after a stop, for those before the first unfinished one."""


def has_automatic_step(settings: Keywords) -> bool:
    """Whether these are the settings of a classic network that chooses its own steps."""
    return "step" in settings and settings["step"] is None


class Annealing(Subject):
    """One point at a time, since its replicas already fill the machine."""

    _SCHEDULE = ("start", "end", "factor", "hold", "temperature")
    parameters = ("rule", "order", "sweeps", "updates", "backend", *_SCHEDULE)

    def __init__(self, problem: Problem | Model, replicas: int) -> None:
        super().__init__(replicas)
        self.problem = cast(Problem, problem)  # a model answers all that is asked here, and in `execute`
        self.origin = problem.origin
        self.quantity = problem.quantity
        self.maximize = problem.maximize
        self.fingerprint = problem.fingerprint
        # The problem's own tolerance also counts large terms, such as penalties, that good states never pay.
        self.tolerance = Tolerance(getattr(problem, "tolerance", math.inf), 2.0**-40)

    @property
    def question(self) -> str:
        problem = self.problem
        if not isinstance(problem, Bisection):
            return self.fingerprint
        edges = problem.network.terms.pairs  # which the penalty leaves as they are
        return _digest(edges.indptr, edges.indices, edges.data, problem.weights, np.asarray(problem.slack))

    def settings(self, point: Point, seed: int) -> Keywords:
        given = {name: value for name, value in point.items() if name not in self._SCHEDULE}
        schedule = self._schedule(**{name: point[name] for name in self._SCHEDULE if name in point})
        given |= {"replicas": self.replicas, "seed": seed, "schedule": schedule}
        Settings.checked(self.problem, **given)
        return given

    def _schedule(self, **given: Any) -> Schedule | None:
        """The schedule that these parameters describe; None, the automatic one, if there are none."""
        if given.keys() == {"start", "end"}:
            return Schedule.geometric(**given)
        if given.keys() - {"hold"} == {"start", "factor"}:
            return Schedule.stepwise(**{"hold": max(1, self.problem.size)} | given)
        if given.keys() == {"temperature"}:
            return Schedule.constant(**given)
        if given:
            ways = "start and end; start, factor and perhaps hold; or temperature alone"
            raise ValueError(f"a schedule takes {ways}; not {' and '.join(given)}")
        return None

    def run(self, runs: Sequence[Keywords], call: Call) -> Sequence[Outcome]:
        begun = takewhile(lambda _: not call.control.stopped(), runs)
        results = (execute(self.problem, Settings.checked(self.problem, **given), call) for given in begun)
        return list(takewhile(lambda result: not result.stopped, results))


class Recalling(Subject):
    """Recall of stored patterns from noisy copies of them."""

    parameters = ("noise", "temperature", "rule", "order", "sweeps", "updates", "backend")
    quantity = "overlap"
    maximize = True

    def __init__(self, memory: Memory, replicas: int) -> None:
        super().__init__(replicas)
        self.memory = memory
        patterns = memory.patterns
        described = np.array(repr((memory, memory.units)))
        self.fingerprint = _digest(described, patterns, memory.energy(patterns).astype(np.float32))

    def settings(self, point: Point, seed: int) -> Keywords:
        given = {"noise": 0.1, "sweeps": None, "seed": seed} | point
        if checks.real(given["noise"], "noise", 0) > 1:
            raise ValueError(f"noise is a share of the bits, so at most 1, not {given['noise']}")
        dynamics.checked(**{name: value for name, value in given.items() if name != "noise"})
        return given

    def run(self, runs: Sequence[Keywords], call: Call) -> Sequence[Outcome]:
        control = call.control
        trials = []
        for given in takewhile(lambda _: not control.stopped(), runs):
            patterns = len(self.memory)
            cues = self.memory.noisy(given["noise"], -(-self.replicas // patterns), given["seed"])
            chosen = np.random.default_rng(given["seed"]).permutation(len(cues))[: self.replicas]
            keywords = {name: value for name, value in given.items() if name != "noise"}
            began = control.elapsed()
            left = None if math.isinf(control.time_limit) else max(control.time_limit - began, 0)
            recall = self.memory.recall(cues[chosen], **keywords, threads=control.threads, time_limit=left)
            if recall.stopped:
                break
            trials.append(RecallTrial(recall, chosen % patterns, control.elapsed() - began))
        return trials


METHOD_PARAMETERS = {*TOUR_PARAMETERS, *Annealing.parameters, *Recalling.parameters}


def _digest(*arrays: np.ndarray) -> str:
    """A SHA-256 hash of the arrays' contents."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
