"""The peers, and how the benchmarks time and print."""

import argparse
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

import jaxspin as js

SWEEPS = 1000


def arguments(description: str, sections: Iterable[str] = ()) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="a folder that holds gset/")
    if sections:
        parser.add_argument("--only", nargs="+", choices=list(sections), default=list(sections))
    return parser.parse_args()


def as_bqm(problem: js.Problem) -> dimod.BinaryQuadraticModel:
    """The problem's network for the peers, with the same energy."""
    network = problem.network
    if len(network.strengths):
        return dimod.BQM(-network.bias, -np.triu(network.weights), network.offset, "SPIN")
    _, pairs, divisor, _ = network.terms.over_spins()
    pairs = pairs.tocoo()
    return dimod.BQM.from_numpy_vectors(
        -network.bias, (pairs.row, pairs.col, pairs.data / divisor), network.offset, "SPIN"
    )


def dwave(bqm: dimod.BinaryQuadraticModel, reads: int, **settings: Any) -> dimod.SampleSet:
    return SimulatedAnnealingSampler().sample(bqm, num_reads=reads, **{"seed": 1} | settings)


def dwave_temperatures(bqm: dimod.BinaryQuadraticModel) -> np.ndarray:
    """The schedule that dwave-samplers chooses by default."""
    return 1 / np.geomspace(*dwave(bqm, 1, num_sweeps=1).info["beta_range"], SWEEPS)


def timed(work: Callable[..., Any], *positional: Any, **keywords: Any) -> tuple[Any, float, float]:
    """The answer, with the CPU seconds of all threads and the wall seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    answer = work(*positional, **keywords)
    return answer, time.process_time() - cpu, time.perf_counter() - wall


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: Any) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
