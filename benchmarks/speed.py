"""Time per update beside dwave-samplers and OpenJij: Metropolis, the same schedule, 1,000 sweeps."""

import copy
import math
from pathlib import Path
from typing import Any

import instances
import numpy as np
import openjij
from common import SWEEPS, arguments, heading, row, timed
from peers import as_bqm, dwave, dwave_temperatures

import jaxspin as js

REPLICAS = 10_000
PEER_UPDATES = 5e7  # about a second


def dwave_nanoseconds(bqm: Any, temperatures: np.ndarray, order: str) -> float:
    """By the peer's own clock around its loop, so that its set-up does not count against it."""
    updates = bqm.num_variables * SWEEPS
    reads = max(2, round(PEER_UPDATES / updates / (1 + bqm.num_interactions / bqm.num_variables / 50)))
    settings = {
        "beta_schedule_type": "custom",
        "beta_schedule": 1 / temperatures,
        "randomize_order": order == "random",
    }
    return dwave(bqm, reads, **settings).info["timing"]["sampling_ns"] / (reads * updates)


def openjij_nanoseconds(bqm: Any, temperatures: np.ndarray) -> float:
    schedule = [[1 / temperature, 1] for temperature in temperatures]
    samples = openjij.SASampler().sample(bqm, schedule=schedule, num_reads=2, sparse=True, seed=1)
    return 1e3 * samples.info["execution_time"] / (bqm.num_variables * SWEEPS)


def compare(
    name: str, problem: js.Problem, target: int, order: str = "sequential", backend: str = "numba"
) -> float:
    """Print a row for the peer's default schedule and ours, and return the ratio on the peer's."""
    bqm = as_bqm(problem)
    cells = []
    ratios = []
    # Slow cases run fewer replicas, which changes nothing per update.
    replicas = REPLICAS if backend == "numba" and (order == "sequential" or problem.size < 1000) else 1024
    for temperatures in dwave_temperatures(bqm), js.anneal(problem, 1).schedule.temperatures(SWEEPS):
        settings = {"rule": "metropolis", "order": order, "backend": backend, "seed": 1}
        js.anneal(problem, replicas, schedule=temperatures[[0, -1]], **settings)  # compiles
        result, cpu, wall = timed(js.anneal, problem, replicas, schedule=temperatures, **settings)
        cpu, wall = (1e9 * seconds / (replicas * problem.size * SWEEPS) for seconds in (cpu, wall))
        peer = dwave_nanoseconds(bqm, temperatures, order)
        ratios.append(peer / cpu)
        if not cells:
            second = openjij_nanoseconds(bqm, temperatures) if order == "sequential" else ""
            cells = [result.loop, second, peer, cpu, wall]
    row(name, *cells, f"**{ratios[0]:.1f}**", target, f"{ratios[1]:.1f}")
    return ratios[0]


def table(title: str) -> None:
    columns = (
        "Loop",
        "OpenJij",
        "dwave",
        "jaxspin CPU",
        "jaxspin wall",
        "Ratio",
        "Target",
        "Ratio on our schedule",
    )
    heading(f"{title}, ns per update", "Work", *columns)


def per_update(data: Path) -> None:
    table("Numba engine")
    ratios = [compare(*instances.gset(data, name), 30) for name in ("G1", "G22", "G55", "G67")]
    row("geometric mean of the four", *[""] * 5, f"**{math.prod(ratios) ** 0.25:.1f}**", 50, "")
    compare("2,000 spins, degree 20, Gaussian", instances.sparse_glass(2000, 20, "gaussian"), 10)
    compare("2,000 spins, degree 20, integers to 99", instances.sparse_glass(2000, 20, "integers"), 10)
    compare("dense 1,024, ±1", instances.dense_glass(1024, "signs"), 15)
    compare("dense 1,024, Gaussian", instances.dense_glass(1024, "gaussian"), 10)
    compare("partition 1..100", js.Partition(range(1, 101)), 15)


def random_order(data: Path) -> None:
    table("Random order")
    compare("partition 1..100", js.Partition(range(1, 101)), 15, "random")
    for name in "G22", "G55", "G67":
        compare(*instances.gset(data, name), 4, "random")


def jax_on_cpu(data: Path) -> None:
    table("JAX engine on the CPU")
    for name in "G22", "G67":
        compare(*instances.gset(data, name), 3, backend="jax")
    compare("partition 1..100, random order", js.Partition(range(1, 101)), 3, "random", "jax")


def few_replicas(data: Path) -> None:
    """Each call gets a fresh copy of the problem, so that set-up and the pilot run every time."""
    counts = 1, 16, 100
    heading(
        "Whole call, warm: how many times faster, on the peer's schedule / with all defaults",
        "Work",
        *map(str, counts),
    )
    for name, problem in [
        instances.gset(data, "G22"),
        ("2,000 spins, degree 20, Gaussian", instances.sparse_glass(2000, 20, "gaussian")),
        ("dense 256, Gaussian", instances.dense_glass(256, "gaussian")),
        ("partition 1..100", js.Partition(range(1, 101))),
        ("100 spins, degree 6, ±1", instances.sparse_glass(100, 6, "signs")),
    ]:
        bqm = as_bqm(problem)
        cells = []
        temperatures = dwave_temperatures(bqm)
        same = {"beta_range": 1 / temperatures[[0, -1]]}, {"rule": "metropolis", "schedule": temperatures}
        for replicas in counts:
            ratios = []
            for theirs, ours in same, ({}, {}):
                peer = min(timed(dwave, bqm, replicas, **theirs)[2] for _ in range(5 if replicas == 1 else 1))
                own = min(timed(js.anneal, copy.deepcopy(problem), replicas, **ours)[2] for _ in range(5))
                ratios.append(f"{peer / own:.1f}")
            cells.append(" / ".join(ratios))
        row(name, *cells)


def cores(data: Path) -> None:
    heading("Two threads against one", "Work", "Speed-up", "Target")
    for name, problem, order, replicas in [
        (*instances.gset(data, "G22"), "sequential", REPLICAS),
        (
            "2,000 spins, degree 20, Gaussian",
            instances.sparse_glass(2000, 20, "gaussian"),
            "sequential",
            2048,
        ),
        ("dense 1,024, ±1", instances.dense_glass(1024, "signs"), "sequential", 1024),
        ("partition 1..100, random order", js.Partition(range(1, 101)), "random", REPLICAS),
    ]:
        js.anneal(problem, replicas, 10, order=order)
        one, two = (
            timed(js.anneal, problem, replicas, order=order, threads=threads)[2] for threads in (1, 2)
        )
        row(name, one / two, 1.8)


SECTIONS = {
    section.__name__: section for section in (per_update, random_order, jax_on_cpu, few_replicas, cores)
}

if __name__ == "__main__":
    options = arguments(__doc__, SECTIONS)
    for section in options.only:
        SECTIONS[section](options.data)
