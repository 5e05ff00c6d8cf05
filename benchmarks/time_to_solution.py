"""Time to reach the best known value with 99% certainty, at default settings but for the length of a run.

Each solver tries lengths that grow threefold, and the best one is then measured again on fresh seeds.
"""

import statistics
from importlib.util import find_spec
from pathlib import Path

import instances
import networkx as nx
import numpy as np
import openjij
from certainty import BEST_CUTS, Measurement, Solver, best_length, cuts, hardware, ours
from common import arguments, heading, row, timed
from dwave.samplers import TabuSampler
from peers import as_bqm, dwave
from widths import WIDTHS, at_each_width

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


def own_best(problem: js.Problem, goal: float, budget: float) -> Measurement:
    return best_length(ours(problem), goal, budget)


def compare(title: str, cases: list[tuple[str, js.Problem, float]], budget: float, rivals: int = 4) -> None:
    """Beside the first `rivals` of the peers."""
    if not cases:
        return print(f"\n{title}: the instances are missing")
    names = list(peers(cases[0][1]))[:rivals]
    heading(
        f"{title}: CPU ms", "Instance", "Sweeps", *WIDTHS, *names, *(f"Ratio, {width}" for width in WIDTHS)
    )
    ratios = []
    for name, problem, goal in cases:
        own = at_each_width(own_best, problem, goal, budget)
        others = peers(problem)
        theirs = [best_length(others[peer], goal, budget * (2 if peer == "dwave" else 0.5)) for peer in names]
        ratios.append([theirs[0].seconds / each.seconds for each in own])
        row(name, own[0].length, *own, *theirs, *map(round, ratios[-1]))
    means = [round(statistics.geometric_mean(column)) for column in zip(*ratios, strict=True)]
    row("geometric mean", *[""] * (1 + len(WIDTHS) + len(names)), *means)


def with_goal(name: str, problem: js.Problem) -> tuple[str, js.Problem, float]:
    """Where no optimum is published, the goal is the energy that `solve` finds."""
    solution = js.solve(problem, 2).best_state
    return name, problem, problem.network.energy(np.where(solution > 0, 1, -1))


def g_set(data: Path) -> None:
    four = {name: BEST_CUTS[name] for name in ("G1", "G6", "G11", "G43")}
    compare("G-set", list(cuts(data / "gset", four, ".txt")), 1)


def g_set_families(data: Path) -> None:
    """Random graphs of the same size as G1 to G5, and as G43 to G47."""
    for family, size, edges in ("G1", 800, 19_176), ("G43", 1000, 9990):
        graphs = [nx.gnm_random_graph(size, edges, seed) for seed in range(3)]
        cases = [with_goal(f"seed {seed}", js.MaxCut(graph)) for seed, graph in enumerate(graphs)]
        compare(f"Like {family}", cases, 1, rivals=1)


def other_families(data: Path) -> None:
    cases = list(cuts(data / "biqmac", BIQ_MAC_CUTS))
    for name, problem in [
        ("dense 200, Gaussian", instances.dense_glass(200, "gaussian", seed=11)),
        ("one-hot colouring", instances.coloring(60, 7, 4, seed=11)),
        ("one-hot tour", instances.tour(8, seed=11)),
        ("independent set", instances.independent_set(200, 8, 12, seed=11)),
    ]:
        cases.append(with_goal(name, problem))
    compare("Other families", cases, 0.3)


SECTIONS = {section.__name__: section for section in (g_set, g_set_families, other_families, hardware)}

if __name__ == "__main__":
    options = arguments(__doc__, SECTIONS)
    for section in options.only:
        SECTIONS[section](options.data)
