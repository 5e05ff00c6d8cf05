"""Constrained and higher-order problems beside CP-SAT, HiGHS, SciPy, dwave's tabu search and OpenJij.

Every solver gets the same seconds of wall time, and stops at the best known value where there is one. A cell
shows the CPU seconds that it then took, or else how far short it ended. All answers are scored by jaxspin.
"""

import csv
import itertools
import math
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import constrained_instances as instances
import constrained_peers as peers
import numpy as np
from common import arguments, heading, row, timed

import jaxspin as js
from jaxspin.constrained import as_model
from jaxspin.constrained.dynamics import dynamics_for

NAMES = {
    peers.jaxspin: "jaxspin",
    peers.cp_sat: "CP-SAT",
    peers.highs: "HiGHS",
    peers.tabu: "tabu",
    peers.scipy_qap: "SciPy",
}


@cache
def process(solver):
    """A process for each solver, which has loaded its library and compiled its loops."""
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    square = np.arange(144).reshape(12, 12) % 7
    small = {
        "assignment": js.Assignment(square, square.T),
        "colouring": js.Coloring(square, 3),
        "clauses": js.MaxSat(instances.random_clauses(1, 30, 60)),
        "knapsack": instances.knapsack(1, 30, 1).program,
    }
    kinds = small if solver is peers.jaxspin else ["assignment" if solver is peers.scipy_qap else "knapsack"]
    for kind in kinds:
        pool.submit(solver, small[kind], 1, 0).result()
    return pool


def attempt(solver, problem, seconds, target):
    """The value of the solver's answer, or None if that is not feasible, and its CPU seconds."""
    state, cpu, _ = process(solver).submit(timed, solver, problem, seconds, target).result()
    return (problem.value(state).item() if state is not None and problem.is_feasible(state) else None), cpu


def cell(problem, value, cpu, best):
    if value is None:
        return "none found"
    shortfall = best - value if problem.maximize else value - best
    if shortfall <= 0:
        return f"{cpu:.2g} s" if cpu < 10 else f"{cpu:.0f} s"
    return f"{float(f'{100 * shortfall / abs(best):.2g}'):g}% off" if best else f"{shortfall} off"


def table(title, cases, seconds, solvers):
    heading(f"{title}, {seconds} s", "Instance", "Best known", *map(NAMES.get, solvers))
    for name, problem, best in cases:
        problem = as_model(problem)
        cells = [cell(problem, *attempt(solver, problem, seconds, best), best) for solver in solvers]
        row(name, f"{best:,}", *cells)


def listed(data, *folders):
    """The name, path and best known value of each file that `index.csv` lists in these folders."""
    with (data / "index.csv").open() as file:
        for entry in csv.DictReader(file):
            path = data / entry["path"]
            if path.parent.name in folders and entry["format"] != "qs":
                name = path.name.removesuffix(".xz").rpartition(".")[0].removeprefix("QPLIB_")
                yield name, path, int(entry["best_known"])


def qplib(data):
    cases = ((name, js.read_problem(path), best) for name, path, best in listed(data, "qplib"))
    table("QPLIB", cases, 10, [peers.jaxspin, peers.cp_sat])


def qaplib(data):
    cases = ((name, js.read_assignment(path), best) for name, path, best in listed(data, "qaplib"))
    table("QAPLIB", cases, 10, [peers.jaxspin, peers.scipy_qap])


def coloring(data):
    files = listed(data, "coloring")
    cases = ((f"{name}, {k} colours", js.Coloring(js.read_graph(path), k), 0) for name, path, k in files)
    table("Colouring", cases, 10, [peers.jaxspin, peers.cp_sat])


def small(data):
    cases = [(name, js.read_problem(path), best) for name, path, best in listed(data, "sat", "qoblib")]
    cases += [(name, instances.read_knapsack(path), best) for name, path, best in listed(data, "knapsack")]
    table("SAT, QOBLIB and quadratic knapsacks", cases, 1, [peers.jaxspin, peers.cp_sat, peers.highs])


def everyday(_):
    """The best known is HiGHS's within a minute, or for the assets that of any solver."""
    models = {
        "roster, 12 x 14 x 3": instances.roster(10),
        "assignment, 5 x 30": instances.generalised_assignment(10, opposed=False),
        "the same, cheap agents slow": instances.generalised_assignment(10),
        "50 items, 5 limits": instances.knapsack(10),
    }
    cases = [
        (name, model, attempt(peers.highs, model.program, 60, None)[0]) for name, model in models.items()
    ]
    assets = instances.portfolio(10).program
    values = [attempt(solver, assets, 2, None)[0] for solver in (peers.jaxspin, peers.cp_sat, peers.tabu)]
    cases.append(("15 of 100 assets", assets, min(value for value in values if value is not None)))
    table("Everyday models", cases, 2, [peers.jaxspin, peers.cp_sat, peers.highs, peers.tabu])


def as_polynomial(clauses):
    """The number of unsatisfied clauses, multiplied out."""
    terms = Counter()
    for clause in clauses:
        factors = [[((), 1), ((x,), -1)] if x > 0 else [((-x,), 1)] for x in clause]
        for parts in itertools.product(*factors):
            terms[tuple(sorted(x for part, _ in parts for x in part))] += math.prod(sign for _, sign in parts)
    return terms


def three_sat(_):
    """CPU time to 99% certainty, with 1,000 sweeps a read."""
    import openjij

    heading(
        "Random 3-SAT, 200 variables, 840 clauses", "Seed", "jaxspin", "As a polynomial", "OpenJij", "Ratio"
    )
    for seed in range(5):
        clauses = instances.random_clauses(seed)
        terms = as_polynomial(clauses)
        times = []
        for problem in js.MaxSat(clauses), js.Polynomial(terms):
            js.anneal(problem, 1, 1)
            result, cpu, _ = timed(js.anneal, problem, 200, seed=1, threads=1)
            times.append(result.failure_rate(0).time_to_solution(cpu / 200).estimate)
        samples, cpu, _ = timed(openjij.SASampler().sample_hubo, dict(terms), "BINARY", num_reads=40)
        rate = js.FailureRate.of(samples.record.energy > 0.5, 0, "given")
        times.append(rate.time_to_solution(cpu / 40).estimate)
        cells = [f"{1000 * seconds:,.1f} ms" if seconds < math.inf else "no success" for seconds in times]
        row(seed, *cells, times[2] / times[0] if times[2] < math.inf else "")


def size(_):
    """CPU time from Python's lists and dicts to a model that is ready to run."""
    rng = np.random.default_rng(1)
    count = 100_000
    rows = [dict.fromkeys(items, 3) for items in rng.integers(0, count, (90_000, 10)).tolist()]
    clauses = (rng.integers(1, count + 1, (333_333, 3)) * rng.choice([-1, 1], (333_333, 3))).tolist()
    cubes = dict(
        zip(
            map(tuple, rng.integers(0, count, (10**6, 3)).tolist()),
            rng.normal(size=10**6).tolist(),
            strict=True,
        )
    )

    def linear():
        model = js.Constrained(rng.integers(1, 100, count), maximize=True)
        for terms in rows:
            model.require(terms, "<=", 10)
        return model

    heading("100,000 variables and a million terms", "Terms", "Set-up")
    builders = {
        "linear constraints": linear,
        "clauses": lambda: js.MaxSat(clauses),
        "cubic products": lambda: js.Polynomial(cubes, "spin"),
    }
    for name, build in builders.items():
        _, cpu, _ = timed(lambda build=build: dynamics_for(as_model(build()), {}))
        row(name, f"{cpu:.1f} s")


SECTIONS = {f.__name__: f for f in (qplib, qaplib, coloring, small, everyday, three_sat, size)}

if __name__ == "__main__":
    options = arguments(__doc__, SECTIONS)
    for name in options.only:
        SECTIONS[name](options.data)
