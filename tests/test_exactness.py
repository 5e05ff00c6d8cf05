"""Optima, targets and failure rates against `Fraction`s, and dynamics under huge penalties."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import jaxspin as js
from jaxspin.model.quadratic import Quadratic
from jaxspin.model.softening import softened
from jaxspin.problems import differencing

SIZE = 5
STATES = truth.all_states(SIZE)
PAIRS = [(i, j) for i in range(SIZE) for j in range(i + 1, SIZE)]
# Whole floats over forty decades, some of them a last digit apart. Whole numbers compare exactly.
WHOLE = st.builds(
    lambda digit, decade, nudge: float(digit * 10**decade + nudge),
    st.integers(-3, 3),
    st.sampled_from([0, 0, 7, 16, 18, 18, 29, 40]),
    st.sampled_from([0, 0, 1, 128]),
)
REAL = st.builds(
    lambda seed, decade: np.sin(seed) * 10.0**decade, st.integers(1, 10**6), st.integers(-20, 20)
)


def built(kind, linear, pairs):
    """The problem, and for each state the exact terms whose sum is its cost."""
    matrix = np.zeros((SIZE, SIZE))
    matrix[tuple(np.transpose(PAIRS))] = pairs
    a, b = list(map(Fraction, linear)), list(map(Fraction, pairs))

    def terms(v, product):
        return [c * x for c, x in zip(a, v, strict=True)] + [
            c * product(v[i], v[j]) for c, (i, j) in zip(b, PAIRS, strict=True)
        ]

    rows = STATES.tolist()
    if kind == "qubo":
        return js.Qubo(matrix + np.diag(linear)), [terms([x > 0 for x in s], min) for s in rows]
    if kind == "ising":
        return js.Ising(linear, matrix, True), [[-t for t in terms(s, int.__mul__)] for s in rows]
    if kind == "cut":
        return js.MaxCut(matrix + matrix.T), [[-t for t in terms(s, int.__ne__)[SIZE:]] for s in rows]
    if kind == "partition":
        signed = [terms(s, min)[:SIZE] for s in rows]
        return js.Partition(linear), [[-t for t in row] if sum(row) < 0 else row for row in signed]
    factor = [float(x % 10**8 // 1) for x in pairs[:SIZE]]
    squares = [sum(Fraction(f) * x for f, x in zip(factor, s, strict=True)) ** 2 for s in rows]
    network = js.Network(bias=-np.array(linear), factors=factor, strengths=-2)
    return js.Problem(network), [[*terms(s, min)[:SIZE], m] for s, m in zip(rows, squares, strict=True)]


@pytest.mark.parametrize("kind", ["qubo", "ising", "cut", "partition", "low rank"])
@pytest.mark.parametrize("numbers", [WHOLE, REAL], ids=["whole", "real"])
@given(st.data())
def test_optimum_failure_rate_and_target_agree_with_fractions(kind, numbers, data):
    linear, pairs = (data.draw(st.lists(numbers, min_size=n, max_size=n)) for n in (SIZE, len(PAIRS)))
    problem, terms = built(kind, linear, pairs)
    costs, sense = list(map(sum, terms)), -1 if problem.maximize else 1
    least = min(costs)
    result = js.anneal(problem, sweeps=0, initial=STATES)
    assert result.values.tolist() == pytest.approx([float(sense * cost) for cost in costs], rel=2**-44, abs=0)
    assert costs[truth.state_numbers(result.best_state[None])[0]] == least
    assert costs[truth.state_numbers(problem.optimal_state[None])[0]] == least
    assert problem.optimum() == pytest.approx(float(sense * least), rel=2**-44, abs=0)

    # Only the terms in which a state differs from the optimum may excuse it, and only if they are not whole.
    optimal = terms[truth.state_numbers(result.optimal_state[None])[0]]
    errors = [sum(abs(t - u) for t, u in zip(row, optimal, strict=True)) / 2**51 for row in terms]
    errors = errors if numbers is REAL else [0] * len(costs)
    rate = result.failure_rate()
    assert rate.basis == "proven"
    assert sum(c > least + e for c, e in zip(costs, errors, strict=True)) <= rate.failures
    assert rate.failures <= sum(cost > least for cost in costs)

    chosen = data.draw(st.sampled_from(costs))
    target = int(sense * chosen) if numbers is WHOLE else float(sense * chosen)
    paid = [0 if numbers is WHOLE else (sum(map(abs, row)) + abs(chosen)) / 2**48 for row in terms]
    failures = result.failure_rate(target).failures
    assert sum(c > chosen + e for c, e in zip(costs, paid, strict=True)) <= failures
    assert failures <= sum(cost > target * sense for cost in costs)


@pytest.mark.parametrize("scale", [1e-30, 0.1, 1 / 3, 1e9 + 0.1])
def test_ties_of_decimals_stay_ties(scale):
    weights, bias = truth.random_network(8, 1)
    weights, states = weights * (1 + np.add.outer(range(8), range(8)) % 3), truth.all_states(8)
    whole, scaled = (
        js.anneal(js.Network(weights * s, 0 * bias), sweeps=0, initial=states) for s in (1, scale)
    )
    assert scaled.failure_rate().failures == whole.failure_rate().failures
    for value in np.unique(whole.values).tolist():
        assert scaled.failure_rate(value * scale).failures == whole.failure_rate(value).failures


def test_a_huge_penalty_hides_no_cost():
    qubo = js.Qubo({(0, 0): -1, (1, 1): -5, (0, 1): 1e18})
    result = js.anneal(qubo, rule="hopfield", seed=1)
    assert result.failure_rate().failures == (result.values != -5).sum() > 0
    assert js.anneal(qubo, seed=1).mean < -4.9


def test_an_integer_network_of_low_rank_has_integer_values():
    rng = np.random.default_rng(1)
    factor, bias = 10**7 + rng.integers(0, 9, 16), rng.integers(-9, 9, 16)
    states = truth.all_states(16)
    energies = (states @ factor) ** 2 - states @ bias
    result = js.anneal(js.Network(bias=bias, factors=factor, strengths=-2), seed=1)
    assert result.values.tolist() == energies[truth.state_numbers(result.states)].tolist()
    assert result.failure_rate().target == energies.min()
    assert result.failure_rate().failures == (result.values > energies.min()).sum()


def test_small_numbers_beside_huge_ones_are_partitioned_or_not_called_optimal():
    assert js.Partition([1e30, 1e30, 1, 2, 8]).optimum() == 5
    assert js.Partition([1e30, 1e30] + [3] * 41).optimum() is None
    assert js.Partition([1e18 + 128 * k for k in (0, 1, 2, 5, 9, 30)]).optimum() == 128 * 15
    assert js.solve(js.Partition([1e30, 1e30] + [3] * 41), 0.1).stopped == "time limit"


def test_the_square_roots_up_to_30_have_a_proven_split():
    roots = np.sqrt(np.arange(1, 31)) * np.where(np.arange(30) < 3, 1e-3, 1)
    left, right = (truth.all_states(15) @ half for half in np.split(roots, 2))
    partners = np.sort(right)[np.searchsorted(np.sort(right), -left).clip(max=len(right) - 1)]
    assert js.Partition(roots).optimum() == pytest.approx(np.abs(left + partners).min(), abs=1e-13)


@given(st.lists(st.integers(-30, 30), min_size=1, max_size=9))
def test_subset_sums_give_a_best_split(numbers):
    sides = differencing.split_by_subset_sums(np.array(numbers))
    assert abs(sides @ numbers) == abs(truth.all_states(len(numbers)) @ numbers).min()


def test_huge_vertex_weights_hide_no_imbalance():
    problem = js.Bisection(nx.path_graph(4), weights=[1e19, 1e19, 5, 5], slack=0)
    result = js.anneal(problem, sweeps=0, initial=[[1, -1, 1, 1], [1, -1, -1, 1]])
    assert result.valid.tolist() == [False, True]


def test_a_proven_optimum_that_no_replica_reached_is_given_apart():
    result = js.anneal(js.Partition({"a": 4, "b": 5, "c": 9}), 3, 0, initial=[1, 1, 1])
    assert (result.best, result.optimal_solution) in [(18, {"a": s, "b": s, "c": -s}) for s in (1, -1)]
    assert "0, which no replica reached" in result.report()
    assert result.to_dict()["optimal_solution"] == list(result.optimal_solution.values())
    assert js.anneal(js.MaxCut(nx.karate_club_graph()), 3, 3).optimal_solution is None


@pytest.mark.parametrize("form", ["binary", "spin", "cut"])
@given(
    st.lists(
        st.sampled_from([0, 0, 0, 1, -2, 3, 2**70, -(2**70), 3 * 2**70, 5**40]), min_size=15, max_size=15
    )
)
def test_softening_keeps_every_flip_that_could_happen(form, values):
    def changes(terms):
        a, b = (np.vectorize(Fraction, "O")(array) for array in (terms.linear, terms.pairs.toarray()))
        v = {"binary": STATES > 0, "spin": STATES, "cut": STATES < 0}[form].astype(int)
        products = v[:, :, None] != v[:, None] if form == "cut" else v[:, :, None] * v[:, None]
        energies = v @ a + (products.astype(int) * b).sum(axis=(1, 2))
        return (energies[np.arange(2**SIZE)[:, None] ^ 1 << np.arange(SIZE)] - energies[:, None]).clip(-9, 9)

    values = np.array(values, float)
    pairs = js.Ising(None, dict(zip(PAIRS, values[SIZE:], strict=True))).network.terms.pairs
    terms = Quadratic(values[:SIZE], pairs.astype(float), form)
    assert (changes(softened(terms, 9)) == changes(terms)).all()


def independent_set(penalty, size=120):
    rng = np.random.default_rng(1)
    return js.Qubo(np.triu(rng.random((size, size)) < 0.5, 1) * penalty - np.diag(rng.random(size)))


@pytest.mark.parametrize("penalty", [1e4, 1e11, 1e18, 1e60, 10 ** np.linspace(10, 30, 120)], ids=np.max)
def test_quality_does_not_depend_on_the_size_of_a_penalty(penalty):
    mild, huge = (js.anneal(independent_set(p), 1000, 300, seed=1).values for p in (100, penalty))
    assert huge.min() == mild.min()
    assert abs(huge.mean() - mild.mean()) < 0.03 * abs(mild.mean())


@pytest.mark.parametrize("settings", [{}, {"keep_best": True}, {"trace": "update"}, {"order": "random"}])
def test_a_schedule_runs_literally_across_the_scales_of_its_problem(backend, settings):
    """It heats up again, so each form of the network is used twice."""
    weights, bias = truth.random_network(5, 2, "real")
    linear, pairs = bias, np.triu(weights)
    pairs[0, 1], pairs[1, 2] = 1e18, 2e18
    bits, temperatures = truth.all_states(5) > 0, [1e18, 1, 1e18, 1e9, 1, 0.5]
    energies = np.array([x @ np.vectorize(Fraction, "O")(pairs + np.diag(linear)) @ x for x in bits])

    class Energies(np.ndarray):
        def __sub__(self, other):
            return (np.asarray(self) - np.asarray(other)).astype(float)

    chances = truth.propagate(
        energies.view(Energies), "glauber", np.repeat(temperatures, 5), range(5), "order" in settings
    )
    problem = js.Qubo(pairs + np.diag(linear))
    result = js.anneal(problem, 20_000, schedule=temperatures, seed=1, backend=backend, **settings)
    truth.assert_distributed_as(result.states, chances)
    if "trace" in settings:
        np.testing.assert_array_equal(result.trace.energy[:, -1], result.values)
    if "keep_best" in settings:
        assert (result.visited.values <= result.values).all()
        assert result.visited.values.mean() < result.values.mean()


def test_a_search_stops_only_at_its_target():
    problem = independent_set(1e10)
    best = js.anneal(problem, 1000, 300, seed=1).best
    assert js.solve(problem, 60, target=best).best == best
    assert js.solve(problem, 0.2, target=best - 1e-9).stopped == "time limit"


@pytest.mark.parametrize("time_limit", [0, 0.2])
@pytest.mark.parametrize("kind", [js.MaxCut, js.Bisection])
def test_a_stopped_anneal_beats_every_plain_descent(kind, time_limit):
    problem = kind(nx.gnm_random_graph(400, 2000, seed=1))
    stopped = js.anneal(
        problem, 64, 10**9, schedule=js.Schedule.constant(9), time_limit=time_limit, clamp={0: 1}
    )
    descents = js.anneal(problem, 64, rule="hopfield", seed=1)
    assert stopped.replicas == 0
    assert stopped.solution[0] == 1
    assert (stopped.best > descents.best) == problem.maximize


@pytest.mark.parametrize("huge", [1e14 + 0.5, 1e14 + 0.3, 3.1e15 + 0.5])
def test_huge_terms_that_cancel_excuse_no_missed_target(huge):
    problem = js.Qubo.of(np.array([-huge, -0.01]), sparse.csr_array((2, 2)), offset=huge)
    result = js.anneal(problem, 8, rule="hopfield", seed=1)
    assert [result.failure_rate(target).estimate for target in (-0.1, -0.011, -0.01)] == [1, 1, 0]


def test_distinct_states_are_in_order_though_an_offset_rounds_their_values_alike():
    problem = js.Qubo.of(np.array([-0.1, -0.5]), sparse.csr_array([[0, 10.0], [0, 0]]), offset=1e18)
    result = js.anneal(problem, 128, rule="hopfield", seed=1)
    assert [row.solution.tolist() for row in result.distinct()] == [[0, 1], [1, 0]]
