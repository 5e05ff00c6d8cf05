"""Time to reach the best known value with 99% certainty, at default settings but for the length of a run.

Each solver tries lengths that grow threefold, and the best one is then measured again on fresh seeds.
"""

import statistics
from importlib.util import find_spec
from pathlib import Path

import instances
import numpy as np
import openjij
from certainty import BEST_CUTS, Solver, best_length, cuts, hardware, latency, ours
from common import arguments, heading, row, timed
from dwave.samplers import TabuSampler
from peers import as_bqm, dwave

import jaxspin as js

BIQ_MAC_CUTS = {"w05_100.0": 1646, "ising2.5-100_5555": 2460049, "t2g10_5555": 6049461}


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
        own = best_length(ours(problem), goal, budget)
        others = peers(problem)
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


SECTIONS = {section.__name__: section for section in (g_set, other_families, hardware)}

if __name__ == "__main__":
    options = arguments(__doc__, SECTIONS)
    for section in options.only:
        SECTIONS[section](options.data)
