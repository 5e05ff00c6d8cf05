"""Seeded random instances of the families that the benchmarks use, and the G-set where it is at hand."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

import jaxspin as js

GPU_REPLICAS = 10_000
Weights = Callable[[np.random.Generator, int], np.ndarray]
WEIGHTS: dict[str, Weights] = {
    "unit": lambda rng, count: np.ones(count, int),
    "signs": lambda rng, count: rng.choice([-1, 1], count),
    "integers": lambda rng, count: rng.integers(1, 100, count) * rng.choice([-1, 1], count),
    "gaussian": lambda rng, count: rng.normal(size=count),
    "nine decades": lambda rng, count: 10 ** rng.uniform(0, 9, count) * rng.choice([-1, 1], count),
    "ferromagnet": lambda rng, count: -np.ones(count, int),
}


def _glass(size: int, rows: np.ndarray, columns: np.ndarray, weights: str, seed: int) -> js.Ising:
    values = WEIGHTS[weights](np.random.default_rng([seed, 1]), len(rows))
    return js.Ising(None, sparse.coo_array((values, (rows, columns)), shape=(size, size)))


def random_edges(size: int, degree: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Distinct pairs i < j, about `degree` of them at each vertex."""
    pairs = np.sort(np.random.default_rng(seed).integers(0, size, (2, int(size * degree / 2))), axis=0)
    return np.divmod(np.unique((pairs[0] * size + pairs[1])[pairs[0] < pairs[1]]), size)


def sparse_glass(size: int, degree: float, weights: str, seed: int = 0) -> js.Ising:
    return _glass(size, *random_edges(size, degree, seed), weights, seed)


def dense_glass(size: int, weights: str, seed: int = 0) -> js.Ising:
    return _glass(size, *np.triu_indices(size, 1), weights, seed)


def torus(side: int, weights: str, seed: int = 0) -> js.Ising:
    grid = np.arange(side * side).reshape(side, side)
    partners = np.concatenate([np.roll(grid, 1, axis).ravel() for axis in (0, 1)])
    return _glass(side * side, np.tile(grid.ravel(), 2), partners, weights, seed)


def ring(size: int) -> js.Ising:
    return _glass(size, np.arange(size), np.roll(np.arange(size), 1), "ferromagnet", 0)


def _one_hot(groups: int, choices: int) -> np.ndarray:
    """Σ_g (Σ_c x[g, c] - 1)², without its constant."""
    return np.kron(np.eye(groups), np.ones((choices, choices)) - 2 * np.eye(choices))


def coloring(size: int, degree: float, colors: int, seed: int = 0) -> js.Qubo:
    graph = np.zeros((size, size))
    graph[random_edges(size, degree, seed)] = 1
    return js.Qubo(2 * _one_hot(size, colors) + np.kron(graph, np.eye(colors)))


def tour(cities: int, seed: int = 0) -> js.Qubo:
    points = np.random.default_rng(seed).random((cities, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    columns = np.kron(np.ones((cities, cities)) - 2 * np.eye(cities), np.eye(cities))
    length = np.kron(distances, np.roll(np.eye(cities), 1, axis=1))
    return js.Qubo(distances.max() * (_one_hot(cities, cities) + columns) + length)


def knapsack(items: int, seed: int = 0) -> js.Qubo:
    """-value + penalty (weight + slack - capacity)², with the slack in binary."""
    values, weights = np.random.default_rng(seed).integers(1, 50, (2, items))
    capacity = weights.sum() // 3
    sizes = np.concatenate([weights, 2 ** np.arange(int(capacity).bit_length())])
    penalty = np.outer(sizes, sizes) - np.diag(2 * capacity * sizes)
    return js.Qubo(values.max() * penalty - np.diag(np.pad(values, (0, len(sizes) - items))))


def independent_set(size: int, degree: float, penalty: int, seed: int = 0) -> js.Qubo:
    costs = np.diag(-np.random.default_rng(seed).integers(1, 10, size))
    costs[random_edges(size, degree, seed)] = penalty
    return js.Qubo(costs)


def gset(folder: Path, name: str) -> tuple[str, js.Problem]:
    """The named G-set graph, or where its file is missing a random one of its kind, named as such."""
    path = folder / "gset" / f"{name}.txt"
    if path.exists():
        return name, js.MaxCut(js.read_rudy(path))
    if name in ("G67", "G81"):
        return f"like {name}", torus(100 if name == "G67" else 142, "signs")
    shapes = {"G1": (800, 48), "G22": (2000, 20), "G55": (5000, 5)}
    return f"like {name}", sparse_glass(*shapes[name], "unit")


def with_hubs(folder: Path, name: str) -> tuple[str, js.Problem]:
    """G14 or as20graph, or where its file is missing a graph of its size with a power law of degrees."""
    path = folder / {"G14": "gset/G14.txt", "as20graph": "graphs/as20graph.txt"}[name]
    if path.exists():
        return name, js.MaxCut(js.read_graph(path))
    size, edges, power = {"G14": (800, 4694, 2), "as20graph": (6474, 12572, 4)}[name]
    ends = (size * np.random.default_rng(0).random((2, edges)) ** [[power], [1]]).astype(int)
    return f"like {name}", _glass(
        size, *np.unique(np.sort(ends[:, ends[0] != ends[1]], 0), axis=1), "unit", 0
    )


def regular_twin(problem: js.Problem) -> js.Problem:
    """A graph with as many vertices and about as many edges, all degrees nearly equal: a union of rings."""
    size = problem.size
    rng = np.random.default_rng(0)
    rings = np.array([rng.permutation(size) for _ in range(round(problem.network.terms.pairs.nnz / size))])
    ends = np.sort([rings.ravel(), np.roll(rings, 1, axis=1).ravel()], axis=0)
    return _glass(size, *np.unique(ends, axis=1), "unit", 0)


class Job(NamedTuple):
    """An anneal of `GPU_REPLICAS` replicas, with its target in updates per nanosecond on an H100."""

    name: str
    problem: js.Problem
    order: str
    target: float | None = None
    sweeps: int = 1000

    @property
    def updates(self) -> int:
        return GPU_REPLICAS * self.sweeps * self.problem.size


def gpu_jobs(folder: Path) -> list[Job]:
    graphs = {name: gset(folder, name) for name in ("G67", "G81", "G22", "G55")}
    jobs = [Job(*graphs[name], "colored", 1000 if name in ("G67", "G81") else 200) for name in graphs]
    jobs += [
        Job(*graphs["G67"], "sequential", 200),
        Job(*graphs["G22"], "sequential", 40),
        Job("2,000 spins, degree 20, Gaussian", sparse_glass(2000, 20, "gaussian"), "colored", 50),
        Job("dense 2,000, ±1", dense_glass(2000, "signs"), "sequential", 20),
        Job("partition 1..100", js.Partition(range(1, 101)), "random", 5, sweeps=100),
    ]
    for name, problem in (with_hubs(folder, name) for name in ("G14", "as20graph")):
        jobs += [
            Job(name, problem, "colored"),
            Job(f"regular twin of {name}", regular_twin(problem), "colored"),
        ]
    return jobs
