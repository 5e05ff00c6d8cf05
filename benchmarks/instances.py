"""Seeded random instances of the families that the benchmarks use, and the G-set where it is at hand."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

import jaxspin as js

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
    shapes = {"G1": (800, 48), "G22": (2000, 20), "G55": (5000, 5)}
    return f"like {name}", torus(100, "signs") if name == "G67" else sparse_glass(*shapes[name], "unit")
