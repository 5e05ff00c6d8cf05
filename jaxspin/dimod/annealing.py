"""The sampler that takes the place of dwave-samplers' simulated annealing, with its keywords."""

import contextlib
import math
import time
import warnings
from collections.abc import Callable
from typing import Any

import dimod
import numpy as np

from .._base import checks
from ..annealing.settings import DEFAULT_SWEEPS
from .reads import SEED_LIMIT, Course, annealer_for, interruptible

_SHAPES = ("linear", "geometric", "custom")
_KEYWORDS = (
    "beta_range num_reads num_sweeps num_sweeps_per_beta beta_schedule_type beta_schedule seed "
    "interrupt_function initial_states initial_states_generator randomize_order proposal_acceptance_criteria"
)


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
        seed = checks.whole(np.random.randint(SEED_LIMIT) if seed is None else seed, "seed", 0)  # noqa: NPY002
        if seed >= SEED_LIMIT:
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
        annealer = annealer_for(bqm, list(order), reads, sweeps, automatic)

        if automatic and annealer.all_zero:
            warnings.warn("all of the model's biases are zero, so beta_range is arbitrary", stacklevel=2)
            beta_range = [0.1, 1]
        elif automatic and (shape != "geometric" or hold > 1 or sweeps < 2):
            beta_range = annealer.scouted_beta_range()
        if betas is None and beta_range is not None:
            betas = _interpolated(shape, beta_range, sweeps // hold)
        course = Course(
            sweeps=sweeps,
            rule=rule or ("auto" if betas is None else "metropolis"),
            order="random" if randomize_order else "sequential",
            schedule=None if betas is None or not sweeps else _temperatures(betas).repeat(hold),
        )

        prepared = time.perf_counter_ns()
        if interrupt_function and order:
            states, energies = interruptible(annealer, course, reads, initial, seed, interrupt_function)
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
