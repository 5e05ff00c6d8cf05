"""The speed of proofs, of the exact chain and of lists of problems, and the coverage of a precision."""

import bisect

import numpy as np
from common import arguments, heading, row, timed
from scipy import stats

import jaxspin as js
from jaxspin import engines, generators
from jaxspin._base.random import replica_keys
from jaxspin.annealing import precision

glass = generators.sherrington_kirkpatrick
COOLING = js.Schedule.geometric(2, 0.1)


def proofs() -> None:
    heading("Proofs on one thread", "problem", "spins", "CPU seconds")
    rng = np.random.default_rng(0)
    costs = rng.normal(size=(24, 24))
    problems = {
        "Sherrington-Kirkpatrick": [glass(size) for size in (24, 32, 36)],
        "QUBO over forty decades": [js.Qubo(costs * 10.0 ** rng.integers(-20, 20, costs.shape))],
        "QUBO with one penalty of 1e40": [js.Qubo(costs + np.diag([1e40], 23))],
        "bisection": [js.Bisection(generators.erdos_renyi(24))],
    }
    js.Bisection(generators.erdos_renyi(16)).prove()  # compiles
    for name, listed in problems.items():
        for problem in listed:
            row(name, problem.size, timed(problem.prove, 1)[1])


def chains() -> None:
    heading("The exact chain of a Sherrington-Kirkpatrick glass", "spins", "sweeps", "order", "CPU seconds")
    js.exact(glass(6), 2, schedule=COOLING)
    for size, sweeps, order in (
        (16, 1000, "sequential"),
        (16, 100, "random"),
        (20, 1000, "sequential"),
        (22, 100, "sequential"),
    ):
        row(size, sweeps, order, timed(js.exact, glass(size), sweeps, order=order, schedule=COOLING)[1])


def bare_loop(problem: js.Problem, replicas: int, sweeps: int) -> float:
    """The CPU seconds of the sweeps alone, in the loop that `anneal` would choose."""
    network = problem.network.at(1)
    loop = engines.loop_for("numba", engines.Dynamics.sequential(network, "glauber"), replicas)
    batch = loop.begin(None, replica_keys(0, 0, replicas))
    return timed(batch.advance, network.thresholds(COOLING.temperatures(sweeps)), 0)[1]


def lists() -> None:
    columns = "bare loops", "`anneal_many`", "ratio", "its `table`", "`anneal` on each"
    heading("1,000 problems of 32 spins, 256 replicas x 100 sweeps: CPU seconds", "problems", *columns)
    ensembles = {
        "Sherrington-Kirkpatrick": lambda seed: glass(32, seed),
        "the same, bimodal": lambda seed: glass(32, seed, couplings="bimodal"),
        "cuts of 3-regular graphs": lambda seed: js.MaxCut(generators.random_regular(32, seed=seed)),
        "partitions": lambda seed: generators.random_numbers(32, seed=seed),
    }
    for name, build in ensembles.items():
        js.anneal_many(map(build, range(20)), 256, 100, threads=1).to_pandas()  # compiles
        trials = []
        for _ in range(3):
            problems = list(map(build, range(1000)))
            many, together, _ = timed(js.anneal_many, problems, 256, 100, seed=0, threads=1)
            table = timed(many.to_pandas)[1]
            trials.append((sum(bare_loop(problem, 256, 100) for problem in problems), together, table))
        bare, together, table = np.min(trials, axis=0).tolist()
        apart = 5 * sum(timed(js.anneal, build(seed), 256, 100, threads=1)[1] for seed in range(200))
        row(name, bare, together, together / bare, table, apart)


def most_failures(replicas: int, wanted: float) -> int:
    """The largest count, on the side of few failures, whose interval is narrow enough."""
    counts = range(replicas // 2 + 1)
    too_many = bisect.bisect_left(
        counts, True, key=lambda count: precision.half_width(count, replicas) > wanted
    )
    return too_many - 1 if too_many in counts else replicas


def coverage() -> None:
    """Summed over every outcome of the first sample and of the run. A repeated run counts as a miss."""
    heading(
        "Runs to a precision",
        "precision",
        "least coverage",
        *(f"replicas at {p:.0%}" for p in (0, 0.01, 0.2, 0.5)),
    )
    rates = np.concatenate([[0, 0.01, 0.2, 0.5], np.geomspace(1e-4, 0.5, 60)])
    for wanted in 0.03, 0.01, 0.001:
        sample = precision.first_sample(wanted)
        counts = np.arange(sample + 1)
        sizes = np.array([precision.replicas_after(count, sample, wanted) for count in counts])
        covered = []
        for rate in rates:
            chances = stats.binom.pmf(counts, sample, rate)
            likely = sizes[chances > 1e-9]
            least = stats.binom.ppf(0.025, likely, rate)
            most = stats.binom.isf(0.025, likely, rate)
            most = np.minimum(most, [most_failures(size, wanted) for size in likely])
            covering = stats.binom.cdf(most, likely, rate) - stats.binom.cdf(least - 1, likely, rate)
            covered.append(chances[chances > 1e-9] @ covering.clip(0))
        typical = [f"{sample + sizes[round(rate * sample)]:,}" for rate in rates[:4]]
        row(wanted, f"{min(covered):.3%}", *typical)


SECTIONS = {"proofs": proofs, "chains": chains, "lists": lists, "coverage": coverage}

if __name__ == "__main__":
    for section in arguments(__doc__, SECTIONS).only:
        SECTIONS[section]()
