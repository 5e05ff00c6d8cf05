"""Whole calls of each feature through each interface, on fresh instances: tiny, usual and ten times that."""

import os
import secrets
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial

import feature_jobs as jobs
from common import heading, parser, row, timed

import jaxspin as js

LIMIT = 1.0  # seconds, for `solve`

# What a size counts, the job, and the three sizes.
FEATURES: dict[str, tuple[str, Callable[[int, int], jobs.Job], tuple[int, int, int]]] = {
    "lp": ("`Constrained`, LP, CQM: variables", jobs.linear_constraints, (20, 10_000, 100_000)),
    "opb": ("the same, OPB", partial(jobs.linear_constraints, suffix="opb"), (20, 10_000, 100_000)),
    "dqm": ("DQM: variables", jobs.choices, (10, 2_000, 20_000)),
    "polynomial": ("`Polynomial`: spins", jobs.polynomial, (20, 5_000, 50_000)),
    "cnf": ("`MaxSat`, CNF: variables", jobs.clauses, (20, 10_000, 100_000)),
    "qap": ("`Assignment`: facilities", jobs.assignment, (10, 100, 215)),
    "color": ("`Coloring`: vertices", jobs.coloring, (20, 10_000, 100_000)),
    "compare": ("`compare`: replicas", jobs.comparison, (100, 100_000, 1_000_000)),
    "exact": ("`exact`: spins", jobs.exact_chain, (6, 16, 19)),
    "precision": ("`precision`: one part in", jobs.precision, (20, 300, 1000)),
    "prove": ("`prove`: spins", jobs.proof, (10, 30, 33)),
    "regular": ("`random_regular`: vertices", jobs.generated("random_regular"), (20, 100_000, 1_000_000)),
    "ksat": ("`random_ksat`: variables", jobs.generated("random_ksat"), (20, 10_000, 100_000)),
    "glass": ("`sherrington_kirkpatrick`: spins", jobs.generated("sherrington_kirkpatrick"), (20, 630, 2000)),
    "many": ("`anneal_many`: glasses", jobs.many("sherrington_kirkpatrick"), (2, 100, 1000)),
    "partitions": ("`anneal_many`: partitions", jobs.many("random_numbers"), (2, 100, 1000)),
    "scaling": ("`scaling`: instances", jobs.scaling, (2, 10, 100)),
    "sweep": ("`sweep` with a builder: instances", jobs.built_sweep, (2, 30, 300)),
    "thermodynamics": ("`thermodynamics`: side", jobs.thermodynamics, (3, 16, 34)),
    "recall": ("`recall`: neurons", jobs.recall, (40, 4_600, 10_000)),
    "results": ("`save`, `load` and the views: replicas", jobs.saved_run, (10, 10_000, 100_000)),
}


def command_seconds(command: str, **environment: str) -> float:
    """The CPU seconds of a fresh process."""
    before = os.times()
    words = [sys.executable, "-m", "jaxspin", *command.split()]
    subprocess.run(words, env=os.environ | environment, capture_output=True, check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def cell(seconds: list[float]) -> str:
    return " / ".join(f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in seconds)


def whole_calls(names: list[str], seed: int) -> None:
    heading("CPU seconds: tiny / usual / ten times usual", "Feature", "Sizes", "Python", "dimod", "Command")
    for title, make, sizes in map(FEATURES.get, names):
        make(sizes[1], seed + 1).python()  # loads the compiled loops
        python, sampler, command = [], [], []
        for size in sizes:
            job = make(size, seed)
            python.append(timed(job.python)[1])
            if job.dimod:
                sampler.append(timed(job.dimod)[1])
            if job.command:
                command.append(command_seconds(job.command))
        row(title, " / ".join(f"{size:,}" for size in sizes), cell(python), cell(sampler), cell(command))


def time_limits(names: list[str], seed: int) -> None:
    heading(
        f"Wall seconds of `solve` with a limit of {LIMIT:g} s", "Feature", "Tiny / usual / ten times usual"
    )
    for title, make, sizes in map(FEATURES.get, names):
        if make(sizes[0], seed).model:
            row(title, cell([timed(js.solve, make(size, seed).model(), LIMIT)[2] for size in sizes]))


def first_calls(names: list[str], seed: int) -> None:
    heading("CPU seconds of the tiny command", "Feature", "With an empty cache", "Again")
    for title, make, sizes in map(FEATURES.get, names):
        if command := make(sizes[0], seed).command:
            with tempfile.TemporaryDirectory() as cache:
                row(title, *(command_seconds(command, NUMBA_CACHE_DIR=cache) for _ in range(2)))


SECTIONS = {"calls": whole_calls, "limits": time_limits, "compiling": first_calls}

if __name__ == "__main__":
    options = parser(__doc__, SECTIONS)
    options.add_argument("--features", nargs="+", choices=list(FEATURES), default=list(FEATURES))
    chosen = options.parse_args()
    warnings.simplefilter("ignore")  # such short runs need not converge
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for section in chosen.only:
            SECTIONS[section](chosen.features, secrets.randbits(30))
