"""`sample`: states from the Boltzmann distribution, with error bars and a check on mixing."""

import math
import warnings
from dataclasses import replace

import numpy as np

from .._base import checks
from .._base.seeds import Seed
from ..engines import BACKENDS
from ..model.network import Network
from ..problems import Problem, as_problem
from ..runtime.lifecycle import lifecycle
from .diagnosis import LEAST_DRAWS
from .forms import rounds_terms_away
from .ladder import ladder
from .samples import Samples
from .tempering import Tempering

FIRST_SWEEPS = 10  # between two draws, when `sample` chooses them
MOST_SECONDS = 40  # of one core, estimated from constants so that a seed fixes the result
R_HAT_AIM = 1.02  # stricter than the limit, so that observables too pass where the spins just did
LADDER_DRAWS = 40  # at most, for which the energies of all rungs are recorded


def sample(
    problem: Problem | Network,
    temperature: float,
    *,
    chains: int = 64,
    draws: int = 200,
    sweeps: int | None = None,
    seed: Seed = None,
    backend: str = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    progress: bool = False,
) -> Samples:
    """Draw states with probability proportional to exp(-E / temperature), by parallel tempering.

    Each chain has its own ladder of replicas under the Glauber rule (Hukushima and Nemoto, 1996). A warning
    says if the chains have not mixed. Ctrl-C, like the time limit, keeps the draws that are finished.

    Args:
        problem: any problem, or a `Network`.
        temperature: above 0, in the units of E.
        chains: independent chains, at least 2.
        draws: kept from each chain, at least 4.
        sweeps: between two draws. If given, as many draws as are kept are first thrown away. By default they
            double, and the draws so far are thrown away, until the chains mix or the work reaches its bound.
        seed: a whole number, a NumPy generator or a JAX key. By default one is drawn.
        backend: "numba" or "jax" for the sweeps; "auto" is Numba.
        threads: by default, all cores.
        time_limit: in seconds. It also takes the place of the bound on the work.
        progress: show a progress bar on a terminal.

    Returns:
        The draws, which give means with intervals.

    Examples:
        >>> samples = sample(Network([[0, 1], [1, 0]]), temperature=1, seed=1)
        >>> samples.mixed, round(samples.mean().estimate, 1)
        (True, -0.8)
    """
    with lifecycle(seed, time_limit, threads, progress) as call:
        problem = as_problem(problem)
        temperature = checked_temperature(temperature)
        chains = checks.whole(chains, "chains", 2)
        draws = checks.whole(draws, "draws", LEAST_DRAWS)
        sweeps = None if sweeps is None else checks.whole(sweeps, "sweeps", 1)
        size = checks.whole(problem.size, "the number of spins", 1)
        backend = checked_backend(backend)
        what = f"{chains:,} chains of {draws:,} draws of {size:,} spins"
        checks.fits_in_memory(
            chains * (2 * draws * (size + 8) + 100 * size), what, "use fewer chains or draws"
        )

        temperatures = ladder(problem.network, temperature, call.control)
        tempering = Tempering(problem.network, temperatures, chains, call.seed, backend, call.control)
        if sweeps is None:
            samples = _draw_until_mixed(problem, tempering, draws, call.seed)
        else:
            call.control.share_done = lambda: tempering.sweeps / (2 * draws * sweeps)
            tempering.burn_in(draws * sweeps)
            samples = _draw(problem, tempering, draws, sweeps, call.seed)
        rounded = rounds_terms_away(problem.network, temperature)
        if call.control.reason or rounded:
            samples = replace(samples, stopped=call.control.reason, rounded=rounded)

    call.warn_if_interrupted(f"{samples.energies.shape[1]:,} of {draws:,} draws finished")
    if doubts := samples.doubts():
        remedy = f"raise draws or sweeps, which were {draws:,} and {samples.sweeps:,}"
        remedy = "allow more time" if samples.stopped else remedy
        warnings.warn(f"the chains have not mixed ({'; '.join(doubts)}): {remedy}", stacklevel=2)
    return samples


def checked_temperature(temperature: float) -> float:
    """A finite float above 0."""
    if checks.real(temperature, "temperature", 0) == 0:
        raise ValueError("temperature must be above 0; `anneal` and `solve` look for ground states")
    return float(temperature)


def checked_backend(backend: str) -> str:
    """The engine for the sweeps. They come in short calls, so only Numba is ever chosen automatically."""
    return "jax" if checks.choice(backend, "backend", BACKENDS) == "jax" else "numba"


def _draw_until_mixed(problem: Problem, tempering: Tempering, draws: int, seed: int) -> Samples:
    """Draw with ever more sweeps. Each failed attempt is burn-in for the next."""
    control = tempering.control
    burn_in = min(200 * len(tempering.temperatures), 1000)
    sweeps = FIRST_SWEEPS
    end = burn_in + draws * sweeps
    control.share_done = lambda: tempering.sweeps / end
    tempering.burn_in(burn_in)
    samples = _draw(problem, tempering, draws, sweeps, seed)
    while samples.doubts(R_HAT_AIM) and not control.stopped():
        sweeps *= 2
        end += draws * sweeps
        if math.isinf(control.time_limit) and end * tempering.seconds_a_sweep > MOST_SECONDS:
            break
        attempt = _draw(problem, tempering, draws, sweeps, seed)
        if 2 * attempt.energies.shape[1] >= draws:  # even if it was stopped, it is then the longer one
            samples = attempt
    return samples


def _draw(problem: Problem, tempering: Tempering, draws: int, sweeps: int, seed: int) -> Samples:
    """So many draws, or those before a stop. The first is always taken, so that there are states to show."""
    burn_in = tempering.sweeps
    states = np.empty((tempering.chains, draws, problem.size), np.int8)
    energies = []
    ladder_energies = []
    tempering.reset_counts()
    for draw in range(draws):
        tempering.run(sweeps)
        if draw and tempering.control.stopped():
            break
        states[:, draw] = tempering.states(0, down=0 if problem.binary else -1)
        energies.append(tempering.energies(rungs=1)[0])
        if draw % math.ceil(draws / LADDER_DRAWS) == 0:
            ladder_energies.append(tempering.energies().T)
    return Samples(
        problem=problem,
        states=np.ascontiguousarray(states[:, : len(energies)]),
        energies=np.stack(energies, axis=1).astype(float),
        temperatures=tempering.temperatures,
        ladder_energies=np.stack(ladder_energies, axis=1).astype(float),
        swap_rates=tempering.swap_rates,
        round_trips=tempering.round_trips / tempering.chains,
        seed=seed,
        sweeps=sweeps,
        burn_in=burn_in,
    )
