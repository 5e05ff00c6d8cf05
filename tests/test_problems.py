"""Problems: their inputs, exact values, networks and proven optima."""

import itertools
import math
from fractions import Fraction

import dimod
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

import jaxspin as js

WHOLE, REAL = st.integers(-50, 50), st.floats(-50, 50).map(lambda x: round(x, 9))
MATRICES = st.integers(1, 6).flatmap(
    lambda n: arrays(int, (n, n), elements=WHOLE) | arrays(float, (n, n), elements=REAL)
)


def assert_matches(problem, values, energies):
    """Check the values, the energy, its (W, b, c) form and the optimum against values found by formula."""
    states, network = truth.all_states(problem.size), problem.network
    np.testing.assert_allclose(problem.value(states), values, atol=1e-9)
    np.testing.assert_allclose(network.energy(states), energies, atol=1e-8)
    np.testing.assert_allclose(
        truth.energies(network.weights, network.bias, states) + network.offset, energies, atol=1e-8
    )
    assert not network.weights.diagonal().any()
    if isinstance(problem, js.Bisection):
        values = values[abs(states.sum(axis=1)) <= 1]
    assert problem.optimum() == pytest.approx(values.max() if problem.maximize else values.min(), abs=1e-9)


@given(MATRICES, st.booleans())
def test_qubo(matrix, maximize):
    bits = truth.all_states(len(matrix)) > 0
    values = np.array([x @ matrix @ x for x in bits])
    assert_matches(js.Qubo(matrix, maximize), values, -values if maximize else values)


@given(MATRICES)
def test_ising(matrix):
    values = np.array([matrix[0] @ s + s @ matrix @ s for s in truth.all_states(len(matrix))])
    assert_matches(js.Ising(matrix[0], matrix), values, values)


@given(MATRICES)
def test_cuts(matrix):
    graph, states = matrix + matrix.T, truth.all_states(len(matrix))
    cuts = np.array([graph[s > 0][:, s < 0].sum() for s in states])
    assert_matches(js.MaxCut(graph), cuts, np.array([s @ np.triu(graph, 1) @ s for s in states]))
    assert_matches(js.Bisection(graph, 0.75), cuts, cuts + 0.75 * states.sum(axis=1) ** 2)


@given(MATRICES)
def test_network_with_diagonal_and_factors(matrix):
    weights, factors = matrix + matrix.T, matrix[:, :2]
    energies = truth.energies(
        weights + factors @ factors.T / 4, np.full(len(matrix), 2), truth.all_states(len(matrix))
    )
    assert_matches(js.Problem(js.Network(weights, 2, factors=factors, strengths=0.25)), energies, energies)


@given(st.lists(WHOLE, min_size=1, max_size=9) | st.lists(REAL, min_size=1, max_size=9))
def test_partition(numbers):
    differences = abs(truth.all_states(len(numbers)) @ numbers)
    assert_matches(js.Partition(numbers), differences, differences**2)


@given(st.lists(st.integers(0, 2**59), min_size=1, max_size=8))
def test_large_partitions_stay_exact(numbers):
    least = min(
        abs(sum(k * s for k, s in zip(numbers, signs, strict=True)))
        for signs in itertools.product([1, -1], repeat=len(numbers))
    )
    result = js.anneal(js.Partition(numbers), 2000, 30, seed=1)
    assert result.failure_rate().target == least
    assert result.values.tolist() == [
        abs(sum(map(int.__mul__, numbers, row))) for row in result.states.tolist()
    ]
    assert result.best == least


def test_subset_sums_prove_an_optimum_that_karmarkar_karp_misses():
    problem = js.Partition([1000] * 41 + [7, 5])
    assert problem.optimum() == 988
    assert js.Partition([4, 5, 6, 7, 8]).karmarkar_karp == 2
    assert js.Partition([4, 5, 6, 7, 8]).optimum() == 0
    assert js.Partition(np.random.default_rng(0).integers(1, 2**50, 60)).optimum() is None


def test_decimals_are_exact():
    assert js.Partition([0.1, 0.2, 0.3]).value([1, 1, -1]) == 0
    network = js.Network({(0, 1): 0.1, (0, 2): 0.2, (0, 3): -0.3})
    for spin in -1, 1:  # the field on spin 0 is zero, so it stays
        result = js.anneal(network, 1, rule="hopfield", initial=[spin, 1, 1, 1], clamp=[1, 2, 3])
        assert result.solution[0] == spin


@given(st.lists(st.floats(-1e200, 1e200), min_size=1, max_size=8))
def test_real_values_lose_no_small_term(diagonal):
    states = truth.all_states(len(diagonal)) > 0
    values = js.Qubo(np.diag(np.abs(diagonal))).value(states)
    exact = [float(sum(Fraction(abs(q)) for q, x in zip(diagonal, row, strict=True) if x)) for row in states]
    np.testing.assert_allclose(values, exact, rtol=1e-14)


def test_every_form_of_a_graph_is_the_same_problem():
    graph = nx.karate_club_graph()
    matrix = nx.to_numpy_array(graph)
    once = {(b, a): weight for a, b, weight in graph.edges(data="weight")}
    twice = once | {(b, a): weight for (a, b), weight in once.items()}
    forms = [
        graph,
        graph.to_directed(),
        matrix,
        matrix.tolist(),
        sparse.coo_matrix(matrix),
        sparse.csc_array(matrix),
        once,
        twice,
    ]
    assert len({js.MaxCut(form).fingerprint for form in forms}) == 1
    assert (
        js.MaxCut(2 * matrix).fingerprint != js.MaxCut(matrix).fingerprint != js.Bisection(matrix).fingerprint
    )


def test_parallel_edges_add():
    assert js.MaxCut(nx.MultiGraph([(0, 1), (1, 0), (1, 1)])).optimum() == 2


@given(st.randoms())
def test_insertion_order_never_changes_the_result(random):
    labels = [0, "a", (1, "b"), (1, 2), 2.5, None, frozenset({1, "c"}), -3]
    terms = [(pair, math.sin(k)) for k, pair in enumerate(itertools.product(labels, repeat=2))]
    first, second = (
        js.anneal(js.Qubo(dict(items)), 8, 3, seed=1) for items in (terms, random.sample(terms, len(terms)))
    )
    np.testing.assert_array_equal(first.states, second.states)
    assert first.solution == second.solution
    assert first.best == pytest.approx(sum(q * first.solution[a] * first.solution[b] for (a, b), q in terms))


def test_fields_and_couplings_may_come_in_different_forms():
    assert (
        js.Ising([1, 0, -2], {(0, 1): 1}).optimum()
        == js.Ising({0: 1, 2: -2}, np.diag([1, 0], 1)).optimum()
        == -4
    )
    assert js.anneal(js.Partition({"x": 3, "y": 1, "z": 2}), 8).solution.keys() == {"x", "y", "z"}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: js.Partition([1, math.nan]), "finite"),
        (lambda: js.Partition([2**62, 1]), r"2\*\*62"),
        (lambda: js.Partition([2**63, 1]), r"2\*\*62"),
        (lambda: js.Partition([2**70]), r"2\*\*62"),
        (lambda: js.Partition(np.array([2**63], np.uint64)), r"2\*\*62"),
        (lambda: js.Partition(["1", "2"]), "text"),
        (lambda: js.Partition([[1, 2], [3, 4]]), "shape"),
        (lambda: js.Partition(7), "sequence"),
        (lambda: js.Qubo({(0, 1): math.inf}), "finite"),
        (lambda: js.Qubo({0: 1}), "pair"),
        (lambda: js.Qubo([[1, 2, 3]]), "square"),
        (lambda: js.Qubo([[1, 2], [3]]), "unequal"),
        (lambda: js.Qubo([[1j]]), "real"),
        (lambda: js.Qubo(np.full((2, 2), 2**61)), r"2\*\*62"),
        (lambda: js.Qubo([[0, 2**62], [2**62, 0]]), r"2\*\*62"),
        (lambda: js.Qubo(np.full((2, 2), 1e308)), "floats"),
        (lambda: js.Ising([1, 2, 3], np.eye(2)), "each of the 2"),
        (lambda: js.Ising({"a": None}), "numbers"),
        (lambda: js.MaxCut(sparse.csr_array([[0, math.nan], [math.nan, 0]])), "finite"),
        (lambda: js.MaxCut([[0, 1], [0, 0]]), r"symmetric.*\(0, 1\)"),
        (lambda: js.MaxCut(nx.DiGraph([(0, 1)])), "symmetric"),
        (lambda: js.MaxCut(sparse.coo_array((10**12, 10**12))), "limit"),
        (lambda: js.Network({("a", "b"): 1, ("b", "a"): 2}), "symmetric.*'a', 'b'"),
        (lambda: js.Network(np.eye(2), bias=math.nan), "finite"),
        (lambda: js.Network(np.eye(2), factors=np.ones((3, 1))), "row for each"),
        (lambda: js.Bisection(np.eye(2), penalty=-1), "at least 0"),
        (lambda: js.MaxCut(np.eye(2)).value([0, 1]), r"-1 and \+1"),
    ],
)
def test_bad_problems_get_a_clear_error(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


@given(st.lists(st.integers(0, 30), min_size=2, max_size=9), st.integers(0, 99), st.sampled_from([1, 0.1]))
def test_a_weighted_bisection_finds_the_lightest_of_the_evenest_splits(weights, seed, unit):
    graph = nx.gnp_random_graph(len(weights), 0.5, seed=seed)
    splits = [
        (abs(np.dot(weights, sides)), sum(sides[a] != sides[b] for a, b in graph.edges))
        for sides in itertools.product([-1, 1], repeat=len(weights))
    ]
    allowed = max(min(splits)[0], sum(weights) / 100)
    problem = js.Bisection(graph, weights=dict(enumerate(unit * np.array(weights))))
    result = js.anneal(problem, 256, 50, seed=1)
    assert abs(np.dot(weights, result.best_state)) <= allowed
    assert min(cut for gap, cut in splits if gap <= allowed) <= problem.optimum() <= result.best
    assert problem.optimum() <= min(splits)[1]


def test_several_kinds_of_weight_are_balanced_on_a_large_graph():
    weights = np.random.default_rng(1).integers(1, 50, (400, 2))
    result = js.anneal(js.Bisection(nx.grid_2d_graph(20, 20), weights=weights), 64, seed=1)
    assert (abs(result.states[result.valid] @ weights) <= weights.sum(axis=0) / 100).all()
    assert result.valid.mean() > 0.5
    assert result.best <= 30  # a straight cut has 20 edges


def test_a_weighted_bisection_is_repaired():
    weights = np.random.default_rng(1).integers(1, 1000, 200)
    result = js.anneal(js.Bisection(nx.complete_graph(200), 1e-6, weights=weights), 8, 10, seed=1)
    assert result.repaired
    assert abs(result.best_state @ weights) <= weights.max()


@pytest.mark.parametrize(
    "given", [{"weights": [1, -1]}, {"weights": [1]}, {"weights": {0: 1}}, {"slack": -1}]
)
def test_wrong_vertex_weights_are_refused(given):
    with pytest.raises(ValueError, match=r"weights|slack"):
        js.Bisection([[0, 1], [1, 0]], **given)


def test_pandas_objects_keep_their_labels():
    assert js.anneal(js.Ising(pd.Series({1: 5, 0: -5}), {(0, 1): 1}), 8).solution == {0: 1, 1: -1}
    qubo = js.Qubo(pd.DataFrame([[7, -1], [-2, 0]], index=["a", "b"], columns=["b", "a"]))
    assert qubo.fingerprint == js.Qubo({("a", "a"): -1, ("a", "b"): 7, ("b", "b"): -2}).fingerprint
    assert qubo.value(pd.Series({"b": 1, "a": 0})) == qubo.value({"b": 1, "a": 0}) == -2
    assert qubo.value(pd.DataFrame({"b": [1], "a": [0]})) == -2
    assert js.Partition(pd.Series([4, 5, 6])).labels is None
    with pytest.raises(ValueError, match="to_numpy"):
        js.Qubo(pd.DataFrame(np.eye(2), columns=["a", "b"]))


def test_other_containers():
    model = dimod.BQM({"a": 1}, {("a", "b"): 2}, 0, "SPIN")
    assert js.Ising(model.linear, model.quadratic).labels == ("a", "b")
    assert js.MaxCut(sparse.dok_array(np.array([[0, 3], [3, 0]]))).optimum() == 3
    assert js.Network(np.array([[0, 0.3], [np.nextafter(np.float32(0.3), 1), 0]], np.float32)).size == 2
    assert js.Partition([2**60 + 1, 2**60, 1.0]).value([1, -1, -1]) == 0
    with pytest.raises(ValueError, match="masked"):
        js.Qubo(np.ma.masked_equal(np.eye(2), 0))
    with pytest.raises(ValueError, match="symmetric"):
        js.MaxCut({(0, 1): 0, (1, 0): 5})
