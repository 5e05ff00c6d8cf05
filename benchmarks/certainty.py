"""How a time to solution is measured, and the comparison with published hardware."""

import copy
import math
import statistics
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import heading, row, timed

import jaxspin as js

Solver = Callable[[int, int, int], tuple[np.ndarray, float]]  # (length, runs, seed) -> energies, CPU seconds
BEST_CUTS = {"G1": 11624, "G6": 2178, "G11": 564, "G18": 992, "G22": 13359, "G27": 3341, "G43": 6660}
PUBLISHED_MS = {"G1": 33, "G6": 6.3, "G11": 3.5, "G18": 375, "G22": 429, "G27": 50, "G43": 5.9}
SEEDS = count(1)


class Measurement(NamedTuple):
    length: int
    rate: js.FailureRate
    seconds_a_run: float

    @property
    def seconds(self) -> float:
        """With no success, the lower end of the interval."""
        estimate, low, _ = self.rate.time_to_solution(self.seconds_a_run)
        return estimate if self.succeeded else low

    @property
    def succeeded(self) -> bool:
        return self.rate.estimate < 1

    def __str__(self) -> str:
        return f"{'' if self.succeeded else '> '}{_milliseconds(self.seconds)}"


def _milliseconds(seconds: float) -> str:
    return f"{float(f'{1e3 * seconds:.2g}'):,g}"


def ours(problem: js.Problem, clock: int = 1, width: int = 1024, **settings: Any) -> Solver:
    """A run is `width` replicas. JAX compiles for each number of replicas, so there each run is a call."""

    def run(sweeps: int, runs: int, seed: int) -> tuple[np.ndarray, float]:
        calls = [(width, next(SEEDS)) for _ in range(runs)] if settings else [(width * runs, seed)]
        outcomes = (timed(js.anneal, problem, size, sweeps, seed=seed, **settings) for size, seed in calls)
        energies, seconds = zip(*((outcome[0].energies, outcome[clock]) for outcome in outcomes), strict=True)
        return np.concatenate(energies), sum(seconds)

    js.anneal(problem, width, 100, **settings)  # compiles
    return run


def measure(solver: Solver, length: int, goal: float, budget: float, hits: int) -> Measurement:
    """Run until so many successes, or until the budget of seconds is spent."""
    failed = np.zeros(0, bool)
    seconds = 0.0
    runs = 1
    give_up = time.perf_counter() + 3 * budget  # where a solver's own clock leaves out most of its time
    while (
        seconds < budget
        and ((~failed).sum() < hits or seconds < budget / 20)
        and time.perf_counter() < give_up
    ):
        energies, spent = solver(length, runs, next(SEEDS))
        failed = np.append(failed, energies > goal + 1e-9 * abs(goal))
        seconds = seconds + spent
        runs = max(1, min(8 * runs, int(runs * budget / 4 / spent)))
    return Measurement(length, js.FailureRate.of(failed, goal, "given"), seconds / len(failed))


def best_length(solver: Solver, goal: float, budget: float) -> Measurement:
    trials: list[Measurement] = []
    for length in 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000:
        began = time.perf_counter()
        trials.append(measure(solver, length, goal, budget, 40))
        hopeful = [trial for trial in trials if trial.succeeded]
        best = (
            min(hopeful, key=lambda trial: trial.rate.time_to_solution(trial.seconds_a_run).high)
            if hopeful
            else trials[-1]
        )
        if (
            length >= 9 * best.length
            or trials[-1].rate.replicas <= 4
            or time.perf_counter() - began > 6 * budget
        ):
            break
    return measure(solver, best.length, goal, 8 * budget, 200)


def latency(problem: js.Problem, found: Measurement, **settings: Any) -> str:
    """Wall time of one warm call, pilot included, with just enough replicas for 99% certainty."""
    replicas = math.ceil(found.seconds / found.seconds_a_run)
    fresh = (copy.deepcopy(problem) for _ in range(3))
    return _milliseconds(min(timed(js.anneal, each, replicas, found.length, **settings)[2] for each in fresh))


def cut_energy(problem: js.Problem, cut: int) -> float:
    return problem.network.energy(np.ones(problem.size)) - 2 * cut


def cuts(folder: Path, best: dict[str, int], suffix: str = "") -> Iterator[tuple[str, js.Problem, float]]:
    for name, cut in best.items():
        if (path := folder / f"{name}{suffix}").exists():
            problem = js.MaxCut(js.read_rudy(path))
            yield name, problem, cut_energy(problem, cut)


def hardware(
    data: Path, target: float = 0.5, budget: float = 1.5, width: int = 1024, **settings: Any
) -> None:
    if not (data / "gset").exists():
        return print("\nAgainst published hardware: the instances are missing")
    heading(
        "Against published hardware: wall ms",
        "Instance",
        "Sweeps",
        "jaxspin",
        "Whole call",
        "Published",
    )
    ratios = []
    for name, problem, goal in cuts(data / "gset", BEST_CUTS, ".txt"):
        own = best_length(ours(problem, 2, width, **settings), goal, budget)
        ratios.append(1e3 * own.seconds / PUBLISHED_MS[name])
        row(name, own.length, own, latency(problem, own, **settings), PUBLISHED_MS[name])
    mean = statistics.geometric_mean(ratios)
    print(f"\njaxspin / published: {mean:.2f} in geometric mean, {max(ratios):.2f} at most (target {target})")
