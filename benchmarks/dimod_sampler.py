"""The dimod sampler against `anneal` and against dwave-samplers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dwave.samplers
import numpy as np
from common import arguments, heading, row, timed
from instances import dense_glass, gset, sparse_glass
from peers import as_bqm
from quality import families

import jaxspin as js
from jaxspin.dimod import SimulatedAnnealingSampler

READS = 10_000
SECONDS = 0.1  # for each comparison of quick calls
SAMPLERS = dwave.samplers.SimulatedAnnealingSampler(), SimulatedAnnealingSampler()


def least_seconds(repeats: int, *works: Callable[[], Any]) -> list[float]:
    """CPU seconds of each, taking turns. The first turn pays for compiling, so it is rarely the least."""
    turns = [[timed(work)[1] for work in works] for _ in range(repeats)]
    return [min(seconds) for seconds in zip(*turns, strict=True)]


def many_reads(data: Path) -> None:
    graph = js.read_graph(data / "gset" / "G22.txt")
    sample = SimulatedAnnealingSampler().sample
    g22 = as_bqm(js.MaxCut(graph))

    heading(f"{READS:,} reads of G22, CPU seconds", "anneal", "the sampler", "share of anneal's speed")
    native, through = least_seconds(
        3, lambda: js.anneal(js.MaxCut(graph), READS, seed=1), lambda: sample(g22, num_reads=READS, seed=1)
    )
    row(native, through, f"{native / through:.0%}")


def speedup(method: str, *model: Any, **settings: Any) -> tuple[float, float]:
    """The peer's CPU time over ours, and ours in milliseconds: medians of calls that take turns."""
    calls = [partial(getattr(sampler, method), *model, seed=1, **settings) for sampler in SAMPLERS]
    calls[1]()  # compiles
    turns = [[timed(call)[1] for call in calls] for _ in range(3)]
    turns += [[timed(call)[1] for call in calls] for _ in range(int(SECONDS / sum(turns[0])))]
    theirs, ours = np.median(turns, axis=0)
    return theirs / ours, 1000 * ours


def few_reads(data: Path) -> None:
    heading(
        "How many times faster than dwave-samplers: with defaults / with beta_range",
        *("Model", "ms for 1 read", "1 read", "10", "100", "`sample_ising`, 1", "`sample_qubo`, 1"),
    )
    for name, problem in [
        ("2 spins", dense_glass(2, "gaussian")),
        ("20 spins, degree 4, ±1", sparse_glass(20, 4, "signs")),
        ("20 spins, dense, Gaussian", dense_glass(20, "gaussian")),
        ("100 spins, degree 6, ±1", sparse_glass(100, 6, "signs")),
        ("100 spins, dense, Gaussian", dense_glass(100, "gaussian")),
        ("500 spins, dense, ±1", dense_glass(500, "signs")),
        ("2,000 spins, degree 4, Gaussian", sparse_glass(2000, 4, "gaussian")),
        ("2,000 spins, degree 20, Gaussian", sparse_glass(2000, 20, "gaussian")),
        gset(data, "G22"),
    ]:
        bqm = as_bqm(problem)
        calls = [partial(speedup, "sample", bqm, num_reads=reads) for reads in (1, 10, 100)]
        calls.append(partial(speedup, "sample_ising", *bqm.to_ising()[:2]))
        calls.append(partial(speedup, "sample_qubo", bqm.to_qubo()[0]))
        cells = [(call(), call(beta_range=(0.1, 4))) for call in calls]
        row(name, cells[0][0][1], *(f"{default[0]:.1f} / {given[0]:.1f}" for default, given in cells))


def quality(data: Path) -> None:
    heading("Mean energy of single reads", "Family", "dwave", "jaxspin", "Lead, in standard errors")
    for name, problem in families(data):
        bqm = as_bqm(problem)
        reads = max(30, 50_000 // problem.size)
        theirs = SAMPLERS[0].sample(bqm, num_reads=reads, seed=1).record.energy
        ours = np.array([SAMPLERS[1].sample(bqm, seed=seed).first.energy for seed in range(reads)])
        lead = (theirs.mean() - ours.mean()) / np.sqrt((theirs.var() + ours.var()) / reads)
        row(name, f"{theirs.mean():.8g}", f"{ours.mean():.8g}", f"{lead:.1f}")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (many_reads, few_reads, quality)}
    options = arguments(__doc__, sections)
    for section in options.only:
        sections[section](options.data)
