"""Constrained and higher-order models: values, feasibility, and what `anneal` and `solve` report."""

import itertools
import json
import math
import operator
from fractions import Fraction

import dimod
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import jaxspin as js
from jaxspin.constrained.dynamics import Style, dynamics_for
from jaxspin.dimod import ConstrainedSampler

HOLDS = {"<=": operator.le, "==": operator.eq, ">=": operator.ge}
DOMAINS = {
    "a": [0, 1],
    "b": [0, 1],
    "c": [0, 1],
    "d": [0, 1],
    "s": [-1, 1],
    "n": [-2, -1, 0, 1, 2, 3],
    "k": "xyz",
}
FACTORS = st.sampled_from([*"abcdsn", ("k", "x"), ("k", "z")])
NUMBERS = st.sampled_from([1, 1, -1, 2, -3, 5, 0.1, -0.3, 2.5])
SUMS = st.dictionaries(st.lists(FACTORS, min_size=1, max_size=3).map(tuple), NUMBERS, max_size=5)
COUNTS = st.sets(st.sampled_from("abcd"), min_size=1).map(lambda some: {(x,): 1 for x in sorted(some)})
LINEAR = st.dictionaries(FACTORS.map(lambda factor: (factor,)), NUMBERS, max_size=4)
ROWS = st.tuples(
    SUMS | COUNTS | LINEAR,
    st.sampled_from(list(HOLDS)),
    st.sampled_from([0, 1, 1, 2, 0.2, -1]),
    st.sampled_from([None, None, None, 2, 0.5]),
    st.booleans(),
)


def exact_sum(terms, state):
    values = state | {("k", option): int(state["k"] == option) for option in "xyz"}
    return sum(Fraction(str(c)) * int(np.prod([values[x] for x in product])) for product, c in terms.items())


def assert_totals_are_true(program):
    """After a hot run, what the loop has summed move by move agrees with a score from scratch."""
    dynamics = dynamics_for(program, {})
    replica = dynamics.start(
        np.array([1, 2], np.uint32), Style(rate=0.1, soft_rate=0.1, repair_share=1), None
    )
    for sweep in range(0, 40, 10):
        replica.advance(np.full(10, 5.0), sweep, np.zeros(10, np.int64))
        feasible = program.is_feasible(replica.state())
        assert feasible == (replica.tally["broken"][0] == 0)
        if feasible:
            assert replica.tally["energy"][0] == pytest.approx(
                dynamics.energy(program.value(replica.state())), abs=1e-9
            )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.lists(st.integers(-6, 6).filter(bool), min_size=1, max_size=3),
            st.sampled_from([None, 1, 2.5, 0]),
        )
    )
)
def test_any_clauses(weighted):
    problem = js.MaxSat([clause for clause, _ in weighted], [weight for _, weight in weighted], 6)
    values = []
    for state in itertools.product([0, 1], repeat=6):
        missed = [weight for clause, weight in weighted if all(state[abs(x) - 1] != (x > 0) for x in clause)]
        values += [] if None in missed else [sum(missed)]
    assert js.anneal(problem, 4, 100, seed=1, threads=1).best == min(values, default=None)
    assert_totals_are_true(problem)


def test_totals_with_powers_of_integers():
    model = js.Constrained({("x", "x", "y"): 0.1, ("x", "y", "z"): -0.2, ("z",) * 3: 0.1})
    model.integer("x", -3, 3).integer("y", -3, 3).integer("z", -3, 3)
    assert_totals_are_true(model.require({("x", "x"): 1, ("y", "z"): 1}, "<=", 9).program)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(SUMS, st.lists(ROWS, max_size=3), st.booleans())
def test_any_small_model_against_fractions(objective, rows, maximize):
    model = (
        js.Constrained(objective, maximize).binary(*"abcd").spin("s").integer("n", -2, 3).choice("k", "xyz")
    )
    for terms, sense, bound, weight, squared in rows:
        model.require(terms, sense, bound, weight=weight, squared=squared and weight is not None)

    def truth(state):
        value = exact_sum(objective, state)
        feasible = True
        for terms, sense, bound, weight, squared in rows:
            gap = exact_sum(terms, state) - Fraction(str(bound))
            if not HOLDS[sense](gap, 0):
                feasible &= weight is not None
                value += (-1) ** maximize * Fraction(weight or 0) * abs(gap) ** (1 + squared)
        return feasible, float(value)

    result = js.anneal(model, 6, 150, seed=1, threads=1)
    for state, valid, value in zip(result.states, result.valid, result.values, strict=True):
        assert (valid, pytest.approx(value)) == truth(result.problem.solution(state))
    assert_totals_are_true(model.program)
    proof = js.solve(model)
    assert proof.stopped == ("optimum" if proof.feasible else "proof that nothing is feasible")
    assert result.best == pytest.approx(proof.best)
    feasible, value = truth(proof.solution or proof.nearest_miss)
    assert proof.best == (pytest.approx(value) if feasible else None)


def test_enumeration_visits_every_state():
    model = js.Constrained({"a": 1}).spin("s").integer("n", -2, 3).choice("k", "xyz").program
    seen = {tuple(model.solution(state).values()) for part in model._every_state({}) for state in part}
    assert seen == set(itertools.product(*(DOMAINS[label] for label in "akns")))


@pytest.mark.parametrize(
    ("terms", "sense", "bound", "holds"),
    [
        ([0.1, 0.2], "==", 0.3, True),
        ([1 / 3] * 3, "==", 1, True),
        ([0.1, 0.2], "<=", 0.29999999999999, False),
        ([10**18, 1], "<=", 10**18, False),
        ([10**18 + 1, 0.5], ">=", 10**18 + 2, False),
        ([10**18 + 1, 0.5], ">=", 10**18 + 1, True),
        ([1e15, 1e-9], "<=", 1e15, False),
        ([1e30, 1e-30, -1e30], "==", 0, False),
        ([1e30, 1e-30, -1e30], "==", 1e-30, True),
        ([1e-200, 2e-200], "<=", 2.5e-200, False),
    ],
)
def test_feasibility_is_exact_on_any_scale(terms, sense, bound, holds):
    model = js.Constrained([1] * len(terms), maximize=True).require(dict(enumerate(terms)), sense, bound)
    assert model.is_feasible([1] * len(terms)) == holds
    assert (js.anneal(model, 4, 50, seed=1).best == len(terms)) == holds


def test_large_whole_values_stay_exact():
    model = js.Constrained({"a": 2**61, "b": 1, "c": 2}).require(["a"], "==", 1).require(["b", "c"], ">=", 1)
    result = js.anneal(model, 8, 50, seed=1)
    assert result.best == 2**61 + 1
    assert result.failure_rate(2**61).failures == 8


UNEQUAL = st.builds(
    lambda digit, power: float(f"{digit}e{power}"),
    st.sampled_from([-5, -1, 1, 3]),
    st.sampled_from([-12, -3, 0, 0, 9, 18]),
)
UNEQUAL_SUMS = st.dictionaries(st.lists(st.sampled_from("abs"), max_size=2).map(tuple), UNEQUAL, max_size=4)
UNEQUAL_ROWS = st.tuples(
    UNEQUAL_SUMS, st.sampled_from(list(HOLDS)), st.none() | UNEQUAL.map(abs), st.booleans()
)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(UNEQUAL_SUMS, st.lists(UNEQUAL_ROWS, max_size=2), st.booleans())
@example({("a",): -1e18, ("b",): -1, ("s",): 0.5}, [], False)
@example({(): 1e17, ("b",): -1, ("s",): 0.5}, [], False)
@example({("a",): -(10**18), ("b",): -1}, [({("s",): 10**10}, "<=", 1, True)], False)
@example({("a",): -10}, [({("a",): 3, ("b",): 2e18, ("s",): 0.005}, "<=", 3, False)], False)
@example({("a",): -10}, [({("a",): 0.5, ("b",): 1e18}, "<=", 3, False)], False)
def test_optima_and_failures_are_exact_on_unequal_scales(objective, rows, maximize):
    model = js.Constrained(objective, maximize).binary("a", "b").spin("s")
    sign = -1 if maximize else 1
    for terms, sense, weight, squared in rows:
        model.require(terms, sense, 0, weight=weight, squared=squared and weight is not None)

    def cost(state):
        state = dict(zip("abs", map(int, state), strict=True)) | {"k": "x"}
        total = sign * exact_sum(objective, state)
        for terms, sense, weight, squared in rows:
            if not HOLDS[sense](gap := exact_sum(terms, state), 0):
                if weight is None:
                    return math.inf
                total += Fraction(str(weight)) * abs(gap) ** (1 + squared)
        return total

    every = list(itertools.product([0, 1], [0, 1], [-1, 1]))
    least = min(map(cost, every))
    proof = js.solve(model, initial=every[0])
    assert proof.feasible == (least < math.inf)
    if not proof.feasible:
        return
    assert cost(proof.best_state) == least
    assert proof.best == pytest.approx(float(sign * least), rel=1e-9, abs=0)
    result = js.anneal(model, 8, 0, schedule=js.Schedule.constant(0), initial=every, seed=1, threads=1)
    costs = list(map(cost, result.states))
    assert result.failure_rate().failures == sum(each > least for each in costs)
    listed = [cost(each.solution.values()) for each in result.distinct()]
    assert listed == sorted(listed)
    if least in costs:
        assert result.failure_rate(proof.best).failures < 8


def test_targets_beside_a_large_term():
    model = js.Polynomial({"a": -1e18, "x": -1, "y": 0.5})
    states = np.array([[1, 1, 0], [1, 1, 1], [1, 0, 0], [1, 0, 1]])
    values = model.value(states)
    assert model.compare.misses(states, values, -(10**18) - 1).tolist() == [False, True, True, True]
    assert model.compare.misses(states, values, -1e18).tolist() == [False, False, False, True]
    large = js.Polynomial({"a": -1e18, "y": 0.5} | dict.fromkeys("bcdefghijklmnopqrstu", -1))
    assert js.solve(large, 0.02, target=-(10**18) - 21, threads=1).stopped == "time limit"


def test_rounded_coefficients_leave_ties_and_prices_alone():
    assert js.solve(js.Constrained({"x": -10}).require({"x": 1 / 3, "z": 1e15}, "==", 0, weight=3)).best == -9
    model = js.Polynomial({"a": 1 / 3, "b": 1 / 3, "c": 1 / 3, "d": 1, "e": 1e-3, (): 1e30 / 3})
    states = np.array([[1, 1, 1, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 1, 1]])
    values = model.value(states)
    assert model.compare.worse_than(states, values, states[0], values[0]).tolist() == [False, False, True]


@pytest.mark.parametrize("clamp", [{}, {1: 3}])
def test_an_assignment_beside_a_large_flow(clamp):
    flow, distance = np.random.default_rng(1).integers(1, 30, (2, 5, 5)) / 10
    flow[0, 0] = 1e18

    def cost(places):
        pairs = zip(flow.flat, distance[np.ix_(places, places)].flat, strict=True)
        return sum(Fraction(str(one)) * Fraction(str(other)) for one, other in pairs)

    allowed = [places for places in itertools.permutations(range(5)) if places[1] == 3 or not clamp]
    result = js.solve(js.Assignment(flow, distance), clamp=clamp)
    assert (cost(result.solution), result.stopped) == (min(map(cost, allowed)), "optimum")


def test_round_off_in_a_coefficient_is_tolerated_but_excuses_no_term():
    x, y = dimod.Binaries("xy")
    for one, other in [("1.1", "1"), ("19.99", "19.9"), *((f"7.{cents}", "7") for cents in range(11, 60))]:
        model = dimod.CQM()
        model.add_constraint(
            float(one) * x - float(other) * x + y == float(Fraction(one) - Fraction(other) + 1)
        )
        assert js.solve(model).solution == {"x": 1, "y": 1}
    assert not js.Constrained().require({"a": 1e14 / 3, "x": 1}, "<=", 1e14 / 3).is_feasible([1, 1])
    assert not js.Constrained().require({"a": 1 / 3}, "<=", 0.33333333333).is_feasible([1])


def test_whole_numbers_are_not_mistaken_for_coefficients():
    costs = {0: -1, 1: -1, 2: -1}
    assert js.solve(js.Constrained(costs).require(range(3), "<=", 1)).best == -1
    assert js.solve(js.Constrained(costs).require([2, 0, 1], "<=", 1)).best == -2
    for labels in [0, 2], (0, 2), np.array([0, 2]), iter([0, 2]):
        with pytest.raises(ValueError, match=r"a set, \{0, 2\}.*a dict, \{0: 0, 1: 2\}"):
            js.solve(js.Constrained(costs).require(labels, "<=", 1))


def test_the_few_states_that_a_clamp_leaves_are_all_tried():
    model = js.Constrained(dict.fromkeys(range(40), 1), maximize=True)
    result = js.solve(model, clamp=dict.fromkeys(range(2, 40), 0))
    assert (result.best, result.stopped, result.method) == (2, "optimum", "trying every state")


def test_many_problems_name_an_infeasible_one():
    report = js.anneal_many([js.Constrained().require(["a"], ">=", 2)], 4, 10, seed=1).report()
    assert "nothing feasible" in report
    assert "nan" not in report


def planted(seed, size=40):
    """A model with too many states to try, and the value of its optimum by dynamic programming."""
    rng = np.random.default_rng(seed)
    profits, sizes = rng.integers(1, 50, (2, size))
    best = np.zeros(size * 10 + 1, int)
    for profit, room in zip(profits, sizes, strict=True):
        best[room:] = np.maximum(best[room:], best[:-room] + profit)
    return js.Constrained(profits, maximize=True).require(sizes, "<=", size * 10, "room"), int(best[-1])


def test_solve_reaches_a_knapsacks_optimum_and_stops_there():
    model, optimum = planted(1)
    result = js.solve(model, 20, target=optimum, seed=1)
    assert (result.best, result.stopped) == (optimum, "target")
    assert model.is_feasible(result.solution)


def test_solve_keeps_its_time_limit_and_reports_a_round():
    model, optimum = planted(2)
    result = js.solve(model, 0.3, seed=1, threads=1)
    assert result.stopped == "time limit"
    assert result.best <= optimum
    assert result.failure_rate().basis == "best-found"
    assert js.solve(model, 0).best_state.shape == (40,)


def test_solve_starts_from_initial_and_holds_a_clamp():
    model, optimum = planted(3)
    start = js.solve(model, 20, target=optimum).solution
    assert js.solve(model, 0, initial=start).best == optimum
    held = {0: 1 - start[0], 7: 1 - start[7]}
    assert js.solve(model, 0.05, initial=start, clamp=held).solution.items() >= held.items()


def test_a_seed_fixes_the_result_whatever_the_threads_and_count():
    model, _ = planted(4)
    one = js.anneal(model, 12, 3, seed=5, threads=1)
    assert (js.anneal(model, 20, 3, seed=5, threads=3).states[:12] == one.states).all()
    assert (js.anneal(one.problem, **one.settings).states == one.states).all()
    assert len(one.distinct()) > 1


def test_an_infeasible_model_has_no_best_and_names_what_is_broken():
    model = (
        js.Constrained([1] * 30).require([1] * 30, ">=", 20, "many").require([2] * 29 + [3], "<=", 10, "few")
    )
    result = js.anneal(model, 10, 50, seed=1)
    assert (result.best, result.solution, result.feasible_share.estimate) == (None, None, 0)
    assert result.failure_rate().failures == result.failure_rate(100).failures == 10
    assert model.broken(result.nearest_miss)
    assert set(result.broken) <= {"many", "few"}
    assert "nothing feasible was found" in result.report()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["solution"] is None
    assert "no state is feasible" in js.solve(js.Constrained().require(["a"], ">=", 2)).report()


def test_infeasible_replicas_count_as_failures():
    model = js.Constrained([-1] * 4, penalty=1).require([1, 2, 3, 4], "<=", 5)
    result = js.anneal(model, 100, schedule=[5, 5], seed=1)
    over = result.states @ [1, 2, 3, 4] > 5
    assert 0 < over.sum() == result.broken["constraint 1"] == result.failure_rate(0).failures
    assert result.best == -2


@pytest.mark.parametrize(
    "problem",
    [
        js.Constrained({("k", "b"): 0.5, "n": -1, (1, 2): 2})
        .choice("k", "ab")
        .integer("n", 0, 300)
        .require({"n": 1}, "<=", 9, (3,)),
        js.Polynomial({("a", "b", "c"): -1, "a": 2}, "spin", maximize=True),
        js.MaxSat([[1, -2], [2], [-1], []], [None, 2, 3, 1]),
        js.Assignment([[0, 1, 2]] * 3, [[1, 0, 5], [2, 2, 0], [0, 4, 1]]),
        js.Coloring({("a", "b"): 1, ("b", "c"): 1, ("a", "c"): 1}, 2),
        js.Constrained().require(["a"], ">=", 2),
        js.Constrained(),
    ],
    ids=lambda problem: type(problem).__name__,
)
def test_results_save_load_and_convert(problem, tmp_path):
    for result in js.anneal(problem, 5, 20, keep_best=True, seed=1), js.solve(problem):
        result.save(tmp_path / "run.npz")
        loaded = js.load(tmp_path / "run.npz")
        assert loaded.report() == result.report()
        assert json.dumps(loaded.to_dict(), allow_nan=False) == json.dumps(result.to_dict())
        assert len(loaded.to_pandas()) == len(loaded.to_sampleset()) == result.replicas + bool(result.method)


def test_bounds_of_integers_follow_from_the_constraints():
    packing = js.Constrained({"x": 3, "y": 2}, maximize=True).integer("x").integer("y")
    assert js.solve(packing.require({"x": 7, "y": 5}, "<=", 24)).solution == {"x": 2, "y": 2}
    covering = js.Constrained({"x": 3, "y": 2}).integer("x").integer("y")
    assert js.solve(covering.require({"x": 7, "y": 4}, ">=", 25)).solution == {"x": 3, "y": 1}
    with pytest.raises(ValueError, match="'x' has no upper bound"):
        js.solve(js.Constrained({"x": -1}).integer("x").require({"x": 1}, ">=", 2))


def test_slack_variables_are_solved_for():
    sizes = np.random.default_rng(1).integers(100, 1000, 30)
    model = js.Constrained({"slack": 1}).integer("slack")
    model.require(dict(enumerate(sizes)) | {"slack": 1}, "==", int(sizes[::2].sum()))
    result = js.solve(model, 20, seed=1)
    assert (result.best, result.stopped) == (0, "optimum")
    assert "integer" not in result.loop


def test_fewer_rows_than_columns_still_move_as_a_permutation():
    from scipy.optimize import linear_sum_assignment

    costs = np.random.default_rng(1).integers(0, 100, (5, 7))
    model = js.Constrained(dict(np.ndenumerate(costs)))
    for row in range(5):
        model.require([(row, column) for column in range(7)], "==", 1)
    for column in range(7):
        model.require([(row, column) for row in range(5)], "<=", 1)
    result = js.anneal(model, 10, 200, seed=1)
    assert result.loop == "swaps of rows in 1 permutation"
    assert result.valid.all()
    assert result.best == costs[linear_sum_assignment(costs)].sum()


def test_queens_move_as_a_permutation_and_repair_their_diagonals():
    cells = list(np.ndindex(12, 12))
    model = js.Constrained()
    for line, sense in [((1, 0), "=="), ((0, 1), "=="), ((1, 1), "<="), ((1, -1), "<=")]:
        for place in set(np.dot(cells, line).tolist()):
            model.require([cell for cell in cells if np.dot(cell, line) == place], sense, 1)
    result = js.solve(model, 20, seed=1)
    rows, columns = np.transpose([cell for cell in cells if result.solution[cell]])
    assert result.loop.startswith("swaps of rows in 1 permutation")
    assert [len(set(line)) for line in (rows, columns, rows + columns, rows - columns)] == [12] * 4


def test_a_brief_anneal_ends_feasible_among_many_constraints():
    rng = np.random.default_rng(1)
    model = js.Constrained(rng.integers(1, 100, 3000), maximize=True)
    for items, sizes in zip(
        rng.integers(0, 3000, (2500, 10)).tolist(), rng.integers(1, 9, (2500, 10)).tolist(), strict=True
    ):
        model.require(dict(zip(items, sizes, strict=True)), "<=", 20)
    assert js.anneal(model, 2, 3, rule="hopfield", seed=1).valid.all()


def test_small_differences_between_large_costs_are_annealed():
    costs = np.random.default_rng(1).permutation(200)
    result = js.anneal(js.Constrained(10**9 + costs).require([1] * 200, "==", 20), 4, 300, seed=1)
    assert (result.values == 20 * 10**9 + sum(range(20))).all()


def test_a_sudoku():
    given = "530070000600195000098000060800060003400803001700020006060000280000419005000080079"
    model = js.Constrained()
    for cell in np.ndindex(9, 9):
        model.choice(cell, range(1, 10))
    for a, digit in itertools.product(range(9), range(1, 10)):
        model.require([((a, k), digit) for k in range(9)], "==", 1)
        model.require([((k, a), digit) for k in range(9)], "==", 1)
        model.require([((a // 3 * 3 + k // 3, a % 3 * 3 + k % 3), digit) for k in range(9)], "==", 1)
    clamp = {divmod(place, 9): int(digit) for place, digit in enumerate(given) if digit != "0"}
    solution = js.solve(model, 20, clamp=clamp, target=0, seed=1).solution
    assert [solution[0, column] for column in range(9)] == [5, 3, 4, 6, 7, 8, 9, 1, 2]


def test_planted_clauses_colours_and_places_are_found():
    rng = np.random.default_rng(1)
    clauses = (rng.random((300, 60)).argsort(axis=1)[:, :3] + 1) * rng.choice([-1, 1], (300, 3))
    clauses = clauses[(clauses > 0).any(axis=1)].tolist()
    solution = js.solve(js.MaxSat(clauses), 20).solution
    assert all(any(solution[abs(literal)] == (literal > 0) for literal in clause) for clause in clauses)

    edges = np.triu(rng.random((60, 60)) < 0.5) & (np.arange(60)[:, None] % 4 != np.arange(60) % 4)
    colors = js.solve(js.Coloring(edges, 4), 20).solution
    assert not (edges & (colors[:, None] == colors)).any()

    flow = rng.integers(0, 9, (12, 12))
    order = rng.permutation(12)
    result = js.solve(js.Assignment(flow, -flow[np.ix_(order, order)]), 20)
    assert (result.best, result.stopped) == (-(flow**2).sum(), "optimum")


def test_tuples_are_labels_unless_their_parts_are_variables():
    assert js.Constrained({("ann", 1): 2}).require([("ann", 1), ("bo", 1)], "==", 1).labels == (
        ("ann", 1),
        ("bo", 1),
    )
    assert js.Constrained({("a", "b"): 2}).require(iter("ab"), "==", 1).labels == ("a", "b")
    with pytest.raises(ValueError, match="one variable or a product"):
        js.solve(js.Constrained({("a", "b"): 2, "a": 1}))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: js.solve(js.MaxSat([[1]]), backend="jax"), "backend='numba'"),
        (lambda: js.anneal(js.MaxSat([[1]]), backend="jax"), "backend='numba'"),
        (lambda: js.anneal(js.MaxSat([[1]]), clamp={2: 1}), "not one of the 1 variables"),
        (lambda: js.anneal(js.MaxSat([[1]]), initial=[2]), "from 0 to 1"),
        (lambda: js.MaxSat([[1, 0]]), "other than 0"),
        (lambda: js.MaxSat([[1]], [-1]), "above 0"),
        (lambda: js.Constrained().require({"a": 1}, "<", 1), "sense"),
        (lambda: js.solve(js.Constrained({"a": np.nan})), "finite"),
        (lambda: js.solve(js.Constrained({"k": 1}).choice("k", 3)), "is a choice"),
        (lambda: js.Assignment(np.eye(2), np.eye(3)), "2 facilities"),
        (lambda: js.solve(dimod.CQM.from_quadratic_model(dimod.Real("heat"))), "'heat' is continuous"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_cqm_agrees_with_dimods_exact_solver():
    x, y, z = dimod.Binaries("xyz")
    n = dimod.Integer("n", lower_bound=-3, upper_bound=4)
    s = dimod.Spin("s")
    cqm = dimod.CQM()
    cqm.set_objective(n * n - 3 * n * x + 2 * s * y - z + 0.5)
    cqm.add_discrete(x + y + z, label="one")
    cqm.add_constraint(n * s + x >= 2, label="product")
    cqm.add_constraint(n + y <= 0, label="soft", weight=0.75)
    cqm.add_constraint(x + z + s == 0, label="squared", weight=0.5, penalty="quadratic")
    truth = dimod.ExactCQMSolver().sample_cqm(cqm)
    model = js.solve(cqm).problem
    for row in truth.data():
        assert (model.value(row.sample), model.is_feasible(row.sample)) == (row.energy, row.is_feasible)
    best = truth.filter(lambda row: row.is_feasible).first.energy
    for keywords in {"time_limit": 5}, {"num_reads": 10, "num_sweeps": 100, "seed": 1}:
        samples = ConstrainedSampler().sample_cqm(cqm, **keywords)
        assert samples.filter(lambda row: row.is_feasible).first.energy == best
    assert samples.record.is_satisfied.shape == (10, 4)


def test_a_dqm_and_a_polynomial_agree_with_dimods_exact_solvers():
    rng = np.random.default_rng(1)
    dqm = dimod.DQM()
    for label, cases in zip("bac", (3, 1, 4), strict=True):
        dqm.add_variable(cases, label)
        dqm.set_linear(label, rng.normal(size=cases))
    dqm.set_quadratic("b", "c", rng.normal(size=(3, 4)))
    dqm.offset = 2
    samples = ConstrainedSampler().sample_dqm(dqm, num_reads=5, num_sweeps=50, seed=1)
    assert samples.record.energy == pytest.approx(dqm.energies(samples))
    assert samples.first.sample == dimod.ExactDQMSolver().sample_dqm(dqm).first.sample

    for vartype in "SPIN", "BINARY":
        terms = {
            tuple(rng.permutation(7)[:degree].tolist()): rng.normal() for degree in [0, 1, 2, 3, 4, 5] * 3
        }
        polynomial = dimod.BinaryPolynomial(terms, vartype)
        samples = ConstrainedSampler().sample_poly(polynomial, num_reads=20, num_sweeps=100, seed=1)
        assert samples.vartype.name == vartype
        assert samples.record.energy == pytest.approx(polynomial.energies(samples))
        assert samples.first.energy == pytest.approx(
            dimod.ExactPolySolver().sample_poly(polynomial).first.energy
        )


def test_the_views_of_a_result_score_its_replicas_only_once(monkeypatch):
    model = js.Polynomial({(k, k + 1, k + 2): (k + 1) ** 0.5 for k in range(30)}, "spin")
    scored = []
    score = model.score
    monkeypatch.setattr(model, "score", lambda states: scored.append(len(states)) or score(states))
    first, second = (js.anneal(model, 20, 2, seed=seed) for seed in (1, 2))
    second.report(), second.to_dict(), second.to_pandas()
    assert scored.count(20) == 2
    for result in first, second:
        assert (model.compare.scores(result.states).values == score(result.states).values).all()
