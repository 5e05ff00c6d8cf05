"""Time to reach the best known value with 99% certainty, at default settings but for the length of a run.

Each solver tries lengths that grow threefold, and the best one is then measured again on fresh seeds.
"""

import copy
import math
import statistics
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import NamedTuple

import instances
import numpy as np
import openjij
from common import arguments, as_bqm, dwave, heading, row, timed
from dwave.samplers import TabuSampler

import jaxspin as js

Solver = Callable[[int, int, int], tuple[np.ndarray, float]]  # (length, runs, seed) -> energies, CPU seconds
BEST_CUTS = {"G1": 11624, "G6": 2178, "G11": 564, "G18": 992, "G22": 13359, "G27": 3341, "G43": 6660}
PUBLISHED_MS = {"G1": 33, "G6": 6.3, "G11": 3.5, "G18": 375, "G22": 429, "G27": 50, "G43": 5.9}
BIQ_MAC_CUTS = {"w05_100.0": 1646, "ising2.5-100_5555": 2460049, "t2g10_5555": 6049461}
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


def ours(problem: js.Problem, clock: int = 1) -> Solver:
    def run(sweeps: int, runs: int, seed: int) -> tuple[np.ndarray, float]:
        outcome = timed(js.anneal, problem, 1024 * runs, sweeps, seed=seed)
        return outcome[0].energies, outcome[clock]

    js.anneal(problem, 1024, 100)  # compiles
    return run


def peers(problem: js.Problem) -> dict[str, Solver]:
    """The two annealers are timed by their own clocks, which leave out their set-up."""
    bqm = as_bqm(problem)

    def annealer(sweeps: int, runs: int, seed: int) -> tuple[np.ndarray, float]:
        samples = dwave(bqm, runs, num_sweeps=sweeps, seed=seed)
        return samples.record.energy, samples.info["timing"]["sampling_ns"] / 1e9

    def jij(sweeps: int, runs: int, _: int) -> tuple[np.ndarray, float]:
        samples = openjij.SASampler().sample(
            bqm, num_sweeps=sweeps, num_reads=runs
        )  # a seed would repeat one read
        return samples.record.energy, samples.info["execution_time"] * runs / 1e6

    def tabu(length: int, runs: int, seed: int) -> tuple[np.ndarray, float]:
        samples, cpu, _ = timed(
            TabuSampler().sample, bqm, num_reads=runs, timeout=max(1, length // 30), seed=seed
        )
        return samples.record.energy, cpu

    def bifurcation(steps: int, runs: int, seed: int) -> tuple[np.ndarray, float]:
        import simulated_bifurcation
        import torch

        torch.manual_seed(seed)
        torch.set_num_threads(1)
        terms = torch.tensor(-problem.network.weights / 2), torch.tensor(-problem.network.bias)
        settings = {"domain": "spin", "best_only": False, "verbose": False}
        (spins, _), cpu, _ = timed(
            simulated_bifurcation.minimize,
            *terms,
            agents=32 * runs,
            max_steps=steps,
            dtype=torch.float32,
            **settings,
        )
        return problem.network.energy(spins.numpy()), cpu

    found = {"dwave": annealer, "OpenJij": jij, "tabu": tabu}
    return found | ({"bifurcation": bifurcation} if find_spec("simulated_bifurcation") else {})


def measure(solver: Solver, length: int, goal: float, budget: float, hits: int) -> Measurement:
    """Run until so many successes, or until the budget of seconds is spent."""
    failed, seconds, runs = np.zeros(0, bool), 0.0, 1
    give_up = time.perf_counter() + 3 * budget  # where a solver's own clock leaves out most of its time
    while (
        seconds < budget
        and ((~failed).sum() < hits or seconds < budget / 20)
        and time.perf_counter() < give_up
    ):
        energies, spent = solver(length, runs, next(SEEDS))
        failed, seconds = np.append(failed, energies > goal + 1e-9 * abs(goal)), seconds + spent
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


def latency(problem: js.Problem, found: Measurement) -> str:
    """Wall time of one warm call, pilot included, with just enough replicas for 99% certainty."""
    replicas = math.ceil(found.seconds / found.seconds_a_run)
    fresh = (copy.deepcopy(problem) for _ in range(3))
    return _milliseconds(min(timed(js.anneal, each, replicas, found.length)[2] for each in fresh))


def cut_energy(problem: js.Problem, cut: int) -> float:
    return problem.network.energy(np.ones(problem.size)) - 2 * cut


def cuts(folder: Path, best: dict[str, int], suffix: str = "") -> Iterator[tuple[str, js.Problem, float]]:
    for name, cut in best.items():
        if (path := folder / f"{name}{suffix}").exists():
            problem = js.MaxCut(js.read_rudy(path))
            yield name, problem, cut_energy(problem, cut)


def compare(title: str, cases: list[tuple[str, js.Problem, float]], budget: float, target: int) -> None:
    if not cases:
        return print(f"\n{title}: the instances are missing")
    heading(
        f"{title}: CPU ms",
        "Instance",
        "Sweeps",
        "jaxspin",
        "Whole call, wall",
        *peers(cases[0][1]),
        "dwave / jaxspin",
    )
    ratios = []
    for name, problem, goal in cases:
        own, others = best_length(ours(problem), goal, budget), peers(problem)
        theirs = [
            best_length(solver, goal, budget * (2 if peer == "dwave" else 0.5))
            for peer, solver in others.items()
        ]
        ratios.append(theirs[0].seconds / own.seconds)
        row(name, own.length, own, latency(problem, own), *theirs, round(ratios[-1]))
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.0f} (target {target})")


def g_set(data: Path) -> None:
    four = {name: BEST_CUTS[name] for name in ("G1", "G6", "G11", "G43")}
    compare("G-set", list(cuts(data / "gset", four, ".txt")), 1, 200)


def other_families(data: Path) -> None:
    """Where no optimum is published, the goal is what `solve` finds."""
    cases = list(cuts(data / "biqmac", BIQ_MAC_CUTS))
    for name, problem in [
        ("dense 200, Gaussian", instances.dense_glass(200, "gaussian", seed=11)),
        ("one-hot colouring", instances.coloring(60, 7, 4, seed=11)),
        ("one-hot tour", instances.tour(8, seed=11)),
        ("independent set", instances.independent_set(200, 8, 12, seed=11)),
    ]:
        solution = js.solve(problem, 2).best_state
        cases.append((name, problem, problem.network.energy(np.where(solution > 0, 1, -1))))
    compare("Other families", cases, 0.3, 20)


def hardware(data: Path) -> None:
    if not (data / "gset").exists():
        return print("\nAgainst published hardware: the instances are missing")
    heading(
        "Against published hardware: wall ms on all cores",
        "Instance",
        "Sweeps",
        "jaxspin",
        "Whole call",
        "Published",
    )
    ratios = []
    for name, problem, goal in cuts(data / "gset", BEST_CUTS, ".txt"):
        own = best_length(ours(problem, clock=2), goal, 1.5)
        ratios.append(1e3 * own.seconds / PUBLISHED_MS[name])
        row(name, own.length, own, latency(problem, own), PUBLISHED_MS[name])
    print(f"\nGeometric mean of jaxspin / published: {statistics.geometric_mean(ratios):.2f} (target 0.5)")


SECTIONS = {section.__name__: section for section in (g_set, other_families, hardware)}

if __name__ == "__main__":
    options = arguments(__doc__, SECTIONS)
    for section in options.only:
        SECTIONS[section](options.data)
