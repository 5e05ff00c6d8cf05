"""The dimod sampler against `anneal` and against dwave-samplers, with default settings."""

from collections.abc import Callable
from typing import Any

from common import arguments, heading, row, timed
from instances import dense_glass, sparse_glass
from peers import as_bqm, dwave

import jaxspin as js
from jaxspin.dimod import SimulatedAnnealingSampler

READS = 10_000


def least_seconds(repeats: int, *works: Callable[[], Any]) -> list[float]:
    """CPU seconds of each, taking turns. The first turn pays for compiling, so it is rarely the least."""
    turns = [[timed(work)[1] for work in works] for _ in range(repeats)]
    return [min(seconds) for seconds in zip(*turns, strict=True)]


def main() -> None:
    graph = js.read_graph(arguments(__doc__).data / "gset" / "G22.txt")
    sample = SimulatedAnnealingSampler().sample
    g22 = as_bqm(js.MaxCut(graph))

    heading(f"{READS:,} reads of G22, CPU seconds", "anneal", "the sampler", "share of anneal's speed")
    native, through = least_seconds(
        3, lambda: js.anneal(js.MaxCut(graph), READS, seed=1), lambda: sample(g22, num_reads=READS, seed=1)
    )
    row(native, through, f"{native / through:.0%}")

    heading("One read, CPU milliseconds", "model", "dwave-samplers", "the sampler")
    models = {
        "G22": g22,
        "2,000 spins, degree 20, Gaussian": as_bqm(sparse_glass(2000, 20, "gaussian")),
        "500 spins, dense, Gaussian": as_bqm(dense_glass(500, "gaussian")),
        "20 spins, dense, Gaussian": as_bqm(dense_glass(20, "gaussian")),
    }
    for name, bqm in models.items():
        seconds = least_seconds(5, lambda bqm=bqm: dwave(bqm, 1), lambda bqm=bqm: sample(bqm, seed=1))
        row(name, *(1000 * part for part in seconds))
    given = {"beta_range": (0.1, 4), "seed": 1}
    seconds = least_seconds(5, lambda: dwave(g22, 1, **given), lambda: sample(g22, **given))
    row("G22, with beta_range", *(1000 * part for part in seconds))


if __name__ == "__main__":
    main()
