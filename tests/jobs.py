"""A job for every JAX program. Run as a script, it prints a digest of each one's answer.

No count of replicas divides evenly among devices or processes.
"""

import hashlib
import json
import sys
from dataclasses import replace

import networkx as nx
import numpy as np

import jaxspin as js
from jaxspin.runtime import devices


def annealed(problem, replicas=700, **settings):
    def job(**shared):
        result = js.anneal(problem, replicas, 6, seed=1, **{"backend": "jax"} | settings, **shared)
        return [*result.final, *(result.visited or ()), *(result.trace or ()), result.best_state]

    return job


def toured(**settings):
    def job(**shared):
        result = js.hopfield_tank(replicas=700, steps=60, seed=1, repair=True, **settings, **shared)
        return [result.tours, result.valid, result.repaired.tours]

    return job


def recalled(rule):
    def job(**shared):
        memory = js.Memory(np.random.default_rng(1).choice([-1, 1], (4 if rule == "hebb" else 600, 24)), rule)
        cues = memory.noisy(0.2, 700 // len(memory), seed=1)
        return [memory.recall(cues, temperature=0.3, sweeps=2, seed=1, backend="jax", **shared).states]

    return job


def swept(problem, vary, **settings):
    def job(**shared):
        table = js.sweep(problem, vary, 70, seed=1, **settings, **shared).table
        return [np.array(table.filter(regex="^(?!seconds|time_to)").to_csv())]

    return job


STAR = nx.compose(nx.star_graph(60), nx.gnm_random_graph(90, 120, seed=1))
REAL = {edge: np.sin(k + 1) for k, edge in enumerate(nx.cycle_graph(40).edges)}
JOBS = {
    "lattice": annealed(js.MaxCut(nx.grid_2d_graph(6, 6, periodic=True)), order="colored", trace="sweep"),
    "hubs": annealed(js.MaxCut(STAR), order="colored"),
    "real": annealed(js.Ising(None, REAL), initial=np.random.default_rng(1).choice([-1, 1], (700, 40))),
    "dense": annealed(js.Qubo(np.random.default_rng(1).integers(-300, 300, (20, 20))), clamp={3: 1}),
    "partition": annealed(js.Partition(range(1, 21)), order="random"),
    "watched": annealed(js.Bisection(nx.cycle_graph(12)), 3, keep_best=True, trace="update"),
    "no factors": annealed(js.MaxCut(STAR), order="random"),
    "numba": annealed(js.MaxCut(STAR), 2100, backend="numba"),
    "annealed tour": toured(),
    "classic tour": toured(method="classic", optimizer="adam"),
    "hebb": recalled("hebb"),
    "polynomial": recalled("polynomial"),
    "tour sweep": swept(js.Tsp(), {"D": [100, 200, 300, 400, 500]}, steps=300),
    "anneal sweep": swept(
        js.Partition(range(1, 21)), {"start": [9, 90, 900]}, end=1, sweeps=3, backend="jax"
    ),
}


def digests(**shared):
    return {
        name: hashlib.sha256(b"".join(np.asarray(part).tobytes() for part in job(**shared))).hexdigest()
        for name, job in JOBS.items()
    }


if __name__ == "__main__":
    found = replace(devices.visible(), accelerated=sys.argv[1] == "accelerated")
    devices.visible = lambda: found
    print(json.dumps([len(found), digests()]))
