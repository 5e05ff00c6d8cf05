"""Other solvers for `constrained.py`. Each takes a problem, seconds and a target, and gives a state or None.

Each imports its library only when called, since OR-Tools and highspy cannot share a process.
"""

import time
from typing import NamedTuple

import numpy as np
from scipy import sparse

import jaxspin as js
from jaxspin.constrained.dynamics.presolve import NO_BOUND, Presolved

THREADS = 2


class Milp(NamedTuple):
    """Minimise costs @ x over integers, with low <= x <= high and lower <= matrix @ x <= upper."""

    costs: np.ndarray
    matrix: sparse.csr_array
    lower: np.ndarray
    upper: np.ndarray
    low: np.ndarray
    high: np.ndarray


def linearised(form: Presolved) -> Milp:
    """With a 0/1 variable for each product of two, and one for each soft clause."""
    size = len(form.low)
    rows = np.flatnonzero(form.needed)
    soft = np.flatnonzero(form.prices[rows])
    weights = form.nonlinear.coefficients
    ends = [sparse.eye_array(size, format="csr")[end] for end in form.nonlinear.factors.reshape(-1, 2).T]
    products = sparse.eye_array(len(weights), format="csr")
    up = np.flatnonzero(weights > 0)
    down = np.flatnonzero(weights < 0)
    blocks = [
        [form.linear[rows], None, sparse.eye_array(len(rows), format="csc")[:, soft]],
        [(ends[0] + ends[1])[up], -products[up], None],  # x + y - product <= 1
        *([-end[down], products[down], None] for end in ends),  # product - x <= 0
    ]
    added = len(weights) + len(soft)
    return Milp(
        np.concatenate([form.costs, weights, form.prices[rows][soft]]),
        sparse.block_array(blocks, format="csr"),
        np.append(form.lower[rows], np.full(len(up) + 2 * len(down), -NO_BOUND)),
        np.concatenate([form.upper[rows], np.ones(len(up), int), np.zeros(2 * len(down), int)]),
        np.append(form.low, np.zeros(added, int)),
        np.append(form.high, np.ones(added, int)),
    )


def _goal(form: Presolved, target: float) -> float:
    return (-target if form.program.maximize else target) - form.offset


def cp_sat(problem, seconds, target):
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = THREADS
    if isinstance(problem, js.Coloring):
        has = [[model.new_bool_var("") for _ in range(problem.colors)] for _ in range(problem.size)]
        for colors in has:
            model.add_exactly_one(colors)
        for one, other in zip(problem.edges.row, problem.edges.col, strict=True):
            for both in zip(has[one], has[other], strict=True):
                model.add_at_most_one(both)
        found = solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
        return np.argmax([list(map(solver.value, colors)) for colors in has], axis=1) if found else None

    form = Presolved(problem, {})
    milp = linearised(form)
    x = np.array([model.new_int_var(int(a), int(b), "") for a, b in zip(milp.low, milp.high, strict=True)])
    for row, span in enumerate(map(slice, milp.matrix.indptr, milp.matrix.indptr[1:])):
        coefficients = milp.matrix.data[span].astype(int).tolist()
        total = cp_model.LinearExpr.weighted_sum(list(x[milp.matrix.indices[span]]), coefficients)
        model.add_linear_constraint(total, int(milp.lower[row]), int(milp.upper[row]))
    model.minimize(cp_model.LinearExpr.weighted_sum(list(x), np.rint(milp.costs).astype(int).tolist()))

    class AtTarget(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self):
            if target is not None and self.objective_value <= _goal(form, target):
                self.stop_search()

    found = solver.solve(model, AtTarget()) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return form.completed(np.array(list(map(solver.value, x)))) if found else None


def highs(problem, seconds, target):
    import highspy

    form = Presolved(problem, {})
    milp = linearised(form)
    solver = highspy.Highs()
    options = {"output_flag": False, "time_limit": float(seconds), "threads": THREADS, "mip_rel_gap": 0.0}
    if target is not None:
        options["objective_target"] = _goal(form, target) + 0.5
    for name, value in options.items():
        solver.setOptionValue(name, value)
    size = len(milp.costs)
    columns = np.arange(size, dtype=np.int32)
    solver.addVars(size, milp.low, milp.high)
    solver.changeColsCost(size, columns, milp.costs)
    solver.changeColsIntegrality(size, columns, np.ones(size, np.uint8))
    lower = np.where(milp.lower == -NO_BOUND, -np.inf, milp.lower)
    upper = np.where(milp.upper == NO_BOUND, np.inf, milp.upper)
    matrix = milp.matrix
    solver.addRows(len(lower), lower, upper, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    solver.run()
    solution = solver.getSolution()
    return form.completed(np.rint(solution.col_value).astype(int)) if solution.value_valid else None


def tabu(problem, seconds, target):
    """dwave's tabu search, on the QUBO that `dimod.cqm_to_bqm` makes with its default penalty."""
    import dimod
    from dwave.samplers import TabuSampler

    form = Presolved(problem, {})
    objective = dimod.BQM(dict(enumerate(form.costs)), {}, 0, "BINARY")
    objective.add_quadratic_from(
        zip(*form.nonlinear.factors.reshape(-1, 2).T.tolist(), form.nonlinear.coefficients, strict=True)
    )
    cqm = dimod.CQM.from_bqm(objective)
    for row, lower, upper in zip(form.linear.toarray(), form.lower, form.upper, strict=True):
        sense, bound = (
            ("==", lower) if lower == upper else ("<=", upper) if upper < NO_BOUND else (">=", lower)
        )
        cqm.add_constraint_from_iterable([(int(k), row[k]) for k in np.flatnonzero(row)], sense, int(bound))
    samples = TabuSampler().sample(dimod.cqm_to_bqm(cqm)[0], num_reads=10, timeout=100 * seconds)
    states = [[sample[k] for k in range(problem.size)] for sample in samples.samples()]
    return problem.compare.leader(np.array(states))


def scipy_qap(problem, seconds, target):
    """FAQ from random starts, each polished by 2-opt where that is quick, until the time is up."""
    from scipy.optimize import quadratic_assignment

    rng = np.random.default_rng(1)
    ends = time.perf_counter() + seconds
    best = None
    while best is None or (time.perf_counter() < ends and best.fun > target):
        found = quadratic_assignment(problem.flow, problem.distance, options={"P0": "randomized", "rng": rng})
        if problem.size <= 30 and (best is None or found.fun < best.fun):
            guess = np.column_stack([np.arange(problem.size), found.col_ind])
            options = {"partial_guess": guess, "rng": rng}
            found = quadratic_assignment(problem.flow, problem.distance, "2opt", options)
        best = found if best is None or found.fun < best.fun else best
    return best.col_ind


def jaxspin(problem, seconds, target):
    return js.solve(problem, seconds, target=target, threads=THREADS).best_state
