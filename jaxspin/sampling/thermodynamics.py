"""`thermodynamics`: ln Z and the usual averages at many temperatures, from one run."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .._base import checks
from .._base.seeds import Seed
from ..model.network import Network
from ..problems import Problem, as_problem
from ..runtime.lifecycle import lifecycle
from .api import MOST_SECONDS, checked_backend, checked_temperature
from .curves import Thermodynamics
from .diagnosis import LEAST_DRAWS
from .estimates import QUANTITIES, Measurement, overlap_bins
from .forms import rounds_terms_away
from .ladder import cooling_steps
from .measuring import METHODS, Method
from .wording import ROUNDED_AWAY

FIRST_REPLICAS = 2**15
LEAST_REPLICAS = 2**11
FIRST_SWEEPS = 10
MOST_TEMPERATURES = 10_000
_MOST_BYTES = 2**31  # beyond which only the sweeps double


def thermodynamics(
    problem: Problem | Network,
    temperatures: float | Iterable[float],
    *,
    method: str = "population",
    replicas: int | None = None,
    sweeps: int | None = None,
    ground_states: bool = True,
    seed: Seed = None,
    backend: str = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    progress: bool = False,
) -> Thermodynamics:
    """Estimate ln Z, energy, entropy, specific heat and magnetic order at each temperature, with intervals.

    Independent runs cool from infinite temperature, where Z is known, by population annealing (Hukushima and
    Iba, 2003; Machta, 2010) or parallel tempering (Hukushima and Nemoto, 1996). A warning says if they
    disagree. Ctrl-C, like the time limit, keeps what is finished.

    Args:
        problem: any problem, or a `Network`.
        temperatures: one or many, above 0, in the units of E.
        method: "population" or "tempering".
        replicas: the states that are measured at each temperature. By default they start at 32,768, or fewer
            on a large network, and double until the runs agree or the work reaches its bound.
        sweeps: between two steps of temperature, or two draws of tempering. By default they start at 10, and
            double likewise.
        ground_states: cool on below the coldest temperature, to count the states of lowest energy.
        seed: a whole number, a NumPy generator or a JAX key. By default one is drawn.
        backend: "numba" or "jax" for the sweeps; "auto" is Numba.
        threads: by default, all cores.
        time_limit: in seconds. It also takes the place of the bound on the work.
        progress: show a progress bar on a terminal.

    Returns:
        The estimates. Their `table` has a row for each temperature, in the order given.

    Examples:
        >>> pair = thermodynamics(Network([[0, 1], [1, 0]]), [1, 2], seed=1)
        >>> pair.table.log_z.round(1).tolist(), round(pair.ground_states.estimate)
        ([1.8, 1.5], 2)
    """
    with lifecycle(seed, time_limit, threads, progress) as call:
        problem = as_problem(problem)
        asked = _checked_temperatures(temperatures)
        method = checks.choice(method, "method", METHODS)
        runs = METHODS[method].runs
        count = FIRST_REPLICAS if replicas is None else checks.whole(replicas, "replicas", LEAST_DRAWS * runs)
        checks.whole(problem.size, "the number of spins", 1)
        required = sorted(set(asked), reverse=True)
        attempt = METHODS[method](
            network=problem.network,
            steps=np.array(required),
            wanted=set(required),
            replicas=runs * math.ceil(count / runs),
            sweeps=FIRST_SWEEPS if sweeps is None else checks.whole(sweeps, "sweeps", 1),
            seed=call.seed,
            backend=checked_backend(backend),
            control=call.control,
        )
        _affordable(attempt, replicas is None)  # refuses before the work of finding the steps
        steps = cooling_steps(
            problem.network, required, attempt.spacing, call.control, to_ground=ground_states
        )
        attempt = replace(attempt, steps=steps, wanted={*required, float(steps[-1])})
        attempt = _affordable(attempt, replicas is None)

        attempt, measurements = _measure_until_agreed(attempt, required, replicas is None, sweeps is None)
        result = _result(problem, asked, method, attempt, measurements, ground_states)

    call.warn_if_interrupted(
        f"{len(measurements.keys() & required)} of {len(required)} temperatures were reached"
    )
    if not result.converged:
        remedy = f"raise replicas or sweeps, which were {result.replicas:,} and {result.sweeps:,}"
        remedy = "allow more time" if result.stopped else remedy
        warnings.warn(f"not converged {result.first_doubt}: {remedy}", stacklevel=2)
    return result


def _checked_temperatures(temperatures: float | Iterable[float]) -> list[float]:
    if isinstance(temperatures, Iterable) and not (
        isinstance(temperatures, str) or hasattr(temperatures, "ndim")
    ):
        temperatures = list(temperatures)
    values = np.atleast_1d(checks.number_array(temperatures, "temperatures"))
    if values.ndim > 1 or not 1 <= len(values) <= MOST_TEMPERATURES:
        raise ValueError(
            f"temperatures must be a list of 1 to {MOST_TEMPERATURES:,} numbers, not of shape {values.shape}"
        )
    return [checked_temperature(value) for value in values.tolist()]


def _affordable(attempt: Method, fewer_replicas: bool) -> Method:
    """Halve the replicas, if they are free, to fit the time. Refuse what does not fit the memory."""
    control = attempt.control
    seconds = MOST_SECONDS if math.isinf(control.time_limit) else control.time_limit * control.threads / 2
    while fewer_replicas and attempt.replicas > LEAST_REPLICAS and attempt.seconds() > seconds:
        attempt = replace(attempt, replicas=attempt.replicas // 2)
    what = f"a run of {attempt.replicas:,} replicas of {attempt.network.size:,} spins"
    checks.fits_in_memory(attempt.bytes(), what, "use fewer replicas or temperatures")
    return attempt


def _measure_until_agreed(
    attempt: Method, required: list[float], more_replicas: bool, more_sweeps: bool
) -> tuple[Method, dict[float, Measurement]]:
    """While there are doubts, start afresh with twice the replicas and sweeps, where those are free."""
    control = attempt.control
    measurements = attempt.measure()
    while not control.stopped() and any(measurements[temperature].doubt for temperature in required):
        replicas = attempt.replicas * (2 if more_replicas and 2 * attempt.bytes() <= _MOST_BYTES else 1)
        sweeps = attempt.sweeps * (2 if more_sweeps else 1)
        if (replicas, sweeps) == (attempt.replicas, attempt.sweeps):
            break
        longer = replace(attempt, replicas=replicas, sweeps=sweeps)
        if math.isinf(control.time_limit) and longer.seconds() > MOST_SECONDS:
            break
        control.progress = 0.0
        found = longer.measure()
        if control.stopped() and not all(t in found and not found[t].doubt for t in required):
            break
        attempt = longer
        measurements = found
    return attempt, measurements


def _result(
    problem: Problem,
    asked: list[float],
    method: str,
    attempt: Method,
    measurements: dict[float, Measurement],
    ground_states: bool,
) -> Thermodynamics:
    """A temperature that was not reached gets NaN."""
    estimates = {name: np.full((len(asked), 3), math.nan) for name in QUANTITIES}
    overlap_chances = np.full((len(asked), 3, overlap_bins(problem.size)[-1] + 1), math.nan)
    doubts: list[str | None] = ["no run got there"] * len(asked)
    for row, temperature in enumerate(asked):
        if measurement := measurements.get(temperature):
            for name, interval in measurement.quantities().items():
                estimates[name][row] = interval
            overlap_chances[row] = measurement.overlap_chances()
            doubts[row] = (
                ROUNDED_AWAY if rounds_terms_away(problem.network, temperature) else measurement.doubt
            )

    coldest = measurements.get(float(attempt.steps[-1])) if ground_states else None
    ground_energy = None
    ground_entropy = None
    if coldest:
        lowest = coldest.snapshot.energies.lowest
        ground_energy = int(lowest) if lowest.denominator == 1 and abs(lowest) < 2**63 else float(lowest)
        if not rounds_terms_away(problem.network, coldest.temperature):
            ground_entropy = coldest.ground_entropy()
    return Thermodynamics(
        problem=problem,
        temperatures=np.array(asked),
        estimates=estimates,
        overlap_chances=overlap_chances,
        doubts=doubts,
        ground_energy=ground_energy,
        ground_entropy=ground_entropy,
        method=method,
        steps=attempt.steps,
        replicas=attempt.replicas,
        sweeps=attempt.sweeps,
        seed=attempt.seed,
        seconds=attempt.control.elapsed(),
        stopped=attempt.control.reason,
    )
