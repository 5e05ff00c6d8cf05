"""dwave-samplers, the peer of the benchmarks on a CPU."""

from typing import Any

import dimod
import numpy as np
from common import SWEEPS
from dwave.samplers import SimulatedAnnealingSampler

import jaxspin as js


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
