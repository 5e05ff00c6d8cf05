"""The TSP networks: speed against NumPy, the time of a sweep, and the tours of the annealed network."""

import csv
import os
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle BLAS threads spin, which would count against NumPy

import numpy as np
from common import arguments, heading, row, timed

import jaxspin as js
from jaxspin.tsp.classic import scaled

QUALITY = "burma14 ulysses16 gr17 br17 gr24 fri26 bayg29 bays29 att48 eil51 berlin52 brazil58 kroA100 rd100"
LARGE = "si175 kroA200"


def numpy_classic(tsp, replicas, steps, dtype):
    """The same Euler steps, batched, with the gradient written out."""
    n = tsp.size
    d = scaled(tsp).astype(dtype)
    u = (0.02 * (np.random.default_rng(1).uniform(-0.1, 0.1, (replicas, n, n)) - np.log(n - 1) / 2)).astype(
        dtype
    )
    for _ in range(steps):
        v = (1 + np.tanh(u / 0.02)) / 2
        rows = v.sum(axis=2, keepdims=True)
        columns = v.sum(axis=1, keepdims=True)
        total = rows.sum(axis=1, keepdims=True)
        near = d @ (np.roll(v, 1, axis=2) + np.roll(v, -1, axis=2))
        u += 1e-5 * (-u - 500 * (rows - v) - 500 * (columns - v) - 2000 / n * (total - 1.5 * n) - 500 * near)


def speed(_):
    columns = "Cities", "Default step", "Fixed step", "NumPy float64", "Ratio", "NumPy float32", "Ratio"
    heading("CPU ns per neuron-step", *columns)
    for size, replicas, steps in (10, 2048, 1000), (100, 128, 400):
        tsp = js.Tsp(np.random.default_rng(1).random((size, 2)))

        def cost(work, *positional, neuron_steps=size**2 * replicas * steps, **keywords):
            return min(timed(work, *positional, **keywords)[1] for _ in range(3)) * 1e9 / neuron_steps

        classic = {"method": "classic", "seed": 1, "threads": 1}
        automatic = cost(js.hopfield_tank, tsp, replicas, steps, **classic)
        ours = cost(js.hopfield_tank, tsp, replicas, steps, step=1e-5, **classic)
        peers = [
            cost(numpy_classic, tsp, replicas, steps // 10, dtype) * 10 for dtype in (np.float64, np.float32)
        ]
        row(size, automatic, ours, peers[0], peers[0] / ours, peers[1], peers[1] / ours)


def sweep(_):
    heading("400 points x 100 replicas x 1,000 steps, with compilation", "CPU s", "Wall s")
    grid = {"A=B": np.linspace(100, 1500, 20), "D": np.linspace(100, 1000, 20)}
    row(*timed(js.sweep, js.Tsp(), grid, steps=1000, seed=1)[1:])


def clustered(size, count):
    rng = np.random.default_rng(count)
    return js.Tsp(rng.random((count, 2))[rng.integers(count, size=size)] + rng.normal(0, 0.015, (size, 2)))


def published(data, names):
    """(name, instance, optimum) for TSPLIB files."""
    with (data / "index.csv").open() as index:
        known = {
            Path(entry["path"]).stem: entry for entry in csv.DictReader(index) if "tsplib" in entry["format"]
        }
    return [
        (name, js.read_cities(data / known[name]["path"]), int(known[name]["best_known"]))
        for name in names.split()
    ]


def generated():
    """These have no known optimum, so the best polished tour stands in."""
    d = np.random.default_rng(1).integers(1, 100, (30, 30))
    cases = {f"105 in {count} clusters": clustered(105, count) for count in (3, 8)}
    cases |= {"30, random distances": js.Tsp(d + d.T), "the same, asymmetric": js.Tsp(d)}
    return [(name, tsp, None) for name, tsp in cases.items()]


def tours(cases):
    columns = "Instance", "Valid", "Best", "Median", "Optimal", "Polished", "CPU s", "Wall s"
    heading("Annealed, 256 replicas", *columns)
    for name, tsp, optimum in cases:
        result, cpu, wall = timed(js.hopfield_tank, tsp, seed=1, polish=True)
        optimum = optimum or result.polished.best
        lengths = result.best, np.median(result.values), result.polished.best
        best, median, polished = (f"{abs(length / optimum - 1):.1%}" for length in lengths)
        optimal = 1 - result.failure_rate(optimum).estimate
        row(name, f"{result.valid_share:.1%}", best, median, f"{optimal:.0%}", polished, cpu, wall)


SECTIONS = {
    "speed": speed,
    "sweep": sweep,
    "quality": lambda data: tours([("the ten", js.Tsp(), js.Tsp().optimum()), *published(data, QUALITY)]),
    "large": lambda data: tours(published(data, LARGE)),
    "generated": lambda _: tours(generated()),
}

if __name__ == "__main__":
    options = arguments(__doc__, SECTIONS)
    for section in options.only:
        SECTIONS[section](options.data)
