"""Whole calls through each interface, on tiny and large instances drawn afresh, beside dwave-samplers."""

import copy
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import instances
from common import heading, row, timed
from peers import as_bqm, dwave
from scipy import sparse

import jaxspin as js
from jaxspin.dimod import SimulatedAnnealingSampler

READS = 1024
OPTIONS = {
    "defaults": {},
    "`order='colored'`": {"order": "colored"},
    "`order='random'`": {"order": "random"},
    "`clamp`": {"clamp": {0: 1}},
    "`backend='jax'`, with compilation": {"backend": "jax"},
}


def command_seconds(problem: js.Problem) -> float:
    with tempfile.TemporaryDirectory() as folder:
        sparse.save_npz(path := Path(folder, "model.npz"), problem.network.terms.pairs)
        return timed(subprocess.check_output, [sys.executable, "-m", "jaxspin", "ising", path, "--json"])[2]


def peer_seconds(problem: js.Problem) -> float:
    """For `READS` reads: its set-up, plus its time for a few reads scaled up."""
    reads = min(READS, max(1, 10_000 // problem.size))
    samples, _, wall = timed(dwave, as_bqm(problem), reads)
    return wall + samples.info["timing"]["sampling_ns"] / 1e9 * (READS / reads - 1)


if __name__ == "__main__":
    seed = secrets.randbits(32)
    heading(
        f"Wall seconds for {READS:,} reads of 1,000 sweeps", "Instance", "dwave", "Python", "dimod", "Command"
    )
    for name, problem in [
        ("20 spins, degree 4, ±1", instances.sparse_glass(20, 4, "signs", seed)),
        ("dense 20, Gaussian", instances.dense_glass(20, "gaussian", seed)),
        ("20,000 spins, degree 20, ±1", instances.sparse_glass(20_000, 20, "signs", seed)),
        ("20,000 spins, degree 20, Gaussian", instances.sparse_glass(20_000, 20, "gaussian", seed)),
        ("300 x 300 torus, ±1", instances.torus(300, "signs", seed)),
        ("dense 3,000, Gaussian", instances.dense_glass(3000, "gaussian", seed)),
    ]:
        js.anneal(copy.deepcopy(problem), READS, 4)  # loads the compiled loops
        python = timed(js.anneal, copy.deepcopy(problem))[2]
        sampler = timed(SimulatedAnnealingSampler().sample, as_bqm(problem), num_reads=READS)[2]
        row(name, round(peer_seconds(problem), 2), python, sampler, command_seconds(problem))

    problems = [instances.sparse_glass(size, 20, "signs", seed) for size in (40, 2000)]
    heading("The same with options, on degree 20, ±1", "Option", "40 spins", "2,000 spins")
    for name, options in OPTIONS.items():
        js.anneal(problems[0], READS, 4, **options | {"backend": "numba"})
        row(name, *(timed(js.anneal, copy.deepcopy(problem), **options)[2] for problem in problems))
