"""Samplers for dimod's models. They need the `dimod` extra."""

import contextlib
import math
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

try:
    import dimod
except ImportError as error:
    raise ImportError("jaxspin.dimod needs dimod: pip install 'jaxspin[dimod]'") from error

from ._base import checks, rules
from .annealing import brief
from .annealing.api import anneal
from .annealing.settings import DEFAULT_SWEEPS
from .model.fixed_point import FixedPoint
from .problems.models import from_bqm
from .solving import solve

__all__ = ["ConstrainedSampler", "Neal", "SimulatedAnnealingSampler"]

_SHAPES = ("linear", "geometric", "custom")
_KEYWORDS = (
    "beta_range num_reads num_sweeps num_sweeps_per_beta beta_schedule_type beta_schedule seed "
    "interrupt_function initial_states initial_states_generator randomize_order proposal_acceptance_criteria"
)
_SEED_LIMIT = 2**31
_SCOUT_SWEEPS = 100
_UPDATES_BETWEEN_QUESTIONS = 2**29

_Reads = tuple[np.ndarray, np.ndarray]  # a row of states for each read, and their energies


class SimulatedAnnealingSampler(dimod.Sampler, dimod.Initialized):
    """Simulated annealing of a binary quadratic model, with many reads run side by side.

    Examples:
        >>> sampler = SimulatedAnnealingSampler()
        >>> samples = sampler.sample_ising({"a": 1}, {("a", "b"): -2}, num_reads=10, seed=1)
        >>> float(samples.first.energy)
        -3.0
    """

    parameters: Any = None
    properties: Any = None

    def __init__(self) -> None:
        self.parameters = {name: [] for name in _KEYWORDS.split()}
        self.parameters["beta_schedule_type"] = ["beta_schedule_options"]
        self.properties = {"beta_schedule_options": _SHAPES}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        beta_range: Any = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], Any] | None = None,
        beta_schedule: Any = None,
        initial_states: Any = None,
        initial_states_generator: Any = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str | None = None,
        **kwargs: Any,
    ) -> dimod.SampleSet:
        """One row for each read, in order. The arguments mean what they do in dwave-samplers.

        Args:
            bqm: the model.
            beta_range: the first and last inverse temperature. By default jaxspin finds them.
            num_reads: 1 by default, or one for each initial state.
            num_sweeps: 1,000 by default, or as `beta_schedule` implies.
            num_sweeps_per_beta: how long each β holds.
            beta_schedule_type: "geometric" or "linear" in β, or "custom" for `beta_schedule`. With nothing
                else said about β, "geometric" stands for jaxspin's automatic schedule.
            seed: from 0 to 2**31 - 1. By default it comes from NumPy's global generator.
            interrupt_function: asked after each read. If it returns true, later reads are left out.
            beta_schedule: every β, from 0 to infinity.
            initial_states: samples from which the reads start.
            initial_states_generator: "random", "tile" or "none": how to make up for too few of them.
            randomize_order: draw the variable at each update, in place of going through the sorted labels.
            proposal_acceptance_criteria: "Metropolis" or "Gibbs". The default is Metropolis, except that the
                automatic schedule takes the better of the two.
            kwargs: ignored, with a warning.
        """
        began = time.perf_counter_ns()
        self.remove_unknown_kwargs(**kwargs)
        # Programs that seed NumPy's global generator expect the same samples again.
        seed = checks.whole(np.random.randint(_SEED_LIMIT) if seed is None else seed, "seed", 0)  # noqa: NPY002
        if seed >= _SEED_LIMIT:
            raise ValueError(f"seed must be below 2**31, not {seed}")
        if interrupt_function and not callable(interrupt_function):
            raise TypeError(f"interrupt_function must be callable, not {interrupt_function!r}")
        rule = proposal_acceptance_criteria
        if rule is not None:
            rule = checks.choice(rule, "proposal_acceptance_criteria", ("metropolis", "gibbs"))
        shape = beta_schedule_type
        hold = checks.whole(num_sweeps_per_beta, "num_sweeps_per_beta", 1)
        betas, sweeps = _checked_course(shape, beta_range, beta_schedule, num_sweeps, hold)

        order: list[Any] = list(bqm.variables)
        initial = None
        if initial_states is None and initial_states_generator == "random" and sweeps:
            reads = checks.whole(1 if num_reads is None else num_reads, "num_reads", 1)
            with contextlib.suppress(TypeError):  # labels that do not compare keep the model's order
                order = sorted(order)
        else:
            uncoupled = dimod.BinaryQuadraticModel(bqm.linear, {}, 0, bqm.vartype)  # its energies cost little
            parsed = self.parse_initial_states(
                uncoupled, initial_states, initial_states_generator, num_reads, seed
            )
            order = parsed.initial_states.variables
            initial = parsed.initial_states.record.sample
            reads = parsed.num_reads
        automatic = betas is None and beta_range is None
        annealer = _annealer(bqm, list(order), reads, sweeps, automatic)

        if automatic and annealer.all_zero:
            warnings.warn("all of the model's biases are zero, so beta_range is arbitrary", stacklevel=2)
            beta_range = [0.1, 1]
        elif automatic and (shape != "geometric" or hold > 1 or sweeps < 2):
            beta_range = annealer.scouted_beta_range()
        if betas is None and beta_range is not None:
            betas = _interpolated(shape, beta_range, sweeps // hold)
        course = _Course(
            sweeps=sweeps,
            rule=rule or ("auto" if betas is None else "metropolis"),
            order="random" if randomize_order else "sequential",
            schedule=None if betas is None or not sweeps else _temperatures(betas).repeat(hold),
        )

        prepared = time.perf_counter_ns()
        if interrupt_function and order:
            states, energies = _interruptible(annealer, course, reads, initial, seed, interrupt_function)
        else:
            states, energies = annealer.run(course, reads, initial, seed)
        sampled = time.perf_counter_ns()
        info = {
            "beta_range": annealer.beta_range if betas is None else beta_range,
            "beta_schedule_type": shape,
        }
        samples = dimod.SampleSet.from_samples(
            (states, order), bqm.vartype, energies, info, sort_labels=False
        )
        samples.info["timing"] = {
            "preprocessing_ns": prepared - began,
            "sampling_ns": sampled - prepared,
            "postprocessing_ns": time.perf_counter_ns() - sampled,
        }
        return samples


Neal = SimulatedAnnealingSampler


class ConstrainedSampler(dimod.PolySampler):
    """Samples dimod's constrained, discrete and polynomial models as they are, with no penalties to choose.

    Every method takes these keywords:

    Args:
        time_limit: seconds. Without `num_reads` and `num_sweeps` it searches for the best answer, as
            `solve` does, for ten seconds by default. The last row is then that answer.
        num_reads: anneal this many independent replicas, as `anneal` does, and give a row for each. It is 1
            if only `num_sweeps` is given.
        num_sweeps: of each read, 1,000 by default.
        seed: drawn if not given.
        kwargs: others are ignored, with a warning.

    Examples:
        >>> x, y = dimod.Binaries("xy")
        >>> cqm = dimod.CQM()
        >>> cqm.set_objective(-2 * x - 3 * y)
        >>> _ = cqm.add_constraint(x + y <= 1)
        >>> samples = ConstrainedSampler().sample_cqm(cqm, time_limit=1)
        >>> float(samples.filter(lambda row: row.is_feasible).first.energy)
        -3.0
    """

    parameters: Any = None
    properties: Any = None

    def __init__(self) -> None:
        self.parameters = {name: [] for name in ("time_limit", "num_reads", "num_sweeps", "seed")}
        self.properties = {}

    def sample_cqm(
        self, cqm: dimod.ConstrainedQuadraticModel, time_limit: float | None = None, **kwargs: Any
    ) -> dimod.SampleSet:
        """Rows with `is_satisfied` and `is_feasible`, as from D-Wave's solver. The latter is exact."""
        found = self._sampled(cqm, time_limit, **kwargs)
        rows = found.record.sample, list(found.variables)
        samples = dimod.SampleSet.from_samples_cqm(rows, cqm, info=found.info, sort_labels=False)
        samples.record.is_feasible = found.record.is_feasible
        return samples

    def sample_dqm(
        self, dqm: dimod.DiscreteQuadraticModel, time_limit: float | None = None, **kwargs: Any
    ) -> dimod.SampleSet:
        """Rows that hold the number of each variable's case."""
        return _as_vartype(self._sampled(dqm, time_limit, **kwargs), "DISCRETE")

    def sample_poly(
        self, polynomial: dimod.BinaryPolynomial, time_limit: float | None = None, **kwargs: Any
    ) -> dimod.SampleSet:
        """Rows in the polynomial's own vartype. `sample_hubo` and `sample_hising` take dicts."""
        return _as_vartype(self._sampled(polynomial, time_limit, **kwargs), polynomial.vartype)

    def _sampled(
        self,
        model: object,
        time_limit: float | None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> dimod.SampleSet:
        if kwargs:
            warning = dimod.exceptions.SamplerUnknownArgWarning
            warnings.warn(f"ignoring unknown keywords: {', '.join(kwargs)}", warning, stacklevel=3)
        if num_reads is None and num_sweeps is None:
            result = solve(model, 10 if time_limit is None else time_limit, seed=seed)
        else:
            reads = checks.whole(1 if num_reads is None else num_reads, "num_reads", 1)
            result = anneal(model, reads, num_sweeps, seed=seed, time_limit=time_limit)
        if result.stopped == "interrupt":
            raise KeyboardInterrupt
        return result.to_sampleset()


def _as_vartype(samples: dimod.SampleSet, vartype: dimod.Vartype | str) -> dimod.SampleSet:
    rows = samples.record.sample, list(samples.variables)
    return dimod.SampleSet.from_samples(rows, vartype, samples.record.energy, samples.info, sort_labels=False)


def _checked_course(
    shape: str, ends: Any, betas: Any, sweeps: Any, hold: int
) -> tuple[np.ndarray | None, int]:
    """The custom β, if there are any, and the number of sweeps."""
    if shape not in _SHAPES:
        raise ValueError(f"unknown beta_schedule_type {shape!r}: choose from {', '.join(_SHAPES)}")
    if (betas is None) == (shape == "custom"):
        raise ValueError("beta_schedule must be given if, and only if, beta_schedule_type is 'custom'")
    if betas is None:
        if ends is not None and not (len(ends) == 2 and all(end >= 0 for end in ends)):
            raise ValueError(f"beta_range must be two numbers of at least 0, not {ends!r}")
        sweeps = DEFAULT_SWEEPS if sweeps is None else sweeps
        if sweeps % hold:
            raise ValueError(f"num_sweeps must be a multiple of num_sweeps_per_beta, {hold}, not {sweeps}")
        return None, checks.whole(sweeps, "num_sweeps", 0)
    try:
        betas = np.array(betas, float)
    except (TypeError, ValueError):
        betas = np.empty(0)
    if betas.ndim != 1 or not betas.size or not (betas >= 0).all():
        raise ValueError("beta_schedule must be a sequence of numbers of at least 0")
    if sweeps not in (None, len(betas) * hold):
        raise ValueError(f"beta_schedule makes {len(betas) * hold} sweeps, but num_sweeps is {sweeps}")
    if ends is not None and (ends[0], ends[-1]) != (betas[0], betas[-1]):
        raise ValueError(f"beta_range must be None or the two ends of beta_schedule, not {ends!r}")
    return betas, len(betas) * hold


def _interpolated(shape: str, ends: Any, count: int) -> np.ndarray:
    """A single β is the last one."""
    if count == 1:
        return np.array([ends[1]], float)
    if shape == "geometric" and not min(ends):
        raise ValueError("a geometric schedule needs a beta_range above 0; a linear one can begin at 0")
    if max(ends) == np.inf:
        return np.array([ends[0], *[np.inf] * (count - 2), ends[1]])[:count]
    if shape == "linear":
        return np.linspace(ends[0], ends[1], count)
    first = math.log(ends[0])
    return np.exp(first + np.arange(count) * ((math.log(ends[1]) - first) / max(count - 1, 1)))


def _temperatures(betas: np.ndarray) -> np.ndarray:
    """At β = 0 the largest float lets every flip through. At infinite β, as at T = 0, only gains flip."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.minimum(1 / np.abs(betas), np.finfo(float).max)


class _Course(NamedTuple):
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
    def run(self, course: _Course, reads: int, initial: np.ndarray | None, seed: int) -> _Reads:
        """The final states in the model's vartype, and their energies."""


class _FullAnnealer(_Annealer):
    """Makes the reads with `anneal`."""

    def __init__(self, bqm: dimod.BinaryQuadraticModel, order: list[Hashable]) -> None:
        self.problem = from_bqm(bqm, order)
        self.size = len(order)
        self.all_zero = not self.problem.network.terms.magnitude

    def scouted_beta_range(self) -> list[float]:
        self.run(_Course(_SCOUT_SWEEPS, "glauber", "sequential", None), 1, None, 0)
        return self.beta_range

    def run(self, course: _Course, reads: int, initial: np.ndarray | None, seed: int) -> _Reads:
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

    def run(self, course: _Course, reads: int, initial: np.ndarray | None, seed: int) -> _Reads:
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


def _annealer(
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


def _interruptible(
    annealer: _Annealer,
    course: _Course,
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
        parts.append(annealer.run(course, count, starts, seed + first * _SEED_LIMIT))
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
