"""Mean final energy with all defaults, beside dwave-samplers with all its defaults, at 1,000 sweeps each."""

from pathlib import Path

import instances
import numpy as np
from common import arguments, heading, row
from peers import as_bqm, dwave

import jaxspin as js


def families(data: Path) -> list[tuple[str, js.Problem]]:
    return [
        *(instances.gset(data, name) for name in ("G1", "G22", "G55", "G67")),
        ("sparse Gaussian", instances.sparse_glass(1000, 20, "gaussian", seed=7)),
        ("sparse integers", instances.sparse_glass(1000, 20, "integers", seed=7)),
        ("couplings from 1 to 1e9", instances.sparse_glass(500, 6, "nine decades", seed=7)),
        ("dense ±1", instances.dense_glass(256, "signs", seed=7)),
        ("dense Gaussian", instances.dense_glass(256, "gaussian", seed=7)),
        ("±1 torus", instances.torus(30, "signs", seed=7)),
        ("ferromagnetic torus", instances.torus(40, "ferromagnet")),
        ("ferromagnetic ring", instances.ring(1000)),
        ("partition 1..100", js.Partition(range(1, 101))),
        ("one-hot colouring", instances.coloring(100, 8, 4, seed=7)),
        ("one-hot tour", instances.tour(12, seed=7)),
        ("knapsack", instances.knapsack(50, seed=7)),
        ("independent set, penalty 1,000", instances.independent_set(400, 8, 1000, seed=7)),
    ]


if __name__ == "__main__":
    data = arguments(__doc__).data
    heading("Mean energy (lower is better)", "Family", "dwave", "jaxspin", "Lead, in standard errors", "Rule")
    for name, problem in families(data):
        theirs = dwave(as_bqm(problem), max(30, 200_000 // problem.size)).record.energy
        result = js.anneal(problem, 2048, seed=1)
        ours = result.energies
        error = np.sqrt(theirs.var() / len(theirs) + ours.var() / len(ours))
        row(
            name,
            f"{theirs.mean():.8g}",
            f"{ours.mean():.8g}",
            f"{(theirs.mean() - ours.mean()) / error:.1f}",
            result.rule,
        )
